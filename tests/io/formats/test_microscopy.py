"""Reading and writing the axes, calibration and display settings of ImageJ, OME and xarray files."""

import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal

import gridwave as gw

STACK = (np.random.default_rng(0).random((2, 3, 5, 8, 9)) < 0.3) * np.uint8(255)  # T, C, Z, Y, X
IMAGE = STACK[0, 0, 0]
RING = np.pad(np.pad(np.zeros((1, 1), np.uint8), 1, constant_values=7), 1)
PHYSICAL_SIZES = {"PhysicalSizeX": 0.325, "PhysicalSizeY": 0.325, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
CHANNEL_NAMES = ["DAPI", "GFP", "RFP"]


def write_imagej(name, cells):
    metadata = {"axes": "TZCYX", "unit": "\\u00B5m", "spacing": 2}
    tifffile.imwrite(name, cells.swapaxes(1, 2), imagej=True, resolution=((3076923, 10**6),) * 2, metadata=metadata)


def write_ome_tiff(name, cells):
    channels = {"Name": CHANNEL_NAMES[: cells.shape[1]]}
    tifffile.imwrite(
        name, cells, photometric="minisblack", metadata={"axes": "TCZYX", "Channel": channels, **PHYSICAL_SIZES}
    )


def write_ome_zarr(name, cells):
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": axis, "type": "space", "unit": "micrometer"} for axis in "zyx"]
    levels = [
        {
            "path": f"s{level}",
            "coordinateTransformations": [
                {"type": "scale", "scale": [1, 1, 2, size, size]},
                {"type": "translation", "translation": [0, 0, 0, 5, 6]},
            ],
        }
        for level, size in enumerate((0.325, 0.65))
    ]
    metadata = {
        "multiscales": [{"axes": axes, "datasets": levels}],
        "omero": {"channels": [{"label": label} for label in CHANNEL_NAMES]},
    }
    zarr_format = 3 if "v3" in name else 2
    group = zarr.create_group(
        name, zarr_format=zarr_format, attributes={"ome": metadata} if zarr_format == 3 else metadata
    )
    for level, data in (("s0", cells), ("s1", cells[..., ::2, ::2])):
        group.create_array(level, data=data, attributes={"_ARRAY_DIMENSIONS": list("tczyx")})


WRITERS = {"a.tif": write_imagej, "a.ome.tif": write_ome_tiff, "v2.zarr": write_ome_zarr, "v3.zarr": write_ome_zarr}


@pytest.mark.parametrize("name", WRITERS)
def test_channel_and_time_selection_preserves_calibration(run, name):
    WRITERS[name](name, STACK)
    message = run(["count", name], status=2).stderr
    assert all(option in message for option in ("--channel", "--time", "--axes"))
    assert "from 0 to 2" in run(f"count {name} --time 0 --channel 3", status=2).stderr
    grid = gw.read(name, channel=1 if name == "a.tif" else "gfp", time=1)
    assert_array_equal(grid.values, STACK[1, 1])
    assert (grid.spacing, grid.unit) == ((2, 0.325, 0.325), "µm")
    for output_path in ("out.tif", "out.ome.tif", "out.ome.zarr", "out.nii", "out.nrrd"):
        run(f"label {name} --channel 1 --time 1 -o {output_path}")
        labels = gw.read(output_path)
        order = slice(None, None, -1 if output_path in ("out.nii", "out.nrrd") else 1)  # these have x first
        assert_array_equal(labels.values.transpose([0, 1, 2][order]), gw.label(STACK[1, 1])[0])
        assert (labels.spacing[order], labels.unit) == (grid.spacing, "µm")


@pytest.mark.parametrize("name", WRITERS)
def test_singleton_axes_are_dropped(run, name):
    WRITERS[name](name, RING[None, None, None])
    assert run(f"count {name} --connectivity 8").stdout == "1\n"
    assert run(f"fill-holes {name}").stdout.splitlines()[2] == "0 7 7 7 0"
    assert json.loads(run(f"measure {name} --json").stdout)[0]["size"] == pytest.approx(8 * 0.325**2)


@pytest.mark.parametrize("name", ["v2.zarr", "v3.zarr"])
def test_ome_zarr_level_is_selected_and_transformations_are_preserved(run, name):
    write_ome_zarr(name, RING[None, None, None])
    assert gw.read(name, array="s1").spacing == gw.read(f"{name}/s1").spacing == (0.65, 0.65)
    for point in ("1,1", "0,1,1", "0,0,0,1,1"):  # each run replaces the previous output
        run(f"flood {name} --from {point} --connectivity 26 -o out.zarr")
    group = zarr.open_group("out.zarr")
    (image,) = group.attrs.get("ome", group.attrs)["multiscales"]
    assert_array_equal(group[image["datasets"][0]["path"]][:], RING[None, None, None] > 0, strict=True)
    assert [step[step["type"]] for step in image["datasets"][0]["coordinateTransformations"]] == [
        [1, 1, 2, 0.325, 0.325],
        [0, 0, 0, 5, 6],
    ]
    assert run(f"count {name} --chunks 2").stdout == run(f"count {name} --chunks 1,1,1,2,3").stdout == "1\n"


def test_imagej_labels_have_a_dtype_that_imagej_supports(run):
    for width, dtype in ((10, "uint16"), (140_000, "float32")):
        tifffile.imwrite(
            "dots.tif",
            (np.arange(width)[None] % 2).astype(np.uint8),
            imagej=True,
            resolution=(4, 2),
            metadata={"unit": "mm"},
        )
        run("label dots.tif -o labels.tif")
        with tifffile.TiffFile("labels.tif") as tiff:
            assert (tiff.asarray().dtype, tiff.asarray().max(), tiff.imagej_metadata["unit"]) == (
                dtype,
                width // 2,
                "mm",
            )
            assert tiff.pages[0].resolution == (4, 2)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("lut_storage", ["photometric", "colormap"])
def test_inverting_lut_affects_only_display(run, dtype, lut_storage):
    cells = np.array([[0, 200, 200, 0, 90, 0, 0]], dtype)
    colormap = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
    tifffile.imwrite(
        "a.tif",
        cells,
        imagej=True,
        **({"photometric": "miniswhite"} if lut_storage == "photometric" else {"colormap": colormap}),
    )
    grid = gw.read("a.tif")
    assert_array_equal(grid.values, cells)
    for mask in (grid.cells(threshold=100), grid.cells("dark", 100), ~grid.maze(threshold=100).open_cells):
        assert_array_equal(mask, cells > 100)
    run("keep a.tif --by-value --min-cells 2 -o kept.tif")
    with tifffile.TiffFile("kept.tif") as kept, tifffile.TiffFile("a.tif") as original:
        assert_array_equal(kept.asarray(), cells * (cells > 100), strict=True)
        assert kept.pages[0].photometric == original.pages[0].photometric
        assert_array_equal(kept.pages[0].colormap, original.pages[0].colormap)


def test_foreground_of_mask_with_inverting_lut_is_nonzero_values(run):
    tifffile.imwrite("mask.tif", IMAGE, photometric="miniswhite")
    assert_array_equal(gw.read("mask.tif").cells(), IMAGE > 0)
    assert_array_equal(gw.read("mask.tif").cells("light"), IMAGE == 0)


def test_three_slices_are_distinguished_from_planar_rgb(run):
    tifffile.imwrite("three.tif", STACK[0, 0, :3], photometric="rgb", planarconfig="separate")
    assert "--axes ZYX" in run("count three.tif", status=2).stderr
    assert_array_equal(gw.read("three.tif", axes="ZYX").values, STACK[0, 0, :3])
    assert_array_equal(gw.read("three.tif", axes="SYX").colours, np.moveaxis(STACK[0, 0, :3], 0, -1))
    assert "a letter for each axis" in run("count three.tif --axes YX!", status=2).stderr
    run("label three.tif --axes ZYX -o labels.tif")
    assert gw.read("labels.tif").shape == (3, 8, 9)


def test_unrelated_images_are_never_stacked(run):
    with tifffile.TiffWriter("wells.ome.tif") as tiff:
        for name, cells in (("A1", IMAGE), ("A2", ~IMAGE)):
            tiff.write(cells, metadata={"Name": name})
    assert "--array" in run("count wells.ome.tif", status=2).stderr
    for name in ("1", "A2"):
        assert_array_equal(gw.read("wells.ome.tif", array=name).values, ~IMAGE)
    for name in ("pyramid.ome.tif", "pyramid.tif"):
        with tifffile.TiffWriter(name) as tiff:
            tiff.write(IMAGE, subifds=1, resolution=(300, 300))
            tiff.write(IMAGE[::2, ::2], subfiletype=1)
            tiff.write(np.zeros((2, 2, 3), np.uint8), subfiletype=1, metadata={"Name": "thumbnail"})
        assert_array_equal(gw.read(name).values, IMAGE)
        assert gw.read(name).spacing is None


def write_dataset(name, zarr_format, values, **encoding):
    coordinates = {"time": np.array(["2020-01-01", "2020-01-02"], "M8[ns]"), "y": [5.0], "x": np.arange(5.0), "crs": 0}
    variable = xarray.DataArray(
        np.array([values, values[::-1]])[:, None], dims=("time", "y", "x"), attrs={"units": "K"}
    )
    with warnings.catch_warnings(action="ignore"):
        xarray.Dataset({"heat": variable}, coordinates).to_zarr(
            name, zarr_format=zarr_format, encoding={"heat": encoding}
        )


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"_FillValue": -9999.0},
        {"dtype": "i2", "_FillValue": -1},
        {"dtype": "u1", "_FillValue": 0},
        {"dtype": "i2", "_FillValue": 32767, "scale_factor": 0.5, "add_offset": 3},
    ],
)
def test_xarray_encoding_and_coordinates_are_preserved(run, zarr_format, encoding):
    write_dataset("a.zarr", zarr_format, [20, 20, np.nan, 30, 4], **encoding)
    assert "--time" in run("count a.zarr", status=2).stderr
    assert run("count a.zarr --time 0 --threshold 10").stdout == "2\n"
    assert run("count a.zarr --time 0 --by-value --background none --chunks 2").stdout == "3\n"
    assert run("flood a.zarr --time 1 --from 0,0 --tolerance 1e6").stdout == "1 1 0 0 0\n"
    for command, expected in (
        ("keep --threshold 10 --min-cells 2 --background 4", [20, 20, np.nan, 4, 4]),
        ("label --threshold 10", [1, 1, np.nan, 2, 0]),
        ("distance --wall 4 --from 0,0", [0, 1, np.nan, np.inf, np.inf]),
    ):
        run(f"{command} a.zarr --time 0 -o out.zarr")
        with xarray.open_zarr("out.zarr") as result:
            assert_array_equal(result["heat"].values, [expected])
            assert (result["heat"].dims, result["x"].values.tolist()) == (("y", "x"), [0, 1, 2, 3, 4])
            has_source_values = command.startswith("keep")
            assert result["heat"].attrs == ({"units": "K"} if has_source_values else {})
            assert result["heat"].encoding.get("scale_factor") == (
                encoding.get("scale_factor") if has_source_values else None
            )


def test_fill_value_of_array_without_dimensions_is_not_missing(run):
    zarr.create_array("a.zarr", data=np.array([[0, 1, 0]]), zarr_format=2, fill_value=0)
    assert run("count a.zarr --of 0").stdout == "2\n"


def test_only_zarr_arrays_and_gridwave_groups_are_overwritten(run):
    np.save("mask.npy", IMAGE)
    zarr.create_group("study.zarr").create_array("raw", data=IMAGE)
    zarr.create_group("old.zarr", zarr_format=2)
    zarr.create_array("annotated.zarr", data=IMAGE)
    Path("annotated.zarr/notes.txt").write_text("user_data")
    run("label mask.npy -o extended.ome.zarr")
    zarr.open_group("extended.ome.zarr").create_array("user_data", data=IMAGE)
    original_paths = sorted(Path().rglob("*"))
    for output_path in ("study.zarr", "old.zarr", "annotated.zarr", "extended.ome.zarr"):
        assert "not replaced" in run(f"label mask.npy -o {output_path}", status=2).stderr
        with pytest.raises(gw.GridError, match="not replaced"):
            gw.write(output_path, IMAGE)
    assert sorted(Path().rglob("*")) == original_paths
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_foreground_of_bool_volume_is_true_cells(run):
    tifffile.imwrite("mask.tif", STACK[0, 0] > 0)
    assert_array_equal(gw.read("mask.tif").cells(), STACK[0, 0] > 0)
    run("keep mask.tif -o kept.tif")
    assert_array_equal(tifffile.imread("kept.tif"), STACK[0, 0] > 0, strict=True)
