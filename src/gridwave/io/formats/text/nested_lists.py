"""Parses a grid written as a list of lists or of strings: in JSON, in source code or in a problem statement."""

import json
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.io.formats.text.layout import ParsedGrid, to_code_points
from gridwave.io.formats.text.number_format import remove_thousands_separators
from gridwave.io.formats.text.numeric_rows import downcast_integers
from gridwave.io.formats.text.tokens import is_number, parse_number

_MAX_DEPTH = 32
_DEPTH_ERROR = f"its lists exceed the nesting limit of {_MAX_DEPTH} levels."
_SAMPLE_LENGTH = 4096

_LIST_START = r"""\[\s*[]["'\dtfnTFN-]|\{\s*\{"""
_GRID_START = r"""\[\s*[\["']|\{\s*\{"""
# What may precede a literal: a NumPy or Java constructor, or title lines.
_LITERAL_PREFIX = r"""\s*+([\w.]*array\(\s*|new \w+(\[\])+\s*|([^\W\d][^\n[{]*+\n\s*+)++(?=\[\s*\[\s*["'\d-]))?"""
# `name =` or `name:`. The first two alternatives skip strings.
_LABEL = r""""[^"\n]*"|'[^'\n]*'|\b(?P<name>[^\W\d]\w*+)(?:\[[][\w ]*+| \d+)?[ \t]*+[=:]"""
# In a problem statement, these label the answer rather than the input.
_OUTPUT_LABELS = ("output", "expected", "explanation", "输出", "解释", "輸出", "出力")


def find_literal(text: str) -> str | None:
    """Return the list literal that holds the grid, without labels and other variables, or None if there is none.

    Raises:
        GridError: If several variables hold grids.
    """
    text = re.sub(r"\A(\s*+(//|# ).*\n)++", "", text)  # Leading comments.
    if not re.search(_LIST_START, text[:_SAMPLE_LENGTH]):
        return None
    literals = []
    for name, value in _split_assignments(text):
        start = re.match(f"{_LITERAL_PREFIX}(?={_LIST_START})", value)
        if not start or name.lower() in _OUTPUT_LABELS:
            continue
        literal = _strip_literal_suffix(value[start.end() :])
        if name:
            # A flat list that is followed by data is part of a table's title.
            is_literal = literal.endswith("]") or re.match(_GRID_START, literal) is not None
        else:
            # Brackets can also be the symbols of a character grid.
            is_literal = value.rstrip()[-1] not in "#*."
        if is_literal:
            literals.append((name, literal))
    if len(literals) > 1:
        grids = [(name, literal) for name, literal in literals if not name or re.match(_GRID_START, literal)]
        if len(grids) != 1:
            names = ", ".join(name or "unnamed" for name, _ in literals[:10])
            raise GridError(f"it has {len(literals)} lists ({names}). Remove all but the grid.")
        literals = grids
    return literals[0][1] if literals else None


def _split_assignments(text: str) -> list[tuple[str, str]]:
    """Split `text` at its labels into (name, value) pairs. The text before the first label has an empty name."""
    assignments, name, start = [], "", 0
    if "=" in text or ":" in text:
        for match in re.finditer(_LABEL, text):
            if match["name"]:
                assignments.append((name, text[start : match.start()]))
                name, start = match["name"], match.end()
    return [*assignments, (name, text[start:])]


def _strip_literal_suffix(value: str) -> str:
    """Remove the punctuation, words and comments after the last closing bracket, unless data follows it."""
    end = max(value.rfind("]"), value.rfind("}")) + 1
    suffix = re.sub(r"(#|//).*", "", value[end:])
    return value if not end or re.search(r"""[][{"']|\b\d""", suffix) else value[:end]


def parse_literal(text: str) -> ParsedGrid:
    """Parse a list literal in JSON, Python, NumPy or C syntax."""
    try:
        rows = _load_lists(text)
    except RecursionError:
        raise GridError(_DEPTH_ERROR) from None
    except ValueError as error:
        raise GridError(f"it starts like JSON, but is not valid JSON: {error}") from None
    return convert_lists(rows)


def _load_lists(text: str) -> list[object]:
    """Decode `text` as JSON or else as source code. If both fail, raise the JSON error."""
    try:
        return list(json.loads(text))
    except json.JSONDecodeError as error:
        try:
            lists = json.loads(_translate_to_json(text))
        except json.JSONDecodeError:
            raise error from None
        return list(lists[0] if len(lists) == 1 else lists)


def _translate_to_json(code: str) -> str:
    """Translate a sequence of Python, NumPy or C list literals to one JSON list that contains them."""
    parts = ["["]
    for token in re.findall(r""""[^"\n]*"|'[^'\n]*'|[][{}]|[^][{}\s,]+|,(?=\s*,)""", code):
        if token in "]}":
            parts.append("]")
            continue
        if parts[-1] != "[":
            parts.append(",")
        parts.append("[" if token in "[{" else _translate_cell(token))
    return "".join(parts) + "]"


def _translate_cell(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] in "'\"":
        return json.dumps(token[1:-1])
    return json.dumps(parse_number(token, "its lists")) if is_number(token) else token


def convert_lists(items: Sequence[object]) -> ParsedGrid:
    """Convert rectangular nested lists, or a list of strings, to a grid."""
    strings = [item for item in items if isinstance(item, str)]
    if strings and len(strings) == len(items):
        return convert_strings(strings)
    shape = [len(items)]
    while items and isinstance(items[0], list | tuple):
        shape.append(len(items[0]))
        if len(shape) > _MAX_DEPTH:
            raise GridError(_DEPTH_ERROR)
        rows = []
        for number, row in enumerate(items, 1):
            if not isinstance(row, list | tuple) or len(row) != shape[-1]:
                raise GridError(
                    f"row {number} is not a list of {shape[-1]} cells, as row 1 is. All rows must have the same length."
                )
            rows.append(row)
        items = list(chain.from_iterable(rows))
    if not items:
        raise GridError("its lists are empty. Expected a grid, such as [[0, 1], [1, 1]].")
    flat = _convert_cells(items, shape[-1])
    return flat._replace(values=flat.values.reshape(shape))


def convert_strings(rows: list[str]) -> ParsedGrid:
    """Convert one string per row to a grid, with no padding and no size line."""
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]) or not row:
            raise GridError(f"row {number} has {len(row)} cells, but the first has {len(rows[0])}.")
    cells = to_code_points("".join(rows)).reshape(len(rows), -1)
    if cells.shape[1] > 2 and (cells[:, 1::2] == ord(" ")).all():
        cells = cells[:, ::2]
    digits = cells - ord("0")
    return ParsedGrid(digits, is_symbolic=False) if digits.max() <= 9 else ParsedGrid(cells, is_symbolic=True)


def _convert_cells(cells: Sequence[object], width: int) -> ParsedGrid:
    """Convert a flat list of scalars to a 1D grid. `width` is the row length, for error messages."""
    types = set(map(type, cells))
    if types - {bool, int, float, str, type(None)}:
        raise GridError("its cells must be numbers or strings, all at the same nesting depth.")
    if types == {str}:
        distinct = list(map(str, set(cells)))
        if not all(map(is_number, distinct)) and all(len(cell) == 1 for cell in distinct):
            return ParsedGrid(to_code_points("".join(map(str, cells))), is_symbolic=True)
    if str in types:
        cells = _parse_string_cells(cells, width)
        types = set(map(type, cells))
    has_missing = type(None) in types
    filled = [0 if cell is None else cell for cell in cells] if has_missing else cells
    try:
        values = np.array(filled, np.float64) if float in types else downcast_integers(np.array(filled, np.int64))
    except OverflowError:
        raise GridError("it contains a number that is too large for a signed 64-bit integer.") from None
    if has_missing:
        values = mask_missing(values, np.array([cell is None for cell in cells]))
    return ParsedGrid(values, is_symbolic=False)


def _parse_string_cells(cells: Sequence[object], width: int) -> list[object]:
    """Replace each string in `cells` with its numeric value."""

    def get_location(index: int) -> str:
        return f"row {index // width + 1}"

    texts = [cell.replace("\n", r"\n") if isinstance(cell, str) else "" for cell in cells]
    texts = remove_thousands_separators(texts, "\t", get_location)
    return [
        parse_number(texts[index], get_location(index)) if isinstance(cell, str) else cell
        for index, cell in enumerate(cells)
    ]
