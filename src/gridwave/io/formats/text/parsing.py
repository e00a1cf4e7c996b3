"""Detects the syntax of a text grid, and separates its rows from the size line and the coordinate line."""

import re

from gridwave.core.errors import GridError
from gridwave.io.formats.text.known_formats import reject_xyz_table
from gridwave.io.formats.text.layout import (
    DeclaredSize,
    ParsedGrid,
    ParsedRows,
    infer_line_count,
    make_ambiguous_size_error,
)
from gridwave.io.formats.text.number_format import normalize_characters
from gridwave.io.formats.text.tokens import (
    COORDINATE_COUNT,
    LINE_SAMPLE_LENGTH,
    MAX_SIZE_LENGTH,
    Line,
    detect_separator,
    has_digits,
    is_number,
    parse_integers,
    split_cells,
    strip_comments,
)
lazy from gridwave.io.formats.text import cases, nested_lists, numeric_rows, symbol_rows, table_header

_MARKERS_AND_WALLS = "STEGAB#*█"
_SAMPLE_ROW_COUNT = 3
_MIN_CASE_LINE_COUNT = 3  # shorter text is parsed as a single 2D grid


def parse_grids(
    text: str, *, header: bool | None = None, layers: bool | None = None, symbols: str = ""
) -> list[ParsedGrid]:
    """Return one grid per test case in `text`.

    Args:
        text: The text, with Unix newlines.
        header: Whether an ambiguous first line is a header rather than data.
        layers: Whether blank lines separate the layers of a 3D grid.
        symbols: Characters named in options, which are therefore cell symbols even among digits.
    """
    text = normalize_characters(text, symbols)
    sample = text[:LINE_SAMPLE_LENGTH]
    if ("[" in sample or "{" in sample) and (literal := nested_lists.find_literal(text)):
        return [nested_lists.parse_literal(literal)]
    lines = _split_lines(text)
    if "#" in text and (uncommented := strip_comments(lines)) and _is_numeric(uncommented, symbols):
        lines = uncommented
    nonempty = [line for line in lines if not line.is_empty_row]
    if _may_contain_cases(nonempty) and (test_cases := cases.find_cases(nonempty, header=header, layers=layers)):
        rows = [line for case in test_cases for line in case.lines]
        return cases.parse_cases(test_cases, rows, is_numeric=_is_numeric(rows, symbols))
    if layers:
        lines = nonempty
    if _is_numeric(lines, symbols):
        return [_parse_numeric_grid(lines, header=header, layers=layers)]
    return [_parse_symbol_grid(lines, layers=layers)]


def _split_lines(text: str) -> list[Line]:
    """Return the numbered lines, without leading blank lines and trailing empty rows."""
    lines = list(map(Line._make, enumerate(text.split("\n"), 1)))
    while lines and lines[-1].is_empty_row:
        lines.pop()
    if not lines:
        raise GridError("it is empty. Expected a grid, such as rows of 0 and 1.")
    return lines[next(index for index, line in enumerate(lines) if not line.is_blank) :]


def _may_contain_cases(lines: list[Line]) -> bool:
    """Return whether `lines` start with a case count or a size line, and are not simply one 2D grid with its size."""
    values = parse_integers(lines[0].text)
    if len(lines) < _MIN_CASE_LINE_COUNT or not 1 <= len(values) <= MAX_SIZE_LENGTH:
        return False
    if len(values) != 2:
        return True
    remainder = lines[1 + infer_line_count(*values, lines[1].text) :]
    return len(remainder) > 1 or any(len(parse_integers(line.text)) != COORDINATE_COUNT for line in remainder)


def _is_numeric(lines: list[Line], symbols: str) -> bool:
    """Return whether the cells are numbers, based on the last rows, which cannot be titles."""
    rows = [line for line in lines if not line.is_empty_row]
    if len(rows) > 1 and _parse_size(rows[0]):
        rows = rows[1:]
    rows, _ = _split_endpoints(rows)
    if len(rows) > 2 and _are_maze_rows(rows[-3].text.strip(), rows[-2].text.strip()) and parse_integers(rows[-1].text):
        return False
    if rows[-1].is_digit_string and "\t" not in rows[-1].text:
        return _is_packed_digit_grid(rows)
    return _is_mostly_numeric(rows[-_SAMPLE_ROW_COUNT:]) and not _has_symbols_among_digits(rows, symbols)


def _are_maze_rows(row: str, next_row: str) -> bool:
    return len(row) == len(next_row) and " " not in row and "." in row + next_row and not has_digits(row + next_row)


def _is_mostly_numeric(rows: list[Line]) -> bool:
    """Return whether at least half of the non-empty cells are numbers."""
    separator = detect_separator(rows[-1].text)
    sample = [split_cells(line.text[:LINE_SAMPLE_LENGTH], separator) for line in rows]
    last_row = sample[-1]
    last_values = last_row[1:] if len(last_row) > 1 else last_row  # The first cell may be a row label.
    if all(map(is_number, last_values)):
        sample = [last_row]
    elif len(last_row) == 1:
        return False
    cells = [cell for row in sample for cell in row if cell]
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _is_packed_digit_grid(rows: list[Line]) -> bool:
    """Return whether every line that is not a digit string is a title rather than a row of symbols."""
    width = len(rows[-1].text.strip())
    texts = (line.text.strip() for line in rows if not line.is_digit_string)
    return not any(len(text) == width and " " not in text and not is_number(text) for text in texts)


def _has_symbols_among_digits(rows: list[Line], named_symbols: str) -> bool:
    """Return whether all cells are single characters and include markers, walls or `named_symbols`, as in `S 0 1`."""
    symbols = _MARKERS_AND_WALLS + re.sub(r"[-+.,\d\s]", "", named_symbols)
    body = "".join([line.text for line in rows[1:]])
    has_symbols_in_body = any(symbol in body for symbol in symbols)
    if not has_symbols_in_body and not any(symbol in rows[0].text for symbol in symbols):
        return False
    separator = detect_separator(rows[-1].text)
    if not has_symbols_in_body and all(cell.isalpha() for cell in split_cells(rows[0].text, separator) if cell):
        return False  # The first row holds column names.
    return all(len(cell) <= 1 for line in rows for cell in split_cells(line.text, separator))


def _parse_size(line: Line) -> DeclaredSize | None:
    values = parse_integers(line.text)
    return DeclaredSize(line.number, *values) if len(values) == 2 and min(values) >= 0 else None


def _parse_symbol_grid(lines: list[Line], *, layers: bool | None) -> ParsedGrid:
    """Parse a character grid with an optional size line and coordinate line."""
    size = _parse_size(lines[0]) if len(lines) > 1 else None
    if size:
        lines = lines[1:]
    endpoints = parse_integers(lines[-1].text)
    if len(endpoints) == COORDINATE_COUNT and size and len(lines) == size.row_count + 1:
        body = lines[:-1]
    else:
        body, endpoints = _split_endpoints(lines)
    _reject_integer_lines(body)
    values = symbol_rows.parse_rows(body, size).to_array(size, layers=layers)
    return ParsedGrid(values, is_symbolic=True, endpoints=endpoints)


def _reject_integer_lines(rows: list[Line]) -> None:
    """Raise GridError for an invalid size or coordinate line, which would otherwise be padded as a row of symbols."""
    integer_lines = [line for line in rows if line.text[:1].isdigit() and parse_integers(line.text)]
    if not integer_lines:
        return
    texts = [line.text.rstrip() for line in rows if not parse_integers(line.text)]
    if texts and not any(map(has_digits, texts)) and len(integer_lines[0].text.rstrip()) != max(map(len, texts)):
        raise GridError(
            f"line {integer_lines[0].number} has numbers that are neither the size of the following rows nor "
            "coordinates. Correct or remove it."
        )


def _split_endpoints(lines: list[Line]) -> tuple[list[Line], tuple[int, ...]]:
    """Split off four trailing integers, on one or two lines, if they follow a row of symbols."""
    indices = [index for index, line in enumerate(lines) if not line.is_blank]
    for line_count in (1, 2):
        values = [parse_integers(lines[index].text) for index in indices[-line_count:]]
        if len(indices) > line_count and all(len(part) == COORDINATE_COUNT // line_count for part in values):
            last_row_index = indices[-line_count - 1]
            if _is_symbol_row(lines[last_row_index].text, is_first=last_row_index == indices[0]):
                return lines[: last_row_index + 1], sum(values, ())
    return lines, ()


def _is_symbol_row(text: str, *, is_first: bool) -> bool:
    """Return whether a line is not a title, column names or a row with numbers."""
    cells = split_cells(text[:LINE_SAMPLE_LENGTH], detect_separator(text))
    is_title = is_first and re.search(r"[a-z]{2}|^[a-z]\W", text)
    is_column_names = len(cells) > 1 and all(re.fullmatch(r"[A-Za-z]\w*|", cell) for cell in cells)
    return not (is_title or is_column_names or any(cell and is_number(cell) for cell in cells))


def _parse_numeric_grid(lines: list[Line], *, header: bool | None, layers: bool | None) -> ParsedGrid:
    """Parse a numeric table with an optional header, size line and coordinate line."""
    metadata, lines = table_header.split_header(lines, header=header)
    lines = [line for line in lines if line.text.strip(" ")]
    size_line = None if metadata.size or metadata.has_index else _parse_size(lines[0])
    size, body = (size_line, lines[1:]) if size_line else (metadata.size, lines)
    if size and not body:
        if size.row_count * size.column_count > 1 and header is not False:
            raise GridError(f"line {size.describe()}, but 0 rows follow.")
        size, size_line, body = None, None, lines
    endpoints = parse_integers(body[-1].text) if len(body) > 1 else ()
    has_endpoints = len(endpoints) == COORDINATE_COUNT and _has_different_syntax(body[-1], body[-2])
    if has_endpoints:
        lines, body = lines[:-1], body[:-1]
    rows = numeric_rows.parse_rows(body, size, has_index=metadata.has_index, no_data=metadata.no_data)
    if size_line and header and not rows.matches_cell_count(size_line) and rows.is_rectangular:
        size = None  # The two integers are column names.
    elif size_line and _is_data_row(lines[0], size_line, rows, header=header):
        size, rows = None, numeric_rows.parse_rows(lines, None)
    non_maze_error = None
    if len(endpoints) == COORDINATE_COUNT and not has_endpoints and _ends_with_coordinates(rows, size):
        if not size:
            non_maze_error = (
                f"line {rows.lines[-1].number} has 4 cells, but line {rows.lines[0].number} has {rows.widths[0]}."
            )
        rows, has_endpoints = rows.drop_last_row(), True
    values = rows.to_array(size, layers=layers)
    if header is None and not size and not rows.lines[0].is_digit_string:
        reject_xyz_table(values)
    return ParsedGrid(
        values,
        is_symbolic=False,
        endpoints=endpoints if has_endpoints else (),
        non_maze_error=non_maze_error,
        esri_header=metadata.esri_fields,
    )


def _has_different_syntax(last_line: Line, row: Line) -> bool:
    """Return whether `last_line` separates its values differently from the data `row` above it."""
    is_packed = row.is_digit_string and len(row.text.strip()) > 1
    return is_packed or detect_separator(last_line.text) != detect_separator(row.text)


def _is_data_row(first_line: Line, size: DeclaredSize, rows: ParsedRows, *, header: bool | None) -> bool:
    """Return whether a first line of two integers is data rather than `size`. Raise GridError if that is ambiguous."""
    is_packed = len(split_cells(rows.lines[0].text, detect_separator(rows.lines[0].text))) == 1
    # A line such as `0,1,,` is a row that ends in empty cells.
    width = len(split_cells(first_line.text, detect_separator(first_line.text))) if min(size.shape) <= 1 else 2
    has_same_width = rows.widths[0] == 2 if width == 2 else width > 2 and 0 < rows.widths[0] <= width
    if is_packed or not (rows.is_rectangular and has_same_width):
        return False
    if header is None and rows.widths[0] == 2 and rows.matches_cell_count(size) and not rows.matches_shape(size):
        raise make_ambiguous_size_error(first_line)
    return header is False or not rows.matches_cell_count(size)


def _ends_with_coordinates(rows: ParsedRows, size: DeclaredSize | None) -> bool:
    """Return whether the last row has four cells, and the grid is valid only without it."""
    if rows.widths[-1] != COORDINATE_COUNT:
        return False
    if size:
        return not rows.matches_cell_count(size) and rows.drop_last_row().matches_cell_count(size)
    return not rows.is_rectangular and rows.drop_last_row().is_rectangular and len(rows.widths) > 2
