"""Sums integer cell weights over each region's spans, in constant time per span.

A weight table has the axes of the run table, with length 1 where the weights are constant. If they vary along the last
axis, each row of the table holds their prefix sums, beginning with 0. All arithmetic is modulo 2**64.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, PerAxis, RunArray, Word, Words
from cython.cimports.libc.stdint import INT64_MAX
from numpy import ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.properties.segments import Segment, Segments
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans

# `strides` is 0 along the axes of length 1.
WeightTable = cython.struct(entries=Words, ndim=Index, strides=PerAxis, has_prefix_sums=cython.bint)
# The weights of one row, and the half-open range of its flat indices.
WeightRow = cython.struct(entries=Words, start=Index, stop=Index)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_span_weights(
    runs: RunTable, table: cython.pointer[WeightTable], spans: cython.pointer[Spans], block_start: Index, sums: Words
) -> cython.void:
    """Add the weights of the cells of one block's spans to `sums[label]`."""
    span_count: Index = spans.count
    labels: RunArray = spans.labels
    i: Index = 0
    while i < span_count:
        row: WeightRow = _find_weight_row(table, runs.strides, block_start + spans.first_cells[i])
        row_stop: Index = row.stop - block_start
        if table.has_prefix_sums:
            prefix_sums: Words = row.entries + (block_start - row.start)
            while i < span_count and spans.first_cells[i] < row_stop:
                sums[labels[i]] += prefix_sums[spans.last_cells[i] + 1] - prefix_sums[spans.first_cells[i]]
                i += 1
        else:
            weight: Word = row.entries[0]
            while i < span_count and spans.first_cells[i] < row_stop:
                sums[labels[i]] += weight * (spans.last_cells[i] + 1 - spans.first_cells[i])
                i += 1


def sum_pair_weights(
    segments: Segments, neighbour_distance: Index, weights: ndarray, pair_counts: object, weight_sums: object
) -> None:
    """Count cell pairs as `count_adjacent_pairs` does, and add the weight of each later cell to `weight_sums`."""
    table: WeightTable = get_weight_table(weights)
    counts = cython.cast(Words, get_address(pair_counts)) - 1
    sums = cython.cast(Words, get_address(weight_sums)) - 1
    row: WeightRow = WeightRow(cython.NULL, 0, 0)
    segment: cython.pointer[Segment] = segments.items
    neighbour: cython.pointer[Segment] = segments.items
    segments_end: cython.pointer[Segment] = segments.items + segments.count
    with cython.nogil:
        while (segment < segments_end) & (neighbour < segments_end):
            stop: Index = segment.start + segment.length
            neighbour_stop: Index = neighbour.start + neighbour.length + neighbour_distance
            if segment.start >= row.stop:
                row = _find_weight_row(cython.address(table), segments.strides, segment.start)
            overlap_start: Index = min(max(segment.start, neighbour.start + neighbour_distance), stop)
            overlap: Index = max(min(stop, neighbour_stop) - overlap_start, 0) * (segment.label == neighbour.label)
            counts[segment.label] += overlap
            if table.has_prefix_sums:
                column: Index = overlap_start - row.start
                sums[segment.label] += row.entries[column + overlap] - row.entries[column]
            else:
                sums[segment.label] += row.entries[0] * overlap
            segment, neighbour = segment + (stop <= neighbour_stop), neighbour + (neighbour_stop <= stop)


@cython.cfunc
def get_weight_table(weights: ndarray) -> WeightTable:
    """Describe the C-contiguous int64 array `weights`."""
    table = cython.declare(WeightTable)
    table.entries = cython.cast(Words, get_address(weights))
    table.ndim, table.has_prefix_sums = weights.ndim, weights.shape[weights.ndim - 1] > 1
    axis: Index
    for axis in range(table.ndim):
        table.strides[axis] = weights.strides[axis] // weights.itemsize if weights.shape[axis] > 1 else 0
    return table


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_weight_row(table: cython.pointer[WeightTable], cell_strides: cython.pointer[Index], cell: Index) -> WeightRow:
    """Return the row that contains the flat index `cell` of a grid with `cell_strides`."""
    row: WeightRow = WeightRow(table.entries, 0, INT64_MAX)
    axis: Index
    for axis in range(table.ndim - 1):
        coordinate: Index = (cell - row.start) // cell_strides[axis]
        row.entries += coordinate * table.strides[axis]
        row.start += coordinate * cell_strides[axis]
        row.stop = row.start + cell_strides[axis]
    return row
