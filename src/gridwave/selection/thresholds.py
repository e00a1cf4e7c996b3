"""Fixed, Otsu and local thresholds, and which side of a threshold is displayed as dark."""

from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import CellArray, to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked
from gridwave.core.raster import Raster
from gridwave.selection.cell_values import try_parse_number
from gridwave.selection.value_statistics import compute_otsu_threshold, compute_value_range, count_values
lazy from gridwave.selection.illumination import correct_illumination


class Binarization(NamedTuple):
    """Selects the cells whose `values` are above `threshold` or, without `selects_above`, at or below it."""

    values: CellArray
    threshold: float
    selects_above: bool

    def is_selected(self, value: float) -> bool:
        return bool(value > self.threshold if self.selects_above else value <= self.threshold)

    def compute_mask(self) -> CellArray:
        mask: CellArray = fill_masked(
            self.values > self.threshold if self.selects_above else self.values <= self.threshold
        )
        return mask


def get_threshold_values(raster: Raster) -> CellArray:
    """Return the values to compare with a threshold: the luminance of a palette image, or else the cell values."""
    return raster.display.get_luminance(raster.values) if raster.display.is_indexed else raster.values


def resolve_threshold(raster: Raster, threshold: float | str | None, polarity: str | None) -> Binarization:
    """Select the "dark" or "light" cells, or by default the high values. The default threshold is the midrange."""
    if raster.kind == "symbols":
        raise GridError("`threshold` requires numeric values, but the grid holds symbols.", parameter="threshold")
    if threshold == "local":
        corrected = correct_illumination(to_array(raster.display.get_luminance(raster.values)))
        return Binarization(corrected, compute_otsu_threshold(corrected), selects_above=polarity != "dark")
    values = get_threshold_values(raster)
    if threshold is None:
        level = _compute_midrange(values)
    elif threshold == "otsu":
        level = compute_otsu_threshold(values)
    else:
        level = _parse_threshold(threshold)
    selects_above = polarity is None or (polarity == "dark") == is_darker_above(raster, level)
    return Binarization(values, level, selects_above=selects_above)


def is_darker_above(raster: Raster, threshold: float) -> bool:
    """Return whether the cells above `threshold` are displayed darker, on average, than the others."""
    palette_luminance = raster.display.palette_luminance
    if palette_luminance is None or raster.display.is_indexed:
        return raster.display.is_inverted
    value_counts = count_values(raster.values)
    values = np.array(list(value_counts), int)
    counts = np.array(list(value_counts.values()))
    is_above = values > threshold
    # An empty class has the luminance of its end of the palette.
    lower_mean, upper_mean = palette_luminance[0], palette_luminance[-1]
    if not is_above.all():
        lower_mean = np.average(palette_luminance[values[~is_above]], weights=counts[~is_above])
    if is_above.any():
        upper_mean = np.average(palette_luminance[values[is_above]], weights=counts[is_above])
    return bool(upper_mean < lower_mean)


def _parse_threshold(threshold: float | str) -> float:
    number = try_parse_number(threshold) if isinstance(threshold, str) else threshold
    if number is None or number != number:  # NaN
        raise GridError(f"`threshold` takes a number, 'otsu' or 'local', not {threshold!r}.", parameter="threshold")
    return number


def _compute_midrange(values: CellArray) -> float:
    """Return the mean of the extrema. For a constant image return 0, so that it is light unless it is black."""
    low, high = compute_value_range(values)
    if low == high:
        return 0
    return (low + high) / 2 if values.dtype.kind == "f" else (low + high) // 2
