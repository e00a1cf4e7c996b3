"""Divides the domain of a watershed into spans, so that its kernels vectorise and threads can share the work.

A span is up to SPAN_CELLS consecutive cells of a row that have the same steps to their neighbours. It may include cells
outside the domain. Kernels take a uint32 array with a row per span. They always read SPAN_CELLS values, since a loop of
constant length stays in registers, and discard the surplus results.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ONE,
    Byte,
    Bytes,
    Index,
    Run,
    RunArray,
    Word,
    Words,
    count_trailing_zeros,
    find_highest_bit,
    pack_32_flags,
)
from cython.cimports.gridwave.kernels.flooding.constants import SPAN_CELLS
from cython.cimports.libc.string import memcpy, memset
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.flooding.watershed_image import Priority, WatershedImage

Span = cython.struct(start=Run, length=Run)
Spans = cython.typedef(cython.pointer[Span])


def list_spans(image: WatershedImage, first_row: Index, stop_row: Index) -> ndarray:
    """Return the spans of the rows from `first_row` to `stop_row`, for neighbourhoods within that of `image`."""
    row_length, reach = image.sizes[image.ndim - 1], image.reach[image.ndim - 1]
    span_array = empty(((stop_row - first_row) * (row_length // SPAN_CELLS + 2 * reach + 1), 2), "u4")
    spans = cython.cast(Spans, get_address(span_array))
    span_count: Index = 0
    bits: Word
    row: Index
    with cython.nogil:
        for row in range(first_row, stop_row):
            start, stop = row * row_length, (row + 1) * row_length
            while start < stop:
                is_row_end: cython.bint = start < row * row_length + reach or start >= stop - reach
                length: Index = 1 if is_row_end else min(stop - reach - start, SPAN_CELLS)
                if image.is_32_bit:
                    bits = _find_domain_cells(cython.cast(RunArray, image.priorities), start, length, image.size)
                else:
                    bits = _find_domain_cells(cython.cast(Words, image.priorities), start, length, image.size)
                if bits & 1:
                    spans[span_count] = Span(start, find_highest_bit(bits) + 1)
                    span_count += 1
                    start += length
                else:
                    start += count_trailing_zeros(bits | ONE << length)
    return span_array[:span_count].copy()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_domain_cells(priorities: cython.pointer[Priority], start: Index, length: Index, size: Index) -> Word:
    """Return a bit for each of `length` cells from `start`, set if it is in the domain."""
    flags = cython.declare(Byte[SPAN_CELLS])
    buffer = cython.declare(Word[SPAN_CELLS])
    span_priorities: cython.pointer[Priority] = read_priorities(priorities, start, size, buffer)
    i: Index
    for i in range(SPAN_CELLS):
        flags[i] = -cython.cast(cython.int, span_priorities[i] != 0)
    return pack_span_flags(flags, length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pack_span_flags(flags: Bytes, length: Index) -> Word:
    """Return a bit for each of the first `length` flags, which are 0 or 255."""
    return pack_32_flags(flags) & (ONE << length) - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def append_cells(start: Index, bits: Word, cells: RunArray, cell_count: Index) -> Index:
    """Append `start + i` to `cells` for each set bit `i`, and return the new `cell_count`."""
    while bits:
        cells[cell_count] = start + count_trailing_zeros(bits)
        cell_count += 1
        bits &= bits - 1
    return cell_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_items(items: cython.p_void, item_size: Index, start: Index, size: Index, buffer: Words) -> cython.p_void:
    """Return a pointer to SPAN_CELLS of the `size` items, from `start`. At their end, it is a copy in `buffer`."""
    first_item = cython.cast(Bytes, items) + start * item_size
    if start + SPAN_CELLS <= size:
        return first_item
    memset(buffer, 0, SPAN_CELLS * item_size)
    return memcpy(buffer, first_item, (size - start) * item_size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_span(values: RunArray, start: Index, size: Index, buffer: Words) -> RunArray:
    return cython.cast(RunArray, _read_items(values, cython.sizeof(Run), start, size, buffer))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_priorities(
    priorities: cython.pointer[Priority], start: Index, size: Index, buffer: Words
) -> cython.pointer[Priority]:
    return cython.cast("Priority*", _read_items(priorities, cython.sizeof(priorities[0]), start, size, buffer))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_neighbour_priorities(
    priorities: cython.pointer[Priority], image: WatershedImage, start: Index, step: Index, buffer: Words
) -> cython.pointer[Priority]:
    """Return the priorities of the neighbours at `step` from the span at `start`, with 0 for those of another class."""
    class_buffer = cython.declare(Word[SPAN_CELLS])
    neighbour_class_buffer = cython.declare(Word[SPAN_CELLS])
    neighbours: cython.pointer[Priority] = read_priorities(priorities, start + step, image.size, buffer)
    i: Index
    if not image.classes:
        return neighbours
    classes = read_span(image.classes, start, image.size, class_buffer)
    neighbour_classes = read_span(image.classes, start + step, image.size, neighbour_class_buffer)
    masked: cython.pointer[Priority] = cython.cast("Priority*", buffer)
    for i in range(SPAN_CELLS):
        is_same_class: Priority = classes[i] == neighbour_classes[i]
        masked[i] = neighbours[i] & -is_same_class
    return masked
