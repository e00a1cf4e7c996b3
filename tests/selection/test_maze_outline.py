"""An image's outline restricts a path only if that is unambiguous."""

import json

import numpy as np
import pytest
from PIL import Image

import gridwave as gw


@pytest.fixture
def building(run):
    """A building with a north and a south door, and an inner wall that makes the path between them long."""
    passable_mask = np.ones((100, 100), bool)
    passable_mask[30:70, 30:70] = False
    passable_mask[31:69, 31:69] = True
    passable_mask[[30, 69], 32:35] = True
    passable_mask[50, 31:66] = False
    Image.fromarray(passable_mask).save("building.png")
    return gw.read("building.png")


@pytest.mark.parametrize("option", ["", "--no-outside"])
def test_the_outline_never_blocks_a_line_of_sight(run, building, option):
    assert run(f"visible building.png --from 5,5 --to 95,5 {option}").stdout == "true\n"
    assert run(f"visible building.png --from 35,33 --to 5,33 {option}").stdout == "true\n"


def test_the_library_ignores_the_outline(building):
    path = gw.shortest_path(building, (5, 5), (95, 5))
    assert path.length == 90
    assert path == gw.Maze(building).shortest_path((5, 5), (95, 5))
    assert np.isfinite(gw.distance(building, (35, 33))).sum() == np.count_nonzero(building.values)


def test_an_endpoint_outside_needs_the_option_if_the_length_depends_on_it(run, building):
    command = "path building.png --from 5,33 --to 95,33"
    assert "--no-outside" in run(command, status=2).stderr
    with pytest.raises(gw.GridError, match="outside"):
        building.maze(start=(5, 33), goal=(95, 33))
    for option, outside, expected in ("--outside", True, 98), ("--no-outside", False, 156):
        assert run(f"{command} {option}").stdout == f"{expected}\n"
        assert gw.shortest_path(*building.maze(start=(5, 33), goal=(95, 33), outside=outside)).length == expected


@pytest.mark.parametrize(
    ("start", "goal", "expected"), [((5, 30), (5, 40), 10), ((5, 33), (40, 33), 35), ((30, 33), (69, 33), 105)]
)
def test_unambiguous_paths_need_no_option(run, building, start, goal, expected):
    assert run("path building.png --from {},{} --to {},{}".format(*start, *goal)).stdout == f"{expected}\n"
    assert gw.shortest_path(*building.maze(start=start, goal=goal)).length == expected


def test_detected_endpoints_stay_within_the_outline(run, building):
    assert run("path building.png").stdout == "103\n"
    field = json.loads(run("distance building.png --json").stdout)["distance"]
    assert (field[69][34], field[0][0]) == (103, None)


@pytest.mark.parametrize("point", ["5,33", "31,33"])
@pytest.mark.parametrize("command", ["distance building.png --from", "flow building.png --to"])
def test_a_field_from_an_explicit_source_needs_the_option(run, building, command, point):
    assert "--no-outside" in run(f"{command} {point}", status=2).stderr
    assert run(f"{command} {point} --outside").stdout != run(f"{command} {point} --no-outside").stdout


def test_a_field_that_the_outline_does_not_change_needs_no_option(run, building):
    run("distance building.png --from 5,33 --limit 10 -o field.npy")
    np.testing.assert_array_equal(np.load("field.npy"), gw.distance(building, (5, 33), 10))
