import numpy as np
import rasterio.features
import reference
from hypothesis import assume
from numpy.testing import assert_array_equal
from strategies import (
    choose,
    generate_connectivity,
    generate_grid,
    generate_shape,
    generate_values,
    generate_wrap,
    run_with_seeds,
)

import gridwave as gw


@run_with_seeds(150)
def test_result_matches_gdal(rng):
    grid = generate_values(rng, generate_shape(rng, 900, 2), choose(rng, [1, 3, 9])).astype(np.uint8)
    min_cells, connectivity, is_valid = (
        choose(rng, [2, 4, 12]),
        choose(rng, [4, 8]),
        rng.random(grid.shape) >= choose(rng, [0, 0.2]),
    )
    assume(min_cells < grid.size)
    expected = rasterio.features.sieve(grid, min_cells, mask=is_valid, connectivity=connectivity)
    actual = gw.sieve(np.ma.masked_array(grid, ~is_valid), min_cells, connectivity=connectivity)
    assert_array_equal(actual.data[is_valid], expected[is_valid])
    assert_array_equal(actual.mask, ~is_valid)


@run_with_seeds(150)
def test_small_components_merge_into_a_largest_neighbour(rng):
    grid, min_cells = generate_grid(rng, generate_shape(rng, 150)), choose(rng, [2, 4, 12])
    options = {"connectivity": generate_connectivity(rng, grid.ndim), "wrap": generate_wrap(rng, grid.ndim)}
    labels, count = reference.label(grid, by_value=True, background=None, **options)
    sizes, wrap = np.bincount(labels.ravel()), reference.broadcast_to_axes(options["wrap"], grid.ndim)
    neighbours = [set() for _ in range(count + 1)]
    for offset in reference.get_neighbour_offsets(options["connectivity"], grid.ndim):
        for cell in np.ndindex(grid.shape):
            if other := reference.apply_offset(cell, offset, grid.shape, wrap):
                neighbours[labels[cell]] |= {labels[other]} - {0, labels[cell]}
    values, actual = np.asarray(grid), np.asarray(gw.sieve(grid, min_cells, **options))
    for label in range(1, count + 1):
        (value,) = set(actual[labels == label].tolist())
        largest = [other for other in neighbours[label] if sizes[other] == sizes[list(neighbours[label])].max()]
        if sizes[label] >= min_cells or not largest:
            assert value == values[labels == label][0]
        else:  # it is unchanged if the chain from a small neighbour reaches no large component
            is_unchanged = sizes[largest[0]] < min_cells and value == values[labels == label][0]
            assert is_unchanged or value in [actual[labels == other][0] for other in largest]
    assert_array_equal(reference.get_foreground_mask(gw.sieve(grid, min_cells, **options), None), labels > 0)
