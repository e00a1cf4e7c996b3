"""Accumulates each region's cell count, first cell, bounding box and coordinate sums in one pass over its spans.

regions/labeling/statistics.py declares the columns. Each has one entry per region, beginning with label 1.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    BlockIndices,
    Index,
    Int64s,
    PerAxis,
    Run,
    RunArray,
    Words,
)
from cython.cimports.gridwave.kernels.regions.constants import MIN_SPANS_PER_COALESCED_SPAN, MIN_SPANS_PER_ROW_LOOP

from gridwave.kernels.common.bits import reinterpret_as_int64
from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.regions.properties.weights import WeightTable, add_span_weights, get_weight_table
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans, decode_spans

# Each column is indexed by label, and is NULL if it was not requested.
StatisticsColumns = cython.struct(
    cell_count=Int64s, first_index=Int64s, start=Int64s[64], stop=Int64s[64], sum=Int64s[64]
)
Accumulator = cython.struct(columns=StatisticsColumns, row_major_strides=PerAxis, inverse_strides=cython.double[64])
# For each span of a block: its cell count, and the sum of its cells' offsets within the block.
SpanSums = cython.struct(cell_counts=Run[4096], offset_sums=Run[4096])


@cython.cfunc
@cython.exceptval(check=True)
def get_column_pointer(columns: object, name: object) -> Int64s:
    """Return a pointer to `columns[name]` that is indexed by label, or NULL if there is no such column."""
    return cython.cast(Int64s, get_address(columns[name])) - 1 if name in columns else cython.NULL


def accumulate_statistics(
    runs: RunTable,
    axes: tuple[int, ...],
    row_major_strides: tuple[int, ...],
    weight_tables: object,
    columns: object,
    label_remap_array: object,
    start: Index,
    stop: Index,
) -> None:
    """Add the spans of a strip to `columns`.

    For each axis of `runs`, `axes` gives its number in the original grid and `row_major_strides` its stride there.
    `weight_tables` maps the keys of at most two columns to the weights to sum in them; see weights.py.
    `label_remap_array` is None, or the `label_remap` of `decode_remapped_spans`.
    """
    accumulator = cython.declare(Accumulator)
    spans = cython.declare(Spans)
    accumulator.columns.cell_count = get_column_pointer(columns, ("cells",))
    accumulator.columns.first_index = get_column_pointer(columns, ("first",))
    i: Index
    for i in range(runs.ndim):
        accumulator.row_major_strides[i], accumulator.inverse_strides[i] = row_major_strides[i], 1.0 / runs.strides[i]
        accumulator.columns.start[i] = get_column_pointer(columns, ("start", axes[i]))
        accumulator.columns.stop[i] = get_column_pointer(columns, ("stop", axes[i]))
        accumulator.columns.sum[i] = get_column_pointer(columns, ("sum", axes[i]))
    tables = cython.declare(WeightTable[2])
    weight_sums = cython.declare(Words[2])
    table_count: Index = len(weight_tables)
    for i, (key, weights) in enumerate(weight_tables.items()):
        tables[i], weight_sums[i] = get_weight_table(weights), cython.cast(Words, get_column_pointer(columns, key))
    label_remap = cython.cast(RunArray, get_optional_address(label_remap_array))
    block_index: Index
    with cython.nogil:
        for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
            decode_remapped_spans(runs, block_index * BLOCK_CELLS, label_remap, cython.address(spans))
            for i in range(table_count):
                add_span_weights(
                    runs, cython.address(tables[i]), cython.address(spans), block_index * BLOCK_CELLS, weight_sums[i]
                )
            _accumulate_block(runs, cython.address(accumulator), cython.address(spans), block_index * BLOCK_CELLS)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def decode_remapped_spans(
    runs: RunTable, block_start: Index, label_remap: RunArray, spans: cython.pointer[Spans]
) -> cython.void:
    """Decode a block's spans, replacing each label with `label_remap[label]` where that is nonzero.

    The replacements index spare column entries, so that no two threads write to the same entry. `label_remap` may be
    NULL.
    """
    decode_spans(runs, block_start, spans)
    i: Index
    if label_remap:
        for i in range(spans.count):
            spans.label_buffer[i] = max(spans.labels[i], label_remap[spans.labels[i]])
        spans.labels = spans.label_buffer


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_block(
    runs: RunTable, accumulator: cython.pointer[Accumulator], spans: cython.pointer[Spans], block_start: Index
) -> cython.void:
    """Add one block's spans to the columns, through a loop specialised for the number of axes."""
    sums = cython.declare(SpanSums)
    _coalesce_spans(runs, spans, block_start, cython.address(sums))
    with_extents: cython.bint = accumulator.columns.start[0] != cython.NULL
    # Constant arguments let the compiler unroll the loop over axes and omit the unrequested columns.
    if not accumulator.columns.first_index:
        _accumulate_spans(runs, accumulator, 0, False, spans, cython.address(sums), block_start)
    elif runs.ndim == 2 and with_extents and spans.count * runs.shape[1] >= MIN_SPANS_PER_ROW_LOOP * BLOCK_CELLS:
        _accumulate_plane_extents(runs, accumulator, spans, cython.address(sums), block_start)
    elif runs.ndim == 2:
        _accumulate_spans(runs, accumulator, 2, with_extents, spans, cython.address(sums), block_start)
    elif runs.ndim == 3:
        _accumulate_spans(runs, accumulator, 3, with_extents, spans, cython.address(sums), block_start)
    else:
        _accumulate_spans(runs, accumulator, runs.ndim, with_extents, spans, cython.address(sums), block_start)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _coalesce_spans(
    runs: RunTable, spans: cython.pointer[Spans], block_start: Index, sums: cython.pointer[SpanSums]
) -> cython.void:
    """Fill `sums`, and coalesce consecutive spans of one label and row if that removes most spans.

    Otherwise the updates to a dominant region's entries would form one long dependency chain.
    """
    labels = spans.labels
    first_cells = cython.cast(BlockIndices, spans.first_cells)
    last_cells = cython.cast(BlockIndices, spans.last_cells)
    label_changes: Run = 0
    i: Index
    for i in range(spans.count):
        sums.cell_counts[i] = last_cells[i] - first_cells[i] + 1
        sums.offset_sums[i] = cython.cast(Run, last_cells[i] + first_cells[i]) * sums.cell_counts[i] >> 1
    for i in range(1, spans.count):
        label_changes += labels[i] != labels[i - 1]
    width = runs.shape[runs.ndim - 1]
    if MIN_SPANS_PER_COALESCED_SPAN * (label_changes + BLOCK_CELLS // width + 1) > spans.count:
        return
    coalesced_count: Index = 0
    i = 0
    while i < spans.count:
        row_stop = first_cells[i] + width - (block_start + first_cells[i]) % width
        label, first_cells[coalesced_count] = labels[i], first_cells[i]
        cell_count: Run = 0
        offset_sum: Run = 0
        while i < spans.count and labels[i] == label and first_cells[i] < row_stop:
            cell_count, offset_sum, i = cell_count + sums.cell_counts[i], offset_sum + sums.offset_sums[i], i + 1
        spans.label_buffer[coalesced_count] = label
        last_cells[coalesced_count] = last_cells[i - 1]
        sums.cell_counts[coalesced_count] = cell_count
        sums.offset_sums[coalesced_count] = offset_sum
        coalesced_count += 1
    spans.labels, spans.count = spans.label_buffer, coalesced_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_spans(
    runs: RunTable,
    accumulator: cython.pointer[Accumulator],
    ndim: Index,
    with_extents: cython.bint,
    spans: cython.pointer[Spans],
    sums: cython.pointer[SpanSums],
    block_start: Index,
) -> cython.void:
    """Update the columns from each span. If `ndim` is 0, update only the cell counts."""
    columns: cython.pointer[StatisticsColumns] = cython.address(accumulator.columns)
    i: Index
    axis: Index
    for i in range(spans.count):
        label: Index = spans.labels[i]
        cell_count: Index = sums.cell_counts[i]
        remainder: Index = block_start + spans.first_cells[i]
        row_major_index: Index = 0
        for axis in range(ndim):
            min_coordinate, max_coordinate = remainder, remainder + spans.last_cells[i] - spans.first_cells[i]
            coordinate_sum = (min_coordinate - spans.first_cells[i]) * cell_count + sums.offset_sums[i]
            if axis < ndim - 1:
                # Exact for indices below 2**50, and faster than integer division.
                min_coordinate = max_coordinate = cython.cast(
                    Index, (remainder + 0.5) * accumulator.inverse_strides[axis]
                )
                remainder, coordinate_sum = remainder - min_coordinate * runs.strides[axis], min_coordinate * cell_count
            row_major_index += min_coordinate * accumulator.row_major_strides[axis]
            if with_extents:
                columns.start[axis][label] = min(columns.start[axis][label], min_coordinate)
                columns.stop[axis][label] = max(columns.stop[axis][label], max_coordinate + 1)
                columns.sum[axis][label] += coordinate_sum
        columns.cell_count[label] += cell_count
        if ndim:
            columns.first_index[label] = min(columns.first_index[label], row_major_index)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_plane_extents(
    runs: RunTable,
    accumulator: cython.pointer[Accumulator],
    spans: cython.pointer[Spans],
    sums: cython.pointer[SpanSums],
    block_start: Index,
) -> cython.void:
    """Update all columns of a 2D grid, row by row. Rows ascend, so the stop along axis 0 needs no comparison."""
    columns: cython.pointer[StatisticsColumns] = cython.address(accumulator.columns)
    cell_counts, first_indices = columns.cell_count, columns.first_index
    row_starts, row_stops, row_sums = columns.start[0], columns.stop[0], columns.sum[0]
    column_starts, column_stops, column_sums = columns.start[1], columns.stop[1], columns.sum[1]
    labels: RunArray = spans.labels
    width: Index = runs.shape[1]
    column_stride: Index = accumulator.row_major_strides[1]
    span_count: Index = spans.count
    i: Index = 0
    while i < span_count:
        row: Index = cython.cast(Index, (block_start + spans.first_cells[i] + 0.5) * accumulator.inverse_strides[0])
        row_index: Index = row * accumulator.row_major_strides[0]
        column_offset: Index = block_start - row * width  # from an offset within the block to a column
        while i < span_count and spans.first_cells[i] + column_offset < width:
            label: Index = labels[i]
            cell_count: Index = sums.cell_counts[i]
            column: Index = spans.first_cells[i] + column_offset
            cell_counts[label] += cell_count
            first_indices[label] = min(first_indices[label], row_index + column * column_stride)
            row_starts[label] = min(row_starts[label], row)
            row_stops[label] = row + 1
            row_sums[label] += row * cell_count
            column_starts[label] = min(column_starts[label], column)
            column_stops[label] = max(column_stops[label], spans.last_cells[i] + column_offset + 1)
            column_sums[label] += column_offset * cell_count + sums.offset_sums[i]
            i += 1


def convert_sums_to_means(sums: object, cell_counts: object, region_count: Index) -> None:
    """Divide the int64 `sums` by `cell_counts` in place. The buffer then holds float64 values."""
    entries, divisors = cython.cast(Int64s, get_address(sums)), cython.cast(Int64s, get_address(cell_counts))
    i: Index
    with cython.nogil:
        for i in range(region_count):
            entries[i] = reinterpret_as_int64(
                cython.cast(cython.double, entries[i]) / cython.cast(cython.double, divisors[i])
            )
