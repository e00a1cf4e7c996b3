"""Expands labels into the background: by Euclidean distance, by geodesic distance, or by a watershed."""

import numpy as np

from gridwave.core.arrays import Array, is_masked
from gridwave.core.neighbours import to_connectivity
from gridwave.regions.cells import compute_foreground_mask, propagate_missing_cells, require_background_value
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, make_labeling_options
lazy from gridwave.core.distance_transform import compute_distance_transform
lazy from gridwave.core.metric import Metric
lazy from gridwave.paths import create_planner, label_nearest_sources
lazy from gridwave.regions.flooding.watershed import flood_from_markers
lazy from gridwave.regions.labeling.statistics import VALUE, VALUE_REQUEST

MAX_EXACT_FLOAT64_INTEGER = 2**53


def grow_labels(
    labels: Array,
    options: LabelingOptions,
    *,
    metric: Metric,
    limit: float,
    within: Array | None = None,
    heights: Array | None = None,
    workers: int | None = None,
) -> Array:
    """Return a copy of `labels` in which background cells have the nearest label.

    Distances are geodesic inside the mask `within` if it is given. With `heights`, a watershed assigns the labels.
    """
    background_value = require_background_value(options, labels.dtype, "grow")
    if not labels.size:
        return labels.copy()
    markers, label_values = _encode_markers(labels, options, workers)
    can_have_missing = is_masked(labels) or labels.dtype.kind == "f"
    is_valid = compute_foreground_mask(labels, None) if can_have_missing else None
    if within is None and heights is None:
        markers = compute_distance_transform(
            markers, metric.get_planar_spacing(), options.wrap, limit, np.dtype(float), workers, returns_labels=True
        )
        if is_valid is not None:
            markers = markers * is_valid
    else:
        markers = np.ascontiguousarray(markers)
        domain = np.ones(markers.shape, bool) if within is None else markers != 0
        if within is not None:
            domain |= within
        if is_valid is not None:
            domain &= is_valid
        if heights is None:
            markers = _grow_geodesically(markers, domain, options, metric, limit)
        else:
            heights = _to_float_heights(heights)
            if np.isnan(heights.min()):
                domain &= heights == heights
            markers = flood_from_markers(heights, markers, domain, options, workers)
    grown = markers if label_values is None else np.insert(label_values, 0, background_value).take(markers)
    return propagate_missing_cells(labels, grown.astype(labels.dtype, copy=False))


def _encode_markers(labels: Array, options: LabelingOptions, workers: int | None) -> tuple[Array, Array | None]:
    """Return int32 markers that sort as `labels` do, with 0 for background, and each marker's label.

    The second item is indexed by marker - 1, and is None if the markers equal the labels.
    """
    fits_int32 = labels.dtype.kind in "iu" and np.can_cast(labels.dtype, np.int32)
    if fits_int32 and type(labels) is np.ndarray and options.background == 0:
        return np.require(labels, np.int32, "A"), None
    label_options = make_labeling_options(labels.ndim, mode=LabelingMode.LABELLED, background=options.background)
    components = InMemoryComponents(labels, label_options, workers, VALUE_REQUEST)
    return components.write_labels(np.dtype(np.int32), None), components.statistics[VALUE]


def _grow_geodesically(markers: Array, domain: Array, options: LabelingOptions, metric: Metric, limit: float) -> Array:
    """Return for each cell of `domain` the marker with the shortest path to it of at most `limit`, or 0."""
    metric.require_known_axes()
    flat_markers = markers.reshape(-1)
    source_indices = np.flatnonzero(flat_markers != 0)
    if not len(source_indices):
        return markers.copy()
    source_indices = source_indices[np.argsort(flat_markers[source_indices], kind="stable")]
    connectivity = to_connectivity(options.offsets, markers.ndim)
    planner = create_planner(
        domain, connectivity=connectivity, corners="squeeze", grid_metric=metric, wrap=options.wrap
    )
    nearest = label_nearest_sources(planner, source_indices, limit=limit)
    return np.append(flat_markers[source_indices], np.int32(0)).take(nearest)  # -1 selects the 0


def _to_float_heights(heights: Array) -> Array:
    """Return row-major floats that sort as `heights` do, with NaN for missing cells."""
    values = np.asarray(heights)
    if values.dtype.kind == "b":
        values = values != 0
    elif _exceeds_float64_precision(values):
        ranks = np.unique(values, return_inverse=True)[1]
        values = np.where(values == values, ranks, np.nan)
    values = np.require(values, np.float32 if np.can_cast(values.dtype, np.float32) else np.float64, ["C", "A"])
    if is_masked(heights):
        return np.where(np.ma.getmaskarray(heights), values.dtype.type(np.nan), values).copy()
    return values


def _exceeds_float64_precision(values: Array) -> bool:
    if values.dtype.kind == "f":
        return values.itemsize > np.dtype(np.float64).itemsize
    return max(int(values.max()), -int(values.min())) > MAX_EXACT_FLOAT64_INTEGER
