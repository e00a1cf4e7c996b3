"""Grid: the public raster type."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
lazy from numpy.typing import ArrayLike
lazy from xarray import DataArray

from gridwave.api.conversion import convert_input, is_data_array
from gridwave.api.selectable import SelectableRaster
from gridwave.core.arrays import get_chunked_array, to_array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
lazy from gridwave.core.alignment import align_raster
lazy from gridwave.core.units import parse_unit
lazy from gridwave.io.chunks import to_chunked_array
lazy from gridwave.io.formats.cf.reading import from_data_array
lazy from gridwave.io.formats.cf.writing import to_data_array
lazy from gridwave.io.reading import translate_decode_errors


class Grid(SelectableRaster):
    """A raster: an array of cells with their spacing, georeferencing and missing cells.

    `read` and `parse` return one, and every function takes one in place of an array. `numpy.asarray` gives its
    values, with 0 in missing cells, or the passable cells of a ROS or Moving AI map.

    Parameters
    ----------
    values : ndarray or dask.array.Array
        The cell values, masked where cells are missing. For a colour image they are its luminance, and for
        symbols their code points.
    spacing : tuple of float, optional
        The cell size along each axis.
    unit : str, optional
        The unit of `spacing`.
    connectivity : int, optional
        The number of neighbours that the format implies.
    frame : Frame, optional
        The transform between indices and map coordinates, with its CRS.
    dropped_axes : tuple of int, optional
        The file's spatial axes of length 1, which `values` omits.
    no_data : float, optional
        The value that the file stores in missing cells.
    value_unit : str, optional
        The unit of the values, such as that of the heights in an elevation model.
    kind : {"array", "numbers", "symbols", "picture", "mask"}, optional
        "numbers" and "symbols" come from text, "picture" from an image, and "mask" from white shapes on a
        transparent background.
    calibration, display, map_metadata, is_result, has_explicit_background, source : optional
        Internal metadata that the readers and other gridwave functions set. Omit these arguments.

    Notes
    -----
    Each parameter is also a read-only attribute.

    Examples
    --------
    >>> grid = gw.Grid(np.array([[1, 0, 1], [1, 0, 0]]), spacing=(2.0, 2.0), unit="m")
    >>> gw.measure(grid)["size"]
    array([8., 4.])
    """

    @property
    def files(self) -> tuple[str, ...]:
        """The absolute paths of the files that were read, sidecar files included."""
        return self.source.files

    @property
    def file_format(self) -> str:
        """The name of the file's format, such as "nifti", or "" if there is none."""
        return self.source.format

    @property
    def file_axes(self) -> str:
        """The letters of the file's axes, as in the `axes` parameter of `read`."""
        return self.source.axes

    @property
    def file_shape(self) -> tuple[int, ...]:
        """The shape that `write` gives a result, which includes the file's axes of length 1."""
        return self.source.shape or self.shape

    @property
    def slice_name(self) -> str | None:
        """For a slice from `read_slices`, the kind of its axis: "time", "channel" or "slice". Otherwise None."""
        return None if self.source.slice_info is None else self.source.slice_info.name

    @property
    def slice_index(self) -> int | None:
        """For a slice from `read_slices`, its index along the sliced axis. Otherwise None."""
        return None if self.source.slice_info is None else self.source.slice_info.position

    @property
    def is_chunked(self) -> bool:
        """Whether `values` is a Dask or Zarr array."""
        return get_chunked_array(self.values) is not None

    @staticmethod
    def from_xarray(data_array: DataArray) -> Grid:
        """Convert a DataArray to a grid by the CF conventions, as every function does with one.

        Parameters
        ----------
        data_array : xarray.DataArray
            Evenly spaced coordinates give the frame and spacing, `grid_mapping` the CRS, and NaN or `_FillValue`
            the missing cells. Longitude and latitude without a grid mapping are in WGS 84.

        Returns
        -------
        grid : Grid
            The values without the axes of length 1, such as a single band. Dask values stay lazy.

        See Also
        --------
        Grid.to_xarray : The inverse conversion.

        Notes
        -----
        Time, and any other axis whose unit is not a length, has a step of 1. An unevenly spaced axis has no step,
        so sizes are NaN unless `spacing` is given.

        Examples
        --------
        >>> import xarray as xr
        >>> metres = {"units": "m"}
        >>> coordinates = {"y": ("y", [45, 15], metres), "x": ("x", [15, 45, 75], metres)}
        >>> grid = gw.Grid.from_xarray(xr.DataArray([[1, 1, 0], [0, 0, 1]], coordinates, dims=("y", "x")))
        >>> grid.spacing, grid.unit
        ((30.0, 30.0), 'm')
        """
        if not is_data_array(data_array):
            raise GridError(
                f"`data_array` must be an xarray.DataArray, not {type(data_array).__name__}.", parameter="data_array"
            )
        return to_grid(from_data_array(data_array))

    def to_xarray(self) -> DataArray:
        """Convert the grid to a DataArray with CF coordinates and a grid mapping.

        Returns
        -------
        data_array : xarray.DataArray
            The values, with the shape `file_shape` and with NaN in missing cells. Dask values stay lazy.

        See Also
        --------
        Grid.from_xarray : The inverse conversion.
        Grid.with_values : Give a result the grid's coordinates.

        Examples
        --------
        >>> grid = gw.Grid(np.array([[1, 0, 1]]), spacing=(2.0, 2.0), unit="m")
        >>> labels = grid.with_values(gw.label(grid)[0]).to_xarray()
        >>> labels.sel(x=4).values.tolist()
        [2]
        """
        return to_data_array(self)

    def load(self) -> Self:
        """Return the grid with its values in memory.

        Returns
        -------
        grid : Grid
            A grid whose `values` is a NumPy array. A grid that is already in memory is returned unchanged.

        Examples
        --------
        >>> gw.Grid(np.eye(4)).chunk(2).load().is_chunked
        False
        """
        if isinstance(self.values, np.ndarray):
            return self
        with translate_decode_errors("NetCDF" if self.source.format == "netcdf" else "Zarr"):
            return replace(self, values=to_array(self.values))

    def chunk(self, chunks: int | Sequence[int] | None = None) -> Self:
        """Return the grid with its values as a Dask array. A grid that is already chunked is returned unchanged.

        Parameters
        ----------
        chunks : int or sequence of int, optional
            The chunk size, for all axes or for each. The default is chosen from the shape.

        Returns
        -------
        grid : Grid
            The chunked grid, with the same values and metadata.

        Examples
        --------
        >>> gw.Grid(np.eye(4)).chunk(2).values.chunks
        ((2, 2), (2, 2))
        """
        if not isinstance(self.values, np.ndarray):
            return self
        return replace(self, values=to_chunked_array(self, to_chunk_sizes(chunks), self.values))

    def align_to(self, reference: Grid | ArrayLike, *, name: str = "the second grid") -> Grid:
        """Flip, transpose and crop the grid to the cells of another grid on the same lattice.

        Every function does this to its secondary grids, such as `intensity` and `cost`. No value is resampled.

        Parameters
        ----------
        reference : Grid, xarray.DataArray or array_like
            The grid whose cells are selected. Without coordinates on both grids, the shapes must be equal.
        name : str, optional
            The name that an error message gives to this grid.

        Returns
        -------
        grid : Grid
            This grid's values, with the shape and geometry of `reference`.

        Raises
        ------
        GridError
            If the lattices or CRSs differ, or this grid does not cover `reference`.

        Examples
        --------
        >>> import xarray as xr
        >>> heights = xr.DataArray([[5, 6, 7]], {"y": [0], "x": [10, 20, 30]})
        >>> gw.Grid.from_xarray(heights).align_to(heights.sel(x=[30, 20])).values
        array([[7, 6]])
        """
        return to_grid(align_raster(self, as_grid(reference), name))

    def convert_unit(self, unit: str) -> Self:
        """Return the grid with its lengths in `unit`, and its sizes in the square or cube of `unit`.

        Parameters
        ----------
        unit : str
            A unit of length, such as "km" or "µm". It applies to results, and to arguments such as `min_size`.
            Map coordinates are unchanged.

        Returns
        -------
        grid : Grid
            A new grid with the same values, and with `spacing` converted to `unit`.

        Examples
        --------
        >>> gw.measure(gw.Grid(np.ones((2, 4)), spacing=500, unit="m").convert_unit("km"))["size"]
        array([2.])
        """
        if self.unit is None:
            raise GridError(f"the grid has no unit of length to convert to {unit!r}.", parameter="unit")
        return replace(self, calibration=self.metric.convert_unit(parse_unit(unit) or unit))

    def with_values(self, values: ArrayLike, *, cleaned: bool | None = None) -> Self:
        if is_data_array(values):
            values = as_grid(values).align_to(self, name="values").values
        return super().with_values(values, cleaned=cleaned)

    with_values.__doc__ = Raster.with_values.__doc__


def to_grid(raster: Raster) -> Grid:
    """Return the public type for a raster from a reader."""
    grid = object.__new__(Grid)  # a frozen dataclass's __init__ is slow, and a file may have 100,000 cases
    vars(grid).update(vars(raster))
    return grid


def as_grid(value: Grid | ArrayLike) -> Grid:
    """Return `value` if it is a `Grid`, and otherwise wrap the array, DataArray or Pillow image in one."""
    if isinstance(value, Grid):
        return value
    converted = convert_input(value)
    if isinstance(converted, Raster):
        return to_grid(replace(converted, source=replace(converted.source, result_shape=None)))
    chunked = get_chunked_array(converted)
    return Grid(to_array(converted) if chunked is None else chunked)


def to_chunk_sizes(chunks: int | Sequence[int] | None) -> tuple[int, ...] | None:
    """Validate `chunks`, and return it as a tuple."""
    if chunks is None:
        return None
    sizes = np.atleast_1d(chunks)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.min() < 1:
        raise GridError(f"`chunks` must be one or more positive integers, not {chunks!r}.", parameter="chunks")
    return tuple(sizes.tolist())
