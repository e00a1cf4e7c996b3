"""Mergeable sums for the variance, by the shifted-data algorithm (Chan, Golub and LeVeque, 1983).

`Moments` holds the count, sum and sum of squares of `value - pivot`. A pivot taken from the data avoids catastrophic
cancellation when the mean is far from 0.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.properties.double_double import (
    DoubleDouble,
    add_double_double,
    multiply_double_double,
    normalize_double_double,
)

Moments = cython.struct(count=cython.double, pivot=cython.double, sum=DoubleDouble, sum_of_squares=DoubleDouble)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shift_pivot(moments: Moments, pivot: cython.double) -> Moments:
    """Return the moments of the same values about another `pivot`."""
    shift = add_double_double(DoubleDouble(moments.pivot, 0), DoubleDouble(-pivot, 0))
    shifted_sum = normalize_double_double(
        add_double_double(moments.sum, multiply_double_double(shift, DoubleDouble(moments.count, 0)))
    )
    squares_correction = multiply_double_double(
        shift, normalize_double_double(add_double_double(moments.sum, shifted_sum))
    )
    return Moments(moments.count, pivot, shifted_sum, add_double_double(moments.sum_of_squares, squares_correction))


def merge_moments_at(targets: object, indices: object, sources: object) -> None:
    """Merge `sources[i]` into `targets[indices[i]]` for each `i`. Indices may repeat, as in `numpy.add.at`."""
    target = cython.cast(cython.pointer[Moments], get_address(targets))
    source = cython.cast(cython.pointer[Moments], get_address(sources))
    target_indices = cython.cast(Int64s, get_address(indices))
    i: Index
    for i in range(len(indices)):
        current: Moments = target[target_indices[i]]
        addend = _shift_pivot(source[i], current.pivot if current.count else source[i].pivot)
        target[target_indices[i]] = Moments(
            current.count + addend.count,
            addend.pivot,
            add_double_double(current.sum, addend.sum),
            add_double_double(current.sum_of_squares, addend.sum_of_squares),
        )


def finalize_moments(moments_array: object, sums: object, variances: object) -> None:
    """Write each entry's sum of values to `sums` and its population variance to `variances`, as float64."""
    moments = cython.cast(cython.pointer[Moments], get_address(moments_array))
    value_sum, variance = (
        cython.cast(cython.p_double, get_address(sums)),
        cython.cast(cython.p_double, get_address(variances)),
    )
    i: Index
    for i in range(len(moments_array)):
        count, shifted_sum = moments[i].count, normalize_double_double(moments[i].sum)
        scaled_squares = multiply_double_double(
            normalize_double_double(moments[i].sum_of_squares), DoubleDouble(count, 0)
        )
        variance[i] = (
            normalize_double_double(
                add_double_double(
                    scaled_squares,
                    multiply_double_double(shifted_sum, DoubleDouble(-shifted_sum.high, -shifted_sum.low)),
                )
            ).high
            / count
            / count
        )
        value_sum[i] = normalize_double_double(
            add_double_double(
                shifted_sum, multiply_double_double(DoubleDouble(moments[i].pivot, 0), DoubleDouble(count, 0))
            )
        ).high
