"""Resolve a call's arguments against the raster among them."""

from typing import Literal, cast, overload
lazy from collections.abc import Iterable

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from gridwave.core.arrays import Array, CellArray, format_shape, get_chunked_array, to_array, to_bool_mask
from gridwave.core.errors import make_argument_error
from gridwave.core.frame import Frame
from gridwave.core.neighbours import Connectivity, is_footprint, list_neighbour_counts
from gridwave.core.raster import Raster, get_uncalibrated_metric
from gridwave.core.validation import to_flat_indices, to_point_array, validate_spacing
from gridwave.kernels.common import try_ravel_point
lazy from gridwave.core.alignment import align_raster
lazy from gridwave.core.metric import Metric
lazy from gridwave.regions.cells import compute_foreground_mask
lazy from gridwave.selection.region_values import resolve_region_values

type GridLike = Raster | ArrayLike
type Cells = Raster | ArrayLike  # a point, a sequence of points, or a bool mask


class AxisMapping:
    """Maps arguments to the axes of an array of `shape`.

    The first raster among `arguments` supplies the default connectivity and spacing. If its file has axes of length 1
    that the reader dropped, points, layers and per-axis options may include those axes.
    """

    __slots__ = ("dropped_axes", "grid", "shape")

    def __init__(self, shape: tuple[int, ...], *arguments: object) -> None:
        self.shape = shape
        self.grid: Raster | None = None
        self.dropped_axes: tuple[int, ...] = ()
        for argument in arguments:
            if isinstance(argument, Raster):
                self.grid, self.dropped_axes = argument, argument.dropped_axes
                break

    @property
    def frame(self) -> Frame | None:
        return None if self.grid is None else self.grid.frame

    @property
    def _file_ndim(self) -> int:
        return len(self.shape) + len(self.dropped_axes)

    @property
    def _file_shape(self) -> tuple[int, ...]:
        sizes = iter(self.shape)
        return tuple(1 if axis in self.dropped_axes else next(sizes) for axis in range(self._file_ndim))

    def resolve_connectivity(self, connectivity: Connectivity) -> Connectivity:
        """Apply the raster's default, or convert a footprint or neighbour count for the file's axes."""
        if self.grid is None:
            return connectivity
        if connectivity is None:
            return self.grid.connectivity
        if not self.dropped_axes:
            return connectivity
        if is_footprint(connectivity):
            footprint = to_array(connectivity, "the connectivity footprint")
            if footprint.ndim != self._file_ndim:
                return connectivity
            central_slice = tuple(
                size // 2 if axis in self.dropped_axes else slice(None) for axis, size in enumerate(footprint.shape)
            )
            return footprint[central_slice]
        neighbour_counts = list_neighbour_counts(len(self.shape))
        if connectivity not in neighbour_counts:
            for rank, file_neighbour_count in enumerate(list_neighbour_counts(self._file_ndim)):
                if connectivity == file_neighbour_count:
                    return neighbour_counts[min(rank, len(self.shape) - 1)]
        return connectivity

    def resolve_metric(self, spacing: ArrayLike | None) -> Metric:
        """Return the raster's metric. An explicit `spacing` replaces it, and has no unit."""
        if spacing is not None:
            return Metric.from_spacing(self.shape, validate_spacing(self.resolve_per_axis(spacing), len(self.shape)))
        if self.grid is None or self.grid.calibration is None:
            return get_uncalibrated_metric(self.shape)
        return self.grid.metric

    def resolve_per_axis[Option](self, option: Option) -> Option:
        """Remove the entries of the dropped axes, if `option` has an entry for each axis of the file."""
        if not self.dropped_axes or np.array(option, object).shape != (self._file_ndim,):
            return option
        entries = enumerate(cast("Iterable[object]", option))
        return cast("Option", tuple(entry for axis, entry in entries if axis not in self.dropped_axes))

    def resolve_axis(self, axis: object, name: str) -> int:
        """Validate an axis of the array, and make it non-negative."""
        ndim = len(self.shape)
        if not isinstance(axis, int | np.integer) or isinstance(axis, bool) or not -ndim <= axis < ndim:
            raise make_argument_error(name, f"must be an axis number from 0 to {ndim - 1}, not {axis!r}.")
        return int(axis) % ndim

    def align_layer(self, layer: Raster, name: str) -> Raster:
        """Return `layer` on the cells of the first raster."""
        return layer if self.grid is None or layer is self.grid else align_raster(layer, self.grid, name)

    @overload
    def resolve_layer(self, layer: GridLike, name: str, may_be_lazy: Literal[False] = False) -> Array: ...
    @overload
    def resolve_layer(self, layer: GridLike, name: str, may_be_lazy: bool) -> CellArray: ...
    def resolve_layer(self, layer: GridLike, name: str, may_be_lazy: bool = False) -> CellArray:
        """Convert `layer` to an array of `shape`. With `may_be_lazy`, a chunked array is not loaded."""
        if isinstance(layer, Raster):
            layer = self.align_layer(layer, name).values
        chunked = get_chunked_array(layer) if may_be_lazy else None
        values = to_array(layer, name) if chunked is None else chunked
        if self.dropped_axes and values.shape == self._file_shape:
            values = values.reshape(self.shape)
        if values.shape != self.shape:
            raise make_argument_error(
                name, f"is {format_shape(values.shape)}, but the grid is {format_shape(self.shape)}."
            )
        return values

    def resolve_mask(self, layer: GridLike, name: str) -> NDArray[np.bool_]:
        """Return the mask of the nonzero, valid cells of `layer`. Another raster's format rules apply first."""
        values = self.resolve_layer(layer, name)
        if isinstance(layer, Raster) and layer is not self.grid:
            values = to_array(resolve_region_values(self.align_layer(layer, name), by_value=False, background=0)[0])
        return compute_foreground_mask(values, 0)

    def resolve_cells(self, cells: Cells, name: str) -> tuple[NDArray[np.int64], bool]:
        """Return the flat row-major indices of a point, several points or a mask, and whether it is a mask."""
        indices = [try_ravel_point(point, self.shape) for point in (cells if isinstance(cells, list) else [cells])]
        if min(indices, default=-1) >= 0:
            return np.array(indices, np.int64), False
        if isinstance(cells, Raster):
            return np.flatnonzero(self.resolve_mask(cells, name)), True
        points = to_point_array(cells, len(self.shape), name)
        if points.dtype.kind == "b":
            mask = self.resolve_layer(points, name)
            return np.flatnonzero(to_bool_mask(mask) if type(mask) is np.ndarray else np.ma.filled(mask, False)), True
        has_file_axes = self.dropped_axes and points.shape[-1:] == (self._file_ndim,)
        return to_flat_indices(points, self._file_shape if has_file_axes else self.shape, name), False

    def resolve_point(self, point: ArrayLike, name: str) -> int:
        """Return the flat row-major index of one point, which on a 1D grid may be an integer."""
        indices, is_mask = self.resolve_cells(point, name)
        if is_mask:
            raise make_argument_error(name, "must be one point, not a mask. Convert it with numpy.argwhere.")
        if len(indices) != 1:
            raise make_argument_error(name, f"must be one point, not {len(indices)}.")
        return int(indices[0])
