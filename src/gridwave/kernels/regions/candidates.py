"""Bit-parallel selection of the cells whose run must be merged with the run at one neighbour offset.

regions/labeling/links.py builds the link table, an integer array that begins with the number of links. A link is one
backward neighbour offset, followed by a formula in conjunctive normal form over the bitmaps of runs.py. The formula
excludes the cells whose merge is impossible or implied by another merge. Each row has `2 + ndim` entries:

    link row:    whether to compare values, condition count, offset along each axis
    condition:   two term rows, of which at least one must hold
    term row:    bitmap index (-1 for an absent second term), whether it is negated, offset along each axis
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    Index,
    Indices,
    Word,
    Words,
)
from cython.cimports.gridwave.kernels.regions.constants import (
    MIN_CONDITIONS_TO_PREFILTER,
    MIN_RUNS_IN_DENSE_BLOCK,
    SPARSE_PREFILTER_CONDITIONS,
)

from gridwave.kernels.common.bits import load_shifted_word
from gridwave.kernels.regions.runs import RunTable

Term = cython.struct(words=Words, shift=Index, xor_mask=Word)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def flatten_offset(runs: RunTable, offset: Indices) -> Index:
    """Convert an offset along each axis to a difference of flat indices."""
    flat_offset: Index = 0
    axis: Index
    for axis in range(runs.ndim):
        flat_offset += offset[axis] * runs.strides[axis]
    return flat_offset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_term(runs: RunTable, term_row: Indices, aligned_start: Index) -> Term:
    """Resolve a term row to the words and the bit shift that it reads for the cells from `aligned_start` on."""
    bitmap = runs.bitmaps[term_row[0]]
    bit_index = aligned_start + flatten_offset(runs, term_row + 2)
    if bitmap.period:
        bit_index %= bitmap.period
    return Term(bitmap.words + (bit_index >> 6), bit_index & 63, ALL_BITS if term_row[1] else 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_condition(first_term: Term, second_term: Term, word_index: Index) -> Word:
    """Return the disjunction of two terms for the 64 cells of one word."""
    return (load_shifted_word(first_term.words + word_index, first_term.shift) ^ first_term.xor_mask) | (
        load_shifted_word(second_term.words + word_index, second_term.shift) ^ second_term.xor_mask
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_candidates(
    runs: RunTable, conditions: Indices, condition_count: Index, start: Index, stop: Index, candidate_bits: Words
) -> cython.bint:
    """Mark in `candidate_bits` the run cells from `start` to `stop` that satisfy every condition.

    Return False only if there are none, in which case `candidate_bits` is undefined.
    """
    row_length: Index = 2 + runs.ndim
    aligned_start = start & ~63
    word_count: Index = (stop - aligned_start + 63) // 64
    input_bits = runs.dilated + aligned_start // 64
    # In a sparse block the first conditions clear most words, and the others are applied only to the rest.
    is_sparse: cython.bint = (
        runs.word_ranks[aligned_start // 64 + word_count - 1] - runs.word_ranks[aligned_start // 64]
        < MIN_RUNS_IN_DENSE_BLOCK
    )
    dense_count: Index = (
        SPARSE_PREFILTER_CONDITIONS if is_sparse and condition_count >= MIN_CONDITIONS_TO_PREFILTER else condition_count
    )
    i: Index
    for _ in range(dense_count):
        first_term = _decode_term(runs, conditions, aligned_start)
        remaining_bits: Word = 0
        if conditions[row_length] < 0:
            for i in range(word_count):
                candidate_bits[i] = input_bits[i] & _evaluate_condition(first_term, first_term, i)
                remaining_bits |= candidate_bits[i]
        else:
            second_term = _decode_term(runs, conditions + row_length, aligned_start)
            for i in range(word_count):
                candidate_bits[i] = input_bits[i] & _evaluate_condition(first_term, second_term, i)
                remaining_bits |= candidate_bits[i]
        if not remaining_bits:
            return False
        input_bits, conditions = candidate_bits, conditions + 2 * row_length
    candidate_bits[0] &= ALL_BITS << (start & 63)
    candidate_bits[word_count - 1] &= ALL_BITS >> (-stop & 63)
    return dense_count == condition_count or _filter_nonzero_words(
        runs, conditions, condition_count - dense_count, aligned_start, word_count, candidate_bits
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter_nonzero_words(
    runs: RunTable,
    conditions: Indices,
    condition_count: Index,
    aligned_start: Index,
    word_count: Index,
    candidate_bits: Words,
) -> cython.bint:
    """Apply `conditions` to the nonzero words of `candidate_bits` only. Return whether any candidate remains."""
    nonzero_words = cython.declare(Index[65])
    row_length: Index = 2 + runs.ndim
    nonzero_count: Index = 0
    i: Index
    for i in range(word_count):
        nonzero_words[nonzero_count] = i
        nonzero_count += candidate_bits[i] != 0
    for _ in range(condition_count):
        first_term = _decode_term(runs, conditions, aligned_start)
        second_term = (
            first_term if conditions[row_length] < 0 else _decode_term(runs, conditions + row_length, aligned_start)
        )
        remaining_bits: Word = 0
        for i in range(nonzero_count):
            candidate_bits[nonzero_words[i]] &= _evaluate_condition(first_term, second_term, nonzero_words[i])
            remaining_bits |= candidate_bits[nonzero_words[i]]
        if not remaining_bits:
            return False
        conditions += 2 * row_length
    return True
