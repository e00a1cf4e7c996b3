"""Reclassify cell values by a lookup table."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from gridwave.core.arrays import Array, to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import get_missing_mask
from gridwave.core.raster import Raster
from gridwave.selection.cell_values import (
    MAX_LISTED_VALUES,
    format_value,
    get_comparable_values,
    is_hex_colour,
    join_truncated,
    parse_values,
    try_parse_number,
)

# Each key is a symbol, a number or a colour. Mapping is invariant in its key type, so a union would reject most dicts.
type ValueTable = Mapping[Any, float]

# Integers of up to this many bytes index a dense table, which is several times faster than a binary search.
MAX_DENSE_TABLE_ITEM_SIZE = 2


def map_cell_values(raster: Raster, table: ValueTable, parameter: str, defaults: ValueTable | None = None) -> Array:
    """Return each cell's entry in `table`, or else in `defaults`, as float64. Missing cells are NaN."""
    if not isinstance(table, Mapping):
        raise GridError(f"`{parameter}` must be a mapping, such as {{'.': 1}}, not {table!r:.60}.", parameter=parameter)
    comparable_values = get_comparable_values(raster, *table)
    values = to_array(comparable_values)
    entries = parse_value_table(raster, defaults or {}, parameter) | parse_value_table(raster, table, parameter)
    cells = np.asarray(values, comparable_values.dtype.newbyteorder("="))
    if cells.dtype.kind == "b":
        cells = cells.astype(np.uint8)
    if cells.dtype.kind != "f" and cells.itemsize <= MAX_DENSE_TABLE_ITEM_SIZE:
        codes = cells.view(f"u{cells.itemsize}")
        domain = np.arange(256**cells.itemsize, dtype=codes.dtype).view(cells.dtype)
        mapped, is_listed = (column[codes] for column in _search_entries(domain, entries))
    else:
        mapped, is_listed = _search_entries(cells, entries)
    is_missing = get_missing_mask(values)
    if raster.kind == "symbols":
        is_missing = is_missing | (cells == 0)
    if not (is_listed | is_missing).all():
        unlisted = np.unique(cells[~is_listed & ~is_missing])[: MAX_LISTED_VALUES + 1].tolist()
        has_colour_codes = comparable_values is not raster.values
        names = [f"#{value:06x}" if has_colour_codes else format_value(raster, value) for value in unlisted]
        raise GridError(
            f"the grid holds {join_truncated(names)}, which `{parameter}` does not list. "
            "List every value, with inf for a wall.",
            parameter=parameter,
        )
    mapped[is_missing] = np.nan
    return np.asarray(mapped)


def is_cell_value(raster: Raster, text: str) -> bool:
    """Return whether `text` is one symbol on a grid of symbols, or one number or colour on any other grid."""
    if raster.kind == "symbols":
        return len(text) == 1
    return is_hex_colour(text) or try_parse_number(text) is not None


def parse_value_table(raster: Raster, table: ValueTable, parameter: str) -> dict[float, float]:
    """Validate `table`, and convert its keys to stored cell values."""
    entries: dict[float, float] = {}
    for key, number in table.items():
        if not is_cell_value(raster, str(key)):
            expected = "one symbol" if raster.kind == "symbols" else "a number or a colour such as '#ff0000'"
            raise GridError(
                f"`{parameter}` lists {key!r:.60}, but a cell of this grid is {expected}.", parameter=parameter
            )
        if not isinstance(number, Real):
            raise GridError(f"`{parameter}` maps {key!r} to {number!r:.60}, not to a number.", parameter=parameter)
        for value in parse_values(raster, str(key), parameter):
            if value in entries and entries[value] != number:
                raise GridError(
                    f"`{parameter}` maps {key!r} to both {entries[value]:g} and {float(number):g}.", parameter=parameter
                )
            entries[value] = float(number)
    return entries


def _search_entries(cells: Array, entries: dict[float, float]) -> tuple[Array, Array]:
    """Return the entry of each cell, which is arbitrary if it has none, and the mask of the cells that have one."""
    if cells.dtype.kind == "f":
        max_value = float(np.finfo(cells.dtype).max)
        keys = sorted(key for key in entries if abs(key) <= max_value or abs(key) == np.inf)
    else:
        limits = np.iinfo(cells.dtype)
        keys = sorted(key for key in entries if limits.min <= key <= limits.max and key == int(key))
    if not keys:
        return np.zeros(cells.shape), np.zeros(cells.shape, bool)
    sorted_keys = np.array(keys, cells.dtype)
    indices = np.searchsorted(sorted_keys[:-1], cells)
    return np.array([entries[key] for key in keys])[indices], sorted_keys[indices] == cells
