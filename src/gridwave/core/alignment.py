"""Alignment of a raster with a reference raster on the same lattice, by indexing."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import overload

import numpy as np

from gridwave.core.arrays import Array, CellArray, format_shape
from gridwave.core.errors import GridError, make_argument_error
from gridwave.core.frame import DEGREES_PER_TURN, Crs, Frame
from gridwave.core.raster import Raster, format_cell_size
from gridwave.core.source import Dimension
from gridwave.core.units import get_conversion_factor

MAX_LATTICE_ERROR = 0.02  # as a fraction of a step
SPACING_RELATIVE_TOLERANCE = 1e-4
STEP_ROUNDING_TOLERANCE = 1e-6  # relative; NIfTI stores its affine as float32


class _MisalignmentError(Exception):
    """Its message is the cause of the mismatch."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _IndexMap:
    """The indexing that converts an array to the cells of the reference."""

    indices: Sequence[Array]  # the selected indices along each axis of the array
    axis_order: Sequence[int]  # the permutation that follows the selection
    shape: tuple[int, ...]  # of the reference; it differs from that of the selection only in axes of length 1

    def is_identity(self, shape: tuple[int, ...]) -> bool:
        return (
            shape == self.shape
            and list(self.axis_order) == sorted(self.axis_order)
            and all(np.array_equal(indices, range(size)) for indices, size in zip(self.indices, shape, strict=True))
        )

    @overload
    def apply(self, array: None) -> None: ...

    @overload
    def apply[Values: CellArray](self, array: Values) -> Values: ...

    def apply(self, array: CellArray | None) -> CellArray | None:
        """Index a NumPy or Dask array, which may be None or have extra trailing axes."""
        if array is None:
            return None
        for axis, indices in enumerate(self.indices):
            array = array[(*[slice(None)] * axis, _to_slice_if_contiguous(indices))]
        ndim = len(self.indices)
        transposed: CellArray = array.transpose(*self.axis_order, *range(ndim, array.ndim))
        reshaped: CellArray = transposed.reshape(self.shape + array.shape[ndim:])
        return reshaped


def align_raster(raster: Raster, reference: Raster, name: str) -> Raster:
    """Return `raster` flipped, transposed and cropped to the cells of `reference`.

    `name` is the parameter or file that an error message names. Chunked values stay lazy.
    """
    return align_slices([raster], reference, name)[0]


def align_slices(slices: Sequence[Raster], reference: Raster, name: str) -> list[Raster]:
    """Align the `slices` of one file with `reference`, which is one slice of another file.

    If both files have coordinates along the sliced axis, `slices` are selected and reordered to match. The indexing
    is computed for the slice at the position of `reference`, and applied to every slice.
    """
    slice_info = reference.source.slice_info
    matched = slices[0]
    try:
        if slice_info is not None and len(slices) > 1:
            slices = _order_slices(slices, reference.source.dimensions, slice_info.axis)
            matched = slices[slice_info.position]
        index_map = _find_index_map(matched, reference)
    except _MisalignmentError as error:
        problem = f"does not lie on the grid's cells: {error}. Resample it to match the grid."
        raise make_argument_error(name, problem) from None
    if index_map is None or index_map.is_identity(matched.shape):
        return list(slices)
    return [
        _reindex_raster(raster, index_map, reference, _shift_frame(reference.frame, matched.frame, raster.frame))
        for raster in slices
    ]


def _order_slices(slices: Sequence[Raster], reference_dimensions: Sequence[Dimension], axis: int) -> Sequence[Raster]:
    """Match the slices to those along the reference's `axis` by their coordinates, if both files have them."""
    source = slices[0].source
    if not (source.dimensions and reference_dimensions and source.slice_info):
        return slices
    dimension, reference_dimension = source.dimensions[source.slice_info.axis], reference_dimensions[axis]
    if dimension.coordinates is None or reference_dimension.coordinates is None:
        return slices
    return [slices[index] for index in _find_coordinate_indices(dimension, reference_dimension)]


def _shift_frame(frame: Frame | None, origin: Frame | None, destination: Frame | None) -> Frame | None:
    """Translate `frame` by the offset between the frames of two slices."""
    if frame is None or origin is None or destination is None or origin is destination:
        return frame
    offset = (destination.affine - origin.affine) * _get_unit_factor(origin.unit, frame.unit)
    return replace(frame, affine=frame.affine + offset)


def _reindex_raster(raster: Raster, index_map: _IndexMap, reference: Raster, frame: Frame | None) -> Raster:
    """Index every per-cell array of `raster`, and give it the geometry of `reference`."""
    apply, metadata = index_map.apply, raster.map_metadata
    rule = metadata.rule
    if rule is not None:
        rule = replace(rule, transparent_mask=apply(rule.transparent_mask))
    return replace(
        raster,
        values=apply(raster.values),
        calibration=reference.calibration,
        frame=frame,
        dropped_axes=reference.dropped_axes,
        display=replace(raster.display, channels=apply(raster.display.channels)),
        map_metadata=replace(
            metadata,
            passable_mask=apply(metadata.passable_mask),
            water_mask=apply(metadata.water_mask),
            unknown_mask=apply(metadata.unknown_mask),
            rule=rule,
        ),
        source=replace(
            reference.source, files=raster.source.files, open_chunked=None, slice_info=raster.source.slice_info
        ),
    )


def _find_index_map(raster: Raster, reference: Raster) -> _IndexMap | None:
    """Match by the first that applies: named dimensions, frames, map axes of a stack, axis letters, or position.

    Return None if `raster` needs no indexing, and raise `_MisalignmentError` if it does not match.
    """
    if not (raster.source.has_position and reference.source.has_position):
        _validate_shape(raster, reference)
        return None
    dimensions, reference_dimensions = raster.source.retained_dimensions, reference.source.retained_dimensions
    names, reference_names = ([dimension.name for dimension in each] for each in (dimensions, reference_dimensions))
    frame, reference_frame = _get_complete_frame(raster), _get_complete_frame(reference)
    has_coordinates = all(dimension.coordinates is not None for dimension in dimensions + reference_dimensions)
    if names and sorted(names) == sorted(reference_names) and (has_coordinates or not (frame and reference_frame)):
        return _match_dimensions(raster, reference, [names.index(name) for name in reference_names])
    if frame and reference_frame and len(frame.shape) == len(reference_frame.shape):
        return _match_frames(frame, reference_frame, reference.shape)
    if _has_any_coordinates(dimensions) and _has_any_coordinates(reference_dimensions):
        raise _MisalignmentError(f"its dimensions are ({', '.join(names)}), not ({', '.join(reference_names)})")
    axes, reference_axes = _list_map_axes_first(raster), _list_map_axes_first(reference)
    if axes and len(axes) == len(reference_axes):
        return _match_map_stacks(raster, reference, axes, reference_axes)
    if (axis_order := _match_axis_letters(raster, reference)) is not None:
        metric = raster.metric.select_axes(axis_order)
        _validate_spacing(Raster(raster.values.transpose(axis_order), calibration=metric), reference)
        indices = [np.arange(size) for size in raster.shape]
        return _IndexMap(indices=indices, axis_order=axis_order, shape=reference.shape)
    _validate_shape(raster, reference)
    _validate_spacing(raster, reference)
    return None


def _list_map_axes_first(raster: Raster) -> list[int]:
    """For a stack of 2D maps, such as a time series, return its two map axes and then the others; otherwise []."""
    source = raster.source
    file_axes = [axis for axis, index in enumerate(source.window) if isinstance(index, slice)]
    if source.frame is None or len(source.frame_axes) != 2 or not set(source.frame_axes) < set(file_axes):
        return []
    return [file_axes.index(axis) for axis in dict.fromkeys([*source.frame_axes, *file_axes])]


def _match_map_stacks(raster: Raster, reference: Raster, axes: list[int], reference_axes: list[int]) -> _IndexMap:
    """Match the map axes by the files' frames, and the other axes by position."""
    frame, reference_frame = raster.source.frame, reference.source.frame
    assert frame is not None and reference_frame is not None
    if [raster.shape[axis] for axis in axes[2:]] != [reference.shape[axis] for axis in reference_axes[2:]]:
        raise _MisalignmentError(f"it is {format_shape(raster.shape)}, not {format_shape(reference.shape)}")
    indices, source_axes = [np.arange(size) for size in raster.shape], list(axes)
    if (map_indexing := _match_frames(frame, reference_frame, reference_frame.shape)) is not None:
        indices[axes[0]], indices[axes[1]] = map_indexing.indices
        source_axes[:2] = [axes[axis] for axis in map_indexing.axis_order]
    axis_order = [source_axes[reference_axes.index(axis)] for axis in range(len(axes))]
    return _IndexMap(indices=indices, axis_order=axis_order, shape=reference.shape)


def _match_axis_letters(raster: Raster, reference: Raster) -> list[int] | None:
    """Return the permutation that gives `raster` the axis letters and the shape of `reference`, if there is one."""
    if not (raster.source.has_named_axes and reference.source.has_named_axes):
        return None
    letters, reference_letters = (
        [
            letter
            for letter, index in zip(source.axes, source.window, strict=True)
            if isinstance(index, slice) and letter != "S"
        ]
        for source in (raster.source, reference.source)
    )
    if sorted(set(letters)) != sorted(reference_letters) or len(letters) != len(reference_letters):
        return None
    axis_order = [letters.index(letter) for letter in reference_letters]
    return axis_order if tuple(raster.shape[axis] for axis in axis_order) == reference.shape else None


def _has_any_coordinates(dimensions: Sequence[Dimension]) -> bool:
    return any(dimension.coordinates is not None for dimension in dimensions)


def _get_complete_frame(raster: Raster) -> Frame | None:
    """Return the frame if it covers every axis of the raster."""
    frame = raster.frame
    return frame if frame is not None and len(_get_grid_axes(frame)) == len(raster.shape) else None


def _get_grid_axes(frame: Frame) -> list[int]:
    return list(range(len(frame.shape)) if frame.axes is None else frame.axes)


def _validate_shape(raster: Raster, reference: Raster) -> None:
    if raster.shape != reference.shape:
        raise _MisalignmentError(f"it is {format_shape(raster.shape)}, not {format_shape(reference.shape)}")


def _validate_spacing(raster: Raster, reference: Raster) -> None:
    """Raise `_MisalignmentError` if a step that both rasters define differs."""
    metric, reference_metric = raster.metric, reference.metric
    if not (metric.is_calibrated and reference_metric.is_calibrated) or metric == reference_metric:
        return
    ratios = np.divide(metric.spacing or (), reference_metric.spacing or ())
    ratios *= _get_unit_factor(metric.unit, reference_metric.unit)
    ratios[[*metric.unitless_axes, *reference_metric.unitless_axes]] = 1
    if (np.abs(ratios - 1) > SPACING_RELATIVE_TOLERANCE).any():
        raise _MisalignmentError(f"its cells are {format_cell_size(raster)}, not {format_cell_size(reference)}")


def _get_unit_factor(unit: str | None, reference_unit: str | None) -> float:
    """Return the factor that converts to `reference_unit`. Coordinates without a unit are compared as they are."""
    if unit is None or reference_unit is None:
        return 1.0
    try:
        return get_conversion_factor(unit, reference_unit)
    except GridError:
        raise _MisalignmentError(f"its coordinates are in {unit}, not in {reference_unit}") from None


def _validate_crs(crs: Crs, reference_crs: Crs) -> None:
    """Raise `_MisalignmentError` if both CRSs are defined and differ.

    Equal PROJ parameters suffice, since ESRI WKT and the equivalent EPSG code differ in names and axis order.
    """
    if not crs or not reference_crs or crs == reference_crs:
        return
    parameters = crs.to_dict()
    if not parameters or parameters != reference_crs.to_dict():
        raise _MisalignmentError("it has a different CRS")


def _match_frames(frame: Frame, reference: Frame, shape: tuple[int, ...]) -> _IndexMap | None:
    """Express the reference's cells as indices of `frame`. Return None if the frames are equal.

    `shape` is that of the reference grid. The map must be a signed permutation plus an integer offset.
    """
    _validate_crs(frame.crs, reference.crs)
    affine = frame.affine[:-1] * _get_unit_factor(frame.unit, reference.unit)
    grid_axes, reference_axes = _get_grid_axes(frame), _get_grid_axes(reference)
    if (frame.shape, grid_axes) == (reference.shape, reference_axes) and np.array_equal(affine, reference.affine[:-1]):
        return None
    vectors, origin = affine[:, :-1], affine[:, -1].copy()
    reference_vectors, reference_origin = reference.affine[:-1, reference_axes], reference.affine[:-1, -1]
    is_geographic = frame.is_geographic or reference.is_geographic
    if is_geographic:  # use the longitude range that is nearest to the reference
        centre_offset = reference_origin + reference_vectors @ shape / 2 - origin - vectors @ frame.shape / 2
        origin[0] += DEGREES_PER_TURN * round(centre_offset[0] / DEGREES_PER_TURN)
    inverse = np.linalg.pinv(vectors)
    matrix, start = inverse @ reference_vectors, inverse @ (reference_origin - origin)
    permutation, first_cell = np.rint(matrix).astype(int), np.rint(start).astype(int)
    is_signed_permutation = np.array_equal(permutation.T @ permutation, np.eye(len(shape)))
    if not is_signed_permutation or (np.abs(matrix - permutation) @ shape).max() > MAX_LATTICE_ERROR:
        raise _MisalignmentError(_describe_step_mismatch(frame, reference))
    if (error := np.abs(start - first_cell).max()) > MAX_LATTICE_ERROR:
        raise _MisalignmentError(f"its lattice is offset by {error:.3g} of a cell")
    indices = []
    for axis, size in enumerate(frame.shape):
        cell_count = max(1, int(np.abs(permutation[axis]) @ shape))
        axis_indices = first_cell[axis] + permutation[axis].sum() * np.arange(cell_count)
        if is_geographic and not vectors[1, axis]:
            axis_indices = _wrap_longitude_indices(axis_indices, size, abs(vectors[0, axis]))
        if (outside_count := np.count_nonzero((axis_indices < 0) | (axis_indices >= size))) > 0:
            raise _MisalignmentError(
                f"it does not cover the grid: {outside_count} of the {cell_count} indices along its axis {axis} "
                "are out of range"
            )
        indices.append(axis_indices)
    source_axes = np.abs(permutation).argmax(axis=0).tolist()
    axis_order = [grid_axes.index(axis) for axis in dict.fromkeys(source_axes + grid_axes) if axis in grid_axes]
    return _IndexMap(indices=[indices[axis] for axis in grid_axes], axis_order=axis_order, shape=shape)


def _wrap_longitude_indices(indices: Array, size: int, step: float) -> Array:
    """Reduce the out-of-range indices modulo a full turn, if that is a whole number of steps."""
    period = DEGREES_PER_TURN / step
    if abs(period - round(period)) > MAX_LATTICE_ERROR:
        return indices
    return np.where((indices < 0) | (indices >= size), indices % round(period), indices)


def _describe_step_mismatch(frame: Frame, reference: Frame) -> str:
    steps = np.sort(frame.steps) * _get_unit_factor(frame.unit, reference.unit)
    if np.allclose(steps, np.sort(reference.steps), rtol=STEP_ROUNDING_TOLERANCE, atol=0):
        return "its axes have a different orientation"
    return f"its cells are {_format_steps(frame)}, not {_format_steps(reference)}"


def _format_steps(frame: Frame) -> str:
    steps = "×".join(f"{step:.8g}" for step in frame.steps)
    return f"{steps} {frame.unit}" if frame.unit else steps


def _match_dimensions(raster: Raster, reference: Raster, axis_order: list[int]) -> _IndexMap:
    """Look up the reference's coordinates in the dimension of the same name, which `axis_order` gives."""
    indices = [np.arange(size) for size in raster.shape]
    for reference_axis, axis in enumerate(axis_order):
        dimension = raster.source.retained_dimensions[axis]
        reference_dimension = reference.source.retained_dimensions[reference_axis]
        _validate_crs(dimension.crs, reference_dimension.crs)
        if dimension.coordinates is not None and reference_dimension.coordinates is not None:
            indices[axis] = _find_coordinate_indices(dimension, reference_dimension)
        elif (size := raster.shape[axis]) != (reference_size := reference.shape[reference_axis]):
            raise _MisalignmentError(f"its dimension {dimension.name} has length {size}, not {reference_size}")
    return _IndexMap(indices=indices, axis_order=axis_order, shape=reference.shape)


def _find_coordinate_indices(dimension: Dimension, reference: Dimension) -> Array:
    """Return the index in `dimension` of each coordinate of `reference`."""
    coordinates, targets = np.asarray(dimension.coordinates), np.asarray(reference.coordinates)
    is_numeric = coordinates.dtype.kind in "iuf" and targets.dtype.kind in "iuf"
    if is_numeric:
        coordinates = coordinates * _get_unit_factor(dimension.unit, reference.unit)
    elif coordinates.dtype.kind == targets.dtype.kind:  # times can differ in resolution
        coordinates, targets = np.split(np.concatenate([coordinates, targets]), [len(coordinates)])
    if np.array_equal(coordinates, targets):
        return np.arange(len(targets))
    if is_numeric and len(coordinates) > 0:
        period = DEGREES_PER_TURN if dimension.is_longitude or reference.is_longitude else None
        indices = _find_nearest_indices(coordinates, targets, period)
    else:
        index_by_label = {label: index for index, label in enumerate(coordinates.tolist())}
        indices = np.array([index_by_label.get(label, -1) for label in targets.tolist()], int)
    if (indices < 0).any():
        raise _MisalignmentError(f"it has no cell at {dimension.name} = {targets[indices.argmin()]}")
    if dimension.is_spatial and _is_subsample(coordinates, indices):
        raise _MisalignmentError(f"it has a smaller step along {dimension.name}")
    return indices


def _find_nearest_indices(coordinates: Array, targets: Array, period: float | None) -> Array:
    """Return the index of the coordinate that equals each target within the tolerance, or -1."""
    steps = np.diff(np.unique(coordinates if len(coordinates) > 1 else targets))
    tolerance = MAX_LATTICE_ERROR * steps.min() if len(steps) else 0.0
    if period is not None:
        start = coordinates.min() - tolerance
        targets = start + (targets - start) % period
    order = np.argsort(coordinates)
    indices = order[np.searchsorted(coordinates[order], targets - tolerance).clip(max=len(order) - 1)]
    return np.where(np.abs(coordinates[indices] - targets) <= tolerance, indices, -1)


def _is_subsample(coordinates: Array, indices: Array) -> bool:
    """Return whether no two selected cells are adjacent, even across the ends of a periodic axis."""
    ranks = np.argsort(np.argsort(coordinates))[indices]
    gaps = np.diff(np.sort(ranks))
    return len(gaps) > 0 and 1 not in gaps and int(gaps.max()) < len(coordinates) - 1


def _to_slice_if_contiguous(indices: Array) -> Array | slice:
    """Return a slice, which selects a view, if `indices` ascend or descend in steps of 1."""
    if not len(indices):
        return slice(0)
    first, steps = int(indices[0]), np.diff(indices)
    if (steps == 1).all():
        return slice(first, first + len(indices))
    if (steps == -1).all():
        return slice(first, first - len(indices) if indices[-1] else None, -1)
    return indices
