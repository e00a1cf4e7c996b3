"""Contraction hierarchies over the subgoal graph (Geisberger, Sanders, Schultes and Delling, 2008).

Nodes are contracted in order of increasing importance, and a shortcut replaces each shortest path through the
contracted node. A node keeps the edges that it had at that time, which all lead to higher ranks. Every shortest path
therefore has an equivalent that first ascends and then descends in rank.

If the work budget runs out, the remaining nodes form the core and keep all their edges. Nodes are finally renumbered by
rank, and the core starts at `core_start`.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s
from cython.cimports.gridwave.kernels.paths.constants import (
    DEGREE_WEIGHT,
    DEPTH_WEIGHT,
    DIAGONAL_LAST,
    MAX_WITNESS_EXPANSIONS,
    REQUEUE_MARGIN,
    SAMPLED_NEIGHBOR_COUNT,
    SHORTCUT_WEIGHT,
    WITNESS_EDGE_WORK,
    WITNESS_EXPANSION_WORK,
    WITNESS_HEURISTIC_DIVISOR,
    WITNESS_TEST_WORK,
)
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import calloc, free
from numpy import empty, full, zeros

from gridwave.kernels.common.heap import Heap, heap_pop, heap_push
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.prepared.subgoals import (
    Edge,
    EdgeList,
    Point,
    SubgoalGraph,
    append_edge,
    list_reachable_subgoals,
)
from gridwave.kernels.paths.search import compute_free_distance

UNREACHED = cython.declare(int64_t, 2**62 - 1)  # the sum of two still fits in an int64


@cython.final
@cython.cclass
class ContractionHierarchy:
    """The upward edges in compressed sparse row form: those of a node start at `edges[edge_starts[node]]`."""

    graph: SubgoalGraph
    buffers: object
    count: Index
    core_start: Index
    edges: cython.pointer[Edge]
    edge_starts: Int64s
    # Valid only during construction.
    adjacency: cython.pointer[EdgeList]
    shortcuts: EdgeList
    reached: EdgeList
    contraction_queue: Heap
    witness_queue: Heap
    distances: Int64s
    depths: Int64s
    ranks: Int64s
    work_done: int64_t

    def __init__(self, graph: SubgoalGraph, work_budget: int64_t) -> None:
        """Contract `graph` within `work_budget` edge inspections, and renumber its nodes in place."""
        self.graph, self.count = graph, graph.count
        distances = full(self.count, UNREACHED, "i8")
        depths = zeros(self.count, "i8")
        ranks = full(self.count, -1, "i8")
        self.distances, self.depths = (
            cython.cast(Int64s, get_address(distances)),
            cython.cast(Int64s, get_address(depths)),
        )
        self.ranks = cython.cast(Int64s, get_address(ranks))
        self.adjacency = cython.cast(cython.pointer[EdgeList], calloc(self.count + 1, cython.sizeof(EdgeList)))
        if not self.adjacency:
            raise MemoryError
        try:
            with cython.nogil:
                _build_adjacency(self)
                _contract_nodes(self, work_budget)
            _renumber_by_rank(self)
        finally:
            _free_construction_buffers(self)


@cython.cfunc
def _free_construction_buffers(hierarchy: ContractionHierarchy) -> cython.void:
    """Free the adjacency lists and the queues, which queries do not need."""
    node: Index
    for node in range(hierarchy.count):
        free(hierarchy.adjacency[node].items)
    free(hierarchy.adjacency)
    free(hierarchy.shortcuts.items)
    free(hierarchy.reached.items)
    free(hierarchy.contraction_queue.entries)
    free(hierarchy.witness_queue.entries)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _build_adjacency(hierarchy: ContractionHierarchy) -> cython.int:
    """Add an edge in both directions between each pair of directly reachable subgoals."""
    reachable = cython.address(hierarchy.shortcuts)
    node: Index
    i: Index
    for node in range(hierarchy.count):
        reachable.count = 0
        list_reachable_subgoals(hierarchy.graph, hierarchy.graph.points[node], reachable)
        for i in range(reachable.count):
            edge = reachable.items[i]
            if edge.node > node:
                append_edge(hierarchy.adjacency + node, edge)
                append_edge(hierarchy.adjacency + edge.node, Edge(edge.length, node, DIAGONAL_LAST))
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_witness(hierarchy: ContractionHierarchy, target: Index, max_length: int64_t) -> cython.bint:
    """Return whether `distances`, extended by at most one edge, reach `target` within `max_length`."""
    distances, edges = hierarchy.distances, hierarchy.adjacency[target]
    if distances[target] <= max_length:
        return True
    i: Index
    for i in range(edges.count):
        if distances[edges.items[i].node] + edges.items[i].length <= max_length:
            hierarchy.work_done += i + WITNESS_TEST_WORK
            return True
    hierarchy.work_done += edges.count + WITNESS_TEST_WORK
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _list_shortcuts(hierarchy: ContractionHierarchy, node: Index, sample_step: Index) -> cython.int:
    """List in `shortcuts` those that contracting `node` may need. Each one's `middle_node` holds its source.

    Only every `sample_step`-th neighbour is used as a source, so a value above 1 gives a sample.
    """
    edges, distances = hierarchy.adjacency[node], hierarchy.distances
    hierarchy.shortcuts.count = 0
    i: Index = sample_step // 2
    j: Index
    while i < edges.count - 1:
        source_edge = edges.items[i]
        source_edges = hierarchy.adjacency[source_edge.node]
        for j in range(source_edges.count):
            distances[source_edges.items[j].node] = source_edges.items[j].length
        distances[node] = UNREACHED
        for j in range(i + 1, edges.count):
            length = source_edge.length + edges.items[j].length
            if not _has_witness(hierarchy, edges.items[j].node, length):
                append_edge(cython.address(hierarchy.shortcuts), Edge(length, edges.items[j].node, source_edge.node))
        for j in range(source_edges.count):
            distances[source_edges.items[j].node] = UNREACHED
        hierarchy.work_done += 2 * source_edges.count + WITNESS_TEST_WORK * (edges.count - i)
        i += sample_step
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _search_witness(hierarchy: ContractionHierarchy, source: Index, target: Index, max_length: int64_t) -> cython.int:
    """Return whether a bounded A* search finds a path from `source` to `target` within `max_length`."""
    distances = hierarchy.distances
    queue = cython.address(hierarchy.witness_queue)
    reached = cython.address(hierarchy.reached)
    points, goal = hierarchy.graph.points, hierarchy.graph.points[target]
    has_diagonals = hierarchy.graph.has_diagonals
    queue.count = reached.count = distances[source] = 0
    append_edge(reached, Edge(0, source, -1))
    heap_push(queue, 0, source)
    i: Index
    for _ in range(MAX_WITNESS_EXPANSIONS):
        if not queue.count or distances[target] <= max_length:
            break
        node = heap_pop(queue).item
        edges = hierarchy.adjacency[node]
        hierarchy.work_done += WITNESS_EDGE_WORK * edges.count + WITNESS_EXPANSION_WORK
        for i in range(edges.count):
            successor, distance = edges.items[i].node, distances[node] + edges.items[i].length
            heuristic = compute_free_distance(
                points[successor].row - goal.row, points[successor].column - goal.column, has_diagonals
            )
            if (distance + heuristic <= max_length) & (distance < distances[successor]):
                distances[successor] = distance
                append_edge(reached, Edge(0, successor, -1))
                # Weighted A*: a witness need not be a shortest path.
                heap_push(queue, distance + heuristic + heuristic // WITNESS_HEURISTIC_DIVISOR, successor)
    is_found: cython.bint = distances[target] <= max_length
    for i in range(reached.count):
        distances[reached.items[i].node] = UNREACHED
    return is_found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _remove_edge(edges: cython.pointer[EdgeList], node: Index) -> cython.void:
    """Remove the edge to `node`, which must exist. The order of the other edges changes."""
    edge = edges.items
    while edge.node != node:
        edge += 1
    edges.count -= 1
    edge[0] = edges.items[edges.count]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _remove_redundant_edges(hierarchy: ContractionHierarchy, node: Index) -> cython.void:
    """Remove each edge of `node` for which a path of two edges is no longer."""
    edges, distances = hierarchy.adjacency + node, hierarchy.distances
    i: Index
    for i in range(edges.count):
        distances[edges.items[i].node] = edges.items[i].length
    for i in range(edges.count - 1, -1, -1):
        edge = edges.items[i]
        distances[edge.node] = UNREACHED
        if _has_witness(hierarchy, edge.node, edge.length):
            _remove_edge(edges, edge.node)
            _remove_edge(hierarchy.adjacency + edge.node, node)
        else:
            distances[edge.node] = edge.length
    for i in range(edges.count):
        distances[edges.items[i].node] = UNREACHED


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _set_edge(edges: cython.pointer[EdgeList], edge: Edge) -> cython.int:
    """Replace the edge to `edge.node`, or append `edge` if there is none."""
    i: Index
    for i in range(edges.count):
        if edges.items[i].node == edge.node:
            edges.items[i] = edge
            return 0
    return append_edge(edges, edge)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _contract_node(hierarchy: ContractionHierarchy, node: Index) -> cython.int:
    """Detach `node` from its neighbours, and insert each listed shortcut for which no witness path is found."""
    edges = hierarchy.adjacency[node]
    i: Index
    for i in range(edges.count):
        neighbor = edges.items[i].node
        _remove_edge(hierarchy.adjacency + neighbor, node)
        hierarchy.depths[neighbor] = max(hierarchy.depths[neighbor], hierarchy.depths[node] + 1)
    for i in range(hierarchy.shortcuts.count):
        shortcut = hierarchy.shortcuts.items[i]
        if _search_witness(hierarchy, shortcut.middle_node, shortcut.node, shortcut.length):
            continue
        _set_edge(hierarchy.adjacency + shortcut.middle_node, Edge(shortcut.length, shortcut.node, node))
        _set_edge(hierarchy.adjacency + shortcut.node, Edge(shortcut.length, shortcut.middle_node, node))
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _contract_nodes(hierarchy: ContractionHierarchy, work_budget: int64_t) -> cython.int:
    """Contract nodes by importance until `work_budget` is spent. Importance is updated lazily."""
    queue = cython.address(hierarchy.contraction_queue)
    node: Index
    for node in range(hierarchy.count):
        heap_push(queue, DEGREE_WEIGHT * hierarchy.adjacency[node].count, node)
    while queue.count and hierarchy.work_done < work_budget:
        node = heap_pop(queue).item
        _remove_redundant_edges(hierarchy, node)
        degree = hierarchy.adjacency[node].count
        sample_step = 1 + degree // SAMPLED_NEIGHBOR_COUNT
        _list_shortcuts(hierarchy, node, sample_step)
        shortcut_term = SHORTCUT_WEIGHT * sample_step * hierarchy.shortcuts.count // (degree + 1)
        importance = shortcut_term + DEPTH_WEIGHT * hierarchy.depths[node] + DEGREE_WEIGHT * degree
        if queue.count and importance > queue.entries[0].key + REQUEUE_MARGIN:
            heap_push(queue, importance, node)
        else:
            if sample_step > 1:
                _list_shortcuts(hierarchy, node, 1)
            _contract_node(hierarchy, node)
            hierarchy.ranks[node] = hierarchy.core_start
            hierarchy.core_start += 1
    return 0


@cython.cfunc
def _renumber_by_rank(hierarchy: ContractionHierarchy) -> cython.int:
    """Renumber the nodes by rank, here and in the subgoal graph, and pack their edges into one array."""
    graph, ranks, node_count = hierarchy.graph, hierarchy.ranks, hierarchy.count
    start_array = zeros(node_count + 1, "i8")
    hierarchy.edge_starts = starts = cython.cast(Int64s, get_address(start_array))
    next_core_rank = hierarchy.core_start
    node: Index
    i: Index
    for node in range(node_count):
        if ranks[node] < 0:
            ranks[node] = next_core_rank
            next_core_rank += 1
        starts[ranks[node] + 1] = hierarchy.adjacency[node].count
    for node in range(node_count):
        starts[node + 1] += starts[node]
    edges, points = empty(2 * starts[node_count], "i8"), empty(node_count, "i8")
    hierarchy.edges, hierarchy.buffers = cython.cast(cython.pointer[Edge], get_address(edges)), (start_array, edges)
    ranked_points = cython.cast(cython.pointer[Point], get_address(points))
    for node in range(node_count):
        point = ranked_points[ranks[node]] = graph.points[node]
        graph.node_indices[point.row * graph.row_stride + point.column] = ranks[node]
        for i in range(hierarchy.adjacency[node].count):
            edge = hierarchy.adjacency[node].items[i]
            hierarchy.edges[starts[ranks[node]] + i] = Edge(
                edge.length, ranks[edge.node], ranks[edge.middle_node] if edge.middle_node >= 0 else edge.middle_node
            )
    for node in range(node_count):
        graph.points[node] = ranked_points[node]
    return 0
