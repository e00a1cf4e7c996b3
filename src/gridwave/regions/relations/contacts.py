"""The region adjacency graph of a label image, with the size of each interface."""

from functools import partial

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.metric import Metric, Window
from gridwave.kernels.morphometry import count_contacts
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.weights import WeightField, get_face_weights, has_varying_faces
from gridwave.regions.relations.pairs import flatten_weights, merge_pairs, prepare_label_tile
from gridwave.regions.relations.tiles import map_tiles
lazy from gridwave.core.arrays import Table


def compute_contact_table(cells: CellArray, options: LabelingOptions, *, metric: Metric, workers: int | None) -> Table:
    """Return the columns of `gridwave.measure_contacts`."""
    if not cells.size:  # a single cell gives the same columns and no rows
        cells = np.zeros((1,) * cells.ndim, cells.dtype)
    has_known_steps = None not in metric.steps
    weight_fields = get_face_weights(metric) if has_known_steps and has_varying_faces(metric) else ()
    count_tile = partial(_count_tile_contacts, options, weight_fields)
    tile_results = map_tiles(count_tile, [cells], halo=1, wrap=options.wrap, workers=workers)
    values_a, values_b, totals = map(np.concatenate, zip(*tile_results, strict=True))
    labels, ranks = np.unique(np.concatenate([values_a, values_b]), return_inverse=True)
    ranks_a, ranks_b = np.split(ranks, 2)
    ranks_a, ranks_b, totals = merge_pairs(np.minimum(ranks_a, ranks_b), np.maximum(ranks_a, ranks_b), totals)
    face_counts, axis_totals = totals[:, 0].copy(), totals[:, 1:]
    if weight_fields:
        sizes = axis_totals.sum(axis=1) * weight_fields[0].quantum
    elif has_known_steps:
        face_sizes = [np.asarray(metric.compute_face_sizes(axis)).item() for axis in range(cells.ndim)]
        sizes = (axis_totals * np.array(face_sizes, float)).sum(axis=1)
    else:
        sizes = np.where(face_counts > 0, np.nan, 0.0)
    return {"label_a": labels[ranks_a], "label_b": labels[ranks_b], "face_count": face_counts, "size": sizes}


def _count_tile_contacts(
    options: LabelingOptions, weight_fields: tuple[WeightField, ...], window: Window, labels: Array
) -> tuple[Array, Array, Array]:
    """Return the pairs of labels in contact, and a row for each: its face count, and its weight across each axis.

    `labels` has a halo around `window`. A contact belongs to the window of the later of its two cells.
    """
    tile = prepare_label_tile(labels, options.background)
    axis_order = list(tile.axis_order)
    starts = [int(is_periodic or span.start > 0) for span, is_periodic in zip(window, options.wrap, strict=True)]
    stops = [start + span.stop - span.start for start, span in zip(starts, window, strict=True)]
    backward_offsets = np.array(options.offsets[: len(options.offsets) // 2], np.intp).reshape(-1, labels.ndim)
    is_face_offset = np.count_nonzero(backward_offsets, axis=1) == 1
    weights, weight_layouts = _pack_face_weights(weight_fields, window, tile.axis_order)
    rows = count_contacts(
        tile.cells.transpose(axis_order),
        tile.type_code,
        tile.background,
        np.array([starts, stops], np.intp).take(axis_order, axis=1),
        backward_offsets.take(axis_order, axis=1),
        np.where(is_face_offset, backward_offsets.argmin(axis=1), -1),
        weights,
        weight_layouts,
    )
    return tile.decode_keys(rows[:, 0])[0], tile.decode_keys(rows[:, 1])[0], rows[:, 2:].view(np.int64)


def _pack_face_weights(
    weight_fields: tuple[WeightField, ...], window: Window, axis_order: tuple[int, ...]
) -> tuple[Array, Array] | tuple[None, None]:
    """Return the `weights` and `weight_layouts` of `count_contacts`. Face i precedes cell i."""
    if not weight_fields:
        return None, None
    all_weights, layouts, first_index = [], [], 0
    for field in weight_fields:
        weights, strides = flatten_weights(field.compute_weights(window), axis_order)
        all_weights.append(weights)
        layouts.append([*strides, first_index])
        first_index += len(weights)
    return np.concatenate(all_weights), np.array(layouts, np.intp)
