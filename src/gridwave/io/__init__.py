"""Reading rasters from files, and writing results to files."""

import os
import sys
from collections.abc import Sequence
from copy import replace

from gridwave.core.arrays import get_chunked_array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.io.detection import detect_format
from gridwave.io.geometry.axes import find_matching_slice_axis, get_channel_names, list_slices, select_axes
from gridwave.io.reading import FilePath, ReadOptions, prefix_errors_with_path
from gridwave.io.registry import (
    FEATURE_SUFFIXES,
    GDAL,
    GRID_SUFFIXES,
    TABLE_SUFFIXES,
    TIFF,
    Format,
    get_format,
    get_suffix,
)
lazy from gridwave.io.features import Features
lazy from gridwave.io.formats.text import read_stream
lazy from gridwave.io.output.atomic_write import replace_atomically, validate_output_path
lazy from gridwave.io.output.layout import is_georeferenced
lazy from gridwave.io.output.results import Result, to_result
lazy from gridwave.io.values.no_data import override_no_data


def get_single_raster(rasters: list[Raster]) -> Raster:
    """Return the only raster, and reject multi-case input."""
    if len(rasters) > 1:
        raise GridError(f"it holds {len(rasters)} cases, where one grid is needed. Pass each case separately.")
    return rasters[0]


def read_rasters(path: FilePath, options: ReadOptions, *, is_chunked: bool = False) -> list[Raster]:
    """Read one raster per case in the file, or per slice if `options.each` is set.

    With `is_chunked`, the caller will process the file in chunks, so `options.no_data` is applied lazily where the
    format allows it.
    """
    with prefix_errors_with_path(path):
        rasters = _read_stored_rasters(path, options, is_chunked=is_chunked)
        return _finalize_cases(rasters, options, _list_input_files(path))


def read_aligned_rasters(
    path: FilePath, options: ReadOptions, reference: Raster, *, every_channel: bool
) -> dict[str, list[Raster]]:
    """Read a secondary file, sliced along the same axis as `reference` if that is a slice.

    The keys are the channel names if `every_channel` is set and there are several channels, and otherwise just "".
    """
    with prefix_errors_with_path(path):
        is_chunked = get_chunked_array(reference.values) is not None
        raster = get_single_raster(_read_stored_rasters(path, options, is_chunked=is_chunked))
        options = replace(options, each=find_matching_slice_axis(raster, options, reference))
        files = _list_input_files(path)
        channel_names = get_channel_names(raster, options) if every_channel else []
        if not channel_names:
            return {"": _finalize_slices(raster, options, files)}
        return {
            name: _finalize_slices(raster, replace(options, channel=index), files)
            for index, name in enumerate(channel_names)
        }


def _read_stored_rasters(path: FilePath, options: ReadOptions, *, is_chunked: bool) -> list[Raster]:
    """Read one raster per case, with all of the file's axes."""
    rasters = read_stream(sys.stdin.buffer, options) if path == "-" else detect_format(path).read(path, options)
    return apply_no_data(rasters, options, is_chunked=is_chunked)


def apply_no_data(rasters: list[Raster], options: ReadOptions, *, is_chunked: bool = False) -> list[Raster]:
    """Apply `options.no_data`, if it is set, to each raster."""
    if options.no_data is None:
        return rasters
    return [override_no_data(raster, options.no_data, is_chunked=is_chunked) for raster in rasters]


def _list_input_files(path: FilePath) -> tuple[str, ...]:
    return () if path == "-" else (os.fspath(path),)


def _finalize_cases(rasters: list[Raster], options: ReadOptions, files: tuple[str, ...]) -> list[Raster]:
    """Select the axes of each case. The selection is computed once per distinct shape."""
    if len(rasters) > 1 and options.each:
        raise GridError(f"`each` takes the slices of one grid, and it holds {len(rasters)} cases.", parameter="each")
    if len(rasters) == 1 or options.axes:
        return [selected for raster in rasters for selected in _finalize_slices(raster, options, files)]
    raster_by_shape = {raster.shape: raster for raster in rasters}
    templates = {shape: finalize_raster(raster, options, files) for shape, raster in raster_by_shape.items()}
    return [_copy_axis_selection(raster, templates[raster.values.shape]) for raster in rasters]


def _copy_axis_selection(raster: Raster, template: Raster) -> Raster:
    """Select the axes that were selected for `template`, a case of the same stored shape."""
    return Raster(
        raster.values[template.source.window],
        dropped_axes=template.dropped_axes,
        no_data=raster.no_data,
        kind=raster.kind,
        map_metadata=raster.map_metadata,
        source=template.source,
    )


def finalize_raster(raster: Raster, options: ReadOptions, files: tuple[str, ...] = ()) -> Raster:
    """Select the axes of a reader's raster, and record `files` as its inputs."""
    return get_single_raster(_finalize_slices(raster, options, files))


def _finalize_slices(raster: Raster, options: ReadOptions, files: tuple[str, ...]) -> list[Raster]:
    """Record the input files, and select the axes of each slice, or of the whole raster without `options.each`."""
    absolute_paths = tuple(map(os.path.abspath, files + raster.source.files))
    raster = replace(raster, source=replace(raster.source, files=absolute_paths))
    if options.each is None:
        return [select_axes(raster, options)]
    return [select_axes(raster, options, slice_info) for slice_info in list_slices(raster, options, options.each)]


def write_file(path: FilePath, result: object, inputs: Sequence[FilePath]) -> None:
    """Write `result` atomically. Neither `inputs` nor the result's own source files are overwritten."""
    content = result if isinstance(result, Features) else to_result(result)
    suffixes: tuple[str, ...]
    if isinstance(content, Raster):
        suffixes = GRID_SUFFIXES
        inputs = (*inputs, *content.source.files)
    else:
        suffixes = TABLE_SUFFIXES if isinstance(content, dict) else FEATURE_SUFFIXES
    validate_output_path(path, suffixes, inputs)
    with replace_atomically(path, inputs) as staged_path:
        _get_output_format(path, content).write(staged_path, content)


def _get_output_format(path: FilePath, result: Result | Features) -> Format:
    """Return the format to write. A TIFF of a georeferenced raster is a GeoTIFF, which GDAL writes."""
    file_format = get_format(get_suffix(path))
    return GDAL if file_format is TIFF and isinstance(result, Raster) and is_georeferenced(result) else file_format
