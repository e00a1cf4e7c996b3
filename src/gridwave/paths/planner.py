"""A graph, with the searches and tables that its queries reuse."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.kernels import paths as kernels
from gridwave.paths.algorithms import QueryType, SearchAlgorithm, select_algorithm
from gridwave.paths.graph import GridGraph, Landmarks, create_move_table
from gridwave.paths.graph_builder import DEFAULT_GRAPH_OPTIONS, GraphOptions, build_graph
from gridwave.paths.moves import Corners, MoveMetric, get_moves
from gridwave.paths.searches import create_uniform_search
from gridwave.paths.weighted_searches import create_bidirectional_a_star, create_dijkstra
lazy from gridwave.core.metric import Metric
lazy from gridwave.paths.hierarchy import Hierarchy, build_hierarchy, is_hierarchy_faster, sample_queries
lazy from gridwave.paths.landmarks import build_landmarks


class Planner:
    """The mutable state of the queries on one graph. Threads can share it.

    Attributes:
        is_reused: Whether further queries are expected, so that a failed one should trigger `label_components`.
        component_labels: The result of `label_components`, once it has run.
        hierarchy: The contraction hierarchy, if `prepare` found it faster than a direct search.
        landmarks: The tables of the ALT heuristic, which `prepare` builds for a weighted graph.
        idle_searches: A pool for each query type. A search owns working memory, so it serves one thread at a time.
    """

    def __init__(self, graph: GridGraph, *, workers: int | None, is_reused: bool) -> None:
        self.graph, self.workers, self.is_reused = graph, workers, is_reused
        self._defers_labeling = False
        self.component_labels: Array | None = None
        self.hierarchy: Hierarchy | None = None
        self.landmarks: Landmarks | None = None
        self.idle_searches: defaultdict[QueryType, list[kernels.Search]] = defaultdict(list)

    @cached_property
    def move_table(self) -> kernels.MoveTable:
        """The kernels' view of the graph."""
        return create_move_table(self.graph, self.graph.moves)

    def run_search[*Arguments, Result](
        self, query_type: QueryType, function: Callable[[kernels.Search, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Call `function(search, *arguments)` with a pooled search, creating one if none is idle."""
        pool = self.idle_searches[query_type]
        try:
            search = pool.pop()
        except IndexError:
            algorithm = select_algorithm(self.graph, query_type, has_hierarchy=self.hierarchy is not None)
            search = self.create_search(algorithm)
        result = function(search, *arguments)
        pool.append(search)
        return result

    def create_search(self, algorithm: SearchAlgorithm) -> kernels.Search:
        """Create a forward search. `algorithm` must support the graph."""
        graph = self.graph
        match algorithm:
            case SearchAlgorithm.BIDIRECTIONAL_A_STAR:
                return create_bidirectional_a_star(
                    graph, self.move_table, workers=self.workers, landmarks=self.landmarks
                )
            case SearchAlgorithm.DIJKSTRA:
                return create_dijkstra(graph, self.move_table, workers=self.workers)
            case SearchAlgorithm.CONTRACTION_HIERARCHY:
                assert self.hierarchy is not None
                return self.hierarchy.create_search(graph)
            case _:
                return create_uniform_search(graph, algorithm)

    def label_components(self) -> Array:
        """Return a flat array of component labels, computed once. No path joins cells with different labels."""
        if self.component_labels is None:
            labels = np.full(self.graph.passable_mask.size, -1, np.int32)
            kernels.label_regions(create_move_table(self.graph, self.graph.moves.reachability_moves), labels)
            self.component_labels = labels
        return self.component_labels

    def record_failed_query(self) -> None:
        """Label the components, so that later unreachable goals take constant time.

        The first failure after an edit does not, since another edit is likely to discard the labels.
        """
        if self.is_reused and not self._defers_labeling:
            self.label_components()
        self._defers_labeling = False

    def refresh(self, graph: GridGraph, toggled_indices: Array) -> None:
        """Follow an edit that opened or closed `toggled_indices`. `graph` is new if its cost range or dtype is."""
        if self.hierarchy is not None or self.landmarks is not None:
            self.hierarchy = self.landmarks = None
            self.idle_searches[QueryType.SINGLE_PAIR] = []
        if graph is not self.graph:
            self.graph = graph
            self.idle_searches.clear()
            vars(self).pop("move_table", None)
        if len(toggled_indices):
            self.component_labels, self._defers_labeling = None, True
            for pool in self.idle_searches.values():
                for search in pool:
                    search.refresh_cells(toggled_indices)

    def prepare(self) -> None:
        """Label the components, and build the landmarks or the contraction hierarchy that accelerates queries."""
        graph = self.graph
        if not graph.passable_mask.size:
            return
        component_labels = self.label_components()
        if not graph.is_uniform_cost:
            self.landmarks = build_landmarks(graph, component_labels, self.workers)
            self.idle_searches[QueryType.SINGLE_PAIR] = []
        elif graph.is_standard_2d:
            hierarchy = build_hierarchy(graph)
            queries = sample_queries(graph.passable_mask, component_labels)
            if self.run_search(QueryType.SINGLE_PAIR, is_hierarchy_faster, hierarchy.create_search(graph), queries):
                self.hierarchy = hierarchy
                self.idle_searches[QueryType.SINGLE_PAIR] = []


def create_planner(
    passable_mask: Array,
    *,
    connectivity: Connectivity = None,
    corners: Corners | None = None,
    metric: MoveMetric = "euclidean",
    spacing: ArrayLike | None = None,
    grid_metric: Metric | None = None,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Planner:
    """Create a planner for a few queries on a grid without costs, without copying it.

    Options are as for `Maze`. `grid_metric` replaces `spacing`.
    """
    options = DEFAULT_GRAPH_OPTIONS
    if grid_metric is not None and grid_metric.is_axis_aligned:
        spacing = grid_metric.spacing
    elif grid_metric is not None:
        spacing, options = None, GraphOptions(grid_metric=grid_metric, invalid_mask=grid_metric.compute_invalid_mask())
    moves = get_moves(passable_mask.ndim, connectivity, corners, metric, spacing, wrap)
    graph = build_graph(passable_mask, moves, options, copy=False, workers=workers)
    return Planner(graph, workers=workers, is_reused=False)
