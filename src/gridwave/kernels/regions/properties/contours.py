"""Contour tracing on a run-length encoding: the boundary rings of a 2D grid's regions, along cell edges.

A polygon is a 4-connected component of a region. Segment `i` has a left side `2 * i`, which a ring traverses upward,
and a right side `2 * i + 1`, which it traverses downward. `successors` links the sides into circular lists, at first
one per segment. Where a segment touches one in the row above, swapping two successors splices their rings:

    +-->--+            +-->--+
    +--<--+            +--+  +--+
       +-->--+            +--<--+

Rings are also spliced where a polygon touches itself at a corner, so that no ring touches itself, as the OGC Simple
Features specification requires.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ONE, Index, Int64s, RunArray
from cython.cimports.libc.stdint import int32_t
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.properties.segments import Segment, Segments
from gridwave.kernels.regions.union_find import union_sets


def trace_rings(segments: Segments) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Return the closed rings' vertices as (column, row), and each ring's end offset, polygon ID and label.

    A polygon's ID is the index of its first segment. Its exterior ring precedes its holes.
    """
    segment_count = segments.count
    polygon_array = empty(segment_count, "u4")
    successor_array = empty(2 * segment_count, "i8")
    predecessor_array = empty(segment_count, "i8")
    vertices, rings = empty((5 * segment_count + 2, 2), "i4"), empty((segment_count, 3), "i8")
    polygon_ids = cython.cast(RunArray, get_address(polygon_array))
    successors = cython.cast(Int64s, get_address(successor_array))
    right_predecessors = cython.cast(Int64s, get_address(predecessor_array))
    first_vertex, ring = (
        cython.cast(cython.pointer[int32_t], get_address(vertices)),
        cython.cast(Int64s, get_address(rings)),
    )
    vertex = first_vertex
    ring_count: Index = 0
    i: Index
    with cython.nogil:
        for i in range(segment_count):
            polygon_ids[i], successors[2 * i], successors[2 * i + 1], right_predecessors[i] = i, 2 * i + 1, 2 * i, 2 * i
        _link_adjacent_rows(segments, polygon_ids, cython.NULL, cython.NULL)
        for i in range(segment_count):
            polygon_ids[i] = polygon_ids[polygon_ids[i]]
        _link_adjacent_rows(segments, polygon_ids, successors, right_predecessors)
        for i in range(2 * segment_count):
            if successors[i] >= 0:
                vertex = _trace_ring(segments, successors, i, vertex)
                ring[0] = (vertex - first_vertex) // 2
                ring[1] = polygon_ids[i // 2]
                ring[2] = segments.items[i // 2].label
                ring, ring_count = ring + 3, ring_count + 1
    return vertices[: (vertex - first_vertex) // 2], rings[:ring_count, 0], rings[:ring_count, 1], rings[:ring_count, 2]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link_adjacent_rows(
    segments: Segments, polygon_ids: RunArray, successors: Int64s, right_predecessors: Int64s
) -> cython.void:
    """Visit each pair of touching segments in consecutive rows.

    If `successors` is NULL, merge the sets of the pairs that have one label and share an edge. Otherwise splice the
    rings of the pairs that belong to one polygon.
    """
    items: cython.pointer[Segment] = segments.items
    row_stride = _get_row_stride(segments)
    diagonal_margin: Index = successors != cython.NULL  # 1 includes diagonal contacts
    first_above: Index = 0
    below: Index
    for below in range(segments.count):
        start = items[below].start - row_stride - diagonal_margin
        stop = start + items[below].length + 2 * diagonal_margin
        while items[first_above].start + items[first_above].length <= start:
            first_above += 1
        above = first_above
        while items[above].start < stop:
            if not successors:
                if items[above].label == items[below].label:
                    union_sets(polygon_ids, below, above)
            elif polygon_ids[above] == polygon_ids[below]:
                side, right = right_predecessors[below], 2 * above + 1
                successors[side], successors[right], right_predecessors[below] = (
                    successors[right],
                    successors[side],
                    right,
                )
            above += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trace_ring(
    segments: Segments, successors: Int64s, first_side: Index, out: cython.pointer[int32_t]
) -> cython.pointer[int32_t]:
    """Write the closed ring through `first_side` to `out`, and return the end of the output.

    Each horizontal edge contributes its two endpoints. The successor of each visited side is set to -1.
    """
    row_stride, ring_start, side = _get_row_stride(segments), out, first_side
    row: Index = segments.items[first_side // 2].start // row_stride
    column = _get_side_index(segments, first_side) - row * row_stride
    while successors[side] >= 0:
        next_side = successors[side]
        edge_row = row + (side & 1)  # the row boundary at which this side ends
        row = edge_row - 1 + (next_side & 1)
        next_column = _get_side_index(segments, next_side) - row * row_stride
        out[0], out[1], out[2], out[3] = column, edge_row, next_column, edge_row
        out += 4 * (next_column != column)
        successors[side], side, column = -1, next_side, next_column
    out[0], out[1] = ring_start[0], ring_start[1]
    return out + 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_row_stride(segments: Segments) -> Index:
    """Return the row stride of the padded grid; for a single row, a value larger than any index."""
    return segments.strides[0] if segments.ndim > 1 else ONE << 40


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_side_index(segments: Segments, side: Index) -> Index:
    """Return the padded index of a side: its segment's start for a left side, and its stop for a right side."""
    return segments.items[side >> 1].start + (side & 1) * segments.items[side >> 1].length


def transform_rings(
    vertices: object, ring_ends: object, ring_order: object, affine: object, out: object, *, reverses_rings: cython.bint
) -> None:
    """Write the rings listed in `ring_order` to `out` as float64 points, transformed by the 2x3 matrix `affine`.

    If `reverses_rings`, each ring's vertices are written in reverse order.
    """
    coordinates = cython.cast(cython.pointer[int32_t], get_address(vertices))
    ring_end = cython.cast(Int64s, get_address(ring_ends))
    ring_indices = cython.cast(Int64s, get_address(ring_order))
    matrix, point = cython.cast(cython.p_double, get_address(affine)), cython.cast(cython.p_double, get_address(out))
    ring_count: Index = len(ring_order)
    i: Index
    k: Index
    with cython.nogil:
        for i in range(ring_count):
            start, stop = ring_end[ring_indices[i] - 1] if ring_indices[i] else 0, ring_end[ring_indices[i]]
            for k in range(start, stop):
                vertex = coordinates + 2 * (start + stop - 1 - k if reverses_rings else k)
                point[0] = matrix[0] * vertex[0] + matrix[1] * vertex[1] + matrix[2]
                point[1] = matrix[3] * vertex[0] + matrix[4] * vertex[1] + matrix[5]
                point += 2
