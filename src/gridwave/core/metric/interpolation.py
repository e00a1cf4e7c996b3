"""Evaluation of a smooth function of the cell indices by interpolation on a coarse lattice."""

from collections.abc import Callable

import numpy as np

from gridwave.core.arrays import Array

type CellFunction = Callable[[Array, Array], Array]  # takes row and column indices that broadcast together

NODE_STRIDE = 16  # in cells
BLOCK_SIZE = 2 * NODE_STRIDE
MAX_RELATIVE_ERROR = 2e-4


def interpolate_window(function: CellFunction, rows: range, columns: range) -> Array:
    """Evaluate `function` on a window: bilinearly, or exactly in the blocks where that is inaccurate or not finite.

    The lattice is anchored at index 0, so the value of a cell does not depend on the window.
    """
    row_nodes, column_nodes = _get_nodes(rows), _get_nodes(columns)
    nodes = function(row_nodes[:, None], column_nodes)
    local_rows, local_columns = np.asarray(rows, int) - row_nodes[0], np.asarray(columns, int) - column_nodes[0]
    with np.errstate(invalid="ignore"):
        values = _interpolate_nodes(nodes, local_rows, local_columns, NODE_STRIDE)
        is_inaccurate = _find_inaccurate_blocks(nodes)
    for block_row in np.flatnonzero(is_inaccurate.any(axis=1)):
        row_indices = np.flatnonzero(local_rows // BLOCK_SIZE == block_row)[:, None]
        column_indices = np.flatnonzero(is_inaccurate[block_row, local_columns // BLOCK_SIZE])
        values[row_indices, column_indices] = function(row_indices + rows.start, column_indices + columns.start)
    return values


def _get_nodes(indices: range) -> Array:
    """Return the lattice nodes of the blocks that cover `indices`."""
    first_block, last_block = indices.start // BLOCK_SIZE, indices.stop // BLOCK_SIZE
    return np.arange(first_block * BLOCK_SIZE, (last_block + 1) * BLOCK_SIZE + 1, NODE_STRIDE)


def _interpolate_nodes(nodes: Array, rows: Array, columns: Array, stride: int) -> Array:
    """Interpolate bilinearly between `nodes`, which are `stride` indices apart."""
    left, column_remainders = np.divmod(columns, stride)
    node_rows = nodes[:, left] + np.diff(nodes, axis=1, append=0)[:, left] * (column_remainders / stride)
    top, row_remainders = np.divmod(rows, stride)
    values: Array = np.diff(node_rows, axis=0, append=0)[top]
    values *= (row_remainders / stride)[:, None]
    values += node_rows[top]
    return values


def _find_inaccurate_blocks(nodes: Array) -> Array:
    """Return a mask of the blocks whose four corners do not predict all of their 3×3 nodes."""
    blocks = np.lib.stride_tricks.sliding_window_view(nodes, (3, 3))[::2, ::2]
    weights = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    errors = np.abs(weights @ blocks[..., ::2, ::2] @ weights.T - blocks)
    is_accurate = np.isfinite(blocks) & (errors <= MAX_RELATIVE_ERROR * blocks)
    return np.asarray(~is_accurate.all(axis=(-2, -1)))
