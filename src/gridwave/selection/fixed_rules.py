"""Apply a format's fixed rules to a raster that is passed in place of an array."""

from gridwave.core.arrays import CellArray
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
lazy from gridwave.selection.mazes import MazeOptions, resolve_passable_mask


def resolve_passable_values(raster: Raster) -> CellArray:
    """Return an array that is nonzero in the passable cells."""
    if raster.kind in ("numbers", "array"):
        return raster.values
    try:
        passable_mask, _ = resolve_passable_mask(raster, MazeOptions(), [])
    except GridError as error:
        if error.parameter != "wall":
            raise
        raise GridError(
            f"{error} In Python, pass `grid.maze(wall=...).open_cells` as `grid`.", parameter="wall"
        ) from None
    return passable_mask
