"""Bitset primitives: unaligned loads, rank queries, periodic masks, and decoding to bit indices.

Bit patterns in comments show the least significant bit on the left.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    LARGE_BATCH_MAX_BITS_PER_WORD,
    LARGE_DECODE_BATCH,
    ONE,
    SMALL_BATCH_MAX_BITS_PER_TWO_WORDS,
    SMALL_DECODE_BATCH,
    BlockIndices,
    Byte,
    Index,
    Run,
    RunArray,
    Word,
    Words,
    count_trailing_zeros,
    popcount,
)
from cython.cimports.libc.stdint import int64_t, uint16_t
from cython.cimports.libc.string import memcpy

# Eight entries per byte value: the indices of its set bits. 01001010 gives 1, 4, 6.
_BIT_INDICES_BY_BYTE = cython.declare(uint16_t[2048])
_byte_value = cython.declare(Index)
_bit_index = cython.declare(Index)
for _byte_value in range(256):
    for _bit_index in range(8):
        if _byte_value >> _bit_index & 1:
            _BIT_INDICES_BY_BYTE[8 * _byte_value + popcount(_byte_value & ~(ALL_BITS << _bit_index))] = _bit_index


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_shifted_word(words: Words, shift: Index) -> Word:
    """Return the 64 bits that start at bit `shift` of `words[0]`."""
    return words[0] >> shift | words[1] << 1 << (63 - shift)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_bit_rank(prefix_counts: RunArray, words: Words, bit: Index) -> Run:
    """Count the set bits up to and including `bit`. `prefix_counts[i]` is the count before word `i`."""
    return prefix_counts[bit >> 6] + cython.cast(Run, popcount(words[bit >> 6] << (~bit & 63)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reinterpret_as_int64(number: cython.double) -> int64_t:
    """Return the bit pattern of a double. Non-negative doubles have the same order as their bit patterns."""
    bits: int64_t = 0
    memcpy(cython.address(bits), cython.address(number), 8)
    return bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reinterpret_as_double(bits: int64_t) -> cython.double:
    number: cython.double = 0
    memcpy(cython.address(number), cython.address(bits), 8)
    return number


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def make_periodic_mask(phase: Index, period: Index, width: Index) -> Word:
    """Return a word with the first `width` bits of every `period` set, starting at offset `phase` in the period.

    For example, (1, 5, 2) gives 100011000110...
    """
    word: Word = 0
    start: Index = -phase
    while start < 64:
        if start + width > 0:
            word |= ALL_BITS << max(start, 0) & ALL_BITS >> max(64 - start - width, 0)
        start += period
    return word


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def decode_bitset(block: Words, word_count: Index, out: BlockIndices) -> Index:
    """Write the indices of the set bits of at most 64 words to `out`, and return their count.

    Branch mispredictions would dominate the cost, so zero words are filtered out first, and the others are decoded in
    fixed-size batches. The next word overwrites the surplus entries of a batch.
    """
    nonzero_indices = cython.declare(Byte[65])
    nonzero_count: Index = 0
    bit_count: Index = 0
    i: Index
    for i in range(word_count):
        nonzero_indices[nonzero_count] = cython.cast(Byte, i)
        nonzero_count += block[i] != 0
        bit_count += popcount(block[i])
    if bit_count <= SMALL_BATCH_MAX_BITS_PER_TWO_WORDS * nonzero_count // 2:
        _decode_in_batches(block, nonzero_indices, nonzero_count, SMALL_DECODE_BATCH, out)
    elif bit_count <= LARGE_BATCH_MAX_BITS_PER_WORD * nonzero_count:
        _decode_in_batches(block, nonzero_indices, nonzero_count, LARGE_DECODE_BATCH, out)
    else:
        _decode_by_bytes(block, nonzero_indices, nonzero_count, out)
    return bit_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_by_bytes(
    block: Words, nonzero_indices: cython.pointer[Byte], nonzero_count: Index, out: BlockIndices
) -> cython.void:
    """Decode dense words with one table lookup per byte."""
    i: Index
    byte: Index
    for i in range(nonzero_count):
        bits, base_index = block[nonzero_indices[i]], 64 * nonzero_indices[i]
        for byte in range(8):
            out = decode_bitset_byte(bits >> 8 * byte & 255, base_index + 8 * byte, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def decode_bitset_byte(bits: Word, base_index: Word, out: BlockIndices) -> BlockIndices:
    """Append `base_index` plus the index of each set bit, and return the new end. Always writes eight entries."""
    indices = cython.declare(Word[2])
    memcpy(indices, _BIT_INDICES_BY_BYTE + 8 * bits, 16)
    lane_offsets: Word = base_index * (ALL_BITS // 0xFFFF)  # `base_index` in each of the four 16-bit lanes
    indices[0], indices[1] = indices[0] + lane_offsets, indices[1] + lane_offsets
    memcpy(out, indices, 16)
    return out + popcount(bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_in_batches(
    block: Words, nonzero_indices: cython.pointer[Byte], nonzero_count: Index, batch_size: Index, out: BlockIndices
) -> cython.void:
    """Decode sparse words, `batch_size` bits per branch."""
    i: Index
    j: Index
    for i in range(nonzero_count):
        bits, base_index = block[nonzero_indices[i]], 64 * nonzero_indices[i]
        end = out + popcount(bits)
        while True:
            for j in range(batch_size):
                out[j] = base_index + count_trailing_zeros(bits | ONE << 63)
                bits &= bits - 1
            out += batch_size
            if not bits:
                break
        out = end
