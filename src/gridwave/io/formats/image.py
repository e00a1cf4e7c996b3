"""PNG, JPEG, BMP, GIF, WebP and PBM images through Pillow, and PGM and PPM, whose values Pillow would rescale."""

import math
import re
import threading
import zlib
from copy import replace
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import Image
lazy import imagecodecs

from gridwave.core.arrays import Array
from gridwave.core.display import get_white_level, is_greyscale
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.io.geometry.axes import select_axes
from gridwave.io.reading import FilePath, ReadOptions, translate_decode_errors, validate_cell_count
from gridwave.io.registry import get_suffix
from gridwave.io.values.pixels import ORIENTATION_TAG, TRANSPOSED_ORIENTATIONS, apply_orientation, apply_palette
lazy from gridwave.io.formats.gdal.world_file import write_georeferencing
lazy from gridwave.io.output.layout import arrange_axes, is_georeferenced
lazy from gridwave.io.output.results import is_bilevel_image, load_filled_values

_MAX_HEADER_BYTES = 2**16
_MAX_8_BIT_VALUE = 2**8 - 1
_MAX_SAMPLE_VALUE = 2**16 - 1
_METRES_PER_INCH = 0.0254
_PNG_BIT_DEPTH_OFFSET = 24
_PNG_HEADER_END = 33  # the signature and the IHDR chunk
_NETPBM_SEPARATOR = rb"(?:\s|#[^\r\n]*+)++"
_NETPBM_HEADER = re.compile(rb"P([2356])" + (_NETPBM_SEPARATOR + rb"(\d+)") * 3 + rb"\s")
_NETPBM_COLOUR_VARIANTS, _NETPBM_BINARY_VARIANTS = (3, 6), (5, 6)
_pixel_limit_lock = threading.Lock()


@dataclass(frozen=True, kw_only=True, eq=False)
class DecodedImage:
    """An image after its EXIF orientation has been applied."""

    samples: Array  # (height, width, sample count)
    white_level: int
    palette: Array | None = None  # RGBA rows, which `samples` index
    dpi: tuple[float, float] | None = None
    is_one_bit: bool = False


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read an image file, with its colour samples as the last axis."""
    return _build_raster(decode_image_file(path))


def from_pillow(image: Image.Image) -> Raster:
    """Convert a Pillow image to the raster that reading it from a file gives."""
    if _has_multiple_frames(image):
        raise GridError("the image has several frames. Pass image.copy() for the current one, or a stacked array.")
    if not image.width or not image.height:
        raise GridError(f"the image has no pixels: its width is {image.width} and its height is {image.height}.")
    with translate_decode_errors("an image"):
        decoded = _attach_metadata(image, _extract_samples(image))
    return select_axes(_build_raster(decoded), ReadOptions())


def _build_raster(image: DecodedImage) -> Raster:
    values, axes = (image.samples[..., 0], "YX") if image.samples.shape[-1] == 1 else (image.samples, "YXS")
    source = SourceMetadata(format="image", axes=axes, dpi=image.dpi, is_one_bit=image.is_one_bit)
    raster = Raster(values, kind="picture", source=source)
    return raster if image.palette is None else apply_palette(raster, image.palette)


def decode_image_file(path: FilePath) -> DecodedImage:
    """Decode a single-frame image at its stored bit depth."""
    with translate_decode_errors("an image"), open(path, "rb") as stream:
        header = stream.read(_MAX_HEADER_BYTES)
        if match := _NETPBM_HEADER.match(header):
            stream.seek(match.end())
            return _decode_netpbm(stream, *map(int, match.groups()))
        with _open_image(path) as image:
            validate_cell_count((image.height, image.width))
            if _has_multiple_frames(image):
                raise GridError("it has several frames. Save a single frame, or all of them as a TIFF stack.")
            if image.format != "PNG":
                return _attach_metadata(image, _extract_samples(image))
            with _open_image(path) as unverified_image:
                unverified_image.verify()  # decoding ignores the checksums
            return _decode_png(image, stream, bit_depth=header[_PNG_BIT_DEPTH_OFFSET])


def _has_multiple_frames(image: Image.Image) -> bool:
    """Return whether `image` is an animation or a stack. The extra frames of a camera's MPO file are ignored."""
    return image.format != "MPO" and getattr(image, "is_animated", False)


def _decode_png(image: Image.Image, stream: BinaryIO, *, bit_depth: int) -> DecodedImage:
    """Decode the stored values. Pillow reduces 16-bit colour to 8 bits, and rescales 2-bit and 4-bit grey."""
    if bit_depth == 16 and not image.mode.startswith("I"):
        stream.seek(0)
        return _attach_metadata(image, imagecodecs.png_decode(stream.read()))
    decoded = _attach_metadata(image, _extract_samples(image))
    if bit_depth in (2, 4) and image.mode == "L" and decoded.samples.shape[-1] == 1:
        white_level = 2**bit_depth - 1
        return replace(decoded, samples=decoded.samples // (255 // white_level), white_level=white_level)
    return decoded


def _attach_metadata(image: Image.Image, samples: Array) -> DecodedImage:
    """Combine `samples` with the orientation, palette and resolution of `image`."""
    orientation = image.getexif().get(ORIENTATION_TAG, 1) if {"exif", "xmp"} & set(image.info) else 1
    x_dpi, y_dpi = map(float, image.info.get("dpi") or (0, 0))
    if orientation in TRANSPOSED_ORIENTATIONS:
        x_dpi, y_dpi = y_dpi, x_dpi
    return DecodedImage(
        samples=apply_orientation(np.atleast_3d(samples), orientation, row_axis=0),
        white_level=get_white_level(samples.dtype),
        palette=_extract_palette(image) if image.mode == "P" else None,
        dpi=(x_dpi, y_dpi) if x_dpi > 0 and y_dpi > 0 else None,
        is_one_bit=image.mode == "1",
    )


def _decode_netpbm(stream: BinaryIO, variant: int, width: int, height: int, max_value: int) -> DecodedImage:
    """Decode the PGM or PPM data that follows the header. `variant` is the digit of the magic number."""
    validate_cell_count((height, width))
    shape = (height, width, 3 if variant in _NETPBM_COLOUR_VARIANTS else 1)
    dtype = np.dtype(">u2" if max_value > _MAX_8_BIT_VALUE else "u1")
    sample_count = math.prod(shape)
    if variant in _NETPBM_BINARY_VARIANTS:
        samples = np.frombuffer(stream.read(), dtype, sample_count)
    else:
        samples = np.array(re.sub(rb"#[^\r\n]*", b"", stream.read()).split()[:sample_count]).astype(np.int64)
    if not 0 < max_value <= _MAX_SAMPLE_VALUE or not 0 <= samples.min() <= samples.max() <= max_value:
        raise ValueError(f"its values are outside the range 0 to {max_value} that its header declares")
    samples = samples.astype(dtype.newbyteorder("="), copy=False)
    return DecodedImage(samples=samples.reshape(shape), white_level=max_value)


def _open_image(path: FilePath) -> Image.Image:
    """Open an image without Pillow's pixel limit, which is process-wide and below the size of real scans."""
    if get_suffix(path) != ".png":
        Image.preinit()  # otherwise, trying PNG first makes Pillow load all of its plugins
    with _pixel_limit_lock:
        pixel_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(path, formats=("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP"))
        finally:
            Image.MAX_IMAGE_PIXELS = pixel_limit


def _extract_palette(image: Image.Image) -> Array:
    """Return the 256 RGBA palette entries, including transparency, by converting one pixel of each index."""
    index_image = image.crop((0, 0, 256, 1))
    index_image.frombytes(bytes(range(256)))
    return np.asarray(index_image.convert("RGBA")).reshape(256, 4)


def _extract_samples(image: Image.Image) -> Array:
    """Return palette indices, or grey or RGB samples with an optional alpha sample."""
    image.load()
    if image.mode.startswith("I"):
        samples = np.asarray(image)
        samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
        if "transparency" in image.info:
            return np.where(samples == image.info["transparency"], _MAX_SAMPLE_VALUE, samples)
        return samples
    if image.mode == "La":  # Pillow converts premultiplied grey only to LA
        return np.asarray(image.convert("LA"))
    if image.mode != "P" and image.has_transparency_data:
        return np.asarray(image if image.mode in ("LA", "RGBA") else image.convert("RGBA"))
    if image.mode == "1":
        return np.asarray(image).view(np.uint8)  # 0 and 255
    return np.asarray(image if image.mode in ("P", "L", "F", "RGB") else image.convert("RGB"))


def write(path: FilePath, raster: Raster) -> None:
    """Write a PNG, with sidecar files if the raster is georeferenced."""
    raster = arrange_axes(raster)
    values = np.atleast_2d(load_filled_values(raster))
    if values.ndim != 2 or not values.size:
        raise GridError(f"a PNG holds 2 axes, and this result has {values.ndim}. Use .tif, .npy or .nii.gz.")
    if is_georeferenced(raster):
        write_georeferencing(path, raster)
    display, dpi = raster.display, raster.source.dpi
    if display.channels is not None:
        _write_samples(path, display.channels, dpi)
        return
    if values.dtype.kind == "b" or is_bilevel_image(raster, values):
        _write_with_pillow(path, Image.fromarray(values != 0), dpi)
        return
    samples = _convert_to_grey_levels(values, keep_bit_depth=not raster.is_result)
    palette = display.palette
    # With a greyscale palette, the values would be read back as the palette's grey levels.
    if palette is not None and samples.itemsize == 1 and (display.is_indexed or not is_greyscale(palette[:, :3])):
        image = Image.fromarray(samples)
        image.putpalette(palette[:256].tobytes(), "RGBA")
        _write_with_pillow(path, image, dpi)
    else:
        _write_samples(path, samples, dpi)


def _write_with_pillow(path: FilePath, image: Image.Image, dpi: tuple[float, float] | None) -> None:
    """Write a 1-bit or indexed PNG, which imagecodecs cannot encode."""
    image.save(path, "PNG", compress_type=zlib.Z_RLE, dpi=dpi)


def _write_samples(path: FilePath, samples: Array, dpi: tuple[float, float] | None) -> None:
    """Write a greyscale or RGB PNG."""
    # On masks, these settings compress as well as Pillow's defaults, in a fifth of the time.
    png = bytes(imagecodecs.png_encode(np.ascontiguousarray(samples), filter="up", strategy="rle"))
    with open(path, "wb") as stream:
        stream.write(png if dpi is None else _insert_resolution_chunk(png, dpi))


def _insert_resolution_chunk(png: bytes, dpi: tuple[float, float]) -> bytes:
    """Insert a pHYs chunk, in pixels per metre, after the header."""
    data = b"".join(round(dots / _METRES_PER_INCH).to_bytes(4) for dots in dpi) + b"\1"
    chunk = len(data).to_bytes(4) + b"pHYs" + data + zlib.crc32(b"pHYs" + data).to_bytes(4)
    return png[:_PNG_HEADER_END] + chunk + png[_PNG_HEADER_END:]


def _convert_to_grey_levels(values: Array, *, keep_bit_depth: bool) -> Array:
    """Convert `values` to uint8 or uint16 without loss."""
    min_value, max_value = values.min().item(), values.max().item()
    if not (min_value >= 0 and max_value <= _MAX_SAMPLE_VALUE) or (values.dtype.kind == "f" and (values % 1).any()):
        raise GridError(
            f"a PNG holds integers from 0 to 65,535, and this result ranges from {min_value:,} to {max_value:,}. "
            "Use .tif or .npy. For a rendering, use `picture`."
        )
    is_16_bit = max_value > _MAX_8_BIT_VALUE or (keep_bit_depth and values.dtype == np.uint16)
    return values.astype(np.uint16 if is_16_bit else np.uint8, copy=False)
