"""Statistics of a grid's valid cells, computed in batches so that no large array is copied."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
lazy from dask.base import compute
lazy from dask.delayed import delayed

from gridwave.core.arrays import Array, CellArray, is_masked

BATCH_CELL_COUNT = 2**18
DEFAULT_MAX_DISTINCT_COUNT = 2**16
# Integers whose range is smaller than this get one histogram bin per value. Other data gets the default bins.
MAX_EXACT_BIN_COUNT = 2**16
DEFAULT_BIN_COUNT = 256


def count_binary_values(values: CellArray) -> dict[float, int] | None:
    """Return each value's cell count, in ascending order of value, or None if there are more than two values."""
    value_counts: Counter[float] = Counter()
    for batch_counts in _map_batches(values, _count_binary_batch):
        value_counts.update(batch_counts)
        if batch_counts is None or len(value_counts) > 2:
            return None
    return dict(sorted(value_counts.items()))


def count_values(values: CellArray, *, max_distinct_count: int = DEFAULT_MAX_DISTINCT_COUNT) -> dict[float, int]:
    """Return each value's cell count, most frequent first. Stop after the batch that exceeds `max_distinct_count`."""
    value_counts: Counter[float] = Counter()
    for distinct_values, counts in _map_batches(values, partial(np.unique, return_counts=True)):
        value_counts.update(dict(zip(distinct_values.tolist(), counts.tolist(), strict=True)))
        if len(value_counts) > max_distinct_count:
            break
    return dict(value_counts.most_common())


def compute_value_range(values: CellArray) -> tuple[float, float]:
    """Return the minimum and maximum of the finite values, or (0, 0) if there are none."""
    extrema = [extremum for batch_extrema in _map_batches(values, _find_finite_extrema) for extremum in batch_extrema]
    return min(extrema, default=0), max(extrema, default=0)


def compute_otsu_threshold(values: CellArray) -> float:
    """Return the threshold that maximizes the between-class variance (Otsu, 1979)."""
    low, high = compute_value_range(values)
    if low == high:
        return float(low)
    if values.dtype.kind != "f" and high - low < MAX_EXACT_BIN_COUNT:
        bin_count = int(high - low) + 1
        bin_centres: Array = low + np.arange(bin_count)
    else:
        bin_count = DEFAULT_BIN_COUNT
        bin_centres = low + (np.arange(bin_count) + 0.5) * ((high - low) / bin_count)
    histogram = np.asarray(sum(_map_batches(values, partial(_compute_histogram, low, high, bin_count))), float)
    cumulative_counts = np.cumsum(histogram)
    cumulative_sums = np.cumsum(histogram * bin_centres)
    lower_counts = cumulative_counts[:-1]
    upper_counts = cumulative_counts[-1] - lower_counts
    lower_means = cumulative_sums[:-1] / lower_counts
    upper_means = (cumulative_sums[-1] - cumulative_sums[:-1]) / upper_counts
    between_class_variances = lower_counts * upper_counts * (lower_means - upper_means) ** 2
    threshold: float = bin_centres[np.argmax(between_class_variances)].item()
    return threshold


def _map_batches[Result](values: CellArray, function: Callable[[Array], Result]) -> Iterator[Result]:
    """Apply `function` to each nonempty 1D batch of the valid cells."""
    if not isinstance(values, np.ndarray):
        chunks = values.to_delayed().ravel()
        tasks = [delayed(_map_chunk_batches)(chunk, function) for chunk in chunks]
        for chunk_results in compute(*tasks):
            yield from chunk_results
        return
    flat_values = np.ma.compressed(values) if is_masked(values) else values.ravel("K")
    for start in range(0, flat_values.size, BATCH_CELL_COUNT):
        batch = flat_values[start : start + BATCH_CELL_COUNT]
        if batch.dtype.kind == "f":
            batch = batch[~np.isnan(batch)]
        if batch.size:
            yield function(batch)


def _map_chunk_batches[Result](chunk: Array, function: Callable[[Array], Result]) -> list[Result]:
    return list(_map_batches(chunk, function))


def _count_binary_batch(batch: Array) -> dict[float, int] | None:
    extrema = {batch.min().item(), batch.max().item()}
    value_counts = {value: int(np.count_nonzero(batch == value)) for value in extrema}
    return value_counts if sum(value_counts.values()) == batch.size else None


def _find_finite_extrema(batch: Array) -> list[float]:
    finite = batch[np.isfinite(batch)] if batch.dtype.kind == "f" else batch
    return [finite.min().item(), finite.max().item()] if finite.size else []


def _compute_histogram(low: float, high: float, bin_count: int, batch: Array) -> Array:
    if bin_count == high - low + 1 and batch.dtype.kind != "f":
        return np.bincount(batch.astype(np.int64) - np.array(low).astype(np.int64), minlength=bin_count)
    return np.histogram(batch.astype(float), bin_count, (low, high))[0]
