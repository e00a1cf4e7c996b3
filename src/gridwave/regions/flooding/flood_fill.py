"""Runs the bit-parallel flood fill kernel, within a work budget beyond which labeling is faster."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gridwave.core.arrays import Array, get_memory_order, get_native_dtype, get_type_code
from gridwave.core.neighbours import make_axis_offset
from gridwave.kernels.flooding import FloodFill
from gridwave.regions.flooding.word_moves import CELLS_PER_WORD, build_move_table
from gridwave.regions.labeling.layout import MemoryOrder
from gridwave.regions.labeling.options import LabelingOptions

MAX_NDIM = 16  # a word's border flags have 32 bits, two per axis

# The budget of a fill from a seed, in word visits, is about twice the time of labeling. With a smaller one, fills
# that had nearly finished would restart as labeling.
MIN_VISIT_BUDGET = 12_288
VISIT_BUDGET_PER_WORD = 0.55
RUNS_PER_EXTRA_VISIT = 32

# The budget of a fill from the border grows with its expected gain over labeling.
MIN_BORDER_FILL_WIDTH = 512
VISIT_BUDGET_PER_SEED = 36
MIN_EXPECTED_GAIN = 0.2
PERCOLATION_THRESHOLD = 0.57  # with a larger fraction of background on the border, the fill tends to span the grid

# The kernel's word states take at most about one byte per cell.
CELLS_PER_WORD_STATE = 32
MAX_WORD_STATE_COUNT = 2**31

_BOOL = np.dtype(np.bool_)


class FloodFillPlan(MemoryOrder):
    """The arguments of the flood fill kernel for one shape, memory order, dtype and set of options."""

    def __init__(
        self, shape: tuple[int, ...], axes: tuple[int, ...], dtype: np.dtype, options: LabelingOptions
    ) -> None:
        super().__init__(shape, axes)
        self._type_code, self._size = get_type_code(dtype), math.prod(shape)
        offsets = set(self.project_offsets(options.offsets, options.wrap))
        self._connects_last_axis = make_axis_offset(len(axes) - 1, 1, len(axes)) in offsets
        self._move_table = build_move_table(offsets, self.shape, [options.wrap[axis] for axis in axes])

    def fill_from_seed(self, cells: Array, bounds: bytes, seed_index: int) -> Array | None:
        """Return the mask of the seed's component of values within `bounds`, or None if the budget is exceeded.

        `bounds` holds the inclusive minimum and maximum in the dtype of `cells`, and `seed_index` is row-major.
        """
        fill, word_count = self._create_fill(cells, bounds), self._size // CELLS_PER_WORD
        if self.permutation is not None:
            seed_index = int(np.dot(np.unravel_index(seed_index, cells.shape), cells.strides)) // cells.itemsize
        fill.add_seed(seed_index)
        is_complete = fill.propagate(int(word_count * VISIT_BUDGET_PER_WORD) + MIN_VISIT_BUDGET)
        if not is_complete:  # short runs slow down labeling, which justifies more visits
            is_complete = fill.propagate(int(word_count * fill.estimate_runs_per_word() / RUNS_PER_EXTRA_VISIT))
        return self._write_mask(fill, np.zeros) if is_complete else None

    def find_enclosed_cells(self, cells: Array) -> Array | None:
        """Return a 2D mask of all cells but the zeros connected to the border, or None if the budget is exceeded."""
        height, width = self.shape
        if width < MIN_BORDER_FILL_WIDTH:
            return None
        fill = self._create_fill(cells, bytes(2 * cells.itemsize))
        seed_count = fill.add_border_seeds()
        # Less background on the border ends the fill sooner, and more runs make labeling slower.
        background_fraction = seed_count / (2 * (height + width))
        expected_gain = (PERCOLATION_THRESHOLD - background_fraction) * fill.estimate_runs_per_word()
        is_complete = fill.propagate(int(VISIT_BUDGET_PER_SEED * seed_count * (expected_gain - MIN_EXPECTED_GAIN)))
        return self._write_mask(fill, np.ones) if is_complete else None

    def _create_fill(self, cells: Array, bounds: bytes) -> FloodFill:
        capacity = min(self._size // CELLS_PER_WORD_STATE + 2 * self.shape[0] + MIN_VISIT_BUDGET, MAX_WORD_STATE_COUNT)
        return FloodFill(
            self.transpose(cells),
            self.shape,
            self._type_code,
            bounds,
            self._move_table,
            capacity,
            connects_last_axis=self._connects_last_axis,
        )

    def _write_mask(self, fill: FloodFill, allocator: Callable[..., Array]) -> Array:
        """Return a bool array from `allocator` with the filled cells inverted."""
        mask = self.allocate(allocator, _BOOL)
        fill.invert_filled_cells(self.transpose(mask))
        return mask


@lru_cache(256)
def _create_plan(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype, options: LabelingOptions
) -> FloodFillPlan | None:
    axes = get_memory_order(shape, strides, dtype.itemsize)
    return None if axes is None or dtype != get_native_dtype(dtype) else FloodFillPlan(shape, axes, dtype, options)


def get_flood_fill_plan(cells: Array, options: LabelingOptions) -> FloodFillPlan | None:
    """Return the cached plan for `cells`, or None if the kernel cannot read them without a copy."""
    is_supported = type(cells) is np.ndarray and cells.flags.aligned and cells.ndim <= MAX_NDIM
    return _create_plan(cells.shape, cells.strides, cells.dtype, options) if is_supported else None
