"""The lower envelope of the parabolas of one scan line, by divide and conquer, so that every loop vectorises.

The nearest site never moves backward along the line. It is found for the first cell of each batch, by bisection over
the batches. A batch then needs only the sites between its own and that of the next batch. Ties go to the lower label.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ONE,
    Byte,
    Index,
    Word,
    count_trailing_zeros,
    find_highest_bit,
    pack_32_flags,
)
from cython.cimports.gridwave.kernels.flooding.constants import LINE_BATCH_CELLS
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import INT32_MAX, INT64_MAX, int32_t, int64_t
from cython.cimports.libc.string import memcpy

from gridwave.kernels.flooding.scan_line import Real, ScanLine


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def transform_by_envelope(
    values: cython.pointer[Real],
    line: cython.pointer[ScanLine],
    site_start: Index,
    site_stop: Index,
    start: Index,
    stop: Index,
) -> cython.void:
    """Write the envelope of the sites from `site_start` to `site_stop` for the cells from `start` to `stop`.

    Both ranges are rounded up to whole batches.
    """
    batch_count: Index = (stop - start + LINE_BATCH_CELLS - 1) // LINE_BATCH_CELLS
    sites = line.sites  # the nearest site of the first cell of each batch
    batch: Index
    sites[0] = _find_nearest_site(values, line, site_start, site_stop - 1, start)
    sites[batch_count] = _find_nearest_site(
        values, line, sites[0], site_stop - 1, start + batch_count * LINE_BATCH_CELLS
    )
    step: Index = ONE << find_highest_bit(batch_count)
    while step:
        batch = step
        while batch < batch_count:
            first_site, last_site = sites[batch - step], sites[min(batch + step, batch_count)]
            sites[batch] = _find_nearest_site(values, line, first_site, last_site, start + batch * LINE_BATCH_CELLS)
            batch += 2 * step
        step //= 2
    for batch in range(batch_count):
        _write_batch(values, line, sites[batch], sites[batch + 1], start + batch * LINE_BATCH_CELLS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_parabola(value: Real, weight: Real, first_offset: Real, index: Index) -> Real:
    """Return the squared distance through a site of `value`, at `first_offset + index` cells from it."""
    offset: Real = first_offset + cython.cast(cython.int, index)
    return value + weight * (offset * offset)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _select_sites(values: cython.pointer[Real], weight: Real, first_site: Index, cell: Index, max_value: Real) -> Word:
    """Return a bit for each site of the batch at `first_site`, set if its parabola is at most `max_value` at `cell`."""
    flags = cython.declare(Byte[LINE_BATCH_CELLS])
    first_offset: Real = first_site - cell
    i: Index
    for i in range(LINE_BATCH_CELLS):
        value: Real = _evaluate_parabola(values[first_site + i], weight, first_offset, i)
        flags[i] = -cython.cast(cython.int, value <= max_value)
    return pack_32_flags(flags)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_nearest_site(
    values: cython.pointer[Real], line: cython.pointer[ScanLine], first_site: Index, last_site: Index, cell: Index
) -> Index:
    """Return the first site from `first_site` to `last_site` whose parabola is lowest at `cell`."""
    if first_site == last_site:
        return first_site
    weight: Real = line.weight
    min_value: Real = INFINITY
    best_start = first_site
    start = first_site
    while start <= last_site:
        value: Real = _compute_batch_minimum(values, weight, start, cell)
        best_start, min_value = start if value < min_value else best_start, min(min_value, value)
        start += LINE_BATCH_CELLS
    return min(best_start + count_trailing_zeros(_select_sites(values, weight, best_start, cell, min_value)), last_site)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_batch_minimum(values: cython.pointer[Real], weight: Real, first_site: Index, cell: Index) -> Real:
    """Return the minimum at `cell` of the parabolas of the batch at `first_site`.

    Non-negative floats have the order of their bit patterns, and only the minimum of integers vectorises.
    """
    first_offset: Real = first_site - cell
    min_bits_32: int32_t = INT32_MAX
    min_bits_64: int64_t = INT64_MAX
    bits_32: int32_t = 0
    bits_64: int64_t = 0
    value: Real = 0
    i: Index
    for i in range(LINE_BATCH_CELLS):
        value = _evaluate_parabola(values[first_site + i], weight, first_offset, i)
        if Real is cython.float:
            memcpy(cython.address(bits_32), cython.address(value), 4)
            min_bits_32 = min(min_bits_32, bits_32)
        else:
            memcpy(cython.address(bits_64), cython.address(value), 8)
            min_bits_64 = min(min_bits_64, bits_64)
    if Real is cython.float:
        memcpy(cython.address(value), cython.address(min_bits_32), 4)
    else:
        memcpy(cython.address(value), cython.address(min_bits_64), 8)
    return value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_batch(
    values: cython.pointer[Real], line: cython.pointer[ScanLine], first_site: Index, last_site: Index, start: Index
) -> cython.void:
    """Write the envelope of the sites from `first_site` to `last_site` for the batch of cells at `start`.

    A site in between is lowest somewhere only if it is not above both of those at the cell where they cross.
    """
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima) + start
    labels, site_labels = line.nearest_labels + start, line.site_labels
    weight: Real = line.weight
    first_value, last_value = values[first_site], values[last_site]
    first_offset: Real = start - first_site
    last_offset: Real = start - last_site
    i: Index
    for i in range(LINE_BATCH_CELLS):
        minima[i] = _evaluate_parabola(first_value, weight, first_offset, i)
    if site_labels:
        first_label = site_labels[first_site]
        for i in range(LINE_BATCH_CELLS):
            labels[i] = first_label
    if first_site == last_site:
        return
    difference: Real = _evaluate_parabola(last_value, weight, last_offset, 0) - minima[0]
    position: Real = difference / (2 * weight * (last_site - first_site)) + 0.5  # NaN if there is no finite site
    crossing = cython.cast(Index, min(position, LINE_BATCH_CELLS) if position > 0 else 0)
    max_value: Real = max(
        _evaluate_parabola(first_value, weight, first_offset, crossing),
        _evaluate_parabola(last_value, weight, last_offset, crossing),
    )
    batch_start = first_site + 1
    while batch_start <= last_site:
        bits = _select_sites(values, weight, batch_start, start + crossing, max_value)
        bits &= (ONE << min(last_site + 1 - batch_start, LINE_BATCH_CELLS)) - 1
        while bits:
            _add_parabola(values, line, batch_start + count_trailing_zeros(bits), start)
            bits &= bits - 1
        batch_start += LINE_BATCH_CELLS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_parabola(
    values: cython.pointer[Real], line: cython.pointer[ScanLine], site: Index, start: Index
) -> cython.void:
    """Lower the batch of cells at `start` to the parabola of `site`."""
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima) + start
    labels, site_value = line.nearest_labels + start, values[site]
    weight: Real = line.weight
    first_offset: Real = start - site
    value: Real
    i: Index
    if line.site_labels:
        label = line.site_labels[site]
        for i in range(LINE_BATCH_CELLS):
            value = _evaluate_parabola(site_value, weight, first_offset, i)
            is_nearer: int32_t = (value < minima[i]) | ((value == minima[i]) & (label < labels[i]))
            labels[i] ^= (labels[i] ^ label) & -is_nearer  # a conditional store would not vectorise
            minima[i] = min(minima[i], value)
    else:
        for i in range(LINE_BATCH_CELLS):
            minima[i] = min(minima[i], _evaluate_parabola(site_value, weight, first_offset, i))
