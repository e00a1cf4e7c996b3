"""Converts the arguments of Maze and its queries to arrays, cell indices and typed options."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input
from gridwave.api.paths.geometry import MazeGeometry, get_height_scale, get_metres_per_unit
from gridwave.core.arrays import Array, to_array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Offset
from gridwave.core.raster import Raster
from gridwave.core.validation import format_point, validate_non_negative
from gridwave.paths.graph import MAX_DISTANCE, GridGraph
from gridwave.paths.moves import Moves
from gridwave.selection.axis_mapping import AxisMapping, Cells, GridLike
lazy from gridwave.paths.links import Links
lazy from gridwave.paths.slopes import Effort, SlopeOptions
lazy from gridwave.paths.updates import CellEdit
lazy from gridwave.selection.fixed_rules import resolve_passable_values

type CostAt = Literal["entry", "both"]
type Direction = Sequence[int] | str
# Each key is a Direction. Mapping is invariant in its key type, so naming it would reject a dict[str, ...].
type AllowedMoves = Mapping[Any, GridLike]
type LinkCosts = Mapping[Any, float]  # each key is a (start, goal) pair of points

_OFFSET_BY_LETTER = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}

# How messages refer to one cell of each parameter.
_CELL_DESCRIPTIONS = {
    "start": "the start",
    "starts": "the start",
    "goal": "the goal",
    "goals": "the goal",
    "sources": "the source",
    "points": "the point",
    "cells": "the cell",
    "a": "the point `a`",
    "b": "the point `b`",
}


def resolve_open_cells(open_cells: GridLike | None, layer: GridLike | None) -> Array:
    """Return an array that is nonzero on passable cells. Without `open_cells`, all cells of `layer` are passable."""
    if isinstance(open_cells, Raster):
        return to_array(resolve_passable_values(open_cells), "the maze")
    if open_cells is not None:
        return to_array(open_cells, "the maze")
    if layer is None:
        raise GridError("a maze needs `open_cells`, `cost` or `height`.", parameter="open_cells")
    shape = layer.shape if isinstance(layer, Raster) else to_array(layer, "cost or height").shape
    return np.broadcast_to(True, shape)


def resolve_slope_options(
    axis_mapping: AxisMapping, geometry: MazeGeometry, height: GridLike | None, effort: Effort, max_climb: float | None
) -> SlopeOptions | None:
    """Validate `height`, `effort` and `max_climb`. Return None without `height`."""
    if height is None:
        if effort is not None or max_climb is not None:
            raise GridError("`effort` and `max_climb` apply to slopes, so they need `height`.", parameter="height")
        return None
    is_hiking = isinstance(effort, str) and effort == "hiking"
    return SlopeOptions(
        heights=axis_mapping.resolve_layer(height, "height"),
        effort=effort,
        max_climb=None if max_climb is None else validate_non_negative(max_climb, "max_climb"),
        metres_per_unit=get_metres_per_unit(geometry) if is_hiking else 1,
        height_scale=get_height_scale(geometry, height, is_hiking=is_hiking),
    )


def resolve_allowed_masks(axis_mapping: AxisMapping, moves: Moves, allowed: AllowedMoves) -> dict[Offset, Array]:
    """Return `allowed` with offsets as keys and bool masks as values."""
    masks = {}
    for direction, mask in allowed.items():
        offset = resolve_direction(axis_mapping, moves, direction, "allowed")
        masks[offset] = axis_mapping.resolve_mask(convert_input(mask), "allowed")
    return masks


def resolve_cost_averaging(
    moves: Moves, cost_at: CostAt | None, slope: SlopeOptions | None, allowed: AllowedMoves | None
) -> bool:
    """Return whether a move pays for both its endpoints. Reject the options that 16 and 32 neighbours exclude."""
    if cost_at not in (None, "entry", "both"):
        raise GridError(f"`cost_at` must be 'entry' or 'both', not {cost_at!r}.", parameter="cost_at")
    if not moves.traces_lines:
        return cost_at == "both"
    for parameter, option, is_used in (
        ("cost_at", 'cost_at="entry"', cost_at == "entry"),
        ("height", "height", slope is not None),
        ("allowed", "allowed", bool(allowed)),
        ("metric", 'metric="steps"', moves.metric == "steps"),
    ):
        if is_used:
            raise GridError(
                f"with {len(moves.offsets)} neighbours, a move costs its length in each cell that it crosses, so "
                f"`{option}` does not apply. Omit it, or pass `connectivity=8`.",
                parameter=parameter,
            )
    return True


def resolve_links(axis_mapping: AxisMapping, links: LinkCosts) -> Links | None:
    """Validate `links`. Return None if none has a finite cost."""
    if not isinstance(links, Mapping):
        raise GridError(f"`links` must be a mapping {{(start, goal): cost}}, not {links!r:.60}.", parameter="links")
    endpoints, costs = [], []
    for key, value in links.items():
        if not isinstance(key, tuple) or len(key) != 2:
            raise GridError(f"each key of `links` must be a pair (start, goal), not {key!r:.60}.", parameter="links")
        try:
            start_index = axis_mapping.resolve_point(key[0], "the start")
            goal_index = axis_mapping.resolve_point(key[1], "the goal")
            cost = validate_non_negative(value, "the cost")
        except GridError as error:
            raise GridError(f"in the entry {key!r:.60} of `links`, {error}", parameter="links") from None
        if start_index == goal_index:
            raise GridError(f"the entry {key!r:.60} of `links` joins a cell to itself. Remove it.", parameter="links")
        if cost < math.inf:
            endpoints.append((start_index, goal_index))
            costs.append(cost)
    if not costs:
        return None
    start_indices, goal_indices = np.array(endpoints, np.int64).T
    return Links(
        shape=axis_mapping.shape, start_indices=start_indices, goal_indices=goal_indices, costs=np.array(costs, float)
    )


def resolve_direction(axis_mapping: AxisMapping, moves: Moves, direction: Direction, parameter: str) -> Offset:
    """Return the move that an offset names, or in 2D one of the letters U, D, L and R."""
    components: Sequence[int] | None
    if isinstance(direction, str):
        components = _OFFSET_BY_LETTER.get(direction.upper())
    else:
        components = axis_mapping.resolve_per_axis(direction)
    offset = tuple(np.ravel(np.array(components, object)).tolist())
    if offset not in moves.offsets:
        example = f", such as {moves.offsets[-1]}" if moves.offsets else ""
        raise GridError(f"`{parameter}` {direction!r} is not one of the maze's moves{example}.", parameter=parameter)
    return offset


def broadcast_pairs(start_indices: Array, goal_indices: Array) -> tuple[Array, Array]:
    """Return contiguous arrays of equal length, repeating a single start or a single goal."""
    start_count, goal_count = len(start_indices), len(goal_indices)
    if start_count != goal_count and 1 not in (start_count, goal_count):
        raise GridError(f"there are {start_count} starts and {goal_count} goals. Pass equal counts, or one of either.")
    start_indices, goal_indices = np.broadcast_arrays(start_indices, goal_indices)
    return np.ascontiguousarray(start_indices), np.ascontiguousarray(goal_indices)


def is_single_point(points: ArrayLike, ndim: int) -> bool:
    """Return whether `points` is one point rather than a batch. In 1D, that is a scalar or a tuple."""
    if ndim == 1 and not isinstance(points, tuple):
        return np.ndim(points) == 0
    return np.ndim(points) == 1


class CellResolver:
    """Converts the points and masks of a query to row-major indices, and checks them against the walls."""

    def __init__(self, axis_mapping: AxisMapping, graph: GridGraph, radius: float) -> None:
        self.axis_mapping, self.radius, self._passable_mask = axis_mapping, radius, graph.passable_mask

    def resolve_cells(self, cells: Cells, parameter: str) -> Array:
        """Return the indices of `cells`, which may include walls."""
        return self.axis_mapping.resolve_cells(convert_input(cells), _CELL_DESCRIPTIONS[parameter])[0]

    def resolve_endpoints(self, cells: Cells, parameter: str) -> tuple[Array, Array]:
        """Return the indices of `cells`, which must not be empty, and the subset that is passable."""
        indices = self.resolve_cells(cells, parameter)
        if not len(indices):
            raise GridError(f"{_CELL_DESCRIPTIONS[parameter]} holds no cell. Pass at least one.", parameter=parameter)
        return indices, indices[self._test_passable(indices)]

    def resolve_passable_cells(self, cells: Cells, parameter: str) -> Array:
        """Return the indices of `cells`, which must all be passable."""
        indices = self.resolve_cells(cells, parameter)
        is_passable = self._test_passable(indices)
        if not is_passable.all():
            raise self.create_wall_error(indices[is_passable.argmin()], parameter)
        return indices

    def resolve_sources(self, cells: Cells, parameter: str, initial: GridLike | None) -> tuple[Array, Array | None]:
        """Return the indices and the initial distances of the sources. Only a mask may also cover walls."""
        indices, is_mask = self.axis_mapping.resolve_cells(convert_input(cells), _CELL_DESCRIPTIONS[parameter])
        is_passable = self._test_passable(indices)
        if not is_passable.all() and not (is_mask and is_passable.any()):
            raise self.create_wall_error(indices[is_passable.argmin()], parameter)
        if initial is None:
            return indices[is_passable], None
        initial_distances = self._resolve_cell_values(initial, indices, "initial")[is_passable]
        if not (np.abs(initial_distances) < MAX_DISTANCE).all():
            raise GridError(
                f"`initial` must be finite at each source, with a magnitude below {MAX_DISTANCE:g}.",
                parameter="initial",
            )
        return indices[is_passable], initial_distances

    def resolve_edit(self, cells: Cells, is_open: GridLike | None, cost: GridLike | None) -> CellEdit | None:
        """Validate the arguments of `update_cells`. Return None if `cells` is empty."""
        if is_open is None and cost is None:
            raise GridError("the edit has no new values. Pass `is_open`, `cost` or both.", parameter="is_open")
        indices = self.resolve_cells(cells, "cells")
        if not len(indices):
            return None
        unique_indices, reversed_positions = np.unique(indices[::-1], return_index=True)
        last_positions = len(indices) - 1 - reversed_positions
        open_values = cost_values = None
        if is_open is not None:
            open_values = self._resolve_cell_values(is_open, indices, "is_open")
            if not (is_valid := (open_values >= 0) & (open_values < np.inf)).all():
                raise GridError(
                    f"`is_open` must be True or False, not {open_values[is_valid.argmin()]:g}.", parameter="is_open"
                )
            open_values = open_values[last_positions] != 0
        if cost is not None:
            cost_values = self._resolve_cell_values(cost, indices, "cost")
            if (is_negative := cost_values < 0).any():
                raise GridError(
                    f"`cost` must be non-negative, not {cost_values[is_negative.argmax()]:g}. Use inf for a wall.",
                    parameter="cost",
                )
            cost_values = cost_values[last_positions]
        return CellEdit(indices=unique_indices, is_open=open_values, cost=cost_values)

    def _resolve_cell_values(self, values: GridLike, indices: Array, parameter: str) -> Array:
        """Return one float per index, NaN if missing, from a scalar, one value per index or a whole grid."""
        values = convert_input(values)
        if not isinstance(values, Raster):
            values = to_array(np.atleast_1d(values), parameter)
        shape = np.shape(values)
        if shape not in ((1,), indices.shape):
            if len(shape) == 1 and len(self.axis_mapping.shape) > 1:
                raise GridError(
                    f"`{parameter}` has {shape[0]} values for {len(indices)} cells. Pass one value, one per "
                    "cell, or an array of the grid's shape.",
                    parameter=parameter,
                )
            values = self.axis_mapping.resolve_layer(values, parameter).take(indices)
        return np.broadcast_to(np.ma.filled(np.ma.asarray(values, float), np.nan), indices.shape)

    def create_wall_error(self, index: int, parameter: str) -> GridError:
        """Return the error for a cell that must be passable and is not."""
        point = format_point(np.unravel_index(index, self._passable_mask.shape))
        radius_clause = f", or within the radius {self.radius:g} of one" if self.radius else ""
        return GridError(
            f"{_CELL_DESCRIPTIONS[parameter]} {point} is on a wall{radius_clause}; choose an open cell.",
            parameter=parameter,
        )

    def _test_passable(self, indices: Array) -> Array:
        return np.asarray(self._passable_mask.take(indices).view(np.uint8) != 0)
