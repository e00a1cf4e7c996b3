"""Every query, with every option, against the reference implementation."""

import pickle

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose, assert_array_equal
from strategies import (
    choose,
    copy_with_random_layout,
    generate_maze_options,
    generate_shape,
    run_with_seeds,
)

import gridwave as gw


def generate_maze(rng):
    """Return a random maze, its reference implementation, and three passable cells."""
    shape = generate_shape(rng, 90, choose(rng, [1, 2, 2, 2, 2, 2, 3, 3, 4]))
    shape = tuple(min(size, 3) for size in shape) if len(shape) == 4 else shape
    cells = copy_with_random_layout(
        rng, (rng.random(shape) > choose(rng, [0.02, 0.2, 0.4])).astype(choose(rng, ["?", "u1", ">f4"]))
    )
    options = generate_maze_options(rng, shape)
    reference_maze = reference.Maze(cells, **options)
    assume(reference_maze.passable_mask.any())
    maze = gw.Maze(cells, **options)
    if rng.random() < 0.3:
        maze.prepare()
    if rng.random() < 0.2:
        maze = pickle.loads(pickle.dumps(maze))
    return maze, reference_maze, rng.choice(np.argwhere(reference_maze.passable_mask), 3)


@run_with_seeds(250)
def test_paths(rng):
    maze, reference_maze, (start, *_) = generate_maze(rng)
    field = reference_maze.distance([start])
    goals = np.argwhere(np.ones(reference_maze.shape))
    assert_allclose(maze.lengths(start, goals), field.ravel(), 1e-12)
    for goal in map(tuple, rng.choice(goals, 4)):
        path = maze.shortest_path(start, goal, closest=True)
        assert path.reached == np.isfinite(field[goal]) == (maze.shortest_path(start, goal) is not None)
        reachable = list(map(tuple, np.argwhere(np.isfinite(field))))
        end = min(reachable, key=lambda cell: round(reference_maze.compute_euclidean_distance(cell, goal), 9))
        assert (tuple(path.cells[0]), tuple(path.cells[-1])) == (tuple(start), end)
        assert path.length == pytest.approx(field[end], 1e-12)
        assert reference_maze.compute_path_cost(path.cells) == pytest.approx(field[end], 1e-11)


@run_with_seeds(120)
def test_fields(rng):
    maze, reference_maze, points = generate_maze(rng)
    fields = np.array([reference_maze.distance([point]) for point in points])
    min_distances = fields.min(axis=0)
    assert_array_equal(maze.open_cells, reference_maze.passable_mask)
    assert_allclose(maze.distance_table(points), fields, 1e-12)
    if min_distances[np.isfinite(min_distances)].max() < 1e38:
        assert_allclose(maze.distance(points, dtype=np.float32), min_distances, 1e-6, 1e-44)
    assert_allclose(maze.distance_matrix(points), fields[:, *points.T], 1e-12)
    assert_allclose(maze.distance_matrix(np.repeat(points, 9, axis=0))[::9, ::9], fields[:, *points.T], 1e-12)
    assert_allclose(
        maze.distance(points, limit=2), np.where(min_distances <= 2 * (1 + 1e-12), min_distances, np.inf), 1e-12
    )
    reference.assert_nearest_sources(maze.nearest(points), fields)
    dtype, field = choose(rng, ["i1", "i2", "i4", ">i8"]), maze.distance(points)
    integer_field = np.where(np.isfinite(field), field, -1)
    if (integer_field % 1 == 0).all() and integer_field.max() <= min(np.iinfo(dtype).max, 2**53 - 1):
        assert_array_equal(maze.distance(points, dtype=dtype), integer_field.astype(dtype), strict=True)
    else:
        with pytest.raises(gw.GridError, match="whole"):
            maze.distance(points, dtype=dtype)


@run_with_seeds(150)
def test_paths_between_sets(rng):
    maze, reference_maze, starts = generate_maze(rng)
    goals = rng.random(reference_maze.shape) < 0.1
    goals.flat[rng.integers(goals.size)] = True
    expected_length, path = reference_maze.distance(starts)[goals].min(), maze.shortest_path(starts, goals)
    assert (path is None) == np.isinf(expected_length)
    if path:
        assert path.cells[0].tolist() in starts.tolist() and goals[*path.cells[-1]]
        assert path.length == pytest.approx(expected_length, 1e-12) == reference_maze.compute_path_cost(path.cells)


@run_with_seeds(60)
def test_many_starts_and_one_goal(rng):
    maze, reference_maze, (goal, *starts) = generate_maze(rng)
    expected = [reference_maze.distance([start])[*goal] for start in starts]
    assert_allclose(maze.lengths(starts * 100, goal), expected * 100, 1e-12)


@run_with_seeds(60)
def test_uniform_cost_2d_fields_and_flows(rng):
    """Canonical ordering prunes most moves, and metric="steps" has the most ties."""
    cells = rng.random(generate_shape(rng, 900, 2)) > choose(rng, [0.05, 0.2, 0.35])
    assume(cells.any())
    options = {"connectivity": choose(rng, [4, 8, 8, 8]), "corners": choose(rng, ["avoid", "graze", "squeeze"])}
    options["metric"] = choose(rng, ["euclidean", "steps"])
    maze, reference_maze = gw.Maze(cells, **options), reference.Maze(cells, **options)
    goals = rng.choice(np.argwhere(cells), choose(rng, [1, 3]))
    field, flow = reference_maze.distance(goals), maze.flow(goals)
    assert_allclose(maze.distance(goals), field, 1e-12)
    assert_array_equal(flow.any(axis=-1), (field > 0) & (field < np.inf))
    for cell in map(tuple, np.argwhere(flow.any(axis=-1)).tolist()):
        successor, cost = reference_maze.get_moves(cell)[tuple(flow[cell].tolist())]
        assert field[successor] + cost == pytest.approx(field[cell], 1e-12)


def test_denormal_costs_are_not_overestimated():
    for seed in range(20):
        cost = np.random.default_rng(seed).integers(1, 6, (2, 12)) * 5e-324
        maze = gw.Maze(cost=cost, connectivity=8)
        lengths = [maze.shortest_path((0, 8), goal).length for goal in np.ndindex(cost.shape)]
        assert_array_equal(lengths, maze.distance((0, 8)).ravel())
