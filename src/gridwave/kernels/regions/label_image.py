"""The final pass of run-based labelling: decodes the runs into a label image with table-driven SIMD byte shuffles.

A shuffle mask has one byte per output byte: an index into the 16 bytes of four consecutive run labels, or
`SHUFFLE_ZERO` for background. Two tables of masks are computed at import:

    _GENERAL_SHUFFLES    4 cells per mask, indexed by their foreground bits (bits 0-3) and the run-start bits of
                         the last three (bits 4-6)
    _SIMPLE_SHUFFLES     8 cells per mask, indexed by their foreground bits

A word is simple if its runs start exactly where foreground follows background, so that 8 cells span at most 4 runs.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    BLOCK_CELLS,
    Byte,
    Bytes,
    Index,
    Item,
    Run,
    RunArray,
    Word,
    popcount,
    shuffle_16_bytes,
    shuffle_32_bytes,
)
from cython.cimports.gridwave.kernels.regions.constants import SHUFFLE_ZERO
from cython.cimports.libc.stdint import uint16_t, uint64_t
from cython.cimports.libc.string import memcpy

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.runs import RunTable

# 128 masks of 16 bytes
_GENERAL_SHUFFLES = cython.declare(Byte[2048])
# 256 masks of 32 bytes
_SIMPLE_SHUFFLES = cython.declare(Byte[8192])


@cython.cfunc
def _build_shuffle_mask(shuffle_mask: Bytes, cell_count: Index, foreground: Index, later_starts: Index) -> cython.void:
    """Write the shuffle mask for `cell_count` cells. Each bit of `later_starts` advances to the next label."""
    byte_index: Index
    for byte_index in range(4 * cell_count):
        run_offset = popcount(later_starts & ((2 << byte_index // 4) - 1))
        shuffle_mask[byte_index] = (
            4 * run_offset + byte_index % 4 if foreground >> byte_index // 4 & 1 else SHUFFLE_ZERO
        )


def _build_shuffle_tables() -> None:
    """Fill both tables with the shuffle mask of every bit pattern."""
    pattern: Index
    for pattern in range(128):
        _build_shuffle_mask(_GENERAL_SHUFFLES + 16 * pattern, 4, pattern & 15, pattern >> 3 & 14)
    for pattern in range(256):
        run_starts = pattern & ~(pattern << 1)
        _build_shuffle_mask(_SIMPLE_SHUFFLES + 32 * pattern, 8, pattern, run_starts & (run_starts - 1))


_build_shuffle_tables()


def write_labels(
    runs: RunTable, out: object, item_size: Index, start: Index, stop: Index, *, is_zeroed: cython.bint
) -> None:
    """Write a strip's labels to `out`, which has the grid's memory layout and integers of `item_size` bytes.

    If `is_zeroed`, `out` already holds zeros, and background words may be skipped.
    """
    cells = get_address(out)
    with cython.nogil:
        if item_size == 4:
            aligned_stop = stop & ~63
            _write_labels_directly(runs, cython.cast(RunArray, cells), is_zeroed, start, aligned_stop)
            _write_labels_buffered(runs, cython.cast(RunArray, cells), aligned_stop, stop)
        elif item_size == 1:
            _write_labels_buffered(runs, cython.cast(Bytes, cells), start, stop)
        elif item_size == 2:
            _write_labels_buffered(runs, cython.cast(cython.pointer[uint16_t], cells), start, stop)
        else:
            _write_labels_buffered(runs, cython.cast(cython.pointer[uint64_t], cells), start, stop)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_general_word(foreground: Word, run_starts: Word, labels: RunArray, out: RunArray) -> cython.void:
    """Write 64 labels, four at a time. `labels` points at the last run that starts before the word."""
    i: Index
    for i in range(0, 64, 4):
        pattern = (foreground >> i & 15) | (run_starts >> i & 14) << 3
        shuffle_16_bytes(
            out + i, labels + popcount(run_starts & ALL_BITS >> (63 - i)), _GENERAL_SHUFFLES + 16 * pattern
        )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_simple_word(foreground: Word, labels: RunArray, out: RunArray) -> cython.void:
    """Write 64 labels, eight at a time. `labels` points at the first run that overlaps the word."""
    next_labels = cython.declare(Run[4])
    run_ends = foreground & ~(foreground >> 1)
    i: Index
    for i in range(0, 64, 8):
        memcpy(next_labels, labels + popcount(run_ends << 1 << (63 - i)), 16)
        shuffle_32_bytes(out + i, next_labels, _SIMPLE_SHUFFLES + 32 * (foreground >> i & 255))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_block(runs: RunTable, start: Index, word_count: Index, skips_empty: Index, out: RunArray) -> cython.void:
    """Write the labels of `word_count` words from cell `start` on, omitting background words if `skips_empty` is 1.

    The words are first partitioned into uniform (one label) and mixed, because a branch on that is unpredictable.
    """
    uniform_words = cython.declare(Byte[65])
    mixed_words = cython.declare(Byte[65])
    labels = runs.labels
    foreground = runs.foreground + start // 64
    run_starts = runs.run_starts + start // 64
    word_ranks = runs.word_ranks + start // 64
    uniform_count: Index = 0
    mixed_count: Index = 0
    i: Index
    word_index: Index
    for i in range(word_count):
        is_empty: Index = foreground[i] == 0
        is_uniform: Index = is_empty | ((foreground[i] == ALL_BITS) & (run_starts[i] <= 1))
        uniform_words[uniform_count] = mixed_words[mixed_count] = cython.cast(Byte, i)
        uniform_count, mixed_count = uniform_count + is_uniform - (is_empty & skips_empty), mixed_count + 1 - is_uniform
    for i in range(uniform_count):
        word_index = uniform_words[i]
        _fill_word(
            labels[word_ranks[word_index] + run_starts[word_index]] & cython.cast(Run, foreground[word_index]),
            out + 64 * word_index,
        )
    for i in range(mixed_count):
        word_index = mixed_words[i]
        if foreground[word_index] & ~(foreground[word_index] << 1) ^ run_starts[word_index] > 1:
            _write_general_word(
                foreground[word_index], run_starts[word_index], labels + word_ranks[word_index], out + 64 * word_index
            )
        else:
            _write_simple_word(
                foreground[word_index],
                labels + word_ranks[word_index] + 1 - (foreground[word_index] & ~run_starts[word_index] & 1),
                out + 64 * word_index,
            )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_word(label: Run, out: RunArray) -> cython.void:
    """Write `label` to 64 consecutive cells."""
    i: Index
    for i in range(64):
        out[i] = label


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_labels_directly(
    runs: RunTable, out: RunArray, is_zeroed: cython.bint, start: Index, stop: Index
) -> cython.void:
    """Write the labels of a range of whole words directly to a 32-bit `out`."""
    block_index: Index
    for block_index in range(start // BLOCK_CELLS, (stop + BLOCK_CELLS - 1) // BLOCK_CELLS):
        block_start = block_index * BLOCK_CELLS
        _write_block(runs, block_start, min(BLOCK_CELLS, stop - block_start) // 64, is_zeroed, out + block_start)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_labels_buffered(runs: RunTable, out: cython.pointer[Item], start: Index, stop: Index) -> cython.void:
    """Write the labels of any range through a one-block buffer, converting them to the type of `out`."""
    labels = cython.declare(Run[4096])
    i: Index
    while start < stop:
        cell_count = min(BLOCK_CELLS, stop - start)
        _write_block(runs, start, (cell_count + 63) // 64, False, labels)
        for i in range(cell_count):
            out[start + i] = labels[i]
        start += cell_count
