"""The contingency table of two arrays, with one hash table update per run in which neither changes."""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    BLOCK_CELLS,
    EQUALS_PREVIOUS,
    BlockIndexBuffer,
    BlockIndices,
    Index,
    Indices,
    Int64s,
    WordBlock,
    Words,
)
from numpy import ndarray

from gridwave.kernels.common.bits import decode_bitset
from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.common.predicates import write_predicate_mask
from gridwave.kernels.morphometry.pair_table import PairTable, export_pairs, insert_pair, load_key, sum_run_weights


def count_overlaps(cells_a: object, cells_b: object, weights: object, row_offsets: object, stride: Index) -> ndarray:
    """Return a row for each pair of bit patterns that share a cell: the pair, its cell count and its total weight.

    The weight of cell `i` of row `j` is `weights[row_offsets[j] + i * stride]`. If both arrays are None, it is 0.
    """
    table: PairTable = PairTable(1)
    values_a, values_b = get_address(cells_a), get_address(cells_b)
    weight_values = cython.cast(Int64s, get_optional_address(weights))
    weight_offsets = cython.cast(Indices, get_optional_address(row_offsets))
    item_size_a: Index = cells_a.itemsize
    item_size_b: Index = cells_b.itemsize
    row_count: Index = 1 if weights is None else len(row_offsets)
    row_length: Index = cells_a.size // row_count
    run_starts = cython.declare(BlockIndexBuffer)
    totals: Words = cython.NULL
    row: Index
    block: Index
    i: Index
    with cython.nogil:
        for row in range(row_count):
            for block in range((row_length + BLOCK_CELLS - 1) // BLOCK_CELLS):
                column: Index = block * BLOCK_CELLS
                start: Index = row * row_length + column
                length: Index = min(row_length - column, BLOCK_CELLS)
                run_count = _find_common_runs(values_a, item_size_a, values_b, item_size_b, start, length, run_starts)
                for i in range(run_count):
                    cell: Index = start + run_starts[i]
                    run_length: Index = run_starts[i + 1] - run_starts[i]
                    key_a, key_b = load_key(values_a, item_size_a, cell), load_key(values_b, item_size_b, cell)
                    insert_pair(table, key_a, key_b, cython.address(totals))
                    totals[0] += run_length
                    if weight_values:
                        row_weights = weight_values + weight_offsets[row]
                        totals[1] += sum_run_weights(row_weights, stride, column + run_starts[i], run_length)
    return export_pairs(table)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_common_runs(
    cells_a: cython.p_void,
    item_size_a: Index,
    cells_b: cython.p_void,
    item_size_b: Index,
    start: Index,
    length: Index,
    run_starts: BlockIndices,
) -> Index:
    """Write the start of each run of a block, relative to `start`, followed by `length`. Return the run count."""
    words_a = cython.declare(WordBlock)
    words_b = cython.declare(WordBlock)
    write_predicate_mask(cells_a, item_size_a, EQUALS_PREVIOUS, cython.NULL, 1, start, start + length, words_a)
    write_predicate_mask(cells_b, item_size_b, EQUALS_PREVIOUS, cython.NULL, 1, start, start + length, words_b)
    word_count: Index = (length + 63) // 64
    i: Index
    for i in range(word_count):
        words_a[i] = ~(words_a[i] & words_b[i])
    words_a[0] |= 1
    words_a[word_count - 1] &= ALL_BITS >> (-length & 63)
    run_count = decode_bitset(words_a, word_count, run_starts)
    run_starts[run_count] = length
    return run_count
