"""NetCDF files, read and written through xarray and netCDF4."""

import mmap
import os
import posixpath
from contextlib import ExitStack
from functools import partial

import numpy as np

from gridwave.core.arrays import Array, CellArray, validate_dtype_and_ndim
from gridwave.core.errors import GridError, require_extra
from gridwave.core.raster import Raster
from gridwave.io.formats.cf.conventions import Variable, list_data_variables
from gridwave.io.formats.cf.reading import assemble_data_array, make_raster
from gridwave.io.formats.cf.writing import build_dataset
from gridwave.io.reading import (
    FilePath,
    ReadOptions,
    fits_in_memory,
    read_signature,
    select_array_name,
    translate_decode_errors,
)
lazy from gridwave.core.chunked_arrays import to_dask_array

with require_extra("netcdf", "NetCDF"):
    import netCDF4
    import xarray

_CLASSIC_SIGNATURE = b"CDF"
_COMPRESSION = {"zlib": True, "complevel": 1}


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read one variable, as Dask values if that is requested or it does not fit in memory."""
    path = os.path.abspath(path)  # netCDF4 would open a name that looks like a URL remotely
    with translate_decode_errors("NetCDF"), ExitStack() as stack:
        if read_signature(path).startswith(_CLASSIC_SIGNATURE):
            _validate_classic_size(path)
        groups = xarray.open_groups(
            path,
            engine="netcdf4",
            cache=False,
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
            decode_coords=False,
        )
        for dataset in groups.values():
            stack.enter_context(dataset)
        array = _select_variable(groups, options.array)
        validate_dtype_and_ndim(array.dtype, array.ndim)
        open_stored = partial(_open_chunked, array.variable)
        is_chunked = options.is_chunked or not fits_in_memory(array.shape, array.dtype)
        return make_raster(array, open_stored(None) if is_chunked else array.values, options, "netcdf", open_stored)


def _validate_classic_size(path: str) -> None:
    """Read the last value of each variable from memory. From a truncated file, netCDF4 would return zeros."""
    with (
        open(path, "rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content,
        netCDF4.Dataset(path, memory=content) as dataset,
    ):
        dataset.set_auto_maskandscale(False)
        for name, variable in dataset.variables.items():
            try:
                if variable.size:
                    variable[(-1,) * variable.ndim]
            except RuntimeError, PermissionError:
                raise GridError(f"it is truncated: the values of {name} end after the file does.") from None


def _select_variable(groups: dict[str, xarray.Dataset], requested_name: str | None) -> xarray.DataArray:
    """Return a data variable by its path, with the coordinates of its group and of that group's ancestors."""
    paths = []
    for group_path, dataset in groups.items():
        variables = {
            str(name): (variable.ndim, tuple(map(str, variable.dims)), variable.attrs)
            for name, variable in dataset.variables.items()
            if variable.dtype.kind in "biuf"
        }
        paths += [posixpath.join(group_path, name).lstrip("/") for name in list_data_variables(variables)]
    selected_group, name = posixpath.split("/" + select_array_name(paths, requested_name))
    visible_variables = {
        str(key): variable
        for group_path in sorted(groups)
        if posixpath.commonpath([group_path, selected_group]) == group_path
        for key, variable in groups[group_path].variables.items()
    }
    return assemble_data_array(name, visible_variables)


def _open_chunked(variable: Variable, chunk_shape: tuple[int, ...] | None) -> CellArray:
    with require_extra("dask", "Working in chunks"):
        values: CellArray = to_dask_array(_StoredVariable(variable), chunk_shape)
    return values


class _StoredVariable:
    """A variable whose windows are read on demand. xarray reopens and locks the file."""

    def __init__(self, variable: Variable) -> None:
        self._variable = variable
        self.shape, self.dtype, self.ndim = variable.shape, variable.dtype, variable.ndim
        self.chunks = variable.encoding.get("chunksizes")

    def __getitem__(self, window: tuple[int | slice, ...]) -> Array:
        with translate_decode_errors("NetCDF"):
            return self._variable[window].values


def write(path: FilePath, raster: Raster) -> None:
    """Write a compressed NetCDF-4 file."""
    dataset = build_dataset(raster)
    (name,) = dataset.data_vars
    if dataset[name].dtype == np.float16:  # NetCDF has no such type
        dataset[name] = dataset[name].astype(np.float32)
    dataset.variables[name].encoding.update(_COMPRESSION)
    dataset.attrs["Conventions"] = "CF-1.8"
    try:
        dataset.to_netcdf(os.path.abspath(path), engine="netcdf4")
    except RuntimeError as error:  # netCDF4 reports a full disk in this way
        raise GridError(str(error)) from None
