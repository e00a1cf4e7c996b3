"""The landmark (ALT) heuristic for A* (Goldberg and Harrelson, 2005).

By the triangle inequality, the distance between two nodes is at least the difference of their distances from any
landmark. Each landmark is the node farthest from those already chosen.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s
from cython.cimports.gridwave.kernels.paths.constants import LANDMARK_COUNT
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import free
from numpy import empty, full, minimum, ndarray

from gridwave.kernels.common.heap import Heap, heap_pop, heap_push
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.prepared.contraction import UNREACHED, ContractionHierarchy


def compute_landmark_distances(hierarchy: ContractionHierarchy) -> ndarray:
    """Return a (node, landmark) table. Nodes outside the component of the highest-ranked node are UNREACHED."""
    table = empty((hierarchy.count, LANDMARK_COUNT), "i8")
    if hierarchy.count:
        min_distances = _compute_node_distances(hierarchy, hierarchy.count - 1)
        for landmark in range(LANDMARK_COUNT):
            table[:, landmark] = distances = _compute_node_distances(
                hierarchy, (min_distances * (min_distances < UNREACHED)).argmax()
            )
            min_distances = minimum(min_distances, distances) if landmark else distances
    return table


@cython.cfunc
def _compute_node_distances(hierarchy: ContractionHierarchy, source: Index) -> object:
    """Return all distances from `source`: an upward search, then a downward sweep (PHAST; Delling et al., 2011)."""
    result = full(hierarchy.count, UNREACHED, "i8")
    distances, edges, edge_starts = cython.cast(Int64s, get_address(result)), hierarchy.edges, hierarchy.edge_starts
    queue = Heap(cython.NULL, 0, 0)
    node: Index
    i: Index
    try:
        with cython.nogil:
            distances[source] = 0
            heap_push(cython.address(queue), 0, source)
            while queue.count:
                entry = heap_pop(cython.address(queue))
                if entry.key != distances[entry.item]:
                    continue
                for i in range(edge_starts[entry.item], edge_starts[entry.item + 1]):
                    if entry.key + edges[i].length < distances[edges[i].node]:
                        distances[edges[i].node] = entry.key + edges[i].length
                        heap_push(cython.address(queue), entry.key + edges[i].length, edges[i].node)
            for node in range(hierarchy.core_start - 1, -1, -1):
                for i in range(edge_starts[node], edge_starts[node + 1]):
                    distances[node] = min(distances[node], distances[edges[i].node] + edges[i].length)
    finally:
        free(queue.entries)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_landmark_bound(first_distances: Int64s, second_distances: Int64s) -> int64_t:
    """Return a lower bound on the distance between two nodes, from their rows of landmark distances."""
    lower_bound: int64_t = 0
    landmark: Index
    for landmark in range(LANDMARK_COUNT):
        lower_bound = max(
            lower_bound,
            max(
                first_distances[landmark] - second_distances[landmark],
                second_distances[landmark] - first_distances[landmark],
            ),
        )
    return lower_bound
