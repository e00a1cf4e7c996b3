"""The connected components of an in-memory array. chunked.py has the same interface for a Dask array."""

from itertools import product

import numpy as np

from gridwave.core.arrays import Array, is_masked
from gridwave.regions.labeling.block import MAX_RUN_COUNT, LabeledBlock
from gridwave.regions.labeling.options import LabelingOptions, LabelOrder, cast_scalar
lazy from gridwave.regions.labeling.accumulation import (
    compute_block_statistics,
    compute_requested_face_weights,
    find_unconnected_contacts,
    take_values,
)
lazy from gridwave.regions.labeling.merging import ChunkSummary, ComponentMerger, derive_part_request
lazy from gridwave.regions.labeling.row_extents import RowExtents, find_row_extents, merge_row_extents
lazy from gridwave.regions.labeling.seams import ChunkTiling, extract_faces, find_seam
lazy from gridwave.regions.labeling.statistics import StatisticGroup, Statistics, StatisticsRequest


class InMemoryComponents:
    """Finds the components of a non-empty array, labels them in `order`, and computes the statistics in `request`."""

    __slots__ = ("_grid", "_options", "block", "count", "row_extents", "statistics")

    def __init__(
        self,
        grid: Array,
        options: LabelingOptions,
        workers: int | None,
        request: StatisticsRequest | None = None,
        order: LabelOrder = LabelOrder.ROW_MAJOR,
    ) -> None:
        self._grid, self._options = grid, options
        self.block = block = LabeledBlock(grid, options, workers)
        self.count = block.count
        if options.has_wrap:
            self._merge_across_periodic_boundaries(request, order)
        elif order is not LabelOrder.UNASSIGNED:
            block.assign_labels(is_row_major=order is LabelOrder.ROW_MAJOR)
            if request is not None:
                border_faces = product(options.bounded_axes, (-1, 1))
                self.statistics: Statistics = compute_block_statistics(
                    block,
                    grid,
                    options,
                    request,
                    border_faces,
                    face_weights=compute_requested_face_weights(block, request),
                )
                if StatisticGroup.ROW_EXTENTS in request.groups:
                    self.row_extents: RowExtents = find_row_extents(block)

    def _merge_across_periodic_boundaries(self, request: StatisticsRequest | None, order: LabelOrder) -> None:
        """Treat the array as a single chunk that is its own neighbour."""
        grid, options, block = self._grid, self._options, self.block
        block.assign_labels()
        origin, request = (0,) * grid.ndim, derive_part_request(request, options)
        counts_contacts = request is not None and StatisticGroup.SHAPE in request.groups
        tiling = ChunkTiling((1,) * grid.ndim, options, counts_contacts=counts_contacts)
        face_weights = compute_requested_face_weights(block, request)
        faces = extract_faces(block, grid, options, tiling.seam_axes, face_weights)
        seams = [
            (origin, boundary, find_seam(faces, faces, boundary, labels_holes=options.labels_holes))
            for boundary in tiling.list_boundaries(origin)
        ]
        part_statistics = {}
        if request is not None:
            part_statistics = compute_block_statistics(
                block, grid, options, request, tiling.list_border_faces(origin), face_weights=face_weights
            )
        contacts = find_unconnected_contacts(block, options, tiling.seam_axes, face_weights) if counts_contacts else {}
        chunk = ChunkSummary(origin, grid.shape, block.count, part_statistics, contacts)
        merger = ComponentMerger(grid.shape, options, {origin: chunk}, seams)
        if request is not None:
            self.statistics = merger.merge_statistics()
            if StatisticGroup.ROW_EXTENTS in request.groups:
                shifts = [merger.get_unwrap_shifts(axis, slice(None)) for axis in range(grid.ndim)]
                self.row_extents = merge_row_extents(find_row_extents(block), merger.component_indices, shifts)
        if order is not LabelOrder.UNASSIGNED:
            block.relabel(merger.label_parts_by_root() if request is None else merger.component_indices + 1)
        self.count = block.count = merger.count

    def write_labels(self, dtype: np.dtype, out: Array | None, is_selected: Array | None = None) -> Array:
        """Return the label image, with 0 for the components that `is_selected` excludes."""
        if is_selected is not None:
            self.block.relabel(np.arange(1, self.count + 1) * is_selected)
        return self.block.write_labels(dtype, out)

    def write_mapped_labels(self, new_labels: Array) -> Array:
        """Return the label image with each label `k` replaced by `new_labels[k - 1]`. It invalidates the labels."""
        if new_labels.max(initial=0) > MAX_RUN_COUNT:  # too large for the run table
            return np.asarray(np.insert(new_labels, 0, 0)[self.block.write_labels(new_labels.dtype)])
        self.block.relabel(new_labels)
        return self.block.write_labels(new_labels.dtype)

    def extract_component_mask(self, point: tuple[np.intp, ...]) -> Array:
        """Return the mask of the component that contains `point`. It invalidates the labels."""
        label = self.block.lookup_labels(np.reshape(point, (-1, 1)))
        return self.write_mapped_labels((np.arange(1, self.count + 1) == label).view(np.uint8)).view(np.bool_)

    def get_values_at(self, indices: Array) -> Array:
        """Return the grid's values at row-major `indices`."""
        return take_values(self._grid, indices)

    def replace_values(self, is_selected: Array, values: Array) -> Array:
        """Return a copy of the grid in which component `k` has `values[k - 1]` if `is_selected[k - 1]`."""
        grid = source = self._grid
        if is_masked(grid):
            background = cast_scalar(self._options.background, grid.dtype)
            source = np.asarray(grid if background is None else np.ma.filled(grid, background))
        # Missing cells are labeled as parts of holes, but must not be filled.
        can_overwrite_nan = self._options.labels_holes and grid.dtype.kind == "f" and is_selected.any()
        is_nan = np.isnan(source) if can_overwrite_nan else None
        cells = self.block.replace_values(source, is_selected, values)
        if is_nan is not None and is_nan.any():
            cells[is_nan] = np.nan
        if not is_masked(grid):
            return cells
        np.copyto(cells, source, where=np.ma.getmaskarray(grid))
        result = grid.copy()  # preserves the mask and the fill value
        np.asarray(result)[...] = cells
        return result
