"""Slopes, one-way moves and turn costs, against a reference search over explicit states."""

import pickle

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph, csr_array
from skimage.graph import MCP_Geometric
from strategies import choose, copy_with_random_layout, generate_maze_options, generate_shape, run_with_seeds

import gridwave as gw


def compute_ascent_cost(rise, run):
    return np.where(rise < -2, np.inf, np.maximum(rise, 0) * run)


def generate_movement_options(rng, shape, offsets):
    options = {"cost_at": choose(rng, ["entry", "entry", "both"]), "turn_cost": choose(rng, [0, 0, 0.01, 3])}
    if rng.random() < 0.5:
        height = choose(rng, [rng.integers(0, 4, shape), rng.choice([0, 0.25, 1, 0.5, np.nan], shape)])
        options |= {
            "height": copy_with_random_layout(rng, height),
            "effort": choose(rng, [None, "hiking", compute_ascent_cost]),
            "max_climb": choose(rng, [None, 1]),
        }
    if rng.random() < 0.5:
        options["allowed"] = {move: rng.random(shape) < 0.6 for move in offsets if rng.random() < 0.6}
    return options


def generate_maze(rng, **overrides):
    """Return a random maze, its reference implementation, and three passable cells."""
    shape = generate_shape(rng, 50, choose(rng, [1, 2, 2, 2, 2, 3]))
    cells, options = rng.random(shape) > choose(rng, [0.02, 0.2]), generate_maze_options(rng, shape)
    if options.get("cost") is not None:
        assume(1e-300 < float(np.where(options["cost"] < np.inf, options["cost"], 1).max()) < 1e200)
    options |= (
        generate_movement_options(rng, shape, reference.get_neighbour_offsets(options["connectivity"], len(shape)))
        | overrides
    )
    reference_maze = reference.Maze(cells, **options)
    assume(reference_maze.passable_mask.any())
    maze = gw.Maze(cells, **options)
    maze = maze.prepare() if rng.random() < 0.3 else maze
    maze = pickle.loads(pickle.dumps(maze)) if rng.random() < 0.3 else maze
    return maze, reference_maze, rng.choice(np.argwhere(reference_maze.passable_mask), 3)


@run_with_seeds(200)
def test_paths(rng):
    maze, reference_maze, (start, *goals) = generate_maze(rng)
    facing = choose(rng, [None, choose(rng, reference_maze.offsets)])
    field = reference_maze.distance([start], facing=facing)
    for goal_set in ([goals[0]], goals):
        path, expected_length = maze.shortest_path(start, goal_set, facing=facing), field[*np.transpose(goal_set)].min()
        assert (path.length if path else np.inf) == pytest.approx(expected_length, 1e-11)
        assert not path or reference_maze.compute_path_cost(path.cells, facing) == pytest.approx(expected_length, 1e-11)
    reachable, path = np.argwhere(field < np.inf), maze.shortest_path(start, goals[0], closest=True)
    assert_array_equal(
        path.cells[-1], reachable[reference_maze.compute_euclidean_distance(reachable, goals[0]).round(9).argmin()]
    )


@run_with_seeds(120)
def test_fields_and_batches(rng):
    maze, reference_maze, points = generate_maze(rng)
    fields, table = np.array([reference_maze.distance([point]) for point in points]), maze.distance_table(points)
    assert_allclose(table, fields, 1e-11)
    assert_allclose(maze.distance_matrix(points), fields[:, *points.T], 1e-11)
    assert_allclose(maze.lengths(np.tile(points, (40, 1)), points[0])[:3], fields[:, *points[0]], 1e-11)
    assert_allclose(maze.distance(points[0], inward=True)[*points.T], fields[:, *points[0]], 1e-11)
    reference.assert_nearest_sources(maze.nearest(points), table)
    initial = rng.uniform(-3, 3, 3).tolist()
    assert_allclose(maze.distance(points, initial=initial), reference_maze.distance(points, initial), 1e-11, 1e-11)


@run_with_seeds(150)
def test_flow_descends_the_inward_distance_field(rng):
    maze, reference_maze, goals = generate_maze(rng, turn_cost=0)
    initial = choose(rng, [None, rng.uniform(-3, 3, 3)])
    field, flow = maze.distance(goals, initial=initial, inward=True), maze.flow(goals, initial=initial)
    assert not flow[field == np.inf].any()
    for start in map(tuple, np.argwhere(field < np.inf)[::3].tolist()):
        cell, length = start, 0
        for _ in range(field.size):
            if flow[cell].any():
                cell, cost = reference_maze.get_moves(cell)[tuple(flow[cell].tolist())]
                length += cost
        goal_cost = np.where((goals == cell).all(axis=1), 0 if initial is None else initial, np.inf).min()
        assert not flow[cell].any()
        assert length + goal_cost == pytest.approx(field[start], 1e-11, 1e-11)


@run_with_seeds(10)
def test_hiking_times_match_scipy(rng):
    height = rng.random((60, 70)) * 3
    cells, start = np.arange(height.size).reshape(height.shape), tuple(rng.integers(60, size=2).tolist())
    pairs = np.hstack([[cells[1:].ravel(), cells[:-1].ravel()], [cells[:, 1:].ravel(), cells[:, :-1].ravel()]])
    origin, target = np.hstack([pairs, pairs[::-1]])
    graph = csr_array(
        (12 * np.exp(3.5 * np.abs((height.take(target) - height.take(origin)) / 20 + 0.05)), (origin, target))
    )
    expected = csgraph.dijkstra(graph, indices=cells[start]).reshape(height.shape)
    maze = gw.Maze(height=height, effort="hiking", spacing=20)
    assert_allclose(maze.distance(start), expected, 1e-12)
    assert maze.shortest_path(start, (59, 69)).length == pytest.approx(expected[-1, -1], 1e-12)


@run_with_seeds(10)
def test_mean_costs_match_scikit_image(rng):
    cost = rng.random((40, 50)) + 0.1
    field = gw.distance(None, (3, 4), cost=cost, cost_at="both", connectivity=8, corners="squeeze")
    assert_allclose(field, MCP_Geometric(cost).find_costs([(3, 4)])[0], 1e-12)


def test_a_small_turn_cost_minimizes_turns():
    path = gw.shortest_path(np.ones((6, 6)), (0, 0), (5, 5), turn_cost=0.01)
    assert path.moves in ("RRRRRDDDDD", "DDDDDRRRRR")
    assert (path.length, path.travelled) == (pytest.approx(10.01), 10)


def test_closest_snaps_the_start_to_a_passable_cell():
    assert gw.shortest_path([[0, 1, 1, 1]], (0, 0), (0, 3), closest=True).cells[0].tolist() == [0, 1]


def test_hexagons_in_offset_rows():
    is_odd = np.indices((5, 5))[0] % 2 == 1
    allowed = {(row, column): is_odd == (column == 1) for row in (-1, 1) for column in (-1, 1)}
    assert gw.Maze(np.ones((5, 5)), 8, "squeeze", "steps", allowed=allowed).shortest_path((0, 0), (4, 4)).length == 6


def test_hiking_is_slower_uphill():
    times = gw.Maze(height=[[0, 1, 2]], effort="hiking", spacing=10).distance_matrix([(0, 0), (0, 2)])
    assert_allclose(times, [[0, 12 * np.exp(0.525)], [12 * np.exp(0.175), 0]])


def test_a_maze_with_a_lambda_effort_is_picklable():
    maze = gw.Maze(height=[[0, 1, 3]], effort=lambda rise, run: run + np.abs(rise))
    assert pickle.loads(pickle.dumps(maze)).shortest_path((0, 0), (0, 2)).length == 5


@pytest.mark.parametrize(
    ("options", "query", "message"),
    [
        ({"effort": "hiking"}, None, "height"),
        ({"height": np.ones((2, 2)), "effort": "cycling"}, None, "hiking"),
        ({"height": np.ones((2, 2)), "effort": lambda rise, run: -run}, None, "non-negative"),
        ({"height": np.ones((2, 3))}, None, "2×3"),
        ({"allowed": {(1, 1): np.ones((2, 2))}}, None, "moves"),
        ({"turn_cost": -1}, None, "turn_cost"),
        ({"cost_at": "exit"}, None, "cost_at"),
        ({"turn_cost": 1}, lambda maze: maze.flow((0, 0)), "heading"),
        ({"turn_cost": 1}, lambda maze: maze.smooth(maze.shortest_path((0, 0), (1, 1))), "any-angle"),
        ({}, lambda maze: maze.distance((0, 0), dtype=int, initial=-2), "negative"),
        ({}, lambda maze: maze.distance((0, 0), initial=np.nan), "finite"),
    ],
)
def test_invalid_options_raise(options, query, message):
    with pytest.raises(gw.GridError, match=message):
        query(gw.Maze(np.ones((2, 2)), **options))
