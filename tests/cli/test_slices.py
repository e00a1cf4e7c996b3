"""--each: every slice is a grid of its own."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from scipy import ndimage

STACK = (np.random.default_rng(0).random((5, 6, 7, 8)) < 0.3).astype(np.uint8)


def label_slices(stack, axis):
    return np.stack([ndimage.label(part)[0] for part in np.moveaxis(stack, axis, 0)], axis)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize(("axes", "each"), [("TZYX", "t"), ("ZCYX", "c"), ("TYX", "T"), ("ZYX", "z"), ("CYX", "0")])
def test_a_tiff_gets_its_axes_and_spacing_back(run, kind, axes, each):
    stack, sizes = STACK if len(axes) == 4 else STACK[0], {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    described = {"axes": axes} | (sizes if kind == "ome" else {"unit": "um"})
    tifffile.imwrite("in.tif", stack, metadata=described, resolution=(2, 2), **{kind: True})
    run(f"label in.tif --each {each} -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == axes
        assert_array_equal(file.asarray(), label_slices(stack, max(axes.find(each.upper()), 0)))
        assert 'PhysicalSizeX="0.5"' in file.ome_metadata if kind == "ome" else file.pages[0].resolution == (2, 2)


@pytest.mark.parametrize(("each", "axis"), [("t", 3), ("z --time 0", 2)])
def test_nifti_keeps_its_affine(run, each, axis):
    affine = np.diag([2, 3, 4, 1])
    nibabel.save(nibabel.Nifti1Image(STACK, affine), "in.nii")
    run(f"label in.nii --each {each} -o out.nii")
    image = nibabel.load("out.nii")
    assert_array_equal(image.dataobj, label_slices(STACK if axis == 3 else STACK[..., 0], axis))
    assert_array_equal(image.affine, affine)


def test_slices_have_separate_z_coordinates(run):
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 3), np.uint8), np.diag([2, 3, 4, 1])), "in.nii")
    run("measure in.nii --each z --one-based -o out.csv")
    assert pd.read_csv("out.csv")[["slice", "size", "z"]].to_numpy().tolist() == [[1, 24, 0], [2, 24, 4], [3, 24, 8]]


def test_the_bands_of_a_map(run):
    transform = rasterio.Affine(10, 0, 500, 0, -10, 900)
    with rasterio.open("in.tif", "w", "GTiff", 8, 7, 6, "EPSG:32617", transform, "uint8") as file:
        file.write(STACK[0])
    run("label in.tif --each c -o out.tif")
    with rasterio.open("out.tif") as file:
        assert file.transform == transform
        assert_array_equal(file.read(), label_slices(STACK[0], 0))
    features = json.loads(run("outlines in.tif --each c --largest 1").stdout)["features"]
    assert [feature["properties"]["channel"] for feature in features] == list(range(6))


@pytest.mark.parametrize("source", ["in.npy", "in.npy --chunks 4", "in.zarr"])
def test_tables_gain_a_column_and_layers_are_sliced_alike(run, source):
    light = np.arange(STACK.size).reshape(STACK.shape)
    np.save("in.npy", STACK)
    np.save("light.npy", light)
    np.save("fixed.npy", light[:, 0])
    zarr.create_array("in.zarr", data=STACK, chunks=(3, 3, 4, 4))
    labels = label_slices(STACK, 1)
    assert run(f"count {source} --each 1").stdout.split() == list(map(str, labels.max((0, 2, 3))))
    run(f"label {source} --each 1 -o out.npy")
    assert_array_equal(np.load("out.npy"), labels)
    run(f"measure {source} --axes ZTYX --each t --intensity light.npy --intensity fixed.npy -o out.csv")
    sums = pd.read_csv("out.csv").groupby("time")[["light_sum", "fixed_sum"]].sum()
    assert_array_equal(sums["light_sum"], (light * STACK).sum((0, 2, 3)))
    assert_array_equal(sums["fixed_sum"], (light[:, :1] * STACK).sum((0, 2, 3)))


def test_another_channel_at_each_time(run):
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata={"axes": "TCYX"})
    run("measure in.tif --channel 0 --of 1 --each t --intensity 1 -o out.csv")
    sums = pd.read_csv("out.csv").groupby("time")["channel_1_sum"].sum()
    assert_array_equal(sums, (STACK[:, 0] * STACK[:, 1]).sum((1, 2)))


@pytest.mark.parametrize(
    "command", ["keep", "fill-holes", "sieve --min-cells 2", "grow", "split", "clearance", "flood --from 0,0"]
)
def test_every_command_gives_what_it_gives_for_one_slice(run, command):
    np.save("all.npy", STACK[0])
    np.save("one.npy", STACK[0, 4])
    run(f"{command} all.npy --each z -o stack.npy")
    run(f"{command} one.npy -o slice.npy")
    assert_array_equal(np.load("stack.npy")[4], np.load("slice.npy"), strict=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--each t", "one of its axes: ZYX"),
        ("--each 3", "one of its axes"),
        ("--axes TYX --each t --time 1", "cannot be used with --time"),
        ("--each z --picture out.png", "6 slices"),
        ("--each z --touching short.npy", "it has 2 slices"),
        ("--axes TYX --each t -o out.nii", "Use .tif"),
        ("--each z --touching 9,9", "slice 0: "),
    ],
)
def test_invalid_options_name_their_cause(run, options, cause):
    np.save("in.npy", STACK[0])
    np.save("short.npy", STACK[0, :2])
    assert cause in run(f"label in.npy {options}", status=2).stderr
