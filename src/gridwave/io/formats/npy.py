"""NumPy's NPY files, which are memory-mapped, and NPZ archives. Pickles are never loaded."""

import errno
import os
from functools import partial
from typing import IO, BinaryIO
lazy from zipfile import ZipFile

import numpy as np

from gridwave.core.arrays import Array, CellArray, validate_dtype_and_ndim
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.io.reading import (
    FilePath,
    ReadOptions,
    select_array_name,
    translate_decode_errors,
    validate_cell_count,
    verify_checksum,
)
lazy from gridwave.io.chunks import open_npy, store_npy
lazy from gridwave.io.output.results import Result, get_filled_values, remove_mask, restore_file_shape

_ZIP_SIGNATURE, _PICKLE_SIGNATURE = b"PK", b"\x80"


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Memory-map an NPY file, or load one array of an NPZ archive. Single characters are read as symbols."""
    open_chunked = None
    with translate_decode_errors("NPY or NPZ"), open(path, "rb") as stream:
        if stream.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
            with ZipFile(stream) as archive:
                values = _read_archive_member(archive, options.array)
        else:
            stream.seek(0)
            _validate_header(stream)
            values = _map_file(path)
            open_chunked = partial(_open_chunked, os.path.abspath(path))
    if values.dtype.kind in "SU" and values.itemsize == np.dtype(f"{values.dtype.kind}1").itemsize:
        return Raster(values.view(f"{values.dtype.str[0]}u{values.itemsize}"), kind="symbols")
    validate_dtype_and_ndim(values.dtype, values.ndim)
    return Raster(values, source=SourceMetadata(format="npy", open_chunked=open_chunked))


def _open_chunked(path: str, chunk_shape: tuple[int, ...] | None) -> CellArray:
    """Defer the lookup of `open_npy`, which imports Dask, until the file is read in chunks."""
    return open_npy(path, chunk_shape)


def _map_file(path: FilePath) -> Array:
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from None
        raise


def _validate_header(stream: IO[bytes]) -> tuple[int, ...]:
    """Reject pickled data, and return the shape in the NPY header."""
    if stream.read(1) != _PICKLE_SIGNATURE:
        stream.seek(0)
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        if not dtype.hasobject:
            return shape
    raise GridError(
        "it holds pickled Python objects, which can run code and are never loaded. If you trust it, "
        "load it with numpy.load(..., allow_pickle=True), and save the array in it with numpy.save."
    )


def _read_archive_member(archive: ZipFile, array_name: str | None) -> Array:
    members = {member.removesuffix(".npy"): member for member in archive.namelist()}
    with archive.open(members[select_array_name(list(members), array_name)]) as stream:
        validate_cell_count(_validate_header(stream))
        stream.seek(0)
        values: Array = np.lib.format.read_array(stream)
        verify_checksum(stream)
    return values


def write(path: FilePath, result: Result) -> None:
    """Write a raster as an array, or a table as a structured array."""
    values: CellArray
    if isinstance(result, dict):
        columns = [
            column.astype(str) if column.dtype == object else remove_mask(column, 0) for column in result.values()
        ]
        values = np.rec.fromarrays(columns, names=list(result))
    elif result.kind == "symbols":
        values = restore_file_shape(result, remove_mask(result.values, 0)).astype(np.uint32).view("U1")
    else:
        values = get_filled_values(result)
    if isinstance(values, np.ndarray):
        with open(path, "wb") as stream:
            np.lib.format.write_array(_InterruptibleWriter(stream), np.asarray(values), allow_pickle=False)
    else:
        store_npy(values, path)


class _InterruptibleWriter:
    """Hides a file's descriptor, so that NumPy writes in blocks instead of one call that Ctrl-C cannot interrupt."""

    def __init__(self, stream: BinaryIO) -> None:
        self.write = stream.write
