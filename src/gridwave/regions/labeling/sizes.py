"""Prepares the weights that give the sizes and the edges of one block's components, if the metric varies."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric, Window
from gridwave.core.neighbours import make_axis_offset
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.seams import Contacts, get_overlap_windows, sum_by_label_pair
from gridwave.regions.labeling.statistics import EDGE_WEIGHT
from gridwave.regions.labeling.weights import get_cell_weights, get_face_weights, split_face_weights


def compute_size_table(block: LabeledBlock, metric: Metric, origin: tuple[int, ...] | None) -> Array:
    """Return the weight table of the cell sizes. `origin` is the block's position in the grid."""
    return _to_weight_table(block, get_cell_weights(metric).compute_weights(_get_window(block, origin)))


def compute_face_weights(block: LabeledBlock, metric: Metric, origin: tuple[int, ...] | None) -> list[Array]:
    """Return, per axis, the weights of the block's faces across it."""
    return [field.compute_weights(_get_window(block, origin)) for field in get_face_weights(metric)]


def compute_surface_table(block: LabeledBlock, face_weights: list[Array]) -> Array:
    """Return the weight table of the sum of all faces of each cell."""
    sides = (side for axis, weights in enumerate(face_weights) for side in split_face_weights(weights, axis))
    return _to_weight_table(block, np.asarray(sum(sides)))


def compute_shared_face_table(block: LabeledBlock, face_weights: list[Array], axis: int) -> Array:
    """Return the weight table of the change in `EDGE_WEIGHT` if a cell shares the face before it along `axis`."""
    return _to_weight_table(block, -2 * split_face_weights(face_weights[axis], axis)[0])


def find_unconnected_faces(
    block: LabeledBlock, options: LabelingOptions, can_merge: Array, face_weights: list[Array]
) -> Contacts:
    """Return the negated weights of the faces between unconnected parts whose labels are set in `can_merge`."""
    ndim = len(face_weights)
    axes = [axis for axis in range(ndim) if make_axis_offset(axis, 1, ndim) not in options.offsets]
    if not axes:
        return {}
    labels = block.write_labels(np.dtype(np.uint32))
    is_candidate = (labels > 0) & can_merge[labels]
    contacts = []
    for axis in axes:
        near, far = get_overlap_windows(make_axis_offset(axis, 1, ndim))
        is_contact = is_candidate[near] & is_candidate[far] & (labels[near] != labels[far])
        weights = np.broadcast_to(split_face_weights(face_weights[axis], axis)[0], labels.shape)[far]
        contacts.append((labels[near][is_contact], labels[far][is_contact], -2 * weights[is_contact]))
    return {EDGE_WEIGHT: sum_by_label_pair(*map(np.concatenate, zip(*contacts, strict=True)))}


def _get_window(block: LabeledBlock, origin: tuple[int, ...] | None) -> Window:
    if origin is None:
        origin = (0,) * block.cells.ndim
    return tuple(slice(start, start + length) for start, length in zip(origin, block.cells.shape, strict=True))


def _to_weight_table(block: LabeledBlock, weights: Array) -> Array:
    """Convert `weights` to the table that kernels/regions/properties/weights.py describes."""
    table = block.layout.transpose(weights).reshape([weights.shape[axis] for axis in block.layout.axes])
    if table.shape[-1] > 1:
        table = np.cumulative_sum(table, axis=-1, include_initial=True)
    return np.ascontiguousarray(table)
