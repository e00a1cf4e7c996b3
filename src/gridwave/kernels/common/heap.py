"""A binary min-heap with 64-bit integer keys."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.common.memory import grow_array

HeapEntry = cython.struct(key=int64_t, item=Index)
Heap = cython.struct(entries=cython.pointer[HeapEntry], count=Index, capacity=Index)  # entries[0] has the min key


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sift_up(entries: cython.pointer[HeapEntry], index: Index, entry: HeapEntry) -> cython.void:
    # Equal keys are popped newest first, which makes a search depth-first on a plateau.
    while index and entry.key <= entries[(index - 1) >> 1].key:
        entries[index] = entries[(index - 1) >> 1]
        index = (index - 1) >> 1
    entries[index] = entry


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def heap_push(heap: cython.pointer[Heap], key: int64_t, item: Index) -> cython.int:
    """Insert `item` with priority `key`."""
    if heap.count == heap.capacity:
        grow_array(
            cython.address(heap.entries), cython.address(heap.capacity), heap.count + 64, cython.sizeof(HeapEntry)
        )
    _sift_up(heap.entries, heap.count, HeapEntry(key, item))
    heap.count += 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def heap_pop(heap: cython.pointer[Heap]) -> HeapEntry:
    """Remove and return the entry with the minimum key. The heap must not be empty."""
    entries = heap.entries
    minimum = entries[0]
    heap.count -= 1
    count = heap.count
    # Bottom-up deletion: move the hole to a leaf without branching on keys, then sift the last entry up from it.
    hole: Index = 0
    child: Index = 1
    while child < count:
        child += (entries[child + 1].key < entries[child].key) & (child + 1 < count)
        entries[hole] = entries[child]
        hole, child = child, 2 * child + 1
    _sift_up(entries, hole, entries[count])
    return minimum
