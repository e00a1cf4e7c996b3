"""Conversion of 8-bit RGB pixels, of shape (pixel_count, 3), to luminance or packed integers."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Byte, Bytes, Index, Run, RunArray, shuffle_16_bytes

from gridwave.kernels.common.memory import get_address

# Expands four 3-byte RGB pixels to four little-endian 0x00RRGGBB integers.
_RGB_SHUFFLE_MASK = cython.declare(Byte[16], [2, 1, 0, 128, 5, 4, 3, 128, 8, 7, 6, 128, 11, 10, 9, 128])


def write_luminance(pixels: cython.const[Byte][:, :], out: object) -> bool:
    """Write ITU-R BT.601 luma, computed in 16-bit fixed point, to `out`. Return whether every pixel is grey."""
    packed = cython.declare(Run[1024])
    luminance = cython.cast(Bytes, get_address(out))
    channel_differences: Run = 0
    start: Index
    i: Index
    with cython.nogil:
        for start in range(0, pixels.shape[0], 1024):
            count = min(pixels.shape[0] - start, 1024)
            _pack_pixels(pixels, start, count, packed)
            for i in range(count):
                red: Run = packed[i] >> 16
                green: Run = packed[i] >> 8 & 255
                blue: Run = packed[i] & 255
                luminance[start + i] = (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16
                channel_differences |= red ^ green | red ^ blue
    return channel_differences == 0


def write_packed_rgb(pixels: cython.const[Byte][:, :], out: object) -> None:
    """Write each pixel to the uint32 array `out` as 0xRRGGBB."""
    packed = cython.cast(RunArray, get_address(out))
    with cython.nogil:
        _pack_pixels(pixels, 0, pixels.shape[0], packed)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pack_pixels(pixels: cython.const[Byte][:, :], start: Index, count: Index, packed: RunArray) -> cython.void:
    """Pack `count` pixels from index `start`, with SIMD shuffles if they are contiguous."""
    packed_count: Index = 0
    i: Index
    if pixels.strides[0] == 3 and pixels.strides[1] == 1:
        while packed_count + 6 <= count:  # a shuffle reads 16 bytes
            shuffle_16_bytes(
                packed + packed_count,
                cython.cast(Bytes, cython.address(pixels[start + packed_count, 0])),
                _RGB_SHUFFLE_MASK,
            )
            packed_count += 4
    for i in range(start + packed_count, start + count):
        packed[i - start] = cython.cast(Run, pixels[i, 0]) << 16 | cython.cast(Run, pixels[i, 1]) << 8 | pixels[i, 2]
