"""Region properties and polygons."""

from collections.abc import Mapping

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input, match_layer_shape
from gridwave.api.regions.arguments import (
    OnBorder,
    is_small_zarr_array,
    load_cells,
    resolve_labeling_input,
    resolve_region_filter,
)
from gridwave.core.arrays import MAX_IMPLICIT_LOAD_CELLS, Array, CellArray, get_chunked_array, to_array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.raster import Raster
from gridwave.regions.labeling.options import Background
from gridwave.selection.axis_mapping import AxisMapping, Cells, GridLike
lazy from gridwave.api.regions.intensities import split_channels, validate_percentiles
lazy from gridwave.core.arrays import Table
lazy from gridwave.core.outlines import Outlines
lazy from gridwave.regions.outlines import trace_outlines
lazy from gridwave.regions.properties.table import BASIC_COLUMNS, ColumnOptions, measure_components


def measure(
    grid: GridLike,
    *,
    intensity: GridLike | Mapping[str, GridLike] | None = None,
    percentiles: ArrayLike = (),
    shape: bool = False,
    convex_hull: bool = False,
    euler_number: bool = False,
    connectivity: Connectivity = None,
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
) -> Table:
    """Measure the region properties of connected components.

    The result has one row per region that passes the filters, in label order. `pandas.DataFrame` accepts it.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with any number of axes. A Dask array, or a Zarr array above 128 MiB, is processed in chunks.
    intensity : array_like, Grid or dict of them, optional
        An intensity image of the grid's shape. It adds `mean`, `std`, `min`, `max` and `sum`, which ignore its missing
        cells. A dict of images adds `NAME_mean` and so on. An image with one extra last axis adds `channel_0_mean` and
        so on; in a `Grid`, that axis may also be the first. A colour `Grid` gives its luminance, and its `colours` the
        three channels.
    percentiles : float or sequence of float, optional
        Percentiles from 0 to 100 of each intensity image, interpolated as by `numpy.percentile`. (50, 95) adds `p50`
        and `p95`.
    shape : bool, default False
        In 2D and 3D, add `edge`, `perimeter`, `diameter`, the axis lengths `major`, `middle` (3D) and `minor`, and
        `orientation` (2D). Lengths are in the unit of `spacing` or of the `Grid`.
    convex_hull : bool, default False
        In 2D, measure the convex hull of the cells' corners. Add its area `convex_size`, `solidity`, and the Feret
        diameters `feret_max` and `feret_min`. They are NaN for a region that encircles a periodic axis.
    euler_number : bool, default False
        In 2D and 3D, add `euler_number`: components minus holes, or in 3D components minus tunnels plus cavities.
        `connectivity` must be face or full connectivity.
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
    dict of str to ndarray
        The columns `label`, `value` (of the first cell), `cells`, `size` (area or volume), `on_border`, and for each
        axis k, in cells, `start_k` and `stop_k` (as in a slice) and `centroid_k`. A `Grid` with a frame adds the
        centroid's `x`, `y` and `z`.

    See Also
    --------
    outlines : Trace the same regions as polygons.
    skimage.measure.regionprops_table

    Notes
    -----
    `size` and `edge` follow the metric of a `Grid` cell by cell, and `diameter` is derived from `size`. `convex_size`
    is `size / solidity`. The other shape columns and the Feret diameters use the metric at the region's centroid. In a
    geographic CRS, or a projection whose scale is not within 3% of 1, results are in metres and square metres on the
    ellipsoid; `x` and `y` remain map coordinates.

    If the step along an axis is unknown or uneven, `size` is NaN, and `shape`, `convex_hull`, `largest`, `min_size` and
    `max_size` need `spacing`.

    `percentiles` and `convex_hull` need the whole grid in memory, and load a chunked array of at most 2**28 cells.

    Examples
    --------
    >>> gw.measure([[7, 7, 9, 0, 7]], by_value=True, intensity=[[1, 2, 5, 5, 8]])["mean"]
    array([1.5, 5. , 8. ])
    >>> gw.measure([1, 1, 1], intensity=[[1, 10], [2, 30], [9, 20]], percentiles=50)["channel_1_p50"]
    array([20.])
    >>> gw.measure([[1, 0], [1, 1]], convex_hull=True)["convex_size"]
    array([3.5])
    >>> gw.measure([[1, 1, 1], [1, 0, 1], [1, 1, 1]], euler_number=True)["euler_number"]
    array([0])
    """
    grid = convert_input(grid)
    sources: Mapping[str, GridLike]
    if intensity is None:
        sources = {}
    elif isinstance(intensity, Mapping):
        sources = intensity
    else:
        sources = {"": intensity}
    images: dict[str, GridLike] = {name: convert_input(source) for name, source in sources.items()}
    grid = match_layer_shape(grid, *images.values())
    are_images_small = all(
        is_small_zarr_array(image) or get_chunked_array(image.values if isinstance(image, Raster) else image) is None
        for image in images.values()
    )
    cells, options = resolve_labeling_input(
        grid, connectivity, background, wrap, by_value=by_value, labelled=labelled, loads_small_zarr=are_images_small
    )
    columns = BASIC_COLUMNS
    has_percentiles = not isinstance(percentiles, tuple) or len(percentiles) > 0
    if shape or convex_hull or euler_number or has_percentiles:
        columns = ColumnOptions(
            shape=shape,
            convex_hull=convex_hull,
            euler_number=euler_number,
            percentiles=validate_percentiles(percentiles) if has_percentiles else (),
        )
    if columns.percentiles and not images:
        raise GridError("`percentiles` needs an image to measure. Pass `intensity`.", parameter="percentiles")
    if columns.percentiles or convex_hull:
        cells = _load_for_columns(cells, "convex_hull" if convex_hull else "percentiles")
    if images:
        images = split_channels(images, sources, AxisMapping(cells.shape, grid))
    mapping = AxisMapping(cells.shape, grid, *images.values())
    is_chunked = not isinstance(cells, np.ndarray)
    intensities = {
        name: mapping.resolve_layer(image, f"intensity {name}".strip(), is_chunked) for name, image in images.items()
    }
    region_filter = resolve_region_filter(
        mapping.grid,
        cells,
        options,
        spacing,
        min_cells,
        max_cells,
        largest,
        on_border,
        min_size,
        max_size,
        touching,
        spanning,
        touches_missing,
    )
    return measure_components(
        cells,
        options,
        intensities=intensities,
        columns=columns,
        metric=mapping.resolve_metric(spacing),
        frame=mapping.frame,
        region_filter=region_filter,
        workers=workers,
    )


def _load_for_columns(cells: CellArray, parameter: str) -> Array:
    """Return `cells` in memory, for the columns of a `parameter` that cannot be merged across chunks."""
    if not isinstance(cells, np.ndarray) and cells.size > MAX_IMPLICIT_LOAD_CELLS:
        raise GridError(
            f"`{parameter}` needs the whole grid in memory, and loads a chunked array of at most "
            f"{MAX_IMPLICIT_LOAD_CELLS:,} cells; this one has {cells.size:,}. Omit `{parameter}`, or measure a slice.",
            parameter=parameter,
        )
    return to_array(cells)


def outlines(
    grid: GridLike,
    *,
    connectivity: Connectivity = None,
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
) -> Outlines:
    """Polygonize connected components by tracing their boundaries.

    Polygons follow cell edges and include holes. A region that is connected only at a corner, or across a periodic
    boundary, is a multipolygon.

    Parameters
    ----------
    grid : array_like or Grid
        The cells, with 2 axes.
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
    Outlines
        One geometry per region, in the order of the rows of `measure`. Coordinates are those of the frame of a `Grid`,
        or else (column, row), with cell centres at +0.5.

    See Also
    --------
    measure : Measure the same regions.
    rasterio.features.shapes

    Examples
    --------
    >>> gw.outlines([[0, 1]]).coords.tolist()
    [[1.0, 0.0], [2.0, 0.0], [2.0, 1.0], [1.0, 1.0], [1.0, 0.0]]
    """
    grid = convert_input(grid)
    cells, options = resolve_labeling_input(
        grid, connectivity, background, wrap, by_value=by_value, labelled=labelled, loads_small_zarr=True
    )
    if cells.ndim != 2:
        raise GridError(f"outlines needs a grid with 2 axes, and this one has {cells.ndim}. Select a slice.")
    region_filter = resolve_region_filter(
        grid, cells, options, spacing, min_cells, max_cells, largest, on_border, min_size, max_size, touching, spanning,
        touches_missing,
    )  # fmt: skip
    frame = grid.frame if isinstance(grid, Raster) else None
    return trace_outlines(
        load_cells(cells, "outlines"), options, frame=frame, region_filter=region_filter, workers=workers
    )
