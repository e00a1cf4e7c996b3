"""The merge phase of run-based labelling (He, Chao and Suzuki, 2008): unions of adjacent runs, one block at a time.

Strips are merged independently, in parallel, and then across their boundaries. candidates.py describes `links`.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    EQUALS_PREVIOUS_MASKED,
    Index,
    Indices,
    Run,
    WordBlock,
    count_trailing_zeros,
    popcount,
)
from cython.cimports.gridwave.kernels.regions.constants import MAX_CELLS_PER_RUN_TO_COPY_PARENTS

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.common.predicates import write_predicate_mask
from gridwave.kernels.regions.candidates import find_candidates, flatten_offset
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.union_find import copy_aligned_parents, merge_candidates


def merge_within_strip(runs: RunTable, links: bytes, previous_run_count: Index, start: Index, stop: Index) -> int:
    """Number a strip's runs from `previous_run_count + 1`, merge the adjacent ones, and return the merge count."""
    link_table = cython.cast(Indices, get_address(links))
    merge_count: Index = 0
    block_index: Index
    with cython.nogil:
        first_run_start = _find_first_run_start(runs, start, stop)
        for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
            block_start = block_index * BLOCK_CELLS
            block_stop = min(block_start + BLOCK_CELLS, stop)
            previous_run_count = _make_sets(runs, previous_run_count, block_start, block_stop)
            merge_count += _merge_block(runs, link_table, block_start, block_stop, first_run_start, stop, True)
    return merge_count


def merge_across_strips(runs: RunTable, links: bytes, start: Index, stop: Index) -> int:
    """Merge a strip's runs with the adjacent runs of earlier strips, and return the merge count."""
    link_table = cython.cast(Indices, get_address(links))
    merge_count: Index = 0
    block_index: Index
    with cython.nogil:
        first_run_start = _find_first_run_start(runs, start, stop)
        # Every neighbour distance is less than two strides of axis 0.
        for block_index in range(
            start // BLOCK_CELLS, (min(stop, first_run_start + 2 * runs.strides[0]) - 1) // BLOCK_CELLS + 1
        ):
            block_start = block_index * BLOCK_CELLS
            merge_count += _merge_block(
                runs, link_table, block_start, min(block_start + BLOCK_CELLS, stop), 0, first_run_start, False
            )
    return merge_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_first_run_start(runs: RunTable, start: Index, stop: Index) -> Index:
    """Return the first cell of a strip that starts a run, or `stop` if there is none.

    Any foreground cell before it belongs to a run of an earlier strip.
    """
    word_index: Index
    for word_index in range(start // 64, (stop + 63) // 64):
        if runs.run_starts[word_index]:
            return 64 * word_index + count_trailing_zeros(runs.run_starts[word_index])
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _make_sets(runs: RunTable, previous_run_count: Index, start: Index, stop: Index) -> Index:
    """Fill a block's `word_ranks`, make each of its runs a singleton set, and return the last run number."""
    word_ranks, run_starts, parents = runs.word_ranks, runs.run_starts, runs.labels
    last_run = previous_run_count
    i: Index
    for i in range(start // 64, (stop + 63) // 64):
        word_ranks[i] = cython.cast(Run, last_run)
        last_run += popcount(run_starts[i])
    run: Run = cython.cast(Run, previous_run_count)
    for i in range(previous_run_count + 1, last_run + 1):
        run += 1
        parents[i] = run
    return last_run


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _merge_block(
    runs: RunTable,
    link_table: Indices,
    start: Index,
    stop: Index,
    neighbour_start: Index,
    neighbour_stop: Index,
    has_new_sets: cython.bint,
) -> Index:
    """Merge a block's runs with their neighbours along every link, and return the merge count.

    Only neighbour cells from `neighbour_start` to `neighbour_stop` are considered. `has_new_sets` means that the
    block's runs are still singleton sets.
    """
    candidate_bits = cython.declare(WordBlock)
    row_length: Index = 2 + runs.ndim
    merge_count: Index = 0
    link = link_table + 1
    for _ in range(link_table[0]):
        neighbour_distance = -flatten_offset(runs, link + 2)
        candidate_start = max(start, neighbour_start + neighbour_distance)
        candidate_stop = min(stop, neighbour_stop + neighbour_distance)
        aligned_start = candidate_start & ~63
        if candidate_start < candidate_stop and find_candidates(
            runs, link + row_length, link[1], candidate_start, candidate_stop, candidate_bits
        ):
            if link[0]:
                write_predicate_mask(
                    runs.cells,
                    runs.cell_kind,
                    EQUALS_PREVIOUS_MASKED,
                    cython.NULL,
                    neighbour_distance,
                    aligned_start,
                    candidate_stop,
                    candidate_bits,
                )
            if (
                link == link_table + 1
                and has_new_sets
                and runs.run_count > runs.size // MAX_CELLS_PER_RUN_TO_COPY_PARENTS
            ):
                merge_count += copy_aligned_parents(
                    runs,
                    neighbour_distance,
                    aligned_start // 64,
                    (candidate_stop - aligned_start + 63) // 64,
                    candidate_bits,
                )
            merge_count += merge_candidates(
                runs,
                neighbour_distance,
                aligned_start // 64,
                (candidate_stop - aligned_start + 63) // 64,
                candidate_bits,
            )
        link += row_length * (1 + 2 * link[1])
    return merge_count
