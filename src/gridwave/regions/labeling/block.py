"""Run-based connected-component labeling of one in-memory array without periodic boundaries."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
lazy from numpy.typing import DTypeLike

from gridwave.core.arrays import Array, compute_row_major_strides
from gridwave.core.errors import GridError
from gridwave.core.threads import BLOCK_CELL_COUNT, get_thread_count, run_parallel, split_into_strips
from gridwave.kernels import regions as kernels
from gridwave.kernels.regions import RunTable
from gridwave.regions.labeling.layout import prepare_kernel_input
from gridwave.regions.labeling.options import LabelingOptions
lazy from gridwave.regions.labeling.reductions import allocate_statistics, merge_statistic
lazy from gridwave.regions.labeling.statistics import StatisticKey, Statistics
lazy from gridwave.regions.labeling.transpose import copy_across_layouts

MAX_RUN_COUNT = 2**32 - 8  # run labels are uint32

# Dispatching to a thread takes up to 100 µs, which is the time to process this many bytes or runs.
MIN_BYTES_PER_THREAD = 2**20
MIN_RUNS_PER_THREAD = 20_000
TYPICAL_CELLS_PER_RUN = 8

# Several strips per thread balance the load, provided that their seams remain a small part of the work.
MAX_STRIPS_PER_THREAD = 4
MIN_CELLS_PER_EXTRA_STRIP = 2**19
MIN_STRIP_TO_SEAM_RATIO = 32

# Threads accumulate statistics only if the components that several strips share are this small a part of the work.
MIN_WORK_TO_SHARED_RATIO = 4

# Label values up to this multiple of the run count index a table of one byte each. Larger ones are hashed.
DIRECT_ADDRESS_SLOTS_PER_RUN = 4

# From this size the allocator maps new pages, which are already zero.
MIN_ZERO_PAGE_BYTES = 2**25

# Unused entries between the ranges that threads write, to prevent false sharing.
CACHE_LINE_PADDING = 16

_INT32 = np.dtype(np.int32)


class LabeledBlock:
    """The components of a non-empty array, as runs in a union-find forest.

    The constructor sets `count`. Every method that reads labels needs `assign_labels` first.
    """

    __slots__ = (
        "_copy_source",
        "cells",
        "count",
        "has_value_labels",
        "layout",
        "max_threads",
        "run_count",
        "runs",
        "strips",
    )

    def __init__(self, grid: Array, options: LabelingOptions, workers: int | None) -> None:
        cells, layout = prepare_kernel_input(grid, options)
        self.cells, self.layout = cells, layout
        self._copy_source = grid if cells is not grid and cells.dtype == grid.dtype else None
        if layout.permutation:
            cells = layout.transpose(cells)
        self.runs = runs = RunTable(
            cells,
            layout.shape,
            layout.type_code,
            by_value=layout.compares_values,
            has_links=layout.link_count > 0,
            is_dilated=layout.is_dilated,
        )
        size = runs.size
        is_small = size < TYPICAL_CELLS_PER_RUN * MIN_RUNS_PER_THREAD
        self.max_threads = 1 if workers is None and is_small else get_thread_count(workers)
        if self.max_threads == 1:
            self.strips = [(0, size)]
            run_count = runs.encode_strip(
                layout.background,
                0,
                size,
                inverts_mask=options.labels_holes,
                connects_last_axis=layout.connects_last_axis,
            )
            self._allocate_run_labels(run_count)
            self.count = run_count - kernels.merge_within_strip(runs, layout.link_table, 0, 0, size)
        else:
            self._merge_runs_in_parallel(labels_holes=options.labels_holes)
        self.has_value_labels = options.labels_distinct_values
        if self.has_value_labels:
            self._label_runs_by_value(cells)

    def _label_runs_by_value(self, cells: Array) -> None:
        """Number the distinct values of the row-major `cells` from 1, in ascending order."""
        if cells.dtype.kind in "iu" and self.layout.background == bytes(cells.itemsize):
            # A negative value exceeds this capacity when it is read as unsigned.
            capacity = min(DIRECT_ADDRESS_SLOTS_PER_RUN * self.run_count, np.iinfo(cells.dtype).max, MAX_RUN_COUNT) + 1
            is_used = np.zeros(capacity, bool)
            copy_strip = partial(kernels.copy_values_to_labels, self.runs, is_used)
            max_value = max(run_parallel(copy_strip, self.strips, self.choose_thread_count(run_count=self.run_count)))
            if max_value < capacity:
                is_used = is_used[1 : max_value + 1]
                self.count = int(np.count_nonzero(is_used))
                if self.count < max_value:
                    self.relabel(np.cumsum(is_used, dtype=np.uint32))
                return
        values = cells.reshape(-1)[kernels.label_runs_by_value(self.runs)]
        distinct_values, ranks = np.unique(values, return_inverse=True)
        self.count = len(distinct_values)
        self.relabel(ranks + 1)

    def _merge_runs_in_parallel(self, *, labels_holes: bool) -> None:
        """Encode and merge the runs of each strip on threads, then merge across the seams between strips."""
        runs, layout, size = self.runs, self.layout, self.runs.size
        min_strip_size = max(MIN_STRIP_TO_SEAM_RATIO * layout.max_neighbour_distance, MIN_CELLS_PER_EXTRA_STRIP)
        strips_per_thread = max(1, min(MAX_STRIPS_PER_THREAD, size // (self.max_threads * min_strip_size)))
        self.strips = split_into_strips(size, self.max_threads * strips_per_thread)
        encode_strip = partial(
            runs.encode_strip,
            layout.background,
            inverts_mask=labels_holes,
            connects_last_axis=layout.connects_last_axis,
        )
        byte_count = 2 * self.cells.nbytes if layout.compares_values else self.cells.nbytes
        run_counts = run_parallel(encode_strip, self.strips, self.choose_thread_count(byte_count=byte_count))
        self._allocate_run_labels(sum(run_counts))
        run_offsets = accumulate(run_counts[:-1], initial=0)
        merge_counts = run_parallel(
            partial(kernels.merge_within_strip, runs, layout.link_table),
            [(run_offset, *strip) for run_offset, strip in zip(run_offsets, self.strips, strict=True)],
            self.choose_thread_count(byte_count=size * layout.link_count // 2, run_count=self.run_count),
        )
        merge_counts += [kernels.merge_across_strips(runs, layout.link_table, *strip) for strip in self.strips[1:]]
        self.count = self.run_count - sum(merge_counts)

    def _allocate_run_labels(self, run_count: int) -> None:
        if run_count > MAX_RUN_COUNT:
            raise GridError(
                f"the grid has {run_count:,} runs of cells, which exceeds the limit of {MAX_RUN_COUNT:,} for one "
                "array. Pass it as a chunked Dask array."
            )
        self.run_count = run_count
        self.runs.allocate_labels(run_count)

    def choose_thread_count(self, *, byte_count: int = 0, run_count: int = 0) -> int:
        """Return the number of threads for work that costs as much as labeling that many bytes and runs."""
        return max(1, min(self.max_threads, byte_count // MIN_BYTES_PER_THREAD + run_count // MIN_RUNS_PER_THREAD))

    def assign_labels(self, *, is_row_major: bool = True) -> None:
        """Number the components from 1 by their first cells, in row-major order or else in memory order."""
        if self.has_value_labels:
            return
        self.runs.resolve_labels(self.count)
        if is_row_major and self.count > 1 and self.layout.permutation is not None:
            ranks = np.empty(self.count, np.uint32)
            kernels.rank_keys(self._find_first_indices(), self.count, self.runs.size, ranks)
            self.relabel(ranks)

    def _find_first_indices(self) -> Array:
        """Return the row-major index of each component's first cell. Padding may follow."""
        scan_strip = partial(kernels.find_min_keys, self.runs, self.layout.row_major_strides, self.count)
        # Each thread stores an index per component, which is worthwhile only if runs far outnumber components.
        thread_count = min(self.choose_thread_count(run_count=self.run_count), self.run_count // (2 * self.count))
        if thread_count <= 1:
            indices = np.empty(self.count, np.int64)
            scan_strip(indices, 0, self.runs.size)
            return indices
        strips = split_into_strips(self.runs.size, thread_count)
        indices = np.empty((len(strips), self.count + CACHE_LINE_PADDING), np.int64)
        run_parallel(scan_strip, [(row, *strip) for row, strip in zip(indices, strips, strict=True)], thread_count)
        return np.asarray(indices.min(axis=0))

    def relabel(self, new_labels: Array) -> None:
        """Replace each label `k` with `new_labels[k - 1]`."""
        relabel_strip = partial(self.runs.relabel_strip, np.ascontiguousarray(new_labels, np.uint32))
        run_parallel(relabel_strip, self.strips, self.choose_thread_count(run_count=self.run_count // 8))

    def write_labels(self, dtype: np.dtype = _INT32, out: Array | None = None) -> Array:
        """Return the label image, in `out` or in a new array of `dtype` with the block's memory order."""
        cells = self.cells
        if out is None and (size := cells.size) < BLOCK_CELL_COUNT and not self.layout.permutation:
            out = np.empty(cells.shape, dtype)  # the general case below, without its per-call overhead
            kernels.write_labels(self.runs, out, dtype.itemsize, 0, size, is_zeroed=False)
            return out
        if out is not None and not self._has_kernel_layout(out):
            np.copyto(out, self.write_labels(out.dtype.newbyteorder("=")))
            return out
        byte_count = cells.size * dtype.itemsize
        is_zeroed = out is None and byte_count >= MIN_ZERO_PAGE_BYTES
        if out is None:
            out = self.layout.allocate(np.zeros if is_zeroed else np.empty, dtype)
        target = self.layout.transpose(out)
        if self.max_threads == 1:
            kernels.write_labels(self.runs, target, out.itemsize, 0, cells.size, is_zeroed=is_zeroed)
        else:
            write_strip = partial(kernels.write_labels, self.runs, target, out.itemsize, is_zeroed=is_zeroed)
            thread_count = self.choose_thread_count(byte_count=byte_count // 2, run_count=self.run_count // 4)
            run_parallel(write_strip, self.strips, thread_count)
        return out

    def _has_kernel_layout(self, array: Array) -> bool:
        return self.layout.transpose(array).flags.c_contiguous and array.flags.aligned and array.dtype.isnative

    def to_kernel_layout(self, array: Array, dtype: DTypeLike) -> Array:
        """Return an array of the block's shape in `dtype`, contiguous and transposed to the block's memory order."""
        if array.dtype == dtype and self._has_kernel_layout(array):
            return self.layout.transpose(array)
        converted = self.layout.transpose(self.layout.allocate(np.empty, dtype))
        thread_count = self.choose_thread_count(byte_count=converted.nbytes)
        copy_across_layouts(self.layout.transpose(array), converted, thread_count)
        return converted

    def find_face_components(self, axis: int, side: int) -> Array:
        """Return whether each component touches the start (`side` -1) or the end (`side` 1) of `axis`."""
        if axis not in self.layout.axes:  # its length is 1
            return np.ones(self.count, bool)
        touches_face = np.zeros(self.count + 1, bool)
        kernels.mark_border_regions(self.runs, self.layout.axes.index(axis), side, touches_face)
        return touches_face[1:]

    def lookup_labels(self, coordinates: Iterable[Array]) -> Array:
        """Return the labels at `coordinates`, which has one array per axis. The arrays are broadcast."""
        strides = (stride // self.cells.itemsize for stride in self.cells.strides)
        indices = np.ascontiguousarray(sum(map(np.multiply, coordinates, strides)), np.int64)
        labels = np.empty(indices.shape, np.uint32)
        kernels.lookup_labels(self.runs, indices, indices.size, labels)
        return labels

    def encode_segments(self, padded_shape: Sequence[int] | None = None) -> tuple[kernels.Segments, tuple[int, ...]]:
        """Return the run-length encoded labels and the strides of `padded_shape`, by default the shape plus 1."""
        if padded_shape is None:
            padded_shape = [length + 1 for length in self.layout.shape]
        strides = compute_row_major_strides(tuple(padded_shape))
        return kernels.Segments(self.runs, strides), strides

    def replace_values(self, grid: Array, is_selected: Array, values: Array) -> Array:
        """Return a copy of `grid` in which component `k` has `values[k - 1]` if `is_selected[k - 1]`."""
        has_selection = is_selected.any()
        if grid is self._copy_source:
            grid = out = self.cells  # the block owns this copy, and can modify it
        else:
            out = self.layout.allocate(np.empty, grid.dtype)
            can_kernel_copy = has_selection and self.layout.transpose(grid).flags.c_contiguous
            if not can_kernel_copy:
                np.copyto(out, grid)
                grid = out
        if not has_selection:
            return out
        fill_strip = partial(
            kernels.fill_selected_regions,
            self.runs,
            self.layout.transpose(grid),
            np.ascontiguousarray(is_selected),
            np.ascontiguousarray(values, grid.dtype),
            grid.itemsize,
            self.layout.transpose(out),
        )
        run_parallel(
            fill_strip, self.strips, self.choose_thread_count(byte_count=grid.nbytes, run_count=self.run_count)
        )
        return out

    def accumulate_statistics(
        self, keys: Sequence[StatisticKey], accumulate_strip: Callable[..., None], cost_per_run: int
    ) -> Statistics:
        """Return the statistics of `keys`, from a kernel `accumulate_strip(statistics, label_remap, start, stop)`."""
        thread_count = self.choose_thread_count(
            byte_count=self.cells.size // 2, run_count=self.run_count * cost_per_run // 4
        )
        if self.has_value_labels and thread_count > 1:
            shared_count = len(self._find_shared_labels(self.runs.size // 2))
            thread_count = min(thread_count, self.run_count // (MIN_WORK_TO_SHARED_RATIO * shared_count + 1))
        else:
            min_strip_size = MIN_WORK_TO_SHARED_RATIO * self.layout.max_neighbour_distance
            thread_count = min(thread_count, self.runs.size // min_strip_size)
        if thread_count > 1:
            return self._accumulate_in_parallel(keys, accumulate_strip, thread_count)
        statistics = allocate_statistics(keys, self.count, thread_count=1)
        accumulate_strip(statistics, None, 0, self.runs.size)
        return statistics

    def _accumulate_in_parallel(
        self, keys: Sequence[StatisticKey], accumulate_strip: Callable[..., None], thread_count: int
    ) -> Statistics:
        """Give each strip scratch entries for the components that it shares with earlier strips, then merge those."""
        strips = split_into_strips(self.runs.size, thread_count)
        shared_labels = [self._find_shared_labels(start) for start, _ in strips[1:]]
        *scratch_offsets, entry_count = accumulate(
            (len(labels) + CACHE_LINE_PADDING for labels in shared_labels), initial=self.count + CACHE_LINE_PADDING
        )
        byte_count = np.dtype(np.int64).itemsize * entry_count * len(keys)
        statistics = allocate_statistics(keys, entry_count, self.choose_thread_count(byte_count=byte_count))
        label_remaps: list[Array | None] = [None]
        for labels, offset in zip(shared_labels, scratch_offsets, strict=True):
            label_remap = np.zeros(self.count + 1, np.uint32)
            label_remap[labels] = np.arange(len(labels)) + offset + 1
            label_remaps.append(label_remap)
        tasks = [(statistics, remap, *strip) for remap, strip in zip(label_remaps, strips, strict=True)]
        run_parallel(accumulate_strip, tasks, thread_count)
        for labels, offset in zip(shared_labels, scratch_offsets, strict=True):
            for key in keys:
                merge_statistic(statistics, key, labels - 1, statistics[key][offset : offset + len(labels)].copy())
        return {key: column[: self.count] for key, column in statistics.items()}

    def _find_shared_labels(self, start: int) -> Array:
        """Return the distinct labels that may occur both before the flat index `start` and after it."""
        if self.has_value_labels:  # the range is short if labels ascend in memory order, as labeling tools assign them
            max_label_before = int(self.runs.get_labels_in_range(0, start).max(initial=0))
            min_label_after = int(self.runs.get_labels_in_range(start, self.runs.size).min(initial=self.count + 1))
            return np.arange(min_label_after, max_label_before + 1)
        is_shared = np.zeros(self.count + 1, bool)  # faster than numpy.unique
        is_shared[self.runs.get_labels_in_range(start, start + self.layout.max_neighbour_distance)] = True
        return np.flatnonzero(is_shared)
