"""Foreground masks, missing cells and cell sizes, which several algorithms share."""

import math
from functools import lru_cache

import numpy as np

from gridwave.core.arrays import Array, is_masked, to_bool_mask
from gridwave.core.errors import GridError
from gridwave.core.missing import get_missing_mask
from gridwave.regions.labeling.options import Background, LabelingOptions, cast_scalar
lazy from gridwave.core.metric import Metric
lazy from gridwave.regions.labeling.statistics import CELL_COUNT, SIZE_WEIGHT, Statistics
lazy from gridwave.regions.labeling.weights import get_cell_weights

# Areas and volumes stay within these bounds, which leave a margin inside the range of float64.
MIN_SIZE, MAX_SIZE = 1e-305, 1e305


def compute_foreground_mask(cells: Array, background: Background) -> Array:
    """Return an unmasked bool array of the cells that are neither `background` nor missing."""
    values, background_value = np.asarray(cells), cast_scalar(background, cells.dtype)
    is_foreground: Array
    if background_value is None:
        is_foreground = values == values
    elif cells.dtype.kind == "b":
        is_foreground = ~to_bool_mask(values) if background_value else to_bool_mask(values)
    else:
        is_foreground = values != background_value
        if cells.dtype.kind == "f":
            is_foreground &= values == values
    return is_foreground & ~np.ma.getmaskarray(cells) if is_masked(cells) else is_foreground


def find_ignored_cells(cells: Array, background: Background, *, has_explicit_background: bool) -> Array | None:
    """Return the missing cells if distances are not measured to them, and otherwise None.

    They count as background only if no valid cell is background, as in `where(mask, 1, nan)`,
    and the foreground was not selected explicitly.
    """
    if not is_masked(cells) and cells.dtype.kind != "f":
        return None
    is_missing = get_missing_mask(cells)
    if not is_missing.any():
        return None
    if has_explicit_background:
        return is_missing
    has_valid_background = not (compute_foreground_mask(cells, background) | is_missing).all()
    return is_missing if has_valid_background else None


def propagate_missing_cells(cells: Array, result: Array) -> Array:
    """Return `result` with the mask of `cells`. If both hold floats, NaN is also copied, in place."""
    if cells.dtype.kind == result.dtype.kind == "f":
        np.copyto(result, np.nan, where=np.isnan(np.asarray(cells)))
    return np.ma.masked_array(result, np.ma.getmaskarray(cells).copy()) if is_masked(cells) else result


@lru_cache(256)
def get_constant_cell_size(metric: Metric) -> float | None:
    """Return the size of every cell: NaN if the step along an axis is unknown, and None if cell sizes vary."""
    if metric.size_axes and None not in metric.steps:
        return None
    cell_size = float(metric.compute_cell_sizes())
    if cell_size <= MIN_SIZE or cell_size >= MAX_SIZE / max(math.prod(metric.shape), 1):
        raise GridError(
            f"with a `spacing` of {metric.spacing}, sizes would leave the range of a float. Use another unit.",
            parameter="spacing",
        )
    return cell_size


def compute_sizes(statistics: Statistics, metric: Metric) -> Array:
    """Return the area or volume of each component. If cell sizes vary, `statistics` must have their weights."""
    cell_size = get_constant_cell_size(metric)
    if cell_size is None:
        return statistics[SIZE_WEIGHT] * get_cell_weights(metric).quantum
    return statistics[CELL_COUNT] * cell_size


def get_size_metric(metric: Metric | None) -> Metric | None:
    """Return the `size_metric` of a `StatisticsRequest` whose result `compute_sizes` will read."""
    return metric if metric is not None and get_constant_cell_size(metric) is None else None


@lru_cache(256)
def require_background_value(options: LabelingOptions, dtype: np.dtype, function_name: str) -> np.generic:
    """Return the background as a scalar of `dtype`, for a function that writes or replaces it."""
    background_value = cast_scalar(options.background, dtype)
    if background_value is None:
        raise GridError(
            f"{function_name} needs a `background` that {dtype} can represent, not {options.background}.",
            parameter="background",
        )
    return background_value
