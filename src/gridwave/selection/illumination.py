"""Correction of uneven illumination by greyscale morphology.

Bright objects on a dark background, as in fluorescence microscopy, get a top-hat transform. Dark objects on a light
background, as in a photographed document, are divided by a closing.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.missing import get_missing_mask, mask_missing
from gridwave.selection.value_statistics import compute_otsu_threshold

# The window of the opening, as a fraction of each axis. Objects must be smaller than this.
OPENING_WINDOW_FRACTION = 1 / 4
# The window that suppresses noise before the background is estimated, as a fraction of each axis.
SMOOTHING_WINDOW_FRACTION = 1 / 50
# A two-level image has this skewness when 38% of it is bright.
MIN_BRIGHT_OBJECT_SKEWNESS = 0.5

# The window of the closing, as a fraction of the shortest axis. Dark strokes must be thinner than this.
CLOSING_WINDOW_FRACTION = 1 / 6
# Illumination is uneven if the background's minimum is below this fraction of its maximum.
MIN_EVEN_BACKGROUND_RATIO = 0.7
# After the background is normalized to 255, a cell below this level is foreground.
FOREGROUND_THRESHOLD = 170
# A stroke on the image border is at most this many times as wide as the median stroke.
MAX_BORDER_STROKE_RATIO = 4
MIN_DIVISOR = np.float32(1e-20)


def correct_illumination(luminance: Array) -> Array:
    """Return `luminance` with a uniform background, as unsigned integers."""
    if _has_dark_background(luminance):
        return _remove_dark_background(luminance)
    return _normalize_light_background(luminance)


def has_uneven_illumination(luminance: Array) -> bool:
    """Return whether a light background varies enough to defeat a global threshold."""
    background = _estimate_light_background(luminance)
    return bool(0 < background.min() < MIN_EVEN_BACKGROUND_RATIO * background.max())


def _normalize_light_background(luminance: Array) -> Array:
    """Divide `luminance` by its estimated background, which becomes 255."""
    is_missing = get_missing_mask(luminance)
    values = np.where(is_missing, 0, luminance) if is_missing.any() else np.asarray(luminance)
    if not values.size or values.min() < 0 or values.max() == np.inf:
        raise GridError(
            '`threshold="local"` requires a nonempty image of finite, non-negative intensities. '
            'Pass `threshold=N` or `threshold="otsu"`.',
            parameter="threshold",
        )
    normalized = _divide_by_background(values, _estimate_light_background(values))
    if values.ndim == 2:
        without_surround = _divide_by_background(values, _estimate_light_background(values, extends_border=True))
        if _has_dark_surround(normalized < FOREGROUND_THRESHOLD, without_surround < FOREGROUND_THRESHOLD):
            normalized = without_surround
    return mask_missing(normalized, is_missing)


def _estimate_light_background(luminance: Array, *, extends_border: bool = False) -> Array:
    """Return the morphological closing, which removes dark strokes and preserves the edges of shadows.

    With `extends_border`, dark areas on the border continue beyond it, and so belong to the background.
    """
    radius = max(1, round(CLOSING_WINDOW_FRACTION * min(luminance.shape) / 2))
    radii = [radius] * luminance.ndim
    dilation_padding, erosion_padding = (2 * radius, 0) if extends_border else (radius, radius)
    dilated = _filter_extremum(np.maximum, np.pad(luminance, dilation_padding, "edge"), radii)
    return _filter_extremum(np.minimum, np.pad(dilated, erosion_padding, "edge"), radii)


def _divide_by_background(luminance: Array, background: Array) -> Array:
    return np.asarray(np.rint(luminance * (np.float32(255) / np.maximum(background, MIN_DIVISOR))), np.uint8)


def _has_dark_surround(dark_mask: Array, stroke_mask: Array) -> bool:
    """Return whether the dark area on the border is too wide for a stroke, as a table under a sheet of paper is."""
    transitions = np.flatnonzero(np.diff(np.pad(stroke_mask, ((0, 0), (1, 1)))))
    run_lengths = np.sort(transitions[1::2] - transitions[::2])
    border_length = np.count_nonzero(dark_mask[[0, -1]]) + np.count_nonzero(dark_mask[:, [0, -1]])
    if not len(run_lengths) or not border_length:
        return False
    median_stroke_width = run_lengths[len(run_lengths) // 2]
    surround_area = np.count_nonzero(dark_mask & ~stroke_mask)
    return bool(surround_area > MAX_BORDER_STROKE_RATIO * median_stroke_width * border_length)


def _has_dark_background(luminance: Array) -> bool:
    """Return whether the deviations from the local mean are skewed toward bright values."""
    is_valid = ~get_missing_mask(luminance)
    values = np.asarray(luminance, np.float64)
    if not is_valid.any() or np.isinf(values[is_valid]).any():
        return False
    deviations = (values - _compute_local_mean(values, is_valid, OPENING_WINDOW_FRACTION))[is_valid]
    deviations -= deviations.mean()
    squares = np.square(deviations)
    return bool(np.mean(squares * deviations) > MIN_BRIGHT_OBJECT_SKEWNESS * squares.mean() ** 1.5)


def _remove_dark_background(luminance: Array) -> Array:
    """Return the white top-hat transform: `luminance` minus its morphological opening, scaled to uint16.

    Stray light adds to an image, whereas uneven illumination multiplies it. For the latter, the result is also
    divided by the opening, if Otsu's threshold then separates it better.
    """
    is_missing = get_missing_mask(luminance)
    values = np.asarray(luminance, np.float64)
    smoothed = _compute_local_mean(values, ~is_missing, SMOOTHING_WINDOW_FRACTION)
    smoothed[is_missing] = np.inf  # ignored by the erosion
    radii = [max(1, round(OPENING_WINDOW_FRACTION * size / 2)) for size in values.shape]
    padding = [(radius, radius) for radius in radii]
    eroded = _filter_extremum(np.minimum, np.pad(smoothed, padding, "edge"), radii)
    background = _filter_extremum(np.maximum, np.pad(eroded, padding, "edge"), radii)
    background[is_missing] = 1
    candidates = [values - background]
    if background.min() > 0:
        candidates.append(candidates[0] / background)
    quantized = [_quantize(np.where(is_missing, 0, candidate)) for candidate in candidates]
    corrected = max(quantized, key=lambda candidate: _compute_separability(candidate[~is_missing]))
    return mask_missing(corrected, is_missing)


def _quantize(values: Array) -> Array:
    """Scale `values` to the range of uint16, in which Otsu's threshold has no binning error."""
    value_range = np.ptp(values)
    if value_range == 0:
        return np.zeros(values.shape, np.uint16)
    return np.asarray((values - values.min()) / value_range * np.iinfo(np.uint16).max, np.uint16)


def _compute_separability(values: Array) -> float:
    """Return the fraction of the variance that lies between the two classes of Otsu's threshold."""
    is_high = values > compute_otsu_threshold(values)
    high_fraction = is_high.mean()
    if not 0 < high_fraction < 1:
        return 0.0
    mean_difference = values[is_high].mean() - values[~is_high].mean()
    return float(high_fraction * (1 - high_fraction) * mean_difference**2 / values.var())


def _compute_local_mean(values: Array, is_valid: Array, window_fraction: float) -> Array:
    """Return the mean of the valid cells in a box around each cell, or 0 if the box has none."""
    sums = np.where(is_valid, values, 0)
    counts = is_valid.astype(np.float64)
    for axis, size in enumerate(values.shape):
        radius = round(window_fraction * size / 2)
        sums, counts = _sum_windows(sums, axis, radius), _sum_windows(counts, axis, radius)
    return np.asarray(sums / np.maximum(counts, 1))


def _sum_windows(values: Array, axis: int, radius: int) -> Array:
    """Return the sum of the cells within `radius` of each cell along `axis`."""
    padding = [(radius + 1, radius) if index == axis else (0, 0) for index in range(values.ndim)]
    prefix_sums = np.pad(values, padding).cumsum(axis).swapaxes(0, axis)
    window_size = 2 * radius + 1
    return np.asarray(prefix_sums[window_size:] - prefix_sums[:-window_size]).swapaxes(0, axis)


def _filter_extremum(extremum: Callable[[Array, Array], Array], values: Array, radii: Sequence[int]) -> Array:
    """Return the minimum or maximum of each complete window of `2 * radius + 1` cells along each axis.

    Each pass doubles the number of cells that are covered.
    """
    for axis, radius in enumerate(radii):
        values, covered = values.swapaxes(0, axis), 1
        while step := min(covered, 2 * radius + 1 - covered):
            values, covered = extremum(values[:-step], values[step:]), covered + step
        values = values.swapaxes(0, axis)
    return values
