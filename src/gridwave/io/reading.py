"""Options, size limits and error handling that all readers share."""

import io
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, Literal

from gridwave.core.arrays import MAX_IMPLICIT_LOAD_CELLS, DType, format_shape
from gridwave.core.errors import GridError

FilePath = str | os.PathLike[str]

# Limits for the formats that are decoded into memory, which NPY and Zarr are not.
MAX_CELL_COUNT = 2**32
MAX_TEXT_BYTES = 2**31
# The number of array or channel names that an error message lists.
MAX_LISTED_NAMES = 20

_MAX_IMPLICIT_LOAD_BYTES = 2**30
_READ_BUFFER_BYTES = 2**20
_SIGNATURE_BYTES = 1024


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that determine how a file is read. `gridwave.read` documents the public ones."""

    header: bool | None = None
    array: str | None = None
    channel: int | str | None = None
    time: int | None = None
    axes: str | None = None
    layers: bool | None = None
    symbols: str = ""  # the cell symbols that other options refer to
    is_secondary: bool = False  # `channel` and `time` are for the primary input, and this file may lack those axes
    each: str | None = None  # the letter or index of the axis whose slices are separate rasters
    no_data: float | Literal["none"] | None = None  # overrides the file's no-data value
    is_chunked: bool | None = None  # False reads an array that fits into memory; None does so except for Zarr

    def resolve_no_data(self, file_value: float | None) -> float | None:
        """Return the no-data value to use for a file that declares `file_value`."""
        if self.no_data is None:
            return file_value
        return None if self.no_data == "none" else self.no_data


@contextmanager
def prefix_errors_with_path(path: FilePath) -> Iterator[None]:
    """Re-raise a GridError or an OSError as a GridError whose message starts with `path`."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        yield
    except GridError as error:
        raise GridError(f"{name}: {error}", parameter=error.parameter) from None
    except OSError as error:
        raise GridError(f"{name}: {error.strerror or error}") from None


@contextmanager
def translate_decode_errors(format_name: str) -> Iterator[None]:
    """Convert the exceptions of a third-party decoder, which can be of any type for a corrupt file, to GridError."""
    try:
        yield
    except GridError, MemoryError, PermissionError:
        raise
    except Exception as error:
        cause = error.__cause__ or error  # rasterio's own message only refers to GDAL's
        raise GridError(f"it cannot be read as {format_name}; it may be truncated or damaged ({cause})") from None


def read_text(stream: BinaryIO, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Decode the rest of `stream` as UTF-8. Reject binary data, and more than `max_bytes` bytes."""
    if not stream.seekable():  # the size of a pipe is known only after reading it
        pipe, stream = stream, io.BytesIO()
        while stream.tell() <= max_bytes and (block := pipe.read(_READ_BUFFER_BYTES)):
            stream.write(block)
        stream.seek(0)
    start = stream.tell()
    if stream.seek(0, os.SEEK_END) - start > max_bytes:
        raise GridError(f"it exceeds the limit of {max_bytes:,} bytes. Save a large grid as NPY.")
    stream.seek(start)
    try:
        with io.TextIOWrapper(stream, "utf-8-sig") as text_stream:
            text = text_stream.read()
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise GridError(
            "it is not UTF-8 text. Save it as UTF-8 or, if it is an image or an array, "
            "pass it as a file with the usual suffix of its format."
        )
    return text


def read_signature(path: FilePath) -> bytes:
    """Return the first bytes of a regular file, and none for a pipe, where reading would consume them."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as stream:
        return stream.read(_SIGNATURE_BYTES)


def verify_checksum(stream: io.Reader[bytes]) -> None:
    """Read a decompressing stream to its end, where it verifies the checksum."""
    while stream.read(_READ_BUFFER_BYTES):
        pass


def validate_cell_count(shape: Sequence[int]) -> None:
    """Reject a header's `shape` that exceeds `MAX_CELL_COUNT`, before any data is decoded."""
    if math.prod(map(int, shape)) > MAX_CELL_COUNT:
        raise GridError(
            f"it has {format_shape(tuple(shape))} cells, which exceeds the limit of {MAX_CELL_COUNT:,} "
            "for this format. Larger grids can be read from NPY and Zarr."
        )


def fits_in_memory(shape: Sequence[int], dtype: DType) -> bool:
    """Return whether an array of a chunked format is small enough to be read whole."""
    cell_count = math.prod(shape)
    return cell_count <= MAX_IMPLICIT_LOAD_CELLS and cell_count * dtype.itemsize <= _MAX_IMPLICIT_LOAD_BYTES


def select_array_name(names: Sequence[str], requested_name: str | None) -> str:
    """Return `requested_name` if it is in `names`, or the only name if none is requested."""
    if requested_name is None and len(names) == 1:
        return names[0]
    if requested_name is not None and requested_name in names:
        return requested_name
    listing = ", ".join(names[:MAX_LISTED_NAMES]) if names else "(none)"
    raise GridError(f"it holds the arrays {listing}. Choose one with `array=NAME`.", parameter="array")


def find_sidecar_files(path: FilePath, suffixes: Sequence[str]) -> tuple[str, ...]:
    """Return the existing files named as `path`, with one of `suffixes` appended or in place of its suffix."""
    name = os.fspath(path)
    candidates = (
        stem + spelling
        for stem in (name, os.path.splitext(name)[0])
        for suffix in suffixes
        for spelling in (suffix, suffix.upper())
    )
    return tuple(filter(os.path.isfile, candidates))


def is_zarr_node(directory: FilePath) -> bool:
    """Return whether `directory` has the metadata file of a Zarr array or group."""
    return any(os.path.exists(os.path.join(directory, name)) for name in ("zarr.json", ".zarray", ".zgroup"))
