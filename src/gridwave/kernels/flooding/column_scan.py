"""The first pass of the distance transform: the distance in cells along axis 0, vectorised along each row."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int32_t
from numpy import ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.flooding.scan_line import Real

# `width` columns from column `start` on, in arrays whose rows are `stride` apart. `labels` and `classes` may be NULL.
ColumnRange = cython.struct(
    cells=cython.p_void,
    labels=cython.pointer[int32_t],
    classes=cython.pointer[int32_t],
    row_count=Index,
    stride=Index,
    start=Index,
    width=Index,
    is_periodic=cython.bint,
)


def transform_first_axis(
    cells: object,
    out: ndarray,
    start: Index,
    stop: Index,
    *,
    labels: object,
    classes: object,
    row_count: Index,
    is_periodic: cython.bint,
) -> None:
    """For columns `start` to `stop`, write to `out` the distance in rows to the nearest source.

    If `labels` is None, the sources are the zero bytes of `cells`. Otherwise they are its nonzero int32 values, and
    `labels` receives the nearest. Unless `classes` is None, a cell of another class also ends the distance.
    """
    columns = cython.declare(ColumnRange)
    columns.cells = get_address(cells)
    columns.labels = cython.cast(cython.pointer[int32_t], get_optional_address(labels))
    columns.classes = cython.cast(cython.pointer[int32_t], get_optional_address(classes))
    columns.row_count, columns.stride, columns.is_periodic = row_count, out.size // row_count, is_periodic
    columns.start, columns.width = start, stop - start
    if start >= columns.stride // 2:  # scan the rows in reverse, so that two threads do not fault in the same pages
        columns.start, columns.stride = start + (row_count - 1) * columns.stride, -columns.stride
    distances = get_address(out)
    is_float32: cython.bint = out.itemsize == 4
    with cython.nogil:
        if is_float32:
            _scan_columns(cython.cast(cython.p_float, distances), columns)
        else:
            _scan_columns(cython.cast(cython.p_double, distances), columns)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _scan_columns(distances: cython.pointer[Real], columns: ColumnRange) -> cython.void:
    """Scan in both directions. On a periodic axis, continue each scan across the boundary until it has no effect."""
    infinity: Real = INFINITY
    is_foreground, markers = cython.cast(Bytes, columns.cells), cython.cast(cython.pointer[int32_t], columns.cells)
    last_row = columns.row_count - 1
    row: Index
    index: Index
    for row in range(columns.row_count):
        start = row * columns.stride + columns.start
        if columns.labels:
            for index in range(start, start + columns.width):
                columns.labels[index], distances[index] = markers[index], 0 if markers[index] else infinity
        else:
            for index in range(start, start + columns.width):
                distances[index] = infinity if is_foreground[index] else 0
        if row:
            _relax_row(distances, columns, row, row - 1)
    for row in range(last_row - 1, -1, -1):
        _relax_row(distances, columns, row, row + 1)
    if columns.is_periodic:
        for row in range(columns.row_count):
            if not _relax_row(distances, columns, row, row - 1 if row else last_row):
                break
        for row in range(last_row, -1, -1):
            if not _relax_row(distances, columns, row, row + 1 if row < last_row else 0):
                break


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _relax_row(distances: cython.pointer[Real], columns: ColumnRange, row: Index, adjacent_row: Index) -> cython.bint:
    """Lower the distances of `row` to those through `adjacent_row`, and return whether any cell changed."""
    start, step = row * columns.stride + columns.start, (adjacent_row - row) * columns.stride
    labels, classes = columns.labels, columns.classes
    one: Real = 1
    has_changed: cython.int = 0
    candidate: Real
    is_nearer: cython.int
    index: Index
    if labels:
        for index in range(start, start + columns.width):
            candidate, distance = distances[index + step] + one, distances[index]
            candidate_label, label = labels[index + step], labels[index]
            is_nearer = (candidate < distance) | ((candidate == distance) & (candidate_label < label))
            labels[index] = label ^ (label ^ candidate_label) & -is_nearer  # a conditional store would not vectorise
            distances[index] = min(distance, candidate)
            has_changed |= is_nearer
        return has_changed
    for index in range(start, start + columns.width):
        candidate = distances[index + step] + one
        if classes:
            candidate = candidate if classes[index] == classes[index + step] else one
        has_changed |= candidate < distances[index]
        distances[index] = min(distances[index], candidate)
    return has_changed
