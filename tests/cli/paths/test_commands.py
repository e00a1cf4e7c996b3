"""Slopes, turns, one-way cells, smoothing, `flow` and `visible` on the command line."""

import json
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from PIL import Image
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from skimage.graph import MCP_Geometric

import gridwave as gw
from gridwave.cli.app import app

ARROWS = "--one-way '>=R' --one-way '<=L' --one-way '^=U' --one-way v=D"
HIKE = "--height dem.tif --effort hiking --connectivity 8 --corners squeeze --map"
HUT, INN = "1045,8925", "2100,8200"  # in the cells (2, 1) and (26, 36)


def run_json(run, command, stdin=None):
    return json.loads(run(f"{command} --json", stdin).stdout)


def build_graph(is_open, weigh, corners="squeeze"):
    """For SciPy: `weigh` takes the two ends of all moves in one direction, as indices, and their length in cells."""
    padded, cells, parts = np.pad(is_open, 1), np.argwhere(is_open), []
    for move in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        box = [move] if corners == "squeeze" else [move, (move[0], 0), (0, move[1])]
        tails = cells[np.all([padded[tuple((cells + 1 + step).T)] for step in box], axis=0)]
        ends = tuple(tails.T), tuple((tails + move).T)
        weights = np.broadcast_to(weigh(*ends, np.hypot(*move)), len(tails))
        parts.append([weights, *(np.ravel_multi_index(end, is_open.shape) for end in ends)])
    weights, tails, heads = map(np.concatenate, zip(*parts, strict=True))
    return coo_array((weights, (tails, heads)), (is_open.size,) * 2).tocsr()


@pytest.fixture
def walks(run):
    """Writes a model of heights with a hole, and gives the seconds between its cells by Tobler's function."""
    heights = ndimage.gaussian_filter(np.random.default_rng(0).normal(500, 300, (30, 40)), 3).astype(np.int16)
    heights[10:18, 15:20] = -1
    profile = {"crs": "EPSG:32632", "transform": rasterio.Affine(30, 0, 1000, 0, -30, 9000), "nodata": -1}
    with rasterio.open("dem.tif", "w", "GTiff", 40, 30, 1, dtype="int16", **profile) as raster:
        raster.write(heights, 1)

    def seconds(tails, heads, length):
        slope = (heights[heads] - heights[tails]) / (30 * length)
        return 30 * length / (6 / 3.6 * np.exp(-3.5 * np.abs(slope + 0.05)))

    return csgraph.dijkstra(build_graph(heights >= 0, seconds)).reshape(30, 40, 30, 40)


@pytest.mark.parametrize(
    ("command", "stdin", "stdout"),
    [
        ("path --closest --from 0,0", "#..G\n", "2"),
        ("path --turn-cost 0.01 --from 0,0 --to end,end", "......\n" * 6, "10.010000"),
        ("path --turn-cost 2 --facing l", "S.G\n", "6"),
        ("path --turn-cost 2 --facing 1,0", "S.G\n...\n", "4"),
        ("distance --turn-cost 5", "S.\n..\n", "0 1\n1 7"),
        (f"path {ARROWS}", "S<G\n...\n", "4"),
        (f"path {ARROWS}", "A<B\nv..\n>..\n", "6"),
        (f"path {ARROWS}", "#.##\n#>>.\n####\n", "3"),
        (f"path {ARROWS} --from 0,1 --to 0,2", "v<<<\n>>>^\n", "7"),
        (f"distance {ARROWS} --from 0,2", ".>.\n", "-1 1 0"),
        (f"distance {ARROWS} --from 0,2 --inward", ".>.\n", "2 1 0"),
        ("distance --one-way +=LD --one-way +=U --from +", "...\n.+.\n", "2 1 2\n1 0 3"),
        ("path --one-way ==R", "S=G\n", "2"),
        ("path --one-way E=R --one-way S=D --from 0,0 --to 1,1", "ES\n..\n", "2"),
        ("path --one-way /=-1,1 --connectivity 8 --metric steps --from / --to 1,1", "..\n/.\n", "2"),
        ("path --one-way 2=L --wall 1 --from 0,0 --to 0,2", "0 2 0\n0 1 0\n0 0 0\n", "6"),
        ("path --one-way 0,:=L --from 0,0 --to 0,1", "..\n..\n", "-1"),
        ("path --height - --from 0,0 --to 0,1 --spacing 3", "0,4,4\n", "5"),
        ("path --height - --max-climb 1 --metric steps --from 0,0 --to 0,2", "032\n012\n", "4"),
        ("path --height - --max-climb 25 --metric steps", "SE\n", None),
        ("path --height - --max-climb 24 --metric steps", "SEb\n", "-1"),
        ("path --height - --cost - --from 0,0 --to 0,1 --spacing 3", "0,4,4\n", "20"),
        ("path --cost - --cost-at both --from 0,0 --to 0,2", "1 3 7\n", "7"),
        ("path --smooth", "S....\n.....\n.....\n....G\n", "5"),
        ("path --smooth --show", "S...\n...G\n", "[0][1] 2  3 \n 1  2 [3][4]\n3.162278"),
        ("distance --from A --from B --initial 0,2", "A...B\n", "0 1 2 3 2"),
        ("distance --from 0,: --from 0,1 --initial 5,1", "...\n", "2 1 2"),
        ("distance --initial 2", "S..\n", "2 3 4"),
        ("flow", ".#..G\n", ".#→→G"),
        ("flow --connectivity 8", "...\n.G.\n...\n", "↘↓↙\n→G←\n↗↑↖"),
        ("flow --to A --to B --initial 0,9", "A..B\n", "G←←←"),
        (f"flow {ARROWS}", ".<G\n", "..G"),
        ("flow", "#.##\n#...\n####\n", "#↓##\n#→→G\n####"),
        ("flow --connectivity 10001 --to 0,0", "...\n", None),
        ("flow --connectivity 00000/10001/00000 --one-based", "G..\n", "row,column,move_row,move_column\n1,3,0,-2"),
        ("visible --to 1,3 --to 0,3 --to 0,1", "S.#.\n....\n", "false\nfalse\ntrue"),
        ("visible --from 1,0 --from 0,0 --to 1,3 --to 0,3", "..#.\n....\n", "true\nfalse"),
        ("visible --to G", "S#\n#G\n", "false"),
        ("visible --to G --corners squeeze", "S#\n#G\n", "true"),
        ("visible", "S.#.S#.\n", "1 1 0 1 1 0 0"),
    ],
)
def test_command_output(run, command, stdin, stdout):
    assert run(command, stdin, 0 if stdout else 2).stdout == (stdout + "\n" if stdout else "")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("path --effort hiking", "--height"),
        ("distance --max-climb 0", "--height"),
        ("path --smooth --turn-cost 1", "--smooth"),
        ("path --one-way '<'", "'>=R'"),
        ("path --one-way .=north", "'>=R'"),
        ("path --one-way .=1,1", "--connectivity"),
        ("path --facing RD", "--facing"),
        ("path --map --from 0,0", "--map"),
        ("distance --initial -1", "unreached"),
        ("distance --initial -1 -o field.csv", "unreached"),
        ("distance --initial -1 -o field.asc", "unreached"),
        ("distance --initial 1,2", "one for each --from"),
        ("distance --initial absent.npy", "absent.npy"),
        ("flow --to 0,3", "the goal (0, 3) is on a wall"),
        ("flow --turn-cost 1", "--turn-cost"),
        ("visible --picture view.gif", ".png"),
    ],
)
def test_errors_name_their_cause(run, command, cause):
    result = run(command, "S.G#\n", 2)
    assert cause in result.stderr
    assert not result.stdout
    assert not list(Path().iterdir())


@pytest.mark.parametrize("target", ["-o", "--picture"])
@pytest.mark.parametrize(
    "command",
    [
        "path --height layer.png",
        "path --one-way layer.png=R",
        "distance --initial layer.png",
        "distance --cost layer.png",
        "visible --from layer.png",
    ],
)
def test_no_input_is_overwritten(run, command, target):
    Image.fromarray(np.array([[255, 0, 0]], np.uint8)).save("layer.png")
    before = Path("layer.png").read_bytes()
    assert "is an input" in run(f"{command} {target} layer.png", "S.G\n", 2).stderr
    assert Path("layer.png").read_bytes() == before


def test_hiking_time_matches_scipy(run, walks):
    there = run_json(run, f"path {HIKE} --from {HUT} --to {INN} -o walk.geojson")
    back = run(f"path {HIKE} --from {INN} --to {HUT}")
    assert (there["length"], there["unit"]) == (pytest.approx(walks[2, 1, 26, 36]), "s")
    assert float(back.stdout) == pytest.approx(walks[26, 36, 2, 1]) != there["length"]
    assert "seconds" in back.stderr
    written = Path("walk.geojson").read_text()
    [line], [feature] = shapely.from_geojson(written).geoms, json.loads(written)["features"]
    assert shapely.get_coordinates(line).tolist() == there["waypoints"]
    assert line.length < feature["properties"]["travelled"] == there["travelled"] < 1.2 * line.length
    assert "32632" in written


@pytest.mark.parametrize("inward", [False, True])
def test_an_isochrone_matches_scipy(run, walks, inward):
    command = f"distance {HIKE} --from {HUT} --limit 700{' --inward' * inward} -o "
    times = walks[:, :, 2, 1] if inward else walks[2, 1]
    run(command + "area.geojson")
    assert shapely.from_geojson(Path("area.geojson").read_text()).area == 900 * np.count_nonzero(times <= 700)
    run(command + "times.tif")
    with rasterio.open("times.tif") as raster:
        np.testing.assert_allclose(raster.read(1)[times <= 700], times[times <= 700], rtol=1e-6)


def test_a_wall_mask_adopts_the_georeferencing_of_the_heights(run, walks):
    np.save("passable.npy", np.ones((30, 40), bool))
    run(f"distance passable.npy {HIKE} --from {HUT} -o times.tif")
    with rasterio.open("times.tif") as raster:
        assert (raster.crs.to_epsg(), raster.res) == (32632, (30, 30))
        assert raster.read(1)[26, 36] == pytest.approx(walks[2, 1, 26, 36])


def test_only_a_length_is_in_metres(run, walks):
    command = "path --height dem.tif --from 0,0 --to 5,5"
    units = [run_json(run, f"{command} {more}").get("unit") for more in ("", "--cost dem.tif", "--turn-cost 1")]
    assert units == ["m", None, None]
    assert "--map" in run(f"path --height dem.tif --from {HUT} --to {INN}", status=2).stderr
    assert "(1465, 8685) m is on a wall, or has no height" in run(f"distance {HIKE} --from 1465,8685", status=2).stderr


def test_the_mean_of_two_costs_equals_scikit_images(run):
    np.save("cost.npy", cost := np.random.default_rng(1).uniform(1, 9, (20, 30)))
    run("distance --cost cost.npy --cost-at both --connectivity 8 --from 3,4 -o field.npy")
    np.testing.assert_allclose(np.load("field.npy"), MCP_Geometric(cost).find_costs([(3, 4)])[0])


def test_a_file_of_initial_values_gives_the_sources(run):
    np.save("initial.npy", [[np.nan, -2, np.inf, 0, 7]])
    assert run_json(run, "distance --initial initial.npy --picture field.png", "....#\n")["distance"] == [
        [-1, -2, -1, 0, None]
    ]
    assert run("flow --initial initial.npy", "....#\n").stdout == "→G←G#\n"
    assert run("distance --initial initial.npy --from 0,3", "....#\n").stdout == "3 2 1 0 -1\n"


def test_flow_and_visible_equal_the_librarys(run):
    passable = np.random.default_rng(2).random((6, 7, 8)) < 0.8
    passable[0, 0, 0] = True
    np.save("passable.npy", passable)
    maze = gw.Maze(passable)
    run("flow passable.npy --to 0,0,0 -o flow.npy")
    assert np.load("flow.npy").tolist() == run_json(run, "flow passable.npy --to 0,0,0")["flow"]
    np.testing.assert_array_equal(np.load("flow.npy"), maze.flow((0, 0, 0)))
    seen = maze.visible((0, 0, 0), np.argwhere(np.ones_like(passable))).tolist()
    assert np.ravel(run_json(run, "visible passable.npy --from 0,0,0")["visible"]).tolist() == seen
    assert [row["visible"] for row in run_json(run, "visible passable.npy --from 0,0,0 --to :,:,:")] == seen


def test_a_start_on_a_wall_is_reported(run):
    result = run("path --closest --from 0,0 --json --picture route.gif", "#..G\n")
    assert json.loads(result.stdout)["start"] == [0, 1]
    assert "(0, 0) is on a wall; the route starts at (0, 1)" in result.stderr


def test_the_mask_of_a_smooth_route_is_unbroken(run):
    run("path --smooth --wrap-axis 1 -o route.png", "..S....#......\n.......#......\n.......#....G.\n")
    mask = np.asarray(Image.open("route.png")) > 0
    assert np.argwhere(mask).tolist() == [[0, 2], [1, 0], [1, 1], [2, 12], [2, 13]]


@pytest.mark.parametrize("name", ["tb3_sandbox", "depot"])
def test_a_robot_on_a_real_map(run, data, name):
    grid = gw.read(data / f"ros/{name}.yaml")
    room = ndimage.distance_transform_edt(np.asarray(grid), grid.spacing)
    fits = room > 0.2 + 1e-9
    start = tuple(np.argwhere(room == room.max())[0])
    graph = build_graph(fits, lambda tails, heads, length: length * grid.spacing[0], "avoid")
    field = csgraph.dijkstra(graph, indices=np.ravel_multi_index(start, grid.shape)).reshape(grid.shape)
    goal = np.unravel_index(np.argmax(np.where(field < np.inf, field, 0)), grid.shape)
    ends = " ".join(
        "{} {},{}".format(flag, *grid.frame.to_map(end)) for flag, end in (("--from", start), ("--to", goal))
    )
    command = f"path {data}/ros/{name}.yaml {ends} --radius 0.2"
    assert run_json(run, command)["length"] == pytest.approx(field[goal])
    smooth = run_json(run, f"{command} --smooth")
    assert smooth["length"] == pytest.approx(shapely.LineString(smooth["waypoints"]).length)
    assert smooth["length"] < field[goal]
    walls = shapely.multipoints(grid.frame.to_map(np.argwhere(room == 0)))
    assert all(walls.distance(shapely.LineString(leg)) > 0.15 for leg in pairwise(smooth["waypoints"]))


@pytest.mark.parametrize(("encoding", "expected"), [("cp1252", "3v1\n>G<\n9^7\n"), ("utf-8", "↘↓↙\n→G←\n↗↑↖\n")])
def test_flow_prints_arrows_that_the_terminal_can_encode(encoding, expected):
    result = CliRunner(charset=encoding).invoke(app, "flow --to 1,1 --connectivity 8", "...\n...\n...\n")
    assert result.stdout == expected
