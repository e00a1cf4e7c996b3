"""Parses character grids: one symbol per cell, with or without separators."""

from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.io.formats.text.layout import DeclaredSize, ParsedRows, to_code_points
from gridwave.io.formats.text.tokens import Line, detect_separator, split_cells

# A maze of only these symbols uses spaces for passable cells, even if every space was trailing and has been stripped.
_WALLS_AND_MARKERS = "*#█+-|STEGAB"
_WALL_SAMPLE_LENGTH = 4096
_SEPARATOR_SAMPLE_LINE_COUNT = 20

# Padding short rows may produce at most this many cells per input character, plus a constant allowance.
_MAX_PADDING_RATIO = 1000
_PADDING_ALLOWANCE = 2**20


def parse_rows(lines: list[Line], size: DeclaredSize | None) -> ParsedRows:
    """Parse rows of symbols into code points."""
    lines = [_normalize_spaces(line) if line.text.endswith(" ") or "\xa0" in line.text else line for line in lines]
    nonblank = [line for line in lines if not line.is_blank]
    if not nonblank:
        raise GridError("it is empty below its size line. Expected a grid, such as rows of # and .")
    separator = detect_separator(nonblank[0].text)
    if separator != " " and _is_delimited(nonblank, separator):
        return _parse_delimited(nonblank, separator)
    texts = [line.text.strip() for line in nonblank]
    for line, text in zip(nonblank, texts, strict=True):
        if "\t" in text:
            raise GridError(f"line {line.number} has a tab, whose width in cells is ambiguous. Use spaces.")
    if all(len(text) > 2 and text[0] == text[-1] == '"' for text in texts):
        if _is_delimited(nonblank, " "):
            return _parse_delimited(nonblank, " ")
        return parse_rows([Line(line.number, line.text.strip()[1:-1]) for line in nonblank], size)
    is_space_separated = not any(text[1::2].strip() or "  " in text for text in texts)
    if is_space_separated and any("." in text for text in texts):
        texts = [text[::2] for text in texts]
    symbols = "".join(texts)
    has_walls = not set(symbols[:_WALL_SAMPLE_LENGTH]).isdisjoint("*#█")
    if " " in symbols or (has_walls and not symbols.strip(_WALLS_AND_MARKERS)):
        return _parse_space_padded(lines, size)
    return ParsedRows(to_code_points(symbols), list(map(len, texts)), nonblank)


def _normalize_spaces(line: Line) -> Line:
    return Line(line.number, line.text.replace("\xa0", " ").rstrip(" "))


def _is_delimited(lines: list[Line], separator: str) -> bool:
    """Return whether `separator` delimits single characters, rather than being a cell symbol itself."""
    sample = lines[:_SEPARATOR_SAMPLE_LINE_COUNT]
    return all(len(cell) <= 1 for line in sample for cell in split_cells(line.text, separator))


def _parse_delimited(lines: list[Line], separator: str) -> ParsedRows:
    """Parse delimited symbols. Empty cells are missing, and trailing columns that are entirely empty are dropped."""
    rows = [split_cells(line.text, separator) for line in lines]
    width = max(map(_get_trimmed_length, rows))
    rows = [row[:width] for row in rows]
    for line, row in zip(lines, rows, strict=True):
        for cell in row:
            if len(cell) > 1:
                raise GridError(f"line {line.number}: {cell[:40]!r} is neither a single character nor a number.")
    cells = to_code_points("".join(cell or "\0" for row in rows for cell in row))
    return ParsedRows(mask_missing(cells, cells == 0), list(map(len, rows)), lines)


def _get_trimmed_length(row: list[str]) -> int:
    """Return the length of `row` without its trailing empty cells."""
    length = len(row)
    while length and not row[length - 1]:
        length -= 1
    return length


def _parse_space_padded(lines: list[Line], size: DeclaredSize | None) -> ParsedRows:
    """Parse a maze whose passable cells are spaces. Editors strip trailing spaces, so short rows are padded."""
    nonblank = [line for line in lines if not line.is_blank]
    character_count = sum(len(line.text.rstrip()) for line in lines)
    if size and len(nonblank) in size.shape and len(lines) not in size.shape:
        lines = nonblank
    elif not (size and len(lines) == size.row_count):
        lines = lines[lines.index(nonblank[0]) :]
    texts = [line.text.rstrip().replace("\t", " ") for line in lines]
    width = max(map(len, texts))
    if not (size and sorted((len(texts), width)) == sorted(size.shape)):
        declared_width = size.column_count if size and size.row_count == len(texts) else 0
        indent = min(len(text) - len(text.lstrip(" ")) for text in texts if text)
        if not any(text[indent + 1 :: 2].strip() for text in texts):
            texts = [text[indent::2] for text in texts]
        elif width > declared_width:
            texts = [text[indent:] for text in texts]
        width = max(declared_width, *map(len, texts))
    if width * len(texts) > _MAX_PADDING_RATIO * (character_count + len(texts)) + _PADDING_ALLOWANCE:
        raise GridError(
            f"its rows are far shorter than its width of {width:,} cells. All rows must have the same length."
        )
    cells = to_code_points("".join(text.ljust(width) for text in texts))
    return ParsedRows(cells, [width] * len(texts), lines)
