"""Successor pruning by natural and forced neighbours (Harabor and Grastien, 2011).

Directions are numbered 0 to 7 clockwise from east, so the odd ones are diagonal. A set of directions is a byte with one
bit for each. NO_DIRECTION is the incoming direction of a source.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Byte, Bytes, Index
from cython.cimports.gridwave.kernels.paths.constants import NO_DIRECTION, STRAIGHT_DIRECTIONS
from numpy import empty, ndarray, zeros

from gridwave.kernels.common.memory import get_address

ROW_DELTAS = cython.declare(Index[9], [0, 1, 1, 1, 0, -1, -1, -1, 0])
COLUMN_DELTAS = cython.declare(Index[9], [1, 1, 0, -1, -1, -1, 0, 1, 0])


@cython.cfunc
def compute_neighbor_masks(grid: ndarray, wraps_rows: cython.bint, wraps_columns: cython.bint) -> object:
    """Return, for each cell of a 2D grid, the set of directions in which its neighbour is open."""
    height: Index = grid.shape[0]
    width: Index = grid.shape[1]
    padded, result = zeros((height + 2, width + 2), "u1"), empty(height * width, "u1")
    padded[1 : height + 1, 1 : width + 1] = grid
    if wraps_rows:
        padded[0], padded[height + 1] = padded[height], padded[1]
    if wraps_columns:
        padded[:, 0], padded[:, width + 1] = padded[:, width], padded[:, 1]
    cells, neighbor_masks = cython.cast(Bytes, get_address(padded)), cython.cast(Bytes, get_address(result))
    row: Index
    with cython.nogil:
        for row in range(height):
            _write_neighbor_masks(cells + (row + 1) * (width + 2) + 1, width, neighbor_masks + row * width)
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_neighbor_masks(cells: Bytes, width: Index, neighbor_masks: Bytes) -> cython.void:
    """Write the masks of one row. `cells` points into a grid padded with walls."""
    above, below = cells - width - 2, cells + width + 2
    i: Index
    for i in range(width):
        low_bits: Byte = (
            (cells[i + 1] != 0) | (below[i + 1] != 0) << 1 | (below[i] != 0) << 2 | (below[i - 1] != 0) << 3
        )
        high_bits: Byte = (
            (cells[i - 1] != 0) | (above[i - 1] != 0) << 1 | (above[i] != 0) << 2 | (above[i + 1] != 0) << 3
        )
        neighbor_masks[i] = low_bits | high_bits << 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rotate_directions(directions: Index, rotation: Index) -> Index:
    """Rotate a set of directions clockwise by `rotation` times 45 degrees."""
    return (257 * directions >> (-rotation & 7)) & 255


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_successor_mask(direction: Index, open_mask: Index, min_open_sides: Index) -> Index:
    """Return the directions in which a canonical path may leave a cell that it entered along `direction`.

    A diagonal move needs `min_open_sides` of the two cells beside it to be open. A value of 3 forbids diagonal moves,
    and canonical paths then take their vertical steps first.
    """
    left_open, right_open = _rotate_directions(open_mask, 1), _rotate_directions(open_mask, -1)
    diagonal_masks: Index[4] = [255, left_open | right_open, left_open & right_open, 0]
    legal_mask = open_mask & (STRAIGHT_DIRECTIONS | diagonal_masks[min_open_sides])
    if direction == NO_DIRECTION:
        return legal_mask
    directions: Index = 1 << direction
    side: Index
    for side in range(-1, 2, 2):
        turn_45 = _rotate_directions(1 << direction, side)
        turn_90 = _rotate_directions(1 << direction, 2 * side)
        turn_135 = _rotate_directions(1 << direction, 3 * side)
        if direction & 1:
            directions |= turn_45 | (0 if open_mask & turn_135 else turn_90)
        elif min_open_sides >= 2:
            directions |= (
                0 if open_mask & turn_135 and not (min_open_sides == 3 and ROW_DELTAS[direction]) else turn_45 | turn_90
            )
        else:
            directions |= 0 if open_mask & turn_90 else turn_45
    return directions & legal_mask
