"""The forest of steepest descent, in which each cell's parent is the neighbour that floods first."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Byte, Index, Indices, Run, RunArray, Word, Words
from cython.cimports.gridwave.kernels.flooding.constants import SPAN_CELLS
from cython.cimports.libc.string import memcpy
from numpy import empty, ndarray

from gridwave.kernels.common.forest import find_root
from gridwave.kernels.common.memory import get_address
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.flooding.domain import (
    Span,
    Spans,
    append_cells,
    pack_span_flags,
    read_neighbour_priorities,
    read_priorities,
    read_span,
)
from gridwave.kernels.flooding.watershed_image import Priority, WatershedImage


def build_forest(image: WatershedImage, span_array: object, *, uses_plateau_distances: cython.bint) -> ndarray:
    """Set `image.parents`, and return the roots in the domain that are not markers.

    Among a cell and its neighbours, the parent has the highest priority, and then the lowest plateau distance or else
    the lowest index. Markers and cells outside the domain are roots.
    """
    roots, scratch = empty(len(span_array) * SPAN_CELLS, "u4"), empty(image.offset_count, "intp")
    spans, root_cells = cython.cast(Spans, get_address(span_array)), cython.cast(RunArray, get_address(roots))
    step_scratch = cython.cast(Indices, get_address(scratch))
    distances: RunArray = image.plateau_distances if uses_plateau_distances else cython.NULL
    span_count: Index = len(span_array)
    root_count: Index = 0
    root_bits: Word
    i: Index
    with cython.nogil:
        for i in range(span_count):
            steps = get_neighbour_steps(image, spans[i].start, step_scratch)
            if image.is_32_bit:
                root_bits = _set_parents(cython.cast(RunArray, image.priorities), distances, image, spans[i], steps)
            else:
                root_bits = _set_parents(cython.cast(Words, image.priorities), distances, image, spans[i], steps)
            root_count = append_cells(spans[i].start, root_bits, root_cells, root_count)
    return roots[:root_count].copy()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_parents(
    priorities: cython.pointer[Priority], distances: RunArray, image: WatershedImage, span: Span, steps: Indices
) -> Word:
    """Set the parents of `span`, and return a bit for each root in the domain that is not a marker."""
    priority_buffer = cython.declare(Word[SPAN_CELLS])
    key_buffer = cython.declare(Word[SPAN_CELLS])
    highest_buffer = cython.declare(Word[SPAN_CELLS])  # Cython has no arrays of a fused type
    lowest_keys = cython.declare(Run[SPAN_CELLS])
    best_steps = cython.declare(Run[SPAN_CELLS])
    parents = cython.declare(Run[SPAN_CELLS])
    flags = cython.declare(Byte[SPAN_CELLS])
    highest: cython.pointer[Priority] = cython.cast("Priority*", highest_buffer)
    start: Index = span.start
    i: Index
    k: Index
    cells: cython.pointer[Priority] = read_priorities(priorities, start, image.size, priority_buffer)
    keys = _read_keys(distances, start, image.size, key_buffer)
    for i in range(SPAN_CELLS):
        highest[i], lowest_keys[i], best_steps[i] = cells[i], keys[i], 0
    for k in range(image.offset_count):
        step: Run = steps[k]
        cells = read_neighbour_priorities(priorities, image, start, steps[k], priority_buffer)
        keys = _read_keys(distances, start + steps[k], image.size, key_buffer)
        for i in range(SPAN_CELLS):
            is_earlier: Run = (cells[i] > highest[i]) | ((cells[i] == highest[i]) & (keys[i] < lowest_keys[i]))
            highest[i] = max(highest[i], cells[i])
            lowest_keys[i] ^= (lowest_keys[i] ^ keys[i]) & -is_earlier  # a conditional store would not vectorise
            best_steps[i] ^= (best_steps[i] ^ step) & -is_earlier
    cells = read_priorities(priorities, start, image.size, priority_buffer)
    labels = read_span(cython.cast(RunArray, image.labels), start, image.size, key_buffer)
    for i in range(SPAN_CELLS):
        is_unlabelled: Run = (cells[i] != 0) & (labels[i] == 0)
        parents[i] = span.start + cython.cast(Run, i) + (best_steps[i] & -is_unlabelled)
        flags[i] = -(is_unlabelled & (best_steps[i] == 0))
    memcpy(image.parents + start, parents, span.length * cython.sizeof(Run))
    return pack_span_flags(flags, span.length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_keys(distances: RunArray, start: Index, size: Index, buffer: Words) -> RunArray:
    """Return the keys that break ties in the span at `start`: `distances`, or keys in index order if that is NULL."""
    keys = cython.cast(RunArray, buffer)
    i: Index
    if distances:
        return read_span(distances, start, size, buffer)
    for i in range(SPAN_CELLS):
        keys[i] = start
    return keys


def copy_from_roots(image: WatershedImage, values: object, span_array: object) -> None:
    """Give each cell of the spans the 32-bit value of its root.

    Threads may run it concurrently, since a parent is only ever replaced by an ancestor.
    """
    spans, cell_values = cython.cast(Spans, get_address(span_array)), cython.cast(RunArray, get_address(values))
    parents = image.parents
    span_count: Index = len(span_array)
    i: Index
    cell: Index
    with cython.nogil:
        # Pointer jumping in both directions reaches most roots without a branch.
        for i in range(span_count - 1, -1, -1):
            start: Index = spans[i].start
            for cell in range(start + spans[i].length - 1, start - 1, -1):
                parents[cell] = parents[parents[cell]]
        for i in range(span_count):
            start = spans[i].start
            for cell in range(start, start + spans[i].length):
                root = find_root(parents, parents[parents[parents[cell]]])
                parents[cell], cell_values[cell] = root, cell_values[root]
