"""Run-length encoding of a grid as bitmaps, for run-based connected-component labelling (He, Chao and Suzuki, 2008).

A run is a sequence of connected foreground cells along the last axis. Cell `i` of the flattened grid is bit `i % 64`
of word `i // 64`. Rows are not padded, so narrow grids cost no more than square ones. For two rows of six cells:

    foreground    .##.## ##..#.
    run_starts    .#..#. #...#.     a run never continues into the next row
    run number     11 22 33  4      word_ranks[word] + popcount(run_starts up to the cell)

`labels[run]` holds the run's parent in a union-find forest until `resolve_labels` replaces it with the final label.

With full connectivity, each run is dilated by one cell to the right. Two runs are then adjacent, diagonally or not,
exactly where their `dilated` bits overlap, so no diagonal offset along the last axis is tested. With any other
connectivity, `dilated` is the same bitmap as `foreground`.

    foreground    .##....#        dilated    .###...#
                  ...##.#.                   ...#####

Two runs separated by one cell are stored as one (the gap is "bridged") if a run of the previous row covers the gap.
Both are adjacent to that run, so the components are unchanged, and a dense grid has far fewer runs.

`bitmaps` holds, in this order: `dilated`; `run_starts`; for each axis, the cells whose coordinate on it is 0; and,
if `by_value`, for each axis the cells that equal their predecessor on it.

Throughout this package, `start` and `stop` delimit a half-open range of flat cell indices. A block is `BLOCK_CELLS`
consecutive cells, and a strip is the range of whole blocks that one thread processes.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    BLOCK_CELLS,
    EQUALS_PREVIOUS,
    IS_FOREGROUND,
    Index,
    PerAxis,
    Run,
    RunArray,
    Word,
    WordBlock,
    Words,
    popcount,
)
from cython.cimports.gridwave.kernels.regions.constants import (
    GAP_SAMPLE_STRIDE,
    LABEL_PADDING,
    MIN_RUNS_TO_BRIDGE,
    MIN_SAMPLED_GAPS,
    RUNS_PER_REGION_TO_BRANCH,
)
from cython.cimports.libc.string import memset
from numpy import frombuffer, ndarray

from gridwave.kernels.common.bits import load_shifted_word, make_periodic_mask
from gridwave.kernels.common.memory import allocate_buffer, get_address
from gridwave.kernels.common.predicates import write_predicate_mask

# `period` is the number of cells after which the bits repeat, or 0 if they do not.
Bitmap = cython.struct(words=Words, period=Index)


@cython.final
@cython.no_gc
@cython.cclass
class RunTable:
    """The runs of one grid: their bitmaps, the rank index that numbers them, and one label per run."""

    grid: object
    bitmap_buffer: object
    label_buffer: object
    cells: cython.p_void
    cell_kind: cython.int
    by_value: cython.bint
    has_links: cython.bint
    is_dilated: cython.bint
    ndim: Index
    size = cython.declare(Index, visibility="readonly")
    shape: PerAxis
    strides: PerAxis
    bitmaps: Bitmap[130]
    foreground: Words
    dilated: Words
    run_starts: Words
    word_ranks: RunArray
    labels: RunArray
    run_count: Index

    def __init__(
        self,
        grid: object,
        shape: tuple[int, ...],
        cell_kind: cython.int,
        *,
        by_value: cython.bint,
        has_links: cython.bint,
        is_dilated: cython.bint,
    ) -> None:
        """Allocate the bitmaps for the contiguous array `grid`.

        If `by_value`, adjacent cells are connected only if their values are equal. Unless `has_links`, runs are never
        merged, and values are compared only along the last axis.
        """
        self.grid, self.cells, self.cell_kind, self.by_value = grid, get_address(grid), cell_kind, by_value
        self.ndim, self.size, self.is_dilated, self.has_links = len(shape), 1, is_dilated, has_links
        axis: Index
        for axis in range(self.ndim - 1, -1, -1):
            self.shape[axis], self.strides[axis] = shape[axis], self.size
            self.size *= self.shape[axis]
        self.bitmap_buffer = allocate_buffer(8 * _partition_buffer(self, cython.NULL))
        _partition_buffer(self, cython.cast(Words, get_address(self.bitmap_buffer)))

    def encode_strip(
        self,
        background: bytes,
        start: Index,
        stop: Index,
        *,
        inverts_mask: cython.bint,
        connects_last_axis: cython.bint,
    ) -> int:
        """Fill the bitmaps for a strip, and return the number of runs that start in it.

        `background` holds the bytes of the background value; if it is empty, every cell is foreground. `inverts_mask`
        swaps foreground and background. Unless `connects_last_axis`, each foreground cell is a run.
        """
        background_value: cython.p_void = cython.cast(cython.p_char, background) if background else cython.NULL
        run_count: Index = 0
        block_index: Index
        with cython.nogil:
            previous_word: Word = 0
            if start:
                _mark_foreground(self, background_value, inverts_mask, start - 64, start, cython.address(previous_word))
            for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
                block_start = block_index * BLOCK_CELLS
                block_stop = min(block_start + BLOCK_CELLS, stop)
                _mark_foreground(
                    self, background_value, inverts_mask, block_start, block_stop, self.foreground + block_start // 64
                )
                if self.by_value:
                    _mark_equal_neighbours(self, block_start, block_stop)
                block_run_count = _mark_run_starts(self, connects_last_axis, previous_word, block_start, block_stop)
                if (
                    self.is_dilated
                    and block_run_count >= MIN_RUNS_TO_BRIDGE
                    and _has_many_gaps(self, block_start, block_stop)
                ):
                    block_run_count = _bridge_gaps(self, start, block_start, block_stop)
                run_count += block_run_count
                previous_word = self.foreground[(block_stop - 1) // 64]
        return run_count

    def allocate_labels(self, run_count: Index) -> None:
        """Allocate a label for each of `run_count` runs, numbered from 1. Entry 0 is the background."""
        self.run_count, self.label_buffer = run_count, allocate_buffer(4 * (run_count + 1 + LABEL_PADDING))
        self.labels = cython.cast(RunArray, get_address(self.label_buffer))
        self.labels[0] = 0

    def resolve_labels(self, region_count: Index) -> None:
        """Replace the union-find forest with consecutive labels, in the order of each region's first run."""
        labels = self.labels
        has_few_roots: cython.bint = region_count < self.run_count // RUNS_PER_REGION_TO_BRANCH
        last_label: Run = 0
        run: Index
        if region_count == 1:
            for run in range(self.run_count):
                labels[run + 1] = 1
            return
        with cython.nogil:
            for run in range(1, self.run_count + 1):
                # A parent has a lower number than its children, so its entry is already a final label.
                parent = labels[run]
                if has_few_roots and parent != run:  # branch only when it is predictable
                    labels[run] = labels[parent]
                    continue
                parent_label = labels[parent]
                is_root: Run = parent == run
                last_label += is_root
                labels[run] = parent_label ^ ((parent_label ^ last_label) & -is_root)

    def get_labels_in_range(self, start: Index, stop: Index) -> ndarray:
        """Return a view of the labels of the runs that overlap a cell range, which is rounded outward to words."""
        last_run = self.word_ranks[stop // 64 + 1] if stop + 64 < self.size else self.run_count
        return frombuffer(self.label_buffer, "u4")[max(self.word_ranks[start // 64], 1) : last_run + 1]

    def relabel_strip(self, new_labels: object, start: Index, stop: Index) -> None:
        """Replace the label of each run that starts in a strip with `new_labels[label - 1]`."""
        labels, label_map = self.labels, cython.cast(RunArray, get_address(new_labels))
        run: Index
        with cython.nogil:
            last_run: Index = self.word_ranks[stop // 64] if stop < self.size else self.run_count
            for run in range(self.word_ranks[start // 64] + 1, last_run + 1):
                labels[run] = label_map[labels[run] - 1]


@cython.cfunc
def _partition_buffer(runs: RunTable, buffer: Words) -> Index:
    """Return the number of words that the bitmaps and `word_ranks` need.

    Unless `buffer` is NULL, also point them into it, clear their margins and fill the periodic bitmaps.
    """
    word_count: Index = (runs.size + 63) // 64
    # Neighbour offsets read past both ends of the grid, by less than two strides of axis 1.
    margin: Index = 2 + (2 * runs.strides[1] // 64 if runs.ndim > 1 else 0)
    used_words: Index = 0
    bitmap_index: Index
    word_index: Index
    for bitmap_index in range(2 + runs.ndim * (2 if runs.by_value else 1)):
        axis = bitmap_index - 2
        if axis == 0:
            continue  # the range checks in merge.py cover axis 0
        if 0 < axis < runs.ndim:
            period = runs.strides[axis - 1]
            pattern_words = (period + min(BLOCK_CELLS, runs.size)) // 64 + 3
            if buffer:
                runs.bitmaps[bitmap_index].words, runs.bitmaps[bitmap_index].period = buffer + used_words, period
                for word_index in range(pattern_words):
                    buffer[used_words + word_index] = make_periodic_mask(
                        64 * word_index % period, period, runs.strides[axis]
                    )
            used_words += pattern_words
        else:
            if buffer:
                runs.bitmaps[bitmap_index].words = buffer + used_words + margin
                memset(buffer + used_words, 0, 8 * margin)
                memset(buffer + used_words + margin + word_count, 0, 8 * margin)
            used_words += word_count + 2 * margin
    foreground_words: Index = word_count + 1 if runs.is_dilated else 0
    if buffer:
        runs.dilated, runs.run_starts = runs.bitmaps[0].words, runs.bitmaps[1].words
        runs.foreground = buffer + used_words if runs.is_dilated else runs.dilated
        runs.foreground[word_count] = 0
        runs.word_ranks = cython.cast(RunArray, buffer + used_words + foreground_words)
    return used_words + foreground_words + word_count // 2 + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_foreground(
    runs: RunTable, background: cython.p_void, inverts_mask: cython.bint, start: Index, stop: Index, out: Words
) -> cython.void:
    """Write the foreground bits of a cell range to `out`, and clear the bits past `stop`."""
    word_count: Index = (stop - start + 63) // 64
    word_index: Index
    if background:
        write_predicate_mask(runs.cells, runs.cell_kind, IS_FOREGROUND, background, 0, start, stop, out)
    else:
        memset(out, 255, 8 * word_count)
    if inverts_mask:
        for word_index in range(word_count):
            out[word_index] = ~out[word_index]
    out[word_count - 1] &= ALL_BITS >> (-stop & 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clear_axis_start_bits(runs: RunTable, axis: Index, start: Index, word_count: Index, words: Words) -> cython.void:
    """Clear the bits of the cells with coordinate 0 on `axis`. `words` begins at cell `start`."""
    if axis == 0:
        return
    axis_start_bitmap = runs.bitmaps[2 + axis]
    phase = start % axis_start_bitmap.period
    source, shift = axis_start_bitmap.words + phase // 64, phase & 63
    word_index: Index
    for word_index in range(word_count):
        words[word_index] &= ~load_shifted_word(source + word_index, shift)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_equal_neighbours(runs: RunTable, start: Index, stop: Index) -> cython.void:
    """For each axis, mark the cells that equal their predecessor on that axis."""
    axis: Index
    for axis in range(0 if runs.has_links else runs.ndim - 1, runs.ndim):
        equal_bits = runs.bitmaps[2 + runs.ndim + axis].words + start // 64
        write_predicate_mask(
            runs.cells, runs.cell_kind, EQUALS_PREVIOUS, cython.NULL, runs.strides[axis], start, stop, equal_bits
        )
        _clear_axis_start_bits(runs, axis, start, (stop - start + 63) // 64, equal_bits)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_run_starts(
    runs: RunTable, connects_last_axis: cython.bint, previous_word: Word, start: Index, stop: Index
) -> Index:
    """Fill `run_starts` and `dilated` for a block, and return the number of runs that start in it.

    `previous_word` holds the foreground bits of the 64 cells before `start`.
    """
    word_count: Index = (stop - start + 63) // 64
    foreground, run_starts = runs.foreground + start // 64, runs.run_starts + start // 64
    continues_run = run_starts
    word_index: Index
    if not connects_last_axis:
        memset(continues_run, 0, 8 * word_count)
    elif runs.by_value:
        continues_run = runs.bitmaps[1 + 2 * runs.ndim].words + start // 64
    else:
        continues_run[0] = foreground[0] << 1 | previous_word >> 63
        for word_index in range(1, word_count):
            continues_run[word_index] = foreground[word_index] << 1 | foreground[word_index - 1] >> 63
        _clear_axis_start_bits(runs, runs.ndim - 1, start, word_count, continues_run)
        if runs.is_dilated:
            dilated = runs.dilated + start // 64
            for word_index in range(word_count):
                dilated[word_index] = foreground[word_index] | continues_run[word_index]
    run_count: Index = 0
    for word_index in range(word_count):
        run_starts[word_index] = foreground[word_index] & ~continues_run[word_index]
        run_count += popcount(run_starts[word_index])
    return run_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _has_many_gaps(runs: RunTable, start: Index, stop: Index) -> cython.bint:
    """Return whether a sample of a block's words has enough one-cell gaps to justify bridging."""
    gap_count: Index = 0
    word_index: Index = start // 64
    while word_index < stop // 64:
        gap_count += popcount(runs.run_starts[word_index] & runs.dilated[word_index] << 1)
        word_index += GAP_SAMPLE_STRIDE
    return gap_count >= MIN_SAMPLED_GAPS


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bridge_gaps(runs: RunTable, strip_start: Index, start: Index, stop: Index) -> Index:
    """Clear the run starts that follow a bridgeable gap, and return the number of starts left in the block.

    Only runs from `strip_start` on can cover a gap, because other threads are still encoding the earlier strips.
    """
    word_count: Index = (stop - start + 63) // 64
    dilated, run_starts = runs.dilated + start // 64, runs.run_starts + start // 64
    after_gap = cython.declare(WordBlock)
    bridged = cython.declare(WordBlock)
    word_index: Index
    axis: Index
    for word_index in range(word_count):
        after_gap[word_index] = run_starts[word_index] & dilated[word_index] << 1
    _clear_axis_start_bits(runs, runs.ndim - 1, start, word_count, after_gap)
    for axis in range(runs.ndim - 1):
        if start - runs.strides[axis] >= strip_start:
            word_offset, shift = -runs.strides[axis] >> 6, -runs.strides[axis] & 63
            for word_index in range(word_count):
                covers_gap = load_shifted_word(dilated + word_offset + word_index, shift) & ~load_shifted_word(
                    run_starts + word_offset + word_index, shift
                )
                bridged[word_index] = after_gap[word_index] & covers_gap
            _clear_axis_start_bits(runs, axis, start, word_count, bridged)
            for word_index in range(word_count):
                run_starts[word_index] &= ~bridged[word_index]
    run_count: Index = 0
    for word_index in range(word_count):
        run_count += popcount(run_starts[word_index])
    return run_count
