"""Accumulates each region's Euler number from the 3×3 rows around the first cell of each of its runs.

The Euler number is an alternating sum of interval counts: those of each row, minus those of each pair of adjacent rows,
plus those of each 2×2 group of rows. Under face connectivity the intervals of several rows are their intersection, and
under full connectivity their union. Each interval is counted at the first run that starts where it does.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    BlockIndices,
    Bytes,
    Index,
    Indices,
    Int64s,
    Item,
    RunArray,
    Words,
)
from numpy import ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.regions.properties.statistics import decode_remapped_spans, get_column_pointer
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans

# The 3D shape of the array of classes, and the shape and the position of the labelled block in it.
ClassLayout = cython.struct(shape=Index[3], block_shape=Index[3], margins=Index[3], is_full=cython.bint)


def accumulate_euler_numbers(
    runs: RunTable,
    classes: ndarray,
    block_shape: tuple[int, ...],
    margins: tuple[int, ...],
    columns: object,
    label_remap_array: object,
    start: Index,
    stop: Index,
    *,
    has_full_connectivity: cython.bint,
) -> None:
    """Add the contributions of a strip to the column of Euler numbers.

    `classes` is a row-major 3D array that contains the cells of `runs`, of `block_shape`, at `margins`. A cell's
    neighbour belongs to its region if their classes are bitwise equal. `label_remap_array` is None, or the
    `label_remap` of `decode_remapped_spans`.
    """
    layout = cython.declare(ClassLayout)
    layout.is_full = has_full_connectivity
    axis: Index
    for axis in range(3):
        layout.shape[axis], layout.margins[axis] = classes.shape[axis], margins[axis]
        layout.block_shape[axis] = block_shape[axis]
    out = get_column_pointer(columns, ("euler_number",))
    cells, label_remap = get_address(classes), cython.cast(RunArray, get_optional_address(label_remap_array))
    item_size: Index = classes.itemsize
    with cython.nogil:
        if item_size == 1:
            _accumulate_euler_strip(runs, cython.cast(Bytes, cells), layout, out, label_remap, start, stop)
        elif item_size == 2:
            _accumulate_euler_strip(runs, cython.cast(BlockIndices, cells), layout, out, label_remap, start, stop)
        elif item_size == 4:
            _accumulate_euler_strip(runs, cython.cast(RunArray, cells), layout, out, label_remap, start, stop)
        else:
            _accumulate_euler_strip(runs, cython.cast(Words, cells), layout, out, label_remap, start, stop)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_euler_strip(
    runs: RunTable,
    classes: cython.pointer[Item],
    layout: ClassLayout,
    out: Int64s,
    label_remap: RunArray,
    start: Index,
    stop: Index,
) -> cython.void:
    """Add to `out[label]` the contribution of each span of a strip."""
    spans = cython.declare(Spans)
    row_distances = cython.declare(Index[9], [0, 0, 0, 0, 0, 0, 0, 0, 0])
    height, width = layout.block_shape[1], layout.block_shape[2]
    row_stop: Index = 0
    row_origin: Index = 0  # the index in `classes` of the row's first cell
    column_offset: Index = 0
    block_index: Index
    i: Index
    k: Index
    for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
        decode_remapped_spans(runs, block_index * BLOCK_CELLS, label_remap, cython.address(spans))
        for i in range(spans.count):
            index: Index = block_index * BLOCK_CELLS + spans.first_cells[i]
            while index <= block_index * BLOCK_CELLS + spans.last_cells[i]:  # a span has several rows if `width` is 1
                if index >= row_stop:
                    row_index: Index = index // width
                    row_stop, column_offset = (row_index + 1) * width, layout.margins[2] - row_index * width
                    plane: Index = row_index // height + layout.margins[0]
                    row: Index = row_index % height + layout.margins[1]
                    row_origin = (plane * layout.shape[1] + row) * layout.shape[2]
                    for k in range(9):
                        is_inside: cython.bint = (
                            0 <= plane + k // 3 - 1 < layout.shape[0] and 0 <= row + k % 3 - 1 < layout.shape[1]
                        )
                        row_distances[k] = is_inside * ((k // 3 - 1) * layout.shape[1] + k % 3 - 1) * layout.shape[2]
                column: Index = index + column_offset
                out[spans.labels[i]] += _compute_euler_contribution(
                    classes + row_origin + column, column > 0, row_distances, layout.is_full
                )
                index += width


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_euler_contribution(
    cell: cython.pointer[Item], has_previous: Index, row_distances: Indices, is_full: cython.bint
) -> Index:
    """Return the alternating count of the intervals that start at `cell`.

    `row_distances` has the index distance to each of the 3×3 rows, or 0 for a row outside the array.
    """
    if has_previous and cell[-has_previous] == cell[0]:  # the cell continues a run
        return 0
    is_counted = cython.declare(Index[9])  # whether a row permits the interval to be counted at this run
    k: Index
    for k in range(9):
        is_counted[k] = is_full
        if row_distances[k]:
            is_member: Index = cell[row_distances[k]] == cell[0]
            is_previous_member: Index = has_previous & (cell[row_distances[k] - has_previous] == cell[0])
            is_later_row: Index = k > 4
            if is_full:
                is_counted[k] = (1 - is_previous_member) & ((1 - is_member) | is_later_row)
            else:
                is_counted[k] = is_member & (is_previous_member | is_later_row)
    return (
        1
        - (is_counted[1] + is_counted[3] + is_counted[5] + is_counted[7])
        + (is_counted[0] & is_counted[1] & is_counted[3])
        + (is_counted[2] & is_counted[1] & is_counted[5])
        + (is_counted[6] & is_counted[7] & is_counted[3])
        + (is_counted[8] & is_counted[7] & is_counted[5])
    )
