"""Writes ESRI ASCII grids. The text reader reads them."""

import math
import os
from typing import cast

import numpy as np

from gridwave.core.arrays import Array, is_masked, to_array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.io.geometry.georeferencing import compute_geotransform
from gridwave.io.reading import FilePath
lazy from gridwave.io.formats.text.writing import write_text
lazy from gridwave.io.output.layout import arrange_axes, get_written_steps
lazy from gridwave.io.output.results import get_numeric_values, is_usable_as_no_data, to_portable_dtype

_KEY_SPELLINGS = {"nodata_value": "NODATA_value"}
_FALLBACK_NO_DATA_VALUES = (-9999, -(2**31), -(2**53))


def write(path: FilePath, raster: Raster) -> None:
    """Write an ASCII grid, and a .prj file if the raster has a CRS. An infinite distance is written as -1."""
    raster = arrange_axes(raster)
    values = np.atleast_2d(to_portable_dtype(to_array(get_numeric_values(raster), "the result")))
    if values.ndim != 2:
        raise GridError(f"an ESRI grid holds 2 axes, and this result has {values.ndim}. Use .tif, .npy or .nii.gz.")
    if raster.source.format == "esri" and raster.frame:
        header = dict(cast("dict[str, float | None]", raster.source.header))
    else:
        header = _build_header(raster, values.shape)
    if values.dtype.kind == "f":
        missing_mask = np.isnan(values) | np.ma.getmask(values)
        values = np.ma.masked_array(np.where(np.isinf(values) & raster.is_result, -1, values), missing_mask)
    values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
    header["nodata_value"] = no_data = _choose_no_data(values, raster.no_data)
    if no_data is not None:
        values = np.ma.filled(values, no_data)
    with open(path, "w", encoding="ascii", newline="") as stream:
        for key, value in header.items():
            if value is not None:
                stream.write(f"{_KEY_SPELLINGS.get(key, key)} {str(value).removesuffix('.0')}\n")
        write_text(stream, Raster(np.asarray(values)), ".txt")
    if raster.frame and raster.frame.crs:
        with open(f"{os.path.splitext(path)[0]}.prj", "w", encoding="utf-8") as stream:
            stream.write(raster.frame.crs.to_wkt(version="WKT1_ESRI"))


def _choose_no_data(values: Array, source_no_data: float | None) -> float | None:
    """Return a no-data value that no valid cell has, preferring that of the source; or None if none is needed."""
    if source_no_data is None and not (is_masked(values) and np.ma.is_masked(values)):
        return None
    if source_no_data is not None and not math.isnan(source_no_data) and is_usable_as_no_data(source_no_data, values):
        return source_no_data
    return next(value for value in _FALLBACK_NO_DATA_VALUES if is_usable_as_no_data(value, values))


def _build_header(raster: Raster, shape: tuple[int, ...]) -> dict[str, float | None]:
    """Derive the header from the frame, or from the spacing with the origin at (0, 0)."""
    cell_height, cell_width, left, bottom = 1.0, 1.0, 0.0, 0.0
    if raster.frame and len(raster.frame.shape) == 2:
        cell_width, x_per_row, left, y_per_column, y_per_row, top = compute_geotransform(raster.frame)
        if x_per_row or y_per_column or cell_width <= 0 or y_per_row >= 0:
            raise GridError("an ESRI grid has north at the top, and this one is rotated or flipped. Use .tif.")
        cell_height, bottom = -y_per_row, top + y_per_row * shape[0]
    elif (steps := get_written_steps(raster)) and len(steps) == 2 and np.isfinite(steps).all():
        cell_height, cell_width = steps
    cell_size = {"cellsize": cell_width} if cell_width == cell_height else {"dx": cell_width, "dy": cell_height}
    return {"ncols": shape[1], "nrows": shape[0], "xllcorner": left, "yllcorner": bottom, **cell_size}
