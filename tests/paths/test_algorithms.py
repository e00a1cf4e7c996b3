"""Algorithm selection, and each algorithm forced against the reference implementation."""

from unittest.mock import patch

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose
from strategies import choose, generate_shape, run_with_seeds

import gridwave as gw
from gridwave.paths.algorithms import QueryType, SearchAlgorithm, select_algorithm
from gridwave.paths.hierarchy import build_hierarchy

EMPTY_GRID = np.ones((21, 21), bool)
CLUTTERED_GRID = (np.indices((21, 21)) % 2 == 0).any(axis=0)

FOUR_CONNECTED = [{"connectivity": 4}, {"connectivity": 4, "spacing": 0.3}]
OCTILE = [{"connectivity": 8}, {"connectivity": 8, "spacing": 0.3}]
CORNER_CUTTING = [{"connectivity": 8, "corners": corners} for corners in ("graze", "squeeze")]
CHEBYSHEV = [{"connectivity": 8, "metric": "steps"}]
UNIFORM_2D = FOUR_CONNECTED + OCTILE + CORNER_CUTTING + CHEBYSHEV
ANISOTROPIC = [{"connectivity": 8, "spacing": (1, 2)}]
PERIODIC = [options | {"wrap": wrap} for options in OCTILE + CORNER_CUTTING for wrap in (True, (True, False))]
GENERAL = [*UNIFORM_2D, *ANISOTROPIC, {"wrap": True}, {"turn_cost": 2}]

# The options that each algorithm supports.
PATH_OPTIONS = {
    SearchAlgorithm.HADLOCK: FOUR_CONNECTED,
    SearchAlgorithm.JUMP_POINT: OCTILE + CORNER_CUTTING + CHEBYSHEV + ANISOTROPIC + PERIODIC,
    SearchAlgorithm.CANONICAL_DIJKSTRA: OCTILE + CORNER_CUTTING,
    SearchAlgorithm.CONTRACTION_HIERARCHY: FOUR_CONNECTED + OCTILE,
    SearchAlgorithm.BIDIRECTIONAL_A_STAR: GENERAL,
}
FIELD_OPTIONS = {
    SearchAlgorithm.BREADTH_FIRST: [*FOUR_CONNECTED, {"wrap": True}],
    SearchAlgorithm.CANONICAL_DIJKSTRA: [*UNIFORM_2D, *ANISOTROPIC, {"wrap": True}],
    SearchAlgorithm.DIJKSTRA: GENERAL,
}


@pytest.mark.parametrize(
    ("cells", "options", "path_algorithm", "field_algorithm", "flow_algorithm"),
    [
        (EMPTY_GRID, {}, "hadlock", "breadth_first", "canonical_dijkstra"),
        (CLUTTERED_GRID, {}, "hadlock", "breadth_first", "canonical_dijkstra"),
        (EMPTY_GRID, OCTILE[0], "jump_point", "canonical_dijkstra", "canonical_dijkstra"),
        (CLUTTERED_GRID, OCTILE[0], "canonical_dijkstra", "canonical_dijkstra", "canonical_dijkstra"),
        (EMPTY_GRID, CORNER_CUTTING[0], "jump_point", "canonical_dijkstra", "canonical_dijkstra"),
        (CLUTTERED_GRID, CORNER_CUTTING[0], "canonical_dijkstra", "canonical_dijkstra", "canonical_dijkstra"),
        (CLUTTERED_GRID, CHEBYSHEV[0], "jump_point", "canonical_dijkstra", "canonical_dijkstra"),
        (EMPTY_GRID, {"cost": EMPTY_GRID}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (EMPTY_GRID, {"height": EMPTY_GRID}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (EMPTY_GRID, {"allowed": {"U": CLUTTERED_GRID}}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (EMPTY_GRID, {"turn_cost": 1}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (EMPTY_GRID, {"wrap": True}, "bidirectional_a_star", "breadth_first", "dijkstra"),
        (EMPTY_GRID, {"connectivity": 8, "wrap": True}, "jump_point", "canonical_dijkstra", "dijkstra"),
        (EMPTY_GRID, {"spacing": (1, 2)}, "bidirectional_a_star", "canonical_dijkstra", "dijkstra"),
        (EMPTY_GRID, ANISOTROPIC[0], "jump_point", "canonical_dijkstra", "dijkstra"),
        (EMPTY_GRID, {"connectivity": 8, "spacing": (1, 100)}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (np.ones((3, 3, 3)), {}, "bidirectional_a_star", "breadth_first", "dijkstra"),
        (np.ones((3, 3, 3)), {"spacing": (1, 1, 2)}, "bidirectional_a_star", "dijkstra", "dijkstra"),
        (np.ones((2,) * 8), {}, "bidirectional_a_star", "dijkstra", "dijkstra"),
    ],
)
def test_algorithm_selection(cells, options, path_algorithm, field_algorithm, flow_algorithm):
    graph = gw.Maze(cells, **options)._planner.graph
    assert select_algorithm(graph, QueryType.SINGLE_PAIR) == path_algorithm
    assert select_algorithm(graph, QueryType.DISTANCE_FIELD) == field_algorithm
    assert select_algorithm(graph, QueryType.FLOW_FIELD) == flow_algorithm
    assert select_algorithm(graph, QueryType.SET_TO_SET) is SearchAlgorithm.BIDIRECTIONAL_A_STAR
    assert select_algorithm(graph, QueryType.FLOW_FIELD, has_initial_distances=True) is SearchAlgorithm.DIJKSTRA


def test_every_algorithm_has_a_reference_test():
    assert PATH_OPTIONS.keys() | FIELD_OPTIONS.keys() == set(SearchAlgorithm)


def generate_maze(rng, options):
    """Return a random 2D maze, its reference implementation, and four passable cells."""
    cells = rng.random(generate_shape(rng, 150, 2)) > choose(rng, [0.05, 0.2, 0.35])
    assume(cells.any())
    return gw.Maze(cells, **options), reference.Maze(cells, **options), rng.choice(np.argwhere(cells), 4)


@pytest.mark.parametrize("algorithm", PATH_OPTIONS)
@run_with_seeds(25)
def test_forced_path_algorithm_matches_the_reference(algorithm, rng):
    maze, reference_maze, (start, *goals) = generate_maze(rng, choose(rng, PATH_OPTIONS[algorithm]))
    if algorithm is SearchAlgorithm.CONTRACTION_HIERARCHY:
        maze._planner.hierarchy = build_hierarchy(maze._planner.graph)
    with patch("gridwave.paths.planner.select_algorithm", return_value=algorithm) as selector:
        paths = [maze.shortest_path(start, goal) for goal in goals]
    selector.assert_called_once()
    for path, expected_length in zip(paths, reference_maze.distance([start])[*np.transpose(goals)], strict=True):
        assert (path is None) == np.isinf(expected_length)
        if path is not None:
            assert path.length == pytest.approx(expected_length, 1e-12)
            assert reference_maze.compute_path_cost(path.cells) == pytest.approx(expected_length, 1e-12)


@run_with_seeds(150)
def test_periodic_jump_point_search_matches_a_distance_field(rng):
    cells = rng.random(generate_shape(rng, 6000, 2)) > choose(rng, [0, 0.01, 0.2, 0.45])
    assume(cells.any())
    options = choose(rng, OCTILE + CORNER_CUTTING + CHEBYSHEV + ANISOTROPIC)
    options = options | {"wrap": choose(rng, [True, (True, False), (False, True)])}
    maze, (start, *goals) = gw.Maze(cells, **options), rng.choice(np.argwhere(cells), 20)
    expected_lengths = maze.distance(start)[*np.transpose(goals)]
    reference_maze = reference.Maze(cells, **options)
    for goal, expected_length in zip(goals, expected_lengths, strict=True):
        path = maze.shortest_path(start, goal)
        length = np.inf if path is None else reference_maze.compute_path_cost(path.cells)
        assert length == pytest.approx(expected_length, 1e-12)
    nearest_path = maze.shortest_path(start, np.array(goals))
    assert (np.inf if nearest_path is None else nearest_path.length) == pytest.approx(expected_lengths.min(), 1e-12)


@pytest.mark.parametrize("algorithm", FIELD_OPTIONS)
@run_with_seeds(25)
def test_forced_field_algorithm_matches_the_reference(algorithm, rng):
    maze, reference_maze, sources = generate_maze(rng, choose(rng, FIELD_OPTIONS[algorithm]))
    with patch("gridwave.paths.planner.select_algorithm", return_value=algorithm) as selector:
        field = maze.distance(sources)
    selector.assert_called_once()
    assert_allclose(field, reference_maze.distance(sources), 1e-12)
