"""Each call in docs/coming-from.md matches the peer library's result, or a hand-computed value."""

import re
from pathlib import Path

import numpy as np
import pytest
import shapely
import xarray as xr
from rasterio import Affine, features
from scipy import ndimage
from skimage import graph, measure, morphology, segmentation

import gridwave as gw

PAGE = Path(__file__).resolve().parents[1] / "docs/coming-from.md"
INF = np.inf
DOWN, RIGHT, STAY = (1, 0), (0, 1), (0, 0)


def parse_digit_grid(rows):
    return np.array([list(map(int, row)) for row in rows.split()], np.uint8)


grid = parse_digit_grid("1110000 1010200 1112000 0000030 0000000")
labels = parse_digit_grid("1100000 1100022 1000222 0000022 0000000")
image = parse_digit_grid("1234321 2345432 3456543 4567654 5678765")
mask = parse_digit_grid("1111111 1111111 1110111 1110111 0001000") > 0
volume = np.stack([parse_digit_grid("10002 00000 30001"), parse_digit_grid("10000 01000 00001")])
blobs = np.kron(np.pad(parse_digit_grid("1110111 1111111 1110111"), 1), np.ones((3, 3), np.uint8))
cost = parse_digit_grid("1141 1001 1211")
friction = np.where(cost, cost, 9.0)
height = np.zeros((3, 4))
structure = parse_digit_grid("011 111 110")
array = xr.DataArray(grid, dims=("y", "x"))
file = Path(__file__).with_name("rectangle.geojson")
seed, start, goal = (2, 2), (0, 0), (2, 3)

LABELS_8_CONNECTED = parse_digit_grid("1110000 1010100 1111000 0000020 0000000")
LABELS_4_CONNECTED, _ = ndimage.label(grid)
REGION_PROPERTIES = measure.regionprops(labels)


def to_normalized_wkt(geometry_groups):
    return [shapely.normalize(shapely.simplify(shapely.union_all(geometries), 0)).wkt for geometries in geometry_groups]


def make_cell_boxes(cell_mask):
    return [shapely.box(x, y, x + 1, y + 1) for y, x in np.argwhere(cell_mask)]


EXPECTED_RESULTS = {
    "gw.label(array)": ndimage.label(array.values),
    "gw.read_cells(file, grid)": features.geometry_mask(
        [shapely.from_geojson(file.read_text())], grid.shape, Affine.identity(), invert=True
    ),
    "gw.label(grid, structure)": ndimage.label(grid, structure),
    "gw.measure(grid)": {
        "stop_1": [box[1].stop for box in ndimage.find_objects(LABELS_4_CONNECTED)],
        "centroid_1": [x for _, x in ndimage.center_of_mass(grid > 0, LABELS_4_CONNECTED, [1, 2, 3])],
    },
    "gw.measure(labels, labelled=True, intensity=image)": {
        "mean": ndimage.mean(image, labels, [1, 2]),
        "std": [image[labels == label].std() for label in (1, 2)],
        "sum": ndimage.sum_labels(image, labels, [1, 2]),
    },
    "gw.fill_holes(grid)": np.maximum(grid, ndimage.binary_fill_holes(grid)),
    "gw.clearance(grid, spacing=(2, 1))": ndimage.distance_transform_edt(grid, sampling=(2, 1)),
    "gw.label(grid, 8)": (LABELS_8_CONNECTED, 2),
    "gw.measure(grid, connectivity=8)": {"cells": [10, 1], "start_1": [0, 5], "centroid_0": [1.1, 3]},
    "gw.flood(grid, seed, tolerance=1)": grid < 3,
    "gw.clearance(grid, dtype=np.float32)": ndimage.distance_transform_edt(grid).astype(np.float32),
    "gw.outlines(grid, connectivity=8)": to_normalized_wkt(
        make_cell_boxes(label == LABELS_8_CONNECTED) for label in (1, 2)
    ),
    "gw.label(volume, 26, by_value=True)": measure.label(volume, return_num=True),
    "gw.label(volume, by_value=True, wrap=True)": (
        [parse_digit_grid("10002 00000 30004"), parse_digit_grid("10000 05000 00004")],
        5,
    ),
    "gw.keep(volume, min_cells=2, connectivity=26, by_value=True)": volume == 1,
    "gw.keep(volume > 0, largest=1, connectivity=26)": [
        parse_digit_grid("10000 00000 10000"),
        parse_digit_grid("10000 01000 00000"),
    ],
    "gw.label(grid, 8, by_value=True)": measure.label(grid, return_num=True),
    "gw.measure(labels, labelled=True, shape=True)": {
        "cells": [shape.area for shape in REGION_PROPERTIES],
        "perimeter": [shape.perimeter_crofton for shape in REGION_PROPERTIES],
        "major": [shape.axis_major_length for shape in REGION_PROPERTIES],
    },
    "gw.keep(mask, min_cells=3)": morphology.remove_small_objects(mask, max_size=2),
    "gw.fill_holes(mask, max_cells=1)": morphology.remove_small_holes(mask, max_size=1),
    "gw.keep(grid, on_border=False, connectivity=8, by_value=True)": segmentation.clear_border(grid),
    "gw.flood(grid, seed, 1, connectivity=8)": segmentation.flood(grid, seed, tolerance=1),
    "gw.grow(labels, limit=1)": segmentation.expand_labels(labels, 1),
    "gw.grow(labels, over=image, within=mask)": parse_digit_grid("1111222 1111222 1110222 1110222 0000000"),
    "gw.split(blobs)": (blobs * np.where(np.arange(27) <= 13, 1, 2), 2),
    "gw.sieve(grid, 3)": features.sieve(grid, 3),
    "gw.outlines(grid, by_value=True, background=None)": to_normalized_wkt(
        [shapely.geometry.shape(shape)] for shape, _ in features.shapes(grid)
    ),
    "gw.clearance(grid == 0)": ndimage.distance_transform_edt(grid == 0),
    "gw.distance(cost > 0, start, cost=cost)": [[0, 1, 5, 6], [1, INF, INF, 7], [2, 4, 5, 6]],
    "gw.distance(cost > 0, [start, goal], cost=cost, initial=[0, 5])": [[0, 1, 5, 6], [1, INF, INF, 6], [2, 4, 5, 5]],
    'gw.Maze(cost > 0, 8, "squeeze", "steps", cost)': [[0, 1, 5, 6], [1, INF, INF, 5], [2, 3, 4, 5]],
    "gw.Maze(cost > 0).shortest_path(start, goal)": 5,
    "gw.Maze(cost > 0, cost=cost).flow(goal)": [
        [DOWN, RIGHT, RIGHT, DOWN],
        [DOWN, STAY, STAY, DOWN],
        [RIGHT, RIGHT, RIGHT, STAY],
    ],
    "gw.Maze(cost > 0, allowed={(0, 1): cost < 4})": [[0, 1, 2, 7], [1, INF, INF, 6], [2, 3, 4, 5]],
    "gw.Maze(cost > 0).visible(start, goal)": False,
    'gw.distance(None, start, cost=friction, cost_at="both", connectivity=8, corners="squeeze")': (
        graph.MCP_Geometric(friction).find_costs([start])[0]
    ),
    # On level ground, Tobler's hiking function gives 6 * exp(-0.175) km/h.
    'gw.Maze(height=height, spacing=10, effort="hiking")': np.indices((3, 4)).sum(axis=0) * 6 * np.exp(0.175),
    "gw.shortest_path(None, start, goal, cost=friction).cells": [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [2, 3]],
    "gw.distance(None, start, cost=friction)": [[0, 1, 5, 6], [1, 10, 14, 7], [2, 4, 5, 6]],
}


@pytest.mark.parametrize("call", re.findall(r"`(gw\..*?)`", PAGE.read_text(encoding="utf-8")))
def test_documented_call_matches_the_peer(call):
    actual, expected = eval(call), EXPECTED_RESULTS[call]
    match actual:
        case gw.Outlines():
            shapes = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, actual.coords, actual.offsets)
            assert sorted(to_normalized_wkt([shape] for shape in shapes)) == sorted(expected)
        case dict():
            for name, column in expected.items():
                np.testing.assert_allclose(actual[name], column, err_msg=name)
        case tuple((label_image, count)):
            assert (label_image.tolist(), count) == (np.asarray(expected[0]).tolist(), expected[1])
        case gw.Maze():
            np.testing.assert_allclose(actual.distance(start), expected)
        case gw.Path():
            assert actual.length == expected
        case _:
            np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), strict=True)
