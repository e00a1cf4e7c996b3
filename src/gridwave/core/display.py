"""The mapping from cell values to display colours, and RGB conversions."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import overload

import numpy as np

from gridwave.core.arrays import Array, CellArray, DType, is_masked
from gridwave.kernels.common import write_luminance, write_packed_rgb

BT601_LUMA_WEIGHTS = (0.299, 0.587, 0.114)


@dataclass(frozen=True, eq=False, repr=False)
class DisplayInfo:
    """How cell values map to colours. By default, higher values are lighter.

    Attributes:
        channels: The 8-bit or 16-bit RGB channels of a colour image, of shape `(*shape, 3)`. The cell values are then
            its luminance.
        palette: One 8-bit RGBA row for each possible cell value.
        palette_luminance: The luminance of each palette row.
        is_indexed: Whether the values are only palette indices, as opposed to intensities.
        is_inverted: Whether higher values are darker.
    """

    channels: Array | None = None
    palette: Array | None = None
    palette_luminance: Array | None = None
    is_indexed: bool = False
    is_inverted: bool = False

    @overload
    def get_luminance(self, values: Array) -> Array: ...

    @overload
    def get_luminance(self, values: CellArray) -> CellArray: ...

    def get_luminance(self, values: CellArray) -> CellArray:
        """Map `values` to numbers that increase with displayed brightness."""
        if self.palette_luminance is None:
            if not self.is_inverted:
                return values
            inverted_values: CellArray = -values if values.dtype.kind == "f" else ~values
            return inverted_values
        indices = np.asarray(values)
        if indices.itemsize > 1:
            return copy_mask(self.palette_luminance[indices], values)
        # bytes.translate is many times faster than fancy indexing, which widens every index to 8 bytes.
        translated = indices.tobytes().translate(self.palette_luminance.tobytes())
        return copy_mask(np.frombuffer(translated, np.uint8).reshape(indices.shape), values)

    def get_colours(self, values: CellArray) -> Array | None:
        """Return the RGB channels of a colour or indexed image, or None for other grids."""
        if self.is_indexed and self.palette is not None:
            return np.asarray(self.palette[:, :3][np.asarray(values)])
        return self.channels

    @cached_property
    def colour_codes(self) -> Array:
        """The packed RGB value of each cell of a colour image."""
        assert self.channels is not None
        return pack_colours(self.channels)

    def apply_edit(self, old_values: CellArray, new_values: CellArray) -> tuple[CellArray, DisplayInfo]:
        """Return the values and display info after an edit from `old_values` to `new_values`.

        For a colour image, `new_values` holds either luminance or packed RGB values, distinguished by its dtype.
        Packed values are returned as luminance. A cell whose luminance changed takes the colour of an original cell
        with that luminance, or else grey.
        """
        if self.channels is None:
            return new_values, self
        cells, dtype = np.asarray(new_values), self.channels.dtype
        if cells.dtype == dtype:
            colour_by_luminance = np.repeat(np.arange(get_white_level(dtype) + 1, dtype=dtype)[:, None], 3, axis=1)
            colour_by_luminance[np.asarray(old_values)] = self.channels
            channels, is_changed = self.channels.copy(), cells != np.asarray(old_values)
            channels[is_changed] = colour_by_luminance[cells[is_changed]]
        else:
            channels = np.stack([cells >> 8 * dtype.itemsize * shift for shift in (2, 1, 0)], axis=-1).astype(dtype)
            new_values = copy_mask(compute_luminance(channels)[0], new_values)
        return new_values, replace(self, channels=channels)


def copy_mask(cells: Array, other: CellArray) -> Array:
    """Return `cells` with the mask of `other`, if that is a masked array."""
    return np.ma.masked_array(cells, np.ma.getmask(other)) if is_masked(other) else cells


def get_white_level(dtype: DType) -> int:
    """Return the value of white: the maximum of an integer dtype, otherwise 1."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def pack_colours(channels: Array) -> Array:
    """Pack each RGB triple into one integer: 0xRRGGBB for 8-bit channels, 0xRRRRGGGGBBBB for 16-bit."""
    if channels.itemsize > 1:
        return np.asarray(channels @ np.array([2**32, 2**16, 1], np.uint64))
    codes = np.empty(channels.shape[:-1], np.uint32)
    write_packed_rgb(channels.reshape(-1, 3), codes)
    return codes


def compute_luminance(channels: Array) -> tuple[Array, bool]:
    """Return the ITU-R BT.601 luma of an image with 1 or 3 channels, and whether the image is greyscale."""
    if channels.shape[-1] == 3 and channels.dtype == np.uint8:
        luminance = np.empty(channels.shape[:-1], np.uint8)
        return luminance, write_luminance(channels.reshape(-1, 3), luminance)
    if is_greyscale(channels):
        return np.ascontiguousarray(channels[..., 0]), True
    luminance = channels @ np.array(BT601_LUMA_WEIGHTS, np.float32)
    return np.asarray(luminance if channels.dtype.kind == "f" else np.rint(luminance), channels.dtype), False


def is_greyscale(channels: Array) -> bool:
    """Return whether all channels along the last axis are equal."""
    return all(np.array_equal(channels[..., 0], channels[..., channel]) for channel in range(1, channels.shape[-1]))
