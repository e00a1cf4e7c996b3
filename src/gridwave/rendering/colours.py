"""Colours and colormaps, computed in the perceptually uniform Oklab space (Ottosson, 2020)."""

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array

type Rgb = tuple[int, int, int]

FOREGROUND = (33, 37, 41)
BACKGROUND = (255, 255, 255)
GRID_LINE = (150, 150, 150)
PATH = (226, 35, 26)
START = (0, 150, 70)
GOAL = (20, 90, 220)
FRONTIER = (255, 140, 0)
UNVISITED = (170, 170, 170)

LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # ITU-R BT.601
MAX_DARK_LUMA = 125

_OKLAB_TO_LMS = [[1, 0.3963377774, 0.2158037573], [1, -0.1055613458, -0.0638541728], [1, -0.0894841775, -1.2914855480]]
_LMS_TO_LINEAR_RGB = [
    [4.0767416621, -3.3077115913, 0.2309699292],
    [-1.2684380046, 2.6097574011, -0.3413193965],
    [-0.0041960863, -0.7034186147, 1.7076147010],
]


def _convert_oklch_to_srgb(lightness: Array, chroma: Array | float, hue_degrees: Array) -> Array:
    hue = np.radians(hue_degrees)
    oklab = np.stack([lightness, chroma * np.cos(hue), chroma * np.sin(hue)], axis=-1)
    linear = np.clip((oklab @ np.transpose(_OKLAB_TO_LMS)) ** 3 @ np.transpose(_LMS_TO_LINEAR_RGB), 0, 1)
    gamma_encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * gamma_encoded), np.uint8)


def _build_distance_colormap() -> Array:
    """Return a colormap from yellow to violet. Its lightness falls linearly, so it also works in greyscale."""
    positions = np.linspace(0, 1, 192)
    return _convert_oklch_to_srgb(
        lightness=0.94 - 0.54 * positions,
        chroma=0.15 - 0.06 * np.sin(np.pi * positions),
        hue_degrees=100 + 200 * positions,
    )


def _build_label_palette() -> Array:
    """Return hues a golden angle (34/89 of a turn) apart, since consecutive labels tend to be adjacent."""
    indices = np.arange(89)
    return _convert_oklch_to_srgb(
        lightness=np.array([0.68, 0.8, 0.58])[indices % 3], chroma=0.16, hue_degrees=30 + 360 * 34 / 89 * indices
    )


DISTANCE_COLORMAP = _build_distance_colormap()
_LABEL_PALETTE = _build_label_palette()


def get_label_colours(labels: ArrayLike) -> Array:
    colours: Array = _LABEL_PALETTE.take((np.asarray(labels, np.int64) - 1) % len(_LABEL_PALETTE), axis=0)
    return colours


def get_distance_colours(distances: ArrayLike, max_distance: float) -> Array:
    fractions = np.clip(np.asarray(distances) / (max_distance or 1), 0, 1)
    indices = np.rint(fractions * (len(DISTANCE_COLORMAP) - 1)).astype(np.uint8)
    colours: Array = DISTANCE_COLORMAP.take(indices, axis=0)
    return colours


def choose_text_colour(background: ArrayLike) -> Rgb:
    """Return the colour that contrasts with the RGB colour `background`."""
    return FOREGROUND if np.dot(background, LUMA_WEIGHTS) > MAX_DARK_LUMA else BACKGROUND


def format_cell_value(value: float) -> str:
    """Format a label or a distance with few enough digits to fit in a cell."""
    if value == int(value) or value >= 100:
        return str(int(value))
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
