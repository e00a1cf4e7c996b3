"""The statistics that depend on the cells around a block, in other chunks or across periodic boundaries."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, is_masked, to_bool_mask
from gridwave.core.missing import get_missing_mask
from gridwave.core.neighbours import get_full_offsets, pad_periodic_axes
from gridwave.kernels.regions import accumulate_euler_numbers
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.layout import prepare_kernel_input
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.seams import get_overlap_windows
from gridwave.regions.labeling.statistics import EULER_NUMBER

# The cost of the Euler number's contribution of one run, relative to that of one integer statistic.
EULER_COST_PER_RUN = 8


class PaddedBlock(NamedTuple):
    """A block's cells, with a halo of one cell on each side that is not a border of the grid."""

    cells: Array
    margins: tuple[int, ...]  # per axis, the width of the halo before the block: 0 or 1


def add_periodic_halo(cells: Array, wrap: tuple[bool, ...]) -> PaddedBlock:
    """Add the halo of a block that is the whole grid. Without periodic axes, nothing is copied."""
    return PaddedBlock(pad_periodic_axes(cells, wrap), tuple(map(int, wrap)))


def find_components_touching_missing(block: LabeledBlock, padded: PaddedBlock, options: LabelingOptions) -> Array:
    """Return whether each component has a missing cell as a neighbour."""
    touches_missing = np.zeros(block.count + 1, bool)
    if is_masked(padded.cells) or padded.cells.dtype.kind == "f":
        is_missing = get_missing_mask(padded.cells)
        has_missing_neighbour = np.zeros_like(is_missing)
        for window, neighbour_window in map(get_overlap_windows, options.neighbour_offsets):
            has_missing_neighbour[window] |= is_missing[neighbour_window]
        has_missing_neighbour &= ~is_missing
        bounds = zip(padded.margins, block.cells.shape, strict=True)
        interior = tuple(slice(margin, margin + length) for margin, length in bounds)
        indices = np.flatnonzero(has_missing_neighbour[interior])
        touches_missing[block.lookup_labels(np.unravel_index(indices, block.cells.shape))] = True
    return touches_missing[1:]


def compute_euler_numbers(block: LabeledBlock, padded: PaddedBlock, options: LabelingOptions) -> Array:
    """Return the contribution of each part of a 2D or 3D block to the Euler number of its component.

    The contributions depend on the memory order, so all blocks of one grid must have the same.
    """
    axes = tuple(range(block.cells.ndim)) if block.layout.permutation is None else block.layout.permutation
    classes = np.ascontiguousarray(_encode_padded_classes(padded.cells, options).transpose(axes))
    margins = tuple(padded.margins[axis] for axis in axes)
    block_shape = block.layout.transpose(block.cells).shape
    if len(axes) == 2:
        classes, block_shape, margins = classes[np.newaxis], (1, *block_shape), (0, *margins)
    accumulate_strip = partial(
        accumulate_euler_numbers,
        block.runs,
        classes,
        block_shape,
        margins,
        has_full_connectivity=options.neighbour_offsets == get_full_offsets(len(axes)),
    )
    return block.accumulate_statistics([EULER_NUMBER], accumulate_strip, EULER_COST_PER_RUN)[EULER_NUMBER]


def _encode_padded_classes(cells: Array, options: LabelingOptions) -> Array:
    """Return an array in which a foreground cell is bitwise equal to exactly the cells that it may be merged with."""
    values, layout = prepare_kernel_input(cells, options)
    if values.dtype.kind == "b":
        return to_bool_mask(values)
    if not options.compares_values:
        is_foreground: Array = values == values  # False for NaN
        if layout.background:
            is_foreground &= values != np.frombuffer(layout.background, values.dtype)[0]
        return is_foreground
    if values.dtype.type is np.longdouble:  # its padding bytes are undefined
        return np.unique_inverse(values).inverse_indices
    return values + 0 if values.dtype.kind == "f" else values  # adding 0 replaces -0.0 with 0.0
