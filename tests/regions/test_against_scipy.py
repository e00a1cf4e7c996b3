"""Grids of many blocks and strips, too large for the reference search, against SciPy."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from strategies import (
    choose,
    copy_with_random_layout,
    generate_footprint,
    generate_shape,
    generate_values,
    run_with_seeds,
)

import gridwave as gw


def generate_case(rng):
    shape = generate_shape(rng, 60_000)
    grid = copy_with_random_layout(rng, generate_values(rng, shape).astype(choose(rng, ["u1", "i2", "f4", "i8"])))
    if rng.random() < 0.15:
        stripes = np.indices(shape)[-1] % choose(rng, [2, 3]) + choose(rng, [0, 1]) * np.indices(shape)[0] % 2
        grid = ((stripes == 1) ^ (rng.random(shape) < 0.003)).astype(np.uint8)
    rank_footprint = ndimage.generate_binary_structure(grid.ndim, rng.integers(1, grid.ndim + 1))
    return (
        grid,
        choose(rng, [rank_footprint, rank_footprint, generate_footprint(rng, grid.ndim)]),
        int(rng.integers(1, 8)),
    )


@run_with_seeds(150)
def test_label(rng):
    grid, footprint, workers = generate_case(rng)
    expected, count = ndimage.label(grid, footprint)
    out = choose(
        rng,
        [None, copy_with_random_layout(rng, expected).copy("K"), np.ones(grid.shape, choose(rng, ["u2", ">i4", "i8"]))],
    )
    if out is not None:
        out[...] = 1
    labels, actual = gw.label(grid, footprint, workers=workers, out=out)
    assert_array_equal(labels, expected)
    assert out is None or labels is out
    assert actual == count == gw.count(grid, footprint, workers=workers)


@run_with_seeds(100)
def test_label_by_value(rng):
    grid, footprint, workers = generate_case(rng)
    unique_codes = sum(ndimage.label(grid == value, footprint)[0] * 4 + (grid == value) * value for value in (1, 2, 3))
    _, first, inverse = np.unique(np.append(0, unique_codes), return_index=True, return_inverse=True)
    expected = np.argsort(np.argsort(first))[inverse[1:]].reshape(grid.shape)
    assert_array_equal(gw.label(grid, footprint, by_value=True, workers=workers)[0], expected)


@run_with_seeds(60)
def test_measure_and_keep(rng):
    grid, footprint, workers = generate_case(rng)
    labels, count = ndimage.label(grid, footprint)
    cells = np.bincount(labels.ravel())
    table = gw.measure(grid, connectivity=footprint, workers=workers)
    assert_array_equal(table["cells"], cells[1:])
    boxes = ndimage.find_objects(labels, count) if count else []
    for axis, indices in enumerate(np.indices(grid.shape)):
        assert_array_equal(table[f"start_{axis}"], [box[axis].start for box in boxes])
        assert_array_equal(table[f"stop_{axis}"], [box[axis].stop for box in boxes])
        assert_allclose(table[f"centroid_{axis}"], np.bincount(labels.ravel(), indices.ravel())[1:] / cells[1:])
    kept = gw.keep(grid, 5, connectivity=footprint, workers=workers)
    assert_array_equal(kept, grid * (cells >= 5)[labels], strict=True)


@run_with_seeds(40)
def test_fill_holes(rng):
    grid, _, workers = generate_case(rng)
    assert_array_equal(gw.fill_holes(grid, workers=workers) != 0, ndimage.binary_fill_holes(grid))


@run_with_seeds(100)
def test_fill_holes_in_dense_masks(rng):
    shape = (*choose(rng, [(40,), (150,), (5, 30), (4, 3, 5)]), choose(rng, [3, 31, 64, 65, 128, 192, 193, 300]))
    grid, footprint = rng.random(shape) < choose(rng, [0.8, 0.95]), generate_footprint(rng, len(shape))
    footprint[(1,) * grid.ndim] = True
    value = choose(
        rng, [np.True_, np.uint8(255), np.int16(-3), np.float16(2), np.float32(0.5), np.int64(2**40), np.longdouble(7)]
    )
    filled = gw.fill_holes(copy_with_random_layout(rng, grid * value), connectivity=footprint, workers=3)
    assert_array_equal(filled, ndimage.binary_fill_holes(grid, footprint) * value, strict=True)


@run_with_seeds(100)
def test_flood(rng):
    grid, footprint, workers = generate_case(rng)
    seed = tuple(rng.integers(grid.shape))
    labels, _ = ndimage.label(abs(grid.astype(int) - int(grid[seed])) <= 1, footprint)
    assert_array_equal(gw.flood(grid, seed, 1, connectivity=footprint, workers=workers), labels == labels[seed])
