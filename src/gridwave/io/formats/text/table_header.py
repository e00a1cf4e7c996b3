"""Parses the lines above a numeric table: titles, column names and ESRI header fields."""

import re
from itertools import pairwise
from typing import NamedTuple

from gridwave.core.errors import GridError
from gridwave.io.formats.text.layout import DeclaredSize
from gridwave.io.formats.text.tokens import (
    Line,
    detect_separator,
    is_number,
    parse_integers,
    parse_number,
    split_cells,
)

_ESRI_FIELD = re.compile(
    r"\s*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|d[xy]|nodata_value)\s+(\S+)\s*", re.IGNORECASE
)
_MAX_ROW_LABEL_LENGTH = 200
# A shorter column of data is often sorted by chance.
_MIN_SORTED_INDEX_LENGTH = 6
_MIN_RANGE_HEADER_LENGTH = 3  # a first row of only 0, 1 is data


class TableHeader(NamedTuple):
    """The fields of an ESRI header, and whether the first column holds row labels."""

    esri_fields: dict[str, int | float | None]
    has_index: bool

    @property
    def size(self) -> DeclaredSize | None:
        row_count, column_count = self.esri_fields.get("nrows"), self.esri_fields.get("ncols")
        if isinstance(row_count, int) and isinstance(column_count, int):
            return DeclaredSize(1, row_count, column_count)
        return None

    @property
    def no_data(self) -> float | None:
        return self.esri_fields.get("nodata_value")


def split_header(lines: list[Line], *, header: bool | None) -> tuple[TableHeader, list[Line]]:
    """Return the header and the lines below it. `header` resolves ambiguous column names and row labels."""
    separator = detect_separator(lines[-1].text)
    width = len(split_cells(lines[-1].text, separator))
    esri_fields: dict[str, int | float | None] = {}
    names: list[str] = []
    start = 0
    for index, line in enumerate(lines[:-1]):
        if match := _ESRI_FIELD.fullmatch(line.text):
            esri_fields[match[1].lower()] = parse_number(match[2], f"line {line.number}")
        elif line.is_empty_row:
            if 0 < start == index:  # An empty row directly below a title is part of the header.
                start += 1
            continue
        elif _is_title_or_names(line.text, separator, width):
            names = split_cells(line.text, separator)
        else:
            break
        start = index + 1
    lines = lines[start:]
    if header is False and names and len(names) == width and names[0] == "":
        names = []
    has_names = len(names) in (width, width - 1)
    if not has_names and not esri_fields and _has_numeric_names(lines, separator, width, header=header):
        names, lines = split_cells(lines[0].text, separator), lines[1:]
    return TableHeader(esri_fields, _has_index(names, lines, separator, width, header=header)), lines


def _is_title_or_names(text: str, separator: str, width: int) -> bool:
    """Return whether a line above a table of `width` columns is text rather than a row of data."""
    cells = [cell for cell in split_cells(text, separator) if cell]
    if all(map(is_number, cells)):
        return False
    if width == 1:
        is_mostly_digits = 2 * sum(map(str.isdigit, text)) > len(text.strip())
        return not is_mostly_digits and not all(map(is_number, split_cells(text, detect_separator(text))))
    number_count = sum(map(is_number, cells))
    if len(cells) == width:
        if width > 2 and len(cells[0]) > 1 and cells[0].isidentifier() and _is_default_index(cells[1:]):
            return True  # An index name followed by default column names, as in `row,0,1,2`.
        # A full-width line is a data row with a typo unless most of its cells are non-numeric.
        return 2 * number_count < width and any(map(str.isalpha, text))
    words = re.findall(r'[^\s,;"]+', text)
    is_mostly_words = bool(words) and 2 * sum(map(is_number, words)) <= len(words)
    return text.startswith("#") or (is_mostly_words and 2 * number_count <= len(cells))


def _get_first_column(lines: list[Line], separator: str) -> list[str]:
    rows = (split_cells(line.text[:_MAX_ROW_LABEL_LENGTH], separator) for line in lines if not line.is_empty_row)
    return [row[0] if row else "" for row in rows]


def _is_range(cells: list[str], start: int) -> bool:
    return cells == list(map(str, range(start, start + len(cells))))


def _is_default_index(cells: list[str]) -> bool:
    """Return whether `cells` are consecutive integers from 0, as in pandas, or from 1, as in R."""
    return _is_range(cells, 0) or _is_range(cells, 1)


def _get_monotonic_steps(cells: list[str]) -> list[float] | None:
    """Return the differences between consecutive cells, or None unless they are strictly monotonic numbers."""
    try:
        steps = [round(second - first, 9) for first, second in pairwise(map(float, cells))]
    except ValueError:
        return None
    return steps if all(step > 0 for step in steps) or all(step < 0 for step in steps) else None


def _has_numeric_names(lines: list[Line], separator: str, width: int, *, header: bool | None) -> bool:
    """Return whether a numeric first line holds column names. Raise GridError if that is ambiguous."""
    if len(lines) < 2 or len(parse_integers(lines[0].text)) == 2:  # Two integers may be a size line.
        return False
    if header is not None:
        return header
    cells = split_cells(lines[0].text, separator)
    if len(cells) == width - 1 and _is_range(cells, 0):
        return _is_range(_get_first_column(lines[1:], separator), 0)  # The output of print(data_frame).
    if len(cells) == width > 1 and cells[0] == "" and _get_monotonic_steps(cells[1:]) is not None:
        labels = _get_first_column(lines[1:], separator)
        if not all(labels) or len(set(labels)) < len(labels):
            return False
        is_binary = {*cells[1:], *labels} <= {"0", "1"}
        has_default_labels = _is_default_index(cells[1:]) and _is_default_index(labels) and not is_binary
        if has_default_labels or not any(map(is_number, labels)):
            return True
        raise GridError(
            f"line {lines[0].number} starts with an empty cell, so it may be column names above an index column, as "
            "pandas writes them, or a row with a missing value. Pass `header=True` or `header=False`.",
            parameter="header",
        )
    if len(cells) > _MIN_RANGE_HEADER_LENGTH and not cells[-1]:
        cells.pop()
    if len(cells) >= _MIN_RANGE_HEADER_LENGTH and separator != " " and _is_range(cells, 0):
        raise GridError(
            f"line {lines[0].number} is the sequence 0, 1, 2…, so it may be column names or the first row. "
            "Pass `header=True` or `header=False`.",
            parameter="header",
        )
    return False


def _has_index(names: list[str], lines: list[Line], separator: str, width: int, *, header: bool | None) -> bool:
    """Return whether the first column of `lines` holds row labels, given the column `names`."""
    if len(names) == width > 1:
        if names[0] == "":
            return all(names[1:])
        return not is_number(names[0]) and _is_named_index(names, _get_first_column(lines, separator), header=header)
    if len(names) != width - 1 or len(lines) < 2 or not names:
        return False
    # R's write.table omits the name of the index column, but a title can have the same number of words.
    labels = _get_first_column(lines, separator)
    is_quoted = lines[0].text.startswith('"') and not lines[0].text.rstrip().endswith('"')
    return not any(map(is_number, labels)) or _is_range(names, 0) or (is_quoted and _is_range(labels, 1))


def _is_named_index(names: list[str], labels: list[str], *, header: bool | None) -> bool:
    """Return whether a named first column holds row labels. Raise GridError if that is ambiguous."""
    if _is_default_index(names[1:]) or (len(labels) > 1 and not any(map(is_number, labels))):
        return True
    steps = _get_monotonic_steps(labels)
    if not steps:
        return False
    is_evenly_spaced = len(steps) > 1 and len(set(steps)) == 1
    if not (is_evenly_spaced or _is_default_index(labels) or len(labels) >= _MIN_SORTED_INDEX_LENGTH):
        return False
    if header is None:
        raise GridError(
            f"the first column, {names[0][:40]!r}, is the sequence {labels[0]}, {labels[1]}…, so it may be an index "
            "or data. Pass `header=True` to skip it as an index, or `header=False` to read it as data.",
            parameter="header",
        )
    return header
