"""Missing cells (masked or NaN) in NumPy and Dask arrays."""

from collections.abc import Callable
from typing import cast

import numpy as np
lazy from dask.array import Array as DaskArray
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import Array, CellArray, is_masked


def map_elementwise[Values: CellArray](
    function: Callable[..., Array], dtype: DTypeLike, first_array: Values, *other_arrays: CellArray
) -> Values:
    """Apply `function` to arrays of equal shape. Dask arrays are mapped per chunk, which preserves their masks."""
    if isinstance(first_array, np.ndarray):
        return cast("Values", function(first_array, *other_arrays))
    chunked_array = cast("DaskArray", first_array)
    rechunked_arrays = [cast("DaskArray", other).rechunk(chunked_array.chunks) for other in other_arrays]
    meta = np.empty((0,) * chunked_array.ndim, dtype)
    return cast("Values", chunked_array.map_blocks(function, *rechunked_arrays, dtype=dtype, meta=meta))


def mask_missing(values: Array, missing: Array) -> Array:
    """Return `values` masked where `missing` is True, or unchanged if no cell is missing."""
    return np.ma.masked_array(values, missing) if missing.any() else values


def get_missing_mask(values: Array) -> Array:
    """Return a bool array that is True for masked and NaN cells."""
    mask = np.ma.getmaskarray(values) if is_masked(values) else np.zeros(values.shape, bool)
    if values.dtype.kind == "f":
        return mask | np.isnan(np.asarray(values))
    return mask


def fill_masked[Mask: CellArray](mask: Mask) -> Mask:
    """Replace the masked entries of a NumPy or Dask bool array with False."""
    return map_elementwise(_fill_masked_block, bool, mask)


def _fill_masked_block(mask: Array) -> Array:
    return np.ma.filled(mask, False) if is_masked(mask) else mask
