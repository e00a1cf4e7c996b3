"""Computes the statistics of the components of one block."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np

from gridwave.core.arrays import Array, CellArray, is_masked, to_array, to_bool_mask
from gridwave.core.neighbours import Offset, get_forward_offsets
from gridwave.core.threads import run_parallel
from gridwave.kernels import regions as kernels
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions
from gridwave.regions.labeling.reductions import allocate_statistic, merge_statistic
from gridwave.regions.labeling.seams import Contacts, get_overlap_windows, sum_by_label_pair
from gridwave.regions.labeling.statistics import (
    CELL_COUNT,
    CONTAINS_MARKER,
    EDGE_WEIGHT,
    EULER_NUMBER,
    FIRST_INDEX,
    MAX_ENCLOSING_VALUE,
    MIN_ENCLOSING_VALUE,
    SIZE_WEIGHT,
    TOUCHES_MISSING,
    VALUE,
    Statistic,
    StatisticGroup,
    StatisticKey,
    Statistics,
    StatisticsRequest,
)
lazy from gridwave.regions.labeling.halo import (
    PaddedBlock,
    add_periodic_halo,
    compute_euler_numbers,
    find_components_touching_missing,
)
lazy from gridwave.regions.labeling.sizes import (
    compute_face_weights,
    compute_shared_face_table,
    compute_size_table,
    compute_surface_table,
    find_unconnected_faces,
)

# The cost of accumulating an intensity image over one run, relative to that of one integer statistic.
INTENSITY_COST_PER_RUN = 16

_EXTENT_STATISTICS = (Statistic.START, Statistic.STOP, Statistic.COORDINATE_SUM)
_INTENSITY_STATISTICS = (Statistic.INTENSITY_MOMENTS, Statistic.MIN_INTENSITY, Statistic.MAX_INTENSITY)
_INTENSITY_DTYPES = (np.uint8, np.uint16, np.int16, np.float32)  # the kernel reads these, and float64


def compute_block_statistics(
    block: LabeledBlock,
    grid: Array,
    options: LabelingOptions,
    request: StatisticsRequest,
    border_faces: Iterable[tuple[int, int]],
    *,
    origin: tuple[int, ...] | None = None,
    face_weights: list[Array] | None = None,
    padded: PaddedBlock | None = None,
) -> Statistics:
    """Return the statistics in `request`.

    `border_faces` has the (axis, side) of the faces on the grid's border, and `origin` is the position of a chunk.
    `face_weights` is the result of `compute_requested_face_weights`. A chunk passes `padded` in place of
    `request.halo_source`.
    """
    groups = request.groups
    weight_tables: dict[StatisticKey, Array] = {}
    if request.size_metric is not None:
        weight_tables[SIZE_WEIGHT] = compute_size_table(block, request.size_metric, origin)
    if face_weights is not None:
        weight_tables[EDGE_WEIGHT] = compute_surface_table(block, face_weights)
    statistics = _accumulate_counts_and_extents(block, groups, weight_tables)
    if StatisticGroup.VALUE in groups:
        statistics[VALUE] = take_values(grid, statistics[FIRST_INDEX])
    if StatisticGroup.BORDER in groups:
        for axis, side in border_faces:
            statistics[Statistic.TOUCHES_BORDER, axis, side] = block.find_face_components(axis, side)
    if StatisticGroup.ENCLOSING_VALUES in groups:
        statistics |= _compute_enclosing_values(block, np.asarray(grid), options)
    if StatisticGroup.SHAPE in groups:
        _add_shape_statistics(statistics, block, face_weights)
    if request.marker_coordinates is not None:
        contains_marker = np.zeros(block.count + 1, bool)
        contains_marker[block.lookup_labels(request.marker_coordinates)] = True
        statistics[CONTAINS_MARKER] = contains_marker[1:]
    if request.halo_source is not None:
        padded = add_periodic_halo(to_array(request.halo_source), options.wrap)
    if padded is not None and StatisticGroup.MISSING_NEIGHBOURS in groups:
        statistics[TOUCHES_MISSING] = find_components_touching_missing(block, padded, options)
    if padded is not None and StatisticGroup.TOPOLOGY in groups:
        statistics[EULER_NUMBER] = compute_euler_numbers(block, padded, options)
    for name, image in request.intensities.items():
        keys = [(statistic, name) for statistic in _INTENSITY_STATISTICS]
        accumulate_strip = partial(kernels.accumulate_intensity, block.runs, prepare_intensity(block, image), name)
        statistics |= block.accumulate_statistics(keys, accumulate_strip, INTENSITY_COST_PER_RUN)
    return statistics


def compute_requested_face_weights(
    block: LabeledBlock, request: StatisticsRequest | None, origin: tuple[int, ...] | None = None
) -> list[Array] | None:
    """Return the weights of the block's faces across each axis, or None unless `request` has an `edge_metric`."""
    if request is None or request.edge_metric is None:
        return None
    return compute_face_weights(block, request.edge_metric, origin)


def _accumulate_counts_and_extents(
    block: LabeledBlock, groups: StatisticGroup, weight_tables: dict[StatisticKey, Array]
) -> Statistics:
    """Return the cell counts, first indices and extents that `groups` needs, and the weight sums, in one pass."""
    layout, has_extents = block.layout, StatisticGroup.EXTENTS in groups
    keys: list[StatisticKey] = [CELL_COUNT, *weight_tables]
    if has_extents:
        keys += [FIRST_INDEX, *((statistic, axis) for axis in layout.axes for statistic in _EXTENT_STATISTICS)]
    elif StatisticGroup.FIRST_INDEX in groups or StatisticGroup.VALUE in groups:
        keys.append(FIRST_INDEX)
    elif StatisticGroup.CELL_COUNT not in groups and not weight_tables:
        return {}
    accumulate_strip = partial(
        kernels.accumulate_statistics, block.runs, layout.axes, layout.row_major_strides, weight_tables
    )
    statistics = block.accumulate_statistics(keys, accumulate_strip, len(keys))
    if has_extents:
        for axis in layout.singleton_axes:
            statistics[Statistic.START, axis] = np.zeros(block.count, np.int64)
            statistics[Statistic.STOP, axis] = np.ones(block.count, np.int64)
            statistics[Statistic.COORDINATE_SUM, axis] = np.zeros(block.count, np.int64)
    return statistics


def take_values(grid: Array, indices: Array) -> Array:
    """Return the values of `grid` at row-major `indices`."""
    cells = np.asarray(grid).squeeze()  # NumPy indexes by at most 63 axes
    is_row_major = cells.flags.c_contiguous
    values: Array = cells.reshape(-1).take(indices) if is_row_major else cells[np.unravel_index(indices, cells.shape)]
    return to_bool_mask(values) if values.dtype.kind == "b" else values


def prepare_intensity(block: LabeledBlock, image: CellArray) -> Array:
    """Return an in-memory `image` in the block's layout and a dtype that the kernel reads, with NaN where missing."""
    values = np.asanyarray(image)
    if is_masked(values):
        values = np.ma.filled(values.astype(np.float32 if np.can_cast(values.dtype, np.float32) else float), np.nan)
    elif values.dtype.kind == "b":
        values = to_bool_mask(values)
    dtype = next((dtype for dtype in _INTENSITY_DTYPES if np.can_cast(values.dtype, dtype)), np.float64)
    return block.to_kernel_layout(values, dtype)


def _add_shape_statistics(statistics: Statistics, block: LabeledBlock, face_weights: list[Array] | None) -> None:
    """Add the sums of coordinate products and the counts of adjacent pairs, and subtract shared faces from edges."""
    axes, ndim = block.layout.axes, block.cells.ndim
    segments, strides = block.encode_segments()
    keys: list[StatisticKey] = [
        (Statistic.COORDINATE_PRODUCT_SUM, *pair) for pair in combinations_with_replacement(range(ndim), 2)
    ]
    keys += [(Statistic.ADJACENT_PAIR_COUNT, offset) for offset in get_forward_offsets(ndim)]
    statistics |= {key: allocate_statistic(key, block.count) for key in keys}
    edge_corrections = []
    tasks: list[tuple[object, ...]] = [(kernels.accumulate_second_moments, segments, axes, statistics)]
    for offset, distance in _compute_index_distances(axes, strides, ndim).items():
        pair_counts = statistics[Statistic.ADJACENT_PAIR_COUNT, offset]
        if face_weights is not None and np.count_nonzero(offset) == 1:
            table = compute_shared_face_table(block, face_weights, offset.index(1))
            edge_corrections.append(np.zeros(block.count, np.int64))
            tasks.append((kernels.sum_pair_weights, segments, distance, table, pair_counts, edge_corrections[-1]))
        else:
            tasks.append((kernels.count_adjacent_pairs, segments, distance, pair_counts, None))
    run_parallel(operator.call, tasks, block.choose_thread_count(run_count=4 * block.run_count))
    for correction in edge_corrections:
        statistics[EDGE_WEIGHT] += correction


def _compute_index_distances(axes: Sequence[int], strides: Sequence[int], ndim: int) -> dict[Offset, int]:
    """Return the flat index distance of each forward offset that is zero along all axes but `axes`."""
    return {
        offset: abs(sum(offset[axis] * stride for axis, stride in zip(axes, strides, strict=True)))
        for offset in get_forward_offsets(ndim)
        if all(axis in axes for axis, step in enumerate(offset) if step)
    }


def find_unconnected_contacts(
    block: LabeledBlock, options: LabelingOptions, seam_axes: Iterable[int], face_weights: list[Array] | None
) -> Contacts:
    """Count the cell pairs between parts that are adjacent but not connected, and that merging may still unite."""
    contacts: Contacts = {}
    ndim = len(options.wrap)
    if set(get_forward_offsets(ndim)) <= set(options.offsets):
        return contacts
    can_merge = np.full(block.count + 1, options.mode is LabelingMode.LABELLED)
    for axis, side in product(seam_axes, (-1, 1)):
        can_merge[1:] |= block.find_face_components(axis, side)
    segments, strides = block.encode_segments()
    buffer = np.empty((2 * segments.count + 1, 3), np.uint32)  # rows of (label, neighbour label, pair count)
    discarded_counts = np.zeros(block.count, np.int64)
    for offset, distance in _compute_index_distances(block.layout.axes, strides, ndim).items():
        if offset not in options.offsets:
            rows = buffer[: kernels.count_adjacent_pairs(segments, distance, discarded_counts, buffer)]
            rows = rows[can_merge[rows[:, 0]] & can_merge[rows[:, 1]]]
            contacts[Statistic.ADJACENT_PAIR_COUNT, offset] = sum_by_label_pair(*rows.T)
    if face_weights is not None:
        contacts |= find_unconnected_faces(block, options, can_merge, face_weights)
    return contacts


def merge_enclosing_values(statistics: Statistics, hole_indices: Array, values: Array) -> None:
    """Extend the range of enclosing values of the holes at `hole_indices` by `values`."""
    merge_statistic(statistics, MIN_ENCLOSING_VALUE, hole_indices, values)
    merge_statistic(statistics, MAX_ENCLOSING_VALUE, hole_indices, values)


def _compute_enclosing_values(block: LabeledBlock, grid: Array, options: LabelingOptions) -> Statistics:
    """Return the minimum and maximum of the foreground values that are adjacent to each hole."""
    labels = block.write_labels(np.dtype(np.uint32))
    flat_cells = block.to_kernel_layout(grid, grid.dtype.newbyteorder("=")).ravel()
    is_hole, flat_labels = labels > 0, labels.ravel("K")
    statistics: Statistics = {
        key: allocate_statistic(key, block.count, grid.dtype) for key in (MIN_ENCLOSING_VALUE, MAX_ENCLOSING_VALUE)
    }
    for offset in options.offsets:
        window, neighbour_window = get_overlap_windows(offset)
        has_foreground_neighbour = np.zeros_like(is_hole)
        np.greater(is_hole[window], is_hole[neighbour_window], out=has_foreground_neighbour[window])
        indices = np.flatnonzero(has_foreground_neighbour.ravel("K"))
        neighbour_indices = indices + np.dot(offset, labels.strides) // labels.itemsize
        merge_enclosing_values(statistics, flat_labels[indices] - 1, flat_cells[neighbour_indices])
    return statistics
