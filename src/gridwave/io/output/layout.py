"""The axis order and the steps with which a raster is written to a format that names its axes."""

import math
from copy import replace

import numpy as np

from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.raster import Raster
from gridwave.io.geometry.axes import NON_SPATIAL_LETTERS, SPATIAL_LETTERS, list_retained_axes
lazy from gridwave.core.metric import Metric
lazy from gridwave.core.metric.grid_metric import MAX_ORTHOGONAL_COSINE

AXIS_ORDER = "TCQZYX"  # of OME, from the slowest to the fastest axis


def arrange_axes(raster: Raster, order: str = AXIS_ORDER, *, singleton_letters: str = "") -> Raster:
    """Transpose the values, metric and frame so that the axis letters follow `order`.

    The file's axes of length 1 are restored if their letter is in `singleton_letters`. Axes that neither the file nor
    `axes` named keep their order. In the result, `source.written_axes` has the file axis of each axis.
    """
    source = raster.source
    letters, grid_axes = source.axes.replace("S", "C"), list_retained_axes(source)
    axes = sorted({*grid_axes, *_list_restored_axes(raster, singleton_letters)})
    shape = tuple(raster.shape[grid_axes.index(axis)] if axis in grid_axes else 1 for axis in axes)
    permutation = list(range(len(axes)))
    if source.has_named_axes:
        permutation.sort(key=lambda index: order.index(letters[axes[index]]))
    written_axes = tuple(axes[index] for index in permutation)
    values, display = raster.values.reshape(shape).transpose(permutation), raster.display
    if display.channels is not None:
        display = replace(display, channels=display.channels.reshape(*shape, -1).transpose(*permutation, -1))
    calibration = None
    if raster.calibration is not None:
        calibration = extend_metric(raster, axes).select_axes(permutation)
    return replace(
        raster,
        values=values,
        calibration=calibration,
        frame=_transpose_frame(raster, written_axes),
        display=display,
        source=replace(source, axes=letters, written_axes=written_axes, shape=values.shape),
    )


def arrange_volume_axes(raster: Raster) -> Raster:
    """Arrange the spatial axes with x first, as in NIfTI and NRRD. Reject time points and channels."""
    arranged = arrange_axes(raster, AXIS_ORDER[::-1], singleton_letters=SPATIAL_LETTERS)
    if set(arranged.source.written_axis_letters) & set(NON_SPATIAL_LETTERS):
        raise GridError("time points and channels cannot be converted to this format. Use .tif, .zarr or .npy.")
    return arranged


def is_spatial_slice(raster: Raster) -> bool:
    """Return whether `raster` is a single slice along a spatial axis, which its file's header does not describe."""
    slice_info = raster.source.slice_info
    return slice_info is not None and slice_info.name == "slice" and slice_info.axis not in raster.source.written_axes


def _list_restored_axes(raster: Raster, singleton_letters: str) -> list[int]:
    """Return the file axes with `singleton_letters` that a result has, or that give a slice its position."""
    source = raster.source
    axes = list(source.written_axes)
    if source.slice_info is not None and is_spatial_slice(raster) and raster.calibration is not None:
        axes.append(source.slice_info.axis)
    if any(source.axes[axis] == "S" for axis in list_retained_axes(source)):  # the samples become the channels
        singleton_letters = singleton_letters.replace("C", "")
    return [axis for axis in axes if source.axes[axis] in singleton_letters]


def extend_metric(raster: Raster, file_axes: list[int]) -> Metric:
    """Return the metric of `file_axes`, in ascending order, which include the raster's own axes.

    The added axes have the file's steps, unless the raster's metric no longer is the file's.
    """
    source, metric = raster.source, raster.metric
    grid_axes = list_retained_axes(source)
    if source.calibration is not None and source.calibration.select_axes(grid_axes) == metric:
        return source.calibration.select_axes(file_axes)
    for index, axis in enumerate(file_axes):
        if axis not in grid_axes:
            metric = metric.insert_axis(index, 1, None if source.axes[axis] in NON_SPATIAL_LETTERS else math.nan)
    return metric


def get_file_frame(raster: Raster) -> Frame | None:
    """Return the raster's frame; or the file's, if the raster has all of its axes and additional ones, such as time."""
    source = raster.source
    if raster.frame is None and set(source.frame_axes) < set(list_retained_axes(source)):
        return source.frame
    return raster.frame


def is_georeferenced(raster: Raster) -> bool:
    """Return whether TIFF and PNG output has a geotransform or ground control points."""
    return raster.source.format in ("gdal", "esri") or replace(raster, frame=get_file_frame(raster)).is_gis_raster


def _transpose_frame(raster: Raster, written_axes: tuple[int, ...]) -> Frame | None:
    """Reorder the frame's index axes as in `written_axes`. Those that are not written come last."""
    frame = get_file_frame(raster)
    if frame is None:
        return None
    frame_axes = raster.source.frame_axes
    if not frame_axes:  # the frame is not from the file
        frame_axes = tuple(list_retained_axes(raster.source)[-len(frame.shape) :])
    columns = [frame_axes.index(axis) for axis in written_axes if axis in frame_axes]
    columns += [column for column in range(len(frame.shape)) if column not in columns]
    shape = tuple(frame.shape[column] for column in columns)
    return replace(frame, affine=frame.affine[:, [*columns, -1]], shape=shape, axes=None)


def get_written_steps(raster: Raster) -> list[float] | None:
    """Return the steps for a format with one constant step per axis, or None if such steps would be wrong.

    A step is NaN if it is unknown, or if its axis is sheared against a later one.
    """
    metric = raster.metric
    if metric.is_geodesic or metric.spacing is None:
        return None
    if metric.cosines is None:
        return list(metric.spacing)
    is_sheared = (np.abs(np.triu(metric.cosines, 1)) > MAX_ORTHOGONAL_COSINE).any(axis=1)
    return [math.nan if is_sheared[axis] else step for axis, step in enumerate(metric.spacing)]


def has_unknown_step(raster: Raster, steps: list[float]) -> bool:
    """Return whether `steps` has NaN for an axis of more than one cell."""
    return any(math.isnan(step) and length > 1 for step, length in zip(steps, raster.shape, strict=True))


def get_volume_frame(raster: Raster) -> Frame | None:
    """Return the frame of an arranged raster, if NIfTI and NRRD can hold it: they have no CRS."""
    frame = raster.frame
    if frame is None or frame.crs or frame.is_geographic or None in raster.metric.steps:
        return None
    return frame if len(raster.shape) <= len(frame.shape) <= 3 else None
