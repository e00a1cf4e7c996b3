"""Paths under any options: bidirectional Dijkstra and A* (Pohl, 1971).

The two frontiers first alternate. A long search continues in rounds, in which neither reads the other's state, so they
can run on two threads. The rounds are the same on one thread, so the path does not depend on the thread count.

A path lists the start of each link twice, which distinguishes the link from a move between the same cells.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices, Int64s, PerAxis, Run
from cython.cimports.gridwave.kernels.paths.constants import (
    A_STAR_KEYS_PER_UNIT,
    BUCKET_LIMIT_DIVISOR,
    EXPANSIONS_PER_ALLOWED_REPEAT,
    LANDMARK_KEYS_PER_UNIT,
    MIN_BUCKET_LIMIT,
    ROUND_SIZE_DIVISOR,
    ROUNDING_FACTOR,
    SOURCE_CODE,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import INT64_MAX, int64_t
from numpy import ndarray

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.search import Search, append_segment, build_path
from gridwave.kernels.paths.weighted.arcs import get_arc_move, list_arcs
from gridwave.kernels.paths.weighted.expansion import expand_frontier
from gridwave.kernels.paths.weighted.frontier import (
    Frontier,
    add_sources,
    get_distance,
    reset_for_path,
    update_meeting_state,
)
from gridwave.kernels.paths.weighted.heuristic import set_endpoints
from gridwave.kernels.paths.worker_thread import WorkerThread, run_round, stop_worker

MAX_SERIAL_EXPANSIONS = 2**13


@cython.final
@cython.cclass
class BidirectionalSearch(Search):
    """Computes paths only: between two cells, or between two sets of cells."""

    forward: Frontier
    backward: Frontier
    keys_per_unit: cython.double
    buffers: object
    move_penalties: Indices
    zero_offset: PerAxis
    initial_heading: Index
    previous_move: Index  # during backtracking; -1 for none
    first_move: Index  # the move that leaves the meeting state; -1 for none
    submit_if_idle: object
    uses_heuristic: cython.bint
    expansion_count: Index
    max_serial_expansions: Index

    def __init__(
        self,
        forward: Frontier,
        backward: Frontier,
        *,
        submit_if_idle: object,
        keys_per_unit: cython.double,
        move_penalties: object,
    ) -> None:
        """`submit_if_idle` is as for DijkstraSearch. Among equal paths, lower `move_penalties` are preferred."""
        Search.__init__(self, forward.table.grid, forward.table.shape, 1)
        self.forward, self.backward, self.keys_per_unit = forward, backward, keys_per_unit
        self.submit_if_idle, self.max_serial_expansions = submit_if_idle, MAX_SERIAL_EXPANSIONS
        self.buffers, self.move_penalties = move_penalties, cython.cast(Indices, get_address(move_penalties))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        endpoints = cython.declare(int64_t[2])
        endpoints[0], endpoints[1], self.length, self.initial_heading = start, goal, 0, -1
        if start != goal and _search_between_sets(self, endpoints, 1, endpoints + 1, 1) and records_path:
            _backtrack_from_meeting(self)
        return self.length < INFINITY

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def run_task(self, task_index: Index) -> cython.int:
        if task_index:
            return _expand_entries(self, self.backward, _compute_round_size(self))
        return _expand_entries(self, self.forward, _compute_round_size(self))

    def find_path_between_sets(
        self, starts: object, goals: object, initial_heading: Index
    ) -> tuple[ndarray, float] | None:
        """Return a shortest path between two disjoint sets of cells, or None. An `initial_heading` of -1 allows any."""
        start_cells, goal_cells = cython.cast(Int64s, get_address(starts)), cython.cast(Int64s, get_address(goals))
        start_count: Index = len(starts)
        goal_count: Index = len(goals)
        self.segment_count, self.work_budget, self.initial_heading = 0, INT64_MAX, initial_heading
        with cython.nogil:
            is_found = _search_between_sets(self, start_cells, start_count, goal_cells, goal_count)
        return build_path(self, _backtrack_from_meeting(self)) if is_found else None


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _search_between_sets(
    search: BidirectionalSearch, starts: Int64s, start_count: Index, goals: Int64s, goal_count: Index
) -> cython.int:
    """Set `length` and return whether a path exists. Try A* if it applies, and fall back to Dijkstra's algorithm."""
    has_heuristic: cython.bint = search.forward.heuristic.row_count > 0 or search.forward.heuristic.landmark_scale > 0
    can_use_heuristic: cython.bint = has_heuristic and start_count == goal_count == 1
    if not (can_use_heuristic and _run_until_meeting(search, starts, 1, goals, 1, True)):
        _run_until_meeting(search, starts, start_count, goals, goal_count, False)
    return search.length < INFINITY


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _run_until_meeting(
    search: BidirectionalSearch,
    starts: Int64s,
    start_count: Index,
    goals: Int64s,
    goal_count: Index,
    uses_heuristic: cython.bint,
) -> cython.int:
    """Expand both frontiers until `length` is optimal. Return False if A* was abandoned as inefficient."""
    set_endpoints(search.forward.heuristic, starts[0], goals[0], uses_heuristic)
    set_endpoints(search.backward.heuristic, starts[0], goals[0], uses_heuristic)
    keys_per_unit = search.keys_per_unit * (A_STAR_KEYS_PER_UNIT if uses_heuristic else 1)
    if search.forward.heuristic.uses_landmarks:
        keys_per_unit = search.keys_per_unit * LANDMARK_KEYS_PER_UNIT
    reset_for_path(search.forward, keys_per_unit, search.backward)
    reset_for_path(search.backward, keys_per_unit, search.forward)
    add_sources(search.forward, starts, start_count, cython.NULL, search.initial_heading)
    add_sources(search.backward, goals, goal_count, cython.NULL, -1)
    search.length, search.expansion_count, search.uses_heuristic = INFINITY, 0, uses_heuristic
    forward_surplus: Index = 0
    while _should_continue(search) and search.expansion_count < search.max_serial_expansions:
        batch_size = expand_frontier(search.forward) if forward_surplus <= 0 else expand_frontier(search.backward)
        forward_surplus += batch_size if forward_surplus <= 0 else -batch_size
        _record_expansions(search, batch_size)
    if _should_continue(search):
        with cython.gil:
            _run_parallel_rounds(search)
    return not (_is_heuristic_inefficient(search, search.forward) or _is_heuristic_inefficient(search, search.backward))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_expansions(search: BidirectionalSearch, count: Index) -> cython.void:
    """Charge `count` expansions to the work budget, and update `length` from both frontiers."""
    search.expansion_count, search.work_budget = search.expansion_count + count, search.work_budget - count
    search.length = min(search.forward.best_length, search.backward.best_length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _should_continue(search: BidirectionalSearch) -> cython.bint:
    """Return whether a shorter path may still exist, work budget remains, and A* has not become inefficient."""
    return (
        (search.forward.min_priority + search.backward.min_priority) * ROUNDING_FACTOR
        < search.length + search.forward.heuristic.endpoint_estimate + search.forward.heuristic.tolerance
        and search.work_budget >= 0
        and not (
            _is_heuristic_inefficient(search, search.forward) or _is_heuristic_inefficient(search, search.backward)
        )
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_heuristic_inefficient(search: BidirectionalSearch, frontier: Frontier) -> cython.bint:
    """Return whether A* re-expands too many states, or expands much of the grid from one unordered bucket.

    Both happen where costs are nearly equal. Dijkstra's algorithm never re-expands a state. Landmarks save far
    more than the repeats cost, so they are abandoned only after as many expansions as there are states.
    """
    if frontier.heuristic.uses_landmarks:
        return search.expansion_count > frontier.size + MIN_BUCKET_LIMIT
    allowed_repeats: Index = search.expansion_count // EXPANSIONS_PER_ALLOWED_REPEAT
    has_excess_repeats: cython.bint = frontier.expansion_balance + allowed_repeats < 0
    max_bucket_expansions = frontier.size // BUCKET_LIMIT_DIVISOR + MIN_BUCKET_LIMIT
    return search.uses_heuristic & (
        has_excess_repeats | (frontier.bucket_position + frontier.urgent_expansions > max_bucket_expansions)
    )


@cython.cfunc
def _run_parallel_rounds(search: BidirectionalSearch) -> cython.int:
    """Finish the search in rounds, on two threads if one is idle, testing for meetings after each round."""
    worker = WorkerThread(search)
    search.forward.detects_meetings = search.backward.detects_meetings = False
    try:
        search.submit_if_idle(worker.run_tasks)
        with cython.nogil:
            while _should_continue(search):
                run_round(search, worker)
                _check_all_for_meeting(search.forward, search.backward)
                _record_expansions(search, 2 * _compute_round_size(search))
    finally:
        stop_worker(worker)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_round_size(search: BidirectionalSearch) -> Index:
    """Return the expansions per frontier in a round: a fraction of those so far, as the last round overshoots."""
    return search.expansion_count // ROUND_SIZE_DIVISOR + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_entries(search: BidirectionalSearch, frontier: Frontier, remaining_count: Index) -> cython.int:
    """Expand `remaining_count` entries, rounded up to whole batches, or until the queue is empty."""
    while remaining_count > 0 and frontier.min_priority < INFINITY:
        remaining_count -= expand_frontier(frontier)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _check_all_for_meeting(frontier: Frontier, opposite: Frontier) -> cython.void:
    """Update the meeting state from every state that both frontiers have reached."""
    i: Index
    state: Index
    for i in range(frontier.reached_group_count):
        group: Index = frontier.reached_groups[i]
        if opposite.is_group_reached[group]:
            overlap: int64_t = 0  # negative if both have reached a state of the group
            for state in range(64 * group, 64 * group + 64):
                overlap |= -frontier.encoded_distances[state] & -opposite.encoded_distances[state]
            for state in range(64 * group, 64 * (group + (overlap < 0))):
                if frontier.encoded_distances[state]:
                    update_meeting_state(frontier, opposite, state)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_from_meeting(search: BidirectionalSearch) -> Index:
    """Record the path through the meeting state, and return its start cell."""
    meeting_state = (
        search.forward.meeting_state if search.length == search.forward.best_length else search.backward.meeting_state
    )
    search.previous_move = search.first_move = -1
    _backtrack_path(search, search.backward, meeting_state)
    segments, segment_count = search.segments, search.segment_count
    i: Index
    for i in range(segment_count // 2):
        segments[i], segments[segment_count - 1 - i] = segments[segment_count - 1 - i], segments[i]
    search.previous_move = search.first_move
    return _backtrack_path(search, search.forward, meeting_state) // search.forward.table.heading_count


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_path(search: BidirectionalSearch, frontier: Frontier, state: Index) -> Index:
    """Record the moves from `state` back to a source of `frontier`, and return that source's state.

    Among the arcs on shortest paths, prefer the lowest move penalty, and then the previous direction.
    """
    arcs, is_incoming = frontier.arcs, not frontier.is_backward
    arc: Index
    while frontier.encoded_distances[state] != SOURCE_CODE:
        if frontier.predecessor_links and frontier.predecessor_arcs[state] == frontier.table.move_count:
            state = _backtrack_link(search, frontier, state)
            continue
        list_arcs(frontier.table, state, is_incoming, frontier.scratch, arcs)
        distance = get_distance(frontier, state)
        best_arc: Index = -1
        min_penalty: Index = INT64_MAX
        for arc in range(frontier.table.move_count):
            predecessor_distance = get_distance(frontier, state + arcs.steps[arc])
            move = get_arc_move(frontier.table, state, arc, is_incoming)
            turn_penalty: Index = 2 * search.move_penalties[move] + (move != search.previous_move)
            is_tight: cython.bint = (
                predecessor_distance < distance and predecessor_distance + arcs.costs[arc] <= distance * ROUNDING_FACTOR
            )
            if (
                is_tight or (frontier.predecessor_arcs and arc == frontier.predecessor_arcs[state])
            ) and turn_penalty < min_penalty:
                best_arc, min_penalty = arc, turn_penalty
        search.previous_move = get_arc_move(frontier.table, state, best_arc, is_incoming)
        if not search.segment_count:
            search.first_move = search.previous_move
        append_segment(search, frontier.table.offsets + search.previous_move * search.ndim, 1)
        state += arcs.steps[best_arc]
    return state


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_link(search: BidirectionalSearch, frontier: Frontier, state: Index) -> Index:
    """Record the link by which `frontier` reached `state`, and return the state at its other end."""
    predecessor = frontier.predecessor_links[state]
    link_offset = frontier.links.offsets + (predecessor >> 32) * search.ndim
    zero_offset = cython.cast(Indices, search.zero_offset)
    append_segment(search, zero_offset if frontier.is_backward else link_offset, 1)
    append_segment(search, link_offset if frontier.is_backward else zero_offset, 1)
    search.previous_move = -1
    return cython.cast(Run, predecessor)
