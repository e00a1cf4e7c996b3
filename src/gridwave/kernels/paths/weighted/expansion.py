"""The expansion step of Dijkstra's algorithm with a bucket queue (Dial, 1969), and of bidirectional A*.

A bucket is no wider than the minimum move cost, so its states cannot improve each other and need no sorting. That no
longer holds with a heuristic, or where moves or links are shorter than `bucket_length`: a state that is improved after
its expansion is then expanded again.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Run
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.common.bits import reinterpret_as_double, reinterpret_as_int64
from gridwave.kernels.paths.weighted.bucket_queue import QueueEntry, enqueue
from gridwave.kernels.paths.weighted.eight_moves import relax_eight_moves
from gridwave.kernels.paths.weighted.frontier import (
    Frontier,
    clear_around_group,
    compute_version,
    decode_distance,
    encode_distance,
    mark_reached_groups,
    open_next_bucket,
    update_meeting_state,
)
from gridwave.kernels.paths.weighted.heuristic import add_potentials
from gridwave.kernels.paths.weighted.line_moves import relax_line_moves
from gridwave.kernels.paths.weighted.links import find_links
from gridwave.kernels.paths.weighted.relaxation import ExpansionBatch, relax_arcs, relax_moves, update_max


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def expand_frontier(frontier: Frontier) -> Index:
    """Expand the next batch of queue entries and return its size. The queue must not be empty."""
    bucket, urgent = frontier.bucket, cython.address(frontier.queue.urgent)
    if frontier.bucket_position < bucket.count:
        count = min(bucket.count - frontier.bucket_position, frontier.batch_size)
        frontier.bucket_position += count
        _expand_batch(frontier, bucket.entries + frontier.bucket_position - count, count)
    else:
        # Expanding the newest entry alone crosses a plateau depth-first. On a large plateau, batches grow.
        count = min(
            urgent.count, frontier.batch_size, 1 + frontier.urgent_expansions // frontier.max_serial_urgent_expansions
        )
        urgent.count, frontier.urgent_expansions = urgent.count - count, frontier.urgent_expansions + count
        _expand_batch(frontier, urgent.entries + urgent.count, count)
    if frontier.bucket_position == bucket.count and not urgent.count:
        bucket.count = 0
        open_next_bucket(frontier)
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_batch(frontier: Frontier, entries: cython.pointer[QueueEntry], count: Index) -> cython.int:
    """Discard the stale `entries`, relax the arcs of the others, and queue the improved successors."""
    batch = cython.declare(ExpansionBatch)
    encoded_distances = frontier.encoded_distances
    valid_count: Index = 0
    i: Index
    for i in range(count):
        batch.states[valid_count] = entries[i].state
        valid_count += compute_version(encoded_distances[entries[i].state]) == entries[i].version
    batch.count, frontier.expansion_balance = valid_count, frontier.expansion_balance - valid_count
    first_move: Index
    for first_move in range(0, 1 if frontier.uses_arc_lists else frontier.table.move_count, 64):
        if frontier.has_line_moves:
            count = relax_line_moves(frontier, cython.address(batch))
        elif frontier.uses_arc_lists:
            count = relax_arcs(frontier, cython.address(batch))
        elif frontier.has_eight_moves:
            count = relax_eight_moves(frontier, cython.address(batch))
        else:
            count = relax_moves(frontier, cython.address(batch), first_move)
        _enqueue_improved(frontier, count)
    if frontier.links is not None:
        for i in range(batch.count):
            _relax_links(frontier, batch.states[i])
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _enqueue_improved(frontier: Frontier, count: Index) -> cython.int:
    """Queue the first `count` entries of `improved`, whose priorities are still their distances."""
    if frontier.opposite:
        mark_reached_groups(frontier, count)
        if frontier.detects_meetings:
            _check_improved_for_meeting(frontier, cython.cast(Frontier, frontier.opposite), count)
        add_potentials(frontier.heuristic, frontier.improved, count)
    if frontier.quantizes_priorities and not frontier.heuristic.uses_landmarks:
        _quantize_priorities(frontier, count)
    enqueue(cython.address(frontier.queue), frontier.improved, count)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_links(frontier: Frontier, state: Run) -> cython.int:
    """Relax the links from `state` to open cells, and queue the improved successors."""
    heading_count: Run = frontier.table.heading_count
    link_range = find_links(frontier.links, state // heading_count)
    link: Index
    successor: Index
    for link in range(link_range.first, link_range.stop):
        target = frontier.links.targets[link]
        if not frontier.table.is_open[target]:
            continue
        distance = decode_distance(frontier.encoded_distances[state]) + frontier.links.costs[link]
        candidate = encode_distance(distance)
        for successor in range(target * heading_count, (target + 1) * heading_count):
            if frontier.opposite:
                clear_around_group(frontier, successor >> 6)
            previous = update_max(frontier.encoded_distances + successor, candidate, frontier.is_shared)
            if candidate > previous:
                if frontier.predecessor_arcs:
                    frontier.predecessor_arcs[successor] = frontier.table.move_count
                    frontier.predecessor_links[successor] = (cython.cast(int64_t, link) << 32) + state
                frontier.expansion_balance += not previous
                frontier.improved[0] = QueueEntry(distance, successor, compute_version(candidate))
                _enqueue_improved(frontier, 1)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _quantize_priorities(frontier: Frontier, count: Index) -> cython.void:
    """Round the priorities in `improved` down, so that high-cost cells share buckets.

    A cell's distance is final once the frontier is within the cell's own cost of it. Its priority may therefore be
    lowered by that cost minus the minimum cost, which the bucket width uses. Lowering it by at most half of that keeps
    relaxations closer to their order, so fewer are superseded.
    """
    improved: cython.pointer[QueueEntry] = frontier.improved
    bucket_length, min_cell_cost = frontier.table.bucket_length, frontier.table.min_cell_cost
    i: Index
    for i in range(count):
        bits = reinterpret_as_int64(improved[i].priority)
        tolerance = reinterpret_as_int64(bucket_length * (frontier.improved_costs[i] - min_cell_cost))
        # The number of mantissa bits below half of `tolerance`. A subnormal tolerance permits no rounding.
        cleared_bits: Index = min(max(51 + (tolerance >> 52) - (bits >> 52), 0), 52)
        improved[i].priority = reinterpret_as_double(bits >> cleared_bits << cleared_bits if tolerance >> 52 else bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _check_improved_for_meeting(frontier: Frontier, opposite: Frontier, count: Index) -> cython.void:
    """Test the improved states against `opposite`. This cannot wait for their expansion, which may never happen."""
    i: Index
    for i in range(count - 1, -1, -1):  # shortest moves first, so that ties give straighter paths
        state: Index = frontier.improved[i].state
        if opposite.is_group_reached[state >> 6] and opposite.encoded_distances[state]:
            update_meeting_state(frontier, opposite, state)
