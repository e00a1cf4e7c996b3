"""Paths on 4-connected 2D grids with uniform cost: the minimum-detour algorithm (Hadlock, 1977).

A detour is a move away from the goal, and a path's length is the Manhattan distance plus two per detour. The search
expands all cells with k detours, from one stack, before those with k + 1, from another, so it needs no heap.

`marks` is the grid padded with walls. A cell is visited if its mark is at least the query's `generation`, so nothing is
cleared between queries. The mark's two low bits then hold the incoming direction: 0 up, 1 down, 2 left, 3 right. Marks
are initialized lazily, so a query costs only what it explores. A stack entry holds the index in `marks` (bits 0 to 31),
the column (bits 32 to 61) and the incoming direction (bits 62 and 63).
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ONE, Index, Run, Word, Words
from cython.cimports.gridwave.kernels.paths.constants import (
    GENERATION_STEP,
    HADLOCK_BATCH_WORK,
    MAX_BATCH_SIZE,
    MAX_GENERATION,
    WALL_MARK,
)
from cython.cimports.libc.stdint import uint16_t
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memset
from numpy import dtype, empty

from gridwave.kernels.common.memory import get_address, grow_array
from gridwave.kernels.paths.search import Search, append_segment_2d

INITIALIZATION_MARGIN_CELLS = 8192

_MARK_DTYPE = dtype("uint16")

Marks = cython.typedef(cython.pointer[uint16_t])
Stack = cython.struct(entries=Words, count=Index, capacity=Index)
IndexRange = cython.struct(first=Index, stop=Index)
StackTops = cython.struct(current=Words, deferred=Words)


@cython.final
@cython.cclass
class HadlockSearch(Search):
    """Computes paths only. `current` holds the cells with k detours, and `deferred` those with k + 1."""

    buffers: object
    marks: Marks
    height: Index
    width: Index
    row_stride: Index
    margin: Index
    generation: Run
    initialized_cells: IndexRange  # indices in the grid
    expandable_marks: IndexRange  # the marks whose neighbours are initialized
    current: Stack
    deferred: Stack

    def __init__(
        self, grid: object, shape: tuple[int, ...], scale: cython.double, search_shape: tuple[int, ...]
    ) -> None:
        """`search_shape` is `shape`, or its transpose if the grid has one column."""
        Search.__init__(self, grid, shape, scale)
        self.height, self.width = search_shape[0], search_shape[1]
        self.row_stride = self.width + 1 if self.height > 1 else 0  # 0 makes vertical moves no-ops
        self.buffers = empty(self.height * (self.width + 1) + 2 * self.row_stride + 1, _MARK_DTYPE)
        self.marks = cython.cast(Marks, get_address(self.buffers))
        self.generation, self.margin = WALL_MARK, INITIALIZATION_MARGIN_CELLS
        memset(self.marks, 255, 2 * self.row_stride)
        memset(self.marks + self.height * (self.width + 1) + self.row_stride + 1, 255, 2 * self.row_stride)

    def __dealloc__(self) -> None:
        free(self.current.entries)
        free(self.deferred.entries)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def refresh_cell(self, cell: Index) -> cython.void:
        if self.initialized_cells.first <= cell < self.initialized_cells.stop:
            _initialize_marks(self, cell, cell + 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        self.generation += GENERATION_STEP
        if self.generation >= MAX_GENERATION:
            self.generation = GENERATION_STEP
            self.initialized_cells = IndexRange(start, start)
            self.expandable_marks = IndexRange(0, 0)
        width = self.width
        row_delta, column_delta = goal // width - start // width, goal % width - start % width
        padded_start, padded_goal = _to_padded_index(self, start), _to_padded_index(self, goal)
        self.length = max(row_delta, -row_delta) + max(column_delta, -column_delta)
        self.current.count = self.deferred.count = 0
        _reserve_stack(cython.address(self.current))
        self.current.entries[0], self.current.count = padded_start + (start % width << 32), 1
        while not _expand_detour_level(self, padded_goal, goal % width):
            if not self.deferred.count:
                return False
            self.current, self.deferred = self.deferred, self.current
            self.length += 2
        if records_path:
            _backtrack_marks(self, padded_start, padded_goal)
        return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _to_padded_index(search: HadlockSearch, cell: Index) -> Index:
    """Convert an index in the grid to an index in `marks`."""
    return cell + cell // search.width + search.row_stride + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _initialize_marks_around(search: HadlockSearch, padded_index: Index) -> cython.void:
    """Extend the initialized range to cover the neighbours of `padded_index`, plus a margin."""
    cell = padded_index - search.row_stride - 1
    cell -= cell // (search.width + 1)
    radius = 2 * search.row_stride + search.margin
    first = min(max(cell - radius, 0), search.initialized_cells.first)
    stop = max(min(cell + radius, search.size), search.initialized_cells.stop)
    _initialize_marks(search, first, search.initialized_cells.first)
    _initialize_marks(search, search.initialized_cells.stop, stop)
    search.initialized_cells = IndexRange(first, stop)
    search.expandable_marks.first = _to_padded_index(search, first) + (search.row_stride + 1 if first else 0)
    search.expandable_marks.stop = (
        _to_padded_index(search, stop - 1) + 1 - (search.row_stride + 1 if stop < search.size else 0)
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _initialize_marks(search: HadlockSearch, first: Index, stop: Index) -> cython.void:
    """Initialize the marks of a range of cells: 0 if open, and WALL_MARK for walls and padding."""
    width, is_open = search.width, search.is_open
    marks, row_start = search.marks + _to_padded_index(search, first) - first, first - first % width
    cell: Index
    while row_start < stop:
        marks[row_start - 1] = marks[row_start + width] = WALL_MARK
        for cell in range(max(first, row_start), min(stop, row_start + width)):
            marks[cell] = 0 if is_open[cell] else WALL_MARK
        marks, row_start = marks + 1, row_start + width


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _reserve_stack(stack: cython.pointer[Stack]) -> cython.int:
    """Ensure capacity for the successors of one batch."""
    if stack.count + 4 * MAX_BATCH_SIZE >= stack.capacity:
        grow_array(cython.address(stack.entries), cython.address(stack.capacity), stack.count + 4 * MAX_BATCH_SIZE, 8)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _push_successor(
    tops: cython.pointer[StackTops],
    entry: Word,
    direction: Word,
    is_unvisited: cython.bint,
    is_toward_goal: cython.bint,
) -> cython.void:
    """Push an unvisited successor: on `current` if the move is toward the goal, else on `deferred`. Branch-free."""
    tops.current[0] = tops.deferred[0] = entry + (direction << 62)
    tops.current += is_unvisited & is_toward_goal
    tops.deferred += is_unvisited & (not is_toward_goal)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_detour_level(search: HadlockSearch, goal: Index, goal_column: Index) -> cython.int:
    """Expand every cell with the current number of detours. Return whether the goal is among them."""
    marks, generation, row_stride = search.marks, search.generation, search.row_stride
    goal_row_start = goal - goal_column
    column_step: Word = (ONE << 32) + 1
    stack_tops = cython.declare(StackTops)
    tops = cython.address(stack_tops)
    while search.current.count:
        _reserve_stack(cython.address(search.current))
        _reserve_stack(cython.address(search.deferred))
        bottom, search.work_budget = search.current.entries, search.work_budget - HADLOCK_BATCH_WORK
        tops.current, tops.deferred = bottom + search.current.count, search.deferred.entries + search.deferred.count
        for _ in range(MAX_BATCH_SIZE):
            if tops.current == bottom:
                break
            tops.current -= 1
            entry = tops.current[0]
            cell: Index = cython.cast(Run, entry)
            if not search.expandable_marks.first <= cell < search.expandable_marks.stop:
                _initialize_marks_around(search, cell)
            if marks[cell] >= generation:
                continue
            marks[cell] = cython.cast(uint16_t, generation + (entry >> 62))
            if cell == goal:
                return True
            entry &= (ONE << 62) - 1
            column: Index = entry >> 32
            # The last one pushed is expanded first, so paths follow rows and turn late.
            _push_successor(
                tops, entry - row_stride, 0, marks[cell - row_stride] < generation, cell >= goal_row_start + row_stride
            )
            _push_successor(tops, entry + row_stride, 1, marks[cell + row_stride] < generation, cell < goal_row_start)
            _push_successor(tops, entry - column_step, 2, marks[cell - 1] < generation, column > goal_column)
            _push_successor(tops, entry + column_step, 3, marks[cell + 1] < generation, column < goal_column)
        search.current.count, search.deferred.count = tops.current - bottom, tops.deferred - search.deferred.entries
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_marks(search: HadlockSearch, start: Index, cell: Index) -> cython.int:
    """Record the path from `cell` back to `start`, both padded indices, by following the incoming directions."""
    marks = search.marks
    while cell != start:
        mark = marks[cell]
        sign: Index = 1 if mark & 1 else -1
        step = sign if mark & 2 else sign * search.row_stride
        displacement: Index = 0
        while cell != start and marks[cell] == mark:
            cell -= step
            displacement += sign
        column_delta: Index = displacement if mark & 2 and search.width == search.shape[1] else 0
        append_segment_2d(search, displacement - column_delta, column_delta)
    return 0
