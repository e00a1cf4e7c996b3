"""Links: directed edges between arbitrary cells, as a sorted edge list.

A link leads from every state of one cell to every state of the other, which clears the heading.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Indices, Int64s

from gridwave.kernels.common.memory import get_address

LinkRange = cython.struct(first=Index, stop=Index)


@cython.final
@cython.cclass
class LinkTable:
    """The links of a maze, for one search direction. Threads can share it."""

    buffers: object
    link_count: Index
    origins: Int64s
    targets: Int64s
    costs: cython.p_double
    offsets: Indices
    origin_bits: Bytes

    def __init__(
        self, *, origins: object, targets: object, costs: object, offsets: object, origin_bits: object
    ) -> None:
        """A search follows a link from its cell in `origins`, which is sorted, to its cell in `targets`.

        `offsets` has a row per link: its goal minus its start. `origin_bits` is the bitset of `origins`.
        """
        self.buffers, self.link_count = (origins, targets, costs, offsets, origin_bits), len(origins)
        self.origins = cython.cast(Int64s, get_address(origins))
        self.targets = cython.cast(Int64s, get_address(targets))
        self.costs = cython.cast(cython.p_double, get_address(costs))
        self.offsets = cython.cast(Indices, get_address(offsets))
        self.origin_bits = cython.cast(Bytes, get_address(origin_bits))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_links(links: LinkTable, cell: Index) -> LinkRange:
    """Return the range of the links whose origin is `cell`, by binary search."""
    if not links.origin_bits[cell >> 3] >> (cell & 7) & 1:
        return LinkRange(0, 0)
    first: Index = 0
    stop: Index = links.link_count
    while first < stop:
        middle = (first + stop) // 2
        if links.origins[middle] < cell:
            first = middle + 1
        else:
            stop = middle
    while stop < links.link_count and links.origins[stop] == cell:
        stop += 1
    return LinkRange(first, stop)
