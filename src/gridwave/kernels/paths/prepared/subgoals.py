"""The subgoal graph of a 2D grid (Uras, Koenig and Hernández, 2013).

Subgoals are the open cells at the convex corners of walls, and some shortest path between any two cells turns only at
subgoals. Two cells are directly reachable (direct-h-reachable) if their distance is as on a grid without walls and no
subgoal lies between them. One diagonal and one straight segment then join them; with 4 neighbours, two straight ones.

`node_indices` is the grid padded with walls. It holds each subgoal's node index, -1 for other open cells, and WALL_NODE
for walls. An edge's `middle_node` is the node that a shortcut bypasses. For an original edge it is DIAGONAL_FIRST or
DIAGONAL_LAST: the order of its segments.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index
from cython.cimports.gridwave.kernels.paths.constants import (
    DIAGONAL_FIRST,
    DIAGONAL_LENGTH,
    EAST,
    NORTH,
    SOUTH,
    STRAIGHT_LENGTH,
    WALL_NODE,
    WEST,
    Heading,
)
from cython.cimports.libc.stdint import INT32_MAX, int32_t, int64_t

from gridwave.kernels.common.memory import get_address, grow_array
from gridwave.kernels.paths.bit_grid import BitGrid, scan_straight
from gridwave.kernels.paths.search import Search, append_segment_2d

Edge = cython.struct(length=int64_t, node=int32_t, middle_node=int32_t)
EdgeList = cython.struct(items=cython.pointer[Edge], count=Index, capacity=Index)
Point = cython.struct(row=int32_t, column=int32_t)


@cython.final
@cython.cclass
class SubgoalGraph:
    """The subgoals of a grid. Edges are not stored: `list_reachable_subgoals` computes them."""

    buffers: object
    bit_grid: BitGrid
    node_indices: cython.pointer[int32_t]
    points: cython.pointer[Point]
    count: Index
    row_stride: Index
    has_diagonals: cython.bint

    def __init__(
        self,
        non_subgoal_mask: object,
        height: Index,
        width: Index,
        node_indices: object,
        points: object,
        count: Index,
        *,
        has_diagonals: cython.bint,
    ) -> None:
        """`non_subgoal_mask` marks the other open cells. `points` holds the padded coordinates of `count` subgoals."""
        self.bit_grid = BitGrid(non_subgoal_mask, height, width, marks_jump_points=False)
        self.buffers = (node_indices, points)
        self.node_indices = cython.cast(cython.pointer[int32_t], get_address(node_indices))
        self.points = cython.cast(cython.pointer[Point], get_address(points))
        self.count, self.row_stride, self.has_diagonals = count, width + 2, has_diagonals


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def append_edge(edges: cython.pointer[EdgeList], edge: Edge) -> cython.int:
    """Append `edge`, growing the list if it is full."""
    if edges.count == edges.capacity:
        grow_array(cython.address(edges.items), cython.address(edges.capacity), edges.count + 1, cython.sizeof(Edge))
    edges.items[edges.count] = edge
    edges.count += 1
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _can_step(graph: SubgoalGraph, cell: Index, row_delta: Index, column_delta: Index) -> cython.bint:
    """Return whether every cell in the bounding box of a move from the open `cell` is open."""
    current_row, next_row = graph.node_indices + cell, graph.node_indices + cell + row_delta * graph.row_stride
    return (current_row[column_delta] > WALL_NODE) & (next_row[0] > WALL_NODE) & (next_row[column_delta] > WALL_NODE)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _scan_for_subgoal(
    graph: SubgoalGraph,
    heading: Heading,
    row: Index,
    column: Index,
    length: int64_t,
    max_steps: Index,
    edges: cython.pointer[EdgeList],
) -> Index:
    """Append an edge to the subgoal, if any, that ends a straight scan of up to `max_steps`.

    Return the limit for the next parallel scan. `length` is the distance already covered.
    """
    if not max_steps:
        return 0
    step_count = scan_straight(graph.bit_grid, heading, row, column)
    if step_count > max_steps:
        return max_steps
    stride: Index = 1 if heading == EAST or heading == WEST else graph.row_stride
    step = stride if heading == EAST or heading == SOUTH else -stride
    node = graph.node_indices[row * graph.row_stride + column + step_count * step]
    if node >= 0:
        append_edge(edges, Edge(length + step_count * STRAIGHT_LENGTH, node, DIAGONAL_FIRST))
    return step_count - 1


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _scan_sector(
    graph: SubgoalGraph,
    point: Point,
    row_delta: Index,
    column_delta: Index,
    first_heading: Heading,
    second_heading: Heading,
    scan_limits: cython.pointer[Index],
    edges: cython.pointer[EdgeList],
) -> cython.int:
    """Step away from `point`, scanning along two headings from each cell. Each scan limits the later ones."""
    row: Index = point.row
    column: Index = point.column
    first_limit, second_limit = scan_limits[first_heading], scan_limits[second_heading]
    length: int64_t = 0
    while _can_step(graph, row * graph.row_stride + column, row_delta, column_delta):
        row += row_delta
        column += column_delta
        length += DIAGONAL_LENGTH if column_delta else STRAIGHT_LENGTH
        node = graph.node_indices[row * graph.row_stride + column]
        if node >= 0:
            return append_edge(edges, Edge(length, node, DIAGONAL_FIRST))
        first_limit = _scan_for_subgoal(graph, first_heading, row, column, length, first_limit, edges)
        second_limit = _scan_for_subgoal(graph, second_heading, row, column, length, second_limit, edges)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def list_reachable_subgoals(graph: SubgoalGraph, point: Point, edges: cython.pointer[EdgeList]) -> cython.int:
    """Append to `edges` an edge to each subgoal that is directly reachable from `point`."""
    scan_limits = cython.declare(Index[4])
    heading: Index
    for heading in range(4 if graph.has_diagonals else 2):
        scan_limits[heading] = _scan_for_subgoal(graph, heading, point.row, point.column, 0, INT32_MAX, edges)
    if graph.has_diagonals:
        _scan_sector(graph, point, 1, 1, EAST, SOUTH, scan_limits, edges)
        _scan_sector(graph, point, 1, -1, WEST, SOUTH, scan_limits, edges)
        _scan_sector(graph, point, -1, 1, EAST, NORTH, scan_limits, edges)
        return _scan_sector(graph, point, -1, -1, WEST, NORTH, scan_limits, edges)
    _scan_sector(graph, point, 1, 0, EAST, WEST, scan_limits, edges)
    return _scan_sector(graph, point, -1, 0, EAST, WEST, scan_limits, edges)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_turning_point(graph: SubgoalGraph, start: Point, end: Point) -> Point:
    """Return the point at which the path turns, if its diagonal (with 4 neighbours, vertical) segment is first."""
    if not graph.has_diagonals:
        return Point(end.row, start.column)
    row_delta, column_delta = end.row - start.row, end.column - start.column
    diagonal_steps = min(max(row_delta, -row_delta), max(column_delta, -column_delta))
    return Point(
        start.row + (diagonal_steps if row_delta > 0 else -diagonal_steps),
        start.column + (diagonal_steps if column_delta > 0 else -diagonal_steps),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_segment_clear(graph: SubgoalGraph, start: Point, end: Point) -> cython.bint:
    """Return whether every move of a straight or diagonal segment is legal."""
    row_delta: Index = (end.row > start.row) - (end.row < start.row)
    column_delta: Index = (end.column > start.column) - (end.column < start.column)
    cell, end_cell = start.row * graph.row_stride + start.column, end.row * graph.row_stride + end.column
    while cell != end_cell and _can_step(graph, cell, row_delta, column_delta):
        cell += row_delta * graph.row_stride + column_delta
    return cell == end_cell


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def has_direct_path(graph: SubgoalGraph, start: Point, end: Point) -> cython.bint:
    """Return whether the two-segment path from `start` to `end`, diagonal first, is unobstructed."""
    turning_point = _compute_turning_point(graph, start, end)
    return _is_segment_clear(graph, start, turning_point) and _is_segment_clear(graph, turning_point, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def append_edge_segments(
    graph: SubgoalGraph, search: Search, start: Point, end: Point, is_diagonal_first: cython.bint
) -> cython.int:
    """Record the two segments between directly reachable points, the last one first."""
    turning_point = (
        _compute_turning_point(graph, start, end) if is_diagonal_first else _compute_turning_point(graph, end, start)
    )
    append_segment_2d(search, end.row - turning_point.row, end.column - turning_point.column)
    return append_segment_2d(search, turning_point.row - start.row, turning_point.column - start.column)
