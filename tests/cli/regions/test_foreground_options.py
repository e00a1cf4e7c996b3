"""--fill-holes, ranges in --of, and the pages of a TIFF as intensity channels."""

import csv
import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scipy import ndimage

import gridwave as gw

RING = "3 3 3 0\n3 0 3 0\n3 3 3 0\n"


def parse_column(result, name):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(result.stdout))]


@pytest.mark.parametrize("options", ["", "--connectivity 8", "--chunks 16"])
def test_fill_holes_matches_scipy_after_the_threshold(run, options):
    image = np.random.default_rng(1).random((40, 50))
    np.save("image.npy", image)
    structure = np.ones((3, 3)) if "8" in options else None
    expected, region_count = ndimage.label(ndimage.binary_fill_holes(image > 0.55), structure)
    arguments = f"image.npy --threshold 0.55 --fill-holes {options}"
    run(f"label {arguments} -o labels.npy")
    assert_array_equal(np.load("labels.npy"), expected)
    assert int(run(f"count {arguments}").stdout) == region_count
    assert parse_column(run(f"measure {arguments}"), "cells") == np.bincount(expected.ravel())[1:].tolist()


def test_fill_holes_precedes_the_watershed(run):
    radii = np.hypot(*(np.indices((40, 60)) - [[[20]], [[30]]]) / [[[1]], [[1.5]]])
    np.save("nucleus.npy", (radii < 15) & (radii > 3))
    assert int(run("count nucleus.npy --split").stdout) > 1
    assert run("count nucleus.npy --split --fill-holes").stdout == "1\n"


@pytest.mark.parametrize(
    ("options", "stdin", "expected"),
    [
        ("", RING, [9]),
        ("--labelled", RING, [9]),
        ("--labelled", "3 3 3\n3 0 4\n3 3 3\n", [7, 1]),
        ("--of 3", RING.replace("3 0 3", "3 5 3"), [9]),
        ("--of 0", "0 0 0\n0 5 0\n0 0 0\n", [9]),
        ("--of '#'", "###\n#.#\n###\n", [9]),
        ("--no-data 7", RING.replace("3 0 3", "3 7 3"), [8]),
        ("--wrap-axis 1", "3 3 3\n0 3 0\n3 3 3\n", [9]),
        ("--min-cells 9", RING, [9]),
        ("--connectivity 011/111/110", "3 3 0\n3 0 3\n3 3 3\n", [7]),
    ],
)
def test_fill_holes_combines_with_other_options(run, options, stdin, expected):
    assert parse_column(run(f"measure --fill-holes {options}", stdin), "cells") == expected


def test_filled_outlines_have_no_interior_ring(run):
    assert "]],[[" in run("outlines", RING).stdout
    assert "]],[[" not in run("outlines --fill-holes", RING).stdout


@pytest.mark.parametrize(
    ("of", "expected"),
    [
        ("2..4", [2, 3, 4]),
        ("..1", [-2, -1, 0, 1]),
        ("4..", [4, 5]),
        ("-2..-1,4", [-2, -1, 4]),
        ("1.5..3.5", [2, 3]),
        ("0..1000", [0, 1, 2, 3, 4, 5]),
        ("-9..", [-2, -1, 0, 1, 2, 3, 4, 5]),
        ("3..3", [3]),
    ],
)
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_a_range_is_inclusive(run, of, expected, dtype):
    values = np.arange(-2, 6, dtype=dtype).reshape(2, 4)
    grid = gw.Grid(values)
    assert values[grid.cells(of=of)].tolist() == expected
    assert values[grid.chunk(2).cells(of=of.split(",")).compute()].tolist() == expected
    np.save("values.npy", values)
    assert parse_column(run(f"measure values.npy --labelled --of {of}"), "label") == expected


def test_a_range_excludes_missing_cells_and_compares_in_the_grid_precision():
    values = np.ma.masked_array(np.array([0.1, 0.3, np.nan, 0.2, 0.4], np.float32), [0, 0, 0, 1, 0])
    assert gw.Grid(values).cells(of="0.1..0.3").tolist() == [True, True, False, False, False]
    assert gw.Grid(values).cells(of="0..").tolist() == [True, True, False, False, True]


def test_a_rare_value_outside_a_wide_range_is_background():
    values = np.arange(2**21)
    assert np.count_nonzero(~gw.Grid(values).cells(of=f"..{values[-2]}")) == 1


def test_a_range_on_text_grids(run):
    assert run("keep --of 2..4 --largest 1", "2 1 3 4\n").stdout == "0 1 3 4\n"
    assert run("label --of 2..4", "1234\n9919\n").stdout == "0 1 1 1\n0 0 0 0\n"
    assert run("label --of a..c", "abc.\n").stdout == "1 0 2 2\n"
    assert "no cell is in 7..;" in run("count --of 7..", "2 1 3 4\n").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("4..2", "lower bound first"),
        ("1...5", "LOW..HIGH"),
        ("'1 .. 5'", "without spaces"),
        ("a..5", "LOW..HIGH"),
        ("1..5 --background 3", "does not select"),
    ],
)
def test_an_invalid_range_is_refused(run, options, message):
    assert message in run(f"count --of {options}", "2 1 3 4\n", status=2).stderr


@pytest.mark.parametrize("keywords", [{"photometric": "minisblack"}, {"metadata": None}, {"imagej": True}])
def test_tiff_pages_are_intensity_channels(run, keywords):
    np.save("labels.npy", np.eye(6, 7, dtype=int))
    pages = np.arange(5, dtype=np.uint16)[:, None, None] + np.zeros((6, 7), np.uint16)
    tifffile.imwrite("markers.tif", pages, **keywords)
    result = run("measure labels.npy --labelled --intensity markers.tif")
    assert [parse_column(result, f"channel_{index}_mean") for index in range(5)] == [[0], [1], [2], [3], [4]]


def test_misaligned_pages_and_time_points_are_refused(run):
    np.save("labels.npy", np.eye(6, 7, dtype=int))
    tifffile.imwrite("small.tif", np.ones((5, 6, 6), np.uint8))
    assert "5×6×6, not 6×7" in run("measure labels.npy --intensity small.tif", status=2).stderr
    tifffile.imwrite("series.tif", np.ones((5, 6, 7), np.uint8), imagej=True, metadata={"axes": "TYX"})
    assert "5 time points" in run("measure labels.npy --intensity series.tif", status=2).stderr
