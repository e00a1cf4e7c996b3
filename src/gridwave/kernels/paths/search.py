"""The base class of all searches: single paths, batches of lengths, and distance fields.

A subclass overrides `search_path`, `compute_field` or both. An instance holds working memory, so only one thread may
use it at a time. Cells are row-major indices. A `dtype_code` is an item size in bytes, negated for floats. A path is
recorded as segments, each a run of equal moves, from the goal back to the start.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Indices, Int64s, PerAxis, Run, RunArray, Word
from cython.cimports.gridwave.kernels.paths.constants import (
    CELLS_PER_INITIAL_WORK_UNIT,
    DIAGONAL_LENGTH,
    MIN_INITIAL_WORK,
    QUERY_WORK,
    STRAIGHT_LENGTH,
)
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.stdint import INT64_MAX, int64_t
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy
from numpy import dtype, empty, ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address, grow_array

_INT64 = dtype("int64")

# The (row, column) offsets of a 3×3 neighbourhood, in row-major order.
_OFFSETS_2D = cython.declare(Index[18], [-1, -1, -1, 0, -1, 1, 0, -1, 0, 0, 0, 1, 1, -1, 1, 0, 1, 1])


Segment = cython.struct(offset=Indices, move_count=Index)


@cython.cclass
class Search:
    """A search over one grid. Queries subtract the work that they do from `work_budget`."""

    grid: object
    is_open: Bytes
    ndim: Index
    size: Index
    shape: PerAxis
    scale: cython.double
    length: cython.double
    work_budget = cython.declare(int64_t, visibility="readonly")  # in cell expansions
    batch_work = cython.declare(int64_t, visibility="readonly")  # of the last call of `write_lengths`
    segments: cython.pointer[Segment]
    segment_count: Index
    segment_capacity: Index

    def __init__(self, grid: object, shape: tuple[int, ...], scale: cython.double) -> None:
        """`grid` holds one byte per cell, 0 for a wall. Path lengths are multiplied by `scale`."""
        self.grid, self.is_open = grid, cython.cast(Bytes, get_address(grid))
        self.ndim, self.size, self.scale = len(shape), 1, scale
        axis: Index
        for axis in range(self.ndim):
            self.shape[axis] = shape[axis]
            self.size *= self.shape[axis]

    def __dealloc__(self) -> None:
        free(self.segments)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        """Return whether a path joins two open cells. Set `length`, and append its segments if `records_path`."""
        with cython.gil:
            raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_field(
        self, sources: Int64s, source_count: Index, limit: cython.double, out: cython.p_void, dtype_code: cython.int
    ) -> cython.int:
        """Write each cell's distance from the nearest source. Return whether `dtype_code` can represent them all."""
        with cython.gil:
            raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def run_task(self, task_index: Index) -> cython.int:
        """Run task 0 or task 1 of a parallel round; see worker_thread.py."""
        with cython.gil:
            raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def refresh_cell(self, cell: Index) -> cython.void:
        """Update whatever the search has precomputed from one cell of the grid."""

    def refresh_cells(self, cells: object) -> None:
        """Update the search after `cells`, an int64 array, were opened or closed in the grid."""
        indices = cython.cast(Int64s, get_address(cells))
        i: Index
        for i in range(len(cells)):
            self.refresh_cell(indices[i])

    def find_path(self, start: Index, goal: Index) -> tuple[ndarray, float] | None:
        """Return the cells and the length of a shortest path, or None if there is none."""
        self.segment_count, self.work_budget = 0, INT64_MAX
        with cython.nogil:
            is_found = self.search_path(start, goal, True)
        return build_path(self, start) if is_found else None

    def write_lengths(
        self,
        starts: object,
        goals: object,
        regions: object,
        out: object,
        work_per_query: int64_t,
        query: Index,
        stop: Index,
    ) -> int:
        """Write the path lengths of the queries from `query` to `stop`. Return the index at which it stopped.

        `regions` holds each cell's component label. If it is None, the loop stops at the first query without a path. It
        also stops, leaving `work_budget` negative, once queries clearly exceed `work_per_query` on average.
        """
        start_cells, goal_cells = cython.cast(Int64s, get_address(starts)), cython.cast(Int64s, get_address(goals))
        region_labels = cython.cast(RunArray, get_optional_address(regions))
        lengths = cython.cast(cython.p_double, get_address(out))
        self.work_budget = self.size // CELLS_PER_INITIAL_WORK_UNIT + MIN_INITIAL_WORK
        self.batch_work = 0
        with cython.nogil:
            while query < stop:
                lengths[query] = INFINITY
                self.work_budget = min(self.work_budget, INT64_MAX // 2) + work_per_query - QUERY_WORK
                if self.is_open[goal_cells[query]] and (
                    not region_labels or region_labels[start_cells[query]] == region_labels[goal_cells[query]]
                ):
                    previous_budget = self.work_budget
                    is_found = self.search_path(start_cells[query], goal_cells[query], False)
                    self.batch_work += previous_budget - self.work_budget + QUERY_WORK
                    if is_found:
                        lengths[query] = self.length * self.scale
                    elif not region_labels:
                        break
                if self.work_budget < 0:
                    break
                query += 1
        return query

    def write_fields(
        self,
        sources: object,
        sources_per_field: Index,
        limit: cython.double,
        out: object,
        dtype_code: cython.int,
        index: Index,
        stop: Index,
    ) -> bool:
        """Write the fields from `index` to `stop`. Return whether `dtype_code` can represent every distance."""
        cells, fields = cython.cast(Int64s, get_address(sources)), cython.cast(Bytes, get_address(out))
        is_representable: cython.bint = True
        with cython.nogil:
            while is_representable and index < stop:
                is_representable = self.compute_field(
                    cells + index * sources_per_field,
                    sources_per_field,
                    limit,
                    fields + index * self.size * abs(dtype_code),
                    dtype_code,
                )
                index += 1
        return bool(is_representable)

    def write_matrix_rows(self, points: object, point_count: Index, out: object, first: Index, stop: Index) -> None:
        """Write the rows from `first` to `stop` of the distance matrix of `points`."""
        scratch = empty(self.size)
        field, matrix = (
            cython.cast(cython.p_double, get_address(scratch)),
            cython.cast(cython.p_double, get_address(out)),
        )
        point_cells = cython.cast(Int64s, get_address(points))
        row: Index
        column: Index
        with cython.nogil:
            for row in range(first, stop):
                self.compute_field(point_cells + row, 1, INFINITY, field, -8)
                for column in range(point_count):
                    matrix[row * point_count + column] = field[point_cells[column]]


@cython.cfunc
def build_path(search: Search, start: Index) -> object:
    """Return the cell coordinates and the scaled length of the recorded path, which begins at `start`."""
    step_count: Index = 0
    segment: Index
    for segment in range(search.segment_count):
        step_count += search.segments[segment].move_count
    cells = empty((step_count + 1, search.ndim), _INT64)
    _write_coordinates(search, start, cython.cast(Int64s, get_address(cells)))
    return cells, search.length * search.scale


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_coordinates(search: Search, start: Index, cells: Int64s) -> cython.void:
    """Write the coordinates of every cell along the segments, wrapping at the edges of the grid."""
    ndim = search.ndim
    axis: Index
    segment: Index
    for axis in range(ndim - 1, -1, -1):
        size = search.shape[axis]
        coordinate, out = start % size, cells + axis
        start //= size
        out[0] = coordinate
        for segment in range(search.segment_count - 1, -1, -1):
            step = search.segments[segment].offset[axis]
            for _ in range(search.segments[segment].move_count):
                coordinate += step
                if not 0 <= coordinate < size:
                    coordinate = (coordinate % size + size) % size
                out += ndim
                out[0] = coordinate


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def append_segment(search: Search, offset: Indices, move_count: Index) -> cython.int:
    """Record `move_count` repetitions of the move `offset`, which must outlive the query."""
    if search.segment_count == search.segment_capacity:
        grow_array(
            cython.address(search.segments),
            cython.address(search.segment_capacity),
            search.segment_count + 64,
            cython.sizeof(Segment),
        )
    search.segments[search.segment_count] = Segment(offset, move_count)
    search.segment_count += 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def append_segment_2d(search: Search, row_delta: Index, column_delta: Index) -> cython.int:
    """Record a horizontal, vertical or diagonal displacement on a 2D grid."""
    direction: Index = 3 * ((row_delta > 0) - (row_delta < 0)) + (column_delta > 0) - (column_delta < 0) + 4
    return append_segment(search, _OFFSETS_2D + 2 * direction, max(row_delta, -row_delta, column_delta, -column_delta))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_free_distance(row_delta: Index, column_delta: Index, has_diagonals: cython.bint) -> int64_t:
    """Return the octile or Manhattan distance of a displacement on a grid without walls, in fixed-point units."""
    row_delta, column_delta = max(row_delta, -row_delta), max(column_delta, -column_delta)
    return (row_delta + column_delta) * STRAIGHT_LENGTH - has_diagonals * min(row_delta, column_delta) * (
        2 * STRAIGHT_LENGTH - DIAGONAL_LENGTH
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def convert_to_length(units: int64_t) -> cython.double:
    # DIAGONAL_LENGTH² is -1 modulo STRAIGHT_LENGTH, so the diagonal count can be recovered from the remainder.
    """Convert fixed-point units to a float: the number of straight moves plus √2 times that of diagonal ones."""
    diagonal_count = (STRAIGHT_LENGTH - units % STRAIGHT_LENGTH) * DIAGONAL_LENGTH % STRAIGHT_LENGTH
    return (units - diagonal_count * DIAGONAL_LENGTH) // STRAIGHT_LENGTH + diagonal_count * sqrt(2)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def convert_distance(distance: cython.double, dtype_code: cython.int, item: cython.pointer[Word]) -> cython.bint:
    """Store `distance` in the low bytes of `item`; an integer type stores inf as -1. Return whether it fits."""
    if dtype_code == -8:
        memcpy(item, cython.address(distance), 8)
        return True
    if dtype_code == -4:
        single: cython.float = cython.cast(cython.float, distance)
        memcpy(item, cython.address(single), 4)
        return abs(single) != INFINITY or distance == INFINITY
    # Above 2**53, a float64 cannot represent every integer.
    is_representable: cython.bint = 0 <= distance < cython.cast(int64_t, 1) << min(8 * dtype_code - 1, 53)
    integer: int64_t = cython.cast(int64_t, distance) if is_representable else -1
    item[0] = integer
    return integer == distance or distance == INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_distance(out: cython.p_void, dtype_code: cython.int, cell: Index, distance: cython.double) -> cython.bint:
    """Write `distance` to `out[cell]` as `dtype_code`. Return whether that type can represent it."""
    if dtype_code == -8:
        cython.cast(cython.p_double, out)[cell] = distance
        return True
    item: Word = 0
    is_representable = convert_distance(distance, dtype_code, cython.address(item))
    if abs(dtype_code) == 4:
        cython.cast(RunArray, out)[cell] = cython.cast(Run, item)
    else:
        memcpy(cython.cast(Bytes, out) + cell * dtype_code, cython.address(item), dtype_code)
    return is_representable
