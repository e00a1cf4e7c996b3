"""Run-length encoding of a label image as a sorted list of segments: maximal intervals of one label within a row.

A segment's `start` is a flat index into a padded grid. Each neighbour offset is then a constant index difference,
and never wraps into another row:

    grid    1 1 2       padded    1 1 2 . . 2 2 .       segments    0-2: 1    2-3: 2    5-7: 2
            . 2 2
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import BLOCK_CELLS, Index, PerAxis, Run, popcount
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.common.memory import allocate_buffer, get_address
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans, decode_spans

Segment = cython.struct(start=int64_t, length=Run, label=Run)


@cython.final
@cython.cclass
class Segments:
    """The `count` segments of a labelled grid, in `items`. A sentinel precedes the first."""

    buffer: object
    items: cython.pointer[Segment]
    count = cython.declare(Index, visibility="readonly")
    ndim: Index
    strides: PerAxis  # of the padded grid

    def __init__(self, runs: RunTable, strides: tuple[int, ...]) -> None:
        """Encode the labelled `runs` for a padded grid with the given `strides`."""
        self.ndim = runs.ndim
        axis: Index
        for axis in range(self.ndim):
            self.strides[axis] = strides[axis]
        capacity = runs.run_count + runs.size // BLOCK_CELLS + 2
        word_index: Index
        for word_index in range((runs.size + 63) // 64 if runs.is_dilated else 0):  # each bridged gap adds a segment
            capacity += popcount(
                runs.foreground[word_index] & ~(runs.foreground[word_index] << 1) & ~runs.run_starts[word_index]
            )
        self.buffer = allocate_buffer(capacity * cython.sizeof(Segment))
        self.items = cython.cast(cython.pointer[Segment], get_address(self.buffer)) + 1
        with cython.nogil:
            _encode_runs(self, runs)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode_runs(segments: Segments, runs: RunTable) -> cython.void:
    """Fill `segments` from the spans of every block, concatenating contiguous spans with the same label."""
    spans = cython.declare(Spans)
    last_segment: cython.pointer[Segment] = segments.items - 1
    last_segment[0] = Segment(-2, 0, 0)
    row_stop: Index = 0
    padding: Index = 0
    block_index: Index
    i: Index
    for block_index in range((runs.size + BLOCK_CELLS - 1) // BLOCK_CELLS):
        decode_spans(runs, block_index * BLOCK_CELLS, cython.address(spans))
        for i in range(spans.count):
            cell = block_index * BLOCK_CELLS + spans.first_cells[i]
            if cell >= row_stop:
                row_stop = cell - cell % runs.shape[runs.ndim - 1] + runs.shape[runs.ndim - 1]
                padding = _to_padded_index(segments, runs, cell) - cell
            length: Run = spans.last_cells[i] - spans.first_cells[i] + 1
            if (spans.labels[i] == last_segment.label) & (cell + padding == last_segment.start + last_segment.length):
                last_segment.length += length
            else:
                last_segment += 1
                last_segment[0] = Segment(cell + padding, length, spans.labels[i])
    segments.count = last_segment + 1 - segments.items


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _to_padded_index(segments: Segments, runs: RunTable, cell: Index) -> Index:
    """Convert a flat index of the grid to a flat index of the padded grid."""
    padded_index: Index = 0
    axis: Index
    for axis in range(runs.ndim):
        padded_index += cell // runs.strides[axis] * segments.strides[axis]
        cell = cell % runs.strides[axis]
    return padded_index
