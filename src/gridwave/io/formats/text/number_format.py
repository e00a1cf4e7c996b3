"""Normalizes locale-dependent notation: full-width characters, decimal commas and thousands separators."""

import re
from collections.abc import Callable

from gridwave.core.errors import GridError

_PUNCTUATION = dict(zip("，、،；：＝［］｛｝（）“”＂‘’＇", ",,,;:=[]{}()\"\"\"'''", strict=True))
_NUMERIC_CHARACTERS = dict(zip("０１２３４５６７８９．－＋\u3000", "0123456789.-+ ", strict=True))
_SAMPLE_LENGTH = 4096

COMMA_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
POINT_GROUPED = r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"
# Spreadsheets group digits with no-break spaces in many locales, and with apostrophes in Switzerland.
_GROUPING_CHARACTERS = "\xa0\u202f'"
_SPACE_GROUPED = rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{_GROUPING_CHARACTERS}]\d{{3}})+(?!\d)"
# A number whose point cannot be a thousands separator.
_DECIMAL_POINT = rf"(?<![\d.])(?!{POINT_GROUPED}(?![\d.eE]))\d*\.\d"


def normalize_characters(text: str, symbols: str) -> str:
    """Replace full-width and typographic punctuation and digits with ASCII, except for characters in `symbols`.

    Full-width spaces, points and signs are preserved in text without digits, where they are cell symbols.
    """
    if text.isascii():
        return text
    has_digits = re.search(r"\d", text[:_SAMPLE_LENGTH])
    replacements = _PUNCTUATION | _NUMERIC_CHARACTERS if has_digits else _PUNCTUATION
    for character, replacement in replacements.items():
        if character not in symbols:
            text = text.replace(character, replacement)
    return text


def remove_digit_grouping(text: str) -> str:
    """Remove the thousands separators that are neither commas nor points."""
    if not any(character in text for character in _GROUPING_CHARACTERS):
        return text
    return re.sub(_SPACE_GROUPED, lambda match: re.sub(r"\D", "", match[0]), text)


def remove_thousands_separators(rows: list[str], separator: str, get_location: Callable[[int], str]) -> list[str]:
    """Return `rows` without thousands separators, so that any comma left inside a number is a decimal comma.

    A number such as 1,000 is resolved by the other numbers: 0,5 implies decimal commas, and 2.5 or 1,000,000 implies
    decimal points. Failing that, a semicolon `separator` implies decimal commas.

    Raises:
        GridError: If a comma or a point remains ambiguous. `get_location` describes the row with a given index.
    """
    text = "\n".join(rows)
    if separator != " " and (ungrouped_text := remove_digit_grouping(text)) != text:
        text, rows = ungrouped_text, ungrouped_text.split("\n")
    if separator == ";" and "," not in text and "." in text:
        _reject_ambiguous_points(text, get_location)
    if "," not in text or (separator == "," and '"' not in text):
        return rows
    # In comma-separated text, only a quoted number can contain a comma.
    start, end = (r'"[-+]?', r'(?=")') if separator == "," else (r"(?<![\d.,])", r"(?![\d.,eE])")
    if not re.search(rf"{start}[\d.]*,\d", text):
        return rows
    comma_grouped, point_grouped = f"{start}{COMMA_GROUPED}{end}", f"{start}{POINT_GROUPED}{end}"
    has_decimal_comma = re.search(rf"{start}(?!{COMMA_GROUPED}{end})[\d.]*,\d+(?:[eE][-+]?\d+)?{end}", text)
    has_points = "." in text
    if has_decimal_comma and not has_points:
        return rows
    has_decimal_point = has_points and re.search(_DECIMAL_POINT, text)
    if has_decimal_comma and not has_decimal_point:
        return _remove_in_matches(text, point_grouped, ".")
    if not (match := re.search(comma_grouped, text)):
        return rows
    if not has_decimal_comma:
        if has_decimal_point or re.search(rf"{start}[1-9]\d{{0,2}},\d{{3}}[.,]\d[\d.,]*{end}", text):
            return _remove_in_matches(text, comma_grouped, ",")
        if separator == ";" and not has_points:
            return rows
    number = match[0].lstrip('"')
    raise GridError(
        f"{get_location(text.count('\n', 0, match.start()))}: the comma in {number!r} may be a thousands separator or "
        f"a decimal comma. Write such numbers as {number.replace(',', '')} or with a decimal point."
    )


def _reject_ambiguous_points(text: str, get_location: Callable[[int], str]) -> None:
    """Raise GridError if semicolon-separated `text` mixes integers with numbers such as 1.000, and has no other points.

    Spreadsheets in decimal-comma locales write integers this way. A fixed-point format would apply to every cell.
    """
    if re.search(_DECIMAL_POINT, text) or not re.search(r"(?<![\d.])\d+(?![\d.])", text):
        return
    if match := re.search(POINT_GROUPED, text):
        raise GridError(
            f"{get_location(text.count('\n', 0, match.start()))}: the point in {match[0]!r} may be a thousands "
            "separator or a decimal point. Remove the thousands separators, or separate the cells with commas."
        )


def _remove_in_matches(text: str, pattern: str, character: str) -> list[str]:
    """Remove `character` from every match of `pattern`, and return the lines."""
    return re.sub(pattern, lambda match: match[0].replace(character, ""), text).split("\n")
