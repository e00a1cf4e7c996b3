"""Dask and Zarr arrays give the same results as in-memory arrays."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_array_equal
from strategies import (
    choose_labelled_options,
    generate_filters,
    generate_grid,
    generate_region_options,
    generate_shape,
    run_with_seeds,
)

import gridwave as gw


def chunk_randomly(rng, grid):
    boundaries = (np.sort(rng.integers(0, size + 1, rng.integers(4 if grid.ndim < 4 else 2))) for size in grid.shape)
    chunks = tuple(
        tuple(np.diff([0, *positions, size]).tolist()) for positions, size in zip(boundaries, grid.shape, strict=True)
    )
    return da.from_array(grid, chunks, name=False, asarray=False)


def assert_tables_equal(actual, expected):
    assert list(actual) == list(expected)
    for name, column in expected.items():
        assert_array_equal(actual[name], column, name, strict=True)


@run_with_seeds(120)
def test_any_chunking_gives_the_same_results(rng):
    grid = generate_grid(rng, generate_shape(rng, 400))
    chunked_grid, options = chunk_randomly(rng, grid), generate_region_options(rng, grid.ndim)
    with dask.config.set(scheduler="synchronous"):
        (labels, count), (expected, expected_count) = gw.label(chunked_grid, **options), gw.label(grid, **options)
        assert isinstance(labels, da.Array)
        assert_array_equal(labels.compute(), expected, strict=True)
        assert count == expected_count == gw.count(chunked_grid, **options)
        assert_tables_equal(gw.measure(chunked_grid, **options), gw.measure(grid, **options))
        if options["background"] is not None:
            for function, filters in ((gw.keep, generate_filters(rng, grid.shape)), (gw.fill_holes, {})):
                actual = function(chunked_grid, **filters, **options)
                assert actual.dtype == grid.dtype
                assert_array_equal(np.asarray(actual.compute()), np.asarray(function(grid, **filters, **options)))


@run_with_seeds(100)
def test_every_column_and_filter_in_chunks(rng):
    grid = generate_grid(rng, generate_shape(rng, 300))
    chunked_grid, intensity = chunk_randomly(rng, grid), rng.normal(1e9, 1, grid.shape)
    options = choose_labelled_options(
        rng, generate_region_options(rng, grid.ndim, (0, 0, 1)) | generate_filters(rng, grid.shape)
    )
    columns = {"shape": grid.ndim in (2, 3), "spacing": tuple(rng.uniform(1, 2, grid.ndim))}
    with dask.config.set(scheduler="synchronous"):
        actual = gw.measure(chunked_grid, intensity=chunk_randomly(rng, intensity), **columns, **options)
        assert_tables_equal(actual, gw.measure(grid, intensity=intensity, **columns, **options))
        assert gw.count(chunked_grid, **options) == len(actual["label"])
        assert_array_equal(np.asarray(gw.keep(chunked_grid, **options).compute()), np.asarray(gw.keep(grid, **options)))


@pytest.mark.parametrize("options", [{}, {"by_value": True}, {"labelled": True}, {"wrap": True}])
@pytest.mark.parametrize("shape", [(40, 40), (12, 12, 12)])
def test_diagonal_parts_that_merge_in_another_chunk(shape, options):
    grid = np.random.default_rng(0).choice(3, shape, p=[0.35, 0.55, 0.1])
    actual = gw.measure(da.from_array(grid, 7), shape=True, **options)
    assert_tables_equal(actual, gw.measure(grid, shape=True, **options))


@pytest.mark.parametrize("chunks", [3, 1, ((1, 5), (4, 1, 1))])
def test_diagonal_is_merged_across_chunk_corners(chunks):
    chunked_grid = da.from_array(np.eye(6), chunks)
    assert (gw.count(chunked_grid, 8), gw.count(chunked_grid, 4)) == (1, 6)


def test_task_graph_is_linear_in_chunk_count():
    sizes = []

    def record_graph_size(graph, keys, **options):
        sizes.append(len(graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph))
        return dask.get(graph, keys)

    with dask.config.set(scheduler=record_graph_size):
        for side in (8, 16):
            gw.count(da.ones((side, side), chunks=2), 8)
    assert sizes[1] <= 4 * sizes[0]


def test_zarr_and_xarray_stay_lazy():
    zarr_array = zarr.create_array({}, data=np.eye(6, dtype=np.uint8), chunks=(2, 3))
    for grid in (zarr_array, xarray.DataArray(da.eye(6, chunks=2))):
        labels, count = gw.label(grid)
        assert isinstance(labels, da.Array)
        assert count == 6
        assert_array_equal(labels, np.diag(np.arange(1, 7)))


def test_labels_are_written_to_out():
    chunked_grid = da.from_array(np.eye(6), 2)
    for out in (np.ones((6, 6), np.uint8), zarr.create_array({}, shape=(6, 6), chunks=(5, 3), dtype="u2")):
        assert gw.label(chunked_grid, out=out)[0] is out
        assert_array_equal(out[...], np.diag(np.arange(1, 7)))


def test_paths_and_floods_refuse_to_load_a_huge_array():
    huge = zarr.create_array({}, shape=(100_000, 100_000), chunks=(1000, 1000), dtype="u1")
    for call in (lambda: gw.Maze(huge), lambda: gw.flood(xarray.DataArray(da.from_zarr(huge)), (0, 0))):
        with pytest.raises(gw.GridError, match="all of it in memory"):
            call()
    assert gw.shortest_path(da.ones((4, 4), chunks=2), (0, 0), (3, 3)).steps == 6


def test_empty_and_unknown_shapes():
    assert gw.count(da.zeros((0, 4))) == 0
    line = da.arange(5)
    with pytest.raises(gw.GridError, match="compute_chunk_sizes"):
        gw.count(line[line > 1])


@pytest.mark.parametrize("function", [lambda grid: gw.label(grid)[0], gw.keep, gw.fill_holes])
@pytest.mark.parametrize("change", [np.indices((6, 6)).sum(axis=0) % 2, np.eye(6)[::-1], np.eye(6) * 2])
def test_store_modified_between_passes_is_rejected(function, change):
    zarr_array = zarr.create_array({}, data=np.eye(6, dtype=np.uint8), chunks=(3, 3))
    result = function(zarr_array)
    zarr_array[...] = change
    with pytest.raises(gw.GridError, match="has changed"):
        result.compute()
