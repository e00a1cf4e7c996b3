"""Formats a numeric array as delimited text in one pass.

Integers, and floats with integer values, use repeated division by ten. Any other float takes one shortest round-trip
conversion by PyOS_double_to_string, CPython's interface to David Gay's dtoa, and so equals its `repr`.
"""

import cython
from cython.cimports.cpython.conversion import Py_DTSF_ADD_DOT_0, PyOS_double_to_string
from cython.cimports.cpython.mem import PyMem_Free
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Int64s, Word, Words
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, strlen
from numpy import empty

from gridwave.kernels.common.memory import get_address

_MAX_NUMBER_LENGTH = 24  # The length of -1.2345678901234567e-308.
_INTEGER_FORMAT_LIMIT = cython.declare(cython.double, 1e15)


def format_cells(
    cells: object,
    missing: object,
    *,
    separator: bytes,
    row_terminators: list[bytes],
    terminator_indices: object,
    missing_text: bytes,
    keep_point_zero: cython.bint,
) -> str:
    """Return the rows of `cells` as text.

    Args:
        cells: A C-contiguous 2D array of int64, uint64 or float64.
        missing: A C-contiguous boolean array of the same shape.
        separator: The text between the cells of a row.
        row_terminators: The texts that can follow a row.
        terminator_indices: A uint8 array with each row's index into `row_terminators`.
        missing_text: The text of a missing cell.
        keep_point_zero: Whether a float with an integer value ends in ".0".
    """
    row_count: Index = cells.shape[0]
    width: Index = cells.shape[1]
    if not width:
        return ""
    max_cell_length: Index = max(_MAX_NUMBER_LENGTH, len(missing_text)) + len(separator)
    buffer = empty(row_count * (width * max_cell_length + max(map(len, row_terminators))), "u1")
    start = cursor = cython.cast(Bytes, get_address(buffer))
    data, is_missing = get_address(cells), cython.cast(Bytes, get_address(missing))
    terminator_index = cython.cast(Bytes, get_address(terminator_indices))
    is_float: cython.bint = cells.dtype.kind == "f"
    is_signed: cython.bint = cells.dtype.kind == "i"
    separator_data: cython.p_char = separator
    separator_length: Index = len(separator)
    row: Index
    index: Index
    offset: Index
    for row in range(row_count):
        for index in range(row * width, (row + 1) * width):
            if is_missing[index]:
                cursor = _write_bytes(cursor, missing_text)
            elif is_float:
                cursor = _write_float(cursor, cython.cast(cython.p_double, data)[index], keep_point_zero)
            elif is_signed:
                cursor = _write_signed(cursor, cython.cast(Int64s, data)[index])
            else:
                cursor = _write_unsigned(cursor, cython.cast(Words, data)[index])
            for offset in range(separator_length):
                cursor[offset] = separator_data[offset]
            cursor += separator_length
        # The terminator overwrites the separator after the last cell.
        cursor = _write_bytes(cursor - separator_length, row_terminators[terminator_index[row]])
    return start[: cursor - start].decode("ascii")


# Each of these functions writes at `cursor` and returns the end of its output.


@cython.cfunc
@cython.inline
def _write_bytes(cursor: Bytes, text: bytes) -> Bytes:
    memcpy(cursor, cython.cast(cython.p_char, text), len(text))
    return cursor + len(text)


@cython.cfunc
@cython.inline
def _write_float(cursor: Bytes, number: cython.double, keep_point_zero: cython.bint) -> Bytes:
    """Write the shortest decimal that parses back to `number`."""
    if -_INTEGER_FORMAT_LIMIT < number < _INTEGER_FORMAT_LIMIT and number == cython.cast(int64_t, number):
        cursor = _write_signed(cursor, cython.cast(int64_t, number))
        return _write_bytes(cursor, b".0") if keep_point_zero else cursor
    text: cython.p_char = PyOS_double_to_string(number, ord("r"), 0, Py_DTSF_ADD_DOT_0, cython.NULL)
    length: Index = strlen(text)
    memcpy(cursor, text, length)
    PyMem_Free(text)
    return cursor + length


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _write_signed(cursor: Bytes, number: int64_t) -> Bytes:
    bits = cython.cast(Word, number)
    if number >= 0:
        return _write_unsigned(cursor, bits)
    cursor[0] = ord("-")
    return _write_unsigned(cursor + 1, ~bits + 1)  # Unsigned negation is also defined for -2**63.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _write_unsigned(cursor: Bytes, number: Word) -> Bytes:
    """Count the decimal digits of `number`, then write them from right to left."""
    end = cursor + 1
    quotient: Word = number // 10
    while quotient:
        end, quotient = end + 1, quotient // 10
    digit = end
    while digit > cursor:
        digit -= 1
        digit[0], number = ord("0") + number % 10, number // 10
    return end
