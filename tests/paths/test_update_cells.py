"""`Maze.update_cells`: invalid edits, missing cells, pickles and threads. test_dynamic_options.py has random edits."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridwave as gw
from gridwave.paths.algorithms import QueryType


@pytest.mark.parametrize(
    ("cells", "values", "message"),
    [
        ([(0, 1), (0, 9)], {"is_open": False}, "outside"),
        ([(0, 1), (0, 2)], {"is_open": False, "cost": [2, -1]}, "non-negative, not -1"),
        ([(0, 1), (0, 2)], {"cost": [1, 2, 3]}, "3 values for 2 cells"),
        ([(0, 1), (0, 2)], {"is_open": [False, True], "cost": 1e305}, "range of a float"),
        ([(0, 1), (1, 0)], {"is_open": [False, True]}, r"\(1, 0\) is missing"),
        ((0, 1), {"is_open": np.nan}, "True or False"),
        ((0, 1), {}, "no new values"),
    ],
)
def test_an_invalid_edit_leaves_the_maze_unchanged(cells, values, message):
    maze = gw.Maze([[1, 1, 1], [np.nan, 1, 1]]).prepare()
    state = pickle.dumps(maze)
    with pytest.raises(gw.GridError, match=message):
        maze.update_cells(cells, **values)
    assert pickle.dumps(maze) == state


@pytest.mark.parametrize(
    "arguments",
    [{"open_cells": np.ma.masked_equal([1, 9, 1], 9)}, {"height": [0, np.nan, 0]}, {"cost": [1, np.nan, 1]}],
)
def test_opening_a_missing_cell_is_an_error(arguments):
    maze = gw.Maze(**arguments)
    for candidate in (maze, pickle.loads(pickle.dumps(maze))):
        with pytest.raises(gw.GridError, match="missing"):
            candidate.update_cells(1, is_open=True)


def test_a_new_cost_replaces_a_missing_one():
    maze = gw.Maze(cost=[1, np.nan, 1])
    maze.update_cells(1, is_open=True, cost=4)
    assert maze.shortest_path(0, 2).length == 5


def test_an_edit_changes_neither_the_inputs_nor_copies():
    cells, cost = np.ones(3, bool), np.ones(3)
    maze = gw.Maze(cells, cost=cost)
    duplicate, open_cells = copy.copy(maze), maze.open_cells
    maze.update_cells(1, is_open=False, cost=5)
    duplicate.update_cells(2, cost=2)
    assert_array_equal([cells, cost, open_cells], 1)
    assert duplicate.distance(0).tolist() == [0, 1, 3]


def test_an_edit_keeps_the_pooled_search_and_discards_prepared_tables():
    maze = gw.Maze(np.ones((9, 9)), 8, radius=1)
    maze.shortest_path((0, 0), (8, 8))
    [search] = maze._planner.idle_searches[QueryType.SINGLE_PAIR]
    maze.update_cells((4, 4), is_open=False)
    assert maze.shortest_path((0, 0), (8, 8)).steps > 8
    assert maze._planner.idle_searches[QueryType.SINGLE_PAIR] == [search]
    maze.prepare().update_cells((4, 4), is_open=True)
    assert "prepared=False" in repr(maze)
    assert maze.shortest_path((0, 0), (8, 8)).steps == 8


def test_an_older_pickle_with_a_radius_rejects_edits():
    *mazes, _ = pickle.loads(Path(__file__).with_name("mazes-0.1.2.pickle").read_bytes())
    for maze in (mazes[3], pickle.loads(pickle.dumps(mazes[3]))):
        with pytest.raises(gw.GridError, match="radius"):
            maze.update_cells((2, 0), is_open=False)
    for maze in mazes[:3]:
        maze.update_cells((2, 5), is_open=False)
        assert maze.shortest_path((2, 0), (2, 5)) is None


def test_a_concurrent_query_sees_the_maze_before_or_after_an_edit():
    cells = np.ones((150, 150), bool)
    cells[:, 75] = False
    doors, states, expected_sums = [(0, 75), (149, 75)], [[True, False], [False, True]], set()
    maze = gw.Maze(cells, 8)
    for state in states:
        maze.update_cells(doors, is_open=state)
        expected_sums.add(maze.distance((40, 0))[:, 76:].sum())

    def compute_sum(index):
        if index % 3 == 0:
            maze.update_cells(doors, is_open=states[index % 2])
        return maze.distance((40, 0))[:, 76:].sum()

    with ThreadPoolExecutor(4) as executor:
        assert set(executor.map(compute_sum, range(300))) == expected_sums


@pytest.mark.parametrize("values", [{"is_open": False}, {"cost": np.inf}])
def test_the_line_of_sight_and_the_field_of_view_follow_an_edit(values):
    maze = gw.Maze(np.ones((1, 6)), radius=1)
    assert maze.visible((0, 0), (0, 5))
    assert maze.compute_field_of_view((0, 0)).all()
    maze.update_cells((0, 3), **values)
    assert not maze.visible((0, 0), (0, 5))
    assert maze.compute_field_of_view((0, 0)).tolist() == [[True, True, False, False, False, False]]
