"""The distance transform on grids that are large enough to mix its methods: with `wrap`, labels and classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from strategies import choose, copy_with_random_layout, generate_shape, generate_values, generate_wrap, run_with_seeds

import gridwave as gw
from gridwave.regions import LabelingMode, compute_clearance, make_labeling_options


def compute_expected_distances(is_source, spacing, wrap):
    """Run SciPy's transform on a grid that is padded by half a period along each periodic axis."""
    if not is_source.any():
        return np.full(is_source.shape, np.inf)
    margins = np.where(wrap, np.array(is_source.shape) // 2, 0)
    padded = np.pad(is_source, np.c_[margins, margins], "wrap")
    window = tuple(slice(margin, margin + size) for margin, size in zip(margins, is_source.shape, strict=True))
    return ndimage.distance_transform_edt(~padded, spacing)[window]


def generate_sources(rng):
    """Return a mask with isolated sources and patches of dense ones."""
    shape = choose(rng, [generate_shape(rng, 6000), (25, 500), (400, 40), (5, 200, 7)])
    patches = generate_values(rng, shape, 4) == choose(rng, [1, 5])
    for axis, size in enumerate(shape):
        np.moveaxis(patches, axis, 0)[rng.integers(size) : rng.integers(2 * size)] = False
    return patches | (rng.random(shape) < choose(rng, [0, 3e-4, 3e-3, 0.03]))


def generate_exact_spacing(rng, ndim):
    """Return a spacing whose squared distances are exact, so that ties are well defined."""
    return tuple(rng.choice(choose(rng, [[1], [1, 2, 3], [1, 16], [2, 3]]), ndim).astype(float).tolist())


@run_with_seeds(120)
def test_periodic_clearance_matches_scipy(rng):
    is_source = generate_sources(rng)
    spacing = choose(rng, [1, tuple(rng.uniform(0.3, 3, is_source.ndim))])
    wrap, limit = generate_wrap(rng, is_source.ndim), choose(rng, [None, None, 5.01, 20.01, 90.01])
    expected = compute_expected_distances(is_source, spacing, wrap)
    expected[expected > (limit or np.inf)] = np.inf
    mask = copy_with_random_layout(rng, ~is_source)
    for dtype, tolerance in (("f8", 1e-14), ("f4", 3e-7)):
        assert_allclose(gw.clearance(mask, spacing=spacing, wrap=wrap, limit=limit, dtype=dtype), expected, tolerance)


@run_with_seeds(120)
def test_periodic_grow_gives_ties_to_the_lower_label(rng):
    is_source = generate_sources(rng)
    values = np.array([-(2**31), -1, 7, 2**31 - 1], np.int32)
    labels = rng.choice(values, is_source.shape) * is_source
    spacing, wrap = generate_exact_spacing(rng, labels.ndim), generate_wrap(rng, labels.ndim)
    limit = choose(rng, [None, None, 5.01, 20.01, 90.01])
    distances = np.array([compute_expected_distances(labels == value, spacing, wrap) for value in values])
    expected = np.where(distances.min(axis=0) <= (limit or 1e9), values[distances.argmin(axis=0)], 0)
    actual = gw.grow(copy_with_random_layout(rng, labels), spacing=spacing, wrap=wrap, limit=limit)
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("wrap", [False, True])
def test_grow_is_exact_where_float32_is_not(wrap):
    """Squared distances of 2**26 and 2**26 + 1 are the same float32."""
    labels = np.zeros((2**14 + 2, 3), np.int32)
    labels[0, 1], labels[2**14, 0] = 1, 2
    assert gw.grow(labels, wrap=wrap)[2**13, 0] == 2


@run_with_seeds(120)
def test_clearance_by_value_matches_scipy(rng):
    shape = generate_shape(rng, choose(rng, [100, 5000]))
    values, background = generate_values(rng, shape, choose(rng, [1, 3, 6])), choose(rng, [0, 2, None])
    is_missing = rng.random(shape) < choose(rng, [0, 0, 0.1, 0.9])
    spacing, wrap = choose(rng, [None, tuple(rng.uniform(0.3, 3, len(shape)))]), generate_wrap(rng, len(shape))
    limit, ignores_missing = choose(rng, [np.inf, 3.01]), choose(rng, [False, True])
    is_background = (values == background) & ~is_missing
    is_ignored = is_missing & (ignores_missing or is_background.any())
    expected = np.where(is_missing, np.nan, 0)
    for value in np.unique(values[~is_missing & ~is_background]):
        is_member = (values == value) & ~is_missing
        expected[is_member] = compute_expected_distances(~is_member & ~is_ignored, spacing, wrap)[is_member]
    expected[expected > limit] = np.inf
    actual = compute_clearance(
        copy_with_random_layout(rng, np.where(is_missing, np.nan, values)),
        make_labeling_options(len(shape), mode=LabelingMode.BY_VALUE, background=background, wrap=wrap),
        spacing=spacing,
        limit=limit,
        dtype=choose(rng, ["f4", "f8"]),
        has_explicit_background=ignores_missing,
    )
    assert_allclose(actual, expected, 1e-14 if actual.itemsize == 8 else 3e-7)
