"""A multi-level bucket queue (Denardo and Fox, 1979): a monotone priority queue with unsorted buckets.

A 64-bit key is read as 11 digits of 6 bits. An entry is stored at the level of the highest digit in which its key
differs from the current key, in `buckets[64 * level + digit]`. `occupied[level]` has a bit per non-empty bucket. A
bucket of level 0 holds a single key. When that level is empty, the lowest bucket above is redistributed.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ONE,
    Index,
    Run,
    Word,
    count_trailing_zeros,
    find_highest_bit,
)
from cython.cimports.gridwave.kernels.paths.constants import QUEUE_LEVEL_COUNT
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy

from gridwave.kernels.common.bits import reinterpret_as_int64
from gridwave.kernels.common.memory import grow_array

# An entry is stale if `version` no longer matches the distance of its state.
QueueEntry = cython.struct(priority=cython.double, state=Run, version=Run)
Bucket = cython.struct(entries=cython.pointer[QueueEntry], count=Index, capacity=Index)
BucketQueue = cython.struct(
    keys_per_unit=cython.double,  # keys per unit of priority; 0 gives each distinct priority its own key
    key=Word,
    urgent_threshold=cython.double,  # entries up to this priority bypass the buckets and go to `urgent`
    urgent=Bucket,
    occupied=Word[11],
    buckets=Bucket[704],
)
BucketQueuePointer = cython.typedef(cython.pointer[BucketQueue])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_key(priority: cython.double, keys_per_unit: cython.double, current_key: Word) -> Word:
    """Return the key of `priority`, clamped from below to `current_key`."""
    if not keys_per_unit:
        return max(cython.cast(Word, reinterpret_as_int64(priority)), current_key)
    # Floats from 2**52 up are integers, so consecutive floats get consecutive keys there.
    units: cython.double = priority * keys_per_unit
    key: Word = (
        cython.cast(int64_t, units)
        if units < 2.0**52
        else reinterpret_as_int64(units) - reinterpret_as_int64(2.0**52) + (ONE << 52)
    )
    return max(key, current_key)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def enqueue(queue: BucketQueuePointer, entries: cython.pointer[QueueEntry], count: Index) -> cython.int:
    """Insert `count` entries. Those with infinite priority are discarded."""
    keys_per_unit, current_key, urgent_threshold = queue.keys_per_unit, queue.key, queue.urgent_threshold
    # Most entries belong to level 0, whose keys need neither a range check nor a level.
    level_0_limit: cython.double = (current_key | 63) + 1 if keys_per_unit and current_key < ONE << 51 else 0
    level_0_buckets: cython.pointer[Bucket] = queue.buckets
    level_0_occupied: Word = 0
    i: Index
    for i in range(count):
        priority = entries[i].priority
        bucket: cython.pointer[Bucket]
        if priority <= urgent_threshold:
            bucket = cython.address(queue.urgent)
        elif priority * keys_per_unit < level_0_limit:
            key: Word = cython.cast(int64_t, priority * keys_per_unit)
            digit: Word = max(key, current_key) & 63
            bucket = level_0_buckets + digit
            level_0_occupied |= ONE << digit
        elif priority < INFINITY:
            key = _compute_key(priority, keys_per_unit, current_key)
            level = find_highest_bit(key ^ current_key | 1) * 43 >> 8  # divided by 6
            digit = key >> 6 * level & 63
            bucket = queue.buckets + 64 * level + digit
            queue.occupied[level] |= ONE << digit
        else:
            continue
        entry_count = bucket.count
        if entry_count == bucket.capacity:
            _reserve_bucket(bucket, 1)
        bucket.entries[entry_count] = entries[i]
        bucket.count = entry_count + 1
    queue.occupied[0] |= level_0_occupied
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _reserve_bucket(bucket: cython.pointer[Bucket], extra_count: Index) -> cython.int:
    """Ensure capacity for `extra_count` more entries."""
    if bucket.count + extra_count > bucket.capacity:
        grow_array(
            cython.address(bucket.entries),
            cython.address(bucket.capacity),
            bucket.count + extra_count + 16,
            cython.sizeof(QueueEntry),
        )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def move_all_entries(queue: BucketQueuePointer, destination: cython.pointer[Bucket]) -> cython.int:
    """Move the entries of all levels to the end of `destination`."""
    level: Index
    for level in range(QUEUE_LEVEL_COUNT):
        while queue.occupied[level]:
            bucket = queue.buckets + 64 * level + count_trailing_zeros(queue.occupied[level])
            if bucket.count:
                _reserve_bucket(destination, bucket.count)
                memcpy(
                    destination.entries + destination.count, bucket.entries, bucket.count * cython.sizeof(QueueEntry)
                )
            destination.count, bucket.count = destination.count + bucket.count, 0
            queue.occupied[level] &= queue.occupied[level] - 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def advance_queue(queue: BucketQueuePointer) -> cython.int:
    """Advance to the lowest queued key, whose entries are then in `buckets[key % 64]`. Return False if there is none.

    The caller sets that bucket's count to 0 after expanding its entries.
    """
    queue.urgent_threshold = -1
    if not queue.buckets[queue.key & 63].count:
        queue.occupied[0] &= ~(ONE << (queue.key & 63))
    level: Index = 0
    while not queue.occupied[level]:
        level += 1
        if level == QUEUE_LEVEL_COUNT:
            return False
    digit = count_trailing_zeros(queue.occupied[level])
    if level == 0:
        queue.key = (queue.key >> 6 << 6) + digit
        return True
    queue.occupied[level] ^= ONE << digit
    bucket = queue.buckets + 64 * level + digit
    min_priority = bucket.entries[0].priority
    i: Index
    for i in range(1, bucket.count):
        min_priority = min(min_priority, bucket.entries[i].priority)
    queue.key = _compute_key(min_priority, queue.keys_per_unit, queue.key)
    enqueue(queue, bucket.entries, bucket.count)
    bucket.count = 0
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def clear_queue(queue: BucketQueuePointer, frees_memory: cython.bint) -> cython.void:
    """Remove all entries. If `frees_memory`, the queue cannot be used again."""
    level: Index
    for level in range(QUEUE_LEVEL_COUNT):
        while queue.occupied[level]:
            queue.buckets[64 * level + count_trailing_zeros(queue.occupied[level])].count = 0
            queue.occupied[level] &= queue.occupied[level] - 1
    queue.key, queue.urgent_threshold, queue.urgent.count = 0, -1, 0
    if frees_memory:
        free(queue.urgent.entries)
        for level in range(QUEUE_LEVEL_COUNT * 64):
            if queue.buckets[level].entries:
                free(queue.buckets[level].entries)
