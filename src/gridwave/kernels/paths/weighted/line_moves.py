"""Edge relaxation with 16 or 32 neighbours, in either direction, without headings or predecessors.

The result is that of `relax_arcs`, but each neighbour's cost is read once, and the loops unroll. The moves are ordered
by descending number of cells crossed: with 32 neighbours, the first 8 cross two pairs besides their endpoints. The last
8 cross none, and the others one.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Indices, PerAxis, Word
from cython.cimports.libc.math import INFINITY

from gridwave.kernels.common.bits import reinterpret_as_int64
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.paths.weighted.eight_moves import apply_candidates
from gridwave.kernels.paths.weighted.frontier import Frontier, decode_distance
from gridwave.kernels.paths.weighted.move_table import get_move_lengths, is_corner_rule_met
from gridwave.kernels.paths.weighted.relaxation import Cost, ExpansionBatch, read_cost

LineOrigin = cython.struct(
    cell=Index,
    distance=cython.double,
    cost=cython.double,
    steps=Indices,
    lengths=cython.p_double,
    neighbor_costs=cython.p_double,
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def relax_line_moves(frontier: Frontier, batch: cython.pointer[ExpansionBatch]) -> Index:
    """Relax all moves of `batch`. Return the number of entries written to `frontier.improved`."""
    costs = frontier.table.cost
    count: Index
    if frontier.table.cost_dtype_code == 1:
        count = _list_typed_line_candidates(frontier, batch, cython.cast(Bytes, costs))
    elif frontier.table.cost_dtype_code == -4:
        count = _list_typed_line_candidates(frontier, batch, cython.cast(cython.p_float, costs))
    else:
        count = _list_typed_line_candidates(frontier, batch, cython.cast(cython.p_double, costs))
    return apply_candidates(frontier, count, True) if frontier.is_shared else apply_candidates(frontier, count, False)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _list_typed_line_candidates(
    frontier: Frontier, batch: cython.pointer[ExpansionBatch], costs: cython.pointer[Cost]
) -> Index:
    """Call `_list_line_candidates` with a constant move count."""
    if frontier.table.move_count == 16:
        return _list_line_candidates(frontier, batch, costs, 16)
    return _list_line_candidates(frontier, batch, costs, 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_line_candidates(
    frontier: Frontier, batch: cython.pointer[ExpansionBatch], costs: cython.pointer[Cost], move_count: Index
) -> Index:
    """Write each successor that a move would improve, and its new distance, to `frontier.arcs`. Return the count."""
    neighbor_costs = cython.declare(cython.double[64])
    legal_steps = cython.declare(PerAxis)
    origin = cython.declare(LineOrigin)
    offset_count: Index = 16 if move_count == 16 else frontier.table.offset_count
    byte_costs: cython.p_double = frontier.table.byte_costs
    count: Index = 0
    i: Index
    move: Index
    for i in range(batch.count):
        cell: Index = batch.states[i]
        steps = get_neighbour_steps(frontier.table, cell, frontier.scratch)
        cost_sum: cython.double = 0  # inf near a wall
        for move in range(offset_count):
            neighbor_costs[move] = read_cost(byte_costs, costs, cell + steps[move])
            cost_sum += neighbor_costs[move]
        if cost_sum == INFINITY and frontier.table.has_boxes:
            for move in range(move_count):  # a step of 0 improves no distance
                legal_steps[move] = steps[move] if is_corner_rule_met(frontier.table, cell, move, steps) else 0
            steps = legal_steps
        origin.cell, origin.steps, origin.lengths = cell, steps, get_move_lengths(frontier.table, cell)
        origin.distance = decode_distance(frontier.encoded_distances[cell])
        origin.cost, origin.neighbor_costs = read_cost(byte_costs, costs, cell), neighbor_costs
        if move_count == 32:
            count = _append_eight_candidates(frontier, origin, 0, 2, count)
            count = _append_eight_candidates(frontier, origin, 8, 1, count)
        count = _append_eight_candidates(frontier, origin, move_count - 16, 1, count)
        count = _append_eight_candidates(frontier, origin, move_count - 8, 0, count)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append_eight_candidates(
    frontier: Frontier, origin: LineOrigin, first_move: Index, pair_count: Index, count: Index
) -> Index:
    """Append the candidates of 8 moves, which cross `pair_count` pairs besides their endpoints. Return the count."""
    encoded_distances, neighbor_costs = frontier.encoded_distances, origin.neighbor_costs
    line_cells, line_weights = frontier.table.line_cells, frontier.table.line_weights
    successors, distances = frontier.arcs.steps, frontier.arcs.costs
    infinity_bits: Word = reinterpret_as_int64(INFINITY)
    i: Index
    for i in range(8):
        move = first_move + i
        weights, indices = line_weights + 3 * move, line_cells + 4 * move
        cost = weights[0] * (origin.cost + neighbor_costs[move])
        if pair_count > 0:
            cost += weights[1] * (neighbor_costs[indices[0]] + neighbor_costs[indices[1]])
        if pair_count > 1:
            cost += weights[2] * (neighbor_costs[indices[2]] + neighbor_costs[indices[3]])
        successor, distance = origin.cell + origin.steps[move], origin.distance + origin.lengths[move] * cost
        code_sum: Word = cython.cast(Word, encoded_distances[successor]) + reinterpret_as_int64(distance)
        successors[count], distances[count] = successor, distance
        count += code_sum < infinity_bits
    return count
