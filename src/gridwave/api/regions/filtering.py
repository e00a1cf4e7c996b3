"""Removes small or unselected components, and fills holes."""

from typing import Any, overload

lazy from dask.array import Array as DaskArray
lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input, get_result_shape, reshape_result
from gridwave.api.regions.arguments import OnBorder, load_cells, resolve_labeling_input, resolve_region_filter
from gridwave.core.arrays import Array, ChunkedArray
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.threads import validate_workers
from gridwave.core.validation import validate_count, validate_non_negative
from gridwave.regions.labeling.options import Background
from gridwave.selection.axis_mapping import Cells, GridLike
lazy from gridwave.regions.components import filter_components
lazy from gridwave.regions.fill_holes import fill_enclosed_background
lazy from gridwave.regions.filters import RegionFilter
lazy from gridwave.regions.sieve import sieve_components


# fmt: off
@overload
def keep(
    grid: ChunkedArray, min_cells: int | None = None, max_cells: int | None = None, largest: int | None = None,
    on_border: OnBorder = None, *, min_size: float | None = None, max_size: float | None = None,
    touching: Cells | None = None, spanning: int | None = None, connectivity: Connectivity = None,
    by_value: bool = False, background: Background = 0, wrap: Wrap = False, workers: int | None = None,
    labelled: bool = False, spacing: ArrayLike | None = None, touches_missing: bool | None = None,
) -> DaskArray: ...
@overload
def keep(
    grid: GridLike, min_cells: int | None = None, max_cells: int | None = None, largest: int | None = None,
    on_border: OnBorder = None, *, min_size: float | None = None, max_size: float | None = None,
    touching: Cells | None = None, spanning: int | None = None, connectivity: Connectivity = None,
    by_value: bool = False, background: Background = 0, wrap: Wrap = False, workers: int | None = None,
    labelled: bool = False, spacing: ArrayLike | None = None, touches_missing: bool | None = None,
) -> Array: ...
# fmt: on
def keep(
    grid: GridLike | ChunkedArray,
    min_cells: int | None = None,
    max_cells: int | None = None,
    largest: int | None = None,
    on_border: OnBorder = None,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    touching: Cells | None = None,
    spanning: int | None = None,
    touches_missing: bool | None = None,
    connectivity: Connectivity = None,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    labelled: bool = False,
    spacing: ArrayLike | None = None,
) -> Any:
    """Filter connected components by size, rank or position.

    A region is kept if it passes every filter. With `min_cells` this is an area opening, and with `on_border=False` it
    clears the border.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask or Zarr array is processed in chunks.
    min_cells : int, optional
        Select the regions that have at least this many cells.
    max_cells : int, optional
        Select the regions that have at most this many cells.
    largest : int, optional
        Select this many regions, by descending area or volume, among those that pass the other filters; per value with
        `by_value`.
    on_border : bool or sequence of (bool or None), optional
        Select the regions that touch the border (True) or that do not (False), overall or per axis.
    min_size : float, optional
        Select the regions that have at least this area or volume. It needs `spacing`, or a calibrated `Grid`.
    max_size : float, optional
        Select the regions that have at most this area or volume. It needs `spacing`, or a calibrated `Grid`.
    touching : array_like or Grid, optional
        Select the regions that contain one of these cells: a point, a sequence of points, or a bool mask.
    spanning : int, optional
        Select the regions that touch both ends of this axis, or that wrap around it if it is periodic.
    touches_missing : bool, optional
        Select the regions that have a missing cell as a neighbour under `connectivity` (True) or none (False).
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    by_value : bool, default False
        Connect only neighbours that have equal values.
    background : float or None, default 0
        The value that belongs to no region. With None, every value is foreground. Missing cells never are.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.
    labelled : bool, default False
        Treat `grid` as a label image: each value is one region, whether or not its cells are connected.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.

    Returns
    -------
    ndarray or Dask array
        A copy of the cells in which all other regions are `background`. Missing cells stay missing.

    See Also
    --------
    sieve : Merge small regions into their neighbours.
    skimage.morphology.remove_small_objects, skimage.segmentation.clear_border

    Examples
    --------
    >>> gw.keep([[255, 0, 255, 255]], min_cells=2)
    array([[  0,   0, 255, 255]])
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(grid, connectivity, background, wrap, by_value=by_value, labelled=labelled)
    region_filter = resolve_region_filter(
        grid, cells, options, spacing, min_cells, max_cells, largest, on_border, min_size, max_size, touching, spanning,
        touches_missing,
    )  # fmt: skip
    if region_filter is None:
        region_filter = RegionFilter()
    values = filter_components(cells, options, region_filter, workers=workers)
    return reshape_result(values, get_result_shape(grid))


# fmt: off
@overload
def fill_holes(
    grid: ChunkedArray, *, max_cells: int | None = None, connectivity: Connectivity = None, by_value: bool = False,
    background: Background = 0, wrap: Wrap = False, workers: int | None = None,
) -> DaskArray: ...
@overload
def fill_holes(
    grid: GridLike, *, max_cells: int | None = None, connectivity: Connectivity = None, by_value: bool = False,
    background: Background = 0, wrap: Wrap = False, workers: int | None = None,
) -> Array: ...
# fmt: on
def fill_holes(
    grid: GridLike | ChunkedArray,
    *,
    max_cells: int | None = None,
    connectivity: Connectivity = None,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Any:
    """Fill the holes in connected components.

    A hole is a connected component of the background that neither touches the border nor wraps around a periodic axis.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask or Zarr array is processed in chunks.
    max_cells : int, optional
        Fill only the holes that have at most this many cells.
    connectivity : int or array_like, optional
        The connectivity of the holes: a number of neighbours, or a symmetric 3×…×3 footprint. The default is that of a
        `Grid`, or else face neighbours. An axis along which holes have no neighbours has no border.
    by_value : bool, default False
        Fill a hole only if all the cells that enclose it have one value.
    background : float, default 0
        The value of the holes.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray or Dask array
        A copy of the cells in which each hole has the value that encloses it. Missing cells stay missing.

    See Also
    --------
    keep : Remove regions.
    scipy.ndimage.binary_fill_holes, skimage.morphology.remove_small_holes

    Examples
    --------
    >>> gw.fill_holes([0, 3, 0, 0, 3, 0])
    array([0, 3, 3, 3, 3, 0])
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(grid, connectivity, background, wrap, by_value=by_value, labels_holes=True)
    max_cell_count = None if max_cells is None else validate_non_negative(max_cells, "max_cells")
    values = fill_enclosed_background(cells, options, max_cells=max_cell_count, workers=validate_workers(workers))
    return reshape_result(values, get_result_shape(grid))


def sieve(
    grid: GridLike, min_cells: int, *, connectivity: Connectivity = None, wrap: Wrap = False, workers: int | None = None
) -> Array:
    """Apply a sieve filter: merge small regions into their largest neighbours.

    From each small region, the chain of largest neighbours is followed to the first region that has `min_cells` cells,
    whose value it takes. If there is none, it is unchanged.

    Parameters
    ----------
    grid : array_like or Grid
        A categorical raster. 0 is a class like any other, and missing cells belong to no class.
    min_cells : int
        Regions that have fewer cells are merged.
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray
        A copy of the cells with the small regions merged.

    See Also
    --------
    keep : Replace small regions with background.
    rasterio.features.sieve

    Examples
    --------
    >>> gw.sieve([[1, 1, 1, 7, 2, 2]], 2)
    array([[1, 1, 1, 1, 2, 2]])
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(grid, connectivity, None, wrap, by_value=True, loads_small_zarr=True)
    values = sieve_components(
        load_cells(cells, "sieve"), options, validate_count(min_cells, "min_cells", 0), workers=workers
    )
    return reshape_result(values, get_result_shape(grid))
