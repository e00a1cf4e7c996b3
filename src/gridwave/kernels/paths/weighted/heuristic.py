"""Average potentials for bidirectional A* (Ikeda et al., 1994).

A cell's potential is `(h(cell, target) - h(cell, origin) + h(origin, target)) / 2`, so the potentials of the two
directions sum to `endpoint_estimate`, which is `h(origin, target)`. Each stage is a loop over a batch of entries, which
the compiler vectorizes.

h is geometric or, on a prepared maze, based on landmarks (ALT; Goldberg and Harrelson, 2005). Each landmark gives every
cell a value that no move increases by more than its cost, so a difference of two values is a lower bound on a distance.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, PerAxis, Run, prefetch
from cython.cimports.gridwave.kernels.paths.constants import (
    GRID_LANDMARK_COUNT,
    LANDMARK_ROUNDING_STEPS,
    MIN_LANDMARK_ESTIMATE_RATIO,
    POTENTIAL_BATCH_SIZE,
)
from cython.cimports.libc.stdint import int32_t

from gridwave.kernels.common.memory import allocate_buffer, get_address, get_optional_address
from gridwave.kernels.paths.weighted.bucket_queue import QueueEntry
from gridwave.kernels.paths.weighted.move_table import MoveTable

LandmarkValues = cython.typedef(cython.pointer[int32_t])


@cython.final
@cython.cclass
class Heuristic:
    """The heuristic of one search direction."""

    table: MoveTable
    buffers: object
    weights: cython.p_double
    axis_distances: cython.p_double
    row_count: Index
    active_row_count: Index
    origin: PerAxis
    target: PerAxis
    endpoint_estimate: cython.double
    tolerance: cython.double  # the max total error that rounding gives a forward and a backward priority
    is_backward: cython.bint
    uses_landmarks: cython.bint  # in the current query
    landmark_values: LandmarkValues
    landmark_scale: cython.double
    start_values: LandmarkValues
    goal_values: LandmarkValues

    def __init__(
        self,
        table: MoveTable,
        weights: object,
        *,
        is_backward: cython.bint,
        landmark_values: object = None,
        landmark_scale: cython.double = 0,
    ) -> None:
        """The geometric h is the maximum, over the rows of `weights`, of a weighted sum of the per-axis distances.

        Each row must be admissible; without rows, h is 0. `landmark_values` is None, or an int32 array with
        GRID_LANDMARK_COUNT values per cell, in units of `landmark_scale`.
        """
        axis_distances = allocate_buffer(8 * 2 * POTENTIAL_BATCH_SIZE * table.ndim)
        self.table, self.buffers, self.row_count = table, (weights, axis_distances, landmark_values), len(weights)
        self.landmark_values = cython.cast(LandmarkValues, get_optional_address(landmark_values))
        self.landmark_scale, self.is_backward = landmark_scale, is_backward
        self.weights = cython.cast(cython.p_double, get_address(weights))
        self.axis_distances = cython.cast(cython.p_double, get_address(axis_distances))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def set_endpoints(heuristic: Heuristic, start: Index, goal: Index, uses_heuristic: cython.bint) -> cython.void:
    """Begin a query. Unless `uses_heuristic`, all potentials are 0.

    Landmarks are used unless they bound its length poorly, as they do outside their component.
    """
    origin, target = (goal, start) if heuristic.is_backward else (start, goal)
    heuristic.active_row_count = heuristic.row_count if uses_heuristic else 0
    heuristic.uses_landmarks, heuristic.tolerance = False, 0
    axis: Index
    for axis in range(heuristic.table.ndim):
        stride, size = heuristic.table.strides[axis], heuristic.table.sizes[axis]
        heuristic.origin[axis], heuristic.target[axis] = origin // stride % size, target // stride % size
    entry = QueueEntry(0, origin * heuristic.table.heading_count, 0)
    heuristic.endpoint_estimate = 0
    add_potentials(heuristic, cython.address(entry), 1)
    heuristic.endpoint_estimate = 2 * entry.priority
    if uses_heuristic and heuristic.landmark_values:
        heuristic.start_values = heuristic.landmark_values + start * GRID_LANDMARK_COUNT
        heuristic.goal_values = heuristic.landmark_values + goal * GRID_LANDMARK_COUNT
        estimate = _compute_max_increase(heuristic.start_values, heuristic.goal_values) * heuristic.landmark_scale
        tolerance = LANDMARK_ROUNDING_STEPS * heuristic.landmark_scale
        if estimate > max(heuristic.endpoint_estimate / 2, MIN_LANDMARK_ESTIMATE_RATIO * tolerance):
            heuristic.uses_landmarks, heuristic.endpoint_estimate, heuristic.tolerance = True, estimate, tolerance


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_max_increase(first_values: LandmarkValues, second_values: LandmarkValues) -> int32_t:
    """Return a lower bound on the distance from the first cell to the second, in units of `landmark_scale`."""
    max_increase: int32_t = 0
    landmark: Index
    for landmark in range(GRID_LANDMARK_COUNT):
        increase: int32_t = second_values[landmark] - first_values[landmark]
        max_increase = max(max_increase, increase)
    return max_increase


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_landmark_potentials(heuristic: Heuristic, entries: cython.pointer[QueueEntry], count: Index) -> cython.void:
    """The body of `add_potentials` for landmarks."""
    start_values, goal_values = heuristic.start_values, heuristic.goal_values
    heading_count: Run = heuristic.table.heading_count
    scale = (-heuristic.landmark_scale if heuristic.is_backward else heuristic.landmark_scale) / 2
    offset = heuristic.endpoint_estimate / 2
    row_step: Index = heuristic.table.strides[0] * GRID_LANDMARK_COUNT
    i: Index
    line: Index
    for i in range(count):
        cell: Index = entries[i].state if heading_count == 1 else entries[i].state // heading_count
        values = heuristic.landmark_values + cell * GRID_LANDMARK_COUNT
        # A narrow frontier overlaps few cache misses, so fetch the rows that expanding this cell will need.
        for line in range(2):
            prefetch(values + line * GRID_LANDMARK_COUNT // 2 + row_step)
            prefetch(values + line * GRID_LANDMARK_COUNT // 2 - row_step)
            prefetch(values + line * GRID_LANDMARK_COUNT // 2 + GRID_LANDMARK_COUNT)
            prefetch(values + line * GRID_LANDMARK_COUNT // 2 - GRID_LANDMARK_COUNT)
        difference: int32_t = _compute_max_increase(values, goal_values) - _compute_max_increase(start_values, values)
        entries[i].priority = max(entries[i].priority + (difference * scale + offset), 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_potentials(heuristic: Heuristic, entries: cython.pointer[QueueEntry], count: Index) -> cython.void:
    """Add to the priority of each entry the potential of its cell."""
    if heuristic.uses_landmarks:
        _add_landmark_potentials(heuristic, entries, count)
        return
    first: Index = 0
    while first < count and heuristic.active_row_count:
        batch_size: Index = min(count - first, POTENTIAL_BATCH_SIZE)
        # A fixed number of axes lets the compiler unroll the loops.
        if heuristic.table.ndim == 2:
            _add_batch_potentials(heuristic, 2, entries + first, batch_size)
        elif heuristic.table.ndim == 3:
            _add_batch_potentials(heuristic, 3, entries + first, batch_size)
        else:
            _add_batch_potentials(heuristic, heuristic.table.ndim, entries + first, batch_size)
        first += batch_size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_batch_potentials(
    heuristic: Heuristic, ndim: Index, entries: cython.pointer[QueueEntry], count: Index
) -> cython.void:
    """Add the potentials of up to POTENTIAL_BATCH_SIZE entries."""
    estimates = cython.declare(cython.double[128])  # per entry: to the target, then to the origin
    axis_distances = heuristic.axis_distances
    weights = heuristic.weights
    endpoint_estimate = heuristic.endpoint_estimate
    i: Index
    axis: Index
    _write_axis_distances(heuristic, ndim, entries, count)
    for i in range(2 * count):
        estimates[i] = 0
    for _ in range(heuristic.row_count):
        for i in range(2 * count):
            total = weights[0] * axis_distances[i]
            for axis in range(1, ndim):
                total += weights[axis] * axis_distances[2 * POTENTIAL_BATCH_SIZE * axis + i]
            estimates[i] = max(estimates[i], total)
        weights += ndim
    for i in range(count):
        entries[i].priority += max(estimates[2 * i] - estimates[2 * i + 1] + endpoint_estimate, 0) / 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_axis_distances(
    heuristic: Heuristic, ndim: Index, entries: cython.pointer[QueueEntry], count: Index
) -> cython.void:
    """Write each entry's distance along each axis to the target (even indices) and to the origin (odd indices)."""
    remainders = cython.declare(int32_t[64])
    i: Index
    axis: Index
    for i in range(count):
        remainders[i] = entries[i].state
    if heuristic.table.heading_count > 1:
        inverse_heading_count = 1.0 / heuristic.table.heading_count
        for i in range(count):
            remainders[i] = cython.cast(int32_t, (remainders[i] + 0.5) * inverse_heading_count)
    for axis in range(ndim):
        axis_distances = heuristic.axis_distances + 2 * POTENTIAL_BATCH_SIZE * axis
        reciprocal = heuristic.table.reciprocals[axis]
        stride: int32_t = heuristic.table.strides[axis]
        target: int32_t = heuristic.target[axis]
        origin: int32_t = heuristic.origin[axis]
        period: int32_t = heuristic.table.sizes[axis] * (1 if heuristic.table.wraps[axis] else 2)
        for i in range(count):
            coordinate = remainders[i] if axis == ndim - 1 else cython.cast(int32_t, (remainders[i] + 0.5) * reciprocal)
            remainders[i] -= coordinate * stride
            axis_distances[2 * i] = _compute_periodic_distance(coordinate - target, period)
            axis_distances[2 * i + 1] = _compute_periodic_distance(coordinate - origin, period)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_periodic_distance(difference: int32_t, period: int32_t) -> int32_t:
    """Return the absolute value of `difference` on an axis that repeats after `period` cells."""
    direct: int32_t = max(difference, -difference)
    return min(direct, period - direct)
