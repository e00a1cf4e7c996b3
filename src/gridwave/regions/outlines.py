"""Traces the boundaries of components as polygons."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.outlines import Outlines
from gridwave.kernels.regions import trace_rings, transform_rings
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, make_labeling_options
from gridwave.regions.labeling.statistics import EMPTY_REQUEST, VALUE, VALUE_REQUEST
lazy from gridwave.regions.filters import RegionFilter


def trace_outlines(
    cells: Array,
    options: LabelingOptions,
    *,
    frame: Frame | None = None,
    region_filter: RegionFilter | None = None,
    workers: int | None = None,
) -> Outlines:
    """Return the polygons of the components of a 2D array that pass `region_filter`, in the coordinates of `frame`."""
    if not cells.size:
        return trace_outlines(np.zeros((1, 1), cells.dtype), make_labeling_options(2))
    is_labelled = options.mode is LabelingMode.LABELLED
    request = VALUE_REQUEST if is_labelled else EMPTY_REQUEST
    if region_filter is None:
        components = InMemoryComponents(cells, options, workers, request)
        is_selected = np.ones(components.count, bool)
    else:
        components = InMemoryComponents(cells, options, workers, region_filter.extend_request(options, request))
        is_selected = region_filter.select_components(components.statistics, options)
    labels = components.statistics[VALUE] if is_labelled else np.arange(1, components.count + 1)
    memory_axes = components.block.layout.axes
    if memory_axes == (1, 0):  # trace a row-major copy, so that rings start at the same vertices in any layout
        components = InMemoryComponents(cells.copy(), options, workers, request)

    vertices, ring_stops, ring_polygons, ring_labels = trace_rings(components.block.encode_segments()[0])
    rings = np.flatnonzero(is_selected[ring_labels - 1])
    rings = rings[np.argsort(ring_labels[rings] << 32 | ring_polygons[rings], kind="stable")]
    ring_offsets = np.cumulative_sum(np.diff(ring_stops, prepend=0)[rings], include_initial=True)
    polygon_offsets = _find_run_boundaries(ring_polygons[rings])
    region_offsets = _find_run_boundaries(ring_labels[rings[polygon_offsets[:-1]]])

    transform = _compute_vertex_transform(frame)
    if memory_axes == (0,):  # the kernel traced a single column as a row
        transform = transform[:, [1, 0, 2]]
    transform = np.ascontiguousarray(transform)
    is_mirrored = transform[0, 0] * transform[1, 1] < transform[0, 1] * transform[1, 0]
    coordinates = np.empty((ring_offsets[-1], 2))
    ring_stops = np.ascontiguousarray(ring_stops)
    transform_rings(vertices, ring_stops, rings, transform, coordinates, reverses_rings=is_mirrored)
    crs = None if frame is None else frame.crs
    return Outlines(coordinates, (ring_offsets, polygon_offsets, region_offsets), labels[is_selected], crs)


def _find_run_boundaries(values: Array) -> Array:
    """Return the start of each run of equal non-negative `values`, followed by `len(values)`."""
    return np.flatnonzero(np.diff(values, prepend=-1, append=-2)) if len(values) else np.zeros(1, np.int64)


def _compute_vertex_transform(frame: Frame | None) -> Array:
    """Return the affine matrix from a vertex's (column, row, 1) to its (x, y)."""
    if frame is None:
        return np.eye(2, 3)
    axis_vectors = frame.affine[:2, frame.axes or (0, 1)]
    if not np.linalg.det(axis_vectors):
        raise GridError(
            "the grid is perpendicular to the x-y plane of its frame, so its outlines have no x and y. "
            "Pass its values without the frame."
        )
    return np.column_stack([axis_vectors[:, ::-1], frame.affine[:2, -1] - axis_vectors.sum(axis=1) / 2])
