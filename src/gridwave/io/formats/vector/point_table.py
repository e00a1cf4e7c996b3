"""Reads a CSV table of points as cell indices."""

import csv
import re

import numpy as np

from gridwave.core.arrays import Array, format_shape
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.io.formats.text.number_format import normalize_characters, remove_thousands_separators
from gridwave.io.formats.text.tokens import is_number, parse_number
from gridwave.io.formats.vector.detection import TableHeader, find_header, read_lines
from gridwave.io.formats.vector.locating import WGS84, locate_points
from gridwave.io.reading import FilePath

_GEOGRAPHIC_COLUMNS = ("lon", "lat")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[ '](?=\d{3}\b)")


def read_point_table(path: FilePath, raster: Raster, *, one_based: bool) -> Array:
    """Return the indices of the points, in the order of the rows."""
    lines = read_lines(path)
    header = find_header(lines)
    if header is None:
        raise GridError("it has no header with the columns x,y or lon,lat or row,column. Add one, in UTF-8.")
    columns = _select_columns(header.names, raster)
    rows = _read_coordinate_cells(lines, header, columns)
    if not rows:
        raise GridError("it has a header, but no points.")
    locations = [f"line {line_number}" for line_number in rows]
    points = _parse_coordinates(list(rows.values()), locations, columns, header.delimiter)
    if columns == _GEOGRAPHIC_COLUMNS:
        return locate_points(points, locations, raster.frame, WGS84)
    if columns[0] == "x":
        return locate_points(points, locations, raster.frame, None)
    indices = points - one_based
    is_valid = ((indices >= 0) & (indices < raster.shape) & (indices == indices.round())).all(axis=1)
    if not is_valid.all():
        row_index = int(is_valid.argmin())
        raise GridError(
            f"{locations[row_index]}: ({', '.join(f'{value:.10g}' for value in points[row_index])}) is not a cell of "
            f"the {format_shape(raster.shape)} grid. Indices are integers that start at {one_based:d}."
        )
    return indices.astype(np.int64)


def _select_columns(names: list[str], raster: Raster) -> tuple[str, ...]:
    """Return the coordinate columns to use. Of several sets, prefer the one that depends least on the grid."""
    frame, ndim = raster.frame, len(raster.shape)
    candidates: list[tuple[str, ...]] = []
    if frame is not None:
        if frame.crs:
            candidates.append(_GEOGRAPHIC_COLUMNS)
        candidates.append(tuple("xyz"[: len(frame.shape)]))
    candidates.append(("row", "column") if ndim == 2 else tuple(f"index_{axis}" for axis in range(ndim)))
    for columns in candidates:
        if not set(columns) <= set(names):
            continue
        for name in columns:
            if names.count(name) > 1:
                raise GridError(f"it has {names.count(name)} columns for {name}. Remove all but one.")
        return columns
    cause = ""
    if frame is None or not frame.crs:
        cause = f"the grid has no {'map coordinates' if frame is None else 'CRS'}, so "
    raise GridError(f"{cause}the points need the columns {' or '.join(map(','.join, candidates))}.")


def _read_coordinate_cells(lines: list[str], header: TableHeader, columns: tuple[str, ...]) -> dict[int, list[str]]:
    """Return the text of `columns` by line number, skipping empty rows and comments."""
    column_indices = [header.names.index(name) for name in columns]
    column_count, first_line_index = len(header.names), header.line_index + 1
    reader = csv.reader(
        (f"{line.strip(' ')}\n" for line in lines[first_line_index:]), delimiter=header.delimiter, skipinitialspace=True
    )
    rows = {}
    try:
        for cells in reader:
            line_number = first_line_index + reader.line_num
            # A quoted cell may contain line breaks.
            padded_cells = [" ".join(cell.split()) for cell in cells] + [""] * column_count
            coordinates = [padded_cells[index] for index in column_indices]
            is_comment = padded_cells[0].startswith("#") and not any(cell and is_number(cell) for cell in coordinates)
            if is_comment or not any(padded_cells):
                continue
            if any(padded_cells[column_count:]):
                raise GridError(
                    f"line {line_number} has {len(cells)} cells, and the header has {column_count}. "
                    f"Quote any cell that contains {header.delimiter!r}."
                )
            rows[line_number] = coordinates
    except csv.Error as error:
        raise GridError(f"line {first_line_index + reader.line_num}: {error}") from None
    return rows


def _parse_coordinates(rows: list[list[str]], locations: list[str], columns: tuple[str, ...], delimiter: str) -> Array:
    """Parse the cells as numbers, by the rules for decimal commas and thousands separators in a text grid."""
    separator = ";" if delimiter == ";" else "\t"
    texts = [normalize_characters(separator.join(cells), "") for cells in rows]
    texts = [_THOUSANDS_SPACE.sub("", text) for text in texts]
    if columns != _GEOGRAPHIC_COLUMNS:  # degrees have no thousands, so 8,125 is not ambiguous
        texts = remove_thousands_separators(texts, separator, locations.__getitem__)
    points = np.empty((len(rows), len(columns)))
    for point, text, location in zip(points, texts, locations, strict=False):
        for axis, cell in enumerate(text.split(separator, len(columns) - 1)):
            value = parse_number(cell, location) if is_number(cell) else None
            if value is None:
                raise GridError(f"{location}: {columns[axis]} is {cell[:40]!r}, not a number. Correct or remove it.")
            point[axis] = value
    return points
