"""Converting and combining results before they are written."""

from collections.abc import Mapping, Sequence

import numpy as np

from gridwave.api.grid import Grid, as_grid, to_grid
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.io import features
from gridwave.io.registry import FEATURE_SUFFIXES, TABLE_SUFFIXES
lazy from gridwave.core.path import Path
lazy from gridwave.io import stacks
lazy from gridwave.io.formats.vector.reprojection import transform_features
lazy from gridwave.rendering.view import rasterize_path


class Features(features.Features):
    """Lines or multipolygons with a table of properties, which `write` stores as a GeoJSON FeatureCollection.

    Parameters
    ----------
    coords : ndarray of shape (n, 2) or (n, 3)
        The vertices.
    offsets : tuple of ndarray
        For multipolygons, the three arrays of `Outlines.offsets`. For lines, one array: the index of each line's
        first vertex, then the number of vertices. Multi-line strings have a second: each feature's first line.
    properties : dict of str to ndarray
        A table with one row per feature.
    crs : rasterio.crs.CRS or None
        The coordinate reference system.

    Examples
    --------
    >>> outlines = gw.outlines([[1, 0, 1]])
    >>> names = {"name": np.array(["west", "east"])}
    >>> features = gw.Features(coords=outlines.coords, offsets=outlines.offsets, properties=names, crs=None)
    >>> gw.write("islands.geojson", features)
    """

    def to_crs(self, crs: object) -> Features:
        """Reproject the geometries. In a geographic CRS, they are cut at the antimeridian.

        Parameters
        ----------
        crs : str, int, or a rasterio or pyproj CRS
            The new coordinate reference system, such as "EPSG:4326".

        Returns
        -------
        features : Features
            The transformed geometries, with unchanged properties. Polygon edges over 10 km are subdivided.
        """
        return _to_features(transform_features(self, crs))


def convert_path(
    path: Path,
    suffix: str,
    *,
    grid: Grid | None = None,
    properties: Mapping[str, object] | None = None,
    one_based: bool = False,
    rasterize: bool = True,
) -> Array | dict[str, Array] | Features | Grid:
    """Convert a path to the representation that a file format stores, as `write` does.

    Parameters
    ----------
    path : Path
        The path.
    suffix : str
        The format's file suffix, such as ".csv".
    grid : Grid, optional
        The grid that the path lies on. Raster formats need it, and so does GeoJSON in map coordinates.
    properties : mapping, optional
        The properties of the GeoJSON feature. The default is `length`, `travelled`, `steps` and `reached`.
    one_based : bool, optional
        Whether indices count from 1.
    rasterize : bool, optional
        Whether a mask includes the cells between the vertices of a smoothed path.

    Returns
    -------
    result : ndarray, dict, Features or Grid
        For ".npy", the indices. For ".csv", ".tsv", ".txt" and ".json", a table of the indices and any map
        coordinates. For ".geojson", a line. For any other suffix, a mask.

    Examples
    --------
    >>> gw.convert_path(gw.shortest_path([[1, 1]], (0, 0), (0, 1)), ".csv")
    {'row': array([0, 0]), 'column': array([0, 1])}
    """
    grid = None if grid is None else as_grid(grid)
    if suffix == ".npy":
        return path.cells + int(one_based)
    if suffix in TABLE_SUFFIXES:
        table = tabulate_points(path.cells + int(one_based))
        waypoints = path.waypoints if grid is None else None
        if grid is not None and grid.frame is not None:
            waypoints = grid.frame.to_map(path.cells)
        return table if waypoints is None else table | dict(zip("xyz", waypoints.T, strict=False))
    if grid is None and (suffix not in FEATURE_SUFFIXES or path.waypoints is not None):
        raise GridError(f"writing this path as {suffix} needs the grid that it lies on. Pass `grid`.", parameter="grid")
    if grid is None or suffix in FEATURE_SUFFIXES:
        if properties is None:
            properties = {name: getattr(path, name) for name in ("length", "travelled", "steps", "reached")}
        return _to_features(features.make_path_features(path.cells, None if grid is None else grid.frame, properties))
    if path.cells.shape[1] != len(grid.shape) or (path.cells >= grid.shape).any():
        raise GridError(f"the path does not lie within `grid`, whose shape is {grid.shape}.", parameter="grid")
    cells = rasterize_path(path, grid.shape) if rasterize else path.cells
    mask = np.zeros(grid.shape, bool)
    mask[tuple(cells.T)] = True
    return grid.with_values(mask, cleaned=False)


def tabulate_points(points: Array, prefix: str = "") -> dict[str, Array]:
    """Convert points to a table with one column per axis.

    Parameters
    ----------
    points : ndarray of shape (n, ndim)
        The indices or offsets.
    prefix : str, optional
        The start of each column name.

    Returns
    -------
    table : dict of str to ndarray
        The columns `row` and `column` in 2D, and otherwise `index_0`, `index_1` and so on.

    Examples
    --------
    >>> gw.tabulate_points(np.array([[3, 4]]), "from_")
    {'from_row': array([3]), 'from_column': array([4])}
    """
    columns = np.transpose(points)
    names = ["row", "column"] if len(columns) == 2 else [f"index_{axis}" for axis in range(len(columns))]
    return {prefix + name: column for name, column in zip(names, columns, strict=True)}


def concatenate_tables[Rows: (dict[str, Array], Features)](
    tables: Sequence[Rows], name: str, keys: Sequence[object]
) -> Rows:
    """Concatenate the tables or features of several files, cases or slices.

    Parameters
    ----------
    tables : sequence of dict, or sequence of Features
        The parts. A column that a part lacks is filled with None.
    name : str
        The name of a new first column, which identifies each row's part.
    keys : sequence
        The value of that column for each part.

    Returns
    -------
    table : dict of str to ndarray, or Features
        All the rows, in order.

    Examples
    --------
    >>> gw.concatenate_tables([{"cells": np.array([4, 2])}, {"cells": np.array([5])}], "time", [0, 1])
    {'time': array([0, 0, 1]), 'cells': array([4, 2, 5])}
    """
    if not tables or len(tables) != len(keys):
        raise GridError(
            f"there are {len(tables)} tables and {len(keys)} keys. Pass at least one table, and one key for each.",
            parameter="keys",
        )
    combined = stacks.concatenate_tables(tables, name, keys)
    return combined if isinstance(combined, dict) else _to_features(combined)


def stack_slices(slices: Sequence[Grid]) -> Grid:
    """Stack the results for the slices of a file, so that `write` stores them in that file's shape.

    Parameters
    ----------
    slices : sequence of Grid
        For each slice from `read_slices`, a result of its `with_values`.

    Returns
    -------
    grid : Grid
        The slices along their original axis.

    Examples
    --------
    >>> slices = gw.read_slices("ct.nii.gz", each=2)
    >>> gw.stack_slices([grid.with_values(grid.cells(threshold=200)) for grid in slices]).shape
    (40, 40, 30)
    """
    if not slices or not all(isinstance(grid, Grid) and grid.slice_name for grid in slices):
        raise GridError("`slices` must be one or more grids from read_slices with an axis.", parameter="slices")
    return to_grid(stacks.stack_slices(slices))


def _to_features(source: features.Features) -> Features:
    return Features(coords=source.coords, offsets=source.offsets, properties=source.properties, crs=source.crs)
