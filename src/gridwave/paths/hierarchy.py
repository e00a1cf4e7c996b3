"""Builds a contraction hierarchy on the subgoal graph of a uniform-cost 2D grid."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from gridwave.core.arrays import Array, to_bool_mask
from gridwave.kernels import paths as kernels
from gridwave.paths.graph import GridGraph

# The contraction budget counts edge inspections, of about 1 ns each, so that paths do not depend on timing.
WORK_BUDGET_PER_CELL = 1600
MIN_WORK_BUDGET = WORK_BUDGET_PER_CELL * 2**20

SAMPLE_QUERY_COUNT = 32
DIRECT_SEARCH_WORK_WEIGHT = 1.5  # a short direct search takes longer per unit of work than a hierarchy query
INITIAL_QUERY_BUDGET = 2**63 - 1  # `Search.find_path` subtracts its work from this


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Hierarchy:
    """The read-only tables of a prepared graph."""

    contraction: kernels.ContractionHierarchy
    landmark_distances: Array

    def create_search(self, graph: GridGraph) -> kernels.HierarchyQuery:
        """Create a search that uses these tables, which must have been built for `graph`."""
        mask = graph.passable_mask
        return kernels.HierarchyQuery(
            mask, mask.shape, graph.moves.unit_length, self.contraction, self.landmark_distances
        )


def build_hierarchy(graph: GridGraph) -> Hierarchy:
    """Contract the subgoal graph of `graph`, and compute its landmark distances."""
    subgoal_graph = _build_subgoal_graph(graph.passable_mask, has_diagonals=graph.moves.is_eight_connected)
    work_budget = max(WORK_BUDGET_PER_CELL * graph.passable_mask.size, MIN_WORK_BUDGET)
    contraction = kernels.ContractionHierarchy(subgoal_graph, work_budget)
    return Hierarchy(contraction=contraction, landmark_distances=kernels.compute_landmark_distances(contraction))


def _build_subgoal_graph(passable_mask: Array, *, has_diagonals: bool) -> kernels.SubgoalGraph:
    """Build the graph whose nodes are the passable cells at convex wall corners."""
    height, width = passable_mask.shape
    padded_mask = np.pad(to_bool_mask(passable_mask), 1)

    def shift_mask(row_offset: int, column_offset: int) -> Array:
        return padded_mask[1 + row_offset : 1 + row_offset + height, 1 + column_offset : 1 + column_offset + width]

    is_passable, is_subgoal = shift_mask(0, 0), np.zeros(passable_mask.shape, bool)
    for row_offset, column_offset in product((-1, 1), repeat=2):
        has_open_sides = shift_mask(row_offset, 0) & shift_mask(0, column_offset)
        is_subgoal |= is_passable & has_open_sides & ~shift_mask(row_offset, column_offset)
    points = np.ascontiguousarray(np.argwhere(is_subgoal) + 1, np.int32)
    node_indices = padded_mask - np.int32(2)  # -2 for walls, -1 for passable cells that are not subgoals
    node_indices[points[:, 0], points[:, 1]] = np.arange(len(points))
    return kernels.SubgoalGraph(
        is_passable & ~is_subgoal, height, width, node_indices, points, len(points), has_diagonals=has_diagonals
    )


def sample_queries(passable_mask: Array, component_labels: Array) -> list[list[int]]:
    """Return a deterministic sample of connected (start, goal) pairs."""
    passable_indices = np.flatnonzero(passable_mask)
    if not len(passable_indices):
        return []
    pairs = np.random.default_rng(0).choice(passable_indices, (SAMPLE_QUERY_COUNT, 2))
    queries: list[list[int]] = pairs[component_labels[pairs[:, 0]] == component_labels[pairs[:, 1]]].tolist()
    return queries


def is_hierarchy_faster(
    direct_search: kernels.Search, hierarchy_search: kernels.Search, queries: list[list[int]]
) -> bool:
    """Compare the work of both searches on `queries`. The direct one can win among diagonal walls or long aisles."""
    hierarchy_work = sum(_measure_work(hierarchy_search, start, goal) for start, goal in queries)
    direct_work = 0.0
    for start, goal in queries:
        direct_work += DIRECT_SEARCH_WORK_WEIGHT * _measure_work(direct_search, start, goal)
        if direct_work > hierarchy_work:
            return True
    return not queries


def _measure_work(search: kernels.Search, start_index: int, goal_index: int) -> int:
    """Return the cell expansions of one query, plus 1 for the call itself."""
    search.find_path(start_index, goal_index)
    return int(INITIAL_QUERY_BUDGET - search.work_budget + 1)
