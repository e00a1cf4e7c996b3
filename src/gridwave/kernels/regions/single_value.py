"""Detects a binary image stored in a wider type: a grid whose nonzero cells all have the same value."""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    Bytes,
    Index,
    Item,
    RunArray,
    Word,
    Words,
)
from cython.cimports.libc.stdint import uint16_t

from gridwave.kernels.common.memory import get_address


def find_single_value_bits(grid: object, item_size: Index, start: Index, stop: Index) -> int | None:
    """Return the bit pattern of a strip's nonzero cells: 0 if there are none, and None if they differ.

    `item_size` is 1, 2, 4 or 8.
    """
    cells = get_address(grid)
    value_bits = cython.declare(Word)
    with cython.nogil:
        if item_size == 1:
            is_single = _has_single_value(cython.cast(Bytes, cells), start, stop, cython.address(value_bits))
        elif item_size == 2:
            is_single = _has_single_value(
                cython.cast(cython.pointer[uint16_t], cells), start, stop, cython.address(value_bits)
            )
        elif item_size == 4:
            is_single = _has_single_value(cython.cast(RunArray, cells), start, stop, cython.address(value_bits))
        else:
            is_single = _has_single_value(cython.cast(Words, cells), start, stop, cython.address(value_bits))
    return value_bits if is_single else None


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _has_single_value(cells: cython.pointer[Item], start: Index, stop: Index, value_bits: Words) -> cython.bint:
    """Return whether all nonzero cells of a range are equal. If so, `value_bits[0]` receives their value."""
    value: Item = 0
    differing_bits: Item = 0
    i: Index
    while start < stop and not differing_bits:
        block_stop = min(start + BLOCK_CELLS, stop)
        if not value:
            for i in range(start, block_stop):
                value |= cells[i]
        for i in range(start, block_stop):
            differing_bits |= 0 if cells[i] == value else cells[i]
        start = block_stop
    value_bits[0] = value
    return not differing_bits
