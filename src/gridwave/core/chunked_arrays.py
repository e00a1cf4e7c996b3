"""Conversion between Dask arrays and chunked stores."""

import math
import os
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol

import dask.array as da
from dask.array.core import normalize_chunks
lazy import zarr

from gridwave.core.arrays import Array, DType, ZarrArray
from gridwave.core.errors import GridError

# This amortizes Dask's per-task overhead, and limits a chunk of int32 labels to 64 MB.
TARGET_CHUNK_CELL_COUNT = 2**24

type ChunkSizes = tuple[int | tuple[int, ...], ...]  # per axis, one size or the size of each chunk
type Window = tuple[int | slice, ...]


class ArraySource(Protocol):
    """An array that Dask can read by slicing."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> DType: ...


def to_dask_array(array: ArraySource, chunks: ChunkSizes | None = None) -> da.Array:
    """Return a Dask array without empty chunks. Other arrays get `chunks`, or multiples of their stored chunks."""
    if not isinstance(array, da.Array):
        if chunks is None:
            stored_chunks = getattr(array, "chunks", None)
            limit = max(TARGET_CHUNK_CELL_COUNT, math.prod(stored_chunks or ())) * array.dtype.itemsize
            chunks = normalize_chunks("auto", array.shape, limit, array.dtype, previous_chunks=stored_chunks)
        chunked_array: da.Array = da.from_array(_wrap_local_store(array), chunks, name=False, asarray=False)
        return chunked_array
    if any(math.isnan(size) for size in array.shape):
        raise GridError("the Dask array's chunk sizes are unknown; call its compute_chunk_sizes() first.")
    rechunked_array: da.Array = array.rechunk(tuple(tuple(filter(None, sizes)) or (0,) for sizes in array.chunks))
    return rechunked_array


def store_chunks(array: da.Array, target: ZarrArray, **options: Any) -> None:
    """Write to a Zarr array. `options` are passed to the Dask scheduler.

    No two tasks may share a stored chunk, or one would overwrite the other's cells.
    """
    stored_chunks = target.shards or target.chunks
    ends = [list(accumulate(sizes))[:-1] for sizes in array.chunks]
    if any(end % size for axis_ends, size in zip(ends, stored_chunks, strict=True) for end in axis_ends):
        array = array.rechunk(to_dask_array(target).chunks if target.shards is None else stored_chunks)
    da.store(array, _wrap_local_store(target), lock=False, **options)


def _wrap_local_store(array: Any) -> Any:
    """Wrap a Zarr array that is stored in a directory. Return any other array unchanged."""
    return _LocalZarrArray(array) if hasattr(getattr(array, "store", None), "root") else array


class _LocalZarrArray:
    """Reopens a Zarr directory on each worker and fails if it is absent, since Zarr reads absent chunks as empty."""

    def __init__(self, array: Any) -> None:
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self._directory, self._read_only = os.path.abspath(array.store.root / array.path), array.read_only

    @cached_property
    def _array(self) -> ZarrArray:
        if not os.path.isdir(self._directory):
            raise GridError(f"a worker cannot find {self._directory}. Make it available at that path on every worker.")
        return zarr.open_array(self._directory, mode="r" if self._read_only else "r+")

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_array"}

    def __getitem__(self, window: Window) -> object:
        return self._array[window]

    def __setitem__(self, window: Window, cells: Array) -> None:
        self._array[window] = cells
