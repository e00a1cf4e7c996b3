"""Union-find over runs, with path halving (Tarjan and van Leeuwen, 1984). The lowest run number of a set is its root.

`candidate_bits` marks the cells, from word `first_word` on, whose run must be merged with the run of the cell
`neighbour_distance` indices earlier. candidates.py computes it.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BlockIndexBuffer,
    Byte,
    Index,
    Run,
    RunArray,
    WordBlock,
    Words,
    count_trailing_zeros,
    pack_flags,
    popcount,
)
from cython.cimports.gridwave.kernels.regions.constants import MIN_RUNS_TO_COPY_PARENTS
from cython.cimports.libc.string import memset

from gridwave.kernels.common.bits import decode_bitset, get_bit_rank, load_shifted_word
from gridwave.kernels.common.forest import find_root
from gridwave.kernels.regions.runs import RunTable

# For each candidate: its run, that run's parent before the merge, and the neighbour run's grandparent.
MergePairs = cython.struct(run=Run[4112], run_parent=Run[4112], neighbour_parent=Run[4112])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_aligned_parents(
    runs: RunTable, neighbour_distance: Index, first_word: Index, word_count: Index, candidate_bits: Words
) -> Index:
    """Merge in bulk the words in which every run starts directly below another run's start, as in stripes.

    The runs must still be roots. Clear those words in `candidate_bits`, and return the number of merges.
    """
    run_starts, word_ranks = runs.run_starts + first_word, runs.word_ranks + first_word
    merge_count: Index = 0
    i: Index
    k: Index
    for i in range(word_count):
        run_count = popcount(candidate_bits[i])
        if (
            (run_count >= MIN_RUNS_TO_COPY_PARENTS)
            & (candidate_bits[i] == run_starts[i])
            & (
                candidate_bits[i]
                == load_shifted_word(run_starts + i + (-neighbour_distance >> 6), -neighbour_distance & 63)
            )
        ):
            run_parents = runs.labels + word_ranks[i] + 1
            neighbour_parents = runs.labels + get_bit_rank(
                word_ranks, run_starts, 64 * i + count_trailing_zeros(candidate_bits[i]) - neighbour_distance
            )
            for k in range(run_count):
                run_parents[k] = neighbour_parents[k]
            merge_count, candidate_bits[i] = merge_count + run_count, 0
    return merge_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def merge_candidates(
    runs: RunTable, neighbour_distance: Index, first_word: Index, word_count: Index, candidate_bits: Words
) -> Index:
    """Merge each candidate's run with its neighbour's, and return the number of merges of distinct sets.

    In most pairs the run is still a root, or the two already share an ancestor. A branch-free pass handles both cases,
    and only the remaining pairs need a root search.
    """
    candidate_cells = cython.declare(BlockIndexBuffer)
    pairs = cython.declare(MergePairs)
    parents, run_starts, word_ranks = runs.labels, runs.run_starts + first_word, runs.word_ranks + first_word
    i: Index
    pair_count = decode_bitset(candidate_bits, word_count, candidate_cells)
    for i in range(pair_count):
        run = get_bit_rank(word_ranks, run_starts, candidate_cells[i])
        neighbour = get_bit_rank(word_ranks, run_starts, candidate_cells[i] - neighbour_distance)
        run_parent, neighbour_parent = parents[run], parents[parents[neighbour]]
        parents[run] = min(run_parent, neighbour_parent)
        pairs.run[i], pairs.run_parent[i], pairs.neighbour_parent[i] = run, run_parent, neighbour_parent
    return _merge_unresolved_pairs(parents, cython.address(pairs), pair_count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _merge_unresolved_pairs(parents: RunArray, pairs: cython.pointer[MergePairs], pair_count: Index) -> Index:
    """Complete the unions that `merge_candidates` began, and return the number of merges in both passes.

    A run that was a root is already linked. Any other run has at most changed its parent, so the two recorded parents
    still need a union if they differ.
    """
    is_unresolved = cython.declare(Byte[4160])
    unresolved_bits = cython.declare(WordBlock)
    unresolved_indices = cython.declare(BlockIndexBuffer)
    linked_root_count: Run = 0
    i: Index
    for i in range(pair_count):
        linked_root_count += pairs.run_parent[i] == pairs.run[i]
        is_unresolved[i] = (
            0 if (pairs.run_parent[i] == pairs.run[i]) | (pairs.run_parent[i] == pairs.neighbour_parent[i]) else 255
        )
    memset(is_unresolved + pair_count, 0, 64)
    for i in range((pair_count + 63) // 64):
        unresolved_bits[i] = pack_flags(is_unresolved + 64 * i)
    merge_count: Index = linked_root_count
    for i in range(decode_bitset(unresolved_bits, (pair_count + 63) // 64, unresolved_indices)):
        merge_count += union_sets(
            parents, pairs.run_parent[unresolved_indices[i]], pairs.neighbour_parent[unresolved_indices[i]]
        )
    return merge_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def union_sets(parents: RunArray, run: Index, neighbour: Index) -> cython.bint:
    """Merge the sets of `run` and `neighbour`, and return whether they were distinct."""
    # The grandparent is nearly always the root, so this branch is predictable.
    run_root, neighbour_root = parents[parents[run]], parents[parents[neighbour]]
    if (parents[run_root] ^ run_root) | (parents[neighbour_root] ^ neighbour_root):
        run_root, neighbour_root = find_root(parents, run_root), find_root(parents, neighbour_root)
    root = min(run_root, neighbour_root)
    parents[run_root ^ neighbour_root ^ root] = root
    parents[run] = root
    return run_root != neighbour_root
