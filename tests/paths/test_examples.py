"""Example-based tests: edge cases, regressions and invalid input."""

import math
import pickle
import weakref
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import gridwave as gw
from gridwave.kernels.paths import HierarchyQuery
from gridwave.paths import batches
from gridwave.paths.algorithms import QueryType
from gridwave.paths.hierarchy import INITIAL_QUERY_BUDGET
from gridwave.paths.planner import Planner

EMPTY_GRID = np.ones((3, 5), bool)
KNIGHT = (np.mgrid[-2:3, -2:3] ** 2).sum(axis=0) == 5


def count_turns(path):
    return np.count_nonzero(np.diff(path.cells, 2, axis=0).any(axis=1))


def test_step_metric_ties_prefer_the_straight_path():
    path = gw.shortest_path(EMPTY_GRID, (1, 0), (1, 4), connectivity=8, metric="steps")
    assert path.cells.tolist() == [[1, column] for column in range(5)]


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("goal", [(45, 20), (3, 50), (30, 0), (0, 0)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"connectivity": 8},
        {"connectivity": 8, "metric": "steps"},
        {"connectivity": 8, "corners": "graze"},
        {"cost": np.full((60, 60), 0.3)},
    ],
)
def test_unobstructed_paths_have_no_redundant_turns(options, goal, prepared):
    maze = gw.Maze(np.ones((60, 60)), **options)
    assert count_turns((maze.prepare() if prepared else maze).shortest_path((30, 31), goal)) <= 2


@pytest.mark.parametrize("options", [{}, {"connectivity": 8}, {"cost": [[1, 1, 1]]}])
def test_an_unreachable_goal_returns_none(options):
    assert gw.shortest_path([[1, 0, 1]], (0, 0), (0, 2), **options) is None
    assert gw.shortest_path([[1, 0, 1]], (0, 0), (0, 1), **options) is None


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", [(1, 70), (70, 1), (1, 1)])
def test_single_row_grids_and_zero_length_paths(shape, connectivity):
    maze = gw.Maze(np.ones(shape), connectivity)
    for _ in range(2):
        assert maze.shortest_path((0, 0), np.subtract(shape, 1)).steps == max(shape) - 1
        assert maze.shortest_path((0, 0), (0, 0)) == gw.Path(np.array([[0, 0]]), 0)
        maze.prepare()


@pytest.mark.parametrize(
    ("corners", "one_wall", "two_walls"),
    [("avoid", 2, math.inf), ("graze", 2**0.5, math.inf), ("squeeze", 2**0.5, 2**0.5)],
)
def test_corner_rules(corners, one_wall, two_walls):
    for grid, length in (([[1, 0], [1, 1]], one_wall), ([[1, 0], [0, 1]], two_walls)):
        assert gw.Maze(grid, 8, corners).lengths((0, 0), (1, 1)).tolist() == [length]


def test_limit():
    assert gw.distance(np.ones((1, 6)), (0, 0), limit=2, dtype=int).tolist() == [[0, 1, 2, -1, -1, -1]]
    assert np.isfinite(gw.distance(np.ones(6), 0, limit=0.3, spacing=0.1)).sum() == 4


def test_a_knight_crosses_the_board_in_six_moves():
    assert gw.shortest_path(np.ones((8, 8)), (0, 0), (7, 7), connectivity=KNIGHT, metric="steps").length == 6


def test_a_diagonal_move_wraps_on_both_axes():
    assert gw.shortest_path(np.ones((4, 4)), (0, 0), (3, 3), connectivity=8, wrap=True).cells.tolist() == [
        [0, 0],
        [3, 3],
    ]


def test_closest():
    path = gw.shortest_path([[1, 1, 1, 0, 1]], (0, 0), (0, 4), closest=True)
    assert (path.cells[-1].tolist(), path.reached) == ([0, 2], False)


def test_costs_are_those_of_the_cells_entered():
    assert gw.shortest_path([1, 1, 1], 0, 2, cost=[5, 1, 3]).length == 4
    assert gw.shortest_path([1, 1, 1], 0, 2, cost=[5, np.nan, 3]) is None


def test_radius_tolerates_rounding_error():
    assert gw.Maze([0, 1, 1, 1, 1], spacing=0.05, radius=0.15).open_cells.tolist() == [False] * 4 + [True]


def test_a_maze_copies_its_inputs():
    grid, cost = np.ones(3, bool), np.ones(3, np.float32)
    mazes = gw.Maze(grid), gw.Maze(grid, cost=cost)
    grid[1], cost[1] = False, 9
    assert [maze.shortest_path(0, 2).length for maze in mazes] == [2, 2]


def test_a_failed_query_caches_the_component_labels(monkeypatch):
    maze = gw.Maze([[1, 1, 0, 1, 1]])
    assert maze.shortest_path((0, 0), (0, 4)) is None
    monkeypatch.delattr(Planner, "run_search")
    assert maze.shortest_path((0, 3), (0, 1)) is None


def get_expansion_count(maze):
    """Return the number of cell expansions in the last query."""
    return INITIAL_QUERY_BUDGET - maze._planner.idle_searches[QueryType.SINGLE_PAIR][-1].work_budget


GAUSSIAN_COST = 1 + 10 * np.exp(-np.square(np.indices((300, 300)) - 150).sum(axis=0) / 30**2)
NOISE = np.random.default_rng(0).random((300, 300))


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize(
    "cost",
    [
        GAUSSIAN_COST,
        1 + 1e-9 * NOISE,
        1 + 1e-12 * NOISE,
        1 + 0.01 * NOISE,
        GAUSSIAN_COST * 1e-310,
        GAUSSIAN_COST * 1e280,
        1e30**NOISE,
    ],
)
def test_expansions_are_linear_for_any_cost_distribution(cost, connectivity):
    maze = gw.Maze(np.ones(cost.shape), connectivity, cost=cost)
    assert maze.shortest_path((0, 0), (299, 299)).length == pytest.approx(maze.distance((0, 0))[-1, -1], 1e-12)
    assert 299 <= get_expansion_count(maze) < 2 * cost.size


@pytest.mark.parametrize("has_common_goal", [False, True])
def test_a_common_endpoint_uses_one_field_only_for_distant_queries(monkeypatch, has_common_goal):
    maze, compute_field = gw.Maze(cost=1 + 9 * NOISE), Mock(wraps=batches.compute_distance_field)
    monkeypatch.setattr(batches, "compute_distance_field", compute_field)
    for points, expected_field_count in (([(5, 6), (6, 5)] * 10, 0), (np.argwhere(NOISE < 0.003), 1)):
        lengths = maze.lengths(points, (5, 5)) if has_common_goal else maze.lengths((5, 5), points)
        endpoints = (points[-1], (5, 5)) if has_common_goal else ((5, 5), points[-1])
        assert compute_field.call_count == expected_field_count
        assert lengths[-1] == pytest.approx(maze.shortest_path(*endpoints).length)


def test_nearest_resolves_small_differences_after_large_costs():
    assert gw.Maze(np.ones(7), cost=[1, 1e12, 1, 1, 1, 1e12, 1]).nearest([0, 6]).tolist() == [0, 0, 0, 0, 1, 1, 1]


def test_the_result_of_nonzero_is_not_misread_as_points():
    mask = np.zeros((4, 4), bool)
    for cell in (0, 1), (2, 3), (3, 0):
        mask[cell] = True
        assert np.array_equal(gw.distance(np.ones((4, 4)), mask) == 0, mask)
        if mask.sum() == 2:
            with pytest.raises(gw.GridError, match="nonzero"):
                gw.distance(np.ones((4, 4)), np.nonzero(mask))
        else:
            assert np.array_equal(gw.distance(np.ones((4, 4)), np.nonzero(mask)) == 0, mask)


def test_moves():
    assert gw.shortest_path([[1, 1, 1], [0, 0, 1], [0, 1, 1]], (0, 0), (2, 1)).moves == "RRDDL"
    assert gw.shortest_path(EMPTY_GRID, (0, 0), (2, 0), wrap=True).moves == "U"
    assert gw.shortest_path(EMPTY_GRID, (0, 0), (1, 1), connectivity=8).moves is None


def test_64_dimensions():
    maze, start = gw.Maze(np.ones((1,) * 63 + (3,)), cost=np.full((1,) * 63 + (3,), 0.5)), (0,) * 64
    assert maze.distance(start).ravel().tolist() == [0, 0.5, 1]
    assert maze.nearest([start]).ravel().tolist() == [0, 0, 0]
    assert gw.Maze(np.reshape([1, 1, 0], maze.shape)).shortest_path(start, (0,) * 63 + (2,), True).steps == 1
    assert gw.Maze(np.reshape([1, 1, 0], maze.shape), radius=1).open_cells.sum() == 1
    assert pickle.loads(pickle.dumps(maze)).shape == maze.shape
    with pytest.raises(gw.GridError, match="64"):
        maze.distance_table([start])


def test_generation_counter_overflow():
    maze = gw.Maze([[1, 1, 1], [1, 0, 1]])
    assert set(maze.lengths([(1, 0)] * 40_000, (1, 2))) == {4}


def test_a_search_holds_references_to_its_move_arrays():
    """Threads can race to fill a cached property of Moves, and the last one replaces the others' arrays."""
    maze = gw.Maze(np.ones((9, 9, 9), bool), 26, spacing=(1, 2, 3.25))
    field = maze.distance((0, 0, 0))
    cache = vars(maze._planner.graph.moves)
    cached_arrays = cache.pop("lengths"), cache.pop("reverse_indices"), *vars(cache.pop("bounding_boxes")).values()
    arrays = [weakref.ref(array) for array in cached_arrays if array is not None]
    del cached_arrays
    assert_array_equal(maze.distance((0, 0, 0)), field)
    assert all(array() is not None for array in arrays)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gw.Maze([[1, np.inf]]), "`cost`"),
        (lambda: gw.Maze([[1, -1, np.nan]]), r"\(0, 1\).*`cost`"),
        (lambda: gw.Maze(EMPTY_GRID, cost=-1.0 * EMPTY_GRID), "cost at"),
        (lambda: gw.Maze(EMPTY_GRID, cost=[1]), "3×5"),
        (lambda: gw.Maze(EMPTY_GRID, cost=EMPTY_GRID * 1e308), "range of a float"),
        (lambda: gw.Maze(EMPTY_GRID, corners="cut"), "graze"),
        (lambda: gw.Maze(EMPTY_GRID, metric="taxi"), "steps"),
        (lambda: gw.Maze(EMPTY_GRID, radius=-1), "radius"),
        (lambda: gw.Maze(EMPTY_GRID, spacing=1e308), "spacing"),
        (lambda: gw.Maze(EMPTY_GRID, spacing=(1, 1e-170)), "spacing"),
        (lambda: gw.Maze(np.broadcast_to(True, (50_000, 50_000))), "limit"),
        (lambda: gw.shortest_path([[0, 1]], (0, 0), (0, 1)), "on a wall"),
        (lambda: gw.shortest_path(EMPTY_GRID, (0, 0), (-1, 0)), "outside"),
        (lambda: gw.shortest_path(EMPTY_GRID, (0, 0), (2**70, 0)), "the goal"),
        (lambda: gw.shortest_path(EMPTY_GRID, (0.5, 0), (0, 0)), "whole"),
        (lambda: gw.shortest_path(EMPTY_GRID, (0, 0, 0), (0, 0)), "2 whole-number indices"),
        (lambda: gw.distance([[1, 0]], [(0, 0), (0, 1)]), r"\(0, 1\) is on a wall"),
        (lambda: gw.distance(np.ones((1, 129)), (0, 0), dtype=np.int8), "do not fit"),
        (lambda: gw.distance(np.ones(129), 0, dtype=np.int8), "do not fit"),
        (lambda: gw.distance(EMPTY_GRID, (0, 0), dtype=int, connectivity=8), "not whole"),
        (lambda: gw.distance(EMPTY_GRID, (0, 0), dtype=np.uint8), "signed"),
        (lambda: gw.Maze(EMPTY_GRID).lengths([(0, 0)] * 2, [(0, 0)] * 3), "2 starts and 3 goals"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises(gw.GridError, match=message):
        call()


@pytest.mark.parametrize("corners", ["avoid", "graze", "squeeze"])
def test_multiple_goals_among_single_cell_obstacles(corners):
    cells = np.ones((21, 21), bool)
    cells[1::2, 1::2] = False
    assert gw.Maze(cells, 8, corners).shortest_path((0, 0), [(0, 6), (20, 20)]).length == 6


def test_open_cells_is_read_only():
    cells = np.ones((3, 5), bool)
    with pytest.raises(ValueError, match="read-only"):
        gw.Maze(cells).open_cells[2, 2] = False
    assert cells.flags.writeable


@pytest.mark.parametrize("connectivity", [4, 8])
def test_prepare_answers_queries_from_a_hierarchy(connectivity):
    cells = np.ones((201, 201), bool)
    cells[::10], cells[:, ::10] = False, False
    rng = np.random.default_rng(0)
    cells[10:-1:10, 5::10], cells[5::10, 10:-1:10] = rng.random((19, 20)) < 0.65, rng.random((20, 19)) < 0.65
    maze, unprepared = gw.Maze(cells, connectivity).prepare(), gw.Maze(cells, connectivity)
    starts, goals = rng.choice(np.argwhere(cells), (2, 20))
    assert maze.lengths(starts, goals) == pytest.approx(unprepared.lengths(starts, goals))
    assert {type(search) for search in maze._planner.idle_searches[QueryType.SINGLE_PAIR]} == {HierarchyQuery}


def test_path_converts_its_cells_to_an_array():
    path = gw.Path(cells=[(0, 0), (0, 1), (1, 1)], length=2)
    assert (path.cells.shape, path.moves, path.travelled) == ((3, 2), "RD", 2)
    assert repr(path) == "Path((0, 0) to (1, 1), steps=2, length=2, reached=True)"


def test_pillow_images_are_accepted_as_grids():
    mask = np.array([[True, False, True], [True, True, True]])
    image = Image.fromarray(mask).convert("RGB")
    assert_array_equal(gw.distance(image, (0, 0)), gw.distance(mask, (0, 0)))


def test_rows_of_bools_are_a_mask_and_rows_of_integers_are_points():
    maze = gw.Maze(np.ones((2, 2)))
    assert np.argwhere(maze.distance([(True, False), (False, True)]) == 0).tolist() == [[0, 0], [1, 1]]
    assert np.argwhere(maze.distance([(1, 0), (0, 1)]) == 0).tolist() == [[0, 1], [1, 0]]
