"""The passable mask of a text maze, in the library and on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

import gridwave as gw

ZERO_PASSABLE_MAZE = "0 1 0\n0 1 0\n0 0 0\n"
WATER_MAP = "type octile\nheight 3\nwidth 4\nmap\nWWW.\nG.W.\n.SWW\n"
BLOCKED_START = "[[1,0,0],[1,1,0],[1,1,1]]"


@pytest.mark.parametrize(
    ("start", "goal", "length"), [((0, 0), (2, 3), 5), ((0, 0), (1, 0), None), ((1, 0), (1, 1), 1)]
)
def test_the_start_selects_land_or_water(run, start, goal, length):
    path = gw.shortest_path(*gw.parse(WATER_MAP).maze(start=start, goal=goal))
    assert (path and path.length) == length
    command = "path --from {},{} --to {},{} --json".format(*start, *goal)
    assert json.loads(run(command, WATER_MAP).stdout)["length"] == length


@pytest.mark.parametrize("text", [ZERO_PASSABLE_MAZE, f"3 3\n{ZERO_PASSABLE_MAZE}0 0 0 2\n", "2 1 2\n2 1 2\n2 2 2\n"])
def test_nonzero_is_passable_in_the_library(text):
    grid = gw.parse(text)
    np.testing.assert_array_equal(gw.Maze(grid).open_cells, grid.values != 0)
    np.testing.assert_array_equal(np.isfinite(gw.distance(grid, (0, 1))), grid.values != 0)


@pytest.mark.parametrize(
    "command",
    ["path --from 0,0 --to 2,2", "distance --from 0,0", "flow --to 0,0", "visible --from 0,0 --to 2,2"],
)
def test_explicit_endpoints_do_not_imply_the_walls(run, command):
    assert "--wall" in run(command, BLOCKED_START, status=2).stderr


def test_the_coordinate_line_implies_the_walls(run):
    text = f"3 3\n{ZERO_PASSABLE_MAZE}0 0 0 2\n"
    assert gw.shortest_path(*gw.parse(text).maze()).length == 6
    assert run("path --from 1,0 --to 1,2", text).stdout == "4\n"
    assert "on a wall" in run("path --from 0,1 --to 1,1", text, status=2).stderr


def test_all_cases_must_imply_the_same_walls(run):
    first_case = f"3 3\n{ZERO_PASSABLE_MAZE}0 0 0 2\n"
    assert run("path", first_case * 2).stdout == "6\n6\n"
    text = f"{first_case}3 3\n1 0 0\n1 1 0\n1 1 1\n0 0 2 2\n"
    assert "1 in case 2" in run("path", text, status=2).stderr
    assert run("path --wall 1", text).stdout == "6\n-1\n"


@pytest.mark.parametrize("options", ["", "--show", "--picture route.png", "--picture route.gif", "-o route.csv"])
def test_a_start_on_an_explicit_wall_has_no_path(run, options):
    result = run(f"path --from 0,0 --to 0,2 --wall 1 {options}", BLOCKED_START)
    assert result.stdout.splitlines()[-1] == "-1"
    assert "the start (0, 0) is on a wall" in result.stderr


def test_json_reports_a_start_on_a_wall(run):
    summary = json.loads(run("path --from 0,0 --to end,end --wall 1 --json", BLOCKED_START).stdout)
    assert (summary["length"], summary["start"], summary["goal"]) == (None, [0, 0], [2, 2])


def test_a_grid_passed_as_cost_has_no_walls():
    grid = gw.parse("1 2 1\n1 2 1\n1 1 1\n")
    assert gw.shortest_path(grid, (0, 0), (0, 2), cost=grid).length == 3


def test_zero_is_a_wall_in_derived_and_parsed_grids():
    grid = gw.parse(ZERO_PASSABLE_MAZE)
    for cells, goal in (grid.with_values(np.eye(3, dtype=np.int32)), (0, 2)), (grid, (0, 1)):
        with pytest.raises(gw.GridError, match="on a wall"):
            gw.shortest_path(cells, (1, 0), goal)


def test_flood_on_a_map_includes_all_passable_terrain(run):
    Path("lake.map").write_text(WATER_MAP)
    mask = gw.flood(gw.read("lake.map"), (1, 0))
    assert mask.sum() == 4
    np.testing.assert_array_equal(json.loads(run("flood lake.map --from 1,0 --json").stdout)["mask"], mask)
