"""Runs the watershed kernels: steepest descent to basins, Kruskal's algorithm over their saddles, and hill climbing.

Each pass over the cells is divided into batches that run in parallel. Only the saddles are sorted.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gridwave.core.arrays import Array, allocate_page_aligned
from gridwave.core.neighbours import Offsets, get_full_offsets
from gridwave.core.threads import get_thread_count, map_strips, run_parallel
from gridwave.kernels import flooding as kernels
from gridwave.kernels.flooding import FIRST_UNMARKED_BASIN
from gridwave.kernels.regions import find_marker_ranges
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions, LabelOrder

BATCH_CELL_COUNT = 2**15
BATCH_SPAN_COUNT = 2**11
MARKER_BASIN = FIRST_UNMARKED_BASIN - 1


def flood_from_markers(
    heights: Array, labels: Array, mask: Array, options: LabelingOptions, workers: int | None
) -> Array:
    """Return a marker-controlled watershed of the float `heights` inside `mask`, from the int32 `labels`.

    All arrays are row-major.
    """
    labels, mask = _fill_uncontested_components(labels, mask, options, workers)
    priorities = allocate_page_aligned(np.empty, heights.shape, np.dtype(f"u{heights.itemsize}"))
    map_strips(partial(kernels.encode_heights, heights, mask, priorities), heights.size, heights.itemsize, workers)
    watershed = _Watershed(priorities, labels, None, options, workers, max_offsets=options.offsets)
    if len(watershed.roots):
        watershed.map_spans(kernels.mark_marker_basins)
        watershed.assign_basins()
        watershed.fill_basins(_sort_saddles(watershed.find_saddles(options.offsets)))
    watershed.propagate_labels()
    return labels


def _fill_uncontested_components(
    labels: Array, mask: Array, options: LabelingOptions, workers: int | None
) -> tuple[Array, Array]:
    """Fill each component of `mask` that has only one label. Return new labels, and the mask of those with several."""
    binary_options = options.with_mode(LabelingMode.BINARY).with_background(0)
    components = InMemoryComponents(mask, binary_options, workers, order=LabelOrder.ANY)
    label_ranges = np.full((components.count, 2), (np.iinfo(np.int32).max, np.iinfo(np.int32).min), np.int32)
    find_marker_ranges(components.block.runs, labels, label_ranges)
    min_labels, max_labels = label_ranges.T
    is_contested = min_labels < max_labels
    if is_contested.all():
        return labels.copy(), mask
    labels = components.block.replace_values(labels, min_labels == max_labels, min_labels.copy())
    return labels, components.write_mapped_labels(is_contested.view(np.uint8))


def flood_from_peaks(
    distances: Array,
    classes: Array | None,
    options: LabelingOptions,
    workers: int | None,
    *,
    min_depth: float,
    min_depth_fraction: float,
) -> Array:
    """Return int32 labels of a watershed from the maxima that are at least `min_depth` deep.

    A maximum must also be as deep as `min_depth_fraction` times the largest distance in its connected component.
    The float32 `distances` are 0 in the background, and are overwritten. Cells of different `classes` are not adjacent.
    All arrays are row-major.
    """
    labels = allocate_page_aligned(np.zeros, distances.shape, np.dtype(np.int32))
    full_offsets = get_full_offsets(distances.ndim)
    # Positive floats have the same order as their bit patterns.
    watershed = _Watershed(distances.view(np.uint32), labels, classes, options, workers, max_offsets=full_offsets)
    watershed.assign_basins()
    saddles = _sort_saddles(watershed.find_saddles(options.offsets))
    # Maxima are defined by the full neighbourhood, under which the basins are still connected.
    other_saddles = watershed.find_saddles(tuple(sorted(set(full_offsets) - set(options.offsets))))
    saddle_priorities, _, _ = watershed.merge_basins(_sort_saddles(np.concatenate([saddles, other_saddles])))
    saddle_heights = saddle_priorities[FIRST_UNMARKED_BASIN:].astype(np.uint32).view(np.float32)
    highest_peaks = watershed.merge_basins(saddles)[2][FIRST_UNMARKED_BASIN:] - FIRST_UNMARKED_BASIN
    peak_heights = distances.take(watershed.roots).astype(np.float64)
    # A peak's depth is its dynamics (Grimaud, 1992). The highest peak of all that touch has no saddle.
    with np.errstate(invalid="ignore"):  # distances are infinite in a grid without background
        depths = peak_heights - saddle_heights
        is_deep = (depths >= min_depth) & (depths > 0) & ~(depths < min_depth_fraction * peak_heights[highest_peaks])
    is_marker = is_deep | (saddle_heights == 0)
    # A component with one marker needs no watershed. It has none if its peak lies in a diagonal neighbour.
    is_contested = np.bincount(highest_peaks[is_marker], minlength=len(is_marker))[highest_peaks] > 1
    basin_labels = np.where(is_contested, 0, -1 - highest_peaks.view(np.int32))
    watershed.map_spans(kernels.write_basin_labels, np.pad(basin_labels, (FIRST_UNMARKED_BASIN, 0)))
    marker_indices = np.flatnonzero(is_marker & is_contested)
    labels.put(watershed.roots[marker_indices], np.arange(1, len(marker_indices) + 1))
    watershed.fill_basins(saddles, marker_indices)
    watershed.propagate_labels()
    return labels


def _sort_saddles(saddles: Array) -> Array:
    """Sort `saddles` by priority, as `merge_basins` and `fill_basins` require."""
    return saddles.take(saddles[:, 1].argsort(), axis=0)


class _Watershed:
    """The arrays of one watershed, and its steps.

    Attributes:
        roots: The first cell of each basin without a marker, in increasing order.
    """

    def __init__(
        self,
        priorities: Array,
        labels: Array,
        classes: Array | None,
        options: LabelingOptions,
        workers: int | None,
        *,
        max_offsets: Offsets,
    ) -> None:
        """Find the forest of steepest descent. `max_offsets` must include those of every later step."""
        self._priorities, self._labels, self._classes, self._wrap = priorities, labels, classes, options.wrap
        self._parents, self._basins = allocate_page_aligned(np.zeros, (2, labels.size), np.dtype(np.uint32))
        self._thread_count = get_thread_count(workers)
        self._image = self._create_image(options.offsets)
        row_count, batch_row_count = labels.size // labels.shape[-1], BATCH_CELL_COUNT // labels.shape[-1] + 1
        row_ranges = [(row, min(row + batch_row_count, row_count)) for row in range(0, row_count, batch_row_count)]
        list_spans = partial(kernels.list_spans, self._create_image(max_offsets))
        self._spans = np.concatenate(run_parallel(list_spans, row_ranges, self._thread_count))
        self.roots = np.concatenate(self.map_spans(partial(kernels.build_forest, uses_plateau_distances=False)))

    def _create_image(self, offsets: Offsets) -> kernels.WatershedImage:
        """Return the kernels' view of the arrays, with the neighbourhood `offsets`."""
        return kernels.WatershedImage(
            self._wrap,
            np.array(offsets, np.intp).reshape(-1, self._labels.ndim),
            priorities=self._priorities,
            classes=self._classes,
            labels=self._labels,
            parents=self._parents,
            basins=self._basins,
        )

    def _map_batches[Result](self, function: Callable[[Array], Result], rows: Array, batch_size: int) -> list[Result]:
        """Return the results of `function` for consecutive batches of `rows`, of which there is at least one."""
        batches = [(rows[start : start + batch_size],) for start in range(0, max(len(rows), 1), batch_size)]
        return run_parallel(function, batches, self._thread_count)

    def map_spans[Result](self, kernel: Callable[..., Result], *arguments: object) -> list[Result]:
        """Return `kernel(image, *arguments, spans)` for each batch of spans."""
        return self._map_batches(partial(kernel, self._image, *arguments), self._spans, BATCH_SPAN_COUNT)

    def assign_basins(self) -> None:
        """Give each cell the basin of its root."""
        self._basins[self.roots] = np.arange(len(self.roots)) + FIRST_UNMARKED_BASIN
        self.map_spans(kernels.copy_from_roots, self._basins)

    def find_saddles(self, offsets: Offsets) -> Array:
        """Return the saddles between the basins that are adjacent under `offsets`."""
        find_saddles = partial(kernels.find_saddles, self._create_image(offsets))
        return np.concatenate(self._map_batches(find_saddles, self._spans, BATCH_SPAN_COUNT))

    def merge_basins(self, saddles: Array, marker_indices: Array | None = None) -> tuple[Array, Array, Array]:
        """Return the result of `kernels.merge_basins`, with markers at the roots `marker_indices`."""
        root_priorities = np.zeros(FIRST_UNMARKED_BASIN + len(self.roots), np.uint64)
        root_priorities[FIRST_UNMARKED_BASIN:] = self._priorities.take(self.roots)
        forest = np.arange(len(root_priorities))
        if marker_indices is not None:
            forest[FIRST_UNMARKED_BASIN + marker_indices] = MARKER_BASIN
        return kernels.merge_basins(root_priorities, saddles, forest)

    def fill_basins(self, saddles: Array, marker_indices: Array | None = None) -> None:
        """Fill each basin without a marker, up to the level at which it connects to one."""
        self._spans = np.concatenate(self.map_spans(kernels.fill_basins, self.merge_basins(saddles, marker_indices)[1]))

    def propagate_labels(self) -> None:
        """Label each cell by hill climbing. Every basin without a marker must have been filled."""
        queue = np.concatenate([*self.map_spans(kernels.find_plateau_cells), np.zeros(1, np.uint32)])
        find_entries = partial(kernels.find_plateau_entries, self._image)
        entries = np.concatenate(self._map_batches(find_entries, queue[:-1], BATCH_CELL_COUNT))
        queue[: len(entries)] = entries
        kernels.search_plateaus(self._image, queue, len(entries))
        self.map_spans(partial(kernels.build_forest, uses_plateau_distances=True))
        self.map_spans(kernels.copy_from_roots, self._labels)
        corrections = np.concatenate(self.map_spans(kernels.find_label_corrections))
        kernels.apply_label_corrections(self._image, np.sort(corrections))
