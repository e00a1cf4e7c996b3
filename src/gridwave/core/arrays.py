"""Conversion of user input to NumPy arrays, and helpers for dtypes, strides and shapes."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import zarr
lazy from dask.array import Array as DaskArray

from gridwave.core.errors import make_argument_error

type DType = np.dtype[Any]  # a dtype of any scalar type
Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
type Table = dict[str, Array]  # columns of equal length
type CellArray = Array | DaskArray  # a NumPy array, possibly masked, or a Dask array
type ZarrArray = zarr.Array[Any]
type ChunkedArray = DaskArray | ZarrArray

# Larger chunked arrays are loaded only by an explicit call of numpy.asarray.
MAX_IMPLICIT_LOAD_CELLS = 2**28
HUGE_PAGE_BYTES = 2**21


def get_chunked_array(grid: object) -> Any | None:
    """Return the Dask or Zarr array that `grid` is or wraps, or None. Neither library is imported."""
    if "xarray" in sys.modules and isinstance(grid, sys.modules["xarray"].DataArray) and grid.chunks:
        grid = grid.data
    for name in ("dask.array", "zarr"):
        if name in sys.modules and isinstance(grid, sys.modules[name].Array):
            return grid
    return None


def validate_dtype_and_ndim(dtype: DType, ndim: int, name: str = "the grid") -> None:
    """Raise `GridError` unless `dtype` is bool, integer or float and `ndim` is at least 1."""
    if dtype.kind not in "biuf":
        hint = " If it holds text, compare it first, as in `cells == '#'`." if dtype.kind in "SUT" else ""
        raise make_argument_error(name, f"must hold bool, integer or float cells, not {dtype}.{hint}")
    if ndim == 0:
        raise make_argument_error(name, "is a single value. Pass an array with at least one dimension.")


def to_array(grid: object, name: str = "the grid") -> Array:
    """Convert `grid` to a numeric NumPy array, without a copy where possible. A masked array stays masked."""
    if type(grid) is not np.ndarray:
        grid = _convert_to_ndarray(grid, name)
    if grid.dtype.kind not in "biuf" or not grid.ndim:
        validate_dtype_and_ndim(grid.dtype, grid.ndim, name)
    return grid


def _convert_to_ndarray(grid: object, name: str) -> Array:
    """Convert an array-like or load a chunked array, with specific errors for common non-array arguments."""
    if isinstance(grid, str | os.PathLike):
        raise make_argument_error(
            name, "is a file name or text, not an array. Load a file with gridwave.read, or text with gridwave.parse."
        )
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(grid):
        raise make_argument_error(name, "is a sparse array. Convert it to a dense array with its toarray method.")
    chunked_array = get_chunked_array(grid)
    if chunked_array is not None:
        cell_count = math.prod(chunked_array.shape)
        if cell_count > MAX_IMPLICIT_LOAD_CELLS:
            raise make_argument_error(
                name,
                f"is a chunked array of {cell_count:,} cells. This operation needs all of it in memory, and "
                f"loads at most {MAX_IMPLICIT_LOAD_CELLS:,} cells implicitly. Pass a slice, or load the array with "
                "numpy.asarray.",
            )
        grid = chunked_array.compute() if hasattr(chunked_array, "compute") else chunked_array[...]
    try:
        array = np.asanyarray(grid)
    except TypeError as error:
        raise make_argument_error(
            name,
            "cannot be converted to a NumPy array. If it is on a GPU, copy it to host memory first: "
            f"tensor.cpu() in PyTorch, array.get() in CuPy ({error})",
        ) from None
    except ValueError as error:
        raise make_argument_error(
            name, f"is not a rectangular array; give every row the same length ({error})"
        ) from None
    return array if is_masked(array) else np.asarray(array)


def is_masked(array: object) -> bool:
    # numpy.ma is slow to import, and no masked array exists until it has been imported.
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def to_bool_mask(cells: Array) -> Array:
    """Return the nonzero mask of one-byte `cells`. The uint8 view avoids NumPy's promotion of bool to int64."""
    mask: Array = cells.view(np.uint8) != 0
    return mask


def allocate_page_aligned(allocate: Callable[[int, DType], Array], shape: tuple[int, ...], dtype: DType) -> Array:
    """Call numpy.empty or numpy.zeros. A large array lies within whole huge pages, which avoids most page faults."""
    size, page_size = math.prod(shape), HUGE_PAGE_BYTES // dtype.itemsize
    if size < page_size:
        return allocate(size, dtype).reshape(shape)
    buffer = allocate((math.ceil(size / page_size) + 1) * page_size, dtype)
    start = -buffer.ctypes.data % HUGE_PAGE_BYTES // dtype.itemsize
    return buffer[start : start + size].reshape(shape)


def get_native_dtype(dtype: DType) -> DType:
    """Return the native-endian dtype in which kernels read `dtype`. The conversion is lossless."""
    return np.dtype(np.float32) if dtype.char == "e" else dtype.newbyteorder("=")


def get_type_code(dtype: DType) -> int:
    """Return the kernels' code for a native dtype: its item size, negated for floats."""
    return -dtype.itemsize if dtype.kind == "f" else dtype.itemsize


def get_memory_order(shape: tuple[int, ...], strides: tuple[int, ...], item_size: int) -> tuple[int, ...] | None:
    """Return the axes of length above 1 by decreasing stride, or None if no axis order is contiguous."""
    axes = sorted((axis for axis, size in enumerate(shape) if size > 1), key=lambda axis: -strides[axis])
    expected_stride = item_size
    for axis in reversed(axes):
        if strides[axis] != expected_stride:
            return None
        expected_stride *= shape[axis]
    return tuple(axes) if axes else (len(shape) - 1,)


def compute_row_major_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the strides of a C-contiguous array of `shape`, in cells."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def ravel_coordinates(coordinates: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """Return row-major flat indices. Unlike numpy.ravel_multi_index, this supports 64 dimensions."""
    return np.asarray(sum(map(np.multiply, coordinates, compute_row_major_strides(shape))))


def format_shape(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
