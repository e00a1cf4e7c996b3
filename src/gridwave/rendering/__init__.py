"""Images, animations and terminal output."""

from typing import cast

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import CellArray
from gridwave.core.path import Path
from gridwave.core.raster import Raster

MAX_IMAGE_SIZE = (4096, 4096)
DARK_SYMBOLS = "*#█+-|@"


def get_display_values(grid: Raster | ArrayLike) -> CellArray:
    """Return the luminance of each cell. In a grid of symbols, walls are False and other cells True."""
    if not isinstance(grid, Raster):
        return cast("CellArray", grid)  # validate_layer converts it
    if grid.kind != "symbols":
        luminance: CellArray = grid.display.get_luminance(grid.values)
        return luminance
    if grid.map_metadata.passable_mask is not None:
        return grid.map_metadata.passable_mask
    return ~np.isin(grid.values, list(map(ord, DARK_SYMBOLS)))


def format_regions_caption(count: int) -> str:
    return _format_count(count, "region")


def format_path_caption(path: Path, unit: str, measure: str = "length") -> str:
    """Describe `path` by its step count and, if that differs or has a `unit`, by its length, named `measure`."""
    parts = [_format_count(path.steps, "step")]
    if unit or path.length != path.steps:
        parts.append(f"{measure} {path.length:,.6g}{unit}")
    if not path.reached:
        parts.append("goal not reached")
    return ", ".join(parts)


def _format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
