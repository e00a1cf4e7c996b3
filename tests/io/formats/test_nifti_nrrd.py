"""NIfTI and NRRD volumes, and their alignment."""

from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridwave as gw

VOLUME = (np.random.default_rng(0).random((6, 5, 4)) < 0.3) * np.int16(700)
AFFINE = np.array([[0, -0.5, 0, 5], [2, 0, 0, -3], [0, 0, 3, 9], [0, 0, 0, 1]])
LPS_HEADER = {
    "space": "left-posterior-superior",
    "space directions": [[0, -2, 0], [0.5, 0, 0], [0, 0, 3]],
    "space origin": [-5, 3, 9],
}


def test_nifti_and_nrrd_copies_are_aligned(run):
    nibabel.Nifti1Image(VOLUME, AFFINE).to_filename("a.nii.gz")
    nrrd.write("a.nrrd", VOLUME, dict(LPS_HEADER))
    for name in ("a.nii.gz", "a.nrrd"):
        grid = gw.read(name)
        assert_array_equal(grid.values, VOLUME)
        assert_array_equal(grid.frame.affine, AFFINE)
        assert (grid.spacing, grid.frame.to_cell(4, -1, 18)) == ((2, 0.5, 3), (1, 2, 3))
        run(f"label {name} -o out.nii")
        run(f"label {name} -o out.nrrd")
        assert_array_equal(nibabel.load("out.nii").affine, AFFINE)
        labels, header = nrrd.read("out.nrrd")
        assert_array_equal(labels, gw.label(VOLUME)[0])
        for key, value in LPS_HEADER.items():
            assert_array_equal(header[key], value)


def test_fourth_nifti_axis_is_time_and_nrrd_list_axis_is_channel(run):
    nibabel.Nifti1Image(np.stack([0 * VOLUME, VOLUME], -1), AFFINE).to_filename("a.nii")
    header = LPS_HEADER | {"kinds": ["list", "domain", "domain", "domain"], "Segment0_Name": "bone"}
    header["space directions"] = np.array([[np.nan] * 3, *LPS_HEADER["space directions"]])
    nrrd.write("a.nrrd", np.stack([0 * VOLUME, VOLUME]), header)
    for name, option in (("a.nii", "--time"), ("a.nrrd", "--channel")):
        assert option in run(f"count {name}", status=2).stderr
        run(f"keep {name} {option} 1 -o out{name[1:]}")
        assert_array_equal(gw.read(f"out{name[1:]}").values, VOLUME, strict=True)
        assert_array_equal(gw.read(f"out{name[1:]}").frame.affine, AFFINE)
    run("label a.nii --axes XYZQ -o all.nii")
    assert nibabel.load("all.nii").shape == (6, 5, 4, 2)


@pytest.mark.parametrize("axis", range(3))
def test_single_slice_is_read_as_2d_and_written_as_3d(run, axis):
    ring = np.expand_dims(np.pad(np.zeros((1, 1), np.uint8), 1, constant_values=1), axis)
    nibabel.Nifti1Image(ring, AFFINE).to_filename("a.nii")
    grid = gw.read("a.nii")
    assert (grid.shape, grid.spacing) == ((3, 3), tuple(np.delete((2, 0.5, 3), axis)))
    assert_allclose(grid.frame.to_map((1, 2)), (AFFINE @ [*np.insert([1, 2], axis, 0), 1])[:3])
    run("fill-holes a.nii --connectivity 6 -o out.nii")
    assert_array_equal(nibabel.load("out.nii").dataobj, np.ones_like(ring), strict=True)
    assert run("measure a.nii --spacing 2,0.5,3").stdout == run("measure a.nii").stdout


def test_only_filtered_volume_preserves_scale_and_intent(run):
    image = nibabel.Nifti1Image(np.array([[[10, 900, 900, 10, 800]]], np.int16), AFFINE)
    image.header.set_slope_inter(2, -1024)
    image.header.set_intent("z score")
    image.header.set_xyzt_units("mm")
    image.to_filename("a.nii")
    assert gw.read("a.nii").unit == "mm"
    run("keep a.nii --threshold 200 --min-cells 2 -o kept.nii")
    run("label a.nii --threshold 200 -o labels.nii")
    kept, labels = nibabel.load("kept.nii"), nibabel.load("labels.nii")
    assert kept.get_fdata().tolist() == [[[0, 776, 776, 0, 0]]]
    assert (kept.get_data_dtype(), kept.dataobj.slope, kept.header.get_intent()[0]) == ("i2", 2, "z score")
    assert (labels.get_data_dtype(), labels.dataobj.slope, labels.header.get_intent()[0]) == ("i4", 1, "none")


def test_detached_nrrd_header_is_read_and_its_data_file_is_protected(run):
    nrrd.write("a.nhdr", VOLUME, {"spacings": [1, 2, 3], "encoding": "raw"})
    assert gw.read("a.nhdr").spacing == (1, 2, 3)
    run("keep a.nhdr -o kept.nrrd")
    assert nrrd.read_header("kept.nrrd")["spacings"].tolist() == [1, 2, 3]
    Path("a.raw").rename("a.npy")
    assert "a.raw does not exist" in run("count a.nhdr", status=2).stderr
    Path("a.nhdr").write_text(Path("a.nhdr").read_text().replace("a.raw", "a.npy"))
    for command in ("label a.nhdr", "count a.nhdr kept.nrrd"):
        assert "is an input" in run(f"{command} -o a.npy", status=2).stderr
    assert Path("a.npy").read_bytes() == VOLUME.tobytes("F")
