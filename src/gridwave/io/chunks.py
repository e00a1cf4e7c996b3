"""Rasters as Dask arrays, and chunked reading and writing of NPY files."""

import os
from itertools import compress
from typing import cast

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError, require_extra
from gridwave.core.raster import Raster
from gridwave.io.reading import FilePath

with require_extra("dask", "Working in chunks"):
    import dask.array as da

    from gridwave.core.chunked_arrays import to_dask_array


def to_chunked_array(grid: Raster, chunks: tuple[int, ...] | None, cells: Array | None = None) -> da.Array:
    """Return the values of `grid` as a Dask array that reads its file, or wrap `cells`, an array of the same shape.

    `chunks` has one size per axis of the raster, one per axis of its file, or a single size for all axes.
    """
    source = grid.source
    is_retained = [isinstance(index, slice) for index in source.window]
    chunk_shape = _normalize_chunk_shape(chunks, is_retained, len(grid.shape)) if chunks else None
    if cells is not None:
        return to_dask_array(cells, chunk_shape)
    if chunk_shape is not None:
        sizes = iter(chunk_shape)
        chunk_shape = tuple(next(sizes) if retained else 1 for retained in is_retained)
    assert source.open_chunked is not None
    return cast("da.Array", source.open_chunked(chunk_shape)[source.window])


def _normalize_chunk_shape(chunks: tuple[int, ...], is_retained: list[bool], ndim: int) -> tuple[int, ...]:
    """Return one chunk size per axis of the raster. `is_retained` has an entry per axis of its file."""
    if len(chunks) == len(is_retained):
        chunks = tuple(compress(chunks, is_retained))
    if len(chunks) not in (1, ndim):
        raise GridError(f"`chunks` needs one size, or one for each of the {ndim} axes.", parameter="chunks")
    return chunks * ndim if len(chunks) == 1 else chunks


def open_npy(path: FilePath, chunk_shape: tuple[int, ...] | None) -> da.Array:
    """Return a Dask array that reads an NPY file chunk by chunk."""
    return to_dask_array(_MemoryMappedNpy(path), chunk_shape)


class _MemoryMappedNpy:
    """An NPY file that is mapped on each access, so that tasks can be pickled and resident pages are released."""

    def __init__(self, path: FilePath) -> None:
        self._path = os.path.abspath(path)
        array = np.load(path, mmap_mode="r")
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, window: tuple[int | slice, ...]) -> Array:
        return np.array(np.load(self._path, mmap_mode="r")[window], subok=False)

    def __setitem__(self, window: tuple[int | slice, ...], values: Array) -> None:
        np.load(self._path, mmap_mode="r+")[window] = values


def store_npy(values: da.Array, path: FilePath) -> None:
    """Write a Dask array to a new NPY file chunk by chunk."""
    np.lib.format.open_memmap(path, "w+", values.dtype, values.shape)
    if hasattr(os, "posix_fallocate"):
        # Preallocation turns a full disk into an OSError, instead of a SIGBUS during a memory-mapped write.
        with open(path, "r+b") as stream:
            os.posix_fallocate(stream.fileno(), 0, os.path.getsize(path))
    da.store(values, _MemoryMappedNpy(path), lock=False)  # type: ignore[arg-type]
