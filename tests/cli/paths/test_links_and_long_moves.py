"""--link, and --connectivity 16 and 32."""

import json
import math
from pathlib import Path

import pytest

PORTALS = "S.O#...\n...#O.G\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--link O O 1", "5"),
        ("--link O O 1 --link O O 7", "5"),
        ("--link O O 1 --cost-table '.=2,#=inf'", "7"),
        ("--wall '#' --link 0,2 1,4 10", "14"),
        ("--wall '#' --link 1,4 0,2 10", "-1"),
        ("--wall '#' --link 3,1 5,2 10 --xy --one-based", "14"),
        ("--wall '#' --link S :,end 3", "3"),
        ("--wall '#' --link S 0,3 0 --link 0,3 G 0", "-1"),
    ],
)
def test_links_join_the_named_cells(run, options, expected):
    assert run(f"path {options}", PORTALS).stdout == f"{expected}\n"


def test_link_ends_come_from_a_file(run):
    Path("ports.csv").write_text("row,column\n1,3\n2,5\n")
    assert run("path --wall '#' --link ports.csv ports.csv 2 --one-based", PORTALS).stdout == "6\n"


def test_links_apply_to_fields_and_matrices(run):
    assert run("distance --link a b 5", "Sa#b.\n").stdout == "0 1 -1 6 7\n"
    assert run("nearest --link a b 5", "Sa#b.\n").stdout == "0 0 -1 0 0\n"
    assert run("distance-matrix --link a b 5 --from a --from b", ".a#b.\n").stdout == "0 5\n-1 0\n"


def test_a_path_with_a_link_is_written_and_drawn(run):
    result = json.loads(run("path --link O O 1 --json --show --picture path.png -o path.csv", PORTALS).stdout)
    assert (result["steps"], result["travelled"], result["cells"][2:4]) == (5, 4, [[0, 2], [1, 4]])


@pytest.mark.parametrize(("connectivity", "goal"), [(16, (2, 4)), (32, (2, 6))])
def test_long_moves_follow_the_straight_line(run, connectivity, goal):
    command = f"path --grid-shape 3,7 --from 0,0 --to {goal[0]},{goal[1]} --connectivity {connectivity} --json"
    assert json.loads(run(command).stdout)["length"] == pytest.approx(math.hypot(*goal))


def test_long_moves_average_the_costs_by_default(run):
    Path("costs.txt").write_text("1 3\n9 9\n")
    command = "path --cost costs.txt --from 0,0 --to 0,1 --connectivity"
    assert [run(f"{command} {connectivity}").stdout for connectivity in (8, 16, 32)] == ["3\n", "2\n", "2\n"]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--link O O -1", "non-negative"),
        ("--link O 9,9 1", "--link (9, 9) is outside"),
        ("--link O X 1", "no cell has that value"),
        ("--link O O 1 --smooth", "--link"),
        ("--wall '#' --connectivity 16 --cost-at entry", "--cost-at"),
        ("--wall '#' --connectivity 16 --one-way O=R", "--one-way"),
    ],
)
def test_invalid_options_are_reported(run, options, expected_message):
    assert expected_message in run(f"path {options}", PORTALS, status=2).stderr
