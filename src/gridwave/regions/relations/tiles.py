"""Applies a function to the tiles of a grid: slabs of a NumPy array, or the chunks of a Dask array."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
lazy from dask.array.overlap import overlap
lazy from dask.base import compute
lazy from dask.delayed import delayed

from gridwave.core.arrays import Array, CellArray
from gridwave.core.neighbours import pad_periodic_axes
from gridwave.core.threads import get_thread_count, run_parallel, split_range
lazy from gridwave.core.chunked_arrays import to_dask_array

MIN_PARALLEL_CELLS = 2**19


def map_tiles[Result](
    function: Callable[..., Result],
    arrays: Sequence[CellArray],
    *,
    halo: int = 0,
    wrap: tuple[bool, ...] | None = None,
    workers: int | None,
) -> list[Result]:
    """Return `function(window, *tiles)` for windows that partition the non-empty `arrays`, which have one shape.

    If `halo` is 1, a tile extends one cell beyond its window on each side, except at a border that does not `wrap`.
    """
    if wrap is None:
        wrap = (False,) * arrays[0].ndim
    in_memory_arrays = [array for array in arrays if isinstance(array, np.ndarray)]
    if len(in_memory_arrays) == len(arrays):
        return _map_slabs(function, in_memory_arrays, halo, wrap, workers)
    return _map_chunks(function, arrays, halo, wrap, workers)


def _map_slabs[Result](
    function: Callable[..., Result], arrays: list[Array], halo: int, wrap: tuple[bool, ...], workers: int | None
) -> list[Result]:
    """Give each thread a slab across the axis of the largest stride."""
    shape, strides = arrays[0].shape, arrays[0].strides
    slab_axis = max(range(len(shape)), key=lambda axis: (shape[axis] > 1, abs(strides[axis])))
    thread_count = get_thread_count(workers) if arrays[0].size >= MIN_PARALLEL_CELLS else 1
    padded_arrays = [pad_periodic_axes(array, wrap) for array in arrays]
    padding = halo if wrap[slab_axis] else 0
    jobs = []
    for start, stop in split_range(shape[slab_axis], thread_count):
        window = tuple(slice(start, stop) if axis == slab_axis else slice(0, size) for axis, size in enumerate(shape))
        index = (slice(None),) * slab_axis + (slice(max(start + padding - halo, 0), stop + padding + halo),)
        jobs.append((window, *(array[index] for array in padded_arrays)))
    return run_parallel(function, jobs, thread_count)


def _map_chunks[Result](
    function: Callable[..., Result], arrays: Sequence[CellArray], halo: int, wrap: tuple[bool, ...], workers: int | None
) -> list[Result]:
    """Run one Dask task per chunk of the first chunked array."""
    chunks = to_dask_array(next(array for array in arrays if not isinstance(array, np.ndarray))).chunks
    boundaries = {axis: "periodic" if is_periodic else "none" for axis, is_periodic in enumerate(wrap)}
    tiles: list[Any] = []
    for array in arrays:
        chunked_array = to_dask_array(array, chunks).rechunk(chunks)
        if halo:
            chunked_array = overlap(chunked_array, halo, boundaries, allow_rechunk=False)
        tiles.append(chunked_array.to_delayed().flat)
    spans = [[slice(*bounds) for bounds in pairwise(accumulate(lengths, initial=0))] for lengths in chunks]
    tasks = map(delayed(function), product(*spans), *tiles)
    options = {} if workers is None else {"num_workers": workers}
    return list(compute(*tasks, **options))
