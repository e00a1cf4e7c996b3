# Types and constants shared by the kernels, and portable wrappers for compiler intrinsics.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef Py_buffer Buffer
ctypedef Py_ssize_t Index
ctypedef Py_ssize_t* Indices
ctypedef uint8_t Byte
ctypedef uint8_t* Bytes
ctypedef uint64_t Word
ctypedef uint64_t* Words
ctypedef uint32_t Run
ctypedef uint32_t* RunArray
ctypedef int64_t* Int64s
ctypedef uint16_t* BlockIndices  # cell indices relative to the start of a block

ctypedef fused Item:  # a cell value that is copied but not interpreted
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum Predicate:  # see predicates.py
    IS_FOREGROUND           # neither `operand[0]` (the background) nor NaN
    IS_IN_RANGE             # in the closed interval [`operand[0]`, `operand[1]`]
    EQUALS_PREVIOUS         # equal to the cell at `index - lookback`
    EQUALS_PREVIOUS_MASKED  # EQUALS_PREVIOUS, combined by AND with the existing output bit

cdef enum:  # see decode_bitset in bits.py
    SMALL_DECODE_BATCH = 2
    SMALL_BATCH_MAX_BITS_PER_TWO_WORDS = 3
    LARGE_DECODE_BATCH = 5
    LARGE_BATCH_MAX_BITS_PER_WORD = 3

cdef enum:
    MAX_NDIM = 64
    BLOCK_WORDS = 64
    BLOCK_CELLS = 4096

ctypedef Word WordBlock[BLOCK_WORDS + 1]
ctypedef uint16_t BlockIndexBuffer[BLOCK_CELLS + 16]
ctypedef Index PerAxis[MAX_NDIM]

cdef extern from * nogil:
    """
    #if defined(_MSC_VER)
      #include <intrin.h>
      #define gw_popcount __popcnt64
      #define gw_count_trailing_zeros _tzcnt_u64
      #define gw_prefetch(p) _mm_prefetch((char*)(p), _MM_HINT_T0)
      #define gw_compare_and_swap(p, old, new) (_InterlockedCompareExchange64(p, new, old) == (old))
      static __inline int gw_find_highest_bit(unsigned __int64 w) { unsigned long index; _BitScanReverse64(&index, w); return index; }
    #else
      #define gw_popcount __builtin_popcountll
      #define gw_count_trailing_zeros __builtin_ctzll
      #define gw_prefetch __builtin_prefetch
      #define gw_compare_and_swap __sync_bool_compare_and_swap
      #define gw_find_highest_bit(w) (63 ^ __builtin_clzll(w))
    #endif
    #if defined(_WIN32)
      __declspec(dllimport) int __stdcall SwitchToThread(void);
      #define gw_yield_thread SwitchToThread
    #else
      #include <sched.h>
      #define gw_yield_thread sched_yield
    #endif
    #if defined(__linux__) && defined(__x86_64__)
      #define gw_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    #else
      #define gw_has_avx2() 0
    #endif
    #if defined(__aarch64__)
      #include <arm_neon.h>
      #define gw_movemask_8(p) vaddv_u8(vand_u8(vld1_u8(p), vcreate_u8(0x8040201008040201ULL)))
      #define gw_movemask_16(p) (uint64_t)(gw_movemask_8(p) | gw_movemask_8((p) + 8) << 8)
      #define gw_shuffle_16_bytes(out, from, indices) vst1q_u8((uint8_t*)(out), vqtbl1q_u8(vld1q_u8((uint8_t*)(from)), vld1q_u8(indices)))
    #else
      #include <immintrin.h>
      #define gw_load_128(p) _mm_loadu_si128((__m128i*)(p))
      #define gw_movemask_16(p) (uint64_t)_mm_movemask_epi8(gw_load_128(p))
      #define gw_shuffle_16_bytes(out, from, indices) _mm_storeu_si128((__m128i*)(out), _mm_shuffle_epi8(gw_load_128(from), gw_load_128(indices)))
    #endif
    #if defined(__AVX2__)
      #define gw_load_256(p) _mm256_loadu_si256((__m256i*)(p))
      #define gw_movemask_32(p) (uint64_t)(uint32_t)_mm256_movemask_epi8(gw_load_256(p))
      #define gw_shuffle_32_bytes(out, from, indices) _mm256_storeu_si256((__m256i*)(out), _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(gw_load_128(from)), gw_load_256(indices)))
    #else
      #define gw_movemask_32(p) (gw_movemask_16(p) | gw_movemask_16((p) + 16) << 16)
      #define gw_shuffle_32_bytes(out, from, indices) (gw_shuffle_16_bytes(out, from, indices), gw_shuffle_16_bytes((char*)(out) + 16, from, (indices) + 16))
    #endif
    #define gw_pack_flags(p) (gw_movemask_32(p) | gw_movemask_32((p) + 32) << 32)
    #define gw_load_volatile(p) (*(volatile int64_t*)(p))
    """
    const Word ONE "((uint64_t)1)"
    const Word ALL_BITS "(~(uint64_t)0)"
    Index popcount "gw_popcount" (Word word)
    # The next two are undefined for 0.
    Index count_trailing_zeros "gw_count_trailing_zeros" (Word word)
    Index find_highest_bit "gw_find_highest_bit" (Word word)
    # Pack 64 or 32 bytes, each 0 or 255, into as many bits.
    Word pack_flags "gw_pack_flags" (Bytes flags)
    Word pack_32_flags "gw_movemask_32" (Bytes flags)
    # Prefetch a cache line. `address` need not be valid.
    void prefetch "gw_prefetch" (void* address)
    # Yield the CPU to another runnable thread.
    void yield_thread "gw_yield_thread" ()
    bint has_avx2 "gw_has_avx2" ()
    # For i < 16: out[i] = source[indices[i]], or 0 where the index is 128.
    void shuffle_16_bytes "gw_shuffle_16_bytes" (void* out, void* source, Bytes indices)
    # The same for i < 32. `source` still has 16 bytes.
    void shuffle_32_bytes "gw_shuffle_32_bytes" (void* out, void* source, Bytes indices)
    # Atomically store `new` if `target` holds `old`, with a full memory barrier. Return whether it did.
    bint compare_and_swap "gw_compare_and_swap" (Int64s target, int64_t old, int64_t new)
    # Read a value that another thread may write concurrently.
    int64_t load_volatile "gw_load_volatile" (Int64s target)
