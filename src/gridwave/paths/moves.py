"""The move set of a grid graph: offsets, lengths, the corner rule and the A* heuristic."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, permutations, product
from typing import Literal, cast, get_args

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import (
    Connectivity,
    Offset,
    Offsets,
    Wrap,
    get_neighbour_offsets,
    is_footprint,
    validate_wrap,
)
from gridwave.core.validation import cache_if_hashable, validate_spacing
lazy from gridwave.paths.line_moves import LineTables, get_line_offsets, get_midpoint_step, tabulate_lines, trace_line

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalLineTables = LineTables | None

Corners = Literal["avoid", "graze", "squeeze"]
MoveMetric = Literal["euclidean", "steps"]

LINE_NEIGHBOUR_COUNTS = (16, 32)  # in 2D
MAX_GRAZE_BOX_CELLS = 64  # the kernel stores a bounding box as one 64-bit mask
MAX_BOX_AXES = {"avoid": 8, "graze": 6, "squeeze": 64}
MAX_AXES_FOR_ALL_PERMUTATIONS = 3  # with more axes, the heuristic uses only the cyclic axis orders
SPACING_RATIO_DIGITS = 12  # rounding to this precision removes the error of a unit conversion


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BoundingBoxes:
    """The cells that the corner rule tests for each move; see kernels/paths/weighted/move_table.py.

    Attributes:
        offsets: The offsets of the moves, followed by those of the other box cells.
        starts: For each move, the start of its range in `offset_indices`; then the end of the last range.
        offset_indices: The cells of each box, except the move's endpoints, as indices into `offsets`.
        adjacency: For "graze", a bit mask per box cell of its face neighbours in that box.
        lines: With 16 or 32 neighbours, the cells that the moves cross.
    """

    offsets: Array
    starts: Array
    offset_indices: Array
    adjacency: Array
    lines: _OptionalLineTables


class Moves:
    """An immutable move set, shared by all graphs with the same options.

    Attributes:
        offsets: The moves in opposite pairs, by descending Euclidean length. With `traces_lines`, they are ordered
            first by the number of cells that they cross.
        traces_lines: Whether there are 16 or 32 neighbours, so that a move pays for each cell that it crosses.
        relative_spacing: `spacing` in units of its smallest entry.
        unit_length: The length of a move by one cell along axis 0.
        is_four_connected, is_eight_connected: Whether the grid is 2D, without wrap, with equal face move lengths
            and that neighbourhood.
        is_octile: Whether it is eight-connected, and diagonals are √2 times as long as face moves.
        is_standard_2d: Whether it is four-connected, or octile without corner cutting.
    """

    def __init__(
        self,
        offsets: Offsets,
        *,
        corners: Corners,
        metric: MoveMetric,
        spacing: tuple[float, ...],
        wrap: tuple[bool, ...],
        traces_lines: bool = False,
    ) -> None:
        self.corners, self.metric, self.spacing, self.wrap = corners, metric, spacing, wrap
        self.ndim, self.traces_lines = len(spacing), traces_lines
        self.relative_spacing = tuple(float(f"{size / min(spacing):.{SPACING_RATIO_DIGITS}g}") for size in spacing)
        forward_offsets = sorted(
            offsets[len(offsets) // 2 :], key=lambda offset: _compute_norm(offset, self.relative_spacing), reverse=True
        )
        if traces_lines:
            forward_offsets.sort(key=lambda offset: len(trace_line(offset)), reverse=True)
        self.offsets = tuple(move for offset in forward_offsets for move in (tuple(-step for step in offset), offset))
        self.unit_length = self._compute_length((1,) + (0,) * (self.ndim - 1))
        is_isotropic_2d = self.ndim == 2 and not any(wrap) and self.unit_length == self._compute_length((0, 1))
        self.is_four_connected = is_isotropic_2d and offsets == get_neighbour_offsets(4, 2)
        self.is_eight_connected = is_isotropic_2d and offsets == get_neighbour_offsets(8, 2)
        self.is_octile = self.is_eight_connected and metric == "euclidean"
        self.is_standard_2d = self.is_four_connected or (self.is_octile and corners == "avoid")

    def _compute_length(self, offset: Offset) -> float:
        return 1.0 if self.metric == "steps" else _compute_norm(offset, self.spacing)

    @cached_property
    def lengths(self) -> Array:
        """The length of each move under `metric`."""
        return np.array([self._compute_length(offset) for offset in self.offsets], float)

    @cached_property
    def length_range(self) -> tuple[float, float]:
        """The minimum and maximum of `lengths`."""
        return min(self.lengths.tolist(), default=0), max(self.lengths.tolist(), default=0)

    @cached_property
    def euclidean_lengths(self) -> Array:
        """The Euclidean length of each move, regardless of `metric`."""
        return np.array([_compute_norm(offset, self.spacing) for offset in self.offsets], float)

    @cached_property
    def reverse_indices(self) -> Array:
        """For each move, the index of the move with the opposite offset."""
        return np.arange(len(self.offsets), dtype=np.intp) ^ 1

    @cached_property
    def tie_break_penalties(self) -> Array:
        """Under metric="steps", each move's rank by Euclidean length, so that ties favour straight paths; else 0."""
        if self.metric != "steps":
            return np.zeros(len(self.offsets), np.intp)
        return np.asarray(np.unique(self.euclidean_lengths, return_inverse=True)[1], np.intp)

    @cached_property
    def bounding_boxes(self) -> BoundingBoxes:
        """The cells that the corner rule tests."""
        index_by_offset = {offset: index for index, offset in enumerate(self.offsets)}
        boxes = [
            [index_by_offset.setdefault(cell, len(index_by_offset)) for cell in self._list_box_cells(offset)[1:-1]]
            for offset in self.offsets
        ]
        lines = tabulate_lines(self.offsets, index_by_offset) if self.traces_lines else None
        return BoundingBoxes(
            offsets=np.array(list(index_by_offset), np.intp).reshape(-1, self.ndim),
            starts=np.array([0, *accumulate(map(len, boxes))], np.intp),
            offset_indices=np.array([index for box in boxes for index in box], np.intp),
            adjacency=self._compute_box_adjacency(),
            lines=lines,
        )

    def _compute_box_adjacency(self) -> Array:
        if self.corners != "graze":
            return np.empty(0, np.uint64)
        masks = []
        for offset in self.offsets:
            cells = np.array(self._list_box_cells(offset))
            is_adjacent = np.abs(cells[:, None] - cells).sum(axis=2) == 1
            masks += (is_adjacent @ (1 << np.arange(len(cells), dtype=np.uint64))).tolist()
        return np.array(masks, np.uint64)

    def _list_box_cells(self, offset: Offset) -> list[Offset]:
        """Return the cells of a move's bounding box, from the origin to `offset`; none without a corner rule.

        With `traces_lines`, it is the box of the step at the line's midpoint.
        """
        if self.corners == "squeeze":
            return []
        start, end = get_midpoint_step(offset) if self.traces_lines else ((0,) * self.ndim, offset)
        ranges = [
            range(first, last + 1) if last >= first else range(first, last - 1, -1)
            for first, last in zip(start, end, strict=True)
        ]
        return list(product(*ranges))

    @cached_property
    def heuristic_weights(self) -> Array:
        """The result of `compute_heuristic_weights` for `lengths`."""
        return self.compute_heuristic_weights(self.lengths)

    def compute_heuristic_weights(self, min_lengths: Array) -> Array:
        """Return rows of weights for the per-axis distances to the goal. Each row is a consistent A* heuristic.

        `min_lengths` has a lower bound on the length of each move. A row assumes one descending order of the
        distances. For example, the octile distance is 1 × the larger + (√2 - 1) × the smaller.
        """
        axes = list(range(self.ndim))
        if self.ndim <= MAX_AXES_FOR_ALL_PERMUTATIONS:
            axis_orders = list(permutations(axes))
        else:
            axis_orders = [tuple(axes[axis:] + axes[:axis]) for axis in axes]
        length_by_extent: dict[Offset, float] = {}
        for offset, length in zip(self.offsets, min_lengths.tolist(), strict=True):
            extent = tuple(map(abs, offset))
            length_by_extent[extent] = min(length, length_by_extent.get(extent, math.inf))
        weights = np.unique([self._compute_weight_row(order, length_by_extent) for order in axis_orders], axis=0)
        # Scale each row so that no move reduces the heuristic by more than its length.
        axis_distances = np.abs(np.reshape(self.offsets, (-1, self.ndim)))
        max_ratios = (axis_distances @ weights.T / min_lengths[:, None]).max(axis=0, initial=0)
        return np.asarray(weights[max_ratios > 0] / max_ratios[max_ratios > 0, None])

    def _compute_weight_row(self, axis_order: tuple[int, ...], length_by_extent: dict[Offset, float]) -> list[float]:
        """Return the length that each axis adds to a diagonal move along the axes before it in `axis_order`."""
        weights, diagonal = [0.0] * self.ndim, [0] * self.ndim
        for axis in axis_order:
            diagonal[axis] = 1
            if tuple(diagonal) in length_by_extent:
                weights[axis] = max(length_by_extent[tuple(diagonal)] - sum(weights), 0)
            else:
                face_offset = tuple(int(other == axis) for other in range(self.ndim))
                weights[axis] = length_by_extent.get(face_offset, self._compute_length(face_offset))
        return weights

    @cached_property
    def reachability_moves(self) -> Moves:
        """A subset with the same connected components: under a corner rule, face moves can replace any other."""
        offsets = get_neighbour_offsets(None, self.ndim)
        if self.corners == "squeeze" and self.traces_lines:
            offsets = get_neighbour_offsets(8, 2)
        elif self.corners == "squeeze" or not set(offsets) <= set(self.offsets):
            return self
        return Moves(offsets, corners=self.corners, metric=self.metric, spacing=self.spacing, wrap=self.wrap)

    @cached_property
    def normalized_moves(self) -> Moves:
        """The same moves in the same order, with `relative_spacing` as their spacing."""
        offsets = tuple(sorted(self.offsets))
        return _get_shared_moves(
            offsets,
            corners=self.corners,
            metric=self.metric,
            spacing=self.relative_spacing,
            wrap=self.wrap,
            traces_lines=self.traces_lines,
        )


_get_shared_moves = lru_cache(64)(Moves)


@cache_if_hashable
def get_moves(
    ndim: int,
    connectivity: Connectivity,
    corners: Corners | None,
    metric: MoveMetric,
    spacing: ArrayLike | None,
    wrap: Wrap,
) -> Moves:
    """Validate the movement options of `Maze`, and return their move set."""
    traces_lines = ndim == 2 and not is_footprint(connectivity) and connectivity in LINE_NEIGHBOUR_COUNTS
    if ndim == 2 and isinstance(connectivity, int) and connectivity not in (4, 8, *LINE_NEIGHBOUR_COUNTS):
        raise GridError(
            f"`connectivity` is the number of neighbours: 4, 8, 16 or 32 for paths on a 2D grid, not {connectivity!r}.",
            parameter="connectivity",
        )
    offsets = get_line_offsets(cast(int, connectivity)) if traces_lines else get_neighbour_offsets(connectivity, ndim)
    if corners is None:
        corners = "squeeze" if is_footprint(connectivity) else "avoid"
    _validate_choice(corners, "corners", get_args(Corners))
    _validate_choice(metric, "metric", get_args(MoveMetric))
    _validate_box_sizes(offsets, corners)
    return _get_shared_moves(
        offsets,
        corners=corners,
        metric=metric,
        spacing=validate_spacing(spacing, ndim),
        wrap=validate_wrap(wrap, ndim),
        traces_lines=traces_lines,
    )


def _compute_norm(offset: Offset, spacing: tuple[float, ...]) -> float:
    return math.hypot(*(step * size for step, size in zip(offset, spacing, strict=True)))


def _validate_choice(value: object, parameter: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise GridError(
            f"`{parameter}` must be one of {', '.join(map(repr, choices))}, not {value!r}.", parameter=parameter
        )


def _validate_box_sizes(offsets: Offsets, corners: Corners) -> None:
    """Raise if a move's bounding box is too large for the corner rule."""
    axis_count = max((np.count_nonzero(offset) for offset in offsets), default=0)
    if axis_count > MAX_BOX_AXES[corners]:
        raise GridError(
            f'`corners="{corners}"` supports moves along up to {MAX_BOX_AXES[corners]} axes, and `connectivity` has '
            f'one along {axis_count}. Pass `corners="squeeze"`.',
            parameter="corners",
        )
    if corners == "graze":
        box_size = max((math.prod(abs(step) + 1 for step in offset) for offset in offsets), default=0)
        if box_size > MAX_GRAZE_BOX_CELLS:
            raise GridError(
                f'`corners="graze"` supports moves whose bounding box has up to {MAX_GRAZE_BOX_CELLS} cells, and '
                f'`connectivity` has one of {box_size}. Pass `corners="avoid"` or `corners="squeeze"`.',
                parameter="corners",
            )
