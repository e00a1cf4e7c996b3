"""Finds the components that are adjacent across the faces, edges and corners of chunks.

An in-memory grid with periodic axes is a single chunk that is its own neighbour.
"""

from collections import defaultdict
from itertools import compress, product
from operator import sub
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.neighbours import Offset, Offsets, get_boundary_window, get_face_window, get_full_offsets
from gridwave.regions.labeling.block import LabeledBlock
from gridwave.regions.labeling.options import LabelingOptions
from gridwave.regions.labeling.statistics import EDGE_WEIGHT, Statistic, StatisticKey

type Window = tuple[slice, ...]
type ChunkIndex = tuple[int, ...]
# Per statistic, pairs of labels, and the increments to add to it if the two parts belong to one component.
type Contacts = dict[StatisticKey, tuple[Array, Array]]
type Faces = dict[tuple[int, int], BoundaryCells]  # by axis and side, which is -1 or 1

_SLICE_BY_STEP = {-1: slice(1, None), 0: slice(None), 1: slice(None, -1)}


class BoundaryCells(NamedTuple):
    """The labels on a face, edge or corner of a chunk, and the cell values if values are compared.

    `face_weights` has the weight of each cell's outer face if `EDGE_WEIGHT` is accumulated. `crop` omits it.
    """

    labels: Array
    values: Array | None
    face_weights: Array | None = None

    def crop(self, window: Window) -> BoundaryCells:
        return BoundaryCells(self.labels[window], None if self.values is None else self.values[window])


class ChunkBoundary(NamedTuple):
    """The boundary between a chunk and one of its neighbours.

    Attributes:
        neighbour: The index of the neighbouring chunk.
        direction: The offset to it, in chunks.
        wrap_counts: Per periodic axis, the signed number of times that `direction` crosses the end of the grid.
        merge_offsets: The offsets that connect cells across the boundary.
        contact_offsets: The offsets at which cell pairs are counted.
    """

    neighbour: ChunkIndex
    direction: Offset
    wrap_counts: tuple[int, ...]
    merge_offsets: Offsets
    contact_offsets: Offsets


class Seam(NamedTuple):
    """The adjacencies across one boundary.

    Attributes:
        label_pairs: The distinct pairs of labels to merge.
        enclosing_values: For each of the two chunks, hole labels and the foreground values adjacent to them.
        contacts: The adjacent cell pairs, whether or not they are connected.
    """

    label_pairs: Array
    enclosing_values: tuple[tuple[Array, Array], ...]
    contacts: Contacts


def get_overlap_windows(offset: Offset) -> tuple[Window, Window]:
    """Return the window of the cells that have a neighbour at `offset`, and the window of those neighbours."""
    return tuple(_SLICE_BY_STEP[step] for step in offset), tuple(_SLICE_BY_STEP[-step] for step in offset)


class ChunkTiling:
    """The adjacency of chunks. Each boundary is listed once, for the chunk on its lower side."""

    def __init__(self, chunk_counts: tuple[int, ...], options: LabelingOptions, *, counts_contacts: bool) -> None:
        self._chunk_counts, self._options, self._counts_contacts = chunk_counts, options, counts_contacts
        self._merge_offsets = set(options.offsets)
        self.seam_axes = [axis for axis, count in enumerate(chunk_counts) if count > 1 or options.wrap[axis]]
        self._offsets_by_direction: dict[Offset, list[Offset]] = defaultdict(list)
        for offset in get_full_offsets(len(chunk_counts)) if counts_contacts else options.offsets:
            steps_per_axis = ({0, step} if axis in self.seam_axes else {0} for axis, step in enumerate(offset))
            for direction in product(*map(sorted, steps_per_axis)):
                if direction > (0,) * len(chunk_counts):
                    self._offsets_by_direction[direction].append(offset)

    def list_border_faces(self, index: ChunkIndex) -> list[tuple[int, int]]:
        """Return the (axis, side) of each face of a chunk that lies on the border of the grid."""
        return [
            (axis, side)
            for axis, side in product(self._options.bounded_axes, (-1, 1))
            if not 0 <= index[axis] + side < self._chunk_counts[axis]
        ]

    def list_boundaries(self, index: ChunkIndex) -> list[ChunkBoundary]:
        """Return the boundaries between a chunk and its forward neighbours."""
        boundaries, wrap = [], self._options.wrap
        for direction, offsets in self._offsets_by_direction.items():
            per_axis = zip(index, direction, self._chunk_counts, strict=True)
            wrap_counts, neighbour = zip(*(divmod(start + step, count) for start, step, count in per_axis), strict=True)
            if all(is_periodic or not count for count, is_periodic in zip(wrap_counts, wrap, strict=True)):
                boundary = ChunkBoundary(
                    neighbour=neighbour,
                    direction=direction,
                    wrap_counts=tuple(compress(wrap_counts, wrap)),
                    merge_offsets=tuple(offset for offset in offsets if offset in self._merge_offsets),
                    contact_offsets=tuple(offsets) if self._counts_contacts else (),
                )
                boundaries.append(boundary)
        return boundaries


def extract_faces(
    block: LabeledBlock, grid: Array, options: LabelingOptions, axes: list[int], face_weights: list[Array] | None
) -> Faces:
    """Return the first and the last slice of `block` along each of `axes`."""
    faces = {}
    for axis, side in product(axes, (-1, 1)):
        window = get_face_window(axis, side, grid.ndim)
        ranges = (np.arange(*axis_slice.indices(length)) for axis_slice, length in zip(window, grid.shape, strict=True))
        labels = block.lookup_labels(np.ix_(*ranges)).astype(np.min_scalar_type(block.count))
        values = np.array(grid[window]) if options.compares_values else None
        weights = None if face_weights is None else face_weights[axis][window].copy()
        faces[axis, side] = BoundaryCells(labels, values, weights)
    return faces


def _get_boundary_cells(faces: Faces, direction: Offset) -> BoundaryCells:
    """Return the face, edge or corner of a chunk in `direction`."""
    face = faces[next((axis, step) for axis, step in enumerate(direction) if step)]
    return face.crop(get_boundary_window(direction))


def find_seam(faces: Faces, neighbour_faces: Faces, boundary: ChunkBoundary, *, labels_holes: bool) -> Seam:
    """Compare the cells on the two sides of `boundary`."""
    near_cells = _get_boundary_cells(faces, boundary.direction)
    far_cells = _get_boundary_cells(neighbour_faces, tuple(-step for step in boundary.direction))

    def align_cells(offset: Offset) -> tuple[BoundaryCells, BoundaryCells]:
        near_window, far_window = get_overlap_windows(tuple(map(sub, offset, boundary.direction)))
        return near_cells.crop(near_window), far_cells.crop(far_window)

    pair_codes = [np.empty(0, np.uint64)]
    enclosures: list[tuple[list[Array], list[Array]]] = [([], []), ([], [])]
    for near, far in map(align_cells, boundary.merge_offsets):
        is_connected = np.logical_and(near.labels, far.labels)
        if near.values is not None and far.values is not None:
            if labels_holes:
                sides = zip(enclosures, (near.labels, far.labels), (far.values, near.values), strict=True)
                for (hole_labels, enclosing_values), labels, opposite_values in sides:
                    is_enclosed = (labels > 0) & ~is_connected
                    hole_labels.append(labels[is_enclosed])
                    enclosing_values.append(opposite_values[is_enclosed])
            else:
                is_connected &= near.values == far.values
        codes = _encode_label_pairs(near.labels[is_connected], far.labels[is_connected])
        pair_codes.append(_drop_consecutive_duplicates(codes))
    distinct_codes = _drop_consecutive_duplicates(np.sort(np.concatenate(pair_codes)))  # faster than numpy.unique

    contact_codes: dict[Offset, list[Array]] = defaultdict(list)
    for offset in boundary.contact_offsets:
        near, far = align_cells(offset)
        forward_offset = max(offset, tuple(-step for step in offset))
        is_contact = np.logical_and(near.labels, far.labels)
        contact_codes[forward_offset].append(_encode_label_pairs(near.labels[is_contact], far.labels[is_contact]))
    contacts: Contacts = {}
    for offset, code_arrays in contact_codes.items():
        codes, pair_counts = np.unique(np.concatenate(code_arrays), return_counts=True)
        contacts[Statistic.ADJACENT_PAIR_COUNT, offset] = _decode_label_pairs(codes), pair_counts
    contacts |= _find_face_contacts(faces, neighbour_faces, boundary.direction)
    return Seam(
        label_pairs=_decode_label_pairs(distinct_codes),
        enclosing_values=tuple(
            (np.concatenate(labels), np.concatenate(values)) for labels, values in enclosures if labels
        ),
        contacts=contacts,
    )


def _find_face_contacts(faces: Faces, neighbour_faces: Faces, direction: Offset) -> Contacts:
    """Return the negated weights of the cell faces at which the parts of two chunks are adjacent."""
    (axis, side), *other_steps = ((axis, step) for axis, step in enumerate(direction) if step)
    near, far = faces[axis, side], neighbour_faces[axis, -side]
    if other_steps or near.face_weights is None or far.face_weights is None:
        return {}
    is_contact = np.logical_and(near.labels, far.labels)
    # The two weights differ at a periodic boundary.
    weights = np.broadcast_to(near.face_weights + far.face_weights, is_contact.shape)
    return {EDGE_WEIGHT: sum_by_label_pair(near.labels[is_contact], far.labels[is_contact], -weights[is_contact])}


def sum_by_label_pair(labels: Array, neighbour_labels: Array, increments: Array) -> tuple[Array, Array]:
    """Return the distinct pairs of labels, and the int64 sum of `increments` for each."""
    codes, indices = np.unique(_encode_label_pairs(labels, neighbour_labels), return_inverse=True)
    sums = np.zeros(len(codes), np.int64)
    np.add.at(sums, indices, increments.astype(np.int64, copy=False))
    return _decode_label_pairs(codes), sums


def _encode_label_pairs(labels: Array, neighbour_labels: Array) -> Array:
    """Pack each pair of labels into one uint64."""
    return np.asarray(labels.astype(np.uint64) << np.uint64(32) | neighbour_labels)


def _decode_label_pairs(codes: Array) -> Array:
    return np.stack(np.divmod(codes, np.uint64(2**32)), axis=1).astype(np.uint32)


def _drop_consecutive_duplicates(codes: Array) -> Array:
    is_run_start = np.ones(len(codes), bool)
    is_run_start[1:] = codes[1:] != codes[:-1]
    return codes[is_run_start]
