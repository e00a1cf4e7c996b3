"""Reads GIS rasters through rasterio."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError
from rasterio.io import DatasetReader, MemoryFile

from gridwave.core.arrays import Array, validate_dtype_and_ndim
from gridwave.core.display import DisplayInfo
from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.units import parse_unit
from gridwave.io.formats.gdal.dataset import GdalHeader, configure_gdal
from gridwave.io.formats.gdal.validation import (
    normalize_grass_ascii,
    select_geopackage_table,
    validate_envi_size,
    validate_mask_files,
)
from gridwave.io.gdal_drivers import find_gdal_drivers, get_world_file_suffixes
from gridwave.io.geometry.georeferencing import georeference_raster
from gridwave.io.reading import FilePath, ReadOptions, find_sidecar_files, translate_decode_errors, validate_cell_count
from gridwave.io.registry import get_suffix
from gridwave.io.values.packing import Packing
from gridwave.io.values.pixels import make_palette_display

_SIDECAR_SUFFIXES = (".aux.xml", ".aux", ".msk", ".ovr", ".prj", ".hdr", ".sgrd", ".ige", ".rrd", ".clr", ".rdc")
_RGB = [ColorInterp.red, ColorInterp.green, ColorInterp.blue]


def read_prj_file(path: FilePath) -> CRS | None:
    """Return the CRS in a .prj file, or None if it is invalid, in which case GDAL ignores it too."""
    try:
        with configure_gdal():
            return CRS.from_wkt(Path(path).read_text("utf-8-sig", "replace"), morph_from_esri_dialect=True)
    except CRSError:
        return None


def read(path: FilePath, options: ReadOptions, patched_content: bytes | None = None) -> Raster:
    """Read a dataset with all of its bands. `patched_content` is decoded instead of the file's bytes."""
    validate_mask_files(path)
    suffix = get_suffix(path)
    drivers = list(find_gdal_drivers(path, suffix))
    if not drivers:
        drivers = ["GTiff"]
    sidecar_files = find_sidecar_files(path, (*_SIDECAR_SUFFIXES, *get_world_file_suffixes(suffix)))
    with translate_decode_errors("a GIS raster"), configure_gdal(), ExitStack() as stack:
        open_options = {"TABLE": select_geopackage_table(path, options.array)} if drivers == ["GPKG"] else {}
        if drivers == ["GRASSASCIIGrid"]:
            patched_content = normalize_grass_ascii(path)
        dataset_path = os.path.abspath(path)
        if patched_content is not None:
            dataset_path = stack.enter_context(_create_memory_dataset(path, patched_content, sidecar_files))
        dataset = stack.enter_context(DatasetReader(dataset_path, driver=drivers, **open_options))
        if not dataset.count:
            raise GridError("it holds several rasters, or none. Save a single raster as a GeoTIFF.")
        validate_cell_count(dataset.shape)
        if dataset.driver == "ENVI":
            validate_envi_size(path, dataset)
        raster = _read_bands(dataset, sidecar_files, options)
        if dataset.transform.is_identity and not dataset.crs:
            return raster
        return georeference_raster(raster, dataset.transform, dataset.crs)


@contextmanager
def _create_memory_dataset(path: FilePath, content: bytes, sidecar_files: tuple[str, ...]) -> Iterator[str]:
    """Yield the path of an in-memory file with `content`, in a directory that has copies of the sidecar files."""
    directory = os.urandom(8).hex()
    files = {os.path.basename(sidecar): Path(sidecar).read_bytes() for sidecar in sidecar_files}
    files.pop(os.path.basename(path), None)
    with ExitStack() as stack:
        for name, sidecar_content in files.items():
            stack.enter_context(MemoryFile(sidecar_content, dirname=directory, filename=name))
        yield stack.enter_context(MemoryFile(content, dirname=directory, filename=os.path.basename(path))).name


def _read_bands(dataset: DatasetReader, sidecar_files: tuple[str, ...], options: ReadOptions) -> Raster:
    """Read the data bands, with their mask, scale and offset applied. An alpha band only contributes to the mask."""
    bands = [band for band in dataset.indexes if band == 1 or dataset.colorinterp[band - 1] != ColorInterp.alpha]
    band_indices = [band - 1 for band in bands]
    values = dataset.read(bands)
    validate_dtype_and_ndim(values.dtype, values.ndim)
    missing_mask = _compute_missing_mask(dataset, bands, values, options)
    scales = np.take(dataset.scales, band_indices)[:, None, None]
    offsets = np.take(dataset.offsets, band_indices)[:, None, None]
    packing = None
    if (scales != 1).any() or offsets.any():
        packing = Packing(dtype=values.dtype, scale=dataset.scales[0], offset=dataset.offsets[0])
        values = values * scales + offsets
    if missing_mask is not None:
        values = mask_missing(values, missing_mask)
    if len(bands) == 1:
        values, axes = values[0], "YX"
    else:
        axes = "SYX" if [dataset.colorinterp[index] for index in band_indices] == _RGB else "CYX"
    source = SourceMetadata(
        format="gdal",
        header=_read_header(dataset, packing),
        files=sidecar_files,
        axes=axes,
        channels=tuple(_get_band_name(dataset, index) for index in band_indices),
    )
    display = _read_display_info(dataset, values.dtype) if packing is None else DisplayInfo()
    no_data = options.resolve_no_data(dataset.nodata)
    return Raster(values, no_data=no_data, value_unit=parse_unit(dataset.units[0]), display=display, source=source)


def _get_band_name(dataset: DatasetReader, index: int) -> str:
    """Return the band's description or colour interpretation, or "" if neither identifies it."""
    name: str = dataset.descriptions[index] or dataset.colorinterp[index].name
    return "" if name in ("gray", "undefined") else name


def _read_header(dataset: DatasetReader, packing: Packing | None) -> GdalHeader:
    control_points, control_point_crs = dataset.gcps
    band_unit = dataset.units[0]
    if control_points:
        # AREA_OR_POINT is omitted: GDAL reports control points relative to cell corners, and shifts them by a cell
        # if it writes them as PixelIsPoint.
        crs = control_point_crs if control_point_crs else CRS()
        return GdalHeader(crs=crs, control_points=control_points, packing=packing, band_unit=band_unit)
    tags = {key: value for key, value in dataset.tags().items() if key == "AREA_OR_POINT"}
    return GdalHeader(crs=dataset.crs, transform=dataset.transform, tags=tags, packing=packing, band_unit=band_unit)


def _compute_missing_mask(
    dataset: DatasetReader, bands: list[int], values: Array, options: ReadOptions
) -> Array | None:
    """Combine NaN, the no-data value, the mask band and the alpha bands. Return None if none of them applies."""
    flags = {flag for band in bands for flag in dataset.mask_flag_enums[band - 1]}
    if options.no_data is not None and MaskFlags.nodata in flags:
        flags = {MaskFlags.all_valid}
    masks = [np.isnan(values)] if values.dtype.kind == "f" else []
    if flags == {MaskFlags.nodata} and values.dtype.kind != "f" and len(set(dataset.nodatavals)) == 1:
        masks.append(values == int(dataset.nodata))  # read_masks would decode the file again
    elif flags != {MaskFlags.all_valid}:
        masks.append(dataset.read_masks(bands) == 0)
    if options.no_data not in (None, "none"):
        masks.append(values == options.no_data)
    for alpha_band in set(dataset.indexes) - set(bands):  # GDAL applies alpha only to one or three data bands
        masks.append(np.broadcast_to(dataset.read(alpha_band) == 0, values.shape).copy())
    return reduce(np.logical_or, masks) if masks else None


def _read_display_info(dataset: DatasetReader, dtype: np.dtype[np.generic]) -> DisplayInfo:
    """Return the colour table of the first band if it has one, and otherwise whether 0 is white."""
    if dataset.colorinterp[0] != ColorInterp.palette or dtype.char not in "BH":
        return DisplayInfo(is_inverted=dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES")
    return make_palette_display(np.array(list(dataset.colormap(1).values()), np.uint8), dtype)
