"""The raster type: cell values with their spacing, frame and format metadata."""

from dataclasses import dataclass, replace
from functools import lru_cache
from types import EllipsisType
from typing import Literal, Self

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike

from gridwave.core.arrays import Array, CellArray, DType, format_shape, get_chunked_array, is_masked, to_array
from gridwave.core.display import DisplayInfo, copy_mask
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.missing import get_missing_mask, map_elementwise, mask_missing
from gridwave.core.source import SourceMetadata
from gridwave.core.terrain import MapMetadata
from gridwave.core.validation import validate_spacing
lazy from gridwave.core.metric import Metric

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None
type _OptionalFrame = Frame | None

RasterKind = Literal["numbers", "symbols", "picture", "mask", "array"]

MIN_UNCHANGED_MAP_FRACTION = 0.5  # new values are an edit of a map if more of its nonzero cells are unchanged

_DEFAULT_DISPLAY = DisplayInfo()
_EMPTY_MAP_METADATA = MapMetadata()
_EMPTY_SOURCE = SourceMetadata()


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Raster:
    """Cell values with their metadata. `gridwave.Grid` documents the fields.

    `calibration` is the metric that a reader supplies, or None for a grid that is measured in cells. `spacing` and
    `unit` are not fields: they replace `calibration` on construction, and are derived from it on demand.
    """

    values: CellArray
    calibration: _OptionalMetric
    connectivity: int | None
    frame: _OptionalFrame
    dropped_axes: tuple[int, ...]
    no_data: float | None
    value_unit: str | None
    kind: RasterKind
    display: DisplayInfo
    map_metadata: MapMetadata
    is_result: bool
    has_explicit_background: bool
    source: SourceMetadata

    def __init__(
        self,
        values: CellArray | list[object],
        *,
        spacing: ArrayLike | EllipsisType | None = ...,
        unit: str | EllipsisType | None = ...,
        calibration: Metric | None = None,
        connectivity: int | None = None,
        frame: Frame | None = None,
        dropped_axes: tuple[int, ...] = (),
        no_data: float | None = None,
        value_unit: str | None = None,
        kind: RasterKind = "array",
        display: DisplayInfo = _DEFAULT_DISPLAY,
        map_metadata: MapMetadata = _EMPTY_MAP_METADATA,
        is_result: bool = False,
        has_explicit_background: bool = False,
        source: SourceMetadata = _EMPTY_SOURCE,
    ) -> None:
        if isinstance(values, list):
            values = to_array(values)
        if spacing is not ... or unit is not ...:
            calibration = _override_calibration(calibration, np.shape(values), spacing, unit)
        vars(self).update(
            values=values,
            calibration=calibration,
            connectivity=connectivity,
            frame=frame,
            dropped_axes=dropped_axes,
            no_data=no_data,
            value_unit=value_unit,
            kind=kind,
            display=display,
            map_metadata=map_metadata,
            is_result=is_result,
            has_explicit_background=has_explicit_background,
            source=source,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis, as a tuple of int."""
        return tuple(self.values.shape)

    @property
    def metric(self) -> Metric:
        """The size of every cell and the length of every move, which all functions use."""
        calibration, shape = self.calibration, self.shape
        if calibration is None:
            return get_uncalibrated_metric(shape)
        return calibration if calibration.shape == shape else replace(calibration, shape=shape)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The centre cell's step along each axis, in `unit`, with NaN for an unknown step; None if uncalibrated."""
        return None if self.calibration is None else self.calibration.spacing

    @property
    def unit(self) -> str | None:
        """The unit of `spacing` and of all sizes and lengths, or None."""
        return None if self.calibration is None else self.calibration.unit

    @property
    def is_gis_raster(self) -> bool:
        """Whether the grid has 2D map coordinates, and is neither a ROS map nor a 2D NRRD image."""
        return self.frame is not None and len(self.frame.shape) == 2 and self.source.format not in ("ros", "nrrd")

    @property
    def colours(self) -> Array | None:
        """The RGB channels of a colour or indexed image, as an array of shape `(*shape, 3)`; None for other grids."""
        return self.display.get_colours(self.values)

    def with_unknown(self, unknown: str) -> Self:
        """Choose whether the unknown cells of a ROS occupancy map are passable.

        Parameters
        ----------
        unknown : {"wall", "open"}
            "open" makes unknown cells passable. "wall" leaves the grid unchanged; they are impassable as read.

        Returns
        -------
        Grid
            A grid with the same values. A grid without unknown cells is returned unchanged.

        See Also
        --------
        Grid.maze : Takes the same `unknown` parameter.

        Examples
        --------
        >>> grid = gw.Grid(np.array([[0, 1]]))
        >>> grid.with_unknown("open") is grid
        True
        """
        if unknown not in ("wall", "open"):
            raise GridError(f'`unknown` must be "wall" or "open", not {unknown!r}.', parameter="unknown")
        rule = self.map_metadata.rule
        if unknown == "wall" or rule is None or self.map_metadata.unknown_mask is None:
            return self
        open_rule = replace(rule, is_unknown_passable=True)
        return replace(self, map_metadata=open_rule.classify_cells(to_array(self.values)))

    def with_values(self, values: ArrayLike, *, cleaned: bool | None = None) -> Self:
        """Return a grid with new values and the same spacing, frame and missing cells.

        Use it to write a mask, a label image or a distance field with the georeferencing of its input.

        Parameters
        ----------
        values : array_like
            The new values, of the grid's shape. Axes of length 1 may differ.
        cleaned : bool, optional
            Whether `values` is an edited copy of the grid's values, as `keep` and `fill_holes` return. If so, the
            result retains the grid's colours and value scale, and a map's thresholds or terrain rules apply to it.
            By default this holds if `values` has the grid's dtype and introduces no new value other than 0. For a ROS
            or Moving AI map, it also holds if most nonzero cells are unchanged.

        Returns
        -------
        Grid
            A new grid. This grid is not modified.

        See Also
        --------
        write : Writes the result to a file.

        Examples
        --------
        >>> gw.Grid(np.array([[0, 7, 7]]), spacing=(2.0, 2.0)).with_values([[False, True, False]]).spacing
        (2.0, 2.0)
        """
        cells = get_chunked_array(values)
        if cells is None:
            cells = to_array(values, "values")
        if cells.shape != self.shape:
            if [size for size in cells.shape if size != 1] != [size for size in self.shape if size != 1]:
                raise GridError(
                    f"the values are {format_shape(cells.shape)}, but the grid is {format_shape(self.shape)}.",
                    parameter="values",
                )
            cells = cells.reshape(self.shape)
        if cleaned is not False and self._is_edited_map(cells):
            cells, cleaned = _cast_map_values(cells, self.values.dtype), True
        if cleaned is None:
            cleaned = self._contains_only_source_values(cells)
        if is_masked(cells) and not cleaned:  # formats without a no-data value write the underlying data
            cells = copy_mask(np.ma.filled(cells, np.nan if cells.dtype.kind == "f" else 0), cells)
        cells = self._apply_source_mask(cells)
        if not cleaned:
            return replace(self.with_raw_values(cells), is_result=True)
        cells, display = self.display.apply_edit(self.values, cells)
        map_metadata = _EMPTY_MAP_METADATA
        if self.map_metadata.rule is not None and cells.dtype == self.values.dtype:
            map_metadata = self.map_metadata.rule.classify_cells(to_array(cells))
        return replace(self, values=cells, display=display, map_metadata=map_metadata)

    def with_raw_values(self, values: CellArray) -> Self:
        """Return a raster with `values`, unvalidated, and with the default kind, display info and map metadata."""
        return replace(
            self,
            values=values,
            value_unit=None,
            kind="array",
            display=_DEFAULT_DISPLAY,
            map_metadata=_EMPTY_MAP_METADATA,
        )

    def _is_edited_map(self, cells: CellArray) -> bool:
        """Return whether the grid has a terrain rule and `cells` leaves most of its nonzero values unchanged."""
        if self.map_metadata.rule is None or cells.dtype.kind == "b":
            return False
        old_values = np.asarray(self.values)
        is_unchanged = (np.asarray(cells) == old_values)[old_values != 0]
        return bool(np.count_nonzero(is_unchanged) > MIN_UNCHANGED_MAP_FRACTION * is_unchanged.size)

    def _contains_only_source_values(self, cells: CellArray) -> bool:
        """Return whether `cells` has this raster's dtype and no new nonzero value. Chunked arrays are not scanned."""
        source_values = self.values
        if self.display.channels is not None and cells.dtype == self.display.colour_codes.dtype:
            source_values = self.display.colour_codes
        if cells.dtype.newbyteorder("=") != source_values.dtype.newbyteorder("="):
            return False
        if get_chunked_array(cells) is not None or get_chunked_array(source_values) is not None:
            return True
        new_values, old_values = np.asarray(cells), np.asarray(source_values)
        changed_values = new_values[(new_values != old_values) & (new_values != 0) & ~get_missing_mask(to_array(cells))]
        return not changed_values.size or bool(np.isin(changed_values, old_values).all())

    def _apply_source_mask(self, cells: CellArray) -> CellArray:
        """Mask `cells` where this raster's values are missing."""
        source_values = self.values
        if not is_masked(source_values) and self.no_data is None:
            return cells
        if get_chunked_array(cells) is None:
            source_values = to_array(source_values)
        elif get_chunked_array(source_values) is None:
            cells = to_array(cells)
        return map_elementwise(_copy_missing_mask, cells.dtype, cells, source_values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.map_metadata.non_maze_error:
            raise GridError(self.map_metadata.non_maze_error)
        values = to_array(self.values if self.map_metadata.passable_mask is None else self.map_metadata.passable_mask)
        if is_masked(values):
            values = np.ma.filled(values, 0)
        if self.kind == "symbols" and self.map_metadata.passable_mask is None:
            values = values.astype(np.uint32).view("U1")
        return np.asarray(values, dtype, copy=copy)

    def __repr__(self) -> str:
        cell_size = f", cells of {format_cell_size(self)}" if self.spacing else ""
        return f"<gridwave.Grid: {format_shape(self.shape)} {self.kind}{cell_size}>"


def format_cell_size(raster: Raster) -> str:
    """Format the spacing and unit of `raster`, as in "0.5×2 mm"."""
    sizes = "×".join(f"{size:g}" for size in raster.spacing or ())
    return f"{sizes} {raster.unit}" if raster.unit else sizes


@lru_cache
def get_uncalibrated_metric(shape: tuple[int, ...]) -> Metric:
    """Return the metric that measures a grid of `shape` in cells."""
    return Metric.from_spacing(shape, None)


def _override_calibration(
    calibration: Metric | None,
    shape: tuple[int, ...],
    spacing: ArrayLike | EllipsisType | None,
    unit: str | EllipsisType | None,
) -> Metric | None:
    """Return an orthogonal metric with `spacing` and `unit`. An ellipsis keeps the value in `calibration`."""
    if spacing is ...:
        spacing = None if calibration is None else calibration.spacing
    if unit is ...:
        unit = None if calibration is None else calibration.unit
    if spacing is None:
        return None if unit is None else replace(get_uncalibrated_metric(shape), step_unit=unit)
    return Metric.from_spacing(shape, validate_spacing(spacing, len(shape), allow_unknown=True), unit)


def _cast_map_values(cells: CellArray, dtype: DType) -> Array:
    """Convert edited values to the map's `dtype` without loss. NaN becomes a masked cell."""
    cells = to_array(cells)
    is_missing = get_missing_mask(cells)
    values = np.where(is_missing, 0, cells)
    max_value = np.iinfo(dtype).max
    converted = np.clip(values, 0, max_value).astype(dtype)
    if not np.array_equal(converted, values):
        raise GridError(
            f"a map's values are integers from 0 to {max_value}. For other values, pass `cleaned=False`.",
            parameter="values",
        )
    return mask_missing(converted, is_missing)


def _copy_missing_mask(cells: Array, other: Array) -> Array:
    return mask_missing(cells, get_missing_mask(other))
