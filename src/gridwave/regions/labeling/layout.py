"""Maps an array and its labeling options to the kernels' view: contiguous cells, with the axes in memory order."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count

import numpy as np
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import (
    Array,
    compute_row_major_strides,
    get_memory_order,
    get_native_dtype,
    get_type_code,
    is_masked,
    to_bool_mask,
)
from gridwave.core.neighbours import Offsets, make_axis_offset
from gridwave.regions.labeling.links import build_link_table
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, cast_scalar

# The arithmetic sequence in which to look for an int64 value that no cell has.
FIRST_SENTINEL, SENTINEL_STEP = -(2**62) + 1, 2**31 - 1


class MemoryOrder:
    """The axes of a contiguous array by descending stride.

    Attributes:
        axes: The axes in that order, without those of length 1.
        shape: The lengths of `axes`.
        singleton_axes: The axes that `axes` omits.
        permutation: The transposition that makes the array row-major, or None if it already is.
    """

    def __init__(self, shape: tuple[int, ...], axes: tuple[int, ...]) -> None:
        self.axes, self.shape = axes, tuple(shape[axis] for axis in axes)
        self.singleton_axes = tuple(axis for axis in range(len(shape)) if axis not in axes)
        self.permutation = None if list(axes) == sorted(axes) else self.singleton_axes + axes
        self._original_shape = shape
        self._inverse_permutation = tuple(map((self.singleton_axes + axes).index, range(len(shape))))

    def project_offsets(self, offsets: Offsets, wrap: Sequence[bool]) -> Offsets:
        """Return `offsets` along `axes`, without those that leave the array along a non-periodic singleton axis."""
        return tuple(
            tuple(offset[axis] for axis in self.axes)
            for offset in offsets
            if all(wrap[axis] or not offset[axis] for axis in self.singleton_axes)
        )

    def transpose(self, array: Array) -> Array:
        return array if self.permutation is None else array.transpose(self.permutation)

    def allocate(self, allocator: Callable[..., Array], dtype: DTypeLike) -> Array:
        """Return a new array from `allocator`, with the original shape and this memory order."""
        if self.permutation is None:
            return allocator(self._original_shape, dtype)
        return allocator((1,) * len(self.singleton_axes) + self.shape, dtype).transpose(self._inverse_permutation)


class KernelLayout(MemoryOrder):
    """The arguments of the labeling kernels for one shape, memory order, dtype and set of options."""

    def __init__(
        self, shape: tuple[int, ...], axes: tuple[int, ...], dtype: np.dtype, options: LabelingOptions
    ) -> None:
        super().__init__(shape, axes)
        ndim, offsets = len(axes), self.project_offsets(options.offsets, [False] * len(shape))
        if options.labels_distinct_values:  # runs are labeled by value, and never merged
            offsets = (make_axis_offset(ndim - 1, -1, ndim), make_axis_offset(ndim - 1, 1, ndim))
        self.row_major_strides = tuple(compute_row_major_strides(shape)[axis] for axis in axes)
        self.max_neighbour_distance = sum(compute_row_major_strides(self.shape))  # in flat indices
        self.type_code = get_type_code(dtype)
        self.compares_values = options.compares_values and not options.labels_holes and dtype.kind != "b"
        self.connects_last_axis = make_axis_offset(ndim - 1, 1, ndim) in offsets
        self.is_dilated = ndim > 1 and len(offsets) == 3**ndim - 1 and not self.compares_values
        if self.is_dilated:  # dilating the runs along the last axis replaces the diagonal offsets along it
            offsets = tuple(offset for offset in offsets if not (offset[-1] and any(offset[:-1])))
        self.link_table = build_link_table(offsets, ndim, compares_values=self.compares_values)
        self.link_count = len(offsets) // 2 - int(self.connects_last_axis)
        background = cast_scalar(options.background, dtype)
        if background is None and dtype.kind == "f":
            background = dtype.type("nan")
        self.background: bytes = b"" if background is None else background.tobytes()


@lru_cache(256)
def _get_layout(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype, options: LabelingOptions
) -> KernelLayout | None:
    """Return the layout, or None if the kernels cannot read such an array without a copy."""
    axes = get_memory_order(shape, strides, dtype.itemsize)
    if axes is None or dtype != _get_kernel_dtype(dtype, options) or _needs_normalized_bools(dtype, options):
        return None
    return KernelLayout(shape, axes, dtype, options)


def prepare_kernel_input(grid: Array, options: LabelingOptions) -> tuple[Array, KernelLayout]:
    """Return `grid`, or a copy with the same components that the kernels can read, and its layout."""
    if type(grid) is np.ndarray and (grid.itemsize == 1 or grid.flags.aligned):
        layout = _get_layout(grid.shape, grid.strides, grid.dtype, options)
        if layout is not None:
            return grid, layout
    if is_masked(grid):
        return prepare_kernel_input(*_fill_masked_cells(grid, options))
    if _needs_normalized_bools(grid.dtype, options):
        return prepare_kernel_input(to_bool_mask(grid).view(np.uint8), options)
    if grid.dtype.type is np.float16:  # round the background before the cells are widened
        background = cast_scalar(options.background, grid.dtype)
        options = options.with_background(None if background is None else background.item())
    return prepare_kernel_input(grid.astype(_get_kernel_dtype(grid.dtype, options)), options)


def _get_kernel_dtype(dtype: np.dtype, options: LabelingOptions) -> np.dtype:
    if options.mode is LabelingMode.LABELLED and dtype.itemsize > np.dtype(np.float64).itemsize:
        return np.dtype(np.float64)
    return get_native_dtype(dtype)


def _needs_normalized_bools(dtype: np.dtype, options: LabelingOptions) -> bool:
    """Return whether the kernels would compare a bool with anything but False. True may be any nonzero byte."""
    return dtype.kind == "b" and (options.background != 0 or options.mode is LabelingMode.LABELLED)


def _fill_masked_cells(grid: Array, options: LabelingOptions) -> tuple[Array, LabelingOptions]:
    """Replace masked cells with NaN or the background, or else with a sentinel that becomes the background."""
    fill_value = np.nan if grid.dtype.kind == "f" else cast_scalar(options.background, grid.dtype)
    if fill_value is not None:
        return np.asarray(np.ma.filled(grid, fill_value)), options
    widened = grid.astype(np.int64)
    sentinel = next(value for value in count(FIRST_SENTINEL, SENTINEL_STEP) if not (np.asarray(widened) == value).any())
    return np.asarray(np.ma.filled(widened, sentinel)), options.with_background(sentinel)
