"""Parsed rows, and their reshaping according to a size line or blank lines."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.io.formats.text.tokens import Line, estimate_width, make_ragged_rows_error


class ParsedGrid(NamedTuple):
    """One grid parsed from text.

    Attributes:
        values: Numbers, or the code points of symbols; masked where cells are missing.
        is_symbolic: Whether `values` are code points.
        endpoints: The four integers of a maze's coordinate line, or an empty tuple.
        non_maze_error: The error to raise if the grid is not used as a maze, in which case that line is a ragged row.
        esri_header: The values of an ESRI header, by lowercase key.
    """

    values: Array
    is_symbolic: bool
    endpoints: tuple[int, ...] = ()
    non_maze_error: str | None = None
    esri_header: dict[str, int | float | None] | None = None


class DeclaredSize(NamedTuple):
    """The dimensions in a size line or an ESRI header."""

    line_number: int
    row_count: int
    column_count: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.row_count, self.column_count

    def describe(self) -> str:
        return f"{self.line_number} gives the size as {self.row_count}×{self.column_count}"


class ParsedRows(NamedTuple):
    """A flat array of `cells`, of which `widths[i]` came from `lines[i]`."""

    cells: Array
    widths: list[int]
    lines: list[Line]

    @property
    def is_rectangular(self) -> bool:
        return len(set(self.widths)) == 1

    def matches_shape(self, size: DeclaredSize) -> bool:
        """Return whether the row and column counts equal those of `size`, in either order."""
        return self.is_rectangular and sorted((len(self.widths), self.widths[0])) == sorted(size.shape)

    def matches_cell_count(self, size: DeclaredSize) -> bool:
        return self.cells.size == size.row_count * size.column_count > 0

    def drop_last_row(self) -> ParsedRows:
        return ParsedRows(self.cells[: self.cells.size - self.widths[-1]], self.widths[:-1], self.lines[:-1])

    def to_array(self, size: DeclaredSize | None, *, layers: bool | None = False) -> Array:
        """Reshape the cells to 2D, or to 3D if `layers` is true. If it is None, reject blocks that may be layers."""
        if size and self.matches_cell_count(size) and not self.matches_shape(size):
            return self.cells.reshape(size.shape)
        if not self.is_rectangular:
            error = make_ragged_rows_error([line.number for line in self.lines], self.widths)
            if size:
                raise GridError(f"{error} Line {size.describe()}, but {self.cells.size} cells follow.")
            raise error
        if layers:
            return self._stack_layers()
        if size and not self.matches_shape(size):
            raise GridError(
                f"line {size.describe()}, but {len(self.widths)} rows of {self.widths[0]} follow. "
                "Correct the size or the rows, or remove the size line."
            )
        if layers is None and not size:
            heights = get_block_heights([line for line in self.lines if not line.is_blank])
            if len(heights) > 1 and min(heights) == max(heights) > 1:
                raise GridError(
                    f"blank lines separate {len(heights)} blocks of {heights[0]} rows, which may be the layers "
                    "of a 3D grid or one 2D grid. Pass `layers=True` or `layers=False`.",
                    parameter="layers",
                )
        return self.cells.reshape(len(self.widths), -1)

    def _stack_layers(self) -> Array:
        """Return a 3D array with one layer per block of consecutive lines."""
        heights = get_block_heights(self.lines)
        for index, height in enumerate(heights):
            if height != heights[0]:
                raise GridError(
                    f"the layer at line {self.lines[sum(heights[:index])].number} has {height} rows, "
                    f"but the first has {heights[0]}. All layers must have the same size."
                )
        return self.cells.reshape(len(heights), heights[0], -1)


def get_block_heights(lines: list[Line]) -> list[int]:
    """Return the length of each run of consecutive line numbers."""
    starts = [index for index, (previous, line) in enumerate(pairwise(lines), 1) if line.number > previous.number + 1]
    return [stop - start for start, stop in pairwise([0, *starts, len(lines)])]


def infer_line_count(row_count: int, column_count: int, first_row: str) -> int:
    """Return the number of lines below a size line, whose counts may be swapped or whose cells may be on one line."""
    width = estimate_width(first_row)
    if width == column_count:
        return row_count
    if width == row_count:
        return column_count
    return 1 if width == row_count * column_count else row_count


def make_ambiguous_size_error(line: Line) -> GridError:
    return GridError(
        f"line {line.number} may be a size line or the first row. Pass `header=True` or `header=False`.",
        parameter="header",
    )


def to_code_points(text: str) -> Array:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
