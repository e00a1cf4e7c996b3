"""Distance fields and flow fields under any options: Dijkstra's algorithm (Dijkstra, 1959), on up to two threads.

A large frontier is partitioned in two, and both parts expand one window of distances per round. Where they touch, one
may write a distance that the other later improves. The result is bitwise deterministic, because only one field is a
fixed point of relaxation.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Int64s, find_highest_bit
from cython.cimports.gridwave.kernels.paths.constants import (
    CLEARING,
    EXPANDING,
    NO_PREDECESSOR,
    WINDOW_GROWTH_FACTOR,
    WRITING,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int8_t
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memset

from gridwave.kernels.common.bits import reinterpret_as_int64
from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.paths.search import Search, write_distance
from gridwave.kernels.paths.weighted.bucket_queue import Bucket, enqueue, move_all_entries
from gridwave.kernels.paths.weighted.expansion import expand_frontier
from gridwave.kernels.paths.weighted.frontier import (
    Frontier,
    add_sources,
    decode_distance,
    get_distance,
    open_next_bucket,
    reset_for_field,
)
from gridwave.kernels.paths.worker_thread import WorkerThread, run_round, stop_worker

EXPANSIONS_PER_ROUND = 2**12

FieldOutput = cython.struct(
    cells=cython.p_void, dtype_code=cython.int, limit=cython.double, is_representable=cython.bint[2]
)


@cython.final
@cython.cclass
class DijkstraSearch(Search):
    """Computes distance fields and flow fields only."""

    frontier: Frontier
    second_frontier: Frontier  # shares the distances of `frontier`; None for a serial search
    submit_if_idle: object
    keys_per_unit: cython.double
    buffers: object
    initial_distances: cython.p_double
    base_distance: cython.double
    stage: cython.int
    max_round_priority: cython.double
    round_expansions: Index[2]  # per task
    partition_buffer: Bucket
    out: FieldOutput

    def __init__(
        self,
        frontier: Frontier,
        *,
        second_frontier: Frontier | None,
        submit_if_idle: object,
        keys_per_unit: cython.double,
        initial_distances: object,
        base_distance: cython.double,
    ) -> None:
        """Sources start at `base_distance` plus their non-negative `initial_distances`, which may be None.

        `submit_if_idle(task)` starts `task` on another thread if one is idle, and returns whether it did.
        """
        Search.__init__(self, frontier.table.grid, frontier.table.shape, 1)
        self.frontier = frontier
        self.second_frontier = second_frontier
        self.submit_if_idle = submit_if_idle
        self.keys_per_unit = keys_per_unit
        self.base_distance = base_distance
        self.buffers = initial_distances
        self.initial_distances = cython.cast(cython.p_double, get_optional_address(initial_distances))

    def __dealloc__(self) -> None:
        free(self.partition_buffer.entries)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_field(
        self, sources: Int64s, source_count: Index, limit: cython.double, out: cython.p_void, dtype_code: cython.int
    ) -> cython.int:
        uses_output_buffer: cython.bint = abs(dtype_code) == 8 and self.frontier.size == self.size
        self.out.cells, self.out.dtype_code, self.out.limit = out, dtype_code, limit
        with cython.gil:
            _run_dijkstra(self, sources, source_count, out if uses_output_buffer else self.frontier.distance_buffer)
        return self.out.is_representable[0] and self.out.is_representable[1]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def run_task(self, task_index: Index) -> cython.int:
        """Run half of the current `stage`: zero the distances, expand one frontier, or write the output."""
        first, stop = task_index * self.size // 2, (task_index + 1) * self.size // 2
        if self.stage == CLEARING:
            heading_count = self.frontier.table.heading_count
            memset(self.frontier.encoded_distances + first * heading_count, 0, 8 * (stop - first) * heading_count)
        elif self.stage == EXPANDING:
            self.round_expansions[task_index] = (
                _expand_up_to(self.second_frontier, self.max_round_priority)
                if task_index
                else _expand_up_to(self.frontier, self.max_round_priority)
            )
        elif self.out.cells:
            self.out.is_representable[task_index] = _write_field(self, first, stop)
        return 0

    def write_state_distances(self, sources: object, source_count: Index, out: object) -> None:
        """Write the distance of every state, as float64, to `out`."""
        field = cython.cast(cython.p_double, get_address(out))
        state: Index
        self.out.cells, self.out.limit = cython.NULL, INFINITY
        _run_dijkstra(self, cython.cast(Int64s, get_address(sources)), source_count, field)
        with cython.nogil:
            for state in range(self.frontier.size):
                field[state] = get_distance(self.frontier, state)

    def write_flow(self, goals: object, goal_count: Index, out: object) -> None:
        """Write each cell's next move, as int8, into the zeroed `out`. Needs a backward frontier with predecessors."""
        moves = cython.cast(cython.pointer[int8_t], get_address(out))
        offsets, ndim = self.frontier.table.offsets, self.ndim
        encoded_distances, predecessor_arcs = self.frontier.distance_buffer, self.frontier.predecessor_arcs
        cell: Index
        axis: Index
        self.out.cells, self.out.limit = cython.NULL, INFINITY
        _run_dijkstra(self, cython.cast(Int64s, get_address(goals)), goal_count, encoded_distances)
        with cython.nogil:
            for cell in range(self.size):
                if encoded_distances[cell] and self.is_open[cell] and predecessor_arcs[cell] != NO_PREDECESSOR:
                    for axis in range(ndim):
                        moves[cell * ndim + axis] = offsets[predecessor_arcs[cell] * ndim + axis]


@cython.cfunc
def _run_dijkstra(search: DijkstraSearch, sources: Int64s, source_count: Index, buffer: cython.p_void) -> cython.int:
    """Run the three stages of a field. `buffer` provides 8 bytes per state for the encoded distances."""
    worker = WorkerThread(search)
    round_size: Index = EXPANSIONS_PER_ROUND
    try:
        has_worker: cython.bint = search.second_frontier is not None and search.submit_if_idle(worker.run_tasks)
        with cython.nogil:
            reset_for_field(search.frontier, search.keys_per_unit, cython.cast(Int64s, buffer))
            search.stage = CLEARING
            run_round(search, worker)
            add_sources(search.frontier, sources, source_count, search.initial_distances, -1)
            if has_worker:
                _expand_in_parallel(search, worker, round_size)
            else:
                _expand_up_to(search.frontier, search.out.limit - search.base_distance)
            search.stage = WRITING
            run_round(search, worker)
    finally:
        stop_worker(worker)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_up_to(frontier: Frontier, max_priority: cython.double) -> Index:
    """Expand until `min_priority` exceeds `max_priority` or the queue is empty. Return the expansion count."""
    expansion_count: Index = 0
    while frontier.min_priority <= max_priority and frontier.min_priority < INFINITY:
        expansion_count += expand_frontier(frontier)
    return expansion_count


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_in_parallel(search: DijkstraSearch, worker: WorkerThread, round_size: Index) -> cython.int:
    """Expand both frontiers in rounds of about `round_size` expansions, repartitioning when they become unbalanced."""
    limit, min_priority = search.out.limit - search.base_distance, search.frontier.min_priority
    window: cython.double = 0
    idle_time: Index = 0  # in expansions, since the last partition
    reset_for_field(search.second_frontier, search.keys_per_unit, search.frontier.encoded_distances)
    search.stage = EXPANDING
    while min_priority <= limit and min_priority < INFINITY:
        search.max_round_priority = min(min_priority + window, limit)
        search.frontier.is_shared = search.second_frontier.is_shared = (
            search.second_frontier.min_priority <= search.max_round_priority
        )
        run_round(search, worker)
        imbalance: Index = search.round_expansions[0] - search.round_expansions[1]
        expansion_count = search.round_expansions[0] + search.round_expansions[1]
        idle_time += max(imbalance, -imbalance)
        if idle_time > 2 * search.partition_buffer.count + round_size:
            idle_time = _partition_frontier(search)
        progress = min(search.frontier.min_priority, search.second_frontier.min_priority) - min_priority
        min_priority = min(search.frontier.min_priority, search.second_frontier.min_priority)
        window = (
            max(window, progress) * WINDOW_GROWTH_FACTOR
            if expansion_count < round_size
            else window / WINDOW_GROWTH_FACTOR
        )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _partition_frontier(search: DijkstraSearch) -> cython.int:
    """Redistribute the queued entries between the two frontiers, split near the median state index. Return 0."""
    histogram = cython.declare(Index[1024])
    collected = cython.address(search.partition_buffer)
    first_queue = cython.address(search.frontier.queue)
    second_queue = cython.address(search.second_frontier.queue)
    collected.count = 0
    move_all_entries(first_queue, collected)
    move_all_entries(second_queue, collected)
    first_queue.key = second_queue.key = min(first_queue.key, second_queue.key)
    memset(histogram, 0, cython.sizeof(histogram))
    shift: Index = max(find_highest_bit(search.frontier.size) - 9, 0)
    i: Index
    for i in range(collected.count):
        histogram[collected.entries[i].state >> shift] += 1
    median_bin: Index = 0
    while 2 * histogram[median_bin] < collected.count:
        median_bin += 1
        histogram[median_bin] += histogram[median_bin - 1]
    for i in range(collected.count):
        enqueue(
            second_queue if collected.entries[i].state >> shift > median_bin else first_queue,
            collected.entries + i,
            1,
        )
    open_next_bucket(search.frontier)
    return open_next_bucket(search.second_frontier)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_field(search: DijkstraSearch, first: Index, stop: Index) -> cython.bint:
    """Write each cell's minimum distance over its states. Return whether all in the range are representable."""
    out, dtype_code, limit = search.out.cells, search.out.dtype_code, search.out.limit
    heading_count, base_distance, is_open = search.frontier.table.heading_count, search.base_distance, search.is_open
    is_representable: cython.bint = True
    cell: Index
    state: Index
    if dtype_code == -8 and heading_count == 1 and not search.frontier.defers_cell_cost:
        # The output holds the encoded distances, and no wall has one. The compiler vectorizes this loop.
        codes = search.frontier.encoded_distances
        for cell in range(first, stop):
            distance = decode_distance(codes[cell]) + base_distance
            codes[cell] = reinterpret_as_int64(distance if distance <= limit else INFINITY)
        return True
    for cell in range(first, stop):
        distance = get_distance(search.frontier, cell * heading_count)
        for state in range(cell * heading_count + 1, (cell + 1) * heading_count):
            distance = min(distance, get_distance(search.frontier, state))
        is_reached: cython.bint = (distance + base_distance <= limit) & (is_open[cell] != 0)
        is_representable &= write_distance(out, dtype_code, cell, distance + base_distance if is_reached else INFINITY)
    return is_representable
