"""The filters and region properties, and the commands other than count."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import gridwave as gw
from gridwave.cli.app import app

BLOCKS = "3 3 0 5\n0 0 0 5\n3 0 0 5\n"
ROWS, COLUMNS = np.indices((15, 40))
# Two discs that overlap, of which the first is cut by the border, and a speck.
DISCS = (np.hypot(ROWS - 7, COLUMNS - 4) < 6) | (np.hypot(ROWS - 7, COLUMNS - 14) < 6) | (ROWS * COLUMNS == 13 * 37)


def parse_columns(result, *names):
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    return [[row[name] for row in rows] for name in names]


@pytest.mark.parametrize(
    ("command", "stdin", "stdout"),
    [
        ("count --labelled", BLOCKS, "2\n"),
        ("count --labelled --of 3", BLOCKS, "1\n"),
        ("count --spacing 2 --min-size 8 --max-size 8", BLOCKS, "1\n"),
        ("label --spanning 0", BLOCKS, "0 0 0 2\n0 0 0 2\n0 0 0 2\n"),
        ("label --touching 2,0 --touching 5", BLOCKS, "0 0 0 2\n0 0 0 2\n3 0 0 2\n"),
        ("label --touching 3,1 --one-based", BLOCKS, "0 0 0 0\n0 0 0 0\n3 0 0 0\n"),
        ("count --touching :,0", BLOCKS, "2\n"),
        ("keep --of .S --touching S", "S.#.\n", "S.##\n"),
        ("keep --on-border-axis 1 --no-on-border-axis 0", "1 0 0\n0 0 2\n0 3 0\n", "0 0 0\n0 0 2\n0 0 0\n"),
        ("keep --labelled --min-cells 3 --touching 0,0", BLOCKS, "3 3 0 0\n0 0 0 0\n3 0 0 0\n"),
        ("sieve --min-cells 2", BLOCKS, "3 3 0 5\n0 0 0 5\n0 0 0 5\n"),
        ("sieve --min-cells 2", "AAAB\nAAAA\n", "AAAA\nAAAA\n"),
        ("grow --limit 1", "4 0 0 0 9\n", "4 4 0 9 9\n"),
        ("grow --limit 2 --spacing 2 --ring", "4 0 0 0 9\n", "0 4 0 9 0\n"),
        ("grow --background .", "A...B\n", "AAABB\n"),
        ("clearance --spacing 0.5 --limit 1", "0 7 7 7\n", "0 0.5 1 -1\n"),
        ("clearance --of . --wrap", "#...\n", "0 1 2 1\n"),
        ("count --labelled --show", BLOCKS, "3 3 . 5\n. . . 5\n3 . . 5\n2\n"),
        ("count --min-cells 3 --show", BLOCKS, ". . . 2\n. . . 2\n. . . 2\n1\n"),
    ],
)
def test_command_output(run, command, stdin, stdout):
    assert run(command, stdin).stdout == stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("count --min-size 2", "need a spacing"),
        ("count --min-depth 2", "needs --split"),
        ("count --split --labelled", "--by-value"),
        ("count --split --chunks 2", "chunks"),
        ("count --on-border --on-border-axis 0", "border filters conflict"),
        ("count --on-border-axis 2", "has 2 axes"),
        ("count --touching 1,1 --map", "--map needs"),
        ("count -o counts.geojson", ".csv"),
        ("outlines -o shapes.csv", ".geojson"),
        ("measure --intensity absent.tif", "is neither"),
        ("measure --intensity small.txt", "does not lie on"),
        ("measure --intensity same.txt --intensity same.txt", "same_mean"),
        ("measure --intensity same.txt -o same.txt", "is an input"),
        ("measure --intensity a=same.txt -o same.txt", "is an input"),
        ("keep --touching same.txt -o same.txt", "is an input"),
        ("grow --within same.txt -o same.txt", "is an input"),
        ("grow --over same.txt -o same.txt", "is an input"),
        ("grow --over same.txt --limit 1", "cannot be combined"),
    ],
)
def test_invalid_options_name_their_cause(run, command, cause):
    Path("same.txt").write_text(BLOCKS)
    Path("small.txt").write_text("1 2 3\n")
    assert cause in run(command, BLOCKS, status=2).stderr
    assert Path("same.txt").read_text() == BLOCKS


def test_filters_apply_after_the_watershed(run):
    np.save("discs.npy", DISCS * (100 + COLUMNS))
    pieces = gw.split(DISCS)[0]
    options = "discs.npy --threshold 0 --min-cells 2 --no-on-border"
    assert run(f"count {options}").stdout == "0\n"
    assert run(f"count {options} --split").stdout == "1\n"
    for command in ("split", "label --split"):
        assert json.loads(run(f"{command} {options} --json").stdout) == {
            "count": 1,
            "labels": (pieces * (pieces == 2)).tolist(),
        }
    first = 100 + COLUMNS[pieces == 2][0]
    assert parse_columns(run(f"measure {options} --split"), "label", "value") == [["2"], [str(first)]]
    assert parse_columns(run("measure discs.npy --threshold 0 --split --largest 2"), "label") == [["1", "2"]]
    np.save("band.npy", DISCS[2:-2])
    assert run("count band.npy --split --spanning 0 --largest 1").stdout == "1\n"
    assert run("count band.npy --split --spanning 0").stdout == "2\n"
    assert run("count discs.npy --threshold 0 --split --min-depth 5").stdout == "2\n"


def test_intensities_are_named_by_channel_file_or_user(run):
    image = np.array([[[9, 0, 9]] * 2, [[1, 2, 3]] * 2], np.uint8)
    tifffile.imwrite(
        "cells.ome.tif", image, photometric="minisblack", metadata={"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    )
    np.save("other.npy", image[1] * 2)
    for options, names, values in (
        ("GFP", ["GFP_mean"], [["1", "3"]]),
        ("1", ["channel_1_sum"], [["2", "6"]]),
        ("green=GFP", ["green_max"], [["1", "3"]]),
        ("cells.ome.tif", ["DAPI_mean", "GFP_mean"], [["9", "9"], ["1", "3"]]),
        ("other.npy", ["mean"], [["2", "6"]]),
        ("other.npy --intensity cells.ome.tif", ["other_min", "cells_GFP_min"], [["2", "6"], ["1", "3"]]),
    ):
        assert (
            parse_columns(run(f"measure cells.ome.tif --channel DAPI --of 9 --intensity {options}"), *names) == values
        )
    assert "DAPI, GFP" in run("measure cells.ome.tif --channel 0 --of 9 --intensity RFP", status=2).stderr
    assert "2 channels" in run("grow other.npy --over cells.ome.tif", status=2).stderr


@pytest.mark.parametrize("stored", ["grid.npy --chunks 4,7", "grid.zarr"])
@pytest.mark.parametrize("layer", ["light.npy", "light.zarr"])
def test_chunks_give_the_same_columns(run, stored, layer):
    random = np.random.default_rng(0)
    for name, cells in (("grid", random.integers(0, 4, (15, 20))), ("light", random.integers(0, 99, (15, 20)))):
        np.save(f"{name}.npy", cells)
        zarr.create_array(f"{name}.zarr", data=cells, chunks=(6, 5))
    options = f"--labelled --shape --intensity {layer} --touching 0,: --largest 2 --picture out.png"
    assert run(f"measure {stored} {options}").stdout == run(f"measure grid.npy {options}").stdout


def test_touching_takes_masks_colours_and_points_on_the_map(run):
    transform = rasterio.Affine(10, 0, 500, 0, -10, 900)
    with rasterio.open("map.tif", "w", "GTiff", 3, 1, 1, "EPSG:32617", transform, "uint8") as file:
        file.write(np.array([[1, 0, 1]], np.uint8), 1)
    assert run("label map.tif --touching 525,895 --map").stdout == "0 0 2\n"
    for mask, labels in (([[1, 0, 0]], "1 0 0\n"), ([[0, 0, 0]], "0 0 0\n")):
        np.save("mask.npy", mask)
        assert run("label map.tif --touching mask.npy").stdout == labels
    Image.fromarray(np.array([[[0, 255, 0], [0, 0, 0], [255, 0, 0]]], np.uint8)).save("dots.png")
    assert run("label dots.png --threshold 10 --touching '#ff0000'").stdout == "0 0 2\n"


def test_grow_follows_a_mask_and_heights(run):
    Path("mask.txt").write_text("1 1 1 0 1 1\n")
    Path("heights.txt").write_text("0 9 3 2 1 0\n")
    assert run("grow --within mask.txt", "1 0 0 0 0 2\n").stdout == "1 1 1 0 2 2\n"
    assert run("grow --over heights.txt", "1 0 0 0 0 2\n").stdout.split()[2:] == ["2"] * 4


def test_outlines_of_many_files_make_one_layer(run):
    Path("a.txt").write_text(BLOCKS)
    Path("b.txt").write_text("0 1\n")
    printed = run("outlines a.txt b.txt --largest 1 --shape").stdout
    features = json.loads(printed)["features"]
    assert [[one["properties"][name] for name in ("file", "label", "edge")] for one in features] == [
        ["a.txt", 2, 8],
        ["b.txt", 1, 4],
    ]
    assert features[1]["geometry"]["coordinates"] == [[[1, 0], [2, 0], [2, 1], [1, 1], [1, 0]]]
    run("measure a.txt b.txt --largest 1 --shape -o both.geojson")
    assert Path("both.geojson").read_text() == printed


@pytest.mark.parametrize(
    "command", ["keep --labelled", "sieve --min-cells 2", "grow", "clearance --of 1,2", "split --by-value"]
)
def test_missing_cells_stay_missing_on_the_map(run, command):
    cells = np.array([[1, 1, 0, 255], [2, 0, 0, 255]], np.uint8)
    transform = rasterio.Affine(10, 0, 500, 0, -10, 900)
    with rasterio.open("map.tif", "w", "GTiff", 4, 2, 1, "EPSG:32617", transform, "uint8", 255) as file:
        file.write(cells, 1)
    run(f"{command} map.tif -o out.tif --picture out.png")
    with rasterio.open("out.tif") as file:
        assert (file.crs, file.transform) == ("EPSG:32617", transform)
        assert_array_equal(file.read(1, masked=True).mask, cells == 255)


def test_help_is_grouped_and_not_truncated(run):
    listed = " ".join(run("--help").stdout.split())
    for name, command in app.commands.items():
        assert f"{name} {' '.join(command.help.split('\n\n')[0].split())}" in listed
        assert "\nInput:\n" in run([name, "--help"]).stdout


def test_flood_rejects_a_ragged_last_line(run):
    assert "same length" in run("flood --from 0,0", "1 0 1\n1 1 1\n0 0 0 1\n", status=2).stderr
