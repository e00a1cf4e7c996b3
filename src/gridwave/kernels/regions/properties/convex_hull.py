"""Convex hulls of 2D regions by Andrew's monotone chain, and their Feret diameters by rotating calipers.

A hull depends only on the region's row extents: the first and the last cell of each of its rows.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import BLOCK_CELLS, Index, Int64s
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.stdint import int64_t
from numpy import empty, full, ndarray, zeros

from gridwave.kernels.common.memory import allocate_buffer, get_address
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans, decode_spans

RowExtent = cython.struct(row=int64_t, start=int64_t, stop=int64_t)
HullVertex = cython.struct(row=int64_t, column=int64_t)


def group_row_extents(runs: RunTable, label_count: Index) -> tuple[ndarray, ndarray]:
    """Return `offsets` and `extents`. Label `k` has the (row, start, stop) `extents[offsets[k - 1] : offsets[k]]`."""
    counts = zeros(label_count + 1, "i8")
    _scan_row_extents(runs, counts, cython.NULL)
    offsets = counts.cumsum()
    extents = empty((offsets[label_count], 3), "i8")
    _scan_row_extents(runs, offsets - counts, cython.cast(cython.pointer[RowExtent], get_address(extents)))
    return offsets, extents


@cython.cfunc
def _scan_row_extents(runs: RunTable, cursor_array: object, extents: cython.pointer[RowExtent]) -> cython.void:
    """Advance `cursor_array[label]` once per row of a region, and write its extents there unless `extents` is NULL."""
    last_row_array = full(len(cursor_array), -1, "i8")
    cursors, last_rows = (
        cython.cast(Int64s, get_address(cursor_array)),
        cython.cast(Int64s, get_address(last_row_array)),
    )
    spans = cython.declare(Spans)
    width: Index = runs.shape[runs.ndim - 1]
    row: Index = 0
    block_index: Index
    i: Index
    with cython.nogil:
        for block_index in range((runs.size + BLOCK_CELLS - 1) // BLOCK_CELLS):
            block_start: Index = block_index * BLOCK_CELLS
            decode_spans(runs, block_start, cython.address(spans))
            for i in range(spans.count):
                if block_start + spans.first_cells[i] >= (row + 1) * width:
                    row = (block_start + spans.first_cells[i]) // width
                label: Index = spans.labels[i]
                is_new_row: Index = last_rows[label] != row
                last_rows[label] = row
                cursors[label] += is_new_row
                if extents:
                    extent = extents + cursors[label] - 1
                    if is_new_row:
                        extent.row, extent.start = row, block_start + spans.first_cells[i] - row * width
                    extent.stop = block_start + spans.last_cells[i] + 1 - row * width


def measure_hulls(
    extents: ndarray, starts: ndarray, stops: ndarray, jacobians: ndarray, out: ndarray, first: Index, last: Index
) -> None:
    """Write to `out[first:last]` each hull's area in cells, and its maximum and minimum Feret diameter.

    Region `k` has the row extents `extents[starts[k] : stops[k]]`, and its lengths are those of `jacobians[k]`, or of
    the only Jacobian.
    """
    max_row_count: Index = (stops[first:last] - starts[first:last]).max()
    scratch = allocate_buffer((3 * max_row_count + 3) * cython.sizeof(HullVertex))
    chain = cython.cast(cython.pointer[HullVertex], get_address(scratch))
    hull = chain + max_row_count
    rows = cython.cast(cython.pointer[RowExtent], get_address(extents))
    row_starts, row_stops = cython.cast(Int64s, get_address(starts)), cython.cast(Int64s, get_address(stops))
    matrices, results = (
        cython.cast(cython.p_double, get_address(jacobians)),
        cython.cast(cython.p_double, get_address(out)),
    )
    matrix_stride: Index = 4 if len(jacobians) > 1 else 0
    k: Index
    with cython.nogil:
        for k in range(first, last):
            row_count: Index = row_stops[k] - row_starts[k]
            vertex_count: Index = _trace_hull_side(rows + row_starts[k], row_count, 1, chain, hull)
            vertex_count += _trace_hull_side(rows + row_stops[k] - 1, row_count, -1, chain, hull + vertex_count)
            hull[vertex_count] = hull[0]
            _rotate_calipers(hull, vertex_count, matrices + k * matrix_stride, results + 3 * k)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_edge_cross(a: HullVertex, b: HullVertex, c: HullVertex, d: HullVertex) -> int64_t:
    """Return the cross product of `b - a` and `d - c`, which is positive for consecutive edges of a hull."""
    return (b.column - a.column) * (d.row - c.row) - (b.row - a.row) * (d.column - c.column)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trace_hull_side(
    extents: cython.pointer[RowExtent],
    row_count: Index,
    step: Index,
    chain: cython.pointer[HullVertex],
    out: cython.pointer[HullVertex],
) -> Index:
    """Write the right side by ascending rows (`step` 1) or the left by descending rows (-1). Return the vertex count.

    The chain has one corner per row. Extruding it by one row gives the side of the hull of all corners.
    """
    length: Index = 0
    i: Index
    for i in range(row_count):
        extent = extents + i * step
        corner = HullVertex(extent.row + (step < 0), extent.stop if step > 0 else extent.start)
        while length > 1 and _compute_edge_cross(chain[length - 2], chain[length - 1], chain[length - 1], corner) <= 0:
            length -= 1
        chain[length] = corner
        length += 1
    vertex_count: Index = 0
    for i in range(length):
        if i == 0 or (chain[i].column - chain[i - 1].column) * step > 0:
            out[vertex_count] = chain[i]
            vertex_count += 1
        if i == length - 1 or (chain[i].column - chain[i + 1].column) * step > 0:
            out[vertex_count] = HullVertex(chain[i].row + step, chain[i].column)
            vertex_count += 1
    return vertex_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_squared_length(a: HullVertex, b: HullVertex, jacobian: cython.p_double) -> cython.double:
    x: cython.double = jacobian[0] * (b.row - a.row) + jacobian[1] * (b.column - a.column)
    y: cython.double = jacobian[2] * (b.row - a.row) + jacobian[3] * (b.column - a.column)
    return x * x + y * y


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rotate_calipers(
    hull: cython.pointer[HullVertex], vertex_count: Index, jacobian: cython.p_double, out: cython.p_double
) -> cython.void:
    """Write the area, the diameter and the width of a strictly convex polygon that ends with its first vertex.

    A linear map preserves antipodal pairs, so they are found in exact integer arithmetic.
    """
    doubled_area: int64_t = 0
    max_squared_length: cython.double = 0
    min_squared_width: cython.double = INFINITY  # divided by the squared determinant
    opposite: Index = 1
    i: Index
    for i in range(vertex_count):
        a, b = hull[i], hull[i + 1]
        while _compute_edge_cross(a, b, hull[opposite], hull[opposite + 1]) > 0:
            opposite = opposite + 1 if opposite + 1 < vertex_count else 0
        doubled_area += _compute_edge_cross(hull[0], a, a, b)
        max_squared_length = max(max_squared_length, _compute_squared_length(a, hull[opposite], jacobian))
        height: cython.double = _compute_edge_cross(a, b, a, hull[opposite])
        min_squared_width = min(min_squared_width, height * height / _compute_squared_length(a, b, jacobian))
    out[0] = 0.5 * doubled_area
    out[1] = sqrt(max_squared_length)
    out[2] = sqrt(min_squared_width) * abs(jacobian[0] * jacobian[3] - jacobian[1] * jacobian[2])
