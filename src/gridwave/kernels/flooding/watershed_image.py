"""The state that the watershed kernels share.

A cell's priority is an unsigned integer that is higher for a cell that floods earlier, and 0 outside the domain.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Indices, Run, RunArray, Word, Words
from cython.cimports.libc.stdint import int32_t
from numpy import ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.common.neighbourhood import Neighbourhood, get_neighbour_steps

Priority = cython.fused_type(Run, Word)


@cython.final
@cython.cclass
class WatershedImage(Neighbourhood):
    buffers: object
    priorities: cython.p_void
    is_32_bit: cython.bint
    classes: RunArray  # cells of different classes are not neighbours; may be NULL
    labels: cython.pointer[int32_t]
    parents: RunArray  # the cell whose basin or label a cell takes; a root is its own parent
    basins: RunArray  # see basins.py
    plateau_distances: RunArray  # see plateaus.py; it reuses the memory of `basins`

    def __init__(
        self,
        wrap: tuple[bool, ...],
        offsets: object,
        *,
        priorities: ndarray,
        classes: object,
        labels: object,
        parents: object,
        basins: object,
    ) -> None:
        """Reference the row-major arrays. `offsets` must be sorted, and `basins` must be 0 outside the domain."""
        Neighbourhood.__init__(self, priorities.shape, wrap, offsets)
        self.buffers = (priorities, classes, labels, parents, basins)
        self.priorities = get_address(priorities)
        self.is_32_bit = priorities.itemsize == 4
        self.classes = cython.cast(RunArray, get_optional_address(classes))
        self.labels = cython.cast(cython.pointer[int32_t], get_address(labels))
        self.parents = cython.cast(RunArray, get_address(parents))
        self.basins = self.plateau_distances = cython.cast(RunArray, get_address(basins))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_priority(image: WatershedImage, cell: Index) -> Word:
    if image.is_32_bit:
        return cython.cast(RunArray, image.priorities)[cell]
    return cython.cast(Words, image.priorities)[cell]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_class_steps(image: WatershedImage, cell: Index, scratch: Indices) -> Indices:
    """Return the flat index difference from `cell` to each neighbour, or 0 if that is outside the grid or the class."""
    steps, classes = get_neighbour_steps(image, cell, scratch), image.classes
    k: Index
    if not classes:
        return steps
    for k in range(image.offset_count):
        step = steps[k]
        scratch[k] = step if classes[cell + step] == classes[cell] else 0
    return scratch


def encode_heights(heights: ndarray, mask: object, out: object, start: Index, stop: Index) -> None:
    """Write the priorities of the cells `start` to `stop`, which sort in the reverse order of the float `heights`.

    They are 0 where `mask` is 0. `out` has the item size of `heights`.
    """
    source, target, is_inside = get_address(heights), get_address(out), cython.cast(Bytes, get_address(mask))
    is_32_bit: cython.bint = heights.itemsize == 4
    with cython.nogil:
        if is_32_bit:
            _encode_range(cython.cast(RunArray, source), is_inside, cython.cast(RunArray, target), start, stop)
        else:
            _encode_range(cython.cast(Words, source), is_inside, cython.cast(Words, target), start, stop)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode_range(
    heights: cython.pointer[Priority], is_inside: Bytes, out: cython.pointer[Priority], start: Index, stop: Index
) -> cython.void:
    sign_bit: Priority = cython.cast(Word, 1) << (8 * cython.sizeof(heights[0]) - 1)
    i: Index
    for i in range(start, stop):
        bits: Priority = heights[i]
        is_valid: Priority = is_inside[i] != 0
        out[i] = (bits if bits & sign_bit else sign_bit - bits) & -is_valid  # 0.0 and -0.0 both give `sign_bit`
