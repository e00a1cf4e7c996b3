"""Plateau distances, which make an image lower complete (Meyer, 1994), so that hill climbing reaches a marker.

A plateau cell is not a marker, and has no neighbour of higher priority. Its plateau distance is the number of steps
across its plateau from any other cell of the same priority. That of all other cells is 0. Once the basins are filled,
cells flood in order of priority and then of plateau distance.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Byte, Index, Indices, Run, RunArray, Word, Words
from cython.cimports.gridwave.kernels.flooding.constants import SPAN_CELLS
from cython.cimports.libc.string import memcpy
from numpy import empty, ndarray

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
from gridwave.kernels.flooding.watershed_image import Priority, WatershedImage, get_class_steps, get_priority


def find_plateau_cells(image: WatershedImage, span_array: object) -> ndarray:
    """Return the plateau cells. Set their plateau distances to UINT32_MAX, and those of the other cells to 0."""
    plateau_cells, scratch = empty(len(span_array) * SPAN_CELLS, "u4"), empty(image.offset_count, "intp")
    spans, out = cython.cast(Spans, get_address(span_array)), cython.cast(RunArray, get_address(plateau_cells))
    step_scratch = cython.cast(Indices, get_address(scratch))
    span_count: Index = len(span_array)
    out_count: Index = 0
    bits: Word
    i: Index
    with cython.nogil:
        for i in range(span_count):
            steps = get_neighbour_steps(image, spans[i].start, step_scratch)
            if image.is_32_bit:
                bits = _mark_plateau_cells(cython.cast(RunArray, image.priorities), image, spans[i], steps)
            else:
                bits = _mark_plateau_cells(cython.cast(Words, image.priorities), image, spans[i], steps)
            out_count = append_cells(spans[i].start, bits, out, out_count)
    return plateau_cells[:out_count].copy()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_plateau_cells(
    priorities: cython.pointer[Priority], image: WatershedImage, span: Span, steps: Indices
) -> Word:
    """Initialise the plateau distances of `span`, and return a bit for each plateau cell."""
    priority_buffer = cython.declare(Word[SPAN_CELLS])
    label_buffer = cython.declare(Word[SPAN_CELLS])
    highest_buffer = cython.declare(Word[SPAN_CELLS])
    distances = cython.declare(Run[SPAN_CELLS])
    flags = cython.declare(Byte[SPAN_CELLS])
    highest: cython.pointer[Priority] = cython.cast("Priority*", highest_buffer)
    cells: cython.pointer[Priority]
    i: Index
    k: Index
    for i in range(SPAN_CELLS):
        highest[i] = 1  # the lowest priority in the domain
    for k in range(image.offset_count):
        cells = read_neighbour_priorities(priorities, image, span.start, steps[k], priority_buffer)
        for i in range(SPAN_CELLS):
            highest[i] = max(highest[i], cells[i])
    cells = read_priorities(priorities, span.start, image.size, priority_buffer)
    labels = read_span(cython.cast(RunArray, image.labels), span.start, image.size, label_buffer)
    for i in range(SPAN_CELLS):
        distances[i] = flags[i] = -cython.cast(cython.int, (cells[i] >= highest[i]) & (labels[i] == 0))
    memcpy(image.plateau_distances + span.start, distances, span.length * cython.sizeof(Run))
    return pack_span_flags(flags, span.length)


def find_plateau_entries(image: WatershedImage, plateau_cells: object) -> ndarray:
    """Return those of `plateau_cells` whose plateau distance is 1, after setting that distance."""
    entries, scratch = empty(len(plateau_cells), "u4"), empty(image.offset_count, "intp")
    cells, out = cython.cast(RunArray, get_address(plateau_cells)), cython.cast(RunArray, get_address(entries))
    step_scratch = cython.cast(Indices, get_address(scratch))
    distances = image.plateau_distances
    cell_count: Index = len(plateau_cells)
    out_count: Index = 0
    i: Index
    k: Index
    with cython.nogil:
        for i in range(cell_count):
            cell: Index = cells[i]
            steps, priority = get_class_steps(image, cell, step_scratch), get_priority(image, cell)
            is_entry: Run = 0
            for k in range(image.offset_count):
                is_entry |= (get_priority(image, cell + steps[k]) == priority) & (distances[cell + steps[k]] == 0)
            distances[cell], out[out_count] = (is_entry - 1) | 1, cell
            out_count += is_entry
    return entries[:out_count].copy()


def search_plateaus(image: WatershedImage, queue: object, entry_count: Index) -> None:
    """Complete the plateau distances by breadth-first search from the first `entry_count` cells of `queue`.

    `queue` needs room for every plateau cell, and one more.
    """
    scratch = empty(image.offset_count, "intp")
    cells, step_scratch = cython.cast(RunArray, get_address(queue)), cython.cast(Indices, get_address(scratch))
    distances = image.plateau_distances
    head: Index = 0
    tail: Index = entry_count
    k: Index
    with cython.nogil:
        while head < tail:
            cell: Index = cells[head]
            head += 1
            steps = get_class_steps(image, cell, step_scratch)
            distance: Run = distances[cell] + 1
            for k in range(image.offset_count):
                # Adjacent plateau cells have the same priority, and every other cell has distance 0.
                neighbour = cell + steps[k]
                previous = distances[neighbour]
                distances[neighbour], cells[tail] = min(previous, distance), neighbour
                tail += previous > distance
