"""Selection of the GDAL drivers that may open a file. This module does not import rasterio."""

import re

from gridwave.io.reading import FilePath, find_sidecar_files, read_signature

# The drivers for each suffix. All of them read local files that cannot refer to another data source.
RASTER_DRIVERS = {
    **dict.fromkeys((".bil", ".bip", ".bsq", ".flt"), ("ENVI", "EHdr")),
    **dict.fromkeys((".dt0", ".dt1", ".dt2"), ("DTED",)),
    ".img": ("HFA", "ENVI"),
    ".jp2": ("JP2OpenJPEG",),
    ".hgt": ("SRTMHGT",),
    ".dem": ("USGSDEM",),
    ".gpkg": ("GPKG",),
    ".sdat": ("SAGA",),
    ".rst": ("RST",),
    ".xyz": ("XYZ",),
}
# GDAL reads these only if a sidecar georeferences them.
_IMAGE_DRIVERS = {
    **dict.fromkeys((".jpg", ".jpeg"), ("JPEG",)),
    ".png": ("PNG",),
    ".bmp": ("BMP",),
    ".gif": ("GIF",),
    ".webp": ("WEBP",),
}
# These are ENVI rasters if they have an ENVI header file, and otherwise text.
_ENVI_SUFFIXES = ("", ".dat", ".raw", ".bin", ".envi")
_GRASS_SIGNATURE = rb"(?i)(\xef\xbb\xbf)?\s*(\w+:.*\n)*north:\s*-?\d"
_MAX_AUX_XML_BYTES = 2**20


def find_gdal_drivers(path: FilePath, suffix: str) -> tuple[str, ...]:
    """Return the GDAL drivers that may open `path`; none for a TIFF, or for a file that GDAL is not used for."""
    if re.match(_GRASS_SIGNATURE, read_signature(path)):
        return ("GRASSASCIIGrid",)
    if suffix in _ENVI_SUFFIXES and any(map(is_envi_header, find_sidecar_files(path, (".hdr",)))):
        return ("ENVI",)
    if suffix in _IMAGE_DRIVERS and has_gis_sidecar(path, suffix):
        return _IMAGE_DRIVERS[suffix]
    # A .wld file is the only sidecar that the PNM driver reads.
    if suffix in (".pgm", ".ppm", ".pnm") and find_sidecar_files(path, (".wld",)):
        return ("PNM",)
    return RASTER_DRIVERS.get(suffix, ())


def is_envi_header(path: FilePath) -> bool:
    return read_signature(path).startswith(b"ENVI")


def has_gis_sidecar(path: FilePath, suffix: str) -> bool:
    """Return whether a sidecar georeferences or masks an image. An .aux.xml file may hold only statistics."""
    if find_sidecar_files(path, (".msk", *get_world_file_suffixes(suffix))):
        return True
    aux_xml_paths = find_sidecar_files(path, (".aux.xml",))
    if not aux_xml_paths:
        return False
    with open(aux_xml_paths[0], "rb") as stream:
        return re.search(rb"<(GeoTransform|GCPList|NoDataValue)", stream.read(_MAX_AUX_XML_BYTES)) is not None


def get_world_file_suffixes(suffix: str) -> tuple[str, ...]:
    """Return the world file suffixes in GDAL's order of precedence: for ".png", ".pgw", ".pngw" and ".wld"."""
    return f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld"
