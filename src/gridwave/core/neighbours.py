"""Conversion of the `connectivity` and `wrap` parameters to neighbour offsets and per-axis flags."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, combinations, product
from typing import cast

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array, format_shape, is_masked, ravel_coordinates, to_array
from gridwave.core.errors import GridError

Offset = tuple[int, ...]
Offsets = tuple[Offset, ...]
type Connectivity = int | ArrayLike | None
Wrap = bool | Sequence[bool]

MAX_NEIGHBOUR_COUNT = 3**8 - 1

_BOUNDARY_SLICES = {-1: slice(0, 1), 0: slice(None), 1: slice(-1, None)}


def is_footprint(connectivity: Connectivity) -> bool:
    """Return whether `connectivity` is a structuring element, as opposed to a neighbour count or None."""
    return not (connectivity is None or isinstance(connectivity, int | float | str | np.generic))


def get_neighbour_offsets(connectivity: Connectivity, ndim: int) -> Offsets:
    """Return the neighbour offsets in row-major order. The first half are the negations of the second half."""
    if is_footprint(connectivity):
        return _extract_footprint_offsets(connectivity, ndim)
    return _generate_offsets(2 * ndim if connectivity is None else cast(int, connectivity), ndim)


def list_neighbour_counts(ndim: int) -> list[int]:
    """Return the valid neighbour counts in increasing order, such as [6, 18, 26] for 3 dimensions."""
    return list(accumulate(math.comb(ndim, axis_count) * 2**axis_count for axis_count in range(1, ndim + 1)))


@lru_cache(64)
def _generate_offsets(neighbour_count: int, ndim: int) -> Offsets:
    """Return the offsets of the standard neighbourhood with `neighbour_count` neighbours."""
    valid_counts = list_neighbour_counts(ndim)
    if neighbour_count not in valid_counts:
        *others, last = map(str, valid_counts)
        alternatives = f"{', '.join(others)} or {last}" if others else last
        raise GridError(
            f"`connectivity` is the number of neighbours: {alternatives} for a {ndim}D grid, not {neighbour_count!r}.",
            parameter="connectivity",
        )
    rank = valid_counts.index(neighbour_count) + 1
    _validate_neighbour_count(valid_counts[rank - 1])
    offsets = []
    for axis_count in range(1, rank + 1):
        for axes, steps in product(combinations(range(ndim), axis_count), product((-1, 1), repeat=axis_count)):
            step_by_axis = dict(zip(axes, steps, strict=True))
            offsets.append(tuple(step_by_axis.get(axis, 0) for axis in range(ndim)))
    return tuple(sorted(offsets))


def _extract_footprint_offsets(connectivity: Connectivity, ndim: int) -> Offsets:
    """Validate a footprint, and return the offsets of its nonzero cells from its centre."""
    footprint = to_array(connectivity, "connectivity") != 0
    if footprint.ndim != ndim or not all(size % 2 for size in footprint.shape):
        raise GridError(
            f"a `connectivity` footprint for a {ndim}D grid must have {ndim} axes of odd length, such as "
            f"{format_shape((3,) * ndim)}; got {format_shape(footprint.shape)}.",
            parameter="connectivity",
        )
    if not np.array_equal(footprint, np.flip(footprint)):
        raise GridError(
            "the `connectivity` footprint is not symmetric about its centre. Include the negation of each offset.",
            parameter="connectivity",
        )
    offsets = np.argwhere(footprint) - np.array(footprint.shape) // 2
    offsets = offsets[offsets.any(axis=1)]
    _validate_neighbour_count(len(offsets))
    return tuple(map(tuple, offsets.tolist()))


def _validate_neighbour_count(neighbour_count: int) -> None:
    if neighbour_count > MAX_NEIGHBOUR_COUNT:
        raise GridError(
            f"`connectivity` gives {neighbour_count:,} neighbours per cell; the limit is {MAX_NEIGHBOUR_COUNT:,}.",
            parameter="connectivity",
        )


def get_adjacent_offsets(connectivity: Connectivity, ndim: int) -> Offsets:
    """Return the neighbour offsets, and reject any that is longer than one cell along an axis."""
    offsets = get_neighbour_offsets(connectivity, ndim)
    if any(abs(step) > 1 for offset in offsets for step in offset):
        raise GridError(
            f"connected components join adjacent cells, so the `connectivity` footprint must be at most "
            f"{format_shape((3,) * ndim)}.",
            parameter="connectivity",
        )
    return offsets


def get_full_offsets(ndim: int) -> Offsets:
    """Return the offsets of the Moore neighbourhood: cells that share a face, an edge or a corner."""
    return get_neighbour_offsets(3**ndim - 1, ndim)


def get_forward_offsets(ndim: int) -> Offsets:
    """Return the offsets of the Moore neighbourhood that point forward in row-major order."""
    return get_full_offsets(ndim)[3**ndim // 2 :]


def to_connectivity(offsets: Offsets, ndim: int) -> int | Array:
    """Return a `connectivity` for `offsets`: a count if possible, since a footprint is exponential in `ndim`."""
    if len(offsets) in list_neighbour_counts(ndim) and set(offsets) == set(get_neighbour_offsets(len(offsets), ndim)):
        return len(offsets)
    steps = np.reshape(offsets, (-1, ndim)).astype(int)
    centre = steps.max(axis=0, initial=0)
    footprint = np.zeros(2 * centre + 1, bool)
    footprint.put(ravel_coordinates(tuple((steps + centre).T), footprint.shape), True)
    return footprint


def make_axis_offset(axis: int, step: int, ndim: int) -> Offset:
    """Return the offset of `step` cells along `axis`."""
    return (0,) * axis + (step,) + (0,) * (ndim - axis - 1)


def get_face_window(axis: int, end: int, ndim: int) -> tuple[slice, ...]:
    """Return the slices that select the first (`end` = -1) or last (`end` = 1) layer along `axis`."""
    return get_boundary_window(make_axis_offset(axis, end, ndim))


def pad_periodic_axes(array: Array, wrap: tuple[bool, ...]) -> Array:
    """Extend each periodic axis by one cell at both ends. Unlike `numpy.pad`, this preserves a mask."""
    namespace = np.ma if is_masked(array) else np
    for axis, is_periodic in enumerate(wrap):
        if is_periodic:
            first, last = (array[get_face_window(axis, end, array.ndim)] for end in (-1, 1))
            array = namespace.concatenate([last, array, first], axis)
    return array


def get_boundary_window(direction: Offset) -> tuple[slice, ...]:
    """Return the slices that select the face, edge or corner in `direction`, whose entries are -1, 0 or 1."""
    return tuple(_BOUNDARY_SLICES[step] for step in direction)


def validate_wrap(wrap: Wrap, ndim: int) -> tuple[bool, ...]:
    """Return `wrap` as one bool per axis."""
    if isinstance(wrap, bool):
        return (wrap,) * ndim
    flags = np.array(wrap, dtype=object)
    if flags.shape not in ((), (ndim,)) or not all(flag in (False, True) for flag in flags.flat):
        raise GridError(
            f"`wrap` must be a bool, or one bool for each of the {ndim} axes; got {wrap!r}.", parameter="wrap"
        )
    return tuple(map(bool, np.broadcast_to(flags, ndim)))
