"""Second-order raw image moments of each region, summed in closed form over its segments."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Word, Words

from gridwave.kernels.regions.properties.segments import Segments
from gridwave.kernels.regions.properties.statistics import get_column_pointer


def accumulate_second_moments(segments: Segments, axes: tuple[int, ...], columns: object) -> None:
    """Add each region's sums of products of two coordinates to the "product" columns, modulo 2**64.

    `axes` gives the number, in the original grid, of each of the segments' axes, of which there are at most three.
    """
    products = cython.declare(Words[9])
    coordinates = cython.declare(Word[3])
    ndim = segments.ndim
    i: Index
    axis: Index
    other_axis: Index
    for axis in range(ndim):
        for other_axis in range(ndim):
            name = ("product", min(axes[axis], axes[other_axis]), max(axes[axis], axes[other_axis]))
            products[3 * axis + other_axis] = cython.cast(Words, get_column_pointer(columns, name))
    with cython.nogil:
        for i in range(segments.count):
            remainder, label = segments.items[i].start, segments.items[i].label
            for axis in range(ndim - 1):
                coordinates[axis] = cython.cast(Index, (remainder + 0.5) / segments.strides[axis])
                remainder -= coordinates[axis] * segments.strides[axis]
            length: Word = segments.items[i].length
            offset_sum: Word = length * (length - 1) // 2  # 0 + 1 + ... + (length - 1)
            offset_square_sum: Word = offset_sum // 3 * (2 * length - 1) + offset_sum % 3 * (2 * length - 1) // 3
            for axis in range(ndim - 1):
                for other_axis in range(axis, ndim - 1):
                    products[3 * axis + other_axis][label] += coordinates[axis] * coordinates[other_axis] * length
                products[3 * axis + ndim - 1][label] += coordinates[axis] * (remainder * length + offset_sum)
            products[4 * (ndim - 1)][label] += remainder * (remainder * length + 2 * offset_sum) + offset_square_sum
