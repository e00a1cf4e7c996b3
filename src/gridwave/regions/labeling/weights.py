"""Cell and face sizes as fixed-point weights, for a metric in which they vary.

Integer sums do not depend on the order of their terms, so sizes and ties do not depend on threads, layout or chunks.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric, Window

# The largest sampled weight times the grid's cell count is below 2**WEIGHT_SUM_BITS. The remaining bits of an int64
# allow for the six faces of a cell, and for larger weights between the samples.
WEIGHT_SUM_BITS = 58
SAMPLE_SLICE_COUNT = 9
BATCH_CELL_COUNT = 2**20  # bounds the temporary arrays of a metric that varies along two axes


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class WeightField:
    """The sizes of a grid's cells, or of its faces across one axis, as integer multiples of `quantum`.

    Attributes:
        metric: The metric of the whole grid.
        face_axis: The axis that crosses the faces, or None for cells.
        quantum: The size that a weight of 1 represents.
        table: The weights of the whole grid, unless they vary along two axes.
    """

    metric: Metric
    face_axis: int | None
    quantum: float
    table: Array | None

    def compute_weights(self, window: Window) -> Array:
        """Return int64 weights that broadcast to the cells of `window`, or to its n + 1 faces along `face_axis`."""
        spans = [
            slice(span.start, span.stop + 1) if axis == self.face_axis else span for axis, span in enumerate(window)
        ]
        if self.table is not None:
            per_axis = zip(spans, self.table.shape, strict=True)
            return self.table[*(span if length > 1 else slice(None) for span, length in per_axis)]
        axes = _get_varying_axes(self.metric, self.face_axis)
        shape = [span.stop - span.start if axis in axes else 1 for axis, span in enumerate(spans)]
        weights, batch_axis = np.empty(shape, np.int64), axes[0]
        batch_length = max(1, BATCH_CELL_COUNT // shape[axes[1]])
        first, last = window[batch_axis].start, window[batch_axis].stop
        for start in range(first, last, batch_length):
            batch = _replace_span(window, batch_axis, start, min(start + batch_length, last))
            sizes = _compute_sizes(self.metric, self.face_axis, batch)
            target = _replace_span(
                (slice(None),) * len(shape), batch_axis, start - first, start - first + sizes.shape[batch_axis]
            )
            weights[target] = _quantize_sizes(sizes, self.quantum)
        return weights


def has_varying_faces(metric: Metric) -> bool:
    return bool(metric.length_axes or metric.size_axes)


@lru_cache(16)
def get_cell_weights(metric: Metric) -> WeightField:
    """Return the weights of the cells of `metric`."""
    return _create_fields(metric, [None])[0]


@lru_cache(16)
def get_face_weights(metric: Metric) -> tuple[WeightField, ...]:
    """Return the weights of the faces across each axis of `metric`. They have the same quantum."""
    return _create_fields(metric, list(range(len(metric.shape))))


def split_face_weights(weights: Array, axis: int) -> tuple[Array, Array]:
    """Return the weights of the face before each cell along `axis`, and of the face after it."""
    if weights.shape[axis] == 1:
        return weights, weights
    leading_spans = (slice(None),) * axis
    return weights[*leading_spans, :-1], weights[*leading_spans, 1:]


def _create_fields(metric: Metric, face_axes: list[int | None]) -> tuple[WeightField, ...]:
    """Create one field per item of `face_axes`, with a power of 2 as the common quantum."""
    samples = [_sample_sizes(metric, face_axis) for face_axis in face_axes]
    max_sum = max(float(sizes.max()) for sizes in samples) * math.prod(metric.shape)
    quantum = math.ldexp(1.0, math.frexp(max_sum)[1] - WEIGHT_SUM_BITS)
    return tuple(
        WeightField(
            metric=metric,
            face_axis=face_axis,
            quantum=quantum,
            table=_quantize_sizes(sizes, quantum) if len(_get_varying_axes(metric, face_axis)) < 2 else None,
        )
        for face_axis, sizes in zip(face_axes, samples, strict=True)
    )


def _sample_sizes(metric: Metric, face_axis: int | None) -> Array:
    """Return all sizes, or those of evenly spaced slices if they vary along two axes."""
    axes, window = _get_varying_axes(metric, face_axis), tuple(slice(0, length) for length in metric.shape)
    if len(axes) < 2:
        return _compute_sizes(metric, face_axis, window)
    starts = np.linspace(0, metric.shape[axes[0]] - 1, SAMPLE_SLICE_COUNT, dtype=int).tolist()
    slices = (_replace_span(window, axes[0], start, start + 1) for start in starts)
    return np.concatenate([_compute_sizes(metric, face_axis, window) for window in slices], axes[0])


def _get_varying_axes(metric: Metric, face_axis: int | None) -> tuple[int, ...]:
    return metric.length_axes if face_axis in metric.map_axes else metric.size_axes


def _compute_sizes(metric: Metric, face_axis: int | None, window: Window) -> Array:
    """Return the sizes in `window`, with one axis per grid axis. A cell outside the CRS's domain has size 0."""
    if face_axis is not None:
        return np.array(metric.compute_face_sizes(face_axis, window), ndmin=len(window))
    sizes, is_invalid = np.asarray(metric.compute_cell_sizes(window)), metric.compute_invalid_mask(window)
    return sizes if is_invalid is None else np.where(is_invalid, 0.0, sizes)


def _quantize_sizes(sizes: Array, quantum: float) -> Array:
    return np.asarray(np.rint(sizes / quantum), np.int64)


def _replace_span(window: Window, axis: int, start: int, stop: int) -> Window:
    return *window[:axis], slice(start, stop), *window[axis + 1 :]
