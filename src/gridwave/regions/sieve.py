"""The sieve filter: merges small components into their largest neighbours, as GDAL does."""

from itertools import product

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.neighbours import Offset
from gridwave.kernels.regions import find_largest_neighbours
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.statistics import CELL_COUNT, VALUE, VALUE_REQUEST

MAX_CELL_COUNT = 2**62  # exceeds any component, and fits the kernel's int64


def sieve_components(cells: Array, options: LabelingOptions, min_cells: int, *, workers: int | None = None) -> Array:
    """Return a copy of `cells` in which components of fewer than `min_cells` cells have a larger neighbour's value."""
    if not cells.size:
        return cells.copy()
    min_cells = min(min_cells, MAX_CELL_COUNT)
    if not cells.flags.c_contiguous:  # ties go to the first neighbour in row-major order
        cells = cells.copy()
    components = InMemoryComponents(cells, options, workers, VALUE_REQUEST)
    cell_counts = components.statistics[CELL_COUNT]
    is_small = cell_counts < min_cells
    neighbours = _find_merge_targets(components.block, options, cell_counts, min_cells)
    targets = np.where(is_small & (neighbours >= 0), neighbours, np.arange(components.count))
    # Pointer jumping: each iteration doubles the chain length, so a chain that remains unresolved is a cycle.
    unresolved = np.flatnonzero(is_small[targets])
    for _ in range(len(unresolved).bit_length() + 1):
        targets[unresolved] = targets[targets[unresolved]]
        unresolved = unresolved[is_small[targets[unresolved]]]
    return components.replace_values(is_small & ~is_small[targets], components.statistics[VALUE][targets])


def _find_merge_targets(block: LabeledBlock, options: LabelingOptions, cell_counts: Array, min_cells: int) -> Array:
    """Return the label - 1 of each small component's largest neighbour, and -1 for all other components."""
    layout = block.layout
    wrap = [options.wrap[axis] for axis in layout.axes]
    # Padding a periodic axis by its own length makes each wrapped step a constant index distance too.
    padded_shape = [
        2 * length if is_periodic else length + 1 for length, is_periodic in zip(layout.shape, wrap, strict=True)
    ]
    segments, strides = block.encode_segments(padded_shape)
    offsets = layout.project_offsets(options.offsets, options.wrap)
    backward_offsets = {offset for offset in offsets if offset < (0,) * len(offset)}
    index_distances, priorities = [], []
    for priority, offset in enumerate(sorted(backward_offsets, key=_get_scan_order)):
        steps_per_axis = (
            {step, step - step * length} if is_periodic else {step}
            for step, length, is_periodic in zip(offset, layout.shape, wrap, strict=True)
        )
        for steps in product(*steps_per_axis):
            index_distances.append(-int(np.dot(steps, strides)))
            priorities.append(priority)
    labels = np.zeros(len(cell_counts), np.uint32)
    find_largest_neighbours(
        segments, np.array(index_distances, np.int64), np.array(priorities, np.int64), cell_counts, min_cells, labels
    )
    return labels.astype(np.int64) - 1


def _get_scan_order(offset: Offset) -> tuple[Offset, int, int]:
    """Return a sort key for GDAL's order of neighbours: up, upper left, upper right, left."""
    return offset[:-1], abs(offset[-1]), offset[-1]
