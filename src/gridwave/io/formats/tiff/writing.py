"""Writes a raster as the same kind of TIFF as its source: OME-TIFF, ImageJ or plain."""

import math
import os
from copy import replace
from typing import Any

import numpy as np
import tifffile

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.core.threads import get_thread_count
from gridwave.core.units import get_conversion_factor, is_length_unit
from gridwave.io.formats.tiff.metadata import NO_DATA_TAG, TiffHeader
from gridwave.io.geometry.axes import NON_SPATIAL_LETTERS, list_retained_axes, make_spatial_letters
from gridwave.io.output.layout import AXIS_ORDER, arrange_axes, get_written_steps
from gridwave.io.output.results import is_bilevel_image, load_filled_values
from gridwave.io.reading import FilePath

type ImwriteArguments = dict[str, Any]  # keyword arguments of tifffile.imwrite

MAX_CLASSIC_TIFF_BYTES = 2**31  # larger arrays are written as BigTIFF

_IMAGEJ_AXIS_ORDER = "TQZCYX"  # which OME-TIFF allows too
_MAX_EXACT_FLOAT32_INTEGER = 2**24
_OME_UNITS = ("km", "m", "cm", "mm", "µm", "nm", "Å", "pm", "in", "ft")
_IMAGEJ_UNIT_NAMES = {"µm": "micron", "in": "inch"}


def write(path: FilePath, raster: Raster) -> None:
    """Write a deflate-compressed TIFF."""
    header = raster.source.header if isinstance(raster.source.header, TiffHeader) else TiffHeader()
    is_ome = header.kind == "ome" or os.fspath(path).lower().endswith((".ome.tif", ".ome.tiff"))
    raster = _arrange_tiff_axes(raster, header, is_ome=is_ome)
    pixels, arguments = _encode_pixels(load_filled_values(raster), raster, header)
    if not pixels.size:
        raise GridError("a TIFF cannot hold a grid with no cells. Use .npy.")
    pixels, layout_arguments = _encode_layout(pixels, raster, header, is_ome=is_ome)
    arguments |= layout_arguments
    if raster.source.dpi:
        arguments |= {"resolution": raster.source.dpi, "resolutionunit": "inch"}
    if raster.no_data is not None and not raster.is_result:
        arguments["extratags"] = [(NO_DATA_TAG, "s", 0, f"{raster.no_data:.17g}", True)]
    try:
        tifffile.imwrite(
            path,
            pixels,
            bigtiff=pixels.nbytes > MAX_CLASSIC_TIFF_BYTES and not arguments.get("imagej"),
            compression="zlib",
            compressionargs={"level": 1},
            maxworkers=get_thread_count(None),
            **arguments,
        )
    except ValueError as error:
        raise GridError(f"this kind of TIFF cannot hold the result ({error}). Use .npy.") from None


def _arrange_tiff_axes(raster: Raster, header: TiffHeader, *, is_ome: bool) -> Raster:
    """Put y and x last, unless the source is an array that tifffile saved with its own shape."""
    source = raster.source
    has_only_spatial_axes = set(source.written_axis_letters).isdisjoint(NON_SPATIAL_LETTERS)
    if header.kind == "shaped" and has_only_spatial_axes and not is_ome:
        raster = replace(raster, source=replace(source, has_named_axes=False))
    order = _IMAGEJ_AXIS_ORDER if "ZC" in source.axes else AXIS_ORDER
    return arrange_axes(raster, order, singleton_letters=order)


def _encode_pixels(values: Array, raster: Raster, header: TiffHeader) -> tuple[Array, ImwriteArguments]:
    """Return the pixels to store, with their photometric interpretation and colour map."""
    display = raster.display
    if values.dtype.kind == "b":
        return (values != 0) * np.uint8(255), {"photometric": "minisblack"}
    if display.channels is not None:
        return display.channels, {"photometric": "rgb"}
    if display.palette is not None and values.dtype.kind == "u" and len(display.palette) == 256**values.itemsize:
        colormap = header.colormap
        if colormap is None or colormap.shape[1] != len(display.palette):
            colormap = display.palette[:, :3].T * np.uint16(257)  # scales 8 bits to 16
        return values, {"photometric": "palette", "colormap": colormap}
    if raster.is_result:
        return values, {"photometric": "minisblack"}
    if is_bilevel_image(raster, values) and header.kind not in ("ome", "imagej"):
        bits = values == 0 if header.is_min_white and not display.is_inverted else values != 0
        return bits, {"photometric": "miniswhite" if header.is_min_white else "minisblack"}
    photometric = "miniswhite" if display.is_inverted and header.is_min_white else "minisblack"
    if header.kind != "imagej":
        return values, {"photometric": photometric}
    if header.colormap is not None and values.dtype == np.int16:
        values = values.astype(np.float32)  # tifffile does not write a colormap for int16
    return values, {"photometric": photometric, "colormap": header.colormap}


def _encode_layout(
    pixels: Array, raster: Raster, header: TiffHeader, *, is_ome: bool
) -> tuple[Array, ImwriteArguments]:
    """Return the pixels of an arranged raster in their stored shape, with OME or ImageJ metadata if it is 2D or 3D."""
    letters, grid_axes = raster.source.written_axis_letters, list_retained_axes(raster.source)
    # OME and ImageJ metadata omit the axes of length 1, other than X and Y.
    axes = [
        index for index, axis in enumerate(raster.source.written_axes) if axis in grid_axes or letters[index] in "YX"
    ]
    spatial_axes = [axis for axis in axes if letters[axis] not in NON_SPATIAL_LETTERS]
    if len(spatial_axes) not in (2, 3):
        return np.atleast_2d(pixels), {"ome": False}
    letter_by_axis = {axis: letters[axis] for axis in axes}
    letter_by_axis.update(zip(spatial_axes, make_spatial_letters(len(spatial_axes)), strict=True))
    written_steps = get_written_steps(raster)
    steps = {}
    if written_steps is not None:
        steps = {
            letter_by_axis[axis]: written_steps[axis]
            for axis in spatial_axes
            if axis not in raster.metric.unitless_axes
        }
    image = pixels.reshape(*(raster.shape[axis] for axis in axes), *pixels.shape[len(letters) :])
    image_letters = "".join(letter_by_axis.values()).ljust(image.ndim, "S")
    if is_ome or any(map(math.isnan, steps.values())):  # ImageJ would read an absent step as 1
        return image, _build_ome_arguments(image_letters, steps, raster.unit)
    if (header.kind != "imagej" and not steps and len(axes) == len(spatial_axes)) or image.dtype.kind == "b":
        return pixels, {"ome": False}
    if "CZ" in image_letters:  # ImageJ's order is TZCYX
        image, image_letters = image.swapaxes(*map(image_letters.index, "CZ")), image_letters.replace("CZ", "ZC")
    if header.kind == "imagej" and raster.is_result:
        image = _to_imagej_dtype(image)
    return image, _build_imagej_arguments(raster, header, image, image_letters, steps)


def _to_imagej_dtype(pixels: Array) -> Array:
    """Convert integers to uint16 or float32, which ImageJ opens, if that is lossless."""
    if pixels.dtype.kind not in "iu" or pixels.dtype == np.uint8:
        return pixels
    min_value, max_value = int(pixels.min()), int(pixels.max())
    if min_value >= 0 and max_value <= np.iinfo(np.uint16).max:
        return pixels.astype(np.uint16, copy=False)
    if max(-min_value, max_value) <= _MAX_EXACT_FLOAT32_INTEGER and pixels.itemsize > 2:
        return pixels.astype(np.float32)
    return pixels


def _build_imagej_arguments(
    raster: Raster, header: TiffHeader, pixels: Array, letters: str, steps: dict[str, float]
) -> ImwriteArguments:
    description: ImwriteArguments = {"axes": letters, **header.coordinate_fields}
    if not raster.is_result:
        description |= header.value_fields
    arguments: ImwriteArguments = {}
    if steps:
        description["unit"] = _format_imagej_unit(raster.unit)
        if "Z" in steps:
            description["spacing"] = steps["Z"]
        arguments = {"resolution": (1 / steps.get("X", 1), 1 / steps.get("Y", 1)), "resolutionunit": "none"}
    if pixels.dtype.char in ("B" if "S" in letters else "BHhf"):
        return arguments | {"imagej": True, "metadata": description}
    # tifffile rejects the types that ImageJ cannot open, but other programs read the same description.
    return arguments | {"description": tifffile.imagej_description(pixels.shape, **description), "metadata": None}


def _format_imagej_unit(unit: str | None) -> str:
    """Return ImageJ's name for `unit`, with Java escapes for non-ASCII characters."""
    name = "pixel" if unit is None else _IMAGEJ_UNIT_NAMES.get(unit, unit)
    return "".join(character if character.isascii() else f"\\u{ord(character):04X}" for character in name)


def _build_ome_arguments(letters: str, steps: dict[str, float], unit: str | None) -> ImwriteArguments:
    """Describe the axes and their known `steps`. A length unit that OME lacks is converted to metres."""
    written_unit, factor = unit, 1.0
    if not is_length_unit(unit):
        written_unit = "pixel"
    elif unit not in _OME_UNITS:
        written_unit, factor = "m", get_conversion_factor(unit, "m")
    metadata: dict[str, object] = {"axes": letters}
    for letter, step in steps.items():
        if not math.isnan(step):
            metadata |= {f"PhysicalSize{letter}": step * factor, f"PhysicalSize{letter}Unit": written_unit}
    return {"ome": True, "metadata": metadata}
