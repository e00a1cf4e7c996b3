"""Edge relaxation for Dijkstra's algorithm (Dijkstra, 1959), on a batch of states at a time.

Each improved successor is written to `frontier.improved`. Candidates are first filtered and then applied, in separate
loops, so that cache misses overlap and few branches depend on the data.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BlockIndexBuffer,
    Byte,
    Bytes,
    Index,
    Indices,
    Int64s,
    Run,
    Word,
    WordBlock,
    Words,
    compare_and_swap,
    load_volatile,
)
from cython.cimports.gridwave.kernels.paths.constants import SOURCE_CODE
from cython.cimports.libc.float import DBL_MAX
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.common.bits import decode_bitset
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.paths.weighted.arcs import Arcs, get_reverse_arc, list_arcs
from gridwave.kernels.paths.weighted.bucket_queue import QueueEntry
from gridwave.kernels.paths.weighted.frontier import Frontier, compute_version, decode_distance, encode_distance
from gridwave.kernels.paths.weighted.move_table import get_move_lengths, is_corner_rule_met

Cost = cython.fused_type(Byte, cython.float, cython.double)
ExpansionBatch = cython.struct(
    count=Index,
    states=Run[65],
    distances=cython.double[64],
    costs=cython.double[64],
    steps=Indices[64],
    lengths=cython.p_double[64],
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def relax_arcs(frontier: Frontier, batch: cython.pointer[ExpansionBatch]) -> Index:
    """Relax all arcs of `batch`, under any options. Return the number of entries written to `frontier.improved`.

    Between the two stages, a candidate's `version` holds `index in batch * move_count + arc`.
    """
    encoded_distances, move_count = frontier.encoded_distances, frontier.table.move_count
    improved: cython.pointer[QueueEntry] = frontier.improved
    steps, costs = frontier.arcs.steps, frontier.arcs.costs
    new_state_count: Index = 0
    i: Index
    arc: Index
    for i in range(batch.count):
        batch.distances[i] = decode_distance(encoded_distances[batch.states[i]])
        arcs = Arcs(steps + i * move_count, costs + i * move_count)
        list_arcs(frontier.table, batch.states[i], frontier.is_backward, frontier.scratch, arcs)
    for i in range(batch.count):
        for arc in range(move_count):
            successor, distance = batch.states[i] + steps[arc], batch.distances[i] + costs[arc]
            improved[0] = QueueEntry(distance, successor, i * move_count + arc)
            improved += encode_distance(distance) > encoded_distances[successor]
        steps, costs = steps + move_count, costs + move_count
    candidate_count, improved = improved - frontier.improved, frontier.improved
    for i in range(candidate_count):
        entry: QueueEntry = frontier.improved[i]
        candidate = encode_distance(entry.priority)
        previous = update_max(encoded_distances + entry.state, candidate, frontier.is_shared)
        improved[0] = QueueEntry(entry.priority, entry.state, compute_version(candidate))
        improved, new_state_count = improved + (candidate > previous), new_state_count + (not previous)
        if frontier.predecessor_arcs and candidate > previous:
            origin = batch.states[entry.version // move_count]
            frontier.predecessor_arcs[entry.state] = get_reverse_arc(frontier.table, origin, entry.version % move_count)
    frontier.expansion_balance += new_state_count
    return improved - frontier.improved


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def update_max(encoded_distance: Int64s, candidate: int64_t, is_shared: cython.bint) -> int64_t:
    """Raise `encoded_distance[0]` to at least `candidate`, atomically if `is_shared`. Return its previous value."""
    previous = encoded_distance[0]
    if not is_shared:
        encoded_distance[0] = max(candidate, previous)
    while is_shared and candidate > previous and not compare_and_swap(encoded_distance, previous, candidate):
        previous = load_volatile(encoded_distance)
    return previous


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def relax_moves(frontier: Frontier, batch: cython.pointer[ExpansionBatch], first_move: Index) -> Index:
    """Relax up to 64 moves from `first_move`, each costing its length times the cost of the cell entered.

    Return the number of entries written to `frontier.improved`.
    """
    costs = frontier.table.cost
    i: Index
    for i in range(0 if first_move else batch.count):
        batch.steps[i] = get_neighbour_steps(
            frontier.table, batch.states[i], frontier.scratch + i * frontier.table.offset_count
        )
        batch.lengths[i] = get_move_lengths(frontier.table, batch.states[i])
    if frontier.table.cost_dtype_code == 1:
        return _relax_typed_moves(frontier, batch, first_move, cython.cast(Bytes, costs))
    if frontier.table.cost_dtype_code == -4:
        return _relax_typed_moves(frontier, batch, first_move, cython.cast(cython.p_float, costs))
    return _relax_typed_moves(frontier, batch, first_move, cython.cast(cython.p_double, costs))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_cost(byte_costs: cython.p_double, costs: cython.pointer[Cost], cell: Index) -> cython.double:
    """Return the cost of `cell` from an array of one cost type."""
    if Cost is Byte:
        return byte_costs[costs[cell]]
    else:  # noqa: RET505 (Cython compiles one branch for each type)
        return costs[cell]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _relax_typed_moves(
    frontier: Frontier, batch: cython.pointer[ExpansionBatch], first_move: Index, costs: cython.pointer[Cost]
) -> Index:
    """The body of `relax_moves`, for one cost type."""
    candidate_masks = cython.declare(WordBlock)
    bit_indices = cython.declare(BlockIndexBuffer)
    encoded_distances = frontier.encoded_distances
    predecessor_arcs = frontier.predecessor_arcs
    has_boxes, defers_cell_cost, is_shared = frontier.table.has_boxes, frontier.defers_cell_cost, frontier.is_shared
    byte_costs: cython.p_double = frontier.table.byte_costs
    _read_batch(frontier, batch, costs)
    if frontier.table.has_equal_lengths:
        _filter_candidates(frontier, batch, first_move, costs, True, True, candidate_masks)
    elif defers_cell_cost:
        _filter_candidates(frontier, batch, first_move, costs, True, False, candidate_masks)
    else:
        _filter_candidates(frontier, batch, first_move, costs, False, False, candidate_masks)
    improved: cython.pointer[QueueEntry] = frontier.improved
    # The priority includes the deferred cost. In a backward search, the heuristic already covers its minimum,
    # and landmarks may cover any finite cost.
    min_move_length = frontier.table.min_move_length
    heuristic_cost: cython.double = 0
    if frontier.is_backward:
        heuristic_cost = DBL_MAX if frontier.heuristic.uses_landmarks else frontier.table.min_cell_cost
    new_state_count: Index = 0
    i: Index
    for i in range(decode_bitset(candidate_masks, batch.count, bit_indices)):
        batch_index: Index = bit_indices[i] >> 6
        move: Index = first_move + (bit_indices[i] & 63)
        cell: Index = batch.states[batch_index]
        if has_boxes and not is_corner_rule_met(frontier.table, cell, move, batch.steps[batch_index]):
            continue
        successor = cell + batch.steps[batch_index][move]
        cost = read_cost(byte_costs, costs, successor)
        distance = batch.distances[batch_index] + batch.lengths[batch_index][move] * (
            batch.costs[batch_index] if defers_cell_cost else cost
        )
        candidate = encode_distance(distance)
        previous = update_max(encoded_distances + successor, candidate, is_shared)
        improved.priority = distance + min_move_length * max(cost - heuristic_cost, 0) if defers_cell_cost else distance
        improved.state, improved.version = successor, compute_version(candidate)
        frontier.improved_costs[improved - frontier.improved] = cost
        improved, new_state_count = improved + (candidate > previous), new_state_count + (not previous)
        if predecessor_arcs and candidate > previous:
            predecessor_arcs[successor] = frontier.table.reverse_moves[move]
    frontier.expansion_balance += new_state_count
    return improved - frontier.improved


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_batch(frontier: Frontier, batch: cython.pointer[ExpansionBatch], costs: cython.pointer[Cost]) -> cython.void:
    """Load the distance and the cell cost of each state of `batch`."""
    i: Index
    for i in range(batch.count):
        encoded_distance = frontier.encoded_distances[batch.states[i]]
        is_source: cython.bint = encoded_distance == SOURCE_CODE and not frontier.is_backward  # no move enters a source
        batch.distances[i] = decode_distance(encoded_distance)
        batch.costs[i] = 0 if is_source else read_cost(frontier.table.byte_costs, costs, batch.states[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter_candidates(
    frontier: Frontier,
    batch: cython.pointer[ExpansionBatch],
    first_move: Index,
    costs: cython.pointer[Cost],
    defers_cell_cost: cython.bint,
    has_equal_lengths: cython.bint,
    candidate_masks: Words,
) -> cython.void:
    """Write one word per state of `batch`, with a bit for each move that would improve its successor."""
    encoded_distances = frontier.encoded_distances
    byte_costs: cython.p_double = frontier.table.byte_costs
    last_move = min(first_move + 64, frontier.table.move_count) - 1
    i: Index
    move: Index
    for i in range(batch.count):
        neighbor_distances = cython.cast(Words, encoded_distances + batch.states[i])
        neighbor_costs = costs + batch.states[i]
        steps, lengths, distance, cell_cost = batch.steps[i], batch.lengths[i], batch.distances[i], batch.costs[i]
        mask: Word = 0
        for move in range(last_move, first_move - 1, -1):
            cost = cell_cost if defers_cell_cost else read_cost(byte_costs, neighbor_costs, steps[move])
            candidate: Word = encode_distance(distance + lengths[0 if has_equal_lengths else move] * cost)
            mask += mask + (neighbor_distances[steps[move]] < candidate)
        candidate_masks[i] = mask
