"""Writes grids and tables as plain text, CSV, TSV and JSON."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple, TextIO
lazy import json
lazy import unicodedata

import numpy as np

from gridwave.core.arrays import Array, Table, is_masked, to_array
from gridwave.core.errors import GridError, escape_control_characters
from gridwave.core.raster import Raster
from gridwave.io.output.results import Result, restore_file_shape
from gridwave.io.reading import FilePath
from gridwave.io.registry import get_suffix
from gridwave.kernels.text import format_cells

# Batch sizes, which bound the memory used for formatted text.
BATCH_ROW_COUNT, BATCH_CELL_COUNT = 2**14, 2**16

_SEPARATORS = {".txt": " ", ".csv": ",", ".tsv": "\t"}
_CONTROL_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_CONTROL_PICTURES_START = 0x2400
_REPLACEMENT_CHARACTER = 0xFFFD


class JsonRows(NamedTuple):
    """Marks a table for serialization as a list with one object per row."""

    table: Table


def write(path: FilePath, result: Result) -> None:
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        write_text(stream, result, get_suffix(path))


def write_text(stream: TextIO, result: Result, suffix: str) -> None:
    """Write a grid or a table in the format of the file extension `suffix`."""
    if suffix == ".json":
        write_json(stream, to_json_value(result))
    elif isinstance(result, Raster):
        _write_grid(stream, result, _SEPARATORS[suffix])
    else:
        _write_table(stream, result, "\t" if suffix == ".tsv" else ",")


def to_json_value(result: Result) -> Array | JsonRows:
    """Convert a grid or a table to a value that `write_json` accepts."""
    return restore_file_shape(result, _get_output_cells(result)) if isinstance(result, Raster) else JsonRows(result)


def write_json(stream: TextIO, content: object) -> None:
    """Write `content` as one line of JSON. Arrays and tables are streamed in batches, with NaN and inf as null."""
    stream.writelines(_encode_json(content))
    stream.write("\n")


def _encode_json(content: object) -> Iterator[str]:
    """Yield the JSON text of `content` in chunks."""
    if isinstance(content, dict):
        yield "{"
        for index, (key, value) in enumerate(content.items()):
            if index:
                yield ", "
            yield f"{json.dumps(key)}: "
            yield from _encode_json(value)
        yield "}"
    elif isinstance(content, JsonRows):
        yield "["
        for index, batch in enumerate(_split_table(content.table)):
            if index:
                yield ", "
            yield ", ".join(format_json_rows(batch))
        yield "]"
    elif isinstance(content, np.ndarray):
        yield "["
        yield from _encode_array_items(content)
        yield "]"
    else:
        yield json.dumps(content, allow_nan=False)


def _encode_array_items(cells: Array) -> Iterator[str]:
    """Yield the JSON text between the outer brackets of an array, in chunks."""
    batch_size = BATCH_CELL_COUNT // max(1, cells[:1].size)
    if cells.ndim > 2 or not batch_size or not cells.size:
        for index, subarray in enumerate(cells):
            if index:
                yield ", "
            yield from _encode_json(subarray)
        return
    for start in range(0, len(cells), batch_size):
        batch = cells[start : start + batch_size]
        if start:
            yield ", "
        if cells.dtype.kind not in "iuf":
            yield json.dumps(batch.tolist())[1:-1]
        elif cells.ndim == 1:
            yield _format_json_numbers(batch[None], row_separator=b"", end=b"")
        else:
            yield "["
            yield _format_json_numbers(batch, row_separator=b"], [", end=b"]")


def _format_json_numbers(numbers: Array, *, row_separator: bytes, end: bytes) -> str:
    """Format a 2D array's numbers as `json.dumps` does, with null for masked and non-finite cells."""
    cells = _widen_to_64_bits(numbers)
    is_last_row = np.zeros(len(cells), np.uint8)
    is_last_row[-1:] = 1
    return format_cells(
        cells,
        np.ascontiguousarray(~np.isfinite(cells) | getattr(numbers, "mask", False)),
        separator=b", ",
        row_terminators=[row_separator, end],
        terminator_indices=is_last_row,
        missing_text=b"null",
        keep_point_zero=True,
    )


def format_json_rows(table: Table) -> Iterator[str]:
    """Return an iterator over the JSON object of each row of `table`."""
    fragments: list[Iterable[str]] = []
    for name, column in table.items():
        if column.dtype.kind in "iuf":
            texts = _format_json_numbers(column[:, None], row_separator=b"\n", end=b"\n").splitlines()
        else:
            texts = _format_distinct_values(column, _format_json_value)
        prefix = ", " if fragments else "{"
        fragments += [repeat(f"{prefix}{json.dumps(name)}: "), texts]
    return map("".join, zip(*fragments, repeat("}"), strict=False))


def _format_json_value(value: object) -> str:
    return "null" if value != value or value in (math.inf, -math.inf) else json.dumps(value)


def _split_table(table: Table) -> Iterator[Table]:
    """Yield the rows of `table` in batches."""
    row_count = len(next(iter(table.values())))
    for start in range(0, row_count, BATCH_ROW_COUNT):
        yield {name: column[start : start + BATCH_ROW_COUNT] for name, column in table.items()}


def _get_output_cells(grid: Raster) -> Array:
    """Return the values to write: characters for symbols, and 0 or 1 for booleans."""
    cells = to_array(grid.values, "the result")
    if grid.kind == "symbols":
        code_points = np.ma.filled(cells, 0) if is_masked(cells) else cells
        return code_points.astype(np.uint32).view("U1")
    if grid.is_result:
        # Labels and distances already encode a missing cell as background or unreachable, so the mask is dropped.
        cells = np.asarray(cells)
    if cells.dtype.kind == "b":
        cells = (cells != 0).astype(np.uint8)
    return cells


def _widen_to_64_bits(numbers: Array) -> Array:
    with np.errstate(invalid="ignore"):  # widening a signalling NaN raises the invalid flag, and gives a quiet NaN
        return np.ascontiguousarray(numbers, f"{numbers.dtype.kind}8")


def _format_lines(numbers: Array, separator: str, *, missing_text: bytes) -> str:
    """Format a 2D array with one line per row, and `missing_text` for masked cells and NaN."""
    cells = _widen_to_64_bits(numbers)
    return format_cells(
        cells,
        np.ascontiguousarray(np.isnan(cells) | getattr(numbers, "mask", False)),
        separator=separator.encode(),
        row_terminators=[b"\n"],
        terminator_indices=np.zeros(len(cells), np.uint8),
        missing_text=missing_text,
        keep_point_zero=False,
    )


def _write_grid(stream: TextIO, grid: Raster, separator: str) -> None:
    """Write a 1D or 2D grid with one line per row. An infinite distance is written as -1."""
    if len(grid.shape) > 2:
        raise GridError(
            f"text holds 2 axes, and this result has {len(grid.shape)}. Write it to a .npy, .tif or .nii.gz file."
        )
    cells = np.atleast_2d(_get_output_cells(grid))
    batch_size = max(1, BATCH_CELL_COUNT // max(1, cells.shape[1]))
    for start in range(0, len(cells), batch_size):
        batch = cells[start : start + batch_size]
        if grid.kind != "symbols":
            if grid.is_result and batch.dtype.kind == "f":
                batch = np.where(np.isposinf(batch), -1, batch)
            stream.write(_format_lines(batch, separator, missing_text=b"nan"))
        elif separator == " ":
            rows = ("".join(symbol or " " for symbol in row) for row in batch.tolist())
            stream.writelines(f"{_escape_control_characters(row) if stream is sys.stdout else row}\n" for row in rows)
        else:
            for row in batch.tolist():
                stream.write(separator.join(_escape_csv_field(symbol, separator) for symbol in row) + "\n")


def _escape_control_characters(row: str) -> str:
    """Replace each character that a terminal would interpret with a visible one, such as ␛ for ESC."""
    if row.isprintable():
        return row
    codes = (ord(symbol) for symbol in set(row) if unicodedata.category(symbol) in _CONTROL_CATEGORIES)
    return row.translate(
        {code: _CONTROL_PICTURES_START + code if code < ord(" ") else _REPLACEMENT_CHARACTER for code in codes}
    )


def _escape_csv_field(text: str, separator: str) -> str:
    """Quote `text` where CSV requires it, and prefix an apostrophe if a spreadsheet would evaluate it as a formula."""
    text = escape_control_characters(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    if text != text.strip() or set(text) & {separator, ";", '"'}:
        return '"' + text.replace('"', '""') + '"'
    return text


def _write_table(stream: TextIO, table: Table, separator: str) -> None:
    """Write a header line, then one line per row."""
    stream.write(separator.join(_escape_csv_field(name, separator) for name in table) + "\n")
    for batch in _split_table(table):
        columns = [_format_csv_column(column, separator) for column in batch.values()]
        stream.write("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n")


def _format_csv_column(column: Array, separator: str) -> list[str]:
    if column.dtype.kind in "iuf":
        return _format_lines(column[:, None], separator, missing_text=b"").splitlines()
    return _format_distinct_values(column, partial(_format_csv_value, separator=separator))


def _format_distinct_values(column: Array, format_value: Callable[[object], str]) -> list[str]:
    """Format a column with one call to `format_value` per distinct value, since file names and symbols repeat."""
    values = column.tolist()
    texts = {value: format_value(value) for value in set(values)}
    return [texts[value] for value in values]


def _format_csv_value(value: object, separator: str) -> str:
    if isinstance(value, str):
        return _escape_csv_field(value, separator)
    return "" if value is None or value != value else str(value).removesuffix(".0")
