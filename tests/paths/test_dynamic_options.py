"""`update_cells`, `links` and 16 or 32 neighbours, combined with each other and with the other options."""

import pickle

import numpy as np
import reference
from numpy.testing import assert_allclose, assert_array_equal
from strategies import choose, generate_maze_options, generate_shape, generate_wrap, run_with_seeds

import gridwave as gw


def generate_point(rng, shape):
    return tuple(rng.integers(shape).tolist())


def generate_links(rng, shape):
    pairs = [(generate_point(rng, shape), generate_point(rng, shape)) for _ in range(rng.integers(1, 8))]
    return {pair: choose(rng, [0, 0.25, 1, 7, 1000]) for pair in pairs if pair[0] != pair[1]}


def generate_options(rng, shape, *, has_links, has_line_moves):
    options = generate_maze_options(rng, shape)
    costs = [None, rng.integers(1, 5, shape), rng.random(shape, np.float32), rng.choice([0, 1, 2.5, np.inf], shape)]
    options |= {"cost": choose(rng, costs), "turn_cost": choose(rng, [0, 0, 0, 0.5])}
    if has_line_moves:
        options |= {"connectivity": choose(rng, [16, 32]), "metric": "euclidean"}
        options["corners"] = choose(rng, ["avoid", "graze", "squeeze"])
    else:
        options["cost_at"] = choose(rng, ["entry", "entry", "both"])
        options["height"] = choose(rng, [None, None, None, rng.random(shape)])
    if has_links:
        options["links"] = generate_links(rng, shape)
    return options


def assert_matches_reference(rng, maze, cells, options):
    expected_maze = reference.Maze(cells, **options)
    assert_array_equal(maze.open_cells, expected_maze.passable_mask)
    points = np.argwhere(expected_maze.passable_mask)
    if not len(points):
        return
    sources, goals = rng.choice(points, 2), rng.choice(points, 3)
    fields = np.array([expected_maze.distance([source]) for source in sources])
    expected_lengths = fields[0][tuple(goals.T)]
    assert_allclose(maze.distance(sources), fields.min(axis=0), 1e-11)
    assert_allclose(maze.distance(goals[:1], inward=True)[tuple(sources[0])], expected_lengths[0], 1e-11)
    assert_allclose(maze.lengths(sources[:1], goals), expected_lengths, 1e-11)
    reference.assert_nearest_sources(maze.nearest(sources), fields)
    for goal_set, length in ((goals[:1], expected_lengths[0]), (goals, expected_lengths.min())):
        path = maze.shortest_path(sources[:1], goal_set)
        assert (path is None) == (length == np.inf)
        if path is not None:
            assert_array_equal(path.cells[0], sources[0])
            assert path.cells[-1].tolist() in goal_set.tolist()
            assert_allclose([path.length, expected_maze.compute_path_cost(path.cells)], length, 1e-11)


def check_random_edits(rng, shape, *, has_links, has_line_moves):
    cells = rng.random(shape) > choose(rng, [0, 0.1, 0.35])
    options = generate_options(rng, shape, has_links=has_links, has_line_moves=has_line_moves)
    maze = gw.Maze(cells, **options)
    for _ in range(3):
        if rng.random() < 0.2:
            maze = pickle.loads(pickle.dumps(maze))
        if rng.random() < 0.3:
            maze.prepare()
        assert_matches_reference(rng, maze, cells, options)
        points = rng.integers(shape, size=(rng.integers(1, 5), len(shape)))
        is_open = rng.random(len(points)) < 0.5 if rng.random() < 0.7 else None
        cost = (
            rng.choice([0, 0.1, 1, 2, 3, 300, np.inf], len(points)) if is_open is None or rng.random() < 0.2 else None
        )
        maze.update_cells(points, is_open=is_open, cost=cost)
        if is_open is not None:
            cells[tuple(points.T)] = is_open
        if cost is not None:
            options["cost"] = np.ones(shape) if options["cost"] is None else options["cost"].astype(float)
            options["cost"][tuple(points.T)] = cost
    assert_matches_reference(rng, maze, cells, options)


@run_with_seeds(60)
def test_edits_match_the_reference(rng):
    check_random_edits(rng, generate_shape(rng, 50), has_links=False, has_line_moves=False)


@run_with_seeds(60)
def test_links_match_the_reference(rng):
    check_random_edits(rng, generate_shape(rng, 50), has_links=True, has_line_moves=False)


@run_with_seeds(30)
def test_16_and_32_neighbours_match_the_reference(rng):
    check_random_edits(rng, generate_shape(rng, 45, 2), has_links=rng.random() < 0.3, has_line_moves=True)


@run_with_seeds(40)
def test_edits_of_large_mazes_match_a_rebuilt_maze(rng):
    """The grid spans several tiles and bit-grid words, and the searches are pooled before each edit."""
    shape = tuple(rng.integers(60, 200, 2).tolist())
    wall_density, radius = choose(rng, [(0.02, 0), (0.3, 0), (0.005, 1.5), (0.001, 5)])
    cells = rng.random(shape) > wall_density
    options = {
        "connectivity": choose(rng, [4, 8, 8, 8, 16]),
        "corners": choose(rng, ["avoid", "graze", "squeeze"]),
        "spacing": choose(rng, [None, None, (1, 0.5)]),
        "wrap": generate_wrap(rng, 2) if rng.random() < 0.3 else False,
        "radius": radius,
        "links": generate_links(rng, shape) if rng.random() < 0.2 else None,
    }
    maze = gw.Maze(cells, **options)
    for _ in range(4):
        expected_maze = gw.Maze(cells, **options)
        assert_array_equal(maze.open_cells, expected_maze.open_cells)
        start, *goals = rng.choice(np.argwhere(maze.open_cells), 9)
        field = expected_maze.distance(start)
        assert_allclose(maze.distance(start), field, 1e-11)
        paths = [maze.shortest_path(start, goal) for goal in goals]
        assert_allclose([np.inf if path is None else path.length for path in paths], field[*np.transpose(goals)], 1e-11)
        path_cells = [rng.choice(path.cells) for path in paths if path is not None]
        wall_cells = rng.permutation(np.argwhere(~cells))[:5]
        points = np.array([*path_cells[: rng.integers(1, 9)], *wall_cells])
        cells[*points.T] = ~cells[*points.T]
        maze.update_cells(points, is_open=cells)
