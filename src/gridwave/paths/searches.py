"""Configures the search kernels for uniform-cost grids."""

from gridwave.kernels import paths as kernels
from gridwave.paths.algorithms import SearchAlgorithm
from gridwave.paths.graph import GridGraph
from gridwave.paths.uniform_moves import PlanarMoves, get_planar_moves

# How many of the two cells beside a diagonal move must be passable. 3 forbids diagonal moves.
_MIN_OPEN_SIDES = {"avoid": 2, "graze": 1, "squeeze": 0}
_NO_DIAGONALS = 3

# Fixed-point lengths of a vertical, a horizontal and a diagonal move.
_OCTILE_UNITS = 1311738121, 1311738121, 1855077841  # as in kernels/paths/constants.pxd
_STEP_UNITS = 2**31, 2**31, 2**31 + 1  # among the paths with the fewest moves, prefers the fewest diagonal ones
_MAX_PATH_UNITS = 2**62


def create_uniform_search(graph: GridGraph, algorithm: SearchAlgorithm) -> kernels.Search:
    """Create a search for a uniform-cost grid. `algorithm` must support the graph."""
    mask, unit_length = graph.passable_mask, graph.moves.unit_length
    if algorithm is SearchAlgorithm.HADLOCK:
        return kernels.HadlockSearch(mask, mask.shape, unit_length, get_search_shape(mask.shape))
    if algorithm is SearchAlgorithm.BREADTH_FIRST:
        return kernels.BreadthFirstSearch(mask, mask.shape, unit_length, wrap=graph.moves.wrap)
    if algorithm is SearchAlgorithm.JUMP_POINT:
        return _create_jump_point_search(graph)
    return create_canonical_dijkstra(graph)


def get_search_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a 2D shape, transposed if it has one column: the cell order is the same, with far less row padding."""
    return shape[::-1] if shape[1] == 1 else shape


def create_canonical_dijkstra(graph: GridGraph) -> kernels.CanonicalDijkstra:
    """Create Dijkstra's algorithm with canonical move ordering, for a uniform-cost 2D grid."""
    moves, planar_moves = graph.moves, get_planar_moves(graph.moves)
    assert planar_moves is not None
    return kernels.CanonicalDijkstra(
        graph.passable_mask,
        graph.passable_mask.shape,
        planar_moves.scale,
        min_open_sides=_MIN_OPEN_SIDES[moves.corners] if planar_moves.has_diagonals else _NO_DIAGONALS,
        lengths=planar_moves.lengths,
        wrap=moves.wrap,
    )


def _create_jump_point_search(graph: GridGraph) -> kernels.JumpPointSearch:
    """Create jump point search, for a uniform-cost, 8-connected 2D grid."""
    mask, planar_moves = graph.passable_mask, get_planar_moves(graph.moves)
    assert planar_moves is not None
    return kernels.JumpPointSearch(
        mask,
        mask.shape,
        planar_moves.scale,
        min_open_sides=_MIN_OPEN_SIDES[graph.moves.corners],
        lengths=planar_moves.lengths,
        fixed_point_lengths=_compute_fixed_point_lengths(planar_moves, mask.size),
        wrap=graph.moves.wrap,
    )


def _compute_fixed_point_lengths(moves: PlanarMoves, cell_count: int) -> tuple[int, ...]:
    """Return the move lengths as integers, with the most precision at which no path plus heuristic overflows."""
    diagonal_length = moves.lengths[2]
    if moves.is_isotropic:
        return _STEP_UNITS if diagonal_length == 1 else _OCTILE_UNITS
    diagonal_units = _MAX_PATH_UNITS // (cell_count + 1)
    return tuple(round(length / diagonal_length * diagonal_units) for length in moves.lengths)
