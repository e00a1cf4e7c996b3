"""A maze as an implicit directed graph: the outgoing and incoming arcs of a state, and their costs.

A state is a cell or, with a turn cost, `cell * heading_count + move`: a cell and the move that entered it. Every state
has one arc per move, and a forbidden arc costs inf.

    arc k       without headings                  with headings
    outgoing    move k                            move k
    incoming    from the neighbour at offset k    the state's own move, from heading k
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices, Run
from cython.cimports.libc.math import INFINITY

from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.paths.weighted.efforts import compute_effort
from gridwave.kernels.paths.weighted.move_table import MoveTable, get_cell_cost, get_move_lengths, is_corner_rule_met

Arcs = cython.struct(steps=Indices, costs=cython.p_double)  # `state + steps[arc]` is the arc's other end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def list_arcs(table: MoveTable, state: Index, is_incoming: cython.bint, scratch: Indices, arcs: Arcs) -> cython.void:
    """Write the incoming or outgoing arcs of `state` to `arcs`. `scratch` must hold `table.offset_count` indices."""
    heading_count, move_count = table.heading_count, table.move_count
    cell: Index = state if heading_count == 1 else cython.cast(Run, state) // cython.cast(Run, heading_count)
    heading = state - cell * heading_count
    steps = get_neighbour_steps(table, cell, scratch)
    arc: Index
    if heading_count == 1 or not is_incoming:
        _write_move_costs(table, cell, steps, is_incoming, 0, move_count, arcs.costs)
    else:
        reverse_move = table.reverse_moves[heading]
        _write_move_costs(table, cell, steps, True, reverse_move, reverse_move + 1, arcs.costs)
        cost = arcs.costs[reverse_move]
        for arc in range(move_count):
            arcs.costs[arc] = cost
    if heading_count == 1:
        for arc in range(move_count):
            arcs.steps[arc] = steps[arc]
        return
    for arc in range(move_count):
        step = steps[table.reverse_moves[heading] if is_incoming else arc]
        arcs.steps[arc] = step * heading_count + arc - heading
        turn_count: Index = (arc != heading) + (arc == table.reverse_moves[heading])
        arcs.costs[arc] = arcs.costs[arc] + turn_count * table.turn_cost if step else INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_move_costs(
    table: MoveTable,
    cell: Index,
    steps: Indices,
    is_incoming: cython.bint,
    first: Index,
    stop: Index,
    costs: cython.p_double,
) -> cython.void:
    """Write the costs of the moves to or from the neighbours at the offsets `first` to `stop`, without turn costs."""
    move_count, cell_cost = table.move_count, get_cell_cost(table, cell)
    is_clear: cython.bint = table.offset_count == move_count  # and no neighbour is a wall
    lengths = get_move_lengths(table, cell)
    arc: Index
    if table.line_weights:
        for arc in range(first, stop):
            is_allowed: cython.bint = is_corner_rule_met(table, cell, arc, steps)
            costs[arc] = lengths[arc] * _compute_mean_line_cost(table, cell, steps, arc) if is_allowed else INFINITY
        return
    if table.heights and not table.edge_costs:
        for arc in range(first, stop):
            rise = table.heights[cell + steps[arc]] - table.heights[cell]
            costs[arc] = compute_effort(table.effort_model, -rise if is_incoming else rise, lengths[arc])
        lengths = costs
    for arc in range(first, stop):
        neighbor_cost = get_cell_cost(table, cell + steps[arc])
        is_clear &= neighbor_cost < INFINITY
        origin: Index = cell + steps[arc] if is_incoming else cell
        move: Index = table.reverse_moves[arc] if is_incoming else arc
        entered_cost = cell_cost if is_incoming else neighbor_cost
        cost: cython.double = (cell_cost + neighbor_cost) / 2 if table.averages_costs else entered_cost
        cost *= table.edge_costs[origin * move_count + move] if table.edge_costs else lengths[arc]
        is_legal: cython.bint = (neighbor_cost < INFINITY) & (cost == cost)
        if table.blocked_moves:
            is_legal &= not table.blocked_moves[origin * ((move_count + 7) >> 3) + (move >> 3)] >> (move & 7) & 1
        costs[arc] = cost if is_legal else INFINITY
    if table.has_boxes and not (is_clear and stop - first == move_count):
        for arc in range(first, stop):
            if not is_corner_rule_met(table, cell, arc, steps):
                costs[arc] = INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_mean_line_cost(table: MoveTable, cell: Index, steps: Indices, move: Index) -> cython.double:
    """Return the length-weighted mean cost of the cells that a move crosses; inf if one is a wall."""
    weights, indices = table.line_weights + 3 * move, table.line_cells + 4 * move
    cost = weights[0] * (get_cell_cost(table, cell) + get_cell_cost(table, cell + steps[move]))
    pair: Index
    for pair in range(2):
        if weights[pair + 1]:
            first_cell, second_cell = cell + steps[indices[2 * pair]], cell + steps[indices[2 * pair + 1]]
            cost += weights[pair + 1] * (get_cell_cost(table, first_cell) + get_cell_cost(table, second_cell))
    return cost


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_reverse_arc(table: MoveTable, state: Index, arc: Index) -> Index:
    """Return the index that an arc of `state` has among the arcs of the state at its other end."""
    return (
        table.reverse_moves[arc]
        if table.heading_count == 1
        else cython.cast(Run, state) % cython.cast(Run, table.heading_count)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_arc_move(table: MoveTable, state: Index, arc: Index, is_incoming: cython.bint) -> Index:
    """Return the move that traverses an incoming or outgoing arc of `state`."""
    return get_reverse_arc(table, state, arc) if is_incoming else arc
