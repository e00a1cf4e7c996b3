"""Flood fill from a seed, with a tolerance."""

import math
from functools import lru_cache, reduce

import numpy as np

from gridwave.core.arrays import Array, is_masked
from gridwave.regions.flooding.flood_fill import get_flood_fill_plan
from gridwave.regions.labeling.options import LabelingOptions, LabelOrder
lazy from gridwave.regions.labeling.in_memory import InMemoryComponents

type Bound = float | np.floating

_TRUE_BYTE_RANGE = 1, 255


def flood_fill(
    cells: Array,
    options: LabelingOptions,
    seed_index: int,
    *,
    tolerance: float = 0,
    colours: Array | None = None,
    workers: int | None = None,
) -> Array:
    """Return a mask of the cells that are connected to the seed and within `tolerance` of its value.

    `seed_index` is the row-major index of a valid cell, and `options` is `BINARY` with background 0.
    If `colours` is given, its channels are compared in place of `cells`.
    """
    if colours is not None:
        cells = _match_colour(colours, seed_index, tolerance) & _compute_range_mask(cells, -np.inf, np.inf)
        tolerance = 0
    low, high = _compute_value_range(cells.item(seed_index), cells.dtype, tolerance)
    if cells.dtype.kind == "b":
        cells = cells.view(np.uint8)
    plan = get_flood_fill_plan(cells, options)
    if plan is None:
        cells = _compute_range_mask(cells, low, high).view(np.uint8)
        low, high = _TRUE_BYTE_RANGE
        plan = get_flood_fill_plan(cells, options)
    if plan is not None:
        mask = plan.fill_from_seed(cells, np.array((low, high), cells.dtype).tobytes(), seed_index)
        if mask is not None:
            return mask
    if low == high and cells.dtype.kind != "f":
        # Labeling the seed's value as background avoids computing a mask of it.
        options = options.with_background(int(low)).with_hole_labeling()
    elif (low, high) != _TRUE_BYTE_RANGE or cells.dtype != np.uint8:
        cells = _compute_range_mask(cells, low, high)
    components = InMemoryComponents(cells, options, workers, None, LabelOrder.ANY)
    return components.extract_component_mask(np.unravel_index(seed_index, cells.shape))


def _compute_value_range(value: float, dtype: np.dtype, tolerance: float) -> tuple[Bound, Bound]:
    """Return the inclusive bounds of the values within `tolerance` of `value`, clipped to the range of `dtype`."""
    if dtype.kind == "b":
        if tolerance >= 1:
            return 0, 255
        return _TRUE_BYTE_RANGE if value else (0, 0)
    if not tolerance:
        return value, value
    if dtype.kind == "f":
        return _compute_float_bound(value, dtype, -tolerance), _compute_float_bound(value, dtype, tolerance)
    min_value, max_value = _get_integer_range(dtype)
    integer_tolerance = math.floor(min(tolerance, max_value - min_value))
    return max(value - integer_tolerance, min_value), min(value + integer_tolerance, max_value)


def _compute_float_bound(value: float, dtype: np.dtype, signed_tolerance: float) -> Bound:
    """Return `value + signed_tolerance` in `dtype`, rounded toward `value` if it would exceed the tolerance."""
    if math.isinf(signed_tolerance):
        return signed_tolerance
    wide_type = np.promote_types(dtype, np.float64).type
    with np.errstate(over="ignore", invalid="ignore"):
        bound: np.floating = dtype.type(wide_type(value) + wide_type(signed_tolerance))
        if abs(wide_type(bound) - wide_type(value)) > abs(signed_tolerance):
            bound = np.nextafter(bound, dtype.type(value))
    return bound


def _match_colour(colours: Array, seed_index: int, tolerance: float) -> Array:
    """Return a mask of the cells that are within `tolerance` of the seed in every channel."""
    channel_masks = (
        _compute_range_mask(channel, *_compute_value_range(channel.item(seed_index), channel.dtype, tolerance))
        for channel in np.moveaxis(colours, -1, 0)
    )
    return reduce(np.logical_and, channel_masks)


@lru_cache
def _get_integer_range(dtype: np.dtype) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _compute_range_mask(cells: Array, low: Bound, high: Bound) -> Array:
    """Return an unmasked bool array of the valid cells from `low` to `high`, inclusive."""
    is_in_range = cells == low if low == high else (cells >= low) & (cells <= high)
    return np.asarray(np.ma.filled(is_in_range, False) if is_masked(is_in_range) else is_in_range)
