"""GIS rasters are interpreted as GDAL does, and results keep their georeferencing."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.crs import CRS

import gridwave as gw

TRANSFORM = rasterio.Affine(30, 0, 500_000, 0, -30, 4_100_000)
COVER = np.array([[41, 41, 11, 42], [11, 255, 11, 42], [41, 11, 11, 42]], np.uint8)
COLOURS = {11: (70, 107, 159, 255), 41: (104, 171, 95, 255), 42: (28, 95, 44, 255)}


def write_raster(name, cells, configure=None, **options):
    bands = cells.reshape(-1, *cells.shape[-2:])
    options = {"driver": "GTiff", "crs": "EPSG:32633", "transform": TRANSFORM} | options
    count, height, width = bands.shape
    with rasterio.open(name, "w", width=width, height=height, count=count, dtype=cells.dtype, **options) as raster:
        if configure:
            configure(raster)
        raster.write(bands)


def read_band_and_profile(name):
    with rasterio.open(name) as raster:
        return raster.read(1, masked=True), raster.profile


def test_filtered_class_raster_preserves_metadata(run):
    write_raster("cover.tif", COVER, lambda raster: raster.write_colormap(1, COLOURS), nodata=255)
    assert run("count cover.tif --of 41").stdout == run("count cover.tif --of '#68ab5f'").stdout == "2\n"
    assert run("count cover.tif --of 43").stderr == "no cell is 43; the grid holds 11, 41, 42\n"
    run("keep cover.tif --of 41 --min-cells 2 -o kept.tif")
    with rasterio.open("kept.tif") as raster:
        assert raster.read(1).tolist() == [[41, 41, 11, 42], [11, 255, 11, 42], [0, 11, 11, 42]]
        assert (raster.nodata, raster.crs, raster.transform, raster.dtypes) == (
            255,
            "EPSG:32633",
            TRANSFORM,
            ("uint8",),
        )
        assert raster.colormap(1).items() >= COLOURS.items()


@pytest.mark.parametrize("no_data", [0, 1, 255])
@pytest.mark.parametrize(
    "command",
    [
        "label --by-value",
        "flood --from 0,0",
        "keep --by-value --min-cells 2",
        "keep --of 41 --min-cells 2",
        "keep --threshold 20 --min-cells 2 --mask",
        "fill-holes --threshold 5",
        "distance --wall 42 --from 0,0",
        "distance --wall 42 --from 0,0 --dtype int16",
        "path --wall 42 --from 0,0 --to 2,2",
    ],
)
@pytest.mark.parametrize("output_path", ["out.tif", "out.asc"])
def test_results_have_the_same_missing_cells(run, command, no_data, output_path):
    write_raster("cover.tif", np.where(COVER == 255, no_data, COVER), nodata=no_data)
    run(f"{command} cover.tif -o {output_path}")
    cells, profile = read_band_and_profile(output_path)
    assert_array_equal(np.ma.getmaskarray(cells), COVER == 255)
    assert (profile["crs"].to_epsg(), profile["transform"]) == (32633, TRANSFORM)
    assert_array_equal(gw.read(output_path).values.mask, COVER == 255)


def test_masks_and_labels_have_no_colour_table_and_distances_are_float32(run):
    write_raster("cover.tif", COVER, lambda raster: raster.write_colormap(1, COLOURS))
    run("keep cover.tif --of 41 --mask -o mask.tif")
    grid = gw.read("cover.tif")
    gw.write("labels.tif", grid.with_values(gw.label(grid, by_value=True)[0].astype(np.uint8)))
    for name in ("mask.tif", "labels.tif"):
        with rasterio.open(name) as raster:
            assert raster.colorinterp[0].name == "gray"
    assert_array_equal(read_band_and_profile("mask.tif")[0], COVER == 41)
    run("distance cover.tif --wall 42 --from 0,0 -o field.tif")
    field, profile = read_band_and_profile("field.tif")
    assert (field[0].tolist(), profile["dtype"]) == ([0, 30, 60, np.inf], "float32")


@pytest.mark.parametrize("mask_storage", ["internal", "sidecar", "alpha", "nan", "nan as no-data", "float no-data"])
def test_masked_cells_do_not_connect_components(run, mask_storage):
    cells, valid_mask = np.full((2, 3), 9, np.uint8), np.array([[255, 0, 255]] * 2, np.uint8)
    if mask_storage == "alpha":
        write_raster("map.tif", np.stack([cells, valid_mask]), alpha="yes")
    elif mask_storage in ("internal", "sidecar"):
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=mask_storage == "internal"):
            write_raster("map.tif", cells, lambda raster: raster.write_mask(valid_mask))
    else:
        missing_value = -3.4028235e38 if mask_storage == "float no-data" else np.nan
        write_raster(
            "map.tif",
            np.where(valid_mask, 9, missing_value).astype(np.float32),
            nodata=None if mask_storage == "nan" else missing_value,
        )
    assert run("count map.tif").stdout == "2\n"
    assert gw.shortest_path(np.ones((2, 3)), (0, 0), (0, 2), cost=gw.read("map.tif")) is None
    run("keep map.tif --largest 1 -o kept.tif")
    assert gw.read("kept.tif").values.tolist() == [[9, None, 0]] * 2


def test_scale_and_offset_are_applied_and_kept(run):
    def set_scale_and_offset(raster):
        raster.scales, raster.offsets = [0.5], [-10]

    write_raster("heat.tif", np.array([[100, 100, 22, 60, -1]], np.int16), set_scale_and_offset, nodata=-1)
    assert gw.read("heat.tif").values.tolist() == [[40, 40, 1, 20, None]]
    run("keep heat.tif --threshold 10 --min-cells 2 -o kept.tif")
    with rasterio.open("kept.tif") as raster:
        assert (raster.read(1).tolist(), raster.scales, raster.offsets) == ([[100, 100, 20, 20, -1]], (0.5,), (-10,))
    run("keep heat.tif --threshold 10 --min-cells 2 --background 0.3 -o unpacked.tif")
    assert read_band_and_profile("unpacked.tif")[0].tolist() == [[40, 40, 0.3, 0.3, None]]


@pytest.mark.parametrize(
    "crs",
    [
        "EPSG:4326",
        "EPSG:2263",
        "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +datum=WGS84",
        CRS.from_proj4("+proj=tmerc +lon_0=9.3 +ellps=GRS80").to_wkt().replace("unknown", "Réseau Øst 東", 1),
    ],
)
def test_crs_and_transform_are_preserved(run, crs):
    write_raster("map.tif", COVER, crs=crs, transform=rasterio.Affine(0.3, 0.4, 10, 0.4, -0.3, 50))
    run("label map.tif --by-value -o labels.tif")
    source_profile, output_profile = read_band_and_profile("map.tif")[1], read_band_and_profile("labels.tif")[1]
    assert (output_profile["crs"].to_wkt(), output_profile["transform"]) == (
        source_profile["crs"].to_wkt(),
        source_profile["transform"],
    )
    with rasterio.open("map.tif") as raster:
        assert_allclose(gw.read("map.tif").frame.to_map((2, 1)), raster.xy(2, 1))
        assert gw.read("map.tif").frame.to_cell(*raster.xy(2, 1)) == (2, 1)


@pytest.mark.parametrize(("crs", "unit"), [("EPSG:32633", "m"), (None, None)])
def test_map_units_give_the_spacing(run, crs, unit):
    write_raster("map.tif", COVER, crs=crs)
    grid, result = gw.read("map.tif"), run("measure map.tif --of 42 --json")
    assert (grid.spacing, grid.unit, grid.is_gis_raster) == ((30, 30), unit, True)
    assert json.loads(result.stdout)[0]["size"] == 2700
    assert not result.stderr
    assert not run("measure map.tif --of 42 --spacing 2").stderr + run("count map.tif --of 42").stderr


def test_path_avoids_no_data_and_costs_must_be_aligned(run):
    friction = np.ones((3, 3), np.float32)
    friction[:2, 1] = -9999
    write_raster("friction.tif", friction, nodata=-9999)
    assert run("path friction.tif --cost friction.tif --from 0,0 --to 0,2").stdout == "180\n"
    write_raster("shifted.tif", friction, transform=TRANSFORM @ rasterio.Affine.translation(1, 0))
    write_raster("other-crs.tif", friction, crs="EPSG:32634")
    for name in ("shifted.tif", "other-crs.tif"):
        assert (
            f"{name} does not lie"
            in run(f"path friction.tif --wall 5 --cost {name} --from 0,0 --to 0,2", status=2).stderr
        )


def test_bands_are_channels_unless_axes_override(run):
    def set_band_names(raster):
        raster.descriptions = ("swir", "nir")

    write_raster("bands.tif", np.stack([COVER == 41, COVER == 42]).astype(np.uint8), set_band_names)
    assert "(swir, nir)" in run("count bands.tif", status=2).stderr
    assert (run("count bands.tif --channel 0").stdout, run("count bands.tif --channel NIR").stdout) == ("2\n", "1\n")
    run("label bands.tif --axes ZYX -o labels.tif")
    assert (read_band_and_profile("labels.tif")[1]["count"], read_band_and_profile("labels.tif")[1]["transform"]) == (
        2,
        TRANSFORM,
    )
    write_raster("photo.tif", np.array([[[200, 0, 0]], [[0, 102, 102]], [[0, 0, 0]]], np.uint8), photometric="RGB")
    assert run("flood photo.tif --from 0,0 --tolerance 50").stdout == "1 0 0\n"
    assert run("label photo.tif --channel green").stdout == "0 1 1\n"
    run("keep photo.tif --by-value --min-cells 2 -o kept.tif")
    with rasterio.open("kept.tif") as raster:
        assert (raster.read()[:, 0].T.tolist(), raster.colorinterp[2].name) == (
            [[0] * 3, [0, 102, 0], [0, 102, 0]],
            "blue",
        )


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("a.img", "HFA"),
        ("a.bil", "EHdr"),
        ("a.bsq", "ENVI"),
        ("a.gpkg", "GPKG"),
        ("a.asc", "AAIGrid"),
        ("a.tif", "COG"),
        ("a.sdat", "SAGA"),
    ],
)
def test_raster_of_each_driver_is_read_with_its_georeferencing(run, name, driver):
    write_raster(name, COVER.astype(np.float32), driver=driver, nodata=255)
    grid = gw.read(name)
    assert (grid.values.tolist(), grid.spacing, grid.unit) == (read_band_and_profile(name)[0].tolist(), (30, 30), "m")
    write_raster("reference.tif", COVER)
    assert grid.align_to(gw.read("reference.tif")).values is grid.values
    run(f"label {name} --by-value -o labels.tif")
    assert read_band_and_profile("labels.tif")[1]["transform"] == TRANSFORM


def test_world_file_georeferences_png(run):
    for name, world_file in (("scan.png", "scan.pgw"), ("scan.tif", "scan.tfw")):
        Image.fromarray(COVER).save(name)
        Path(world_file).write_text("30\n0\n0\n-30\n500015\n4099985\n")
        run(f"label {name} --by-value -o labels.tif")
        assert read_band_and_profile("labels.tif")[1]["transform"] == TRANSFORM


def test_esri_output_preserves_the_header(run):
    header = "ncols 3\nnrows 1\nxllcenter 4000.5\nyllcenter 80\ncellsize 12.5\nNODATA_value -9999\n"
    Path("a.asc").write_text((header + "1.5 -9999 2.5\n").replace(".", ","))
    run("keep a.asc --threshold 2 -o kept.asc")
    assert Path("kept.asc").read_text() == header + "0 -9999 2.5\n"
    assert gw.read("a.asc").frame.to_map((0, 0)).tolist() == [4000.5, 80]
    assert json.loads(run("measure --json", header + "1 0 0\n").stdout)[0]["size"] == 156.25


def test_only_local_rasters_are_opened(run):
    write_raster("map.tif", COVER)
    vrt_xml = '<VRTDataset rasterXSize="4" rasterYSize="3"><VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    for name in ("a.vrt", "a.img", "map.tif.msk"):
        Path(name).write_text(vrt_xml)
        assert "Error" in run(["count", name.removesuffix(".msk"), "--by-value"], status=2).stderr


def test_stale_sidecars_are_removed(run):
    write_raster("map.tif", COVER)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_raster("out.tif", COVER, lambda raster: raster.write_mask(COVER == 41))
    run("label map.tif --by-value -o out.tif")
    assert sorted(os.listdir()) == ["map.tif", "out.tif"]


def test_crs_with_latin_1_name_is_preserved(run):
    crs = CRS.from_proj4("+proj=tmerc +lon_0=9.3 +ellps=GRS80")
    write_raster("map.tif", COVER, crs=crs.to_wkt().replace("unknown", "RXseau", 1))
    Path("map.tif").write_bytes(Path("map.tif").read_bytes().replace(b"RXseau", "Réseau".encode("latin-1")))
    run("label map.tif --by-value -o labels.tif")
    assert (read_band_and_profile("labels.tif")[1]["crs"], read_band_and_profile("labels.tif")[1]["transform"]) == (
        crs,
        TRANSFORM,
    )


def test_prj_of_another_dataset_is_not_replaced(run):
    write_raster("map.tif", COVER)
    Path("roads.prj").write_text("of a shapefile")
    assert "roads.prj" in run("label map.tif --by-value -o roads.asc", status=2).stderr
    assert (sorted(os.listdir()), Path("roads.prj").read_text()) == (["map.tif", "roads.prj"], "of a shapefile")
