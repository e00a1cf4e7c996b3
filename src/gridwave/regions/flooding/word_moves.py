"""Converts neighbour offsets to the table of moves between words that kernels/flooding/flood_fill.py reads."""

from collections.abc import Iterator
from itertools import chain, product

import numpy as np

from gridwave.core.arrays import compute_row_major_strides
from gridwave.core.neighbours import Offset

CELLS_PER_WORD = 64

_ALL_BITS = 2**CELLS_PER_WORD - 1
_HIGHEST_BIT = 1 << (CELLS_PER_WORD - 1)
_LAST_AXIS_FLAGS = 0b11

type WordStep = tuple[int, ...]  # the border flags to test, their expected values, and the distance in words


def build_move_table(offsets: set[Offset], shape: tuple[int, ...], wrap: list[bool]) -> bytes:
    """Serialize the moves to other rows, the carries to the left, and the carries to the right."""
    word_shape = (*shape[:-1], -(-shape[-1] // CELLS_PER_WORD))
    last_cell_bit = 1 << (shape[-1] - 1) % CELLS_PER_WORD
    row_moves, left_carries, right_carries = [], [], []
    for row_offset in sorted({offset[:-1] for offset in offsets if any(offset[:-1])}):
        shift_masks = [_ALL_BITS if (*row_offset, step) in offsets else 0 for step in (0, -1, 1)]
        row_moves += [(*step, *shift_masks) for step in _iterate_word_steps((*row_offset, 0), word_shape, wrap)]
    for offset in sorted(offsets):
        if offset[-1] < 0:
            for step in _iterate_word_steps(offset, word_shape, wrap):
                wraps_around_row = step[1] & _LAST_AXIS_FLAGS
                left_carries.append((*step, last_cell_bit if wraps_around_row else _HIGHEST_BIT, 0, 0))
        elif offset[-1] > 0:
            right_carries += [(*step, 1, 0, 0) for step in _iterate_word_steps(offset, word_shape, wrap)]
    entries = [len(row_moves), len(left_carries), len(right_carries), *chain(*row_moves, *left_carries, *right_carries)]
    return np.array([entry & _ALL_BITS for entry in entries], np.uint64).tobytes()


def _iterate_word_steps(offset: Offset, word_shape: tuple[int, ...], wrap: list[bool]) -> Iterator[WordStep]:
    """Yield the steps by `offset` words: inside the grid, and around each combination of periodic axes."""
    start_flags = [*(4 << 2 * axis for axis in range(len(word_shape) - 1)), 1]
    strides = compute_row_major_strides(word_shape)
    for axis_steps in product(*map(_list_axis_steps, offset, start_flags, word_shape, strides, wrap)):
        yield tuple(map(sum, zip(*axis_steps, strict=True)))


def _list_axis_steps(step: int, start_flag: int, length: int, stride: int, is_periodic: bool) -> list[WordStep]:
    """Return the step along one axis from an interior word and, if the axis is periodic, from a border word."""
    if not step:
        return [(0, 0, 0)]
    border_flag = start_flag << 1 if step > 0 else start_flag
    steps: list[WordStep] = [(border_flag, 0, step * stride)]
    if is_periodic:
        steps.append((border_flag, border_flag, -step * (length - 1) * stride))
    return steps
