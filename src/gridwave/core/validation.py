"""Validation of points and numeric parameters."""

import math
from collections.abc import Callable
from functools import lru_cache
from numbers import Real

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from gridwave.core.arrays import Array, compute_row_major_strides, format_shape
from gridwave.core.errors import GridError, make_argument_error

Point = tuple[int, ...]

# Squares and cubes of spacings in this range neither overflow nor underflow.
MIN_SPACING = 1e-100
MAX_SPACING = 1e100

MAX_FINITE_INTEGER = 2**1000  # larger integers are treated as infinity, so that float arithmetic cannot overflow
LIMIT_RELATIVE_TOLERANCE = 1e-12
VALIDATION_CACHE_SIZE = 256
MAX_POINTS_IN_MESSAGE = 9


def cache_if_hashable[*Options, Result](function: Callable[[*Options], Result]) -> Callable[[*Options], Result]:
    """Memoise `function` for hashable arguments, since validation dominates the cost of a call on a small grid."""
    cached: Callable[..., Result] = lru_cache(VALIDATION_CACHE_SIZE, typed=True)(function)

    def call_cached(*options: *Options) -> Result:
        try:
            return cached(*options)
        except TypeError:  # lists and arrays are unhashable
            return function(*options)

    return call_cached


def to_point_array(points: object, ndim: int, name: str) -> Array:
    """Convert `points` to an array with indices along the last axis, without bounds checks.

    A tuple of index arrays, as numpy.nonzero returns, is transposed.
    """
    try:
        array = np.asanyarray(list(points) if isinstance(points, set | frozenset | zip) else points)
    except ValueError:
        raise make_argument_error(
            name, f"needs {ndim} indices for each point, but the points differ in length."
        ) from None
    has_nonzero_layout = (
        type(points) is tuple
        and array.ndim == 2
        and len(points) == ndim
        and array.dtype.kind == "i"
        and all(isinstance(axis_indices, np.ndarray) for axis_indices in points)
    )
    if not has_nonzero_layout:
        return array
    if array.shape == (ndim, ndim) and not np.array_equal(array, array.T):
        raise make_argument_error(
            name,
            f"is a tuple of {ndim} arrays of length {ndim}, which may be {ndim} points or the result of numpy.nonzero. "
            "Pass the mask itself, or a list of points.",
        )
    return array.T


def to_flat_indices(points: object, shape: tuple[int, ...], name: str) -> NDArray[np.int64]:
    """Validate one or more points, and return their row-major flat indices."""
    ndim = len(shape)
    array = np.asarray(to_point_array(points, ndim, name))
    if array.shape == (0,) or (ndim == 1 and array.ndim < 2) or array.shape == (ndim,):
        array = array.reshape(-1, ndim)
    if array.ndim != 2 or array.shape[1] != ndim or array.dtype.kind not in "iuf":
        excerpt = array[:MAX_POINTS_IN_MESSAGE].tolist() if array.ndim else array
        raise make_argument_error(
            name, f"needs {ndim} whole-number indices for each point of a {ndim}D grid; got {excerpt!r:.80}."
        )
    if array.dtype.kind == "f" and (is_fractional := (array != np.floor(array)).any(axis=1)).any():
        raise make_argument_error(
            name, f"{format_point(array[is_fractional][0])} is not a cell: indices must be whole numbers."
        )
    is_outside = (array < 0) | (array >= shape)
    if is_outside.any():
        raise make_argument_error(
            name,
            f"{format_point(array[is_outside.any(axis=1)][0])} is outside the {format_shape(shape)} grid. "
            "Indices are zero-based, in array order.",
        )
    return np.asarray(array.astype(np.int64, copy=False) @ np.array(compute_row_major_strides(shape), np.int64))


def format_point(point: ArrayLike) -> str:
    return f"({', '.join(map(str, np.ravel(point).tolist()))})"


def validate_non_negative(value: object, name: str) -> float:
    """Return `value` as a non-negative number. Integers stay exact."""
    if type(value) is int and value >= 0:
        return value if value < MAX_FINITE_INTEGER else math.inf
    if not isinstance(value, Real) or not float(value) >= 0:
        raise make_argument_error(name, f"must be a non-negative number, not {value!r}.")
    return int(value) if isinstance(value, int | np.integer) else float(value)


def validate_limit(limit: object) -> float:
    """Return a distance `limit` with a tolerance for rounding errors, or infinity for None."""
    return math.inf if limit is None else validate_non_negative(limit, "limit") * (1 + LIMIT_RELATIVE_TOLERANCE)


def validate_count(value: object, name: str, minimum: int) -> int:
    """Return `value` as an int, which must be at least `minimum`."""
    if not isinstance(value, int | np.integer) or value < minimum:
        raise make_argument_error(name, f"must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def _is_real(value: object) -> bool:
    return isinstance(value, Real)


def validate_spacing(spacing: ArrayLike | None, ndim: int, *, allow_unknown: bool = False) -> tuple[float, ...]:
    """Return `spacing` as one positive float per axis. None means unit spacing, and NaN an unknown step."""
    if spacing is None:
        return (1.0,) * ndim
    sizes = np.array(spacing, dtype=object)
    known_sizes = [size for size in sizes.flat if not (allow_unknown and _is_real(size) and math.isnan(size))]
    if sizes.shape not in ((), (ndim,)) or not all(_is_real(size) and 0 < size < math.inf for size in known_sizes):
        raise GridError(
            f"`spacing` must be a positive number, or one for each of the {ndim} axes; got {spacing!r}.",
            parameter="spacing",
        )
    if not all(MIN_SPACING <= size <= MAX_SPACING for size in known_sizes):
        raise GridError(
            f"`spacing` {spacing!r} is outside the range {MIN_SPACING:g} to {MAX_SPACING:g}. Use another unit.",
            parameter="spacing",
        )
    return tuple(map(float, np.broadcast_to(sizes, ndim)))
