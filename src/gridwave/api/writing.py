"""Writing results to files and streams."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, TextIO

lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input
from gridwave.api.grid import Grid, as_grid
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.io import write_file
from gridwave.io.reading import FilePath
from gridwave.io.registry import FEATURE_SUFFIXES, GRID_SUFFIXES, TABLE_SUFFIXES, get_suffix
lazy from gridwave.api.drawing import IMAGE_FORMATS
lazy from gridwave.api.results import Features, convert_path
lazy from gridwave.core.outlines import Outlines
lazy from gridwave.core.path import Path
lazy from gridwave.io import features
lazy from gridwave.io.formats.geojson import write_features
lazy from gridwave.io.formats.text import writing as text_writer
lazy from gridwave.io.formats.vector.reprojection import transform_features
lazy from gridwave.io.output.atomic_write import validate_output_path
lazy from gridwave.io.output.results import Result, to_result

type OutputKind = Literal["grid", "table", "features", "image"]

_SUFFIXES_BY_KIND = {"grid": GRID_SUFFIXES, "table": TABLE_SUFFIXES, "features": FEATURE_SUFFIXES}
_STREAM_SUFFIXES = (".txt", ".csv", ".tsv", ".json")


def write(
    path: FilePath | TextIO,
    result: Grid | ArrayLike | dict[str, Array] | Outlines | Path | Features,
    *,
    properties: dict[str, Array] | None = None,
    grid: Grid | None = None,
    crs: object = None,
    suffix: str = ".txt",
    inputs: Iterable[FilePath] = (),
) -> None:
    """Write a grid, a table, outlines or a path. A file is replaced atomically.

    Parameters
    ----------
    path : str, os.PathLike or text stream
        The file, whose suffix selects the format, or an open stream such as `sys.stdout`.
    result : Grid, array_like, dict, Outlines, Path or Features
        A `Grid` keeps the spacing and georeferencing of its file. A dict is a table, as from `measure`.
        `Outlines` and `Features` are written as GeoJSON. A `Path` is converted by `convert_path`.
    properties : dict of str to ndarray, optional
        For `Outlines`, a table with one row per region, as `measure` returns with the same options.
    grid : Grid, optional
        For a `Path`, the grid that it lies on. Raster formats need it, and so does GeoJSON in map coordinates.
    crs : str, int, or a rasterio or pyproj CRS, optional
        For GeoJSON, the CRS to transform to; the default is the grid's. In WGS 84 ("EPSG:4326"), which web maps
        expect, the output conforms to RFC 7946: longitudes are within ±180°, and geometries are cut there.
    suffix : {".txt", ".csv", ".tsv", ".json", ".geojson"}, optional
        The format to write to a stream.
    inputs : iterable of paths, optional
        Files that must not be overwritten, in addition to those that `result` or `grid` was read from.

    See Also
    --------
    validate_output : Check a file name before computing the result.
    write_json : Write several results as one JSON object.

    Examples
    --------
    >>> scan = gw.read("ct.nii.gz")
    >>> gw.write("bone.nii.gz", scan.with_values(scan.cells(threshold=200)))
    >>> gw.read("bone.nii.gz").spacing
    (0.5, 0.5, 2.0)
    >>> import sys
    >>> gw.write(sys.stdout, gw.shortest_path([[1, 1]], (0, 0), (0, 1)))
    row,column
    0,0
    0,1
    """
    grid = None if grid is None else as_grid(grid)
    if isinstance(path, str | bytes | os.PathLike):
        protected_paths = tuple(inputs) if grid is None else (*inputs, *grid.files)
        content = _convert_result(result, get_suffix(path), properties, grid)
        write_file(path, _apply_crs(content, crs), protected_paths)
        return
    content = _apply_crs(_convert_result(result, suffix, properties, grid), crs)
    if not isinstance(content, Raster | dict) and isinstance(content, features.Features):
        write_features(path, content)
    elif suffix in _STREAM_SUFFIXES:
        text_writer.write_text(path, _normalize_result(content), suffix)
    else:
        raise GridError(f"`suffix` must be one of {', '.join(_STREAM_SUFFIXES)}, not {suffix!r}.", parameter="suffix")


def write_json(stream: TextIO, record: Mapping[str, object]) -> None:
    """Write named results as a JSON object on one line. NaN, inf and missing cells become null.

    Parameters
    ----------
    stream : text stream
        The open file, such as `sys.stdout`.
    record : mapping
        The members. An array or a `Grid` becomes nested lists, and a dict of columns becomes a list of rows.
        Other values are encoded as by `json.dumps`.

    Examples
    --------
    >>> import sys
    >>> labels, count = gw.label([[1, 0, 1]])
    >>> gw.write_json(sys.stdout, {"count": count, "labels": labels})
    {"count": 2, "labels": [[1, 0, 2]]}
    """
    members = {
        name: text_writer.to_json_value(_normalize_result(value)) if isinstance(value, Raster | dict) else value
        for name, value in record.items()
    }
    text_writer.write_json(stream, members)


def validate_output(path: FilePath, *kinds: OutputKind, inputs: Iterable[FilePath] = ()) -> None:
    """Check that a result can be written to `path`, before the time is spent on computing it.

    Parameters
    ----------
    path : str or os.PathLike
        The output file.
    *kinds : {"grid", "table", "features", "image"}
        The kinds of result that may be written. "features" is GeoJSON, and "image" is a `Drawing`.
        The default is "grid".
    inputs : iterable of paths, optional
        Files that must not be overwritten.

    Raises
    ------
    GridError
        If the suffix fits none of `kinds`, the directory does not exist, or `path` must not be replaced.

    Examples
    --------
    >>> gw.validate_output("sizes.csv", "table")
    >>> gw.validate_output("ct.nii.gz", inputs=["ct.nii.gz"])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    gridwave.GridError: ct.nii.gz is an input...
    """
    suffixes: list[str] = []
    for kind in kinds or ("grid",):
        if kind == "image":
            suffixes += IMAGE_FORMATS
        elif kind in _SUFFIXES_BY_KIND:
            suffixes += _SUFFIXES_BY_KIND[kind]
        else:
            raise GridError(f'a kind is "grid", "table", "features" or "image", not {kind!r}.', parameter="kinds")
    validate_output_path(path, suffixes, tuple(inputs))


def _convert_result(result: object, suffix: str, properties: dict[str, Array] | None, grid: Grid | None) -> object:
    """Convert outlines, a path or a Pillow image to a type that the writers take."""
    if isinstance(result, Outlines):
        table = None if properties is None else to_result(dict(properties))
        assert not isinstance(table, Raster)
        return features.make_outline_features(result, table)
    if properties is not None:
        raise GridError("`properties` applies only to outlines. Write a table to its own file.", parameter="properties")
    if isinstance(result, Path):
        return convert_path(result, suffix, grid=grid)
    return convert_input(result)


def _apply_crs(content: object, crs: object) -> object:
    """Transform features to `crs`, if that is given."""
    if crs is None:
        return content
    if not isinstance(content, features.Features):
        raise GridError("`crs` applies only to GeoJSON output: outlines or a path.", parameter="crs")
    return transform_features(content, crs)


def _normalize_result(result: object) -> Result:
    """Return a table of arrays, or a raster with source metadata."""
    return result if isinstance(result, Raster) and result.source.axes else to_result(result)
