"""Out-of-core connected-component labeling of a Dask array. Dask schedules all tasks.

The first pass is eager. Per chunk, one task labels it and retains only its statistics and faces, and another compares
those faces with the neighbours'. The client then merges the parts. An array result is a second, lazy pass, which
labels each chunk again and writes the final label or value of each part.
"""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from itertools import accumulate, pairwise, repeat
from operator import itemgetter
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.array.overlap import overlap
from dask.array.utils import meta_from_array
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from isal.isal_zlib import crc32

from gridwave.core.arrays import Array, ravel_coordinates
from gridwave.core.chunked_arrays import store_chunks, to_dask_array
from gridwave.core.errors import GridError
from gridwave.core.validation import format_point, validate_count
from gridwave.regions.labeling.accumulation import (
    compute_block_statistics,
    compute_requested_face_weights,
    find_unconnected_contacts,
)
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.halo import PaddedBlock
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.merging import ChunkSummary, ComponentMerger, derive_part_request
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.reductions import downcast_statistics
from gridwave.regions.labeling.seams import (
    ChunkBoundary,
    ChunkIndex,
    ChunkTiling,
    Faces,
    Seam,
    extract_faces,
    find_seam,
)
from gridwave.regions.labeling.statistics import COUNT_ONLY_REQUEST, StatisticGroup, StatisticsRequest


class ChunkedComponents:
    """The interface of `InMemoryComponents`, with lazy results. A `request` of None computes only `count`.

    Dask and Zarr arrays are `Any`, since their methods have no type annotations.
    """

    def __init__(
        self, grid: Any, options: LabelingOptions, workers: int | None, request: StatisticsRequest | None
    ) -> None:
        self._grid, self._options = grid, options
        self._compute_options = {} if workers is None else {"num_workers": validate_count(workers, "workers", 1)}
        request = derive_part_request(request, options)
        chunks, seams = self._run_first_pass(COUNT_ONLY_REQUEST if request is None else request)
        self._merger = ComponentMerger(grid.shape, options, chunks, seams)
        if request is not None:
            self.statistics = self._merger.merge_statistics()
        self.count = self._merger.count

    def _run_first_pass(
        self, request: StatisticsRequest
    ) -> tuple[dict[ChunkIndex, ChunkSummary], list[tuple[ChunkIndex, ChunkBoundary, Seam]]]:
        """Build and compute the task graph that summarizes every chunk and finds every seam."""
        grid, token = self._grid, uuid4().hex
        indices: list[ChunkIndex] = list(np.ndindex(grid.numblocks))
        tiling = ChunkTiling(grid.numblocks, self._options, counts_contacts=StatisticGroup.SHAPE in request.groups)
        label_key, summary_key, faces_key, seams_key, gather_key = (
            f"{stage}-{token}" for stage in ("label", "summary", "faces", "seams", "gather")
        )
        origins = [list(accumulate(lengths, initial=0)) for lengths in grid.chunks]
        boundaries = {index: tiling.list_boundaries(index) for index in indices}
        images = [to_dask_array(image, grid.chunks).rechunk(grid.chunks) for image in request.intensities.values()]
        image_names = list(request.intensities)
        padded = None if request.halo_source is None else _add_halos(request.halo_source, self._options.wrap)
        coordinates = request.marker_coordinates
        markers = repeat(None) if coordinates is None else _partition_coordinates(coordinates, origins)
        tasks: dict[Any, Any] = {}
        for index, chunk_markers in zip(indices, markers, strict=False):
            origin = tuple(starts[position] for starts, position in zip(origins, index, strict=True))
            shape = tuple(lengths[position] for lengths, position in zip(grid.chunks, index, strict=True))
            chunk_request = replace(request, intensities={}, marker_coordinates=chunk_markers, halo_source=None)
            summarize = partial(
                _summarize_chunk, self._options, chunk_request, image_names, tiling, index, origin, shape
            )
            padded_key = None if padded is None else (padded.name, *index)
            tasks[label_key, *index] = (summarize, padded_key, *((array.name, *index) for array in (grid, *images)))
            tasks[summary_key, *index] = (itemgetter(0), (label_key, *index))
            tasks[faces_key, *index] = (itemgetter(1), (label_key, *index))
            neighbour_keys = [(faces_key, *boundary.neighbour) for boundary in boundaries[index]]
            find_seams = partial(_find_chunk_seams, self._options, boundaries[index])
            tasks[seams_key, *index] = (find_seams, (faces_key, *index), neighbour_keys)
        tasks[gather_key] = (tuple, [[(key, *index) for index in indices] for key in (summary_key, seams_key)])
        dependencies = [array for array in (grid, padded, *images) if array is not None]
        graph = HighLevelGraph.from_collections(gather_key, tasks, dependencies)
        summaries, seams_per_chunk = Delayed(gather_key, graph).compute(**self._compute_options)
        seams = [
            (index, boundary, seam)
            for index, chunk_seams in zip(indices, seams_per_chunk, strict=True)
            for boundary, seam in zip(boundaries[index], chunk_seams, strict=True)
        ]
        return dict(zip(indices, summaries, strict=True)), seams

    def _map_chunks(self, function: Callable[..., Array], columns: list[Array], meta: Array) -> Any:
        """Lazily call `function(options, chunk, *columns, cells)` per chunk, with each column indexed by its parts."""
        grid, name = self._grid, f"{function.__name__.strip('_')}-{uuid4().hex}"
        tasks: dict[Any, Any] = {}
        for index, parts in self._merger.part_slices.items():
            part_columns = (column[self._merger.component_indices[parts]] for column in columns)
            chunk = self._merger.chunks[index]._replace(statistics={}, contacts={})
            tasks[name, *index] = (partial(function, self._options, chunk, *part_columns), (grid.name, *index))
        return da.Array(HighLevelGraph.from_collections(name, tasks, [grid]), name, grid.chunks, meta=meta)

    def write_labels(self, dtype: np.dtype, out: Any, is_selected: Array | None = None) -> Any:
        """Return the lazy label image, or compute it into `out`, a NumPy or Zarr array."""
        dtype = dtype.newbyteorder("=")
        component_labels = np.arange(1, self.count + 1, dtype=dtype)
        if is_selected is not None:
            component_labels *= is_selected
        labels = self._map_chunks(_write_chunk_labels, [component_labels], np.empty((0,) * self._grid.ndim, dtype))
        if out is None:
            return labels
        if isinstance(out, np.ndarray):
            # Distributed workers cannot write to this process's memory, so the client gathers one slab at a time.
            for stop, slab in zip(accumulate(labels.chunks[0]), labels.blocks, strict=True):
                out[stop - len(slab) : stop] = slab.compute(**self._compute_options)
        else:
            store_chunks(labels, out, **self._compute_options)
        return out

    def get_values_at(self, indices: Array) -> Array:
        """Return the grid's values at row-major `indices`."""
        if not len(indices):
            return np.empty(0, self._grid.dtype)
        values = self._grid.vindex[np.unravel_index(indices, self._grid.shape)]
        return np.asarray(values.compute(**self._compute_options))

    def replace_values(self, is_selected: Array, values: Array) -> Any:
        """Return a lazy copy of the grid in which component `k` has `values[k - 1]` if `is_selected[k - 1]`."""
        return self._map_chunks(_replace_chunk_values, [is_selected, values], meta_from_array(self._grid))


def _add_halos(cells: Any, wrap: tuple[bool, ...]) -> Any:
    """Return a Dask array whose chunks are those of `cells`, with the halo of a `PaddedBlock`."""
    boundary = {axis: "periodic" if is_periodic else "none" for axis, is_periodic in enumerate(wrap)}
    return overlap(cells, depth=1, boundary=boundary, allow_rechunk=False)


def _partition_coordinates(coordinates: tuple[Array, ...], origins: list[list[int]]) -> Iterator[tuple[Array, ...]]:
    """Yield, for each chunk in row-major order, the local coordinates of the points that lie in it."""
    chunk_counts = tuple(len(starts) - 1 for starts in origins)
    chunk_coordinates, local_coordinates = [], []
    for starts, indices in zip(origins, coordinates, strict=True):
        positions = np.searchsorted(starts, indices, "right") - 1
        chunk_coordinates.append(positions)
        local_coordinates.append(indices - np.take(starts, positions))
    flat_chunk_indices = ravel_coordinates(chunk_coordinates, chunk_counts)
    order = np.argsort(flat_chunk_indices)
    for start, stop in pairwise(np.searchsorted(flat_chunk_indices[order], np.arange(np.prod(chunk_counts) + 1))):
        yield tuple(indices[order[start:stop]] for indices in local_coordinates)


# Dask tasks. Each runs on one of Dask's threads, and starts no others.


def _summarize_chunk(
    options: LabelingOptions,
    request: StatisticsRequest,
    image_names: list[str],
    tiling: ChunkTiling,
    index: ChunkIndex,
    origin: tuple[int, ...],
    shape: tuple[int, ...],
    padded_cells: Array | None,
    cells: Array,
    *images: Array,
) -> tuple[ChunkSummary, Faces]:
    """Label one chunk, and return its summary and the faces that have seams."""
    if any(array.shape != shape for array in (cells, *images)):
        raise _make_changed_chunk_error(origin)
    if StatisticGroup.TOPOLOGY in request.groups and not cells.flags.c_contiguous:
        cells = cells.copy(order="C")  # `compute_euler_numbers` needs one memory order in all chunks
    block = LabeledBlock(cells, options.without_wrap(), workers=1)
    block.assign_labels()
    request = replace(request, intensities=dict(zip(image_names, images, strict=True)))
    face_weights = compute_requested_face_weights(block, request, origin)
    padded = None
    if padded_cells is not None:
        margins = (int(is_periodic or start > 0) for is_periodic, start in zip(options.wrap, origin, strict=True))
        padded = PaddedBlock(padded_cells, tuple(margins))
    statistics = compute_block_statistics(
        block,
        cells,
        options,
        request,
        tiling.list_border_faces(index),
        origin=origin,
        face_weights=face_weights,
        padded=padded,
    )
    counts_contacts = StatisticGroup.SHAPE in request.groups
    summary = ChunkSummary(
        origin=origin,
        shape=shape,
        part_count=block.count,
        statistics=downcast_statistics(statistics),
        contacts=find_unconnected_contacts(block, options, tiling.seam_axes, face_weights) if counts_contacts else {},
        checksum=_compute_checksum(block.cells) if request.has_second_pass else None,
    )
    return summary, extract_faces(block, cells, options, tiling.seam_axes, face_weights)


def _find_chunk_seams(
    options: LabelingOptions, boundaries: list[ChunkBoundary], faces: Faces, faces_per_neighbour: list[Faces]
) -> list[Seam]:
    return [
        find_seam(faces, neighbour_faces, boundary, labels_holes=options.labels_holes)
        for boundary, neighbour_faces in zip(boundaries, faces_per_neighbour, strict=True)
    ]


def _compute_checksum(cells: Array) -> int:
    if cells.dtype.type is np.longdouble:  # its padding bytes are undefined
        cells = cells.astype(np.float64)
    return crc32(cells.ravel("K").view(np.uint8))


def _make_changed_chunk_error(origin: tuple[int, ...]) -> GridError:
    return GridError(
        f"the chunk at {format_point(origin)} has changed since it was first read. "
        "Do not modify the grid until the result has been computed."
    )


def _label_verified_chunk(options: LabelingOptions, chunk: ChunkSummary, cells: Array) -> InMemoryComponents:
    """Label a chunk again and check it against the first pass, whose columns the kernels index by these labels."""
    parts = InMemoryComponents(cells, options.without_wrap(), workers=1)
    checksum = _compute_checksum(parts.block.cells)
    if (cells.shape, parts.count, checksum) != (chunk.shape, chunk.part_count, chunk.checksum):
        raise _make_changed_chunk_error(chunk.origin)
    return parts


def _write_chunk_labels(options: LabelingOptions, chunk: ChunkSummary, labels: Array, cells: Array) -> Array:
    return _label_verified_chunk(options, chunk, cells).write_mapped_labels(labels)


def _replace_chunk_values(
    options: LabelingOptions, chunk: ChunkSummary, is_selected: Array, values: Array, cells: Array
) -> Array:
    return _label_verified_chunk(options, chunk, cells).replace_values(is_selected, values)
