"""Every region function, with every option, against the reference breadth-first search."""

import numpy as np
import reference
from numpy.testing import assert_array_equal
from strategies import (
    choose,
    choose_labelled_options,
    generate_connectivity,
    generate_filters,
    generate_grid,
    generate_region_options,
    generate_shape,
    generate_wrap,
    run_with_seeds,
)

import gridwave as gw


@run_with_seeds(300)
def test_count_and_label(rng):
    grid = generate_grid(rng, generate_shape(rng))
    options = generate_region_options(rng, grid.ndim, (0, 0, 1, None, 2.5))
    expected, count = reference.label(grid, **options)
    labels, actual = gw.label(grid, **options)
    assert_array_equal(labels, expected)
    assert labels.dtype == np.int32
    assert actual == count == gw.count(grid, **options)


@run_with_seeds(250)
def test_measure(rng):
    grid = generate_grid(rng, generate_shape(rng))
    options = generate_region_options(rng, grid.ndim)
    options |= {"labelled": not options["by_value"] and rng.random() < 0.5}
    rows, table = reference.measure(grid, **options), gw.measure(grid, **options)
    assert len(table) == 5 + 3 * grid.ndim
    for name, column in table.items():
        assert_array_equal(column, [row[name] for row in rows], name)


@run_with_seeds(300)
def test_filters(rng):
    grid = generate_grid(rng, generate_shape(rng))
    options = generate_region_options(rng, grid.ndim, (0, 0, 1))
    filtered = choose_labelled_options(rng, options | generate_filters(rng, grid.shape))
    options = {name: value for name, value in filtered.items() if name in (*options, "labelled")}
    kept, labels = reference.filter_component_labels(grid, **filtered), reference.label(grid, **options)[0]
    expected = np.ma.filled(grid, options["background"]).copy()
    expected[~np.isin(labels, [0, *kept])] = options["background"]
    assert_array_equal(np.asarray(gw.keep(grid, **filtered)), expected, strict=True)
    assert gw.count(grid, **filtered) == len(kept)
    assert_array_equal(gw.measure(grid, **filtered)["label"], gw.measure(grid, **options)["label"][np.int_(kept) - 1])
    if "labelled" not in options:
        assert_array_equal(gw.label(grid, **filtered)[0], labels * np.isin(labels, kept))


@run_with_seeds(300)
def test_fill_holes(rng):
    grid = generate_grid(rng, generate_shape(rng))
    options = generate_region_options(rng, grid.ndim, (0, 0, 1)) | {"max_cells": choose(rng, [None, None, 2])}
    filled = gw.fill_holes(grid, **options)
    assert_array_equal(np.asarray(filled), reference.fill_holes(grid, **options), strict=True)
    assert_array_equal(np.ma.getmaskarray(filled), np.ma.getmaskarray(grid))


@run_with_seeds(300)
def test_flood_along_rows_of_several_words(rng):
    shape = (*choose(rng, [(), (1,), (2,), (5,), (2, 3)]), choose(rng, [63, 64, 65, 127, 128, 129, 200]))
    grid = rng.random(shape) < choose(rng, [0.7, 0.9, 0.99])
    seed = tuple(rng.integers(shape).tolist())
    options = {"connectivity": generate_connectivity(rng, grid.ndim), "wrap": generate_wrap(rng, grid.ndim)}
    assert_array_equal(gw.flood(grid, seed, **options), reference.flood(grid, seed, **options))


@run_with_seeds(300)
def test_flood(rng):
    grid = generate_grid(rng, generate_shape(rng, 500))
    seeds = np.argwhere(reference.get_foreground_mask(grid, None))
    seed = tuple(choose(rng, seeds).tolist())
    options = {
        "tolerance": choose(rng, [0, 0, 1, 1.5, 300]),
        "connectivity": generate_connectivity(rng, grid.ndim),
        "wrap": generate_wrap(rng, grid.ndim),
    }
    assert_array_equal(gw.flood(grid, seed, **options), reference.flood(grid, seed, **options), strict=True)
