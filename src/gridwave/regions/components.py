"""Counts, labels and filters connected components."""

from typing import Any

import numpy as np

from gridwave.core.arrays import CellArray
from gridwave.core.errors import GridError
from gridwave.regions.cells import require_background_value
from gridwave.regions.labeling.dispatch import find_components
from gridwave.regions.labeling.options import LabelingOptions, LabelOrder
lazy from gridwave.regions.filters import RegionFilter
lazy from gridwave.regions.labeling.statistics import COUNT_ONLY_REQUEST

MAX_INT32_LABEL = 2**31 - 1

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def count_components(
    cells: CellArray, options: LabelingOptions, *, region_filter: RegionFilter | None = None, workers: int | None = None
) -> int:
    """Return the number of components that pass `region_filter`, without writing a label image."""
    if not cells.size:
        return 0
    if region_filter is None:
        return find_components(cells, options, workers, None, LabelOrder.UNASSIGNED).count
    request = region_filter.extend_request(options, COUNT_ONLY_REQUEST)
    components = find_components(cells, options, workers, request, LabelOrder.ANY)
    return int(np.count_nonzero(region_filter.select_components(components.statistics, options)))


def label_components(
    cells: CellArray,
    options: LabelingOptions,
    *,
    region_filter: RegionFilter | None = None,
    out: Any = None,
    workers: int | None = None,
) -> tuple[Any, int]:
    """Return the label image and the number of components that pass `region_filter`, which renumbers nothing.

    The label image is `out`, a NumPy or Zarr array, if that is given, and otherwise a NumPy or Dask array like `cells`.
    """
    if not cells.size:
        return np.zeros_like(cells, _INT32) if out is None else out, 0
    if region_filter is None:
        components = find_components(cells, options, workers)
        is_selected, selected_count = None, components.count
    else:
        components = find_components(cells, options, workers, region_filter.extend_request(options))
        is_selected = region_filter.select_components(components.statistics, options)
        selected_count = int(np.count_nonzero(is_selected))
    if out is None:
        dtype = _INT32 if components.count <= MAX_INT32_LABEL else _INT64
    else:
        dtype = out.dtype
        if components.count > np.iinfo(dtype).max:
            raise GridError(
                f"`out` is {dtype}, too narrow for {components.count:,} labels; "
                f"use {np.min_scalar_type(components.count)} or wider.",
                parameter="out",
            )
    return components.write_labels(dtype, out, is_selected), selected_count


def filter_components(
    cells: CellArray, options: LabelingOptions, region_filter: RegionFilter, *, workers: int | None = None
) -> Any:
    """Return a NumPy or Dask copy of `cells` in which the components that fail `region_filter` are background."""
    background_value = require_background_value(options, cells.dtype, "keep")
    if not cells.size:
        return cells.copy()
    order = LabelOrder.ANY if region_filter.largest is None else LabelOrder.ROW_MAJOR  # ties depend on the order
    components = find_components(cells, options, workers, region_filter.extend_request(options), order)
    is_rejected = ~region_filter.select_components(components.statistics, options)
    return components.replace_values(is_rejected, np.full(components.count, background_value, cells.dtype))
