"""Conversion of an xarray variable to a raster. xarray decodes the stored numbers."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from gridwave.core.arrays import Array, CellArray, DType, get_chunked_array, to_array, validate_dtype_and_ndim
from gridwave.core.errors import require_extra
from gridwave.core.metric import Metric
from gridwave.core.missing import map_elementwise, mask_missing
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.io.formats.cf.conventions import (
    FILL_ATTRIBUTES,
    PACKING_ATTRIBUTES,
    Attributes,
    Variable,
    get_unit,
    list_referenced_variables,
)
from gridwave.io.formats.cf.geometry import find_grid_mapping, read_geometry
from gridwave.io.geometry.axes import NON_SPATIAL_LETTERS, select_axes
from gridwave.io.geometry.georeferencing import mask_invalid_cells, may_have_invalid_cells
from gridwave.io.reading import ReadOptions
from gridwave.io.values.packing import Packing

with require_extra("netcdf", "A NetCDF or xarray dataset"):
    import xarray

type OpenChunked = Callable[[tuple[int, ...] | None], CellArray]


@dataclass(frozen=True, kw_only=True, eq=False)
class CfHeader:
    """The metadata that is copied to xarray, NetCDF and Zarr output."""

    name: str | None
    dimensions: tuple[str, ...]
    coordinates: xarray.Dataset
    attributes: dict[str, Any]
    grid_mapping: str | None
    packing: Packing | None
    zarr_format: Literal[2, 3] = 3


def from_data_array(array: xarray.DataArray) -> Raster:
    """Convert `array`, keeping every axis that is longer than 1. Dask values stay lazy."""
    validate_dtype_and_ndim(array.dtype, array.ndim, "the DataArray")
    chunked_values = get_chunked_array(array)
    stored_values = to_array(array.values) if chunked_values is None else chunked_values
    raster = make_raster(array, stored_values, ReadOptions(), "xarray")
    axes = "".join("Q" if letter in NON_SPATIAL_LETTERS else letter for letter in raster.source.axes)
    return select_axes(raster, ReadOptions(axes=axes))


def assemble_data_array(name: str, variables: Mapping[str, Variable]) -> xarray.DataArray:
    """Return the undecoded variable `name` with its decoded coordinates, which are loaded."""
    variable = variables[name]
    coordinates = {
        key: _decode_coordinate(variables[key])
        for key in map(str, (*variable.dims, *list_referenced_variables(variable.attrs)))
        if key != name and key in variables and set(variables[key].dims) <= set(variable.dims)
    }
    return xarray.Dataset({name: variable}, coordinates)[name]


def _decode_coordinate(variable: Variable) -> Variable:
    """Decode a coordinate. Times that xarray cannot decode, such as "months since", remain numbers."""
    dataset = xarray.Dataset({"coordinate": variable.to_base_variable().compute()})
    decode = partial(xarray.decode_cf, dataset, decode_coords=False, decode_timedelta=False, concat_characters=False)
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        return decode()["coordinate"].variable.load()
    return decode(decode_times=False)["coordinate"].variable.load()


def make_raster(
    array: xarray.DataArray,
    stored_values: CellArray,
    options: ReadOptions,
    format_name: str,
    open_stored: OpenChunked | None = None,
) -> Raster:
    """Return a raster with all axes of `array`, which supplies only the metadata of `stored_values`."""
    geometry, decoder = read_geometry(array), _Decoder.from_attributes(array.attrs, stored_values.dtype, options)
    header = CfHeader(
        name=None if array.name is None else str(array.name),
        dimensions=tuple(map(str, array.dims)),
        coordinates=array.coords.to_dataset(),
        attributes=dict(array.attrs),
        grid_mapping=find_grid_mapping(array),
        packing=decoder.packing,
    )
    frame = geometry.frame
    has_invalid_cells = frame is not None and frame.crs and may_have_invalid_cells(frame)
    decode = partial(_decode_values, decoder, geometry.metric if has_invalid_cells else None)
    labels = geometry.dimensions[geometry.letters.find("C")].coordinates if "C" in geometry.letters else None
    source = SourceMetadata(
        format=format_name,
        header=header,
        axes=geometry.letters,
        channels=tuple(map(str, labels)) if labels is not None and labels.dtype.kind in "UTO" else (),
        open_chunked=None if open_stored is None else partial(_open_decoded, open_stored, decode),
        dimensions=geometry.dimensions,
        frame_axes=geometry.frame_axes,
    )
    values = decode(stored_values)
    no_data = next(iter(decoder.fill_values), None)
    if no_data is None and options.no_data is None and values.dtype.kind == "f":
        no_data = math.nan
    return Raster(
        values,
        calibration=geometry.metric,
        frame=geometry.frame,
        no_data=no_data,
        value_unit=get_unit(array.attrs),
        source=source,
    )


def _decode_values(decoder: _Decoder, domain_metric: Metric | None, stored_values: CellArray) -> CellArray:
    """Decode the values, and mask the cells that are outside the domain of the CRS of `domain_metric`."""
    values = decoder.decode(stored_values)
    return values if domain_metric is None else mask_invalid_cells(Raster(values, calibration=domain_metric)).values


def _open_decoded(
    open_stored: OpenChunked, decode: Callable[[CellArray], CellArray], chunk_shape: tuple[int, ...] | None
) -> CellArray:
    return decode(open_stored(chunk_shape))


@dataclass(frozen=True, kw_only=True, eq=False)
class _Decoder:
    """Converts stored numbers to values. Unlike in xarray, integers with missing cells remain integers, masked."""

    stored_dtype: DType
    packing_attributes: dict[str, Any]
    fill_values: tuple[float, ...]  # stored numbers, after applying `_Unsigned`

    @classmethod
    def from_attributes(cls, attributes: Attributes, dtype: DType, options: ReadOptions) -> _Decoder:
        if dtype.kind == "b":  # a comparison keeps the attributes of its operand
            attributes = {}
        packing_attributes = {key: attributes[key] for key in PACKING_ATTRIBUTES if key in attributes}
        if np.all(attributes.get("scale_factor", 1) == 1) and np.all(attributes.get("add_offset", 0) == 0):
            packing_attributes.pop("scale_factor", None)
            packing_attributes.pop("add_offset", None)
        decoder = cls(stored_dtype=dtype, packing_attributes=packing_attributes, fill_values=())
        if options.no_data is not None:
            return replace(decoder, fill_values=() if options.no_data == "none" else (options.no_data,))
        declared = [attributes[key] for key in FILL_ATTRIBUTES if attributes.get(key) is not None]
        fill_values = [
            value for values in declared for value in np.ravel(values).tolist() if not isinstance(value, str)
        ]
        if decoder._declared_dtype != dtype:
            fill_values = np.array(fill_values, np.int64).astype(decoder._declared_dtype).tolist()
        return replace(decoder, fill_values=tuple(fill_values))

    @property
    def packing(self) -> Packing | None:
        attributes = self.packing_attributes
        scale, offset = np.ravel(attributes.get("scale_factor", 1))[0], np.ravel(attributes.get("add_offset", 0))[0]
        packing = Packing(dtype=self._declared_dtype, scale=float(scale), offset=float(offset))
        return None if packing.is_identity else packing

    @property
    def _declared_dtype(self) -> DType:
        """The stored type, with the signedness that `_Unsigned` gives it."""
        signedness = {key: value for key, value in self.packing_attributes.items() if key == "_Unsigned"}
        return _unpack(np.zeros(1, self.stored_dtype), signedness).dtype

    def decode(self, stored_values: CellArray) -> CellArray:
        if not self.packing_attributes and all(map(math.isnan, self.fill_values)):
            return stored_values
        dtype = _unpack(np.zeros(1, self.stored_dtype), self.packing_attributes).dtype
        values: CellArray = map_elementwise(self._decode_chunk, dtype, stored_values)
        return values

    def _decode_chunk(self, stored_values: Array) -> Array:
        values, declared_values = (
            _unpack(stored_values, self.packing_attributes),
            stored_values.astype(self._declared_dtype, copy=False),
        )
        missing_mask = np.zeros(stored_values.shape, bool)
        with np.errstate(over="ignore"):
            for fill_value in self.fill_values:
                missing_mask |= declared_values == fill_value
        return (
            np.where(missing_mask, np.nan, values) if values.dtype.kind == "f" else mask_missing(values, missing_mask)
        )


def _unpack(stored_values: Array, attributes: dict[str, Any]) -> Array:
    """Apply the packing `attributes` as xarray does when it opens a file."""
    if not attributes:
        return stored_values
    dimensions = [f"axis_{axis}" for axis in range(stored_values.ndim)]
    return xarray.decode_cf(xarray.Dataset({"stored": (dimensions, stored_values, attributes)}))["stored"].values
