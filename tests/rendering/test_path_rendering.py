"""Rendering of paths and flow fields: cropping, relief, segments and arrows."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gridwave as gw
from gridwave.rendering.colours import GOAL, PATH, START


def read_pixels(name):
    return np.asarray(Image.open(name).convert("RGB"))


def find_columns(pixels, colour):
    return np.flatnonzero((pixels == colour).all(axis=2).any(axis=0))


@pytest.fixture
def ros_map(run):
    """A map with 10×20 known cells, of 200×200."""
    occupancy = np.full((200, 200), 205, np.uint8)
    occupancy[50:60, 100:120] = np.pad(np.full((8, 18), 254), 1)
    Image.fromarray(occupancy).save("room.pgm")
    Path("room.yaml").write_text(
        "image: room.pgm\nresolution: 1\norigin: [0, 0, 0]\nfree_thresh: 0.2\noccupied_thresh: 0.6"
    )
    return gw.read("room.yaml")


def test_a_map_is_cropped_to_its_known_space(run, ros_map):
    window, endpoints = (slice(47, 63), slice(97, 123)), np.array([(52, 102), (57, 117)])
    full_path, cropped_path = (
        gw.shortest_path(ros_map, *endpoints),
        gw.shortest_path(np.asarray(ros_map)[window], *endpoints - (47, 97), connectivity=8),
    )
    cropped_path.cells = full_path.cells - (47, 97)
    cropped_map = gw.Grid(ros_map.values[window], spacing=1, unit="m")
    assert gw.draw(ros_map, path=full_path) == gw.draw(cropped_map, path=cropped_path)
    output = run("distance room.yaml --from 105,145 --picture field.png --show").stdout
    assert len(output.splitlines()) == 16
    assert Image.open("field.png").width == gw.draw(ros_map).width


def test_a_path_through_unknown_space_is_not_cropped(ros_map):
    path = gw.shortest_path(np.ones(ros_map.shape), (190, 5), (52, 102))
    pixels = np.asarray(gw.draw(ros_map, path=path))[:-40]  # without the legend
    assert find_columns(pixels, START).max() < 60 < 400 < find_columns(pixels, GOAL).min()


@pytest.mark.parametrize(("options", "is_joined"), [("", True), ("--wrap", False)])
def test_a_long_segment_is_drawn_unless_it_wraps(run, options, is_joined):
    run(f"path --smooth --picture route.png {options}", "S" + "." * 30 + "G\n")
    pixels = read_pixels("route.png")
    assert (pixels.shape[1] // 2 in find_columns(pixels, PATH)) == is_joined


@pytest.mark.parametrize(("option", "sign"), [("--height", 1), ("--cost", -1)])
@pytest.mark.parametrize("last_symbol", [".", "#"])
def test_a_path_is_drawn_over_its_heights_or_costs(run, option, sign, last_symbol):
    np.save("values.npy", [[1] * 6, [1, 2, 3, 4, 5, 6]])
    run(f"path {option} values.npy --picture route.png", f"SG....\n.....{last_symbol}\n")
    grey_levels = read_pixels("route.png")[110, 46::64, 0][:6].astype(int)
    assert (sign * np.diff(grey_levels[:5]) > 0).all()
    assert grey_levels[:5].min() > 60
    assert (grey_levels[5] == 0) == (last_symbol == "#")


def test_arrows_point_to_the_goal(run):
    """An arrow's head has more pixels than its tail."""
    run("flow --picture flow.png", "G.......\n")
    cell = read_pixels("flow.png")[18:74, 14 + 64 + 4 : 14 + 128 - 4]
    is_arrow = (cell != cell[0, 0]).any(axis=2)
    assert is_arrow[:, :28].sum() > 1.5 * is_arrow[:, 28:].sum() > 0


def test_a_list_of_points_is_drawn_as_the_path_through_them():
    grid = np.ones((5, 6), bool)
    path = gw.shortest_path(grid, (0, 0), (4, 5))
    np.testing.assert_array_equal(gw.draw(grid, path=path.cells.tolist()), gw.draw(grid, path=path))


def test_draw_accepts_unsigned_distances_and_missing_labels():
    grid, values = np.ones((2, 3), bool), np.arange(6).reshape(2, 3)
    np.testing.assert_array_equal(gw.draw(grid, distance=values.astype(np.uint8)), gw.draw(grid, distance=values))
    labels = np.where(values > 0, values, np.nan)
    np.testing.assert_array_equal(gw.draw(grid, labels=labels), gw.draw(grid, labels=values))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("path", []),
        ("path", [(0, 0), (-1, 0)]),
        ("path", [(0.5, 1)]),
        ("path", "RRD"),
        ("path", np.ones((5, 6), bool)),
        ("labels", (np.ones((5, 6), int), 1)),
        ("caption", 3),
        ("caption", "two\nlines"),
        ("axis", "z"),
        ("index", 1.5),
    ],
)
def test_draw_names_an_invalid_argument(name, value):
    with pytest.raises(gw.GridError, match=name):
        gw.draw(np.ones((5, 6), bool), **{name: value})
