"""The methods of Grid that interpret its values: as numbers, a foreground, named cells or a maze."""

from collections.abc import Sequence
from typing import Literal, Self

lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input
from gridwave.core.arrays import Array, CellArray
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
lazy from gridwave.selection.cell_selection import (
    CellSelection,
    PointNotation,
    list_specifiers,
    resolve_cell_selection,
    to_points,
)
lazy from gridwave.selection.foreground import select_foreground
lazy from gridwave.selection.mazes import (
    MazeLayout,
    MazeOptions,
    resolve_maze,
    validate_outline_independence,
)
lazy from gridwave.selection.symbols import to_numeric_raster
lazy from gridwave.selection.value_mapping import ValueTable, map_cell_values

type ValueSelector = str | float | Sequence[str | float]
type CellSelector = str | Raster | ArrayLike | Sequence[str | Raster | Array]


class SelectableRaster(Raster):
    """A raster whose cells can be selected and reclassified by value. `Grid` is its only subclass."""

    def to_numbers(self) -> Self:
        """Return the grid with its digit or letter symbols converted to numbers, as for costs and heights.

        Returns
        -------
        grid : Grid
            The numeric values, with the same geometry. A grid that has no symbols is returned unchanged.

        Examples
        --------
        >>> gw.parse(["ab", "cz"]).to_numbers().values.astype(int).tolist()
        [[0, 1], [2, 25]]
        """
        return to_numeric_raster(self, None)

    def map_values(self, table: ValueTable) -> Self:
        """Reclassify the cells by a lookup table, as from land-cover classes or symbols to costs.

        Parameters
        ----------
        table : mapping
            The new value for each symbol, number or colour ("#ff0000"). It may list values that the grid lacks.

        Returns
        -------
        grid : Grid
            The new values, as float64 in memory, with the same geometry and missing cells.

        Raises
        ------
        GridError
            If the grid holds a value that `table` does not list.

        See Also
        --------
        read_cost_table : Reads such a table from a CSV file.

        Examples
        --------
        >>> costs = gw.parse([".B.", ".W."]).map_values({".": 1, "B": 2, "W": np.inf})
        >>> gw.Maze(cost=costs).shortest_path((1, 0), (1, 2)).length
        5.0
        """
        return self.with_values(map_cell_values(self, table, "table"), cleaned=False)

    def cells(self, of: ValueSelector | None = None, threshold: float | str | None = None) -> CellArray:
        """Select the foreground by value or by thresholding.

        Parameters
        ----------
        of : str, float or sequence, optional
            The symbols, values, ranges ("2..4", "..4", "2..") or colours of the foreground; or "dark" or "light".
        threshold : float or {"otsu", "local"}, optional
            Cells above it are foreground. "otsu" is Otsu's method, and "local" also corrects uneven illumination.

        Returns
        -------
        mask : ndarray of bool
            The foreground. It is a Dask array if `values` is.

        See Also
        --------
        Foreground : Also gives the background value, and applies edits to the grid.

        Examples
        --------
        >>> gw.parse(["ab", "ba"]).cells(of="a").tolist()
        [[True, False], [False, True]]
        """
        mask: CellArray = select_foreground(self, of, threshold).get_mask()
        return mask

    def find_cells(
        self,
        cells: CellSelector,
        *,
        xy: bool = False,
        one_based: bool = False,
        on_map: bool = False,
        parameter: str = "cells",
    ) -> CellSelection:
        """Resolve a description of cells to a form that `shortest_path` and the `touching` filter take.

        Parameters
        ----------
        cells : str, Grid, array_like, or a sequence of str, Grid and (n, ndim) index arrays
            Points or a mask; or text that names a point ("3,4", "end,end"), a side ("0,:"), a symbol, a value or
            a colour ("#ff0000"). A sequence selects the union.
        xy : bool, optional
            Whether a point in text is column,row.
        one_based : bool, optional
            Whether the indices in `cells` count from 1. Those returned never do.
        on_map : bool, optional
            Whether a point in text is in map coordinates, as it always is on a ROS map.
        parameter : str, optional
            The name that error messages give to `cells`.

        Returns
        -------
        selection : tuple of int, list of tuple, or ndarray of bool
            One point, several points, or a mask.

        Examples
        --------
        >>> gw.parse(["S.#", "..G"]).find_cells("G")
        (1, 2)
        """
        notation = PointNotation(xy=xy, one_based=one_based, on_map=on_map)
        selection = resolve_cell_selection(self, list_specifiers(convert_input(cells)), f"`{parameter}`", notation)
        if selection is None:
            raise GridError(f"`{parameter}` is empty. Select at least one cell.", parameter=parameter)
        return selection

    def find_points(
        self,
        cells: CellSelector,
        *,
        xy: bool = False,
        one_based: bool = False,
        on_map: bool = False,
        parameter: str = "cells",
    ) -> Array:
        """Return the indices of the cells that `find_cells` selects.

        Parameters
        ----------
        cells : str, Grid, array_like, or a sequence of str, Grid and (n, ndim) index arrays
            The cells to select, as in `find_cells`.
        xy, one_based, on_map : bool, optional
            The notation of the points in `cells`, as in `find_cells`.
        parameter : str, optional
            The name that error messages give to `cells`.

        Returns
        -------
        points : (n, ndim) ndarray of int
            The zero-based index of each selected cell.

        Examples
        --------
        >>> gw.parse(["S.#", "..G"]).find_points(":,end").tolist()
        [[0, 2], [1, 2]]
        """
        return to_points(self.find_cells(cells, xy=xy, one_based=one_based, on_map=on_map, parameter=parameter))

    def maze(
        self,
        wall: ValueSelector | None = None,
        threshold: float | str | None = None,
        start: CellSelector | None = None,
        goal: CellSelector | None = None,
        *,
        unknown: Literal["wall", "open"] = "wall",
        one_based: bool = False,
        outside: bool | None = None,
    ) -> MazeLayout:
        """Find the passable cells and the endpoints of a maze.

        An endpoint that is not given comes from the coordinate line, the marks or two coloured dots, or else
        from the openings in the border.

        Parameters
        ----------
        wall : str, float or sequence, optional
            All the symbols, values or colours that are walls; or "dark", "light" or "none".
        threshold : float or {"otsu", "local"}, optional
            The grey level that separates walls from passable cells.
        start, goal : str, Grid or array_like, optional
            The endpoints, in any form that `find_cells` takes.
        unknown : {"wall", "open"}, optional
            How to treat the unknown space of a ROS map.
        one_based : bool, optional
            Whether the given points, and those on a coordinate line, count from 1. Those returned never do.
        outside : bool, optional
            Whether a path may go round the outside of a maze in an image. By default it may not, if the endpoints
            are detected or lie within the maze's outline. If a given endpoint lies outside and the outline changes
            the distance, the default raises a `GridError`.

        Returns
        -------
        open_cells : ndarray of bool
            The passable cells.
        start, goal : tuple of int, list of tuple, ndarray of bool, or None
            A point, several points or a mask; None if the endpoint is neither given nor detected.

        See Also
        --------
        MazeProblem : Also applies move rules, and explains why a goal is unreachable.

        Examples
        --------
        >>> gw.shortest_path(*gw.parse(["S.#", "..G"]).maze()).steps
        3
        """
        options = MazeOptions(
            wall=wall, threshold=threshold, notation=PointNotation(one_based=one_based), outside=outside
        )
        resolved = resolve_maze(self.with_unknown(unknown), options, convert_input(start), convert_input(goal))
        validate_outline_independence(resolved)
        return MazeLayout(resolved.passable_mask, resolved.start, resolved.goal)
