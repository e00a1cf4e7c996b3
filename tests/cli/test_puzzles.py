"""The table in docs/puzzles.md, and the rules for marks, endpoints, costs and cases behind it."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gridwave as gw

ROOT = Path(__file__).resolve().parents[2]
TABLE = re.findall(r"\| `(gridwave .*?)` \| (.*) \|", (ROOT / "docs/puzzles.md").read_text(encoding="utf-8"))
SNAKE = ".......\n######.\n.......\n.######\n.......\n"
TWO_MAZES = "1 3\nS.E\n2 4\nS#..\n...E\n"
TWO_GRIDS = "1 3\n1 0 1\n2 3\n1 1 0\n0 0 0\n"


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    directory = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("manual") / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        runpy.run_path("make_samples.py")
    return directory / "puzzles"


@pytest.mark.skipif(os.name != "posix", reason="the commands are written for a POSIX shell")
@pytest.mark.parametrize(("command", "expected"), TABLE)
def test_documented_command(examples, monkeypatch, command, expected):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    command = command.replace("\\|", "|")
    result = subprocess.run(command, shell=True, cwd=examples, input="", capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == re.findall("`(.*?)`", expected)


@pytest.mark.parametrize(
    ("command", "stdin", "stdout"),
    [
        ("path", "S...S.G\n", "2"),
        ("path --to E", "E...S.G\n", "4"),
        ("path --wall A", "AAA\nS.B\nE.A\n", "1"),
        ("path --wall W", "W-W\nW-W\n", "1"),
        ("path", "┌─┬─┐\n│S│E│\n│   │\n└───┘\n", "4"),
        ("path --wall X", "A.X\nX.B\n", "3"),
        ("path --from 0,0 --from 4,0 --to 2,0", SNAKE, "2"),
        ("path --from 1,: --to end,end", SNAKE, "15"),
        ("path --xy --from :,0 --to end,end", SNAKE, "16"),
        ("path --one-based --from 1,1 --to :,end", SNAKE, "6"),
        ("path --from (0,0) --to '[4, 6]'", SNAKE, "22"),
        ("path --from , --to :", '["..,.:"]', "2"),
        ("path --from 7 --to 8", "7..#\n#..8\n", "4"),
        ("path --from @ --to x --wall 1", "@ 0 1\n1 0 x\n", "3"),
        ("path", "S 0 1\n1 0 1\n0 0 E\n1 1 1\n", None),
        ("path --wall 0 --from 1 --to 2", "3 0 1\n3 0 3\n2 3 3\n", "4"),
        ("path --one-based", "2 3\nS..\n#.E\n1 1 2 3\n", "3"),
        ("path --cost -", "S19\n#11\n99E\n", "3"),
        ("path --cost - --wall z --from 0,0 --to 0,2", "aza\nbcd\n", "6"),
        ("path --cost - --from 0,0 --to end,end", "AB\nDC\n", "3"),
        ("path --cost - --from 0,0 --to end,end", "2\n1 2\n3 4\n3\n1 1 1\n9 9 1\n9 9 1\n0\n", "6\n4"),
        ("distance", "# ##\n#   \n####\n", "-1 0 -1 -1\n-1 1 2 3\n-1 -1 -1 -1"),
        ("distance --from :,0", "..\n#.\n", "0 1\n-1 2"),
        ("distance --layers", "S.\n#.\n\n#.\n..\n", "0 1\n-1 2\n\n-1 2\n4 3"),
        ("path --from 0,0,0 --to end,end,end", "1 1 2\n..\n2 1 2\n..\n..\n", "1\n2"),
        ("count --threshold local --of dark", "9 9 9 9 3 3 3 3\n9 4 9 9 3 3 1 3\n9 9 9 9 3 3 3 3\n", "2"),
        ("path", TWO_MAZES, "2\n4"),
        ("distance", TWO_MAZES, "0 1 2\n\n0 -1 4 5\n1 2 3 4"),
        ("label", TWO_GRIDS, "1 0 2\n\n1 1 0\n0 0 0"),
        ("keep --min-cells 2", TWO_GRIDS, "0 0 0\n\n1 1 0\n0 0 0"),
        ("flood --from 0,end", TWO_GRIDS, "0 0 1\n\n0 0 1\n1 1 1"),
        ("count --json", TWO_GRIDS, '{"count": 2, "shape": [1, 3]}\n{"count": 1, "shape": [2, 3]}'),
    ],
)
def test_command_output(run, command, stdin, stdout):
    assert run(command, stdin, 0 if stdout else 2).stdout == (stdout + "\n" if stdout else "")


@pytest.mark.parametrize(
    ("command", "stdin", "cause"),
    [
        ("path", "E..S..G\n", "--to"),
        ("path", "A.c.B\n", "'c'"),
        ("path --wall #", "#.###\n#@.k#\n###.#\n", "--from"),
        ("path --wall #", "A.c.B\n", "--from"),
        ("path --from @ --to b", "@.A.b\n", "--wall"),
        ("path --from x --to 0,0", SNAKE, "no cell"),
        ("path --from absent.png --to 0,0", SNAKE, "absent.png"),
        ("path --from 1,: --to 0,0", "..\n##\n", "wall"),
        ("path --from 1,1 --to 5,7", SNAKE, "--one-based"),
        ("path --one-based --from 0,0 --to 5,7", SNAKE, "(0, 0) is outside"),
        ("path --one-based --from 2,1 --to 5,7", SNAKE, "(2, 1) is on a wall"),
        ("path", "2 4\nS...\n#E..\n1 1 2 2\n", "--one-based"),
        ("path", "3 4\n####\n#..#\n####\n2 2 2 3\n", "--one-based"),
        ("path --cost - --from 0,0 --to 1,1", "1..\n234\n", "'.'"),
        ("path", TWO_MAZES + "1 2\nS.\n", "case 3"),
        ("label -o labels.npy", TWO_GRIDS, "2 cases"),
        ("path --picture route.png", TWO_MAZES, "2 cases"),
    ],
)
def test_errors_name_their_cause(run, command, stdin, cause):
    result = run(command, stdin, 2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_counting_from_one_holds_for_what_is_printed(run):
    found = json.loads(run("path --one-based --json -o route.csv", "S.\n#E\n").stdout)
    assert (found["start"], found["goal"], found["cells"]) == ([1, 1], [2, 2], [[1, 1], [1, 2], [2, 2]])
    assert Path("route.csv").read_text() == "row,column\n1,1\n1,2\n2,2\n"


def test_measure_counts_from_one(run):
    [row] = json.loads(run("measure --one-based --json", "0 1 1\n").stdout)
    assert (row["start_1"], row["stop_1"], row["centroid_1"]) == (2, 3, 2.5)


def test_tables_of_cases_gain_a_column(run):
    assert [row.split(",")[:2] for row in run("measure", TWO_GRIDS).stdout.split()] == [
        ["case", "label"],
        ["1", "1"],
        ["1", "2"],
        ["2", "1"],
    ]
    run("count -o counts.csv", TWO_GRIDS)
    assert Path("counts.csv").read_text() == "case,count\n1,2\n2,1\n"


def test_a_mask_file_gives_endpoints(run):
    goals = np.zeros((5, 7), bool)
    goals[1:3, :2] = True
    np.save("goals.npy", goals)
    Image.fromarray(goals).save("goals.png")
    assert {run(f"path --from 0,0 --to goals.{suffix}", SNAKE).stdout for suffix in ("npy", "png")} == {"13\n"}
    assert "5×7" in run("path --from 0,0 --to goals.npy", "...\n", 2).stderr
    assert "is an input" in run("distance --from goals.npy -o goals.npy", SNAKE, 2).stderr


def test_false_is_never_passable(run):
    np.save("maze.npy", np.array([[False, False], [True, True]]))
    assert "on a wall" in run("path maze.npy --from 0,0 --to 0,1", status=2).stderr
    assert run("path maze.npy --from 1,0 --to 1,1").stdout == "1\n"


@pytest.mark.parametrize(
    ("text", "options", "length"),
    [
        ("......G\n######.\n..S....\n.######\nG.....G\n", {}, 4),
        ("#  ##\n#   #\n##  #\n", {}, 2),
        (SNAKE, {"start": ":,0", "goal": ":,end"}, 6),
        (SNAKE, {"start": [(0, 0), (4, 0)], "goal": (2, 0)}, 2),
        (SNAKE + "1 1 5 7\n", {"one_based": True}, 22),
        (["@.#", "#.x"], {"start": "@", "goal": "x"}, 3),
        ([[0, 1], [0, 0]], {"wall": 1, "start": (0, 0), "goal": (1, 1)}, 2),
        (["2 3\n", "S.#\n", "#.E\n"], {}, 3),
    ],
)
def test_the_library_has_the_same_rules(text, options, length):
    assert gw.shortest_path(*gw.parse(text).maze(**options)).length == length


def test_the_library_reads_open_files_and_names_several_cases(tmp_path):
    (tmp_path / "maze.txt").write_bytes(b"\xef\xbb\xbfS.\r\n#E\r\n")
    with open(tmp_path / "maze.txt", encoding="utf-8", newline="") as stream:
        assert gw.shortest_path(*gw.read(stream).maze()).moves == "RD"
    with pytest.raises(gw.GridError, match="2 cases"):
        gw.parse(TWO_GRIDS)
