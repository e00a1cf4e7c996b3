"""Thread safety, multiprocessing, and execution on a local Dask cluster."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, get_worker
from numpy.testing import assert_array_equal

import gridwave as gw

GRID = np.random.default_rng(0).random((700, 900)) < 0.7
POINTS = np.argwhere(GRID[:150, :150])[::170]


def test_label_is_thread_safe():
    with ThreadPoolExecutor(8) as pool:
        for labels, _ in pool.map(gw.label, [GRID] * 24):
            assert_array_equal(labels, gw.label(GRID, workers=1)[0])


@pytest.mark.parametrize(
    "options", [{}, {"connectivity": 8}, {"cost": np.arange(150 * 150).reshape(150, 150) % 7 + 0.5}]
)
def test_maze_is_thread_safe(options):
    expected = gw.Maze(GRID[:150, :150], workers=1, **options).distance_matrix(POINTS)
    maze = gw.Maze(GRID[:150, :150], **options)

    def compute_matrix_row(i):
        if i == 40:
            maze.prepare()
        path = maze.shortest_path(POINTS[i], POINTS[0])
        assert (path.length if path else np.inf) == pytest.approx(expected[i, 0])
        return maze.lengths(POINTS[i], POINTS) if i % 2 else maze.distance(POINTS[i])[*POINTS.T]

    with ThreadPoolExecutor(8) as pool:
        assert np.allclose(list(pool.map(compute_matrix_row, range(len(POINTS)))), expected)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_subprocesses_work_after_threaded_calls(method):
    count, maze = gw.count(GRID), gw.Maze(GRID[:150, :150], 8).prepare()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(gw.count, [GRID]).get(60) == count
        assert_array_equal(pool.apply_async(maze.distance_matrix, [POINTS]).get(60), maze.distance_matrix(POINTS))
        with pytest.raises(gw.GridError):
            pool.apply_async(gw.count, [GRID, 5]).get(60)


def test_cluster_results_match_in_memory_results(cluster):
    chunked_grid = da.from_array(GRID, ((100, 599, 1), 400))
    with Client(cluster):
        assert gw.count(da.from_array(np.eye(6), 3), 8, workers=1) == 1
        assert gw.count(da.from_array(np.eye(4), 1), wrap=True) == 4
        assert_array_equal(gw.label(chunked_grid, wrap=True)[0].compute(), gw.label(GRID, wrap=True)[0])
        assert_array_equal(gw.measure(chunked_grid)["centroid_1"], gw.measure(GRID)["centroid_1"])
        assert_array_equal(gw.fill_holes(chunked_grid * 3).compute(), gw.fill_holes(GRID * 3))


def test_cli_runs_on_a_cluster(cluster, run):
    zarr.create_array("grid.zarr", data=GRID, chunks=(300, 300))
    for target in ("labels.zarr", "labels.npy"):
        run(f"label grid.zarr --chunks 300 --scheduler {cluster.scheduler_address} -o {target}")
        assert_array_equal(np.asarray(gw.read(target)), gw.label(GRID)[0])


def test_workers_resolve_a_relative_zarr_path_or_raise(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers have a different working directory
    stored = zarr.create_array("grid.zarr", data=GRID, chunks=(300, 300))
    out = zarr.create_array("labels.zarr", shape=GRID.shape, dtype="i4")
    with Client(cluster):
        assert_array_equal(gw.label(stored, out=out)[0][...], gw.label(GRID)[0])
        (tmp_path / "grid.zarr").rename(tmp_path / "elsewhere")
        with pytest.raises(gw.GridError, match="worker cannot find"):
            gw.label(stored)


def test_result_survives_a_worker_crash(cluster, tmp_path):
    def crash_once(marker, cells, block_id=None):

        if block_id == (3, 3) and not marker.exists():
            marker.write_text(get_worker().address)
            os._exit(1)
        return cells

    chunked_grid = da.from_array(GRID, 100).map_blocks(partial(crash_once, tmp_path / "stopped"), meta=GRID[:0, :0])
    with Client(cluster) as client:
        labels, count = gw.label(chunked_grid, 8)
        assert (tmp_path / "stopped").read_text() not in client.nthreads()
        assert count == gw.count(GRID, 8)
        assert_array_equal(labels.compute(), gw.label(GRID, 8)[0])


def test_chunk_tasks_do_not_use_the_thread_pool(monkeypatch):
    monkeypatch.delattr("gridwave.core.threads._get_thread_pool")
    assert gw.count(da.from_array(GRID, (700, 800))) == gw.count(GRID, workers=1)
