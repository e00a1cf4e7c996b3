"""The commands `nearest` and `distance-matrix`."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from skimage.graph import MCP_Geometric

FLOOR = "B...#.\n.##.#C\n...A#.\n"
CELL_SIZE = 30
TOWN_CELLS = [(17, 3), (2, 20), (9, 9)]
TRAVEL_OPTIONS = "--cost friction.tif --cost-at both --corners squeeze"


@pytest.fixture
def town_distances(run):
    """Write a friction raster and its towns, and return scikit-image's distance field for each town."""
    friction = np.random.default_rng(0).uniform(1, 9, (20, 25))
    friction[5:8, 4:15] = -1
    transform = rasterio.Affine(CELL_SIZE, 0, 500_000, 0, -CELL_SIZE, 5_000_000)
    profile = {"crs": "EPSG:32632", "transform": transform, "nodata": -1, "dtype": "float64"}
    with rasterio.open("friction.tif", "w", "GTiff", 25, 20, 1, **profile) as raster:
        raster.write(friction, 1)
        positions = [list(map(float, raster.xy(*cell))) for cell in TOWN_CELLS]
    Path("towns.csv").write_text("name,x,y\n" + "".join(f"town,{x},{y}\n" for x, y in positions))
    features = [{"type": "Feature", "geometry": {"type": "Point", "coordinates": xy}} for xy in positions]
    crs = {"type": "name", "properties": {"name": "EPSG:32632"}}
    Path("towns.geojson").write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return np.array([MCP_Geometric(friction).find_costs([cell])[0] * CELL_SIZE for cell in TOWN_CELLS])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--from A --from B --from C", "1 1 1 0 -1 2\n1 -1 -1 0 -1 2\n1 0 0 0 -1 2\n"),
        ("--from A --from B --from C --limit 1", "1 1 -1 -1 -1 2\n1 -1 -1 0 -1 2\n-1 -1 0 0 -1 2\n"),
        ("--from A --from B --from C --one-based", "2 2 2 1 -1 3\n2 -1 -1 1 -1 3\n2 1 1 1 -1 3\n"),
    ],
)
def test_nearest_numbers_sources_in_option_order(run, options, expected):
    assert run(f"nearest {options}", FLOOR).stdout == expected


def test_nearest_omits_the_walls_of_a_mask(run):
    result = json.loads(run("nearest --from 1,2 --from 0,: --json", ".#.\n...\n").stdout)
    assert result == {"sources": [[1, 2], [0, 0], [0, 2]], "nearest": [[1, -1, 2], [1, 0, 0]]}


@pytest.mark.parametrize("towns", ["towns.csv", "towns.geojson"])
def test_service_areas_match_scikit_image(run, town_distances, towns):
    expected = np.where(np.isfinite(town_distances[0]), town_distances.argmin(axis=0), -1)
    run(f"nearest {TRAVEL_OPTIONS} --from {towns} -o areas.tif --picture areas.png")
    with rasterio.open("areas.tif") as raster:
        assert raster.crs == "EPSG:32632"
        np.testing.assert_array_equal(raster.read(1, masked=True).filled(-1), expected)
    run(f"nearest {TRAVEL_OPTIONS} --from {towns} -o areas.geojson")
    features = json.loads(Path("areas.geojson").read_text())["features"]
    areas = {feature["properties"]["source"]: shapely.geometry.shape(feature["geometry"]).area for feature in features}
    assert areas == {index: np.count_nonzero(expected == index) * CELL_SIZE**2 for index in range(len(TOWN_CELLS))}


@pytest.mark.parametrize("towns", ["towns.csv", "towns.geojson"])
def test_distance_matrix_matches_scikit_image(run, town_distances, towns):
    expected = town_distances[:, *np.transpose(TOWN_CELLS)]
    run(f"distance-matrix {TRAVEL_OPTIONS} --from {towns} -o matrix.csv")
    np.testing.assert_allclose(np.loadtxt("matrix.csv", delimiter=","), expected, rtol=1e-6)


def test_distance_matrix_marks_unreachable_pairs(run):
    command = "distance-matrix --from A --from B --from C"
    assert run(command, FLOOR).stdout == "0 5 -1\n5 0 -1\n-1 -1 0\n"
    assert json.loads(run(f"{command} --json --one-based", FLOOR).stdout) == {
        "points": [[3, 4], [1, 1], [2, 6]],
        "distance": [[0, 5, None], [5, 0, None], [None, None, 0]],
    }
    run(f"{command} -o matrix.npy", FLOOR)
    assert np.load("matrix.npy")[0].tolist() == [0, 5, np.inf]


def test_distance_matrix_rows_are_origins(run):
    assert run("distance-matrix --from A --from B --one-way '>=R'", "A>B\n").stdout == "0 2\n-1 0\n"


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("nearest --from 0,: --from 1,1", "(1, 1) is on a wall"),
        ("distance-matrix --from 0,0 --from 1,1", "(1, 1) is on a wall"),
        ("distance-matrix", "--from"),
        ("distance-matrix --from 0,0 --show", "without --show"),
    ],
)
def test_invalid_arguments_are_reported(run, command, expected_message):
    assert expected_message in run(command, "...\n.#.\n", status=2).stderr
