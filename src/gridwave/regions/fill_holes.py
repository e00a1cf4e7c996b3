"""Fills the background components that do not reach the border."""

from functools import cache

import numpy as np

from gridwave.core.arrays import Array, CellArray, compute_row_major_strides, ravel_coordinates
from gridwave.core.errors import GridError
from gridwave.regions.cells import require_background_value
from gridwave.regions.labeling.dispatch import find_components
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, LabelOrder
from gridwave.regions.labeling.statistics import (
    CELL_COUNT,
    FIRST_INDEX,
    MAX_ENCLOSING_VALUE,
    MIN_ENCLOSING_VALUE,
    Statistic,
    StatisticGroup,
    StatisticsRequest,
)
from gridwave.regions.single_value import find_single_value
lazy from gridwave.regions.flooding.flood_fill import get_flood_fill_plan

_UNBOUNDED_STATISTICS = (Statistic.TOUCHES_BORDER, Statistic.WRAPS_AROUND)


def fill_enclosed_background(
    cells: CellArray, options: LabelingOptions, *, max_cells: float | None = None, workers: int | None = None
) -> CellArray:
    """Return a copy of `cells` with the holes of up to `max_cells` cells filled. `options.labels_holes` is true."""
    if options.compares_values and cells.dtype.kind == "b":  # any nonzero byte is the same True
        options = options.with_mode(LabelingMode.BINARY)
    background_value = require_background_value(options, cells.dtype, "fill_holes")
    if not options.offsets:
        raise GridError(
            "the `connectivity` footprint has no neighbours, so nothing can enclose a hole.", parameter="connectivity"
        )
    if not cells.size:
        return cells.copy()
    foreground_value: np.generic | None = None
    if cells.dtype.kind == "b":
        foreground_value = np.bool_(not background_value)
    elif type(cells) is np.ndarray and options.background == 0:
        if not (cells.flags.forc and cells.flags.aligned):
            cells = cells.copy("K")
        foreground_value = find_single_value(cells, workers)
    if max_cells is None and foreground_value is not None:
        filled = _fill_by_border_flood(cells, options, foreground_value)
        if filled is not None:
            return filled
    return _fill_by_labeling(cells, options, foreground_value, max_cells, workers)


def _fill_by_border_flood(cells: CellArray, options: LabelingOptions, foreground_value: np.generic) -> Array | None:
    """Flood from the border, which on a dense mask is up to ten times as fast as labeling; or return None."""
    if cells.ndim != 2 or min(cells.shape) < 2 or options.background != 0 or len(options.bounded_axes) < 2:
        return None
    if not isinstance(cells, np.ndarray) or (plan := get_flood_fill_plan(cells, options)) is None:
        return None
    is_filled = plan.find_enclosed_cells(cells)
    if is_filled is None or cells.dtype.kind == "b":
        return is_filled
    # Multiply by the bit pattern, since 0 times a float may be NaN or -0.
    filled_bits: Array = is_filled * foreground_value.view(f"u{cells.itemsize}")
    return filled_bits.view(cells.dtype)


def _fill_by_labeling(
    cells: CellArray,
    options: LabelingOptions,
    foreground_value: np.generic | None,
    max_cells: float | None,
    workers: int | None,
) -> CellArray:
    """Label the background, and fill each hole with `foreground_value`, or else with the value that encloses it."""
    request = _make_request(
        has_max_cells=max_cells is not None,
        has_single_value=foreground_value is not None,
        compares_values=options.compares_values,
    )
    components = find_components(cells, options, workers, request, LabelOrder.ANY)
    statistics = components.statistics
    is_hole = np.ones(components.count, bool) if max_cells is None else statistics[CELL_COUNT] <= max_cells
    for key, is_unbounded in statistics.items():
        if key[0] in _UNBOUNDED_STATISTICS:
            is_hole &= ~is_unbounded
    if foreground_value is not None:
        fill_values = np.full(components.count, foreground_value)
    elif options.compares_values:
        fill_values = statistics[MIN_ENCLOSING_VALUE]
        is_hole &= fill_values == statistics[MAX_ENCLOSING_VALUE]
    else:
        fill_values = np.zeros(components.count, cells.dtype)
        if is_hole.any():
            enclosing_indices = _find_preceding_neighbours(statistics[FIRST_INDEX][is_hole], cells.shape, options)
            fill_values[is_hole] = components.get_values_at(enclosing_indices)
    return components.replace_values(is_hole, fill_values)


@cache
def _make_request(*, has_max_cells: bool, has_single_value: bool, compares_values: bool) -> StatisticsRequest:
    groups = StatisticGroup.BORDER
    if has_max_cells:
        groups |= StatisticGroup.CELL_COUNT
    if not has_single_value:
        groups |= StatisticGroup.ENCLOSING_VALUES if compares_values else StatisticGroup.FIRST_INDEX
    return StatisticsRequest(groups=groups)


def _find_preceding_neighbours(first_indices: Array, shape: tuple[int, ...], options: LabelingOptions) -> Array:
    """Return the nearest preceding neighbour of each hole's first cell, which is a cell that encloses the hole."""
    offset = max(options.offsets[: len(options.offsets) // 2])
    if not options.has_wrap:
        return first_indices + int(np.dot(offset, compute_row_major_strides(shape)))
    coordinates = np.unravel_index(first_indices, shape)
    return ravel_coordinates(
        [(indices + step) % length for indices, step, length in zip(coordinates, offset, shape, strict=True)], shape
    )
