"""Parses programming contest input: several test cases, or one case with a square or 3D size line.

2          the number of cases (optional)
2 3        a size line: one integer for a square, two for a 2D grid, three for a 3D grid
S.#
..E
0 0 1 2    a coordinate line, below or above the rows (optional)
1 2
SE
0 0        a terminator (optional)
"""

import math
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gridwave.core.errors import GridError
from gridwave.io.formats.text.layout import (
    DeclaredSize,
    ParsedGrid,
    get_block_heights,
    infer_line_count,
    make_ambiguous_size_error,
)
from gridwave.io.formats.text.tokens import (
    COORDINATE_COUNT,
    MAX_SIZE_LENGTH,
    Line,
    estimate_width,
    has_digits,
    parse_integers,
)
lazy from gridwave.io.formats.text import numeric_rows, symbol_rows

_SIZE_LINE_CACHE_SIZE = 1024

_parse_integers = lru_cache(_SIZE_LINE_CACHE_SIZE)(parse_integers)  # Size lines repeat.


class Case(NamedTuple):
    """The unparsed rows of one test case, with its declared shape and endpoints."""

    size_line: Line
    shape: tuple[int, ...]
    lines: list[Line]
    endpoints: tuple[int, ...]


def find_cases(lines: list[Line], *, header: bool | None, layers: bool | None) -> list[Case]:
    """Split non-empty `lines` into test cases. Return an empty list if they are not contest input."""
    first_values = _parse_integers(lines[0].text)
    value_count = len(first_values)
    is_table = all(estimate_width(line.text) == value_count and has_digits(line.text) for line in lines)
    if is_table and (header is False or value_count == 1 or (value_count == 3 and not (header or layers))):
        return []
    cases, remainder = _scan_cases(lines)
    if remainder and value_count == 1:  # The first line may be the number of cases.
        counted_cases, counted_remainder = _scan_cases(lines[1:])
        if len(counted_cases) > len(cases) or (counted_cases and not counted_remainder):
            cases, remainder = counted_cases, counted_remainder
            if not remainder and len(cases) != first_values[0]:
                if all(line.is_digit_string for line in lines):
                    return []  # Packed digits with one short row.
                raise GridError(f"line {lines[0].number} declares {first_values[0]} cases, but {len(cases)} follow.")
    if remainder and len(cases) > 1 and not is_table:
        raise GridError(
            f"line {remainder[0].number} should be the size of case {len(cases) + 1}, followed by rows of that size. "
            "Correct this line or the previous case."
        )
    if remainder:
        return []
    if is_table and len(cases) == 1 and value_count == 2 and header is None:
        raise make_ambiguous_size_error(lines[0])  # The terminator may also be the last row.
    if layers is False:
        return [case._replace(shape=(math.prod(case.shape[:-1]), case.shape[-1])) for case in cases]
    return cases


def _scan_cases(lines: list[Line]) -> tuple[list[Case], list[Line]]:
    """Return the consecutive cases at the start of `lines`, and the remaining lines other than a terminator."""
    cases, index, size_length = [], 0, len(_parse_integers(lines[0].text))
    while size_length <= MAX_SIZE_LENGTH and index < len(lines) and (match := _match_case(lines, index, size_length)):
        case, index = match
        cases.append(case)
    if cases and index == len(lines) - 1 and _is_terminator(lines[-1], size_length):
        return cases, []
    return cases, lines[index:]


def _is_terminator(line: Line, size_length: int) -> bool:
    values = _parse_integers(line.text)
    return line.text.strip(' \t,;"') in ("0", "-1") or (len(values) == size_length > 1 and values[0] <= 0)


def _match_case(lines: list[Line], index: int, size_length: int) -> tuple[Case, int] | None:
    """Match a case whose size line, of `size_length` integers, is `lines[index]`. Return it and the next index."""
    size = _parse_integers(lines[index].text)
    if len(size) != size_length or min(size, default=0) < 1 or index + 1 == len(lines):
        return None
    endpoints, start = _match_endpoints(lines, index + 1)
    if start == len(lines) or (endpoints and has_digits(lines[start].text) and _may_be_row(lines[index + 1], size)):
        endpoints, start = (), index + 1
    if size_length == 3:
        line_count = math.prod(size) // max(1, estimate_width(lines[start].text))
        shape = _infer_volume_shape(size, lines[start : start + line_count])
        height = shape[0] * shape[1]
    else:
        height = infer_line_count(size[0], size[-1], lines[start].text)
        shape = (size[-1], size[0]) if height == size[-1] else (size[0], size[-1])
    stop = start + height
    if not height or stop > len(lines):
        return None
    rows, width = lines[start:stop], math.prod(shape) // height
    if not (_matches_width(rows[0].text, width) and _matches_width(rows[-1].text, width)):
        return None
    if not endpoints and size_length < MAX_SIZE_LENGTH and stop < len(lines):
        values, next_index = _match_endpoints(lines, stop)
        # Two lines of two integers may also be the size line and the first row of the next case.
        may_be_case = next_index > stop + 1 and size_length == 2 and 2 in values[:2] and 0 not in values[:2]
        if not (may_be_case and has_digits(rows[-1].text) and (next_index < len(lines) or 1 in values[:2])):
            endpoints, stop = values, next_index
    return Case(lines[index], shape, rows, endpoints), stop


def _match_endpoints(lines: list[Line], index: int) -> tuple[tuple[int, ...], int]:
    """Match four integers on one or two lines from `index`. Return them, or an empty tuple, and the next index."""
    first = _parse_integers(lines[index].text)
    if len(first) == 2 and index + 1 < len(lines) and len(second := _parse_integers(lines[index + 1].text)) == 2:
        return first + second, index + 2
    return (first, index + 1) if len(first) == COORDINATE_COUNT else ((), index)


def _may_be_row(line: Line, size: tuple[int, ...]) -> bool:
    return estimate_width(line.text) in (*size, size[0] * size[-1])


def _matches_width(row: str, width: int) -> bool:
    """Return whether `row` can have `width` cells, allowing for stripped trailing spaces and separating spaces."""
    if estimate_width(row) == width or width == 1:
        return True
    return not has_digits(row) and (len(row.rstrip()) <= width or len(row.split()) == width)


def _infer_volume_shape(size: tuple[int, ...], lines: list[Line]) -> tuple[int, ...]:
    """Order `size` as (layers, rows, columns), using blank lines or else the row width. Return zeros on a mismatch."""
    if lines:
        width, heights = estimate_width(lines[0].text), get_block_heights(lines)
        block_shape = (len(heights), heights[0], width)
        if len(heights) > 1 and sorted(block_shape) == sorted(size):
            return block_shape
        if width in (size[-1], size[0]):
            return size if width == size[-1] else size[::-1]
    return 0, 0, 0


def parse_cases(cases: list[Case], lines: list[Line], *, is_numeric: bool) -> list[ParsedGrid]:
    """Parse `lines`, the rows of all `cases`, in one pass if every row has its declared width, or else case by case."""
    parse_rows = numeric_rows.parse_rows if is_numeric else symbol_rows.parse_rows
    widths: list[int] = []
    for case in cases:
        widths += [math.prod(case.shape) // len(case.lines)] * len(case.lines)
    with suppress(GridError):  # Parsing case by case gives a more specific error.
        rows = parse_rows(lines, None)
        if rows.widths == widths:
            grids, stop = [], 0
            for case in cases:
                start, stop = stop, stop + math.prod(case.shape)
                grids.append(ParsedGrid(rows.cells[start:stop].reshape(case.shape), not is_numeric, case.endpoints))
            return grids
    grids = []
    for case in cases:
        size = DeclaredSize(case.size_line.number, math.prod(case.shape[:-1]), case.shape[-1])
        values = parse_rows(case.lines, size).to_array(size).reshape(case.shape)
        grids.append(ParsedGrid(values, not is_numeric, case.endpoints))
    return grids
