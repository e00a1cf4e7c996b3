"""Foreground: the cells of a grid that the region functions work on."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.grid import Grid, as_grid
from gridwave.api.selectable import ValueSelector
from gridwave.core.arrays import CellArray
from gridwave.core.errors import GridError
from gridwave.core.missing import map_elementwise
from gridwave.core.neighbours import Connectivity
from gridwave.selection.foreground import AmbiguousForegroundError, ForegroundSelection, select_foreground
lazy from gridwave.api.regions.filtering import fill_holes
lazy from gridwave.api.regions.labeling import count
lazy from gridwave.selection.thresholds import get_threshold_values


class Foreground:
    """Separate the foreground of a grid from its background, by value or by thresholding.

    Parameters
    ----------
    grid : Grid
        The cells, as `read` returns them.
    of : str, float or sequence, optional
        The symbols, values, ranges ("2..4", "..4", "2..") or colours of the foreground; or "dark" or "light".
    threshold : float or {"otsu", "local"}, optional
        Cells above it are foreground. "otsu" is Otsu's method, and "local" also corrects uneven illumination.
    by_value : bool, optional
        Whether each value is a class of its own, so that a grid of many values needs no `of` or `threshold`.
    background : float or str, optional
        The value, symbol or colour that erased cells take, or "none". The default is 0, unless that is foreground.
    for_editing : bool, optional
        Whether the result goes to `apply_edit`. The default background then resembles the grid's own.

    Attributes
    ----------
    grid : Grid
        The input.
    background : float or None
        The background value.
    note : str or None
        What was chosen automatically, such as Otsu's threshold.

    See Also
    --------
    Grid.cells : Only the mask.

    Examples
    --------
    >>> foreground = gw.Foreground(gw.parse(["aab", "bba"]), of="a", for_editing=True)
    >>> cells, background = foreground.get_cells(keep_values=True)
    >>> np.asarray(foreground.apply_edit(gw.keep(cells, background=background, largest=1))).tolist()
    [['a', 'a', 'b'], ['b', 'b', 'b']]
    """

    def __init__(
        self,
        grid: Grid,
        *,
        of: ValueSelector | None = None,
        threshold: float | str | None = None,
        by_value: bool = False,
        background: float | str | None = None,
        for_editing: bool = False,
    ) -> None:
        self.grid = as_grid(grid)
        self._selection = select_foreground(
            self.grid, of, threshold, by_value=by_value, background=background, is_background_visible=for_editing
        )
        self._by_value = by_value
        self._is_explicit = of is not None or threshold is not None
        self.background: float | None = self._selection.background
        self.note: str | None = self._selection.note

    @staticmethod
    def to_mask(grid: Grid) -> Grid:
        """Return a binary image or a label image as a boolean grid.

        A grid of more than two values must have no two different nonzero values adjacent. Otherwise it may be
        a greyscale image, and a `GridError` is raised whose `parameter` is "threshold".

        Parameters
        ----------
        grid : Grid
            The binary image or label image.

        Returns
        -------
        mask : Grid
            True in foreground cells, with the spacing and frame of `grid`.

        Examples
        --------
        >>> gw.Foreground.to_mask(gw.Grid(np.array([[1, 0, 2]]))).values.tolist()
        [[True, False, True]]
        """
        grid = as_grid(grid)
        try:
            selection = select_foreground(grid)
        except AmbiguousForegroundError as error:
            if not _has_separate_labels(grid):
                message = f"{error.args[0]} A mask needs an unambiguous foreground."
                raise GridError(message, parameter="threshold") from None
            selection = ForegroundSelection(values=get_threshold_values(grid), background=0)
        return grid.with_raw_values(selection.get_mask())

    def get_mask(self, values: CellArray | None = None) -> CellArray:
        """Return the foreground as a boolean array.

        Parameters
        ----------
        values : ndarray or dask.array.Array, optional
            Edited cell values, as for `apply_edit`. If given, the mask selects their cells that are not `background`.

        Returns
        -------
        mask : ndarray or dask.array.Array of bool
            True in foreground cells.
        """
        selection = self._selection
        if values is not None:
            selection = ForegroundSelection(values=values, background=self.background)
        mask: CellArray = selection.get_mask()
        return mask

    def get_cells(self, *, keep_values: bool = False) -> tuple[Grid, float | None]:
        """Return the `grid` and `background` arguments for a region function.

        Parameters
        ----------
        keep_values : bool, optional
            Whether foreground cells must keep their values, as `keep` and `measure` need. Otherwise the cells may
            be a mask, which is faster to label.

        Returns
        -------
        cells : Grid
            The cell values or the foreground mask, with the spacing and frame of the input.
        background : float or None
            The background value of `cells`, or None if there is no background.
        """
        selection = self._selection
        if selection.foreground_mask is None or keep_values or self._by_value:
            values, background = selection.get_values(), self.background
        else:
            values, background = selection.foreground_mask, 0
        return replace(self.grid.with_raw_values(values), has_explicit_background=self._is_explicit), background

    def fill_holes(
        self, *, connectivity: Connectivity = None, wrap: bool | tuple[bool, ...] = False, workers: int | None = None
    ) -> Self:
        """Return the foreground with its holes filled. With `by_value`, only holes that one value encloses are.

        Parameters
        ----------
        connectivity, wrap, workers : optional
            As in `gridwave.fill_holes`.

        Returns
        -------
        foreground : Foreground
            A copy with the holes filled, or this object if `background` is None.

        Examples
        --------
        >>> gw.Foreground(gw.Grid(np.array([1, 8, 2, 9, 1])), threshold=5).fill_holes().get_mask().tolist()
        [False, True, True, True, False]
        """
        cells, background = self.get_cells(keep_values=True)
        if background is None:
            return self
        values: CellArray = fill_holes(
            cells, connectivity=connectivity, by_value=self._by_value, background=background, wrap=wrap, workers=workers
        ).reshape(cells.shape)
        selection = self._selection
        mask = None if selection.foreground_mask is None else self.get_mask(values)
        if selection.has_other_classes:
            values = selection.restore_other_classes(values)
        filled = copy(self)
        filled._selection = selection._replace(values=values, foreground_mask=mask)
        return filled

    def select_labels(self, labels: ArrayLike) -> CellArray:
        """Return the values of a label image, with 0 in the cells whose value is not among `labels`.

        Parameters
        ----------
        labels : array_like
            The label values to retain.

        Returns
        -------
        values : ndarray or dask.array.Array
            The filtered label image, with the grid's shape.
        """
        values = self._selection.get_values()
        selected: CellArray = map_elementwise(lambda chunk: chunk * np.isin(chunk, labels), values.dtype, values)
        return selected

    def apply_edit(self, values: CellArray, *, keep_colours: bool = True) -> Grid:
        """Return the grid with its foreground replaced. Other classes keep their values.

        Parameters
        ----------
        values : ndarray or dask.array.Array
            The result of `keep`, `fill_holes`, `sieve` or `grow` on `get_cells(keep_values=True)`.
        keep_colours : bool, optional
            If False, cells that were selected by colour become colour codes, for a format without colour.

        Returns
        -------
        grid : Grid
            A new grid with the edited values, and the spacing, frame and missing cells of the input.
        """
        if self._selection.has_other_classes:
            values = self._selection.restore_other_classes(values)
        are_colour_codes = self.grid.display.channels is not None and values.dtype != self.grid.values.dtype
        return self.grid.with_values(values, cleaned=keep_colours or not are_colour_codes)


def _has_separate_labels(grid: Grid) -> bool:
    """Return whether no two different nonzero values are adjacent, which a greyscale image does not satisfy."""
    if grid.kind == "symbols":
        return False
    labels = grid.with_raw_values(get_threshold_values(grid))
    return count(labels, by_value=True) == count(labels)
