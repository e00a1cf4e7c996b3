"""Zarr arrays, read and written chunk by chunk: plain arrays, OME-Zarr images and xarray variables."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
lazy import dask
lazy from dask.array import Array as DaskArray

from gridwave.core.arrays import Array, CellArray, ZarrArray, validate_dtype_and_ndim
from gridwave.core.errors import GridError, require_extra
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.threads import get_thread_count
from gridwave.io.formats.cf.conventions import get_axis_letter, make_letters_unique
from gridwave.io.formats.zarr import dataset, ome
from gridwave.io.output.atomic_write import ARRAY_NAMES_ATTRIBUTE
from gridwave.io.output.layout import get_file_frame
from gridwave.io.output.results import get_filled_values
from gridwave.io.reading import (
    FilePath,
    ReadOptions,
    fits_in_memory,
    is_zarr_node,
    select_array_name,
    translate_decode_errors,
)
lazy from gridwave.core.chunked_arrays import store_chunks, to_dask_array
lazy from gridwave.io.formats.cf.reading import CfHeader, make_raster
lazy from gridwave.io.formats.cf.writing import build_dataset

with require_extra("dask", "Zarr"):
    import zarr
    from zarr.errors import ZarrUserWarning

type ZarrFormat = Literal[2, 3]

_MAX_NDIM = 32


@dataclass(frozen=True, kw_only=True, eq=False)
class ZarrHeader:
    """The metadata that is copied to Zarr output."""

    zarr_format: ZarrFormat = 3
    image: ome.OmeImage | None = None
    dimensions: tuple[str, ...] = ()


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Open one array of a Zarr store, in memory or as Dask values."""
    if not os.path.isdir(path):
        raise GridError("it is a file, and a Zarr array is a directory. If it is an archive, unpack it first.")
    with translate_decode_errors("Zarr"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ZarrUserWarning)  # about unrelated files in a group
        array_path = _find_array_path(os.path.abspath(path), options.array)
        array, parent_group = zarr.open_array(array_path, mode="r"), _open_group(os.path.dirname(array_path))
        validate_dtype_and_ndim(array.dtype, array.ndim)
        open_chunked = partial(_open_chunked, array)
        values = np.asarray(array[...]) if _should_load(array, options) else open_chunked(None)
        image = _find_ome_image(Path(array_path), array.ndim)
        if image is None and dataset.is_cf_variable(array, parent_group):
            data_array = dataset.open_data_array(array, array_path, parent_group)
            raster = make_raster(data_array, values, options, "zarr", open_chunked)
            coordinate_paths = tuple(str(Path(array_path).with_name(str(name))) for name in data_array.coords)
            assert isinstance(raster.source.header, CfHeader)
            cf_header = replace(raster.source.header, zarr_format=array.metadata.zarr_format)
            return replace(raster, source=replace(raster.source, header=cf_header, files=coordinate_paths))
        dimensions = dataset.get_dimensions(array)
        header = ZarrHeader(zarr_format=array.metadata.zarr_format, image=image, dimensions=dimensions)
        source = SourceMetadata(format="zarr", header=header, open_chunked=open_chunked)
        if image:
            source = replace(source, axes=image.letters, channels=image.channel_names)
            return Raster(values, calibration=image.build_metric(values.shape), source=source)
        if dimensions:
            letters = "".join(get_axis_letter(name, {}) for name in dimensions)
            source = replace(source, axes=make_letters_unique(letters, array.shape))
        return Raster(values, source=source)


def _should_load(array: ZarrArray, options: ReadOptions) -> bool:
    """Return whether to read the whole array now, which avoids importing Dask."""
    needs_whole_array = options.channel is None and options.time is None
    return options.is_chunked is False and needs_whole_array and fits_in_memory(array.shape, array.dtype)


def _find_ome_image(array_path: Path, ndim: int) -> ome.OmeImage | None:
    """Search all ancestor groups for the array's OME metadata, since a dataset path may have several components."""
    for ancestor in array_path.parents:
        group, dataset_path = _open_group(str(ancestor)), array_path.relative_to(ancestor).as_posix()
        if group is not None and (image := ome.parse_image(dict(group.attrs), dataset_path, ndim)):
            return image
    return None


def _open_chunked(array: ZarrArray, chunk_shape: tuple[int, ...] | None) -> CellArray:
    with require_extra("dask", "Zarr"):
        values: CellArray = to_dask_array(array, chunk_shape)
    return values


def _open_group(directory: str) -> zarr.Group | None:
    """Return the group in `directory`, ignoring consolidated metadata, which may be stale; or None."""
    if not any(os.path.exists(os.path.join(directory, name)) for name in ("zarr.json", ".zgroup")):
        return None
    node = zarr.open(directory, mode="r")
    return zarr.open_group(directory, mode="r", use_consolidated=False) if isinstance(node, zarr.Group) else None


def _find_array_path(directory: str, name: str | None) -> str:
    """Return the path of the array `name`; by default, of the full-resolution level or the only data variable."""
    if name:
        member_path = os.path.normpath(os.path.join(directory, name))
        if is_zarr_node(member_path) and member_path.startswith(directory + os.sep):
            return _find_array_path(member_path, None)
    group = _open_group(directory)
    if group is None:
        return directory
    if name is None and (level_path := ome.get_full_resolution_path(dict(group.attrs))):
        return os.path.normpath(os.path.join(directory, level_path))
    return _find_array_path(os.path.join(directory, select_array_name(_list_datasets(group), name)), None)


def _list_datasets(group: zarr.Group) -> list[str]:
    """Return the paths of the data variables and OME images below `group`, without pyramid levels or coordinates."""
    attributes = dict(group.attrs)
    paths = [] if ome.get_full_resolution_path(attributes) else dataset.list_data_variables(group)
    for name, subgroup in group.groups():
        if ome.get_full_resolution_path(dict(subgroup.attrs)):
            paths.append(name)
        paths.extend(f"{name}/{path}" for path in _list_datasets(subgroup))
    return sorted(set(paths) - ome.get_level_paths(attributes))


def write(path: FilePath, raster: Raster) -> None:
    """Write a store with the conventions and the Zarr format of the source. A .ome.zarr suffix selects OME-Zarr."""
    directory = os.fspath(path)
    header, has_cf_header, frame = raster.source.header, bool(raster.source.dimensions), get_file_frame(raster)
    if not isinstance(header, ZarrHeader):
        header = ZarrHeader(zarr_format=cast("CfHeader", header).zarr_format) if has_cf_header else ZarrHeader()
    if header.image or directory.lower().endswith(".ome.zarr"):
        raster = ome.arrange_image_axes(raster)
        values = get_filled_values(raster)
        attributes, array_arguments = ome.build_metadata(raster, header.image, header.zarr_format)
        _create_group(directory, [ome.LEVEL_PATH], attributes, header.zarr_format)
        _write_array(os.path.join(directory, ome.LEVEL_PATH), values, array_arguments, header.zarr_format)
    elif has_cf_header or (frame is not None and len(frame.shape) == 2):
        _write_dataset(directory, raster, header.zarr_format)
    else:
        dimensions = [header.dimensions[axis] for axis in raster.source.written_axes] if header.dimensions else None
        _write_array(directory, get_filled_values(raster), {"dimension_names": dimensions}, header.zarr_format)


def _write_dataset(directory: str, raster: Raster, zarr_format: ZarrFormat) -> None:
    """Write an xarray dataset with the raster's coordinates and CRS."""
    cf_dataset = build_dataset(raster)
    (name,) = cf_dataset.data_vars
    variable = cf_dataset.variables[name]
    chunked_values = to_dask_array(variable.data)
    variable.data = chunked_values.rechunk(_get_chunk_shape(chunked_values))
    cf_dataset.attrs[ARRAY_NAMES_ATTRIBUTE] = list(cf_dataset.variables)
    with warnings.catch_warnings(), _create_thread_pool() as pool:
        warnings.simplefilter("ignore", ZarrUserWarning)  # xarray consolidates metadata, which format 3 omits
        cf_dataset.to_zarr(directory, zarr_format=zarr_format, compute=False).compute(pool=pool)


def _create_group(directory: str, array_names: list[str], attributes: ome.Attributes, zarr_format: ZarrFormat) -> None:
    """Create a group that lists `array_names`, which marks it as safe to overwrite."""
    zarr.create_group(directory, zarr_format=zarr_format, attributes=attributes | {ARRAY_NAMES_ATTRIBUTE: array_names})


def _write_array(directory: str, values: CellArray, arguments: dict[str, Any], zarr_format: ZarrFormat) -> None:
    """Store `values` chunk by chunk. `arguments` are passed to `zarr.create_array`."""
    if values.ndim > _MAX_NDIM:
        raise GridError(f"Zarr stores at most {_MAX_NDIM} axes, and this result has {values.ndim}. Use .npy.")
    create_array = partial(
        zarr.create_array, directory, shape=values.shape, dtype=values.dtype, zarr_format=zarr_format, **arguments
    )
    if isinstance(values, np.ndarray):
        _store_in_memory_array(values, create_array())
        return
    chunked_values = to_dask_array(values)
    with _create_thread_pool() as pool:
        store_chunks(chunked_values, create_array(chunks=_get_chunk_shape(chunked_values)), pool=pool)


def _store_in_memory_array(values: Array, target: ZarrArray) -> None:
    """Write one chunk per task, without importing Dask. As in `_create_thread_pool`, no task outlives a failure."""
    windows = [
        tuple(slice(index * size, (index + 1) * size) for index, size in zip(block, target.chunks, strict=True))
        for block in np.ndindex(target.cdata_shape)
    ]
    with ThreadPoolExecutor(get_thread_count(None)) as pool:
        list(pool.map(lambda window: target.set_basic_selection(window, values[window]), windows))


def _get_chunk_shape(values: DaskArray) -> tuple[int, ...]:
    return tuple(max(1, sizes[0]) for sizes in values.chunks)


def _create_thread_pool() -> ThreadPoolExecutor:
    """Closing the pool joins its tasks, so that none writes after a failed run's files have been removed."""
    return ThreadPoolExecutor(get_thread_count(dask.config.get("num_workers", None)))
