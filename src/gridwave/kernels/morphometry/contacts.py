"""The region adjacency graph, from bitsets that compare 64 cells with their neighbours at a time.

Consecutive contacts of a row between the same two values form a run, which takes one hash table update.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    BLOCK_CELLS,
    BLOCK_WORDS,
    EQUALS_PREVIOUS,
    IS_FOREGROUND,
    Index,
    Indices,
    Int64s,
    PerAxis,
    Word,
    Words,
    count_trailing_zeros,
)
from numpy import full, ndarray, zeros

from gridwave.kernels.common.bits import load_shifted_word
from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.common.predicates import write_predicate_mask
from gridwave.kernels.morphometry.pair_table import PairTable, export_pairs, insert_pair, load_key, sum_run_weights

# `foreground` and `equals_previous` are bitsets over all cells.
ContactImage = cython.struct(
    cells=cython.p_void, type_code=cython.int, cell_count=Index, foreground=Words, equals_previous=Words
)

# The cells from `start` to `stop`, whose neighbours are `step` cells further. `face_axis` is -1 for a diagonal step.
# `weights` points to the weight of the first cell's face, or is NULL for weights of 1.
ContactRow = cython.struct(start=Index, stop=Index, step=Index, face_axis=Index, weights=Int64s, weight_stride=Index)


def count_contacts(
    cells: object,
    type_code: cython.int,
    background: bytes,
    window: object,
    offsets: object,
    face_axes: object,
    weights: object,
    weight_layouts: object,
) -> ndarray:
    """Return a row for each pair of foreground values in contact: the pair, its face count and its weight per axis.

    The cells from `window[0]` to `window[1]` are compared with their neighbours at `offsets`. `face_axes` holds the
    axis of each offset, or -1 if it is diagonal. Row `axis` of `weight_layouts` holds the strides, and then the first
    index, of that axis's `weights` in the window. If both are None, weights are 1. An empty `background` is no value.
    """
    ndim: Index = cells.ndim
    table: PairTable = PairTable(ndim)
    image = cython.declare(ContactImage)
    image.cells, image.type_code, image.cell_count = get_address(cells), type_code, cells.size
    word_count = cells.size // 64 + 2
    foreground, equals_previous = full(word_count, ALL_BITS, "u8"), zeros(word_count, "u8")
    image.foreground = cython.cast(Words, get_address(foreground))
    image.equals_previous = cython.cast(Words, get_address(equals_previous))
    background_value = get_address(background) if background else cython.NULL
    starts = cython.cast(Indices, get_address(window))
    stops = starts + ndim
    offset_rows, offset_axes = cython.cast(Indices, get_address(offsets)), cython.cast(Indices, get_address(face_axes))
    weight_values = cython.cast(Int64s, get_optional_address(weights))
    layouts = cython.cast(Indices, get_optional_address(weight_layouts))
    offset_count: Index = len(offsets)
    shape = cython.declare(PerAxis)
    position = cython.declare(PerAxis)
    row = cython.declare(ContactRow)
    last: Index = ndim - 1
    axis: Index
    k: Index
    for axis in range(ndim):
        shape[axis], position[axis] = cells.shape[axis], starts[axis]
    with cython.nogil:
        _write_contact_bitsets(cython.address(image), background_value)
        while True:
            for k in range(offset_count):
                offset = offset_rows + k * ndim
                position[last] = max(starts[last], -offset[last])
                row.start, row.step, row.face_axis, row.weights = 0, 0, offset_axes[k], cython.NULL
                is_inside: cython.bint = True
                for axis in range(ndim):
                    row.start = row.start * shape[axis] + position[axis]
                    row.step = row.step * shape[axis] + offset[axis]
                    is_inside &= 0 <= position[axis] + offset[axis] < shape[axis]
                if not is_inside:
                    continue
                row.stop = row.start + min(stops[last], shape[last] - offset[last]) - position[last]
                if weight_values and row.face_axis >= 0:
                    layout = layouts + row.face_axis * (ndim + 1)
                    row.weights, row.weight_stride = weight_values + layout[ndim], layout[last]
                    for axis in range(ndim):
                        row.weights += (position[axis] - starts[axis]) * layout[axis]
                _add_row_contacts(table, image, row)
            axis = last - 1
            while axis >= 0 and position[axis] + 1 == stops[axis]:
                position[axis] = starts[axis]
                axis -= 1
            if axis < 0:
                break
            position[axis] += 1
    return export_pairs(table)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_contact_bitsets(image: cython.pointer[ContactImage], background: cython.p_void) -> cython.void:
    """Write both bitsets block by block, so that the second reads the cells from the cache."""
    block: Index
    for block in range((image.cell_count + BLOCK_CELLS - 1) // BLOCK_CELLS):
        start: Index = block * BLOCK_CELLS
        stop: Index = min(start + BLOCK_CELLS, image.cell_count)
        words = image.equals_previous + block * BLOCK_WORDS
        write_predicate_mask(image.cells, image.type_code, EQUALS_PREVIOUS, cython.NULL, 1, start, stop, words)
        if background:
            words = image.foreground + block * BLOCK_WORDS
            write_predicate_mask(image.cells, image.type_code, IS_FOREGROUND, background, 0, start, stop, words)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load_pair_bits(bitset: Words, cell: Index, neighbour: Index) -> Word:
    """Return the AND of the 64 bits from `cell` and the 64 bits from `neighbour`."""
    cell_bits = load_shifted_word(bitset + (cell >> 6), cell & 63)
    return cell_bits & load_shifted_word(bitset + (neighbour >> 6), neighbour & 63)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _add_row_contacts(table: PairTable, image: ContactImage, row: ContactRow) -> cython.int:
    """Add the contacts between the cells of `row` and their neighbours to `table`."""
    item_size: Index = max(image.type_code, -image.type_code)
    lookback: Index = max(row.step, -row.step)
    equal_bits: Word = 0
    totals: Words = cython.NULL
    start: Index
    for start in range(row.start, row.stop, 64):
        contacts: Word = _load_pair_bits(image.foreground, start, start + row.step)
        contacts &= ALL_BITS >> max(start + 64 - row.stop, 0)
        if not contacts:
            continue
        later: Index = start + max(row.step, 0)
        if lookback == 1:
            equal_bits = load_shifted_word(image.equals_previous + (later >> 6), later & 63)
        else:
            stop: Index = min(later + 64, image.cell_count)
            out = cython.address(equal_bits)
            write_predicate_mask(image.cells, image.type_code, EQUALS_PREVIOUS, cython.NULL, lookback, later, stop, out)
        contacts &= ~equal_bits
        continuations: Word = contacts & contacts << 1 & _load_pair_bits(image.equals_previous, start, start + row.step)
        run_starts: Word = contacts & ~continuations
        while run_starts:
            bit = count_trailing_zeros(run_starts)
            run_starts &= run_starts - 1
            key = load_key(image.cells, item_size, start + bit)
            neighbour_key = load_key(image.cells, item_size, start + bit + row.step)
            insert_pair(table, min(key, neighbour_key), max(key, neighbour_key), cython.address(totals))
            if row.face_axis >= 0:
                length: Index = 1 + count_trailing_zeros(~(continuations >> bit >> 1))
                weight: Word = length
                if row.weights:
                    weight = sum_run_weights(row.weights, row.weight_stride, start + bit - row.start, length)
                totals[0] += length
                totals[1 + row.face_axis] += weight
    return 0
