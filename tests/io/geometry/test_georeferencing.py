"""The metric of GIS rasters, and the georeferencing of grids from any source."""

import subprocess
import sys

import nibabel
import nrrd
import numpy as np
import pyproj
import pytest
import rasterio
import rioxarray
import zarr
from numpy.testing import assert_array_equal

import gridwave as gw
from gridwave.core.frame import Frame

VALUES = np.arange(1, 13, dtype=np.uint8).reshape(3, 4)
UTM_TRANSFORM = rasterio.Affine(30, 0, 500_000, 0, -30, 4_100_000)
GEODESIC_MAPS = [
    ("EPSG:4326", rasterio.Affine(0.1, 0, 20, 0, -0.1, 70)),
    ("EPSG:3857", rasterio.Affine(100, 0, 0, 0, -100, 8_400_000)),
]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_map(crs, transform, values=VALUES, unit=None):
    bands = values.reshape(-1, *values.shape[-2:])
    with rasterio.open("map.tif", "w", "GTiff", *bands.shape[::-1], crs, transform, values.dtype) as dataset:
        dataset.write(bands)
        if unit:
            dataset.units = [unit]


@pytest.mark.parametrize(("crs", "transform"), GEODESIC_MAPS)
def test_cell_size_is_the_area_on_the_ellipsoid(crs, transform):
    write_map(crs, transform)
    grid = gw.read("map.tif")
    corners = transform @ (np.array([0, 0, 1, 1]), np.array([0, 1, 1, 0]))
    degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*corners)
    expected_area = pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0]
    assert grid.unit == "m"
    assert grid.metric.compute_cell_sizes()[0, 0] == pytest.approx(expected_area, rel=1e-3)


@pytest.mark.parametrize(("crs", "transform"), GEODESIC_MAPS)
def test_centre_spacing_is_not_written_as_a_calibration(crs, transform):
    write_map(crs, transform)
    for path in ("out.nii", "out.nrrd", "out.ome.zarr", "out.asc"):
        gw.write(path, gw.read("map.tif"))
    assert_array_equal(nibabel.load("out.nii").affine, np.eye(4))
    assert not {"spacings", "space directions", "units"} & set(nrrd.read_header("out.nrrd"))
    (image,) = zarr.open_group("out.ome.zarr").attrs["ome"]["multiscales"]
    assert image["datasets"][0]["coordinateTransformations"][0]["scale"] == [1, 1]
    with rasterio.open("out.asc") as dataset:
        assert dataset.transform.almost_equals(transform)


def test_state_plane_map_keeps_its_unit():
    write_map("EPSG:2263", rasterio.Affine(30, 0, 1_000_000, 0, -30, 200_000))
    grid = gw.read("map.tif")
    assert (grid.spacing, grid.unit) == ((30, 30), "US survey foot")


@pytest.mark.parametrize(
    ("crs", "band_unit", "expected_unit"),
    [
        ("EPSG:32633", None, None),
        ("EPSG:32633", "feet", "ft"),
        ("EPSG:32633+6360", None, "US survey foot"),
        ("EPSG:32633+5703", None, "m"),
    ],
)
def test_value_unit_is_that_of_the_band_or_the_vertical_crs(crs, band_unit, expected_unit):
    write_map(crs, UTM_TRANSFORM, unit=band_unit)
    assert gw.read("map.tif").value_unit == expected_unit


@pytest.mark.parametrize("crs", ["ESRI:54009", "ESRI:54008", "+proj=ortho +lat_0=0 +lon_0=0 +datum=WGS84"])
def test_cells_that_fail_a_round_trip_are_missing(crs):
    transform = rasterio.Affine(1e6, 0, -18e6, 0, -1e6, 9e6)
    write_map(crs, transform, np.ones((18, 36), np.uint8))
    x, y = transform @ np.meshgrid(np.arange(36) + 0.5, np.arange(18) + 0.5)
    transformer = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    new_x, new_y = transformer.transform(*transformer.transform(x, y), direction="INVERSE")
    expected_mask = ~(np.hypot(new_x - x, new_y - y) < 1)
    assert 0 < expected_mask.sum() < expected_mask.size
    assert_array_equal(np.ma.getmaskarray(gw.read("map.tif").values), expected_mask)


@pytest.mark.parametrize("source", ["data array", "map.nc", "map.zarr"])
@pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")
def test_chunked_cells_outside_the_projection_are_missing(source):
    values = np.ones((18, 36), np.uint8)
    values[9, 18] = 7
    write_map("ESRI:54009", rasterio.Affine(1e6, 0, -18e6, 0, -1e6, 9e6), values)
    expected = gw.read("map.tif", no_data=7)
    assert 1 < expected.values.mask.sum() < values.size
    with rioxarray.open_rasterio("map.tif", chunks=5) as bands:
        array = bands.squeeze("band", drop=True).rio.write_nodata(7).rename("cover")
        if source == "data array":
            grid = gw.Grid.from_xarray(array)
        else:
            save = array.to_netcdf if source == "map.nc" else array.to_zarr
            save(source)
            (grid,) = gw.read_slices(source, chunks=5)
        assert grid.is_chunked
        assert grid.values.compute().tolist() == expected.values.tolist()
        assert gw.measure(grid)["cells"].tolist() == [expected.values.count()]


def test_rows_beyond_a_pole_are_missing():
    write_map("EPSG:4326", rasterio.Affine(1, 0, 0, 0, -1, 91))
    assert gw.read("map.tif").values.mask.all(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize(("crs", "transform"), [("EPSG:32633", UTM_TRANSFORM), *GEODESIC_MAPS])
def test_counting_does_not_import_pyproj(crs, transform):
    write_map(crs, transform)
    code = "import sys, gridwave as gw; print(gw.count(gw.read('map.tif')), 'pyproj' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "False"]


@pytest.mark.parametrize("path", ["out.tif", "out.png"])
def test_any_georeferenced_frame_is_written(path):
    affine = np.array([[0, 30, 500_015], [-30, 0, 4_099_985], [0, 0, 1]])
    gw.write(path, gw.Grid(VALUES, frame=Frame(affine, VALUES.shape, crs=rasterio.CRS.from_epsg(32633), unit="m")))
    with rasterio.open(path) as dataset:
        assert (dataset.crs, dataset.transform) == ("EPSG:32633", UTM_TRANSFORM)
        assert_array_equal(dataset.read(1), VALUES)


def test_bands_as_an_axis_have_a_step_of_1():
    write_map("EPSG:32633", UTM_TRANSFORM, np.stack([VALUES, VALUES]))
    assert gw.read("map.tif", axes="ZYX").spacing == (1, 30, 30)
