"""measure-overlap, measure-contacts, compute-thickness, and the morphometry options of the other commands."""

import csv
import io
import json

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import gridwave as gw

LABELS_A, LABELS_B = np.random.default_rng(1).integers(0, 4, (2, 12, 15), np.uint8)


def parse_columns(result, *names):
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    return [[row[name] for row in rows] for name in names]


def assert_table_equal(result, expected):
    assert result.stdout.splitlines()[0].split(",") == list(expected)
    assert_allclose(np.array(parse_columns(result, *expected), float), list(expected.values()), rtol=1e-5)


def write_calibrated(file, values):
    tifffile.imwrite(file, values, imagej=True, resolution=(2, 2), metadata={"unit": "um"})


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("", {}),
        ("--background none --spacing 2,3", {"background": None, "spacing": (2, 3)}),
        ("--background 2 --chunks 5", {"background": 2}),
    ],
)
@pytest.mark.parametrize("suffix", ["npy", "zarr"])
def test_relations_equal_the_library(run, options, keywords, suffix):
    save = np.save if suffix == "npy" else zarr.save_array
    save(f"a.{suffix}", LABELS_A)
    save(f"b.{suffix}", LABELS_B)
    result = run(f"measure-overlap a.{suffix} b.{suffix} {options}")
    assert_table_equal(result, gw.measure_overlap(LABELS_A, LABELS_B, **keywords))
    result = run(f"measure-contacts a.{suffix} --connectivity 8 --wrap-axis 1 {options}")
    assert_table_equal(result, gw.measure_contacts(LABELS_A, connectivity=8, wrap=(False, True), **keywords))


def test_relations_of_symbols_and_masks(run):
    np.save("mask.npy", [[True, True, False]])
    result = run("measure-overlap - mask.npy", "abb\n")
    assert parse_columns(result, "label_a", "label_b", "fraction_a") == [["a", "b"], ["1", "1"], ["1", "0.5"]]
    result = run("measure-contacts --background .", "aab\ncc.\n")
    assert parse_columns(result, "label_a", "label_b", "face_count") == [["a", "a"], ["b", "c"], ["1", "2"]]


def test_no_data_applies_to_both_label_images(run):
    np.save("a.npy", [[1, 1, 9]])
    np.save("b.npy", [[2, 9, 2]])
    result = run("measure-overlap a.npy b.npy --no-data 9")
    assert parse_columns(result, "label_a", "label_b", "cells") == [["1"], ["2"], ["1"]]


def test_relations_of_a_batch_in_another_unit(run):
    for name, value in (("x", 1), ("y", 2)):
        write_calibrated(f"{name}_a.tif", np.array([[value, 7], [0, 0]], np.uint8))
        write_calibrated(f"{name}_b.tif", np.array([[value + 2, 0], [0, 0]], np.uint8))
    result = run("measure-overlap *_a.tif *_b.tif --unit nm")
    expected = [["x_a.tif", "y_a.tif"], ["3", "4"], ["250000"] * 2, ["nm"] * 2]
    assert parse_columns(result, "file", "label_b", "size", "unit") == expected
    assert parse_columns(run("measure-contacts *_a.tif"), "label_a", "size") == [["1", "2"], ["0.5", "0.5"]]


def test_overlap_of_each_slice(run):
    np.save("a.npy", np.ones((2, 2, 3), int))
    np.save("b.npy", np.ones((2, 2, 3), int) * [[[5]], [[6]]])
    result = run("measure-overlap a.npy b.npy --each 0")
    assert parse_columns(result, "slice", "label_b") == [["0", "1"], ["5", "6"]]


def test_overlap_refuses_a_misaligned_file_and_protects_its_inputs(run, tmp_path):
    np.save("a.npy", LABELS_A)
    np.save("small.npy", LABELS_B[1:])
    assert "11×15, not 12×15" in run("measure-overlap a.npy small.npy", status=2).stderr
    np.savetxt("b.csv", LABELS_B, fmt="%d", delimiter=",")
    content = (tmp_path / "b.csv").read_text()
    run("measure-overlap a.npy b.csv -o b.csv", status=2)
    assert (tmp_path / "b.csv").read_text() == content


@pytest.mark.parametrize(
    ("command", "stdin", "expected"),
    [
        ("compute-thickness", "0 1 1 0 1 2 2 2 0\n", "0 2 2 0 4 4 4 4 0\n"),
        ("compute-thickness --by-value --spacing 2", "0 1 1 2 2 0\n", "0 4 4 4 4 0\n"),
        ("compute-thickness --of . --wrap-axis 1", ".##.\n", "2 0 0 2\n"),
        ("clearance --by-value", "0 1 1 1 2 2\n", "0 1 2 1 1 2\n"),
        ("clearance --by-value", "aab\n", "2 1 1\n"),
        ("measure-contacts", "1 0 2\n", "label_a,label_b,face_count,size\n"),
        ("keep --no-data 9 --no-touches-missing", "9 1 0 1\n", "nan 0 0 1\n"),
        ("count --no-data 9 --threshold 2 --touches-missing", "5 9 5 1 5\n", "2\n"),
        ("label --no-data 9 --of 5 --no-touches-missing", "5 9 5 1 5\n", "0 0 0 0 3\n"),
        ("count --no-data 9 --touches-missing", "1 9 1 0 1\n", "2\n"),
        ("count --no-data 9 --no-touches-missing --split", "1 9 1 0 1\n", "1\n"),
    ],
)
def test_printed_results(run, command, stdin, expected):
    assert run(command, stdin).stdout == expected


def test_thickness_is_in_the_unit_of_the_file(run):
    write_calibrated("mask.tif", LABELS_A)
    run("compute-thickness mask.tif --of 1.. -o thickness.tif --picture thickness.png")
    assert_array_equal(tifffile.imread("thickness.tif"), gw.compute_thickness(LABELS_A, spacing=0.5))


def test_optional_columns_equal_the_library(run):
    np.save("a.npy", LABELS_A)
    np.save("b.npy", LABELS_B)
    arguments = "a.npy --labelled --intensity b.npy --percentiles 50,97.5 --convex-hull --euler-number"
    expected = gw.measure(
        LABELS_A, labelled=True, intensity=LABELS_B, percentiles=(50, 97.5), convex_hull=True, euler_number=True
    )
    actual = json.loads(run(f"outlines {arguments}").stdout)["features"]
    for name in ("p50", "p97.5", "solidity", "feret_min", "euler_number"):
        assert_allclose(np.array(parse_columns(run(f"measure {arguments}"), name)[0], float), expected[name], rtol=1e-5)
        assert_allclose([feature["properties"][name] for feature in actual], expected[name], rtol=1e-5)


def test_percentiles_need_an_intensity(run):
    assert "Pass --intensity" in run("measure --percentiles 50", "1 0\n", status=2).stderr
