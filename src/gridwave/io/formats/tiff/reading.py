"""Reads TIFF images and stacks, with the axes and calibration of ImageJ and OME. GeoTIFF is delegated to GDAL."""

from copy import replace
from itertools import islice, takewhile
lazy from concurrent.futures import ThreadPoolExecutor
lazy from unicodedata import normalize

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from gridwave.core.arrays import Array, format_shape, validate_dtype_and_ndim
from gridwave.core.display import DisplayInfo
from gridwave.core.errors import GridError
from gridwave.core.missing import mask_missing
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.threads import get_thread_count
from gridwave.io.formats.tiff.metadata import (
    NO_DATA_TAG,
    get_imagej_description,
    read_channel_names,
    read_dpi,
    read_header,
    read_metric,
)
from gridwave.io.formats.tiff.validation import raise_logged_errors, validate_completeness, verify_deflate_checksums
from gridwave.io.formats.tiff.value_calibration import calibrate_values, has_value_calibration
from gridwave.io.gdal_drivers import has_gis_sidecar
from gridwave.io.reading import MAX_LISTED_NAMES, FilePath, ReadOptions, translate_decode_errors, validate_cell_count
from gridwave.io.registry import get_suffix
from gridwave.io.values.pixels import ORIENTATION_TAG, apply_orientation, apply_palette, make_palette_display
lazy from gridwave.io.formats.gdal.reading import read as read_with_gdal

_GEO_ASCII_PARAMS_TAG = 34737
# ModelPixelScale, ModelTiepoint, ModelTransformation, GeoKeyDirectory, GDAL_METADATA and GDAL_NODATA.
_GIS_TAGS = (33550, 33922, 34264, 34735, 42112, NO_DATA_TAG)
_JPEG_COMPRESSIONS = (COMPRESSION.OJPEG, COMPRESSION.JPEG)
# The letter for each of tifffile's axis codes that is not Q. E is wavelength, and H is lifetime.
_LETTERS_BY_AXIS_CODE = {code: code for code in "ZYXCTS"} | {"E": "C", "H": "C"}


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read one image series, with all of its axes."""
    with translate_decode_errors("TIFF"), raise_logged_errors(), TiffFile(path) as tiff:
        return _read_geotiff(tiff, path, options) if _is_gis_raster(tiff, path) else _read_series(tiff, options)


def _is_gis_raster(tiff: TiffFile, path: FilePath) -> bool:
    """Return whether the file has GIS metadata and a single image, which is all that GDAL would read."""
    auxiliary_pages = takewhile(_is_auxiliary_page, islice(tiff.pages, 1, None))
    has_mask = any(page.aspage().is_mask for page in auxiliary_pages)
    gis_tags = {code for code in _GIS_TAGS if code in tiff.pages.first.tags}
    if tiff.is_imagej:
        gis_tags.discard(NO_DATA_TAG)  # GDAL would ignore ImageJ's calibration
    if not (has_mask or gis_tags or has_gis_sidecar(path, get_suffix(path))):
        return False
    return sum(not _is_auxiliary_page(page) for page in tiff.pages) == 1 and not tiff.is_ome


def _is_auxiliary_page(page: TiffPage | TiffFrame) -> bool:
    """Return whether `page` is an overview or a mask."""
    return page.aspage().is_reduced or page.aspage().is_mask


def _read_geotiff(tiff: TiffFile, path: FilePath, options: ReadOptions) -> Raster:
    """Read the file with GDAL, while a second thread verifies its checksums."""
    page = tiff.pages.first
    validate_cell_count((page.imagelength, page.imagewidth))
    patched_content = _transliterate_crs_names(tiff)
    with ThreadPoolExecutor(1) as pool:
        verification = pool.submit(verify_deflate_checksums, tiff)
        raster = read_with_gdal(path, options, patched_content)
        verification.result()
    description = tiff.imagej_metadata
    if description and has_value_calibration(description, page):
        values = calibrate_values(np.asarray(raster.values), description)
        return replace(raster, values=mask_missing(values, np.ma.getmaskarray(raster.values)), display=DisplayInfo())
    return raster


def _transliterate_crs_names(tiff: TiffFile) -> bytes | None:
    """Return the file's bytes with ASCII CRS names, or None if they are already UTF-8, which rasterio requires."""
    tag, file = tiff.pages.first.tags.get(_GEO_ASCII_PARAMS_TAG), tiff.filehandle
    if tag is None:
        return None
    file.seek(tag.valueoffset)
    names = file.read(tag.count)
    if names.decode(errors="ignore").encode() == names:
        return None
    file.seek(0)
    content = bytearray(file.read())
    unaccented_names = "".join(normalize("NFD", character)[0] for character in names.decode("latin-1"))
    content[tag.valueoffset : tag.valueoffset + len(names)] = unaccented_names.encode("ascii", "replace")
    return bytes(content)


def _select_series(tiff: TiffFile, name: str | None) -> list[TiffPageSeries]:
    """Return the series with the index or name `name`; or all series of a stack that was written page by page."""
    candidates = [series for series in tiff.series if not _is_auxiliary_page(series.keyframe)]
    if not candidates:
        candidates = tiff.series[:1]
    is_stack = len({(series.shape, series.dtype) for series in candidates}) == 1 and not tiff.is_ome
    if len(candidates) == 1 or (is_stack and name is None):
        return candidates
    names = [series.name for series in candidates]
    for index, series in enumerate(candidates):
        if name == str(index) or (name == series.name and names.count(series.name) == 1):
            return [series]
    listing = ", ".join(_describe_series(index, series) for index, series in enumerate(candidates[:MAX_LISTED_NAMES]))
    raise GridError(
        f"it holds the separate images {listing}. Choose one with `array` and its number or name.", parameter="array"
    )


def _describe_series(index: int, series: TiffPageSeries) -> str:
    shape = format_shape(series.shape)
    return f"{index} ({series.name}, {shape})" if series.name else f"{index} ({shape})"


def _read_series(tiff: TiffFile, options: ReadOptions) -> Raster:
    """Read the selected series. Several series are stacked along a new first axis."""
    selected_series = _select_series(tiff, options.array)
    series, page = selected_series[0], selected_series[0].keyframe
    shape, axis_codes = series.shape, series.axes
    if len(selected_series) > 1:
        shape, axis_codes = (len(selected_series), *shape), "Q" + axis_codes
    validate_cell_count([size for size, code in zip(shape, axis_codes, strict=True) if code != "S"])
    validate_dtype_and_ndim(series.dtype, len(shape))
    validate_completeness(tiff, selected_series)
    letters = _get_axis_letters(tiff, series, axis_codes, shape, options)
    pixels = np.empty((len(selected_series), *series.shape), series.dtype)
    for stacked_series, output in zip(selected_series, pixels, strict=True):
        stacked_series.asarray(out=output, maxworkers=get_thread_count(None))
    pixels = pixels.reshape(shape)
    description = get_imagej_description(tiff, series)
    if has_value_calibration(description, page):
        pixels = calibrate_values(pixels, description)
    if "YX" in letters:
        pixels = apply_orientation(pixels, page.tags.valueof(ORIENTATION_TAG, 1), row_axis=letters.index("YX"))
    metric = read_metric(tiff, series, letters, pixels.shape)
    source = SourceMetadata(
        format="tiff",
        header=read_header(tiff, series),
        files=_list_series_files(series),
        axes=letters,
        channels=read_channel_names(series),
        dpi=read_dpi(page) if metric is None else None,
        is_one_bit=pixels.dtype.kind == "b",
    )
    raster = _apply_photometric(Raster(pixels, calibration=metric, kind="picture", source=source), tiff, page)
    if NO_DATA_TAG not in page.tags:
        return raster
    no_data = float(page.tags.valueof(NO_DATA_TAG).replace(",", "."))
    values = mask_missing(np.asarray(raster.values), pixels == no_data)
    return replace(raster, values=values, no_data=no_data, kind="array")


def _list_series_files(series: TiffPageSeries) -> tuple[str, ...]:
    """Return the files of a multi-file OME-TIFF series."""
    if not series.is_multifile:
        return ()
    return tuple({page.parent.filehandle.path for page in series if page is not None})


def _get_axis_letters(
    tiff: TiffFile, series: TiffPageSeries, axis_codes: str, shape: tuple[int, ...], options: ReadOptions
) -> str:
    """Convert tifffile's axis codes to letters. S remains only for grey or RGB samples with optional alpha."""
    letters = "".join(_LETTERS_BY_AXIS_CODE.get(code, "Q") for code in axis_codes)
    if "S" not in letters:
        return letters
    page, sample_count = series.keyframe, shape[letters.index("S")]
    is_rgb = page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG_COMPRESSIONS
    )
    # By default, tifffile writes an array of 3 or 4 slices as planar RGB.
    is_unlabelled_array = series.kind == "shaped" and tiff.shaped_metadata and "axes" not in tiff.shaped_metadata[0]
    if is_rgb and "SYX" in letters and is_unlabelled_array and options.axes is None and options.channel is None:
        raise GridError(
            f"it is a {format_shape(shape)} array, which may be {sample_count} slices or the planes of a colour image. "
            f'Pass `axes="{letters.replace("S", "Z")}"` or `axes="{letters}"`, or choose a plane with `channel=N`.',
            parameter="axes",
        )
    is_grey = page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK)
    has_alpha = any(page.extrasamples[:1]) or (is_rgb and sample_count == 4 and not page.extrasamples)
    colour_sample_count = sample_count - 1 if has_alpha else sample_count
    if (is_rgb and colour_sample_count == 3) or (is_grey and colour_sample_count == 1):
        return letters
    return letters.replace("S", "Q" if "C" in letters else "C")


def _apply_photometric(raster: Raster, tiff: TiffFile, page: TiffPage) -> Raster:
    """Apply the photometric interpretation and the colour map of `page`."""
    dtype = raster.values.dtype
    if dtype.kind == "b":
        return _expand_bilevel_image(raster, tiff, page)
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    if page.colormap is None or "S" in raster.source.axes:
        return replace(raster, display=DisplayInfo(is_inverted=is_inverted))
    palette = _read_palette(page)
    if page.photometric == PHOTOMETRIC.PALETTE and not (tiff.is_imagej or tiff.is_ome):
        return apply_palette(raster, palette)
    if dtype.kind == "u" and len(palette) == 256**dtype.itemsize:
        return replace(raster, display=make_palette_display(palette, dtype))
    # For deeper types, ImageJ stretches 256 colours over the display range, so only their direction applies.
    return replace(raster, display=DisplayInfo(is_inverted=is_inverted or bool(palette[0].sum() > palette[-1].sum())))


def _expand_bilevel_image(raster: Raster, tiff: TiffFile, page: TiffPage) -> Raster:
    """Convert 1-bit pixels to 0 and 255, using the wraparound of uint8, or to palette indices."""
    bits = np.asarray(raster.values).view(np.uint8)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return apply_palette(replace(raster, values=bits), _read_palette(page))
    if page.photometric != PHOTOMETRIC.MINISWHITE:
        return replace(raster, values=np.negative(bits))
    if bits.squeeze().ndim > 2 and (tiff.is_shaped or tiff.is_ome):
        # This is a bool volume, which tifffile writes as min-is-white by default, and not a scanned document.
        return replace(raster, values=np.negative(bits), display=DisplayInfo(is_inverted=True))
    return replace(raster, values=bits - np.uint8(1))


def _read_palette(page: TiffPage) -> Array:
    """Return 8-bit RGB rows. A colour map has 16 bits per channel, but some writers use only the low 8."""
    colormap = page.colormap
    assert colormap is not None
    return np.asarray(colormap.T >> (8 if colormap.max() > np.iinfo(np.uint8).max else 0), np.uint8)
