"""Single shortest-path queries: between two cells, between two sets, or to the cell closest to a goal."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.kernels.paths import BidirectionalSearch, Search
from gridwave.paths.algorithms import QueryType, has_uniform_path_search
from gridwave.paths.fields import compute_distance_field
from gridwave.paths.graph import GridGraph
from gridwave.paths.planner import Planner
lazy from gridwave.paths.closest_cell import find_closest_cell
lazy from gridwave.paths.metric_closest_cell import find_closest_cell_by_metric
lazy from gridwave.paths.nearest_pair import find_path_between_nearest_pair

type Route = tuple[Array, float]  # the cells and the length of a path

NO_HEADING = -1

# Sorting more (start, goal) pairs than this costs as much as a search between the sets.
MIN_CELLS_PER_PAIR = 16


def find_path_between_cells(planner: Planner, start_index: int, goal_index: int) -> Route | None:
    """Return a shortest path from a passable start, or None if there is none."""
    labels = planner.component_labels
    if not planner.graph.passable_mask.item(goal_index):
        return None
    if labels is not None and labels[start_index] != labels[goal_index]:
        return None
    route = planner.run_search(QueryType.SINGLE_PAIR, Search.find_path, start_index, goal_index)
    if route is None:
        planner.record_failed_query()
    return route


def find_path_between_sets(
    planner: Planner, start_indices: Array, goal_indices: Array, heading: int = NO_HEADING
) -> Route | None:
    """Return a shortest path from any start to any goal, all of which are passable, or None if there is none.

    `heading` is the index of the move that precedes the path.
    """
    if len(start_indices) == len(goal_indices) == 1 and heading == NO_HEADING:
        return find_path_between_cells(planner, start_indices.item(), goal_indices.item())
    graph, pair_count = planner.graph, len(start_indices) * len(goal_indices)
    if not pair_count:
        return None
    if pair_count * MIN_CELLS_PER_PAIR <= graph.state_count and has_uniform_path_search(graph):
        return find_path_between_nearest_pair(planner, start_indices, goal_indices)
    common_indices = start_indices[np.isin(start_indices, goal_indices)]
    if len(common_indices):
        return find_path_between_cells(planner, common_indices.item(0), common_indices.item(0))

    def find_path(search: Search) -> Route | None:
        assert isinstance(search, BidirectionalSearch)
        return search.find_path_between_sets(start_indices, goal_indices, heading)

    # On a weighted graph both query types use bidirectional A*, so they share its working memory.
    query_type = QueryType.SET_TO_SET if graph.is_uniform_cost else QueryType.SINGLE_PAIR
    return planner.run_search(query_type, find_path)


def find_path_to_closest_cell(planner: Planner, start_indices: Array, goal_indices: Array, heading: int) -> Route:
    """Return a shortest path to the reachable cell with the minimum Euclidean distance to any goal."""
    graph = planner.graph
    if graph.is_directed:
        labels, reachable_labels = compute_distance_field(planner, start_indices) < np.inf, np.array([True])
    else:
        labels = planner.label_components().reshape(graph.passable_mask.shape)
        reachable_labels = np.unique(labels.take(start_indices))
    closest_index = _find_closest_cell(graph, labels, reachable_labels, goal_indices)
    route = find_path_between_sets(planner, start_indices, np.array([closest_index]), heading)
    assert route is not None
    return route


def snap_to_passable_cell(planner: Planner, indices: Array) -> Array:
    """Return the passable cell closest to any of `indices`, as an array that is empty if all cells are walls."""
    graph = planner.graph
    if not graph.passable_mask.any():
        return indices[:0]
    nonzero_bytes = np.arange(1, 256)
    return np.array([_find_closest_cell(graph, graph.passable_mask.view(np.uint8), nonzero_bytes, indices)])


def _find_closest_cell(graph: GridGraph, labels: Array, candidate_labels: Array, target_indices: Array) -> int:
    """Return the cell with a label in `candidate_labels` that is closest to a target under the graph's metric."""
    if graph.grid_metric is None:
        return find_closest_cell(labels, candidate_labels, target_indices, graph.moves)
    is_candidate = np.isin(labels, candidate_labels)
    return find_closest_cell_by_metric(is_candidate, target_indices, graph.grid_metric, graph.moves.wrap)
