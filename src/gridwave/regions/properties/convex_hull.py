"""The columns of `convex_hull=True`: the size of the hull of the cells' corners, solidity and the Feret diameters."""

from functools import partial

import numpy as np

from gridwave.core.arrays import Array, Table
from gridwave.core.metric import Metric
from gridwave.kernels.regions import measure_hulls
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.statistics import CELL_COUNT, Statistics
from gridwave.regions.properties.basic import RowSelection
from gridwave.regions.properties.batches import run_region_batches
from gridwave.regions.properties.shape import compute_centroid_jacobians, invalidate_encircling_regions


def compute_hull_columns(
    components: InMemoryComponents, rows: RowSelection, statistics: Statistics, sizes: Array, metric: Metric
) -> Table:
    """Return the hull columns of the 2D components at `rows`, which `statistics` and `sizes` describe."""
    offsets, extents, axes = components.row_extents
    starts, stops, cell_counts = offsets[:-1][rows], offsets[1:][rows], statistics[CELL_COUNT]
    jacobians, jacobian_indices = compute_centroid_jacobians(statistics, metric)
    jacobians = np.ascontiguousarray(jacobians[np.atleast_1d(jacobian_indices)][..., axes], np.float64)
    results = np.empty((len(cell_counts), 3))
    run_region_batches(
        partial(measure_hulls, extents, starts, stops, jacobians, results), stops - starts, components.block
    )
    areas, max_diameters, min_diameters = np.ascontiguousarray(results.T)
    columns = {
        "convex_size": sizes / cell_counts * areas,
        "solidity": cell_counts / areas,
        "feret_max": max_diameters,
        "feret_min": min_diameters,
    }
    return invalidate_encircling_regions(columns, statistics)
