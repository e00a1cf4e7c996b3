"""Paths on sheared grids and on the ellipsoid, against Dijkstra's algorithm on an explicit graph."""

import math
import pickle
from itertools import product

import numpy as np
import pyproj
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.transform import Affine, from_origin
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import gridwave as gw
from gridwave.core.metric import Metric

GEOD = pyproj.Geod(ellps="WGS84")
SHAPE = (19, 24)
METRES_PER_FOOT = 0.3048

# The CRS, the transform, and whether the columns wrap.
MAPS = {
    "equator": ("EPSG:4326", from_origin(10, 5, 0.5, 0.5), False),
    "70 degrees": ("EPSG:4326", from_origin(10, 75, 0.5, 0.5), False),
    "antimeridian": ("EPSG:4326", from_origin(174, -40, 0.5, 0.5), False),
    "global with polar rows": ("EPSG:4326", from_origin(-180, 95, 15, 10), True),
    "transposed": ("EPSG:4326", Affine(0, 0.5, 10, -0.5, 0, 75), False),
    "rotated": ("EPSG:4326", from_origin(10, 70, 0.1, 0.1) @ Affine.rotation(30), False),
    "Web Mercator": ("EPSG:3857", from_origin(1e6, 9e6, 5e4, 5e4), False),
}
RELATIVE_TOLERANCE = 1e-4  # lengths that vary along both axes are interpolated


def write_raster(path, values, crs, transform, unit=None):
    """Write `values` as a GeoTIFF with rasterio, and read it with gridwave."""
    height, width = values.shape
    profile = {"height": height, "width": width, "count": 1, "dtype": values.dtype, "crs": crs, "transform": transform}
    with rasterio.open(path, "w", driver="GTiff", **profile) as dataset:
        dataset.write(values, 1)
        if unit is not None:
            dataset.units = [unit]
    return gw.read(path)


def compute_geodesic_distances(crs, transform):
    """Return the geodesic distance between every two cells."""
    rows, columns = np.indices(SHAPE).reshape(2, -1)
    x, y = transform @ (columns + 0.5, rows + 0.5)
    longitudes, latitudes = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    return GEOD.inv(*np.broadcast_arrays(longitudes[:, None], latitudes[:, None], longitudes, latitudes))[2]


def compute_expected_matrix(is_open, compute_edge_cost, *, wraps=False):
    """Return all shortest-path lengths on the 8-connected graph without corner cutting."""
    edges = {}
    for (row, column), (row_step, column_step) in product(np.argwhere(is_open), product((-1, 0, 1), repeat=2)):
        next_row, next_column = row + row_step, (column + column_step) % SHAPE[1] if wraps else column + column_step
        if not (0 <= next_row < SHAPE[0] and 0 <= next_column < SHAPE[1]):
            continue
        source, target = row * SHAPE[1] + column, next_row * SHAPE[1] + next_column
        if source != target and is_open[np.ix_([row, next_row], [column, next_column])].all():
            edges[source, target] = max(compute_edge_cost(source, target), 1e-20)
    return dijkstra(csr_array((list(edges.values()), np.transpose(list(edges))), shape=(is_open.size,) * 2))


def assert_queries_match(maze, expected, distances, rng):
    """Compare paths, fields, flow fields and nearest sources with the matrix `expected`."""
    points = rng.choice(np.argwhere(maze.open_cells), 6, replace=False)
    indices = np.ravel_multi_index(points.T, SHAPE)
    tolerances = {"rtol": RELATIVE_TOLERANCE, "atol": 1e-6}
    assert_allclose(maze.distance_table(points).reshape(len(points), -1), expected[indices], **tolerances)
    assert_allclose(maze.distance(points[0], inward=True).ravel(), expected[:, indices[0]], **tolerances)
    for (start, start_index), (goal, goal_index) in product(zip(points, indices, strict=True), repeat=2):
        path = maze.shortest_path(start, goal)
        assert_allclose(math.inf if path is None else path.length, expected[start_index, goal_index], **tolerances)
        if path is not None:
            cells = np.ravel_multi_index(path.cells.T, SHAPE)
            assert_allclose(path.travelled, distances[cells[:-1], cells[1:]].sum(), **tolerances)
    labels = maze.nearest(points).ravel()
    reached = np.flatnonzero(labels >= 0)
    assert_allclose(expected[indices[labels[reached]], reached], expected[indices].min(axis=0)[reached], **tolerances)
    initial = [0, np.median(expected[np.isfinite(expected)]) / 4]
    remaining = (expected[:, indices[:2]] + initial).min(axis=1)
    flow = maze.flow(points[:2], initial=initial)
    cells = np.argwhere(flow.any(axis=-1))
    sources = np.ravel_multi_index(cells.T, SHAPE)
    targets = np.ravel_multi_index((cells + flow[*cells.T]).T, SHAPE, mode="wrap")
    assert len(sources) >= np.isfinite(remaining).sum() - 2
    assert_allclose(expected[sources, targets] + remaining[targets], remaining[sources], **tolerances)


@pytest.mark.parametrize("cost_at", [None, "entry", "both"])
@pytest.mark.parametrize("name", MAPS)
def test_queries_match_geodesic_graph(tmp_path, name, cost_at):
    crs, transform, wraps = MAPS[name]
    rng = np.random.default_rng(0)
    is_open, costs = rng.random(SHAPE) > 0.1, np.ones(SHAPE) if cost_at is None else rng.uniform(0.5, 9, SHAPE)
    distances = compute_geodesic_distances(crs, transform)

    def compute_edge_cost(source, target):
        cost = (costs.flat[source] + costs.flat[target]) / 2 if cost_at == "both" else costs.flat[target]
        return distances[source, target] * cost

    expected = compute_expected_matrix(is_open, compute_edge_cost, wraps=wraps)
    if cost_at is None:
        maze = gw.Maze(write_raster(tmp_path / "mask.tif", is_open.astype("u1"), crs, transform), wrap=(False, wraps))
    else:
        cost_grid = write_raster(tmp_path / "cost.tif", costs, crs, transform)
        maze = gw.Maze(is_open, cost=cost_grid, cost_at=cost_at, wrap=(False, wraps))
    assert_queries_match(maze, expected, distances, rng)
    assert_queries_match(pickle.loads(pickle.dumps(maze)).prepare(), expected, distances, rng)


@pytest.mark.parametrize("effort", [None, "hiking", lambda rise, run: run + 8 * np.maximum(rise, 0)])
@pytest.mark.parametrize("name", ["70 degrees", "Web Mercator", "global with polar rows"])
def test_slopes_match_geodesic_graph(tmp_path, name, effort):
    crs, transform, _ = MAPS[name]
    rng = np.random.default_rng(1)
    feet, max_climb = rng.uniform(0, 2e4, SHAPE), 1.5e4
    feet[[0, -1]] = 0
    runs = compute_geodesic_distances(crs, transform)
    rises = (feet.ravel() - feet.reshape(-1, 1)) * METRES_PER_FOOT

    def compute_edge_cost(source, target):
        rise, run = rises[source, target], max(runs[source, target], 1e-20)
        if rise > max_climb * METRES_PER_FOOT:
            return math.inf
        if effort == "hiking":
            return 0.6 * run * math.exp(3.5 * abs(rise / run + 0.05))
        return math.hypot(rise, run) if effort is None else effort(rise, run)

    expected = compute_expected_matrix(np.ones(SHAPE, bool), compute_edge_cost)
    height = write_raster(tmp_path / "height.tif", feet, crs, transform, unit="ft")
    maze = gw.Maze(height=height, effort=effort, max_climb=max_climb)
    assert_queries_match(maze, expected, np.hypot(rises, runs), rng)
    assert_queries_match(pickle.loads(pickle.dumps(maze)).prepare(), expected, np.hypot(rises, runs), rng)
    field = gw.distance(None, (5, 5), height=height, effort=effort, max_climb=max_climb)
    assert_array_equal(field, maze.distance((5, 5)))


def test_queries_follow_a_sheared_affine():
    rng, steps = np.random.default_rng(2), np.array([[2, 0], [1.5, 0.5]])
    is_open = rng.random(SHAPE) > 0.1
    positions = np.indices(SHAPE).reshape(2, -1).T @ steps.T
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    metric = Metric.from_affine(SHAPE, [[*steps[0], 0], [*steps[1], 0], [0, 0, 1]])
    maze = gw.Maze(gw.Grid(is_open, calibration=metric), connectivity=8)
    expected = compute_expected_matrix(is_open, lambda source, target: distances[source, target])
    assert_queries_match(maze, expected, distances, rng)


@pytest.mark.parametrize("row_axis", [0, 1, 2])
@pytest.mark.parametrize("name", ["70 degrees", "rotated"])
def test_lengths_follow_the_map_axes_of_a_stack(tmp_path, name, row_axis):
    grid = write_raster(tmp_path / "mask.tif", np.ones(SHAPE, "u1"), *MAPS[name][:2])
    metric = grid.metric.insert_axis(row_axis, 3)
    stack = gw.Grid(np.ones(metric.shape, bool), calibration=metric)
    field = gw.distance(stack, tuple(np.insert([3, 4], row_axis, 2)), connectivity=26)
    assert_allclose(field.take(2, row_axis), gw.distance(grid, (3, 4)), 1e-12)


def test_wrapped_rows_have_symmetric_lengths(tmp_path):
    maze = gw.Maze(write_raster(tmp_path / "mask.tif", np.ones(SHAPE, "u1"), *MAPS["70 degrees"][:2]), wrap=True)
    start, goal = (1, 1), (17, 9)
    assert maze.shortest_path(start, goal).length == pytest.approx(maze.distance(start)[goal], 1e-12)
    assert maze.distance(goal)[start] == pytest.approx(maze.distance(start)[goal], 1e-12)


def test_friction_in_minutes_per_metre_gives_minutes(tmp_path):
    friction = write_raster(tmp_path / "friction.tif", np.full(SHAPE, 0.001), *MAPS["70 degrees"][:2])
    metres = GEOD.inv(10.25, 74.75, 10.25, 69.75)[2]
    for mask in (None, np.ones(SHAPE, bool), gw.Grid(np.ones(SHAPE, bool))):
        path = gw.shortest_path(mask, (0, 0), (10, 0), cost=friction)
        assert (path.length, path.travelled) == pytest.approx((metres / 1000, metres))
        assert path.waypoints[-1].tolist() == [10.25, 69.75]
    data = pickle.dumps(path)
    assert b"gridwave." not in data
    assert pickle.loads(data).travelled == path.travelled
    assert b"gridwave." not in pickle.dumps(gw.Maze(cost=friction))
    assert gw.shortest_path(None, (0, 0), (10, 0), cost=friction, spacing=2).length == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("crs", "origin", "cell_size", "unit", "rise"),
    [
        ("EPSG:32633", (5e5, 5e6), 100, "ft", 10 / METRES_PER_FOOT),
        ("EPSG:2222", (7e5, 1e6), 100 / METRES_PER_FOOT, None, 10 / METRES_PER_FOOT),
        ("EPSG:2222", (7e5, 1e6), 100 / METRES_PER_FOOT, "m", 10),
        ("EPSG:4326", (0, 0), 100 / 111_319.49, None, 10),
    ],
)
def test_hiking_converts_heights_and_lengths_to_metres(tmp_path, crs, origin, cell_size, unit, rise):
    transform = from_origin(*origin, cell_size, cell_size)
    height = write_raster(tmp_path / "height.tif", np.array([[0.0, rise]] * 2), crs, transform, unit)
    assert gw.shortest_path(None, (0, 0), (0, 1), height=height, effort="hiking").length == pytest.approx(101.43, 1e-4)
    assert gw.shortest_path(None, (0, 0), (0, 1), height=height, max_climb=rise) is not None
    assert gw.shortest_path(None, (0, 0), (0, 1), height=height, max_climb=0.99 * rise) is None


def test_a_height_unit_that_is_no_length_is_refused(tmp_path):
    height = write_raster(tmp_path / "height.tif", np.ones(SHAPE), *MAPS["equator"][:2], unit="hPa")
    with pytest.raises(gw.GridError, match="`height` from 'hPa'"):
        gw.Maze(height=height)


def test_gis_rasters_default_to_eight_neighbours(tmp_path):
    grid = write_raster(tmp_path / "cost.tif", np.ones(SHAPE), "EPSG:32633", from_origin(5e5, 5e6, 10, 10))
    assert gw.shortest_path(np.ones(SHAPE), (0, 0), (3, 3), cost=grid).steps == 3
    assert gw.shortest_path(grid, (0, 0), (3, 3), connectivity=4).steps == 6


def test_cells_beyond_a_pole_are_walls(tmp_path):
    grid = write_raster(tmp_path / "mask.tif", np.ones(SHAPE, "u1"), "EPSG:4326", from_origin(0, 92, 1, 1))
    for maze in (gw.Maze(grid), gw.Maze(cost=grid)):
        assert_array_equal(maze.open_cells.all(axis=1), np.arange(SHAPE[0]) >= 2)


def test_straight_line_functions_need_a_planar_spacing(tmp_path):
    is_open = np.ones(SHAPE, "u1")
    is_open[9, 12] = 0
    small_grid = write_raster(tmp_path / "small.tif", is_open, "EPSG:4326", from_origin(10, 60, 0.001, 0.001))
    assert np.count_nonzero(~gw.Maze(small_grid, radius=60).open_cells) == 3  # cells are 111 m by 56 m
    maze = gw.Maze(small_grid)
    smoothed_path = maze.smooth(maze.shortest_path((0, 0), (3, 20)))
    assert smoothed_path.length == pytest.approx(GEOD.inv(10.0005, 59.9995, 10.0205, 59.9965)[2], 1e-3)

    large_grid = write_raster(tmp_path / "large.tif", is_open, *MAPS["70 degrees"][:2])
    maze = gw.Maze(large_grid)
    assert maze.visible((9, 0), [(9, 11), (9, 13)]).tolist() == [True, False]
    with pytest.raises(gw.GridError, match="`spacing`"):
        maze.smooth(maze.shortest_path((0, 0), (3, 20)))
    with pytest.raises(gw.GridError, match="`spacing`"):
        gw.Maze(large_grid, radius=60)


def test_an_unknown_step_is_refused_unless_moves_are_counted():
    grid = gw.Grid(np.ones((2, 3), bool), spacing=(math.nan, 2))
    assert gw.shortest_path(grid, (0, 0), (1, 2), metric="steps").length == 3
    with pytest.raises(gw.GridError, match="`spacing`"):
        gw.Maze(grid)


@pytest.mark.parametrize("name", MAPS)
def test_closest_cell_has_the_minimum_geodesic_distance(tmp_path, name):
    crs, transform, wraps = MAPS[name]
    rng, distances = np.random.default_rng(3), compute_geodesic_distances(crs, transform)
    rows, columns = np.indices(SHAPE)
    is_open = rows + columns < 22
    maze = gw.Maze(write_raster(tmp_path / "mask.tif", is_open.astype("u1"), crs, transform), wrap=(False, wraps))
    for wall_count in (1, 1, 1, 5, 40):
        walls = rng.choice(np.argwhere(~is_open), wall_count)
        wall_distances = distances[np.ravel_multi_index(walls.T, SHAPE)].min(axis=0).reshape(SHAPE)
        end = maze.shortest_path((2, 2), walls, closest=True).cells[-1]
        start = maze.shortest_path(walls, (2, 2), closest=True).cells[0]
        assert_allclose([wall_distances[*end], wall_distances[*start]], wall_distances[is_open].min(), 1e-9, 1e-6)


@pytest.mark.parametrize("name", ["70 degrees", "rotated", "Web Mercator"])
def test_grow_within_assigns_the_label_with_the_minimum_geodesic_distance(tmp_path, name):
    crs, transform, _ = MAPS[name]
    labels = np.zeros(SHAPE, np.int32)
    sources = [(2, 3), (15, 8), (7, 20)]
    labels[tuple(np.transpose(sources))] = [1, 2, 3]
    within = (np.random.default_rng(0).random(SHAPE) > 0.2) | (labels != 0)
    label_grid = write_raster(tmp_path / "labels.tif", labels, crs, transform)
    mask_grid = write_raster(tmp_path / "mask.tif", within.astype(np.uint8), crs, transform)
    fields = np.array([gw.distance(mask_grid, source, connectivity=8, corners="squeeze") for source in sources])
    limit = 1.01 * np.median(fields.min(axis=0))
    expected = np.where(fields.min(axis=0) <= limit, fields.argmin(axis=0) + 1, 0)
    assert_array_equal(gw.grow(label_grid, within=within, connectivity=8, limit=limit), expected)


@pytest.mark.parametrize("name", ["70 degrees", "rotated"])
def test_long_moves_links_and_edits_follow_the_metric(tmp_path, name):
    crs, transform, _ = MAPS[name]
    grid = write_raster(tmp_path / "mask.tif", np.ones(SHAPE, np.uint8), crs, transform)
    maze = gw.Maze(grid, 32, links={((2, 3), (15, 20)): 5})
    distances = compute_geodesic_distances(crs, transform).reshape(*SHAPE, *SHAPE)
    travelled = distances[0, 0, 2, 3] + distances[15, 20, 16, 22]
    maze.update_cells(np.ones(SHAPE, bool), cost=2)
    path = pickle.loads(pickle.dumps(maze)).prepare().shortest_path((0, 0), (16, 22))
    assert path.cells.tolist() == [[0, 0], [2, 3], [15, 20], [16, 22]]
    assert_allclose([path.travelled, path.length], [travelled, 2 * travelled + 5], RELATIVE_TOLERANCE)
