"""Buffer allocation, raw pointers to arrays, and growth of dynamic arrays."""

import cython
from cython.cimports.cpython.buffer import PyBUF_ANY_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.gridwave.kernels.common.machine import Buffer, Index
from cython.cimports.libc.stdlib import realloc
from numpy import empty

MIN_NUMPY_BUFFER_BYTES = 2**16


@cython.cfunc
def allocate_buffer(size: Index) -> object:
    """Allocate `size` uninitialised bytes. NumPy requests huge pages for large buffers, but is slow for small ones."""
    if 1 < size < MIN_NUMPY_BUFFER_BYTES:  # CPython shares bytes objects of length 0 and 1
        return PyBytes_FromStringAndSize(cython.NULL, size)
    return empty(size, "u1")


@cython.cfunc
@cython.exceptval(check=True)
def get_address(array: object) -> cython.p_void:
    """Return a pointer to the data of a contiguous array, which the caller must keep alive.

    Creating a typed memoryview instead takes longer than labelling a small grid.
    """
    view = cython.declare(Buffer)
    PyObject_GetBuffer(array, cython.address(view), PyBUF_ANY_CONTIGUOUS)
    pointer = view.buf
    PyBuffer_Release(cython.address(view))
    return pointer


@cython.cfunc
@cython.exceptval(check=True)
def get_optional_address(array: object) -> cython.p_void:
    return cython.NULL if array is None else get_address(array)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def grow_array(
    items: cython.p_void, capacity: cython.pointer[Index], min_capacity: Index, item_size: Index
) -> cython.int:
    """Reallocate a dynamic array to 1.5 times `min_capacity`. `items` is the address of its data pointer."""
    items_pointer = cython.cast(cython.pp_void, items)
    new_capacity = min_capacity + min_capacity // 2 + 8
    reallocated = realloc(items_pointer[0], new_capacity * item_size)
    if not reallocated:
        with cython.gil:
            raise MemoryError
    items_pointer[0], capacity[0] = reallocated, new_capacity
    return 0
