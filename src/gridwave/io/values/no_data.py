"""Overrides the no-data value of a raster that has been read."""

from collections.abc import Callable
from copy import replace
from functools import partial
from typing import Literal

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.errors import GridError
from gridwave.core.missing import map_elementwise, mask_missing
from gridwave.core.raster import Raster


def override_no_data(raster: Raster, no_data: float | Literal["none"], *, is_chunked: bool) -> Raster:
    """Unmask the cells that equal `raster.no_data`, and mask those that equal `no_data`.

    With `is_chunked`, a file that can be read in chunks becomes a Dask array, so that no full-size mask is allocated.
    The GDAL and CF readers apply the override themselves, because they compare values before scaling them.
    """
    new_value = None if no_data == "none" else no_data
    if new_value == raster.no_data:
        return raster
    if raster.kind == "symbols":
        raise GridError(
            f"`no_data={no_data}` needs a grid of numbers, and this grid contains symbols.", parameter="no_data"
        )
    update_mask = partial(_update_mask, raster.no_data, new_value)
    values, source, map_metadata = raster.values, raster.source, raster.map_metadata
    if source.open_chunked is not None:
        if is_chunked:
            values = source.open_chunked(None)
        source = replace(source, open_chunked=partial(_open_masked_chunks, source.open_chunked, update_mask))
    values = map_elementwise(update_mask, values.dtype, values)
    if map_metadata.passable_mask is not None:
        map_metadata = replace(map_metadata, passable_mask=map_metadata.passable_mask & ~np.ma.getmaskarray(values))
    return replace(raster, values=values, no_data=new_value, source=source, map_metadata=map_metadata)


def _update_mask(old_value: float | None, new_value: float | None, values: Array) -> Array:
    stored_values, mask = np.asarray(values), np.ma.getmaskarray(values)
    if old_value is not None:
        mask = mask & (stored_values != old_value)
    if new_value is not None:
        mask = mask | (stored_values == new_value)
    return mask_missing(stored_values, mask)


def _open_masked_chunks(
    open_chunked: Callable[[tuple[int, ...] | None], CellArray],
    update_mask: Callable[[Array], Array],
    chunk_shape: tuple[int, ...] | None,
) -> CellArray:
    values = open_chunked(chunk_shape)
    masked_values: CellArray = map_elementwise(update_mask, values.dtype, values)
    return masked_values
