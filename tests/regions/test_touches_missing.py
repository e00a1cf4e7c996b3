"""The `touches_missing` filter, against brute force and a dilation by SciPy."""

import dask.array as da
import numpy as np
import pytest
import reference
from scipy import ndimage
from strategies import choose, generate_grid, generate_region_options, generate_shape, run_with_seeds

import gridwave as gw


def find_expected_flags(grid, options):
    is_missing = ~reference.get_foreground_mask(grid, None)
    offsets = reference.get_neighbour_offsets(options["connectivity"], grid.ndim)
    wrap = reference.broadcast_to_axes(options["wrap"], grid.ndim)
    flags = []
    for cells, _ in reference.find_components(grid, **options):
        neighbours = {reference.apply_offset(cell, offset, grid.shape, wrap) for cell in cells for offset in offsets}
        flags.append(any(is_missing[neighbour] for neighbour in neighbours - {None}))
    return np.array(flags, bool)


@run_with_seeds(80)
def test_filter_matches_brute_force(rng):
    shape = generate_shape(rng, 120)
    grid = generate_grid(rng, shape)
    if rng.random() < 0.5:
        grid = np.ma.masked_array(grid, rng.random(shape) < 0.04)
    options = generate_region_options(rng, len(shape))
    if rng.random() < 0.3:
        options |= {"labelled": True, "by_value": False}
    flags, labels = find_expected_flags(grid, options), gw.measure(grid, **options)["label"]
    if len(shape) < 4 and rng.random() < 0.4:
        grid = da.from_array(grid, [rng.integers(length // 3, length) + 1 for length in shape], asarray=False)
    touches_missing = choose(rng, [True, False])
    table = gw.measure(grid, touches_missing=touches_missing, **options)
    np.testing.assert_array_equal(table["label"], labels[flags == touches_missing])


@pytest.mark.parametrize("connectivity", [4, 8])
def test_every_function_matches_scipy(connectivity):
    rng = np.random.default_rng(0)
    grid = np.where(rng.random((30, 40)) < 0.03, np.nan, rng.random((30, 40)) < 0.35)
    footprint = ndimage.generate_binary_structure(2, connectivity // 4)
    is_adjacent = ndimage.binary_dilation(np.isnan(grid), footprint)
    options = {"connectivity": connectivity, "touches_missing": False}

    def erase_adjacent_regions(labels):
        return np.where(np.isin(labels, labels[is_adjacent]), 0, labels)

    expected = erase_adjacent_regions(ndimage.label(grid == 1, footprint)[0])
    for cells in (grid, da.from_array(grid, 16)):
        np.testing.assert_array_equal(gw.label(cells, **options)[0], expected)
        np.testing.assert_array_equal(gw.keep(cells, **options) == 1, expected > 0)
        np.testing.assert_array_equal(gw.outlines(cells, **options).labels, np.unique(expected)[1:])
        assert gw.count(cells, **options) == len(np.unique(expected)) - 1
        segments, _ = gw.split(cells, connectivity=connectivity)
        np.testing.assert_array_equal(gw.split(cells, **options)[0], erase_adjacent_regions(segments))


def test_thresholded_grid_retains_missing_cells():
    foreground = gw.Foreground(gw.Grid(np.array([[9, np.nan, 1, 9, 1]])), threshold=5)
    cells, background = foreground.get_cells(keep_values=True)
    assert gw.measure(cells, background=background, touches_missing=False)["start_1"].tolist() == [3]


def test_invalid_flag_is_rejected():
    with pytest.raises(gw.GridError, match="`touches_missing` is True, False or None; not 'no'"):
        gw.count([1], touches_missing="no")
