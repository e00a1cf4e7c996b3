"""Reads the labels of individual cells by rank queries on the run bitmaps, without writing a label image."""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    Bytes,
    Index,
    Int64s,
    Run,
    RunArray,
    count_trailing_zeros,
)
from cython.cimports.gridwave.kernels.regions.constants import MIN_WIDTH_FOR_ROW_LOOKUP

from gridwave.kernels.common.bits import get_bit_rank, make_periodic_mask
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.runs import RunTable


def lookup_labels(runs: RunTable, cell_indices: object, cell_count: Index, out: object) -> None:
    """Write to `out` the labels of the cells at the flat indices `cell_indices`."""
    indices, labels = cython.cast(Int64s, get_address(cell_indices)), cython.cast(RunArray, get_address(out))
    i: Index
    with cython.nogil:
        for i in range(cell_count):
            labels[i] = _get_cell_label(runs, indices[i])


def mark_border_regions(runs: RunTable, axis: Index, side: Index, out: object) -> None:
    """Set `out[label]` for each region that touches the low (`side` is -1) or high (1) border of `axis`."""
    touches_border = cython.cast(Bytes, get_address(out))
    stride, period = runs.strides[axis], runs.strides[axis] * runs.shape[axis]
    cell: Index = 0 if side < 0 else period - stride
    run: Index
    if stride == 1 and period < MIN_WIDTH_FOR_ROW_LOOKUP:
        _mark_border_of_short_rows(runs, side, touches_border)
        return
    with cython.nogil:
        while cell < runs.size:
            touches_border[_get_cell_label(runs, cell)] = True
            if stride > 1:  # this part of the border consists of whole rows
                for run in range(
                    get_bit_rank(runs.word_ranks, runs.run_starts, cell) + 1,
                    get_bit_rank(runs.word_ranks, runs.run_starts, cell + stride - 1) + 1,
                ):
                    touches_border[runs.labels[run]] = True
            cell += period


@cython.cfunc
def _mark_border_of_short_rows(runs: RunTable, side: Index, touches_border: Bytes) -> cython.void:
    """Mark the regions in the first or last column, visiting only its foreground cells. A word spans several rows."""
    width = runs.shape[runs.ndim - 1]
    row_start_bits = make_periodic_mask(0, width, 1)
    column: Index = 0 if side < 0 else width - 1
    column_shift = 64 % width
    word_index: Index
    with cython.nogil:
        for word_index in range((runs.size + 63) // 64):
            border_bits = runs.foreground[word_index] & row_start_bits << column
            while border_bits:
                touches_border[
                    runs.labels[
                        get_bit_rank(
                            runs.word_ranks, runs.run_starts, 64 * word_index + count_trailing_zeros(border_bits)
                        )
                    ]
                ] = True
                border_bits &= border_bits - 1
            column += (width if column < column_shift else 0) - column_shift


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_cell_label(runs: RunTable, cell: Index) -> Run:
    """Return the label of the cell at a flat index, or 0 for background."""
    return runs.labels[get_bit_rank(runs.word_ranks, runs.run_starts, cell)] * cython.cast(
        Run, runs.foreground[cell >> 6] >> (cell & 63) & 1
    )
