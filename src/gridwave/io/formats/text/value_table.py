"""Reads a CSV table that assigns a cost to each cell value."""

import csv
import io
import re

from gridwave.core.errors import GridError
from gridwave.io.formats.text.number_format import normalize_characters, remove_thousands_separators
from gridwave.io.formats.text.tokens import is_number, parse_number

type Rows = dict[int, list[str]]  # the cells of each row, by line number

# In order of preference: a table with semicolons or tabs may also contain decimal commas.
_DELIMITERS = ";\t,|= "
_KEY_COLUMN_NAMES = ("value", "code", "symbol", "class")
_COST_COLUMN_NAME = "cost"
# A single # is a symbol, and #rrggbb a colour.
_COMMENT = re.compile(r"#(?![0-9a-fA-F]{6}$).+")


def parse_cost_table(text: str) -> dict[str, float]:
    """Return the cost of each key, which stays text because its meaning depends on the grid."""
    rows = max((_split_rows(text, delimiter) for delimiter in _DELIMITERS), key=_count_data_rows)
    first_line_number = next((number for number, cells in rows.items() if _is_data_row(cells)), None)
    if first_line_number is None:
        raise GridError("it has no row with a cell value and its cost, such as B,2.")
    header = next(reversed([cells for number, cells in rows.items() if number < first_line_number]), [])
    rows = {number: cells for number, cells in rows.items() if number >= first_line_number}
    key_index, cost_index = _select_columns(header, rows)
    locations = [f"line {number}" for number in rows]
    cost_texts = [normalize_characters("".join(cells[cost_index : cost_index + 1]), "") for cells in rows.values()]
    cost_texts = [" ".join(cost_text.split()) for cost_text in cost_texts]
    cost_texts = remove_thousands_separators(cost_texts, "\t", locations.__getitem__)
    table: dict[str, float] = {}
    for cells, cost_text, location in zip(rows.values(), cost_texts, locations, strict=True):
        key = "".join(cells[key_index : key_index + 1])
        cost = parse_number(cost_text, location) if is_number(cost_text) else None
        if cost is None:
            raise GridError(f"{location}: the cost of {key[:40]!r} is {cost_text[:40]!r}. Write a number, or inf.")
        if table.setdefault(key, cost) != cost:
            raise GridError(f"{location}: {key[:40]!r} already has the cost {table[key]:g}. Remove one of its rows.")
    return table


def _split_rows(text: str, delimiter: str) -> Rows:
    """Return the rows other than comments and empty ones, without trailing empty cells."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter == " ")
    rows = {}
    try:
        for raw_cells in reader:
            cells = list(map(_strip_cell, raw_cells))
            while cells and not cells[-1].strip():
                cells.pop()
            if cells and not _is_comment(cells):
                rows[reader.line_num] = cells
    except csv.Error as error:
        raise GridError(f"line {reader.line_num}: {error}") from None
    return rows


def _strip_cell(cell: str) -> str:
    """Remove the padding of a cell. A cell that has only spaces is the space symbol."""
    return cell.strip() or cell[:1]


def _is_comment(cells: list[str]) -> bool:
    if cells[0] == "#":
        return not _is_data_row(cells)
    return _COMMENT.fullmatch(cells[0]) is not None


def _is_data_row(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cell.strip() and is_number(normalize_characters(cell, "")) for cell in cells)


def _count_data_rows(rows: Rows) -> int:
    return sum(map(_is_data_row, rows.values()))


def _select_columns(header: list[str], rows: Rows) -> tuple[int, int]:
    """Return the indices of the key column and of the cost column."""
    names = [re.sub(r"[(\[].*", "", cell).strip().lower() for cell in header]
    has_cost_name = names.count(_COST_COLUMN_NAME) == 1 and len(names) > 1
    for line_number, cells in rows.items():
        if len(cells) > (len(names) if has_cost_name else 2):
            raise GridError(
                f"line {line_number} has {len(cells)} cells. Give each row a value and a cost, "
                "or name all the columns in a header that includes value and cost."
            )
    if not has_cost_name:
        return 0, 1
    cost_index = names.index(_COST_COLUMN_NAME)
    key_indices = [names.index(name) for name in _KEY_COLUMN_NAMES if name in names]
    key_indices += [index for index, name in enumerate(names) if name and index != cost_index]
    return next(iter(key_indices), 0), cost_index
