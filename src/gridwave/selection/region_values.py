"""The values to label, for a raster that is passed in place of an array."""

from gridwave.core.arrays import CellArray
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
lazy from gridwave.selection.foreground import select_foreground


def resolve_region_values(
    raster: Raster, *, by_value: bool, background: float | None
) -> tuple[CellArray, float | None]:
    """Return the values to label and their background. If numeric values are ambiguous, both are unchanged."""
    if raster.kind == "array" and raster.display.channels is None and not raster.display.is_indexed:
        return raster.values, background
    specifier: float | str | None = background
    if background is None:
        specifier = "none"
    elif background == 0:
        specifier = None  # the default, for which the format's rules apply
    try:
        selection = select_foreground(raster, by_value=by_value, background=specifier)
    except GridError as error:
        if raster.kind != "symbols" and not raster.map_metadata.non_maze_error:
            return raster.values, background
        if error.parameter != "of":
            raise
        raise GridError(f"{error} In Python, pass `grid.cells(of=...)` as `grid`.", parameter="of") from None
    return selection.get_values(), selection.background
