"""Vectorised evaluation of a predicate on the cells of a flat grid, into a bitset.

Cell `i` is bit `i % 64` of word `i // 64`. `type_code` is the item size in bytes, negated for floats.
Signed integers are read as unsigned. machine.pxd defines the predicates.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    EQUALS_PREVIOUS,
    EQUALS_PREVIOUS_MASKED,
    IS_FOREGROUND,
    IS_IN_RANGE,
    Byte,
    Bytes,
    Index,
    Predicate,
    Word,
    Words,
    count_trailing_zeros,
    pack_flags,
    popcount,
)
from cython.cimports.libc.stdint import uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy

Cell = cython.fused_type(Byte, uint16_t, uint32_t, uint64_t, cython.float, cython.double, cython.longdouble)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_predicate(
    cell: cython.pointer[Cell], predicate: Predicate, low: Cell, high: Cell, lookback: Index
) -> cython.bint:
    value: Cell = cell[0]
    if predicate == EQUALS_PREVIOUS or predicate == EQUALS_PREVIOUS_MASKED:
        return value == cell[-lookback]
    if Cell is cython.float or Cell is cython.double or Cell is cython.longdouble:
        if predicate == IS_FOREGROUND:
            return (value != low) & (value == value)
        return (value >= low) & (value <= high)
    else:  # noqa: RET505 (Cython compiles one branch for each type)
        # Modular subtraction makes one unsigned comparison valid for signed and unsigned values.
        offset_from_low: Cell = value - low
        range_width: Cell = high - low
        return value != low if predicate == IS_FOREGROUND else offset_from_low <= range_width


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_full_word(
    cells: cython.pointer[Cell], predicate: Predicate, low: Cell, high: Cell, lookback: Index
) -> Word:
    """Evaluate 64 consecutive cells in a vectorisable loop."""
    flags = cython.declare(Byte[64])
    i: Index
    for i in range(64):
        flags[i] = 255 if _evaluate_predicate(cells + i, predicate, low, high, lookback) else 0
    return pack_flags(flags)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_selected_bits(
    cells: cython.pointer[Cell], predicate: Predicate, low: Cell, high: Cell, lookback: Index, selected_bits: Word
) -> Word:
    """Evaluate only the cells whose bits are set in `selected_bits`."""
    word: Word = 0
    while selected_bits:
        bit = count_trailing_zeros(selected_bits)
        word |= cython.cast(Word, _evaluate_predicate(cells + bit, predicate, low, high, lookback)) << bit
        selected_bits &= selected_bits - 1
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_mask_words(
    cells: cython.pointer[Cell],
    predicate: Predicate,
    low: Cell,
    high: Cell,
    lookback: Index,
    start: Index,
    stop: Index,
    words: Words,
) -> cython.void:
    """Write the bitset, with scalar evaluation for partial words and sparse masks."""
    word_start: Index
    for word_start in range(start, stop, 64):
        selected_bits: Word = words[0] if predicate == EQUALS_PREVIOUS_MASKED else ALL_BITS
        if word_start < lookback or word_start + 64 > stop:
            selected_bits &= (
                ALL_BITS << max(lookback - word_start, 0) & ALL_BITS >> max(word_start + 64 - stop, 0)
                if lookback < word_start + 64
                else 0
            )
            words[0] = _evaluate_selected_bits(cells + word_start, predicate, low, high, lookback, selected_bits)
        elif predicate == EQUALS_PREVIOUS_MASKED and popcount(selected_bits) <= cython.cast(Index, cython.sizeof(low)):
            words[0] = _evaluate_selected_bits(cells + word_start, predicate, low, high, lookback, selected_bits)
        else:
            words[0] = selected_bits & _evaluate_full_word(cells + word_start, predicate, low, high, lookback)
        words += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _dispatch_predicate(
    cells: cython.pointer[Cell],
    predicate: Predicate,
    operand: cython.p_void,
    lookback: Index,
    start: Index,
    stop: Index,
    words: Words,
) -> cython.void:
    """Pass `predicate` as a constant, so that the compiler specialises and vectorises a loop for each."""
    low: Cell = 0
    high: Cell = 0
    if predicate == IS_FOREGROUND:
        memcpy(cython.address(low), operand, cython.sizeof(low))
        _write_mask_words(cells, IS_FOREGROUND, low, high, 0, start, stop, words)
    elif predicate == IS_IN_RANGE:
        memcpy(cython.address(low), operand, cython.sizeof(low))
        memcpy(cython.address(high), cython.cast(Bytes, operand) + cython.sizeof(low), cython.sizeof(low))
        _write_mask_words(cells, IS_IN_RANGE, low, high, 0, start, stop, words)
    elif predicate == EQUALS_PREVIOUS:
        _write_mask_words(cells, EQUALS_PREVIOUS, low, high, lookback, start, stop, words)
    else:
        _write_mask_words(cells, EQUALS_PREVIOUS_MASKED, low, high, lookback, start, stop, words)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def write_predicate_mask(
    cells: cython.p_void,
    type_code: cython.int,
    predicate: Predicate,
    operand: cython.p_void,
    lookback: Index,
    start: Index,
    stop: Index,
    words: Words,
) -> cython.void:
    """Write one bit to `words` for each cell in [`start`, `stop`), set where `predicate` holds."""
    if type_code == 1:
        _dispatch_predicate(cython.cast(cython.pointer[Byte], cells), predicate, operand, lookback, start, stop, words)
    elif type_code == 2:
        _dispatch_predicate(
            cython.cast(cython.pointer[uint16_t], cells), predicate, operand, lookback, start, stop, words
        )
    elif type_code == 4:
        _dispatch_predicate(
            cython.cast(cython.pointer[uint32_t], cells), predicate, operand, lookback, start, stop, words
        )
    elif type_code == 8:
        _dispatch_predicate(
            cython.cast(cython.pointer[uint64_t], cells), predicate, operand, lookback, start, stop, words
        )
    elif type_code == -4:
        _dispatch_predicate(cython.cast(cython.p_float, cells), predicate, operand, lookback, start, stop, words)
    elif type_code == -8:
        _dispatch_predicate(cython.cast(cython.p_double, cells), predicate, operand, lookback, start, stop, words)
    else:
        _dispatch_predicate(cython.cast(cython.p_longdouble, cells), predicate, operand, lookback, start, stop, words)
