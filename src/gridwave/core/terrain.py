"""The passability and endpoints that map formats define."""

from dataclasses import dataclass

import numpy as np

from gridwave.core.arrays import Array, is_masked
from gridwave.core.missing import get_missing_mask
from gridwave.core.validation import Point


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TerrainRule:
    """How a map format classifies cells. Each table is a bool array that is indexed by cell value.

    Attributes:
        passable_table: The values that are passable.
        water_table: The values that are water, or None.
        unknown_table: The values that are unknown space, or None.
        transparent_mask: The cells that are unknown space whatever their value, or None.
        is_unknown_passable: Whether unknown space counts as passable.
    """

    passable_table: Array
    water_table: Array | None = None
    unknown_table: Array | None = None
    transparent_mask: Array | None = None
    is_unknown_passable: bool = False

    def classify_cells(self, values: Array) -> MapMetadata:
        """Return the masks for `values`, which are unsigned integers. Missing cells are in none of them."""
        passable = _apply_table(self.passable_table, values)
        water = None if self.water_table is None else _apply_table(self.water_table, values)
        if self.unknown_table is None:
            return MapMetadata(passable_mask=passable, water_mask=water, rule=self)
        unknown = _apply_table(self.unknown_table, values)
        if self.transparent_mask is not None:
            passable = passable & ~self.transparent_mask
            unknown = unknown | (self.transparent_mask & ~get_missing_mask(values))
        if self.is_unknown_passable:
            return MapMetadata(passable_mask=passable | unknown, water_mask=water, rule=self)
        return MapMetadata(passable_mask=passable, water_mask=water, unknown_mask=unknown, rule=self)


def _apply_table(table: Array, values: Array) -> Array:
    """Return `table[values]`, with False for missing cells and for values beyond the table."""
    indices = np.asarray(values)
    if indices.itemsize > 1:
        mask = np.append(table, False).take(indices, mode="clip")
    else:  # bytes.translate avoids widening every index to 8 bytes
        translated = indices.tobytes().translate(table.tobytes().ljust(256, b"\0"))
        mask = np.frombuffer(translated, bool).reshape(indices.shape)
    return np.asarray(mask & ~get_missing_mask(values) if is_masked(values) else mask)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MapMetadata:
    """The passability and endpoints that a map or maze file defines."""

    passable_mask: Array | None = None
    water_mask: Array | None = None  # passable for a path that starts on water
    unknown_mask: Array | None = None  # impassable unless `unknown="open"`
    endpoints: tuple[Point, Point] | None = None  # the start and goal from a text file's coordinate line
    non_maze_error: str | None = None  # raised if a grid with a coordinate line is not used as a maze
    rule: TerrainRule | None = None  # derives the three masks from the values
