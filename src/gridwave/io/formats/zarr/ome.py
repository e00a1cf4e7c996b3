"""OME-Zarr's `multiscales` metadata: an image's axes, scale, translation and pyramid levels."""

import math
from dataclasses import dataclass
from posixpath import normpath
from typing import Any

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric
from gridwave.core.raster import Raster
from gridwave.core.units import get_conversion_factor, is_length_unit
from gridwave.io.geometry.axes import find_spatial_axes, make_spatial_letters
from gridwave.io.geometry.calibration import AxisStep, build_metric, has_default_steps
from gridwave.io.output.layout import AXIS_ORDER, arrange_axes, get_written_steps

type Attributes = dict[str, Any]  # JSON

LEVEL_PATH = "0"  # of the only pyramid level that is written

# The letter for an axis type or name.
_AXIS_LETTERS = {"time": "T", "t": "T", "channel": "C", "c": "C", "z": "Z", "y": "Y", "x": "X"}
_UNIT_NAMES = {
    "m": "meter",
    "cm": "centimeter",
    "mm": "millimeter",
    "µm": "micrometer",
    "nm": "nanometer",
    "Å": "angstrom",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class OmeImage:
    """The metadata of one pyramid level."""

    axes: list[dict[str, str]]
    scale: list[float]
    translation: list[float]
    channel_names: tuple[str, ...]

    @property
    def letters(self) -> str:
        return "".join(map(_get_axis_letter, self.axes))

    def build_metric(self, shape: tuple[int, ...]) -> Metric | None:
        """Return the metric in the unit of the last axis, or None if the image is uncalibrated."""
        steps = {
            index: AxisStep(self.scale[index], self.axes[index].get("unit"))
            for index in reversed(find_spatial_axes(self.letters))
            if self.axes[index].get("type", "space") == "space"
        }
        return None if has_default_steps(steps) else build_metric(shape, steps)


def _get_axis_letter(axis: dict[str, str]) -> str:
    if axis.get("type") in _AXIS_LETTERS:
        return _AXIS_LETTERS[axis["type"]]
    return _AXIS_LETTERS.get(axis["name"].lower(), "Q")


def _get_multiscales(attributes: Attributes) -> list[Attributes]:
    """Return the group's pyramids. From version 0.5, they are nested under the key "ome"."""
    return list(attributes.get("ome", attributes).get("multiscales", []))


def get_full_resolution_path(attributes: Attributes) -> str | None:
    """Return the path of the first pyramid level, or None if the group is not an image."""
    pyramids = _get_multiscales(attributes)
    return str(pyramids[0]["datasets"][0]["path"]) if pyramids else None


def get_level_paths(attributes: Attributes) -> set[str]:
    return {normpath(level["path"]) for pyramid in _get_multiscales(attributes) for level in pyramid["datasets"]}


def parse_image(attributes: Attributes, dataset_path: str, ndim: int) -> OmeImage | None:
    """Return the metadata that a group's `attributes` hold for its array at `dataset_path`, if any."""
    for pyramid in _get_multiscales(attributes):
        for level in pyramid["datasets"]:
            if normpath(level["path"]) != dataset_path:
                continue
            scale, translation = _compose_transformations(
                level.get("coordinateTransformations", []) + pyramid.get("coordinateTransformations", []), ndim
            )
            channels = attributes.get("ome", attributes).get("omero", {}).get("channels", [])
            return OmeImage(
                axes=_parse_axes(pyramid, ndim),
                scale=scale.tolist(),
                translation=translation.tolist(),
                channel_names=tuple(str(channel.get("label", "")) for channel in channels),
            )
    return None


def _parse_axes(pyramid: Attributes, ndim: int) -> list[dict[str, str]]:
    """Return the axes of any OME-Zarr version. The earliest versions imply TCZYX."""
    axes = pyramid.get("axes")
    if not axes:
        axes = pyramid.get("coordinateSystems", [{}])[0].get("axes")
    if not axes:
        axes = "tczyx"[-ndim:]
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


def _compose_transformations(transformations: list[Attributes], ndim: int) -> tuple[Array, Array]:
    """Return the overall scale and translation of `transformations`, each of which may be a sequence."""
    scale, translation = np.ones(ndim), np.zeros(ndim)
    for transformation in transformations:
        for step in transformation.get("transformations", [transformation]):
            scale = scale * step.get("scale", 1)
            translation = translation * step.get("scale", 1) + step.get("translation", 0)
    return scale, translation


def arrange_image_axes(raster: Raster) -> Raster:
    """Order the axes as the specification requires: time, channel, z, y, x."""
    return arrange_axes(raster, singleton_letters=AXIS_ORDER)


def build_metadata(raster: Raster, source_image: OmeImage | None, zarr_format: int) -> tuple[Attributes, Attributes]:
    """Return the group attributes for an arranged raster, and the keyword arguments of `zarr.create_array`."""
    letters, written_axes = raster.source.written_axis_letters, raster.source.written_axes
    axes, scale = _build_axes(raster)
    transformations: list[Attributes] = [{"type": "scale", "scale": scale}]
    if source_image:
        for index, source_axis in enumerate(written_axes):
            if source_image.letters[source_axis] == letters[index]:
                axes[index] = {"type": axes[index]["type"]} | source_image.axes[source_axis]
                scale[index] = source_image.scale[source_axis]
        origin = list(source_image.translation)
        if (slice_info := raster.source.slice_info) is not None:
            origin[slice_info.axis] += slice_info.position * source_image.scale[slice_info.axis]
        if any(translation := [origin[axis] for axis in written_axes]):
            transformations.append({"type": "translation", "translation": translation})
    pyramid = {"axes": axes, "datasets": [{"path": LEVEL_PATH, "coordinateTransformations": transformations}]}
    if zarr_format == 2:
        chunk_key_encoding = {"name": "v2", "separator": "/"}
        return {"multiscales": [pyramid | {"version": "0.4"}]}, {"chunk_key_encoding": chunk_key_encoding}
    dimension_names = [axis["name"] for axis in axes]
    return {"ome": {"version": "0.5", "multiscales": [pyramid]}}, {"dimension_names": dimension_names}


def _build_axes(raster: Raster) -> tuple[list[dict[str, str]], list[float]]:
    """Return the OME axes and their scale. An axis without a known length has a scale of 1 and no unit."""
    letters, steps = raster.source.written_axis_letters, get_written_steps(raster)
    spatial_names = iter(make_spatial_letters(len(find_spatial_axes(letters))).lower())
    axes, scale = [], [1.0] * len(letters)
    for index, letter in enumerate(letters):
        if letter == "T":
            axes.append({"name": "t", "type": "time"})
        elif letter == "C":
            axes.append({"name": "c", "type": "channel"})
        else:
            axes.append({"name": next(spatial_names), "type": "space"})
        if steps is None or math.isnan(steps[index]) or index in raster.metric.unitless_axes:
            continue
        scale[index] = steps[index]
        if raster.unit is not None and is_length_unit(raster.unit):
            unit = raster.unit if raster.unit in _UNIT_NAMES else "m"
            axes[index]["unit"] = _UNIT_NAMES[unit]
            scale[index] *= get_conversion_factor(raster.unit, unit)
    return axes, scale
