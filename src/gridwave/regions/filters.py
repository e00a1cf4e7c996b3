"""Selects components by size, rank and position."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.regions.cells import compute_sizes, get_size_metric
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions
from gridwave.regions.labeling.statistics import (
    CELL_COUNT,
    CONTAINS_MARKER,
    EMPTY_REQUEST,
    SIZE_WEIGHT,
    TOUCHES_MISSING,
    VALUE,
    Statistic,
    StatisticGroup,
    Statistics,
    StatisticsRequest,
)
lazy from gridwave.core.metric import Metric

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None

# A size that equals a bound passes despite this much relative rounding error.
SIZE_TOLERANCE = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RegionFilter:
    """The conditions that a component must meet, already validated. All bounds are inclusive.

    Attributes:
        min_cells, max_cells: Bounds on the cell count.
        min_size, max_size: Bounds on the area or volume. They need `metric`.
        metric: The grid's metric, whose axes are all known. None ranks `largest` by cell count.
        largest: How many of the components that meet the other conditions to select, by descending size.
        on_border: Whether a component must touch the border or must not: for the whole grid, or per axis.
        touching: One coordinate array per axis. A component must contain one of those cells.
        spanning: An axis. A component must touch both of its ends, or wrap around it if it is periodic.
        touches_missing: Whether a component must have a missing neighbour or must not. It needs `source_cells`.
        source_cells: The cells of the input, from which the labeled array may have been derived.
    """

    min_cells: float = 0
    max_cells: float = math.inf
    min_size: float = 0
    max_size: float = math.inf
    metric: _OptionalMetric = None
    largest: int | None = None
    on_border: bool | tuple[bool | None, ...] | None = None
    touching: tuple[Array, ...] | None = None
    spanning: int | None = None
    touches_missing: bool | None = None
    source_cells: CellArray | None = None

    def extend_request(self, options: LabelingOptions, request: StatisticsRequest = EMPTY_REQUEST) -> StatisticsRequest:
        """Return `request` with the statistics that `select_components` reads."""
        groups = request.groups | StatisticGroup.CELL_COUNT
        if self.on_border is not None or self.spanning is not None:
            groups |= StatisticGroup.BORDER
        if self.largest is not None and options.compares_values:
            groups |= StatisticGroup.VALUE
        if self.touches_missing is not None:
            groups |= StatisticGroup.MISSING_NEIGHBOURS
        return StatisticsRequest(
            groups=groups,
            intensities=request.intensities,
            marker_coordinates=self.touching,
            size_metric=request.size_metric if self.metric is None else get_size_metric(self.metric),
            edge_metric=request.edge_metric,
            halo_source=request.halo_source if self.source_cells is None else self.source_cells,
            has_second_pass=request.has_second_pass,
        )

    def select_components(self, statistics: Statistics, options: LabelingOptions) -> Array:
        """Return whether each component passes. In `BY_VALUE` mode, `largest` applies to each value separately."""
        cell_counts = statistics[CELL_COUNT]
        is_selected: Array = (cell_counts >= self.min_cells) & (cell_counts <= self.max_cells)
        if self.metric is not None and (self.min_size > 0 or self.max_size < math.inf):
            sizes = compute_sizes(statistics, self.metric)
            is_selected &= sizes >= self.min_size * (1 - SIZE_TOLERANCE)
            is_selected &= sizes <= self.max_size * (1 + SIZE_TOLERANCE)
        if isinstance(self.on_border, tuple):
            for axis, must_touch in enumerate(self.on_border):
                if must_touch is not None:
                    is_selected &= find_border_components(statistics, [axis]) == must_touch
        elif self.on_border is not None:
            is_selected &= find_border_components(statistics, options.bounded_axes) == self.on_border
        if self.touching is not None:
            is_selected &= statistics[CONTAINS_MARKER]
        if self.touches_missing is not None:
            is_selected &= statistics[TOUCHES_MISSING] == self.touches_missing
        if (axis_to_span := self.spanning) is not None:
            if options.wrap[axis_to_span]:
                is_selected &= statistics[Statistic.WRAPS_AROUND, axis_to_span]
            else:
                is_selected &= statistics[Statistic.TOUCHES_BORDER, axis_to_span, -1]
                is_selected &= statistics[Statistic.TOUCHES_BORDER, axis_to_span, 1]
        if self.largest is None:
            return is_selected
        values = statistics[VALUE] if options.mode is LabelingMode.BY_VALUE else None
        return _select_largest(is_selected, self.largest, statistics.get(SIZE_WEIGHT, cell_counts), values)


def find_border_components(statistics: Statistics, axes: Iterable[int]) -> Array:
    """Return whether each component touches an end of any of `axes`. A periodic axis has no ends."""
    is_on_border = np.zeros(len(statistics[CELL_COUNT]), bool)
    for axis, side in product(axes, (-1, 1)):
        touches_border = statistics.get((Statistic.TOUCHES_BORDER, axis, side))
        if touches_border is not None:
            is_on_border |= touches_border
    return is_on_border


def _select_largest(is_candidate: Array, count: int, sizes: Array, values: Array | None) -> Array:
    """Return a mask of the `count` largest candidates, per value if `values` is given. Ties go to the lower label."""
    candidates = np.flatnonzero(is_candidate)
    if values is None:
        if 0 < count < len(candidates):
            candidate_sizes = sizes[candidates]
            candidates = candidates[candidate_sizes >= np.partition(candidate_sizes, -count)[-count]]
        largest = candidates[np.argsort(-sizes[candidates], kind="stable")[:count]]
    else:
        ranked = candidates[np.lexsort((-sizes[candidates], values[candidates]))]
        rank_within_value = np.arange(len(ranked)) - np.searchsorted(values[ranked], values[ranked])
        largest = ranked[rank_within_value < count]
    is_largest = np.zeros_like(is_candidate)
    is_largest[largest] = True
    return is_largest
