"""Percentiles, multichannel intensities, convex hulls and Euler numbers, against brute force and peers."""

from itertools import product

import dask.array as da
import numpy as np
import pytest
import reference
import shapely
import tifffile
import xarray as xr
import zarr
from scipy.spatial.distance import pdist
from skimage.measure import euler_number, regionprops_table
from strategies import (
    DTYPES,
    choose,
    copy_with_random_layout,
    generate_grid,
    generate_region_options,
    generate_shape,
    generate_spacing,
    generate_values,
    run_with_seeds,
)

import gridwave as gw

HULL_COLUMNS = ("convex_size", "solidity", "feret_max", "feret_min")
CELL_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def generate_options(rng, ndim):
    options = generate_region_options(rng, ndim)
    return options | {"labelled": True, "by_value": False} if rng.random() < 0.3 else options


def list_components(grid, min_cells, options):
    return [component for component in reference.find_components(grid, **options) if len(component[0]) >= min_cells]


@run_with_seeds(100)
def test_percentiles_match_numpy(rng):
    shape = generate_shape(rng)
    grid, options, min_cells = generate_grid(rng, shape), generate_options(rng, len(shape)), choose(rng, [0, 3])
    image = (rng.random(shape) * choose(rng, [3, 100])).astype(choose(rng, DTYPES))
    if image.dtype.kind == "f":
        image[rng.random(shape) < 0.2] = np.nan
    image = copy_with_random_layout(rng, image)
    if rng.random() < 0.2:
        image = np.ma.masked_array(image, rng.random(shape) < 0.3)
    percentiles = rng.permutation([0, 2.5, 33, 50, 51, 95, 100])[: rng.integers(1, 8)]
    table = gw.measure(grid, intensity=image, percentiles=percentiles, min_cells=min_cells or None, **options)
    values = np.ma.filled(image.astype(float), np.nan)
    expected = []
    for cells, _ in list_components(grid, min_cells, options):
        samples = [values[cell] for cell in cells if not np.isnan(values[cell])]
        expected.append(np.percentile(samples or [np.nan], percentiles))
    actual = np.transpose([table[f"p{percentile:g}"] for percentile in percentiles])
    np.testing.assert_array_equal(actual, np.reshape(expected, actual.shape))


@pytest.mark.parametrize("distinct_count", [1, 2, 300, 10**9])
def test_percentiles_of_large_regions_match_numpy(distinct_count):
    image = np.random.default_rng(0).integers(distinct_count, size=(3, 70_001))
    image[1].sort()
    table = gw.measure(np.indices(image.shape)[0] + 1, labelled=True, intensity=image, percentiles=(1.25, 50, 99.999))
    expected = np.percentile(image, (1.25, 50, 99.999), axis=1)
    np.testing.assert_array_equal([table["p1.25"], table["p50"], table["p99.999"]], expected)


def test_percentiles_interpolate_towards_infinity():
    table = gw.measure([1, 1, 1], intensity=[1, 2, np.inf], percentiles=(50, 90, 100))
    assert [table[name].item() for name in ("p50", "p90", "p100")] == [2, np.inf, np.inf]


@pytest.mark.parametrize("convert", [np.asarray, gw.Grid, da.from_array, zarr.array, np.ndarray.tolist])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_channels_match_scikit_image(convert, is_chunked):
    rng = np.random.default_rng(0)
    labels, image = rng.integers(5, size=(9, 11)), rng.random((9, 11, 3))
    table = gw.measure(da.from_array(labels, 4) if is_chunked else labels, labelled=True, intensity=convert(image))
    expected = regionprops_table(labels, image, ["intensity_mean", "intensity_max"])
    for channel, statistic in product(range(3), ("mean", "max")):
        np.testing.assert_allclose(
            table[f"channel_{channel}_{statistic}"], expected[f"intensity_{statistic}-{channel}"]
        )


def test_pages_of_a_tiff_are_channels(tmp_path):
    pages = np.arange(40, dtype=np.uint8).reshape(2, 4, 5)
    tifffile.imwrite(tmp_path / "markers.tif", pages, photometric="minisblack")
    table = gw.measure(np.ones((4, 5)), intensity={"marker": gw.read(tmp_path / "markers.tif")}, percentiles=50)
    assert (table["marker_channel_0_p50"], table["marker_channel_1_p50"]) == (9.5, 29.5)


@pytest.mark.parametrize("dimensions", [("y", "x", "band"), ("band", "y", "x")])
def test_channels_of_a_data_array_are_aligned(dimensions):
    coordinates = {"y": np.arange(4.0), "x": np.arange(5.0)}
    first_row = xr.DataArray(np.arange(20).reshape(4, 5) < 5, coordinates, ("y", "x"))
    image = xr.DataArray(np.arange(40.0).reshape(4, 5, 2), coordinates, ("y", "x", "band"))
    table = gw.measure(first_row, intensity=image[::-1].transpose(*dimensions))
    assert (table["channel_0_mean"], table["channel_1_mean"]) == (4, 5)


def test_ambiguous_channel_axis_is_rejected(tmp_path):
    tifffile.imwrite(tmp_path / "markers.tif", np.zeros((5, 5, 5), np.uint8), photometric="minisblack")
    with pytest.raises(gw.GridError, match="is 5×5×5, so its channel axis is ambiguous"):
        gw.measure(np.ones((5, 5)), intensity=gw.read(tmp_path / "markers.tif"))


def measure_hull_with_shapely(cells, jacobian):
    corners = (np.array(cells)[:, None] + CELL_CORNERS).reshape(-1, 2) @ jacobian.T
    hull = shapely.multipoints(corners).convex_hull
    vertices = shapely.get_coordinates(hull)
    normals = np.diff(vertices, axis=0)[:, ::-1] * (1, -1)
    widths = np.ptp(vertices @ normals.T, axis=0) / np.linalg.norm(normals, axis=1)
    return hull.area, len(cells) * abs(np.linalg.det(jacobian)) / hull.area, pdist(vertices).max(), widths.min()


@run_with_seeds(120)
def test_convex_hull_matches_shapely(rng):
    grid = generate_grid(rng, generate_shape(rng, choose(rng, [30, 250, 250]), ndim=2))
    options, spacing, min_cells = generate_options(rng, 2), generate_spacing(rng, 2), choose(rng, [0, 3])
    table = gw.measure(grid, convex_hull=True, spacing=spacing, min_cells=min_cells or None, **options)
    jacobian = np.eye(2) * (1 if spacing is None else spacing)
    expected = [
        [np.nan] * 4 if winding_axes else measure_hull_with_shapely(list(cells.values()), jacobian)
        for cells, winding_axes in list_components(grid, min_cells, options)
    ]
    np.testing.assert_allclose(np.transpose([table[name] for name in HULL_COLUMNS]), np.reshape(expected, (-1, 4)))


@pytest.mark.parametrize("order", ["C", "F"])
def test_convex_hull_follows_a_sheared_affine(tmp_path, order):
    rasterio = pytest.importorskip("rasterio")
    rows, columns = np.indices((90, 110))
    mask = np.hypot(rows - 45, columns - 50 - rows / 9) < 40
    profile = {"height": 90, "width": 110, "count": 1, "dtype": "uint8"}
    with rasterio.open(tmp_path / "map.tif", "w", transform=rasterio.Affine(2, 1, 0, 0.5, -3, 0), **profile) as file:
        file.write(mask.astype(np.uint8), 1)
    grid = gw.read(tmp_path / "map.tif").with_values(np.asarray(mask, order=order))
    table = gw.measure(grid, convex_hull=True)
    expected = measure_hull_with_shapely(np.argwhere(mask), np.array([[1, 2], [-3, 0.5]]))
    np.testing.assert_allclose([table[name].item() for name in HULL_COLUMNS], expected)


def test_feret_diameters_use_the_metric_at_each_centroid(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    mask = np.zeros((70, 3), np.uint8)
    mask[[5, 65], 1] = 1
    profile = {"height": 70, "width": 3, "count": 1, "dtype": "uint8", "crs": "EPSG:4326"}
    with rasterio.open(tmp_path / "map.tif", "w", transform=rasterio.Affine(1, 0, 0, 0, -1, 65.5), **profile) as file:
        file.write(mask, 1)
    table = gw.measure(gw.read(tmp_path / "map.tif"), convex_hull=True)
    # One degree of longitude at 60° north, and one of latitude at the equator.
    np.testing.assert_allclose(table["feret_min"], [55_800, 110_574], rtol=1e-3)
    np.testing.assert_array_equal(table["convex_size"], table["size"])


def count_euler_number(cells, shape, wrap, is_full):
    """Return the alternating count of the elements of a cubical complex, in doubled coordinates."""
    elements = set()
    if is_full:  # every face, edge and vertex of each cell
        for cell, offset in product(cells, product(range(3), repeat=len(shape))):
            position = 2 * np.array(cell) + offset
            elements.add(tuple(np.where(wrap, position % (2 * np.array(shape)), position)))
    else:  # every box of up to 2×2×2 cells
        for cell, extent in product(cells, product(range(2), repeat=len(shape))):
            offsets = product(*(range(length + 1) for length in extent))
            if all(reference.apply_offset(cell, offset, shape, wrap) in cells for offset in offsets):
                elements.add(tuple(2 * np.array(cell) + extent))
    return sum((-1) ** int(sum(element) % 2) for element in elements)


@run_with_seeds(120)
def test_euler_number_matches_brute_force(rng):
    ndim, is_full = choose(rng, [2, 3]), choose(rng, [False, True])
    shape = generate_shape(rng, 120, ndim)
    grid = generate_grid(rng, shape)
    options = generate_options(rng, ndim) | {"connectivity": 3**ndim - 1 if is_full else None}
    wrap = reference.broadcast_to_axes(options["wrap"], ndim)
    expected = [count_euler_number(cells, shape, wrap, is_full) for cells, _ in list_components(grid, 0, options)]
    if rng.random() < 0.3:
        grid = da.from_array(grid, [rng.integers(length // 3, length) + 1 for length in shape], asarray=False)
    assert gw.measure(grid, euler_number=True, **options)["euler_number"].tolist() == expected


@run_with_seeds(20)
def test_euler_number_matches_scikit_image(rng):
    ndim, is_full = choose(rng, [2, 3]), choose(rng, [False, True])
    labels = generate_values(rng, generate_shape(rng, 40_000, ndim)) * 2**60
    grid = da.from_array(labels, [length // 2 + 1 for length in labels.shape]) if rng.random() < 0.4 else labels
    table = gw.measure(grid, labelled=True, euler_number=True, connectivity=3**ndim - 1 if is_full else None)
    expected = [euler_number(labels == label, ndim if is_full else 1) for label in np.unique(labels[labels > 0])]
    assert table["euler_number"].tolist() == expected


@pytest.mark.parametrize("connectivity", [6, 26])
def test_euler_number_is_independent_of_chunk_layouts(connectivity):
    rng = np.random.default_rng(0)
    mask = rng.random((9, 9, 9)) < 0.5
    grid = da.from_array(mask, 4).map_blocks(lambda chunk: copy_with_random_layout(rng, chunk), dtype=bool)
    table = gw.measure(grid, euler_number=True, connectivity=connectivity, workers=1)
    assert table["euler_number"].sum() == euler_number(mask, 3 if connectivity == 26 else 1)


def test_euler_number_treats_signed_zeros_as_equal():
    ring = [[0.0, -0.0, 0.0], [-0.0, 1, 0.0], [0.0, 0.0, -0.0]]
    assert gw.measure(ring, by_value=True, background=1, euler_number=True)["euler_number"].tolist() == [0]


@pytest.mark.parametrize("shape", [(0, 4), (3, 4)])
@pytest.mark.parametrize("wrap", [False, True])
def test_grid_without_regions_has_empty_columns(shape, wrap):
    grid = np.zeros(shape)
    table = gw.measure(grid, intensity=grid, percentiles=50, convex_hull=True, euler_number=True, wrap=wrap)
    assert {table[name].shape for name in (*HULL_COLUMNS, "euler_number", "p50")} == {(0,)}


def test_small_chunked_grid_is_loaded():
    grid = da.ones((3, 4), chunks=2)
    table = gw.measure(grid, intensity=grid, percentiles=50, convex_hull=True, touches_missing=False)
    assert (table["p50"], table["feret_max"], table["feret_min"]) == (1, 5, 3)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, 2), {"percentiles": 50}, "`percentiles` needs an image"),
        ((2, 2), {"percentiles": (50, 101)}, "numbers from 0 to 100"),
        ((2, 2), {"percentiles": [np.nan]}, "numbers from 0 to 100"),
        ((2, 2), {"percentiles": "50"}, "numbers from 0 to 100"),
        ((2, 2), {"percentiles": [[5, 50]]}, "numbers from 0 to 100"),
        ((2, 2), {"intensity": np.ones((2, 3, 4))}, "is 2×3×4, but the grid is 2×2"),
        ((2,), {"intensity": {"": np.ones((2, 2)), "channel_1": [1, 1]}}, "the column channel_1_mean"),
        ((2, 2, 2), {"convex_hull": True}, "`convex_hull` needs a grid with 2 axes, and this one has 3"),
        ((2,), {"euler_number": True}, "`euler_number` needs a grid with 2 or 3 axes"),
        ((2, 2, 2), {"euler_number": True, "connectivity": 18, "labelled": True}, "`connectivity` to 6 or 26"),
        ((2**15, 2**14), {"convex_hull": True}, "`convex_hull` needs the whole grid in memory.*268,435,456 cells"),
        ((2**15, 2**14), {"percentiles": 50, "intensity": [1]}, "`percentiles` needs the whole grid in memory"),
    ],
)
def test_invalid_arguments_are_rejected(shape, options, message):
    with pytest.raises(gw.GridError, match=message):
        gw.measure(da.ones(shape, dtype=bool), **options)
