"""Region adjacency, by a merge join of the sorted segment list with a copy of itself shifted by one neighbour offset.

A `neighbour_distance` is that offset as a difference of indices in the padded grid of segments.py.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s, Run, RunArray
from cython.cimports.libc.stdint import int64_t
from numpy import zeros

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.regions.properties.segments import Segment, Segments

BestNeighbour = cython.struct(cell_count=int64_t, contact_order=int64_t)


def count_adjacent_pairs(segments: Segments, neighbour_distance: Index, pair_counts: object, contacts: object) -> int:
    """Add to `pair_counts[label - 1]` the number of a region's cell pairs that are `neighbour_distance` apart.

    Unless `contacts` is None, write to it a row (label, neighbour label, pair count) for each overlap of segments of
    different regions. Return the number of rows written.
    """
    pair_count = cython.cast(Int64s, get_address(pair_counts)) - 1
    contact_rows = cython.cast(RunArray, get_optional_address(contacts))
    entry_count: Index = 0
    segment: cython.pointer[Segment] = segments.items
    neighbour: cython.pointer[Segment] = segments.items
    segments_end: cython.pointer[Segment] = segments.items + segments.count
    with cython.nogil:
        while (segment < segments_end) & (neighbour < segments_end):
            stop = segment.start + segment.length
            neighbour_stop = neighbour.start + neighbour.length + neighbour_distance
            overlap = min(stop, neighbour_stop) - max(segment.start, neighbour.start + neighbour_distance)
            pair_count[segment.label] += max(overlap, 0) * (segment.label == neighbour.label)
            if contact_rows:
                contact_rows[entry_count] = segment.label
                contact_rows[entry_count + 1] = neighbour.label
                contact_rows[entry_count + 2] = overlap
                entry_count += 3 * ((overlap > 0) & (segment.label != neighbour.label))
            segment, neighbour = segment + (stop <= neighbour_stop), neighbour + (neighbour_stop <= stop)
    return entry_count // 3


def find_largest_neighbours(
    segments: Segments,
    neighbour_distances: object,
    offset_ranks: object,
    cell_counts: object,
    min_cell_count: int64_t,
    out: object,
) -> None:
    """Write to `out[label - 1]` the largest neighbour of each region with fewer than `min_cell_count` cells.

    Ties go to the first contact in scan order, and at one cell to the offset with the lowest entry in `offset_ranks`.
    The entries of larger regions are unspecified.
    """
    scratch = zeros(2 * len(cell_counts) + 2, "i8")
    best_neighbours = cython.cast(cython.pointer[BestNeighbour], get_address(scratch))
    region_sizes = cython.cast(Int64s, get_address(cell_counts)) - 1
    best_labels = cython.cast(RunArray, get_address(out)) - 1
    distances = cython.cast(Int64s, get_address(neighbour_distances))
    offset_rank = cython.cast(Int64s, get_address(offset_ranks))
    offset_count: Index = len(neighbour_distances)
    segments_end: cython.pointer[Segment] = segments.items + segments.count
    k: Index
    with cython.nogil:
        for k in range(offset_count):
            segment: cython.pointer[Segment] = segments.items
            neighbour: cython.pointer[Segment] = segments.items
            neighbour_distance = distances[k]
            while (segment < segments_end) & (neighbour < segments_end):
                stop = segment.start + segment.length
                neighbour_stop = neighbour.start + neighbour.length + neighbour_distance
                start = max(segment.start, neighbour.start + neighbour_distance)
                region_size, neighbour_size = region_sizes[segment.label], region_sizes[neighbour.label]
                if (
                    (start < min(stop, neighbour_stop))
                    & (segment.label != neighbour.label)
                    & (min(region_size, neighbour_size) < min_cell_count)
                ):
                    _update_best_neighbour(
                        best_neighbours,
                        best_labels,
                        segment.label,
                        neighbour.label,
                        neighbour_size,
                        start * offset_count + offset_rank[k],
                    )
                    _update_best_neighbour(
                        best_neighbours,
                        best_labels,
                        neighbour.label,
                        segment.label,
                        region_size,
                        start * offset_count + offset_rank[k],
                    )
                segment, neighbour = segment + (stop <= neighbour_stop), neighbour + (neighbour_stop <= stop)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _update_best_neighbour(
    best_neighbours: cython.pointer[BestNeighbour],
    best_labels: RunArray,
    label: Run,
    neighbour: Run,
    cell_count: int64_t,
    contact_order: int64_t,
) -> cython.void:
    """Record `neighbour` for `label` if it is larger than the current best, or as large and contacted earlier."""
    current: BestNeighbour = best_neighbours[label]
    is_better: int64_t = (cell_count > current.cell_count) | (
        (cell_count == current.cell_count) & (contact_order < current.contact_order)
    )
    best_neighbours[label] = BestNeighbour(
        max(cell_count, current.cell_count),
        current.contact_order ^ (current.contact_order ^ contact_order) & -is_better,
    )
    best_labels[label] ^= (best_labels[label] ^ neighbour) & cython.cast(Run, -is_better)
