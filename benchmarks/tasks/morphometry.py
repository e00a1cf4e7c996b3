"""Morphometry: convex hulls, intensity percentiles and Euler numbers."""

__lazy_modules__ = ["benchmarks.peers"]

from functools import partial
from itertools import starmap

import numpy as np

from benchmarks.inputs import datasets
from benchmarks.model import Case, Snippet, TimedTask
from benchmarks.peers import morphometry as peers
from benchmarks.tasks.analysis import iter_masks_and_labels
from benchmarks.verification import is_close, is_same_multiset

PERCENTILES = (50, 95)
# DIPlib's hull joins the midpoints of the cells' edges, and gridwave's their corners.
MAX_FERET_DIFFERENCE = 0.75


def has_similar_diameters(table, expected):
    """Compare the cell counts and the Feret diameters. DIPlib overestimates some minima, so those are upper bounds."""
    return (
        is_same_multiset(table["cells"], expected[:, 0])
        and np.allclose(np.sort(table["feret_max"]), np.sort(expected[:, 3]), rtol=0, atol=MAX_FERET_DIFFERENCE)
        and (np.sort(table["feret_min"]) <= np.sort(expected[:, 4]) + MAX_FERET_DIFFERENCE).all()
    )


def make_convex_hull_case(name, mask):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet("gw.measure(mask, convex_hull=True)"),
        make_references=lambda: peers.make_convex_hull_calls(mask),
        verify=has_similar_diameters,
    )


def make_percentile_case(name, regions, dtype):
    intensity = np.empty_like(regions, dtype)
    intensity[...] = 4000 * np.random.default_rng(0).random(regions.shape, np.float32)
    return Case(
        name=f"{name}, {intensity.dtype}",
        variables={"regions": regions, "intensity": intensity},
        snippet=Snippet(
            f"gw.measure(regions, intensity=intensity, percentiles={PERCENTILES}, labelled={regions.dtype != bool})",
            answer=f"np.transpose([result[f'p{{percentile}}'] for percentile in {PERCENTILES}])",
        ),
        make_references=lambda: {
            "scikit-image": partial(peers.compute_percentiles_with_skimage, regions, intensity, PERCENTILES)
        },
        verify=is_close,
    )


def iter_percentile_cases():
    for index, (name, regions) in enumerate(iter_masks_and_labels()):
        yield make_percentile_case(name, regions, np.float32 if index % 2 else np.uint16)


def make_euler_case(name, regions):
    options = f"connectivity={3**regions.ndim - 1}, labelled={regions.dtype != bool}"
    return Case(
        name=name,
        variables={"regions": regions},
        snippet=Snippet(f"gw.measure(regions, euler_number=True, {options})", answer="result['euler_number']"),
        make_references=lambda: {"scikit-image": partial(peers.compute_euler_numbers_with_skimage, regions)},
        verify=np.array_equal,
    )


TASKS = [
    TimedTask(
        "convex-hull", "`measure(convex_hull=True)`", lambda: starmap(make_convex_hull_case, datasets.iter_blobs_2d())
    ),
    TimedTask("percentiles", "`measure(percentiles=)`", iter_percentile_cases),
    TimedTask(
        "euler-number", "`measure(euler_number=True)`", lambda: starmap(make_euler_case, iter_masks_and_labels())
    ),
]
