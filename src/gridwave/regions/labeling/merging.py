"""Merges the parts of components across seams, together with their statistics.

A part is a component of one chunk. Parts are indexed from 0, through the chunks in order.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, ravel_coordinates
from gridwave.kernels.regions import merge_chunk_components
from gridwave.regions.labeling.accumulation import merge_enclosing_values
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions
from gridwave.regions.labeling.reductions import Shifts, merge_statistic, reduce_statistics
from gridwave.regions.labeling.seams import ChunkBoundary, ChunkIndex, Contacts, Seam
from gridwave.regions.labeling.statistics import (
    COUNT_ONLY_REQUEST,
    FIRST_INDEX,
    MIN_ENCLOSING_VALUE,
    VALUE,
    Statistic,
    StatisticGroup,
    Statistics,
    StatisticsRequest,
)


class ChunkSummary(NamedTuple):
    """The result of labeling one chunk."""

    origin: tuple[int, ...]
    shape: tuple[int, ...]
    part_count: int
    statistics: Statistics  # in the chunk's local coordinates
    contacts: Contacts  # between its parts
    checksum: int | None = None  # of its cells, if a second pass will read them


class ComponentMerger:
    """The components of a whole grid, from a union-find over the parts of all chunks."""

    def __init__(
        self,
        shape: tuple[int, ...],
        options: LabelingOptions,
        chunks: dict[ChunkIndex, ChunkSummary],
        seams: Iterable[tuple[ChunkIndex, ChunkBoundary, Seam]],
    ) -> None:
        self._shape, self._options, self.chunks = shape, options, chunks
        self._periodic_axes = [axis for axis, is_periodic in enumerate(options.wrap) if is_periodic]
        part_offsets = list(accumulate((chunk.part_count for chunk in chunks.values()), initial=0))
        part_count, periodic_axis_count = part_offsets[-1], len(self._periodic_axes)
        self.part_slices = {index: slice(*bounds) for index, bounds in zip(chunks, pairwise(part_offsets), strict=True)}
        self._seams: list[tuple[Array, Seam]] = []
        # Each edge is a row of two part indices, followed by the wrap counts between them.
        edge_arrays = [np.empty((0, 2 + periodic_axis_count), np.int64)]
        for index, boundary, seam in seams:
            # A local label plus the label offset of its chunk is a part index.
            label_offsets = np.array([self.part_slices[side].start - 1 for side in (index, boundary.neighbour)])
            self._seams.append((label_offsets, seam))
            wrap_counts = np.full((len(seam.label_pairs), periodic_axis_count), boundary.wrap_counts, np.int64)
            edge_arrays.append(np.hstack([seam.label_pairs + label_offsets, wrap_counts]))
        edges = np.concatenate(edge_arrays)
        del edge_arrays
        self._roots = np.arange(part_count, dtype=np.int64)
        self._wrap_counts = np.zeros((part_count, periodic_axis_count), np.int64)
        self._wraps_around = np.zeros(self._wrap_counts.shape, bool)
        merge_chunk_components(
            edges, len(edges), periodic_axis_count, part_count, self._roots, self._wrap_counts, self._wraps_around
        )
        self.count = int(np.count_nonzero(self._roots == np.arange(part_count)))

    def label_parts_by_root(self) -> Array:
        """Return each part's label without reading statistics. The order is row-major only for a single chunk."""
        labels: Array = np.cumsum(self._roots == np.arange(len(self._roots)), dtype=np.uint32)[self._roots]
        return labels

    def merge_statistics(self) -> Statistics:
        """Return the statistics in unwrapped coordinates, and set `component_indices`: each part's label - 1."""
        root_statistics = self._order_components()
        statistics = reduce_statistics(self.count, self._iterate_batches(excluded=root_statistics)) | root_statistics
        if self._options.labels_holes and self._periodic_axes:
            statistics[FIRST_INDEX] = self._find_first_unwrapped_indices()
        if self._options.mode is LabelingMode.LABELLED:
            statistics = self._merge_equal_values(statistics)
        for label_offsets, seam in self._seams:
            if MIN_ENCLOSING_VALUE in statistics:
                for label_offset, (hole_labels, values) in zip(label_offsets, seam.enclosing_values, strict=False):
                    merge_enclosing_values(statistics, self.component_indices[hole_labels + label_offset], values)
            self._add_contacts(statistics, seam.contacts, label_offsets)
        for index, chunk in self.chunks.items():
            self._add_contacts(statistics, chunk.contacts, np.int64(self.part_slices[index].start - 1))
        return statistics

    def _add_contacts(self, statistics: Statistics, contacts: Contacts, label_offsets: Array | np.int64) -> None:
        """Add the statistic increments of the contacts between two parts if they belong to one component."""
        for key, (label_pairs, increments) in contacts.items():
            indices_a, indices_b = self.component_indices[label_pairs + label_offsets].T
            merge_statistic(statistics, key, indices_a, np.where(indices_a == indices_b, increments, 0))

    def _order_components(self) -> Statistics:
        """Sort the components by first cell, and return the statistics that come from one part of each."""
        first_indices = np.concatenate(
            [ravel_coordinates(_get_first_coordinates(chunk), self._shape) for chunk in self.chunks.values()]
        )
        min_index_by_root = first_indices.copy()
        np.minimum.at(min_index_by_root, self._roots, first_indices)
        first_parts = np.flatnonzero(first_indices == min_index_by_root[self._roots])
        first_parts = first_parts[np.argsort(first_indices[first_parts], kind="stable")]
        roots = self._roots[first_parts]
        component_by_root = min_index_by_root  # reuse the buffer
        component_by_root[roots] = np.arange(self.count)
        self.component_indices = component_by_root[self._roots]
        del self._roots
        statistics: Statistics = {FIRST_INDEX: first_indices[first_parts]}
        for column, axis in enumerate(self._periodic_axes):
            statistics[Statistic.WRAPS_AROUND, axis] = self._wraps_around[roots, column]
        values = [chunk.statistics[VALUE] for chunk in self.chunks.values() if VALUE in chunk.statistics]
        if values:
            statistics[VALUE] = np.concatenate(values, dtype=values[0].dtype)[first_parts]
        return statistics

    def _iterate_batches(self, excluded: Statistics) -> Iterator[tuple[Statistics, Array, Shifts]]:
        """Yield one batch per chunk for `reduce_statistics`, without the keys of `excluded`."""
        for chunk, parts in zip(self.chunks.values(), self.part_slices.values(), strict=True):
            shifts = [origin + self.get_unwrap_shifts(axis, parts) for axis, origin in enumerate(chunk.origin)]
            statistics = {key: column for key, column in chunk.statistics.items() if key not in excluded}
            yield statistics, self.component_indices[parts], shifts

    def get_unwrap_shifts(self, axis: int, parts: slice) -> Array | int:
        """Return the translation of each part along `axis` that makes its component contiguous."""
        if axis not in self._periodic_axes:
            return 0
        return self._wrap_counts[parts, self._periodic_axes.index(axis)] * self._shape[axis]

    def _merge_equal_values(self, statistics: Statistics) -> Statistics:
        """Merge the components of each value, after translating each by whole periods to start inside the grid."""
        values, value_indices = np.unique(statistics[VALUE], return_inverse=True)
        shifts: list[Array | int] = [0] * len(self._shape)
        for column, axis in enumerate(self._periodic_axes):
            if (Statistic.START, axis) in statistics:
                wrap_counts = -(statistics[Statistic.START, axis] // self._shape[axis])
                shifts[axis] = wrap_counts * self._shape[axis]
                self._wrap_counts[:, column] += wrap_counts[self.component_indices]
        self.count, self.component_indices = len(values), value_indices[self.component_indices]
        return reduce_statistics(self.count, [(statistics, value_indices, shifts)])

    def _find_first_unwrapped_indices(self) -> Array:
        """Return the row-major index of the cell that comes first in each component's unwrapped coordinates."""
        coordinates = np.concatenate([_get_first_coordinates(chunk) for chunk in self.chunks.values()], axis=1)
        unwrapped = [indices + self.get_unwrap_shifts(axis, slice(None)) for axis, indices in enumerate(coordinates)]
        order = np.lexsort([*unwrapped[::-1], self.component_indices])
        first_parts = order[np.searchsorted(self.component_indices[order], np.arange(self.count))]
        return ravel_coordinates(tuple(coordinates[:, first_parts]), self._shape)


def _get_first_coordinates(chunk: ChunkSummary) -> tuple[Array, ...]:
    """Return the grid coordinates of the first cell of each part of `chunk`."""
    local_coordinates = np.unravel_index(chunk.statistics[FIRST_INDEX].astype(np.int64), chunk.shape)
    return tuple(indices + origin for indices, origin in zip(local_coordinates, chunk.origin, strict=True))


def derive_part_request(request: StatisticsRequest | None, options: LabelingOptions) -> StatisticsRequest | None:
    """Return `request` with the statistics that merging needs. None requests only the component count."""
    if options.mode is LabelingMode.LABELLED:
        return (COUNT_ONLY_REQUEST if request is None else request).with_groups(StatisticGroup.VALUE)
    return None if request is None else request.with_groups(StatisticGroup.FIRST_INDEX)
