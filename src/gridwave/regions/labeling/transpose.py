"""Copies an array to another memory order."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.threads import run_parallel
from gridwave.kernels.regions import transpose_planes

MIN_PLANE_SIDE = 16  # NumPy is as fast for a shorter contiguous axis
MAX_ITEM_SIZE = 8  # the kernel copies cells as unsigned integers


def copy_across_layouts(source: Array, target: Array, thread_count: int) -> None:
    """Copy `source` to the C-contiguous `target` of the same shape, casting to its dtype."""
    source, target = source.squeeze(), target.squeeze()
    source_axes = sorted(range(source.ndim), key=lambda axis: -abs(source.strides[axis]))
    if not _needs_tiles(target, source_axes):
        np.copyto(target, source, "unsafe")
        return
    row_axis, column_axis = source_axes[-1], target.ndim - 1
    buffer = np.require(source.transpose(source_axes), target.dtype, ["C", "A"])
    buffer_strides = [buffer.strides[source_axes.index(axis)] for axis in range(buffer.ndim)]
    strides = np.array([buffer_strides, list(target.strides)]).T // target.itemsize
    # One row per plane, with the flat indices of its first cell in `buffer` and in `target`.
    plane_offsets = np.zeros((1, 2), np.int64)
    for axis in range(column_axis):
        if axis != row_axis:
            steps = np.arange(target.shape[axis])[:, None] * strides[axis]
            plane_offsets = (plane_offsets[:, None] + steps).reshape(-1, 2)
    row_count, column_count = target.shape[row_axis], target.shape[column_axis]

    def copy_rows(start: int, stop: int) -> None:
        transpose_planes(
            buffer,
            target,
            target.itemsize,
            (stop - start, column_count),
            strides[column_axis, 0],
            strides[row_axis, 1],
            plane_offsets + start * strides[row_axis],
        )

    bands = [(row_count * i // thread_count, row_count * (i + 1) // thread_count) for i in range(thread_count)]
    run_parallel(copy_rows, bands, thread_count)


def _needs_tiles(target: Array, source_axes: list[int]) -> bool:
    """Return whether the contiguous axis of `target` and the last of `source_axes` differ, and both are long."""
    if target.ndim < 2 or source_axes[-1] == target.ndim - 1 or target.itemsize > MAX_ITEM_SIZE:
        return False
    return bool(min(target.shape[source_axes[-1]], target.shape[-1]) >= MIN_PLANE_SIDE)
