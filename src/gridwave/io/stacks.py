"""Combination of the results of several files, cases or slices."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from gridwave.core.arrays import Array, Table, is_masked
from gridwave.core.frame import Frame
from gridwave.core.raster import Raster
from gridwave.io.features import Features, concatenate_features
from gridwave.io.geometry.axes import count_retained_axes_before, list_retained_axes
from gridwave.io.output.layout import extend_metric


def concatenate_tables[Rows: (Table, Features)](parts: Sequence[Rows], name: str, keys: Sequence[object]) -> Rows:
    """Concatenate the rows of `parts`, with a first column `name` that holds each part's entry in `keys`."""
    if isinstance(parts[0], Features):
        return concatenate_features(parts, _concatenate_rows([part.properties for part in parts], name, keys))
    return _concatenate_rows(parts, name, keys)


def _concatenate_rows(tables: Sequence[Table], key_name: str, keys: Sequence[object]) -> Table:
    """Concatenate tables whose columns may differ. Absent entries are None, and mixed types become objects."""
    row_counts = [len(next(iter(table.values()))) for table in tables]
    combined = {key_name: np.repeat(np.array(keys, object if isinstance(keys[0], str) else None), row_counts)}
    for name in dict.fromkeys(name for table in tables for name in table):
        columns = [table.get(name, np.full(count, None)) for table, count in zip(tables, row_counts, strict=True)]
        has_mixed_types = len({column.dtype for column in columns}) > 1
        combined[name] = np.concatenate(columns, dtype=object if has_mixed_types else None)
    return combined


def stack_slices(slices: Sequence[Raster]) -> Raster:
    """Stack per-slice results along the axis that their source file was sliced on."""
    first = slices[0]
    source, slice_info = first.source, first.source.slice_info
    assert slice_info is not None
    axis = count_retained_axes_before(source.window, slice_info.axis)
    arrays = [raster.values for raster in slices]
    has_mask = any(isinstance(array, np.ndarray) and is_masked(array) for array in arrays)
    display, grid_axes = first.display, sorted([*list_retained_axes(source), slice_info.axis])
    if any(raster.display.channels is not None for raster in slices):
        display = replace(display, channels=np.stack(list(map(_get_rgb_channels, slices)), axis))
    values = np.ma.stack(arrays, axis) if has_mask else np.stack(arrays, axis)
    size_by_axis = dict(zip(source.written_axes, source.shape, strict=True)) | {slice_info.axis: len(slices)}
    written_axes = tuple(sorted(size_by_axis))
    return replace(
        first,
        values=values,
        calibration=None if first.calibration is None else replace(extend_metric(first, grid_axes), shape=values.shape),
        frame=_stack_frame(first, grid_axes, len(slices)),
        display=display,
        source=replace(
            source,
            window=(*source.window[: slice_info.axis], slice(None), *source.window[slice_info.axis + 1 :]),
            written_axes=written_axes,
            shape=tuple(size_by_axis[written_axis] for written_axis in written_axes),
        ),
    )


def _stack_frame(first: Raster, grid_axes: list[int], slice_count: int) -> Frame | None:
    """Extend the first slice's frame along the sliced axis, if that is one of the frame's axes."""
    frame, frame_axes, slice_info = first.frame, first.source.frame_axes, first.source.slice_info
    if frame is None or slice_info is None or slice_info.axis not in frame_axes:
        return frame
    shape = list(frame.shape)
    shape[frame_axes.index(slice_info.axis)] = slice_count
    return replace(frame, shape=tuple(shape), axes=tuple(map(frame_axes.index, grid_axes)))


def _get_rgb_channels(raster: Raster) -> Array:
    """Return the RGB channels, repeating the values of a greyscale raster."""
    return np.stack([raster.values] * 3, -1) if raster.display.channels is None else raster.display.channels
