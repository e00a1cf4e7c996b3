"""Declares how each statistic is stored, and how the statistics of the parts of a component are merged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.threads import run_parallel
from gridwave.kernels.regions import merge_moments_at
from gridwave.regions.labeling.statistics import CELL_COUNT, Statistic, StatisticKey, Statistics

type Shifts = Sequence[Array | int]  # per axis, the translation of each part or of all parts

_INT64, _FLOAT64, _BOOL = np.dtype(np.int64), np.dtype(np.float64), np.dtype(np.bool_)
_MOMENTS_DTYPE = np.dtype([("count", "f8"), ("sums", "5f8")])
_INT64_MAX = np.iinfo(np.int64).max
_SIGNED_STATISTICS = (Statistic.COORDINATE_PRODUCT_SUM, Statistic.EULER_NUMBER)  # in a chunk, no other is negative


@dataclass(frozen=True, kw_only=True, slots=True)
class Reduction:
    """The storage and the merge operation of one statistic.

    Attributes:
        dtype: Its dtype, or None for that of the grid.
        merge_at: Merges in place, as `ufunc.at(column, indices, parts)` does.
        identity: Its value for a component without cells.
        compute_delta: For a statistic that depends on position, returns its change under a translation.
            It takes the statistics, the shifts, and the parameters of the key.
    """

    dtype: np.dtype | None
    merge_at: Callable[[Array, Array, Array], object]
    identity: float = 0
    compute_delta: Callable[..., Array | int] | None = None


def _compute_bound_delta(statistics: Statistics, shifts: Shifts, axis: int) -> Array | int:
    return shifts[axis]


def _compute_sum_delta(statistics: Statistics, shifts: Shifts, axis: int) -> Array:
    delta: Array = np.multiply(statistics[CELL_COUNT], shifts[axis], dtype=np.int64)
    return delta


def _compute_product_delta(statistics: Statistics, shifts: Shifts, axis_a: int, axis_b: int) -> Array:
    sums_a = statistics[Statistic.COORDINATE_SUM, axis_a].astype(np.int64)
    translated_sums_b = statistics[Statistic.COORDINATE_SUM, axis_b] + _compute_sum_delta(statistics, shifts, axis_b)
    delta: Array = translated_sums_b * shifts[axis_a] + sums_a * shifts[axis_b]
    return delta


_COUNT = Reduction(dtype=_INT64, merge_at=np.add.at)
_LOGICAL_OR = Reduction(dtype=_BOOL, merge_at=np.logical_or.at)

REDUCTIONS = {
    Statistic.CELL_COUNT: _COUNT,
    Statistic.FIRST_INDEX: Reduction(dtype=_INT64, merge_at=np.minimum.at, identity=_INT64_MAX),
    Statistic.VALUE: Reduction(dtype=None, merge_at=np.put),  # valid only for parts with equal values
    Statistic.START: Reduction(
        dtype=_INT64, merge_at=np.minimum.at, identity=_INT64_MAX, compute_delta=_compute_bound_delta
    ),
    Statistic.STOP: Reduction(
        dtype=_INT64, merge_at=np.maximum.at, identity=-_INT64_MAX, compute_delta=_compute_bound_delta
    ),
    Statistic.COORDINATE_SUM: Reduction(dtype=_INT64, merge_at=np.add.at, compute_delta=_compute_sum_delta),
    Statistic.COORDINATE_PRODUCT_SUM: Reduction(dtype=_INT64, merge_at=np.add.at, compute_delta=_compute_product_delta),
    Statistic.ADJACENT_PAIR_COUNT: _COUNT,
    Statistic.SIZE_WEIGHT: _COUNT,
    Statistic.EDGE_WEIGHT: _COUNT,
    Statistic.EULER_NUMBER: _COUNT,
    Statistic.WRAPS_AROUND: _LOGICAL_OR,
    Statistic.TOUCHES_BORDER: _LOGICAL_OR,
    Statistic.CONTAINS_MARKER: _LOGICAL_OR,
    Statistic.TOUCHES_MISSING: _LOGICAL_OR,
    Statistic.INTENSITY_MOMENTS: Reduction(dtype=_MOMENTS_DTYPE, merge_at=merge_moments_at),
    Statistic.MIN_INTENSITY: Reduction(dtype=_FLOAT64, merge_at=np.minimum.at, identity=np.inf),
    Statistic.MAX_INTENSITY: Reduction(dtype=_FLOAT64, merge_at=np.maximum.at, identity=-np.inf),
    Statistic.MIN_ENCLOSING_VALUE: Reduction(dtype=None, merge_at=np.minimum.at, identity=np.inf),
    Statistic.MAX_ENCLOSING_VALUE: Reduction(dtype=None, merge_at=np.maximum.at, identity=-np.inf),
}


def allocate_statistic(key: StatisticKey, count: int, grid_dtype: np.dtype | None = None) -> Array:
    """Return `count` entries of one statistic, set to its identity."""
    reduction = REDUCTIONS[key[0]]
    dtype: np.dtype = np.dtype(grid_dtype) if reduction.dtype is None else reduction.dtype
    identity = reduction.identity
    if not identity:
        return np.zeros(count, dtype)
    if reduction.dtype is None and dtype.kind != "f":
        identity = np.iinfo(dtype).max if identity > 0 else np.iinfo(dtype).min
    column = np.empty(count, dtype)
    column.fill(identity)
    return column


def allocate_statistics(keys: Sequence[StatisticKey], count: int, thread_count: int) -> Statistics:
    """Allocate statistics of fixed dtypes in one buffer, since a large buffer gets huge pages and fewer page faults."""
    dtypes = [np.dtype(REDUCTIONS[key[0]].dtype) for key in keys]
    *offsets, byte_count = accumulate((dtype.itemsize * count for dtype in dtypes), initial=0)
    buffer = np.empty(byte_count, np.uint8)
    statistics: Statistics = {
        key: np.ndarray(count, dtype, buffer, offset) for key, dtype, offset in zip(keys, dtypes, offsets, strict=True)
    }
    tasks = [(column, REDUCTIONS[key[0]].identity) for key, column in statistics.items()]
    run_parallel(np.ndarray.fill, tasks, thread_count)
    return statistics


def merge_statistic(statistics: Statistics, key: StatisticKey, indices: Array, parts: Array) -> None:
    """Merge `parts` into the entries of `statistics[key]` at `indices`, which may repeat."""
    column = statistics[key]
    REDUCTIONS[key[0]].merge_at(
        column, np.ascontiguousarray(indices, np.int64), np.ascontiguousarray(parts, column.dtype)
    )


def translate_statistic(statistics: Statistics, key: StatisticKey, shifts: Shifts) -> Array:
    """Return `statistics[key]` for components that are translated by `shifts`."""
    compute_delta = REDUCTIONS[key[0]].compute_delta
    if compute_delta is None:
        return statistics[key]
    return statistics[key].astype(np.int64) + compute_delta(statistics, shifts, *key[1:])


def reduce_statistics(count: int, batches: Iterable[tuple[Statistics, Array, Shifts]]) -> Statistics:
    """Return the statistics of `count` components from batches of (part statistics, component indices, shifts)."""
    statistics: Statistics = {}
    for part_statistics, indices, shifts in batches:
        for key, parts in part_statistics.items():
            if key not in statistics:
                statistics[key] = allocate_statistic(key, count, parts.dtype)
            merge_statistic(statistics, key, indices, translate_statistic(part_statistics, key, shifts))
    return statistics


def downcast_statistics(statistics: Statistics) -> Statistics:
    """Return the statistics with counts and coordinates in the smallest signed dtype that holds them."""
    downcast = dict(statistics)
    for key, column in statistics.items():
        if REDUCTIONS[key[0]].dtype is _INT64 and key[0] not in _SIGNED_STATISTICS:
            downcast[key] = column.astype(np.min_scalar_type(-1 - int(column.max(initial=0))))
    return downcast
