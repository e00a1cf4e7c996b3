"""Areas and lengths on the ellipsoid, in metres, as functions of the fractional row and column of a map."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
lazy import pyproj

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.metric.interpolation import CellFunction, interpolate_window

SAMPLES_PER_AXIS = 33
DIFFERENCE_STEP = 0.01  # in cells
MIN_DIFFERENCE_METRES = 1.0  # far above the rounding error of geocentric coordinates
ROUND_TRIP_TOLERANCE = 0.1  # in cells
MIN_ROUND_TRIP_TOLERANCE_METRES = 1.0  # some inverse projections are truncated series
MAX_CHORD_DEGREES = 1.0  # a chord of 1° is 0.001% shorter than its arc
UNIFORMITY_TOLERANCE = 1e-5  # relative


@dataclass(frozen=True, kw_only=True)
class Georeference:
    """The position of a 2D grid in a CRS.

    Attributes:
        crs: The CRS, as WKT or an authority code.
        affine: The two rows of the matrix that maps `(row, column, 1)` to `(x, y)` of the cell centre.
        shape: The row and column counts.
    """

    crs: str
    affine: tuple[tuple[float, ...], ...]
    shape: tuple[int, ...]


@lru_cache(16)
def get_geodesy(georeference: Georeference) -> Geodesy | None:
    """Return the geodesy of a map, or None if its CRS is neither geographic nor projected."""
    try:
        crs = pyproj.CRS(georeference.crs).to_2d()
        if crs.is_bound and crs.source_crs is not None:
            crs = crs.source_crs
        return Geodesy(georeference, crs) if crs.is_geographic or crs.is_projected else None
    except pyproj.exceptions.ProjError as error:
        raise GridError(f"the CRS cannot be used ({error}). Pass `spacing`.", parameter="spacing") from None


class Geodesy:
    """The geometry of one map on its ellipsoid.

    Attributes:
        unit_factor: Metres per map unit, or radians per map unit in a geographic CRS.
        steps: The 2×2 matrix whose columns are the row and column steps, in metres on the map or in radians.
    """

    def __init__(self, georeference: Georeference, crs: pyproj.CRS) -> None:
        self.shape, self.affine = georeference.shape, np.array(georeference.affine)
        self.is_projected = crs.is_projected
        self.unit_factor = crs.axis_info[0].unit_conversion_factor
        self.steps = self.affine[:, :2] * self.unit_factor
        base_crs, geod = crs.geodetic_crs, crs.get_geod()
        if base_crs is not None and base_crs.is_derived:  # a rotated pole
            base_crs = base_crs.source_crs
        if base_crs is None or geod is None:
            raise GridError(f"the CRS {crs.name!r} has no ellipsoid. Pass `spacing`.", parameter="spacing")
        self._geod = geod
        self._degrees_per_unit = math.degrees(base_crs.axis_info[0].unit_conversion_factor)
        self._transformer = pyproj.Transformer.from_crs(crs, base_crs, always_xy=True)
        step_radians = np.hypot(*self.steps) / (geod.a if self.is_projected else 1)
        self._difference_step = max(DIFFERENCE_STEP, MIN_DIFFERENCE_METRES / (step_radians.min() * geod.a))
        chord_count = math.ceil(math.degrees(step_radians.max()) / MAX_CHORD_DEGREES)
        self._chord_offsets = np.linspace(-0.5, 0.5, chord_count + 1)

    def _compute_map_coordinates(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        x, y = (row_step * rows + column_step * columns + origin for row_step, column_step, origin in self.affine)
        return x, y

    def _compute_degrees(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Return longitudes, and latitudes clipped to ±90°; NaN where the inverse projection fails."""
        x, y = self._compute_map_coordinates(rows, columns)
        if not self.is_projected:
            pole = math.pi / 2 / self.unit_factor
            y = np.clip(y, -pole, pole)
        coordinates = np.array(self._transformer.transform(x, y)) * self._degrees_per_unit
        longitudes, latitudes = np.where(np.isfinite(coordinates), coordinates, np.nan)
        return longitudes, np.clip(latitudes, -90, 90)

    def _compute_positions(self, rows: Array, columns: Array) -> Array:
        """Return geocentric coordinates along a new last axis. They are smooth at the poles and the antimeridian."""
        longitudes, latitudes = np.radians(self._compute_degrees(rows, columns))
        sines = np.sin(latitudes)
        normal_radii = self._geod.a / np.sqrt(1 - self._geod.es * sines**2)
        axis_distances, z = normal_radii * np.cos(latitudes), normal_radii * (1 - self._geod.es) * sines
        return np.stack([axis_distances * np.cos(longitudes), axis_distances * np.sin(longitudes), z], axis=-1)

    @cached_property
    def _is_cylindrical(self) -> bool:
        """Whether x is independent of latitude, so that the map continues across the antimeridian."""
        longitudes, latitudes = np.meshgrid([-100.0, 10.0, 120.0], [-40.0, 5.0, 60.0])
        x, _ = self._transformer.transform(longitudes, latitudes, direction="INVERSE")
        return bool(np.isfinite(x).all() and np.allclose(x, x[0]))

    def compute_validity(self, rows: Array, columns: Array) -> Array:
        """Return 1 for points on the ellipsoid, and NaN for those beyond a pole or that fail a round trip."""
        x, y = self._compute_map_coordinates(rows, columns)
        tolerance = ROUND_TRIP_TOLERANCE * np.hypot(*self.steps).min()
        if not self.is_projected:
            return np.asarray(np.where(np.abs(y) * self.unit_factor <= math.pi / 2 + tolerance, 1.0, np.nan))
        new_x, new_y = self._transformer.transform(*self._transformer.transform(x, y), direction="INVERSE")
        errors = np.abs(new_y - y) if self._is_cylindrical else np.hypot(new_x - x, new_y - y)
        return np.asarray(
            np.where(errors * self.unit_factor <= max(tolerance, MIN_ROUND_TRIP_TOLERANCE_METRES), 1.0, np.nan)
        )

    def compute_jacobians(self, rows: Array, columns: Array) -> Array:
        """Return upper triangular 2×2 matrices that map index offsets to metres in the tangent plane."""
        step, locate = self._difference_step, self._compute_positions
        row_tangents = (locate(rows + step, columns) - locate(rows - step, columns)) / (2 * step)
        column_tangents = (locate(rows, columns + step) - locate(rows, columns - step)) / (2 * step)
        row_lengths = np.linalg.norm(row_tangents, axis=-1)
        divisors = np.where(row_lengths > 0, row_lengths, np.inf)
        jacobians = np.zeros((*row_lengths.shape, 2, 2))
        jacobians[..., 0, 0] = row_lengths
        jacobians[..., 0, 1] = np.vecdot(row_tangents, column_tangents) / divisors
        jacobians[..., 1, 1] = np.linalg.norm(np.cross(row_tangents, column_tangents), axis=-1) / divisors
        return jacobians

    def compute_areas(self, rows: Array, columns: Array) -> Array:
        """Return cell areas, as sums of planar quadrilaterals."""
        areas = np.zeros(np.broadcast_shapes(rows.shape, columns.shape))
        corner_columns = columns[..., None] + self._chord_offsets
        edges = (self._compute_positions(rows[..., None] + offset, corner_columns) for offset in self._chord_offsets)
        for top, bottom in pairwise(edges):
            normals = np.cross(bottom[..., 1:, :] - top[..., :-1, :], bottom[..., :-1, :] - top[..., 1:, :])
            areas += np.linalg.norm(normals, axis=-1).sum(axis=-1) / 2
        is_partial = np.isnan(areas)  # a corner is outside the projection's domain
        if is_partial.any():
            jacobians = self.compute_jacobians(*(index[is_partial] for index in np.broadcast_arrays(rows, columns)))
            areas[is_partial] = jacobians[:, 0, 0] * jacobians[:, 1, 1]
        return areas

    def compute_face_lengths(self, rows: Array, columns: Array, *, axis: int) -> Array:
        """Return the length of the face between each cell and its predecessor along `axis`."""
        if axis == 0:
            positions = self._compute_positions(rows[..., None] - 0.5, columns[..., None] + self._chord_offsets)
        else:
            positions = self._compute_positions(rows[..., None] + self._chord_offsets, columns[..., None] - 0.5)
        return np.asarray(np.linalg.norm(np.diff(positions, axis=-2), axis=-1).sum(axis=-1))

    def compute_distances(self, rows: Array, columns: Array, *, row_offset: Array, column_offset: Array) -> Array:
        """Return the geodesic distance from each point to the point at the given offset."""
        starts = self._compute_degrees(rows, columns)
        ends = self._compute_degrees(rows + row_offset, columns + column_offset)
        return np.asarray(self._geod.inv(*starts, *ends)[2])

    def evaluate_window(self, function: CellFunction, rows: range, columns: range) -> Array:
        """Evaluate `function` on a window. The result has length 1 along an axis that is not in `varying_axes`."""
        if len(self.varying_axes) == 2:
            return interpolate_window(function, rows, columns)
        row_indices = np.array(rows if 0 in self.varying_axes else [self.centre[0]], float)
        column_indices = np.array(columns if 1 in self.varying_axes else [self.centre[1]], float)
        return function(row_indices[:, None], column_indices)

    @cached_property
    def _sample_indices(self) -> Array:
        """The rows and columns of a lattice that spans the map."""
        indices = (np.linspace(0, length - 1, SAMPLES_PER_AXIS).round() for length in self.shape)
        return np.array(np.meshgrid(*indices, indexing="ij"))

    @cached_property
    def _sample_jacobians(self) -> Array:
        """The Jacobian at each sample; NaN at invalid samples."""
        validity = self.compute_validity(*self._sample_indices)
        return np.asarray(self.compute_jacobians(*self._sample_indices) * validity[..., None, None])

    @cached_property
    def _is_valid_sample(self) -> Array:
        is_valid = np.asarray(np.isfinite(self._sample_jacobians).all(axis=(-2, -1)))
        if not is_valid.any():
            raise GridError(
                "the grid's coordinates are outside the domain of its CRS. Correct the CRS, or pass `spacing`.",
                parameter="spacing",
            )
        return is_valid

    @property
    def has_invalid_cells(self) -> bool:
        """Whether part of the map is outside the domain of the CRS."""
        return not self._is_valid_sample.all()

    @cached_property
    def centre(self) -> Array:
        """The indices of the centre cell, or of the nearest valid sample if that cell is invalid."""
        centre = np.array(self.shape) // 2
        if np.isfinite(self.compute_validity(*centre[:, None])).all():
            return np.asarray(centre)
        samples = self._sample_indices[:, self._is_valid_sample].T
        return np.asarray(samples[np.linalg.norm(samples - centre, axis=1).argmin()])

    @cached_property
    def centre_spacing(self) -> Array:
        """The row and column steps at `centre`."""
        return np.asarray(np.linalg.norm(self.compute_jacobians(*self.centre[:, None])[0], axis=0))

    @cached_property
    def varying_axes(self) -> tuple[int, ...]:
        """The map axes along which the geometry or the validity of the cells varies."""
        lengths = np.linalg.norm(self._sample_jacobians @ [[1, 0, 1], [0, 1, 1]], axis=-2)
        is_uniform = [
            np.allclose(lengths, lengths.take([0], axis), rtol=UNIFORMITY_TOLERANCE, equal_nan=True)
            for axis in range(2)
        ]
        return tuple(axis for axis in range(2) if not is_uniform[axis])

    def compute_length_error(self, steps: Array) -> float:
        """Return the maximum relative error, over all directions and samples, of lengths on a plane with `steps`."""
        return compute_scale_error(self._sample_jacobians[self._is_valid_sample], steps)

    @cached_property
    def map_length_error(self) -> float:
        """The maximum deviation of the projection's linear scale from 1."""
        return self.compute_length_error(self.steps) if self.is_projected else math.inf

    @cached_property
    def map_area_error(self) -> float:
        """The maximum deviation of the projection's areal scale from 1."""
        if not self.is_projected:
            return math.inf
        areas = np.linalg.det(self._sample_jacobians[self._is_valid_sample])
        with np.errstate(divide="ignore"):
            return float(np.abs(abs(np.linalg.det(self.steps)) / areas - 1).max())


def compute_scale_error(jacobians: Array, steps: Array) -> float:
    """Return the maximum relative error, over all directions, of lengths under `steps` against `jacobians`."""
    with np.errstate(divide="ignore"):
        return float(np.abs(1 / np.linalg.svdvals(jacobians @ np.linalg.pinv(steps)) - 1).max())
