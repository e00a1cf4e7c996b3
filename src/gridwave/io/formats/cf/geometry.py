"""The axes, frame and metric that a DataArray's coordinates and grid mapping define."""

import math
from dataclasses import dataclass

import numpy as np
lazy import pyproj
lazy import xarray
lazy from rasterio.crs import CRS

from gridwave.core.alignment import MAX_LATTICE_ERROR
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import DEGREES_PER_TURN, Frame
from gridwave.core.metric import Metric
from gridwave.core.source import Dimension
from gridwave.core.units import get_conversion_factor, is_length_unit, parse_unit
from gridwave.io.formats.cf.conventions import get_axis_letter, get_unit, is_longitude_or_latitude, make_letters_unique

DEGREES = "degrees"
ROTATED_COORDINATE_NAMES = ("xc", "yc")  # rioxarray's names for the 2D coordinates of a rotated raster

_CANONICAL_NAMES = {"X": "x", "Y": "y", "T": "time"}
_WKT_ATTRIBUTES = ("crs_wkt", "spatial_ref")
_DEFAULT_GEOGRAPHIC_EPSG = 4326
_FLOAT64_DIGITS = 17


@dataclass(frozen=True, kw_only=True, eq=False)
class Geometry:
    """The geometry of all axes of a variable. `frame_axes` are those of `frame`."""

    letters: str
    dimensions: tuple[Dimension, ...]
    frame: Frame | None
    frame_axes: tuple[int, ...]
    metric: Metric | None


def find_grid_mapping(array: xarray.DataArray) -> str | None:
    """Return the name of the coordinate that holds the CRS. Arithmetic can drop the attribute that names it."""
    declared_names = str(array.attrs.get("grid_mapping", array.encoding.get("grid_mapping", ""))).replace(":", " ")
    for name in (*declared_names.split(), *array.coords):
        if name in array.coords and {"grid_mapping_name", "GeoTransform", *_WKT_ATTRIBUTES} & array[name].attrs.keys():
            return str(name)
    return None


def read_geometry(array: xarray.DataArray) -> Geometry:
    """Interpret the coordinates of `array`, without reading its values."""
    letters, dimensions = _read_dimensions(array)
    map_axes = _find_map_axes(letters, dimensions)
    mapping_name = find_grid_mapping(array)
    mapping = {} if mapping_name is None else array[mapping_name].attrs
    crs = _read_crs(mapping)
    if crs is None and map_axes and all(dimensions[axis].unit == DEGREES for axis in map_axes):
        crs = CRS.from_epsg(_DEFAULT_GEOGRAPHIC_EPSG)
    if crs is not None and map_axes:
        dimensions = _assign_crs(dimensions, map_axes, crs)
    frame, frame_axes = None, tuple(sorted(map_axes))
    if map_axes:
        frame = _fit_frame(array, dimensions, map_axes, mapping.get("GeoTransform"))
    metric = _build_metric(array.shape, letters, dimensions, frame, frame_axes)
    if frame is not None and crs is None and "Z" in letters and array.shape[letters.index("Z")] > 1:
        volume_axes = (*map_axes, letters.index("Z"))
        volume_frame = _fit_frame(array, dimensions, volume_axes, None)
        if volume_frame is not None and metric is not None and metric.is_axis_aligned:
            frame, frame_axes = volume_frame, tuple(sorted(volume_axes))
    return Geometry(letters=letters, dimensions=tuple(dimensions), frame=frame, frame_axes=frame_axes, metric=metric)


def _read_dimensions(array: xarray.DataArray) -> tuple[str, list[Dimension]]:
    """Return the letter and the coordinates of each axis."""
    letters, dimensions = "", []
    for name in map(str, array.dims):
        coordinate = _find_coordinate(array, name)
        if coordinate is None:
            letters += get_axis_letter(name, {})
            dimensions.append(Dimension(name))
            continue
        coordinate_name, attributes = str(coordinate.name), {**coordinate.encoding, **coordinate.attrs}
        letter = get_axis_letter(coordinate_name, attributes, coordinate.dtype.kind)
        is_geographic = letter in "XY" and is_longitude_or_latitude(coordinate_name, attributes)
        unit = DEGREES if is_geographic else get_unit(attributes)
        letters += letter
        dimensions.append(Dimension(name, coordinate.values, unit, is_longitude=is_geographic and letter == "X"))
    letters = make_letters_unique(letters, array.shape)
    for axis, (letter, dimension) in enumerate(zip(letters, dimensions, strict=True)):
        name = dimension.name
        if letters.count(letter) == 1 and _CANONICAL_NAMES.get(letter) not in array.dims:
            name = _CANONICAL_NAMES.get(letter, name)
        has_numbers = dimension.coordinates is None or dimension.coordinates.dtype.kind in "iuf"
        dimensions[axis] = dimension._replace(name=name, is_spatial=letter not in "TC" and has_numbers)
    return letters, dimensions


def _find_coordinate(array: xarray.DataArray, dimension: str) -> xarray.DataArray | None:
    """Return the coordinate of the same name, or else a longitude or latitude along that dimension alone."""
    if dimension in array.coords and array[dimension].ndim == 1:
        return array[dimension]
    for name in array.coords:
        coordinate = array[name]
        if coordinate.dims == (dimension,) and is_longitude_or_latitude(str(name), coordinate.attrs):
            return coordinate
    return None


def _find_map_axes(letters: str, dimensions: list[Dimension]) -> tuple[int, ...]:
    """Return the x and y axes. If neither is named, the last two spatial axes are y and x."""
    if "X" in letters and "Y" in letters:
        return letters.index("X"), letters.index("Y")
    spatial_axes = [axis for axis, dimension in enumerate(dimensions) if dimension.is_spatial]
    if set(letters) & set("XYZ") or len(spatial_axes) < 2:
        return ()
    return spatial_axes[-1], spatial_axes[-2]


def _read_crs(mapping: dict[str, object]) -> CRS | None:
    """Parse the attributes of a grid mapping variable."""
    wkt = next((str(mapping[key]) for key in _WKT_ATTRIBUTES if mapping.get(key)), None)
    if wkt is None and "grid_mapping_name" not in mapping:
        return None
    try:
        return CRS.from_wkt(pyproj.CRS.from_cf(mapping).to_wkt() if wkt is None else wkt)
    except (ValueError, KeyError, RuntimeError) as error:  # the base classes of both libraries' CRSError
        raise GridError(f"its `grid_mapping` does not define a CRS ({error}).") from None


def _assign_crs(dimensions: list[Dimension], map_axes: tuple[int, ...], crs: CRS) -> list[Dimension]:
    """Give the map axes `crs`, and its unit if they have none."""
    assigned = list(dimensions)
    for axis in map_axes:
        dimension = dimensions[axis]
        unit = dimension.unit
        if crs.is_geographic or unit in (None, DEGREES):
            unit = _get_crs_unit(crs)
        is_longitude = crs.is_geographic and axis == map_axes[0]
        assigned[axis] = dimension._replace(crs=crs, unit=unit, is_longitude=is_longitude)
    return assigned


def _get_crs_unit(crs: CRS) -> str | None:
    return DEGREES if crs.is_geographic else parse_unit(crs.units_factor[0])


def _fit_frame(
    array: xarray.DataArray, dimensions: list[Dimension], axes: tuple[int, ...], geotransform: object
) -> Frame | None:
    """Return the frame of the x, y and optional z axes in `axes`, or None if they are not a regular lattice."""
    x_dimension = dimensions[axes[0]]
    crs, unit = x_dimension.crs, x_dimension.unit
    if crs is not None:
        unit = _get_crs_unit(crs)
    elif unit is not None and not is_length_unit(unit):
        return None
    if all(dimensions[axis].coordinates is None for axis in axes):
        affine = _read_rotated_affine(array, axes)
    else:
        affine = np.eye(len(axes) + 1)
        affine[:-1, :-1] = 0
        for component, axis in enumerate(axes):
            start, step = _fit_lattice(dimensions[axis], unit)
            if array.shape[axis] == 1 and geotransform is not None:  # one coordinate does not define a step
                step = float(str(geotransform).split()[(1, 5)[component]])
            affine[component, [sorted(axes).index(axis), -1]] = step, start
    if affine is None or not np.isfinite(affine).all():
        return None
    shape = tuple(array.shape[axis] for axis in sorted(axes))
    return Frame(affine, shape, crs=crs, unit=unit, is_geographic=unit == DEGREES)


def _read_rotated_affine(array: xarray.DataArray, axes: tuple[int, ...]) -> Array | None:
    """Fit an affine to the 2D coordinates of a rotated raster. Return None if they are absent or curvilinear."""
    names = [array.dims[axis] for axis in sorted(axes)]
    affine = np.eye(3)
    for component, name in enumerate(ROTATED_COORDINATE_NAMES):
        if name not in array.coords or set(array[name].dims) != set(names) or min(array[name].shape) < 2:
            return None
        coordinates = array[name].transpose(*names).values
        steps = [_fit_step(line) for line in (coordinates[:, 0], coordinates[0])]
        rows, columns = np.ogrid[: coordinates.shape[0], : coordinates.shape[1]]
        errors = coordinates - coordinates[0, 0] - rows * steps[0] - columns * steps[1]
        if not np.abs(errors).max() <= MAX_LATTICE_ERROR * math.hypot(*steps):
            return None
        affine[component] = *steps, coordinates[0, 0]
    return affine


def _fit_lattice(dimension: Dimension, unit: str | None) -> tuple[float, float]:
    """Return the first coordinate and the step, in `unit`. The step is NaN if it is unknown or uneven."""
    coordinates = dimension.coordinates
    is_convertible = dimension.unit == unit or (is_length_unit(dimension.unit) and is_length_unit(unit))
    if coordinates is None or not len(coordinates) or not is_convertible:
        return math.nan, math.nan
    factor = get_conversion_factor(dimension.unit, unit)
    start = float(str(coordinates[0])) * factor  # the shortest decimal form of a float32 is the intended value
    if dimension.is_longitude and not np.isfinite(_fit_even_step(coordinates)):
        coordinates = np.unwrap(coordinates, period=DEGREES_PER_TURN)
    return start, _fit_even_step(coordinates) * factor


def _fit_even_step(coordinates: Array) -> float:
    """Return the step of evenly spaced coordinates, and otherwise NaN."""
    if len(coordinates) < 2 or not np.isfinite(coordinates).all():
        return math.nan
    step = _fit_step(coordinates)
    errors = coordinates.astype(float) - step * np.arange(len(coordinates))
    is_even = step != 0 and np.abs(errors - errors[0]).max() <= MAX_LATTICE_ERROR * abs(step)
    return step if is_even else math.nan


def _fit_step(coordinates: Array) -> float:
    """Return the mean step, with the fewest digits that reproduce the last coordinate within its rounding error."""
    step_count = len(coordinates) - 1
    step = (float(coordinates[-1]) - float(coordinates[0])) / step_count
    max_error = 2 * float(np.spacing(np.abs(coordinates).max())) / step_count if coordinates.dtype.kind == "f" else 0
    candidates = (float(f"{step:.{digits}g}") for digits in range(1, _FLOAT64_DIGITS))
    return next((candidate for candidate in candidates if abs(candidate - step) <= max_error), step)


def _build_metric(
    shape: tuple[int, ...], letters: str, dimensions: list[Dimension], frame: Frame | None, map_axes: tuple[int, ...]
) -> Metric | None:
    """Return the metric of all axes, or None if no spatial axis has a step."""
    if frame is not None:
        metric = Metric.from_affine(frame.shape, frame.affine, frame.unit, frame.crs)
        unit, other_axes = "m" if frame.is_geographic else frame.unit, set(range(len(shape))) - set(map_axes)
    else:
        spatial_dimensions = [dimension for dimension in dimensions if dimension.is_spatial]
        units = [dimension.unit for dimension in spatial_dimensions if is_length_unit(dimension.unit)]
        unit = units[-1] if units else None
        if any(dimensions[axis].unit == DEGREES for axis in map_axes):
            unit = "m"
        lengths = [len(each.coordinates) for each in spatial_dimensions if each.coordinates is not None]
        if not lengths or (unit is None and min(lengths) < 2):
            return None
        metric, other_axes = Metric.from_spacing((), (), unit), set(range(len(shape)))
    for axis in sorted(other_axes):
        step = _get_axis_step(dimensions[axis], unit, is_named=letters[axis] != "Q" or axis in map_axes)
        if step is not None and metric.unit != unit:  # a distorted projection in feet is measured in metres
            step *= get_conversion_factor(unit, metric.unit)
        metric = metric.insert_axis(axis, shape[axis], step)
    return metric


def _get_axis_step(dimension: Dimension, unit: str | None, *, is_named: bool) -> float | None:
    """Return the step in `unit`, NaN if it is unknown, or None if the axis is not a length."""
    has_comparable_coordinates = dimension.coordinates is not None and dimension.unit == unit
    if not dimension.is_spatial or not (is_named or is_length_unit(dimension.unit) or has_comparable_coordinates):
        return None
    return abs(_fit_lattice(dimension, unit)[1])
