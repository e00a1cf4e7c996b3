"""Neighbour lookup on a flat, row-major grid with bounded or periodic axes."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices, PerAxis, Words
from cython.cimports.libc.string import memcpy
from numpy import zeros

from gridwave.kernels.common.bits import make_periodic_mask
from gridwave.kernels.common.memory import get_address


@cython.cclass
class Neighbourhood:
    tables: object  # keeps alive the arrays behind the pointers below
    ndim: Index
    size: Index
    offset_count: Index
    sizes: PerAxis
    strides: PerAxis
    reach: PerAxis  # the max offset along each axis
    wraps: PerAxis
    reciprocals: cython.double[64]  # 1 / stride, to avoid integer division
    offsets: Indices
    steps: Indices  # each offset as a flat index difference
    near_boundary: Words  # bitset of the cells from which an offset crosses the boundary

    def __init__(self, shape: tuple[int, ...], wrap: tuple[bool, ...], offsets: object) -> None:
        """`offsets` is an intp array of shape (offset_count, ndim) that contains the negation of each row."""
        self.ndim, self.size, self.offset_count = len(shape), 1, len(offsets)
        axis: Index
        move: Index
        for axis in range(self.ndim - 1, -1, -1):
            self.sizes[axis], self.wraps[axis], self.strides[axis] = shape[axis], wrap[axis], self.size
            self.reciprocals[axis] = 1.0 / self.size
            self.size *= self.sizes[axis]
        steps = zeros(len(offsets), "intp")
        near_boundary = zeros(self.size // 64 + 1, "u8")
        self.tables = offsets, steps, near_boundary
        self.offsets = cython.cast(Indices, get_address(offsets))
        self.steps = cython.cast(Indices, get_address(steps))
        self.near_boundary = cython.cast(Words, get_address(near_boundary))
        for axis in range(self.ndim):
            for move in range(self.offset_count):
                self.steps[move] += self.offsets[move * self.ndim + axis] * self.strides[axis]
                self.reach[axis] = max(self.reach[axis], self.offsets[move * self.ndim + axis])
            _mark_boundary_cells(self, axis)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_boundary_cells(grid: Neighbourhood, axis: Index) -> cython.void:
    """Set `near_boundary` for one axis. In flat order, the end of a line and the start of the next are contiguous."""
    period, width = grid.sizes[axis] * grid.strides[axis], grid.reach[axis] * grid.strides[axis]
    word: Index = 0
    while width and 64 * word < grid.size:
        phase = (64 * word + width) % period
        grid.near_boundary[word] |= make_periodic_mask(phase, period, 2 * width)
        word += max(1, (period - phase) // 64) if phase >= 2 * width else 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_neighbour_steps(grid: Neighbourhood, cell: Index, scratch: Indices) -> Indices:
    """Return the flat index difference from `cell` to each neighbour, or 0 for a neighbour outside the grid."""
    if grid.near_boundary[cell >> 6] >> (cell & 63) & 1:
        return _compute_boundary_steps(grid, cell, scratch)
    return grid.steps


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_boundary_steps(grid: Neighbourhood, cell: Index, scratch: Indices) -> Indices:
    """Write the steps of a boundary cell to `scratch`, and return it."""
    coordinates = cython.declare(PerAxis)
    axis: Index
    memcpy(scratch, grid.steps, grid.offset_count * cython.sizeof(Index))
    for axis in range(grid.ndim):
        coordinates[axis] = cython.cast(Index, (cell + 0.5) * grid.reciprocals[axis])
        cell -= coordinates[axis] * grid.strides[axis]
        if grid.wraps[axis]:
            _apply_boundary_condition(grid, axis, coordinates[axis], True, scratch)
    for axis in range(grid.ndim):
        if not grid.wraps[axis]:
            _apply_boundary_condition(grid, axis, coordinates[axis], False, scratch)
    return scratch


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_boundary_condition(
    grid: Neighbourhood, axis: Index, coordinate: Index, wraps: cython.bint, steps: Indices
) -> cython.void:
    """Wrap the steps that cross the boundary of `axis`, or set them to 0 if it is not periodic."""
    size, offsets, ndim = grid.sizes[axis], grid.offsets + axis, grid.ndim
    move: Index
    if grid.reach[axis] <= coordinate < size - grid.reach[axis]:
        return
    for move in range(grid.offset_count):
        target = coordinate + offsets[move * ndim]
        if not 0 <= target < size:
            if wraps:
                steps[move] += ((target % size + size) % size - target) * grid.strides[axis]
            else:
                steps[move] = 0
