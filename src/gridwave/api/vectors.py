"""Reading vector files as the cells of a grid."""

from copy import replace

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.grid import Grid, as_grid, to_grid
from gridwave.core.arrays import Array
from gridwave.core.frame import Frame
from gridwave.io.formats.vector.detection import is_geojson, is_point_table
from gridwave.io.reading import FilePath, prefix_errors_with_path
lazy from gridwave.io.formats.vector.geometries import read_geojson
lazy from gridwave.io.formats.vector.locating import parse_crs
lazy from gridwave.io.formats.vector.point_table import read_point_table


def read_cells(path: FilePath, grid: Grid | ArrayLike, *, one_based: bool = False) -> Array:
    """Read GeoJSON, or a CSV table of points, as cells of a grid: locate points, and rasterize lines and polygons.

    Parameters
    ----------
    path : str or os.PathLike
        GeoJSON is transformed to the grid's CRS from that of its `crs` member, or else from WGS 84. On a grid without
        a CRS, its positions are map coordinates, or else column and row, as in the output of `outlines`.
        A table has the columns `lon,lat` (WGS 84), `x,y[,z]` (the grid's map coordinates), `row,column`, or
        `index_0,index_1,...`. The first of these that applies to the grid is used, and other columns are ignored.
    grid : Grid or array_like
        The grid whose cells are selected.
    one_based : bool, optional
        Whether the indices in a table count from 1. Those returned never do.

    Returns
    -------
    cells : ndarray
        For points, their indices in file order, with shape `(n, ndim)`. If the file has a line or a polygon, a bool
        mask of the grid's shape. Both are accepted as sources, as endpoints and by the `touching` filter.

    Raises
    ------
    GridError
        If a point is outside the grid, or if the file selects no cell.

    See Also
    --------
    is_vector_file : Distinguish such a file from a grid.

    Notes
    -----
    Rasterization follows GDAL: a polygon selects the cells whose centres it contains, and a line is 8-connected.
    A polygon too small to contain a centre selects the cells that it touches. In a time series, map coordinates
    select their cells at every time, and the result is a mask.

    Examples
    --------
    >>> gw.read_cells("towns.geojson", gw.read("friction.tif")).shape
    (4, 2)
    """
    raster = _attach_map_frame(as_grid(grid))
    with prefix_errors_with_path(path):
        cells = read_geojson(path, raster) if is_geojson(path) else read_point_table(path, raster, one_based=one_based)
    cell_ndim = cells.ndim if cells.dtype.kind == "b" else cells.shape[1]
    return cells if cell_ndim == len(raster.shape) else _broadcast_map_cells(cells, raster)


def is_vector_file(path: FilePath) -> bool:
    """Return whether a file is for `read_cells`, and not a grid for `read`.

    Parameters
    ----------
    path : str or os.PathLike
        The file.

    Returns
    -------
    is_vector : bool
        True for GeoJSON, and for a .csv, .tsv or .txt table whose header names coordinate columns.

    Examples
    --------
    >>> gw.is_vector_file("towns.geojson"), gw.is_vector_file("blocks.txt")
    (True, False)
    """
    with prefix_errors_with_path(path):
        return is_geojson(path) or is_point_table(path)


def _attach_map_frame(grid: Grid) -> Grid:
    """Give a stack of maps, such as a time series, the 2D frame of its map axes."""
    georeference = grid.metric.georeference
    if grid.frame is not None or georeference is None:
        return grid
    crs = parse_crs(georeference.crs)
    affine = np.vstack([georeference.affine, (0, 0, 1)])
    frame = Frame(affine, georeference.shape, crs=crs, is_geographic=crs.is_geographic)
    return to_grid(replace(grid, frame=frame))


def _broadcast_map_cells(cells: Array, grid: Grid) -> Array:
    """Return a mask that repeats the cells of a 2D map along the grid's other axes, such as time."""
    mask = np.zeros(grid.shape, bool)
    index = (cells,) if cells.dtype.kind == "b" else tuple(cells.T)
    np.moveaxis(mask, grid.metric.map_axes or (-2, -1), (0, 1))[index] = True
    return mask
