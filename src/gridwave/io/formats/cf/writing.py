"""Conversion of a raster to an xarray dataset that follows the CF conventions."""

import math
from typing import Any

import numpy as np
lazy import pyproj

from gridwave.core.arrays import CellArray, is_masked
from gridwave.core.errors import require_extra
from gridwave.core.frame import Frame
from gridwave.core.raster import Raster
from gridwave.io.formats.cf.conventions import FILL_ATTRIBUTES, PACKING_ATTRIBUTES, REFERENCE_ATTRIBUTES, Variable
from gridwave.io.formats.cf.geometry import ROTATED_COORDINATE_NAMES
from gridwave.io.formats.cf.reading import CfHeader
from gridwave.io.geometry.axes import find_spatial_axes
from gridwave.io.geometry.georeferencing import compute_geotransform
from gridwave.io.output.layout import get_file_frame
from gridwave.io.output.results import (
    get_numeric_values,
    get_sentinel_value,
    is_representable,
    is_usable_as_no_data,
    remove_mask,
    to_result,
)

with require_extra("netcdf", "A NetCDF or xarray dataset"):
    import xarray

type Variables = dict[str, Variable]

DEFAULT_VARIABLE_NAME = "data"
GRID_MAPPING_NAME = "spatial_ref"

_ENCODING_ATTRIBUTES = (*FILL_ATTRIBUTES, *PACKING_ATTRIBUTES, *REFERENCE_ATTRIBUTES)
_RANGE_ATTRIBUTES = ("valid_range", "valid_min", "valid_max")  # netCDF4 and GDAL mask the values outside
_NAMES_BY_LETTER = {"T": "time", "C": "band", "S": "band", "Z": "z", "Y": "y", "X": "x"}
_GEOGRAPHIC_ATTRIBUTES = {
    "x": {"standard_name": "longitude", "units": "degrees_east"},
    "y": {"standard_name": "latitude", "units": "degrees_north"},
}
_UDUNITS_NAMES = {"µm": "um", "Å": "angstrom", "US survey foot": "US_survey_foot"}


def to_data_array(raster: Raster) -> xarray.DataArray:
    """Return the DataArray that xarray would read from the raster's NetCDF file, but without packing."""
    result = to_result(raster)
    assert isinstance(result, Raster)
    (array,) = xarray.decode_cf(build_dataset(result, packs_values=False), decode_coords="all").data_vars.values()
    return array if array.chunks else array.load()


def build_dataset(raster: Raster, *, packs_values: bool = True) -> xarray.Dataset:
    """Return a dataset with one variable, whose values are encoded for storage."""
    values, header = get_numeric_values(raster), raster.source.header
    name, attributes = DEFAULT_VARIABLE_NAME, {}
    if isinstance(header, CfHeader):
        dimensions, coordinates = _copy_coordinates(raster, header)
        grid_mapping = header.grid_mapping
        if header.name is not None and header.name not in (*coordinates, *dimensions):
            name = header.name
        if not raster.is_result:
            attributes = _copy_attributes(header.attributes, _ENCODING_ATTRIBUTES + _RANGE_ATTRIBUTES)
            packing = header.packing if packs_values else None
            if packing is not None and (packed_values := packing.pack(values)) is not None:
                values = packed_values
                attributes |= {"scale_factor": packing.scale, "add_offset": packing.offset}
    else:
        dimensions, coordinates = _build_coordinates(raster)
        grid_mapping = GRID_MAPPING_NAME if GRID_MAPPING_NAME in coordinates else None
        if raster.value_unit is not None and not raster.is_result:
            attributes["units"] = raster.value_unit
    values, fill_value = _choose_fill_value(values, raster)
    if fill_value is not None:
        attributes["_FillValue"] = values.dtype.type(fill_value)
    if grid_mapping is not None:
        attributes["grid_mapping"] = grid_mapping
    for coordinate in coordinates.values():
        coordinate.encoding["_FillValue"] = None
    return xarray.Dataset({name: (dimensions, remove_mask(values, fill_value), attributes)}, coordinates)


def _copy_attributes(attributes: dict[Any, Any], excluded_keys: tuple[str, ...]) -> dict[str, Any]:
    """Copy the text and numeric attributes, which both NetCDF and Zarr can store."""
    return {
        key: value
        for key, value in attributes.items()
        if key not in excluded_keys and all(map(_is_text_or_number, np.array(value, object, ndmin=1)))
    }


def _is_text_or_number(value: object) -> bool:
    return isinstance(value, str | int | float | np.number) and not isinstance(value, bool)


def _copy_coordinates(raster: Raster, header: CfHeader) -> tuple[list[str], Variables]:
    """Return the source's dimensions and coordinates. The coordinate of a selected time or band becomes a scalar."""
    source = raster.source
    indices = {
        name: source.window[axis] for axis, name in enumerate(header.dimensions) if axis not in source.written_axes
    }
    coordinates: Variables = {}
    for name, variable in header.coordinates.isel(indices, missing_dims="ignore").variables.items():
        attributes = _copy_attributes(variable.attrs, _ENCODING_ATTRIBUTES)
        encoding = {key: variable.encoding[key] for key in ("units", "calendar") if key in variable.encoding}
        coordinates[str(name)] = xarray.Variable(variable.dims, variable.values, attributes, encoding)
    return [header.dimensions[axis] for axis in source.written_axes], coordinates


def _build_coordinates(raster: Raster) -> tuple[list[str], Variables]:
    """Name the axes by their letters, and derive their coordinates from the frame, or else from the spacing."""
    letters, frame = raster.source.written_axis_letters, get_file_frame(raster)
    dimensions: list[str] = []
    for axis, letter in enumerate(letters):
        name = _NAMES_BY_LETTER.get(letter)
        dimensions.append(f"dim_{axis}" if name is None or name in dimensions else name)
    spatial_axes = find_spatial_axes(letters)
    if raster.source.frame_axes:
        spatial_axes = [axis for axis in spatial_axes if raster.source.written_axes[axis] in raster.source.frame_axes]
    if frame is not None and len(frame.shape) == len(spatial_axes):
        vectors = frame.affine[:-1, :-1]
        is_axis_aligned = np.count_nonzero(vectors) == len(spatial_axes)
        if is_axis_aligned:
            for axis, component in zip(spatial_axes, np.abs(vectors).argmax(axis=0), strict=True):
                dimensions[axis] = "xyz"[component]
        if is_axis_aligned or len(spatial_axes) == 2:
            names, shape = zip(*((dimensions[axis], raster.source.shape[axis]) for axis in spatial_axes), strict=True)
            return dimensions, _build_frame_coordinates(frame, names, shape, is_axis_aligned=is_axis_aligned)
    return dimensions, _build_spacing_coordinates(raster, dimensions)


def _build_frame_coordinates(
    frame: Frame, dimensions: tuple[str, ...], shape: tuple[int, ...], *, is_axis_aligned: bool
) -> Variables:
    """Return the cell centres, as 2D coordinates if the frame is rotated, and the grid mapping."""
    coordinates: Variables = {}
    for name, (*steps, start) in zip("xyz", frame.affine[:-1], strict=False):
        attributes = _describe_map_axis(name, frame)
        if is_axis_aligned:
            axis = dimensions.index(name)
            centres = start + steps[axis] * np.arange(shape[axis])
            coordinates[name] = xarray.Variable(name, centres, attributes | {"axis": name.upper()})
        else:
            rows, columns = np.indices(shape, sparse=True)
            centres = start + steps[0] * rows + steps[1] * columns
            coordinates[ROTATED_COORDINATE_NAMES["xy".index(name)]] = xarray.Variable(dimensions, centres, attributes)
    if len(shape) == 2:
        mapping = pyproj.CRS.from_wkt(frame.crs.to_wkt()).to_cf() if frame.crs else {}
        x_column, x_row, x_origin, y_column, y_row, y_origin = compute_geotransform(frame)
        mapping["GeoTransform"] = " ".join(map(repr, (x_origin, x_column, x_row, y_origin, y_column, y_row)))
        coordinates[GRID_MAPPING_NAME] = xarray.Variable((), np.int32(0), mapping)
    return coordinates


def _describe_map_axis(name: str, frame: Frame) -> dict[str, str]:
    if frame.is_geographic:
        return _GEOGRAPHIC_ATTRIBUTES[name]
    attributes = _describe_unit(frame.unit)
    return attributes | {"standard_name": f"projection_{name}_coordinate"} if frame.crs else attributes


def _describe_unit(unit: str | None) -> dict[str, str]:
    return {} if unit is None else {"units": _UDUNITS_NAMES.get(unit, unit)}


def _build_spacing_coordinates(raster: Raster, dimensions: list[str]) -> Variables:
    """Return coordinates from 0 for the axes that have a known length."""
    metric, source = raster.metric, raster.source
    if metric.spacing is None:
        return {}
    names = [
        name
        for name, axis in zip(dimensions, source.written_axes, strict=True)
        if not source.window or isinstance(source.window[axis], slice)
    ]
    return {
        name: xarray.Variable(name, step * np.arange(size), _describe_unit(metric.unit))
        for axis, (name, size, step) in enumerate(zip(names, raster.shape, metric.spacing, strict=True))
        if axis not in metric.unitless_axes and not math.isnan(step)
    }


def _choose_fill_value(values: CellArray, raster: Raster) -> tuple[CellArray, float | None]:
    """Return the values, widened if they leave no value unused, and the value that marks missing cells."""
    fill_value = raster.no_data
    if isinstance(values, np.ndarray):
        needs_fill_value = is_masked(values) or (fill_value is not None and not raster.is_result)
    else:
        needs_fill_value = fill_value is not None
    if not needs_fill_value:
        return values, None
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    is_reusable = fill_value is not None and not raster.is_result and is_representable(fill_value, values.dtype)
    if is_reusable and (fill_value != 0 or is_usable_as_no_data(0, values)):  # erased cells are 0, but not missing
        return values, fill_value
    may_use_every_value = values.dtype.kind != "f" and not raster.is_result
    if may_use_every_value and not is_usable_as_no_data(get_sentinel_value(values.dtype), values):
        values = values.astype(np.int64)
    return values, get_sentinel_value(values.dtype)
