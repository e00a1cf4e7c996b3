"""Single queries that share their inputs, the eight-move relaxation, and landmarks."""

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose, assert_array_equal
from strategies import choose, generate_costs, generate_shape, generate_wrap, run_with_seeds

import gridwave as gw
from gridwave.paths.algorithms import QueryType
from gridwave.paths.hierarchy import INITIAL_QUERY_BUDGET


def generate_problem(rng):
    """Return a random weighted 2D maze as a mask and options, its reference implementation, and passable cells."""
    shape = generate_shape(rng, 400, 2)
    cells = rng.random(shape) > choose(rng, [0, 0.05, 0.3])
    cost = choose(rng, [generate_costs(rng, shape), rng.uniform(1, 9, shape).astype(choose(rng, ["f4", "f8"]))])
    if cost.dtype.kind == "f" and rng.random() < 0.5:
        cost = np.where(cells, cost, np.inf)  # consistent with the mask, so a single query does not copy it
    options = {
        "cost": cost,
        "connectivity": choose(rng, [4, 8, 8, 8]),
        "corners": choose(rng, ["avoid", "graze", "squeeze"]),
        "wrap": generate_wrap(rng, 2),
        "radius": choose(rng, [0, 0, 0, 1]),
    }
    if rng.random() < 0.4 and 1e-100 < float(np.max(cost, where=np.isfinite(cost), initial=0)) < 1e100:
        height = np.where(rng.random(shape) < choose(rng, [0, 0.05]), np.nan, rng.random(shape))
        options |= {"height": height, "effort": choose(rng, [None, "hiking"]), "max_climb": choose(rng, [None, 0.5])}
    reference_maze = reference.Maze(cells, **options)
    assume(reference_maze.passable_mask.any())
    return cells, options, reference_maze, rng.choice(np.argwhere(reference_maze.passable_mask), 5)


@run_with_seeds(100)
def test_single_queries_match_reference_and_keep_their_inputs(rng):
    cells, options, reference_maze, (start, *goals) = generate_problem(rng)
    original_cells, original_cost = cells.copy(), options["cost"].copy()
    expected_field, maze = reference_maze.distance([start]), gw.Maze(cells, **options)
    assert_allclose(gw.distance(cells, start, **options), expected_field, 1e-12)
    for goal in goals:
        path = gw.shortest_path(cells, start, goal, **options)
        assert (np.inf if path is None else path.length) == pytest.approx(expected_field[*goal], 1e-12)
        assert path == maze.shortest_path(start, goal)
    assert_array_equal(cells, original_cells)
    assert_array_equal(options["cost"], original_cost)


@run_with_seeds(100)
def test_landmark_paths_match_reference(rng):
    cells, options, reference_maze, (start, *goals) = generate_problem(rng)
    expected_field, maze = reference_maze.distance([start]), gw.Maze(cells, **options).prepare()
    assert_allclose(maze.lengths([start] * len(goals), goals), expected_field[*np.transpose(goals)], 1e-12)
    for goal in goals:
        path = maze.shortest_path(start, goal)
        cost = np.inf if path is None else reference_maze.compute_path_cost(path.cells)
        assert cost == pytest.approx(expected_field[*goal], 1e-11)


@pytest.mark.parametrize("layer", ["cost", "height"])
def test_landmarks_reduce_expansions(layer):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((200, 200))
    values = 6 + 5 * np.sin(rows / 9) * np.cos(columns / 13) + rng.random(rows.shape)
    maze, pairs = gw.Maze(connectivity=8, **{layer: values}), rng.integers(0, 200, (20, 2, 2))

    def run_queries():
        lengths, expansion_count = [], 0
        for start, goal in pairs:
            lengths.append(maze.shortest_path(start, goal).length)
            [search] = maze._planner.idle_searches[QueryType.SINGLE_PAIR]
            expansion_count += INITIAL_QUERY_BUDGET - search.work_budget
        return lengths, expansion_count

    expected_lengths, unprepared_count = run_queries()
    maze.prepare()
    lengths, prepared_count = run_queries()
    assert_allclose(lengths, expected_lengths, 1e-12)
    assert 4 * prepared_count < unprepared_count


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("value", [-1e-30, -np.inf])
def test_a_negative_cost_far_from_the_path_is_refused(dtype, is_open, value):
    cells, cost = np.ones((1100, 1000), bool), np.ones((1100, 1000), dtype)
    cells[-1, -1], cost[-1, -1] = is_open, value
    with pytest.raises(gw.GridError, match=r"\(1099, 999\).*non-negative"):
        gw.shortest_path(cells, (0, 0), (0, 1), cost=cost)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_negative_zero_is_free_and_negative_nan_is_a_wall(dtype):
    cost = np.array([[1, -0.0, 2, -np.nan, 1]], dtype)
    assert gw.distance(None, (0, 0), cost=cost).tolist() == [[0, 0, 2, np.inf, np.inf]]
