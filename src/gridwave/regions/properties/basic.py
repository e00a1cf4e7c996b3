"""The columns of every table: label, value, size, bounding box and centroid."""

import math

import numpy as np

from gridwave.core.arrays import Array, Table
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.kernels.regions import convert_sums_to_means
from gridwave.regions.filters import find_border_components
from gridwave.regions.labeling.statistics import CELL_COUNT, VALUE, Statistic, Statistics

type RowSelection = Array | slice  # the indices of the components that a table lists

INT64_OVERFLOW_LIMIT = 2**63


def compute_basic_columns(
    labels: Array,
    statistics: Statistics,
    shape: tuple[int, ...],
    wrap: tuple[bool, ...],
    sizes: Array,
    frame: Frame | None,
) -> Table:
    """Return the basic columns. They reuse and overwrite the arrays of `statistics`, to halve peak memory."""
    cell_counts, values, axes = statistics[CELL_COUNT], statistics[VALUE], range(len(shape))
    table = {
        "label": labels.astype(labels.dtype.newbyteorder("="), copy=labels is values),
        "value": values.astype(values.dtype.newbyteorder("="), copy=False),
        "cells": cell_counts,
        "size": sizes,
        "on_border": find_border_components(statistics, axes),
    }
    for axis, length in enumerate(shape):
        starts, stops = statistics[Statistic.START, axis], statistics[Statistic.STOP, axis]
        coordinate_sums = statistics[Statistic.COORDINATE_SUM, axis]
        if 2 * math.prod(shape) * length >= INT64_OVERFLOW_LIMIT:
            _check_coordinate_sum_range(cell_counts, starts, stops)
        if wrap[axis]:
            # Translate the unwrapped coordinates by whole periods, so that start and centroid lie in the grid.
            wraps_around = statistics[Statistic.WRAPS_AROUND, axis]
            shifts = starts - starts % length
            starts, stops = np.where(wraps_around, 0, starts - shifts), np.where(wraps_around, length, stops - shifts)
            centroids = np.where(wraps_around, np.nan, coordinate_sums % (length * cell_counts) / cell_counts)
        else:
            convert_sums_to_means(coordinate_sums, cell_counts, len(cell_counts))
            centroids = coordinate_sums.view(np.float64)
        table[f"start_{axis}"], table[f"stop_{axis}"], table[f"centroid_{axis}"] = starts, stops, centroids
    if frame is not None:
        points = np.stack([table[f"centroid_{axis}"] for axis in axes], axis=1)
        table |= zip("xyz", np.ascontiguousarray(frame.to_map(points).T), strict=False)
    return table


def _check_coordinate_sum_range(cell_counts: Array, starts: Array, stops: Array) -> None:
    """Raise a GridError if a coordinate sum may have overflowed int64."""
    if (cell_counts * np.maximum(stops, -starts).astype(float)).max(initial=0) >= INT64_OVERFLOW_LIMIT:
        raise GridError("a region is too large to measure: its cell count times its extent must be below 2**63.")
