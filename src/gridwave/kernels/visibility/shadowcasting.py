"""Shadowcasting by runs of passable cells, with the same result as a line-of-sight test to every cell centre.

The half-planes above and below the observer are swept row by row, so memory access is sequential. A ray is identified
by its slope: its column offset from the observer divided by its depth, which is the row offset. The unobstructed rays
form disjoint intervals of slopes. A ray crosses a row if it enters and exits within one run of passable cells.

Only a ray exactly through a wall's corner depends on the corner rule. Moving the edges of the walls by a small margin
decides those ties: outward to block the ray, and inward to let it pass. The margin is too small to affect any other
ray through a centre or a corner, and exceeds the rounding error on grids of up to 2**40 cells.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index
from cython.cimports.libc.math import ceil, floor, sqrt
from cython.cimports.libc.string import memchr, memset
from numpy import ndarray, zeros

from gridwave.kernels.common.memory import allocate_buffer, get_address

# Divided by the row count, this is the margin in cells. Distinct rays are at least 1 / (4 * row_count) apart.
MARGIN_SCALE = cython.declare(cython.double, 1.0 / 64)

SlopeInterval = cython.struct(low=cython.double, high=cython.double)
Sweep = cython.struct(
    # Both masks point at the observer's cell.
    is_open=Bytes,
    is_visible=Bytes,
    row_stride=Index,
    # The inclusive bounds of the grid, as offsets from the observer.
    min_row=Index,
    max_row=Index,
    min_column=Index,
    max_column=Index,
    # The limit and the row spacing, in units of the column spacing.
    limit=cython.double,
    row_spacing=cython.double,
    # How far a wall extends into a passable cell: at any corner, and at one that it shares with a diagonal wall.
    corner_margin=cython.double,
    diagonal_margin=cython.double,
    includes_walls=cython.bint,
)


def cast_shadows(
    passable_mask: object,
    observer_index: Index,
    limit: cython.double,
    row_spacing: cython.double,
    corners: str,
    includes_walls: cython.bint,
) -> ndarray:
    """Return the mask of the cells visible from a flat index. Lengths are in units of the column spacing."""
    shape = passable_mask.shape
    row_count: Index = shape[0]
    column_count: Index = shape[1]
    visible_mask = zeros(shape, "?")
    sweep = cython.declare(Sweep)
    sweep.is_open = cython.cast(Bytes, get_address(passable_mask)) + observer_index
    sweep.is_visible = cython.cast(Bytes, get_address(visible_mask)) + observer_index
    if not sweep.is_open[0]:
        return visible_mask
    sweep.row_stride = column_count
    sweep.min_row, sweep.min_column = -(observer_index // column_count), -(observer_index % column_count)
    sweep.max_row, sweep.max_column = sweep.min_row + row_count - 1, sweep.min_column + column_count - 1
    sweep.limit, sweep.row_spacing, sweep.includes_walls = limit, row_spacing, includes_walls
    passing_margin: cython.double = -MARGIN_SCALE / row_count
    blocking_margin: cython.double = -2 * passing_margin  # larger, so that it prevails where both apply to one corner
    sweep.corner_margin = blocking_margin if corners == "avoid" else passing_margin
    sweep.diagonal_margin = passing_margin if corners == "squeeze" else blocking_margin
    # The shadow between two intervals is more than half a cell wide, which bounds their number.
    capacity: Index = 2 * column_count + 2
    buffer = allocate_buffer(2 * capacity * cython.sizeof(SlopeInterval))
    intervals = cython.cast(cython.pointer[SlopeInterval], get_address(buffer))
    with cython.nogil:
        initial_interval = _scan_observer_row(cython.address(sweep))
        _sweep_half_plane(cython.address(sweep), -1, initial_interval, intervals, intervals + capacity)
        _sweep_half_plane(cython.address(sweep), 1, initial_interval, intervals, intervals + capacity)
    return visible_mask


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _scan_observer_row(sweep: cython.pointer[Sweep]) -> SlopeInterval:
    """Mark the run that contains the observer, and return the slopes of the rays that exit it, at depth 0.5."""
    half_width = _compute_half_width(sweep, 0)
    first: Index = 0
    while first > max(sweep.min_column, -half_width) and sweep.is_open[first - 1]:
        first -= 1
    last = _find_run_end(sweep.is_open, 0, min(sweep.max_column, half_width))
    _mark_visible_cells(sweep, 0, first, last)
    interval = cython.declare(SlopeInterval)
    interval.low = 2 * (first - 0.5 + sweep.corner_margin)
    interval.high = 2 * (last + 0.5 - sweep.corner_margin)
    return interval


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sweep_half_plane(
    sweep: cython.pointer[Sweep],
    row_step: Index,
    initial_interval: SlopeInterval,
    intervals: cython.pointer[SlopeInterval],
    next_intervals: cython.pointer[SlopeInterval],
) -> cython.void:
    """Scan the rows in the direction `row_step`, until every ray is blocked."""
    intervals[0] = initial_interval
    interval_count: Index = 1
    row = row_step
    while interval_count and sweep.min_row <= row <= sweep.max_row:
        interval_count = _scan_row(sweep, row, row_step, intervals, interval_count, next_intervals)
        intervals, next_intervals = next_intervals, intervals
        row += row_step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _scan_row(
    sweep: cython.pointer[Sweep],
    row: Index,
    row_step: Index,
    intervals: cython.pointer[SlopeInterval],
    interval_count: Index,
    next_intervals: cython.pointer[SlopeInterval],
) -> Index:
    """Mark the centres in `row` that `intervals` reach. Write the intervals that exit it, and return their count."""
    is_open = sweep.is_open + row * sweep.row_stride
    is_previous_open = is_open - row_step * sweep.row_stride
    depth: cython.double = row * row_step
    entry_depth, exit_depth = depth - 0.5, depth + 0.5
    entry_scale, exit_scale = 1 / entry_depth, 1 / exit_depth
    # A ray to a cell within the limit touches no cell beyond it, so those count as walls.
    half_width = _compute_half_width(sweep, row)
    min_column: Index = max(sweep.min_column, -half_width)
    max_column: Index = min(sweep.max_column, half_width)
    next_count: Index = 0
    i: Index
    first: Index
    last: Index
    for i in range(interval_count):
        low, high = intervals[i].low, intervals[i].high
        first = max(min_column, cython.cast(Index, floor(min(low * entry_depth, low * exit_depth) + 0.5)))
        scan_end: Index = min(max_column, cython.cast(Index, floor(max(high * entry_depth, high * exit_depth) + 0.5)))
        while first <= scan_end:
            if not is_open[first]:
                first += 1
                continue
            last = _find_run_end(is_open, first, scan_end)
            left_margin = sweep.corner_margin if is_previous_open[first] else sweep.diagonal_margin
            right_margin = sweep.corner_margin if is_previous_open[last] else sweep.diagonal_margin
            entry_low = max(low, (first - 0.5 + left_margin) * entry_scale)
            entry_high = min(high, (last + 0.5 - right_margin) * entry_scale)
            first_visible: Index = max(first, cython.cast(Index, ceil(entry_low * depth)))
            last_visible: Index = min(last, cython.cast(Index, floor(entry_high * depth)))
            if first_visible <= last_visible:
                _mark_visible_cells(sweep, row, first_visible, last_visible)
            exit_low = max(entry_low, (first - 0.5 + sweep.corner_margin) * exit_scale)
            exit_high = min(entry_high, (last + 0.5 - sweep.corner_margin) * exit_scale)
            next_intervals[next_count].low, next_intervals[next_count].high = exit_low, exit_high
            next_count += exit_low < exit_high
            first = last + 2
    return next_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_half_width(sweep: cython.pointer[Sweep], row: Index) -> Index:
    """Return the maximum column offset in `row` that is within the limit, or -1 if there is none."""
    row_distance = row * sweep.row_spacing
    squared_width = sweep.limit * sweep.limit - row_distance * row_distance
    if squared_width < 0:
        return -1
    return cython.cast(Index, min(sqrt(squared_width), cython.cast(cython.double, sweep.row_stride)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_run_end(is_open: Bytes, first: Index, max_column: Index) -> Index:
    """Return the last column, up to `max_column`, of the run of passable cells that starts at `first`."""
    wall = cython.cast(Bytes, memchr(is_open + first, 0, max_column - first + 1))
    return wall - is_open - 1 if wall else max_column


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mark_visible_cells(sweep: cython.pointer[Sweep], row: Index, first: Index, last: Index) -> cython.void:
    """Mark the columns `first` to `last` of `row` and, if walls are included, the walls adjacent to them."""
    memset(sweep.is_visible + row * sweep.row_stride + first, 1, last - first + 1)
    if not sweep.includes_walls:
        return
    start, stop = max(first - 1, sweep.min_column), min(last + 1, sweep.max_column) + 1
    adjacent_row: Index
    column: Index
    for adjacent_row in range(max(row - 1, sweep.min_row), min(row + 1, sweep.max_row) + 1):
        is_open = sweep.is_open + adjacent_row * sweep.row_stride
        is_visible = sweep.is_visible + adjacent_row * sweep.row_stride
        for column in range(start, stop):
            is_visible[column] |= is_open[column] == 0
