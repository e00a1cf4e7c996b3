"""The queue entries of canonical.py: a cell, the length of a path to it, and the direction of the last move.

A length is normally `steps`: the number of moves of length 1 (low 32 bits) and of length √2 (high 32 bits), so equal
distances are bitwise equal. With unequal spacing or wrap it is `distance`, a floating-point sum.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Run, Word
from cython.cimports.libc.math import sqrt

from gridwave.kernels.common.memory import grow_array

LabelLength = cython.union(steps=Word, distance=cython.double)
Label = cython.struct(length=LabelLength, cell=Run, direction=Run)
LabelPointer = cython.typedef(cython.pointer[Label])
LabelList = cython.struct(items=LabelPointer, count=Index, capacity=Index)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def append_label(labels: cython.pointer[LabelList], label: Label, should_keep: cython.bint) -> cython.int:
    """Append `label` if `should_keep`. It is written in either case, to avoid a branch."""
    count = labels.count
    if count == labels.capacity:
        grow_array(cython.address(labels.items), cython.address(labels.capacity), count + 64, cython.sizeof(Label))
    labels.items[count], labels.count = label, count + should_keep
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def decode_steps(steps: Word) -> cython.double:
    """Return the length that a label's packed step counts represent."""
    return cython.cast(Run, steps) + cython.cast(Run, steps >> 32) * sqrt(2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_label_distance(label: Label, sums_floats: cython.bint) -> cython.double:
    return label.length.distance if sums_floats else decode_steps(label.length.steps)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def extend_label(label: Label, move: Label, sums_floats: cython.bint) -> Label:
    """Return the label that `move` leads to from `label`."""
    if sums_floats:
        move.length.distance += label.length.distance
    else:
        move.length.steps += label.length.steps
    move.cell += label.cell
    return move
