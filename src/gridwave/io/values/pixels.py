"""Conversion of an image's samples or palette to cell values and display information."""

from copy import replace

import numpy as np

from gridwave.core.arrays import Array, is_masked
from gridwave.core.display import DisplayInfo, compute_luminance, get_white_level, is_greyscale
from gridwave.core.missing import mask_missing
from gridwave.core.raster import Raster, RasterKind

BATCH_PIXEL_COUNT = 2**16  # keeps the temporary arrays in the CPU cache

# The EXIF and TIFF tag, and its values that need each transformation.
ORIENTATION_TAG = 274
TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
_ROW_FLIPPED_ORIENTATIONS = (3, 4, 7, 8)
_COLUMN_FLIPPED_ORIENTATIONS = (2, 3, 6, 7)

_OPAQUE = 255


def split_alpha(samples: Array) -> tuple[Array, Array | None]:
    """Return the grey or RGB samples, and the alpha sample if the last axis has one."""
    if samples.shape[-1] % 2:
        return samples, None
    return samples[..., :-1], samples[..., -1]


def merge_samples(raster: Raster) -> Raster:
    """Reduce a last axis of grey or RGB samples, with optional alpha, to luminance."""
    samples = raster.values
    assert isinstance(samples, np.ndarray)
    colour, alpha = split_alpha(np.asarray(samples))
    display = raster.display
    if display.is_inverted and alpha is not None:
        colour, display = display.get_luminance(colour), DisplayInfo()
    luminance, channels, kind = _flatten_colour(colour, alpha)
    if is_masked(samples):
        luminance = mask_missing(luminance, np.asarray(np.ma.getmaskarray(samples).all(axis=-1)))
    if channels is not None:
        display = DisplayInfo(channels=channels)
    return replace(raster, values=luminance, display=display, kind=kind if raster.kind == "picture" else raster.kind)


def _flatten_colour(colour: Array, alpha: Array | None) -> tuple[Array, Array | None, RasterKind]:
    """Return the luminance over a white background, the RGB channels unless they are all grey, and the kind."""
    white_level = get_white_level(colour.dtype)
    if alpha is not None and alpha.min() < white_level:
        colour = _composite_on_white(colour[..., :1] if is_greyscale(colour) else colour, alpha)
        if colour.min() == white_level and alpha.any():
            # White shapes would be invisible on white, so the alpha channel is the foreground mask.
            return np.ascontiguousarray(alpha), None, "mask"
    luminance, is_all_grey = compute_luminance(colour)
    has_channels = not is_all_grey and colour.dtype.kind == "u" and colour.itemsize <= 2
    return luminance, colour if has_channels else None, "picture"


def _composite_on_white(colour: Array, alpha: Array) -> Array:
    """Alpha-composite `colour` over a white background."""
    white_level = get_white_level(colour.dtype)
    pixels, alpha = colour.reshape(-1, colour.shape[-1]), alpha.reshape(-1)
    composite = np.empty(pixels.shape, colour.dtype)
    for start in range(0, len(pixels), BATCH_PIXEL_COUNT):
        batch = slice(start, start + BATCH_PIXEL_COUNT)
        opacity = alpha[batch] / np.float32(white_level)
        for channel in range(colour.shape[-1]):
            attenuation = (white_level - pixels[batch, channel].astype(opacity.dtype)) * opacity
            composite[batch, channel] = white_level - (
                attenuation if colour.dtype.kind == "f" else np.rint(attenuation)
            )
    return composite.reshape(colour.shape)


def make_palette_display(palette: Array, dtype: np.dtype[np.generic]) -> DisplayInfo:
    """Extend `palette`, which has 8-bit RGB or RGBA rows, to every value of an 8-bit or 16-bit `dtype`."""
    rgba = np.zeros((256**dtype.itemsize, 4), np.uint8)
    rgba[:, 3] = _OPAQUE
    rgba[: len(palette), : palette.shape[1]] = palette[: len(rgba)]
    luminance, _ = compute_luminance(_composite_on_white(rgba[:, :3], rgba[:, 3]))
    return DisplayInfo(palette=rgba, palette_luminance=luminance)


def apply_palette(raster: Raster, palette: Array) -> Raster:
    """Mark the values as indices into `palette`, or convert them to grey levels if it has only distinct greys."""
    indices, kind = np.asanyarray(raster.values), raster.kind
    display = replace(make_palette_display(palette, indices.dtype), is_indexed=True)
    assert display.palette is not None and display.palette_luminance is not None
    rgb, alpha, luminance = display.palette[:, :3], display.palette[:, 3], display.palette_luminance
    is_all_grey = is_greyscale(rgb[alpha > 0])
    # Finding the exact set of used indices takes a histogram, so it is done only where it can change the result.
    used_indices = np.arange(int(indices.max(initial=0)) + 1)
    if (alpha < _OPAQUE).any() or (is_all_grey and _has_duplicates(luminance[used_indices])):
        used_indices = np.flatnonzero(np.bincount(indices.ravel()))
        luminance[used_indices], _, kind = _flatten_colour(rgb[used_indices], alpha[used_indices])
    if is_all_grey and not _has_duplicates(luminance[used_indices]):
        return replace(raster, values=display.get_luminance(indices), kind=kind)
    return replace(raster, display=display, kind=kind)


def _has_duplicates(values: Array) -> bool:
    return len(np.unique(values)) < len(values)


def apply_orientation(pixels: Array, orientation: int, *, row_axis: int) -> Array:
    """Apply an EXIF or TIFF orientation, from 1 to 8. The column axis follows `row_axis`."""
    if orientation in TRANSPOSED_ORIENTATIONS:
        pixels = pixels.swapaxes(row_axis, row_axis + 1)
    if orientation in _ROW_FLIPPED_ORIENTATIONS:
        pixels = np.flip(pixels, row_axis)
    if orientation in _COLUMN_FLIPPED_ORIENTATIONS:
        pixels = np.flip(pixels, row_axis + 1)
    return pixels
