"""Grids as the explicit graphs that SciPy and tcod search.

Each `make_*_solvers` returns a dict from peer name to two functions: `build_graph()`, and `search(graph, start, goal)`,
which returns the path length, or the distance field if `goal` is None.
"""

from functools import partial

import numpy as np
import tcod.path
from scipy.sparse import csgraph, csr_array

FACE_MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]  # clockwise
ALL_MOVES = [*FACE_MOVES, (-1, -1), (-1, 1), (1, -1), (1, 1)]


def get_neighbour_values(values, move, *, fill_value):
    """Return each cell's neighbour at the offset `move`, or `fill_value` outside the grid."""
    window = (slice(1 + step, 1 + step + side) for step, side in zip(move, values.shape, strict=True))
    return np.pad(values, 1, constant_values=fill_value)[*window]


def build_csr_graph(weights, node_offsets):
    """Node i has an edge to i + node_offsets[k] wherever weights[..., k] is finite."""
    nodes = np.arange(weights.size // weights.shape[-1], dtype=np.int32).reshape(*weights.shape[:-1], 1)
    has_edge = np.isfinite(weights)
    row_pointers = np.zeros(nodes.size + 1, np.int32)
    np.cumsum(has_edge.sum(axis=-1, dtype=np.int32), out=row_pointers[1:])
    targets = (nodes + np.int32(node_offsets))[has_edge]
    return csr_array((weights[has_edge], targets, row_pointers), (nodes.size, nodes.size))


def build_move_graph(weights_by_move):
    """A weight of NaN or infinity forbids the move from that cell."""
    weights = np.stack(list(weights_by_move.values()), axis=-1)
    return build_csr_graph(weights, np.array(list(weights_by_move)) @ [weights.shape[1], 1])


def build_slope_graph(height, spacing, effort):
    """Weight each move by its 3D length, or for effort="hiking" by Tobler's hiking function."""
    weights_by_move = {}
    for move in ALL_MOVES:
        rise, run = get_neighbour_values(height, move, fill_value=np.nan) - height, spacing * np.hypot(*move)
        if effort == "hiking":
            weights_by_move[move] = 0.6 * run * np.exp(3.5 * np.abs(rise / run + 0.05))
        else:
            weights_by_move[move] = np.sqrt(rise**2 + run**2)
    return build_move_graph(weights_by_move)


def build_step_graph(passable, allowed):
    weights_by_move = {}
    for move, mask in allowed.items():
        has_edge = passable & mask & get_neighbour_values(passable, move, fill_value=False)
        weights_by_move[move] = np.where(has_edge, 1.0, np.inf)
    return build_move_graph(weights_by_move)


def build_heading_graph(passable, turn_cost):
    """Each cell and heading is a node with three edges: a step forward, and a quarter turn to either side."""
    weights, node_offsets = np.empty((*passable.shape, 4, 3)), np.empty((4, 3), int)
    weights[..., 1:] = np.where(passable, turn_cost, np.inf)[..., None, None]
    for heading, move in enumerate(FACE_MOVES):
        can_advance = passable & get_neighbour_values(passable, move, fill_value=False)
        weights[..., heading, 0] = np.where(can_advance, 1, np.inf)
        forward_offset = 4 * (move[0] * passable.shape[1] + move[1])
        node_offsets[heading] = forward_offset, (heading + 1) % 4 - heading, (heading - 1) % 4 - heading
    return build_csr_graph(weights, node_offsets)


def search_with_scipy(shape, graph, start, goal):
    """SciPy's Dijkstra has no early exit, so a path costs a full field plus backtracking."""
    state_count = graph.shape[0] // np.prod(shape)  # per cell
    sources = np.ravel_multi_index(start, shape) * state_count + np.arange(state_count)
    if goal is None:
        field = csgraph.dijkstra(graph, indices=sources, min_only=True)
        if state_count == 1:
            return field
        return np.minimum.reduce([field[state::state_count] for state in range(state_count)])
    field, predecessors, _ = csgraph.dijkstra(graph, indices=sources, min_only=True, return_predecessors=True)
    goal_node = np.ravel_multi_index(goal, shape) * state_count
    path = [goal_node + field[goal_node : goal_node + state_count].argmin()]
    while predecessors[path[-1]] >= 0:
        path.append(predecessors[path[-1]])
    return field[path[0]]


def build_tcod_graph(passable, allowed):
    """tcod's costs are integers, so it applies only where every move costs one step."""
    graph, costs = tcod.path.CustomGraph(passable.shape), passable.astype(np.int8)
    for move, mask in allowed.items():
        graph.add_edge(move, 1, cost=costs, condition=mask)
    graph.set_heuristic(cardinal=1)
    return graph


def search_with_tcod(graph, start, goal):
    finder = tcod.path.Pathfinder(graph)
    finder.add_root(start)
    if goal is not None:
        return len(finder.path_to(goal)) - 1
    finder.resolve()
    return finder.distance


def make_slope_solvers(height, spacing, effort):
    return {"SciPy": (partial(build_slope_graph, height, spacing, effort), partial(search_with_scipy, height.shape))}


def make_step_solvers(passable, get_allowed):
    """`get_allowed()` returns a mask for each move; calling it is part of building the graph."""
    return {
        "SciPy": (lambda: build_step_graph(passable, get_allowed()), partial(search_with_scipy, passable.shape)),
        "tcod": (lambda: build_tcod_graph(passable, get_allowed()), search_with_tcod),
    }


def make_climb_solvers(height, max_climb):
    def compute_allowed():
        return {
            move: get_neighbour_values(height, move, fill_value=np.inf) - height <= max_climb for move in FACE_MOVES
        }

    return make_step_solvers(np.ones(height.shape, bool), compute_allowed)


def make_turn_solvers(passable, turn_cost):
    return {"SciPy": (partial(build_heading_graph, passable, turn_cost), partial(search_with_scipy, passable.shape))}
