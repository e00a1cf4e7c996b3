"""The path through a drawn or photographed maze never bypasses it through the margin."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from maze_drawings import draw_maze, make_hexagonal_tiling, make_polar_tiling, make_square_tiling
from PIL import Image, ImageDraw, ImageOps

import gridwave as gw
from gridwave.cli.app import app

MAZE_FACTORIES = {
    "square": lambda **options: draw_maze(make_square_tiling(), **options),
    "hexagonal": lambda **options: draw_maze(make_hexagonal_tiling(), scale=26, **options),
    "round": lambda **options: draw_maze(make_polar_tiling(), scale=18, has_arcs=True, **options),
}


@pytest.fixture(params=[(shape, seed) for shape in MAZE_FACTORIES for seed in (0, 1)], ids=str)
def maze(request):
    shape, seed = request.param
    return MAZE_FACTORIES[shape](seed=seed)


def format_point(point):
    return "{},{}".format(*point)


def solve_image(run, image, options="", name="maze.png"):
    image.save(name, quality=50)
    return json.loads(run(f"path {name} --json {options}").stdout)


def assert_follows_solution(path, waypoints, offset=0):
    """Assert that the path passes near each opening on the maze's unique solution."""
    openings, cells = np.array(waypoints[2:-2:2]) + offset, np.array(path["cells"])
    assert np.linalg.norm(openings[:, None] - cells, axis=2).min(axis=1).max() < 22
    assert np.linalg.norm(cells[[0, -1]] - np.array([waypoints[0], waypoints[-1]]) - offset, axis=1).max() < 45


def add_annotations(maze):
    image, (y, x) = maze.image.copy(), maze.waypoints[0]
    draw = ImageDraw.Draw(image)
    draw.text((10, 2), "Maze no. 7", "black", font_size=14)
    draw.line([(10, image.height - 8), (image.width - 10, image.height - 8)], "black", 2)
    draw.polygon([(x - 3, y - 9), (x + 3, y - 9), (x, y + 3)], "black")
    return image


def test_openings_are_the_default_endpoints(run, maze):
    path = solve_image(run, maze.image)
    assert_follows_solution(path, maze.waypoints)
    assert path["length"] <= maze.max_length
    assert gw.shortest_path(*gw.read("maze.png").maze()).length == path["length"]
    assert solve_image(run, ImageOps.invert(maze.image), "--wall light")["length"] == pytest.approx(
        path["length"], 0.02
    )


def test_captions_arrows_frames_and_noise_are_ignored(run, maze):
    assert_follows_solution(solve_image(run, add_annotations(maze)), maze.waypoints)
    assert_follows_solution(solve_image(run, maze.image, name="maze.jpg"), maze.waypoints)
    framed = ImageOps.expand(add_annotations(maze), 4, "black")
    assert_follows_solution(solve_image(run, framed), maze.waypoints, 4)
    assert_follows_solution(solve_image(run, ImageOps.expand(framed, 5, "white")), maze.waypoints, 9)


def test_endpoints_in_the_margin_connect_to_the_nearest_opening(run, maze):
    start, goal = np.add(maze.waypoints[0], (-15, 0)), np.add(maze.waypoints[-1], (15, 0))
    endpoint_options = f"--from {format_point(start)} --to {format_point(goal)}"
    path = solve_image(run, maze.image, endpoint_options + " --no-outside")
    assert_follows_solution(path, maze.waypoints)
    assert [path["start"], path["goal"]] == [start.tolist(), goal.tolist()]
    assert gw.shortest_path(*gw.read("maze.png").maze(start=start, goal=goal, outside=False)).length == path["length"]
    unrestricted = gw.shortest_path(np.asarray(maze.image.convert("L")) > 127, start, goal)
    assert solve_image(run, maze.image, endpoint_options + " --outside")["length"] == unrestricted.length


@pytest.mark.parametrize("name", ["maze.png", "maze.jpg", "maze.gif"])
@pytest.mark.parametrize(("top_colour", "bottom_colour", "order"), [("red", "darkgreen", -1), ("blue", "orange", 1)])
def test_markers_are_the_default_endpoints(run, maze, name, top_colour, bottom_colour, order):
    draw = ImageDraw.Draw(maze.image)
    draw.circle(maze.waypoints[1][::-1], 5, top_colour)
    draw.circle(maze.waypoints[-2][::-1], 5, bottom_colour)
    path = solve_image(run, maze.image, name=name)
    assert_follows_solution(path, maze.waypoints[::order])
    assert (
        np.abs(np.subtract([path["start"], path["goal"]], [maze.waypoints[1], maze.waypoints[-2]][::order])).max() <= 1
    )


@pytest.mark.parametrize("name", ["maze.png", "maze.jpg"])
def test_colours_select_the_endpoints(run, name):
    maze = MAZE_FACTORIES["square"]()
    for index, colour in (1, "#ff0000"), (5, "#00a000"), (-2, "#0000ff"):
        ImageDraw.Draw(maze.image).circle(maze.waypoints[index][::-1], 4, colour)
    assert_follows_solution(solve_image(run, maze.image, "--from '#0000ff' --to '#ff0000'", name), maze.waypoints[::-1])


@pytest.mark.parametrize("has_sharp_edge", [False, True])
def test_local_threshold_removes_a_shadow(run, maze, has_sharp_edge):
    luminance = np.asarray(maze.image.convert("L")) * 0.7 + 60
    position = np.linspace(0, 1, luminance.shape[1]) + np.linspace(0, 0.3, luminance.shape[0])[:, None]
    illumination = np.interp(position, [0.6, 0.63] if has_sharp_edge else [0, 1.3], [1, 0.3])
    photo = Image.fromarray(
        (luminance * illumination + np.random.default_rng(0).normal(0, 2, luminance.shape)).astype(np.uint8)
    )
    assert_follows_solution(solve_image(run, photo, "--threshold local", "photo.jpg"), maze.waypoints)
    endpoint_options = f"--from {format_point(maze.waypoints[1])} --to {format_point(maze.waypoints[-2])}"
    global_result = CliRunner().invoke(app, f"path photo.jpg {endpoint_options}")
    assert "--threshold local" in global_result.stderr or int(global_result.stdout) > 0


@pytest.mark.parametrize("surround_level", [30, 110])
def test_local_threshold_ignores_a_dark_surround(run, maze, surround_level):
    sheet = ImageOps.expand(maze.image.convert("L"), (45, 25, 20, 40), surround_level)
    illumination = np.linspace(1, 0.4, sheet.width)
    photo = Image.fromarray((sheet * illumination).astype(np.uint8))
    assert_follows_solution(solve_image(run, photo, "--threshold local", "photo.jpg"), maze.waypoints, (25, 45))


def test_a_radius_fits_through_the_openings(run, maze):
    assert_follows_solution(solve_image(run, maze.image, "--radius 2 --connectivity 8"), maze.waypoints)


def test_maze_constructor_keeps_all_light_cells_passable(tmp_path, maze):
    maze.image.save(tmp_path / "maze.png")
    expected = np.asarray(maze.image.convert("L")) > 127
    np.testing.assert_array_equal(gw.Maze(gw.read(tmp_path / "maze.png")).open_cells, expected)


def test_a_single_opening_is_reported_and_is_the_default_source(run):
    maze = MAZE_FACTORIES["round"](opening_count=1)
    maze.image.save("maze.png")
    assert "1 opening" in run("path maze.png", status=2).stderr
    run("distance maze.png -o field.npy")
    field = np.load("field.npy")
    assert field[0, 0] == np.inf
    assert field[maze.waypoints[1]] < 30 < field[maze.waypoints[-2]] <= maze.max_length


def render_rows(rows, scale=1):
    return Image.fromarray(np.kron([[cell != "#" for cell in row] for row in rows], np.ones((scale, scale), bool)))


@pytest.mark.parametrize(
    "rows",
    [
        [".........", ".#######.", ".#.....#.", ".#.....#.", ".#.....#.", ".###.###.", "........."],
        [".........", "....#....", "....#....", ".#######.", "....#....", "....#....", "........."],
        [".........", ".##...##.", ".##...##.", ".........", ".##...##.", ".##...##.", "........."],
        [".........", ".#######.", ".#######.", ".#######.", ".#######.", ".#######.", "........."],
    ],
    ids=["hut", "cross", "blocks", "block"],
)
@pytest.mark.parametrize("scale", [1, 6])
def test_obstacles_have_no_outline(run, rows, scale):
    image = render_rows(rows, scale)
    start, goal = (3 * scale, 0), (3 * scale, 8 * scale)
    expected = gw.shortest_path(np.asarray(image), start, goal).length
    assert solve_image(run, image, f"--from {format_point(start)} --to {format_point(goal)}")["length"] == expected
    assert "--from" in run("path maze.png", status=2).stderr


@pytest.mark.parametrize("density", [0.05, 0.2, 0.3, 0.38])
@pytest.mark.parametrize("margin", [0, 3])
def test_scattered_walls_have_no_outline(tmp_path, density, margin):
    for seed in range(10):
        passable_mask = np.pad(np.random.default_rng(seed).random((60, 80)) > density, margin, constant_values=True)
        passable_mask[0, 0] = passable_mask[-1, -1] = True
        Image.fromarray(passable_mask).save(tmp_path / "field.png")
        layout = gw.read(tmp_path / "field.png").maze(start=(0, 0), goal="end,end")
        assert np.array_equal(layout.open_cells, passable_mask)


def test_an_unsolvable_maze_has_no_path(run):
    rows = ["." * 11, ".#.#######.", ".#.......#.", ".#########.", ".#.......#.", ".#######.#.", "." * 11]
    assert solve_image(run, render_rows(rows, 4))["length"] is None
    assert "--outside" in run("path maze.png --from 0,9 --to 27,33 --no-outside").stderr


@pytest.mark.parametrize("margin", [1, 7])
def test_a_real_maze_with_a_margin(run, data, margin):
    assert (
        solve_image(run, ImageOps.expand(Image.open(data / "mazes/normal.png").convert("L"), margin, 255))["length"]
        == 308
    )


def test_images_with_known_lengths(run, data, monkeypatch):
    monkeypatch.chdir(data.parent / "cases/files")
    for case in json.loads((data.parent / "cases/puzzles.json").read_text(encoding="utf-8")):
        if not case["stdin"] or "-" in case["args"]:
            low, high = case.get("between") or [int(case["stdout"])] * 2
            assert low <= int(run(case["args"], case["stdin"]).stdout) <= high, case["name"]
