"""Vector files in options, --crs, and the units of tables and paths."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import tifffile

import gridwave as gw

GEOD = pyproj.Geod(ellps="WGS84")
DEGREES = rasterio.Affine(0.1, 0, 10, 0, -0.1, 60.05)  # row 0 is centred on 60° N
UTM = rasterio.Affine(10, 0, 500_000, 0, -10, 5_200_000)
LINE = {"type": "LineString", "coordinates": [[10.05, 60], [10.25, 60]]}


def write_map(name, values, crs="EPSG:4326", transform=DEGREES, unit=None):
    values = np.asarray(values, np.float64)
    with rasterio.open(name, "w", "GTiff", *values.shape[::-1], 1, crs, transform, "float64") as dataset:
        dataset.write(values, 1)
        if unit is not None:
            dataset.set_band_unit(1, unit)


def write_square(name, step, unit):
    """Write an ImageJ TIFF with one region of 10×10 pixels."""
    pixels = np.pad(np.ones((10, 10), np.uint8), 10)
    tifffile.imwrite(name, pixels, imagej=True, resolution=(1 / step, 1 / step), metadata={"unit": unit})


def parse_table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.mark.parametrize("flag", ["", "--one-based", "--xy", "--map"])
def test_sources_keep_their_order(run, flag):
    write_map("map.tif", np.ones((3, 4)))
    Path("a.csv").write_text("lon,lat\n10.35,59.8\n10.05,60\n")
    Path("b.geojson").write_text(json.dumps({"type": "Point", "coordinates": [10.15, 59.9]}))
    record = json.loads(run(f"distance --cost map.tif --from a.csv --from b.geojson --json {flag}").stdout)
    assert record["sources"] == (np.array([[2, 3], [0, 0], [1, 1]]) + (flag == "--one-based")).tolist()


def test_index_table_follows_one_based(run):
    Path("goal.csv").write_text("row,column\n1,3\n")
    assert run("path --from 1,1 --to goal.csv --one-based", "...\n.#.\n").stdout == "2\n"


def test_csv_mask_stays_a_mask(run):
    Path("mask.csv").write_text("0,0,1\n0,0,0\n")
    assert run("keep --touching mask.csv", "1 0 1\n1 0 1\n").stdout.split() == list("001001")


def test_region_options_take_vector_files(run):
    write_map("map.tif", [[1, 0, 0, 0, 1], [0, 0, 0, 0, 0], [1, 0, 1, 1, 0]])
    Path("line.geojson").write_text(json.dumps(LINE))
    Path("seeds.csv").write_text("row,column\n0,0\n2,3\n")
    assert run("count map.tif --touching line.geojson").stdout == "1\n"
    assert run("count map.tif --touching line.geojson --touching seeds.csv").stdout == "2\n"
    assert json.loads(run("flood map.tif --from seeds.csv --json").stdout)["cells"] == 3
    assert json.loads(run("grow map.tif --within line.geojson --json").stdout)["labels"][0] == [1, 1, 1, 0, 1]
    assert "is an input" in run("outlines map.tif --touching line.geojson -o line.geojson", status=2).output


def test_one_way_takes_a_vector_file_and_has_diagonal_moves(run):
    write_map("map.tif", np.ones((2, 2)), "EPSG:32632", UTM)
    Path("cell.csv").write_text("x,y\n500005,5199995\n")
    command = "path --cost map.tif --from 0,0 --to 0,1 --one-way cell.csv=1,1"
    assert float(run(command).stdout) == pytest.approx(10 + 200**0.5)


@pytest.mark.parametrize("maze", ["", "walls.txt --wall 0"])
def test_friction_in_degrees_gives_minutes(run, maze):
    write_map("friction.tif", np.full((2, 2), 0.001))
    Path("walls.txt").write_text("1 1\n1 1\n")
    record = json.loads(run(f"path {maze} --cost friction.tif --from 0,0 --to 1,1 --json").stdout)
    metres = GEOD.inv(10.05, 60, 10.15, 59.9)[2]
    assert record["steps"] == 1
    assert (record["length"], record["travelled"]) == pytest.approx((metres / 1000, metres), rel=1e-4)


def test_lengths_in_degrees_are_metres(run):
    write_map("map.tif", np.ones((1, 2)))
    record = json.loads(run("path map.tif --wall 0 --from 0,0 --to 0,1 --json").stdout)
    assert (record["length"], record["unit"]) == (pytest.approx(GEOD.inv(10.05, 60, 10.15, 60)[2], rel=1e-4), "m")


def test_heights_in_feet(run):
    write_map("dem.tif", [np.arange(11) / 0.3048], "EPSG:32632", UTM, unit="ft")
    seconds = float(run("path --height dem.tif --effort hiking --from 0,0 --to 0,10").stdout)
    assert seconds == pytest.approx(100 / (6 / 3.6 * np.exp(-3.5 * 0.15)))


def test_table_has_the_unit_of_the_first_file(run):
    write_square("a.tif", 0.5, "micron")
    write_square("b.tif", 500, "nm")
    for arguments, size, unit in [("a.tif b.tif", 25, "µm"), ("b.tif a.tif", 25e6, "nm")]:
        rows = parse_table(run(f"measure {arguments}"))
        assert [(float(row["size"]), row["unit"]) for row in rows] == [(pytest.approx(size), unit)] * 2
    assert [row["count"] for row in parse_table(run("count a.tif b.tif --max-size 26"))] == ["1", "1"]


@pytest.mark.parametrize("files", ["a.tif b.npy", "b.npy a.tif"])
def test_calibrated_and_uncalibrated_files_are_not_mixed(run, files):
    write_square("a.tif", 0.5, "micron")
    np.save("b.npy", np.ones((2, 2), bool))
    assert "b.npy is uncalibrated" in run(f"measure {files}", status=2).stderr
    assert len(parse_table(run(f"count {files}"))) == len(parse_table(run(f"measure {files} --spacing 1"))) == 2


def test_unit_option(run):
    write_map("map.tif", [[1, 1]])
    (row,) = parse_table(run("measure map.tif --unit km --intensity map.tif"))
    area, _ = GEOD.polygon_area_perimeter([10, 10.2, 10.2, 10], [59.95, 59.95, 60.05, 60.05])
    assert (float(row["size"]), row["unit"]) == (pytest.approx(area / 1e6, rel=1e-4), "km")
    assert "not a known unit" in run("measure map.tif --unit acre", status=2).output
    assert "no unit" in run("measure --unit km", "1 0", status=2).output


def test_size_is_empty_if_an_axis_is_uncalibrated(run):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite("stack.ome.tif", np.ones((2, 5, 5), np.uint8), photometric="minisblack", metadata=metadata)
    assert parse_table(run("measure stack.ome.tif"))[0]["size"] == ""
    assert json.loads(run("measure stack.ome.tif --json").stdout)[0]["size"] is None


def test_crs_option_combines_files_in_several_crss(run):
    write_map("a.tif", [[1]])
    write_map("b.tif", [[1]], "EPSG:32632", UTM)
    document = json.loads(run("outlines a.tif b.tif --crs EPSG:4326").stdout)
    corners = [min(feature["geometry"]["coordinates"][0]) for feature in document["features"]]
    assert "crs" not in document
    assert np.allclose(corners, [(10, 59.95), (9, 46.9535)], atol=2e-4)
    run("path --cost b.tif --from 0,0 --to 0,0 --crs EPSG:4326 -o path.geojson")
    assert gw.read_cells("path.geojson", gw.read("b.tif")).tolist() == [[True]]
    assert "only to GeoJSON" in run("measure a.tif --crs EPSG:4326", status=2).output


@pytest.mark.parametrize("files", [["map.tif"], ["map.tif", "map.tif"]])
def test_count_does_not_import_pyproj(run, files):
    write_map("map.tif", [[1, 0]])
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gridwave", "count", *files],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "rasterio" in result.stderr
    assert "pyproj" not in result.stderr
