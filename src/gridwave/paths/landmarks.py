"""Landmark tables for the ALT heuristic (Goldberg and Harrelson, 2005) on weighted, directed graphs.

No move increases the distance from a landmark, or the negated distance to it, by more than the move's cost. Clamping
either to a constant preserves that, and gives unreachable cells a finite value.
"""

import math
from dataclasses import replace

import numpy as np

from gridwave.core.arrays import Array, get_type_code
from gridwave.paths.graph import GridGraph, Landmarks, create_move_table
from gridwave.paths.weighted_searches import MIN_PRECISE_COST, create_dijkstra

COLUMN_COUNT = 32  # one per landmark and direction; GRID_LANDMARK_COUNT in the kernels
MAX_LANDMARK_VALUE = 2**29  # a difference of two differences fits in int32
# Distances are clamped to this multiple of their median, so that a few extreme costs do not coarsen the table.
MAX_DISTANCE_TO_MEDIAN_RATIO = 64


def build_landmarks(graph: GridGraph, component_labels: Array, workers: int | None) -> Landmarks | None:
    """Select landmarks on the rim of the largest component by farthest-point sampling; None if they bound nothing.

    A landmark gives a tight bound if it lies behind the start or the goal, which is more likely on the rim.
    """
    open_labels = component_labels[component_labels >= 0]
    if not len(open_labels):
        return None
    graph = replace(graph, turn_cost=0)  # distances without turn costs are lower bounds
    move_table = create_move_table(graph, graph.moves)
    searches = [
        create_dijkstra(graph, move_table, workers=workers, is_backward=is_backward) for is_backward in (False, True)
    ]
    distances = np.empty(graph.passable_mask.size)

    def compute_distances(cell: int, *, is_backward: bool) -> None:
        sources = np.array([cell], np.int64)
        searches[is_backward].write_fields(sources, 1, math.inf, distances, get_type_code(distances.dtype), 0, 1)

    component_mask = component_labels == np.bincount(open_labels).argmax()
    rim_cells = _find_rim_cells(component_mask.reshape(graph.passable_mask.shape))
    compute_distances(int(rim_cells[0]), is_backward=False)
    max_distance = MAX_DISTANCE_TO_MEDIAN_RATIO * float(np.median(distances[distances < np.inf]))
    scale = max_distance / MAX_LANDMARK_VALUE
    if scale < MIN_PRECISE_COST:
        return None

    columns = np.empty((COLUMN_COUNT, len(distances)), np.int32)
    separations = np.where(distances[rim_cells] <= max_distance, distances[rim_cells], -1)  # from the nearest landmark
    for index in range(COLUMN_COUNT // 2):
        landmark = int(rim_cells[separations.argmax()])
        for is_backward in (True, False):
            compute_distances(landmark, is_backward=is_backward)
            np.minimum(distances, max_distance, out=distances)
            np.divide(
                distances, -scale if is_backward else scale, out=columns[2 * index + is_backward], casting="unsafe"
            )
        np.minimum(separations, distances[rim_cells], out=separations)
    return Landmarks(values=np.ascontiguousarray(columns.T), scale=scale)


def _find_rim_cells(mask: Array) -> Array:
    """Return the indices of the first and the last True cell of every line along every axis."""
    is_rim = np.zeros_like(mask)
    for axis in range(mask.ndim):
        if mask.shape[axis] > 1 or mask.size == 1:
            for view, rim_view in ((mask, is_rim), (np.flip(mask, axis), np.flip(is_rim, axis))):
                np.put_along_axis(rim_view, view.argmax(axis, keepdims=True), True, axis)
    return np.flatnonzero(is_rim & mask)
