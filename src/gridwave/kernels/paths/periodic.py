"""Tests whether a cell is on the boundary of a periodic axis, where a move may wrap around.

A cell is first or last along an axis if `(cell + stride) % (stride * length) < 2 * stride`. One multiplication decides
this without a division (Lemire, Kaser and Kurz, 2019), since all operands are below 2**32.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ALL_BITS, Index, Indices, Word

PeriodicAxis = cython.struct(stride=Word, multiplier=Word, threshold=Word)  # `threshold` is 0 if no move wraps


@cython.cfunc
def create_periodic_axis(stride: Index, length: Index, wraps: cython.bint) -> PeriodicAxis:
    """Describe an axis of a row-major grid. If `length` is 2 or less, wrapping shortens no path and is ignored."""
    if not wraps or length <= 2 or not stride:
        return PeriodicAxis(stride, 0, 0)
    multiplier: Word = ALL_BITS // cython.cast(Word, stride * length) + 1
    return PeriodicAxis(stride, multiplier, 2 * stride * multiplier)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_on_periodic_boundary(axis: PeriodicAxis, cell: Word) -> cython.bint:
    """Return whether `axis` wraps and `cell` is first or last along it."""
    return (cell + axis.stride) * axis.multiplier < axis.threshold


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_wrapped_neighbor(shape: Indices, cell: Index, row_delta: Index, column_delta: Index) -> Index:
    """Return a neighbour of `cell` in a 2D grid, wrapping at the edges."""
    height, width = shape[0], shape[1]
    return (cell // width + row_delta + height) % height * width + (cell + column_delta + width) % width
