"""The sparse contingency table of two label images."""

from functools import partial

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.metric import Metric, Window
from gridwave.kernels.morphometry import count_overlaps
from gridwave.regions.cells import compute_sizes, get_size_metric
from gridwave.regions.labeling.options import Background
from gridwave.regions.labeling.statistics import CELL_COUNT, SIZE_WEIGHT
from gridwave.regions.relations.pairs import flatten_weights, merge_pairs, prepare_label_tile
from gridwave.regions.relations.tiles import map_tiles
lazy from gridwave.core.arrays import Table
lazy from gridwave.regions.labeling.weights import WeightField, get_cell_weights


def compute_overlap_table(
    cells_a: CellArray,
    cells_b: CellArray,
    *,
    background_a: Background,
    background_b: Background,
    metric: Metric,
    workers: int | None,
) -> Table:
    """Return the columns of `gridwave.measure_overlap`."""
    if not cells_a.size:  # a single background cell gives the same columns and no rows
        cells_a, cells_b, background_a = np.zeros(1, cells_a.dtype), np.zeros(1, cells_b.dtype), 0
    weight_field = None if get_size_metric(metric) is None else get_cell_weights(metric)
    count_tile = partial(_count_tile_overlaps, background_a, background_b, weight_field)
    tile_results = map_tiles(count_tile, [cells_a, cells_b], workers=workers)
    values_a, is_foreground_a, values_b, is_foreground_b, totals = map(np.concatenate, zip(*tile_results, strict=True))
    labels_a, ranks_a, label_counts_a = _rank_labels(values_a, np.where(is_foreground_a, totals[:, 0], 0))
    labels_b, ranks_b, label_counts_b = _rank_labels(values_b, np.where(is_foreground_b, totals[:, 0], 0))
    rows = np.flatnonzero(is_foreground_a & is_foreground_b)
    ranks_a, ranks_b, totals = merge_pairs(ranks_a[rows], ranks_b[rows], totals.take(rows, axis=0))
    cell_counts, counts_a, counts_b = totals[:, 0].copy(), label_counts_a[ranks_a], label_counts_b[ranks_b]
    return {
        "label_a": labels_a[ranks_a],
        "label_b": labels_b[ranks_b],
        "cells": cell_counts,
        "size": compute_sizes({CELL_COUNT: cell_counts, SIZE_WEIGHT: totals[:, 1]}, metric),
        "fraction_a": cell_counts / counts_a,
        "fraction_b": cell_counts / counts_b,
        "iou": cell_counts / (counts_a + counts_b - cell_counts),
        "dice": 2 * cell_counts / (counts_a + counts_b),
    }


def _rank_labels(values: Array, cell_counts: Array) -> tuple[Array, Array, Array]:
    """Return the sorted distinct `values`, the rank of each value, and the sum of `cell_counts` per rank."""
    labels, ranks = np.unique(values, return_inverse=True)
    return labels, ranks, np.bincount(ranks, cell_counts)


def _count_tile_overlaps(
    background_a: Background,
    background_b: Background,
    weight_field: WeightField | None,
    window: Window,
    labels_a: Array,
    labels_b: Array,
) -> tuple[Array, ...]:
    """Return, per pair of values, each label and whether it is foreground, and the pair's cell count and weight."""
    tile_a, tile_b = prepare_label_tile(labels_a, background_a), prepare_label_tile(labels_b, background_b)
    cells_a, cells_b = (np.ascontiguousarray(tile.cells.transpose(tile_a.axis_order)) for tile in (tile_a, tile_b))
    if weight_field is None:
        rows = count_overlaps(cells_a, cells_b, None, None, 0)
    else:
        weights, strides = flatten_weights(weight_field.compute_weights(window), tile_a.axis_order)
        row_offsets = np.tensordot(np.array(strides[:-1], np.intp), np.indices(cells_a.shape[:-1], np.intp), 1)
        rows = count_overlaps(cells_a, cells_b, weights, row_offsets.ravel(), strides[-1])
    return *tile_a.decode_keys(rows[:, 0]), *tile_b.decode_keys(rows[:, 1]), rows[:, 2:].view(np.int64)
