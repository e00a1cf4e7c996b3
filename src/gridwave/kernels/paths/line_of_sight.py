"""Line of sight by voxel traversal (Amanatides and Woo, 1987), and path smoothing by greedy shortcutting.

A line joins two cell centres, and is parameterized from 0 to 1. The parameters at which it crosses cell boundaries are
compared as integer fractions, so a crossing exactly through a corner is detected without rounding.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ONE, Bytes, Index, Indices, Int64s, PerAxis, Word
from cython.cimports.gridwave.kernels.paths.constants import IMPROVEMENT_FACTOR, SHORTCUT_COST_FACTOR
from cython.cimports.libc.math import INFINITY, floor, sqrt
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, memmove
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.weighted.move_table import MoveTable, get_cell_cost


@cython.final
@cython.cclass
class LineOfSight:
    """Visibility tests and path smoothing on one maze. An instance serves one thread."""

    table: MoveTable
    ignores_corners: cython.bint
    has_costs: cython.bint
    spacing: cython.double[64]
    # The path being smoothed: its waypoints, and the cost of the leg that ends at each.
    waypoints: Int64s
    leg_costs: cython.p_double

    def __init__(
        self, table: MoveTable, *, ignores_corners: cython.bint, has_costs: cython.bint, spacing: tuple[float, ...]
    ) -> None:
        self.table, self.ignores_corners, self.has_costs = table, ignores_corners, has_costs
        axis: Index
        for axis in range(table.ndim):
            self.spacing[axis] = spacing[axis]

    def write_visibility(self, starts: object, ends: object, count: Index, out: object) -> None:
        """Write, for each of `count` pairs of points, whether the line between them is unobstructed."""
        start_points = cython.cast(Int64s, get_address(starts))
        end_points = cython.cast(Int64s, get_address(ends))
        is_visible = cython.cast(Bytes, get_address(out))
        ndim = self.table.ndim
        i: Index
        with cython.nogil:
            for i in range(count):
                is_visible[i] = (
                    _compute_line_cost(self, start_points + i * ndim, end_points + i * ndim, INFINITY) < INFINITY
                )

    def smooth_path(self, path: object, count: Index) -> tuple[ndarray, float] | None:
        """Return the waypoints and the cost of the smoothed `path`; None if it leaves the grid or crosses a wall."""
        waypoints, leg_costs, cumulative_array = empty((count, self.table.ndim), "i8"), empty(count), empty(count)
        self.waypoints = cython.cast(Int64s, get_address(waypoints))
        self.leg_costs = cython.cast(cython.p_double, get_address(leg_costs))
        cells = cython.cast(Int64s, get_address(path))
        cumulative_costs = cython.cast(cython.p_double, get_address(cumulative_array))
        length: cython.double = 0
        i: Index
        for i in range(count * self.table.ndim):
            if not 0 <= cells[i] < self.table.sizes[i % self.table.ndim]:
                return None
        with cython.nogil:
            count = _select_waypoints(self, cells, cumulative_costs, count)
            count = _refine_waypoints(self, _refine_waypoints(self, count))
            for i in range(1, count):
                length += self.leg_costs[i]
        return (waypoints[:count].copy(), length) if count else None


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_axis_delta(table: MoveTable, axis: Index, start: Index, end: Index) -> Index:
    """Return `end - start` along `axis`; on a wrapped axis, in the shorter direction."""
    delta, size = end - start, table.sizes[axis]
    return delta - size * ((2 * delta > size) - (2 * delta < -size)) if table.wraps[axis] else delta


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_line_length(sight: LineOfSight, start: Int64s, end: Int64s) -> cython.double:
    """Return the Euclidean distance between two points, in the unit of `spacing`."""
    squared_length: cython.double = 0
    axis: Index
    for axis in range(sight.table.ndim):
        component = _compute_axis_delta(sight.table, axis, start[axis], end[axis]) * sight.spacing[axis]
        squared_length += component * component
    return sqrt(squared_length)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_line_cost(sight: LineOfSight, start: Int64s, end: Int64s, max_cost: cython.double) -> cython.double:
    """Return the sum of a line's length in each cell times that cell's cost; inf if blocked or above `max_cost`."""
    length = _compute_line_length(sight, start, end)
    if length * sight.table.min_cell_cost > max_cost:
        return INFINITY
    # A fixed number of axes lets the compiler unroll the loops.
    mean_cost = (
        _compute_mean_cost(sight, 2, start, end)
        if sight.table.ndim == 2
        else _compute_mean_cost(sight, sight.table.ndim, start, end)
    )
    return length * mean_cost if length * mean_cost <= max_cost else INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_mean_cost(sight: LineOfSight, ndim: Index, start: Int64s, end: Int64s) -> cython.double:
    """Traverse the cells on a line and return their length-weighted mean cost; inf if it is blocked."""
    extents = cython.declare(PerAxis)
    steps = cython.declare(PerAxis)
    numerators = cython.declare(PerAxis)
    edge_numerators = cython.declare(PerAxis)
    crossing_steps = cython.declare(PerAxis)
    is_open = sight.table.is_open
    sizes = cython.cast(Indices, sight.table.sizes)
    cell: Index = 0
    remaining_count: Index = 0
    axis: Index
    for axis in range(ndim):
        delta = _compute_axis_delta(sight.table, axis, start[axis], end[axis])
        extents[axis], steps[axis] = max(delta, -delta), sight.table.strides[axis] * (1 if delta > 0 else -1)
        # The next boundary on an axis is at `numerator / (2 * extent)`, and the grid's edge at `edge_numerator`.
        numerators[axis] = 1
        edge_numerators[axis] = 2 * (sizes[axis] - start[axis] if delta > 0 else start[axis] + 1) - 1
        cell, remaining_count = cell + start[axis] * sight.table.strides[axis], remaining_count + extents[axis]
    total: cython.double = 0
    parameter: cython.double = 0
    while is_open[cell] and remaining_count:
        next_axis: Index = 0
        for axis in range(1, ndim):
            next_axis = (
                axis if numerators[axis] * extents[next_axis] < numerators[next_axis] * extents[axis] else next_axis
            )
        numerator, extent = numerators[next_axis], extents[next_axis]
        if sight.has_costs:
            total += (numerator / (2.0 * extent) - parameter) * get_cell_cost(sight.table, cell)
            parameter = numerator / (2.0 * extent)
        crossing_count: Index = 0
        step: Index = 0
        for axis in range(ndim):
            crosses: Index = numerators[axis] * extent == numerator * extents[axis]
            crossing_steps[crossing_count] = steps[axis] * (
                1 - sizes[axis] if numerators[axis] == edge_numerators[axis] else 1
            )
            step += crosses * crossing_steps[crossing_count]
            crossing_count += crosses
            numerators[axis] += 2 * crosses
        if (
            crossing_count > 1
            and not sight.ignores_corners
            and not _can_cross_corner(is_open + cell, crossing_steps, crossing_count, sight.table.allows_grazing)
        ):
            return INFINITY
        cell, remaining_count = cell + step, remaining_count - crossing_count
    if not is_open[cell]:
        return INFINITY
    return total + (1 - parameter) * get_cell_cost(sight.table, cell)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _can_cross_corner(is_open: Bytes, steps: Indices, axis_count: Index, allows_grazing: cython.bint) -> cython.bint:
    """Apply the corner rule to a step along `axis_count` axes at once. `is_open` points at the cell being left."""
    open_mask: Word = 0
    corner: Index
    axis: Index
    for corner in range(1 << axis_count):
        cell: Index = 0
        for axis in range(axis_count):
            cell += steps[axis] * (corner >> axis & 1)
        if not is_open[cell] and not allows_grazing:
            return False
        open_mask |= cython.cast(Word, is_open[cell] != 0) << (corner & 63)
    return not allows_grazing or _has_face_path(open_mask, (ONE << axis_count) - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_face_path(open_mask: Word, last_corner: Index) -> cython.bint:
    """Return whether face steps through `open_mask` join corner 0 of a hypercube to `last_corner`.

    Bit i of a corner's index is its coordinate along axis i.
    """
    reached: Word = 1
    previously_reached: Word = 0
    corner: Index
    while reached != previously_reached and not reached >> last_corner:
        previously_reached = reached
        for corner in range(last_corner):
            axis_bit: Index = 1
            while reached >> corner & 1 and axis_bit <= last_corner:
                reached |= open_mask & ONE << (corner ^ axis_bit)
                axis_bit *= 2
    return reached >> last_corner != 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _select_waypoints(sight: LineOfSight, cells: Int64s, cumulative_costs: cython.p_double, cell_count: Index) -> Index:
    """Choose waypoints among the path's `cells`, and return their count; 0 if a step of the path is blocked.

    From each waypoint, an exponential and then a binary search find a distant cell to which a straight line costs no
    more than the path does.
    """
    ndim = sight.table.ndim
    i: Index
    cumulative_costs[0] = 0
    for i in range(1, cell_count):
        start, end = cells + (i - 1) * ndim, cells + i * ndim
        cost = (
            _compute_line_cost(sight, start, end, INFINITY)
            if sight.has_costs
            else _compute_line_length(sight, start, end)
        )
        cumulative_costs[i] = cumulative_costs[i - 1] + cost
    waypoint_count: Index = 0
    anchor: Index = 0
    while True:
        memcpy(sight.waypoints + waypoint_count * ndim, cells + anchor * ndim, 8 * ndim)
        waypoint_count += 1
        if anchor == cell_count - 1:
            return waypoint_count
        low, high = anchor, cell_count
        while high - low > 1:
            i = min(anchor + 4 * (low - anchor) + 1, cell_count - 1) if high == cell_count else (low + high) // 2
            max_cost = (
                INFINITY if i == anchor + 1 else (cumulative_costs[i] - cumulative_costs[anchor]) * SHORTCUT_COST_FACTOR
            )
            cost = _compute_line_cost(sight, cells + anchor * ndim, cells + i * ndim, max_cost)
            if cost < INFINITY:
                low, sight.leg_costs[waypoint_count] = i, cost
            else:
                high = i
        if low == anchor:
            return 0
        anchor = low


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _refine_waypoints(sight: LineOfSight, waypoint_count: Index) -> Index:
    """Remove each waypoint that can be bypassed at no extra cost, and shift the others. Return the new count."""
    ndim, leg_costs = sight.table.ndim, sight.leg_costs
    kept_count: Index = min(waypoint_count, 1)
    i: Index
    for i in range(1, waypoint_count):
        waypoint, next_waypoint = sight.waypoints + kept_count * ndim, sight.waypoints + (i + 1) * ndim
        memmove(waypoint, next_waypoint - ndim, 8 * ndim)
        leg_costs[kept_count] = leg_costs[i]
        if i < waypoint_count - 1:
            direct_cost = _compute_line_cost(
                sight, waypoint - ndim, next_waypoint, leg_costs[kept_count] + leg_costs[i + 1]
            )
            if direct_cost < INFINITY:
                leg_costs[i + 1] = direct_cost
                continue
            _shift_waypoint(sight, waypoint - ndim, waypoint, next_waypoint, leg_costs + kept_count, leg_costs + i + 1)
            _shift_waypoint(sight, next_waypoint, waypoint, waypoint - ndim, leg_costs + i + 1, leg_costs + kept_count)
        kept_count += 1
    return kept_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shift_waypoint(
    sight: LineOfSight,
    target: Int64s,
    waypoint: Int64s,
    opposite: Int64s,
    target_cost: cython.p_double,
    opposite_cost: cython.p_double,
) -> cython.void:
    """Move `waypoint` toward its neighbour `target`, in halving steps, where that lowers the cost of its legs."""
    candidate = cython.declare(int64_t[64])
    fraction: cython.double = 0.5
    axis: Index
    while True:
        has_moved: cython.bint = False
        for axis in range(sight.table.ndim):
            step = cython.cast(
                Index, floor(fraction * _compute_axis_delta(sight.table, axis, waypoint[axis], target[axis]) + 0.5)
            )
            candidate[axis] = (waypoint[axis] + step + sight.table.sizes[axis]) % sight.table.sizes[axis]
            has_moved = has_moved | (step != 0)
        if not has_moved:
            return
        max_cost = (target_cost[0] + opposite_cost[0]) * IMPROVEMENT_FACTOR
        new_opposite_cost = _compute_line_cost(
            sight,
            candidate,
            opposite,
            max_cost - _compute_line_length(sight, candidate, target) * sight.table.min_cell_cost,
        )
        new_target_cost = _compute_line_cost(sight, candidate, target, max_cost - new_opposite_cost)
        if new_target_cost < INFINITY:
            target_cost[0], opposite_cost[0] = new_target_cost, new_opposite_cost
            memcpy(waypoint, candidate, 8 * sight.table.ndim)
        fraction /= 2
