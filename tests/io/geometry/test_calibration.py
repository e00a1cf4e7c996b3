"""The metric and the axis order of NIfTI, NRRD, ImageJ and OME files, against their reference libraries."""

import math
from copy import replace
from dataclasses import replace as replace_fields

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gridwave as gw

STACK = np.arange(1, 61, dtype=np.uint8).reshape(3, 4, 5)  # Z, Y, X
TILTED_AFFINE = np.array([[0.5, 0, 0, 1], [0, 0.5, 2 * math.tan(math.radians(25)), 2], [0, 0, 2, 3], [0, 0, 0, 1]])
XY_SIZES = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_imagej(path, values=STACK, axes="ZYX", **fields):
    tifffile.imwrite(path, values, imagej=True, resolution=(4, 2), metadata={"axes": axes, "unit": "um", **fields})


def write_ome_tiff(path, values=STACK, axes="ZYX", **fields):
    tifffile.imwrite(path, values, photometric="minisblack", metadata={"axes": axes, **XY_SIZES, **fields})


def write_ome_zarr(path, z_scale, z_unit):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    axes.insert(0, {"name": "z", "type": "space"} | ({"unit": z_unit} if z_unit else {}))
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [z_scale, 0.5, 0.25]}]}
    group = zarr.create_group(path, attributes={"ome": {"multiscales": [{"axes": axes, "datasets": [level]}]}})
    group.create_array("0", data=STACK)


def read_ome_zarr(path):
    group = zarr.open_group(path)
    (image,) = group.attrs["ome"]["multiscales"]
    return group["0"][:], image["axes"], image["datasets"][0]["coordinateTransformations"][0]["scale"]


def test_grid_spacing_and_unit_can_be_replaced():
    grid = gw.Grid(STACK, spacing=(2, 0.5, 0.25), unit="mm")
    assert grid.metric.compute_cell_sizes() == 0.25
    for replace_function in (replace, replace_fields):
        assert replace_function(grid, values=STACK[:1]).metric.shape == (1, 4, 5)
        rescaled, relabelled = replace_function(grid, spacing=(1, 2, 3)), replace_function(grid, unit="m")
        assert (rescaled.spacing, rescaled.unit) == ((1, 2, 3), "mm")
        assert (relabelled.spacing, relabelled.unit) == (grid.spacing, "m")
        assert not replace_function(grid, spacing=None).metric.is_calibrated
    with pytest.raises(gw.GridError, match="`spacing` must be"):
        gw.Grid(STACK, spacing=(1, 2))


@pytest.mark.parametrize("path", ["tilted.nii", "copy.nii", "copy.nrrd"])
def test_gantry_tilt_follows_the_affine(path):
    nibabel.Nifti1Image(STACK, TILTED_AFFINE).to_filename("tilted.nii")
    gw.write("copy.nrrd", gw.read("tilted.nii"))
    gw.write("copy.nii", gw.read("copy.nrrd"))
    metric, basis = gw.read(path).metric, nibabel.load("tilted.nii").affine[:3, :3]
    assert metric.compute_cell_sizes() == pytest.approx(0.5)
    offsets = np.array([[0, 1, 1], [0, -1, 1], [1, 0, 0]])
    assert_allclose(metric.compute_move_lengths(offsets), np.linalg.norm(offsets @ basis.T, axis=1), rtol=1e-6)


def test_sheared_step_is_not_written_as_a_slice_spacing():
    nibabel.Nifti1Image(STACK, TILTED_AFFINE).to_filename("tilted.nii")
    gw.write("out.tif", gw.read("tilted.nii"))
    assert_array_equal(gw.read("out.tif").spacing, (math.nan, 0.5, 0.5))


def test_sform_takes_precedence_over_pixdim():
    image = nibabel.Nifti1Image(STACK, np.diag([0.7, 1, 1, 1]))
    image.header.set_zooms((2, 2, 2))
    image.to_filename("a.nii")
    assert nibabel.load("a.nii").header.get_zooms() == (2, 2, 2)
    assert gw.read("a.nii").spacing == (0.7, 1, 1)


def test_nrrd_units_are_converted():
    nrrd.write("spacings.nrrd", STACK, {"spacings": [1, 2, 3], "units": ["mm", "cm", "um"]})
    header = {"space": "RAS", "space directions": np.diag([1, 2, 3]), "space origin": [1, 1, 1]}
    nrrd.write("directions.nrrd", STACK, header | {"space units": ["mm", "cm", "um"]})
    for grid in (gw.read("spacings.nrrd"), gw.read("directions.nrrd")):
        assert (grid.spacing, grid.unit) == ((1, 20, 0.003), "mm")
    assert_allclose(grid.frame.to_map((0, 1, 0)), (1, 30, 0.001))


def test_sheared_2d_nrrd_is_not_a_gis_raster():
    nrrd.write("a.nrrd", STACK[0], {"space dimension": 2, "space directions": np.array([[2, 0], [1, 3]])})
    grid = gw.read("a.nrrd")
    gw.write("out.nii", grid)
    assert not grid.is_gis_raster
    assert grid.metric.compute_cell_sizes() == pytest.approx(6)
    assert_array_equal(nibabel.load("out.nii").affine[:2, :2], [[2, 1], [0, 3]])


@pytest.mark.parametrize(
    ("length", "symbol", "name"),
    [(2e-5, "dm", "decimeter"), (2e-12, "Mm", "megameter"), (2e4, "Å", "angstrom"), (2 / 25400, "in", "inch")],
)
def test_ome_length_units_are_converted(length, symbol, name):
    write_ome_tiff("a.ome.tif", PhysicalSizeZ=length, PhysicalSizeZUnit=symbol)
    write_ome_zarr("a.zarr", length, name)
    for grid in (gw.read("a.ome.tif"), gw.read("a.zarr")):
        assert (grid.spacing, grid.unit) == ((2, 0.5, 0.25), "µm")


def test_physical_sizes_are_read_per_ome_series():
    with tifffile.TiffWriter("a.ome.tif") as tiff:
        for size in (2, 3):
            tiff.write(STACK[0, :1], metadata={"Name": "well", "PhysicalSizeX": size, "PhysicalSizeY": size})
    assert [gw.read("a.ome.tif", array=index).spacing for index in "01"] == [(2, 2), (3, 3)]


def test_unknown_unit_mixed_with_another_unit_is_rejected():
    write_ome_zarr("a.zarr", 2, "cubit")
    write_ome_tiff("a.ome.tif", PhysicalSizeZ=2, PhysicalSizeZUnit="cubit")
    write_imagej("a.tif", spacing=2, zunit="cubit")
    nrrd.write("a.nrrd", STACK, {"spacings": [1, 2, 3], "units": ["mm", "mm", "cubit"]})
    for path in ("a.zarr", "a.ome.tif", "a.tif", "a.nrrd"):
        with pytest.raises(gw.GridError, match="'cubit' is not a known unit"):
            gw.read(path)
    write_imagej("a.tif", unit="cubit")
    assert gw.read("a.tif").unit == "cubit"


@pytest.mark.parametrize("path", ["a.ome.tif", "a.zarr"])
def test_absent_size_is_unknown_and_is_not_written(path):
    write_ome_tiff("a.ome.tif")
    write_ome_zarr("a.zarr", 1, None)
    grid = gw.read(path)
    assert math.isnan(grid.metric.compute_cell_sizes())
    assert gw.read_slices(path, each="z")[1].spacing == (0.5, 0.25)
    for output_path in ("out.tif", "out.ome.zarr", "out.nrrd", "out.nii"):
        gw.write(output_path, grid)
    for output_path in ("out.tif", "out.ome.zarr"):
        assert_array_equal(gw.read(output_path).spacing, (math.nan, 0.5, 0.25))
    with tifffile.TiffFile("out.tif") as tiff:
        assert "PhysicalSizeZ" not in tiff.ome_metadata
    assert_array_equal(nrrd.read_header("out.nrrd")["spacings"], (0.25, 0.5, math.nan))
    assert_array_equal(gw.read("out.nrrd").spacing, (0.25, 0.5, math.nan))
    header = nibabel.load("out.nii").header
    assert (header.get_zooms(), header.get_xyzt_units()[0]) == ((1, 1, 1), "unknown")


def test_absent_imagej_spacing_is_1():
    write_imagej("a.tif")
    assert gw.read("a.tif").spacing == (1, 0.5, 0.25)


def test_time_as_an_axis_has_a_step_of_1():
    write_imagej("a.tif", axes="TYX", spacing=7, finterval=9)
    write_ome_tiff("a.ome.tif", axes="TYX", PhysicalSizeZ=7, TimeIncrement=9)
    for path in ("a.tif", "a.ome.tif"):
        assert gw.read(path, axes="ZYX").spacing == (1, 0.5, 0.25)
    image = nibabel.Nifti1Image(STACK[None], np.diag([2, 3, 4, 1]))
    image.header.set_zooms((2, 3, 4, 9))
    image.to_filename("a.nii")
    assert gw.read("a.nii", axes="XYZQ").spacing == (3, 4, 1)


def test_slices_stored_as_channels_have_the_slice_spacing():
    write_imagej("a.tif", axes="CYX", spacing=7)
    assert gw.read("a.tif", axes="ZYX").spacing == (7, 0.5, 0.25)


@pytest.mark.parametrize("path", ["out.nii", "out.nrrd"])
def test_tiff_x_is_the_first_axis_of_a_volume(path):
    write_imagej("a.tif", spacing=2)
    gw.write(path, gw.read("a.tif"))
    values = nrrd.read(path)[0] if path == "out.nrrd" else nibabel.load(path).dataobj
    assert_array_equal(values, STACK.T)
    assert gw.read(path).spacing == (0.25, 0.5, 2)
    gw.write("copy.tif", gw.read(path))
    with tifffile.TiffFile("copy.tif") as tiff:
        assert_array_equal(tiff.asarray(), STACK)
        assert (tiff.imagej_metadata["spacing"], tiff.pages[0].resolution) == (2, (4, 2))


@pytest.mark.parametrize("path", ["out.nii", "out.nrrd"])
def test_simpleitk_reads_a_converted_stack_as_the_original(path):
    sitk = pytest.importorskip("SimpleITK")
    write_imagej("a.tif", spacing=2, unit="mm")
    gw.write(path, gw.read("a.tif"))
    image = sitk.ReadImage(path)
    assert_array_equal(sitk.GetArrayFromImage(image), STACK)
    assert image.GetSpacing() == (0.25, 0.5, 2)


def test_unnamed_axes_keep_their_order():
    np.save("a.npy", STACK)
    for content in (STACK, gw.read("a.npy")):
        gw.write("out.nii", content)
        assert_array_equal(nibabel.load("out.nii").dataobj, STACK)


def test_nifti_x_is_the_width_of_a_png():
    nibabel.Nifti1Image(STACK[..., :1], np.eye(4)).to_filename("a.nii")
    gw.write("out.png", gw.read("a.nii"))
    with Image.open("out.png") as image:
        assert_array_equal(image, STACK[..., 0].T)


def test_tifffile_array_keeps_its_shape():
    tifffile.imwrite("a.tif", STACK[0, ..., None], photometric="minisblack")
    gw.write("out.tif", gw.read("a.tif"))
    assert tifffile.imread("out.tif").shape == (4, 5, 1)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_slices_and_their_stack_keep_the_affine(axis, suffix):
    nibabel.Nifti1Image(STACK, TILTED_AFFINE).to_filename("a.nii")
    volume, slices = gw.read("a.nii"), gw.read_slices("a.nii", each=axis)
    stack = gw.stack_slices(slices)
    assert stack.metric == volume.metric
    assert_array_equal(stack.frame.to_map((1, 2, 3)), volume.frame.to_map((1, 2, 3)))
    gw.write(f"slice{suffix}", slices[2])
    written_slice = gw.read(f"slice{suffix}")
    area = np.linalg.norm(np.cross(*np.delete(TILTED_AFFINE[:3, :3].T, axis, 0)))
    assert written_slice.metric.compute_cell_sizes() == pytest.approx(area)
    assert_allclose(written_slice.frame.to_map((1, 1)), volume.frame.to_map(np.insert([1, 1], axis, 2)), rtol=1e-6)


def test_ome_zarr_axes_are_in_the_order_of_the_specification():
    values = np.stack([STACK, STACK + 100], axis=1)
    write_imagej("a.tif", values, "ZCYX", spacing=2)
    gw.write("out.ome.zarr", gw.stack_slices(gw.read_slices("a.tif", each="c")))
    written_values, axes, scale = read_ome_zarr("out.ome.zarr")
    assert_array_equal(written_values, values.swapaxes(0, 1))
    assert ([axis["name"] for axis in axes], scale) == (list("czyx"), [1, 2, 0.5, 0.25])


def test_ome_zarr_from_nifti_has_x_last():
    nibabel.Nifti1Image(STACK, np.diag([2, 3, 4, 1])).to_filename("a.nii")
    gw.write("out.ome.zarr", gw.read("a.nii"))
    written_values, _, scale = read_ome_zarr("out.ome.zarr")
    assert_array_equal(written_values, STACK.T)
    assert scale == [4, 3, 2]


@pytest.mark.parametrize("path", ["labels.nii", "labels.nrrd"])
@pytest.mark.parametrize("values", [STACK, STACK[:, :3, :3]])
def test_converted_labels_are_aligned_with_their_stack(path, values):
    write_imagej("a.tif", values, spacing=2)
    stack = gw.read("a.tif")
    gw.write(path, stack.with_values(values < 3))
    assert gw.measure(gw.read(path), intensity=stack)["sum"].tolist() == [3]
