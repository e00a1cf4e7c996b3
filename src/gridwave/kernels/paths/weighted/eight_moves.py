"""Edge relaxation for the most common weighted search: forward, with eight moves of unequal length.

The result is that of `relax_moves`. With a fixed move count the loop unrolls, and the corner rule is tested only beside
a wall.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Indices, Word
from cython.cimports.libc.math import INFINITY

from gridwave.kernels.common.bits import reinterpret_as_int64
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.paths.weighted.bucket_queue import QueueEntry
from gridwave.kernels.paths.weighted.frontier import Frontier, compute_version, decode_distance, encode_distance
from gridwave.kernels.paths.weighted.move_table import get_cell_cost, get_move_lengths, is_corner_rule_met
from gridwave.kernels.paths.weighted.relaxation import Cost, ExpansionBatch, read_cost, update_max


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def relax_eight_moves(frontier: Frontier, batch: cython.pointer[ExpansionBatch]) -> Index:
    """Relax all moves of `batch`. Return the number of entries written to `frontier.improved`."""
    costs = frontier.table.cost
    count: Index
    if frontier.table.cost_dtype_code == 1:
        count = _list_candidates(frontier, batch, cython.cast(Bytes, costs))
    elif frontier.table.cost_dtype_code == -4:
        count = _list_candidates(frontier, batch, cython.cast(cython.p_float, costs))
    else:
        count = _list_candidates(frontier, batch, cython.cast(cython.p_double, costs))
    # A constant argument removes the test from the loop.
    count = apply_candidates(frontier, count, True) if frontier.is_shared else apply_candidates(frontier, count, False)
    i: Index
    if frontier.quantizes_priorities:
        for i in range(count):
            frontier.improved_costs[i] = get_cell_cost(frontier.table, frontier.improved[i].state)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_candidates(frontier: Frontier, batch: cython.pointer[ExpansionBatch], costs: cython.pointer[Cost]) -> Index:
    """Write each successor that a move would improve, and its new distance, to `frontier.arcs`. Return the count."""
    encoded_distances, has_boxes = frontier.encoded_distances, frontier.table.has_boxes
    byte_costs: cython.p_double = frontier.table.byte_costs
    successors, distances = frontier.arcs.steps, frontier.arcs.costs
    infinity_bits: Word = reinterpret_as_int64(INFINITY)
    count: Index = 0
    i: Index
    move: Index
    for i in range(batch.count):
        cell: Index = batch.states[i]
        steps, lengths = (
            get_neighbour_steps(frontier.table, cell, frontier.scratch),
            get_move_lengths(frontier.table, cell),
        )
        cell_distance, first = decode_distance(encoded_distances[cell]), count
        distance_sum: cython.double = 0  # inf beside a wall
        for move in range(8):
            successor = cell + steps[move]
            distance = cell_distance + lengths[move] * read_cost(byte_costs, costs, successor)
            # This is `encoded_distances[successor] < encode_distance(distance)`, in fewer instructions.
            code_sum: Word = cython.cast(Word, encoded_distances[successor]) + reinterpret_as_int64(distance)
            successors[count], distances[count] = successor, distance
            count += code_sum < infinity_bits
            distance_sum += distance
        if has_boxes and distance_sum == INFINITY:
            count = _list_legal_candidates(frontier, cell, steps, first)
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _list_legal_candidates(frontier: Frontier, cell: Index, steps: Indices, count: Index) -> Index:
    """Write the candidates of `cell` that obey the corner rule, from index `count`. Return the new count."""
    cell_distance, lengths = decode_distance(frontier.encoded_distances[cell]), get_move_lengths(frontier.table, cell)
    move: Index
    for move in range(8):
        successor = cell + steps[move]
        distance = cell_distance + lengths[move] * get_cell_cost(frontier.table, successor)
        if encode_distance(distance) > frontier.encoded_distances[successor]:
            frontier.arcs.steps[count], frontier.arcs.costs[count] = successor, distance
            count += is_corner_rule_met(frontier.table, cell, move, steps)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def apply_candidates(frontier: Frontier, count: Index, is_shared: cython.bint) -> Index:
    """Store the distances of `count` candidates. Write those that are improvements to `frontier.improved`."""
    encoded_distances, successors, distances = frontier.encoded_distances, frontier.arcs.steps, frontier.arcs.costs
    improved: cython.pointer[QueueEntry] = frontier.improved
    new_state_count: Index = 0
    i: Index
    for i in range(count):
        successor, distance = successors[i], distances[i]
        candidate = encode_distance(distance)
        previous = update_max(encoded_distances + successor, candidate, is_shared)
        improved.priority, improved.state, improved.version = distance, successor, compute_version(candidate)
        improved, new_state_count = improved + (candidate > previous), new_state_count + (not previous)
    frontier.expansion_balance += new_state_count
    return improved - frontier.improved
