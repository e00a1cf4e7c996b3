"""Selects the search algorithm for a graph and a type of query."""

import math
from enum import StrEnum, auto

import numpy as np

from gridwave.core.arrays import Array, to_bool_mask
from gridwave.paths.graph import GridGraph
from gridwave.paths.uniform_moves import get_planar_moves, has_equal_face_moves

# With at least this many convex wall corners per cell, jumps are so short that jump point search does not pay off.
MIN_CLUTTERED_CORNER_DENSITY = 0.22
CORNER_SAMPLE_ROW_COUNT = 16

# A field of a uniform-cost search takes about as long as one unit of `Search.work_budget` per this many cells.
UNIFORM_FIELD_CELLS_PER_WORK_UNIT = 4

# Breadth-first search pads each axis, and indexes the padded grid with 32 bits.
MAX_PADDING_RATIO = 8
MAX_PADDED_CELL_COUNT = 3 * 2**30


class QueryType(StrEnum):
    """The result that a search has to produce."""

    SINGLE_PAIR = auto()
    SET_TO_SET = auto()  # also a single pair with an initial heading
    DISTANCE_FIELD = auto()
    FLOW_FIELD = auto()


class SearchAlgorithm(StrEnum):
    """The search kernels. The last two support every graph; the others need uniform costs."""

    BREADTH_FIRST = auto()
    HADLOCK = auto()
    JUMP_POINT = auto()
    CANONICAL_DIJKSTRA = auto()
    CONTRACTION_HIERARCHY = auto()
    BIDIRECTIONAL_A_STAR = auto()
    DIJKSTRA = auto()


def select_algorithm(
    graph: GridGraph, query_type: QueryType, *, has_hierarchy: bool = False, has_initial_distances: bool = False
) -> SearchAlgorithm:
    """Return the fastest algorithm that answers `query_type` exactly on `graph`."""
    if query_type is QueryType.SINGLE_PAIR:
        return SearchAlgorithm.CONTRACTION_HIERARCHY if has_hierarchy else _select_path_algorithm(graph)
    if query_type is QueryType.SET_TO_SET:
        return SearchAlgorithm.BIDIRECTIONAL_A_STAR
    if has_initial_distances or not graph.is_uniform_cost:
        return SearchAlgorithm.DIJKSTRA
    if query_type is QueryType.DISTANCE_FIELD:
        return _select_uniform_field_algorithm(graph)
    if graph.moves.is_four_connected or graph.moves.is_eight_connected:
        return SearchAlgorithm.CANONICAL_DIJKSTRA
    return SearchAlgorithm.DIJKSTRA


def has_uniform_path_search(graph: GridGraph) -> bool:
    """Return whether single-pair queries use a search for uniform costs, which is far faster than bidirectional A*."""
    planar_moves = get_planar_moves(graph.moves) if graph.is_uniform_cost else None
    return planar_moves is not None and (planar_moves.has_diagonals or graph.moves.is_four_connected)


def estimate_field_work(graph: GridGraph) -> int:
    """Return the approximate work of one distance field, in the units of `Search.work_budget`."""
    if select_algorithm(graph, QueryType.DISTANCE_FIELD) is SearchAlgorithm.DIJKSTRA:
        return graph.state_count
    return graph.state_count // UNIFORM_FIELD_CELLS_PER_WORK_UNIT


def _select_path_algorithm(graph: GridGraph) -> SearchAlgorithm:
    if not has_uniform_path_search(graph):
        return SearchAlgorithm.BIDIRECTIONAL_A_STAR
    if graph.moves.is_four_connected:
        return SearchAlgorithm.HADLOCK
    if graph.moves.is_octile and _is_cluttered(graph.passable_mask):
        return SearchAlgorithm.CANONICAL_DIJKSTRA
    return SearchAlgorithm.JUMP_POINT


def _select_uniform_field_algorithm(graph: GridGraph) -> SearchAlgorithm:
    mask = graph.passable_mask
    if has_equal_face_moves(graph.moves):
        padded_cell_count = math.prod([length + 1 for length in mask.shape if length > 1])
        if padded_cell_count <= min(MAX_PADDING_RATIO * mask.size, MAX_PADDED_CELL_COUNT):
            return SearchAlgorithm.BREADTH_FIRST
    if get_planar_moves(graph.moves) is not None:
        return SearchAlgorithm.CANONICAL_DIJKSTRA
    return SearchAlgorithm.DIJKSTRA


def _is_cluttered(passable_mask: Array) -> bool:
    """Estimate the density of convex wall corners, which are 2×2 blocks with 3 passable cells, from sampled rows."""
    stride = (len(passable_mask) // CORNER_SAMPLE_ROW_COUNT) | 1  # odd, to avoid aliasing with periodic mazes
    upper_rows, lower_rows = to_bool_mask(passable_mask[:-1:stride]), to_bool_mask(passable_mask[1::stride])
    pair_counts = np.add(upper_rows, lower_rows, dtype=np.uint8)
    corner_count = np.count_nonzero(pair_counts[:, 1:] + pair_counts[:, :-1] == 3)
    return bool(corner_count >= MIN_CLUTTERED_CORNER_DENSITY * pair_counts.size)
