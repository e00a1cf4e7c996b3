"""NIfTI volumes, through nibabel. Axes are in nibabel's (i, j, k) order."""

import math
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
from isal import igzip  # several times as fast as the standard gzip

from gridwave.core.arrays import Array, validate_dtype_and_ndim
from gridwave.core.errors import GridError, require_extra
from gridwave.core.frame import Frame
from gridwave.core.metric import Metric
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.units import get_conversion_factor, is_length_unit
from gridwave.io.geometry.calibration import insert_unitless_axes
from gridwave.io.output.layout import (
    arrange_volume_axes,
    get_volume_frame,
    get_written_steps,
    has_unknown_step,
    is_spatial_slice,
)
from gridwave.io.output.results import load_filled_values, remove_mask, to_portable_dtype
from gridwave.io.reading import FilePath, ReadOptions, translate_decode_errors, validate_cell_count, verify_checksum
from gridwave.io.registry import get_suffix
from gridwave.io.values.packing import Packing

with require_extra("nifti", "NIfTI"):
    import nibabel

_AXIS_LETTERS = "XYZTCQQ"
_MAX_NDIM = len(_AXIS_LETTERS)
_MAX_NIFTI1_SIZE = 2**15 - 1  # per axis
_UNIT_NAMES = {"m": "meter", "mm": "mm", "µm": "micron"}
_UNITS_BY_CODE = {1: "m", 2: "mm", 3: "µm"}
_SPATIAL_UNIT_BITS = 0b111  # of the xyzt_units field
_FLOAT32_TOLERANCE = 1e-6  # relative


@dataclass(frozen=True, kw_only=True, eq=False)
class NiftiHeader:
    """The metadata that is copied to NIfTI output."""

    image_type: type[nibabel.Nifti1Image]
    fields: nibabel.Nifti1Header
    affine: Array
    packing: Packing


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read a NIfTI-1 or NIfTI-2 file, with its scale and offset applied."""
    with translate_decode_errors("NIfTI"):
        image: Any = nibabel.load(path)  # its declared type lacks the NIfTI attributes
        if not issubclass(type(image), nibabel.Nifti1Image):
            raise GridError("it is CIFTI, which holds no grid. Extract its volume with wb_command -cifti-separate.")
        validate_cell_count(image.shape)
        if get_suffix(path) == ".nii":
            values = np.asarray(image.dataobj)
        else:
            with igzip.open(path) as stream:
                values = np.asarray(type(image).from_stream(stream).dataobj)
                verify_checksum(stream)
    axes = _AXIS_LETTERS[: values.ndim]
    if values.dtype.names:  # RGB or RGBA
        values, axes = np.stack([values[name] for name in values.dtype.names], axis=-1), axes + "S"
    validate_dtype_and_ndim(values.dtype, values.ndim)
    packing = Packing(dtype=image.get_data_dtype(), scale=float(image.dataobj.slope), offset=float(image.dataobj.inter))
    header = NiftiHeader(image_type=type(image), fields=image.header, affine=image.affine, packing=packing)
    unit = _UNITS_BY_CODE.get(int(image.header["xyzt_units"]) & _SPATIAL_UNIT_BITS)
    return Raster(
        values,
        calibration=_build_metric(image, values.shape, unit),
        frame=Frame(image.affine, (*image.shape, 1, 1)[:3], unit=unit),
        source=SourceMetadata(format="nifti", header=header, axes=axes, has_position=_has_position(image.header)),
    )


def _has_position(header: nibabel.Nifti1Header) -> bool:
    """Return whether the header has an sform or a qform. Without them, nibabel's affine is only a default."""
    return bool(header["sform_code"] or header["qform_code"])


def _build_metric(image: Any, shape: tuple[int, ...], unit: str | None) -> Metric:
    """Derive the metric from nibabel's affine, which takes precedence over `pixdim`."""
    zooms = image.header.get_zooms()[:3]
    spatial_axes = range(len(zooms))
    metric = Metric.from_affine(shape[: len(zooms)], image.affine[:, [*spatial_axes, -1]], unit)
    steps = tuple(
        None if step is None else _round_step(step, zoom) for step, zoom in zip(metric.steps, zooms, strict=True)
    )
    return insert_unitless_axes(replace(metric, steps=steps), shape, spatial_axes)


def _round_step(step: float, zoom: np.floating) -> float:
    """Return the shortest decimal form in the header's float type: 0.7, not 0.699999988. Prefer an equal `zoom`."""
    return float(str(zoom if math.isclose(step, zoom, rel_tol=_FLOAT32_TOLERANCE) else type(zoom)(step)))


def write(path: FilePath, raster: Raster) -> None:
    """Write a .nii or .nii.gz file, with the source's header if the source was NIfTI."""
    if isinstance(raster.source.header, NiftiHeader) and not is_spatial_slice(raster):
        image = _build_image_from_header(raster, raster.source.header)
    else:
        image = _build_new_image(arrange_volume_axes(raster))
    with open(path, "wb") as stream:
        if get_suffix(path) == ".nii":
            image.to_stream(stream)
        else:
            with igzip.IGzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as gzip_stream:
                image.to_stream(gzip_stream)


def _build_image_from_header(raster: Raster, header: NiftiHeader) -> nibabel.Nifti1Image:
    """Reuse the source's header. For a result, clear the fields that describe the source's values."""
    values, packing = to_portable_dtype(load_filled_values(raster)), header.packing
    packed_values = None if packing.is_identity or raster.is_result else packing.pack(values)
    if packed_values is not None:
        values = remove_mask(packed_values, 0)
    image = header.image_type(values, header.affine, header.fields, dtype=values.dtype)
    if packed_values is not None:
        image.header.set_slope_inter(packing.scale, packing.offset)
    if raster.is_result:
        image.header["cal_min"] = image.header["cal_max"] = 0  # the display range
        image.header.set_intent("none")
        image.header.extensions.clear()
    return image


def _build_new_image(raster: Raster) -> nibabel.Nifti1Image:
    """Derive the header from the frame or the metric, converted to a unit that NIfTI supports."""
    values = to_portable_dtype(load_filled_values(raster))
    if values.ndim > _MAX_NDIM or not values.size:
        raise GridError(
            f"NIfTI holds at most {_MAX_NDIM} axes and at least one cell, "
            f"and this result has {values.ndim} axes and {values.size:,} cells. Use .npy."
        )
    image_type: type[nibabel.Nifti1Image]
    image_type = nibabel.Nifti1Image if max(values.shape) <= _MAX_NIFTI1_SIZE else nibabel.Nifti2Image
    affine, unit = _compute_affine(raster)
    if not is_length_unit(unit):
        return image_type(values, affine, dtype=values.dtype)
    written_unit = _choose_unit(unit)
    affine[:3] *= get_conversion_factor(unit, written_unit)
    image = image_type(values, affine, dtype=values.dtype)
    image.header.set_xyzt_units(_UNIT_NAMES[written_unit])
    return image


def _compute_affine(raster: Raster) -> tuple[Array, str | None]:
    """Return the 4×4 affine and its unit. NIfTI cannot mark one step as unknown, so such a grid is uncalibrated."""
    affine = np.eye(4)
    if (frame := get_volume_frame(raster)) is not None:
        indices = [*range(len(frame.shape)), -1]
        affine[np.ix_(indices, indices)] = frame.affine
        return affine, raster.unit if frame.unit is None else frame.unit
    steps = get_written_steps(raster)
    if steps is None or has_unknown_step(raster, steps):
        return affine, None
    for axis, step in enumerate(steps[:3]):
        if not math.isnan(step):
            affine[axis, axis] = step
    return affine, raster.unit


def _choose_unit(unit: str | None) -> str:
    """Return `unit` if NIfTI supports it, micrometres for a smaller unit, and otherwise metres."""
    if unit is not None and unit in _UNIT_NAMES:
        return unit
    return "µm" if get_conversion_factor(unit, "µm") < 1 else "m"
