"""Local thickness, by painting each cell's inscribed ball except where the ball of a neighbour dominates it.

The power of a point with respect to a ball is its squared distance from the centre minus the squared radius, and is
negative inside the ball. A neighbour's ball that is at least as large dominates the points at which its power is not
higher, which are a half-space. The face neighbours therefore clip each ball to a box, and away from the medial axis
that box contains no cell of the ball.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import MAX_NDIM, Index, PerAxis
from cython.cimports.libc.math import ceil, sqrt

from gridwave.kernels.common.memory import get_address


@cython.final
@cython.cclass
class BallPainter:
    """The geometry of the grid, and the ball that is being painted. Lengths are in units of the finest step."""

    out: cython.p_float
    ndim: Index
    shape: PerAxis
    strides: PerAxis
    is_periodic: PerAxis
    weights: cython.double[MAX_NDIM]  # the squared steps
    inverse_weights: cython.double[MAX_NDIM]
    slab_start: Index  # the range of the first axis that is painted
    slab_stop: Index
    radius_scale: cython.double
    centre: PerAxis
    min_offsets: PerAxis  # the box, relative to the centre and inclusive
    max_offsets: PerAxis
    min_remainders: cython.double[MAX_NDIM]  # the least squared distance to the box along all later axes
    diameter: cython.float


def paint_balls(
    radii: object,
    out: object,
    slab_start: Index,
    slab_stop: Index,
    *,
    weights: object,
    wrap: object,
    radius_scale: cython.double,
) -> None:
    """Raise each cell of `out[slab_start:slab_stop]` to twice the largest of the `radii` whose open ball contains it.

    `radii` is float64 and `out` is float32, with at least 2 axes. `weights` holds the squared steps, and `radius_scale`
    converts a radius to their unit.
    """
    painter: BallPainter = BallPainter()
    painter.out, painter.ndim = cython.cast(cython.p_float, get_address(out)), out.ndim
    painter.slab_start, painter.slab_stop, painter.radius_scale = slab_start, slab_stop, radius_scale
    cell_radii = cython.cast(cython.p_double, get_address(radii))
    last: Index = painter.ndim - 1
    cell_count: Index = 1
    axis: Index
    for axis in range(last, -1, -1):
        painter.shape[axis], painter.strides[axis], painter.is_periodic[axis] = out.shape[axis], cell_count, wrap[axis]
        painter.weights[axis], painter.inverse_weights[axis] = weights[axis], 1 / weights[axis]
        cell_count *= painter.shape[axis]
    row_length: Index = painter.shape[last]
    row: Index
    column: Index
    with cython.nogil:
        for row in range(cell_count // row_length):
            for axis in range(last):
                painter.centre[axis] = row * row_length // painter.strides[axis] % painter.shape[axis]
            min_radius: cython.double = _get_slab_distance(painter) * sqrt(painter.weights[0]) / radius_scale
            for column in range(row_length):
                radius = cell_radii + row * row_length + column
                if radius[0] > min_radius:
                    painter.centre[last] = column
                    squared_radius = _get_squared_radius(painter, radius[0])
                    if _clip_ball(painter, radius, squared_radius):
                        painter.diameter = cython.cast(cython.float, 2 * radius[0])
                        _paint_section(painter, 0, painter.out, squared_radius)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_slab_distance(painter: BallPainter) -> Index:
    """Return the number of steps along the first axis from the centre to the slab."""
    before: Index = painter.slab_start - painter.centre[0]
    after: Index = painter.centre[0] - (painter.slab_stop - 1)
    distance: Index = max(before, after, 0)
    return min(distance, min(before, after) + painter.shape[0]) if painter.is_periodic[0] else distance


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_squared_radius(painter: BallPainter, radius: cython.double) -> cython.double:
    scaled_radius: cython.double = radius * painter.radius_scale
    return scaled_radius * scaled_radius


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clip_ball(painter: BallPainter, radius: cython.p_double, squared_radius: cython.double) -> cython.bint:
    """Set the box of the ball whose centre `radius` points to, and return whether the two share a cell."""
    squared_distance: cython.double = 0
    axis: Index
    for axis in range(painter.ndim - 1, -1, -1):
        min_offset: Index = -_get_box_extent(painter, radius, squared_radius, axis, -1)
        max_offset: Index = _get_box_extent(painter, radius, squared_radius, axis, 1)
        if min_offset > max_offset:
            return False
        painter.min_offsets[axis], painter.max_offsets[axis] = min_offset, max_offset
        painter.min_remainders[axis] = squared_distance
        nearest_offset: Index = max(min_offset, -max_offset, 0)
        squared_distance += painter.weights[axis] * nearest_offset * nearest_offset
    return squared_distance < squared_radius


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_box_extent(
    painter: BallPainter, radius: cython.p_double, squared_radius: cython.double, axis: Index, direction: Index
) -> Index:
    """Return the most steps in `direction` that stay in the grid and outside the half-space of that neighbour."""
    length: Index = painter.shape[axis]
    border_distance: Index = painter.centre[axis] if direction < 0 else length - 1 - painter.centre[axis]
    extent: Index = length >> 1 if painter.is_periodic[axis] else border_distance
    step: Index = direction
    if not border_distance:
        if not painter.is_periodic[axis]:
            return 0
        step = direction * (1 - length)
    neighbour_radius = radius[step * painter.strides[axis]]
    increase = (_get_squared_radius(painter, neighbour_radius) - squared_radius) * painter.inverse_weights[axis]
    # The two powers are equal at (1 - increase) / 2 steps.
    clipped_extent = -cython.cast(Index, min(max((increase + 1) / 2, 0.0), cython.cast(cython.double, length)))
    return clipped_extent if neighbour_radius >= radius[0] else extent


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_half_width(painter: BallPainter, axis: Index, squared_radius: cython.double) -> Index:
    """Return the most steps along `axis` whose squared length is below `squared_radius`, or -1."""
    steps = sqrt(max(squared_radius, 0.0) * painter.inverse_weights[axis])
    return cython.cast(Index, ceil(min(steps, cython.cast(cython.double, painter.shape[axis])))) - 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _paint_section(
    painter: BallPainter, axis: Index, section: cython.p_float, squared_radius: cython.double
) -> cython.void:
    """Paint the cross-section of the ball that spans the axes from `axis` on, and has `squared_radius`."""
    half_width = _get_half_width(painter, axis, squared_radius - painter.min_remainders[axis])
    offset: Index
    for offset in range(max(painter.min_offsets[axis], -half_width), min(painter.max_offsets[axis], half_width) + 1):
        index: Index = painter.centre[axis] + offset
        if index < 0:
            index += painter.shape[axis]
        elif index >= painter.shape[axis]:
            index -= painter.shape[axis]
        if axis == 0 and not painter.slab_start <= index < painter.slab_stop:
            continue
        subsection = section + index * painter.strides[axis]
        remainder = squared_radius - painter.weights[axis] * offset * offset
        if axis + 2 == painter.ndim:
            _paint_chord(painter, subsection, remainder)
        else:
            _paint_section(painter, axis + 1, subsection, remainder)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paint_chord(painter: BallPainter, row: cython.p_float, squared_radius: cython.double) -> cython.void:
    """Paint the cells of the ball in one row. On a periodic axis, they may form two runs."""
    axis: Index = painter.ndim - 1
    half_width, length = _get_half_width(painter, axis, squared_radius), painter.shape[axis]
    start: Index = painter.centre[axis] + max(painter.min_offsets[axis], -half_width)
    stop: Index = painter.centre[axis] + min(painter.max_offsets[axis], half_width) + 1
    _paint_run(row, max(start, 0), min(stop, length), painter.diameter)
    if painter.is_periodic[axis]:
        _paint_run(row, start + length, min(stop, 0) + length, painter.diameter)
        _paint_run(row, max(start - length, 0), stop - length, painter.diameter)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paint_run(row: cython.p_float, start: Index, stop: Index, diameter: cython.float) -> cython.void:
    i: Index
    for i in range(start, stop):
        row[i] = max(row[i], diameter)
