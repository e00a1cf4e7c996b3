"""The graph Voronoi partition of a maze (Erwig, 2000): each cell's nearest source.

The input is the distance field of all sources together. An arc is tight if it lies on a shortest path, up to rounding
error. Each source in turn labels the unlabelled states that it reaches along tight arcs, so ties go to the lower index.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices, Int64s, RunArray
from cython.cimports.gridwave.kernels.paths.constants import MAX_TIE_TOLERANCE, MIN_TIE_TOLERANCE, TIE_COST_FRACTION
from cython.cimports.libc.math import INFINITY
from numpy import empty, full, ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.weighted.arcs import Arcs, list_arcs
from gridwave.kernels.paths.weighted.links import find_links
from gridwave.kernels.paths.weighted.move_table import MoveTable
from gridwave.kernels.paths.weighted.reachability import LabelArray


def label_nearest_sources(
    table: MoveTable, sources: object, state_distances: object, *, min_move_cost: cython.double
) -> ndarray:
    """Return, as flat int32, the index in `sources` of each cell's nearest source, or -1 where none reaches it."""
    state_count = table.size * table.heading_count
    result, stack_array = full(state_count, -1, "i4"), empty(state_count, "u4")
    scratch_array = empty(3 * table.offset_count, "i8")
    labels, stack = cython.cast(LabelArray, get_address(result)), cython.cast(RunArray, get_address(stack_array))
    distances = cython.cast(cython.p_double, get_address(state_distances))
    source_cells, scratch = cython.cast(Int64s, get_address(sources)), cython.cast(Indices, get_address(scratch_array))
    arcs = Arcs(scratch + table.offset_count, cython.cast(cython.p_double, scratch + 2 * table.offset_count))
    source_count: Index = len(sources)
    source: Index
    state: Index
    arc: Index
    with cython.nogil:
        for source in range(source_count):
            stack_size: Index = 0
            for state in range(
                source_cells[source] * table.heading_count, (source_cells[source] + 1) * table.heading_count
            ):
                if labels[state] < 0:
                    labels[state], stack[stack_size], stack_size = source, state, stack_size + 1
            while stack_size:
                stack_size -= 1
                state = stack[stack_size]
                if table.forward_links is not None:
                    stack_size += _label_tight_links(table, state, distances, labels, stack + stack_size, min_move_cost)
                list_arcs(table, state, False, scratch, arcs)
                for arc in range(table.move_count):
                    successor, cost = state + arcs.steps[arc], arcs.costs[arc]
                    reference_cost = min_move_cost if min_move_cost else cost
                    if labels[successor] < 0 and _is_tie(distances[state] + cost, distances[successor], reference_cost):
                        labels[successor], stack[stack_size], stack_size = source, successor, stack_size + 1
        if table.heading_count > 1:
            _reduce_headings(table, distances, labels, min_move_cost if min_move_cost else table.turn_cost)
    return result if table.heading_count == 1 else result[: table.size].copy()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _label_tight_links(
    table: MoveTable,
    state: Index,
    distances: cython.p_double,
    labels: LabelArray,
    out: RunArray,
    min_move_cost: cython.double,
) -> Index:
    """Give the label of `state` to its unlabelled successors by tight links. Write them to `out`; return the count."""
    link_range = find_links(table.forward_links, state // table.heading_count)
    count: Index = 0
    link: Index
    successor: Index
    for link in range(link_range.first, link_range.stop):
        target, cost = table.forward_links.targets[link], table.forward_links.costs[link]
        if not table.is_open[target]:
            continue
        for successor in range(target * table.heading_count, (target + 1) * table.heading_count):
            if labels[successor] < 0 and _is_tie(distances[state] + cost, distances[successor], min_move_cost):
                labels[successor], out[count], count = labels[state], successor, count + 1
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_tie(distance: cython.double, min_distance: cython.double, reference_cost: cython.double) -> cython.bint:
    """Return whether `distance` exceeds `min_distance` by no more than rounding error. Infinite distances never tie.

    Rounding error grows with the number of moves, which MAX_TIE_TOLERANCE allows for. Where one very high cost
    dominates the distance, that would hide whole moves, so the tolerance is also limited by `reference_cost`.
    """
    tolerance = max(reference_cost * TIE_COST_FRACTION, min_distance * MIN_TIE_TOLERANCE)
    return distance - min_distance <= min(tolerance, min_distance * MAX_TIE_TOLERANCE)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _reduce_headings(
    table: MoveTable, distances: cython.p_double, labels: LabelArray, reference_cost: cython.double
) -> cython.void:
    """Overwrite `labels[cell]` with the lowest label among the cell's states that tie for its minimum distance."""
    cell: Index
    state: Index
    for cell in range(table.size):
        min_distance: cython.double = INFINITY
        min_label: Index = -1
        for state in range(cell * table.heading_count, (cell + 1) * table.heading_count):
            min_distance = min(min_distance, distances[state])
        for state in range(cell * table.heading_count, (cell + 1) * table.heading_count):
            if _is_tie(distances[state], min_distance, reference_cost) and not 0 <= min_label < labels[state]:
                min_label = labels[state]
        labels[cell] = min_label
