"""Resolves the metric, the frame and the height unit of a maze from the rasters among its arguments."""

from dataclasses import dataclass

lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.selection.axis_mapping import AxisMapping, GridLike
lazy from gridwave.core.frame import Frame
lazy from gridwave.core.metric import Metric
lazy from gridwave.core.units import get_conversion_factor, is_length_unit, parse_unit

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalArrayLike = ArrayLike | None
type _OptionalMetric = Metric | None
type _OptionalFrame = Frame | None

GIS_NEIGHBOUR_COUNT = 8


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class MazeGeometry:
    """The geometry of a maze.

    Attributes:
        spacing: The cell size; None for cells, or if `grid_metric` replaces it.
        grid_metric: The metric, unless `spacing` describes it.
        invalid_mask: The cells outside the domain of the CRS; it broadcasts to the grid.
        length_unit: The unit of the move lengths, if it is known.
        map_unit: The unit of the map coordinates, if that is a length; otherwise `length_unit`.
        default_connectivity: The neighbour count to use if neither an argument nor a raster specifies one.
    """

    spacing: _OptionalArrayLike = None
    grid_metric: _OptionalMetric = None
    invalid_mask: Array | None = None
    frame: _OptionalFrame = None
    length_unit: str | None = None
    map_unit: str | None = None
    default_connectivity: int | None = None


_UNCALIBRATED_GEOMETRY = MazeGeometry()


def resolve_geometry(axis_mapping: AxisMapping, spacing: ArrayLike | None, *arguments: object) -> MazeGeometry:
    """Return the geometry of the first calibrated raster in `arguments`. `spacing` replaces its metric."""
    if axis_mapping.grid is None:
        return _UNCALIBRATED_GEOMETRY if spacing is None else MazeGeometry(spacing=spacing)
    rasters = [argument for argument in arguments if isinstance(argument, Raster)]
    frame = next((raster.frame for raster in rasters if raster.frame is not None), None)
    is_map = len(axis_mapping.shape) == 2 and any(raster.is_gis_raster for raster in rasters)
    connectivity = GIS_NEIGHBOUR_COUNT if is_map else None
    candidates = (raster for raster in rasters if raster.calibration is not None and raster.shape == axis_mapping.shape)
    metric = next((raster.metric for raster in candidates if raster.metric.is_calibrated), None)
    if spacing is not None or metric is None:
        return MazeGeometry(
            spacing=axis_mapping.resolve_per_axis(spacing), frame=frame, default_connectivity=connectivity
        )
    return MazeGeometry(
        spacing=metric.spacing if metric.is_axis_aligned else None,
        grid_metric=None if metric.is_axis_aligned else metric,
        invalid_mask=metric.compute_invalid_mask(),
        frame=frame,
        length_unit=metric.unit,
        map_unit=metric.step_unit if is_length_unit(metric.step_unit) else metric.unit,
        default_connectivity=connectivity,
    )


def get_height_scale(geometry: MazeGeometry, height: GridLike, *, is_hiking: bool) -> float:
    """Return the factor from the unit of `height` to that of the move lengths, which hiking assumes to be metres."""
    length_unit = geometry.length_unit
    if length_unit is None and is_hiking:
        length_unit = "m"
    height_unit = parse_unit(height.value_unit) if isinstance(height, Raster) else None
    if height_unit is None:
        height_unit = geometry.map_unit
    if length_unit is None or height_unit is None or height_unit == length_unit:
        return 1
    if not (is_length_unit(height_unit) and is_length_unit(length_unit)):
        raise GridError(
            f"cannot convert `height` from {height_unit!r} to {length_unit!r}, the unit of the cell size. Pass "
            f"`height` as an array in {length_unit!r}.",
            parameter="height",
        )
    return get_conversion_factor(height_unit, length_unit)


def get_metres_per_unit(geometry: MazeGeometry) -> float:
    """Return the factor from move lengths to metres, for hiking times. Lengths without a unit are metres."""
    if geometry.length_unit is None:
        return 1
    if not is_length_unit(geometry.length_unit):
        raise GridError(
            f'`effort="hiking"` needs a unit of length, and the cell size is in {geometry.length_unit!r}. Pass '
            "`spacing` in metres.",
            parameter="spacing",
        )
    return get_conversion_factor(geometry.length_unit, "m")
