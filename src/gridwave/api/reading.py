"""Reading grids from files and text."""

import os
from collections.abc import Sequence
from copy import replace
from typing import Literal, TextIO
lazy from numbers import Real

from gridwave.api.grid import Grid, to_chunk_sizes, to_grid
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.io import apply_no_data, finalize_raster, get_single_raster, read_aligned_rasters, read_rasters
from gridwave.io.reading import MAX_TEXT_BYTES, FilePath, ReadOptions, prefix_errors_with_path
from gridwave.io.registry import import_format_module
lazy from gridwave.core.alignment import align_slices
lazy from gridwave.io.chunks import to_chunked_array

type NoData = float | Literal["none"] | None
type Chunks = int | Sequence[int] | Literal["auto"] | None


def read(
    path: FilePath | TextIO,
    *,
    header: bool | None = None,
    array: str | None = None,
    channel: int | str | None = None,
    time: int | None = None,
    axes: str | None = None,
    layers: bool | None = None,
    no_data: NoData = None,
) -> Grid:
    """Read a grid from a text, image, TIFF, GIS raster, NPY, NPZ, NIfTI, NRRD, NetCDF, Zarr, Moving AI or ROS file.

    Parameters
    ----------
    path : str, os.PathLike or text stream
        The file, whose suffix selects the format. "-" reads text from standard input.
    header : bool, optional
        Whether a table starts with column names or a size line, and may have an index column. Needed only where
        they could also be data.
    array : str, optional
        The array, variable, image or raster table to read from a file that has several.
    channel : int or str, optional
        The index or name of the channel or band to read.
    time : int, optional
        The index of the time point to read.
    axes : str, optional
        One letter for each axis of the file, overriding its metadata: Z, Y and X for space, C for channels,
        T for time, and S for RGB samples.
    layers : bool, optional
        Whether blocks of text between blank lines are the layers of a 3D grid.
    no_data : float or "none", optional
        The value that marks missing cells, overriding the file's; "none" reads the file's no-data value as data.
        In a GIS raster or an xarray dataset it is the stored value, before scale and offset.

    Returns
    -------
    grid : Grid
        The cells, with the file's spacing, georeferencing and missing cells.

    See Also
    --------
    read_slices : Read each slice or test case of a file.
    parse : Read a grid from a string.

    Examples
    --------
    >>> scan = gw.read("ct.nii.gz")
    >>> scan.shape, scan.spacing, scan.unit
    ((40, 40, 30), (0.5, 0.5, 2.0), 'mm')
    """
    options = ReadOptions(
        header=header,
        array=array,
        channel=channel,
        time=time,
        axes=axes,
        layers=layers,
        no_data=_validate_no_data(no_data),
    )
    if isinstance(path, str | bytes | os.PathLike):
        rasters = read_rasters(path, options)
        with prefix_errors_with_path(path):
            return to_grid(get_single_raster(rasters))
    try:
        content = path.read(MAX_TEXT_BYTES + 1)
    except UnicodeDecodeError as error:
        raise GridError(f"the open file is not {error.encoding.upper()} text. Open it with its own encoding.") from None
    rasters = apply_no_data(import_format_module("text").read_content(content, options), options)
    return to_grid(finalize_raster(get_single_raster(rasters), options))


def read_slices(
    path: FilePath,
    *,
    each: int | str | None = None,
    like: Grid | None = None,
    chunks: Chunks = None,
    symbols: str = "",
    header: bool | None = None,
    array: str | None = None,
    channel: int | str | None = None,
    time: int | None = None,
    axes: str | None = None,
    layers: bool | None = None,
    no_data: NoData = None,
) -> list[Grid]:
    """Read each slice of a file along one axis, or each test case of a text file, as a grid of its own.

    Parameters
    ----------
    path : str or os.PathLike
        The file. "-" reads text from standard input.
    each : int or str, optional
        The axis to slice along: its index, or a letter such as "t", "c" or "z".
    like : Grid, optional
        A grid from another file, to which this one is aligned. The file is sliced as that grid's was,
        in place of `each`. If it lacks that axis, the result is one grid, which applies to every slice.
        `channel` and `time` are then ignored if the file has no such axis.
    chunks : int, sequence of int or "auto", optional
        Open an NPY, NetCDF or Zarr file as Dask arrays with this chunk size. Other formats are read into memory.
    symbols : str, optional
        Characters that are cells of a text grid, even if they look like separators.
    header, array, channel, time, axes, layers, no_data : optional
        As in `read`.

    Returns
    -------
    grids : list of Grid
        The slices or cases in order; one grid if the file has only one.

    See Also
    --------
    stack_slices, concatenate_tables : Combine the results.

    Examples
    --------
    >>> slices = gw.read_slices("ct.nii.gz", each=2)
    >>> len(slices), slices[0].shape
    (30, (40, 40))
    """
    options = ReadOptions(
        header=header,
        array=array,
        channel=channel,
        time=time,
        axes=axes,
        layers=layers,
        symbols=symbols,
        is_chunked=chunks is not None,
        is_secondary=like is not None,
        each=None if each is None else str(each),
        no_data=_validate_no_data(no_data),
    )
    if like is None:
        return _to_grids(read_rasters(path, options, is_chunked=chunks is not None), chunks)
    return _to_aligned_grids(read_aligned_rasters(path, options, like, every_channel=False)[""], chunks, like, path)


def read_channels(
    path: FilePath,
    *,
    like: Grid,
    chunks: Chunks = None,
    symbols: str = "",
    header: bool | None = None,
    array: str | None = None,
    time: int | None = None,
    axes: str | None = None,
    layers: bool | None = None,
    no_data: NoData = None,
) -> dict[str, list[Grid]]:
    """Read every channel of a file that is aligned with a grid, such as its intensity images.

    Parameters
    ----------
    path : str or os.PathLike
        The file, which may be the one that `like` was read from.
    like : Grid
        The grid to which the channels are aligned, as by `Grid.align_to`.
    chunks, symbols, header, array, time, axes, layers, no_data : optional
        As in `read_slices`.

    Returns
    -------
    channels : dict of str to list of Grid
        For each channel name, what `read_slices` returns with `like`. The name is "" if there is only one channel.

    Examples
    --------
    >>> scan = gw.read("ct.nii.gz")
    >>> gw.read_channels("ct.nii.gz", like=scan)[""][0].shape
    (40, 40, 30)
    """
    options = ReadOptions(
        header=header,
        array=array,
        time=time,
        axes=axes,
        layers=layers,
        symbols=symbols,
        is_chunked=chunks is not None,
        is_secondary=True,
        no_data=_validate_no_data(no_data),
    )
    channels = read_aligned_rasters(path, options, like, every_channel=True)
    return {name: _to_aligned_grids(rasters, chunks, like, path) for name, rasters in channels.items()}


def parse(
    text: str | Sequence[str | Sequence[str | float]], *, header: bool | None = None, layers: bool | None = None
) -> Grid:
    """Parse a grid of numbers or symbols from text, by the rules for a text file.

    Parameters
    ----------
    text : str or list
        The text; or a list of rows, each a string or a list of cells.
    header : bool, optional
        Whether a table starts with column names or a size line, and may have an index column. Needed only where
        they could also be data.
    layers : bool, optional
        Whether blocks between blank lines are the layers of a 3D grid.

    Returns
    -------
    grid : Grid
        The cells. Its `kind` is "numbers" or "symbols".

    See Also
    --------
    read : Read a grid from a file.

    Examples
    --------
    >>> gw.parse(["S.#",
    ...           "..G"]).maze()[1:]
    ((0, 0), (1, 2))
    """
    if not isinstance(text, str | bytes | list | tuple):
        raise GridError(
            f"parse takes text or a list of rows, not {type(text).__name__}. For a file, use read.", parameter="text"
        )
    options, reader = ReadOptions(header=header, layers=layers), import_format_module("text")
    rasters = reader.read_rows(text, options) if isinstance(text, list | tuple) else reader.read_content(text, options)
    return to_grid(finalize_raster(get_single_raster(rasters), options))


def _validate_no_data(no_data: NoData) -> NoData:
    if not isinstance(no_data, Real | None) and no_data != "none":
        raise GridError(f'`no_data` must be a number or "none", not {no_data!r}.', parameter="no_data")
    return no_data


def _to_grids(rasters: list[Raster], chunks: Chunks) -> list[Grid]:
    """Convert the rasters of one file, reopening them in chunks if that is requested and the format allows it."""
    source = rasters[0].source
    if chunks is not None and source.open_chunked and "S" not in source.axes:  # RGB samples are combined in memory
        sizes = to_chunk_sizes(None if chunks == "auto" else chunks)
        rasters = [replace(raster, values=to_chunked_array(raster, sizes)) for raster in rasters]
    return list(map(to_grid, rasters))


def _to_aligned_grids(rasters: list[Raster], chunks: Chunks, like: Grid, path: FilePath) -> list[Grid]:
    return list(map(to_grid, align_slices(_to_grids(rasters, chunks), like, os.fspath(path))))
