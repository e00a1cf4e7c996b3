"""The perimeter or surface area of each region by Crofton's formula, and the size of its exposed cell faces."""

import math
from functools import lru_cache

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric
from gridwave.core.neighbours import get_forward_offsets, get_full_offsets, make_axis_offset
from gridwave.regions.labeling.statistics import CELL_COUNT, EDGE_WEIGHT, Statistic, Statistics
lazy from gridwave.regions.labeling.weights import get_face_weights

type Matrix = tuple[tuple[float, ...], ...]

# Tolerances for the vertices of a spherical Voronoi cell.
MIN_CROSS_PRODUCT_NORM = 1e-9
HALF_SPACE_TOLERANCE = 1e-12

# 3D regions share direction weights if their cells have the same shape, to about 1%.
CELL_SHAPE_STEPS = 64
MIN_SIDE_RATIO = 1e-6  # cells degenerate at the poles


def compute_edges(statistics: Statistics, metric: Metric) -> Array:
    """Return the total size of the faces between each region and all other cells."""
    if EDGE_WEIGHT in statistics:
        return statistics[EDGE_WEIGHT] * get_face_weights(metric)[0].quantum
    cell_counts, ndim = statistics[CELL_COUNT], len(metric.shape)
    edges = np.zeros(len(cell_counts))
    for axis in reversed(range(ndim)):
        run_counts = cell_counts - statistics[Statistic.ADJACENT_PAIR_COUNT, make_axis_offset(axis, 1, ndim)]
        edges += run_counts * (2 * np.asarray(metric.compute_face_sizes(axis)).item())
    return edges


def compute_perimeters(statistics: Statistics, jacobians: Array, jacobian_indices: Array | int) -> Array:
    """Return the perimeter of each region, whose Jacobian is `jacobians[jacobian_indices]`."""
    cell_counts, ndim = statistics[CELL_COUNT], jacobians.shape[-1]
    if len(jacobians) == 1:
        factors = _get_constant_crofton_factors(_to_matrix(jacobians[0]))
    else:
        factors = _compute_crofton_factors(jacobians)
    perimeters = np.zeros(len(cell_counts))
    for offset, offset_factors in zip(get_forward_offsets(ndim), factors.T, strict=True):
        run_counts = cell_counts - statistics[Statistic.ADJACENT_PAIR_COUNT, offset]
        perimeters += run_counts * offset_factors[jacobian_indices]
    return perimeters


def _to_matrix(array: Array) -> Matrix:
    return tuple(map(tuple, array.tolist()))


@lru_cache(16)
def _get_constant_crofton_factors(jacobian: Matrix) -> Array:
    return _compute_crofton_factors(np.array([jacobian]), rounds_cell_shapes=False)


def _compute_crofton_factors(jacobians: Array, *, rounds_cell_shapes: bool = True) -> Array:
    """Return, per Jacobian and forward offset, the contribution of one run of cells along that offset."""
    ndim = jacobians.shape[-1]
    scales = np.abs(jacobians).max(axis=(1, 2), keepdims=True)
    jacobians = jacobians / scales  # prevents overflow
    moves = np.array(get_forward_offsets(ndim)) @ jacobians.mT
    lengths = np.hypot.reduce(moves, axis=-1)
    with np.errstate(invalid="ignore"):
        cell_sizes = np.abs(np.linalg.det(jacobians))[:, None] * scales[:, 0] ** (ndim - 1)
    # A run crosses the boundary twice, and represents the cross-section of its line of cells.
    crossings = 2 * cell_sizes / np.where(lengths > 0, lengths, np.inf)
    if ndim == 2:
        return np.asarray(crossings * _compute_sector_weights(moves) * (math.pi / 2))
    weights = np.full(lengths.shape, np.nan)
    is_finite = np.isfinite(lengths).all(axis=1)
    shapes = jacobians[is_finite]
    indices: Array | slice = slice(None)
    if rounds_cell_shapes:
        shapes, indices = np.unique(_round_cell_shapes(shapes), axis=0, return_inverse=True)
    shape_weights = np.array([_compute_voronoi_weights(_to_matrix(shape)) for shape in shapes])
    weights[is_finite] = shape_weights.reshape(-1, lengths.shape[1])[indices]
    return np.asarray(crossings * weights * 2)


def _compute_sector_weights(moves: Array) -> Array:
    """Return, for the four forward moves of each 2D cell, the fraction of all directions that are nearest to it."""
    cyclic_order = [0, 3, 2, 1]  # the offsets (0, 1), (1, 1), (1, 0) and (1, -1)
    directions = moves[:, cyclic_order, 0] + 1j * moves[:, cyclic_order, 1]
    next_directions = np.concatenate([directions[:, 1:], -directions[:, :1]], axis=1)
    gaps = np.abs(np.angle(next_directions * directions.conj()))
    return np.asarray((gaps + np.roll(gaps, 1, axis=1))[:, cyclic_order] / (2 * math.pi))


def _round_cell_shapes(jacobians: Array) -> Array:
    """Round the directions of the columns of `jacobians`, and the logarithms of their relative lengths."""
    sides = np.linalg.norm(jacobians, axis=1, keepdims=True)
    ratios = sides / sides.max(axis=2, keepdims=True, initial=0)
    directions = np.where(ratios > 0, jacobians / np.where(sides > 0, sides, 1), np.eye(3))
    log_ratios = np.round(np.log(np.maximum(ratios, MIN_SIDE_RATIO)) * CELL_SHAPE_STEPS) / CELL_SHAPE_STEPS
    return np.asarray(np.round(directions * CELL_SHAPE_STEPS) / CELL_SHAPE_STEPS * np.exp(log_ratios) + 0.0)


@lru_cache(1024)
def _compute_voronoi_weights(jacobian: Matrix) -> Array:
    """Return, per forward offset in 3D, the fraction of all directions that are nearest to it or to its opposite."""
    directions = np.array(get_full_offsets(3)) @ np.transpose(jacobian)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    areas = [_compute_voronoi_area(direction, directions) for direction in directions[len(directions) // 2 :]]
    return np.array(areas) / (2 * math.pi)


def _compute_voronoi_area(centre: Array, directions: Array) -> float:
    """Return the area of the Voronoi cell of `centre` among `directions`, on the unit sphere."""
    bisector_normals = centre - directions[(directions != centre).any(axis=1)]
    bisector_normals /= np.linalg.norm(bisector_normals, axis=1, keepdims=True)
    vertices = np.cross(bisector_normals[:, None], bisector_normals).reshape(-1, 3)
    lengths = np.linalg.norm(vertices, axis=1, keepdims=True)
    vertices = vertices[lengths[:, 0] > MIN_CROSS_PRODUCT_NORM] / lengths[lengths[:, 0] > MIN_CROSS_PRODUCT_NORM]
    vertices = vertices[(vertices @ bisector_normals.T > -HALF_SPACE_TOLERANCE).all(axis=1)]
    tangent = np.cross(centre, bisector_normals[np.abs(bisector_normals @ centre).argmin()])
    polygon = vertices[np.argsort(np.arctan2(vertices @ np.cross(centre, tangent), vertices @ tangent))]
    next_vertices = np.roll(polygon, -1, axis=0)
    # Half of each triangle's solid angle (Van Oosterom and Strackee, 1983).
    half_angles = np.arctan2(
        np.cross(polygon, next_vertices) @ centre,
        1 + (polygon + next_vertices) @ centre + np.vecdot(polygon, next_vertices),
    )
    return 2 * float(half_angles.sum())
