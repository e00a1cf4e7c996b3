"""--wall FILE: walls from a mask or from a file of points."""

import re
from collections.abc import Sequence

import numpy as np

import gridwave as gw
from gridwave.cli.context import CommandContext
from gridwave.cli.inputs import is_file_name
from gridwave.cli.messages import prefix_error
from gridwave.cli.output import Array
from gridwave.cli.parsing import get_suffix

_WALL_KEYWORDS = ("none", "dark", "light")
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
# A misspelt file name must be reported, and not taken as a list of wall symbols.
_FILE_NAME = re.compile(r"(?i).*\w\.(txt|[ct]sv|(geo)?json|png|jpe?g|bmp|p[bg]m|tiff?|asc|np[yz]|nii|gz|nrrd|nc|zarr)")


def is_wall_file(text: str) -> bool:
    """Return whether a value of --wall names a file, rather than cell values."""
    if _FILE_NAME.fullmatch(text):
        return True
    return text not in _WALL_KEYWORDS and is_file_name(text)


def read_wall_mask(context: CommandContext, files: Sequence[str], grid: gw.Grid) -> Array:
    """Return the union of the cells that `files` select."""
    wall_mask = np.zeros(grid.shape, bool)
    for file in files:
        if (points := _read_bare_points(context, file, grid)) is not None:
            wall_mask[tuple(points.T)] = True
        elif not gw.is_vector_file(file) and (layer := context.reader.read_layer(file, grid)).kind == "symbols":
            wall_mask |= ~gw.Maze(layer).open_cells
        else:
            wall_mask |= np.asarray(context.reader.read_mask(file, grid), bool)
    return wall_mask


def _read_bare_points(context: CommandContext, file: str, grid: gw.Grid) -> Array | None:
    """Return the indices in a text file that has one point per line and no header, or None for any other file."""
    if get_suffix(file) not in _TEXT_SUFFIXES or gw.is_vector_file(file):
        return None
    context.writer.protect_inputs([file])
    try:
        table = gw.read(file, header=False)
    except gw.GridError:  # a mask may have a header, and reading it as one reports any other error
        return None
    if table.kind != "numbers" or table.shape[1:] != (len(grid.shape),) or table.shape == grid.shape:
        return None
    rows = np.ma.filled(np.ma.asarray(table.values, float), np.nan).tolist()
    texts = [",".join(map(str, row)) for row in rows]
    try:
        return grid.find_points(texts, parameter="wall", **context.geometry.point_keywords)
    except gw.GridError as error:
        raise prefix_error(error, file) from None
