"""DataArrays, NetCDF files and Zarr datasets have the same meaning as each other, and as their GeoTIFF."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import dask
import netCDF4
import numpy as np
import pyproj
import pytest
import rasterio
import rioxarray
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

import gridwave as gw

pytestmark = [pytest.mark.usefixtures("run"), pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")]

COVER = np.array(
    [[1, 1, 0, 0, 0, 255], [0, 0, 0, 2, 2, 0], [0, 3, 0, 2, 0, 0], [0, 0, 0, 0, 0, 0], [255, 0, 0, 1, 1, 1]], np.uint8
)
UTM = Affine(30, 0, 500000, 0, -30, 4100000)
GEOREFERENCES = [
    (UTM, "EPSG:32633"),
    (UTM @ Affine.rotation(20), "EPSG:32633"),
    (Affine(100, 0, 6_000_000, 0, -100, 2_100_000), "EPSG:2227"),
    (Affine(0.1, 0, 10, 0, -0.1, 70), "EPSG:4326"),
    (Affine(500, 0, 0, 0, -500, 8_400_000), "EPSG:3857"),
]
LATITUDES, LONGITUDES = np.arange(70.0, 60, -2), np.arange(170.0, 188, 3)
TIMES = np.array(["2020-01-01", "2020-02-01", "2020-03-01"], "M8[ns]")


def write_geotiff(path, transform=UTM, crs="EPSG:32633", scale=1):
    with rasterio.open(path, "w", "GTiff", 6, 5, 1, crs, transform, "uint8", nodata=255) as dataset:
        dataset.scales = [scale]
        dataset.write(COVER, 1)


def save_dataset(dataset, path, **options):
    (dataset.to_zarr if path.endswith(".zarr") else dataset.to_netcdf)(path, **options)


def make_series():
    values = np.random.default_rng(0).normal(280, 5, (3, 5, 6))
    return xr.DataArray(values, {"time": TIMES, "lat": LATITUDES, "lon": LONGITUDES}, name="sst", attrs={"units": "K"})


def assert_tables_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for name, column in expected.items():
        assert_allclose(actual[name], column, rtol=1e-9, err_msg=name)


def compute_geodesic_area(south, north, width):
    longitudes = np.linspace(0, width, 100)
    area, _ = pyproj.Geod(ellps="WGS84").polygon_area_perimeter(
        [*longitudes, *longitudes[::-1]], [south] * 100 + [north] * 100
    )
    return area


@pytest.mark.parametrize(("transform", "crs"), GEOREFERENCES)
@pytest.mark.parametrize("options", [{}, {"masked": True}, {"mask_and_scale": True}, {"chunks": 2}])
def test_open_rasterio_measures_as_the_file(transform, crs, options):
    write_geotiff("a.tif", transform, crs, scale=0.5)
    grid = gw.read("a.tif")
    with rioxarray.open_rasterio("a.tif", **options) as array:
        assert_tables_equal(
            gw.measure(array, by_value=True, intensity=array), gw.measure(grid, by_value=True, intensity=grid)
        )
        assert gw.count(array, on_border=False) == 2
        assert gw.Grid.from_xarray(array).frame.crs == grid.frame.crs


@pytest.mark.parametrize(
    "compute",
    [
        lambda grid: gw.label(grid, connectivity=8)[0],
        lambda grid: gw.keep(grid, on_border=False),
        lambda grid: gw.fill_holes(grid),
        lambda grid: gw.sieve(grid, 2),
        lambda grid: gw.flood(grid, (1, 3)),
        lambda grid: gw.clearance(grid),
        lambda grid: gw.split(grid)[0],
        lambda grid: gw.grow(grid, limit=30),
        lambda grid: gw.grow(gw.label(grid, largest=1)[0], within=grid),
        lambda grid: gw.distance(grid, (1, 3)),
        lambda grid: gw.distance(gw.label(grid)[0] > 0, (1, 3), cost=grid),
        lambda grid: gw.Maze(grid).flow((1, 3)),
        lambda grid: gw.Maze(grid).nearest([(1, 3), (0, 0)]),
        lambda grid: pickle.loads(pickle.dumps(gw.Maze(grid))).distance((1, 3)),
    ],
)
def test_results_keep_the_shape_of_the_data_array(compute):
    write_geotiff("a.tif")
    with rioxarray.open_rasterio("a.tif") as array:
        assert compute(array).tolist() == [compute(gw.read("a.tif")).tolist()]


def test_results_combine_with_their_data_array():
    write_geotiff("a.tif")
    grid = gw.read("a.tif")
    with rioxarray.open_rasterio("a.tif") as array:
        labels, expected_labels = gw.label(array)[0], gw.label(grid)[0]
        assert_tables_equal(
            gw.measure(labels, labelled=True, intensity=array),
            gw.measure(expected_labels, labelled=True, intensity=grid),
        )
        assert_array_equal(gw.label(array, out=np.zeros(array.shape, np.int32))[0], labels)
        assert_array_equal(gw.draw(array, labels=labels), gw.draw(grid, labels=expected_labels))
        assert_array_equal(gw.draw(grid, labels=array.copy(data=labels).sortby("y")), gw.draw(grid, labels=labels[0]))
        assert grid.with_values(array.sortby("y")).values.tolist() == grid.values.tolist()
        assert grid.find_points((array == 3).sortby("y")).tolist() == [[2, 1]]
        gw.write("copy.tif", array)
        gw.write("path.tif", gw.shortest_path(array, (1, 3), (1, 4)), grid=array)
        assert np.argwhere(gw.read("path.tif").align_to(grid)).tolist() == [[1, 3], [1, 4]]
    with rasterio.open("copy.tif") as copy:
        assert (copy.transform, copy.crs, copy.nodata, copy.read(1).tolist()) == (
            UTM,
            "EPSG:32633",
            255,
            COVER.tolist(),
        )


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda array: array,
        lambda array: array.T,
        lambda array: array.sortby("lat"),
        lambda array: array.rename(lat="Latitude", lon="Longitude"),
        lambda array: array.assign_coords(lon=(array.lon + 180) % 360 - 180),
        lambda array: array.assign_coords(lat=array.lat.astype(np.float32)),
        lambda array: array.rename(lat="j", lon="i").assign_coords(
            j=("j", LATITUDES, {"units": "degrees_north"}), i=("i", LONGITUDES, {"standard_name": "longitude"})
        ),
    ],
)
def test_latitude_and_longitude_give_areas_on_the_ellipsoid(rearrange):
    field = make_series().isel(time=0)
    table = gw.measure(rearrange((field > 0) & (field.lat >= 68)))
    assert table["size"] == pytest.approx([compute_geodesic_area(67, 71, 18)], rel=1e-3)
    assert table["y"] == pytest.approx([69], abs=0.1)


def test_objects_are_tracked_through_time(run):
    series = make_series()
    is_warm = xr.zeros_like(series, bool)
    is_warm[:, 0, 0] = is_warm[1, 3, 3] = True
    table = gw.measure(is_warm)
    expected_sizes = [3 * compute_geodesic_area(69, 71, 3), compute_geodesic_area(63, 65, 3)]
    assert table["size"] == pytest.approx(expected_sizes, rel=1e-3)
    assert gw.count(is_warm[1:2], on_border=False) == 1
    is_warm.to_netcdf("warm.nc")
    assert "--time" in run("count warm.nc", status=2).stderr
    assert run("count warm.nc --time 1").stdout == "2\n"
    assert_tables_equal(gw.measure(gw.read("warm.nc", axes="ZYX")), table)
    run("label warm.nc --axes ZYX -o labels.tif")
    with rasterio.open("labels.tif") as labels:
        assert (labels.count, labels.transform) == (3, Affine(3, 0, 168.5, 0, -2, 71))
    for options, expected in (("--axes ZYX", gw.label(is_warm)[0]), ("--each t", [gw.label(x)[0] for x in is_warm])):
        run(f"label warm.nc {options} -o labels.nc")
        xr.testing.assert_equal(xr.load_dataarray("labels.nc"), is_warm.copy(data=expected))


def test_non_map_axis_contributes_only_a_uniform_length_step():
    coordinates = {"y": ("y", [0.0, 2, 4], {"units": "km"}), "x": ("x", [0.0, 500], {"units": "m"})}

    def get_size(name, values, unit):
        levels = {name: (name, values, {"units": unit})}
        return gw.measure(xr.DataArray(np.ones((3, 3, 2)), levels | coordinates, (name, "y", "x")))["size"][0]

    assert get_size("depth", [5, 15, 25], "m") == 18 * 2000 * 500 * 10
    assert get_size("depth", [5, 15.1, 25], "m") == 18 * 2000 * 500 * 10
    assert get_size("level", [1000, 850, 500], "hPa") == 18 * 2000 * 500
    assert np.isnan(get_size("depth", [5, 15, 50], "m"))


def test_uneven_latitudes_have_no_length():
    field = make_series().isel(time=0, lat=[0, 1, 4])
    assert np.isnan(gw.measure(field)["size"]).all()
    with pytest.raises(gw.GridError, match="spacing"):
        gw.distance(field, (0, 0))
    assert gw.measure(field, spacing=2)["size"].tolist() == [72]


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda array: array.sortby("lat"),
        lambda array: array.transpose(),
        lambda array: array.isel(time=[2, 0, 1]).rename(lat="latitude"),
        lambda array: array.assign_coords(lon=(array.lon + 180) % 360 - 180).sortby("lon"),
    ],
)
@pytest.mark.parametrize("window", [{}, {"lat": slice(1, 4), "time": [0, 2]}, {"lat": [0, 1, 4]}])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_intensity_is_aligned_by_coordinates(rearrange, window, is_chunked):
    series = make_series().chunk(2) if is_chunked else make_series()
    selection = series.isel(window)
    expected = gw.measure(selection > 282, intensity=selection.values)
    assert_tables_equal(gw.measure(selection > 282, intensity=rearrange(series)), expected)


@pytest.mark.parametrize(
    ("rearrange", "cause"),
    [
        (lambda array: array.isel(lat=slice(1, None)), "no cell at y = 70"),
        (lambda array: array.assign_coords(lon=array.lon + 1), "no cell at x = 170"),
        (lambda array: array.assign_coords(time=TIMES + np.timedelta64(1, "D")), "no cell at time = 2020-01-01"),
        (lambda array: array.reindex(lat=np.arange(70.0, 60, -1)), "smaller step along y"),
        (lambda array: array.rename(time="member").assign_coords(member=[1, 2, 3]), "its dimensions are"),
        (lambda array: xr.DataArray(array.values[1:]), "it is 2×5×6, not 3×5×6"),
    ],
)
def test_misaligned_intensity_is_rejected(rearrange, cause):
    with pytest.raises(gw.GridError, match=f"`intensity`.*{cause}"):
        gw.measure(make_series() > 282, intensity=rearrange(make_series()))


def test_slices_are_matched_by_their_times(run):
    series = make_series()
    series.to_netcdf("a.nc")
    series[::-1, ::-1].to_netcdf("reversed.nc")
    series.assign_coords(time=TIMES + np.timedelta64(1, "D")).to_netcdf("later.nc")
    command = "measure a.nc --threshold 282 --each t --intensity"
    assert run(f"{command} reversed.nc").stdout == run(f"{command} a.nc").stdout
    assert "no cell at time = 2020-01-01" in run(f"{command} later.nc", status=2).stderr


def test_data_array_without_coordinates_matches_by_position():
    series = make_series()
    expected = gw.measure(series > 282, intensity=series)
    assert_tables_equal(gw.measure(series > 282, intensity=xr.DataArray(series.values)), expected)


def test_dask_values_stay_lazy():
    def fail_on_compute(*arguments, **options):
        raise AssertionError("the values were computed")

    array = make_series().chunk(2).assign_attrs(_FillValue=-1.0, scale_factor=2.0)
    with dask.config.set(scheduler=fail_on_compute):
        result = gw.Grid.from_xarray(array.sortby("lat")).align_to(array).to_xarray()
    assert result.chunks
    xr.testing.assert_equal(result, make_series() * 2)


def test_round_trip_through_a_grid():
    series = make_series().where(make_series() > 275)
    xr.testing.assert_identical(gw.Grid.from_xarray(series).to_xarray(), series)


@pytest.mark.parametrize("path", ["out.nc", "out.zarr"])
@pytest.mark.parametrize(("transform", "crs"), GEOREFERENCES)
def test_geotiff_keeps_its_georeferencing(run, path, transform, crs):
    write_geotiff("a.tif", transform, crs)
    for _ in range(2):  # the output can be replaced
        gw.write(path, gw.read("a.tif"))
    with xr.open_dataset(path, decode_coords="all") as dataset:
        assert dataset["data"].rio.crs == crs
        assert_allclose(dataset["data"].rio.transform(), transform, atol=1e-6)
        assert_array_equal(dataset["data"], np.where(COVER == 255, np.nan, COVER))
    assert_tables_equal(gw.measure(gw.read(path), by_value=True), gw.measure(gw.read("a.tif"), by_value=True))
    run(f"label {path} --by-value -o labels.tif")
    with rasterio.open("labels.tif") as labels:
        assert labels.crs == crs
        assert_allclose(labels.transform, transform, atol=1e-6)
        assert_array_equal(labels.read_masks(1) == 0, COVER == 255)


@pytest.mark.parametrize(
    "rearrange", [lambda array: array, lambda array: array.sortby("lat"), lambda array: array.transpose()]
)
@pytest.mark.parametrize("encoding", [{}, {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}])
@pytest.mark.parametrize("chunks", [None, 2])
def test_geotiff_from_netcdf_has_each_value_at_its_coordinates(rearrange, encoding, chunks):
    field = make_series().isel(time=0, drop=True).copy(data=np.where(COVER == 255, np.nan, COVER))
    rearrange(field).to_netcdf("a.nc", encoding={"sst": encoding})
    gw.write("out.tif", gw.read_slices("a.nc", chunks=chunks)[0])
    with rioxarray.open_rasterio("out.tif", mask_and_scale=True) as actual:
        assert actual.rio.crs == "EPSG:4326"
        assert_array_equal(actual[0].sel(y=LATITUDES, x=LONGITUDES), field)


def test_gdal_reads_netcdf_output():
    write_geotiff("a.tif")
    gw.write("out.nc", gw.read("a.tif"))
    with rasterio.open("out.nc") as dataset:
        assert (dataset.transform, dataset.crs, dataset.read(1).tolist()) == (UTM, "EPSG:32633", COVER.tolist())


@pytest.mark.parametrize(
    ("path", "options"), [("a.nc", {}), ("a.zarr", {"zarr_format": 2}), ("a.zarr", {"zarr_format": 3})]
)
@pytest.mark.parametrize("chunks", ["", "--chunks 2"])
def test_projected_dataset_measures_as_its_geotiff(run, path, options, chunks):
    write_geotiff("a.tif")
    with rioxarray.open_rasterio("a.tif") as array:
        save_dataset(array.to_dataset(name="cover"), path, **options)
        save_dataset(array.sortby("y").transpose().to_dataset(name="cover"), f"flipped-{path}", **options)
    expected = run("measure a.tif --by-value --intensity a.tif").stdout
    assert run(f"measure {path} --by-value --intensity flipped-{path} {chunks}").stdout == expected
    assert run(f"measure a.tif --by-value --intensity flipped-{path} {chunks}").stdout == expected


def test_grid_mapping_without_wkt_and_coordinates_in_kilometres():
    mapping = pyproj.CRS("EPSG:3035").to_cf()
    del mapping["crs_wkt"]
    coordinates = {"y": ("y", [3210, 3215], {"units": "km"}), "x": ("x", [4321, 4326], {"units": "km"})}
    array = xr.DataArray(
        np.eye(2), coordinates | {"laea": ((), 0, mapping)}, ("y", "x"), attrs={"grid_mapping": "laea"}
    )
    table = gw.measure(array)
    assert (table["size"].tolist(), table["x"].tolist()) == ([25e6] * 2, [4321e3, 4326e3])


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("unlimited_dimensions", [[], ["time"]])
def test_packed_netcdf_is_decoded_and_truncation_is_rejected(file_format, unlimited_dimensions):
    encoding = {"dtype": "i2", "scale_factor": np.float32(0.01), "add_offset": np.float32(280), "_FillValue": -32767}
    make_series().where(make_series() > 275).to_netcdf(
        "a.nc", engine="netcdf4", format=file_format, encoding={"sst": encoding}, unlimited_dims=unlimited_dimensions
    )
    assert_array_equal(gw.read("a.nc", time=2).values, xr.load_dataarray("a.nc")[2])
    content = Path("a.nc").read_bytes()
    for size in (0, 40, len(content) // 2, len(content) - 60, len(content) - 4):
        Path("short.nc").write_bytes(content[:size])
        with pytest.raises(gw.GridError, match=r"short\.nc.*truncated"):
            gw.read("short.nc", time=0)


@pytest.mark.parametrize("comment_length", [0, 300, 4000, 9000])
def test_classic_netcdf_that_is_mostly_header(comment_length):
    dataset = xr.Dataset(
        {"v": (("y", "x"), np.int8([[1, 0]]))}, attrs={f"a{i}": "b" * 20 for i in range(comment_length // 40)}
    )
    dataset.to_netcdf("a.nc", engine="netcdf4", format="NETCDF3_CLASSIC")
    assert gw.read("a.nc").values.tolist() == [[1, 0]]


def test_array_selects_a_variable_of_any_group(run):
    field = make_series().isel(time=0, drop=True)
    bounds = (("lat", "side"), np.add.outer(LATITUDES, [1, -1]))
    root = xr.Dataset({"sst": field, "lat_bounds": bounds})
    root.lat.attrs["bounds"] = "lat_bounds"
    root.to_netcdf("a.nc")
    with netCDF4.Dataset("a.nc", "a") as dataset:
        dataset.createGroup("masks").createVariable("warm", "u1", ("lat", "lon"))[:] = field.values > 280
    assert "the arrays sst, masks/warm." in run("count a.nc", status=2).stderr
    assert_tables_equal(gw.measure(gw.read("a.nc", array="masks/warm")), gw.measure(field > 280))


@pytest.mark.parametrize(
    "attributes", [{"units": "months since 2000-01-01"}, {"units": "days since 1-1-1", "calendar": "360_day"}]
)
def test_non_standard_calendar_times_are_copied(run, attributes):
    make_series().assign_coords(time=("time", [0, 30, 60], attributes)).to_netcdf("a.nc")
    run("label a.nc --threshold 280 --each t -o out.nc")
    time = xr.load_dataset("out.nc", decode_times=False).time
    assert (time.values.tolist(), time.attrs.get("calendar")) == ([0, 30, 60], attributes.get("calendar"))


def test_spacing_is_written_as_coordinates():
    gw.write("a.nc", gw.Grid(np.ones((2, 3, 4), bool), spacing=(2, 0.5, 0.25), unit="µm"))
    grid = gw.read("a.nc")
    assert (grid.spacing, grid.unit, grid.values.dtype) == ((2, 0.5, 0.25), "µm", bool)


def test_small_zarr_array_imports_neither_dask_nor_xarray():
    zarr.create_array("a.zarr", data=np.eye(4, dtype=np.uint8), chunks=(2, 2), dimension_names=("y", "x"))
    command = [sys.executable, "-X", "importtime", "-m", "gridwave", "count", "a.zarr"]
    environment = os.environ | {"PYTHONPATH": str(Path(gw.__file__).parent.parent)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert (result.stdout, modules & {"zarr", "dask", "xarray"}) == ("4\n", {"zarr"})


@pytest.mark.parametrize("path", ["a.nc", "a.zarr"])
def test_only_large_arrays_are_chunked_by_default(monkeypatch, path):
    save_dataset(make_series().isel(time=0).to_dataset(), path)
    assert not gw.read_slices(path)[0].is_chunked
    assert gw.read_slices(path, chunks=3)[0].values.chunks == ((3, 2), (3, 3))
    monkeypatch.setattr("gridwave.io.reading.MAX_IMPLICIT_LOAD_CELLS", 29)
    (grid,) = gw.read_slices(path)
    assert_array_equal(grid.values.compute(), make_series()[0])
