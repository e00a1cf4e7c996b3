"""Pickles of Maze and Path, from this release and from earlier ones."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridwave as gw


def test_pickles_from_release_0_1_2_load():
    """The expected values are the results of that release."""
    *mazes, path = pickle.loads(Path(__file__).with_name("mazes-0.1.2.pickle").read_bytes())
    assert [maze.shortest_path((2, 0), (2, 5)).length for maze in mazes] == pytest.approx([9, 7.242640687119, 6, 7.5])
    totals = [maze.distance((6, 0))[maze.open_cells].sum() for maze in mazes]
    assert totals == pytest.approx([213, 181.367532368147, 357.898593817480, 123.5])
    assert [maze.open_cells.sum() for maze in mazes] == [39, 39, 39, 31]
    assert (path.moves, path.travelled, path.waypoints) == ("UURRRRRDD", 9, None)


def test_pickles_from_release_0_2_0_load():
    """Hiking with a frame, turn costs, one-way cells, a radius, a hierarchy, max_climb and knight moves."""
    *mazes, path = pickle.loads(Path(__file__).with_name("mazes-0.2.0.pickle").read_bytes())
    *paths, knight_path = (maze.shortest_path((2, 0), (2, 5)) for maze in mazes)
    assert knight_path is None  # corners="avoid" forbids the moves across the wall
    expected_lengths = [188.891760454746, 360, 157.811814511278, 11.708203932499, 7.242640687119, 9]
    assert [path.length for path in paths] == pytest.approx(expected_lengths)
    totals = [np.ma.masked_invalid(maze.distance((6, 0))).sum() for maze in mazes]
    expected_totals = [4602.0247771376, 7155, 2423.8740437138, 219.60990336999, 184.59797974644, 201, 125.21980673999]
    assert totals == pytest.approx(expected_totals)
    for georeferenced_path in (path, *paths[:2]):
        assert georeferenced_path.waypoints[-1].tolist() == [500165, 4999925]
    assert [path.travelled, paths[0].travelled] == pytest.approx([217.825389326549] * 2)


def test_pickles_from_release_0_3_0_load():
    """A link, 16 neighbours, a geographic CRS, landmarks, and a radius that can be edited."""
    *mazes, path = pickle.loads(Path(__file__).with_name("mazes-0.3.0.pickle").read_bytes())
    paths = [maze.shortest_path((2, 0), (2, 5)) for maze in mazes]
    expected_lengths = [2.5, 21.036631057246, 573487.62455795, 21.156854249492, 15]
    assert [path.length for path in paths] == pytest.approx(expected_lengths)
    totals = [np.ma.masked_invalid(maze.distance((6, 0))).sum() for maze in mazes]
    assert totals == pytest.approx([184.5, 497.27238841694, 16253082.055714, 523.20205614730, 197])
    assert paths[2].waypoints[-1].tolist() == [15.5, 62.5]
    assert (path.steps, path.travelled) == (3, 2)
    mazes[-1].update_cells([(1, 3), (2, 3), (3, 3)], is_open=True)
    assert mazes[-1].shortest_path((2, 0), (2, 5)).length == 5


def test_new_pickles_hold_only_plain_data():
    """A pickle must not depend on private classes or on optional dependencies, such as rasterio for a CRS."""
    *mazes, path = pickle.loads(Path(__file__).with_name("mazes-0.2.0.pickle").read_bytes())
    for value in (*mazes, path):
        data = pickle.dumps(value)
        assert data.count(b"gridwave") == 1
        assert b"gridwave." not in data
        assert b"rasterio" not in data
    restored_path, restored_maze = pickle.loads(pickle.dumps((path, mazes[0])))
    assert (restored_path, restored_path.travelled) == (path, path.travelled)
    assert_array_equal(restored_path.waypoints, path.waypoints)
    assert_array_equal(restored_maze.shortest_path((2, 0), (2, 5)).waypoints[-1], path.waypoints[-1])


def test_a_pickled_path_keeps_its_wrap_and_spacing():
    path = pickle.loads(pickle.dumps(gw.shortest_path(np.ones((3, 5)), (0, 0), (0, 4), wrap=True, spacing=(1, 2))))
    assert (path.moves, path.travelled) == ("L", 2)
