"""`compute_thickness`, and the multi-label distance transform."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from strategies import choose, generate_grid, generate_shape, generate_spacing, generate_wrap, run_with_seeds

import gridwave as gw


def compute_reference_radii(grid, spacing, by_value, background, wrap):
    """Return each foreground cell's distance to the nearest cell that bounds it, and 0 elsewhere."""
    is_foreground, is_valid = (reference.get_foreground_mask(grid, value) for value in (background, None))
    is_background = is_valid & ~is_foreground
    if not is_background.any():
        is_background = ~is_valid
    values, radii = np.asarray(grid).astype(float), np.zeros(grid.shape)
    for cell in map(tuple, np.argwhere(is_foreground)):
        is_target = is_background | (is_foreground & (values != values[cell])) if by_value else is_background
        distances = reference.compute_euclidean_distance(cell, np.argwhere(is_target), grid.shape, spacing, wrap)
        radii[cell] = distances.min(initial=np.inf)
    return radii


def compute_reference_thickness(radii, spacing, wrap):
    cells, thickness = np.argwhere(radii > 0), np.zeros(radii.shape, np.float32)
    cell_radii = radii[radii > 0]
    for cell in cells:
        distances = reference.compute_euclidean_distance(cell, cells, radii.shape, spacing, wrap)
        thickness[*cell] = 2 * cell_radii[distances < cell_radii * (1 - 1e-9)].max()
    return thickness


@run_with_seeds(200)
def test_thickness_and_clearance_match_reference(rng):
    grid = generate_grid(rng, generate_shape(rng, choose(rng, [20, 300])))
    options = {
        "spacing": generate_spacing(rng, grid.ndim) or 1,
        "by_value": bool(rng.integers(2)),
        "background": choose(rng, [0, 0, 0, 1, None]),
        "wrap": generate_wrap(rng, grid.ndim),
    }
    radii = compute_reference_radii(grid, **options)
    expected_thickness = compute_reference_thickness(radii, options["spacing"], options["wrap"])
    thickness, is_valid = gw.compute_thickness(grid, **options), reference.get_foreground_mask(grid, None)
    assert thickness.dtype == np.float32
    for actual, expected in ((gw.clearance(grid, **options), radii), (thickness, expected_thickness)):
        assert_array_equal(reference.get_foreground_mask(actual, None), is_valid)
        assert_allclose(np.asarray(actual)[is_valid], expected[is_valid], rtol=2e-7)


@run_with_seeds(30)
def test_thickness_of_large_balls_matches_reference(rng):
    shape = generate_shape(rng, 2000, choose(rng, [2, 3]))
    noise = ndimage.gaussian_filter(rng.normal(size=shape), choose(rng, [0, 3]), mode="wrap")
    mask = noise > np.quantile(noise, choose(rng, [0.002, 0.05, 0.4]))
    spacing = choose(rng, [1, 0.1, tuple(rng.uniform(0.3, 1, len(shape))), tuple(rng.choice([0.1, 0.3], len(shape)))])
    options = {"spacing": spacing, "wrap": generate_wrap(rng, len(shape))}
    expected = compute_reference_thickness(gw.clearance(mask, **options), **options)
    assert_array_equal(gw.compute_thickness(mask, **options), expected, strict=True)
    assert_allclose(gw.compute_thickness(np.asfortranarray(mask), workers=1, **options), expected, rtol=2e-7)


def test_thickness_equals_a_granulometry_with_scipy():
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 34, 70)), 3) > 0
    radii, expected = ndimage.distance_transform_edt(mask), np.zeros(mask.shape, np.float32)
    for radius in np.unique(radii[mask]):
        expected[ndimage.distance_transform_edt(radii != radius) < radius] = 2 * radius
    assert_array_equal(gw.compute_thickness(mask), expected)


@pytest.mark.parametrize(("width", "expected"), [(1, 2), (2, 2), (3, 4), (4, 4), (9, 10)])
def test_odd_widths_read_one_cell_too_large(width, expected):
    layer = np.pad(np.ones((width, 20), bool), [(1, 1), (0, 0)])
    assert_array_equal(gw.compute_thickness(layer), layer * expected)


def test_thickness_of_an_empty_grid():
    assert_array_equal(gw.compute_thickness(np.zeros((0, 3))), np.zeros((0, 3), np.float32), strict=True)


@pytest.mark.parametrize("spacing", [1e-60, 1e60])
def test_thickness_outside_the_float32_range_is_an_error(spacing):
    with pytest.raises(gw.GridError, match="range of a float32"):
        gw.compute_thickness([0, 1, 1], spacing=spacing)


@run_with_seeds(10)
def test_clearance_by_value_matches_scipy(rng):
    shape = generate_shape(rng, 20_000, choose(rng, [2, 3]))
    classes = np.digitize(ndimage.gaussian_filter(rng.normal(size=shape), 3), [-0.01, 0, 0.01])
    spacing = tuple(rng.uniform(0.3, 1, len(shape)))
    expected = sum(ndimage.distance_transform_edt(classes == value, spacing) for value in (1, 2, 3))
    assert_allclose(gw.clearance(classes * 2**40, by_value=True, spacing=spacing), expected, rtol=1e-12)
