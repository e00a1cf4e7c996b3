"""Level-synchronous breadth-first search (Moore, 1959), for grids of any dimension with face moves of one length.

The search runs on a copy of the grid padded with walls, so no move needs a bounds check. A queue entry holds the cell's
index in the output (high 32 bits) and in the padded copy (low 32 bits), so one addition updates both.

Each level stays sorted by source index, so the lowest of equally near sources reaches a cell first.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    Bytes,
    Index,
    Int64s,
    Item,
    PerAxis,
    Run,
    RunArray,
    Word,
    Words,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import uint16_t
from cython.cimports.libc.stdlib import free
from numpy import empty, zeros

from gridwave.kernels.common.memory import get_address, grow_array
from gridwave.kernels.paths.periodic import PeriodicAxis, create_periodic_axis, is_on_periodic_boundary
from gridwave.kernels.paths.search import Search, convert_distance

BfsLevel = cython.struct(cells=Words, capacity=Index)
SourceGroup = cython.struct(source=Run, count=Run)  # consecutive entries of a level with the same nearest source


@cython.final
@cython.cclass
class BreadthFirstSearch(Search):
    """Computes distance fields and nearest sources. `is_unvisited` is the padded grid: 1 for unqueued open cells."""

    buffers: object
    is_unvisited: Bytes
    padded_origin: Index
    # These describe the axes longer than 1, from the last to the first.
    axis_count: Index
    axis_lengths: PerAxis
    entry_steps: Word[64]  # what a move adds to an entry; 0, a no-op, beyond `axis_count`
    periodic_axes: PeriodicAxis[64]
    has_periodic_axis: cython.bint
    current_level: BfsLevel
    next_level: BfsLevel

    def __init__(self, grid: object, shape: tuple[int, ...], scale: cython.double, *, wrap: tuple[bool, ...]) -> None:
        Search.__init__(self, grid, shape, scale)
        stride: Index = 1
        padded_stride: Index = 1
        self.axis_lengths[0] = 1
        axis: Index
        for axis in range(self.ndim - 1, -1, -1):
            length = self.shape[axis]
            if length > 1:
                self.axis_lengths[self.axis_count] = length
                self.entry_steps[self.axis_count] = (stride << 32) + padded_stride
                self.periodic_axes[self.axis_count] = create_periodic_axis(stride, length, wrap[axis])
                self.has_periodic_axis |= self.periodic_axes[self.axis_count].threshold != 0
                self.axis_count, self.padded_origin = self.axis_count + 1, padded_stride
                # One wall between two rows pads the end of one and the start of the next, and likewise on each axis.
                stride, padded_stride = stride * length, padded_stride * (length + 1)
        self.buffers = zeros(self.padded_origin + padded_stride, "u1")
        self.is_unvisited = cython.cast(Bytes, get_address(self.buffers))

    def __dealloc__(self) -> None:
        free(self.current_level.cells)
        free(self.next_level.cells)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_field(
        self, sources: Int64s, source_count: Index, limit: cython.double, out: cython.p_void, dtype_code: cython.int
    ) -> cython.int:
        if dtype_code == 1:
            return _run_bfs(self, sources, source_count, limit, cython.cast(Bytes, out), dtype_code)
        if dtype_code == 2:
            return _run_bfs(self, sources, source_count, limit, cython.cast(cython.pointer[uint16_t], out), dtype_code)
        if abs(dtype_code) == 4:
            return _run_bfs(self, sources, source_count, limit, cython.cast(cython.pointer[Run], out), dtype_code)
        return _run_bfs(self, sources, source_count, limit, cython.cast(Words, out), dtype_code)

    def write_nearest_sources(self, sources: object, source_count: Index, limit: cython.double, out: object) -> None:
        """Write the index of each cell's nearest source within `limit` into `out`, an int32 array filled with -1."""
        group_array = empty(source_count * cython.sizeof(SourceGroup), "u1")
        groups = cython.cast(cython.pointer[SourceGroup], get_address(group_array))
        cells, labels = cython.cast(Int64s, get_address(sources)), cython.cast(RunArray, get_address(out))
        with cython.nogil:
            _propagate_source_indices(self, cells, source_count, limit, groups, labels)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _reserve_level(level: cython.pointer[BfsLevel], capacity: Index) -> cython.int:
    """Ensure that `level` can hold `capacity` entries."""
    if capacity > level.capacity:
        grow_array(cython.address(level.cells), cython.address(level.capacity), capacity + 256, 8)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _to_queue_entry(search: BreadthFirstSearch, cell: Run) -> Word:
    """Convert an index in the grid to a queue entry."""
    entry: Word = (cython.cast(Word, cell) << 32) + cell + search.padded_origin
    axis: Index
    for axis in range(search.axis_count - 1):
        cell //= cython.cast(Run, search.axis_lengths[axis])
        entry += cell * cython.cast(Run, search.entry_steps[axis])
    return entry


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _reset_unvisited(search: BreadthFirstSearch) -> cython.void:
    """Copy the grid into `is_unvisited`, whose padding is always 0."""
    width = search.axis_lengths[0]
    row: Index
    column: Index
    for row in range(search.size // width):
        source = search.is_open + row * width
        is_unvisited = search.is_unvisited + cython.cast(Run, _to_queue_entry(search, row * width))
        for column in range(width):
            is_unvisited[column] = source[column] != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append_if_unvisited(is_unvisited: Bytes, entry: Word, end: Words) -> Words:
    """Append `entry` at `end` if its cell is unvisited, mark it visited, and return the new end. Branch-free."""
    was_unvisited = is_unvisited[cython.cast(Run, entry)]
    is_unvisited[cython.cast(Run, entry)] = 0
    end[0] = entry
    return end + was_unvisited


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _append_wrapped_neighbors(search: BreadthFirstSearch, entries: Words, count: Index, end: Words) -> Words:
    """Append the unvisited neighbours of `entries` across periodic boundaries, and return the new end."""
    axis: Index
    i: Index
    for axis in range(search.axis_count):
        periodic_axis, length = search.periodic_axes[axis], search.axis_lengths[axis]
        span: Word = (length - 1) * search.entry_steps[axis]
        for i in range(count if periodic_axis.threshold else 0):
            entry = entries[i]
            if is_on_periodic_boundary(periodic_axis, entry >> 32):
                coordinate: Index = (entry >> 32) // periodic_axis.stride % length
                end = _append_if_unvisited(search.is_unvisited, entry - span if coordinate else entry + span, end)
    return end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _expand_level_entries(
    search: BreadthFirstSearch, entries: Words, count: Index, out: cython.pointer[Item], value: Item, end: Words
) -> Words:
    """Write `value` to the cells of `entries`, append their unvisited neighbours at `end`, and return the new end."""
    is_unvisited, axis_count = search.is_unvisited, search.axis_count
    column_step, row_step = search.entry_steps[0], search.entry_steps[1]
    i: Index
    axis: Index
    for i in range(count):
        entry = entries[i]
        out[entry >> 32] = value
        end = _append_if_unvisited(is_unvisited, entry - row_step, end)
        end = _append_if_unvisited(is_unvisited, entry - column_step, end)
        end = _append_if_unvisited(is_unvisited, entry + column_step, end)
        end = _append_if_unvisited(is_unvisited, entry + row_step, end)
        for axis in range(2, axis_count):
            step = search.entry_steps[axis]
            end = _append_if_unvisited(is_unvisited, entry - step, end)
            end = _append_if_unvisited(is_unvisited, entry + step, end)
    return _append_wrapped_neighbors(search, entries, count, end) if search.has_periodic_axis else end


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _run_bfs(
    search: BreadthFirstSearch,
    sources: Int64s,
    count: Index,
    limit: cython.double,
    out: cython.pointer[Item],
    dtype_code: cython.int,
) -> cython.int:
    """Write the distances up to `limit`, level by level. Return whether `dtype_code` can represent them all."""
    item: Word = 0
    convert_distance(INFINITY, dtype_code, cython.address(item))
    value: Item = item
    i: Index
    for i in range(search.size):
        out[i] = value
    _reset_unvisited(search)
    _reserve_level(cython.address(search.current_level), count + 1)
    end = search.current_level.cells
    for i in range(count):
        end = _append_if_unvisited(search.is_unvisited, _to_queue_entry(search, sources[i]), end)
    count = end - search.current_level.cells
    depth: Index = 0
    while count and depth * search.scale <= limit:
        if not convert_distance(depth * search.scale, dtype_code, cython.address(item)):
            return False
        value = item
        _reserve_level(cython.address(search.next_level), 2 * search.axis_count * count + 1)
        end = _expand_level_entries(search, search.current_level.cells, count, out, value, search.next_level.cells)
        count = end - search.next_level.cells
        search.current_level, search.next_level = search.next_level, search.current_level
        depth += 1
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _propagate_source_indices(
    search: BreadthFirstSearch,
    sources: Int64s,
    source_count: Index,
    limit: cython.double,
    groups: cython.pointer[SourceGroup],
    labels: RunArray,
) -> cython.int:
    """Label the cells up to `limit`, level by level. `groups` must hold `source_count` items."""
    _reset_unvisited(search)
    _reserve_level(cython.address(search.current_level), source_count + 1)
    end = search.current_level.cells
    i: Index
    for i in range(source_count):
        group_start = end
        end = _append_if_unvisited(search.is_unvisited, _to_queue_entry(search, sources[i]), end)
        groups[i] = SourceGroup(i, end - group_start)
    group_count = source_count
    depth: Index = 0
    while group_count and depth * search.scale <= limit:
        entries = search.current_level.cells
        _reserve_level(cython.address(search.next_level), 2 * search.axis_count * (end - entries) + 1)
        end = search.next_level.cells
        next_group_count: Index = 0
        for i in range(group_count):
            group, group_start = groups[i], end
            end = _expand_level_entries(search, entries, group.count, labels, group.source, end)
            entries += group.count
            groups[next_group_count] = SourceGroup(group.source, end - group_start)
            next_group_count += end != group_start
        search.current_level, search.next_level = search.next_level, search.current_level
        group_count, depth = next_group_count, depth + 1
    return 0
