"""Vector input against rasterio and pyproj, and reprojected GeoJSON as GDAL and Shapely read it."""

import json
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import rasterio.features
import shapely
import xarray as xr

import gridwave as gw

UTM = rasterio.Affine(30, 0, 500_000, 0, -30, 5_200_000)
GLOBAL_FROM_0 = rasterio.Affine(10, 0, 0, 0, -10, 90)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_map(values, crs="EPSG:32632", transform=UTM):
    values = np.asarray(values, np.uint8)
    with rasterio.open("map.tif", "w", "GTiff", *values.shape[::-1], 1, crs, transform, "uint8") as dataset:
        dataset.write(values, 1)
    return gw.read("map.tif")


def write_geometries(geometries, crs):
    wkb = shapely.to_wkb(np.array(geometries))
    pyogrio.raw.write("in.geojson", wkb, [], [], driver="GeoJSON", geometry_type="Unknown", crs=crs)
    return "in.geojson"


def reproject(geometry, source, target):
    return shapely.transform(
        geometry, pyproj.Transformer.from_crs(source, target, always_xy=True).transform, interleaved=False
    )


def read_rfc_7946(path):
    """Return the geometries, after checking the rules of RFC 7946."""
    assert "crs" not in json.loads(Path(path).read_text())
    metadata, _, wkb, _ = pyogrio.raw.read(path)
    geometries = shapely.from_wkb(wkb)
    assert metadata["crs"] == "EPSG:4326"
    assert shapely.is_valid(geometries).all()
    assert (np.abs(shapely.get_coordinates(geometries)) <= (180, 90)).all()
    assert shapely.equals_exact(geometries, shapely.orient_polygons(geometries)).all()
    return geometries


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632", "EPSG:3857"])
def test_points_keep_their_order(crs):
    grid = create_map(np.ones((20, 30)))
    cells = np.random.default_rng(0).integers(0, 20, (12, 2))
    points = reproject(shapely.points(grid.frame.to_map(cells)), "EPSG:32632", crs)
    path = write_geometries([*points[:5], shapely.multipoints(points[5:]), None], crs)
    assert np.array_equal(gw.read_cells(path, grid), cells)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632"])
def test_lines_and_polygons_match_rasterio(crs):
    grid = create_map(np.ones((20, 30)))
    vertices = np.random.default_rng(1).uniform((499_950, 5_199_350), (500_950, 5_200_050), (8, 2))
    annulus = shapely.Point(500_301, 5_199_702).buffer(200).difference(shapely.Point(500_301, 5_199_702).buffer(80))
    geometries = np.array([shapely.LineString(vertices), annulus, shapely.Point(500_880, 5_199_410)])
    expected = rasterio.features.rasterize(geometries, grid.shape, transform=UTM)
    assert np.array_equal(
        gw.read_cells(write_geometries(reproject(geometries, "EPSG:32632", crs), crs), grid), expected
    )


def test_polygon_without_a_cell_centre_selects_its_cell():
    path = write_geometries([shapely.box(500_031, 5_199_991, 500_035, 5_199_995)], "EPSG:32632")
    assert np.argwhere(gw.read_cells(path, create_map(np.ones((3, 3))))).tolist() == [[0, 1]]


def test_longitudes_wrap_into_the_grid():
    grid = create_map(np.ones((18, 36)), "EPSG:4326", GLOBAL_FROM_0)
    assert grid.frame.to_cell(-5, 5) == (8, 35)
    assert grid.frame.to_cell([360, -180, 725], [90, -90, 1]).tolist() == [[0, 0], [17, 18], [8, 0]]
    mask = gw.read_cells(write_geometries([shapely.box(-10, 0, 10, 10)], "EPSG:4326"), grid)
    assert np.argwhere(mask).tolist() == [[8, 0], [8, 35]]
    with pytest.raises(gw.GridError, match="the point 3,95 is outside"):
        grid.frame.to_cell([1, 3], [0, 95])


@pytest.mark.parametrize("dimensions", [("time", "lat", "lon"), ("time", "lon", "lat")])
def test_map_points_select_every_time(dimensions):
    coordinates = {"time": np.array([0, 1], "datetime64[s]"), "lat": [10.0, 20.0], "lon": [330.0, 340.0, 350.0]}
    series = xr.DataArray(np.ones((2, 2, 3)), coordinates).transpose(*dimensions)
    series.to_netcdf("series.nc")
    Path("points.csv").write_text("lon,lat\n-10,11\n")
    expected = (series == 1) & (series.lon == 350) & (series.lat == 10)
    assert np.array_equal(gw.read_cells("points.csv", gw.read("series.nc", axes="ZYX")), expected)


@pytest.mark.parametrize("georeferenced", [False, True])
def test_outlines_read_back_as_their_regions(georeferenced):
    values = np.random.default_rng(2).random((15, 20)) < 0.6
    grid = create_map(values) if georeferenced else values
    gw.write("out.geojson", gw.outlines(grid), crs="EPSG:4326" if georeferenced else None)
    assert np.array_equal(gw.read_cells("out.geojson", grid), values)


@pytest.mark.parametrize(
    "content",
    [
        b"row,column\n2,1\n0,3\n",
        "x;y\n500\xa0045,5;5 199 925\n500'105;5199985\n".encode(),
        b"name,Y,X\n#1,5199925,500045\nB,5199985,500105",
        b"\xef\xbb\xbfsep=;\r\nTowns;;\r\n;;\r\nName;Easting (m);Northing (m)\r\n"
        b'"a;b";500.045,5;5.199.925,0\r\n;;\r\nc;500105;5199985\r\n',
        b'x,y\n"500,045","5,199,925"\n# comment\n"500,105","5,199,985"\n',
        b"town\tLatitude\tLongitude\nZ\xfcrich\t46,95286\t9,00059\nB\t46,95340\t9,00138\n",
    ],
)
def test_point_table(content):
    Path("points.csv").write_bytes(content)
    assert gw.is_vector_file("points.csv")
    assert gw.read_cells("points.csv", create_map(np.ones((4, 4)))).tolist() == [[2, 1], [0, 3]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\n500045,5199925\n1,2\n", "a.csv: line 3: the point 1,2 is outside the map"),
        ("a.csv", "lon,lat\n46.95,9\n", r"line 2: the point 46.95,9 \(.* in the grid's CRS\) is outside"),
        ("a.csv", "row,column\n4,0\n", r"line 2: \(4, 0\) is not a cell of the 4×4 grid"),
        ("a.csv", "row,column\n0.5,0\n", "Indices are integers"),
        ("a.csv", "name,x,y\nA,,5199925\n", "line 2: x is '', not a number"),
        ("a.csv", "lon,lat\n9,0005,46,9528\n", "line 2 has 4 cells, and the header has 2"),
        ("a.csv", "lon,lat,longitude\n1,2,3\n", "2 columns for lon"),
        ("a.csv", 'row\tcolumn\n"1\n2,500"\t1.5\n', "line 3: "),
        ("a.csv", "1,2\n3,4\n", "no header"),
        ("a.csv", "x,y\n", "no points"),
        ("a.geojson", '{"type": "Point", "coordinates": [500045, 5199925]}', 'no "crs" member'),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "no geometry"),
        ("a.geojson", '{"type": "LineString", "coordinates": [[9, 47], [NaN, 47]]}', "cannot be read as GeoJSON"),
        ("a.geojson", '{"type": "Point"', "cannot be read as GeoJSON"),
        ("a.geojson", '{"type": "LineString", "coordinates": [[8, 40], [8, 41]]}', "selects no cell"),
        (
            "a.json",
            '{"type": "Feature", "properties": {"name": "Far"}, "geometry": {"type": "Point", "coordinates": [8, 40]}}',
            r"feature 1 \('Far'\): the point 8,40",
        ),
    ],
)
def test_invalid_vector_file(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(gw.GridError, match=message):
        gw.read_cells(name, create_map(np.ones((4, 4))))


def test_map_coordinates_need_a_georeferenced_grid():
    Path("a.csv").write_text("lon,lat\n1,1\n")
    with pytest.raises(gw.GridError, match="no map coordinates"):
        gw.read_cells("a.csv", np.ones((4, 4)))
    with pytest.raises(gw.GridError, match="the grid has no CRS"):
        gw.read_cells(write_geometries([shapely.Point(1, 1)], "EPSG:3857"), np.ones((4, 4)))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32632", UTM),
        ("EPSG:32660", rasterio.Affine(5000, 0, 650_000, 0, -5000, 5_200_000)),  # across the antimeridian
        ("EPSG:6931", rasterio.Affine(1e5, 0, -1.03e6, 0, -1e5, 1.04e6)),  # around the north pole
        ("EPSG:6932", rasterio.Affine(1e5, 0, -1.03e6, 0, -1e5, 1.04e6)),
    ],
)
def test_reprojected_outlines_conform_and_cover_their_cells(crs, transform):
    values = np.random.default_rng(3).random((20, 20)) < 0.75
    values[9:12, 9:12] = True
    grid = create_map(values, crs, transform)
    gw.write("out.geojson", gw.outlines(grid), crs="EPSG:4326")
    geometries = read_rfc_7946("out.geojson")
    centres = reproject(shapely.points(grid.frame.to_map(np.argwhere(np.ones(grid.shape)))), crs, "EPSG:4326")
    labels, count = gw.label(grid)
    assert len(geometries) == count
    for label, geometry in enumerate(geometries, 1):
        assert np.array_equal(shapely.intersects(geometry, centres), np.ravel(labels == label))


@pytest.mark.parametrize("west", [0, -185, -5])
def test_global_outlines_conform_without_crs(west):
    values = np.random.default_rng(4).random((19, 36)) < 0.7
    grid = create_map(values, "EPSG:4326", rasterio.Affine(10, 0, west, 0, -10, 95))
    gw.write("out.geojson", gw.outlines(grid, wrap=(False, True)))
    geometries = read_rfc_7946("out.geojson")
    assert shapely.area(geometries).sum() == pytest.approx(100 * values.sum() - 50 * values[[0, -1]].sum())


@pytest.mark.parametrize(("west", "start", "goal"), [(0, 16, 19), (-180, 34, 1)])
def test_path_is_cut_at_the_antimeridian(west, start, goal):
    grid = create_map(np.ones((1, 36)), "EPSG:4326", rasterio.Affine(10, 0, west, 0, -10, 5))
    path = gw.Path([(0, column % 36) for column in range(start, start + 4)], 3)
    assert path.cells[-1, 1] == goal
    gw.write("out.geojson", path, grid=grid)
    expected = shapely.MultiLineString([[(165, 0), (175, 0), (180, 0)], [(-180, 0), (-175, 0), (-165, 0)]])
    assert read_rfc_7946("out.geojson").tolist() == [expected]


def test_other_crs_is_declared():
    grid = create_map([[1, 0]])
    gw.write("out.geojson", gw.outlines(grid), crs=3857)
    metadata, _, wkb, _ = pyogrio.raw.read("out.geojson")
    expected = reproject(shapely.box(500_000, 5_199_970, 500_030, 5_200_000), "EPSG:32632", "EPSG:3857")
    assert metadata["crs"] == "EPSG:3857"
    assert shapely.hausdorff_distance(shapely.from_wkb(wkb[0]), expected) < 1e-6


def test_invalid_crs_argument():
    grid = create_map([[1, 0]])
    with pytest.raises(gw.GridError, match="'EPSG:0' is not a known CRS"):
        gw.write("out.geojson", gw.outlines(grid), crs="EPSG:0")
    with pytest.raises(gw.GridError, match="needs a grid with a CRS"):
        gw.write("out.geojson", gw.outlines([[1]]), crs="EPSG:4326")
    with pytest.raises(gw.GridError, match="only to GeoJSON"):
        gw.write("out.tif", grid, crs="EPSG:4326")
