"""Converts the `intensity` and `percentiles` arguments of `measure`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input, is_data_array
from gridwave.core.arrays import CellArray, format_shape, get_chunked_array, to_array
from gridwave.core.errors import GridError, make_argument_error, require_extra
from gridwave.core.raster import Raster
from gridwave.selection.axis_mapping import AxisMapping, GridLike
lazy from gridwave.core.chunked_arrays import to_dask_array

_CHANNEL_ADVICE = "Pass a dict with one Grid per channel."


def split_channels(
    images: Mapping[str, GridLike], sources: Mapping[str, object], mapping: AxisMapping
) -> dict[str, GridLike]:
    """Replace each image that has one axis more than the grid with its channels, named `channel_0` and so on.

    `sources` has each image as it was before `convert_input`.
    """
    channels: dict[str, GridLike] = {}
    for name, image in images.items():
        named_images = _split_image(name, image, sources[name], mapping)
        if duplicates := channels.keys() & named_images.keys():
            raise GridError(
                f"two `intensity` images would have the column {min(duplicates)}_mean. Rename one of them.",
                parameter="intensity",
            )
        channels |= named_images
    return channels


def _split_image(name: str, image: GridLike, source: Any, mapping: AxisMapping) -> dict[str, GridLike]:
    """Return the channels of `image` by the prefix of their columns, or `image` itself if it has no channel axis."""
    parameter = f"intensity {name}".strip()
    values = image.values if isinstance(image, Raster) else image
    chunked_array = get_chunked_array(values)
    array = to_array(values, parameter) if chunked_array is None else chunked_array
    axis = _find_channel_axis(array.shape, mapping, is_raster=isinstance(image, Raster))
    if axis is None:
        return {name: image if isinstance(image, Raster) else array}
    if isinstance(image, Raster) and image.source.format and image.shape[1:] == image.shape[:-1]:
        raise make_argument_error(
            parameter, f"is {format_shape(image.shape)}, so its channel axis is ambiguous. {_CHANNEL_ADVICE}"
        )
    channels: Sequence[GridLike]
    if is_data_array(source):  # each channel retains the coordinates by which it is aligned
        dimension = source.squeeze().dims[0 if axis == 0 else -1]
        channels = [convert_input(source.isel({dimension: index})) for index in range(source.sizes[dimension])]
    elif _has_coordinates(image) and _has_coordinates(mapping.grid):
        raise make_argument_error(
            parameter, f"has coordinates and an extra axis, so it cannot be aligned with the grid. {_CHANNEL_ADVICE}"
        )
    else:
        channels = _unstack_channels(array, axis)
    prefix = "" if name == "" else f"{name}_"
    return {f"{prefix}channel_{index}": channel for index, channel in enumerate(channels)}


def _find_channel_axis(shape: tuple[int, ...], mapping: AxisMapping, *, is_raster: bool) -> int | None:
    """Return the extra axis of an image: the last, or in a raster also the first, as for the pages of a TIFF."""
    file_ndim = len(mapping.shape) + len(mapping.dropped_axes)
    if len(shape) <= len(mapping.shape):
        return None
    if shape[-1] and _drop_singletons(shape[:-1]) == _drop_singletons(mapping.shape):
        return None if shape[-1] == 1 and len(shape) == file_ndim else len(shape) - 1
    return 0 if is_raster and shape[0] > 1 and shape[1:] == mapping.shape else None


def _drop_singletons(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _has_coordinates(grid: object) -> bool:
    return isinstance(grid, Raster) and (grid.frame is not None or bool(grid.source.dimensions))


def _unstack_channels(array: CellArray, axis: int) -> list[CellArray]:
    """Return a view per index along `axis`. A chunked array is not loaded."""
    if not isinstance(array, np.ndarray):
        with require_extra("dask", "Working on a Zarr array"):
            array = to_dask_array(array)
    return [array[(slice(None),) * axis + (index,)] for index in range(array.shape[axis])]


def validate_percentiles(percentiles: ArrayLike) -> tuple[float, ...]:
    """Return the distinct percentiles, in their order."""
    is_numeric = all(
        isinstance(item, int | float | np.integer | np.floating) and not isinstance(item, bool) and 0 <= item <= 100
        for item in np.atleast_1d(np.array(percentiles, object))
    )
    if not is_numeric:
        raise GridError(f"`percentiles` must be numbers from 0 to 100, not {percentiles!r}.", parameter="percentiles")
    return tuple(dict.fromkeys(np.abs(np.array(percentiles, float, ndmin=1)).tolist()))
