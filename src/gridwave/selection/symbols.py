"""Classify the symbols of a text maze as walls, passable cells, endpoint markers or numeric levels."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.core.raster import Raster
lazy from gridwave.selection.cell_values import join_truncated

WALL_SYMBOLS = frozenset("*#█")
PASSABLE_SYMBOLS = frozenset(". ")
# ASCII and Unicode box-drawing characters. They are walls in a maze that has one of PASSABLE_SYMBOLS.
LINE_SYMBOLS = frozenset("+-|").union(map(chr, range(0x2500, 0x2580)))
GOAL_MARKERS = "TEG"
LEVEL_ALPHABETS = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
_FREQUENT_BYTES = b"*#. "


class SymbolClasses(NamedTuple):
    """The symbols of one maze by class. More than one of `goal_markers` makes the goal ambiguous."""

    passable: str
    unknown: str
    start_marker: str
    goal_markers: str

    @property
    def has_uniform_passable_cells(self) -> bool:
        """Whether all passable symbols are equivalent. With keys or doors, openings do not imply the endpoints."""
        passable = set(self.passable)
        if passable.isdisjoint(PASSABLE_SYMBOLS):
            return len(passable) <= 1
        return passable <= PASSABLE_SYMBOLS


def find_symbols(values: CellArray) -> frozenset[str]:
    """Return the distinct symbols in an array of code points, in which 0 is a missing cell."""
    code_points = np.asarray(values)
    if code_points.itemsize > 1:
        return frozenset(map(chr, np.unique(code_points).tolist())) - {"\0"}
    # bytes.translate deletes the frequent symbols much faster than a set could consume them.
    data = code_points.tobytes()
    rare_symbols = data.translate(None, _FREQUENT_BYTES + b"\0").decode("latin-1")
    return frozenset(rare_symbols).union([chr(code) for code in _FREQUENT_BYTES if code in data])


def match_symbols(values: CellArray, symbols: str) -> Array:
    """Return the mask of the cells that hold one of `symbols`."""
    code_points = np.asarray(values)
    if code_points.itemsize > 1:
        return np.isin(code_points, list(map(ord, symbols)))
    return np.ndarray(code_points.shape, bool, bytearray(code_points.data).translate(_build_lookup_table(symbols)))


@lru_cache(64)
def _build_lookup_table(symbols: str) -> bytes:
    return bytes(chr(code) in symbols for code in range(256))


@lru_cache(64)
def classify_symbols(
    symbols: frozenset[str], wall_symbols: str | None, *, endpoint_symbols: str = "", is_terrain: bool = False
) -> SymbolClasses:
    """Classify `symbols` by convention, unless `wall_symbols` lists all the walls.

    `endpoint_symbols` are those passed as the start or goal. With `is_terrain`, digits and letters are passable levels.
    """
    non_wall_symbols = symbols - set(wall_symbols or "")
    start_marker, goal_markers = _find_markers(non_wall_symbols, is_terrain=is_terrain)
    if wall_symbols is not None:
        return SymbolClasses("".join(sorted(non_wall_symbols)), "", start_marker, goal_markers)
    passable = PASSABLE_SYMBOLS.union(start_marker, goal_markers, set(endpoint_symbols) - WALL_SYMBOLS)
    if is_terrain:
        passable = passable.union(filter(str.isalnum, symbols))
    unknown = symbols - passable - WALL_SYMBOLS
    if symbols & PASSABLE_SYMBOLS:
        unknown -= LINE_SYMBOLS
    return SymbolClasses("".join(sorted(passable)), "".join(sorted(unknown)), start_marker, goal_markers)


def _find_markers(symbols: frozenset[str], *, is_terrain: bool) -> tuple[str, str]:
    """Return the start marker and the goal markers among `symbols`. Either may be empty."""
    if is_terrain and not any(symbol.isdigit() or symbol.islower() for symbol in symbols):
        return "", ""  # capital letters are the levels
    goal_markers = "".join(marker for marker in GOAL_MARKERS if marker in symbols)
    if "S" in symbols:
        return "S", goal_markers
    letters = set(filter(str.isalpha, symbols))
    if letters <= {"A", "B"}:
        return "A" if "A" in letters else "", "B" if "B" in letters else ""
    return "", goal_markers


def create_unknown_symbols_error(symbols: str, reason: str) -> GridError:
    listing = join_truncated(list(map(repr, symbols)))
    return GridError(f"the maze holds {listing}, which {reason}. List all wall symbols in `wall`.", parameter="wall")


def decode_levels(values: CellArray, wall_symbols: str | None) -> Array:
    """Convert digits, or letters with "a" as 0, to costs or heights. Walls become missing cells.

    Markers become 0, except that a goal among letters has the level of "z".
    """
    symbols = find_symbols(values)
    classes = classify_symbols(symbols, wall_symbols, is_terrain=True)
    level_symbols = symbols.intersection(classes.passable).difference(classes.start_marker, classes.goal_markers)
    alphabet = max(LEVEL_ALPHABETS, key=lambda candidate: len(level_symbols.intersection(candidate)))
    invalid_symbols = "".join(sorted(level_symbols.difference(alphabet))) + classes.unknown
    if invalid_symbols:
        raise create_unknown_symbols_error(invalid_symbols, f"is not a level from {alphabet[0]} to {alphabet[-1]}")
    level_table = np.zeros(128, np.uint8)  # indexed by ASCII code
    level_table[list(alphabet.encode())] = range(len(alphabet))
    level_table[list(classes.goal_markers.encode())] = len(alphabet) - 1 if alphabet.isalpha() else 0
    return mask_missing(level_table.take(np.asarray(values), mode="clip"), ~match_symbols(values, classes.passable))


def to_numeric_raster[Layer: Raster](raster: Layer, wall: object) -> Layer:
    """Convert a raster of digits or letters to costs or heights. Return any other raster unchanged."""
    if raster.kind != "symbols":
        return raster
    return raster.with_raw_values(decode_levels(raster.values, parse_wall_symbols(wall)))


def parse_wall_symbols(wall: object) -> str | None:
    if wall is None:
        return None
    if isinstance(wall, str):
        return "" if wall == "none" else wall
    return "".join(map(str, np.ravel(np.array(wall, object))))


def join_symbols(specifiers: Iterable[object]) -> str:
    """Concatenate the cell specifiers that are single characters."""
    return "".join([item for item in specifiers if isinstance(item, str) and len(item) == 1])
