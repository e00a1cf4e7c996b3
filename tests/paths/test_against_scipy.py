"""The 2D searches against SciPy's Dijkstra, on maps too large for the reference implementation."""

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from strategies import choose, run_with_seeds

import gridwave as gw
from gridwave.paths import hierarchy


def generate_map(rng):
    """Return a mask with random single-cell, rectangular and linear obstacles."""
    shape = tuple(rng.integers(1, choose(rng, [(140, 140)] * 4 + [(3, 12_000), (12_000, 3)])))
    cells = rng.random(shape) > choose(rng, [0, 0, 0.01, 0.1, 0.3])
    for _ in range(rng.integers(40)):
        row, column = rng.integers(shape)
        height, width = choose(rng, [(1, 60), (60, 1), (12, 12)])
        cells[row : row + rng.integers(height) + 1, column : column + rng.integers(width) + 1] = False
    return cells


def is_move_allowed(cells, origins, targets):
    """Return whether the bounding box of each move is passable."""
    return cells[*origins] & cells[*targets] & cells[origins[0], targets[1]] & cells[targets[0], origins[1]]


def compute_scipy_field(cells, source, connectivity, cost):
    edges = []
    for offset in np.argwhere(np.ones((3, 3))) - 1:
        if 0 < abs(offset).sum() <= connectivity // 4:
            origins = np.argwhere(cells).T
            origins = origins[:, is_move_allowed(np.pad(cells, (0, 1)), origins, origins + offset[:, None])]
            targets = origins + offset[:, None]
            edges.append(
                (
                    np.hypot(*offset) * cost[*targets],
                    *(np.ravel_multi_index(points, cells.shape) for points in (origins, targets)),
                )
            )
    weights, *vertex_indices = map(np.concatenate, zip(*edges, strict=True))
    graph = coo_array((weights, np.int32(vertex_indices)), (cells.size,) * 2).tocsr()
    return dijkstra(graph, indices=np.ravel_multi_index(source, cells.shape)).reshape(cells.shape)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("search", ["direct", "prepared", "prepared with a core", "weighted"])
@run_with_seeds(40)
def test_lengths_paths_and_fields(connectivity, search, rng):
    cells = generate_map(rng)
    assume(cells.any())
    start, *goals = map(tuple, rng.choice(np.argwhere(cells), 100))
    costs = choose(
        rng, [[1, 1, 1, 1.1, 7], np.arange(1, 256), 10 ** rng.uniform(-4, 4, 999), 1 + rng.random(999) * 1e-9]
    )
    cost = rng.choice(costs, cells.shape) if search == "weighted" else np.ones(cells.shape)
    expected = compute_scipy_field(cells, start, connectivity, cost)
    maze = gw.Maze(cells, connectivity, cost=cost if search == "weighted" else None)
    with pytest.MonkeyPatch.context() as patch:
        if "core" in search:
            patch.setattr(hierarchy, "MIN_WORK_BUDGET", int(10 ** rng.uniform(0, 5)))
            patch.setattr(hierarchy, "WORK_BUDGET_PER_CELL", 0)
        if "prepared" in search:
            patch.setattr(hierarchy, "DIRECT_SEARCH_WORK_WEIGHT", 1e9)
            maze.prepare()
    assert_allclose(maze.distance(start), expected, 1e-12)
    sources = [start, *goals[:5]]
    table = maze.distance_table(sources)
    reference.assert_nearest_sources(maze.nearest(sources), table)
    assert_allclose(maze.lengths(start, goals), expected[*np.transpose(goals)], 1e-12)
    for goal in goals[:15]:
        path = maze.shortest_path(start, goal)
        assert (path is None) == np.isinf(expected[goal])
        if path:
            moves = np.diff(path.cells, axis=0)
            assert (tuple(path.cells[0]), tuple(path.cells[-1])) == (start, goal)
            assert (abs(moves).max(axis=1) == 1).all()
            assert (abs(moves).sum(axis=1) <= connectivity // 4).all()
            assert is_move_allowed(cells, path.cells[:-1].T, path.cells[1:].T).all()
            assert np.hypot(*moves.T) @ cost[*path.cells[1:].T] == pytest.approx(expected[goal], 1e-11)


@run_with_seeds(60)
def test_octile_fields_match_the_weighted_search(rng):
    cells, corners = generate_map(rng), choose(rng, ["avoid", "graze", "squeeze"])
    assume(cells.any())
    sources = rng.choice(np.argwhere(cells), choose(rng, [1, 3, 50]))
    expected = gw.distance(cells, sources, cost=np.ones(cells.shape), connectivity=8, corners=corners)
    assert_allclose(gw.distance(cells, sources, connectivity=8, corners=corners), expected, 1e-12)


@run_with_seeds(30)
def test_paths_and_fields_do_not_depend_on_workers(rng):
    cells = generate_map(rng)
    assume(cells.any())
    options = {"cost": rng.choice([1, 1, 1.1, 7], cells.shape), "turn_cost": choose(rng, [0, 0, 1])}
    start, goal = rng.choice(np.argwhere(cells), 2)
    serial_maze, parallel_maze = (gw.Maze(cells, 8, workers=workers, **options) for workers in (1, 2))
    assert serial_maze.shortest_path(start, goal) == parallel_maze.shortest_path(start, goal)
    assert np.array_equal(serial_maze.distance(start), parallel_maze.distance(start))
