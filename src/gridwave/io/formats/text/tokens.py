"""Splits lines into cells, and parses cells as numbers."""

import re
from collections import Counter
from typing import NamedTuple

from gridwave.core.errors import GridError
from gridwave.io.formats.text.number_format import COMMA_GROUPED, POINT_GROUPED, remove_digit_grouping

# A coordinate line is `start_row start_column goal_row goal_column`.
COORDINATE_COUNT = 4
MAX_SIZE_LENGTH = 3  # the number of integers in the size line of a 3D grid
# Format detection examines only this many characters of a line.
LINE_SAMPLE_LENGTH = 2000

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
_MAX_SPREADSHEET_ERROR_LENGTH = max(map(len, _SPREADSHEET_ERRORS))
_MISSING_TOKENS = frozenset({"", "nan", "-nan", "n/a", "na", "<na>", "null", "none", *_SPREADSHEET_ERRORS})
_BOOLEAN_TOKENS = {"true": 1, "false": 0}
_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)
_WHITESPACE = " \t\xa0"
_MAX_INTEGER_LENGTH = 40
_MAX_SIZE_LINE_LENGTH = 200


class Line(NamedTuple):
    """A line of text and its one-based line number."""

    number: int
    text: str

    @property
    def is_blank(self) -> bool:
        return not self.text or self.text.isspace()

    @property
    def is_empty_row(self) -> bool:
        """Whether the line has only whitespace and separators, as an empty spreadsheet row does."""
        return not self.text.strip(_WHITESPACE + ",;\f\v") or self.text.isspace()

    @property
    def is_digit_string(self) -> bool:
        return self.text.strip().encode(errors="replace").isdigit()  # bytes.isdigit is faster than str.isdigit.


def detect_separator(text: str) -> str:
    """Return the cell separator of a line. A space denotes any run of whitespace."""
    stripped = text.strip(" ")
    if ";" in stripped.rstrip(";") or (stripped.endswith(";") and not re.search(r"[ \t]|,.*,", stripped)):
        return ";"
    # A single space before three digits may be a thousands separator, so it does not imply space-separated cells.
    if "\t" in stripped and not re.search(r",\t|\d(?! \d{3}\b) +-?\d", stripped[:LINE_SAMPLE_LENGTH]):
        return "\t"
    return "," if "," in stripped else " "


def split_cells(text: str, separator: str) -> list[str]:
    """Return the unquoted cells of a line."""
    if '"' not in text:
        return text.split() if separator == " " else [cell.strip(_WHITESPACE) for cell in text.split(separator)]
    if separator == " ":
        return [strip_quotes(cell) for cell in re.findall(r'(?:"[^"]*"|\S)+', text)]
    cells = re.findall(f'((?:"[^"]*"|[^{separator}])*){separator}', text + separator)
    return [strip_quotes(cell) for cell in cells]


def strip_quotes(cell: str) -> str:
    cell = cell.strip(_WHITESPACE)
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _normalize_token(cell: str) -> str:
    return cell.strip(_WHITESPACE + "'").lower().replace("−", "-")


def is_number(cell: str) -> bool:
    """Return whether `cell` is valid in a numeric table: a number, a boolean or a missing value."""
    token = _normalize_token(cell)
    if token in _MISSING_TOKENS or token in _BOOLEAN_TOKENS or _NUMBER.fullmatch(remove_digit_grouping(token)):
        return True
    return "," in token and re.fullmatch(f"[-+]?({COMMA_GROUPED}|{POINT_GROUPED})", token) is not None


def parse_number(cell: str, location: str) -> int | float | None:
    """Return the value of `cell`, or None if it is missing. `location` prefixes error messages."""
    token = _normalize_token(cell)
    if token in _MISSING_TOKENS or token in _BOOLEAN_TOKENS:
        return _BOOLEAN_TOKENS.get(token)
    if not _NUMBER.fullmatch(token):
        raise GridError(f"{location}: {cell[:40]!r} is not a number, but the table is numeric. Correct or remove it.")
    if not token.lstrip("+-").isdigit():
        return float(token.replace(",", "."))
    if len(token) > _MAX_INTEGER_LENGTH or not -(2**63) <= int(token) < 2**63:
        raise GridError(f"{location}: {cell[:40]} is too large for a signed 64-bit integer.")
    return int(token)


def parse_integers(text: str) -> tuple[int, ...]:
    """Return the values of a short line that has only integers, such as a size line; otherwise an empty tuple."""
    text = text.rstrip(_WHITESPACE + ',;"')
    if len(text) > _MAX_SIZE_LINE_LENGTH or "\t\t" in text or text.startswith("\t"):
        return ()
    if "," in text and any("," in cell for cell in split_cells(text + '"', detect_separator(text))):
        return ()  # The comma is a decimal or thousands separator.
    text = text.replace('"', "").replace(";", ",")
    if not text.isascii():
        text = text.replace("\xa0", " ").encode("ascii", "replace").decode()
    if "," in text and not all(map(str.strip, text.split(","))):
        return ()
    cells = text.replace(",", " ").split()
    for cell in cells:
        if not cell.removeprefix("-").isdigit():
            return ()
    return tuple(map(int, cells))


def has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def estimate_width(text: str) -> int:
    """Estimate a row's cell count without parsing it: the separated fields, or else the characters."""
    text = text.strip(_WHITESPACE + '"').rstrip(",;")
    if ";" in text:
        return text.count(";") + 1
    if "," in text and detect_separator(text) == ",":
        return text.count(",") + 1
    cells = text.split()
    if len(cells) > 1 and ("\t" in text or "." in text or has_digits(text)):
        return len(cells)
    is_single_number = text[-1:].isdigit() and not text.isdigit() and is_number(text)
    return 1 if is_single_number else len(text)


def strip_comments(lines: list[Line]) -> list[Line] | None:
    """Remove `#` comments that follow numbers. Return None if there are none, or if `#` is a cell symbol."""
    pattern = re.compile(r"[^#\d]*+\d[^#]*+#")
    offsets = {line: offset for line in lines if pattern.match(line.text) and (offset := _find_comment(line.text))}
    if not offsets:
        return None
    rows = [split_cells(line.text, detect_separator(line.text)) for line in lines if not line.is_empty_row]
    if len(parse_integers(lines[0].text)) == 2:
        rows = rows[1:]
    if len(rows) > 2 and len(rows[-1]) != len(rows[-2]) and len(parse_integers(lines[-1].text)) == COORDINATE_COUNT:
        rows.pop()
    if len(set(map(len, rows))) == 1 and all(len(cell) <= 1 for row in rows for cell in row):
        return None
    return [Line(line.number, line.text[: offsets[line]].rstrip()) if line in offsets else line for line in lines]


def _find_comment(text: str) -> int | None:
    """Return the offset of a `#` that follows only numbers and does not start a spreadsheet error."""
    for match in re.finditer("#", text):
        offset = match.start()
        if text[offset : offset + _MAX_SPREADSHEET_ERROR_LENGTH].lower().startswith(_SPREADSHEET_ERRORS):
            continue
        is_delimited = text[offset - 1] in _WHITESPACE + ",;" or text[offset + 1 : offset + 2] == " "
        data = text[:offset]
        if is_delimited and all(map(is_number, split_cells(data, detect_separator(data.rstrip())))):
            return offset
        break
    return None


def make_ragged_rows_error(line_numbers: list[int], widths: list[int]) -> GridError:
    """Return an error that names the first line whose width differs from the most common width."""
    expected = Counter(widths).most_common(1)[0][0]
    index = next(index for index, width in enumerate(widths) if width != expected)
    return GridError(
        f"line {line_numbers[index]} has {widths[index]} cells, but line {line_numbers[widths.index(expected)]} "
        f"has {expected}. All rows must have the same length."
    )
