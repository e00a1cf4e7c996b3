"""The Euclidean distance transform, and local thickness and the segmentations that are based on it."""

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike

from gridwave.api.conversion import convert_input, get_result_shape, match_layer_shape, reshape_result
from gridwave.api.regions.arguments import (
    OnBorder,
    get_centre_spacing,
    has_explicit_background,
    load_cells,
    resolve_labeling_input,
    resolve_region_filter,
)
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.threads import validate_workers
from gridwave.core.validation import validate_limit, validate_non_negative
from gridwave.regions.labeling.options import Background
from gridwave.selection.axis_mapping import AxisMapping, Cells, GridLike
lazy from gridwave.regions.clearance import compute_clearance
lazy from gridwave.regions.grow import grow_labels
lazy from gridwave.regions.split import split_components
lazy from gridwave.regions.thickness import compute_local_thickness


def clearance(
    grid: GridLike,
    *,
    limit: float | None = None,
    dtype: DTypeLike = np.float64,
    spacing: ArrayLike | None = None,
    connectivity: Connectivity = None,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Array:
    """Compute the exact Euclidean distance transform.

    Missing cells stay missing. Distances are measured to them only if no valid cell is background, as in
    `numpy.where(mask, 1, numpy.nan)`.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes.
    limit : float, optional
        Distances above this become inf, which saves time.
    dtype : {float64, float32}, default float64
        The dtype of the result.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    connectivity : int or array_like, optional
        Validated as for `label`. It does not affect Euclidean distances.
    by_value : bool, default False
        Compute the multi-label distance transform: measure to the nearest cell of any other value.
    background : float or None, default 0
        The value of the cells that distances are measured to.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray of float
        Each cell's distance to the nearest background cell, in the unit of `spacing`, or inf if there is none. With
        `by_value`, the distance to the nearest cell of another value. Background is 0.

    See Also
    --------
    compute_thickness : Measure the width of the structure at each cell.
    distance : Compute geodesic distances around walls.
    scipy.ndimage.distance_transform_edt

    Notes
    -----
    A projected CRS is treated as a plane if its scale is within 10% of 1. Any other `Grid` uses the spacing of its
    centre cell if that is accurate to 3% everywhere, and otherwise needs `spacing`.

    Examples
    --------
    >>> gw.clearance([[0, 1, 1, 1]], spacing=0.5)
    array([[0. , 0.5, 1. , 1.5]])
    >>> gw.clearance([[0, 1, 1, 1, 2, 2]], by_value=True)
    array([[0., 1., 2., 1., 1., 2.]])
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(
        grid, connectivity, background, wrap, by_value=by_value, loads_small_zarr=True
    )
    if dtype not in (np.dtype(np.float32), np.dtype(np.float64)):
        raise GridError(f"`dtype` is float64 or float32, not {dtype!r}.", parameter="dtype")
    distances = compute_clearance(
        load_cells(cells, "clearance"),
        options,
        spacing=AxisMapping(cells.shape, grid).resolve_metric(spacing).get_planar_spacing(),
        limit=validate_limit(limit),
        dtype=dtype,
        has_explicit_background=has_explicit_background(grid),
        workers=validate_workers(workers),
    )
    return reshape_result(distances, get_result_shape(grid))


def compute_thickness(
    grid: GridLike,
    *,
    spacing: ArrayLike | None = None,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Array:
    """Compute the exact local thickness: the diameter of the largest inscribed ball that contains each cell.

    The thickness of a cell is twice the largest `clearance` of any cell whose distance from it is less than that
    clearance. Distances within a relative 1e-9 are equal. Missing cells are treated as in `clearance`.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask or Zarr array is loaded into memory.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    by_value : bool, default False
        Measure the cells of each value separately.
    background : float or None, default 0
        The value of the cells that bound the balls.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray of float32
        Each cell's thickness, in the unit of `spacing`. It is 0 for background, and inf where `clearance` is.

    See Also
    --------
    clearance : Compute the radius of the ball that is centred on each cell.

    Notes
    -----
    Distances are measured between cell centres, so odd widths read one cell too large: layers of 3 and of 4 cells both
    have thickness 4. The border of the grid does not bound a ball. A `Grid` uses the same spacing as in `clearance`.

    References
    ----------
    T. Hildebrand and P. Rüegsegger, "A new method for the model-independent assessment of thickness in
    three-dimensional images", Journal of Microscopy 185 (1997), 67-75.

    Examples
    --------
    >>> gw.compute_thickness([0, 1, 1, 0, 1, 1, 1, 1, 0])
    array([0., 2., 2., 0., 4., 4., 4., 4., 0.], dtype=float32)
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(grid, None, background, wrap, by_value=by_value, loads_small_zarr=True)
    thickness = compute_local_thickness(
        load_cells(cells, "compute_thickness"),
        options,
        spacing=AxisMapping(cells.shape, grid).resolve_metric(spacing).get_planar_spacing(),
        has_explicit_background=has_explicit_background(grid),
        workers=validate_workers(workers),
    )
    return reshape_result(thickness, get_result_shape(grid))


def split(
    grid: GridLike,
    *,
    min_depth: float | None = None,
    spacing: ArrayLike | None = None,
    connectivity: Connectivity = None,
    by_value: bool = False,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    min_cells: int | None = None,
    max_cells: int | None = None,
    largest: int | None = None,
    on_border: OnBorder = None,
    min_size: float | None = None,
    max_size: float | None = None,
    touching: Cells | None = None,
    spanning: int | None = None,
    touches_missing: bool | None = None,
) -> tuple[Array, int]:
    """Separate touching objects with a watershed of the Euclidean distance transform.

    The markers are the peaks of `clearance`, and every connected component yields at least one region. The filters
    apply after the watershed, and do not renumber the regions that pass. Where the cells of a `Grid` vary in size, the
    watershed uses the spacing of the centre cell.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes.
    min_depth : float, optional
        The minimum height of a peak above the saddle to a higher peak, in the unit of `spacing`. The default is the
        largest of the finest spacing, half the coarsest, and 15% of the connected component's largest clearance.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    by_value : bool, default False
        Segment the cells of each value separately.
    background : float or None, default 0
        The value that belongs to no region. With None, every value is foreground. Missing cells never are.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.
    min_cells : int, optional
        Select the regions that have at least this many cells.
    max_cells : int, optional
        Select the regions that have at most this many cells.
    largest : int, optional
        Select this many regions of any value, by descending area or volume, among those that pass the other filters.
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
    labels : ndarray of int32
        The label of each cell, or 0 for background, in the row-major order of each region's first cell.
    count : int
        The number of regions that pass the filters.

    See Also
    --------
    label : Label connected components without separating them.
    grow : Run a watershed from given markers.
    skimage.segmentation.watershed

    Examples
    --------
    >>> rows, columns = np.indices((15, 25))
    >>> gw.split((np.hypot(rows - 7, columns - 7) < 6) | (np.hypot(rows - 7, columns - 17) < 6))[1]
    2
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(
        grid, connectivity, background, wrap, by_value=by_value, loads_small_zarr=True
    )
    region_filter = resolve_region_filter(
        grid, cells, options, spacing, min_cells, max_cells, largest, on_border, min_size, max_size, touching, spanning,
        touches_missing,
    )  # fmt: skip
    labels, label_count = split_components(
        load_cells(cells, "split"),
        options,
        spacing=get_centre_spacing(AxisMapping(cells.shape, grid).resolve_metric(spacing)),
        min_depth=None if min_depth is None else validate_non_negative(min_depth, "min_depth"),
        has_explicit_background=has_explicit_background(grid),
        region_filter=region_filter,
        workers=validate_workers(workers),
    )
    return reshape_result(labels, get_result_shape(grid)), label_count


def grow(
    labels: GridLike,
    *,
    within: GridLike | None = None,
    over: GridLike | None = None,
    limit: float | None = None,
    spacing: ArrayLike | None = None,
    connectivity: Connectivity = None,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Array:
    """Expand labels to the nearest background cells, by distance or by a marker-controlled watershed.

    Distances are Euclidean unless `within` or `over` is given. Ties go to the lower label. Euclidean distances
    on a `Grid` use the same spacing as `clearance`, and geodesic ones the same metric as `distance`.

    Parameters
    ----------
    labels : array_like or Grid
        The label image, whose labels are the markers.
    within : array_like or Grid, optional
        A mask of the only cells to fill. Distances are then geodesic: along shortest paths inside it.
    over : array_like or Grid, optional
        Heights for a marker-controlled watershed. On a plateau, the label that is fewer steps away is assigned.
    limit : float, optional
        The maximum distance to expand, in the unit of `spacing`. It cannot be combined with `over`.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    background : float, default 0
        The value of the cells that have no label.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    ndarray
        A copy of `labels` in which each cell that is reached has the nearest label. Missing cells stay missing.

    See Also
    --------
    split : Run a watershed with automatic markers.
    skimage.segmentation.expand_labels, skimage.segmentation.watershed

    Examples
    --------
    >>> gw.grow([[4, 0, 0, 0, 0, 0, 9]], limit=2)
    array([[4, 4, 4, 0, 9, 9, 9]])
    """
    labels, within, over = convert_input(labels), convert_input(within), convert_input(over)
    labels = match_layer_shape(labels, within, over)
    cells, options = resolve_labeling_input(
        labels, connectivity, background, wrap, by_value=True, loads_small_zarr=True
    )
    if over is not None and limit is not None:
        raise GridError(
            "`limit` cannot be combined with `over`, since a watershed has no distances. Bound it with `within`.",
            parameter="limit",
        )
    mapping = AxisMapping(cells.shape, labels, within, over)
    grown_labels = grow_labels(
        load_cells(cells, "grow"),
        options,
        metric=mapping.resolve_metric(spacing),
        limit=validate_limit(limit),
        within=None if within is None else mapping.resolve_mask(within, "within"),
        heights=None if over is None else mapping.resolve_layer(over, "over"),
        workers=validate_workers(workers),
    )
    return reshape_result(grown_labels, get_result_shape(labels, within, over))
