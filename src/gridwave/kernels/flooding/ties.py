"""Gives a cell the lowest label of its first neighbours in the flooding order, where those differ.

Each cell already has the label of one of them, so labels only decrease. Lower labels spread first, so that each cell
changes at most once.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    Byte,
    Index,
    Indices,
    Int64s,
    Run,
    RunArray,
    Word,
    Words,
    count_trailing_zeros,
)
from cython.cimports.gridwave.kernels.flooding.constants import SPAN_CELLS
from cython.cimports.libc.stdint import int32_t, int64_t
from cython.cimports.libc.stdlib import free
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address, grow_array
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.flooding.domain import (
    Span,
    Spans,
    pack_span_flags,
    read_neighbour_priorities,
    read_span,
)
from gridwave.kernels.flooding.watershed_image import Priority, WatershedImage, get_class_steps, get_priority


def find_label_corrections(image: WatershedImage, span_array: object) -> ndarray:
    """Return an int64 `label << 32 | cell` for each cell that has a first neighbour with a lower label."""
    corrections, scratch = empty(len(span_array) * SPAN_CELLS, "i8"), empty(image.offset_count, "intp")
    spans, out = cython.cast(Spans, get_address(span_array)), cython.cast(Int64s, get_address(corrections))
    step_scratch = cython.cast(Indices, get_address(scratch))
    span_count: Index = len(span_array)
    out_count: Index = 0
    bits: Word
    i: Index
    with cython.nogil:
        for i in range(span_count):
            steps = get_neighbour_steps(image, spans[i].start, step_scratch)
            if image.is_32_bit:
                bits = _find_candidates(cython.cast(RunArray, image.priorities), image, spans[i], steps)
            else:
                bits = _find_candidates(cython.cast(Words, image.priorities), image, spans[i], steps)
            while bits:
                cell: Index = spans[i].start + count_trailing_zeros(bits)
                bits &= bits - 1
                label: int64_t = _find_first_label(image, cell, step_scratch)
                out[out_count] = cython.cast(Word, label) << 32 | cell
                out_count += label < image.labels[cell]
    return corrections[:out_count].copy()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_candidates(priorities: cython.pointer[Priority], image: WatershedImage, span: Span, steps: Indices) -> Word:
    """Return a bit for each cell of `span`, other than a root, whose highest neighbours include a lower label."""
    priority_buffer = cython.declare(Word[SPAN_CELLS])
    label_buffer = cython.declare(Word[SPAN_CELLS])
    neighbour_buffer = cython.declare(Word[SPAN_CELLS])
    highest_buffer = cython.declare(Word[SPAN_CELLS])
    highest_lower_buffer = cython.declare(Word[SPAN_CELLS])
    flags = cython.declare(Byte[SPAN_CELLS])
    highest: cython.pointer[Priority] = cython.cast("Priority*", highest_buffer)
    highest_lower: cython.pointer[Priority] = cython.cast("Priority*", highest_lower_buffer)
    all_labels = cython.cast(RunArray, image.labels)
    labels = read_span(all_labels, span.start, image.size, label_buffer)
    i: Index
    k: Index
    for i in range(SPAN_CELLS):
        highest[i], highest_lower[i] = 1, 0
    for k in range(image.offset_count):
        cells: cython.pointer[Priority] = read_neighbour_priorities(
            priorities, image, span.start, steps[k], priority_buffer
        )
        others = read_span(all_labels, span.start + steps[k], image.size, neighbour_buffer)
        for i in range(SPAN_CELLS):
            is_lower: Priority = cython.cast(int32_t, others[i]) < cython.cast(int32_t, labels[i])
            highest[i], highest_lower[i] = max(highest[i], cells[i]), max(highest_lower[i], cells[i] & -is_lower)
    parents = read_span(image.parents, span.start, image.size, neighbour_buffer)
    for i in range(SPAN_CELLS):
        is_root: cython.int = parents[i] == span.start + cython.cast(Run, i)
        flags[i] = (is_root - 1) & -cython.cast(cython.int, highest_lower[i] == highest[i])
    return pack_span_flags(flags, span.length)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_first_label(image: WatershedImage, cell: Index, scratch: Indices) -> int32_t:
    """Return the lowest label of the first neighbours of `cell`, which is not a root."""
    steps, distances = get_class_steps(image, cell, scratch), image.plateau_distances
    max_priority, min_distance, min_label = get_priority(image, cell), distances[cell], image.labels[cell]
    k: Index
    for k in range(image.offset_count):
        neighbour = cell + steps[k]
        priority, distance = get_priority(image, neighbour), distances[neighbour]
        if priority > max_priority or (priority == max_priority and distance < min_distance):
            max_priority, min_distance, min_label = priority, distance, image.labels[neighbour]
        elif priority == max_priority and distance == min_distance:
            min_label = min(min_label, image.labels[neighbour])
    return min_label


def apply_label_corrections(image: WatershedImage, corrections: object) -> None:
    """Apply the sorted `corrections`, and spread each by depth-first search to the cells that take its label."""
    scratch = empty(2 * image.offset_count, "intp")
    rows, step_scratch = cython.cast(Int64s, get_address(corrections)), cython.cast(Indices, get_address(scratch))
    labels, parents = image.labels, image.parents
    row_count: Index = len(corrections)
    stack: RunArray = cython.NULL
    capacity: Index = 0
    i: Index
    k: Index
    with cython.nogil:
        for i in range(row_count):
            label: int32_t = rows[i] >> 32
            cell: Index = cython.cast(Run, rows[i])
            if labels[cell] <= label:
                continue
            labels[cell] = label
            depth: Index = 0
            while True:
                if depth + image.offset_count > capacity:
                    min_capacity = depth + image.offset_count
                    grow_array(cython.address(stack), cython.address(capacity), min_capacity, cython.sizeof(Run))
                steps = get_class_steps(image, cell, step_scratch)
                for k in range(image.offset_count):
                    other = cell + steps[k]
                    if (
                        labels[other] > label
                        and 0 < get_priority(image, other) <= get_priority(image, cell)
                        and parents[other] != other
                        and _find_first_label(image, other, step_scratch + image.offset_count) == label
                    ):
                        labels[other], stack[depth] = label, other
                        depth += 1
                if not depth:
                    break
                depth -= 1
                cell = stack[depth]
        free(stack)
