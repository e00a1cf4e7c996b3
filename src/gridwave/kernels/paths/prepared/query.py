"""Contraction hierarchy queries (Geisberger, Sanders, Schultes and Delling, 2008), with the landmark heuristic.

An upward A* search runs from each endpoint toward the other, and the shortest path passes through a node that both
reach. Only the forward search expands the nodes of the core.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s
from cython.cimports.gridwave.kernels.paths.constants import (
    ACCESS_EDGE_WORK,
    DIAGONAL_FIRST,
    EDGES_PER_WORK_UNIT,
    ENDPOINT_WORK,
    LANDMARK_COUNT,
    UPWARD_EXPANSION_WORK,
)
from cython.cimports.libc.stdint import int32_t, int64_t
from cython.cimports.libc.stdlib import free
from numpy import empty, full

from gridwave.kernels.common.heap import Heap, heap_pop, heap_push
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.prepared.contraction import UNREACHED, ContractionHierarchy
from gridwave.kernels.paths.prepared.landmarks import compute_landmark_bound
from gridwave.kernels.paths.prepared.subgoals import (
    Edge,
    EdgeList,
    Point,
    SubgoalGraph,
    append_edge,
    append_edge_segments,
    has_direct_path,
    list_reachable_subgoals,
)
from gridwave.kernels.paths.search import Search, compute_free_distance, convert_to_length

NodeArray = cython.typedef(cython.pointer[int32_t])
# `access_edges` join `origin` to the subgoal graph, and `landmark_distances` are those of `origin`.
UpwardSearch = cython.struct(
    distances=Int64s,
    predecessors=NodeArray,
    touched=NodeArray,
    touched_count=Index,
    queue=Heap,
    origin=Point,
    access_edges=EdgeList,
    landmark_distances=int64_t[8],
)
UpwardSearchPointer = cython.typedef(cython.pointer[UpwardSearch])


@cython.final
@cython.cclass
class HierarchyQuery(Search):
    """Computes paths only. Several instances can share one hierarchy."""

    hierarchy: ContractionHierarchy
    graph: SubgoalGraph
    buffers: object
    landmark_table: Int64s
    forward: UpwardSearch
    backward: UpwardSearch
    best_length: int64_t
    meeting_node: Index

    def __init__(
        self,
        grid: object,
        shape: tuple[int, ...],
        scale: cython.double,
        hierarchy: ContractionHierarchy,
        landmark_table: object,
    ) -> None:
        Search.__init__(self, grid, shape, scale)
        self.hierarchy, self.graph, capacity = hierarchy, hierarchy.graph, hierarchy.count + 1
        self.buffers = distances, nodes, _ = (
            full(2 * capacity, UNREACHED, "i8"),
            empty(4 * capacity, "i4"),
            landmark_table,
        )
        self.landmark_table = cython.cast(Int64s, get_address(landmark_table))
        self.forward.distances = cython.cast(Int64s, get_address(distances))
        self.forward.predecessors = cython.cast(NodeArray, get_address(nodes))
        self.backward.distances = self.forward.distances + capacity
        self.backward.predecessors = self.forward.predecessors + capacity
        self.forward.touched = self.forward.predecessors + 2 * capacity
        self.backward.touched = self.forward.predecessors + 3 * capacity

    def __dealloc__(self) -> None:
        free(self.forward.queue.entries)
        free(self.backward.queue.entries)
        free(self.forward.access_edges.items)
        free(self.backward.access_edges.items)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        width = self.shape[1]
        start_point = Point(start // width + 1, start % width + 1)
        goal_point = Point(goal // width + 1, goal % width + 1)
        if has_direct_path(self.graph, start_point, goal_point):
            self.length = convert_to_length(_compute_point_distance(self, start_point, goal_point))
            if records_path:
                append_edge_segments(self.graph, self, start_point, goal_point, True)
            return True
        forward, backward = cython.address(self.forward), cython.address(self.backward)
        self.best_length, self.meeting_node = UNREACHED, -1
        _reset_upward_search(self, forward, start_point)
        _reset_upward_search(self, backward, goal_point)
        _relax_access_edges(self, forward, backward)
        _relax_access_edges(self, backward, forward)
        while min(_peek_min_key(forward), _peek_min_key(backward)) < self.best_length:
            if _peek_min_key(forward) < _peek_min_key(backward):
                _expand_next_node(self, forward, backward, self.hierarchy.count)
            else:
                _expand_next_node(self, backward, forward, self.hierarchy.core_start)
        if self.meeting_node < 0:
            return False
        self.length = convert_to_length(self.best_length)
        if records_path:
            _unpack_path(self, start_point, goal_point)
        return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_point_distance(search: HierarchyQuery, start: Point, end: Point) -> int64_t:
    """Return the distance between two points on a grid without walls."""
    return compute_free_distance(start.row - end.row, start.column - end.column, search.graph.has_diagonals)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peek_min_key(upward: UpwardSearchPointer) -> int64_t:
    """Return the lowest key in the queue, or UNREACHED if it is empty."""
    return upward.queue.entries[0].key if upward.queue.count else UNREACHED


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_heuristic(search: HierarchyQuery, node: Index, opposite: UpwardSearchPointer) -> int64_t:
    """Return a lower bound on the distance from `node` to the origin of the `opposite` search."""
    landmark_bound = compute_landmark_bound(search.landmark_table + LANDMARK_COUNT * node, opposite.landmark_distances)
    return max(landmark_bound, _compute_point_distance(search, search.graph.points[node], opposite.origin))


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _reset_upward_search(search: HierarchyQuery, upward: UpwardSearchPointer, point: Point) -> cython.int:
    """Clear the previous query, and compute the access edges and the landmark distances of the origin `point`."""
    i: Index
    landmark: Index
    for i in range(upward.touched_count):
        upward.distances[upward.touched[i]] = UNREACHED
    upward.touched_count, upward.queue.count, upward.access_edges.count, upward.origin = 0, 0, 0, point
    node = search.graph.node_indices[point.row * search.graph.row_stride + point.column]
    if node >= 0:
        append_edge(cython.address(upward.access_edges), Edge(0, node, -1))
    else:
        list_reachable_subgoals(search.graph, point, cython.address(upward.access_edges))
    search.work_budget -= ENDPOINT_WORK + ACCESS_EDGE_WORK * upward.access_edges.count
    for landmark in range(LANDMARK_COUNT):
        upward.landmark_distances[landmark] = UNREACHED
    for i in range(upward.access_edges.count):
        edge = upward.access_edges.items[i]
        for landmark in range(LANDMARK_COUNT):
            upward.landmark_distances[landmark] = min(
                upward.landmark_distances[landmark],
                search.landmark_table[LANDMARK_COUNT * edge.node + landmark] + edge.length,
            )
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_node(
    search: HierarchyQuery,
    upward: UpwardSearchPointer,
    opposite: UpwardSearchPointer,
    node: Index,
    distance: int64_t,
    predecessor: Index,
) -> cython.int:
    """Record a shorter `distance` to `node`, update the best meeting node, and queue `node` unless it is pruned."""
    upward.touched[upward.touched_count] = node
    upward.touched_count += upward.distances[node] == UNREACHED
    upward.distances[node], upward.predecessors[node] = distance, predecessor
    if distance + opposite.distances[node] < search.best_length:
        search.best_length, search.meeting_node = distance + opposite.distances[node], node
    key = distance + _compute_heuristic(search, node, opposite)
    if key < search.best_length:
        heap_push(cython.address(upward.queue), key, node)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_access_edges(
    search: HierarchyQuery, upward: UpwardSearchPointer, opposite: UpwardSearchPointer
) -> cython.int:
    """Queue the subgoals that are directly reachable from the origin."""
    i: Index
    for i in range(upward.access_edges.count):
        _relax_node(
            search, upward, opposite, upward.access_edges.items[i].node, upward.access_edges.items[i].length, -1
        )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_next_node(
    search: HierarchyQuery, upward: UpwardSearchPointer, opposite: UpwardSearchPointer, rank_limit: Index
) -> cython.int:
    """Pop a node and relax its upward edges, unless it is stale, stalled, or ranked at `rank_limit` or above."""
    entry, distances = heap_pop(cython.address(upward.queue)), upward.distances
    node, distance = entry.item, distances[entry.item]
    if node >= rank_limit or entry.key != distance + _compute_heuristic(search, node, opposite):
        return 0
    edges = search.hierarchy.edges + search.hierarchy.edge_starts[node]
    edge_count = search.hierarchy.edge_starts[node + 1] - search.hierarchy.edge_starts[node]
    search.work_budget -= UPWARD_EXPANSION_WORK + edge_count // EDGES_PER_WORK_UNIT
    i: Index
    for i in range(edge_count):
        if distances[edges[i].node] + edges[i].length < distance:
            return 0  # stall-on-demand: a higher node offers a shorter path to this one
    for i in range(edge_count):
        if distance + edges[i].length < distances[edges[i].node]:
            _relax_node(search, upward, opposite, edges[i].node, distance + edges[i].length, node)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _unpack_path(search: HierarchyQuery, start_point: Point, goal_point: Point) -> cython.int:
    """Record the path from the goal back to the start, unpacking shortcuts. `access_edges` is the stack."""
    points, stack = search.graph.points, cython.address(search.forward.access_edges)
    stack.count = 0
    node = search.meeting_node
    while node >= 0:
        append_edge(stack, Edge(0, node, -1))
        node = search.forward.predecessors[node]
    i: Index
    for i in range(stack.count // 2):
        mirrored = stack.count - 1 - i
        stack.items[i], stack.items[mirrored] = stack.items[mirrored], stack.items[i]
    node = search.backward.predecessors[search.meeting_node]
    while node >= 0:
        append_edge(stack, Edge(0, node, -1))
        node = search.backward.predecessors[node]
    stack.count -= 1
    node = stack.items[stack.count].node
    append_edge_segments(search.graph, search, points[node], goal_point, False)
    while stack.count:
        previous_node = stack.items[stack.count - 1].node
        middle_node = _find_middle_node(search.hierarchy, node, previous_node)
        if middle_node >= 0:
            append_edge(stack, Edge(0, middle_node, -1))
        else:
            append_edge_segments(
                search.graph,
                search,
                points[previous_node],
                points[node],
                (middle_node == DIAGONAL_FIRST) == (previous_node < node),
            )
            node = previous_node
            stack.count -= 1
    return append_edge_segments(search.graph, search, start_point, points[node], True)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_middle_node(hierarchy: ContractionHierarchy, first_node: Index, second_node: Index) -> Index:
    """Return the `middle_node` of the edge between two adjacent nodes."""
    edge = hierarchy.edges + hierarchy.edge_starts[min(first_node, second_node)]
    while edge.node != max(first_node, second_node):
        edge += 1
    return edge.middle_node
