"""Percentiles of an intensity image per region: a counting sort of the spans by label, then quickselect."""

import cython
from cython.cimports.gridwave.kernels.common.machine import BLOCK_CELLS, BlockIndices, Bytes, Index, Int64s, Word
from cython.cimports.libc.math import INFINITY, NAN
from cython.cimports.libc.stdint import int16_t
from cython.cimports.libc.string import memcpy
from numpy import ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.properties.intensity import Intensity
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans, decode_spans

# Knuth's linear congruential generator. Random pivots make the expected time linear for any order of the values.
PIVOT_MULTIPLIER = cython.declare(Word, 6364136223846793005)
PIVOT_INCREMENT = cython.declare(Word, 1442695040888963407)

# Ascending fractions from 0 to 1, and the result, which has one row of `count` percentiles per region.
PercentileQuery = cython.struct(fractions=cython.p_double, count=Index, out=cython.p_double)


def group_values_by_label(runs: RunTable, image: ndarray, write_offsets: ndarray, out: ndarray) -> None:
    """Copy the foreground of `image`, which has the memory layout of `runs`, to `out`, grouped by label.

    `write_offsets[label - 1]` is the index in `out` at which a region begins, and is advanced to its end.
    """
    source, destination = cython.cast(Bytes, get_address(image)), cython.cast(Bytes, get_address(out))
    write_offset = cython.cast(Int64s, get_address(write_offsets)) - 1
    item_size: Index = image.itemsize
    spans = cython.declare(Spans)
    block_index: Index
    i: Index
    with cython.nogil:
        for block_index in range((runs.size + BLOCK_CELLS - 1) // BLOCK_CELLS):
            decode_spans(runs, block_index * BLOCK_CELLS, cython.address(spans))
            for i in range(spans.count):
                cell_count: Index = spans.last_cells[i] - spans.first_cells[i] + 1
                memcpy(
                    destination + write_offset[spans.labels[i]] * item_size,
                    source + (block_index * BLOCK_CELLS + spans.first_cells[i]) * item_size,
                    cell_count * item_size,
                )
                write_offset[spans.labels[i]] += cell_count


def select_percentiles(
    values: ndarray, starts: ndarray, stops: ndarray, fractions: ndarray, out: ndarray, first: Index, last: Index
) -> None:
    """Write to `out[k]` the quantiles of `values[starts[k] : stops[k]]`, for `k` from `first` to before `last`.

    `fractions` must ascend. NaN is ignored, and `values` is overwritten.
    """
    query = PercentileQuery(
        cython.cast(cython.p_double, get_address(fractions)),
        len(fractions),
        cython.cast(cython.p_double, get_address(out)),
    )
    items = get_address(values)
    start, stop = cython.cast(Int64s, get_address(starts)), cython.cast(Int64s, get_address(stops))
    type_code: cython.char = ord(values.dtype.char)
    k: Index
    with cython.nogil:
        for k in range(first, last):
            count: Index = stop[k] - start[k]
            if type_code == ord("B"):
                _select_region_percentiles(cython.cast(Bytes, items) + start[k], count, query, k)
            elif type_code == ord("H"):
                _select_region_percentiles(cython.cast(BlockIndices, items) + start[k], count, query, k)
            elif type_code == ord("h"):
                _select_region_percentiles(cython.cast(cython.pointer[int16_t], items) + start[k], count, query, k)
            elif type_code == ord("f"):
                _select_region_percentiles(cython.cast(cython.p_float, items) + start[k], count, query, k)
            else:
                _select_region_percentiles(cython.cast(cython.p_double, items) + start[k], count, query, k)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _select_region_percentiles(
    values: cython.pointer[Intensity], count: Index, query: PercentileQuery, region_index: Index
) -> cython.void:
    """Write the percentiles of one region. Each selection continues in the values above the previous rank."""
    i: Index
    if Intensity is cython.float or Intensity is cython.double:
        valid_count: Index = 0
        for i in range(count):
            value: Intensity = values[i]
            values[valid_count] = value
            valid_count += value == value
        count = valid_count
    out = query.out + region_index * query.count
    rank: Index = 0
    k: Index
    for k in range(query.count):
        if not count:
            out[k] = NAN
            continue
        position: cython.double = (count - 1) * query.fractions[k]
        previous_rank, rank = rank, cython.cast(Index, position)
        upper_bound_index: Index = _select_rank(values, previous_rank, count, rank)
        out[k] = values[rank]
        if position > rank:
            successor: Intensity = values[rank + 1]
            for i in range(rank + 2, min(upper_bound_index + 1, count)):
                successor = min(successor, values[i])
            out[k] = _interpolate_linearly(values[rank], successor, position - rank)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _interpolate_linearly(low: cython.double, high: cython.double, weight: cython.double) -> cython.double:
    """Interpolate from the nearer end, which rounds as `numpy.percentile` does."""
    difference = high - low
    if not difference < INFINITY:
        return low * (1 - weight) + high * weight
    return low + difference * weight if weight < 0.5 else high - difference * (1 - weight)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _select_rank(values: cython.pointer[Intensity], start: Index, stop: Index, rank: Index) -> Index:
    """Partition `values[start:stop]` around `rank`. Return an index at or before which the value of `rank + 1` lies."""
    state: Word = stop
    while stop - start > 1:
        state = state * PIVOT_MULTIPLIER + PIVOT_INCREMENT
        # The pivot is the median of three values, which 20 bits of the state each select.
        length: Word = stop - start
        a: Index = start + ((state >> 44) * length >> 20)
        b: Index = start + ((state >> 24 & 0xFFFFF) * length >> 20)
        c: Index = start + ((state >> 4 & 0xFFFFF) * length >> 20)
        pivot_index: Index = b if (values[a] < values[b]) == (values[b] < values[c]) else c
        pivot_index = a if (values[b] < values[a]) == (values[a] < values[c]) else pivot_index
        pivot: Intensity = values[pivot_index]
        values[pivot_index], values[stop - 1] = values[stop - 1], pivot
        boundary: Index = _partition_values(values, start, stop - 1, pivot, False)
        values[stop - 1], values[boundary] = values[boundary], pivot
        if rank < boundary:
            stop = boundary
        elif rank == boundary:
            break
        elif boundary > start:
            start = boundary + 1
        else:  # the pivot is the minimum, so its duplicates are skipped together
            start = _partition_values(values, start + 1, stop, pivot, True)
            if rank < start:
                break
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _partition_values(
    values: cython.pointer[Intensity], start: Index, stop: Index, pivot: Intensity, includes_equal: cython.bint
) -> Index:
    """Move the values below `pivot` to the front and return their end, by Lomuto's scheme without branches."""
    boundary: Index = start
    i: Index
    for i in range(start, stop):
        value: Intensity = values[i]
        values[i], values[boundary] = values[boundary], value
        boundary += value <= pivot if includes_equal else value < pivot
    return boundary
