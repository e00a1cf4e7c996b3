"""The minimum of the parabolas over a growing window, for a batch of cells at a time. It is fast near dense sources.

With labels, each site is packed into one float64, `squared_distance + (label + 2**31) / 2**32`, so that one minimum
selects the distance and breaks ties by label. This requires integer squared distances below 2**20.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ONE, Index, Word
from cython.cimports.gridwave.kernels.flooding.constants import (
    LINE_BATCH_CELLS,
    MIN_NEAR_SITES_PER_BATCH,
    SHORT_WINDOW_RADIUS,
    WINDOW_RADIUS_STEP,
)
from cython.cimports.libc.stdint import int32_t

from gridwave.kernels.common.bits import reinterpret_as_double, reinterpret_as_int64
from gridwave.kernels.flooding.scan_line import Real, ScanLine


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def should_search_window(batch: cython.pointer[Real], line: cython.pointer[ScanLine], cell_count: Index) -> cython.bint:
    """Return whether the window search is likely to beat the lower envelope on `cell_count` cells of `batch`."""
    if not line.max_radius:
        return False
    if line.max_squared_distance <= line.weight * SHORT_WINDOW_RADIUS * SHORT_WINDOW_RADIUS:
        return True
    max_near_value: Real = line.weight * line.max_radius * line.max_radius / 2
    near_site_count: Index = LINE_BATCH_CELLS - _count_values_above(batch, max_near_value)
    return near_site_count * LINE_BATCH_CELLS >= MIN_NEAR_SITES_PER_BATCH * min(cell_count, LINE_BATCH_CELLS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_window(
    batch: cython.pointer[Real], line: cython.pointer[ScanLine], cell_count: Index, out: cython.pointer[Real]
) -> cython.bint:
    """Write the minima of the first `cell_count` cells of `batch` to `out`, unless that needs too large a radius.

    Return whether they were written.
    """
    batch_buffer = cython.declare(Word[LINE_BATCH_CELLS])  # Cython has no arrays of a fused type
    minima: cython.pointer[Real] = cython.cast("Real*", batch_buffer)
    offset_cost: Real = line.weight
    radius: Index = 1
    i: Index
    k: Index
    for i in range(LINE_BATCH_CELLS):
        minima[i] = batch[i]
    for i in range(cell_count, LINE_BATCH_CELLS):
        minima[i] = 0
    while offset_cost <= line.max_squared_distance and _count_values_above(minima, offset_cost):
        if radius > line.max_radius:
            return False
        for k in range(radius, radius + WINDOW_RADIUS_STEP):
            left, right = batch - k, batch + k
            for i in range(LINE_BATCH_CELLS):
                minima[i] = min(minima[i], min(left[i], right[i]) + offset_cost)
            offset_cost = line.weight * ((k + 1) * (k + 1))
        radius += WINDOW_RADIUS_STEP
    for i in range(LINE_BATCH_CELLS):
        out[i] = minima[i]
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_values_above(batch: cython.pointer[Real], bound: Real) -> cython.int:
    count: cython.int = 0
    i: Index
    for i in range(LINE_BATCH_CELLS):
        count += batch[i] > bound
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pack_sites(values: cython.pointer[Real], line: cython.pointer[ScanLine], start: Index, stop: Index) -> cython.void:
    """Fill `line.packed_values` for the sites from `start` to `stop`."""
    packed_values, labels = line.packed_values, line.site_labels
    i: Index
    for i in range(start, stop):
        packed_values[i] = values[i] + (labels[i] + 2.0**31) * 2.0**-32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def unpack_batch(batch: cython.p_double, minima: cython.pointer[Real], labels: cython.pointer[int32_t]) -> cython.void:
    """Split the packed values of `batch` into squared distances and labels."""
    i: Index
    for i in range(LINE_BATCH_CELLS):
        bits = reinterpret_as_int64(batch[i] + 2.0**20)  # aligns the label with the low 32 bits
        labels[i] = cython.cast(int32_t, bits - (ONE << 31))
        minima[i] = reinterpret_as_double(bits >> 32 << 32) - 2.0**20
