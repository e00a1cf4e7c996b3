"""Queries with a result for every cell: distance fields, flow fields and nearest-source labels."""

import math
from dataclasses import replace

import numpy as np
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import Array, get_type_code
from gridwave.core.errors import GridError
from gridwave.kernels import paths as kernels
from gridwave.paths.algorithms import QueryType, SearchAlgorithm, select_algorithm
from gridwave.paths.graph import MAX_DISTANCE, GridGraph, create_move_table
from gridwave.paths.planner import Planner
from gridwave.paths.searches import create_canonical_dijkstra
from gridwave.paths.weighted_searches import create_dijkstra

MAX_FLOW_OFFSET = 127  # flow fields are int8


def compute_distance_field(
    planner: Planner,
    source_indices: Array,
    *,
    limit: float = math.inf,
    dtype: DTypeLike = np.float64,
    initial_distances: Array | None = None,
    inward: bool = False,
) -> Array:
    """Return each cell's distance from the nearest source, or to it if `inward`. The sources must be passable."""
    graph, field_dtype = planner.graph, validate_field_dtype(dtype)
    field = np.empty(graph.passable_mask.shape, field_dtype.newbyteorder("="))
    if not field.size:
        return field.astype(field_dtype)
    arguments = source_indices, len(source_indices), limit, field, get_type_code(field_dtype), 0, 1
    is_backward = inward and not graph.is_uniform_cost  # with uniform costs, distances are symmetric
    if initial_distances is None and not is_backward:
        is_representable = planner.run_search(QueryType.DISTANCE_FIELD, kernels.Search.write_fields, *arguments)
    else:
        search = create_dijkstra(
            graph,
            planner.move_table,
            workers=planner.workers,
            initial_distances=initial_distances,
            is_backward=is_backward,
        )
        is_representable = search.write_fields(*arguments)
    if not is_representable:
        raise create_dtype_error(field_dtype)
    return field.astype(field_dtype, copy=False)


def compute_flow_field(planner: Planner, goal_indices: Array, initial_distances: Array | None) -> Array:
    """Return the offset of each cell's next move toward the nearest goal, as `(*shape, ndim)`."""
    graph = planner.graph
    if graph.turn_cost:
        raise GridError(
            "with `turn_cost`, the best move depends on the heading, so there is no flow field.", parameter="turn_cost"
        )
    if graph.links is not None:
        raise GridError("a flow field holds moves between neighbours, so it cannot follow `links`.", parameter="links")
    if (max_offset := np.abs(graph.moves.offsets).max(initial=0)) > MAX_FLOW_OFFSET:
        raise GridError(
            f"a flow field holds moves of up to {MAX_FLOW_OFFSET} cells along an axis, and `connectivity` has one of "
            f"{max_offset}.",
            parameter="connectivity",
        )
    search: kernels.CanonicalDijkstra | kernels.DijkstraSearch
    algorithm = select_algorithm(graph, QueryType.FLOW_FIELD, has_initial_distances=initial_distances is not None)
    if algorithm is SearchAlgorithm.CANONICAL_DIJKSTRA:
        search = create_canonical_dijkstra(graph)
    else:
        graph, initial_distances = _normalize_length_unit(graph, initial_distances)
        search = create_dijkstra(
            graph,
            create_move_table(graph, graph.moves),
            workers=planner.workers,
            initial_distances=initial_distances,
            is_backward=True,
            stores_predecessors=True,
        )
    flow_field = np.zeros((*graph.passable_mask.shape, graph.moves.ndim), np.int8)
    search.write_flow(goal_indices, len(goal_indices), flow_field)
    return flow_field


def _normalize_length_unit(graph: GridGraph, initial_distances: Array | None) -> tuple[GridGraph, Array | None]:
    """Convert lengths to units of the smallest spacing, so that rounding breaks ties identically in every unit."""
    if graph.moves.metric == "steps" or graph.edge_costs is not None:
        return graph, initial_distances  # the move costs are not proportional to the spacing
    unit = min(graph.moves.spacing)
    max_initial_distance = 0.0 if initial_distances is None else float(np.abs(initial_distances).max(initial=0))
    if max(graph.get_max_distance(), max_initial_distance) > MAX_DISTANCE * unit:
        return graph, initial_distances  # the converted distances could overflow
    normalized_graph = replace(graph, moves=graph.moves.normalized_moves)
    return normalized_graph, None if initial_distances is None else initial_distances / unit


def label_nearest_sources(planner: Planner, source_indices: Array, *, limit: float = math.inf) -> Array:
    """Return for each cell the index in `source_indices` of its nearest source, or -1 if none is within `limit`."""
    graph = planner.graph
    if len(source_indices) and select_algorithm(graph, QueryType.DISTANCE_FIELD) is SearchAlgorithm.DIJKSTRA:
        return _label_along_tight_arcs(planner, source_indices, limit)
    labels = np.full(graph.passable_mask.shape, -1, np.int32)

    def write_labels(search: kernels.Search) -> None:
        assert isinstance(search, kernels.BreadthFirstSearch | kernels.CanonicalDijkstra)
        search.write_nearest_sources(source_indices, len(source_indices), limit, labels)

    if len(source_indices):
        planner.run_search(QueryType.DISTANCE_FIELD, write_labels)
    return labels


def _label_along_tight_arcs(planner: Planner, source_indices: Array, limit: float) -> Array:
    """Label the nearest sources on any graph, from the distances of its states."""
    graph = planner.graph
    distances = np.empty(graph.state_count)
    search = create_dijkstra(graph, planner.move_table, workers=planner.workers)
    search.write_state_distances(source_indices, len(source_indices), distances)
    del search  # release its working memory before the labels are allocated
    labels: Array = kernels.label_nearest_sources(
        planner.move_table, source_indices, distances, min_move_cost=graph.get_move_cost_range()[0]
    )
    if limit < math.inf:
        labels[distances.reshape(len(labels), -1).min(axis=1) > limit] = -1
    return labels.reshape(graph.passable_mask.shape)


def validate_field_dtype(dtype: DTypeLike) -> np.dtype:
    """Return `dtype` if it can mark unreachable cells, with inf or -1."""
    try:
        field_dtype = np.dtype(dtype)
        if field_dtype.kind == "i" or field_dtype.char in "fd":
            return field_dtype
    except TypeError:
        pass
    raise GridError(f"`dtype` must be float64, float32 or a signed integer type, not {dtype!r}.", parameter="dtype")


def create_dtype_error(dtype: np.dtype) -> GridError:
    """Return the error for distances that `dtype` cannot represent."""
    return GridError(
        f"some distances are negative, are not whole numbers or do not fit in {dtype}. Pass a wider or floating-point "
        '`dtype`, a `limit`, or `metric="steps"`.',
        parameter="dtype",
    )
