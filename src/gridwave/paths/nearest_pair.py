"""A shortest path between two sets on a uniform-cost 2D grid, by branch and bound over single-pair queries.

Pairs are tried in order of their distance without walls, until that lower bound reaches the best length found. If the
queries exceed the work of one distance field, a field finds the nearest pair instead.
"""

import math
from itertools import compress

import numpy as np

from gridwave.core.arrays import Array
from gridwave.kernels.paths import Search
from gridwave.paths.algorithms import QueryType, estimate_field_work
from gridwave.paths.fields import compute_distance_field
from gridwave.paths.hierarchy import INITIAL_QUERY_BUDGET
from gridwave.paths.planner import Planner

QUERY_CALL_WORK = 256
MIN_WORK_BUDGET = 4 * QUERY_CALL_WORK
IMPROVEMENT_FACTOR = 1 - 1e-13  # lengths that differ only by rounding error are ties


def find_path_between_nearest_pair(
    planner: Planner, start_indices: Array, goal_indices: Array
) -> tuple[Array, float] | None:
    """Return the cells and the length of a shortest path from any start to any goal, or None if there is none."""
    lower_bounds = _compute_lower_bounds(planner, start_indices, goal_indices)
    work_budget = max(estimate_field_work(planner.graph), MIN_WORK_BUDGET)
    best_route, max_length = None, math.inf
    for pair_index in lower_bounds.argsort(kind="stable"):
        if lower_bounds[pair_index] >= max_length:
            break
        if work_budget < 0:
            return _find_path_with_fields(planner, start_indices, goal_indices, max_length) or best_route
        row, column = divmod(int(pair_index), len(goal_indices))
        route, work = planner.run_search(QueryType.SINGLE_PAIR, _run_query, start_indices[row], goal_indices[column])
        work_budget -= work
        if route is None:
            planner.record_failed_query()
        if route is not None and route[1] < max_length:
            best_route, max_length = route, route[1] * IMPROVEMENT_FACTOR
    return best_route


def _compute_lower_bounds(planner: Planner, start_indices: Array, goal_indices: Array) -> Array:
    """Return each pair's distance without walls, flattened by start; inf if it is known to have no path."""
    graph, labels = planner.graph, planner.component_labels
    shape = graph.passable_mask.shape
    starts, goals = np.array(np.divmod(start_indices, shape[1])), np.array(np.divmod(goal_indices, shape[1]))
    axis_distances = np.abs(starts[:, :, None] - goals[:, None, :]).reshape(len(shape), -1)
    for axis in compress(range(len(shape)), graph.moves.wrap):
        axis_distances[axis] = np.minimum(axis_distances[axis], shape[axis] - axis_distances[axis])
    lower_bounds: Array = (graph.moves.heuristic_weights @ axis_distances).max(axis=0)
    if labels is not None:
        lower_bounds[(labels[start_indices, None] != labels[goal_indices]).ravel()] = math.inf
    return lower_bounds


def _run_query(search: Search, start_index: int, goal_index: int) -> tuple[tuple[Array, float] | None, int]:
    """Return the result of a single-pair query, and its work."""
    route = search.find_path(start_index, goal_index)
    return route, INITIAL_QUERY_BUDGET - search.work_budget + QUERY_CALL_WORK


def _find_path_with_fields(
    planner: Planner, start_indices: Array, goal_indices: Array, limit: float
) -> tuple[Array, float] | None:
    """Find the nearest pair with distance fields, and return its path; None if that is longer than `limit`."""
    goal_distances = compute_distance_field(planner, start_indices, limit=limit).take(goal_indices)
    if goal_distances.min() == math.inf:
        return None
    goal_index, start_index = goal_indices[goal_distances.argmin()], start_indices[0]
    if len(start_indices) > 1:
        field = compute_distance_field(planner, np.array([goal_index]), limit=limit)
        start_index = start_indices[field.take(start_indices).argmin()]
    return planner.run_search(QueryType.SINGLE_PAIR, Search.find_path, start_index, goal_index)
