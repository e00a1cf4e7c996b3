"""Run-length decoding: lists the runs of a block as spans, and fills their cells.

A span is a run, split at block boundaries and at bridged gaps, so that all of its cells are foreground.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    ONE,
    BlockIndexBuffer,
    BlockIndices,
    Bytes,
    Index,
    Item,
    Run,
    RunArray,
    Word,
    WordBlock,
    Words,
)
from cython.cimports.gridwave.kernels.regions.constants import MAX_UNROLLED_FILL_CELLS
from cython.cimports.libc.stdint import INT32_MAX, INT32_MIN, int32_t, uint16_t
from cython.cimports.libc.string import memcpy

from gridwave.kernels.common.bits import decode_bitset
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.runs import RunTable

# The spans of one block: the first and last cell of each, relative to the block, and its label. `labels` points into
# the run table if spans and runs correspond one to one, and otherwise at `label_buffer`.
Spans = cython.struct(
    count=Index, labels=RunArray, first_cells=BlockIndexBuffer, last_cells=BlockIndexBuffer, label_buffer=Run[4096]
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def decode_spans(runs: RunTable, block_start: Index, spans: cython.pointer[Spans]) -> cython.void:
    """Fill `spans` with the spans of the block that begins at cell `block_start`, in order."""
    foreground = runs.foreground + block_start // 64
    run_starts = runs.run_starts + block_start // 64
    word_ranks = runs.word_ranks + block_start // 64
    word_count: Index = (min(BLOCK_CELLS, runs.size - block_start) + 63) // 64
    first_bits = cython.declare(WordBlock)
    last_bits = cython.declare(WordBlock)
    i: Index
    bridged_starts: Word = 0
    for i in range(word_count):
        first_bits[i] = run_starts[i] | foreground[i] & ~(foreground[i] << 1 | 1)  # no gap is bridged across words
        last_bits[i] = foreground[i] & ~(
            (foreground[i] & ~first_bits[i]) >> 1 | (foreground[i + 1] & ~run_starts[i + 1]) << 63
        )
        bridged_starts |= first_bits[i] ^ run_starts[i]
    spans.labels = runs.labels + word_ranks[0] + 1 - (foreground[0] & ~run_starts[0] & 1)
    first_bits[0] |= foreground[0] & 1
    last_bits[word_count - 1] |= foreground[word_count - 1] & ONE << 63
    spans.count = decode_bitset(first_bits, word_count, spans.first_cells)
    decode_bitset(last_bits, word_count, spans.last_cells)
    if bridged_starts:
        label_pointer, spans.labels = runs.labels + word_ranks[0], spans.label_buffer
        for i in range(spans.count):
            label_pointer += run_starts[spans.first_cells[i] >> 6] >> (spans.first_cells[i] & 63) & 1
            spans.labels[i] = label_pointer[0]


def fill_selected_regions(
    runs: RunTable,
    source: object,
    selection: object,
    values: object,
    item_size: Index,
    out: object,
    start: Index,
    stop: Index,
) -> None:
    """Copy a strip of `source` to `out`, replacing the cells of each selected region with its entry in `values`.

    `selection` and `values` are indexed by label - 1. `out` may be `source`.
    """
    source_bytes, out_bytes = cython.cast(Bytes, get_address(source)), cython.cast(Bytes, get_address(out))
    is_selected, value_bytes = cython.cast(Bytes, get_address(selection)), cython.cast(Bytes, get_address(values))
    spans = cython.declare(Spans)
    selected_spans = cython.declare(BlockIndexBuffer)
    block_index: Index
    i: Index
    with cython.nogil:
        for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
            block_start = block_index * BLOCK_CELLS
            out_block = out_bytes + block_start * item_size
            if source_bytes != out_bytes:
                memcpy(
                    out_block, source_bytes + block_start * item_size, min(BLOCK_CELLS, stop - block_start) * item_size
                )
            decode_spans(runs, block_start, cython.address(spans))
            selected_count: Index = 0
            for i in range(spans.count):
                selected_spans[selected_count] = cython.cast(uint16_t, i)
                selected_count += is_selected[spans.labels[i] - 1]
            for i in range(selected_count):
                span_index = selected_spans[i]
                fill_value = value_bytes + (spans.labels[span_index] - 1) * item_size
                _fill_cells(
                    out_block + spans.first_cells[span_index] * item_size,
                    fill_value,
                    item_size,
                    spans.last_cells[span_index] - spans.first_cells[span_index] + 1,
                )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_typed(out: cython.pointer[Item], fill_value: Bytes, cell_count: Index) -> cython.void:
    """Write the item at `fill_value` to `cell_count` consecutive cells of `out`."""
    value: Item = 0
    memcpy(cython.address(value), fill_value, cython.sizeof(value))
    i: Index
    if cell_count <= MAX_UNROLLED_FILL_CELLS:
        # Four stores, some to the same cell, cost less than a loop with an unpredictable trip count.
        out[0] = out[(cell_count - 1) >> 1] = out[cell_count >> 1] = out[cell_count - 1] = value
        return
    for i in range(cell_count):
        out[i] = value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_cells(out: Bytes, fill_value: Bytes, item_size: Index, cell_count: Index) -> cython.void:
    """Write the `item_size` bytes at `fill_value` to `cell_count` consecutive cells of `out`."""
    i: Index
    if item_size == 1:
        _fill_typed(out, fill_value, cell_count)
    elif item_size == 2:
        _fill_typed(cython.cast(BlockIndices, out), fill_value, cell_count)
    elif item_size == 4:
        _fill_typed(cython.cast(RunArray, out), fill_value, cell_count)
    elif item_size == 8:
        _fill_typed(cython.cast(Words, out), fill_value, cell_count)
    else:
        for i in range(cell_count):
            memcpy(out + i * item_size, fill_value, item_size)


def find_marker_ranges(runs: RunTable, markers: object, out: object) -> None:
    """Extend row `label - 1` of `out` to the minimum and maximum of the nonzero int32 `markers` in each region."""
    ranges = cython.cast(cython.pointer[int32_t], get_address(out))
    all_markers = cython.cast(cython.pointer[int32_t], get_address(markers))
    spans = cython.declare(Spans)
    block_index: Index
    i: Index
    cell: Index
    with cython.nogil:
        for block_index in range((runs.size + BLOCK_CELLS - 1) // BLOCK_CELLS):
            decode_spans(runs, block_index * BLOCK_CELLS, cython.address(spans))
            block_markers = all_markers + block_index * BLOCK_CELLS
            for i in range(spans.count):
                row = ranges + 2 * (cython.cast(Index, spans.labels[i]) - 1)
                min_marker, max_marker = row[0], row[1]
                for cell in range(spans.first_cells[i], spans.last_cells[i] + 1):
                    marker = block_markers[cell]
                    min_marker = min(min_marker, marker if marker else INT32_MAX)
                    max_marker = max(max_marker, marker if marker else INT32_MIN)
                row[0], row[1] = min_marker, max_marker
