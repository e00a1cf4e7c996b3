"""Orders regions by the row-major index of their first cell, for grids with another memory order.

A cell's key is its row-major index. The first cell of a run has the run's minimum key. Keys are ranked with a bitmap
and a table of cumulative bit counts (Jacobson, 1989), so they are never sorted.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    ONE,
    BlockIndexBuffer,
    Index,
    Int64s,
    PerAxis,
    Run,
    RunArray,
    Words,
    popcount,
)
from cython.cimports.libc.stdint import INT64_MAX
from cython.cimports.libc.string import memset

from gridwave.kernels.common.bits import decode_bitset, get_bit_rank
from gridwave.kernels.common.memory import allocate_buffer, get_address
from gridwave.kernels.regions.runs import RunTable

# key = sum over the axes of (flat index // stride) * coefficient
KeyTransform = cython.struct(inverse_strides=cython.double[64], coefficients=PerAxis)


def find_min_keys(
    runs: RunTable, row_major_strides: tuple[int, ...], region_count: Index, out: object, start: Index, stop: Index
) -> None:
    """Write each region's minimum key within a strip to `out[label - 1]`, or INT64_MAX if it has no run there."""
    keys = cython.cast(Int64s, get_address(out))
    transform = cython.declare(KeyTransform)
    i: Index
    for i in range(runs.ndim):
        transform.inverse_strides[i] = 1.0 / runs.strides[i]
        transform.coefficients[i] = row_major_strides[i] - (
            runs.shape[i + 1] * row_major_strides[i + 1] if i + 1 < runs.ndim else 0
        )
    with cython.nogil:
        for i in range(region_count):
            keys[i] = INT64_MAX
        while start < stop:
            if runs.ndim == 2:  # a constant ndim lets the compiler unroll the loop over axes
                _update_min_keys(runs, 2, cython.address(transform), start, keys - 1)
            elif runs.ndim == 3:
                _update_min_keys(runs, 3, cython.address(transform), start, keys - 1)
            else:
                _update_min_keys(runs, runs.ndim, cython.address(transform), start, keys - 1)
            start += BLOCK_CELLS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _update_min_keys(
    runs: RunTable, ndim: Index, transform: cython.pointer[KeyTransform], block_start: Index, keys: Int64s
) -> cython.void:
    """Reduce `keys[label]` to the minimum key of the region's runs that start in one block."""
    start_offsets = cython.declare(BlockIndexBuffer)
    labels = runs.labels + runs.word_ranks[block_start // 64] + 1
    i: Index
    axis: Index
    for i in range(
        decode_bitset(
            runs.run_starts + block_start // 64, (min(BLOCK_CELLS, runs.size - block_start) + 63) // 64, start_offsets
        )
    ):
        cell = block_start + start_offsets[i]
        key = cell * transform.coefficients[ndim - 1]
        for axis in range(ndim - 1):
            key += cython.cast(Index, (cell + 0.5) * transform.inverse_strides[axis]) * transform.coefficients[axis]
        keys[labels[i]] = min(keys[labels[i]], key)


def rank_keys(keys: object, key_count: Index, key_limit: Index, out: object) -> None:
    """Write to `out` the rank, from 1, of each of `key_count` distinct keys below `key_limit`."""
    key_values, ranks = cython.cast(Int64s, get_address(keys)), cython.cast(RunArray, get_address(out))
    word_count = key_limit // 64 + 1
    buffer = allocate_buffer(12 * word_count)
    key_bitmap = cython.cast(Words, get_address(buffer))
    word_ranks = cython.cast(RunArray, key_bitmap + word_count)
    bit_count: Index = 0
    i: Index
    with cython.nogil:
        memset(key_bitmap, 0, 8 * word_count)
        for i in range(key_count):
            key_bitmap[key_values[i] >> 6] |= ONE << (key_values[i] & 63)
        for i in range(word_count):
            word_ranks[i] = cython.cast(Run, bit_count)
            bit_count += popcount(key_bitmap[i])
        for i in range(key_count):
            ranks[i] = get_bit_rank(word_ranks, key_bitmap, key_values[i])
