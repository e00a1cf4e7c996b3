"""Finds the candidate cell with the minimum Euclidean distance to a set of targets."""

import math

import numpy as np

from gridwave.core.arrays import Array, ravel_coordinates
from gridwave.paths.moves import Moves
lazy from gridwave.core.distance_transform import compute_distance_transform

INITIAL_WINDOW_RADIUS_CELLS = 4
WINDOW_RADIUS_TOLERANCE = 1e-9  # relative
TIE_TOLERANCE = 1e-14  # relative


def find_closest_cell(labels: Array, candidate_labels: Array, target_indices: Array, moves: Moves) -> int:
    """Return the index of the closest cell whose label is in `candidate_labels`; the lowest index among ties."""
    if len(target_indices) == 1:
        return _search_growing_windows(labels, candidate_labels, target_indices.item(), moves)
    non_target_mask = np.ones(labels.shape, bool)
    non_target_mask.put(target_indices, False)
    distances = compute_distance_transform(non_target_mask, moves.spacing, moves.wrap, np.inf, np.dtype(float), None)
    return _find_first_minimum(np.where(np.isin(labels, candidate_labels), distances, np.inf))


def _search_growing_windows(labels: Array, candidate_labels: Array, target_index: int, moves: Moves) -> int:
    """Double a window around the target until it contains a candidate and every cell that is closer."""
    target = np.unravel_index(target_index, labels.shape)
    radius = INITIAL_WINDOW_RADIUS_CELLS * min(moves.spacing)
    while True:
        windows = [
            _compute_axis_window(int(centre), axis_length, cell_size, radius, is_periodic=is_periodic)
            for centre, axis_length, cell_size, is_periodic in zip(
                target, labels.shape, moves.spacing, moves.wrap, strict=True
            )
        ]
        coordinates, squared_offsets = zip(*windows, strict=True)
        indices = ravel_coordinates(np.ix_(*coordinates), labels.shape)
        is_candidate = np.isin(labels.take(indices), candidate_labels)
        squared_distances = np.where(is_candidate, sum(np.ix_(*squared_offsets)), np.inf)
        min_squared_distance = squared_distances.min()
        if min_squared_distance <= radius**2 or indices.size == labels.size:
            return int(indices.item(_find_first_minimum(squared_distances)))
        radius = min(2 * radius, math.sqrt(min_squared_distance) * (1 + WINDOW_RADIUS_TOLERANCE))


def _find_first_minimum(distances: Array) -> int:
    return int(np.argmax(distances <= distances.min() * (1 + TIE_TOLERANCE)))


def _compute_axis_window(
    centre: int, axis_length: int, cell_size: float, radius: float, *, is_periodic: bool
) -> tuple[Array, Array]:
    """Return the ascending coordinates within `radius` of `centre` on one axis, and their squared distances."""
    half_width = math.ceil(min(radius / cell_size, axis_length))
    coordinates = np.arange(centre - half_width, centre + half_width + 1)
    if is_periodic:
        coordinates = np.unique(coordinates % axis_length)
        offsets = np.abs(coordinates - centre)
        offsets = np.minimum(offsets, axis_length - offsets)
    else:
        coordinates = coordinates[(coordinates >= 0) & (coordinates < axis_length)]
        offsets = coordinates - centre
    return coordinates, (cell_size * offsets) ** 2
