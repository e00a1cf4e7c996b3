"""Batches of queries, distributed over threads."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import Array, get_type_code
from gridwave.core.threads import get_thread_count, run_parallel
from gridwave.kernels.paths import Search
from gridwave.paths.algorithms import QueryType, estimate_field_work, has_uniform_path_search
from gridwave.paths.fields import compute_distance_field, create_dtype_error, validate_field_dtype
from gridwave.paths.planner import Planner

# Work is counted in cell expansions. A task takes at least a few milliseconds, and rarely delays Ctrl-C.
MIN_WORK_PER_THREAD = 2**17
MAX_WORK_PER_TASK = 2**26
TASKS_PER_THREAD = 16
UNLIMITED_WORK = 2**61

# Estimates for a single-pair query on a uniform-cost 2D grid.
HIERARCHY_QUERY_WORK = 256
CELLS_PER_EXPANSION = 16

# A distance matrix starts with this many single-pair queries, and each round multiplies their number by this factor.
INITIAL_MATRIX_QUERY_COUNT = 4
MATRIX_ROUND_GROWTH_FACTOR = 4


def compute_distance_table(planner: Planner, source_indices: Array, dtype: DTypeLike) -> Array:
    """Return one distance field per source, as `(source_count, *shape)`."""
    field_dtype = validate_field_dtype(dtype)
    table = np.empty((len(source_indices), *planner.graph.passable_mask.shape), field_dtype.newbyteorder("="))

    def write_fields(search: Search, start: int, stop: int) -> bool:
        return search.write_fields(source_indices, 1, math.inf, table, get_type_code(field_dtype), start, stop)

    if not all(_run_batch(planner, QueryType.DISTANCE_FIELD, len(source_indices), write_fields)):
        raise create_dtype_error(field_dtype)
    return table.astype(field_dtype, copy=False)


def compute_path_lengths(planner: Planner, start_indices: Array, goal_indices: Array) -> Array:
    """Return the shortest-path length of each (start, goal) pair; inf if there is no path."""
    graph, query_count = planner.graph, len(start_indices)
    lengths = np.empty(query_count)
    write_lengths = partial(_write_lengths, planner, start_indices, goal_indices, lengths)
    has_common_start = query_count > 1 and (start_indices == start_indices[0]).all()
    has_common_goal = (
        query_count > 1 and (goal_indices == goal_indices[0]).all() and graph.passable_mask.item(goal_indices[0])
    )
    if not (has_common_start or has_common_goal):
        _run_batch(planner, QueryType.SINGLE_PAIR, query_count, write_lengths)
        return lengths
    # One distance field answers every query. Use it if pairwise searches exceed half of its work.
    work_per_query = graph.state_count // (2 * query_count)
    write_lengths = partial(write_lengths, work_per_query=work_per_query)
    if planner.run_search(QueryType.SINGLE_PAIR, write_lengths, 0, query_count) is not None:
        return lengths
    if has_common_start:
        return compute_distance_field(planner, start_indices[:1]).take(goal_indices)
    return compute_distance_field(planner, goal_indices[:1], inward=True).take(start_indices)


def _write_lengths(
    planner: Planner,
    start_indices: Array,
    goal_indices: Array,
    lengths: Array,
    search: Search,
    start: int,
    stop: int,
    *,
    work_per_query: int = UNLIMITED_WORK,
) -> int | None:
    """Answer a range of queries. Return their work, or None if they exceeded the budget and are incomplete."""
    labels = planner.component_labels
    index = search.write_lengths(start_indices, goal_indices, labels, lengths, work_per_query, start, stop)
    work: int = search.batch_work
    if index < stop and search.work_budget >= 0:
        # The query at `index` has no path. With component labels, the others like it take constant time.
        labels = planner.label_components()
        search.write_lengths(start_indices, goal_indices, labels, lengths, work_per_query, index + 1, stop)
        work = search.batch_work
    return work if search.work_budget >= 0 else None


def compute_distance_matrix(planner: Planner, indices: Array) -> Array:
    """Return the shortest-path lengths from each cell (rows) to each cell (columns)."""
    point_count = len(indices)
    matrix = np.zeros((point_count, point_count))
    first_field_row = _write_pairwise_rows(planner, indices, matrix)

    def write_rows(search: Search, start: int, stop: int) -> None:
        search.write_matrix_rows(indices, point_count, matrix, first_field_row + start, first_field_row + stop)

    if first_field_row < point_count:
        _run_batch(planner, QueryType.DISTANCE_FIELD, point_count - first_field_row, write_rows)
    if planner.graph.is_uniform_cost:
        return np.where(np.tri(point_count, dtype=bool), matrix, matrix.T)
    return matrix


def _write_pairwise_rows(planner: Planner, indices: Array, matrix: Array) -> int:
    """Fill rows with single-pair queries while their measured work is below a field's. Return the count of those rows.

    With uniform costs the matrix is symmetric, so a row needs only the columns before the diagonal.
    """
    point_count, field_work = len(indices), estimate_field_work(planner.graph)
    row_sizes = np.arange(point_count) if planner.graph.is_uniform_cost else np.full(point_count, point_count)
    row_starts = np.concatenate([[0], row_sizes.cumsum()])
    row_count, query_count, total_work = point_count, 0, 0
    while query_count < row_starts[row_count]:
        stop = min(max(MATRIX_ROUND_GROWTH_FACTOR * query_count, INITIAL_MATRIX_QUERY_COUNT), row_starts[row_count])
        queries = np.arange(query_count, stop)
        rows = row_starts.searchsorted(queries, side="right") - 1
        columns = queries - row_starts[rows]
        lengths = np.empty(len(queries))
        write_lengths = partial(_write_lengths, planner, indices[rows], indices[columns], lengths)
        total_work += sum(filter(None, _run_batch(planner, QueryType.SINGLE_PAIR, len(queries), write_lengths)))
        matrix[rows, columns] = lengths
        query_count = int(stop)
        cheaper_row_count = row_sizes.searchsorted(field_work * query_count / max(total_work, 1), side="right")
        complete_row_count = row_starts.searchsorted(query_count, side="right") - 1
        row_count = int(max(cheaper_row_count, complete_row_count))
    return row_count


def _estimate_query_work(planner: Planner, query_type: QueryType) -> int:
    """Return the approximate number of cell expansions in one query."""
    graph = planner.graph
    if query_type is not QueryType.SINGLE_PAIR or not has_uniform_path_search(graph):
        return max(graph.state_count, 1)
    if planner.hierarchy is not None:
        return HIERARCHY_QUERY_WORK
    return graph.state_count // CELLS_PER_EXPANSION + 1


def _run_batch[Result](
    planner: Planner, query_type: QueryType, query_count: int, task: Callable[[Search, int, int], Result]
) -> list[Result]:
    """Partition the queries into ranges, and call `task(search, start, stop)` for each."""
    if query_count == 1:
        return [planner.run_search(query_type, task, 0, 1)]
    query_work = _estimate_query_work(planner, query_type)
    thread_count = max(1, min(get_thread_count(planner.workers), query_count * query_work // MIN_WORK_PER_THREAD))
    balanced_size = query_count if thread_count == 1 else query_count // (TASKS_PER_THREAD * thread_count)
    task_size = max(1, min(MAX_WORK_PER_TASK // query_work, balanced_size))
    calls = [
        (query_type, task, start, min(start + task_size, query_count)) for start in range(0, query_count, task_size)
    ]
    return run_parallel(planner.run_search, calls, thread_count)
