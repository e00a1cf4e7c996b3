"""What each command prints and writes."""

import csv
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import gridwave as gw
from gridwave.cli.app import app

BLOCKS = "3 3 0 5\n0 0 0 5\n7 0 0 5\n"
RING = "#####\n#.#x#\n#####\n"
MAZE = "S.#\n#..\n.#G\n"


@pytest.mark.parametrize(
    ("command", "stdin", "stdout"),
    [
        ("label", BLOCKS, "1 1 0 2\n0 0 0 2\n3 0 0 2\n"),
        ("count --wrap-axis 1", BLOCKS, "1\n"),
        ("count --wrap --by-value", BLOCKS, "3\n"),
        ("count --by-value --background none", BLOCKS, "4\n"),
        ("count --min-cells 2 --max-cells 2", BLOCKS, "1\n"),
        ("count --of 3,7", BLOCKS, "2\n"),
        ("count --threshold 3", BLOCKS, "2\n"),
        ("count --connectivity 010/010/010", BLOCKS, "4\n"),
        ("count --json", BLOCKS, '{"count": 3, "shape": [3, 4]}\n'),
        ("count --by-value --background .", RING, "2\n"),
        ("keep --largest 1", BLOCKS, "0 0 0 5\n0 0 0 5\n0 0 0 5\n"),
        ("keep --of 3,7 --min-cells 2", BLOCKS, "3 3 0 5\n0 0 0 5\n0 0 0 5\n"),
        ("keep --threshold 3 --max-cells 1", BLOCKS, "0 0 0 0\n0 0 0 0\n7 0 0 0\n"),
        ("keep --of . --on-border", RING, "#####\n###x#\n#####\n"),
        ("keep --min-cells 2", "1,,1\n0,0,1\n", "0 nan 1\n0 0 1\n"),
        ("fill-holes --of '#'", RING, "#####\n#####\n#####\n"),
        ("fill-holes", "222\n202\n222\n", "2 2 2\n2 2 2\n2 2 2\n"),
        ("flood --from 0,0 --tolerance 3", BLOCKS, "1 1 1 1\n1 1 1 1\n0 1 1 1\n"),
        ("flood --xy --from 3,0", BLOCKS, "0 0 0 1\n0 0 0 1\n0 0 0 1\n"),
        ("distance", MAZE, "0 1 -1\n-1 2 3\n-1 -1 4\n"),
        (
            "distance --from 0,0 --from 2,2 --limit 1 --json",
            MAZE,
            '{"sources": [[0, 0], [2, 2]], "distance": [[0.0, 1.0, null], [null, null, 1.0], [null, null, 0.0]]}\n',
        ),
        ("path --connectivity 8 --corners graze", MAZE, "2.828427\n"),
        ("path --connectivity 8 --corners graze --metric steps --spacing 7", MAZE, "2\n"),
        ("path --spacing 0.5,2", MAZE, "5\n"),
        ("path --to 2,0 --closest", MAZE, "2\n"),
        ("path", "#  ##\n#   #\n##  #\n", "2\n"),
        ("path", "+--+--+\n      |\n+  +  +\n|     |\n+--+  +\n", "7\n"),
        ("path --wall 1", "S 0 1\n1 0 E\n", "3\n"),
        ("path --wall 5 --from 0,0 --to 2,0", BLOCKS, "2\n"),
        ("path --show", MAZE, "[0][1] #\n # [2][3]\n .  # [4]\n4\n"),
        ("count --show", BLOCKS, "1 1 . 2\n. . . 2\n3 . . 2\n3\n"),
    ],
)
def test_command_output(run, command, stdin, stdout):
    assert run(command, stdin).stdout == stdout


def test_path_as_json(run):
    found = json.loads(run("path --json", MAZE).stdout)
    assert found == {
        "length": 4,
        "travelled": 4,
        "steps": 4,
        "reached": True,
        "start": [0, 0],
        "goal": [2, 2],
        "cells": [[0, 0], [0, 1], [1, 1], [1, 2], [2, 2]],
        "moves": "RDRD",
    }
    assert json.loads(run("path --json --wrap --to 2,0", MAZE).stdout)["moves"] == "U"
    assert "moves" not in json.loads(run("path --json --connectivity 8 --corners squeeze", MAZE).stdout)
    for goal, reason in (("2,0", "walls separate"), ("1,0", "the goal is on a wall")):
        result = run(f"path --json --to {goal}", MAZE)
        assert json.loads(result.stdout)["length"] is None
        assert reason in json.loads(result.stdout)["reason"]
        assert reason in result.stderr


def test_costs_come_from_another_file_or_the_same(run):
    Path("costs.txt").write_text("1 9 1\n1 2 1\n1 1 1\n")
    assert run("path --cost costs.txt", MAZE).stdout == "13\n"
    assert run("path costs.txt --cost costs.txt --from 0,0 --to 0,2").stdout == "5\n"


def test_an_inferred_passable_value_is_reported(run):
    assert "taking 0 as passable" in run("path", "2 3\n0 0 1\n1 1 1\n0 0 0 1\n").stderr


def test_many_files_make_one_table_and_a_bad_one_is_named(run):
    Path("=a.txt").write_text(BLOCKS)
    Path("bad\x1b.txt").write_text("1 0 1\n1\n")
    np.save("cube.npy", np.ones((2, 2, 2), bool))
    result = run(["count", "=a.txt", "bad\x1b.txt", "absent.png", "cube.npy"], status=2)
    assert result.stdout == "file,count\n'=a.txt,3\ncube.npy,1\n"
    assert "bad\\x1b.txt: line" in result.stderr
    assert "absent.png: No such file" in result.stderr
    rows = list(csv.DictReader(io.StringIO(run("measure =a.txt cube.npy --min-cells 3 --spacing 2").stdout)))
    assert [(row["file"], row["label"], row["size"], row["stop_2"]) for row in rows] == [
        ("'=a.txt", "2", "12", ""),
        ("cube.npy", "1", "64", "2"),
    ]


def test_symbols_stay_text_in_a_spreadsheet(run):
    rows = csv.DictReader(io.StringIO(run("measure --by-value", '["=+-@,\\"x"]').stdout))
    assert [row["value"] for row in rows] == ["'=", "'+", "'-", "'@", ",", '"', "x"]


@pytest.mark.parametrize(
    "suffix", [".txt", ".csv", ".tsv", ".json", ".npy", ".png", ".tif", ".nii", ".nii.gz", ".zarr"]
)
def test_what_is_written_reads_back(run, suffix):
    grid = np.random.default_rng(0).random((50, 70)) < 0.3
    grid[0, :2] = True
    np.save("grid.npy", grid)
    for _ in range(2):  # the second run replaces the first's file
        assert run(f"label grid.npy -o labels{suffix}").stdout == ""
    assert_array_equal(np.asarray(gw.read(f"labels{suffix}")), gw.label(grid)[0])
    assert sorted(os.listdir()) == ["grid.npy", f"labels{suffix}"]


def test_tables_and_routes_are_written(run):
    run("measure -o table.npy", BLOCKS)
    assert np.load("table.npy")["cells"].tolist() == [2, 3, 1]
    assert run("path -o route.csv", MAZE).stdout == "4\n"
    assert Path("route.csv").read_text().startswith("row,column\n0,0\n0,1\n")
    run("path -o route.png", MAZE)
    assert np.asarray(Image.open("route.png")).sum() == 5


def test_erased_foreground_takes_the_background_grey_level(run):
    Image.fromarray(np.array([[20, 240, 20, 20, 240, 240, 240]], np.uint8)).save("page.png")
    run("keep page.png --of dark --min-cells 2 -o clean.png")
    assert np.asarray(Image.open("clean.png")).tolist() == [[240, 240, 20, 20, 240, 240, 240]]


def test_a_format_that_cannot_hold_the_result_names_one_that_can(run):
    np.save("dots.npy", np.arange(140_000)[None] % 2)
    Path("labels.png").write_text("what was here before")
    assert ".tif" in run("label dots.npy -o labels.png", status=2).stderr
    assert Path("labels.png").read_text() == "what was here before"
    assert sorted(os.listdir()) == ["dots.npy", "labels.png"]
    assert ".npy" in run("distance -o field.png", MAZE, status=2).stderr
    assert ".csv" in run("measure -o table.png", BLOCKS, status=2).stderr
    assert ".txt" in run("keep --of . -o kept.tif", RING, status=2).stderr


def test_an_input_is_never_overwritten(run):
    Path("grid.txt").write_text(BLOCKS)
    Path("link.txt").symlink_to("grid.txt")
    zarr.create_array("store.zarr", data=np.eye(3))
    for command in (
        "label grid.txt -o ./grid.txt",
        "label grid.txt -o link.txt",
        "count link.txt other.txt -o grid.txt",
        "path --cost grid.txt -o grid.txt",
        "label store.zarr -o store.zarr/inner.zarr",
    ):
        assert "is an input" in run(command, MAZE, status=2).stderr
    assert Path("grid.txt").read_text() == BLOCKS
    Path("photos.zarr").mkdir()
    assert "not replaced" in run("label grid.txt -o photos.zarr", status=2).stderr


@pytest.mark.parametrize("stored", ["grid.npy --chunks 4,7", "grid.zarr", "grid.zarr --chunks 5", "group.zarr"])
@pytest.mark.parametrize(
    "command",
    [
        "count",
        "measure",
        "label",
        "keep --min-cells 3",
        "fill-holes",
        "keep --of 9 --largest 1",
        "count --threshold otsu",
    ],
)
def test_chunked_files_give_the_same_results(run, stored, command):
    grid = (np.random.default_rng(0).random((15, 20)) < 0.55) * np.uint8(9)
    np.save("grid.npy", grid)
    zarr.create_array("grid.zarr", data=grid, chunks=(6, 6))
    zarr.create_group("group.zarr").create_array("0", data=grid)
    assert run(f"{command} {stored}").stdout == run(f"{command} grid.npy").stdout


@pytest.mark.parametrize("target", ["labels.npy", "labels.zarr", "labels.tif"])
def test_chunked_results_are_written(run, target):
    np.save("grid.npy", np.eye(9, dtype=bool))
    run(f"label grid.npy --chunks 4 -o {target} --picture labels.png")
    assert_array_equal(np.asarray(gw.read(target)), np.diag(np.arange(1, 10)))


def test_a_damaged_chunk_gets_a_message_and_leaves_nothing(run):
    zarr.create_array("grid.zarr", data=np.eye(9, dtype=bool), chunks=(3, 3))
    Path("grid.zarr/c/1/1").write_bytes(b"damaged")
    assert "damaged" in run("label grid.zarr -o labels.zarr", status=2).stderr
    assert "damaged" in run("path grid.zarr --from 0,0 --to 1,1", status=2).stderr
    assert os.listdir() == ["grid.zarr"]


def test_a_missing_extra_gives_the_command_that_installs_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.delitem(sys.modules, "gridwave.io.formats.nifti", raising=False)
    Path("scan.nii").touch()
    assert 'pip install ".[nifti]"' in run("count scan.nii", status=2).stderr


@pytest.mark.parametrize("command", app.commands)
def test_every_help_has_an_example(run, command):
    assert f"    gridwave {command} " in run([command, "--help"]).stdout


@pytest.mark.parametrize("command", ["keep --of x", "fill-holes --of x"])
def test_control_characters_never_reach_standard_output(run, command):
    assert run(command, '["x\\u001b[\\u009b\\u202e\\u0007x"]').stdout == "x␛[\ufffd\ufffd␇x\n"
