"""The first and the last cell of each row of each 2D component, which determine its convex hull."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array
from gridwave.kernels.regions import group_row_extents
from gridwave.regions.labeling.block import LabeledBlock


class RowExtents(NamedTuple):
    """The (row, start, stop) of label `k` are `extents[offsets[k - 1] : offsets[k]]`, by ascending row."""

    offsets: Array
    extents: Array
    axes: tuple[int, ...]  # the grid's axes in memory order: that of `row`, and that of `start` and `stop`


def find_row_extents(block: LabeledBlock) -> RowExtents:
    """Return the row extents of the components of a 2D block."""
    offsets, extents = group_row_extents(block.runs, block.count)
    return RowExtents(offsets, extents, block.layout.singleton_axes + block.layout.axes)


def merge_row_extents(parts: RowExtents, component_indices: Array, shifts: Sequence[Array | int]) -> RowExtents:
    """Translate each part by `shifts`, which has one entry per axis, and merge the parts of each component."""
    if not len(component_indices):
        return parts
    row_counts = np.diff(parts.offsets)
    row_shifts, column_shifts = (np.broadcast_to(shifts[axis], row_counts.shape) for axis in parts.axes)
    extents = parts.extents + np.repeat(np.stack([row_shifts, column_shifts, column_shifts], axis=1), row_counts, 0)
    indices = np.repeat(component_indices, row_counts)
    order = np.lexsort((extents[:, 0], indices))
    indices, (rows, starts, stops) = indices[order], extents[order].T
    is_new_row = np.ones(len(rows), bool)
    is_new_row[1:] = (indices[1:] != indices[:-1]) | (rows[1:] != rows[:-1])
    group_starts = np.flatnonzero(is_new_row)
    columns = rows[group_starts], np.minimum.reduceat(starts, group_starts), np.maximum.reduceat(stops, group_starts)
    offsets = np.cumulative_sum(np.bincount(indices[group_starts]), include_initial=True)
    return RowExtents(offsets, np.stack(columns, axis=1), parts.axes)
