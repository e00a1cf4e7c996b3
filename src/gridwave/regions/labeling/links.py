"""Builds the link table: per neighbour offset, a formula over bitmaps that kernels/regions/candidates.py evaluates.

Merging every pair of adjacent cells would be correct, but most merges are redundant. Two rules exclude them:

    overlap     ..###..     only the first cell of an overlap between two runs is merged
                ...###.

    diagonal    ##          the diagonal is skipped, since both cells are merged with the one between them
                .#
"""

from functools import lru_cache
from operator import add

import numpy as np

from gridwave.core.neighbours import Offset, Offsets, make_axis_offset

# The bitmap indices of kernels/regions/runs.py. From AXIS_START_BITMAP there is one bitmap per axis of the cells at
# coordinate 0, and then one per axis of the cells that equal their predecessor.
FOREGROUND_BITMAP, RUN_START_BITMAP, AXIS_START_BITMAP = 0, 1, 2
NO_BITMAP = -1

type Term = tuple[int, ...]  # the bitmap index, whether it is negated, and the offset of the bit from the cell
type Condition = tuple[Term, ...]  # the disjunction of one or two terms


@lru_cache(64)
def build_link_table(offsets: Offsets, ndim: int, *, compares_values: bool) -> bytes:
    """Serialize one link per backward offset, except the offset along the last axis, which runs already cover."""
    backward_offsets = sorted((offset for offset in offsets if offset < (0,) * ndim), key=np.count_nonzero)
    builder = _LinkBuilder(frozenset(offsets), ndim, compares_values=compares_values)
    links = [
        builder.build_link(offset) for offset in backward_offsets if offset != make_axis_offset(ndim - 1, -1, ndim)
    ]
    return np.array([len(links), *(entry for link in links for entry in link)], np.intp).tobytes()


def _make_term(bitmap: int, cell: Offset, *, is_negated: bool = False) -> Term:
    return bitmap, is_negated, *cell


class _LinkBuilder:
    """Derives the conditions under which the cell at the origin must be merged with a neighbour."""

    def __init__(self, offsets: frozenset[Offset], ndim: int, *, compares_values: bool) -> None:
        self._offsets, self._ndim, self._compares_values = offsets, ndim, compares_values
        self._origin = (0,) * ndim

    def build_link(self, offset: Offset) -> list[int]:
        """Return the table entries for the neighbour at `offset`."""
        axes = [axis for axis, step in enumerate(offset) if step]
        has_equality_bitmap = self._compares_values and len(axes) == 1
        if has_equality_bitmap:
            neighbour_term = self._make_connection_term(self._origin, axes[0], -1)
        else:
            neighbour_term = _make_term(FOREGROUND_BITMAP, offset)
        # The kernel stops at the first condition that excludes every cell, so the most selective ones come first.
        conditions = [*self._make_diagonal_conditions(offset, axes), *self._make_overlap_conditions(offset)]
        conditions.insert(len(conditions) if self._compares_values else 0, (neighbour_term,))
        if not has_equality_bitmap:
            conditions += self._make_bounds_conditions(offset, axes)
        absent_term = _make_term(NO_BITMAP, self._origin)
        terms = [term for condition in conditions for term in (*condition, absent_term)[:2]]
        must_compare_values = self._compares_values and not has_equality_bitmap
        return [must_compare_values, len(conditions), *offset, *(entry for term in terms for entry in term)]

    def _translate_cell(self, cell: Offset, axis: int, step: int) -> Offset:
        return tuple(map(add, cell, make_axis_offset(axis, step, self._ndim)))

    def _has_face_neighbour(self, axis: int) -> bool:
        return make_axis_offset(axis, 1, self._ndim) in self._offsets

    def _make_connection_term(self, cell: Offset, axis: int, step: int, *, is_negated: bool = False) -> Term:
        """Return the term that a foreground `cell` is connected to its neighbour at `step` along `axis`."""
        neighbour = self._translate_cell(cell, axis, step)
        if self._compares_values:
            return _make_term(AXIS_START_BITMAP + self._ndim + axis, max(cell, neighbour), is_negated=is_negated)
        return _make_term(FOREGROUND_BITMAP, neighbour, is_negated=is_negated)

    def _make_diagonal_conditions(self, offset: Offset, axes: list[int]) -> list[Condition]:
        """Exclude the cells that are already connected to the neighbour through a cell between them."""
        conditions: list[Condition] = []
        for axis in axes:
            if self._has_face_neighbour(axis) and self._translate_cell(offset, axis, -offset[axis]) in self._offsets:
                conditions.append((self._make_connection_term(self._origin, axis, offset[axis], is_negated=True),))
                if len(axes) > 2 or self._compares_values:
                    conditions.append((self._make_connection_term(offset, axis, -offset[axis], is_negated=True),))
        return conditions

    def _make_overlap_conditions(self, offset: Offset) -> list[Condition]:
        """Exclude all but the first cell of an overlap between two runs."""
        last_axis, cells = self._ndim - 1, (self._origin, offset)
        conditions: list[Condition] = []
        if self._has_face_neighbour(last_axis) and not (offset[last_axis] and (*offset[:-1], 0) in self._offsets):
            conditions.append(tuple(_make_term(RUN_START_BITMAP, cell) for cell in cells))
        row_axis = last_axis - 1
        if self._compares_values and row_axis > 0 and not any(offset[row_axis:]) and self._has_face_neighbour(row_axis):
            # Between 2D slices, the same rule applies from one row to the next.
            conditions.append(tuple(self._make_connection_term(cell, row_axis, -1, is_negated=True) for cell in cells))
        return conditions

    def _make_bounds_conditions(self, offset: Offset, axes: list[int]) -> list[Condition]:
        """Exclude the cells whose neighbour is out of bounds. The kernel checks axis 0 itself."""
        conditions: list[Condition] = []
        for axis in axes:
            if axis > 0:
                later_cell = make_axis_offset(axis, max(offset[axis], 0), self._ndim)
                conditions.append((_make_term(AXIS_START_BITMAP + axis, later_cell, is_negated=True),))
        return conditions
