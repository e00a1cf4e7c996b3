"""Assembles the table of region properties."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gridwave.core.arrays import CellArray, Table
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.metric import Metric
from gridwave.core.neighbours import get_full_offsets, get_neighbour_offsets
from gridwave.core.raster import get_uncalibrated_metric
from gridwave.regions.cells import compute_sizes, get_size_metric
from gridwave.regions.filters import RegionFilter
from gridwave.regions.labeling.dispatch import find_components
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, make_labeling_options
from gridwave.regions.labeling.statistics import CELL_COUNT, EULER_NUMBER, VALUE, StatisticGroup, StatisticsRequest
from gridwave.regions.properties.basic import RowSelection, compute_basic_columns
lazy from gridwave.regions.labeling.weights import has_varying_faces
lazy from gridwave.regions.properties.convex_hull import compute_hull_columns
lazy from gridwave.regions.properties.intensity import compute_intensity_columns, compute_percentile_columns
lazy from gridwave.regions.properties.shape import compute_shape_columns

_BASIC_GROUPS = StatisticGroup.VALUE | StatisticGroup.EXTENTS | StatisticGroup.BORDER


@dataclass(frozen=True, kw_only=True, slots=True)
class ColumnOptions:
    """The optional columns, by the parameters of `measure`. `convex_hull` and `percentiles` need in-memory cells."""

    shape: bool = False
    convex_hull: bool = False
    euler_number: bool = False
    percentiles: tuple[float, ...] = ()


BASIC_COLUMNS = ColumnOptions()


def measure_components(
    cells: CellArray,
    options: LabelingOptions,
    *,
    intensities: Mapping[str, CellArray] | None = None,
    columns: ColumnOptions = BASIC_COLUMNS,
    metric: Metric | None = None,
    frame: Frame | None = None,
    region_filter: RegionFilter | None = None,
    workers: int | None = None,
) -> Table:
    """Return the columns of `gridwave.measure`, with one row per component that passes `region_filter`."""
    if intensities is None:
        intensities = {}
    if metric is None:
        metric = get_uncalibrated_metric(cells.shape)
    size_metric = get_size_metric(metric)
    groups = _resolve_groups(columns, options, metric)
    if not cells.size:  # a single background cell gives the same columns and no rows
        background_cell = np.zeros((1,) * cells.ndim, cells.dtype)
        return measure_components(
            background_cell,
            make_labeling_options(cells.ndim, mode=options.mode),
            intensities=dict.fromkeys(intensities, background_cell),
            columns=columns,
        )
    request = StatisticsRequest(
        groups=groups,
        intensities=intensities,
        size_metric=size_metric,
        edge_metric=metric if columns.shape and has_varying_faces(metric) else None,
        halo_source=cells if columns.euler_number else None,
        has_second_pass=False,
    )
    if region_filter is not None:
        request = region_filter.extend_request(options, request)
    components = find_components(cells, options, workers, request)
    statistics = components.statistics
    is_labelled = options.mode is LabelingMode.LABELLED
    labels = statistics[VALUE] if is_labelled else np.arange(1, len(statistics[CELL_COUNT]) + 1)
    rows: RowSelection = slice(None)
    if region_filter is not None:
        rows = np.flatnonzero(region_filter.select_components(statistics, options))
        labels = labels[rows]
        statistics = {key: column[rows] for key, column in statistics.items()}
    if not (columns.convex_hull or columns.percentiles):
        del components  # frees the runs before the columns are allocated
    sizes = compute_sizes(statistics, metric)
    # These come first because the basic columns overwrite the coordinate sums.
    optional_columns = compute_shape_columns(statistics, sizes, metric, workers) if columns.shape else {}
    if columns.convex_hull:
        assert isinstance(components, InMemoryComponents)
        optional_columns |= compute_hull_columns(components, rows, statistics, sizes, metric)
    if columns.euler_number:
        optional_columns["euler_number"] = statistics[EULER_NUMBER]
    for name, image in intensities.items():
        optional_columns |= compute_intensity_columns(statistics, name)
        if columns.percentiles:
            assert isinstance(components, InMemoryComponents)
            optional_columns |= compute_percentile_columns(components, rows, name, image, columns.percentiles)
    return compute_basic_columns(labels, statistics, cells.shape, options.wrap, sizes, frame) | optional_columns


def _resolve_groups(columns: ColumnOptions, options: LabelingOptions, metric: Metric) -> StatisticGroup:
    """Return the statistics that `columns` needs, or raise a GridError if they are undefined for the grid."""
    groups, ndim = _BASIC_GROUPS, len(options.wrap)
    if columns.shape:
        _require_ndim("shape", ndim, (2, 3))
        metric.require_known_axes()
        groups |= StatisticGroup.SHAPE
    if columns.convex_hull:
        _require_ndim("convex_hull", ndim, (2,))
        metric.require_known_axes()
        groups |= StatisticGroup.ROW_EXTENTS
    if columns.euler_number:
        _require_ndim("euler_number", ndim, (2, 3))
        if options.neighbour_offsets not in (get_neighbour_offsets(None, ndim), get_full_offsets(ndim)):
            raise GridError(
                f"`euler_number` needs face or full connectivity. Set `connectivity` to {2 * ndim} or {3**ndim - 1}.",
                parameter="euler_number",
            )
        groups |= StatisticGroup.TOPOLOGY
    return groups


def _require_ndim(parameter: str, ndim: int, supported_ndims: tuple[int, ...]) -> None:
    if ndim not in supported_ndims:
        raise GridError(
            f"`{parameter}` needs a grid with {' or '.join(map(str, supported_ndims))} axes, and this one has {ndim}.",
            parameter=parameter,
        )
