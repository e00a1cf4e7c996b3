"""Path: the result of a shortest-path query."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from gridwave.core.frame import Frame
lazy from gridwave.core.metric import Metric

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalFrame = Frame | None
type _OptionalMetric = Metric | None

# A pickled Frame, by field name. The values have mixed types, and a CRS from release 0.2.0 is a rasterio object.
type FrameState = dict[str, Any]


class PathGeometry(NamedTuple):
    """The properties of a grid that a path needs to measure and locate itself.

    Attributes:
        periods: The length of each axis that wraps, and 0 for the others; or 0 for all axes.
        spacing: The cell size, or None under metric="steps".
        frame: The transform to map coordinates, if the grid has one.
        metric: The grid's metric, if it replaces `spacing`.
    """

    periods: tuple[int, ...] | int
    spacing: tuple[float, ...] | float | None
    frame: _OptionalFrame
    metric: _OptionalMetric = None


class Path:
    """A path on a grid: the result of `shortest_path`.

    Parameters
    ----------
    cells : (steps + 1, ndim) array_like of int
        Every cell of the path, including both endpoints. A smoothed path has only its vertices.
    length : float
        The sum of the costs of the moves.
    reached : bool, optional
        False if ``closest=True`` ended the path before the goal.

    Attributes
    ----------
    cells : (steps + 1, ndim) ndarray of int
    length : float
    reached : bool

    Examples
    --------
    >>> path = gw.shortest_path([[1, 1], [0, 1]], (0, 0), (1, 1), cost=[[1, 5], [1, 1]])
    >>> path.length, path.travelled, path.steps, path.moves
    (6.0, 2.0, 2, 'RD')
    """

    __module__ = "gridwave"  # pickles refer to the public name
    _geometry = PathGeometry(periods=0, spacing=1.0, frame=None)
    _heights: NDArray[np.float64] | None = None
    _is_link: NDArray[np.bool_] | None = None  # per step; None if no step follows a link

    def __init__(self, cells: ArrayLike, length: float, reached: bool = True) -> None:
        self.cells: NDArray[np.int64] = np.asarray(cells)
        self.length, self.reached = length, reached

    @property
    def steps(self) -> int:
        """The number of moves and links."""
        return len(self.cells) - 1

    @property
    def moves(self) -> str | None:
        """One letter per move, as in "RRDL"; None unless the grid is 2D and each step moves up, down, left or right."""
        offsets = self._compute_offsets()
        if self._is_link is not None or offsets.shape[1] != 2 or (np.abs(offsets).sum(axis=1) != 1).any():
            return None
        letter_indices = 2 + 2 * offsets[:, 0] + offsets[:, 1]
        return np.frombuffer(b"UL?RD", np.uint8)[letter_indices].tobytes().decode()

    @property
    def travelled(self) -> float:
        """The geometric length, without `cost`, `effort`, `turn_cost` or `links`; with `height`, along the surface."""
        spacing, metric = self._geometry.spacing, self._geometry.metric
        is_move = np.ones(self.steps, bool) if self._is_link is None else ~self._is_link
        if spacing is None:
            return float(is_move.sum())
        offsets = self._compute_offsets()
        if metric is None:
            squared_runs = np.square(offsets * spacing).sum(axis=1)
        else:
            squared_runs = np.square(metric.compute_segment_lengths(self.cells[:-1], self.cells[:-1] + offsets))
        rises = 0 if self._heights is None else np.diff(self._heights)
        return float(np.sqrt(squared_runs + np.square(rises))[is_move].sum())

    @property
    def waypoints(self) -> NDArray[np.float64] | None:
        """The cell centres in map coordinates; None if the grid has no frame."""
        frame = self._geometry.frame
        return None if frame is None else frame.to_map(self.cells)

    def _compute_offsets(self) -> NDArray[np.int64]:
        """Return the offset of each move. On an axis that wraps, it is the shorter of the two directions."""
        offsets, periods = np.diff(self.cells, axis=0), np.array(self._geometry.periods)
        return np.where(2 * np.abs(offsets) > periods, offsets - np.sign(offsets) * periods, offsets)

    def __getstate__(self) -> dict[str, object]:
        """Return plain data, so that a pickle names no private class. The keys and their layout are a stored format."""
        geometry = self._geometry
        return vars(self) | {
            "_geometry": (geometry.periods, geometry.spacing, serialize_frame(geometry.frame)),
            "_grid_metric": None if geometry.metric is None else geometry.metric.to_state(),
        }

    def __setstate__(self, state: dict[str, Any] | tuple[None, dict[str, Any]]) -> None:
        if isinstance(state, tuple):  # release 0.1.2 stored the attributes as slots
            state = state[1]
        vars(self).update(state)
        self.cells = np.asarray(self.cells)
        metric_state = vars(self).pop("_grid_metric", None)
        if "_geometry" in state:
            periods, spacing, frame_state = state["_geometry"]
            self._geometry = PathGeometry(
                periods=periods,
                spacing=spacing,
                frame=deserialize_frame(frame_state),
                metric=None if metric_state is None else Metric.from_state(metric_state),
            )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Path):
            return NotImplemented
        return self.length == other.length and self.reached == other.reached and np.array_equal(self.cells, other.cells)

    def __repr__(self) -> str:
        start, end = tuple(self.cells[0].tolist()), tuple(self.cells[-1].tolist())
        return f"Path({start} to {end}, steps={self.steps}, length={self.length:.10g}, reached={self.reached})"


def serialize_frame(frame: Frame | None) -> FrameState | None:
    """Return the fields of `frame` as plain data. The CRS becomes text, so loading does not need rasterio."""
    if frame is None:
        return None
    return asdict(replace(frame, crs=None if frame.crs is None else str(frame.crs)))


def deserialize_frame(state: FrameState | None) -> Frame | None:
    """Return the frame whose fields a pickle stores."""
    return None if state is None else Frame(**state)
