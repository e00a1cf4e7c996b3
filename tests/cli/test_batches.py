"""Several inputs: patterns, paired files, and notes that name their source."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile


def save_image(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, np.array(rows, np.uint8))


def read_table(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.fixture
def wells(run):
    for well, level in (("w1", 10), ("w10", 20), ("w2", 30)):
        save_image(f"{well}_a.tif", [[1, 0, 1], [1, 0, 0]])
        save_image(f"{well}_b.tif", np.full((2, 3), level))
        save_image(f"rfp/{well}.tif", np.full((2, 3), level + 1))


pytestmark = pytest.mark.usefixtures("wells")


def test_quoted_patterns_are_paired(run):
    table = read_table(run("measure '*_a.tif' --largest 1 --intensity '*_b.tif'"))
    assert dict(zip(table["file"], table["mean"], strict=True)) == {"w1_a.tif": 10, "w10_a.tif": 20, "w2_a.tif": 30}


@pytest.mark.parametrize(("prefix", "column"), [("", "b_mean"), ("gfp=", "gfp_mean")])
def test_columns_are_named_by_the_pattern(run, prefix, column):
    table = read_table(run(f"measure '*_a.tif' --largest 1 --intensity '{prefix}*_b.tif' --intensity 'rfp/*.tif'"))
    assert table[[column, "rfp_mean"]].to_numpy().tolist() == [[20, 21], [10, 11], [30, 31]]


def test_only_the_asterisk_pairs_files(run):
    table = read_table(run("measure './w?*_a.tif' --largest 1 --intensity 'w1*_b.tif'"))
    assert table["mean"].tolist() == [20, 10, 10]


def test_recursive_and_repeated_wildcards(run):
    for directory, level in (("", 5), ("day1/plate/", 6)):
        save_image(f"masks/{directory}x-1.tif", [[1, 0]])
        save_image(f"signal/{directory}x_1.tif", [[level, 0]])
    table = read_table(run("measure 'masks/**/*-*.tif' --intensity 'signal/**/*_*.tif'"))
    assert table["mean"].tolist() == [6, 5]


@pytest.mark.parametrize("command", ["count", "measure", "outlines"])
def test_touching_is_paired(run, command):
    for well, marker in (("w1", [1, 0, 1]), ("w10", [0, 0, 0]), ("w2", [0, 0, 1])):
        save_image(f"{well}_m.tif", [marker, [0, 0, 0]])
    result = run(f"{command} '*_a.tif' --touching '*_m.tif'")
    if command == "count":
        assert read_table(result)["count"].tolist() == [0, 2, 1]
    else:
        assert [result.stdout.count(f"{well}_a.tif") for well in ("w10", "w1", "w2")] == [0, 2, 1]


def test_a_pattern_with_one_match_is_paired(run):
    assert read_table(run("measure 'w2*_a.tif' --intensity 'w2*_b.tif'"))["mean"].tolist() == [30, 30]


def test_a_missing_paired_file_is_named_and_other_inputs_finish(run):
    Path("w10_b.tif").unlink()
    result = run("measure '*_a.tif' --largest 1 --intensity '*_b.tif'", status=2)
    assert result.stderr == "Error: w10_a.tif: its --intensity file w10_b.tif does not exist.\n"
    assert read_table(result)["mean"].tolist() == [10, 30]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("measure w1_a.tif w2_a.tif --intensity w1_b.tif w2_b.tif", "quote both patterns"),
        ("measure '*_a.tif' --intensity w1_b.tif w2_b.tif", "quote both patterns"),
        ("outlines --intensity w1_b.tif w2_b.tif --shape w1_a.tif w2_a.tif", "quote both patterns"),
        ("count w1_a.tif w2_a.tif --touching w1_b.tif w2_b.tif", "quote both patterns"),
        ("measure w1_a.tif w2_a.tif --intensity '*_b.tif'", "quoted pattern with as many *"),
        ("measure '*_c.tif'", "no file matches the pattern *_c.tif"),
    ],
)
def test_unpaired_patterns_are_refused(run, command, cause):
    result = run(command, status=2)
    assert cause in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    "arguments",
    ["w1_a.tif w2_a.tif --intensity w1_b.tif", "--intensity w1_b.tif '*_a.tif'", "--intensity w1_b.tif w2_a.tif"],
)
def test_one_file_can_serve_every_input(run, arguments):
    assert set(read_table(run(f"measure {arguments}"))["mean"]) == {10}


def test_an_existing_name_is_not_a_pattern(run):
    save_image("w[1]_a.tif", [[0, 1, 0]])
    assert run("count 'w[1]_a.tif'").stdout == "1\n"


def test_a_paired_file_is_never_overwritten(run):
    Path("w1.csv").write_text("1,2,3\n4,5,6\n")
    assert "is an input" in run("measure '*_a.tif' --intensity '*.csv' -o w1.csv", status=2).stderr
    assert Path("w1.csv").read_text() == "1,2,3\n4,5,6\n"


def test_notes_name_their_file_and_slice(run):
    np.save("x.npy", np.array([[[1, 9]], [[2, 9]]], np.uint8))
    np.save("y.npy", np.array([[[3, 9]], [[3, 9]]], np.uint8))
    assert run("count x.npy y.npy --each 0 --threshold otsu").stderr.splitlines() == [
        "x.npy: slice 0: Otsu's threshold is 1",
        "x.npy: slice 1: Otsu's threshold is 2",
        "y.npy: every slice: Otsu's threshold is 3",
    ]
    assert run("label x.npy --each 0 --of 1 --one-based --show").stderr.startswith("slice 2: no cell is 1")


def test_notes_name_their_case(run):
    assert run("count --of 2", "2 2\n2 0\n0 0\n2 2\n1 0\n0 0\n").stderr.startswith("case 2: no cell is 2")


@pytest.mark.parametrize("command", ["label", "keep", "clearance", "flood --from 0,0", "distance --from 0,0"])
def test_slices_written_to_a_file_print_nothing(run, command):
    np.save("stack.npy", np.ones((3, 2, 2), bool))
    assert run(f"{command} stack.npy --each 0 -o out.npy").stdout == ""
