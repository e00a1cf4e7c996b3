"""TIFF metadata: spacing, resolution, channel names and display settings."""

import math
from dataclasses import dataclass, field
from typing import Any
lazy from xml.etree import ElementTree

from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric
from gridwave.core.units import is_length_unit
from gridwave.io.formats.tiff.value_calibration import has_value_calibration
from gridwave.io.geometry.calibration import AxisStep, build_metric, has_default_steps

NO_DATA_TAG = 42113  # GDAL_NODATA

_X_RESOLUTION_TAG, _Y_RESOLUTION_TAG = 282, 283
_UNITS_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_OME_DEFAULT_UNIT = "µm"
_IMAGEJ_RESOLUTION_DENOMINATOR = 10**6
_IMAGEJ_COORDINATE_KEYS = ("xorigin", "yorigin", "zorigin", "finterval", "tunit", "fps")
_IMAGEJ_VALUE_KEYS = ("min", "max", "vunit")


@dataclass(frozen=True, kw_only=True, eq=False)
class TiffHeader:
    """The metadata that is copied to TIFF output."""

    kind: str = ""  # tifffile's series kind, such as "imagej" or "ome"
    coordinate_fields: dict[str, object] = field(default_factory=dict)  # of ImageJ; valid for any result
    value_fields: dict[str, object] = field(default_factory=dict)  # of ImageJ; valid only for the source's values
    colormap: Array | None = None
    is_min_white: bool = False


def get_imagej_description(tiff: TiffFile, series: TiffPageSeries) -> dict[str, Any]:
    """Return the fields of the ImageJ description, or none for another kind of series."""
    return tiff.imagej_metadata if series.kind == "imagej" and tiff.imagej_metadata else {}


def read_header(tiff: TiffFile, series: TiffPageSeries) -> TiffHeader:
    description, page = get_imagej_description(tiff, series), series.keyframe
    # Calibrated values are written directly, and the display range refers to the stored values.
    value_keys = ("vunit",) if has_value_calibration(description, page) else _IMAGEJ_VALUE_KEYS
    return TiffHeader(
        kind=series.kind,
        coordinate_fields={key: description[key] for key in _IMAGEJ_COORDINATE_KEYS if key in description},
        value_fields={key: description[key] for key in value_keys if key in description},
        colormap=page.colormap,
        is_min_white=page.photometric == PHOTOMETRIC.MINISWHITE,
    )


def read_metric(tiff: TiffFile, series: TiffPageSeries, letters: str, shape: tuple[int, ...]) -> Metric | None:
    """Return the metric of all axes. Only ImageJ and OME files have one; others have only a dpi."""
    if series.kind == "imagej":
        stored_steps = _read_imagej_steps(get_imagej_description(tiff, series), series.keyframe)
    elif series.kind == "ome":
        stored_steps = _read_ome_steps(tiff, series)
    else:
        return None
    if not stored_steps:
        return None
    if "Z" not in letters:  # writers often store the slices of a stack as channels, which `axes` corrects
        stored_steps |= dict.fromkeys("CQ", stored_steps["Z"])
    stored_steps.setdefault("Q", AxisStep(math.nan, None))
    steps = {
        axis: stored_steps[letter] for axis, letter in reversed(list(enumerate(letters))) if letter in stored_steps
    }
    if has_default_steps(steps):
        return None
    is_ome_length = series.kind == "ome" and any(is_length_unit(step.unit) for step in steps.values())
    return build_metric(shape, steps, _OME_DEFAULT_UNIT if is_ome_length else None)


def _read_imagej_steps(description: dict[str, Any], page: TiffPage) -> dict[str, AxisStep]:
    """Return the steps of X, Y and Z. As in ImageJ, the slice spacing is 1 if it is absent or 0."""
    if "unit" not in description and "spacing" not in description:
        return {}
    unit, slice_spacing = str(description.get("unit", "")), float(description.get("spacing", 0))
    return {
        "X": AxisStep(_read_pixel_size(page, _X_RESOLUTION_TAG), unit),
        "Y": AxisStep(_read_pixel_size(page, _Y_RESOLUTION_TAG), str(description.get("yunit", unit))),
        "Z": AxisStep(slice_spacing if slice_spacing else 1.0, str(description.get("zunit", unit))),
    }


def _read_ome_steps(tiff: TiffFile, series: TiffPageSeries) -> dict[str, AxisStep]:
    """Return the steps of X, Y and Z from the XML. tifffile's scales omit axes of length 1, and confuse Mm with mm."""
    images = ElementTree.fromstring(str(tiff.ome_metadata)).findall("{*}Image")
    named_images = [image for image in images if image.get("Name") == series.name]
    index = next(index for index, other in enumerate(tiff.series) if other is series)
    pixels = (named_images[0] if len(named_images) == 1 else images[index]).findall("{*}Pixels")[0]
    steps = dict.fromkeys("XYZ", AxisStep(math.nan, None))
    for letter in steps:
        if length := pixels.get(f"PhysicalSize{letter}"):
            steps[letter] = AxisStep(float(length), pixels.get(f"PhysicalSize{letter}Unit", _OME_DEFAULT_UNIT))
    return steps


def _read_pixel_size(page: TiffPage, resolution_tag: int) -> float:
    """Invert a resolution tag, undoing ImageJ's truncation to millionths, which turns 0.325 into 0.325000008."""
    numerator, denominator = page.tags.valueof(resolution_tag, (1, 1))
    size = denominator / numerator if numerator and denominator else 1.0
    rounded_size = float(f"{size:.5g}")
    is_truncated = denominator >= _IMAGEJ_RESOLUTION_DENOMINATOR and abs(denominator / rounded_size - numerator) < 1
    return rounded_size if is_truncated else size


def read_dpi(page: TiffPage) -> tuple[float, float] | None:
    """Return the horizontal and vertical resolution in dots per inch, or None if it has no absolute unit."""
    if _X_RESOLUTION_TAG not in page.tags or page.resolutionunit not in _UNITS_PER_INCH or min(page.resolution) <= 0:
        return None
    x_dpi, y_dpi = (resolution * _UNITS_PER_INCH[page.resolutionunit] for resolution in page.resolution)
    return x_dpi, y_dpi


def read_channel_names(series: TiffPageSeries) -> tuple[str, ...]:
    names = series.coords.get("C") if "C" in series.axes else None
    return tuple(names.tolist()) if names is not None and names.dtype.kind in "UT" else ()
