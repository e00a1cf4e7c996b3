"""Finds the candidate cell closest to a set of targets on a sheared grid or on the ellipsoid."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric

# Only candidates within this many cells of a non-candidate are measured. On a sheared grid, 1 is too few.
BOUNDARY_WIDTH = 3
TIE_TOLERANCE = 1e-12  # relative
PRUNING_TOLERANCE = 1e-9  # relative


def find_closest_cell_by_metric(
    is_candidate: Array, target_indices: Array, metric: Metric, wrap: tuple[bool, ...]
) -> int:
    """Return the index of the closest candidate; the lowest index among ties. No target may be a candidate."""
    shape = is_candidate.shape
    candidate_indices = np.flatnonzero(is_candidate & ~_erode_mask(is_candidate))
    candidates = np.stack(np.unravel_index(candidate_indices, shape), axis=1)
    targets = np.stack(np.unravel_index(target_indices, shape), axis=1)
    min_distances, lower_bounds = np.full(len(candidates), np.inf), np.zeros(len(targets))
    # Branch and bound: by the triangle inequality, the neighbours of a distant target are distant too.
    while len(targets):
        index = lower_bounds.argmin()
        distances = _compute_distances(targets[index], candidates, metric, wrap)
        np.fmin(min_distances, distances, out=min_distances)
        target_distances = _compute_distances(targets[index], targets, metric, wrap)
        np.fmax(lower_bounds, np.fmin.reduce(distances) - target_distances, out=lower_bounds)
        is_pending = lower_bounds <= min_distances.min() * (1 + PRUNING_TOLERANCE)
        is_pending[index] = False
        targets, lower_bounds = targets[is_pending], lower_bounds[is_pending]
    return int(candidate_indices[np.argmax(min_distances <= min_distances.min() * (1 + TIE_TOLERANCE))])


def _erode_mask(mask: Array) -> Array:
    """Return the cells that are more than BOUNDARY_WIDTH cells from every False cell and from the grid's edges."""
    for axis in range(mask.ndim):
        padded_mask = np.pad(mask, [(BOUNDARY_WIDTH,) * 2 if other == axis else (0, 0) for other in range(mask.ndim)])
        windows = np.lib.stride_tricks.sliding_window_view(padded_mask, mask.shape[axis], axis)
        mask = np.moveaxis(np.asarray(windows.all(axis=axis)), -1, axis)
    return mask


def _compute_distances(origin: Array, points: Array, metric: Metric, wrap: tuple[bool, ...]) -> Array:
    """Return the distances from `origin`, in the shorter direction along periodic axes; NaN for an invalid cell."""
    offsets, periods = points - origin, np.where(wrap, metric.shape, 0)
    offsets = np.where(2 * np.abs(offsets) > periods, offsets - np.sign(offsets) * periods, offsets)
    return metric.compute_segment_lengths(origin, origin + offsets)
