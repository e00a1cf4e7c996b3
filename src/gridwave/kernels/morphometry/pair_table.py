"""A hash table with linear probing, from a pair of cell values to a count and sums of weights.

An entry is a row of words: the bit patterns of the two values, the count plus 1, and the sums. In an empty entry, the
third word is 0.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import ONE, Bytes, Index, Int64s, Word, Words
from cython.cimports.libc.stdint import uint16_t, uint32_t
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memcpy
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address

PAIR_HASH_MULTIPLIER = cython.declare(Word, 0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
INITIAL_CAPACITY_BITS = cython.declare(Index, 10)
MIN_ENTRIES_PER_PAIR = cython.declare(Index, 3)  # the reciprocal of the maximum load factor


@cython.final
@cython.cclass
class PairTable:
    entries: Words
    entry_words: Index
    capacity_bits: Index
    hash_shift: Index  # 64 - capacity_bits
    pair_count: Index

    def __init__(self, sum_count: Index) -> None:
        self.entry_words = 3 + sum_count
        _rehash_pairs(self, INITIAL_CAPACITY_BITS)

    def __dealloc__(self) -> None:
        free(self.entries)


@cython.cfunc
def export_pairs(table: PairTable) -> ndarray:
    """Return one uint64 row per pair: the two bit patterns, the count and the sums."""
    rows = empty((table.pair_count, table.entry_words), "u8")
    out = cython.cast(Words, get_address(rows))
    slot: Index
    for slot in range(cython.cast(Index, ONE << table.capacity_bits)):
        entry = table.entries + slot * table.entry_words
        if entry[2]:
            memcpy(out, entry, table.entry_words * cython.sizeof(Word))
            out[2] -= 1
            out += table.entry_words
    return rows


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def insert_pair(table: PairTable, key_a: Word, key_b: Word, totals: cython.pointer[Words]) -> cython.int:
    """Insert the pair if it is absent, and point `totals[0]` to its count, which its sums follow."""
    entry = _find_entry(table, key_a, key_b)
    if not entry[2]:
        table.pair_count += 1
        if table.pair_count * MIN_ENTRIES_PER_PAIR >> table.capacity_bits:
            _rehash_pairs(table, table.capacity_bits + 1)
            entry = _find_entry(table, key_a, key_b)
        entry[0], entry[1], entry[2] = key_a, key_b, 1
    totals[0] = entry + 2
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_entry(table: PairTable, key_a: Word, key_b: Word) -> Words:
    """Return the entry of the pair, or the empty entry in which to insert it."""
    # Multiplication propagates bits only upward. The rotation separates two keys that have only high bits.
    product: Word = key_a * PAIR_HASH_MULTIPLIER
    slot: Word = ((product << 32 | product >> 32) + key_b) * PAIR_HASH_MULTIPLIER >> table.hash_shift
    while True:
        entry = table.entries + slot * table.entry_words
        if (entry[0] == key_a and entry[1] == key_b) or not entry[2]:
            return entry
        slot = (slot + 1) & ((ONE << table.capacity_bits) - 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _rehash_pairs(table: PairTable, capacity_bits: Index) -> cython.int:
    """Move the pairs to a new array of `2**capacity_bits` entries."""
    entry_bytes: Index = table.entry_words * cython.sizeof(Word)
    new_entries = cython.cast(Words, calloc(ONE << capacity_bits, entry_bytes))
    if not new_entries:
        with cython.gil:
            raise MemoryError
    old_entries = table.entries
    old_capacity: Index = ONE << table.capacity_bits if old_entries else 0
    table.entries, table.capacity_bits, table.hash_shift = new_entries, capacity_bits, 64 - capacity_bits
    slot: Index
    for slot in range(old_capacity):
        entry = old_entries + slot * table.entry_words
        if entry[2]:
            memcpy(_find_entry(table, entry[0], entry[1]), entry, entry_bytes)
    free(old_entries)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_key(cells: cython.p_void, item_size: Index, index: Index) -> Word:
    """Return the bit pattern of a cell."""
    if item_size == 4:
        return cython.cast(cython.pointer[uint32_t], cells)[index]
    if item_size == 8:
        return cython.cast(Words, cells)[index]
    if item_size == 2:
        return cython.cast(cython.pointer[uint16_t], cells)[index]
    return cython.cast(Bytes, cells)[index]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sum_run_weights(weights: Int64s, stride: Index, start: Index, length: Index) -> Word:
    """Return the sum of the weights of a run. `stride` is 0 if all cells of the row have the same weight."""
    if not stride:
        return weights[0] * length
    total: Word = 0
    i: Index
    for i in range(start, start + length):
        total += weights[i * stride]
    return total
