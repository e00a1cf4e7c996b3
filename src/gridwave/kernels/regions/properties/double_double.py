"""Double-double arithmetic (Dekker, 1971): a number is the unevaluated sum `high + low` of two float64 values.

The extra precision keeps rounded sums independent of the order of their terms, and so of the thread count.
"""

import cython

DoubleDouble = cython.struct(high=cython.double, low=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_double_double(left: DoubleDouble, right: DoubleDouble) -> DoubleDouble:
    """Return `left + right`. Knuth's two-sum recovers the rounding error of the high parts."""
    high = left.high + right.high
    rounded_right = high - left.high
    return DoubleDouble(
        high, left.low + (((left.high - (high - rounded_right)) + (right.high - rounded_right)) + right.low)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extract_high_bits(number: cython.double) -> cython.double:
    """Return `number` rounded to 26 significant bits, by Veltkamp's splitting with the factor 2**27 + 1."""
    scaled = number * 134217729.0
    return scaled - (scaled - number)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def multiply_double_double(left: DoubleDouble, right: DoubleDouble) -> DoubleDouble:
    """Return `left * right`. Dekker's two-product recovers the rounding error of the high parts."""
    high = left.high * right.high
    left_upper = _extract_high_bits(left.high)
    right_upper = _extract_high_bits(right.high)
    left_lower, right_lower = left.high - left_upper, right.high - right_upper
    rounding_error = (left_upper * right_upper - high) + left_upper * right_lower + left_lower * right_upper
    return DoubleDouble(
        high, rounding_error + left_lower * right_lower + (left.high * right.low + left.low * right.high)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def normalize_double_double(number: DoubleDouble) -> DoubleDouble:
    """Return `number` with `high` as its nearest float64. A NaN low part, which accompanies infinity, is dropped."""
    return (
        add_double_double(DoubleDouble(number.high, 0), DoubleDouble(number.low, 0))
        if number.low == number.low
        else DoubleDouble(number.high, 0)
    )
