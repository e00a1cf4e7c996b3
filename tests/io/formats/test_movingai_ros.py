"""Moving AI and ROS maps."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gridwave as gw

MOVING_AI_MAP = "type octile\r\nheight 2\r\nwidth 3\r\nmap\r\n.GS\r\n@T.\r\n"
ROS_YAML = "image: map.png\nresolution: 5e-1\norigin: [1, 2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"


def test_moving_ai_letters_are_terrain(run):
    assert run("path --from 0,0 --to 1,2", MOVING_AI_MAP).stdout == "3\n"
    assert run("path --from 0,0 --to 1,2 --corners squeeze", MOVING_AI_MAP).stdout == "2.414214\n"
    assert run("count", MOVING_AI_MAP).stdout == "1\n"


def test_scenario_lengths_are_compared_with_the_file(run):
    Path("a.map").write_text(MOVING_AI_MAP)
    Path("a.scen").write_text("version 1.0\n0 old maps/a.map 3 2 0 0 2 1 3.00\n0\ta.map\t3\t2\t0\t0\t0\t1\t7\n")
    result = run("path a.map --scenarios a.scen")
    assert (result.stdout, result.stderr) == ("3\n-1\n", "1 of 2 lengths match the file's\n")
    Path("a.scen").write_text("version 1\n0 a.map 2 3 0 0 1 1 3\n")
    assert "line 2 is for a map 2 wide" in run("path a.map --scenarios a.scen", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("@T.", "@T", "line 6"), ("@T.", "", "height of 2"), ("@T", "@x", "'x'"), ("2", "two", "line 2")],
)
def test_invalid_moving_ai_map_is_rejected(run, old, new, cause):
    assert cause in run("count", MOVING_AI_MAP.replace(old, new), status=2).stderr


def write_ros_map(pixels, yaml_text=ROS_YAML):
    Image.fromarray(np.array(pixels, np.uint8)).save("map.png")
    Path("map.yaml").write_text(yaml_text)
    return gw.read("map.yaml")


@pytest.mark.parametrize(
    ("pixels", "yaml_text", "expected"),
    [
        ([[255, 204, 203, 0]], ROS_YAML, [1, 1, 0, 0]),
        ([[255, 52, 51, 0]], ROS_YAML.replace("negate: 0", "negate: true") + "mode: scale", [0, 0, 1, 1]),
        ([[0, 20, 21, 255]], ROS_YAML + "mode: raw", [1, 1, 0, 0]),
        ([[[255, 255], [255, 254], [255, 0], [0, 255]]], ROS_YAML, [1, 0, 0, 0]),
    ],
)
def test_ros_thresholds_select_free_cells(run, pixels, yaml_text, expected):
    assert np.asarray(write_ros_map(pixels, yaml_text)).tolist() == [expected]


def test_ros_frame_is_rotated_by_origin_yaw(run):
    frame = write_ros_map(
        [[255] * 3] * 2, ROS_YAML.replace("[1, 2, 0]", f"[0, 0, {math.pi / 2}]").replace("5e-1", "1")
    ).frame
    assert frame.to_metres((1, 0)).tolist() == [-0.5, 0.5]
    assert frame.to_cell(-1.5, 2.5) == (0, 2)


def test_ros_paths_are_in_metres(run):
    write_ros_map([[255, 255, 0], [255, 255, 255]])
    result = json.loads(run("path map.yaml --from 1.25,2.25 --to 1.75,2.75 --json").stdout)
    assert (result["length"], result["waypoints"]) == (math.sqrt(2) / 2, [[1.25, 2.25], [1.75, 2.75]])
    assert "(2.25, 2.75) m is on a wall" in run("path map.yaml --from 2.25,2.75 --to 1,2", status=2).stderr
    assert "outside the map" in run("path map.yaml --from 0,0 --to 1,2", status=2).stderr
    assert "is an input" in run("path map.yaml --from 1,2 --to 1,2 --picture map.png", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("map.png", "other.png", "no such image"),
        ("resolution", "res", '"resolution" is missing'),
        ("2, 0]", "2", "YAML"),
        ("0.2", "low", "'low'"),
    ],
)
def test_invalid_ros_map_is_rejected(run, old, new, cause):
    with pytest.raises(gw.GridError, match=cause):
        write_ros_map([[255]], ROS_YAML.replace(old, new))


def test_map_saver_grey_is_unknown_for_any_free_threshold(run):
    yaml_text = ROS_YAML.replace("0.2", "0.25").replace("2, 0]", "2, -nan]")
    grid = write_ros_map([[254, 205, 254, 0]], yaml_text)
    assert grid.maze().open_cells.tolist() == [[1, 0, 1, 0]]
    assert grid.maze(unknown="open").open_cells.tolist() == [[1, 1, 1, 0]]
    assert run("path map.yaml --from 1.2,2.2 --to 2.2,2.2").stdout == "-1\n"
    assert run("path map.yaml --from 1.2,2.2 --to 2.2,2.2 --unknown open").stdout == "1\n"
    assert np.asarray(write_ros_map([[254, 205, 230, 0]], yaml_text)).tolist() == [[1, 1, 1, 0]]


def test_path_from_water_stays_on_water_and_path_from_wall_is_unreachable(run):
    Path("a.map").write_text("type octile\nheight 2\nwidth 3\nmap\nWWW\n.T.\n")
    endpoints = ("0 0 2 0", "1 1 0 1", "0 1 2 1", "0 0 0 1")
    Path("a.scen").write_text("version 1\n" + "".join(f"0 a.map 3 2 {pair} 2\n" for pair in endpoints))
    assert run("path a.map --scenarios a.scen").stdout == "2\n-1\n-1\n-1\n"
    assert run("path a.map --from 0,0 --to 0,2").stdout == "2\n"
    assert "type tile" in run("count", MOVING_AI_MAP.replace("octile", "tile"), status=2).stderr


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_ros_thresholds_apply_to_copied_and_edited_values(run, dtype):
    grid = write_ros_map([[254, 254, 205, 0], [254, 254, 205, 0], [254, 254, 205, 0]])
    values = np.array(grid.values, dtype)
    np.testing.assert_array_equal(gw.Maze(grid.with_values(values)).open_cells, values == 254)
    values[0] = 30, 128, 250, 254  # occupied, unknown, free, free
    edited = grid.with_values(values)
    np.testing.assert_array_equal(gw.Maze(edited).open_cells, values >= 250)
    np.testing.assert_array_equal(edited.maze(unknown="open").open_cells, values > 30)
    np.testing.assert_array_equal(np.asarray(grid.with_unknown("open").with_values(values)), values > 30)


def test_results_on_a_ros_map_are_not_thresholded(run):
    grid = write_ros_map([[254, 254, 205, 0]])
    for result in np.array([[1, 0, 1, 0]], np.uint8), np.array([[True, False, True, False]]):
        np.testing.assert_array_equal(gw.Maze(grid.with_values(result)).open_cells, result != 0)


def test_edited_map_values_must_fit_the_map(run):
    grid = write_ros_map([[254, 254, 205, 0]])
    assert gw.Maze(grid.with_values([[254, np.nan, 205, 254]])).open_cells.tolist() == [[True, False, False, True]]
    with pytest.raises(gw.GridError, match="0 to 255"):
        grid.with_values([[254, 254, 205, -1]])


def test_moving_ai_terrain_applies_to_edited_values():
    grid = gw.parse(MOVING_AI_MAP)
    values = np.array(grid.values)
    values[0, 0] = ord("W")
    edited = grid.with_values(values)
    assert gw.Maze(edited).open_cells.tolist() == [[False, True, True], [False, False, True]]
    np.testing.assert_array_equal(edited.maze(start=(0, 0)).open_cells, values == ord("W"))
