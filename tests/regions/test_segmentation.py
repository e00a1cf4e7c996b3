"""The distance transform and the segmentations: `clearance`, `grow` and `split`."""

import heapq

import numpy as np
import pytest
import reference
import tifffile
from hypothesis import assume
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.segmentation import expand_labels, watershed
from strategies import (
    choose,
    copy_with_random_layout,
    generate_connectivity,
    generate_filters,
    generate_grid,
    generate_region_options,
    generate_shape,
    generate_spacing,
    generate_values,
    generate_wrap,
    run_with_seeds,
)

import gridwave as gw


def compute_pairwise_distances(shape, spacing, wrap):
    cells = np.argwhere(np.ones(shape))
    return reference.compute_euclidean_distance(cells[:, None], cells, shape, spacing or 1, wrap)


def generate_markers(rng, shape):
    labels = rng.integers(1, 6, shape) * (rng.random(shape) < choose(rng, [0.02, 0.1, 0.5]))
    return copy_with_random_layout(
        rng, (labels * choose(rng, [1, 1, 2**40, 0.5])).astype(choose(rng, [">f8", "f4", "i8", "u1"]))
    )


@run_with_seeds(150)
def test_clearance(rng):
    grid = generate_grid(rng, generate_shape(rng))
    spacing, wrap, limit = (
        generate_spacing(rng, grid.ndim),
        generate_wrap(rng, grid.ndim),
        choose(rng, [None, 0, 2, 3.1]),
    )
    is_valid, is_background = reference.get_foreground_mask(grid, None), ~reference.get_foreground_mask(grid, 0).ravel()
    if (is_valid_background := is_background & is_valid.ravel()).any():
        is_background = is_valid_background
    expected = compute_pairwise_distances(grid.shape, spacing, wrap).min(axis=1, where=is_background, initial=np.inf)
    expected[expected > (np.inf if limit is None else limit)] = np.inf
    actual = gw.clearance(grid, spacing=spacing, wrap=wrap, limit=limit, dtype=choose(rng, ["f4", "f8"]))
    assert_array_equal(reference.get_foreground_mask(actual, None), is_valid)
    assert_allclose(np.asarray(actual)[is_valid], expected[is_valid.ravel()], 1e-14 if actual.itemsize == 8 else 3e-7)


@run_with_seeds(40)
def test_clearance_matches_scipy(rng):
    shape = generate_shape(rng, 100_000)
    mask = choose(rng, [generate_values(rng, shape) > 0, rng.random(shape) > 1e-4])
    mask.flat[rng.integers(mask.size)] = False
    spacing = choose(rng, [None, tuple(rng.uniform(0.1, 3, mask.ndim))])
    expected = ndimage.distance_transform_edt(mask, spacing)
    assert_allclose(gw.clearance(copy_with_random_layout(rng, mask), spacing=spacing), expected, 1e-14)
    assert_allclose(gw.clearance(mask, spacing=spacing, dtype=np.float32), expected, 3e-7)


@run_with_seeds(150)
def test_grow_by_euclidean_distance(rng):
    labels = generate_markers(rng, generate_shape(rng))
    spacing, wrap, limit = (
        generate_spacing(rng, labels.ndim),
        generate_wrap(rng, labels.ndim),
        choose(rng, [None, 2, 3.1]),
    )
    distances = np.where(labels.ravel() != 0, compute_pairwise_distances(labels.shape, spacing, wrap), np.inf)
    is_nearest = (distances == distances.min(axis=1, keepdims=True)) & (distances <= (limit or 1e9))
    expected = np.where(is_nearest, labels.ravel(), np.inf).min(axis=1).reshape(labels.shape)
    actual = gw.grow(labels, spacing=spacing, wrap=wrap, limit=limit)
    assert_array_equal(actual, np.nan_to_num(expected, posinf=0).astype(labels.dtype), strict=True)


@run_with_seeds(20)
def test_grow_matches_scikit_image(rng):
    shape = generate_shape(rng, 50_000, choose(rng, [2, 3]))
    labels, spacing = rng.integers(1, 99, shape) * (rng.random(shape) < 0.002), rng.uniform(0.5, 2, len(shape))
    assume(labels.any())
    actual, expected = gw.grow(labels, limit=7.3, spacing=spacing), expand_labels(labels, 7.3, spacing)
    assert_array_equal(actual > 0, expected > 0)
    assert (actual <= expected).all() and np.mean(actual != expected) < 0.05
    cells, seeds = np.argwhere(actual != expected), np.argwhere(labels)
    distances = np.linalg.norm((cells[:, None] - seeds) * spacing, axis=2)
    actual_distances, expected_distances = (
        distances.min(axis=1, where=grown[*cells.T][:, None] == labels[*seeds.T], initial=np.inf)
        for grown in (actual, expected)
    )
    assert_allclose(actual_distances, expected_distances, 1e-12)  # they differ only in ties


@run_with_seeds(80)
def test_grow_by_geodesic_distance(rng):
    labels = generate_markers(rng, generate_shape(rng, 80))
    within, limit = rng.random(labels.shape) < 0.8, choose(rng, [None, 2.1])
    options = {"connectivity": generate_connectivity(rng, labels.ndim), "wrap": generate_wrap(rng, labels.ndim)}
    values, maze = np.unique(labels[labels != 0]), reference.Maze(within | (labels != 0), corners="squeeze", **options)
    assume(len(values))
    fields = np.array([maze.distance(np.argwhere(labels == value)) for value in values])
    expected = np.where(fields.min(axis=0) <= (limit or 1e9), values[fields.round(9).argmin(axis=0)], 0)
    assert_array_equal(gw.grow(labels, within=within, limit=limit, **options), expected)


def run_reference_watershed(labels, heights, within, connectivity, wrap):
    """Run a priority flood, ordered by the maximum height along the path and then by steps across a plateau."""
    offsets, wrap = (
        reference.get_neighbour_offsets(connectivity, labels.ndim),
        reference.broadcast_to_axes(wrap, labels.ndim),
    )
    out = labels.copy()
    queue = sorted(
        (heights[cell], 0, out[cell], cell)
        for cell in np.ndindex(out.shape)
        if out[cell] and heights[cell] == heights[cell]
    )
    while queue:
        level, steps, label, cell = heapq.heappop(queue)
        for other in filter(None, (reference.apply_offset(cell, offset, out.shape, wrap) for offset in offsets)):
            if within[other] and not out[other] and heights[other] == heights[other]:
                out[other] = label
                heapq.heappush(
                    queue, (max(heights[other], level), 0 if heights[other] > level else steps + 1, label, other)
                )
    return out


@run_with_seeds(200)
def test_grow_over_heights(rng):
    labels = generate_markers(rng, generate_shape(rng))
    shape, within = labels.shape, rng.random(labels.shape) < choose(rng, [0.7, 1])
    heights = choose(
        rng,
        [
            np.ma.filled(generate_grid(rng, shape), 0),
            rng.normal(size=shape).astype("f4"),
            1 + rng.integers(0, 9, shape) * 1e-12,
            2**62 + rng.integers(0, 9, shape),
        ],
    )
    options = {"connectivity": generate_connectivity(rng, labels.ndim), "wrap": generate_wrap(rng, labels.ndim)}
    actual = gw.grow(labels, over=heights, within=within, **options)
    assert_array_equal(actual, run_reference_watershed(labels, heights, within, **options))


def find_reference_peaks(distances, min_depth, wrap):
    """Return markers on the cells from which no higher cell is reachable by descending less than `min_depth`.

    Of two equally high cells, the one with the lower index counts as higher.
    """
    offsets = reference.get_neighbour_offsets(3**distances.ndim - 1, distances.ndim)
    wrap, markers = reference.broadcast_to_axes(wrap, distances.ndim), np.zeros(distances.shape, int)

    def reaches_higher_cell(peak):
        visited, stack = {peak}, [peak]
        while stack:
            cell = stack.pop()
            if (-distances[cell], cell) < (-distances[peak], peak):
                return True
            for other in {reference.apply_offset(cell, offset, distances.shape, wrap) for offset in offsets} - visited:
                if other is None or not distances[other]:
                    continue
                if distances[other] >= distances[peak] or distances[peak] - distances[other] < min_depth:
                    visited.add(other)
                    stack.append(other)
        return False

    for index, cell in enumerate(np.ndindex(distances.shape), 1):
        if distances[cell] and not reaches_higher_cell(cell):
            markers[cell] = index
    return markers


@run_with_seeds(80)
def test_split_matches_reference(rng):
    values = generate_values(rng, generate_shape(rng, 400, choose(rng, [1, 2, 2, 3])))
    by_value, min_depth = choose(rng, [False, True]), choose(rng, [0, 0.3, 1.1])
    options = {"connectivity": generate_connectivity(rng, values.ndim), "wrap": generate_wrap(rng, values.ndim)}
    classes, segments = values if by_value else np.sign(values), np.zeros(values.shape, int)
    for value in np.unique(classes[classes != 0]):
        mask = classes == value
        distances = gw.clearance(mask, wrap=options["wrap"], dtype="f4").astype(float)
        markers = find_reference_peaks(distances, min_depth, options["wrap"])
        basins = run_reference_watershed(markers, -distances, mask, **options)
        segments[mask] = np.where(basins, basins, -value)[mask]
    actual = gw.split(values, by_value=by_value, min_depth=min_depth, **options)[0]
    assert_array_equal(actual, reference.label(segments, by_value=True, **options)[0])


@run_with_seeds(40)
def test_watershed_with_unseeded_basins_and_plateaus(rng):
    shape = generate_shape(rng, 2500, choose(rng, [2, 2, 3]))
    heights = ndimage.gaussian_filter(rng.normal(size=shape), choose(rng, [0.5, 1, 3]))
    heights = np.round(heights * choose(rng, [5, 50, 1e6])).astype(choose(rng, ["f4", "f8"]))  # includes -0.0
    heights[rng.random(shape) < choose(rng, [0, 0.2])] = choose(rng, [np.inf, -np.inf, np.nan])
    labels = rng.integers(-3, 9, shape) * (rng.random(shape) < choose(rng, [0.003, 0.02]))
    options = {"connectivity": generate_connectivity(rng, labels.ndim), "wrap": generate_wrap(rng, labels.ndim)}
    expected = run_reference_watershed(labels, heights, np.ones(shape, bool), **options)
    assert_array_equal(gw.grow(labels, over=heights, **options), expected)


@pytest.mark.parametrize("markers", [[0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 2]])
@pytest.mark.parametrize("options", [{}, {"within": [1, 1, 1, 1]}, {"over": [0, 1, 2, 0]}])
def test_grow_neither_modifies_nor_returns_its_input(markers, options):
    labels = np.array(markers, np.int32)
    assert not np.shares_memory(gw.grow(labels, **options), labels)
    assert labels.tolist() == markers


@run_with_seeds(20)
def test_watershed_matches_scikit_image(rng):
    heights = ndimage.gaussian_filter(rng.random(generate_shape(rng, 20_000, choose(rng, [2, 3]))), 1.5)
    minima = ndimage.label(ndimage.minimum_filter(heights, 5) == heights)[0]
    assert_array_equal(gw.grow(minima, over=heights), watershed(heights, minima))


@run_with_seeds(150)
def test_split_partitions_regions_into_connected_segments(rng):
    grid = generate_grid(rng, generate_shape(rng, 600))
    options = generate_region_options(rng, grid.ndim)
    regions, count = gw.label(grid, **options)
    depth = {"min_depth": choose(rng, [None, 0, 0.3]), "spacing": generate_spacing(rng, grid.ndim)}
    labels, segment_count = gw.split(grid, **depth, **options)
    assert_array_equal(labels > 0, regions > 0)
    assert len(set(zip(labels[labels > 0], regions[labels > 0], strict=True))) == segment_count >= count
    assert_array_equal(reference.label(labels, **options | {"by_value": True, "background": 0})[0], labels)
    assert_array_equal(gw.split(grid.copy(), workers=1, **depth, **options)[0], labels)
    assert_array_equal(gw.split(grid, min_depth=1e9, **options)[0], regions)


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4, 1.2])
def test_split_does_not_oversegment_a_long_ellipse(angle):
    y, x = np.indices((130, 130)) - 64.7
    major_coordinates, minor_coordinates = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    assert gw.split(np.hypot(major_coordinates / 60, minor_coordinates / 11) < 1)[1] == 1


def test_default_split_depth_scales_with_each_component():
    y, x = np.indices((70, 130))
    large_pair = (np.hypot(y - 35, x - 35) < 30) | (np.hypot(y - 35, x - 60) < 30)  # the depth is about 3, or 9%
    small_pair = (np.hypot(y - 10, x - 105) < 7) | (np.hypot(y - 10, x - 117) < 7)  # the depth is about 3, or 43%
    assert gw.split(large_pair | small_pair, min_depth=1)[1] == 4
    labels, count = gw.split(large_pair | small_pair)
    assert (count, len(np.unique(labels[large_pair])), len(np.unique(labels[small_pair]))) == (3, 1, 2)


@run_with_seeds(20)
def test_default_split_depth_equals_explicit_depth_per_component(rng):
    mask = ndimage.gaussian_filter(rng.normal(size=(120, 150)), 7, mode="wrap") > 0
    options = {"connectivity": 8, "wrap": generate_wrap(rng, 2)}
    components, count = gw.label(mask, **options)
    actual, distances = gw.split(mask, **options)[0], gw.clearance(mask, **options)
    for label in range(1, count + 1):
        is_inside = components == label
        expected = gw.split(mask, min_depth=max(1, 0.15 * distances[is_inside].max()), **options)[0]
        assert_array_equal(*(np.unique(labels[is_inside], return_inverse=True)[1] for labels in (actual, expected)))


def test_split_separates_overlapping_discs():
    y, x = np.indices((21, 40))
    labels, count = gw.split((np.hypot(y - 10, x - 11) < 9.5) | (np.hypot(y - 10, x - 28) < 9.5))
    assert count == 2
    assert_array_equal(labels[labels > 0], 1 + (x >= 20)[labels > 0])


@run_with_seeds(60)
def test_split_filters_apply_to_the_segments(rng):
    grid = generate_grid(rng, generate_shape(rng, 300))
    options, filters = generate_region_options(rng, grid.ndim), generate_filters(rng, grid.shape)
    adjacency = {name: options[name] for name in ("connectivity", "wrap")}
    labels, count = gw.split(grid, **filters, **options)
    expected = gw.split(grid, **options)[0]
    expected = gw.keep(expected, spanning=filters.pop("spanning", None), by_value=True, **adjacency)
    expected = gw.keep(expected, labelled=True, **filters, **adjacency)
    assert_array_equal(labels, expected, strict=True)
    assert count == len(np.unique(expected[expected > 0]))


def test_split_matches_the_reference_nuclei(data):
    ground_truth = tifffile.imread(data / "regions/dsb2018_nuclei_mask.tif")
    foreground = gw.read(data / "regions/dsb2018_nuclei_image.tif").cells(threshold="otsu")
    labels, count = gw.split(gw.keep(gw.fill_holes(foreground), min_cells=30))
    intersections = np.zeros((count + 1, ground_truth.max() + 1))
    np.add.at(intersections, (labels, ground_truth), 1)
    overlaps = (
        intersections / np.maximum(intersections.sum(0) + intersections.sum(1, keepdims=True) - intersections, 1)
    )[1:, 1:]
    assert 2 * np.count_nonzero(overlaps > 0.5) / (count + len(np.unique(ground_truth)) - 1) >= 0.67


@run_with_seeds(20)
def test_distances_far_from_any_source(rng):
    """The distance transform uses different algorithms near to and far from its sources."""
    shape = choose(rng, [(40, 700), (300, 300), (6, 5, 500)])
    labels = np.zeros(shape, np.int32)
    values = np.unique(rng.integers(-(2**31), 2**31, 6) | 1)
    labels.flat[rng.choice(labels.size, len(values), replace=False)] = values
    spacing, limit = choose(rng, [1, (*[2] * (len(shape) - 1), 1), 0.5]), choose(rng, [None, 30, 150])
    distances_per_label = np.array([ndimage.distance_transform_edt(labels != value, spacing) for value in values])
    assert_allclose(gw.clearance(labels == 0, spacing=spacing), distances_per_label.min(axis=0), 1e-12)
    expected = np.where(
        distances_per_label.min(axis=0) <= (limit or np.inf), values[distances_per_label.argmin(axis=0)], 0
    )
    assert_array_equal(gw.grow(labels, spacing=spacing, limit=limit), expected)
