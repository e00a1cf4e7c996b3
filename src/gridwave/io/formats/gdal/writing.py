"""Writes GeoTIFF through rasterio."""

import os
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile

from gridwave.core.arrays import Array, is_masked, to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import get_missing_mask, mask_missing
from gridwave.core.raster import Raster
from gridwave.io.formats.gdal.dataset import GdalHeader, configure_gdal
from gridwave.io.geometry.georeferencing import compute_geotransform
from gridwave.io.output.layout import arrange_axes
from gridwave.io.output.results import (
    get_numeric_values,
    get_sentinel_value,
    is_representable,
    is_usable_as_no_data,
    remove_mask,
    to_portable_dtype,
)
from gridwave.io.reading import FilePath

_MAX_UNTILED_SIZE = 512  # of the shorter side
_CREATION_OPTIONS = {"driver": "GTiff", "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}


def write(path: FilePath, raster: Raster) -> None:
    """Write a GeoTIFF, and an .aux.xml file if TIFF tags cannot express the CRS."""
    # GDAL can ignore a full disk, so it writes to memory, and Python writes the files.
    directory = os.urandom(8).hex()
    with (
        configure_gdal(),
        MemoryFile(dirname=directory, filename="grid.tif") as tiff_file,
        MemoryFile(dirname=directory, filename="grid.tif.aux.xml") as aux_xml_file,
    ):
        try:
            _write_dataset(tiff_file, raster)
        except RasterioError as error:
            raise GridError(str(error)) from None
        Path(path).write_bytes(tiff_file.getbuffer())
        if len(aux_xml_file):
            Path(f"{os.fspath(path)}.aux.xml").write_bytes(aux_xml_file.getbuffer())


def _write_dataset(file: MemoryFile, raster: Raster) -> None:
    """Write the bands, mask and metadata of `raster` to `file`."""
    if raster.source.format != "gdal":
        raster = arrange_axes(raster)
    header = _get_header(raster)
    values = to_portable_dtype(to_array(get_numeric_values(raster), "the result"))
    packing = None
    if header.packing and not raster.is_result and (packed_values := header.packing.pack(values)) is not None:
        values, packing = packed_values, header.packing
    if raster.display.channels is not None:
        values = np.moveaxis(raster.display.channels, -1, 0)
        values = mask_missing(values, np.broadcast_to(get_missing_mask(np.asanyarray(raster.values)), values.shape))
    bands = values.reshape(-1, *values.shape[-2:])
    band_count, height, width = bands.shape
    no_data = _choose_no_data(bands, raster)
    palette = raster.display.palette if bands.dtype.char in "BH" else None
    with file.open(
        width=width,
        height=height,
        count=band_count,
        dtype=bands.dtype,
        nodata=no_data,
        crs=header.crs,
        transform=header.transform,
        gcps=header.control_points,
        photometric=_get_photometric(raster) if palette is None else "PALETTE",
        tiled=min(height, width) > _MAX_UNTILED_SIZE,
        **_CREATION_OPTIONS,
    ) as dataset:
        dataset.update_tags(**header.tags)
        if palette is not None:
            dataset.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
        if packing is not None:
            dataset.scales, dataset.offsets = [packing.scale] * band_count, [packing.offset] * band_count
        if header.band_unit and not raster.is_result:
            dataset.units = [header.band_unit] * band_count
        dataset.write(remove_mask(bands, no_data))
        if _needs_mask_band(bands, no_data):
            dataset.write_mask(~get_missing_mask(bands).all(axis=0))


def _get_header(raster: Raster) -> GdalHeader:
    """Return the header of the source dataset, or derive one from the frame."""
    if isinstance(raster.source.header, GdalHeader):
        return raster.source.header
    if raster.frame is None:
        return GdalHeader()
    transform = rasterio.Affine(*compute_geotransform(raster.frame))
    return GdalHeader(crs=raster.frame.crs, transform=transform, band_unit=raster.value_unit)


def _get_photometric(raster: Raster) -> str:
    """Return the photometric interpretation of a raster that is written without a palette."""
    if raster.display.channels is not None:
        return "RGB"
    return "MINISWHITE" if raster.display.is_inverted else "MINISBLACK"


def _choose_no_data(bands: Array, raster: Raster) -> float | None:
    """Keep the source's no-data value, unless `bands` cannot represent it or a result uses it as data."""
    no_data = raster.no_data
    if no_data is None:
        return None
    is_valid = is_usable_as_no_data(no_data, bands) if raster.is_result else is_representable(no_data, bands.dtype)
    if is_valid:
        return no_data
    return get_sentinel_value(bands.dtype) if is_masked(bands) else None


def _needs_mask_band(bands: Array, no_data: float | None) -> bool:
    """Return whether `no_data`, or NaN, is insufficient to identify the missing cells."""
    if no_data is not None:
        return not is_usable_as_no_data(no_data, bands)
    if not is_masked(bands):
        return False
    return bands.dtype.kind != "f" or not np.isnan(np.asarray(bands)[get_missing_mask(bands)]).all()
