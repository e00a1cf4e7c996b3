"""NRRD volumes, through pynrrd. Axes are in the header's order, and the frame is converted to RAS, as in NIfTI."""

import io
import os
from copy import replace
from typing import Any, cast

import numpy as np
from isal import igzip

from gridwave.core.arrays import Array, validate_dtype_and_ndim
from gridwave.core.errors import GridError, require_extra
from gridwave.core.frame import Frame, transliterate_units
from gridwave.core.metric import Metric
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.units import get_conversion_factor, parse_unit
from gridwave.io.geometry.axes import find_spatial_axes
from gridwave.io.geometry.calibration import AxisStep, build_metric, insert_unitless_axes, round_step
from gridwave.io.output.layout import arrange_volume_axes, get_volume_frame, get_written_steps, is_spatial_slice
from gridwave.io.output.results import load_filled_values, to_portable_dtype
from gridwave.io.reading import FilePath, ReadOptions, translate_decode_errors, validate_cell_count

with require_extra("nrrd", "NRRD"):
    import nrrd

type NrrdHeader = dict[str, Any]  # as pynrrd parses it

_MAX_NDIM = 16
_WRITE_BATCH_BYTES = 2**24
_SPATIAL_KINDS = ("domain", "space", "none", "???")
_LETTERS_BY_KIND = {"time": "T", "rgb-color": "S", "rgba-color": "S"}
# The diagonal of the matrix that converts between each anatomical space and RAS.
_RAS_SIGNS = {
    **dict.fromkeys(("left-posterior-superior", "lps", "left-posterior-superior-time", "lpst"), (-1, -1, 1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las", "left-anterior-superior-time", "last"), (-1, 1, 1, 1)),
}
_PER_AXIS_FIELDS = (
    "space directions",
    "kinds",
    "spacings",
    "thicknesses",
    "axis mins",
    "axis maxs",
    "centerings",
    "labels",
    "units",
)
_SPACE_FIELDS = ("space", "space dimension", "space origin", "space units", "measurement frame")
_STORAGE_FIELDS = ("type", "dimension", "sizes", "endian", "encoding", "datafile", "lineskip", "byteskip", "blocksize")


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read an NRRD file, or a detached header and its data file."""
    with translate_decode_errors("NRRD"), open(path, "rb") as stream:
        header = nrrd.read_header(stream)
        validate_cell_count(header["sizes"])
        data_files = _find_data_files(path, header)
        values = nrrd.read_data(header, stream, os.fspath(path))
        validate_dtype_and_ndim(values.dtype, values.ndim)
        directions = _get_space_directions(header)
        axes = _get_axis_letters(header, directions)
        source = SourceMetadata(format="nrrd", header=header, files=data_files, axes=axes)
        spatial_axes = find_spatial_axes(axes)
        if directions is None:
            return Raster(values, calibration=_read_spacings(header, values.shape, spatial_axes), source=source)
        matrix, unit = _read_space_matrix(header, directions[spatial_axes].T)
        shape = [values.shape[axis] for axis in spatial_axes]
        metric = Metric.from_affine(shape, np.vstack([matrix, np.eye(len(shape) + 1)[-1]]), unit)
        metric = replace(metric, steps=tuple(None if step is None else round_step(step) for step in metric.steps))
        return Raster(
            values,
            calibration=insert_unitless_axes(metric, values.shape, spatial_axes),
            frame=_build_frame(matrix, shape, header.get("space", "").lower(), unit),
            source=source,
        )


def _get_units(header: NrrdHeader, *keys: str) -> list[str]:
    """Return the first of the fields `keys` that the header has, or an empty list."""
    return next((list(header[key]) for key in keys if key in header), [])


def _read_spacings(header: NrrdHeader, shape: tuple[int, ...], spatial_axes: list[int]) -> Metric | None:
    """Return the metric of a header without space directions, in which NaN is an unknown step."""
    if "spacings" not in header:
        return None
    units = _get_units(header, "units", "space units")
    if len(units) != len(shape):  # the units are not given per axis
        units = [units[0] if units else ""] * len(shape)
    return build_metric(shape, {axis: AxisStep(header["spacings"][axis], units[axis]) for axis in spatial_axes})


def _read_space_matrix(header: NrrdHeader, basis: Array) -> tuple[Array, str | None]:
    """Append the origin to the columns of `basis`, and convert all rows to the first unit. Return that unit too."""
    matrix = np.column_stack([basis, np.nan_to_num(header.get("space origin", np.zeros(len(basis))))])
    unit = parse_unit(next(filter(None, _get_units(header, "space units", "units")), None))
    for row, row_unit in zip(matrix, header.get("space units", []), strict=False):
        if row_unit and row[:-1].any():  # no spatial axis extends along a time coordinate
            row *= get_conversion_factor(row_unit, unit)
    return matrix, unit


def _find_data_files(path: FilePath, header: NrrdHeader) -> tuple[str, ...]:
    """Return the data file of a detached header, or none if the data is attached."""
    name = header.get("data file", header.get("datafile"))
    if name is None:
        return ()
    data_path = os.path.join(os.path.dirname(path), name)
    if not os.path.isfile(data_path):
        raise GridError(f"its data file {name} does not exist. The header must name one file, relative to itself.")
    return (data_path,)


def _get_space_directions(header: NrrdHeader) -> Array | None:
    """Return one direction vector per axis, with NaN for a non-spatial axis; or None if the header has none."""
    vectors = header.get("space directions")
    if vectors is None:
        return None
    space_ndim = max(0 if vector is None else len(vector) for vector in vectors)
    if not space_ndim:
        return None
    rows = [[np.nan] * space_ndim if vector is None else vector for vector in vectors]
    return np.array(rows, float).reshape(header["dimension"], space_ndim)


def _get_axis_letters(header: NrrdHeader, directions: Array | None) -> str:
    """Derive the letters from the axis kinds. A second channel axis is treated as time."""
    letters, spatial_letters = "", iter("XYZ")
    for axis, kind in enumerate(header.get("kinds", ["domain"] * header["dimension"])):
        is_spatial = kind.lower() in _SPATIAL_KINDS and (directions is None or not np.isnan(directions[axis]).any())
        letter = next(spatial_letters, "Q") if is_spatial else _LETTERS_BY_KIND.get(kind.lower(), "C")
        letters += "T" if letter == "C" and letter in letters else letter
    return letters


def _build_frame(matrix: Array, shape: list[int], space: str, unit: str | None) -> Frame | None:
    """Return the frame of a 2D or 3D image, or None for any other number of spatial axes."""
    if (len(matrix), len(shape)) == (3, 2):  # a 2D slice in 3D space gets its unit normal as the third axis
        normal = np.cross(matrix[:, 0], matrix[:, 1])
        if length := np.linalg.norm(normal):
            normal = normal / length
        matrix, shape = np.insert(matrix, 2, normal, axis=1), [*shape, 1]
    if (len(matrix), len(shape)) not in ((2, 2), (3, 3)):
        return None
    affine = np.eye(len(shape) + 1)
    affine[:-1] = matrix
    return Frame(_convert_space(affine, space) if space in _RAS_SIGNS else affine, tuple(shape), unit=unit)


def _convert_space(affine: Array, space: str) -> Array:
    """Convert `affine` from the anatomical `space` to RAS, or from RAS to it."""
    return np.asarray(np.diag(_RAS_SIGNS[space]) @ affine + 0.0)  # the addition normalizes negative zeros


def write(path: FilePath, raster: Raster) -> None:
    """Write a gzip-encoded NRRD file, with the source's header fields if the source was NRRD."""
    if raster.source.format == "nrrd" and not is_spatial_slice(raster):
        header = _copy_source_header(raster)
    else:
        raster = arrange_volume_axes(raster)
        header = _build_new_header(raster)
    values = to_portable_dtype(load_filled_values(raster))
    if values.ndim > _MAX_NDIM or not values.size:
        raise GridError(
            f"NRRD holds at most {_MAX_NDIM} axes and at least one cell, "
            f"and this result has {values.ndim} axes and {values.size:,} cells. Use .npy."
        )
    batch_count = min(values.shape[-1], values.nbytes // _WRITE_BATCH_BYTES + 1)
    with open(path, "wb") as stream:
        stream.write(_format_header(values, header | {"encoding": "gzip"}))
        with igzip.IGzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as gzip_stream:
            for batch in np.array_split(values.T, batch_count):
                gzip_stream.write(np.ascontiguousarray(batch))


def _format_header(values: Array, header: NrrdHeader) -> bytes:
    """Have pynrrd format the header for one cell, and patch the sizes. Its own data encoder is five times slower."""
    placeholder = np.zeros((1,) * values.ndim, values.dtype)
    nrrd.write(buffer := io.BytesIO(), placeholder, header)
    placeholder_sizes, actual_sizes = (
        f"\nsizes: {nrrd.format_number_list(array.shape)}\n".encode() for array in (placeholder, values)
    )
    return buffer.getvalue().partition(b"\n\n")[0].replace(placeholder_sizes, actual_sizes) + b"\n\n"


def _copy_source_header(raster: Raster) -> NrrdHeader:
    """Copy the geometry of the written axes. Other fields, such as 3D Slicer's segments, need the source's values."""
    source_header, written_axes = cast("NrrdHeader", raster.source.header), raster.source.written_axes
    has_source_values = not raster.is_result and len(written_axes) == source_header["dimension"]
    header = {
        key: value
        for key, value in source_header.items()
        if key in _SPACE_FIELDS or (has_source_values and key.replace(" ", "") not in _STORAGE_FIELDS)
    }
    for key in _PER_AXIS_FIELDS:
        if key in source_header:
            header[key] = [source_header[key][axis] for axis in written_axes]
    if "space directions" in header:
        header["space directions"] = np.asarray(_get_space_directions(source_header))[list(written_axes)]
    return header


def _build_new_header(raster: Raster) -> NrrdHeader:
    """Derive the header from the frame, in LPS space if it is 3D, or otherwise from the metric."""
    ndim = len(raster.shape)
    header: NrrdHeader = {"kinds": ["domain"] * ndim}
    if (frame := get_volume_frame(raster)) is not None:
        affine, unit = frame.affine, raster.unit if frame.unit is None else frame.unit
        if len(frame.shape) == 3:
            affine, header["space"] = _convert_space(affine, "lps"), "left-posterior-superior"
        else:
            header["space dimension"] = len(frame.shape)
        header |= {"space directions": affine[:-1, :ndim].T, "space origin": affine[:-1, -1]}
        if unit:
            header["space units"] = [_format_unit(unit)] * len(frame.shape)
    elif (steps := get_written_steps(raster)) is not None:
        header["spacings"] = steps
        if raster.unit:
            header["units"] = [_format_unit(raster.unit)] * ndim
    return header


def _format_unit(unit: str) -> str:
    return transliterate_units(unit).encode("ascii", "replace").decode()
