"""A second grid on the same lattice is aligned by indexing, and any other is rejected."""

import itertools

import nibabel
import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal
from rasterio import Affine

import gridwave as gw

pytestmark = pytest.mark.usefixtures("run")

VALUES = np.arange(48, dtype=np.int16).reshape(6, 8) + 1
TRANSFORM = Affine(30, 0, 500000, 0, -30, 4100000)
CT = np.random.default_rng(0).integers(1, 1000, (7, 8, 9)).astype(np.int16)
CT_AFFINE = np.array([[-0.5, 0, 0, 40], [0, 0.7, 0.3, -12], [0, 0, 2, 5], [0, 0, 0, 1]])
CROP = np.s_[2:6, 1:4, 3:9]


def write_geotiff(path, values, transform=TRANSFORM, crs="EPSG:32633", **profile):
    height, width = values.shape
    with rasterio.open(
        path, "w", width=width, height=height, count=1, dtype=values.dtype, transform=transform, crs=crs, **profile
    ) as dataset:
        dataset.write(values, 1)
    return gw.read(path)


def write_nifti(path, image):
    nibabel.save(image, path)
    return gw.read(path)


@pytest.mark.parametrize(
    ("values", "transform"),
    [
        (VALUES, TRANSFORM),
        (VALUES[::-1], TRANSFORM @ Affine(1, 0, 0, 0, -1, 6)),
        (VALUES[:, ::-1], TRANSFORM @ Affine(-1, 0, 8, 0, 1, 0)),
        (VALUES.T, TRANSFORM @ Affine(0, 1, 0, 1, 0, 0)),
    ],
)
@pytest.mark.parametrize("crs", ["EPSG:32633", None])
def test_geotiff_is_flipped_transposed_and_cropped(values, transform, crs):
    window = write_geotiff("window.tif", VALUES[1:4, 2:7], TRANSFORM @ Affine.translation(2, 1))
    layer = write_geotiff("layer.tif", values, transform, crs, nodata=12)
    expected = np.ma.masked_equal(VALUES[1:4, 2:7], 12)
    assert layer.align_to(window).values.tolist() == expected.tolist()
    assert layer.chunk(2).align_to(window).load().values.tolist() == expected.tolist()
    assert gw.measure(window, intensity=layer)["mean"] == pytest.approx([expected.mean()])
    assert_array_equal(gw.distance(window, (0, 0), cost=layer), gw.distance(window, (0, 0), cost=expected))


@pytest.mark.parametrize(
    ("transform", "crs", "cause"),
    [
        (TRANSFORM @ Affine.translation(0.5, 0), "EPSG:32633", "offset by 0.5 of a cell"),
        (TRANSFORM @ Affine.translation(0, 2), "EPSG:32633", "does not cover the grid: 2 of the 6"),
        (TRANSFORM @ Affine.scale(2), "EPSG:32633", "its cells are 60×60 m, not 30×30 m"),
        (TRANSFORM @ Affine.rotation(10), "EPSG:32633", "different orientation"),
        (TRANSFORM, "EPSG:32634", "different CRS"),
    ],
)
def test_mismatch_names_the_file_or_parameter_and_the_cause(run, transform, crs, cause):
    grid, layer = write_geotiff("grid.tif", VALUES), write_geotiff("layer.tif", VALUES, transform, crs)
    with pytest.raises(gw.GridError, match=f"`intensity`.*{cause}") as error:
        gw.measure(grid, intensity=layer)
    assert error.value.parameter == "intensity"
    message = run("measure grid.tif --threshold 0 --intensity layer.tif", status=2).stderr
    assert "layer.tif" in message
    assert cause in message


def test_longitudes_wrap_around():
    values = np.arange(24, dtype=np.int16).reshape(2, 12)
    atlantic = write_geotiff("a.tif", np.roll(values, 6, axis=1), Affine(30, 0, -180, 0, -30, 30), "EPSG:4326")
    pacific = write_geotiff("p.tif", values, Affine(30, 0, 0, 0, -30, 30), "EPSG:4326")
    assert_array_equal(pacific.align_to(atlantic).values, atlantic.values)
    assert_array_equal(atlantic.align_to(pacific).values, values)


@pytest.mark.parametrize("axis_order", list(itertools.permutations(range(3))))
def test_cropped_segmentation_with_reoriented_ct(axis_order):
    image = nibabel.Nifti1Image(CT, CT_AFFINE)
    segmentation = write_nifti("seg.nii", nibabel.Nifti1Image(np.uint8(CT > 500), CT_AFFINE).slicer[CROP])
    ct = write_nifti("ct.nii", image.as_reoriented(np.column_stack([axis_order, [-1, 1, -1]])))
    assert_array_equal(ct.align_to(segmentation).values, CT[CROP])
    table = gw.measure(segmentation, labelled=True, intensity=ct)
    assert table["mean"] == pytest.approx([CT[CROP][CT[CROP] > 500].mean()])


@pytest.mark.parametrize("options", ["", "--chunks 3"])
def test_cropped_segmentation_on_the_command_line(run, options):
    write_nifti("ct.nii", nibabel.Nifti1Image(CT, CT_AFFINE))
    write_nifti("crop.nii", nibabel.Nifti1Image(CT, CT_AFFINE).slicer[CROP])
    write_nifti("seg.nii", nibabel.Nifti1Image(np.uint8(CT > 500), CT_AFFINE).slicer[CROP])
    expected = run("measure seg.nii --intensity crop.nii").stdout
    assert run(f"measure seg.nii --intensity ct.nii {options}").stdout == expected


def test_each_slice_is_cropped(run):
    write_nifti("ct.nii", nibabel.Nifti1Image(CT, CT_AFFINE))
    write_nifti("crop.nii", nibabel.Nifti1Image(CT, CT_AFFINE).slicer[2:6, 1:4])
    write_nifti("seg.nii", nibabel.Nifti1Image(np.uint8(CT > 500), CT_AFFINE).slicer[2:6, 1:4])
    expected = run("measure seg.nii --each 2 --intensity crop.nii").stdout
    assert run("measure seg.nii --each 2 --intensity ct.nii").stdout == expected


def test_single_slice_is_taken_from_a_volume():
    image = nibabel.Nifti1Image(CT, CT_AFFINE)
    single_slice = write_nifti("single_slice.nii", image.slicer[1:5, 3:4, ::-1])
    assert_array_equal(write_nifti("ct.nii", image).align_to(single_slice).values, CT[1:5, 3, ::-1])


def test_nifti_without_sform_and_qform_matches_by_position():
    ct = write_nifti("ct.nii", nibabel.Nifti1Image(CT, CT_AFFINE))
    assert_array_equal(write_nifti("no-affine.nii", nibabel.Nifti1Image(CT, None)).align_to(ct).values, CT)
    small = write_nifti("small.nii", nibabel.Nifti1Image(CT[1:-1], None))
    with pytest.raises(gw.GridError, match="it is 7×8×9, not 5×8×9"):
        gw.read("no-affine.nii").align_to(small)


def test_mask_is_aligned():
    labels = write_geotiff("labels.tif", np.int16(VALUES == 1))
    within = write_geotiff("within.tif", np.uint8(VALUES <= 12)[::-1], TRANSFORM @ Affine(1, 0, 0, 0, -1, 6))
    assert_array_equal(gw.grow(labels, within=within), VALUES <= 12)
    assert gw.count(labels, touching=within) == 1


def test_band_stacks_are_aligned():
    bands = np.stack([VALUES, VALUES * 2])
    for path, values, transform in (
        ("a.tif", bands, TRANSFORM),
        ("b.tif", bands[:, ::-1], TRANSFORM @ Affine(1, 0, 0, 0, -1, 6)),
    ):
        with rasterio.open(path, "w", "GTiff", 8, 6, 2, "EPSG:32633", transform, "int16") as dataset:
            dataset.write(values)
    assert_array_equal(gw.read("b.tif", axes="ZYX").align_to(gw.read("a.tif", axes="ZYX")).values, bands)
