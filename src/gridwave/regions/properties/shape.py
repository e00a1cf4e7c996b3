"""The columns of `shape=True`: Crofton perimeter, equivalent diameter, and the axes of the inertia ellipsoid."""

import math
from itertools import combinations_with_replacement, product

import numpy as np

from gridwave.core.arrays import Array, Table
from gridwave.core.errors import GridError
from gridwave.core.metric import Metric
from gridwave.core.threads import get_thread_count, run_parallel
from gridwave.regions.labeling.reductions import translate_statistic
from gridwave.regions.labeling.statistics import CELL_COUNT, Statistic, Statistics
from gridwave.regions.properties.basic import INT64_OVERFLOW_LIMIT
from gridwave.regions.properties.perimeter import compute_edges, compute_perimeters

BATCH_REGION_COUNT = 2**13

# A smaller shear, relative to the cell's width, is the rounding error of a Jacobian.
MIN_SHEAR = 1e-6

type Covariances = dict[tuple[int, ...], Array]  # by pair of axes, in ascending order


def compute_shape_columns(statistics: Statistics, sizes: Array, metric: Metric, workers: int | None) -> Table:
    """Return the shape columns of 2D or 3D regions. Axes are NaN for a region that wraps around the grid."""
    ndim = len(metric.shape)
    jacobians, jacobian_indices = compute_centroid_jacobians(statistics, metric)
    edge, perimeter = compute_edges(statistics, metric), compute_perimeters(statistics, jacobians, jacobian_indices)
    diameter = np.sqrt(sizes * (4 / math.pi)) if ndim == 2 else np.cbrt(sizes * (6 / math.pi))
    covariances = _transform_covariances(_compute_covariances(statistics, ndim), jacobians, jacobian_indices)
    axis_columns = _fit_ellipses(covariances) if ndim == 2 else _fit_ellipsoids(covariances, workers)
    axis_columns = invalidate_encircling_regions(axis_columns, statistics)
    return {"edge": edge, "perimeter": perimeter, "diameter": diameter} | axis_columns


def invalidate_encircling_regions(columns: Table, statistics: Statistics) -> Table:
    """Return `columns` with NaN for the regions that wrap around a periodic axis."""
    for key, wraps_around in statistics.items():
        if key[0] is Statistic.WRAPS_AROUND:
            columns = {name: np.where(wraps_around, np.nan, column) for name, column in columns.items()}
    return columns


def compute_centroid_jacobians(statistics: Statistics, metric: Metric) -> tuple[Array, Array | int]:
    """Return the metric's Jacobians at the distinct centroids, and the index of each region's Jacobian."""
    axes, cell_counts = metric.length_axes, statistics[CELL_COUNT]
    points: Array = np.array([metric.shape], float) // 2
    indices: Array | int = 0
    if axes and len(cell_counts):
        centroids: Array = np.empty((len(cell_counts), len(axes)))
        for column, axis in enumerate(axes):
            length = metric.shape[axis]
            coordinates = statistics[Statistic.COORDINATE_SUM, axis] % (length * cell_counts) / cell_counts
            # A centroid on the seam of a periodic axis can lie beyond a pole, so it takes the nearer cell's Jacobian.
            centroids[:, column] = np.where(coordinates > length - 1 / 2, 0, np.minimum(coordinates, length - 1))
            if (Statistic.WRAPS_AROUND, axis) in statistics:  # such a region has no centroid along this axis
                centroids[statistics[Statistic.WRAPS_AROUND, axis], column] = length // 2
        if len(axes) == 1:
            centroids, indices = np.unique(centroids[:, 0], return_inverse=True)
        else:
            indices = np.arange(len(centroids))
        points = np.repeat(points, len(centroids), axis=0)
        points[:, axes] = centroids.reshape(len(points), -1)
    jacobians = metric.compute_jacobians(points)
    if len(metric.shape) == 2 and not metric.is_axis_aligned:
        jacobians = _align_with_first_axis(jacobians)
    return jacobians, indices


def _align_with_first_axis(jacobians: Array) -> Array:
    """Rotate 2D Jacobians to upper triangular form, so that `orientation` is measured from axis 0."""
    (a, b), (c, d) = jacobians.transpose(1, 2, 0)
    first_sides = np.hypot(a, c)
    divisors = np.where(first_sides > 0, first_sides, np.inf)
    shears, heights = a / divisors * b + c / divisors * d, np.abs(a / divisors * d - c / divisors * b)
    shears[np.abs(shears) < MIN_SHEAR * heights] = 0
    return np.array([[first_sides, shears], [np.zeros_like(shears), heights]]).transpose(2, 0, 1)


def _transform_covariances(covariances: Covariances, jacobians: Array, jacobian_indices: Array | int) -> Covariances:
    """Convert covariances from indices to local Cartesian coordinates: J C Jᵀ, without the terms that are 0."""
    nonzero_columns = [np.flatnonzero(row).tolist() for row in jacobians.any(axis=0)]
    transformed: Covariances = {}
    for i, k in covariances:
        terms = (
            covariances[min(a, b), max(a, b)] * (jacobians[:, i, a] * jacobians[:, k, b])[jacobian_indices]
            for a, b in product(nonzero_columns[i], nonzero_columns[k])
        )
        transformed[i, k] = sum(terms, np.zeros(len(covariances[i, k])))
    return transformed


def _compute_covariances(statistics: Statistics, ndim: int) -> Covariances:
    """Return the covariances of the cell indices. An integer shift to the centroid prevents cancellation."""
    cell_counts, axes = statistics[CELL_COUNT], range(ndim)
    for axis in axes:
        if (
            cell_counts * np.square(statistics[Statistic.STOP, axis] - statistics[Statistic.START, axis], dtype=float)
        ).max(initial=0) >= INT64_OVERFLOW_LIMIT:
            raise GridError(
                "a region is too large for `shape`: its cell count times its squared extent must be below 2**63.",
                parameter="shape",
            )
    shifts = [-((statistics[Statistic.COORDINATE_SUM, axis] + cell_counts // 2) // cell_counts) for axis in axes]
    means = [translate_statistic(statistics, (Statistic.COORDINATE_SUM, axis), shifts) / cell_counts for axis in axes]
    return {
        (i, k): (
            translate_statistic(statistics, (Statistic.COORDINATE_PRODUCT_SUM, i, k), shifts) / cell_counts
            - means[i] * means[k]
        )
        for i, k in combinations_with_replacement(axes, 2)
    }


def _fit_ellipses(covariances: Covariances) -> Table:
    """Return the axis lengths, and the orientation: the angle from axis 0 to the major axis, toward axis 1."""
    row_variance, column_variance, covariance = covariances[0, 0], covariances[1, 1], covariances[0, 1]
    mean, half_difference = (
        (row_variance + column_variance) / 2,
        np.hypot((row_variance - column_variance) / 2, covariance),
    )
    diagonal_angle = np.where(covariance > 0, math.pi / 4, -math.pi / 4)
    return {
        "major": 4 * np.sqrt(mean + half_difference),
        "minor": 4 * np.sqrt(np.maximum(mean - half_difference, 0)),
        "orientation": np.where(
            row_variance == column_variance,
            diagonal_angle,
            np.arctan2(2 * covariance + 0.0, row_variance - column_variance) / 2,
        ),
    }


def _fit_ellipsoids(covariances: Covariances, workers: int | None) -> Table:
    """Return the axis lengths of the ellipsoids that have these covariances."""
    count = len(covariances[0, 0])
    matrices = np.zeros((count, 3, 3))
    for (column, row), covariance in covariances.items():
        matrices[:, row, column] = covariance
    is_defined = np.isfinite(matrices).all(axis=(1, 2))  # False for a centroid outside the CRS's domain
    matrices[~is_defined] = 0
    batches = [(matrices[start : start + BATCH_REGION_COUNT],) for start in range(0, max(count, 1), BATCH_REGION_COUNT)]
    variances = np.concatenate(run_parallel(np.linalg.eigvalsh, batches, get_thread_count(workers)))
    variances[~is_defined] = np.nan
    lengths = np.sqrt(20 * np.maximum(variances, 0)).T
    return dict(zip(("major", "middle", "minor"), np.ascontiguousarray(lengths[::-1]), strict=True))
