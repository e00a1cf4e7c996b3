"""Reading slices, and writing paths, stacks and animations."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gridwave as gw

MAZE = np.array([[1, 1, 1], [0, 0, 1]], bool)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_slices_round_trip():
    volume = np.arange(24).reshape(2, 3, 4)
    np.save("volume.npy", volume)
    slices = gw.read_slices("volume.npy", each=1)
    assert [grid.slice_index for grid in slices] == [0, 1, 2]
    gw.write("doubled.npy", gw.stack_slices([grid.with_values(grid.values * 2) for grid in slices]))
    np.testing.assert_array_equal(np.load("doubled.npy"), volume * 2)


def test_an_aligned_file_is_sliced_alike_or_refused():
    np.save("volume.npy", np.ones((2, 3, 4)))
    np.save("plane.npy", np.ones((3, 4)))
    np.save("other.npy", np.ones((3, 5)))
    first = gw.read_slices("volume.npy", each=0)[0]
    assert len(gw.read_slices("volume.npy", like=first)) == 2
    assert len(gw.read_slices("plane.npy", like=first)) == 1
    with pytest.raises(gw.GridError, match="3×5"):
        gw.read_slices("other.npy", like=first)


def test_a_path_is_written_in_each_representation():
    path = gw.shortest_path(MAZE, (0, 0), (1, 2))
    gw.write("path.npy", path)
    gw.write("path.geojson", path)
    gw.write("path.png", path, grid=gw.Grid(MAZE))
    assert np.load("path.npy").tolist() == [[0, 0], [0, 1], [0, 2], [1, 2]]
    assert json.loads(Path("path.geojson").read_text())["features"][0]["properties"]["steps"] == 3
    np.testing.assert_array_equal(np.asarray(Image.open("path.png")) > 0, MAZE)
    with pytest.raises(gw.GridError, match="`grid`"):
        gw.write("path.tif", path)


def test_an_animation_needs_a_result():
    gw.save_animation("search.gif", MAZE, distance=gw.distance(MAZE, (0, 0)))
    with Image.open("search.gif") as animation:
        assert animation.n_frames > 3
    with pytest.raises(gw.GridError, match="`distance` or `labels`"):
        gw.save_animation("empty.gif", MAZE)


@pytest.mark.parametrize(("query_count", "expected_calls"), [(1999, 0), (2000, 1)])
def test_scenarios_are_prepared_by_their_count(monkeypatch, query_count, expected_calls):
    calls = []
    monkeypatch.setattr(gw.Maze, "prepare", lambda maze: calls.append(maze))
    Path("row.scen").write_text("version 1\n" + "0 row.map 3 1 0 0 2 0 2\n" * query_count)
    grid = gw.parse(["..."])
    assert gw.read_scenarios("row.scen", grid).solve(grid).tolist() == [2] * query_count
    assert len(calls) == expected_calls
