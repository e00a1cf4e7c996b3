"""The columns of an intensity image: mean, standard deviation, minimum, maximum, sum and percentiles."""

from functools import partial

import numpy as np

from gridwave.core.arrays import CellArray, Table
from gridwave.core.errors import GridError
from gridwave.kernels.regions import finalize_moments, group_values_by_label, select_percentiles
from gridwave.regions.labeling.accumulation import prepare_intensity
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.statistics import CELL_COUNT, Statistic, Statistics
from gridwave.regions.properties.basic import RowSelection
from gridwave.regions.properties.batches import run_region_batches


def compute_intensity_columns(statistics: Statistics, name: str) -> Table:
    """Return the columns of the image `name`. A region without valid cells has a sum of 0, and NaN in the others."""
    moments = statistics[Statistic.INTENSITY_MOMENTS, name]
    valid_counts = moments["count"]
    minima = np.where(valid_counts > 0, statistics[Statistic.MIN_INTENSITY, name], np.nan)
    maxima = np.where(valid_counts > 0, statistics[Statistic.MAX_INTENSITY, name], np.nan)
    sums, variances = np.empty((2, len(valid_counts)))
    finalize_moments(moments, sums, variances)
    if (np.isfinite(minima) & np.isfinite(maxima) & ~np.isfinite(variances)).any():
        raise GridError(
            "the `intensity` values are too large: their sum of squares overflows float64. Use another unit.",
            parameter="intensity",
        )
    with np.errstate(invalid="ignore"):
        standard_deviations = np.sqrt(np.maximum(variances, 0)) * (minima != maxima)  # exactly 0 for a constant
        columns = {"mean": sums / valid_counts, "std": standard_deviations, "min": minima, "max": maxima, "sum": sums}
    return _prefix_columns(columns, name)


def compute_percentile_columns(
    components: InMemoryComponents, rows: RowSelection, name: str, image: CellArray, percentiles: tuple[float, ...]
) -> Table:
    """Return the distinct `percentiles` of `image` for the components at `rows`; NaN where no cell is valid."""
    block, cell_counts = components.block, components.statistics[CELL_COUNT]
    intensities = prepare_intensity(block, image)
    offsets = np.cumulative_sum(cell_counts, include_initial=True)
    values = np.empty(offsets[-1], intensities.dtype)
    group_values_by_label(block.runs, intensities, offsets.copy(), values)
    starts, stops, ascending = offsets[:-1][rows], offsets[1:][rows], sorted(percentiles)
    results = np.empty((len(starts), len(ascending)))
    select_batch = partial(select_percentiles, values, starts, stops, np.divide(ascending, 100), results)
    run_region_batches(select_batch, cell_counts[rows], block)
    columns = {
        f"p{np.format_float_positional(percentile, trim='-')}": results[:, ascending.index(percentile)].copy()
        for percentile in percentiles
    }
    return _prefix_columns(columns, name)


def _prefix_columns(columns: Table, name: str) -> Table:
    prefix = "" if name == "" else f"{name}_"
    return {prefix + suffix: column for suffix, column in columns.items()}
