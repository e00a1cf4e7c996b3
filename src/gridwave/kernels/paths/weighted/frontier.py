"""The state of one direction of Dijkstra's algorithm (Dijkstra, 1959): tentative distances and the queue.

An encoded distance is the bit pattern of inf minus that of the distance. A shorter distance has a greater code, and 0
means unreached, so zeroed memory needs no initialization. SOURCE_CODE marks a source.

With `defers_cell_cost`, a cell's distance excludes its own cost, which is added to the moves that leave it. In a
backward search that is the true cost of a move. In a forward search it is valid if all moves have equal length: a cell
then has one candidate distance for all neighbours, whose costs need not be read. Walls then get a distance too, but are
never expanded.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import BlockIndices, Bytes, Index, Indices, Int64s, Run, RunArray
from cython.cimports.gridwave.kernels.paths.constants import (
    MAX_BATCH_ARCS,
    MAX_BATCH_SIZE,
    NO_PREDECESSOR,
    ROUNDING_FACTOR,
    SOURCE_CODE,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memset
from numpy import empty, zeros

from gridwave.kernels.common.bits import reinterpret_as_double, reinterpret_as_int64
from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.paths.weighted.arcs import Arcs
from gridwave.kernels.paths.weighted.bucket_queue import (
    Bucket,
    BucketQueue,
    QueueEntry,
    advance_queue,
    clear_queue,
    enqueue,
)
from gridwave.kernels.paths.weighted.heuristic import Heuristic
from gridwave.kernels.paths.weighted.links import LinkTable
from gridwave.kernels.paths.weighted.move_table import MoveTable, get_cell_cost


@cython.final
@cython.cclass
class Frontier:
    """The working memory of one search direction. expansion.py advances it."""

    table: MoveTable
    buffers: object
    size: Index  # in states
    is_backward: cython.bint
    uses_arc_lists: cython.bint
    defers_cell_cost: cython.bint
    has_eight_moves: cython.bint  # whether `relax_eight_moves` applies
    has_line_moves: cython.bint  # whether `relax_line_moves` applies
    links: LinkTable  # None without links
    predecessor_links: Int64s  # where the predecessor arc is `move_count`: the link << 32, plus the state it left
    quantizes_priorities: cython.bint
    is_shared: cython.bint  # whether another thread also writes `encoded_distances`
    encoded_distances: Int64s
    distance_buffer: Int64s
    predecessor_arcs: BlockIndices  # per state, the arc toward its source; NULL if distances suffice to backtrack
    queue: BucketQueue
    bucket: cython.pointer[Bucket]
    bucket_position: Index  # the number of entries of `bucket` already expanded
    urgent_expansions: Index  # since `bucket` was opened
    max_serial_urgent_expansions: Index
    batch_size: Index
    min_priority: cython.double  # a lower bound on the queued priorities
    scratch: Indices
    arcs: Arcs  # a buffer for the arcs of one batch
    improved: cython.pointer[QueueEntry]
    improved_costs: cython.p_double
    # Used only in a bidirectional search.
    opposite: cython.p_void  # a Frontier; a counted reference would form a cycle
    detects_meetings: cython.bint  # only while `opposite` is not running on another thread
    heuristic: Heuristic
    is_group_reached: Bytes  # per group of 64 states
    reached_groups: RunArray
    reached_group_count: Index
    # Only this range of groups of `distance_buffer` is initialized. It includes the neighbours of every reached state.
    first_cleared_group: Index
    stop_cleared_group: Index
    neighbour_group_reach: Index  # the max difference between the groups of neighbouring states
    expansion_balance: Index  # states reached minus expansions; re-expansions make it negative
    best_length: cython.double
    meeting_state: Index

    def __init__(
        self,
        table: MoveTable,
        encoded_distances: object,
        *,
        heuristic: Heuristic,
        stores_predecessors: cython.bint,
        quantizes_priorities: cython.bint,
        uses_arc_lists: cython.bint,
        is_backward: cython.bint,
    ) -> None:
        """Allocate a frontier over the states of `table`.

        `encoded_distances` is an uninitialized int64 array of `get_distance_buffer_size` items.
        `quantizes_priorities` lets high-cost cells share buckets. `uses_arc_lists` forces `relax_arcs`, which is slower
        than `relax_moves` but supports every option.
        """
        self.table = table
        self.size = table.size * table.heading_count
        self.max_serial_urgent_expansions = sum(table.shape)
        self.is_backward, self.uses_arc_lists = is_backward, uses_arc_lists or table.needs_arc_lists
        self.defers_cell_cost = (is_backward or table.has_equal_lengths) and not self.uses_arc_lists
        self.quantizes_priorities = quantizes_priorities and not self.uses_arc_lists
        is_general: cython.bint = self.uses_arc_lists or self.defers_cell_cost or stores_predecessors
        self.has_eight_moves = table.move_count == table.offset_count == 8 and not is_general
        self.has_line_moves = table.line_weights != cython.NULL and table.heading_count == 1 and not stores_predecessors
        self.links = table.backward_links if is_backward else table.forward_links
        predecessor_links = empty(self.size, "i8") if stores_predecessors and self.links is not None else None
        self.predecessor_links = cython.cast(Int64s, get_optional_address(predecessor_links))
        self.batch_size = max(1, min(MAX_BATCH_SIZE, MAX_BATCH_ARCS // (table.move_count + 1)))
        group_count: Index = get_distance_buffer_size(table) // 64
        predecessor_arcs = empty(self.size, "u2") if stores_predecessors else None
        is_group_reached, reached_groups = zeros(group_count, "u1"), empty(group_count + 1, "u4")
        self.distance_buffer = cython.cast(Int64s, get_address(encoded_distances))
        self.predecessor_arcs = cython.cast(BlockIndices, get_optional_address(predecessor_arcs))
        self.is_group_reached = cython.cast(Bytes, get_address(is_group_reached))
        self.reached_groups = cython.cast(RunArray, get_address(reached_groups))
        self.heuristic = heuristic
        max_cell_step: Index = 0
        axis: Index
        for axis in range(table.ndim):
            max_cell_step += table.strides[axis] * (table.sizes[axis] if table.wraps[axis] else table.reach[axis])
        self.neighbour_group_reach = (max_cell_step + 1) * table.heading_count // 64 + 1
        max_arc_count = self.batch_size * table.offset_count + 1
        scratch = empty(6 * max_arc_count, "i8")
        self.scratch = cython.cast(Indices, get_address(scratch))
        self.buffers = (
            encoded_distances,
            predecessor_arcs,
            predecessor_links,
            is_group_reached,
            reached_groups,
            scratch,
        )
        self.arcs = Arcs(self.scratch + max_arc_count, cython.cast(cython.p_double, self.scratch + 2 * max_arc_count))
        self.improved_costs = cython.cast(cython.p_double, self.scratch + 3 * max_arc_count)
        self.improved = cython.cast(cython.pointer[QueueEntry], self.scratch + 4 * max_arc_count)

    def __dealloc__(self) -> None:
        clear_queue(cython.address(self.queue), True)


def get_distance_buffer_size(table: MoveTable) -> int:
    """Return the state count, rounded up to whole groups."""
    return (table.size * table.heading_count // 64 + 1) * 64


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def encode_distance(distance: cython.double) -> int64_t:
    """Return the code of a non-negative distance."""
    return reinterpret_as_int64(INFINITY) - reinterpret_as_int64(distance)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def decode_distance(encoded_distance: int64_t) -> cython.double:
    """Invert `encode_distance`. SOURCE_CODE gives 0."""
    return reinterpret_as_double(max(reinterpret_as_int64(INFINITY) - encoded_distance, 0))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_version(encoded_distance: int64_t) -> Run:
    """Return a 32-bit hash of an encoded distance, by which stale queue entries are detected."""
    return cython.cast(Run, encoded_distance ^ encoded_distance >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_distance(frontier: Frontier, state: Index) -> cython.double:
    """Return the tentative distance of `state`, including any cost that a forward search has deferred."""
    encoded_distance = frontier.encoded_distances[state]
    if frontier.defers_cell_cost and not frontier.is_backward and encoded_distance != SOURCE_CODE:
        return decode_distance(encoded_distance) + frontier.table.min_move_length * get_cell_cost(frontier.table, state)
    return decode_distance(encoded_distance)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def reset_for_field(frontier: Frontier, keys_per_unit: cython.double, encoded_distances: Int64s) -> cython.void:
    """Empty the queue, and use `encoded_distances`, which the caller zeroes, for a distance field."""
    frontier.encoded_distances = encoded_distances
    frontier.opposite = cython.NULL
    frontier.is_shared = False
    frontier.min_priority = INFINITY
    clear_queue(cython.address(frontier.queue), False)
    frontier.queue.keys_per_unit = keys_per_unit


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def reset_for_path(frontier: Frontier, keys_per_unit: cython.double, opposite: Frontier) -> cython.void:
    """Prepare a search toward `opposite`, clearing only the groups of states that the previous query reached."""
    i: Index
    for i in range(frontier.reached_group_count):
        group: Index = frontier.reached_groups[i]
        memset(frontier.distance_buffer + 64 * group, 0, 8 * 64)
        frontier.is_group_reached[group] = False
    frontier.encoded_distances, frontier.opposite = frontier.distance_buffer, cython.cast(cython.p_void, opposite)
    frontier.best_length = INFINITY
    frontier.reached_group_count = 0
    frontier.expansion_balance = 0
    frontier.detects_meetings = True
    clear_queue(cython.address(frontier.queue), False)
    frontier.queue.keys_per_unit = keys_per_unit


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def add_sources(
    frontier: Frontier, cells: Int64s, cell_count: Index, initial_distances: cython.p_double, initial_heading: Index
) -> cython.int:
    """Queue `cells` at `initial_distances` (0 if NULL), with `initial_heading`, or with every heading if that is -1."""
    heading_count = frontier.table.heading_count
    i: Index
    heading: Index
    for i in range(cell_count):
        distance = initial_distances[i] if initial_distances else 0
        encoded_distance = encode_distance(distance) if distance else SOURCE_CODE
        for heading in range(max(initial_heading, 0), heading_count if initial_heading < 0 else initial_heading + 1):
            state = cells[i] * heading_count + heading
            if frontier.opposite:
                clear_around_group(frontier, state >> 6)
            if encoded_distance > frontier.encoded_distances[state]:
                frontier.encoded_distances[state] = encoded_distance
                frontier.expansion_balance += 1
                frontier.improved[0] = QueueEntry(
                    distance + frontier.heuristic.endpoint_estimate, state, compute_version(encoded_distance)
                )
                enqueue(cython.address(frontier.queue), frontier.improved, 1)
                if frontier.opposite:
                    mark_reached_groups(frontier, 1)
                if frontier.predecessor_arcs:
                    frontier.predecessor_arcs[state] = NO_PREDECESSOR
    return open_next_bucket(frontier)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def open_next_bucket(frontier: Frontier) -> cython.int:
    """Make the lowest non-empty bucket current, and set `min_priority`; to inf if the queue is empty."""
    frontier.min_priority, frontier.bucket_position, frontier.urgent_expansions = INFINITY, 0, 0
    if advance_queue(cython.address(frontier.queue)):
        frontier.bucket = frontier.queue.buckets + (frontier.queue.key & 63)
        min_priority = frontier.min_priority
        i: Index
        for i in range(frontier.bucket.count):
            min_priority = min(min_priority, frontier.bucket.entries[i].priority)
        frontier.min_priority = min_priority
        # Rounded landmark potentials would make a depth-first search re-expand many states.
        if frontier.opposite and not frontier.heuristic.uses_landmarks:
            frontier.queue.urgent_threshold = min_priority * ROUNDING_FACTOR
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mark_reached_groups(frontier: Frontier, count: Index) -> cython.void:
    """Record the groups of the first `count` states in `improved`, for meeting tests and for `reset_for_path`."""
    reached_groups = frontier.reached_groups
    is_group_reached = frontier.is_group_reached
    reached_group_count = frontier.reached_group_count
    improved: cython.pointer[QueueEntry] = frontier.improved
    i: Index
    for i in range(count):
        group: Run = improved[i].state >> 6
        reached_groups[reached_group_count] = group
        reached_group_count += not is_group_reached[group]
        is_group_reached[group] = True
    for i in range(frontier.reached_group_count, reached_group_count):
        clear_around_group(frontier, reached_groups[i])
    frontier.reached_group_count = reached_group_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def clear_around_group(frontier: Frontier, group: Index) -> cython.void:
    """Extend the initialized range to the neighbours of `group`, so that a short search clears little memory."""
    first: Index = max(group - frontier.neighbour_group_reach, 0)
    stop: Index = min(group + frontier.neighbour_group_reach, frontier.size // 64) + 1
    if not frontier.stop_cleared_group:
        frontier.first_cleared_group = frontier.stop_cleared_group = first
    if first < frontier.first_cleared_group:
        memset(frontier.distance_buffer + 64 * first, 0, 8 * 64 * (frontier.first_cleared_group - first))
        frontier.first_cleared_group = first
    if stop > frontier.stop_cleared_group:
        uninitialized = frontier.distance_buffer + 64 * frontier.stop_cleared_group
        memset(uninitialized, 0, 8 * 64 * (stop - frontier.stop_cleared_group))
        frontier.stop_cleared_group = stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def update_meeting_state(frontier: Frontier, opposite: Frontier, state: Index) -> cython.void:
    """Make `state` the meeting state if the path through it is shorter than `best_length`."""
    length = get_distance(frontier, state) + get_distance(opposite, state)
    if length * ROUNDING_FACTOR < frontier.best_length:
        frontier.best_length, frontier.meeting_state = length, state
