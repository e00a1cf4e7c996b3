"""Weighted union-find over the components of separately labelled chunks, with periodic boundaries.

`wrap_counts[component]` holds, for each periodic axis, the component's displacement from its parent in grid lengths.
A cycle with a nonzero total displacement means that the region winds around that axis, as in the wrapping test for
percolation clusters (Newman and Ziff, 2001).
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Bytes, Index, Int64s, PerAxis

from gridwave.kernels.common.memory import get_address


def merge_chunk_components(
    pairs: object,
    pair_count: Index,
    periodic_axis_count: Index,
    component_count: Index,
    parents: object,
    wrap_counts: object,
    winding_flags: object,
) -> None:
    """Merge the components in `pairs`, whose rows are (first, second, wrap count along each periodic axis).

    On return, each component's parent is the lowest component of its region. That root's row of `winding_flags` tells
    which axes the region winds around.
    """
    pair, parent = cython.cast(Int64s, get_address(pairs)), cython.cast(Int64s, get_address(parents))
    wrap_count, is_winding = (
        cython.cast(Int64s, get_address(wrap_counts)),
        cython.cast(Bytes, get_address(winding_flags)),
    )
    displacement = cython.declare(PerAxis)
    axis: Index
    component: Index
    with cython.nogil:
        for _ in range(pair_count):
            for axis in range(periodic_axis_count):
                displacement[axis] = pair[2 + axis]
            first_root = _find_root_with_displacement(parent, wrap_count, periodic_axis_count, pair[0], displacement, 1)
            second_root = _find_root_with_displacement(
                parent, wrap_count, periodic_axis_count, pair[1], displacement, -1
            )
            min_root, max_root = min(first_root, second_root), max(first_root, second_root)
            parent[max_root] = min_root
            for axis in range(periodic_axis_count):
                if min_root == max_root:
                    is_winding[min_root * periodic_axis_count + axis] |= displacement[axis] != 0
                else:
                    wrap_count[max_root * periodic_axis_count + axis] = (
                        displacement[axis] if max_root == second_root else -displacement[axis]
                    )
                    is_winding[min_root * periodic_axis_count + axis] |= is_winding[
                        max_root * periodic_axis_count + axis
                    ]
            pair += 2 + periodic_axis_count
        for component in range(component_count):
            _link_to_grandparent(parent, wrap_count, periodic_axis_count, component)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link_to_grandparent(
    parent: Int64s, wrap_count: Int64s, periodic_axis_count: Index, component: Index
) -> cython.void:
    """Link `component` to its grandparent and update its wrap counts. A root is its own parent, with counts of 0."""
    axis: Index
    for axis in range(periodic_axis_count):
        wrap_count[component * periodic_axis_count + axis] += wrap_count[parent[component] * periodic_axis_count + axis]
    parent[component] = parent[parent[component]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_root_with_displacement(
    parent: Int64s,
    wrap_count: Int64s,
    periodic_axis_count: Index,
    component: Index,
    displacement: cython.pointer[Index],
    sign: Index,
) -> Index:
    """Return the root of `component`, and add `sign` times its wrap counts from that root to `displacement`."""
    axis: Index
    while parent[component] != component:
        _link_to_grandparent(parent, wrap_count, periodic_axis_count, component)
        for axis in range(periodic_axis_count):
            displacement[axis] += sign * wrap_count[component * periodic_axis_count + axis]
        component = parent[component]
    return component
