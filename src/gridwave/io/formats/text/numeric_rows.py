"""Parses rows of numbers: delimited values, or packed digits with one digit per cell."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.io.formats.text.layout import DeclaredSize, ParsedRows, to_code_points
from gridwave.io.formats.text.number_format import remove_thousands_separators
from gridwave.io.formats.text.tokens import (
    Line,
    detect_separator,
    make_ragged_rows_error,
    parse_number,
    strip_quotes,
)
from gridwave.kernels.text import parse_cells

# A batch of this size stays in the CPU cache until its values are downcast.
_BATCH_CHARACTER_COUNT = 2**18


def parse_rows(
    lines: list[Line], size: DeclaredSize | None, *, has_index: bool = False, no_data: float | None = None
) -> ParsedRows:
    """Parse numeric rows, skipping the first column if `has_index` and masking cells equal to `no_data`."""
    nonblank = [line for line in lines if not line.is_blank]
    if all(line.is_empty_row for line in nonblank):
        raise GridError("it is empty below its header. Expected a grid, such as rows of 0 and 1.")
    if all(line.is_digit_string for line in nonblank) and (rows := _parse_packed_digits(nonblank, size)):
        return rows
    separator = detect_separator(max(nonblank[0].text, nonblank[-1].text, key=len))
    if size and lines[0].is_empty_row and len(lines) not in size.shape:
        lines = lines[1:]  # An empty spreadsheet row below the size line.
    if separator == "\t":
        # Tabs delimit possibly empty cells if every line has the same number of them; otherwise they are alignment.
        tab_count = nonblank[0].text.count("\t")
        lines = [line for line in lines if not line.is_blank or line.text.count("\t") == tab_count]
        if any(line.text.count("\t") != tab_count for line in lines):
            separator = " "
    if separator != "\t":
        lines = [line for line in lines if not line.is_blank]
    return _parse_delimited(lines, separator, has_index=has_index, no_data=no_data)


def _parse_packed_digits(lines: list[Line], size: DeclaredSize | None) -> ParsedRows | None:
    """Parse each digit as a cell. Return None if each line is a single number instead."""
    texts = [line.text.strip() for line in lines]
    digits = to_code_points("".join(texts)) - ord("0")
    if len({line.text.startswith("\t") for line in lines}) > 1:  # A tab-separated table with one value per row.
        return None
    rows = ParsedRows(digits, list(map(len, texts)), lines)
    if size and not rows.matches_cell_count(size) and len(lines) == size.row_count * size.column_count:
        return None
    if not size and not rows.is_rectangular and digits.max() > 1:
        error = make_ragged_rows_error([line.number for line in lines], rows.widths)
        raise GridError(f"{error} If each line is one number, add the size line `{len(lines)} 1` above them.")
    return rows


def _trim_rows(lines: list[Line], separator: str, *, has_index: bool) -> list[str]:
    """Return each line's text without the index column and without trailing columns that are empty in every row."""
    texts = [line.text.strip(" \xa0" if separator == "\t" else " \t\xa0\f\v") for line in lines]
    if separator in " ,":
        texts = [text.rstrip("; ") or "nan" for text in texts]
    if has_index:
        texts = [_drop_first_cell(text, separator) for text in texts]
    if separator == " ":
        return [text.replace("\xa0", " ") or "nan" for text in texts]
    trimmed = [text.rstrip(separator + " ") for text in texts]
    empty_counts = [text.count(separator, len(prefix)) for text, prefix in zip(texts, trimmed, strict=True)]
    if any(empty_counts) and len({text.count(separator) for text in trimmed}) == 1:
        return trimmed
    min_empty_count = min(empty_counts)
    return [text + separator * (count - min_empty_count) for text, count in zip(trimmed, empty_counts, strict=True)]


def _drop_first_cell(text: str, separator: str) -> str:
    quote_end = text.find('"', 1) + 1 if text.startswith('"') else 0
    remainder = text[quote_end:]
    if separator == " " and not quote_end:
        return "".join(remainder.split(None, 1)[1:])
    return remainder.partition(separator)[2].lstrip(" ")


def _parse_delimited(lines: list[Line], separator: str, *, has_index: bool, no_data: float | None) -> ParsedRows:
    """Parse delimited rows in cache-sized batches."""
    texts = _trim_rows(lines, separator, has_index=has_index)
    texts = remove_thousands_separators(texts, separator, lambda index: f"line {lines[index].number}")
    batch_size = max(1, _BATCH_CHARACTER_COUNT // max(1, max(map(len, texts))))
    batches = [
        _parse_batch(texts[start : start + batch_size], lines[start : start + batch_size], separator)
        for start in range(0, len(texts), batch_size)
    ]
    cells, missing, widths = map(np.concatenate, zip(*batches, strict=True))
    if no_data is not None:
        missing |= cells == no_data
    return ParsedRows(mask_missing(cells, missing), widths.tolist(), lines)


def _parse_batch(texts: list[str], lines: list[Line], separator: str) -> tuple[Array, Array, Array]:
    """Return the flat values, their missing-value mask, and the cell count of each line."""
    data = "\n".join([*texts, ""]).encode(errors="replace")
    values, missing, widths = np.empty(len(data), np.int64), np.zeros(len(data), bool), np.empty(len(texts), np.int64)
    cache: dict[bytes, int | float | None] = {}

    def parse_fallback(cell: bytes, line_index: int) -> int | float | None:
        if cell not in cache:
            cache[cell] = parse_number(strip_quotes(cell.decode()), f"line {lines[line_index].number}")
        return cache[cell]

    is_float = parse_cells(data, ord(separator), values, missing, widths, parse_fallback)
    cell_count = int(widths.sum())
    cells = values[:cell_count].view(np.float64).copy() if is_float else downcast_integers(values[:cell_count])
    return cells, missing[:cell_count].copy(), widths


def downcast_integers(cells: Array) -> Array:
    """Return a copy of `cells` in the first of uint8, int32 and int64 that holds every value."""
    minimum, maximum = int(cells.min(initial=0)), int(cells.max(initial=0))
    for dtype in (np.uint8, np.int32):
        if np.iinfo(dtype).min <= minimum and maximum <= np.iinfo(dtype).max:
            return cells.astype(dtype)
    return cells.astype(np.int64)
