"""The exact Euclidean distance transform and feature transform, shared by `regions` and `paths`."""

import math
from functools import partial
from typing import Any

import numpy as np

from gridwave.core.arrays import Array, allocate_page_aligned
from gridwave.core.errors import GridError
from gridwave.core.threads import get_thread_count, run_parallel, split_range
from gridwave.kernels.flooding import transform_first_axis, transform_next_axis

MIN_PARALLEL_CELLS = 2**16
MAX_FLOAT32_STEPS = 2**24  # float32 represents every integer up to this
MAX_EXACT_FLOAT32_STEPS = 3800  # the square of this, and of a batch of cells further, is below MAX_FLOAT32_STEPS
MAX_DIAGONAL_STEPS = 1e150  # its square is finite in float64
MAX_LIMIT_STEPS = 10 * MAX_DIAGONAL_STEPS
MAX_WINDOW_SEARCH_WEIGHT = 100  # the window search packs a label and an integer squared distance into one float
TASKS_PER_THREAD = 4  # for load balancing


def compute_distance_transform(
    cells: Array,
    spacing: tuple[float, ...],
    wrap: tuple[bool, ...],
    limit: float,
    dtype: np.dtype[Any],
    workers: int | None,
    *,
    classes: Array | None = None,
    returns_labels: bool = False,
) -> Array:
    """Return each cell's distance to the nearest background cell, or inf where that exceeds `limit`.

    `cells` is a foreground mask with one byte per cell. If `classes` holds an int32 for each cell, return the distance
    to the nearest cell that is background or of another class.

    With `returns_labels`, `cells` holds int32 labels. Return the nearest nonzero one instead, or 0 beyond `limit`.
    """
    if not cells.size:
        return np.empty(cells.shape, np.int32 if returns_labels else dtype)
    if len(set(spacing)) == 1 and not cells.flags.c_contiguous and cells.flags.f_contiguous:
        # With isotropic spacing, squared distances are integers, so the axis order does not affect rounding.
        classes = None if classes is None else classes.T
        return compute_distance_transform(
            cells.T, spacing, wrap[::-1], limit, dtype, workers, classes=classes, returns_labels=returns_labels
        ).T
    labels = allocate_page_aligned(np.empty, cells.shape, np.dtype(np.int32)) if returns_labels else None
    classes = None if classes is None else np.ascontiguousarray(classes)
    shape, steps, periodic_flags = squeeze_axes(cells.shape, spacing, wrap)
    min_step, diagonal = min(steps), math.hypot(*np.multiply(shape, steps))
    _validate_distance_range(min_step, diagonal, spacing, dtype)
    weights = [(step / min_step) ** 2 for step in steps]
    max_squared_distance = min(limit / min_step, MAX_LIMIT_STEPS) ** 2
    has_integer_weights = all(weight.is_integer() for weight in weights)
    uses_window_search = labels is None or (has_integer_weights and max(weights) <= MAX_WINDOW_SEARCH_WEIGHT)
    work_dtype = dtype
    if diagonal / min_step >= MAX_FLOAT32_STEPS:
        work_dtype = np.dtype(np.float64)
    elif labels is not None and has_integer_weights and min(limit, diagonal) / min_step < MAX_EXACT_FLOAT32_STEPS:
        # Every squared distance that matters is an exact float32, which halves the memory traffic.
        work_dtype = np.dtype(np.float32)
        max_squared_distance = math.floor(max_squared_distance)
    out = allocate_page_aligned(np.empty, cells.shape, work_dtype)

    thread_count = get_thread_count(workers) if out.size >= MIN_PARALLEL_CELLS else 1
    transform_columns = partial(
        transform_first_axis,
        np.ascontiguousarray(cells),
        out,
        labels=labels,
        classes=classes,
        row_count=shape[0],
        is_periodic=periodic_flags[0],
    )
    run_parallel(transform_columns, split_range(out.size // shape[0], thread_count), thread_count)
    task_count = TASKS_PER_THREAD * thread_count if thread_count > 1 else 1
    for axis, size in enumerate(shape[1:], 1):
        transform_lines = partial(
            transform_next_axis,
            out,
            labels=labels,
            classes=classes,
            size=size,
            stride=math.prod(shape[axis + 1 :]),
            weight=weights[axis],
            first_axis_weight=weights[0] if axis == 1 else 0.0,
            max_squared_distance=min(max_squared_distance, float(np.finfo(work_dtype).max)),
            scale=min_step if axis == len(shape) - 1 else 0.0,
            is_periodic=periodic_flags[axis],
            uses_window_search=uses_window_search,
        )
        run_parallel(transform_lines, split_range(out.size // size, task_count), thread_count)
    return out.astype(dtype, copy=False) if labels is None else labels


def _validate_distance_range(
    min_step: float, diagonal: float, spacing: tuple[float, ...], dtype: np.dtype[Any]
) -> None:
    """Raise a GridError unless `dtype` can hold every distance from `min_step` to `diagonal`."""
    float_info = np.finfo(dtype)
    is_representable = float(float_info.tiny) < min_step < diagonal < float(float_info.max)
    if diagonal / min_step > MAX_DIAGONAL_STEPS or not is_representable:
        raise GridError(
            f"with `spacing` {spacing}, distances would leave the range of a {dtype}. Use another unit.",
            parameter="spacing",
        )


def squeeze_axes(
    shape: tuple[int, ...], spacing: tuple[float, ...], wrap: tuple[bool, ...]
) -> tuple[list[int], list[float], list[bool]]:
    """Return the arguments without axes of length 1, padded to the two dimensions that the kernels need."""
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if not axes:
        return [1, 1], [1.0, 1.0], [False, False]
    if len(axes) == 1:
        return [1, shape[axes[0]]], [spacing[axes[0]]] * 2, [False, wrap[axes[0]]]
    return [shape[axis] for axis in axes], [spacing[axis] for axis in axes], [wrap[axis] for axis in axes]
