"""The Euclidean distance transform of the foreground, with missing cells."""

import math
from functools import partial

import numpy as np
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import Array
from gridwave.core.distance_transform import compute_distance_transform
from gridwave.regions.cells import compute_foreground_mask, find_ignored_cells, propagate_missing_cells
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, make_labeling_options
lazy from gridwave.regions.labeling.in_memory import InMemoryComponents


def compute_clearance(
    cells: Array,
    options: LabelingOptions,
    *,
    spacing: tuple[float, ...] | None = None,
    limit: float = math.inf,
    dtype: DTypeLike = np.float64,
    has_explicit_background: bool = False,
    workers: int | None = None,
) -> Array:
    """Return each cell's distance to the nearest background cell, or inf where that exceeds `limit`.

    If `options` compares values, return each foreground cell's distance to the nearest cell of another value.
    """
    if spacing is None:
        spacing = (1.0,) * cells.ndim
    is_byte_mask = type(cells) is np.ndarray and cells.itemsize == 1 and options.background == 0
    if options.compares_values and type(cells) is np.ndarray and cells.dtype.kind in "iu" and cells.itemsize <= 4:
        # Without missing cells, classes are only tested for equality, so they need not be ranks.
        classes: Array | None = cells.astype(np.int32, copy=not cells.flags.aligned)
    else:
        classes = encode_classes(cells, options, workers)
    distances = compute_region_distances(
        cells if is_byte_mask else compute_foreground_mask(cells, options.background),
        classes=classes,
        is_ignored=find_ignored_cells(cells, options.background, has_explicit_background=has_explicit_background),
        spacing=spacing,
        wrap=options.wrap,
        limit=limit,
        dtype=np.dtype(dtype),
        workers=workers,
    )
    return propagate_missing_cells(cells, distances)


def encode_classes(cells: Array, options: LabelingOptions, workers: int | None) -> Array | None:
    """Return row-major int32 ranks of the values, with 0 for background, or None unless `options` compares values."""
    if not options.compares_values or not cells.size:
        return None
    class_options = make_labeling_options(cells.ndim, mode=LabelingMode.LABELLED, background=options.background)
    return np.ascontiguousarray(
        InMemoryComponents(cells, class_options, workers).write_labels(np.dtype(np.int32), None)
    )


def compute_region_distances(
    is_foreground: Array,
    *,
    classes: Array | None,
    is_ignored: Array | None,
    spacing: tuple[float, ...],
    wrap: tuple[bool, ...],
    limit: float,
    dtype: np.dtype,
    workers: int | None,
) -> Array:
    """Return the distance to the nearest cell that is not ignored, and is background or of another class.

    It is 0 for background and ignored cells.
    """
    transform = partial(
        compute_distance_transform, spacing=spacing, wrap=wrap, limit=limit, dtype=dtype, workers=workers
    )
    if is_ignored is None:
        return transform(is_foreground, classes=classes)
    if classes is None:
        distances = transform(is_foreground | is_ignored)
        distances[is_ignored] = 0
        return distances
    # An ignored cell would have to relay a different distance for each class. But two classes differ in some bit, so
    # two binary transforms per bit cover every pair.
    min_distances: Array = np.where(classes != 0, dtype.type(np.inf), dtype.type(0))
    for bit in range(int(classes.max()).bit_length()):
        has_bit = classes & (1 << bit) != 0
        for is_target in (has_bit, ~has_bit):
            np.minimum(min_distances, transform(is_target | is_ignored), out=min_distances, where=is_target)
    return min_distances
