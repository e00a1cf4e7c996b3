"""Bit-parallel flood fill: a breadth-first search over words of 64 cells, which reads only the words that it reaches.

Each row begins a new word, so a move to another row is an offset of whole words. Bit `i` of a word is its `i`-th
cell from the left. A word is loaded into the next free `WordState` when the search first reaches it.

`border_flags` has two bits per axis: whether the word is the first along that axis, and whether it is the last.
Bits 0 and 1 belong to the last axis, and bits `2 * axis + 2` and `2 * axis + 3` to each other axis.

regions/flooding/word_moves.py builds the move table: three counts, followed by three lists of `WordMove`. They hold
the moves to other rows, the carries from a word's first cell to a word on its left, and the carries from its last
cell to a word on its right.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    IS_IN_RANGE,
    ONE,
    Bytes,
    Index,
    Indices,
    PerAxis,
    Run,
    RunArray,
    Word,
    Words,
    count_trailing_zeros,
    popcount,
    prefetch,
)
from cython.cimports.gridwave.kernels.flooding.constants import RUN_SAMPLE_WORDS
from cython.cimports.libc.string import memcpy, memset

from gridwave.kernels.common.memory import allocate_buffer, get_address
from gridwave.kernels.common.predicates import write_predicate_mask

# A loaded word: its in-range cells, and the subset not yet filled. Words with newly filled cells form a FIFO queue,
# linked through `next_queued`.
WordState = cython.struct(in_range=Word, unfilled=Word, word_index=Index, border_flags=Run, next_queued=Run)
_NOT_QUEUED = cython.declare(Run, 0xFFFFFFFF)
_END_OF_QUEUE = cython.declare(Run, 0xFFFFFFFE)
# A move applies if `border_flags & border_mask == border_value`. In the target word it fills the source's filled
# columns within `straight_mask`, and the columns to their left and right within `left_mask` and `right_mask`. A carry
# fills exactly `straight_mask`.
WordMove = cython.struct(
    border_mask=Word, border_value=Word, word_offset=Index, straight_mask=Word, left_mask=Word, right_mask=Word
)


@cython.final
@cython.cclass
class FloodFill:
    """A resumable flood fill of the cells whose values lie in a closed range."""

    buffers: object
    cells: cython.p_void
    cell_kind: cython.int
    bounds: cython.p_void
    moves: Indices
    connects_last_axis: cython.bint
    ndim: Index
    size: Index
    width: Index
    words_per_row: Index
    last_cell_bit: Word  # within a row's last word
    shape: PerAxis
    states: cython.pointer[WordState]
    state_count: Index
    max_loaded_words: Index
    is_loaded: Words  # one bit per word
    state_indices: RunArray  # indexed by word; initialised only for loaded words
    queue_head: Run
    queue_tail: RunArray  # the link that receives the next enqueued state

    def __init__(
        self,
        grid: object,
        shape: tuple[int, ...],
        cell_kind: cython.int,
        bounds: bytes,
        moves: bytes,
        max_loaded_words: Index,
        *,
        connects_last_axis: cython.bint,
    ) -> None:
        """Prepare to fill the contiguous `grid`. `bounds` holds the range's minimum and maximum as two cells.

        `connects_last_axis` adds the horizontal moves within a word to `moves`. The fill stops unfinished once it has
        loaded more than `max_loaded_words`.
        """
        self.moves, self.connects_last_axis = cython.cast(Indices, get_address(moves)), connects_last_axis
        self.cells, self.cell_kind, self.bounds = get_address(grid), cell_kind, get_address(bounds)
        self.ndim, self.queue_head, self.queue_tail = len(shape), _END_OF_QUEUE, cython.address(self.queue_head)
        row_count: Index = 1
        axis: Index
        for axis in range(self.ndim - 1):
            self.shape[axis] = shape[axis]
            row_count *= self.shape[axis]
        self.width = shape[self.ndim - 1]
        self.words_per_row, self.last_cell_bit = (self.width + 63) // 64, ONE << (self.width - 1 & 63)
        self.size, word_count = row_count * self.width, row_count * self.words_per_row
        self.max_loaded_words = max_loaded_words
        state_capacity = min(word_count, max_loaded_words + self.moves[0] + self.moves[1] + self.moves[2])
        buffer = allocate_buffer(
            cython.sizeof(WordState) * state_capacity + 8 * (word_count // 64 + 1) + 4 * word_count
        )
        self.buffers = (grid, bounds, moves, buffer)
        self.states = cython.cast(cython.pointer[WordState], get_address(buffer))
        self.is_loaded = cython.cast(Words, self.states + state_capacity)
        self.state_indices = cython.cast(RunArray, self.is_loaded + word_count // 64 + 1)
        memset(self.is_loaded, 0, 8 * (word_count // 64 + 1))

    def add_seed(self, cell: Index) -> None:
        """Fill and enqueue the cell at a flat index, if its value is in range."""
        row, column = cell // self.width, cell % self.width
        _fill_cells(self, row * self.words_per_row + column // 64, ONE << (column & 63))

    def add_border_seeds(self) -> int:
        """Seed every border cell of a 2D grid, and return the number whose values are in range.

        `max_loaded_words` must allow for two words per row plus two whole rows.
        """
        height, words_per_row = self.shape[0], self.words_per_row
        seed_count: Index = 0
        i: Index
        with cython.nogil:
            for i in range(words_per_row):
                _fill_cells(self, i, ALL_BITS)
                _fill_cells(self, (height - 1) * words_per_row + i, ALL_BITS)
            for i in range(height):
                _fill_cells(self, i * words_per_row, 1)
                _fill_cells(self, (i + 1) * words_per_row - 1, self.last_cell_bit)
            for i in range(self.state_count):
                seed_count += popcount(self.states[i].in_range ^ self.states[i].unfilled)
        return seed_count

    def propagate(self, max_expansions: Index) -> bool:
        """Expand at most `max_expansions` queued words, and return whether the fill is complete."""
        with cython.nogil:
            while self.queue_head != _END_OF_QUEUE and max_expansions > 0 and self.state_count <= self.max_loaded_words:
                state = self.states + self.queue_head
                self.queue_head, state.next_queued, max_expansions = state.next_queued, _NOT_QUEUED, max_expansions - 1
                if self.queue_head == _END_OF_QUEUE:
                    self.queue_tail = cython.address(self.queue_head)
                _expand_word(self, state)
        return self.queue_head == _END_OF_QUEUE

    def estimate_runs_per_word(self) -> float:
        """Return the mean number of in-range runs in the most recently loaded words. At least one must be loaded."""
        run_count: Index = 0
        i: Index
        for i in range(max(self.state_count - RUN_SAMPLE_WORDS, 0), self.state_count):
            run_count += popcount(self.states[i].in_range & ~(self.states[i].in_range << 1))
        return run_count / cython.cast(cython.double, min(self.state_count, RUN_SAMPLE_WORDS))

    def invert_filled_cells(self, mask: object) -> None:
        """Invert the filled cells in `mask`, a Boolean array with the grid's memory layout."""
        mask_bytes = cython.cast(Bytes, get_address(mask))
        with cython.nogil:
            _invert_filled_cells(self, mask_bytes)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_row_border_flags(flood: FloodFill, row: Index) -> Run:
    """Return the border flags of a row for every axis but the last."""
    border_flags: Run = 0
    axis: Index
    for axis in range(flood.ndim - 2, 0, -1):
        row, coordinate = row // flood.shape[axis], row % flood.shape[axis]
        border_flags |= cython.cast(Run, (coordinate == 0) | (coordinate == flood.shape[axis] - 1) << 1) << 2 * axis
    return (border_flags | (row == 0) | (row == flood.shape[0] - 1) << 1) << 2 if flood.ndim > 1 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prefetch_adjacent_rows(flood: FloodFill, first_cell: Index) -> cython.void:
    """Prefetch the words above and below `first_cell`. The hardware prefetcher cannot predict the search order."""
    item_size: Index = abs(flood.cell_kind)
    cell_bytes, row_bytes = cython.cast(Bytes, flood.cells) + first_cell * item_size, flood.width * item_size
    cache_line: Index
    for cache_line in range(item_size + 1):
        prefetch(cell_bytes + 64 * cache_line - row_bytes)
        prefetch(cell_bytes + 64 * cache_line + row_bytes)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _load_word(flood: FloodFill, word_index: Index) -> cython.void:
    """Test a word's cells against the range, and store the result in the next free `WordState`."""
    row, column = word_index // flood.words_per_row, word_index % flood.words_per_row * 64
    first_cell = row * flood.width + column
    _prefetch_adjacent_rows(flood, first_cell)
    in_range = cython.declare(Word)
    write_predicate_mask(
        flood.cells,
        flood.cell_kind,
        IS_IN_RANGE,
        flood.bounds,
        0,
        first_cell,
        min(first_cell + 64, flood.size),
        cython.address(in_range),
    )
    remaining_columns = flood.width - column
    in_range &= ALL_BITS >> max(64 - remaining_columns, 0)  # discard the cells of the next row
    border_flags: Run = _compute_row_border_flags(flood, row) | (column == 0) | (remaining_columns <= 64) << 1
    flood.states[flood.state_count] = WordState(in_range, in_range, word_index, border_flags, _NOT_QUEUED)
    flood.is_loaded[word_index >> 6] |= ONE << (word_index & 63)
    flood.state_indices[word_index], flood.state_count = cython.cast(Run, flood.state_count), flood.state_count + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_cells(flood: FloodFill, word_index: Index, cell_bits: Word) -> cython.void:
    """Fill the unfilled in-range cells among `cell_bits`, and enqueue the word if there are any."""
    if not flood.is_loaded[word_index >> 6] >> (word_index & 63) & 1:
        _load_word(flood, word_index)
    state = flood.states + flood.state_indices[word_index]
    cell_bits &= state.unfilled
    if cell_bits:
        if state.next_queued == _NOT_QUEUED:
            state.next_queued = _END_OF_QUEUE
            flood.queue_tail[0], flood.queue_tail = flood.state_indices[word_index], cython.address(state.next_queued)
        state.unfilled ^= cell_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_along_row(cell_bits: Word, unfilled: Word) -> Word:
    """Extend `cell_bits` in both directions through `unfilled`: ..#... with .#.##. gives .####.

    An addition's carry fills toward the high bits, and a Kogge-Stone parallel prefix toward the low bits.
    """
    passable = cell_bits | unfilled
    cell_bits |= ((passable + cell_bits) ^ passable) & passable  # toward the high bits
    doubling: Index
    for doubling in range(6):
        cell_bits |= passable & cell_bits >> (1 << doubling)
        passable &= passable >> (1 << doubling)
    return cell_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _expand_word(flood: FloodFill, state: cython.pointer[WordState]) -> cython.void:
    """Apply every move of the move table to the filled cells of one word."""
    cell_bits, word_index = state.in_range ^ state.unfilled, state.word_index
    border_flags: Word = state.border_flags
    if flood.connects_last_axis and state.unfilled & (cell_bits << 1 | cell_bits >> 1):
        cell_bits = _extend_along_row(cell_bits, state.unfilled)
        state.unfilled &= ~cell_bits
    move = cython.cast(cython.pointer[WordMove], flood.moves + 3)
    left_carries = move + flood.moves[0]
    right_carries = left_carries + flood.moves[1]
    while move < left_carries:
        if border_flags & move.border_mask == move.border_value:
            _fill_cells(
                flood,
                word_index + move.word_offset,
                cell_bits & move.straight_mask | cell_bits >> 1 & move.left_mask | cell_bits << 1 & move.right_mask,
            )
        move += 1
    if cell_bits & 1:
        _apply_carries(flood, word_index, border_flags, left_carries, flood.moves[1])
    if cell_bits & (flood.last_cell_bit if border_flags & 2 else ONE << 63):
        _apply_carries(flood, word_index, border_flags, right_carries, flood.moves[2])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_carries(
    flood: FloodFill, word_index: Index, border_flags: Word, moves: cython.pointer[WordMove], move_count: Index
) -> cython.void:
    """Fill the target cell of each carry in `moves` that the word's `border_flags` allow."""
    i: Index
    for i in range(move_count):
        if border_flags & moves[i].border_mask == moves[i].border_value:
            _fill_cells(flood, word_index + moves[i].word_offset, moves[i].straight_mask)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _invert_filled_cells(flood: FloodFill, mask: Bytes) -> cython.void:
    """Invert the byte of `mask` for each filled cell, eight cells at a time."""
    i: Index
    for i in range(flood.state_count):
        filled, word_index = flood.states[i].in_range ^ flood.states[i].unfilled, flood.states[i].word_index
        first_cell = word_index // flood.words_per_row * flood.width + word_index % flood.words_per_row * 64
        while filled and first_cell + 8 <= flood.size:
            mask_bytes: Word = 0
            memcpy(cython.address(mask_bytes), mask + first_cell, 8)  # may include cells of the next row
            # The multiplication spreads the low seven bits to one per byte.
            mask_bytes ^= (filled & 127) * (((ONE << 56) - 1) // 127) & ALL_BITS // 255 | (filled & 128) << 49
            memcpy(mask + first_cell, cython.address(mask_bytes), 8)
            filled, first_cell = filled >> 8, first_cell + 8
        while filled:
            mask[first_cell + count_trailing_zeros(filled)] ^= 1
            filled &= filled - 1
