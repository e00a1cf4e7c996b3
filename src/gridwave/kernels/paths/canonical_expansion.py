"""The state and the inner loops of canonical.py: expanding the labels of one bucket."""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ONE,
    BlockIndices,
    Byte,
    Bytes,
    Index,
    Int64s,
    Run,
    RunArray,
    prefetch,
)
from cython.cimports.gridwave.kernels.paths.constants import (
    A_STAR_KEYS_PER_UNIT,
    BUCKET_COUNT,
    BUCKET_MASK,
    MAX_BATCH_SIZE,
    MAX_TIE_TOLERANCE,
    NO_DIRECTION,
)
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.stdint import int8_t, int32_t, uint16_t
from cython.cimports.libc.stdlib import free
from numpy import empty

from gridwave.kernels.common.bits import decode_bitset_byte
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.labels import (
    Label,
    LabelList,
    LabelPointer,
    append_label,
    decode_steps,
    extend_label,
    get_label_distance,
)
from gridwave.kernels.paths.periodic import (
    PeriodicAxis,
    create_periodic_axis,
    get_wrapped_neighbor,
    is_on_periodic_boundary,
)
from gridwave.kernels.paths.pruning import COLUMN_DELTAS, ROW_DELTAS, compute_neighbor_masks, compute_successor_mask
from gridwave.kernels.paths.search import Search


@cython.cclass
class CanonicalSearch(Search):
    """The move tables, the distances and the queue of a search."""

    buffers: object
    neighbor_masks: Bytes  # each cell's open neighbours
    scratch: cython.p_double
    successor_masks: Byte[2304]  # indexed by 256 * incoming direction + neighbour mask
    move_deltas: Label[8]  # what a move in each direction adds to a label
    buckets: LabelList[16]
    field: cython.p_double
    flow_field: cython.pointer[int8_t]  # NULL except in `write_flow`
    source_indices: RunArray  # each cell's nearest source; NULL except in `write_nearest_sources`
    keys_per_unit: cython.double  # in a field
    row_axis: PeriodicAxis
    column_axis: PeriodicAxis
    wraps: cython.bint
    sums_floats: cython.bint  # see labels.py
    goal_row: int32_t
    goal_column: int32_t
    # Only this range of rows of `field` is initialized, so a short query does not touch the whole grid.
    row_start: Index
    row_stop: Index

    def __init__(
        self,
        grid: object,
        shape: tuple[int, ...],
        scale: cython.double,
        *,
        min_open_sides: Index,
        lengths: tuple[float, ...],
        wrap: tuple[bool, ...],
    ) -> None:
        """`lengths` are those of a vertical, a horizontal and a diagonal move: (1, 1, √2 or 1) with equal spacing.

        `min_open_sides` is as for `compute_successor_mask`.
        """
        Search.__init__(self, grid, shape, scale)
        # A bucket is as wide as the shortest move, unless the longest one would then overrun the circular queue.
        self.keys_per_unit = min(1 / min(lengths), (BUCKET_COUNT - 2) / max(lengths))
        self.row_axis = create_periodic_axis(self.shape[1], self.shape[0], wrap[0])
        self.column_axis = create_periodic_axis(1, self.shape[1], wrap[1])
        self.wraps = self.row_axis.threshold != 0 or self.column_axis.threshold != 0
        self.sums_floats = self.wraps or lengths[0] != lengths[1]
        neighbor_masks = compute_neighbor_masks(grid, self.row_axis.threshold != 0, self.column_axis.threshold != 0)
        scratch = empty(self.size)
        self.buffers = neighbor_masks, scratch
        self.neighbor_masks = cython.cast(Bytes, get_address(neighbor_masks))
        self.scratch = cython.cast(cython.p_double, get_address(scratch))
        i: Index
        for i in range(8):
            move: LabelPointer = self.move_deltas + i
            move.cell, move.direction = ROW_DELTAS[i] * self.shape[1] + COLUMN_DELTAS[i], i
            length: cython.double = lengths[2] if i & 1 else lengths[ROW_DELTAS[i] == 0]
            if self.sums_floats:
                move.length.distance = length
            else:
                move.length.steps = 1 if length == 1 else ONE << 32
        for i in range(9 * 256):
            self.successor_masks[i] = compute_successor_mask(i >> 8, i & 255, min_open_sides)

    def __dealloc__(self) -> None:
        i: Index
        for i in range(BUCKET_COUNT):
            free(self.buckets[i].items)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def initialize_search(
    search: CanonicalSearch,
    field: cython.p_double,
    row_start: Index,
    row_stop: Index,
    sources: Int64s,
    source_count: Index,
    key: Index,
) -> cython.int:
    """Initialize a range of rows of `field`, empty the buckets, and queue the sources under `key`."""
    search.field, search.row_start, search.row_stop = field, row_start, row_start
    extend_initialized_rows(search, row_start, row_stop)
    i: Index
    for i in range(BUCKET_COUNT):
        search.buckets[i].count = 0
    source = cython.declare(Label)
    source.length.steps, source.direction = 0, NO_DIRECTION  # these are also the bits of the distance 0
    for i in range(source_count):
        field[sources[i]], source.cell = 0, sources[i]
        append_label(search.buckets + (key & BUCKET_MASK), source, True)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def extend_initialized_rows(search: CanonicalSearch, row_start: Index, row_stop: Index) -> cython.void:
    """Extend the initialized rows of the field to include this range, filling the new rows with inf."""
    field, width = search.field, search.shape[1]
    i: Index
    for i in range(max(row_start, 0) * width, search.row_start * width):
        field[i] = INFINITY
    for i in range(search.row_stop * width, min(row_stop, search.shape[0]) * width):
        field[i] = INFINITY
    search.row_start, search.row_stop = min(row_start, search.row_start), max(row_stop, search.row_stop)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_a_star_key(distance: cython.double, row_delta: int32_t, column_delta: int32_t) -> cython.double:
    """Return `distance` plus the octile heuristic, in buckets. These are narrow, to limit re-expansions within one."""
    row_delta, column_delta = max(row_delta, -row_delta), max(column_delta, -column_delta)
    return A_STAR_KEYS_PER_UNIT * (
        distance + max(row_delta, column_delta) + min(row_delta, column_delta) * (sqrt(2) - 1)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def expand_bucket(search: CanonicalSearch, key: Index, has_goal: cython.bint) -> cython.int:
    """Expand the labels queued under `key`, skipping stale ones, and queue the successors that they improve.

    A batch's moves are first listed, as `8 * index in batch + direction`, and then relaxed, so that no branch depends
    on a cell's successor count. Flags are passed as constants, so that the compiler specialises the inlined loops.
    """
    moves = cython.declare(uint16_t[520])
    batch = cython.declare(Label[64])
    bucket: cython.pointer[LabelList] = search.buckets + (key & BUCKET_MASK)
    expanded_count: Index = 0
    while expanded_count < bucket.count:
        count: Index = min(bucket.count - expanded_count, MAX_BATCH_SIZE)
        labels: LabelPointer = bucket.items + expanded_count
        expanded_count += count
        if search.sums_floats:
            move_count = _list_moves(search, labels, count, batch, moves, sums_floats=True)
        else:
            move_count = _list_moves(search, labels, count, batch, moves, sums_floats=False)
        if has_goal:
            _relax_toward_goal(search, batch, moves, move_count, key)
        elif search.source_indices:
            _relax_with_sources(search, batch, moves, move_count)
        elif search.sums_floats:
            _relax_field(search, batch, moves, move_count, sums_floats=True)
        else:
            _relax_field(search, batch, moves, move_count, sums_floats=False)
    search.work_budget, bucket.count = search.work_budget - expanded_count, 0
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_moves(
    search: CanonicalSearch,
    labels: LabelPointer,
    count: Index,
    batch: LabelPointer,
    moves: BlockIndices,
    sums_floats: cython.bint,
) -> Index:
    """Copy `labels` to `batch`, write the canonical moves of those that are current, and return the move count."""
    field, end = search.field, moves
    i: Index
    for i in range(count):
        batch[i] = label = labels[i]
        is_current: Run = field[label.cell] == get_label_distance(label, sums_floats)
        successor_mask = search.successor_masks[256 * label.direction + search.neighbor_masks[label.cell]]
        end = decode_bitset_byte(successor_mask & -is_current, 8 * i, end)
        if not sums_floats and search.flow_field and is_current:
            move = search.flow_field + 2 * cython.cast(Index, label.cell)
            move[0], move[1] = -ROW_DELTAS[label.direction], -COLUMN_DELTAS[label.direction]
    return end - moves


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_successor(search: CanonicalSearch, batch: LabelPointer, move: Index, sums_floats: cython.bint) -> Label:
    """Return the label that a move from `_list_moves` leads to."""
    label, direction = batch[move >> 3], move & 7
    successor = extend_label(label, search.move_deltas[direction], sums_floats)
    if (
        sums_floats
        and search.wraps
        and (
            is_on_periodic_boundary(search.row_axis, label.cell)
            or is_on_periodic_boundary(search.column_axis, label.cell)
        )
    ):
        successor.cell = get_wrapped_neighbor(search.shape, label.cell, ROW_DELTAS[direction], COLUMN_DELTAS[direction])
    return successor


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_field(
    search: CanonicalSearch, batch: LabelPointer, moves: BlockIndices, count: Index, sums_floats: cython.bint
) -> cython.int:
    """Relax `moves`, and queue the improved successors by distance."""
    field = search.field
    keys_per_unit: cython.double = search.keys_per_unit if sums_floats else 1
    i: Index
    for i in range(count):
        successor = _get_successor(search, batch, moves[i], sums_floats)
        distance, previous_distance = get_label_distance(successor, sums_floats), field[successor.cell]
        prefetch(field + cython.cast(Run, successor.cell + search.move_deltas[moves[i] & 7].cell))
        prefetch(search.neighbor_masks + successor.cell)
        field[successor.cell] = min(distance, previous_distance)
        key = cython.cast(Index, distance * keys_per_unit)
        append_label(search.buckets + (key & BUCKET_MASK), successor, distance < previous_distance)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_with_sources(search: CanonicalSearch, batch: LabelPointer, moves: BlockIndices, count: Index) -> cython.int:
    """Relax `moves` and propagate source indices. Of two distances within MAX_TIE_TOLERANCE, the lower index wins."""
    field, source_indices, sums_floats = search.field, search.source_indices, search.sums_floats
    i: Index
    for i in range(count):
        successor = _get_successor(search, batch, moves[i], sums_floats)
        distance, source = get_label_distance(successor, sums_floats), source_indices[batch[moves[i] >> 3].cell]
        next_cell: Run = successor.cell + search.move_deltas[moves[i] & 7].cell
        prefetch(field + next_cell)
        prefetch(source_indices + next_cell)
        tolerance: cython.double = MAX_TIE_TOLERANCE if source < source_indices[successor.cell] else -MAX_TIE_TOLERANCE
        if distance < field[successor.cell] * (1 + tolerance):
            field[successor.cell], source_indices[successor.cell] = distance, source
            append_label(
                search.buckets + (cython.cast(Index, distance * search.keys_per_unit) & BUCKET_MASK), successor, True
            )
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_toward_goal(
    search: CanonicalSearch, batch: LabelPointer, moves: BlockIndices, count: Index, key: Index
) -> cython.int:
    """Relax `moves`, and queue the improved successors by their A* keys."""
    improved = cython.declare(Label[513])
    field = search.field
    improved_count: Index = 0
    i: Index
    for i in range(count):
        successor = _get_successor(search, batch, moves[i], sums_floats=False)
        distance, previous_distance = decode_steps(successor.length.steps), field[successor.cell]
        field[successor.cell], improved[improved_count] = min(distance, previous_distance), successor
        improved_count += distance < previous_distance
    return _enqueue_with_heuristic(search, key, improved, improved_count) if improved_count else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _enqueue_with_heuristic(search: CanonicalSearch, key: Index, labels: LabelPointer, count: Index) -> cython.int:
    """Queue `labels` by their A* keys, at `key` or later, and initialize the rows that their successors need."""
    key_offsets = cython.declare(int32_t[512])
    width: int32_t = search.shape[1]
    inverse_width, goal_row, goal_column = 1.0 / width, search.goal_row, search.goal_column
    min_row, max_row = goal_row, goal_row
    i: Index
    for i in range(count):
        cell: int32_t = labels[i].cell
        row = cython.cast(int32_t, (cell + 0.5) * inverse_width)
        label_key = compute_a_star_key(
            decode_steps(labels[i].length.steps), row - goal_row, cell - row * width - goal_column
        )
        key_offsets[i], min_row, max_row = cython.cast(int32_t, label_key - key), min(min_row, row), max(max_row, row)
    for i in range(count):
        append_label(search.buckets + ((key + max(key_offsets[i], 0)) & BUCKET_MASK), labels[i], True)
    if min_row <= search.row_start or max_row >= search.row_stop - 1:
        extend_initialized_rows(search, min_row - 2, max_row + 3)
    return 0
