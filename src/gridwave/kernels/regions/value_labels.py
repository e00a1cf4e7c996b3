"""Labels runs by cell value, for label images in which one value is one region even if it is disconnected.

Small non-negative integers index a direct-address table. Other values are kept in an open-addressing hash table with
Fibonacci hashing and linear probing (Knuth, 1973).
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BLOCK_CELLS,
    BlockIndexBuffer,
    BlockIndices,
    Bytes,
    Index,
    Int64s,
    Run,
    RunArray,
    Word,
    Words,
    find_highest_bit,
)
from cython.cimports.gridwave.kernels.regions.constants import (
    HASH_GROWTH_FACTOR,
    MIN_HASH_CAPACITY,
    MIN_SLOTS_PER_VALUE,
    SPARE_HASH_SLOTS,
)
from numpy import empty, ndarray, zeros

from gridwave.kernels.common.bits import decode_bitset
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.regions.runs import RunTable

HashSlot = cython.struct(value_bits=Word, label=Word)


def copy_values_to_labels(runs: RunTable, is_used: object, start: Index, stop: Index) -> int:
    """Label each run that starts in a strip with its value as an unsigned integer, and set `is_used[label]`.

    Return the maximum label. If that is not an index of `is_used`, the labels are incomplete.
    """
    start_offsets = cython.declare(BlockIndexBuffer)
    used_flags = cython.cast(Bytes, get_address(is_used))
    capacity: Word = len(is_used)
    item_size: Index = abs(runs.cell_kind)
    max_label: Word = 0
    i: Index
    with cython.nogil:
        while start < stop and max_label < capacity:
            labels: RunArray = runs.labels + runs.word_ranks[start // 64] + 1
            cells: Bytes = cython.cast(Bytes, runs.cells) + start * item_size
            word_count: Index = (min(BLOCK_CELLS, stop - start) + 63) // 64
            for i in range(decode_bitset(runs.run_starts + start // 64, word_count, start_offsets)):
                label: Word = _read_cell_bits(cells, item_size, start_offsets[i])
                max_label = max(max_label, label)
                if label >= capacity:
                    break
                labels[i] = cython.cast(Run, label)
                used_flags[label] = True
            start += BLOCK_CELLS
    return max_label


def label_runs_by_value(runs: RunTable) -> ndarray:
    """Label the runs from 1 in order of each value's first occurrence. Return the flat indices of those occurrences."""
    start_offsets = cython.declare(BlockIndexBuffer)
    slots, first_cells = zeros(2, "u8"), empty(0, "i8")
    item_size: Index = abs(runs.cell_kind)
    table: cython.pointer[HashSlot] = cython.NULL
    first_cell = cython.cast(Int64s, get_address(first_cells))
    capacity: Index = 0
    value_count: Index = 0
    block_start: Index = 0
    i: Index
    while block_start < runs.size:
        if MIN_SLOTS_PER_VALUE * value_count + SPARE_HASH_SLOTS > capacity:
            capacity = max(HASH_GROWTH_FACTOR * capacity, MIN_HASH_CAPACITY)
            old_slots = slots
            slots = zeros(2 * capacity, "u8")
            old_first_cells = first_cells
            first_cells = empty(capacity, "i8")
            table = cython.cast(cython.pointer[HashSlot], get_address(slots))
            first_cell = cython.cast(Int64s, get_address(first_cells))
            old_table = cython.cast(cython.pointer[HashSlot], get_address(old_slots))
            first_cells[:value_count] = old_first_cells[:value_count]
            for i in range(len(old_slots) // 2):
                if old_table[i].label:
                    _find_slot(table, capacity, old_table[i].value_bits)[0] = old_table[i]
        with cython.nogil:
            while block_start < runs.size and MIN_SLOTS_PER_VALUE * value_count + SPARE_HASH_SLOTS <= capacity:
                labels = runs.labels + runs.word_ranks[block_start // 64] + 1
                for i in range(
                    decode_bitset(
                        runs.run_starts + block_start // 64,
                        (min(BLOCK_CELLS, runs.size - block_start) + 63) // 64,
                        start_offsets,
                    )
                ):
                    value_bits = _read_cell_bits(runs.cells, item_size, block_start + start_offsets[i])
                    slot: cython.pointer[HashSlot] = _find_slot(table, capacity, value_bits)
                    if not slot.label:
                        first_cell[value_count], value_count = block_start + start_offsets[i], value_count + 1
                        slot[0] = HashSlot(value_bits, value_count)
                    labels[i] = cython.cast(Run, slot.label)
                block_start += BLOCK_CELLS
    return first_cells[:value_count]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_cell_bits(cells: cython.p_void, item_size: Index, cell: Index) -> Word:
    """Return the bit pattern of a cell of 1, 2, 4 or 8 bytes."""
    if item_size <= 2:
        return cython.cast(Bytes, cells)[cell] if item_size == 1 else cython.cast(BlockIndices, cells)[cell]
    return cython.cast(RunArray, cells)[cell] if item_size == 4 else cython.cast(Words, cells)[cell]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(table: cython.pointer[HashSlot], capacity: Index, value_bits: Word) -> cython.pointer[HashSlot]:
    """Return the slot that holds `value_bits`, or the empty slot (label 0) for it. `capacity` is a power of 2."""
    golden_ratio_multiplier: Word = 0x9E3779B97F4A7C15
    slot_index: Index = (value_bits ^ value_bits >> 32) * golden_ratio_multiplier >> (64 - find_highest_bit(capacity))
    while table[slot_index].label and table[slot_index].value_bits != value_bits:
        slot_index = (slot_index + 1) & (capacity - 1)
    return table + slot_index
