"""Connected-component labeling and flood fill."""

from typing import Any, overload

import numpy as np
lazy from dask.array import Array as DaskArray
lazy from numpy.typing import ArrayLike, NDArray
lazy from zarr import Array as ZarrArray

from gridwave.api.conversion import convert_input, get_result_shape, match_layer_shape, reshape_result
from gridwave.api.regions.arguments import OnBorder, resolve_labeling_input, resolve_region_filter
from gridwave.core.arrays import Array, CellArray, ChunkedArray, format_shape, to_array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.raster import Raster
from gridwave.core.threads import validate_workers
from gridwave.core.validation import format_point, validate_non_negative
from gridwave.regions.labeling.options import Background, make_labeling_options
from gridwave.selection.axis_mapping import AxisMapping, Cells, GridLike
lazy from gridwave.regions.components import count_components, label_components
lazy from gridwave.regions.flood import flood_fill


def count(
    grid: GridLike,
    connectivity: Connectivity = None,
    *,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    labelled: bool = False,
    spacing: ArrayLike | None = None,
    min_cells: int | None = None,
    max_cells: int | None = None,
    largest: int | None = None,
    on_border: OnBorder = None,
    min_size: float | None = None,
    max_size: float | None = None,
    touching: Cells | None = None,
    spanning: int | None = None,
    touches_missing: bool | None = None,
) -> int:
    """Count connected components.

    No label image is allocated, so this is faster than `label` and needs less memory.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask array, or a Zarr array above 128 MiB, is processed in chunks.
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

    Returns
    -------
    int
        The number of regions that pass the filters.

    See Also
    --------
    label : Label connected components.
    measure : Measure region properties.

    Examples
    --------
    >>> gw.count([[1, 1, 0],
    ...           [0, 0, 1]])
    2
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(
        grid, connectivity, background, wrap, by_value=by_value, labelled=labelled, loads_small_zarr=True
    )
    region_filter = resolve_region_filter(
        grid, cells, options, spacing, min_cells, max_cells, largest, on_border, min_size, max_size, touching, spanning,
        touches_missing,
    )  # fmt: skip
    return count_components(cells, options, region_filter=region_filter, workers=workers)


# fmt: off
@overload
def label(
    grid: ChunkedArray, connectivity: Connectivity = None, *, by_value: bool = False, background: Background = 0,
    wrap: Wrap = False, workers: int | None = None, out: Array | ZarrArray[Any] | None = None,
    spacing: ArrayLike | None = None, min_cells: int | None = None, max_cells: int | None = None,
    largest: int | None = None, on_border: OnBorder = None, min_size: float | None = None,
    max_size: float | None = None, touching: Cells | None = None, spanning: int | None = None,
    touches_missing: bool | None = None,
) -> tuple[DaskArray, int]: ...
@overload
def label(
    grid: GridLike, connectivity: Connectivity = None, *, by_value: bool = False, background: Background = 0,
    wrap: Wrap = False, workers: int | None = None, out: Array | ZarrArray[Any] | None = None,
    spacing: ArrayLike | None = None, min_cells: int | None = None, max_cells: int | None = None,
    largest: int | None = None, on_border: OnBorder = None, min_size: float | None = None,
    max_size: float | None = None, touching: Cells | None = None, spanning: int | None = None,
    touches_missing: bool | None = None,
) -> tuple[Array, int]: ...
# fmt: on
def label(
    grid: GridLike | ChunkedArray,
    connectivity: Connectivity = None,
    *,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    out: Array | ZarrArray[Any] | None = None,
    spacing: ArrayLike | None = None,
    min_cells: int | None = None,
    max_cells: int | None = None,
    largest: int | None = None,
    on_border: OnBorder = None,
    min_size: float | None = None,
    max_size: float | None = None,
    touching: Cells | None = None,
    spanning: int | None = None,
    touches_missing: bool | None = None,
) -> tuple[Any, int]:
    """Label connected components.

    Labels start at 1 and follow the row-major order of each region's first cell. Filters do not renumber: a region that
    passes has the label that it would have without them.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask or Zarr array is processed in chunks.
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
    out : ndarray or Zarr array, optional
        An integer array of the grid's shape that receives the labels. A Zarr array needs a chunked `grid`.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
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

    Returns
    -------
    labels : ndarray or Dask array
        The label of each cell, or 0 for background. It is `out` if that is given. Otherwise it is int32, or int64 if
        the labels need it, and is a Dask array for a chunked `grid`.
    count : int
        The number of regions that pass the filters.

    See Also
    --------
    count : Count connected components without a label image.
    split : Separate touching objects.
    scipy.ndimage.label, skimage.measure.label

    Examples
    --------
    >>> gw.label([[1, 1, 0],
    ...           [0, 0, 1]])
    (array([[1, 1, 0],
           [0, 0, 2]], dtype=int32), 2)
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(grid, connectivity, background, wrap, by_value=by_value)
    region_filter = resolve_region_filter(
        grid, cells, options, spacing, min_cells, max_cells, largest, on_border, min_size, max_size, touching, spanning,
        touches_missing,
    )  # fmt: skip
    if out is not None:
        if isinstance(out, np.ndarray):
            out = match_layer_shape(out, grid)  # a view
        _validate_out(out, cells)
    labels, label_count = label_components(cells, options, region_filter=region_filter, out=out, workers=workers)
    return reshape_result(labels, get_result_shape(grid)), label_count


def _validate_out(out: Any, cells: CellArray) -> None:
    """Check that `out` is a writable integer array of the grid's shape: NumPy, or Zarr for chunked `cells`."""
    is_zarr = not isinstance(cells, np.ndarray) and hasattr(out, "shards")
    if not (is_zarr or isinstance(out, np.ndarray)) or out.dtype.kind not in "iu" or out.shape != cells.shape:
        raise GridError(
            f"`out` must be an integer array of the grid's shape, {format_shape(cells.shape)}.", parameter="out"
        )
    is_read_only = out.read_only if is_zarr else not out.flags.writeable
    if is_read_only:
        raise GridError("`out` is read-only. Pass a writable array.", parameter="out")


def flood(
    grid: GridLike,
    seed: ArrayLike,
    tolerance: float = 0,
    *,
    connectivity: Connectivity = None,
    wrap: Wrap = False,
    workers: int | None = None,
) -> NDArray[np.bool_]:
    """Flood fill from a seed cell.

    Each cell is compared with the seed, not with its neighbour. Missing cells are never filled.

    Parameters
    ----------
    grid : array_like or Grid
        The cells. On a ROS or Moving AI map with no `tolerance`, only passability is compared.
    seed : sequence of int
        The index of the cell to start from. It must not be missing.
    tolerance : float, default 0
        The maximum absolute difference from the seed's value, inclusive; per channel in a colour image.
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray of bool
        The mask of the cells that are connected to `seed` by values within `tolerance` of its value.

    See Also
    --------
    label : Label all connected components.
    skimage.segmentation.flood

    Examples
    --------
    >>> gw.flood([[10, 12, 14, 16]], (0, 0), tolerance=2)
    array([[ True,  True, False, False]])
    """
    grid, tolerance = convert_input(grid), validate_non_negative(tolerance, "tolerance")
    if isinstance(grid, Raster):
        if grid.map_metadata.passable_mask is not None and not tolerance:
            grid = grid.with_raw_values(grid.map_metadata.passable_mask)
        cells, colours = to_array(grid.values), grid.colours
    else:
        cells, colours = to_array(grid), None
    mapping = AxisMapping(cells.shape, grid)
    options = make_labeling_options(
        cells.ndim, mapping.resolve_connectivity(connectivity), wrap=mapping.resolve_per_axis(wrap)
    )
    seed_index = mapping.resolve_point(seed, "the seed")
    seed_value = cells.item(seed_index)
    if seed_value != seed_value or (type(cells) is not np.ndarray and np.ma.getmaskarray(cells).item(seed_index)):
        raise GridError(
            f"the seed {format_point(seed)} is on a missing cell (NaN or masked); choose a cell with a value.",
            parameter="seed",
        )
    mask = flood_fill(
        cells, options, seed_index, tolerance=tolerance, colours=colours, workers=validate_workers(workers)
    )
    return reshape_result(mask, get_result_shape(grid))
