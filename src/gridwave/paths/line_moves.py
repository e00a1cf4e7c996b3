"""The moves of 16 and 32 neighbours, which cross cells along a straight line instead of jumping over them."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.neighbours import Offset, Offsets

_MAX_COMPONENT_BY_NEIGHBOUR_COUNT = {16: 2, 32: 3}
_MAX_INTERIOR_PAIR_COUNT = 2


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class LineTables:
    """The cells that each move crosses, and its fraction in each; see kernels/paths/weighted/move_table.py."""

    offset_indices: Array
    weights: Array


def get_line_offsets(neighbour_count: int) -> Offsets:
    """Return the 16 or 32 coprime 2D offsets, in row-major order."""
    max_component = _MAX_COMPONENT_BY_NEIGHBOUR_COUNT[neighbour_count]
    candidates = product(range(-max_component, max_component + 1), repeat=2)
    return tuple(offset for offset in candidates if math.gcd(*offset) == 1)


def trace_line(offset: Offset) -> dict[Offset, float]:
    """Return the cells on the line from the origin to `offset`, in order, with the fraction of the line in each."""
    crossings = {Fraction(2 * index + 1, 2 * abs(step)) for step in offset for index in range(abs(step))}
    return {
        tuple(round((start + stop) / 2 * step) for step in offset): float(stop - start)
        for start, stop in pairwise([Fraction(0), *sorted(crossings), Fraction(1)])
    }


def get_midpoint_step(offset: Offset) -> tuple[Offset, Offset]:
    """Return the two cells that meet at the midpoint of a line. No other step of the line can be diagonal."""
    cells = list(trace_line(offset))
    return cells[len(cells) // 2 - 1], cells[len(cells) // 2]


def tabulate_lines(offsets: Offsets, index_by_offset: dict[Offset, int]) -> LineTables:
    """Return the tables for the moves `offsets`, adding the other cells that they cross to `index_by_offset`."""
    indices = np.zeros((len(offsets), _MAX_INTERIOR_PAIR_COUNT, 2), np.intp)
    weights = np.zeros((len(offsets), _MAX_INTERIOR_PAIR_COUNT + 1))
    for move, offset in enumerate(offsets):
        fraction_by_cell = trace_line(offset)
        cells = list(fraction_by_cell)
        pair_count = len(cells) // 2
        weights[move, :pair_count] = [fraction_by_cell[cell] for cell in cells[:pair_count]]
        for pair in range(1, pair_count):
            for side, cell in enumerate((cells[pair], cells[-1 - pair])):
                indices[move, pair - 1, side] = index_by_offset.setdefault(cell, len(index_by_offset))
    return LineTables(offset_indices=indices, weights=weights)
