"""The searches for uniform costs, under every movement rule that they support, against the reference implementation."""

import math
from unittest.mock import Mock, patch

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose, assert_array_equal
from strategies import choose, generate_shape, generate_values, generate_wrap, run_with_seeds

import gridwave as gw
from gridwave.paths import batches, label_nearest_sources, nearest_pair, routes
from gridwave.paths.algorithms import SearchAlgorithm

SPACINGS = [None, 0.3, (1, 2.5), (3, 4), (0.7, 0.1), (1, 1.0001), (1, 20), (64, 1)]
FIELD_ALGORITHMS = [SearchAlgorithm.BREADTH_FIRST, SearchAlgorithm.CANONICAL_DIJKSTRA, SearchAlgorithm.DIJKSTRA]


def generate_planar_options(rng):
    return {
        "connectivity": choose(rng, [4, 8, 8]),
        "corners": choose(rng, ["avoid", "graze", "squeeze"]),
        "metric": choose(rng, ["euclidean", "euclidean", "steps"]),
        "spacing": choose(rng, SPACINGS),
    }


def generate_maze(rng, shape, options, point_count):
    """Return a random maze, its reference implementation, and passable cells, which may repeat."""
    cells = generate_values(rng, shape) > 0
    assume(cells.any())
    return gw.Maze(cells, **options), reference.Maze(cells, **options), rng.choice(np.argwhere(cells), point_count)


def generate_field_maze(rng, algorithm):
    """Return the result of `generate_maze` for random options that `algorithm` supports."""
    if algorithm is SearchAlgorithm.BREADTH_FIRST:
        shape, options = generate_shape(rng), {"spacing": choose(rng, [None, 0.3])}
    else:
        shape, options = generate_shape(rng, ndim=2), generate_planar_options(rng)
    return generate_maze(rng, shape, options | {"wrap": generate_wrap(rng, len(shape))}, rng.integers(1, 6))


def assert_shortest_path(path, reference_maze, expected_length):
    assert (path is None) == np.isinf(expected_length)
    if path is not None:
        assert path.length == pytest.approx(expected_length, 1e-12)
        assert reference_maze.compute_path_cost(path.cells) == pytest.approx(expected_length, 1e-12)


@run_with_seeds(150)
def test_jump_point_search_matches_the_reference(rng):
    shape = choose(rng, [generate_shape(rng, 400, 2), (4, 70), (70, 4)])
    options = generate_planar_options(rng) | {"connectivity": 8}
    maze, reference_maze, (start, *goals) = generate_maze(rng, shape, options, 20)
    field = reference_maze.distance([start])
    with patch("gridwave.paths.planner.select_algorithm", return_value=SearchAlgorithm.JUMP_POINT):
        for goal in goals:
            assert_shortest_path(maze.shortest_path(start, goal), reference_maze, field[*goal])


@pytest.mark.parametrize("corners", ["avoid", "graze", "squeeze"])
def test_a_path_with_the_fewest_steps_has_no_unnecessary_diagonal_moves(corners):
    cells = np.ones((21, 41), bool)
    cells[[7, 13], 5::6] = False
    path = gw.Maze(cells, 8, corners, metric="steps").shortest_path((10, 0), (10, 40))
    assert path.cells.tolist() == [[10, column] for column in range(41)]


@pytest.mark.parametrize("algorithm", FIELD_ALGORITHMS)
@run_with_seeds(80)
def test_fields_and_nearest_sources_match_the_reference(algorithm, rng):
    maze, reference_maze, sources = generate_field_maze(rng, algorithm)
    limit = choose(rng, [math.inf, rng.uniform(0, 12)])
    fields = np.array([reference_maze.distance([source]) for source in sources])
    expected_field = np.where(fields.min(axis=0) <= limit, fields.min(axis=0), np.inf)
    expected_labels = np.where(np.isfinite(expected_field), np.argmax(fields <= expected_field + 1e-9, axis=0), -1)
    with (
        patch("gridwave.paths.planner.select_algorithm", return_value=algorithm),
        patch("gridwave.paths.fields.select_algorithm", return_value=algorithm),
    ):
        labels = label_nearest_sources(maze._planner, np.ravel_multi_index(sources.T, maze.shape), limit=limit)
        field = maze.distance(sources, limit=limit)
    assert_array_equal(labels, expected_labels)
    assert_allclose(field, expected_field, 1e-12)


def test_integer_spacing_gives_an_integer_field():
    field = gw.Maze(np.ones((40, 50)), spacing=(3, 7)).distance((0, 0), dtype=np.int32)
    assert_array_equal(field, np.add.outer(3 * np.arange(40), 7 * np.arange(50)))


@pytest.mark.parametrize("work_budget", [0, math.inf])
@run_with_seeds(60)
def test_a_path_between_sets_matches_the_reference(work_budget, rng):
    maze, reference_maze, points = generate_maze(rng, generate_shape(rng, ndim=2), generate_planar_options(rng), 7)
    starts, goals = np.split(points, [rng.integers(1, 4)])
    expected_length = reference_maze.distance(starts)[*goals.T].min()
    with (
        patch.object(routes, "MIN_CELLS_PER_PAIR", 0),
        patch.object(nearest_pair, "MIN_WORK_BUDGET", work_budget),
    ):
        # The second query uses the component labels, if the first one computed them.
        paths = [maze.shortest_path(starts, goals) for _ in range(2)]
    for path in paths:
        assert_shortest_path(path, reference_maze, expected_length)
        if path is not None:
            assert path.cells[0].tolist() in starts.tolist()
            assert path.cells[-1].tolist() in goals.tolist()


def test_the_number_of_queries_is_bounded_for_many_goals_behind_a_wall():
    cells = np.ones((100, 100), bool)
    cells[1:, 50] = False
    goals = [(row, 51) for row in range(20, 100)]
    with patch.object(nearest_pair, "_run_query", Mock(wraps=nearest_pair._run_query)) as run_query:
        assert gw.Maze(cells).shortest_path((99, 49), goals).length == 99 + 2 + 20
    assert 1 <= run_query.call_count <= 10


@pytest.mark.parametrize("field_work", [0, 100, 10**9])
@run_with_seeds(25)
def test_distance_matrix_matches_the_reference(field_work, rng):
    shape = generate_shape(rng, 120, 2)
    options = generate_planar_options(rng) | {"cost": choose(rng, [None, None, rng.integers(1, 4, shape)])}
    maze, reference_maze, points = generate_maze(rng, shape, options, rng.integers(1, 12))
    if rng.random() < 0.3:
        maze.prepare()
    with patch.object(batches, "estimate_field_work", return_value=field_work):
        matrix = maze.distance_matrix(points)
    assert_allclose(matrix, [reference_maze.distance([point])[*points.T] for point in points], 1e-12)
