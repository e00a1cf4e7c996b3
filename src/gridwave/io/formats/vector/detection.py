"""Distinguishes vector files from grids by their suffix and their first lines."""

import csv
import os
import re
from dataclasses import dataclass

from gridwave.io.reading import FilePath, read_signature
from gridwave.io.registry import FEATURE_SUFFIXES, get_suffix

# The number of characters and lines in which a header is searched for. Titles and comments may precede it.
HEADER_SEARCH_LENGTH = 2**14
HEADER_SEARCH_LINE_COUNT = 30
# A longer header of single letters enumerates the columns of a grid, and contains x and y by coincidence.
MAX_SINGLE_LETTER_COLUMN_COUNT = 6

COORDINATE_PAIRS = (("lon", "lat"), ("x", "y"), ("row", "column"), ("index_0", "index_1"))

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_DELIMITERS = ",;\t| "
_COLUMN_ALIASES = {
    "longitude": "lon",
    "long": "lon",
    "lng": "lon",
    "latitude": "lat",
    "easting": "x",
    "northing": "y",
    "col": "column",
}


@dataclass(frozen=True, kw_only=True)
class TableHeader:
    """The header of a point table, with canonical column names."""

    line_index: int
    delimiter: str
    names: list[str]


def is_geojson(path: FilePath) -> bool:
    """Return whether `path` has the GeoJSON suffix, or is a .json file that holds an object."""
    suffix = get_suffix(path)
    if suffix == ".json":
        return read_signature(path).decode("utf-8-sig", "replace").lstrip().startswith("{")
    return suffix in FEATURE_SUFFIXES


def is_point_table(path: FilePath) -> bool:
    """Return whether `path` is a text table whose header names coordinate columns."""
    if get_suffix(path) not in _TABLE_SUFFIXES or not os.path.isfile(path):
        return False
    return find_header(read_lines(path, HEADER_SEARCH_LENGTH)) is not None


def read_lines(path: FilePath, max_length: int = -1) -> list[str]:
    """Read the lines of a table. Undecodable bytes are replaced, since the coordinate columns are ASCII."""
    with open(path, encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(max_length).split("\n")


def find_header(lines: list[str]) -> TableHeader | None:
    """Return the first line that names a pair of coordinate columns, or None."""
    for line_index, line in enumerate(lines[:HEADER_SEARCH_LINE_COUNT]):
        text = line[:HEADER_SEARCH_LENGTH].lstrip("# ")
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            names = list(map(_normalize_column_name, cells))
            if len(names) > MAX_SINGLE_LETTER_COLUMN_COUNT and all(len(name) <= 1 for name in names):
                continue
            if any(set(pair) <= set(names) for pair in COORDINATE_PAIRS) and not _is_title(names, delimiter):
                return TableHeader(line_index=line_index, delimiter=delimiter, names=names)
    return None


def _is_title(names: list[str], delimiter: str) -> bool:
    """Return whether space-separated `names` are prose, such as "Towns by lon and lat"."""
    return delimiter == " " and not any(" ".join(pair) in " ".join(names) for pair in COORDINATE_PAIRS)


def _normalize_column_name(cell: str) -> str:
    """Return the canonical name of a column, ignoring case and a unit in brackets."""
    name = re.sub(r"[(\[].*[)\]]", "", cell).strip().strip("'").lower()
    return _COLUMN_ALIASES.get(name, name)
