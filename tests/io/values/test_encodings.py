"""Stored values are decoded as their writer defines them, and `no_data` overrides the no-data value."""

import io
import math
import tracemalloc
from pathlib import Path

import dask
import nibabel
import nrrd
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gridwave as gw
from gridwave.io import read_rasters
from gridwave.io.chunks import to_chunked_array
from gridwave.io.reading import ReadOptions

pytestmark = [pytest.mark.usefixtures("run"), pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")]

VALUES = np.array([[1, 9, 1], [0, 5, 5]], np.uint8)
MASKED_VALUES = [[1, 9, 1], [0, None, None]]


def write_imagej(path, values, function_id, coefficients=(), **options):
    metadata = {"cf": function_id, "unit": "mm"} | {f"c{index}": value for index, value in enumerate(coefficients)}
    tifffile.imwrite(path, values, imagej=True, resolution=(2, 2), metadata=metadata, **options)


@pytest.mark.parametrize(
    ("stored", "colormap"),
    [
        (np.uint16([[31768, 33068, 32768, 33168]]), None),
        (np.uint16([[31768, 33068, 32768, 33168]]), np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))),
        (np.int16([[-1000, 300, 0, 400]]), None),
    ],
)
def test_imagej_ct_is_in_hounsfield_units(run, stored, colormap):
    write_imagej("ct.tif", stored, 0, (-32768, 1), colormap=colormap)
    assert gw.read("ct.tif").values.tolist() == [[-1000, 300, 0, 400]]
    run("keep ct.tif --threshold 200 --largest 1 -o kept.tif")
    with tifffile.TiffFile("kept.tif") as tiff:
        assert "cf" not in tiff.imagej_metadata
        assert_array_equal(tiff.pages.first.colormap, colormap)
        assert tiff.asarray().tolist() == gw.read("kept.tif").values.tolist() == [[0, 300, 0, 0]]


@pytest.mark.parametrize(
    ("function_id", "coefficients", "expected"),
    [
        (0, (1, 0.5), 3),
        (1, (1, 2, 3), 57),
        (2, (1, 2, 3, 4), 313),
        (3, (1, 2, 3, 4, 5), 1593),
        (4, (3, 0.25), 3 * math.e),
        (5, (3, 0.5), 6),
        (6, (3, 2), 3 * math.log(8)),
        (7, (11, 2, 2, 1), 3),
        (8, (1, 5, 2, 3), 45 / math.e),
        (9, (1, 2, 1), 1 + 2 * math.log(3)),
        (10, (1, 0.5, 2, 5), 18),
        (11, (3, 0.25, 2), 3 / math.e + 2),
        (12, (1, 3, 2, 1), 1 + 2 / math.e**2),
        (13, (3, 0.25, 2), 5 - 3 / math.e),
        (20, (), 4),
    ],
)
def test_imagej_calibration_function_round_trips(function_id, coefficients, expected):
    colormap = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))
    write_imagej("a.tif", np.full((2, 2), 4, np.uint8), function_id, coefficients, colormap=colormap)
    gw.write("copy.tif", gw.read("a.tif"))
    for path in ("a.tif", "copy.tif"):
        assert_allclose(gw.read(path).values, np.full((2, 2), expected), rtol=1e-6)


@pytest.mark.parametrize(("function_id", "name"), [(21, "Uncalibrated OD"), (22, "Custom"), (99, "cf=99")])
def test_unsupported_imagej_calibration_is_rejected_by_name(function_id, name):
    write_imagej("a.tif", VALUES, function_id)
    with pytest.raises(gw.GridError, match=name):
        gw.read("a.tif")


def test_imagej_calibration_is_applied_with_a_world_file():
    write_imagej("a.tif", np.uint16([[31768, 33068]]), 0, (-32768, 1))
    Path("a.tfw").write_text("30\n0\n0\n-30\n15\n-15\n")
    gw.write("copy.tif", gw.read("a.tif"))
    for path in ("a.tif", "copy.tif"):
        assert (gw.read(path).values.tolist(), gw.read(path).spacing) == ([[-1000, 300]], (30, 30))


def test_imagej_calibration_is_ignored_for_floats():
    write_imagej("a.tif", VALUES.astype(np.float32), 0, (-32768, 1))
    assert_array_equal(gw.read("a.tif").values, VALUES)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        (np.int8([[-56, 3, -1]]), {"_Unsigned": "true"}),
        (np.int8([[-56, 3, -1]]), {"_Unsigned": "true", "_FillValue": -1}),
        (np.int16([[-56, 3, -1]]), {"_Unsigned": "true", "_FillValue": -1, "scale_factor": 0.5}),
        (np.uint8([[200, 3, 255]]), {"_Unsigned": "false", "_FillValue": 3}),
    ],
)
def test_unsigned_attribute_matches_xarray(stored, attributes, zarr_format):
    xarray.Dataset({"v": (("y", "x"), stored, attributes)}).to_zarr("a.zarr", zarr_format=zarr_format)
    expected, grid = xarray.open_zarr("a.zarr").v.values, gw.read("a.zarr")
    assert expected[0, 0] != stored[0, 0]
    assert_array_equal(np.ma.filled(grid.values.compute().astype(float), np.nan), expected)
    gw.write("copy.zarr", grid)
    assert_array_equal(xarray.open_zarr("copy.zarr").v.values, expected)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("path", ["a.zarr", "a.zarr/series", "a.zarr/series/scale0/image"])
def test_ome_zarr_with_nested_dataset_path(path, zarr_format):
    axes = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space", "unit": "micrometer"} for name in "yx")]
    dataset = {"path": "scale0/image", "coordinateTransformations": [{"type": "scale", "scale": [1, 0.5, 0.25]}]}
    attributes = {"multiscales": [{"axes": axes, "datasets": [dataset]}]}
    root = zarr.create_group("a.zarr", zarr_format=zarr_format)
    group = root.create_group("series", attributes=attributes if zarr_format == 2 else {"ome": attributes})
    group.create_array("scale0/image", data=np.stack([VALUES * 0, VALUES]))
    grid = gw.read(path, channel=1)
    assert (grid.spacing, grid.unit, np.asarray(grid).tolist()) == ((0.5, 0.25), "µm", VALUES.tolist())


def write_gdal_raster(path, scale=1):
    profile = {"width": 3, "height": 2, "count": 1, "dtype": "uint8", "transform": rasterio.Affine.scale(30, -30)}
    with rasterio.open(path, "w", nodata=9, **profile) as raster:
        raster.scales = [scale]
        raster.write(VALUES, 1)


# The first four formats declare 9 as their no-data value.
WRITERS = {
    "geo.tif": write_gdal_raster,
    "a.asc": write_gdal_raster,
    "cf.zarr": lambda path: xarray.Dataset({"v": (("y", "x"), VALUES, {"_FillValue": 9})}).to_zarr(path),
    "imagej.tif": lambda path: tifffile.imwrite(path, VALUES, imagej=True, extratags=[(42113, "s", 0, "9", True)]),
    "a.tif": lambda path: tifffile.imwrite(path, VALUES),
    "a.png": lambda path: Image.fromarray(VALUES).save(path),
    "a.npy": lambda path: np.save(path, VALUES),
    "a.zarr": lambda path: zarr.save_array(path, VALUES),
    "a.csv": lambda path: np.savetxt(path, VALUES, "%d", ","),
    "a.nii": lambda path: nibabel.save(nibabel.Nifti1Image(VALUES, np.eye(4)), path),
    "a.nrrd": lambda path: nrrd.write(path, VALUES),
}


def to_list(values):
    return (values.compute() if hasattr(values, "compute") else values).tolist()


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.parametrize(
    ("no_data", "expected"), [(5, MASKED_VALUES), ("none", VALUES.tolist()), (-1, VALUES.tolist())]
)
def test_no_data_overrides_the_file(path, no_data, expected):
    WRITERS[path](path)
    grid = gw.read(path, no_data=no_data)
    assert to_list(grid.values) == expected
    assert int(gw.count(grid, by_value=True)) == (3 if no_data == 5 else 4)
    if grid.source.open_chunked:
        assert to_list(to_chunked_array(grid, (1, 2))) == expected
    gw.write(f"copy-{path}", grid)
    stores_no_data = not path.endswith((".png", ".npy", "a.zarr", ".nii", ".nrrd"))
    assert to_list(gw.read(f"copy-{path}").values) == (expected if stores_no_data else VALUES.tolist())


def test_no_data_is_compared_before_scaling():
    write_gdal_raster("a.tif", scale=5)
    assert gw.read("a.tif", no_data=5).values.tolist() == [[5, 45, 5], [0, None, None]]


def test_no_data_none_keeps_the_mask_band():
    write_gdal_raster("a.tif")
    with rasterio.open("a.tif", "r+") as raster:
        raster.write_mask(VALUES != 5)
    assert gw.read("a.tif", no_data="none").values.tolist() == MASKED_VALUES


def test_no_data_keeps_imagej_spacing_in_output():
    write_imagej("a.tif", VALUES, 20)
    gw.write("copy.tif", gw.read("a.tif", no_data=5))
    assert (gw.read("copy.tif").spacing, gw.read("copy.tif").values.tolist()) == ((0.5, 0.5), MASKED_VALUES)


def test_no_data_in_an_image_is_not_foreground():
    pixels = np.full((5, 7), 255, np.uint8)
    pixels[2, 1:6] = 0, 0, 128, 0, 0
    Image.fromarray(pixels).save("a.png")
    Image.fromarray(pixels).convert("RGB").save("rgb.png")
    for path in ("a.png", "rgb.png"):
        grid = gw.read(path, no_data=128)
        assert_array_equal(grid.values.mask, pixels == 128)
        assert_array_equal(grid.cells(of="dark"), pixels == 0)


def test_no_data_applies_to_an_open_file():
    assert gw.read(io.StringIO("1 9 1\n0 5 5\n"), no_data=5).values.tolist() == MASKED_VALUES


@pytest.mark.parametrize(("no_data", "message"), [("null", "`no_data` must be"), (0, "symbols")])
def test_invalid_no_data_is_rejected(no_data, message):
    Path("a.txt").write_text("#.#\n...\n")
    with pytest.raises(gw.GridError, match=message):
        gw.read("a.txt", no_data=no_data)


def test_no_data_mask_of_chunked_npy_is_lazy():
    np.save("a.npy", [[1, 9], [9, 0]])
    (raster,) = read_rasters("a.npy", ReadOptions(no_data=9), is_chunked=True)
    assert not isinstance(raster.values, np.ndarray)
    assert to_chunked_array(raster, (1,)).compute().tolist() == [[1, None], [None, 0]]


def test_chunked_count_with_no_data_allocates_no_full_size_mask(run):
    values = np.zeros((6000, 6000), np.uint8)
    values[3000], values[3000, 2500] = 1, 9
    np.save("large.npy", values)
    np.save("small.npy", values[2999:3001, 2499:2502])
    assert run("count small.npy --chunks 2 --no-data 9").stdout == "2\n"  # imports the modules before tracing
    tracemalloc.start()
    try:
        with dask.config.set(num_workers=1):
            result = run("count large.npy --chunks 1000 --no-data 9")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.stdout == "2\n"
    assert peak_bytes < values.size / 2
