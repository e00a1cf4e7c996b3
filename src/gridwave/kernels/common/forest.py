"""Forests that are stored as an array of parents, in which a root is its own parent."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Run, RunArray


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_root(parents: RunArray, node: Run) -> Run:
    """Return the root of the tree that contains `node`, halving the path to it."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
