"""Axis selection: indexes the time and channel axes, merges colour samples, and drops singleton axes.

Each axis of a file has a letter: T for time, C for channels, S for colour samples, and Z, Y, X or Q for space.
"""

from copy import replace

import numpy as np

from gridwave.core.arrays import format_shape, to_array
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.raster import Raster
from gridwave.core.source import SliceInfo, SourceMetadata
from gridwave.io.reading import MAX_LISTED_NAMES, ReadOptions
lazy from gridwave.core.metric import Metric
lazy from gridwave.io.geometry.calibration import insert_unitless_axes
lazy from gridwave.io.values.pixels import merge_samples

SPATIAL_LETTERS = "QZYX"
NON_SPATIAL_LETTERS = "TCS"
_SAMPLE_NAMES = {1: ("grey",), 2: ("grey", "alpha"), 3: ("red", "green", "blue"), 4: ("red", "green", "blue", "alpha")}
_MAX_SAMPLE_COUNT = max(_SAMPLE_NAMES)
_MAX_INDEX_DIGITS = 9
_MIN_SPATIAL_NDIM = 2  # singleton axes are dropped only down to this number of axes
_SLICE_NAMES = {"T": "time", "C": "channel", "S": "channel"}


def make_spatial_letters(ndim: int) -> str:
    """Return the default letters of `ndim` spatial axes: "YX", "ZYX", "QZYX" and so on."""
    return "ZYX"[max(0, 3 - ndim) :].rjust(ndim, "Q")


def find_spatial_axes(letters: str) -> list[int]:
    return [axis for axis, letter in enumerate(letters) if letter not in NON_SPATIAL_LETTERS]


def list_retained_axes(source: SourceMetadata) -> list[int]:
    """Return the file axis of each axis of the raster that was selected from `source`."""
    return [axis for axis in source.written_axes if not source.window or isinstance(source.window[axis], slice)]


def count_retained_axes_before(window: tuple[int | slice, ...], axis: int) -> int:
    """Return the index that the file's `axis` has, or would have, among the axes that `window` retains."""
    return sum(isinstance(index, slice) for index in window[:axis])


def list_slices(raster: Raster, options: ReadOptions, each: str) -> list[SliceInfo]:
    """Describe every slice along the axis whose letter or index is `each`."""
    letters = _resolve_letters(raster, options)
    axis = _parse_axis(each, letters)
    if axis is None:
        raise GridError(
            f"`each` must be the letter or the zero-based index of one of its axes: {letters}, of "
            f"{format_shape(raster.shape)}; not {each!r}. If the file names its axes wrongly, name them with `axes`.",
            parameter="each",
        )
    name = _SLICE_NAMES.get(letters[axis], "slice")
    if (name == "time" and options.time is not None) or (name == "channel" and options.channel is not None):
        raise GridError(f"`each={each}` iterates over that axis, so it cannot be used with `{name}`.", parameter="each")
    slice_count = raster.shape[axis]
    if not slice_count:
        raise GridError(f"it has no slices for `each={each}`.", parameter="each")
    return [
        SliceInfo(axis=axis, position=position, slice_count=slice_count, name=name) for position in range(slice_count)
    ]


def _parse_axis(text: str, letters: str) -> int | None:
    """Return the axis that a letter or an index names. C also names the sample axis if there is no channel axis."""
    if (index := _parse_index(text, len(letters))) is not None:
        return index
    letter = text.upper()
    if letter == "C" and "C" not in letters:
        letter = "S"
    return letters.index(letter) if len(letter) == 1 and letter in letters else None


def _parse_index(text: str, size: int) -> int | None:
    """Return `text` as an index below `size`, or None."""
    if text.isdecimal() and len(text) <= _MAX_INDEX_DIGITS and int(text) < size:
        return int(text)
    return None


def find_matching_slice_axis(raster: Raster, options: ReadOptions, reference: Raster) -> str | None:
    """Return the `each` value that slices `raster` as `reference` was sliced, or None if it is used whole.

    A time or channel axis is matched by its letter, and any other by its position among the non-singleton axes.
    """
    slice_info = reference.source.slice_info
    if slice_info is None:
        return None
    letters, letter = _resolve_letters(raster, options), reference.source.axes[slice_info.axis]
    spatial_axes = [axis for axis in find_spatial_axes(letters) if raster.shape[axis] > 1]
    if letter in NON_SPATIAL_LETTERS and letter in letters and raster.shape[letters.index(letter)] > 1:
        axis = letters.index(letter)
    elif len(spatial_axes) > sum(size > 1 for size in reference.shape):
        leading_sizes = reference.shape[: count_retained_axes_before(reference.source.window, slice_info.axis)]
        axis = spatial_axes[sum(size > 1 for size in leading_sizes)]
    else:
        return None
    if raster.shape[axis] != slice_info.slice_count:
        raise GridError(
            f"it has {raster.shape[axis]} slices for `each`, and the grid has {slice_info.slice_count}.",
            parameter="each",
        )
    return str(axis)


def get_channel_names(raster: Raster, options: ReadOptions) -> list[str]:
    """Return a unique name per channel; none if there is one channel, or if `options.each` is the channel axis."""
    axis, names = _resolve_letters(raster, options).find("C"), raster.source.channels
    if axis < 0 or str(axis) == options.each or raster.shape[axis] <= 1:
        return []
    if len(names) == len(set(filter(None, names))) == raster.shape[axis]:
        return list(names)
    return [f"channel_{index}" for index in range(raster.shape[axis])]


def _get_stored_letters(raster: Raster) -> str:
    """Return the axis letters stored in the file. Unnamed axes are spatial."""
    return raster.source.axes if raster.source.axes else make_spatial_letters(len(raster.shape))


def _resolve_letters(raster: Raster, options: ReadOptions) -> str:
    """Return the axis letters after applying `options.axes`."""
    letters = _get_stored_letters(raster)
    return letters if options.axes is None else _override_letters(letters, raster.shape, options.axes)


def _override_letters(stored_letters: str, shape: tuple[int, ...], axes: str) -> str:
    """Apply the letters in `axes`, which may omit the singleton axes and the sample axis."""
    letters = str(axes).upper()
    if set(letters) <= set(SPATIAL_LETTERS + NON_SPATIAL_LETTERS) and all(
        letters.count(letter) <= 1 for letter in NON_SPATIAL_LETTERS
    ):
        all_axes = range(len(shape))
        non_singleton_axes = [axis for axis in all_axes if shape[axis] > 1]
        candidates = (
            all_axes,
            non_singleton_axes,
            [axis for axis in all_axes if shape[axis] > 1 or stored_letters[axis] not in NON_SPATIAL_LETTERS],
            [axis for axis in non_singleton_axes if stored_letters[axis] != "S"],
        )
        # An omitted axis keeps its letter, unless that letter is now assigned to another axis.
        defaults = ["Q" if letter in letters else letter for letter in stored_letters]
        for named_axes in candidates:
            if len(named_axes) == len(letters):
                overrides = dict(zip(named_axes, letters, strict=True))
                return "".join(overrides.get(axis, defaults[axis]) for axis in all_axes)
    raise GridError(
        f"`axes` needs a letter for each axis of its {format_shape(shape)} values ({stored_letters}): "
        f"Z, Y, X or Q for space, C for channels, T for time, S for red, green and blue; not {axes!r}.",
        parameter="axes",
    )


def select_axes(raster: Raster, options: ReadOptions, slice_info: SliceInfo | None = None) -> Raster:
    """Reduce `raster`, whose values and metric have all of its file's axes, to its spatial axes."""
    shape, letters = raster.shape, _resolve_letters(raster, options)
    slice_index = {slice_info.axis: slice_info.position} if slice_info else {}
    slice_shape = tuple(1 if axis in slice_index else size for axis, size in enumerate(shape))
    indices = _select_non_spatial_indices(letters, slice_shape, raster.source.channels, options) | slice_index
    spatial_axes = [axis for axis in find_spatial_axes(letters) if axis not in slice_index]
    if not spatial_axes:
        raise GridError(
            f"its axes are {letters}, and none of them is spatial. Name them with `axes`, such as ZYX.",
            parameter="axes",
        )
    dropped_axes = _find_droppable_axes(raster, spatial_axes)
    retained_axes = [axis for axis in spatial_axes if axis not in dropped_axes]
    indices |= dict.fromkeys(dropped_axes, 0)
    window = tuple(indices.get(axis, slice(None)) for axis in range(len(shape)))
    written_axes = tuple(axis for axis, size in enumerate(shape) if axis in spatial_axes or size == 1)
    calibration = None if raster.calibration is None else _remove_non_spatial_steps(raster.metric, letters)
    frame_axes = _list_frame_axes(raster)
    selected = replace(
        raster,
        values=raster.values[window] if len(retained_axes) < len(shape) else raster.values,
        calibration=None if calibration is None else _select_metric_axes(calibration, retained_axes, raster.source),
        frame=_select_frame_axes(raster, retained_axes, slice_info),
        dropped_axes=tuple(map(spatial_axes.index, dropped_axes)),
        kind="array" if raster.kind == "picture" and len(retained_axes) > 2 else raster.kind,
        source=replace(
            raster.source,
            axes=letters,
            window=window,
            written_axes=written_axes,
            shape=tuple(shape[axis] for axis in written_axes),
            slice_info=slice_info,
            has_named_axes=bool(raster.source.axes) or options.axes is not None,
            calibration=calibration,
            frame=raster.frame if frame_axes else None,
            frame_axes=frame_axes,
        ),
    )
    if len(selected.shape) == len(retained_axes):
        return selected
    sample_axis = count_retained_axes_before(window, letters.index("S"))
    return merge_samples(replace(selected, values=np.moveaxis(to_array(selected.values), sample_axis, -1)))


def _find_droppable_axes(raster: Raster, spatial_axes: list[int]) -> list[int]:
    """Return the singleton axes to drop. A map keeps all of its axes, because its masks have them."""
    if raster.map_metadata.passable_mask is not None:
        return []
    singleton_axes = [axis for axis in spatial_axes if raster.shape[axis] == 1]
    return singleton_axes[: max(0, len(spatial_axes) - _MIN_SPATIAL_NDIM)]


def _remove_non_spatial_steps(metric: Metric, letters: str) -> Metric:
    """Give the time, channel and sample axes a unitless step of 1."""
    spatial_axes = find_spatial_axes(letters)
    return insert_unitless_axes(metric.select_axes(spatial_axes), metric.shape, spatial_axes)


def _select_metric_axes(metric: Metric, axes: list[int], source: SourceMetadata) -> Metric | None:
    """Return the metric of `axes`, or None if none of them has a step or, in a dataset, uneven coordinates."""
    if all(axis in metric.unitless_axes or (metric.steps[axis] is None and not source.dimensions) for axis in axes):
        return None
    return metric.select_axes(axes)


def _list_frame_axes(raster: Raster) -> tuple[int, ...]:
    """Return the file axis of each index axis of the frame; none if there is no valid frame."""
    if raster.frame is None or not np.isfinite(raster.frame.affine).all():
        return ()
    if raster.source.frame_axes:
        return raster.source.frame_axes
    return tuple(find_spatial_axes(_get_stored_letters(raster))[: len(raster.frame.shape)])


def _select_frame_axes(raster: Raster, retained_axes: list[int], slice_info: SliceInfo | None) -> Frame | None:
    """Return the frame of the retained axes, or None if they are not the spatial axes that the file declares."""
    frame, frame_axes = raster.frame, _list_frame_axes(raster)
    if frame is None or not set(retained_axes) <= set(frame_axes):
        return None
    omitted_axes = set(raster.source.frame_axes or find_spatial_axes(_get_stored_letters(raster))) - set(retained_axes)
    if slice_info and slice_info.axis in frame_axes:
        omitted_axes.remove(slice_info.axis)
        affine, index = frame.affine.copy(), frame_axes.index(slice_info.axis)
        affine[:, -1] += affine[:, index] * slice_info.position
        frame = replace(frame, affine=affine, shape=(*frame.shape[:index], 1, *frame.shape[index + 1 :]))
    if any(raster.shape[axis] != 1 for axis in omitted_axes):
        return None
    return replace(frame, axes=tuple(map(frame_axes.index, retained_axes)))


def _select_non_spatial_indices(
    letters: str, shape: tuple[int, ...], channel_names: tuple[str, ...], options: ReadOptions
) -> dict[int, int]:
    """Return the index along each non-spatial axis. The sample axis has one only if it is used as the channel axis."""
    non_spatial_axes = [axis for axis, letter in enumerate(letters) if letter in NON_SPATIAL_LETTERS]
    indices = {axis: 0 for axis in non_spatial_axes if shape[axis] == 1}
    axis_by_letter = {letters[axis]: axis for axis in non_spatial_axes if shape[axis] > 1}
    if "S" in axis_by_letter and "C" not in axis_by_letter:
        sample_count = shape[axis_by_letter["S"]]
        if sample_count > _MAX_SAMPLE_COUNT or (options.channel is not None and not options.is_secondary):
            axis_by_letter["C"] = axis_by_letter.pop("S")
            if not channel_names:
                channel_names = _SAMPLE_NAMES.get(sample_count, ())
    unselected_axes = {}  # a description for each parameter that is required
    for letter, parameter, noun, selection, names in (
        ("T", "time", "time points", options.time, ()),
        ("C", "channel", "channels", options.channel, channel_names),
    ):
        size = shape[axis_by_letter[letter]] if letter in axis_by_letter else 1
        if selection is None and size > 1:
            listing = f" ({', '.join(names[:MAX_LISTED_NAMES])})" if any(names) and len(names) == size else ""
            unselected_axes[parameter] = f"{size} {noun}{listing}"
        elif selection is not None and (size > 1 or not options.is_secondary):
            index = _resolve_index(selection, size, names, parameter=parameter, letters=letters)
            if letter in axis_by_letter:
                indices[axis_by_letter[letter]] = index
    if unselected_axes:
        raise _make_unselected_axes_error(unselected_axes, letters, shape)
    return indices


def _make_unselected_axes_error(descriptions: dict[str, str], letters: str, shape: tuple[int, ...]) -> GridError:
    """Report the axes that need an index. `descriptions` is keyed by the parameter that selects each."""
    parameters = " and ".join(f"`{parameter}=N`" for parameter in descriptions)
    ndim = sum(size > 1 for letter, size in zip(letters, shape, strict=True) if letter != "S")
    return GridError(
        f"it has {' and '.join(descriptions.values())}: its axes are {letters}, of {format_shape(shape)}. "
        f"Choose with {parameters}, from 0. "
        f'If the file names its axes wrongly, name them with `axes`, such as `axes="{make_spatial_letters(ndim)}"`.',
        parameter=next(iter(descriptions)),
    )


def _resolve_index(selection: int | str, size: int, names: tuple[str, ...], *, parameter: str, letters: str) -> int:
    """Return the index that `selection`, a number or one of `names`, refers to on an axis of length `size`."""
    text = str(selection).strip()
    if (index := _parse_index(text, size)) is not None:
        return index
    matches = [index for index, name in enumerate(names[:size]) if name.casefold() == text.casefold()]
    if len(matches) == 1:
        return matches[0]
    valid_values = f"a number from 0 to {size - 1}" if size > 1 else "only 0"
    if any(names):
        valid_values += f", or one of {', '.join(filter(None, names[:MAX_LISTED_NAMES]))}"
    raise GridError(
        f"`{parameter}` is {valid_values} in this file; not {text!r}. "
        f"Its axes are {letters}, unless `axes` overrides them.",
        parameter=parameter,
    )
