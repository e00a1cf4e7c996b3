"""The basins of steepest descent, and their merge tree by Kruskal's algorithm over the saddles between them.

Cells are totally ordered by priority and then by index, so each basin has one root: its first cell in that order.
`image.basins` is 0 outside the domain, MARKER_BASIN for cells that descend to a marker, and higher for the others.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    Byte,
    Index,
    Indices,
    Run,
    RunArray,
    Word,
    Words,
    count_trailing_zeros,
)
from cython.cimports.gridwave.kernels.flooding.constants import MARKER_BASIN, SADDLE_CACHE_BITS, SPAN_CELLS
from numpy import array, empty, ndarray, zeros

from gridwave.kernels.common.forest import find_root
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.flooding.domain import (
    Spans,
    pack_span_flags,
    read_span,
)
from gridwave.kernels.flooding.watershed_image import WatershedImage, get_priority

FIRST_UNMARKED_BASIN = MARKER_BASIN + 1
FIBONACCI_HASH_MULTIPLIER = cython.declare(Word, 0x9E3779B97F4A7C15)


def mark_marker_basins(image: WatershedImage, span_array: object) -> None:
    """Set `image.basins` to MARKER_BASIN for the markers in the domain."""
    spans = cython.cast(Spans, get_address(span_array))
    labels, basins = image.labels, image.basins
    span_count: Index = len(span_array)
    i: Index
    cell: Index
    with cython.nogil:
        for i in range(span_count):
            start: Index = spans[i].start
            for cell in range(start, start + spans[i].length):
                basins[cell] = MARKER_BASIN if (labels[cell] != 0) & (get_priority(image, cell) != 0) else 0


def find_saddles(image: WatershedImage, span_array: object) -> ndarray:
    """Return a uint64 row `(basin << 32 | other_basin, priority)` for the saddles between adjacent basins.

    A direct-mapped cache merges most of the saddles of a pair into the one that floods first.
    """
    saddles = empty((len(span_array) * SPAN_CELLS * image.offset_count // 2 + 1, 2), "u8")
    scratch, cache_buffer = empty(image.offset_count, "intp"), zeros(1 << SADDLE_CACHE_BITS, "intp")
    spans, rows = cython.cast(Spans, get_address(span_array)), cython.cast(Words, get_address(saddles))
    step_scratch, cache = cython.cast(Indices, get_address(scratch)), cython.cast(Indices, get_address(cache_buffer))
    flags = cython.declare(Byte[SPAN_CELLS])
    buffer = cython.declare(Word[SPAN_CELLS])
    neighbour_buffer = cython.declare(Word[SPAN_CELLS])
    classes = image.classes
    span_count: Index = len(span_array)
    row_count: Index = 1
    span_index: Index
    i: Index
    k: Index
    rows[0] = 0  # empty cache entries refer to this row, which matches no pair
    with cython.nogil:
        for span_index in range(span_count):
            start: Index = spans[span_index].start
            steps = get_neighbour_steps(image, start, step_scratch)
            basins = read_span(image.basins, start, image.size, buffer)
            for k in range(image.offset_count // 2):  # the other half are the negations
                step = steps[k]
                others = read_span(image.basins, start + step, image.size, neighbour_buffer)
                for i in range(SPAN_CELLS):
                    flags[i] = -cython.cast(cython.int, (others[i] != basins[i]) & (min(others[i], basins[i]) != 0))
                bits: Word = pack_span_flags(flags, spans[span_index].length)
                while bits:
                    cell = start + count_trailing_zeros(bits)
                    bits &= bits - 1
                    if not classes or classes[cell] == classes[cell + step]:
                        row_count = _record_saddle(image, cell, cell + step, cache, rows, row_count)
    return saddles[1:row_count].copy()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_saddle(
    image: WatershedImage, cell: Index, neighbour: Index, cache: Indices, rows: Words, row_count: Index
) -> Index:
    """Merge the saddle between two adjacent cells into its cached row, or append a row. Return the new `row_count`."""
    basin: Word = image.basins[cell]
    other_basin: Word = image.basins[neighbour]
    pair: Word = min(basin, other_basin) << 32 | max(basin, other_basin)
    priority = min(get_priority(image, cell), get_priority(image, neighbour))
    slot: Word = pair * FIBONACCI_HASH_MULTIPLIER >> (64 - SADDLE_CACHE_BITS)
    row = cache[slot]
    if rows[2 * row] == pair:
        rows[2 * row + 1] = max(rows[2 * row + 1], priority)
        return row_count
    cache[slot], rows[2 * row_count], rows[2 * row_count + 1] = row_count, pair, priority
    return row_count + 1


def merge_basins(root_priorities: object, saddles: object, initial_forest: object) -> tuple[ndarray, ndarray, ndarray]:
    """Merge the basins along `saddles`, which are sorted by priority, and return three values per basin.

    `root_priorities` holds the uint64 priority of each basin's root, and the roots are in increasing order.
    `initial_forest` holds MARKER_BASIN for each basin with a marker, and its own index for each other one.

    The first result is the priority at which a basin merges with one that has a marker or an earlier root, or 0. The
    second is the priority at which it connects to a marker, or 0. The third is the basin that finally absorbs it.
    """
    forest = array(initial_forest, "u4")
    merge_priorities, spill_priorities = zeros(len(forest), "u8"), zeros(len(forest), "u8")
    spill_priorities[forest == MARKER_BASIN] = ALL_BITS
    merge_buffer = empty(2 * len(forest), "u4")
    merge_priority = cython.cast(Words, get_address(merge_priorities))
    spill_priority = cython.cast(Words, get_address(spill_priorities))
    parents, merges = cython.cast(RunArray, get_address(forest)), cython.cast(RunArray, get_address(merge_buffer))
    root_priority, rows = cython.cast(Words, get_address(root_priorities)), cython.cast(Words, get_address(saddles))
    row_count: Index = len(saddles)
    merge_count: Index = 0
    i: Index
    with cython.nogil:
        for i in range(row_count - 1, -1, -1):
            basin = find_root(parents, cython.cast(Run, rows[2 * i] >> 32))
            other_basin = find_root(parents, cython.cast(Run, rows[2 * i]))
            if basin == other_basin:
                continue
            survivor: Run = min(basin, other_basin)
            absorbed: Run = max(basin, other_basin)
            if survivor != MARKER_BASIN and root_priority[absorbed] > root_priority[survivor]:
                survivor, absorbed = absorbed, survivor
            parents[absorbed], merge_priority[absorbed] = survivor, rows[2 * i + 1]
            merges[2 * merge_count], merges[2 * merge_count + 1] = survivor, absorbed
            merge_count += 1
        for i in range(merge_count - 1, -1, -1):
            survivor, absorbed = merges[2 * i], merges[2 * i + 1]
            parents[absorbed] = parents[survivor]
            spill_priority[absorbed] = (
                merge_priority[absorbed] if survivor == MARKER_BASIN else spill_priority[survivor]
            )
    return merge_priorities, spill_priorities, forest


def write_basin_labels(image: WatershedImage, basin_labels: object, span_array: object) -> None:
    """Give each cell the int32 label of its basin."""
    spans, table = cython.cast(Spans, get_address(span_array)), cython.cast(RunArray, get_address(basin_labels))
    labels, basins = image.labels, image.basins
    span_count: Index = len(span_array)
    i: Index
    cell: Index
    with cython.nogil:
        for i in range(span_count):
            start: Index = spans[i].start
            for cell in range(start, start + spans[i].length):
                labels[cell] = table[basins[cell]]


def fill_basins(image: WatershedImage, spill_priorities: object, span_array: object) -> ndarray:
    """Lower the priority of each cell to that at which its basin connects to a marker, or to 0 if it never does.

    Return the spans that still have a cell in the domain.
    """
    remaining_spans = empty((len(span_array), 2), "u4")
    spans, out = cython.cast(Spans, get_address(span_array)), cython.cast(Spans, get_address(remaining_spans))
    spill_priority, basins = cython.cast(Words, get_address(spill_priorities)), image.basins
    runs, words = cython.cast(RunArray, image.priorities), cython.cast(Words, image.priorities)
    is_32_bit = image.is_32_bit
    span_count: Index = len(span_array)
    out_count: Index = 0
    i: Index
    cell: Index
    with cython.nogil:
        for i in range(span_count):
            start: Index = spans[i].start
            max_level: Word = 0
            for cell in range(start, start + spans[i].length):
                level = spill_priority[basins[cell]]
                max_level |= level
                if is_32_bit:
                    runs[cell] = min(runs[cell], cython.cast(Run, level))
                else:
                    words[cell] = min(words[cell], level)
            out[out_count] = spans[i]
            out_count += max_level != 0
    return remaining_spans[:out_count].copy()
