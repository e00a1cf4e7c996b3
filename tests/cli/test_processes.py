"""What only a real process shows: imports, signals, pipes and memory."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import rasterio
import zarr

from gridwave.io.registry import GRID_SUFFIXES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")

GRIDWAVE = [sys.executable, "-m", "gridwave"]


def start_process(*arguments, **options):
    return subprocess.Popen(
        [*GRIDWAVE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


@pytest.mark.parametrize("command", ["path", "count --of S", "label --of S -o labels.npy", "distance -o field.csv"])
def test_a_text_grid_loads_no_heavy_library(command, tmp_path):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *GRIDWAVE[1:], *command.split()],
        input="S.G",
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {
        "PIL",
        "scipy",
        "rich",
        "yaml",
        "tifffile",
        "rasterio",
        "dask",
        "numpy.ma",
        "concurrent.futures",
    }


def test_a_closed_pipe_is_quiet(tmp_path):
    np.save(tmp_path / "grid.npy", np.eye(1000, dtype=bool))
    with start_process("label", tmp_path / "grid.npy") as process:
        assert process.stdout.read(4) == "1 0 "
        process.stdout.close()
        assert process.stderr.read() == ""


def test_running_out_of_memory_is_a_message(tmp_path):
    import resource

    (tmp_path / "large.3dmap").write_text("voxel 1500 1500 1500\n")
    with start_process(
        "count", tmp_path / "large.3dmap", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    ) as process:
        assert process.communicate()[1].startswith("Error: out of memory")
    assert process.returncode == 2


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_an_interrupted_run_leaves_no_output(tmp_path, name):
    number = getattr(signal, name)
    zarr.create_array(tmp_path / "grid.zarr", shape=(8000, 8000), chunks=(500, 500), dtype=bool, fill_value=True)
    with start_process(
        "label",
        "grid.zarr",
        "--chunks",
        "500",
        "-o",
        "labels.zarr",
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(tmp_path.glob(".gridwave-*/*/c")):
            time.sleep(0.005)
        process.send_signal(number)
        assert process.communicate() == (
            "",
            f"Error: stopped by {name}. No partial file was left.\n" * (name != "SIGINT"),
        )
    assert process.returncode == 128 + number
    assert os.listdir(tmp_path) == ["grid.zarr"]


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"grid.npy -o out{suffix}" for suffix in GRID_SUFFIXES),
        "grid.npy --chunks 100 -o out.npy",
        "grid.npy --picture out.png",
        "map.tif -o out.tif",
    ],
)
def test_a_full_disk_leaves_nothing_and_is_named(tmp_path, arguments):
    import resource

    cells = (np.random.default_rng(0).random((200, 200)) < 0.4).astype(np.uint8)
    np.save(tmp_path / "grid.npy", cells)
    with rasterio.open(
        tmp_path / "map.tif", "w", "GTiff", 200, 200, 1, "EPSG:32633", rasterio.Affine.scale(2), "uint8"
    ) as raster:
        raster.write(cells, 1)
    cause = "NetCDF: HDF error" if arguments.endswith(".nc") else "File too large"  # netCDF4 does not expose errno
    with start_process(
        "label",
        *arguments.split(),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    ) as process:
        assert process.communicate()[1] == f"Error: {arguments.split()[-1]} was not written: {cause}\n"
    assert process.returncode == 2
    assert sorted(os.listdir(tmp_path)) == ["grid.npy", "map.tif"]
