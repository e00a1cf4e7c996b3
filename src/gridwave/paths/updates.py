"""Edits the walls and the cell costs of a graph in place, in time proportional to the edit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gridwave.core.arrays import Array, ravel_coordinates, to_bool_mask
from gridwave.core.errors import GridError
from gridwave.core.validation import format_point
from gridwave.paths.graph import CellCosts, GraphInputs, GridGraph
from gridwave.paths.graph_builder import RADIUS_TOLERANCE, validate_limits
from gridwave.paths.planner import Planner
lazy from gridwave.core.distance_transform import compute_distance_transform

TILE_CELL_COUNT = 2**12  # the edited cells of one tile share a distance transform


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class CellEdit:
    """New values for at least one cell. `indices` is strictly ascending, and None leaves an input unchanged."""

    indices: Array
    is_open: Array | None
    cost: Array | None


def apply_edit(planner: Planner, edit: CellEdit) -> None:
    """Edit the graph of `planner`, which no query may be using. An invalid edit raises before any change."""
    graph = planner.graph
    if edit.cost is not None and not _can_store_costs(graph, edit.cost):
        graph = _convert_to_float64_costs(graph)
    inputs = graph.inputs
    assert inputs is not None
    _reject_opening_missing_cells(inputs, edit)
    indices, is_passable = _compute_affected_cells(graph, inputs, edit)
    if graph.cell_costs is not None and inputs.cost is not None:
        costs = np.abs(_read_edited_values(inputs.cost, indices, edit.indices, edit.cost))  # converts -0.0 to 0.0
        graph = _extend_cost_range(graph, graph.cell_costs, costs[is_passable])

    toggled_indices = indices[to_bool_mask(graph.passable_mask.take(indices)) != is_passable]
    if edit.is_open is not None:
        inputs.open_mask.put(edit.indices, edit.is_open)
    graph.passable_mask.put(indices, is_passable)
    if graph.cell_costs is not None and inputs.cost is not None:
        if edit.cost is not None:
            inputs.cost.put(edit.indices, edit.cost.astype(inputs.cost.dtype))
        values = graph.cell_costs.values
        values.put(indices, np.where(is_passable, costs, np.inf if values.dtype.kind == "f" else 0))
    planner.refresh(graph, toggled_indices)


def _can_store_costs(graph: GridGraph, costs: Array) -> bool:
    """Return whether the graph's cost array can represent `costs` exactly."""
    if graph.cell_costs is None:
        return False
    dtype = graph.cell_costs.values.dtype
    with np.errstate(all="ignore"):
        is_exact = np.array_equal(costs.astype(dtype), costs, equal_nan=True)
    return is_exact and (dtype.kind == "f" or bool(costs.all()))  # the byte 0 is a wall


def _convert_to_float64_costs(graph: GridGraph) -> GridGraph:
    """Return an equivalent graph with new float64 cost arrays, in linear time."""
    inputs, passable_mask = graph.inputs, to_bool_mask(graph.passable_mask)
    assert inputs is not None
    cost = np.ones(passable_mask.shape) if inputs.cost is None else inputs.cost.astype(float)
    min_cost, max_cost = graph.get_cell_cost_range()
    cell_costs = CellCosts(
        values=np.where(passable_mask, np.abs(cost), np.inf),
        min_cost=min_cost,
        max_cost=max_cost,
        is_averaged=inputs.averages_costs,
    )
    return replace(graph, passable_mask=passable_mask, cell_costs=cell_costs, inputs=replace(inputs, cost=cost))


def _extend_cost_range(graph: GridGraph, cell_costs: CellCosts, costs: Array) -> GridGraph:
    """Return `graph` itself if its cost range includes `costs`, and otherwise a copy that shares its arrays."""
    min_cost = min(cell_costs.min_cost, float(costs.astype(float).min(initial=np.inf)))
    max_cost = max(cell_costs.max_cost, float(costs.max(initial=0)))
    if (min_cost, max_cost) != (cell_costs.min_cost, cell_costs.max_cost):
        graph = replace(graph, cell_costs=replace(cell_costs, min_cost=min_cost, max_cost=max_cost))
    validate_limits(graph)
    return graph


def _reject_opening_missing_cells(inputs: GraphInputs, edit: CellEdit) -> None:
    if edit.is_open is None:
        return
    indices = edit.indices[edit.is_open]
    if inputs.missing_mask is not None and (is_missing := inputs.missing_mask.take(indices)).any():
        point = format_point(np.unravel_index(indices[is_missing.argmax()], inputs.open_mask.shape))
        raise GridError(
            f"the cell {point} is missing from `open_cells` or `height`, or is outside the CRS, so it cannot be "
            "opened. Fill it in the input, and build a new Maze.",
            parameter="is_open",
        )
    if inputs.cost is not None:
        is_missing = np.isnan(_read_edited_values(inputs.cost, indices, edit.indices, edit.cost))
        if is_missing.any():
            point = format_point(np.unravel_index(indices[is_missing.argmax()], inputs.open_mask.shape))
            raise GridError(
                f"the cost of the cell {point} is missing, so it cannot be opened. Also pass a finite `cost`.",
                parameter="is_open",
            )


def _read_edited_values(array: Array, indices: Array, edited_indices: Array, edited_values: Array | None) -> Array:
    """Return the values that `array` will have at `indices` after the edit."""
    values: Array = array.take(indices)
    if edited_values is not None:
        positions = np.minimum(edited_indices.searchsorted(indices), len(edited_indices) - 1)
        is_edited = edited_indices[positions] == indices
        values[is_edited] = edited_values[positions[is_edited]]
    return values


def _test_open(inputs: GraphInputs, indices: Array, edit: CellEdit) -> Array:
    """Return whether each cell is open after the edit, before `radius` is applied."""
    is_open = to_bool_mask(_read_edited_values(inputs.open_mask, indices, edit.indices, edit.is_open))
    if inputs.cost is not None:
        is_open &= np.isfinite(_read_edited_values(inputs.cost, indices, edit.indices, edit.cost))
    if inputs.missing_mask is not None:
        is_open &= ~inputs.missing_mask.take(indices)
    return is_open


def _compute_affected_cells(graph: GridGraph, inputs: GraphInputs, edit: CellEdit) -> tuple[Array, Array]:
    """Return the cells that the edit can change, possibly with repeats, and whether each is then passable."""
    if not inputs.radius:
        return edit.indices, _test_open(inputs, edit.indices, edit)
    shape, spacing = graph.passable_mask.shape, graph.get_planar_spacing()
    limit = inputs.radius * (1 + RADIUS_TOLERANCE)
    reaches = [int(min(limit / size, length)) for size, length in zip(spacing, shape, strict=True)]
    affected_indices, is_passable = [], []
    for points in _group_by_tile(edit.indices, shape, reaches):
        bounds = zip(points.min(axis=0).tolist(), points.max(axis=0).tolist(), strict=True)
        windows = [
            _compute_axis_window(first, last, reach, length, is_periodic=is_periodic)
            for (first, last), reach, length, is_periodic in zip(bounds, reaches, shape, graph.moves.wrap, strict=True)
        ]
        coordinates, affected_slices, wrap = zip(*windows, strict=True)
        indices = ravel_coordinates(np.ix_(*coordinates), shape)
        is_open = _test_open(inputs, indices.ravel(), edit).reshape(indices.shape)
        distances = compute_distance_transform(is_open, spacing, wrap, limit, np.dtype(float), 1)
        affected_indices.append(indices[affected_slices].ravel())
        is_passable.append((distances[affected_slices] == np.inf).ravel())
    return np.concatenate(affected_indices), np.concatenate(is_passable)


def _group_by_tile(indices: Array, shape: tuple[int, ...], reaches: list[int]) -> list[Array]:
    """Return the points of each tile; or one group, if the windows around the tiles would exceed the grid."""
    points = np.stack(np.unravel_index(indices, shape), axis=1)
    tile_side = round(TILE_CELL_COUNT ** (1 / len(shape)))
    tiles = ravel_coordinates(tuple(points.T // tile_side), shape)
    order = tiles.argsort()
    group_starts = np.flatnonzero(np.diff(tiles[order])) + 1
    window_size = math.prod(min(tile_side + 4 * reach, length) for reach, length in zip(reaches, shape, strict=True))
    if len(group_starts) * window_size > math.prod(shape):
        return [points]
    return np.split(points[order], group_starts)


def _compute_axis_window(
    first: int, last: int, reach: int, axis_length: int, *, is_periodic: bool
) -> tuple[Array, slice, bool]:
    """Return the coordinates within `2 * reach` of a range, the slice within `reach`, and whether the window wraps."""
    start, stop = first - 2 * reach, last + 2 * reach + 1
    if not is_periodic:
        start, stop = max(start, 0), min(stop, axis_length)
    elif stop - start >= axis_length:
        return np.arange(axis_length), slice(None), True
    return np.arange(start, stop) % axis_length, slice(max(first - reach - start, 0), last + reach + 1 - start), False
