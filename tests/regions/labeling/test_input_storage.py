"""Label values, intensity layouts and small Zarr arrays select faster methods that give the same results."""

import subprocess
import sys

import numpy as np
import zarr
from numpy.testing import assert_array_equal
from strategies import choose, copy_with_random_layout, generate_shape, generate_values, run_with_seeds

import gridwave as gw


@run_with_seeds(100)
def test_label_values_are_ranked_in_any_range(rng):
    dtype = np.dtype(choose(rng, ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]))
    values = generate_values(rng, generate_shape(rng, choose(rng, [200, 20_000])), choose(rng, [3, 127]))
    values = values.astype(dtype) * choose(rng, [1, 1, 2, 100])
    values.flat[rng.integers(values.size)] = choose(rng, [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max])
    table = gw.measure(copy_with_random_layout(rng, values), labelled=True, workers=choose(rng, [1, 3]))
    labels, indices, cell_counts = np.unique(values[values != 0], return_inverse=True, return_counts=True)
    assert_array_equal(table["label"], labels, strict=True)
    assert_array_equal(table["cells"], cell_counts)
    assert_array_equal(table["centroid_0"], np.bincount(indices, np.nonzero(values)[0]) / cell_counts)


@run_with_seeds(100)
def test_intensity_layout_does_not_change_the_result(rng):
    shape = tuple(rng.permutation(choose(rng, [(131, 70), (64, 32), (17, 70, 33), (20, 1, 40), (2, 16, 3, 65)])))
    labels = copy_with_random_layout(rng, rng.integers(1, 50, shape))
    intensity = rng.integers(0, 120, shape).astype(choose(rng, ["u1", "i1", "u2", ">i2", "f4", "f8", "i8"]))
    table = gw.measure(
        labels, labelled=True, intensity=copy_with_random_layout(rng, intensity), workers=choose(rng, [1, 3])
    )
    assert_array_equal(table["sum"], np.bincount(labels.ravel(), intensity.ravel())[table["label"]])


def test_small_zarr_array_does_not_import_dask():
    script = """
import sys, numpy as np, zarr, gridwave as gw
cells = zarr.create_array({}, data=np.eye(6, dtype="u1"), chunks=(2, 3))
print(gw.count(cells), gw.measure(cells, intensity=cells)["sum"].sum(), gw.clearance(cells).sum(), gw.split(cells)[1])
print(gw.grow(cells).sum(), gw.sieve(cells, 1).sum(), len(gw.outlines(cells).coords), "dask" in sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["6", "6.0", "6.0", "6", "36", "6", "30", "False"]


def test_large_zarr_array_is_read_in_chunks(monkeypatch):
    cells = zarr.create_array({}, data=np.eye(6, dtype=np.uint8), chunks=(2, 3))
    monkeypatch.setattr("gridwave.api.regions.arguments.MAX_LOADED_ZARR_BYTES", 35)
    monkeypatch.setattr("gridwave.core.arrays.MAX_IMPLICIT_LOAD_CELLS", 0)
    assert gw.count(cells) == 6
    assert gw.measure(cells, intensity=cells)["sum"].tolist() == [1] * 6
