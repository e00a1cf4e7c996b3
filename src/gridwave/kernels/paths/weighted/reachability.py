"""Weakly connected components of a maze under its moves and links, by flood fill with an explicit stack."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices, RunArray
from cython.cimports.libc.stdint import int32_t
from numpy import empty

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.common.neighbourhood import get_neighbour_steps
from gridwave.kernels.paths.weighted.links import LinkTable, find_links
from gridwave.kernels.paths.weighted.move_table import MoveTable, is_corner_rule_met

LabelArray = cython.typedef(cython.pointer[int32_t])


def label_regions(table: MoveTable, out: object) -> None:
    """Label each open cell with the lowest cell index in its component. `out` must be filled with -1."""
    stack_array, scratch = empty(table.size, "u4"), empty(table.offset_count, "intp")
    stack, step_buffer = cython.cast(RunArray, get_address(stack_array)), cython.cast(Indices, get_address(scratch))
    labels = cython.cast(LabelArray, get_address(out))
    seed: Index
    move: Index
    with cython.nogil:
        for seed in range(table.size):
            stack_size: Index = table.is_open[seed] and labels[seed] < 0
            if stack_size:
                labels[seed] = stack[0] = seed
            while stack_size:
                stack_size -= 1
                cell: Index = stack[stack_size]
                if table.forward_links is not None:
                    stack_size += _label_link_targets(table, table.forward_links, cell, labels, stack + stack_size)
                    stack_size += _label_link_targets(table, table.backward_links, cell, labels, stack + stack_size)
                steps = get_neighbour_steps(table, cell, step_buffer)
                for move in range(table.move_count):
                    successor = cell + steps[move]
                    if (
                        labels[successor] < 0
                        and table.is_open[successor]
                        and is_corner_rule_met(table, cell, move, steps)
                    ):
                        labels[successor], stack[stack_size], stack_size = seed, successor, stack_size + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _label_link_targets(table: MoveTable, links: LinkTable, cell: Index, labels: LabelArray, out: RunArray) -> Index:
    """Give the label of `cell` to the unlabelled open targets of its links. Write them to `out`; return their count."""
    link_range = find_links(links, cell)
    count: Index = 0
    link: Index
    for link in range(link_range.first, link_range.stop):
        target = links.targets[link]
        if labels[target] < 0 and table.is_open[target]:
            labels[target], out[count], count = labels[cell], target, count + 1
    return count
