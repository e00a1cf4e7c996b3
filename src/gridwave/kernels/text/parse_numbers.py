"""Tokenizes delimited text and parses its numbers in one pass.

Decimals use Clinger's fast path ("How to Read Floating Point Numbers Accurately", PLDI 1990): a significand of up to
15 digits and a power of ten up to 10**22 are both exact in float64, so one multiplication or division rounds correctly.
Longer decimals are passed to `float`, and all other tokens to a callback.
"""

from collections.abc import Callable

import cython
from cython.cimports.gridwave.kernels.common.machine import Byte, Bytes, Index, Int64s
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.common.memory import get_address

_MAX_EXACT_DIGITS = cython.declare(Index, 15)
_MAX_EXACT_EXPONENT = cython.declare(Index, 22)
_INTEGER_LIMIT = cython.declare(cython.double, 1e15)
_POWERS_OF_TEN = cython.declare(cython.double[23])
_POWERS_OF_TEN = [float(10**exponent) for exponent in map(int, range(_MAX_EXACT_EXPONENT + 1))]

OutputBuffer = cython.struct(integers=Int64s, floats=cython.p_double, count=Index, is_float=cython.bint)


def parse_cells(
    text: bytes,
    separator: Byte,
    values: object,
    missing: object,
    widths: object,
    parse_fallback: Callable[[bytes, int], int | float | None],
) -> bool:
    """Parse newline-terminated rows. Return True if `values` now holds float64, or False if it holds int64.

    Args:
        text: The rows.
        separator: The cell separator. A space denotes any run of spaces and tabs.
        values: Receives the cell values.
        missing: A zeroed boolean array that receives the missing-value mask.
        widths: Receives the cell count of each row.
        parse_fallback: Parses any other token, given with its row index. It returns None for a missing value.
    """
    start = cython.cast(Bytes, get_address(text))
    output = OutputBuffer(
        cython.cast(Int64s, get_address(values)), cython.cast(cython.p_double, get_address(values)), 0, False
    )
    is_missing, line_widths = cython.cast(Bytes, get_address(missing)), cython.cast(Int64s, get_address(widths))
    cursor, end = start, start + len(text)
    line_index: Index = 0
    line_start: Index = 0
    while cursor < end:
        cursor = _skip_whitespace(cursor, separator)
        stop = _parse_short_number(cursor, separator, cython.address(output))
        if not stop:
            stop = _find_cell_end(cursor, separator)
            cell = text[cursor - start : stop - start]
            number: object = None
            if _is_long_decimal(cursor, stop):
                number = float(cell)
            elif cell:
                number = parse_fallback(cell, line_index)
            is_missing[output.count] = number is None
            if isinstance(number, float):
                _append_float(cython.address(output), number)
            else:
                _append_integer(cython.address(output), 0 if number is None else number)
        cursor = _skip_whitespace(stop, separator)
        if cursor[0] == ord("\n"):
            line_widths[line_index], line_start = output.count - line_start, output.count
            line_index, cursor = line_index + 1, cursor + 1
        elif separator != ord(" "):
            cursor += 1
    return bool(output.is_float)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_whitespace(cursor: Bytes, separator: Byte) -> Bytes:
    while cursor[0] == ord(" ") or (cursor[0] == ord("\t") and separator != ord("\t")):
        cursor += 1
    return cursor


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_cell_delimiter(character: Byte, separator: Byte) -> cython.bint:
    return character == separator or character == ord("\n") or (character == ord("\t") and separator == ord(" "))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_cell_end(cursor: Bytes, separator: Byte) -> Bytes:
    """Return the address of the first newline or unquoted separator."""
    is_quoted: cython.bint = False
    while cursor[0] != ord("\n") and (is_quoted or not _is_cell_delimiter(cursor[0], separator)):
        is_quoted ^= cursor[0] == ord('"')
        cursor += 1
    return cursor


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append_integer(output: cython.pointer[OutputBuffer], number: int64_t) -> cython.void:
    if output.is_float:
        output.floats[output.count] = cython.cast(cython.double, number)
    else:
        output.integers[output.count] = number
    output.count += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append_float(output: cython.pointer[OutputBuffer], number: cython.double) -> cython.void:
    """Append `number`. The first float converts all earlier integers in place."""
    index: Index
    if not output.is_float:
        output.is_float = True
        for index in range(output.count):
            output.floats[index] = cython.cast(cython.double, output.integers[index])
    output.floats[output.count] = number
    output.count += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_digit(cursor: Bytes) -> Byte:
    """Return the value of a decimal digit, or a value above 9 for any other character."""
    return cursor[0] - ord("0")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _parse_short_number(cursor: Bytes, separator: Byte, output: cython.pointer[OutputBuffer]) -> Bytes:
    """Append a number such as 12, "-3", 0.25 or 1.5e+02 and return its end. Return NULL for any other token."""
    is_quoted: cython.bint = cursor[0] == ord('"')
    cursor += is_quoted
    sign: int64_t = -1 if cursor[0] == ord("-") else 1
    cursor += sign < 0
    first_digit = cursor
    significand: int64_t = 0
    while _get_digit(cursor) < 10 and cursor - first_digit < _MAX_EXACT_DIGITS:
        significand, cursor = 10 * significand + _get_digit(cursor), cursor + 1
    if cursor == first_digit:
        return cython.NULL
    if not is_quoted and _is_cell_delimiter(cursor[0], separator):
        _append_integer(output, sign * significand)
        return cursor
    exponent: Index = 0
    if cursor[0] == ord(".") or (cursor[0] == ord(",") and separator == ord(";")):
        cursor += 1
        while _get_digit(cursor) < 10 and cursor - first_digit <= _MAX_EXACT_DIGITS:
            significand, exponent, cursor = 10 * significand + _get_digit(cursor), exponent - 1, cursor + 1
        while cursor[0] == ord("0"):
            cursor += 1
    if (
        cursor[0] == ord("e")
        and (cursor[1] == ord("+") or cursor[1] == ord("-"))
        and _get_digit(cursor + 2) < 10
        and _get_digit(cursor + 3) < 10
    ):
        exponent += (10 * _get_digit(cursor + 2) + _get_digit(cursor + 3)) * (1 if cursor[1] == ord("+") else -1)
        cursor += 4
    if (is_quoted and cursor[0] != ord('"')) or not _is_cell_delimiter(cursor[is_quoted], separator):
        return cython.NULL
    if not -_MAX_EXACT_EXPONENT <= exponent <= _MAX_EXACT_EXPONENT:
        return cython.NULL
    number = (
        sign * significand / _POWERS_OF_TEN[-exponent]
        if exponent < 0
        else sign * significand * _POWERS_OF_TEN[exponent]
    )
    if not output.is_float and -_INTEGER_LIMIT < number < _INTEGER_LIMIT and number == cython.cast(int64_t, number):
        _append_integer(output, cython.cast(int64_t, number))
    else:
        _append_float(output, number)
    return cursor + is_quoted


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_digits(cursor: Bytes) -> Bytes:
    while _get_digit(cursor) < 10:
        cursor += 1
    return cursor


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_long_decimal(cursor: Bytes, stop: Bytes) -> cython.bint:
    """Return whether the token is a decimal that `float` accepts, such as -0.12345678901234567e-05."""
    cursor += cursor[0] == ord("-")
    point = _skip_digits(cursor)
    if point == cursor or point[0] != ord("."):
        return False
    cursor = _skip_digits(point + 1)
    if cursor[0] == ord("e") and (cursor[1] == ord("+") or cursor[1] == ord("-")) and _get_digit(cursor + 2) < 10:
        cursor = _skip_digits(cursor + 2)
    return cursor == stop
