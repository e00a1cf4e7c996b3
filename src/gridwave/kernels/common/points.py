"""Conversion of a point to a flat index, compiled to keep the overhead of a short query low."""

from cython.cimports.cpython.number import PyIndex_Check, PyNumber_AsSsize_t
from cython.cimports.gridwave.kernels.common.machine import Index


def try_ravel_point(point: object, shape: tuple[int, ...]) -> int:
    """Return the row-major index of `point`, or -1 unless it is a tuple of integers inside `shape`."""
    if type(point) is not tuple or len(point) != len(shape):
        return -1
    flat_index: Index = 0
    axis: Index
    for axis in range(len(shape)):
        item = point[axis]
        if type(item) is bool or not PyIndex_Check(item):  # a row of a mask is no point
            return -1
        try:
            coordinate: Index = PyNumber_AsSsize_t(item, IndexError)
        except (IndexError, TypeError):
            return -1
        size: Index = shape[axis]
        if not 0 <= coordinate < size:
            return -1
        flat_index = flat_index * size + coordinate
    return flat_index
