"""Configures the search kernels that support every graph."""

from functools import partial

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.threads import submit_if_idle
from gridwave.kernels import paths as kernels
from gridwave.paths.graph import GridGraph, Landmarks

MIN_STATES_FOR_TWO_THREADS = 2**15
MIN_PRECISE_COST = 1e-300  # near the subnormal range, rounding can make a heuristic inadmissible
MAX_DISTANCE_TO_COST_RATIO = 2**50
MAX_QUEUE_KEY = 1e300

# Priorities are quantized only if cell costs vary by more than this factor, to fill batches of these sizes.
MIN_COST_RATIO_FOR_QUANTIZATION = 2
DIJKSTRA_BATCH_SIZE = 8
A_STAR_BATCH_SIZE = 32

# If cell costs vary by the first factor or more, A* needs enough cells that are within the second of the minimum.
MIN_COST_RATIO_FOR_SAMPLING = 64
MAX_LOW_COST_RATIO = 8
MIN_LOW_COST_FRACTION = 1 / 32
COST_SAMPLE_SIZE = 1024

_NO_HEURISTIC = np.empty(0)


def create_dijkstra(
    graph: GridGraph,
    move_table: kernels.MoveTable,
    *,
    workers: int | None,
    initial_distances: Array | None = None,
    is_backward: bool = False,
    stores_predecessors: bool = False,
) -> kernels.DijkstraSearch:
    """Create Dijkstra's algorithm for distance and flow fields on any graph."""
    base_distance = max_initial_distance = 0.0
    if initial_distances is not None:
        base_distance = float(initial_distances.min(initial=0))
        initial_distances = initial_distances - base_distance
        max_initial_distance = float(initial_distances.max(initial=0))
    create_frontier = partial(
        kernels.Frontier,
        move_table,
        np.empty(kernels.get_distance_buffer_size(move_table), np.int64),
        heuristic=kernels.Heuristic(move_table, _NO_HEURISTIC, is_backward=is_backward),
        stores_predecessors=stores_predecessors,
        quantizes_priorities=_should_quantize_priorities(graph, DIJKSTRA_BATCH_SIZE),
        uses_arc_lists=initial_distances is not None,
        is_backward=is_backward,
    )
    # With two threads, the choice among equally good predecessors would be nondeterministic.
    is_parallel = not stores_predecessors and graph.state_count >= MIN_STATES_FOR_TWO_THREADS
    return kernels.DijkstraSearch(
        create_frontier(),
        second_frontier=create_frontier() if is_parallel else None,
        submit_if_idle=partial(submit_if_idle, workers),
        keys_per_unit=_compute_keys_per_unit(graph, max_initial_distance + graph.get_max_distance()),
        initial_distances=initial_distances,
        base_distance=base_distance,
    )


def create_bidirectional_a_star(
    graph: GridGraph, move_table: kernels.MoveTable, *, workers: int | None, landmarks: Landmarks | None = None
) -> kernels.BidirectionalSearch:
    """Create bidirectional A* for paths on any graph."""
    min_move_cost, max_move_cost = graph.get_move_cost_range()
    max_distance = max_move_cost * graph.state_count
    heuristic_weights = _compute_heuristic_weights(graph, min_move_cost)
    quantizes_priorities = _should_quantize_priorities(graph, A_STAR_BATCH_SIZE)
    # Backtracking needs explicit predecessors across links, and if distance + min_move_cost can round to distance.
    stores_predecessors = graph.links is not None or max_distance >= min_move_cost * MAX_DISTANCE_TO_COST_RATIO
    # The allocator reuses one block between one-off queries, whereas it returns two to the system.
    distance_buffers = np.empty((2, kernels.get_distance_buffer_size(move_table)), np.int64)
    forward_frontier, backward_frontier = [
        kernels.Frontier(
            move_table,
            distance_buffers[int(is_backward)],
            heuristic=kernels.Heuristic(
                move_table,
                heuristic_weights,
                is_backward=is_backward,
                landmark_values=None if landmarks is None else landmarks.values,
                landmark_scale=0 if landmarks is None else landmarks.scale,
            ),
            stores_predecessors=stores_predecessors,
            quantizes_priorities=quantizes_priorities,
            uses_arc_lists=False,
            is_backward=is_backward,
        )
        for is_backward in (False, True)
    ]
    return kernels.BidirectionalSearch(
        forward_frontier,
        backward_frontier,
        submit_if_idle=partial(submit_if_idle, workers),
        keys_per_unit=_compute_keys_per_unit(graph, max_distance),
        move_penalties=graph.moves.tie_break_penalties,
    )


def _compute_heuristic_weights(graph: GridGraph, min_move_cost: float) -> Array:
    """Return the weights of an admissible heuristic; none if it would be imprecise or uninformative."""
    min_cost_per_length, moves = _get_min_cost_per_length(graph), graph.moves
    if min(min_cost_per_length, min_move_cost) <= MIN_PRECISE_COST or not _is_heuristic_informative(graph):
        return _NO_HEURISTIC
    if graph.move_lengths is None or moves.metric == "steps":
        weights = moves.heuristic_weights * min_cost_per_length
    else:
        weights = moves.compute_heuristic_weights(graph.move_lengths.min_lengths) * min_cost_per_length
    if graph.links is None:
        return weights
    weights = graph.links.scale_heuristic_weights(weights, moves.wrap)
    return weights if weights.max(initial=0) > MIN_PRECISE_COST else _NO_HEURISTIC


def _get_min_cost_per_length(graph: GridGraph) -> float:
    """Return a lower bound on the cost of a move divided by its length."""
    min_cell_cost = graph.get_cell_cost_range()[0]
    return min_cell_cost if graph.edge_costs is None else min_cell_cost * graph.edge_costs.min_cost_per_length


def _is_heuristic_informative(graph: GridGraph) -> bool:
    """Return whether enough cells are near the minimum cost, which the heuristic assumes everywhere."""
    costs = graph.cell_costs
    if costs is None or costs.max_cost < MIN_COST_RATIO_FOR_SAMPLING * costs.min_cost:
        return True
    sample = costs.values.ravel()[:: (costs.values.size // COST_SAMPLE_SIZE) | 1]
    low_cost_count = np.count_nonzero((sample > 0) & (sample < MAX_LOW_COST_RATIO * costs.min_cost))
    return bool(low_cost_count > MIN_LOW_COST_FRACTION * sample.size)


def _compute_keys_per_unit(graph: GridGraph, max_distance: float) -> float:
    """Return the factor from distances to bucket queue keys; 0 to use the distances themselves as keys."""
    bucket_width = graph.get_move_cost_range()[0]
    if graph.move_lengths is not None and graph.moves.metric == "euclidean":
        bucket_width = max(bucket_width, graph.move_lengths.bucket_length * _get_min_cost_per_length(graph))
    if bucket_width > MIN_PRECISE_COST and max_distance < bucket_width * MAX_QUEUE_KEY:
        return 1 / bucket_width
    return 0


def _should_quantize_priorities(graph: GridGraph, batch_size: int) -> bool:
    """Return whether a frontier, spread over `max_cost / min_cost` buckets, has fewer than `batch_size` in each."""
    min_cost, max_cost = graph.get_cell_cost_range()
    if max_cost <= MIN_COST_RATIO_FOR_QUANTIZATION * min_cost:
        return False
    frontier_size = graph.passable_mask.size ** (1 - 1 / graph.moves.ndim)
    return bool(batch_size * max_cost > min_cost * frontier_size)
