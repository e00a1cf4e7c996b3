"""Converts the arguments that the region functions share to arrays and typed options."""

import math
import sys
lazy from collections.abc import Sequence

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input
from gridwave.core.arrays import Array, CellArray, format_shape, get_chunked_array, to_array, validate_dtype_and_ndim
from gridwave.core.errors import GridError, require_extra
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.raster import Raster
from gridwave.core.validation import validate_count, validate_non_negative
from gridwave.regions.labeling.options import Background, LabelingMode, LabelingOptions, make_labeling_options
from gridwave.selection.axis_mapping import AxisMapping, Cells
lazy from gridwave.core.chunked_arrays import to_dask_array
lazy from gridwave.core.metric import Metric
lazy from gridwave.regions.filters import RegionFilter
lazy from gridwave.selection.region_values import resolve_region_values

type OnBorder = bool | Sequence[bool | None] | None

MAX_IN_MEMORY_CELL_COUNT = 2**31 - 2  # for the functions that have no chunked implementation

# A smaller Zarr array is loaded and labeled in about the time that importing Dask takes.
MAX_LOADED_ZARR_BYTES = 2**27


def resolve_labeling_input(
    grid: object,
    connectivity: Connectivity,
    background: Background,
    wrap: Wrap,
    *,
    by_value: bool = False,
    labelled: bool = False,
    labels_holes: bool = False,
    loads_small_zarr: bool = False,
) -> tuple[CellArray, LabelingOptions]:
    """Return the cells of `grid`, as a Dask array if it is chunked, and the options that define its components.

    Pass `loads_small_zarr` if the type of the result does not depend on whether `grid` is chunked.
    """
    if labelled:
        if by_value:
            raise GridError("with `labelled`, each value is already one region. Omit `by_value`.", parameter="by_value")
        mode = LabelingMode.LABELLED
    else:
        mode = LabelingMode.BY_VALUE if by_value else LabelingMode.BINARY
    if isinstance(grid, Raster):
        mapping = AxisMapping(grid.shape, grid)
        connectivity, wrap = mapping.resolve_connectivity(connectivity), mapping.resolve_per_axis(wrap)
        grid, background = resolve_region_values(grid, by_value=by_value or labelled, background=background)
    if loads_small_zarr and type(grid) is not np.ndarray and is_small_zarr_array(grid):
        grid = to_array(grid)
    cells = grid if type(grid) is np.ndarray and grid.ndim and grid.dtype.kind in "biuf" else _to_cell_array(grid)
    options = make_labeling_options(
        cells.ndim, connectivity, mode=mode, background=background, wrap=wrap, labels_holes=labels_holes
    )
    return cells, options


def is_small_zarr_array(grid: object) -> bool:
    """Return whether `grid` is a Zarr array of at most `MAX_LOADED_ZARR_BYTES`. Zarr is not imported."""
    zarr = sys.modules.get("zarr")
    return zarr is not None and isinstance(grid, zarr.Array) and grid.nbytes <= MAX_LOADED_ZARR_BYTES


def _to_cell_array(grid: object) -> CellArray:
    chunked_array = get_chunked_array(grid)
    if chunked_array is None:
        return to_array(grid)
    validate_dtype_and_ndim(chunked_array.dtype, chunked_array.ndim)
    with require_extra("dask", "Working on a Zarr array"):
        cells: CellArray = to_dask_array(chunked_array)
    return cells


def load_cells(cells: CellArray, function_name: str) -> Array:
    """Return `cells` in memory, for a function that has no chunked implementation."""
    if math.prod(cells.shape) > MAX_IN_MEMORY_CELL_COUNT:
        raise GridError(
            f"the grid is {format_shape(cells.shape)}, which exceeds the limit of {MAX_IN_MEMORY_CELL_COUNT:,} cells "
            f"for {function_name}."
        )
    return to_array(cells)


def get_centre_spacing(metric: Metric) -> tuple[float, ...]:
    """Return the steps of the centre cell, which are 1 in an uncalibrated grid."""
    metric.require_known_axes()
    return (1.0,) * len(metric.shape) if metric.spacing is None else metric.spacing


def has_explicit_background(grid: object) -> bool:
    return isinstance(grid, Raster) and grid.has_explicit_background


def resolve_region_filter(
    grid: object,
    cells: CellArray,
    options: LabelingOptions,
    spacing: ArrayLike | None,
    min_cells: int | None,
    max_cells: int | None,
    largest: int | None,
    on_border: OnBorder,
    min_size: float | None,
    max_size: float | None,
    touching: Cells | None,
    spanning: int | None,
    touches_missing: bool | None,
) -> RegionFilter | None:
    """Validate the filters. Return None if all of them are None."""
    has_size_bound = min_size is not None or max_size is not None
    has_count_bound = min_cells is not None or max_cells is not None or largest is not None
    has_position_filter = on_border is not None or touching is not None or spanning is not None
    if not (has_size_bound or has_count_bound or has_position_filter) and touches_missing is None:
        return None
    if touches_missing is not None and not isinstance(touches_missing, bool | np.bool_):
        raise GridError(
            f"`touches_missing` is True, False or None; not {touches_missing!r}.", parameter="touches_missing"
        )
    mapping = AxisMapping(cells.shape, grid)
    metric = None
    if has_size_bound or (largest is not None and mapping.grid is not None):
        metric = mapping.resolve_metric(spacing)
        metric.require_known_axes()
        if has_size_bound and not metric.is_calibrated:
            raise GridError(
                "`min_size` and `max_size` need a spacing, and the grid has none. "
                "Pass `spacing`, or use `min_cells` and `max_cells`."
            )
    marker_coordinates = None
    if touching is not None:
        marker_indices, _ = mapping.resolve_cells(convert_input(touching), "touching")
        marker_coordinates = np.unravel_index(marker_indices, cells.shape)
    if spanning is not None:
        spanning = mapping.resolve_axis(spanning, "spanning")
        if options.mode is LabelingMode.LABELLED:
            raise GridError(
                "`spanning` cannot be combined with `labelled`, since the cells of one label need not be connected.",
                parameter="spanning",
            )
    return RegionFilter(
        min_cells=0 if min_cells is None else validate_non_negative(min_cells, "min_cells"),
        max_cells=math.inf if max_cells is None else validate_non_negative(max_cells, "max_cells"),
        min_size=0 if min_size is None else validate_non_negative(min_size, "min_size"),
        max_size=math.inf if max_size is None else validate_non_negative(max_size, "max_size"),
        metric=metric,
        largest=None if largest is None else validate_count(largest, "largest", 0),
        on_border=None if on_border is None else _validate_on_border(mapping.resolve_per_axis(on_border), cells.ndim),
        touching=marker_coordinates,
        spanning=spanning,
        touches_missing=touches_missing,
        source_cells=None if touches_missing is None else cells,
    )


def _validate_on_border(on_border: OnBorder, ndim: int) -> bool | tuple[bool | None, ...]:
    flags = np.array(on_border, object)
    if flags.shape not in ((), (ndim,)) or not all(flag in (None, False, True) for flag in flags.flat):
        raise GridError(
            f"`on_border` is True, False or None, or one of those for each of the {ndim} axes; not {on_border!r}.",
            parameter="on_border",
        )
    if not flags.ndim:
        return bool(on_border)
    return tuple(None if flag is None else bool(flag) for flag in flags)
