"""Detection of an input file's format from its suffix, its signature and its sidecar files."""

import os
from typing import NamedTuple

from gridwave.core.errors import GridError
from gridwave.io.gdal_drivers import find_gdal_drivers, is_envi_header
from gridwave.io.reading import FilePath, find_sidecar_files, is_zarr_node, read_signature
from gridwave.io.registry import GDAL, NETCDF, TEXT, ZARR, Format, get_format, get_suffix


class UnsupportedFormat(NamedTuple):
    """A format that is recognized only to tell the user how to convert it."""

    description: str
    conversion: str

    def make_error(self) -> GridError:
        return GridError(f"it is {self.description}, which gridwave does not read. Convert it {self.conversion}.")


_DICOM = UnsupportedFormat("DICOM", "to NIfTI with dcm2niix")
_ANALYZE = UnsupportedFormat("an Analyze or NIfTI pair", "to one .nii file with nibabel's nib-convert")
_UNSUPPORTED_FORMATS: dict[tuple[str, ...], UnsupportedFormat] = {
    (".dcm", ".dicom", ".ima"): _DICOM,
    (".mha", ".mhd"): UnsupportedFormat("MetaImage (MHA)", "to NRRD or NIfTI with SimpleITK or 3D Slicer"),
    (".h5", ".hdf5", ".hdf", ".he5"): UnsupportedFormat("HDF5", "to NPY with h5py and numpy.save"),
    (".mgz", ".mgh", ".mnc"): UnsupportedFormat("MGH or MINC", "to NIfTI with nibabel's nib-convert"),
    (".xlsx", ".xls", ".ods"): UnsupportedFormat("a spreadsheet", "to CSV with the program's Save As"),
    (".pkl", ".pickle"): UnsupportedFormat("a pickle", "to NPY with numpy.save"),
    (".shp", ".fgb"): UnsupportedFormat("vector data (Shapefile or FlatGeobuf)", "to GeoTIFF with gdal_rasterize"),
    (".mat",): UnsupportedFormat("MATLAB's MAT", "to NPY with scipy.io.loadmat and numpy.save"),
    (".mrc",): UnsupportedFormat("MRC", "to NPY with mrcfile and numpy.save"),
    (".vrt",): UnsupportedFormat("a VRT, which can name any source", "to GeoTIFF with gdal_translate"),
    **{
        (suffix,): UnsupportedFormat(suffix[1:].upper(), "to OME-TIFF with Bio-Formats' bfconvert")
        for suffix in (".czi", ".lsm", ".stk", ".nd2", ".lif", ".oib", ".oir", ".ims", ".vsi")
    },
}
_UNSUPPORTED_BY_SUFFIX = {suffix: entry for suffixes, entry in _UNSUPPORTED_FORMATS.items() for suffix in suffixes}
# The byte offset and the magic bytes of unsupported formats.
_MAGIC_BYTES = {".dcm": (128, b"DICM"), ".h5": (0, b"\x89HDF\r\n"), ".czi": (0, b"ZISRAWFILE")}
_CLASSIC_NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_ANALYZE_HEADER_SIZE = 348


def detect_format(path: FilePath) -> Format:
    """Return the format to read `path` as. Raise GridError for a format that is known but not supported."""
    if os.path.isdir(path):
        _validate_zarr_directory(path)
        return ZARR
    os.stat(path)  # reports a missing file before any error about its suffix
    suffix = get_suffix(path)
    _reject_unsupported_format(path, suffix)
    if get_format(suffix) is TEXT and read_signature(path).startswith(_CLASSIC_NETCDF_SIGNATURES):
        return NETCDF
    return GDAL if find_gdal_drivers(path, suffix) else get_format(suffix)


def _validate_zarr_directory(path: FilePath) -> None:
    if is_zarr_node(path):
        return
    if any(get_suffix(name) in (".dcm", ".ima") for name in os.listdir(path)):
        raise _DICOM.make_error()
    raise GridError("it is a directory with no Zarr array in it. Pass a file, or the directory of the array.")


def _reject_unsupported_format(path: FilePath, suffix: str) -> None:
    if suffix in _UNSUPPORTED_BY_SUFFIX:
        raise _UNSUPPORTED_BY_SUFFIX[suffix].make_error()
    if get_format(suffix) is TEXT:
        signature = read_signature(path)
        for detected_suffix, (offset, magic_bytes) in _MAGIC_BYTES.items():
            if signature.startswith(magic_bytes, offset):
                raise _UNSUPPORTED_BY_SUFFIX[detected_suffix].make_error()
    if suffix in (".img", ".hdr") and _has_analyze_header(path):
        raise _ANALYZE.make_error()
    if suffix == ".hdr" and is_envi_header(path):
        raise GridError("it is an ENVI header. Pass the data file that it describes, such as the .dat or .img file.")


def _has_analyze_header(path: FilePath) -> bool:
    """Return whether the .hdr file starts with the size of an Analyze header. That of a GIS raster is text."""
    header_paths = find_sidecar_files(path, (".hdr",))
    size_fields = (_ANALYZE_HEADER_SIZE.to_bytes(4, "little"), _ANALYZE_HEADER_SIZE.to_bytes(4, "big"))
    return bool(header_paths) and read_signature(header_paths[0]).startswith(size_fields)
