"""Preparation of results for the writers: shape, data type and missing cells."""

import math
from collections.abc import Mapping
from copy import replace
from functools import partial
from typing import cast

import numpy as np

from gridwave.core.arrays import Array, CellArray, Table, get_chunked_array, is_masked, to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked, map_elementwise
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.io.geometry.axes import make_spatial_letters
lazy from gridwave.core.chunked_arrays import to_dask_array

Result = Raster | Table


def to_result(content: object) -> Result:
    """Convert a mapping to a table of arrays, and a raster or an array to a raster with named axes."""
    if isinstance(content, Mapping):
        table = {str(name): np.asanyarray(column) for name, column in content.items()}
        if len({column.shape for column in table.values()}) != 1 or next(iter(table.values())).ndim != 1:
            raise GridError("a table must be a dict of one or more 1D columns, all of one length.")
        return table
    if isinstance(content, Raster):
        raster = replace(content, values=_to_cell_array(content.values))
    else:
        values = _to_cell_array(content)
        raster = Raster(values, is_result=not (isinstance(values, np.ndarray) and is_masked(values)))
    if raster.source.axes:
        return raster
    ndim = len(raster.shape)
    source = SourceMetadata(axes=make_spatial_letters(ndim), written_axes=tuple(range(ndim)), shape=raster.shape)
    return replace(raster, source=source)


def _to_cell_array(values: object) -> CellArray:
    """Convert `values` to a NumPy array, or to a Dask array if they are chunked."""
    chunked_array = get_chunked_array(values)
    return to_array(values, "the result") if chunked_array is None else to_dask_array(chunked_array)


def get_numeric_values(raster: Raster) -> CellArray:
    """Return the values, with their mask, in the shape of the source file. Reject a raster of symbols."""
    if raster.kind == "symbols":
        raise GridError("this format holds numbers, and the result is symbols. Write it to .txt or .csv.")
    return restore_file_shape(raster, raster.values)


def restore_file_shape[Values: CellArray](raster: Raster, values: Values) -> Values:
    """Reinsert the singleton axes of the raster's source file into `values`, which may have a trailing sample axis."""
    shape = raster.source.shape + values.shape[len(raster.shape) :]
    return values if values.shape == shape else cast("Values", values.reshape(shape))


def get_filled_values(raster: Raster) -> CellArray:
    """Return the numeric values for a format without a mask. Missing cells become the no-data value, NaN or 0."""
    values = get_numeric_values(raster)
    if raster.is_result:  # labels and distances already encode a missing cell as background or unreachable
        return remove_mask(values, None)
    if raster.no_data is not None and is_representable(raster.no_data, values.dtype):
        return remove_mask(values, raster.no_data)
    return remove_mask(values, np.nan if values.dtype.kind == "f" else 0)


def load_filled_values(raster: Raster) -> Array:
    """Return the result of `get_filled_values` as a NumPy array."""
    return to_array(get_filled_values(raster), "the result")


def remove_mask[Values: CellArray](values: Values, fill_value: float | None) -> Values:
    """Return unmasked values. Masked cells become `fill_value`, or keep their underlying data if it is None."""
    unmasked_values: Values = map_elementwise(partial(_remove_chunk_mask, fill_value), values.dtype, values)
    return unmasked_values


def _remove_chunk_mask(fill_value: float | None, values: Array) -> Array:
    if fill_value is None or not is_masked(values):
        return np.asarray(values)
    return np.ma.filled(values, fill_value)


def is_representable(value: float, dtype: np.dtype[np.generic]) -> bool:
    """Return whether `dtype` holds `value` exactly."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return math.isnan(value) or np.array(value, dtype).item() == value
    if dtype.kind == "b":
        return value in (0, 1)
    limits = np.iinfo(dtype.name)
    return limits.min <= value <= limits.max and value == int(value)


def get_sentinel_value(dtype: np.dtype[np.generic]) -> float:
    """Return a no-data value that no label, mask or distance of type `dtype` has."""
    if dtype.kind == "f":
        return np.nan
    limits = np.iinfo(dtype.name)
    return limits.min if dtype.kind == "i" else limits.max


def is_usable_as_no_data(value: float, values: CellArray) -> bool:
    """Return whether `value` is representable in the type of `values`, and no valid cell has it."""
    return is_representable(value, values.dtype) and not fill_masked(values == value).any()


def is_bilevel_image(raster: Raster, values: Array) -> bool:
    """Return whether `values` come from a 1-bit image and are still all 0 or 255."""
    if not raster.source.is_one_bit or raster.is_result or values.dtype != np.uint8:
        return False
    return bool((values + np.uint8(1)).max(initial=0) <= 1)  # 255 wraps around to 0


def to_portable_dtype(values: Array) -> Array:
    """Convert to native byte order, and widen bool and float16, which most formats lack."""
    dtype = {"?": np.uint8, "e": np.float32}.get(values.dtype.char, values.dtype.newbyteorder("="))
    return values.astype(dtype, copy=False)
