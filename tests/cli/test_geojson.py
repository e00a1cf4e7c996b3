"""GeoJSON, as GDAL reads it."""

import json

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely

import gridwave as gw
from gridwave.io import write_file
from gridwave.io.features import make_path_features
from gridwave.io.formats import geojson

ALBERS = "+proj=aea +lat_0=23.5 +lon_0=-96 +lat_1=29.5 +lat_2=45.5 +datum=WGS84 +units=m"


def read_features(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return about, shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


def write_class_raster(crs, cell=30.0):
    cells = np.random.default_rng(1).integers(0, 3, (20, 30), np.uint8)
    transform = rasterio.Affine(cell, 0, 10, 0, -cell, 50)
    with rasterio.open("map.tif", "w", "GTiff", 30, 20, 1, crs, transform, "uint8") as file:
        file.write(cells, 1)
    return gw.read("map.tif")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("crs", "cell"), [("EPSG:32617", 30.0), ("EPSG:4326", 0.001), (ALBERS, 0.3)])
@pytest.mark.parametrize(("connectivity", "kind"), [(4, "Polygon"), (8, "MultiPolygon")])
def test_outlines_are_georeferenced(crs, cell, connectivity, kind, monkeypatch):
    monkeypatch.setattr(geojson, "BATCH_VERTEX_COUNT", 50)
    grid = write_class_raster(crs, cell)
    outlines, table = gw.outlines(grid, connectivity=connectivity), gw.measure(grid, connectivity=connectivity)
    gw.write("out.geojson", outlines, properties=table)
    about, shapes, columns = read_features("out.geojson")
    assert rasterio.CRS.from_user_input(about["crs"]) == grid.frame.crs
    assert about["geometry_type"] == kind
    expected = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, outlines.coords, outlines.offsets)
    assert shapely.is_valid(shapes).all() and shapely.equals(shapes, expected).all()
    assert list(columns) == list(table) and all(np.array_equal(columns[name], table[name]) for name in table)
    assert shapely.area(shapes) == pytest.approx(table["cells"] * cell**2)


def test_text_stays_text():
    names = np.array(['}, {"label": 1', "a\nb"])
    gw.write("out.geojson", gw.outlines([[1, 0, 1]]), properties={"name": names, "mean": [np.nan, 2]})
    with open("out.geojson") as stream:
        rows = [feature["properties"] for feature in json.load(stream)["features"]]
    assert rows == [{"label": 1, "name": names[0], "mean": None}, {"label": 2, "name": names[1], "mean": 2}]


def test_no_regions():
    gw.write("out.geojson", gw.outlines([[0]]))
    assert not len(read_features("out.geojson")[1])


def test_a_table_of_other_regions_is_refused():
    with pytest.raises(gw.GridError, match="same options"):
        gw.write("out.geojson", gw.outlines([[1, 0, 1]], largest=1), properties=gw.measure([[1, 0, 1]]))


@pytest.mark.parametrize(
    ("cells", "lines"),
    [([[0, 0], [1, 2]], ["LINESTRING (25 35, 85 5)"]), ([[0, 0]], ["LINESTRING (25 35, 25 35)"]), ([], [])],
)
def test_a_route_is_a_line(cells, lines):
    frame = write_class_raster("EPSG:32617").frame
    write_file("out.geojson", make_path_features(np.reshape(cells, (-1, 2)), frame, {"length": 1.5}), ())
    about, shapes, columns = read_features("out.geojson")
    assert (about["crs"], [shape.wkt for shape in shapes]) == ("EPSG:32617", lines)
    assert list(columns.get("length", ())) == [1.5] * len(lines)
