"""Zarr arrays as xarray variables: the storage of dimension names and fill values in both Zarr formats."""

import os
from typing import Any

import numpy as np
lazy import xarray
lazy import zarr
lazy from xarray.backends.zarr import FillValueCoder

from gridwave.core.arrays import ZarrArray
from gridwave.io.formats.cf import conventions
from gridwave.io.formats.cf.conventions import Variable
lazy from gridwave.io.formats.cf.reading import assemble_data_array

_DIMENSIONS_ATTRIBUTE = "_ARRAY_DIMENSIONS"  # format 2 has no field for dimension names


def get_dimensions(array: ZarrArray) -> tuple[str, ...]:
    """Return the dimension names, or none unless every axis has one."""
    names: Any = array.attrs.get(_DIMENSIONS_ATTRIBUTE)
    if not names:
        names = getattr(array.metadata, "dimension_names", None)
    return tuple(names) if names and len(names) == array.ndim and all(names) else ()


def list_data_variables(group: zarr.Group) -> list[str]:
    """Return the names of the group's arrays that are neither scalars nor coordinates."""
    variables = {name: (array.ndim, get_dimensions(array), dict(array.attrs)) for name, array in group.arrays()}
    return conventions.list_data_variables(variables)


def is_cf_variable(array: ZarrArray, parent_group: zarr.Group | None) -> bool:
    """Return whether `array` is in a dataset or has encoded values. Any other array is read without xarray."""
    if get_dimensions(array) and (parent_group is not None or array.metadata.zarr_format == 2):
        return True
    return any(key in array.attrs for key in conventions.FILL_ATTRIBUTES + conventions.PACKING_ATTRIBUTES)


def open_data_array(array: ZarrArray, array_path: str, parent_group: zarr.Group | None) -> xarray.DataArray:
    """Return the metadata and coordinates of `array`, with placeholder values.

    Unlike xarray.open_zarr, this accepts an array without a group, and a group that has unrelated arrays.
    """
    array_name, variables = os.path.basename(array_path), {}
    for name in (*get_dimensions(array), *conventions.list_referenced_variables(dict(array.attrs))):
        if parent_group is None or name in (array_name, ".", "..") or "/" in name:
            continue
        if isinstance(member := parent_group.get(name), zarr.Array):
            variables[name] = _make_variable(member, member[...])
    variables[array_name] = _make_variable(array, np.broadcast_to(np.zeros((), array.dtype), array.shape))
    data_array = assemble_data_array(array_name, variables)
    data_array.name = None if parent_group is None else array_name
    return data_array


def _make_variable(array: ZarrArray, values: object) -> Variable:
    attributes: dict[str, Any] = dict(array.attrs)
    attributes.pop(_DIMENSIONS_ATTRIBUTE, None)
    dimensions, fill_value = get_dimensions(array), attributes.get("_FillValue")
    if isinstance(fill_value, str) and array.dtype.kind == "f":  # Base64 in format 3, or JSON's "NaN"
        is_base64 = fill_value.endswith("=")
        attributes["_FillValue"] = FillValueCoder.decode(fill_value, array.dtype) if is_base64 else float(fill_value)
    elif fill_value is None and array.metadata.zarr_format == 2 and dimensions and array.fill_value is not None:
        attributes["_FillValue"] = array.fill_value
    return xarray.Variable(dimensions or [f"dim_{axis}" for axis in range(array.ndim)], values, attributes)
