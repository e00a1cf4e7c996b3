"""Metadata about the file from which a raster was read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gridwave.core.arrays import Array, CellArray
from gridwave.core.frame import Crs, Frame
lazy from gridwave.core.metric import Metric

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None
type _OptionalFrame = Frame | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SliceInfo:
    """The position of a grid among the slices of its file."""

    axis: int
    position: int
    slice_count: int
    name: str  # "time", "channel" or "slice"


class Dimension(NamedTuple):
    """A named axis of an xarray variable, by which two grids are aligned."""

    name: str  # "x", "y" and "time" replace their synonyms
    coordinates: Array | None = None
    unit: str | None = None
    crs: Crs = None  # of a map axis
    is_spatial: bool = False
    is_longitude: bool = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SourceMetadata:
    """Metadata of a source file. The fields describe all axes of the file, not only those of the grid.

    `axes` has one letter per axis: T for time, C for channels, S for colour samples, and any other for a spatial axis.
    """

    format: str = ""
    header: object = None  # format-specific, for the writer of the same format
    files: tuple[str, ...] = ()  # every file that was read, including sidecar files
    axes: str = ""
    channels: tuple[str, ...] = ()
    dpi: tuple[float, float] | None = None
    is_one_bit: bool = False
    open_chunked: Callable[[tuple[int, ...] | None], CellArray] | None = None  # opens the values as a Dask array
    dimensions: tuple[Dimension, ...] = ()
    frame_axes: tuple[int, ...] = ()  # the file axis of each axis of the frame; by default, the first spatial axes
    has_position: bool = True  # False if the frame is a default that the file does not declare
    result_shape: tuple[int, ...] | None = None  # the shape of a DataArray that was passed in place of a grid
    # Set after axis selection: the index expression that extracts the grid from the file's array, the file axes
    # that a written result retains, and the shape of that result.
    window: tuple[int | slice, ...] = ()
    written_axes: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()
    slice_info: SliceInfo | None = None
    has_named_axes: bool = False  # whether `axes` comes from the file or the user, and is not the default
    calibration: _OptionalMetric = None  # the file's metric
    frame: _OptionalFrame = None  # the file's frame

    @property
    def retained_dimensions(self) -> list[Dimension]:
        """The dimension of each axis of the grid; empty unless the source is an xarray variable."""
        return [dimension for axis, dimension in enumerate(self.dimensions) if isinstance(self.window[axis], slice)]

    @property
    def written_axis_letters(self) -> str:
        """The letters of the axes that a written result retains."""
        return "".join(self.axes[axis] for axis in self.written_axes)
