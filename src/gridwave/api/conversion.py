"""Conversion of third-party objects that the public functions accept in place of an array."""

import sys
from copy import replace
from typing import Any, TypeGuard, cast

lazy from xarray import DataArray

from gridwave.core.raster import Raster
lazy from gridwave.io.formats.cf.reading import from_data_array
lazy from gridwave.io.formats.image import from_pillow


def is_data_array(value: object) -> TypeGuard[DataArray]:
    xarray = sys.modules.get("xarray")  # a caller with a DataArray has already imported it
    return xarray is not None and isinstance(value, xarray.DataArray)


def convert_input[Value](value: Value) -> Value | Raster:
    """Return a Pillow image or a DataArray as the raster of its file, and any other value unchanged."""
    pillow = sys.modules.get("PIL.Image")  # a caller with an image has already imported it
    if pillow is not None and isinstance(value, pillow.Image):
        return from_pillow(value)
    if is_data_array(value):
        raster = from_data_array(value)
        return replace(raster, source=replace(raster.source, result_shape=value.shape))
    return value


def match_layer_shape[Value](grid: Value, *layers: object) -> Value:
    """Drop axes of length 1 from a plain array, such as a result, if they were dropped from a DataArray in `layers`."""
    for layer in layers:
        if isinstance(layer, Raster) and getattr(grid, "shape", ()) == layer.source.result_shape:
            return grid if isinstance(grid, Raster) else reshape_result(grid, layer.shape)
    return grid


def get_result_shape(*arguments: object) -> tuple[int, ...] | None:
    """Return the shape of the DataArray that the first raster among `arguments` came from, or None."""
    for argument in arguments:
        if isinstance(argument, Raster):
            return argument.source.result_shape
    return None


def reshape_result[Values](values: Values, shape: tuple[int, ...] | None) -> Values:
    """Give per-cell `values` the `shape` from `get_result_shape`."""
    array: Any = values
    return values if shape is None or array.shape == shape else cast("Values", array.reshape(shape))
