"""The columns that `intensity` and `shape` add."""

import math

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import perimeter_crofton, regionprops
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


def generate_options(rng, ndim):
    options = generate_region_options(rng, ndim)
    return options | {"labelled": not options["by_value"] and rng.random() < 0.5}


@run_with_seeds(150)
def test_intensity(rng):
    grid = generate_grid(rng, generate_shape(rng))
    options = generate_options(rng, grid.ndim)
    intensity = choose(
        rng, [generate_grid(rng, grid.shape), rng.uniform(0, 120, grid.shape).astype(choose(rng, DTYPES))]
    )
    table, (labels, count) = gw.measure(grid, intensity={"red": intensity}, **options), reference.label(grid, **options)
    intensities = np.asarray(intensity != 0 if intensity.dtype.kind == "b" else intensity, float)
    valid_values = [
        intensities[(labels == label + 1) & reference.get_foreground_mask(intensity, None)] for label in range(count)
    ]
    for name in ("mean", "std", "min", "max", "sum"):
        expected = [getattr(values, name)() if values.size or name == "sum" else np.nan for values in valid_values]
        assert_allclose(table[f"red_{name}"], expected, 1e-12, 1e-13, err_msg=name)


@pytest.mark.parametrize("level", [1e6, 1e9, 1e12])
def test_std_is_stable_far_from_zero(level):
    noise = np.random.default_rng(1).integers(0, 4, (300, 300)) / 4
    assert gw.measure(np.ones(noise.shape), intensity=level + noise)["std"] == pytest.approx(noise.std(), 1e-14)


@run_with_seeds(15)
def test_no_column_depends_on_threads_or_layout(rng):
    grid = generate_values(rng, generate_shape(rng, 60_000, choose(rng, [2, 3])))
    intensity, options = rng.lognormal(0, 3, grid.shape), generate_options(rng, grid.ndim) | {"shape": True}
    expected = gw.measure(grid, intensity=intensity, workers=1, **options)
    actual = gw.measure(
        copy_with_random_layout(rng, grid), intensity=copy_with_random_layout(rng, intensity), workers=5, **options
    )
    for name, column in expected.items():
        assert_array_equal(actual[name], column, name)


@run_with_seeds(120)
def test_edges_and_axes(rng):
    grid = generate_grid(rng, generate_shape(rng, 200, choose(rng, [2, 3])))
    options, spacing = generate_options(rng, grid.ndim), generate_spacing(rng, grid.ndim)
    table = gw.measure(grid, shape=True, spacing=spacing, **options)
    sizes, wrap = np.broadcast_to(spacing or 1, grid.ndim), reference.broadcast_to_axes(options["wrap"], grid.ndim)
    for row, (coordinates, wraps_around) in enumerate(reference.find_components(grid, **options)):
        edge = sum(
            sizes.prod() / np.abs(offset * sizes).sum()
            for offset in reference.get_neighbour_offsets(None, grid.ndim)
            for cell in coordinates
            if reference.apply_offset(cell, offset, grid.shape, wrap) not in coordinates
        )
        assert table["edge"][row] == pytest.approx(edge)
        variances = np.linalg.eigvalsh(np.cov((list(coordinates.values()) * sizes).T, bias=True).reshape(grid.ndim, -1))
        expected = np.full(2, np.nan) if wraps_around else variances[[-1, 0]] * 4 * (grid.ndim + 2)
        assert_allclose([table["major"][row] ** 2, table["minor"][row] ** 2], expected, 1e-9, 1e-9)


def test_periodic_perimeter_is_translation_invariant():
    grid = np.random.default_rng(0).random((30, 30)) < 0.6
    one, other = (gw.measure(np.roll(grid, shift, (0, 1)), shape=True, wrap=True)["perimeter"] for shift in (0, 11))
    assert_allclose(np.sort(one), np.sort(other))


@run_with_seeds(40)
def test_shape_matches_scikit_image(rng):
    grid = generate_values(rng, generate_shape(rng, 400, choose(rng, [2, 2, 3])), 6)
    grid = np.pad(grid, 1)
    table = gw.measure(grid, shape=True, labelled=True)
    for row, region in enumerate(regionprops(grid)):
        assert table["diameter"][row] == pytest.approx(region.equivalent_diameter_area)
        assert table["major"][row] == pytest.approx(region.axis_major_length)
        if grid.ndim == 2:
            assert table["perimeter"][row] == pytest.approx(perimeter_crofton(region.image))
            assert table["minor"][row] == pytest.approx(region.axis_minor_length, abs=1e-6)
            if table["major"][row] > 1.001 * table["minor"][row]:
                assert math.sin(table["orientation"][row] - region.orientation) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.5), (1, 1, 1), (2, 0.7, 1)])
def test_the_perimeter_of_a_ball(spacing):
    radius, axes = 25, np.ix_(*(np.arange(-30, 30, step) for step in spacing))
    table = gw.measure(sum(axis**2 for axis in axes) <= radius**2, shape=True, spacing=spacing)
    assert table["perimeter"] == pytest.approx(2 * math.pi * radius * (1 if len(spacing) == 2 else 2 * radius), 0.02)
    assert table["diameter"] == pytest.approx(2 * radius, 0.01)


def test_huge_and_sparse_labels():
    table = gw.measure(np.array([[2**63 + 5, 0, 7, 2**63 + 5]], np.uint64), labelled=True)
    assert (table["label"].tolist(), table["cells"].tolist()) == ([7, 2**63 + 5], [1, 2])


def test_sizes_are_in_the_unit_of_the_spacing():
    assert gw.keep([1, 0, 1, 1, 0, 1, 1, 1], min_size=0.2, max_size=0.2, spacing=0.1).tolist() == [
        0,
        0,
        1,
        1,
        0,
        0,
        0,
        0,
    ]


def test_infinite_intensities():
    table = gw.measure([1, 1, 0, 1, 1, 0, 1, 1], intensity=[np.inf, 1, 0, 1, -np.inf, 0, np.inf, -np.inf])
    assert_array_equal(table["mean"], [np.inf, -np.inf, np.nan])
