"""--cost-table, --speed, --grid-shape, --wall FILE, and the note on the corner rule."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from skimage.graph import MCP_Geometric

TANK = "S.BW..\n.BBW.B\n.WB.BT\n...WW.\n"
KNIGHT = "--connectivity 01010/10001/00000/10001/01010 --metric steps"
CORNER_TO_CORNER = "--from 0,0 --to end,end"


@pytest.mark.parametrize(
    ("options", "maze", "expected"),
    [
        ("--cost-table '.=1,B=2,W=inf'", TANK, "11"),
        ("--cost-table '. = 1, B = 2, W = Inf,'", TANK, "11"),
        ("--cost-table '.=1,B=2' --wall W", TANK, "11"),
        ("--cost-table '.=1,B=2,W=inf,T=5'", TANK, "15"),
        ("--cost-table 'E=1,B=2,S=inf,R=inf' --from Y --to T", "YBEB\nEERE\nSSTE\n", "8"),
        ("--cost-table '#=10,.=1'", "S#.G\n", "12"),
        ("--cost-table ' =2,,=3,==4,.=5'", "S ,=.G\n", "15"),
        ("--cost-table 0=1,1=10 --from 2 --to 3", "2 0 1 0 3\n", "13"),
        (f"--cost-table 0=1,1=10 --wall 7 {CORNER_TO_CORNER}", "0 7 0\n1 1 0\n", "21"),
    ],
)
def test_cost_table_replaces_the_wall_rules(run, options, maze, expected):
    assert run(f"path {options}", maze).stdout == f"{expected}\n"


def test_cost_table_applies_to_the_cost_layer(run):
    Path("terrain.txt").write_text("ggg\nmmg\n")
    assert run("path --cost terrain.txt --cost-table g=1,m=5", "S#.\n..G\n").stdout == "11\n"


def test_land_cover_costs_and_speeds_match_scikit_image(run):
    classes = np.random.default_rng(0).choice([0, 11, 21, 41], (20, 25), p=[0.05, 0.1, 0.45, 0.4]).astype(np.uint8)
    classes[0, 0] = 21
    profile = {"crs": "EPSG:32632", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 5_000_000)}
    speeds = np.select([classes == 21, classes == 41], [2, 0.25], 0)
    for name, values, no_data in (("cover.tif", classes, 0), ("speed.tif", speeds, None)):
        with rasterio.open(name, "w", "GTiff", 25, 20, 1, dtype=values.dtype, nodata=no_data, **profile) as raster:
            raster.write(values, 1)
    Path("costs.csv").write_text("code,name,cost\n11,water,inf\n21,field,0.5\n41,forest,4\n")
    expected = MCP_Geometric(np.select([classes == 21, classes == 41], [0.5, 4], -1)).find_costs([(0, 0)])[0] * 30
    for costs in ("cover.tif --cost-table costs.csv", "--cost cover.tif --cost-table costs.csv", "--speed speed.tif"):
        run(f"distance {costs} --cost-at both --corners squeeze --from 0,0 -o field.npy")
        np.testing.assert_allclose(np.load("field.npy"), expected, rtol=1e-9)
    assert "costs.csv" in run("distance cover.tif --cost-table costs.csv --from 0,0 -o costs.csv", status=2).stderr


def test_cost_table_takes_colours(run):
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 128, 0], [0, 0, 255], [0, 128, 0]]])).save("map.png")
    assert run("path map.png --cost-table '#008000=2,#0000ff=7' --from '#ff0000' --to 0,3").stdout == "11\n"
    assert "#0000ff" in run("path map.png --cost-table '#008000=2' --from '#ff0000' --to 0,3", status=2).stderr


def test_speed_follows_the_bright_cells(run):
    Image.fromarray(np.uint8([[200, 10, 200], [200, 200, 200]])).save("neurite.png")
    result = json.loads(run("path --speed neurite.png --from 0,0 --to 0,2 --json").stdout)
    assert (result["moves"], result["length"]) == ("DRRU", pytest.approx(4 / 200))


def test_markers_have_a_speed_of_one(run):
    Path("speeds.txt").write_text("S42E\n0000\n")
    assert run("path --speed speeds.txt").stdout == "1.750000\n"


def test_knight_crosses_an_empty_board(run):
    assert run(f"path --grid-shape 8,8 {CORNER_TO_CORNER} {KNIGHT}").stdout == "6\n"


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("walls.csv", "row,column\n0,1\n1,1\n", ""),
        ("walls.txt", "0,1\n1,1\n", ""),
        ("walls.txt", "0 1\n1 1\n", ""),
        ("walls.txt", "1,0\n1,1\n", "--xy"),
        ("walls.txt", "0 1 0 0\n0 1 0 0\n0 0 0 0\n", ""),
        ("walls.txt", ".#..\n.#..\n....\n", ""),
    ],
)
def test_walls_come_from_points_or_a_mask(run, name, text, options):
    Path(name).write_text(text)
    result = run(f"distance --grid-shape 3,4 --wall {name} --from 0,0 {options}")
    assert result.stdout == "0 -1 6 7\n1 -1 5 6\n2 3 4 5\n"


def test_wall_files_add_to_the_walls_of_the_maze(run):
    Path("rocks.txt").write_text("2,2\n")
    assert run("path --wall rocks.txt --one-based", "S#G\n...\n...\n").stdout == "6\n"
    assert (
        run("path --wall 1 --wall rocks.txt --one-based --from 1,1 --to 1,3", "0 1 0\n0 0 0\n0 0 0\n").stdout == "6\n"
    )
    assert "(2, 2) is on a wall" in run("path --wall rocks.txt --one-based --from 2,2", "S#G\n...\n", status=2).stderr


def test_empty_wall_mask_adds_no_wall(run):
    np.save("walls.npy", np.zeros((2, 3), bool))
    assert run(f"path --grid-shape 2,3 --wall walls.npy {CORNER_TO_CORNER}").stdout == "3\n"


@pytest.mark.parametrize(
    ("options", "maze", "names_corners"),
    [
        ("--connectivity 8", "S#\n#G\n", True),
        ("--connectivity 8 --corners graze", "S#\n#G\n", True),
        ("", "S#\n#G\n", False),
        ("--connectivity 8", "S#.\n.#G\n", False),
    ],
)
def test_no_route_note_names_the_corner_rule(run, options, maze, names_corners):
    result = run(f"path {options}", maze)
    assert (result.stdout, "--corners squeeze" in result.stderr) == ("-1\n", names_corners)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--cost-table .=1,B=2", "holds 'W', which --cost-table does not list"),
        ("--cost-table .=1,5,B=2", "'5,B=2'"),
        ("--cost-table .=1,B=-2", "non-negative"),
        ("--cost-table .=1,.=2", "both 1 and 2"),
        ("--cost-table brick=2", "one symbol"),
        ("--cost-table absent.csv", "absent.csv: No such file"),
        ("--wall absent.csv", "absent.csv: No such file"),
        ("--wall W --wall outside.txt", "outside.txt: --wall (9, 1) is outside"),
        ("--wall W --speed negative.txt", "--speed has the negative value -1"),
        ("--speed negative.txt --cost negative.txt", "excludes --cost"),
        ("maze.txt --grid-shape 2,2", "replaces the input file"),
        ("--grid-shape 9999999999,9999999999", "too large"),
        ("--grid-shape 3,3", "--from"),
    ],
)
def test_invalid_options_are_reported(run, options, expected_message):
    Path("outside.txt").write_text("9,1\n")
    np.savetxt("negative.txt", np.full((4, 6), -1))
    assert expected_message in run(f"path {options}", TANK, status=2).stderr
