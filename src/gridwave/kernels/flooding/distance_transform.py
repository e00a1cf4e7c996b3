"""The exact Euclidean distance transform, computed separably, one axis at a time (Saito and Toriwaki, 1994).

A source is a cell where the mask is 0. column_scan.py gives the distance in cells to the nearest source in the same
column. Each further axis is a min-plus convolution of the squared distances with a parabola, one scan line at a time:
by window_search.py near dense sources, and by lower_envelope.py elsewhere. Distances are in units of the smallest
spacing until the last axis is complete.

A periodic line is cut at its lowest site, since no site beyond that one can be nearer.

With `labels`, each cell also receives the label of its nearest source. With `classes`, every cell is also a source for
the cells of other classes. The sites of other classes need not be excluded then: they are never lower than the nearest
class boundary on the line.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices
from cython.cimports.gridwave.kernels.flooding.constants import (
    LINE_BATCH_CELLS,
    LINE_PADDING_CELLS,
    WINDOW_RADIUS_STEP,
)
from cython.cimports.libc.math import INFINITY, sqrt, sqrtf
from cython.cimports.libc.stdint import int32_t
from cython.cimports.libc.string import memcpy
from numpy import empty, full, ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.flooding.lower_envelope import transform_by_envelope
from gridwave.kernels.flooding.scan_line import Real, ScanLine
from gridwave.kernels.flooding.window_search import pack_sites, search_window, should_search_window, unpack_batch

# The maximum radius of the window search, in cells. Up to it, the vectorised search is faster than the lower envelope.
MAX_WINDOW_RADIUS = 32

AxisPass = cython.struct(
    labels=cython.pointer[int32_t],
    classes=cython.pointer[int32_t],
    stride=Index,
    first_axis_weight=cython.double,
    scale=cython.double,
    is_periodic=cython.bint,
)


def transform_next_axis(
    out: ndarray,
    start: Index,
    stop: Index,
    *,
    labels: object,
    classes: object,
    size: Index,
    stride: Index,
    weight: cython.double,
    first_axis_weight: cython.double,
    max_squared_distance: cython.double,
    scale: cython.double,
    is_periodic: cython.bint,
    uses_window_search: cython.bint,
) -> None:
    """Extend the transform in `out` by one axis of `size` cells and `stride`, for its lines `start` to `stop`.

    `weight` is the squared spacing of this axis, and `first_axis_weight` that of axis 0, or 0 if `out` already holds
    squared distances. Results above `max_squared_distance` become infinity, with label 0. A nonzero `scale` marks the
    last axis: the output is then `sqrt(squared_distance) * scale` or, with `labels`, only the labels. With `labels`,
    `uses_window_search` requires integer weights of at most 100.
    """
    line = cython.declare(ScanLine)
    line.size, line.site_count = size, 2 * size if is_periodic else size
    line.weight, line.max_squared_distance = weight, max_squared_distance
    line.max_radius = MAX_WINDOW_RADIUS if uses_window_search else 0
    padding: Index = line.max_radius + LINE_PADDING_CELLS
    buffer_size: Index = line.site_count + 2 * padding
    value_buffer, site_buffer = full(2 * buffer_size, INFINITY, out.dtype), empty(buffer_size, "intp")
    line.site_values, line.minima = get_address(value_buffer[padding:]), get_address(value_buffer[buffer_size:])
    line.sites = cython.cast(Indices, get_address(site_buffer))
    line.site_labels = line.nearest_labels = cython.NULL
    if labels is not None:
        label_buffer, packed_buffer = empty(2 * buffer_size, "i4"), full(buffer_size, INFINITY)
        line.site_labels = cython.cast(cython.pointer[int32_t], get_address(label_buffer))
        line.nearest_labels = line.site_labels + buffer_size
        line.packed_values = cython.cast(cython.p_double, get_address(packed_buffer)) + padding
    axis_pass = AxisPass(
        cython.cast(cython.pointer[int32_t], get_optional_address(labels)),
        cython.cast(cython.pointer[int32_t], get_optional_address(classes)),
        stride,
        first_axis_weight,
        scale,
        is_periodic,
    )
    cells = get_address(out)
    is_float32: cython.bint = out.itemsize == 4
    with cython.nogil:
        if is_float32:
            _transform_lines(cython.cast(cython.p_float, cells), cython.address(line), axis_pass, start, stop)
        else:
            _transform_lines(cython.cast(cython.p_double, cells), cython.address(line), axis_pass, start, stop)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _transform_lines(
    cells: cython.pointer[Real], line: cython.pointer[ScanLine], axis_pass: AxisPass, start: Index, stop: Index
) -> cython.void:
    """Transform the lines from `start` to `stop` in place."""
    size, stride = line.size, axis_pass.stride
    values: cython.pointer[Real] = cython.cast("Real*", line.site_values)
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima)
    line_index: Index
    for line_index in range(start, stop):
        line_start = line_index // stride * stride * size + line_index % stride
        _read_line(cells, line, axis_pass, line_start)
        if axis_pass.is_periodic:
            _transform_periodic_line(values, line)
        else:
            _transform_interval(values, line, 0, size)
        if axis_pass.classes:
            _apply_class_boundaries(minima, axis_pass.classes + line_start, stride, line, axis_pass.is_periodic)
        _write_line(cells, line, axis_pass, line_start)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_line(
    cells: cython.pointer[Real], line: cython.pointer[ScanLine], axis_pass: AxisPass, line_start: Index
) -> cython.void:
    """Copy the squared distances and the labels of the line at `line_start` to the sites of `line`."""
    values: cython.pointer[Real] = cython.cast("Real*", line.site_values)
    weight: Real = axis_pass.first_axis_weight
    size, stride, site_labels = line.size, axis_pass.stride, line.site_labels
    i: Index
    for i in range(size):
        value = cells[line_start + i * stride]
        values[i] = value * value * weight if weight else value
    for i in range(size if site_labels else 0):
        site_labels[i] = axis_pass.labels[line_start + i * stride]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_line(
    cells: cython.pointer[Real], line: cython.pointer[ScanLine], axis_pass: AxisPass, line_start: Index
) -> cython.void:
    """Copy the results of `line` to the line at `line_start`, as `transform_next_axis` describes."""
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima)
    limit: Real = line.max_squared_distance
    scale: Real = axis_pass.scale
    infinity: Real = INFINITY
    size, stride, nearest_labels = line.size, axis_pass.stride, line.nearest_labels
    i: Index
    if not scale:
        for i in range(size):
            cells[line_start + i * stride] = minima[i] if minima[i] <= limit else infinity
        for i in range(size if nearest_labels else 0):
            axis_pass.labels[line_start + i * stride] = nearest_labels[i]
    elif nearest_labels:
        for i in range(size):
            label = nearest_labels[i]
            axis_pass.labels[line_start + i] = label if minima[i] <= limit else 0
    else:
        for i in range(size):
            squared_distance: Real = minima[i] if minima[i] <= limit else infinity
            if Real is cython.float:
                cells[line_start + i] = sqrtf(squared_distance) * scale
            else:
                cells[line_start + i] = sqrt(squared_distance) * scale


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _transform_periodic_line(values: cython.pointer[Real], line: cython.pointer[ScanLine]) -> cython.void:
    """Append a second period of sites, and transform the period that starts at the lowest site."""
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima)
    size = line.size
    min_value: Real = values[0]
    lowest_site: Index = 0
    i: Index
    for i in range(size):
        if values[i] < min_value:
            min_value, lowest_site = values[i], i
            if not min_value:
                break
    memcpy(values + size, values, size * cython.sizeof(minima[0]))
    if line.site_labels:
        memcpy(line.site_labels + size, line.site_labels, size * cython.sizeof(int32_t))
    _transform_interval(values, line, lowest_site, lowest_site + size)
    memcpy(minima, minima + size, lowest_site * cython.sizeof(minima[0]))
    if line.site_labels:
        memcpy(line.nearest_labels, line.nearest_labels + size, lowest_site * cython.sizeof(int32_t))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _transform_interval(
    values: cython.pointer[Real], line: cython.pointer[ScanLine], start: Index, stop: Index
) -> cython.void:
    """Compute the cells from `start` to `stop`, whose nearest sites are from `start` to `stop` inclusive.

    The window search resolves what batches it can, and lower envelopes fill the gaps. The nearest site is monotonic
    along the line, so a gap needs no site beyond the windows of the batches next to it.
    """
    batch_buffer = cython.declare(cython.double[LINE_BATCH_CELLS])
    batch_minima: cython.pointer[Real] = cython.cast("Real*", batch_buffer)
    minima: cython.pointer[Real] = cython.cast("Real*", line.minima)
    reach: Index = line.max_radius + WINDOW_RADIUS_STEP + 1
    site_stop = min(stop + 1, line.site_count)
    packed_stop: Index = 0
    gap_start = start
    batch_index: Index
    for batch_index in range((stop - start + LINE_BATCH_CELLS - 1) // LINE_BATCH_CELLS):
        batch_start: Index = start + batch_index * LINE_BATCH_CELLS
        if not should_search_window(values + batch_start, line, stop - batch_start):
            continue
        if line.site_labels:
            packed_start = max(packed_stop, batch_start - reach)
            packed_stop = min(batch_start + LINE_BATCH_CELLS + reach, line.site_count)
            pack_sites(values, line, packed_start, packed_stop)
            packed_batch: cython.p_double = line.packed_values + batch_start
            if not search_window[cython.double](packed_batch, line, stop - batch_start, batch_buffer):
                continue
        elif not search_window(values + batch_start, line, stop - batch_start, batch_minima):
            continue
        if gap_start < batch_start:
            transform_by_envelope(
                values, line, max(gap_start - reach, start), min(batch_start + reach, site_stop), gap_start, batch_start
            )
        if line.site_labels:
            unpack_batch(batch_buffer, minima + batch_start, line.nearest_labels + batch_start)
        else:
            memcpy(minima + batch_start, batch_minima, LINE_BATCH_CELLS * cython.sizeof(minima[0]))
        gap_start = batch_start + LINE_BATCH_CELLS
    if gap_start < stop:
        transform_by_envelope(values, line, max(gap_start - reach, start), site_stop, gap_start, stop)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _apply_class_boundaries(
    minima: cython.pointer[Real],
    classes: cython.pointer[int32_t],
    stride: Index,
    line: cython.pointer[ScanLine],
    is_periodic: cython.bint,
) -> cython.void:
    """Lower each of `minima` to the squared distance to the nearest cell of another class on the line."""
    size, run_starts = line.size, line.sites
    boundary_count: Index = 0
    previous_class = classes[(size - 1) * stride if is_periodic else 0]
    i: Index
    for i in range(size):
        run_starts[boundary_count] = i
        boundary_count += classes[i * stride] != previous_class
        previous_class = classes[i * stride]
    for i in range(boundary_count):
        start = run_starts[i]
        previous_start: Index = run_starts[i - 1] if i else 0
        stop: Index = run_starts[i + 1] if i + 1 < boundary_count else size
        _apply_boundary_parabola(minima + start, 1, 1, stop - start, line.weight)
        _apply_boundary_parabola(minima + start - 1, -1, 1, start - previous_start, line.weight)
    if is_periodic and boundary_count:  # one run continues across the ends of the line
        head_length, tail_length = run_starts[0], size - run_starts[boundary_count - 1]
        _apply_boundary_parabola(minima, 1, tail_length + 1, head_length, line.weight)
        _apply_boundary_parabola(minima + size - 1, -1, head_length + 1, tail_length, line.weight)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_boundary_parabola(
    minima: cython.pointer[Real], direction: Index, offset: cython.double, cell_count: Index, weight: cython.double
) -> cython.void:
    """Lower up to `cell_count` of `minima`, in `direction`, to the parabola of a source `offset` cells before them.

    Parabolas of equal curvature cross at most once, so beyond the first cell that is lower, all cells are.
    """
    i: Index
    for i in range(cell_count):
        squared_distance: Real = weight * (offset * offset)
        if minima[i * direction] < squared_distance:
            break
        minima[i * direction] = squared_distance
        offset += 1
