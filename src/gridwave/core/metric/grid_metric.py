"""The metric of a grid: cell sizes, face sizes and move lengths."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, Self

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.units import get_conversion_factor
lazy from gridwave.core.metric.geodesy import Geodesy, Georeference, compute_scale_error, get_geodesy
lazy from gridwave.core.metric.interpolation import CellFunction

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalGeoreference = Georeference | None

type Window = tuple[slice, ...]  # one slice per axis, with a step of 1

MAX_SCALE_ERROR = 0.03
MAX_PLANAR_PROJECTION_ERROR = 0.10
MAX_ORTHOGONAL_COSINE = 1e-5  # NIfTI stores its affine as float32, and DICOM its directions with six decimals
SPACING_DIGITS = 15  # rounding to this precision removes the error of a rotation or a unit conversion


@dataclass(frozen=True, kw_only=True)
class Metric:
    """The size of every cell and the length of every move. Construct it with `from_spacing` or `from_affine`.

    Attributes:
        shape: The shape of the grid.
        steps: The step along each axis, in `step_unit` or the CRS's angular unit; None if unknown or uneven.
        cosines: The cosines of the angles between all pairs of axes; None if the axes are orthogonal.
        is_calibrated: False if sizes and lengths are in cells.
        step_unit: The unit of `steps`.
        output_unit: The unit that `convert_unit` selected.
        unitless_axes: The axes, such as time, whose step is 1 in every unit.
        georeference: The position of `map_axes` in a CRS.
        map_axes: The grid axes that are the rows and columns of `georeference`.
    """

    shape: tuple[int, ...]
    steps: tuple[float | None, ...]
    cosines: tuple[tuple[float, ...], ...] | None = None
    is_calibrated: bool = True
    step_unit: str | None = None
    output_unit: str | None = None
    unitless_axes: tuple[int, ...] = ()
    georeference: _OptionalGeoreference = None
    map_axes: tuple[int, ...] = ()

    @classmethod
    def from_spacing(cls, shape: Sequence[int], spacing: Sequence[float] | None, unit: str | None = None) -> Self:
        """Create an orthogonal metric. `spacing` is None for an uncalibrated grid, and NaN for an unknown axis."""
        if spacing is None:
            return cls(shape=tuple(shape), steps=(1.0,) * len(shape), is_calibrated=False)
        if len(spacing) != len(shape) or any(step <= 0 or math.isinf(step) for step in spacing):
            raise GridError(
                f"`spacing` must be {len(shape)} positive finite numbers, not {tuple(spacing)}.", parameter="spacing"
            )
        steps = tuple(None if math.isnan(step) else float(step) for step in spacing)
        return cls(shape=tuple(shape), steps=steps, step_unit=unit)

    @classmethod
    def from_affine(cls, shape: Sequence[int], affine: ArrayLike, unit: str | None = None, crs: object = None) -> Self:
        """Create a metric from a homogeneous matrix like `Frame.affine`.

        `crs` is a rasterio or pyproj CRS or a string, for a 2D grid. `unit` is ignored if it is geographic.
        The step along an axis is unknown if its vector is not finite, or is in the span of the preceding ones.
        """
        matrix = np.asarray(affine, float)[:-1]
        vectors = matrix[:, :-1]
        steps = [_round_step(length) for length in _compute_step_lengths(vectors)]
        metric = cls.from_spacing(shape, steps, unit)
        directions = np.nan_to_num(vectors / steps)
        cosines = directions.T @ directions
        np.fill_diagonal(cosines, 1)
        metric = replace(metric, cosines=_pack_cosines(cosines))
        if not crs or None in metric.steps:
            return metric
        text = crs.to_wkt() if hasattr(crs, "to_wkt") else str(crs)
        georeference = Georeference(crs=text, affine=tuple(map(tuple, matrix.tolist())), shape=metric.shape)
        return replace(metric, georeference=georeference, map_axes=(0, 1))

    def to_state(self) -> dict[str, Any]:
        """Convert to built-in types, for a pickle that names no private class."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Invert `to_state`."""
        georeference = None if state["georeference"] is None else Georeference(**state["georeference"])
        return replace(cls(**state), georeference=georeference)

    def convert_unit(self, unit: str) -> Self:
        """Return the same metric with results in `unit`."""
        get_conversion_factor(self.unit, unit)
        return replace(self, output_unit=unit)

    def select_axes(self, axes: Sequence[int]) -> Self:
        """Return the metric of a slice or a transposition that keeps `axes`, in that order."""
        if not set(self.map_axes) <= set(axes):
            if self._active_geodesy is not None:
                raise GridError(
                    "a slice along one map axis has no constant spacing in this CRS. Pass `spacing`.",
                    parameter="spacing",
                )
            return replace(self, georeference=None, map_axes=()).select_axes(axes)
        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in axes),
            steps=tuple(self.steps[axis] for axis in axes),
            cosines=None if self.cosines is None else _pack_cosines(np.array(self.cosines)[np.ix_(axes, axes)]),
            unitless_axes=tuple(index for index, axis in enumerate(axes) if axis in self.unitless_axes),
            map_axes=tuple(axes.index(axis) for axis in self.map_axes),
        )

    def insert_axis(self, axis: int, length: int, step: float | None = None) -> Self:
        """Insert an orthogonal axis. `step` is in `unit`, NaN if unknown, or None for a unitless step of 1."""
        ndim = len(self.shape)
        unitless_axes, stored_step = self.unitless_axes, None
        if step is None:
            unitless_axes, stored_step = (*unitless_axes, ndim), 1.0
        elif not math.isnan(step):
            stored_step = step / self._step_factor
        cosines = np.eye(ndim + 1)
        if self.cosines is not None:
            cosines[:ndim, :ndim] = self.cosines
        extended = replace(
            self,
            shape=(*self.shape, length),
            steps=(*self.steps, stored_step),
            cosines=_pack_cosines(cosines),
            unitless_axes=unitless_axes,
        )
        return extended.select_axes([*range(axis), ndim, *range(axis, ndim)])

    @property
    def unit(self) -> str | None:
        """The unit of all results: metres if sizes or lengths are measured on the ellipsoid."""
        if self.output_unit is not None:
            return self.output_unit
        return "m" if self.step_unit == "m" or self._active_geodesy is not None else self.step_unit

    @cached_property
    def spacing(self) -> tuple[float, ...] | None:
        """The steps of the centre cell, with NaN for an unknown axis; None if the grid is uncalibrated."""
        if not self.is_calibrated:
            return None
        spacing = list(self._nominal_spacing)
        if (geodesy := self._length_geodesy) is not None:
            for axis, step in zip(self.map_axes, geodesy.centre_spacing.tolist(), strict=True):
                spacing[axis] = step * self._metre_factor
        return tuple(spacing)

    @property
    def is_geodesic(self) -> bool:
        """Whether sizes or lengths are measured on the ellipsoid, and not in map units."""
        return self._active_geodesy is not None

    @property
    def is_axis_aligned(self) -> bool:
        """Whether all cells are equal boxes with known sides, so that `spacing` describes the metric fully."""
        return self.cosines is None and None not in self.steps and self._active_geodesy is None

    @property
    def size_axes(self) -> tuple[int, ...]:
        """The axes along which cell sizes vary: none, the row axis, or both map axes."""
        return self._get_varying_axes(self._size_geodesy)

    @property
    def length_axes(self) -> tuple[int, ...]:
        """The axes along which move lengths vary: none, the row axis, or both map axes."""
        return self._get_varying_axes(self._length_geodesy)

    def require_known_axes(self) -> None:
        """Raise if the step along an axis is unknown or uneven."""
        if None in self.steps:
            raise GridError(
                f"the step along axis {self.steps.index(None)} is unknown or uneven, so sizes and lengths are "
                "undefined. Pass `spacing`.",
                parameter="spacing",
            )

    def compute_cell_sizes(self, window: Window | None = None) -> float | Array:
        """Return a float, or an array that broadcasts to `window`. It is NaN if an axis is unknown."""
        geodesy = self._size_geodesy
        if geodesy is None or None in self.steps:
            return self._compute_volume(range(len(self.shape)))
        areas = self._evaluate(geodesy, geodesy.compute_areas, self._get_ranges(window))
        sizes = np.nan_to_num(areas, copy=False)
        sizes *= self._metre_factor**2 * self._compute_volume(self._extra_axes)
        return sizes if self.size_axes else float(sizes.item())

    def compute_face_sizes(self, axis: int, window: Window | None = None) -> float | Array:
        """Return the sizes of the faces across `axis`: a float, or an array that broadcasts to the faces.

        There is one more face than cells along `axis`: face i lies between cells i - 1 and i.
        """
        self.require_known_axes()
        geodesy = self._length_geodesy if axis in self.map_axes else self._size_geodesy
        if geodesy is None:
            return self._compute_volume([other for other in range(len(self.shape)) if other != axis])
        if axis not in self.map_axes:
            return self.compute_cell_sizes(window) / self._nominal_spacing[axis]
        ranges = self._get_ranges(window)
        ranges[axis] = range(ranges[axis].start, ranges[axis].stop + 1)
        lengths = self._evaluate(geodesy, partial(geodesy.compute_face_lengths, axis=self.map_axes.index(axis)), ranges)
        return np.asarray(np.nan_to_num(lengths) * (self._metre_factor * self._compute_volume(self._extra_axes)))

    def compute_move_lengths(self, offsets: ArrayLike, window: Window | None = None) -> Array:
        """Return the length of each move from each cell, with shape `(*window lengths of length_axes, move_count)`.

        A move and its reverse have exactly equal lengths. A move that leaves the CRS's domain may be infinite.
        """
        self.require_known_axes()
        moves = np.asarray(offsets, int).reshape(-1, len(self.shape))
        geodesy = self._length_geodesy
        if geodesy is None:
            return self._compute_norms(moves)
        ranges = self._get_ranges(window)
        lengths = np.empty((*(len(ranges[axis]) for axis in self.length_axes), len(moves)))
        for index, move in enumerate(moves):
            offset, start_ranges = move[list(self.map_axes)], ranges
            if tuple(offset) < (0, 0):  # evaluate the reverse move, from the destination
                offset = -offset
                start_ranges = [
                    range(span.start + step, span.stop + step) for span, step in zip(ranges, move, strict=True)
                ]
            function = partial(geodesy.compute_distances, row_offset=offset[0], column_offset=offset[1])
            distances = self._evaluate(geodesy, function, start_ranges).reshape(lengths.shape[:-1])
            lengths[..., index] = self._add_extra_axes(np.where(np.isnan(distances), np.inf, distances), move)
        return lengths

    def compute_segment_lengths(self, starts: ArrayLike, ends: ArrayLike) -> Array:
        """Return the straight or geodesic distances between fractional indices of shape `(point_count, ndim)`."""
        self.require_known_axes()
        points, end_points = np.broadcast_arrays(np.asarray(starts, float), np.asarray(ends, float))
        offsets = end_points - points
        geodesy = self._length_geodesy
        if geodesy is None:
            return self._compute_norms(offsets)
        row_offset, column_offset = (offsets[..., axis] for axis in self.map_axes)
        rows, columns = (points[..., axis] for axis in self.map_axes)
        distances = geodesy.compute_distances(rows, columns, row_offset=row_offset, column_offset=column_offset)
        return self._add_extra_axes(distances, offsets)

    def compute_jacobians(self, points: ArrayLike) -> Array:
        """Return, for each fractional point, the matrix that maps index offsets to local Cartesian offsets.

        The shape is `(point_count, ndim, ndim)`. For an axis-aligned metric, each matrix is `diag(spacing)`.
        """
        self.require_known_axes()
        indices = np.asarray(points, float)
        jacobians = np.broadcast_to(self._nominal_jacobian, (*indices.shape, len(self.shape)))
        if (geodesy := self._length_geodesy) is not None:
            axes = np.array(self.map_axes)
            jacobians = jacobians.copy()
            map_jacobians = geodesy.compute_jacobians(indices[..., axes[0]], indices[..., axes[1]])
            jacobians[..., axes[:, None], axes] = map_jacobians * self._metre_factor
        return jacobians

    def get_planar_spacing(self) -> tuple[float, ...]:
        """Return the spacing for straight-line distances, or raise if no constant spacing is accurate enough."""
        self.require_known_axes()
        geodesy = self._length_geodesy
        if geodesy is None or geodesy.map_length_error <= MAX_PLANAR_PROJECTION_ERROR:
            if self.cosines is None:
                return self._nominal_spacing
            spacing, cause = self._nominal_spacing, "the grid's axes are not orthogonal"
            error = compute_scale_error(self._nominal_jacobian, np.diag(spacing))
        else:
            spacing, cause = self.spacing or (), "the cells' shape on the ground varies across the map"
            error = geodesy.compute_length_error(np.diag(geodesy.centre_spacing))
        if error > MAX_SCALE_ERROR:
            amount = f"up to {error:.1%}" if error < 1 else "100% or more"
            raise GridError(
                f"{cause}, so straight-line distances would be wrong by {amount}. Resample the grid, or pass "
                f"`spacing` (the centre cell's is {', '.join(f'{step:.6g}' for step in spacing)}).",
                parameter="spacing",
            )
        return spacing

    def compute_invalid_mask(self, window: Window | None = None) -> Array | None:
        """Return a mask, which broadcasts to `window`, of the cells outside the CRS's domain; None if it has none."""
        geodesy = self._geodesy
        if geodesy is None or not geodesy.has_invalid_cells:
            return None
        return np.asarray(np.isnan(self._evaluate(geodesy, geodesy.compute_validity, self._get_ranges(window))))

    @property
    def _geodesy(self) -> Geodesy | None:
        return None if self.georeference is None else get_geodesy(self.georeference)

    @property
    def _size_geodesy(self) -> Geodesy | None:
        """The geodesy, if areas are measured on the ellipsoid."""
        geodesy = self._geodesy
        return geodesy if geodesy is not None and geodesy.map_area_error > MAX_SCALE_ERROR else None

    @property
    def _length_geodesy(self) -> Geodesy | None:
        """The geodesy, if lengths are measured on the ellipsoid."""
        geodesy = self._geodesy
        return geodesy if geodesy is not None and geodesy.map_length_error > MAX_SCALE_ERROR else None

    @property
    def _active_geodesy(self) -> Geodesy | None:
        """The geodesy, if areas or lengths are measured on the ellipsoid."""
        return self._length_geodesy or self._size_geodesy

    @property
    def _extra_axes(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.map_axes]

    @cached_property
    def _metre_factor(self) -> float:
        return get_conversion_factor("m", self.unit)

    @property
    def _step_factor(self) -> float:
        """The factor from `steps` to `unit`. In a geographic CRS, the steps of extra axes are in metres."""
        if (geodesy := self._active_geodesy) is not None:
            return self._metre_factor * (geodesy.unit_factor if geodesy.is_projected else 1)
        return 1.0 if self.output_unit is None else get_conversion_factor(self.step_unit, self.output_unit)

    @cached_property
    def _nominal_spacing(self) -> tuple[float, ...]:
        """`steps` in `unit`, regardless of the projection's scale."""
        spacing = tuple(math.nan if step is None else step for step in self.steps)
        factor = self._step_factor
        if factor == 1:
            return spacing
        return tuple(1.0 if axis in self.unitless_axes else _round_step(s * factor) for axis, s in enumerate(spacing))

    @property
    def _nominal_jacobian(self) -> Array:
        if self.cosines is None:
            return np.diag(self._nominal_spacing)
        return np.asarray(np.linalg.cholesky(self.cosines, upper=True) * self._nominal_spacing)

    def _compute_norms(self, offsets: Array) -> Array:
        return np.asarray(np.linalg.norm(offsets @ self._nominal_jacobian.T, axis=-1))

    def _compute_volume(self, axes: Sequence[int]) -> float:
        """Return the volume of the parallelepiped that the nominal steps along `axes` span."""
        volume = math.prod((self._nominal_spacing[axis] for axis in axes), start=1.0)
        if self.cosines is None or not axes:
            return volume
        return volume * math.sqrt(np.linalg.det(np.array(self.cosines)[np.ix_(axes, axes)]))

    def _add_extra_axes(self, distances: Array, offsets: Array) -> Array:
        """Combine distances on the map, in metres, with the offsets along the other axes."""
        extra_lengths = np.linalg.norm((offsets * self._nominal_spacing)[..., self._extra_axes], axis=-1)
        return np.asarray(np.hypot(distances * self._metre_factor, extra_lengths))

    def _get_varying_axes(self, geodesy: Geodesy | None) -> tuple[int, ...]:
        return () if geodesy is None else tuple(sorted(self.map_axes[axis] for axis in geodesy.varying_axes))

    def _get_ranges(self, window: Window | None) -> list[range]:
        if window is None:
            return [range(length) for length in self.shape]
        return [range(length)[span] for length, span in zip(self.shape, window, strict=True)]

    def _evaluate(self, geodesy: Geodesy, function: CellFunction, ranges: list[range]) -> Array:
        """Evaluate `function` on the map axes of `ranges`, as an array with one axis per grid axis."""
        row_axis, column_axis = self.map_axes
        values = geodesy.evaluate_window(function, ranges[row_axis], ranges[column_axis])
        return np.expand_dims(values if row_axis < column_axis else values.T, self._extra_axes)


def _round_step(step: float) -> float:
    return float(f"{step:.{SPACING_DIGITS}g}")


def _compute_step_lengths(vectors: Array) -> list[float]:
    """Return the norm of each column, or NaN if it is not finite or is linearly dependent on the preceding ones."""
    lengths: list[float] = []
    directions: list[Array] = []
    for vector in vectors.T:
        length = math.hypot(*vector)
        if 0 < length < math.inf and np.linalg.matrix_rank([*directions, vector / length]) > len(directions):
            directions.append(vector / length)
            lengths.append(length)
        else:
            lengths.append(math.nan)
    return lengths


def _pack_cosines(cosines: Array) -> tuple[tuple[float, ...], ...] | None:
    """Convert a matrix of cosines to tuples, or to None if the axes are orthogonal."""
    if all(abs(cosines[pair]) <= MAX_ORTHOGONAL_COSINE for pair in combinations(range(len(cosines)), 2)):
        return None
    return tuple(map(tuple, cosines.tolist()))
