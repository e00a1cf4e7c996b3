"""Reading the main input, and the files that options name."""

import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal, TypedDict

import click
import numpy as np

import gridwave as gw
from gridwave.cli.messages import prefix_error
from gridwave.cli.options import InputOptions
from gridwave.cli.output import Array, ResultWriter
from gridwave.cli.parsing import get_suffix, is_point

# A larger NPY file is read in chunks even without --chunks.
MAX_CELLS_IN_MEMORY = 2**32

type Chunks = tuple[int, ...] | Literal["auto"] | None


class _ReadKeywords(TypedDict, total=False):
    header: bool | None
    layers: bool | None
    time: int | None
    array: str | None
    axes: str | None
    no_data: float | Literal["none"] | None
    symbols: str


class InputReader:
    """Reads the input's slices or cases, and the files aligned with it. Each file is protected from the output."""

    def __init__(self, options: InputOptions, writer: ResultWriter, *, supports_chunks: bool, one_based: bool) -> None:
        self.supports_chunks = supports_chunks
        self._options = options
        self._writer = writer
        self._one_based = one_based
        self._file = "-"
        self._symbols = ""
        # The slices of each aligned file, so that it is read once per input.
        self._layer_cache: dict[tuple[str, str | None], list[gw.Grid]] = {}
        self._channels_cache: dict[str, dict[str, list[gw.Grid]]] = {}
        self._second_input_slices: list[gw.Grid] = []
        self._vector_cache: dict[tuple[str, tuple[int, ...]], Array] = {}

    def read_grids(self, file: str, *, symbols: str = "") -> list[gw.Grid]:
        """Read each case or slice of the main input. `symbols` are the characters that options name as cells."""
        options = self._options
        self._writer.protect_inputs([file])
        if file == "-" and sys.stdin is None:
            raise gw.GridError("standard input is closed. Name a file.")
        if file == "-" and sys.stdin.isatty():
            click.echo("Type or paste a grid, and end it with Ctrl-D on a line of its own.", err=True)
        self._file, self._symbols = file, symbols
        self._layer_cache.clear()
        self._channels_cache.clear()
        self._second_input_slices.clear()
        self._vector_cache.clear()
        grids = self._read_main_input(options.channel, self._get_chunks(enabled=options.requests_chunks))
        if self.supports_chunks and not options.requests_chunks and math.prod(grids[0].shape) > MAX_CELLS_IN_MEMORY:
            grids = grids if file == "-" else self._read_main_input(options.channel, "auto")
        self._writer.protect_inputs(grids[0].files)
        if self.supports_chunks:
            return grids
        return [_load_grid(file, grid).with_unknown(options.unknown) for grid in grids]

    def read_layer(self, file: str, grid: gw.Grid) -> gw.Grid:
        """Read another file, aligned with `grid`. It shares the channel, time and slice, if it has such axes."""
        key = (file, None)
        if key not in self._layer_cache:
            self._writer.protect_inputs([file])
            keywords = self._get_shared_keywords()
            self._layer_cache[key] = gw.read_slices(file, like=grid, channel=self._options.channel, **keywords)
            self._writer.protect_inputs(self._layer_cache[key][0].files)
        return _load_grid(file, _select_slice(file, self._layer_cache[key], grid))

    def read_second_input(self, file: str, grid: gw.Grid) -> gw.Grid:
        """Read a file as `read_layer` does, but with --no-data, and in chunks if `grid` is."""
        if not self._second_input_slices:
            self._writer.protect_inputs([file])
            options, chunks = self._options, self._get_chunks(enabled=grid.is_chunked)
            keywords = self._get_shared_keywords()
            keywords["no_data"] = options.no_data
            self._second_input_slices = gw.read_slices(
                file, like=grid, channel=options.channel, chunks=chunks, **keywords
            )
            self._writer.protect_inputs(self._second_input_slices[0].files)
        return _select_chunked_slice(file, self._second_input_slices, grid)

    def read_mask(self, file: str, grid: gw.Grid) -> gw.Grid:
        """Read the cells that a vector file selects, or the foreground of another file that is aligned with `grid`."""
        if gw.is_vector_file(file):
            cells = self._read_vector_file(file, grid)
            mask = np.zeros(grid.shape, bool)
            mask[cells if cells.dtype.kind == "b" else tuple(cells.T)] = True
            return grid.with_raw_values(mask)
        layer = self.read_layer(file, grid)
        try:
            return gw.Foreground.to_mask(layer)
        except gw.GridError as error:
            if error.parameter != "threshold":
                raise prefix_error(error, file) from None
            raise gw.GridError(
                f"{file}: {error} Make one with `gridwave keep {file} --threshold otsu --mask -o foreground.tif`; "
                "in that command, --threshold N, --of WHAT or, for a label image, --labelled can replace "
                "--threshold otsu."
            ) from None

    def read_selectors(self, texts: Sequence[str], grid: gw.Grid) -> list[str | gw.Grid | Array]:
        """Return the values of an option such as --from, with each file name replaced by its points or its mask."""
        return [self._read_selector(text, grid) if is_file_name(text) else text for text in texts]

    def read_channels(self, file: str, grid: gw.Grid) -> dict[str, gw.Grid]:
        """Read every channel of a file, aligned with `grid`, by name. A single channel has the name ""."""
        if file not in self._channels_cache:
            self._writer.protect_inputs([file])
            channels = self._read_channel_slices(file, grid)
            self._writer.protect_inputs(next(iter(channels.values()))[0].files)
            self._channels_cache[file] = channels
        return {name: _select_chunked_slice(file, slices, grid) for name, slices in self._channels_cache[file].items()}

    def read_input_channel(self, channel: str, grid: gw.Grid) -> gw.Grid:
        """Read another channel of the main input, for the same slice as `grid`."""
        key = (self._file, channel)
        if key not in self._layer_cache:
            self._layer_cache[key] = self._read_main_input(channel, self._get_chunks(enabled=grid.is_chunked))
        return _select_chunked_slice(self._file, self._layer_cache[key], grid)

    def _read_channel_slices(self, file: str, grid: gw.Grid) -> dict[str, list[gw.Grid]]:
        """Read the slices of each channel. For a 2D grid, the pages of a TIFF stack are channels."""
        is_main_input = os.path.abspath(file) in grid.files
        keywords = self._get_main_keywords() if is_main_input else self._get_shared_keywords()
        chunks = self._get_chunks(enabled=grid.is_chunked)
        try:
            return gw.read_channels(file, like=grid, chunks=chunks, **keywords)
        except gw.GridError as error:
            is_tiff = get_suffix(file) in (".tif", ".tiff")
            if not is_tiff or len(grid.shape) != 2 or error.parameter in ("time", "each"):
                raise
            keywords["axes"] = "CYX"
            with suppress(gw.GridError):  # the first error describes the file as it is stored
                return gw.read_channels(file, like=grid, chunks=chunks, **keywords)
            raise

    def _read_selector(self, file: str, grid: gw.Grid) -> gw.Grid | Array:
        """Return the points of a file that has only points, in the user's index base, and otherwise its mask."""
        if gw.is_vector_file(file) and (cells := self._read_vector_file(file, grid)).dtype.kind != "b":
            return cells + int(self._one_based)
        return self.read_mask(file, grid)

    def _read_vector_file(self, file: str, grid: gw.Grid) -> Array:
        key = (file, grid.shape)
        if key not in self._vector_cache:
            self._writer.protect_inputs([file])
            self._vector_cache[key] = gw.read_cells(file, grid, one_based=self._one_based)
        return self._vector_cache[key]

    def _read_main_input(self, channel: str | None, chunks: Chunks) -> list[gw.Grid]:
        each = self._options.each
        return gw.read_slices(self._file, each=each, channel=channel, chunks=chunks, **self._get_main_keywords())

    def _get_chunks(self, *, enabled: bool) -> Chunks:
        if not enabled:
            return None
        return "auto" if self._options.chunks is None else self._options.chunks

    def _get_shared_keywords(self) -> _ReadKeywords:
        """Return the options that apply to every file."""
        return {"header": self._options.header, "layers": self._options.layers, "time": self._options.time}

    def _get_main_keywords(self) -> _ReadKeywords:
        """Return the options that apply to the main input's file."""
        options = self._options
        return {
            **self._get_shared_keywords(),
            "array": options.array,
            "axes": options.axes,
            "no_data": options.no_data,
            "symbols": self._symbols,
        }


def collect_symbols(value_selector: str | None, cell_selectors: Iterable[str] = ()) -> str:
    """Return the characters that options name as cells: all of --of or --wall, and any single character."""
    return "".join([value_selector or "", *(text for text in cell_selectors if len(text) == 1)])


def has_piped_input() -> bool:
    """Return whether standard input is a pipe or a file with unread data."""
    if sys.stdin is None or sys.stdin.buffer.isatty():
        return False
    stream = sys.stdin.buffer
    if not stream.seekable():
        return bool(stream.peek(1))  # type: ignore[attr-defined, union-attr, unused-ignore]
    position = stream.tell()
    return stream.seek(0, os.SEEK_END) > stream.seek(position)


def is_file_name(text: str) -> bool:
    """Return whether an option's value names an existing file, rather than a symbol or a point."""
    return len(text) > 1 and not is_point(text) and os.path.exists(text)


def _load_grid(file: str, grid: gw.Grid) -> gw.Grid:
    try:
        return grid.load()
    except gw.GridError as error:
        raise prefix_error(error, file) from None


def _select_slice(file: str, slices: list[gw.Grid], grid: gw.Grid) -> gw.Grid:
    """Return the slice that corresponds to `grid`. A file that lacks the sliced axis has one for all."""
    layer = slices[0] if len(slices) == 1 or grid.slice_index is None else slices[grid.slice_index]
    return layer.align_to(grid, name=file)


def _select_chunked_slice(file: str, slices: list[gw.Grid], grid: gw.Grid) -> gw.Grid:
    """Return the slice that corresponds to `grid`, in memory unless `grid` is chunked."""
    layer = _select_slice(file, slices, grid)
    return layer if grid.is_chunked else _load_grid(file, layer)
