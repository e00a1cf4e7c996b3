"""Affine georeferencing of a grid."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, overload

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.units import METRES_PER_UNIT
from gridwave.core.validation import Point

type Crs = Any  # a rasterio CRS, which has no type annotations, or None

# In cells. It keeps rounding errors from moving a point on a cell boundary into the preceding cell.
CELL_BOUNDARY_TOLERANCE = 1e-9
# Map coordinates are rounded to this many decimal digits below the cell size.
SUBCELL_DECIMAL_DIGITS = 8
DEGREES_PER_TURN = 360
MAX_LATITUDE = 90


@dataclass(frozen=True, eq=False)
class Frame:
    """An affine transform between cell indices and map or scanner coordinates.

    `gridwave.read` stores one in `Grid.frame` if the file is georeferenced.

    Attributes
    ----------
    affine : ndarray, shape (ndim + 1, ndim + 1)
        The homogeneous matrix that maps `(*indices, 1)` to `(x, y[, z], 1)` of the cell centre.
    shape : tuple of int
        The number of cells along each index axis.
    crs : rasterio.crs.CRS or None
        The coordinate reference system of a GIS raster.
    unit : str or None
        The unit of the coordinates.
    is_geographic : bool
        Whether the coordinates are longitude and latitude.
    axes : tuple of int or None
        The index axes that the grid retains, if it is a single slice of a volume. None means all axes.
    counts_rows_upward : bool
        Whether a point on the boundary between two rows belongs to the upper row, as in ROS maps.

    See Also
    --------
    Grid : Holds the frame with the cell values.

    Examples
    --------
    A 2×3 raster of 10 m cells whose top left corner is at x = 100, y = 500:

    >>> affine = np.array([[0, 10, 105], [-10, 0, 495], [0, 0, 1]])
    >>> frame = Frame(affine, (2, 3), unit="m")
    >>> frame.to_cell(128, 481)
    (1, 2)
    >>> frame.to_map((1, 2))
    array([125., 485.])
    >>> frame.to_cell([128, 101], [481, 499]).tolist()
    [[1, 2], [0, 0]]
    """

    affine: Array
    shape: tuple[int, ...]
    crs: Crs = None
    unit: str | None = None
    is_geographic: bool = False
    axes: tuple[int, ...] | None = None
    counts_rows_upward: bool = False

    @property
    def steps(self) -> tuple[float, ...]:
        """The cell size along each index axis, in `unit`, as a tuple of float."""
        return tuple(float(f"{math.hypot(*column):.15g}") for column in self.affine[:-1, :-1].T)

    @overload
    def to_cell(self, x: float, y: float, z: float | None = None) -> Point: ...
    @overload
    def to_cell(self, x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None) -> Array: ...
    def to_cell(self, x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None) -> Point | Array:
        """Convert map coordinates to the indices of the cells that contain them.

        Longitudes are wrapped into the grid's range, so -10 and 350 are the same meridian.

        Parameters
        ----------
        x, y : float or array_like
            The coordinates, in `unit`. Arrays are broadcast together.
        z : float or array_like, optional
            The third coordinate, required for a 3D frame.

        Returns
        -------
        tuple of int, or ndarray of shape (..., ndim)
            The cell indices, in array order: a tuple for scalar coordinates, and otherwise one row per point.

        Raises
        ------
        GridError
            If a point is outside the grid or has the wrong number of coordinates.
        """
        coordinates = [x, y] if z is None else [x, y, z]
        if len(coordinates) != len(self.shape):
            raise GridError(f"a point of this map has {len(self.shape)} coordinates, not {len(coordinates)}.")
        try:
            points = np.stack(np.broadcast_arrays(*coordinates), axis=-1).astype(float)
        except (TypeError, ValueError) as error:
            raise GridError(f"the coordinates must be numbers, or arrays of one shape ({error}).") from None
        cells, is_inside = self.locate_points(points)
        if not is_inside.all():
            raise GridError(self.describe_outside_point(format_coordinates(points[~is_inside][0])))
        return tuple(cells.tolist()) if cells.ndim == 1 else cells

    def to_indices(self, points: Array) -> Array:
        """Convert map coordinates, of shape `(..., ndim)`, to fractional indices. Cell centres are at integers."""
        return np.asarray((points - self.affine[:-1, -1]) @ np.linalg.pinv(self.affine[:-1, :-1]).T)

    def locate_points(self, points: Array) -> tuple[Array, Array]:
        """Return the cell indices of map coordinates of shape `(..., ndim)`, and whether each is inside the grid."""
        tolerance = np.full(len(self.shape), CELL_BOUNDARY_TOLERANCE)
        if self.counts_rows_upward:
            tolerance[0] = -CELL_BOUNDARY_TOLERANCE
        with np.errstate(all="ignore"):
            indices = np.floor(self.to_indices(self._normalize_degrees(points)) + 0.5 + tolerance)
            is_inside = np.asarray(((indices >= 0) & (indices < self.shape)).all(axis=-1))
            return indices[..., self._grid_axes].astype(np.int64), is_inside

    def describe_outside_point(self, name: str) -> str:
        """Return the error message for the point `name`, which is outside the grid."""
        corners = self.corners()
        unit_suffix = f" in {self.unit}" if self.unit else ""
        return (
            f"the point {name} is outside the map, which extends from "
            f"{format_coordinates(corners.min(0))} to {format_coordinates(corners.max(0))}. "
            f"Map coordinates are {','.join('xyz'[: len(self.shape)])}{unit_suffix}."
        )

    def _normalize_degrees(self, points: Array) -> Array:
        """Wrap longitudes into the grid's range, and move the poles off the grid's boundary into its outer rows."""
        if not self.is_geographic:
            return points
        margin = min(self.steps) * CELL_BOUNDARY_TOLERANCE
        west = self.corners()[:, 0].min() - margin / 2
        normalized = points.copy()
        longitudes, latitudes = normalized[..., 0], normalized[..., 1]
        longitudes -= (longitudes - west) // DEGREES_PER_TURN * DEGREES_PER_TURN
        latitudes -= np.where(np.abs(latitudes) == MAX_LATITUDE, np.copysign(2 * margin, latitudes), 0)
        return normalized

    def to_map(self, cells: ArrayLike) -> Array:
        """Convert cell indices to the map coordinates of the cell centres.

        Parameters
        ----------
        cells : array_like, shape (..., ndim)
            Cell indices in array order. They may be fractional.

        Returns
        -------
        ndarray of float
            `(x, y[, z])` along the last axis, in `unit`.
        """
        indices = np.asarray(cells, float)
        axes = self._grid_axes
        if indices.shape[-1:] != (len(axes),):
            raise GridError(
                f"`cells` must have {len(axes)} indices along its last axis, but has shape {indices.shape}.",
                parameter="cells",
            )
        points = indices @ self.affine[:-1, axes].T + self.affine[:-1, -1]
        min_step = min(self.steps)
        step_exponent = math.floor(math.log10(min_step)) if min_step else 0
        return np.asarray(points.round(SUBCELL_DECIMAL_DIGITS - step_exponent) + 0.0)  # adding 0.0 turns -0.0 into 0.0

    def to_metres(self, cells: ArrayLike) -> Array:
        """Convert cell indices to the map coordinates of the cell centres, in metres.

        Parameters
        ----------
        cells : array_like, shape (..., ndim)
            Cell indices in array order. They may be fractional.

        Returns
        -------
        ndarray of float
            `(x, y[, z])` along the last axis, in metres.

        Raises
        ------
        GridError
            If `unit` is not a known unit of length.
        """
        if self.unit not in METRES_PER_UNIT:
            raise GridError(f"the map's unit is {self.unit!r}, which cannot be converted to metres. Use to_map.")
        return self.to_map(cells) * METRES_PER_UNIT[self.unit]

    def corners(self) -> Array:
        """Compute the map coordinates of the grid's outer corners.

        Returns
        -------
        ndarray of float
            One row `(x, y[, z])` per corner, in `unit`.
        """
        return self.to_map(list(product(*((-0.5, self.shape[axis] - 0.5) for axis in self._grid_axes))))

    @property
    def _grid_axes(self) -> list[int]:
        return list(range(len(self.shape)) if self.axes is None else self.axes)


def format_coordinates(point: ArrayLike) -> str:
    """Format a point as comma-separated numbers."""
    return ",".join(f"{coordinate:.10g}" for coordinate in np.ravel(point))


def transliterate_units(text: str) -> str:
    """Replace the non-ASCII unit symbols µ and Å with ASCII spellings."""
    return text.replace("µ", "u").replace("Å", "angstrom")
