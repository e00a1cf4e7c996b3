"""Sizes, edges, shape columns, filters and distances follow the grid's metric."""

import math

import dask
import dask.array as da
import numpy as np
import pyproj
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from strategies import (
    choose,
    choose_labelled_options,
    copy_with_random_layout,
    generate_grid,
    generate_region_options,
    generate_values,
    run_with_seeds,
)

import gridwave as gw
from gridwave.core.metric import Metric
from gridwave.regions.labeling import weights

GEOD = pyproj.Geod(ellps="WGS84")
MERCATOR_Y_AT_60_NORTH = 8_399_738


def make_map_metric(shape, crs, left, top, step):
    affine = [[0, step, left + step / 2], [-step, 0, top - step / 2], [0, 0, 1]]
    return Metric.from_affine(shape, affine, "m", crs)


def read_map(directory, cells, crs, left, top, step):
    path, (height, width) = directory / "map.tif", cells.shape
    profile = {"crs": crs, "transform": rasterio.Affine(step, 0, left, 0, -step, top), "dtype": cells.dtype}
    with rasterio.open(path, "w", driver="GTiff", height=height, width=width, count=1, **profile) as dataset:
        dataset.write(cells, 1)
    return gw.read(path)


PLANAR_METRICS = [
    make_map_metric((18, 36), "EPSG:4326", -180, 90, 10),
    make_map_metric((70, 130), "EPSG:4326", 170, 80, 0.5),  # several blocks of runs
    make_map_metric((9, 1), "EPSG:4326", 0, 80, 5),
    make_map_metric((12, 20), "EPSG:6933", 0, 7e6, 3e5),  # only lengths vary
    make_map_metric((20, 23), "EPSG:3413", -1e6, 4e6, 2e5),  # sizes vary along both axes
]


def generate_metric(rng):
    metric = choose(rng, PLANAR_METRICS)
    if math.prod(metric.shape) < 1000 and rng.random() < 0.3:
        metric = metric.insert_axis(0, choose(rng, [1, 3]), step=2e5)
    return metric.select_axes(rng.permutation(len(metric.shape)).tolist())


def compute_reference_sizes_and_edges(labels, metric, wrap):
    sizes = np.bincount(labels.ravel(), np.broadcast_to(metric.compute_cell_sizes(), labels.shape).ravel())
    edges = np.zeros_like(sizes)
    for axis, is_periodic in enumerate(np.broadcast_to(wrap, labels.ndim)):
        padding = np.zeros((labels.ndim, 2), int)
        padding[axis] = 1
        padded = np.moveaxis(np.pad(labels, padding, "wrap" if is_periodic else "constant"), axis, 0)
        face_shape = np.add(labels.shape, padding[:, 0])
        faces = np.moveaxis(np.broadcast_to(metric.compute_face_sizes(axis), face_shape), axis, 0)
        inner = padded[1:-1]
        exposed = faces[:-1] * (inner != padded[:-2]) + faces[1:] * (inner != padded[2:])
        edges += np.bincount(inner.ravel(), exposed.ravel())
    return sizes[1:], edges[1:]


@run_with_seeds(60)
def test_size_and_edge_equal_sums_over_cells(rng):
    metric = generate_metric(rng)
    cells = copy_with_random_layout(rng, generate_values(rng, metric.shape))
    options = generate_region_options(rng, cells.ndim, (0,))
    labels = gw.label(cells, **options)[0]
    if rng.random() < 0.25:
        options |= {"labelled": True, "by_value": False}
        labels = np.searchsorted(np.union1d(cells, [0]), cells)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weights, "BATCH_CELL_COUNT", choose(rng, [200, 2**20]))
        table = gw.measure(gw.Grid(cells, calibration=metric), shape=True, workers=choose(rng, [1, 3]), **options)
    sizes, edges = compute_reference_sizes_and_edges(labels, metric, options["wrap"])
    assert_allclose(table["size"], sizes, rtol=1e-9)
    assert_allclose(table["edge"], edges, rtol=1e-9, atol=1e-3)
    assert np.isfinite(table["perimeter"]).all()


@pytest.mark.parametrize(("first_row_count", "last_row_count"), [(9, 1), (7, 3), (5, 5), (1, 9)])
@pytest.mark.parametrize(("row_count", "top"), [(18, 90), (19, 95)])
def test_region_across_both_poles_has_finite_shape_columns(row_count, top, first_row_count, last_row_count):
    cells = np.zeros((row_count, 36), bool)
    cells[0, :first_row_count] = cells[-1, :last_row_count] = True
    grid = gw.Grid(cells, calibration=make_map_metric(cells.shape, "EPSG:4326", -180, top, 10))
    table = gw.measure(grid, wrap=True, shape=True, convex_hull=True)
    for name in ("perimeter", "major", "minor", "feret_max"):
        assert np.isfinite(table[name]).all(), name
    assert table["major"] > 0


@run_with_seeds(40)
def test_results_do_not_depend_on_chunks_layout_or_workers(rng):
    metric = generate_metric(rng)
    cells = generate_grid(rng, metric.shape)
    options = choose_labelled_options(rng, generate_region_options(rng, cells.ndim, (0, 1)))
    options |= {"largest": choose(rng, [None, 3]), "min_size": choose(rng, [None, 1e11])}
    chunks = tuple(int(rng.integers(length // 3 + 1, length + 1)) for length in cells.shape)
    chunked_grid = gw.Grid(da.from_array(cells, chunks, name=False, asarray=False), calibration=metric)
    expected = gw.measure(gw.Grid(cells.copy(), calibration=metric), shape=True, workers=1, **options)
    with dask.config.set(scheduler="synchronous"):
        for grid in (chunked_grid, gw.Grid(cells, calibration=metric)):
            actual = gw.measure(grid, shape=True, workers=3, **options)
            for name, column in expected.items():
                assert_array_equal(actual[name], column, name)
            assert gw.count(grid, **options) == len(expected["label"])


@pytest.mark.parametrize(
    ("crs", "left", "top", "step"),
    [
        ("EPSG:4326", 10, 1, 0.05),
        ("EPSG:4326", 10, 71, 0.05),
        ("EPSG:4326", 179, -40, 0.05),
        ("EPSG:3857", 0, MERCATOR_Y_AT_60_NORTH, 1000),
        ("EPSG:4087", 0, 6.7e6, 1000),
    ],
)
def test_rectangle_matches_geodesic_polygon(tmp_path, crs, left, top, step):
    cells = np.zeros((40, 40), np.uint8)
    cells[5:25, 10:35] = 1
    table = gw.measure(read_map(tmp_path, cells, crs, left, top, step), shape=True)
    corners = np.array([(5, 10), (25, 10), (25, 35), (5, 35)])
    rows, columns = np.linspace(corners, np.roll(corners, -1, 0), 50, endpoint=False, axis=1).reshape(-1, 2).T
    transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    area, perimeter = GEOD.polygon_area_perimeter(*transformer.transform(left + step * columns, top - step * rows))
    assert_allclose([table["size"][0], table["edge"][0]], [abs(area), perimeter], rtol=1e-4)
    assert_allclose([table["x"][0], table["y"][0]], [left + 22.5 * step, top - 15 * step])


@pytest.mark.parametrize("is_transposed", [False, True])
def test_geodesic_disc_is_round(is_transposed):
    metric, radius = make_map_metric((200, 400), "EPSG:4326", 0, 72, 0.01), 50_000
    latitudes, longitudes = np.meshgrid(71.995 - np.arange(200) / 100, 0.005 + np.arange(400) / 100, indexing="ij")
    cells = GEOD.inv(longitudes, latitudes, np.full_like(longitudes, 2), np.full_like(latitudes, 70.6))[2] < radius
    if is_transposed:
        cells, metric = cells.T, metric.select_axes([1, 0])
    table = gw.measure(gw.Grid(cells, calibration=metric), shape=True)
    assert_allclose([table[name][0] for name in ("diameter", "major", "minor")], 2 * radius, rtol=3e-3)
    assert_allclose(table["perimeter"], 2 * math.pi * radius, rtol=0.01)


def test_filters_rank_by_ground_area():
    cells = np.zeros((18, 36), np.uint8)
    cells[1, :5] = cells[9, :3] = 1  # five cells at 75° N are smaller than three at the equator
    grid = gw.Grid(cells, calibration=PLANAR_METRICS[0])
    polar_size, equatorial_size = gw.measure(grid)["size"]
    for options, expected_row in (
        ({"largest": 1}, 9),
        ({"min_size": equatorial_size}, 9),
        ({"max_size": polar_size}, 1),
    ):
        for result in (gw.keep(grid, **options), gw.label(grid, **options)[0], gw.split(grid, **options)[0]):
            assert np.flatnonzero(result.any(axis=1)).tolist() == [expected_row]
    assert gw.measure(grid, largest=1, spacing=2)["size"].tolist() == [20]


def test_region_across_the_periodic_antimeridian_equals_its_translation():
    cells = np.zeros((18, 36), np.uint8)
    cells[2:5, 10:14] = 1
    expected, actual = (
        gw.measure(gw.Grid(np.roll(cells, shift, 1), calibration=PLANAR_METRICS[0]), wrap=(False, True), shape=True)
        for shift in (0, -12)
    )
    for name in ("size", "edge", "perimeter", "major", "minor", "orientation"):
        assert_allclose(actual[name], expected[name], err_msg=name)


def test_tilted_voxels():
    tilt = math.radians(25)
    affine = [[0.5, 0, 0, 0], [0, 0.5, 2 * math.tan(tilt), 0], [0, 0, 2, 0], [0, 0, 0, 1]]
    grid = gw.Grid(np.ones((4, 4, 5), bool), calibration=Metric.from_affine((4, 4, 5), affine, "mm"))
    table = gw.measure(grid, shape=True)
    assert_allclose(table["size"], 40)
    assert_allclose(table["edge"], 2 * (2 * 2 + 2 * 10 + 2 * 10 / math.cos(tilt)))
    assert (gw.count(grid, min_size=40, max_size=40), gw.count(grid, min_size=41)) == (1, 0)


@pytest.mark.parametrize(("ndim", "radius"), [(2, 90), (3, 15)])
def test_sheared_ellipsoid_has_the_axes_of_its_points(ndim, radius):
    affine = np.eye(ndim + 1)
    affine[0, 1], affine[1, 1] = 0.6, 0.8
    points = (np.moveaxis(np.indices((4 * radius,) * ndim), 0, -1) - 2 * radius + 0.3) @ affine[:-1, :-1].T
    metric = Metric.from_affine(points.shape[:-1], affine)
    ball = gw.measure(gw.Grid(np.linalg.norm(points, axis=-1) < radius, calibration=metric), shape=True)
    assert_allclose(ball["perimeter"], 2 * math.pi * radius if ndim == 2 else 4 * math.pi * radius**2, rtol=0.01)
    cells = np.linalg.norm(points * [2, 1, 3][:ndim], axis=-1) < radius
    table = gw.measure(gw.Grid(cells, calibration=metric), shape=True)
    variances = np.linalg.eigvalsh(np.cov(points[cells].T, bias=True))[[-1, 0]]
    assert_allclose([table["major"][0], table["minor"][0]], np.sqrt(variances * (16 if ndim == 2 else 20)))
    if ndim == 2:
        assert abs(table["orientation"][0]) == pytest.approx(math.pi / 2, abs=0.03)


def test_stack_of_maps_uses_the_metric_at_the_centroid():
    metric = make_map_metric((20, 20), "EPSG:4326", 0, 61, 0.1).insert_axis(0, 9, step=8000)
    cells = np.zeros(metric.shape, bool)
    cells[1:4, 8:13, 2:9] = cells[6:8, 2:5, 3:7] = True
    actual = gw.measure(gw.Grid(cells, calibration=metric), shape=True)
    expected = gw.measure(cells, spacing=metric.spacing, shape=True)  # the first centroid is in the centre row
    for name in ("perimeter", "major", "middle", "minor"):
        assert_allclose(actual[name][0], expected[name][0], rtol=2e-3, err_msg=name)


@pytest.mark.parametrize(
    "call",
    [
        lambda grid: gw.measure(grid, shape=True),
        lambda grid: gw.count(grid, min_size=1),
        lambda grid: gw.keep(grid, largest=1),
        gw.clearance,
        gw.split,
        gw.grow,
        lambda grid: gw.grow(grid, within=np.ones((3, 3))),
    ],
)
def test_unknown_axis_gives_nan_size_or_an_error(call):
    grid = gw.Grid(np.eye(3, dtype=int), calibration=Metric.from_spacing((3, 3), (math.nan, 2)))
    assert np.isnan(gw.measure(grid, min_cells=1)["size"]).tolist() == [True] * 3
    assert gw.grow(grid, over=np.zeros((3, 3))).all()
    with pytest.raises(gw.GridError, match="`spacing`"):
        call(grid)


def test_labeling_without_size_filters_does_not_analyse_the_crs(monkeypatch):
    def reject_analysis(georeference):
        raise RuntimeError("the CRS was analysed")

    monkeypatch.setattr("gridwave.core.metric.grid_metric.get_geodesy", reject_analysis)
    grid = gw.Grid(np.eye(3), calibration=make_map_metric((3, 3), "EPSG:4326", 0, 0, 1))
    assert (gw.count(grid), gw.label(grid, min_cells=1, on_border=True)[1]) == (3, 2)
    with pytest.raises(RuntimeError, match="analysed"):
        gw.measure(grid)


def test_straight_line_distances_need_a_planar_spacing():
    cells = np.ones((18, 36), np.uint8)
    cells[9, 18] = 0
    global_grid = gw.Grid(cells, calibration=PLANAR_METRICS[0])
    for function in (gw.clearance, gw.grow):
        with pytest.raises(gw.GridError, match="`spacing`"):
            function(global_grid)
    assert_array_equal(gw.split(global_grid)[0], gw.split(cells, spacing=global_grid.spacing)[0])
    local_grid = gw.Grid(cells, calibration=make_map_metric(cells.shape, "EPSG:4326", 0, 60.0095, 0.001))
    assert gw.clearance(local_grid)[9, 28] == pytest.approx(GEOD.inv(0, 60, 0.01, 60)[2], rel=1e-4)
