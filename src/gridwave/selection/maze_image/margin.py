"""Prevent paths that bypass a maze through the margin of its image."""

from itertools import product

import numpy as np

from gridwave.core.arrays import Array
from gridwave.selection.cell_selection import CellSelection, to_array_index
from gridwave.selection.maze_image.outline import Outline
lazy from gridwave.paths import create_planner, label_nearest_sources


def restrict_to_outline(
    passable_mask: Array, outline: Outline, endpoints: list[CellSelection], *, keeps_margin: bool
) -> Array:
    """Return `passable_mask` without any path around the outside of the maze.

    The margin is closed, unless `keeps_margin` is set or an endpoint lies in it. It is then partitioned, so that
    each of its cells connects only to the nearest opening.
    """
    assert outline.interior_mask is not None
    if not keeps_margin and outline.contains_all(endpoints):
        return np.asarray(passable_mask & outline.interior_mask)
    if len(outline.openings) < 2:
        return passable_mask
    restricted_mask = passable_mask & ~_find_voronoi_boundaries(passable_mask, outline.interior_mask, outline.openings)
    for index in map(to_array_index, endpoints):
        restricted_mask[index] = passable_mask[index]
    return np.asarray(restricted_mask)


def _find_voronoi_boundaries(passable_mask: Array, interior_mask: Array, openings: list[Array]) -> Array:
    """Return the mask of the margin's cells that have a neighbour with a different nearest opening."""
    sources = np.concatenate(openings)
    margin_mask = passable_mask & ~interior_mask
    margin_mask[tuple(sources.T)] = True
    source_indices = np.ravel_multi_index(tuple(sources.T), margin_mask.shape)
    nearest_source = label_nearest_sources(create_planner(margin_mask), source_indices)
    # Openings are labelled from 1. The nearest source of an unreached cell is -1, which indexes the final 0.
    source_labels = np.repeat(np.arange(1, len(openings) + 1), list(map(len, openings)))
    labels = np.append(source_labels, 0).astype(np.uint8)[nearest_source]
    padded_labels = np.pad(labels, 1)
    height, width = labels.shape
    boundary_mask = np.zeros(labels.shape, bool)
    for row, column in product(range(3), repeat=2):
        neighbour_labels = padded_labels[row : row + height, column : column + width]
        boundary_mask |= (neighbour_labels != labels) & (neighbour_labels != 0)
    return np.asarray(boundary_mask & ~interior_mask)
