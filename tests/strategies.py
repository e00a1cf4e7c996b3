"""Generators of random grids and options. Hypothesis draws only a seed, so large grids are cheap to generate."""

import os
from functools import wraps

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

RANDOM_GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)

SIMULATED_CPU_COUNT = 7
NEIGHBOUR_COUNTS = {1: [2], 2: [4, 8], 3: [6, 18, 26], 4: [8, 32, 64, 80]}
DTYPES = ["?", "u1", "i1", "<u2", ">i2", "<i4", ">u4", "<i8", "<u8", "<f2", "<f4", ">f4", "<f8", "g"]


# Thresholds that select a code path, each with a value that small grids reach.
THRESHOLDS = {
    "gridwave.core.distance_transform.MIN_PARALLEL_CELLS": 1,
    "gridwave.core.distance_transform.MAX_FLOAT32_STEPS": 4,
    "gridwave.kernels.flooding.MAX_WINDOW_RADIUS": 4,
    "gridwave.paths.hierarchy.DIRECT_SEARCH_WORK_WEIGHT": 1e9,
    "gridwave.paths.slopes.BATCH_EDGE_COUNT": 50,
    "gridwave.regions.flooding.watershed.BATCH_CELL_COUNT": 10,
    "gridwave.regions.flooding.watershed.BATCH_SPAN_COUNT": 3,
    "gridwave.regions.relations.tiles.MIN_PARALLEL_CELLS": 1,
    "gridwave.regions.thickness.MIN_PARALLEL_CELLS": 1,
    "gridwave.core.threads.MIN_PARALLEL_BYTES": 5000,
    "gridwave.regions.properties.shape.BATCH_REGION_COUNT": 3,
    "gridwave.kernels.paths.INITIALIZATION_MARGIN_CELLS": 3,
    "gridwave.paths.algorithms.MIN_CLUTTERED_CORNER_DENSITY": 9,
    "gridwave.paths.weighted_searches.MIN_STATES_FOR_TWO_THREADS": 1,
    "gridwave.kernels.paths.EXPANSIONS_PER_ROUND": 4,
    "gridwave.kernels.paths.MAX_SERIAL_EXPANSIONS": 2,
    "gridwave.kernels.flooding.MIN_NUMPY_BUFFER_BYTES": 64,
    "gridwave.kernels.regions.MIN_NUMPY_BUFFER_BYTES": 64,
    "gridwave.paths.batches.MAX_WORK_PER_TASK": 500,
    "gridwave.paths.batches.MIN_WORK_PER_THREAD": 1,
    "gridwave.regions.labeling.block.MIN_BYTES_PER_THREAD": 1,
    "gridwave.regions.labeling.block.MIN_ZERO_PAGE_BYTES": 400,
    "gridwave.regions.labeling.block.MIN_RUNS_PER_THREAD": 1,
    "gridwave.regions.flooding.flood_fill.MIN_VISIT_BUDGET": 50,
    "gridwave.regions.flooding.flood_fill.MIN_BORDER_FILL_WIDTH": 0,
    "gridwave.regions.labeling.in_memory.MAX_RUN_COUNT": 3,
}


def with_random_thresholds(test):
    """Run `test` with SIMULATED_CPU_COUNT CPUs, and with each of THRESHOLDS patched with probability 0.5."""

    @wraps(test)
    def run_with_lowered_thresholds(*, rng, **parameters):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "process_cpu_count", lambda: SIMULATED_CPU_COUNT)
            for name, value in THRESHOLDS.items():
                if rng.random() < 0.5:
                    patch.setattr(name, value)
            test(rng=rng, **parameters)

    return run_with_lowered_thresholds


def run_with_seeds(examples):
    """Turn a function of `rng` into a Hypothesis test with `examples` seeds."""
    return lambda test: settings(max_examples=examples)(given(rng=RANDOM_GENERATORS)(with_random_thresholds(test)))


def choose(rng, choices):
    return choices[rng.integers(len(choices))]


def generate_shape(rng, max_cell_count=250, ndim=None):
    ndim = ndim or choose(rng, [1, 2, 2, 2, 3, 3, 4])
    axis_exponents = rng.dirichlet(np.full(ndim, choose(rng, [1, 20])))
    return tuple(
        max(1, round(rng.uniform(max_cell_count / 8, max_cell_count) ** exponent)) for exponent in axis_exponents
    )


def generate_values(rng, shape, max_value=3):
    """Return integers from 0 to `max_value` in square patches of a random size, with a random fraction of zeros."""
    patch_size = choose(rng, [1, 1, 2, 5, 70])
    coarse_shape = tuple(size // patch_size + 1 for size in shape)
    values = rng.integers(1, max_value + 1, coarse_shape)[np.ix_(*(np.arange(size) // patch_size for size in shape))]
    return values * (rng.random(shape) >= choose(rng, [0, 0.03, 0.2, 0.4, 0.6, 0.95]))


def generate_footprint(rng, ndim, side=3):
    footprint = rng.random((side,) * ndim) < rng.uniform(0.1, 0.6)
    footprint.flat[rng.integers(footprint.size // 2)] = True
    return footprint | np.flip(footprint)


def generate_connectivity(rng, ndim):
    return generate_footprint(rng, ndim) if rng.random() < 0.3 else choose(rng, [None, *NEIGHBOUR_COUNTS[ndim]])


def generate_wrap(rng, ndim):
    return choose(rng, [False, False, True, tuple(rng.random(ndim) < 0.5)])


def copy_with_random_layout(rng, array):
    """Return a read-only copy with a random memory layout: permuted axes, and non-unit or negative strides."""
    order = rng.permutation(array.ndim)
    array = array.transpose(order).copy().transpose(np.argsort(order))
    layout_variant = rng.integers(6)
    if layout_variant == 0:
        array = np.repeat(array, 2, axis=-1)[..., ::2]
    elif layout_variant == 1:
        array = array[::-1].copy()[::-1]
    array.flags.writeable = False
    return array


def generate_grid(rng, shape):
    grid = generate_values(rng, shape).astype(choose(rng, DTYPES))
    if grid.dtype.kind == "f":
        grid[rng.random(shape) < 0.05] = np.nan
    if grid.dtype.kind == "b":
        grid = (grid * rng.integers(1, 256, shape)).astype(np.uint8).view(bool)
    grid = copy_with_random_layout(rng, grid)
    return np.ma.masked_array(grid, rng.random(shape) < 0.1) if rng.random() < 0.15 else grid


def generate_region_options(rng, ndim, backgrounds=(0, 0, 0, 1, None)):
    return {
        "connectivity": generate_connectivity(rng, ndim),
        "by_value": bool(rng.integers(2)),
        "background": choose(rng, backgrounds),
        "wrap": generate_wrap(rng, ndim),
    }


def generate_spacing(rng, ndim):
    return choose(rng, [None, 0.5, tuple(rng.choice([0.25, 1, 3], ndim))])


def generate_filters(rng, shape):
    return {
        "min_cells": choose(rng, [None, 2, 4]),
        "max_cells": choose(rng, [None, None, 10]),
        "largest": choose(rng, [None, None, 0, 1, 3]),
        "on_border": choose(rng, [None, None, True, False, tuple(choose(rng, [None, True, False]) for _ in shape)]),
        "touching": choose(rng, [None, None, rng.random(shape) < 0.1]),
        "spanning": choose(rng, [None, None, None, int(rng.integers(len(shape)))]),
    }


def choose_labelled_options(rng, options):
    """With probability 0.25, adapt `options` to a label image."""
    return options | {"labelled": True, "by_value": False, "spanning": None} if rng.random() < 0.25 else options


def generate_costs(rng, shape):
    costs = choose(
        rng,
        [
            rng.integers(1, 4, shape).astype(choose(rng, ["u1", ">i8"])),
            rng.integers(0, 3, shape),
            rng.random(shape, np.float32),
            10 ** rng.uniform(-12, 12, shape),
            rng.choice([1, 1, 1, 1, 2.5, np.inf, np.nan], shape),
            rng.choice([1, 1, 1, 0.1, 1e12, 1e17], shape),
            1 + rng.random(shape) * 10 ** rng.uniform(-15, -3),
            1 + 10 * np.exp(-sum((np.indices(shape)[axis] - size / 2) ** 2 for axis, size in enumerate(shape))),
            rng.integers(1, 9, shape) * choose(rng, [5e-324, 1e-310, 1e290]),
        ],
    )
    return copy_with_random_layout(rng, costs)


def generate_maze_options(rng, shape):
    ndim = len(shape)
    if ndim == 2 and rng.random() < 0.4:
        return {"connectivity": choose(rng, [4, 8]), "spacing": choose(rng, [None, 0.1])}
    return {
        "connectivity": generate_footprint(rng, ndim, 5)
        if ndim < 3 and rng.random() < 0.2
        else generate_connectivity(rng, ndim),
        "corners": choose(rng, [None, "avoid", "graze", "squeeze"]),
        "metric": choose(rng, ["euclidean", "euclidean", "steps"]),
        "cost": choose(rng, [None, generate_costs(rng, shape)]),
        "spacing": choose(rng, [None, None, 0.5, tuple(rng.choice([0.1, 0.3, 1], ndim))]),
        "radius": choose(rng, [0] * 6 + [0.3, 1]),
        "wrap": generate_wrap(rng, ndim),
    }
