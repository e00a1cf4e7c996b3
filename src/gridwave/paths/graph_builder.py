"""Builds a GridGraph from arrays and typed options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gridwave.core.arrays import Array, format_shape, get_native_dtype, get_type_code, is_masked, to_bool_mask
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Offset
from gridwave.core.threads import map_strips
from gridwave.core.validation import format_point
from gridwave.kernels.paths import scan_costs
from gridwave.paths.graph import MAX_DISTANCE, CellCosts, GraphInputs, GridGraph
from gridwave.paths.moves import Moves
lazy from gridwave.core.distance_transform import compute_distance_transform
lazy from gridwave.core.metric import Metric
lazy from gridwave.paths.links import Links
lazy from gridwave.paths.move_lengths import tabulate_move_lengths
lazy from gridwave.paths.slopes import SlopeOptions, compute_edge_costs, convert_heights, scan_heights

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None
type _OptionalSlopeOptions = SlopeOptions | None
type _OptionalLinks = Links | None

MAX_STATE_COUNT = 2**31 - 1
MAX_AXIS_LENGTH = 2**29
MAX_BYTE_COST = 255
RADIUS_TOLERANCE = 1e-9  # relative; 3 × 0.05 exceeds 0.15 in floating point


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class GraphOptions:
    """The costs and restrictions of a graph. Every array has the grid's shape.

    Attributes:
        grid_metric: The metric, unless the spacing of the moves describes it. If present, that spacing must be 1.
        invalid_mask: The cells outside the domain of the CRS, which are walls. It only has to broadcast.
        cost: A factor for each cell. Missing and infinite values are walls.
        averages_costs: Whether a move uses the mean `cost` of its two cells, rather than that of the cell entered.
        slope: The elevations, and how they determine the cost of a move.
        radius: The distance by which walls are inflated.
        allowed_masks: For some moves, a bool mask of the only cells that they may leave.
        turn_cost: The cost of a change of direction.
        links: Extra directed edges.
    """

    grid_metric: _OptionalMetric = None
    invalid_mask: Array | None = None
    cost: Array | None = None
    averages_costs: bool = False
    slope: _OptionalSlopeOptions = None
    radius: float = 0
    allowed_masks: Mapping[Offset, Array] | None = None
    turn_cost: float = 0
    links: _OptionalLinks = None


DEFAULT_GRAPH_OPTIONS = GraphOptions()


def build_graph(values: Array, moves: Moves, options: GraphOptions, *, copy: bool, workers: int | None) -> GridGraph:
    """Build the graph on the nonzero cells of `values`.

    Unless `copy` is set, the graph is for a few queries, may share memory with the inputs, and cannot be edited.
    """
    passable_mask = open_mask = _to_passable_mask(values, copy=copy)
    metric, height_range = options.grid_metric, 0.0
    cell_costs, move_lengths, slope, missing_mask = None, None, None, None
    if options.slope is not None:
        slope = convert_heights(options.slope, copy=copy)
        height_range, missing_mask = scan_heights(slope.heights)
    if options.cost is not None:
        adds_walls = missing_mask is not None or options.invalid_mask is not None or options.radius > 0
        passable_mask, cell_costs = _merge_cell_costs(
            passable_mask, options.cost, is_averaged=options.averages_costs, copy=copy or adds_walls, workers=workers
        )
    for wall_mask in (missing_mask, options.invalid_mask):
        if wall_mask is not None:
            passable_mask = _add_walls(passable_mask, cell_costs, np.broadcast_to(wall_mask, values.shape))
    if metric is not None and moves.offsets and values.size and (moves.metric == "euclidean" or slope is not None):
        move_lengths = tabulate_move_lengths(metric, moves)
    inputs = _create_inputs(values, open_mask, options, cell_costs, missing_mask) if copy else None
    graph = GridGraph(
        passable_mask=passable_mask,
        moves=moves,
        grid_metric=metric,
        move_lengths=move_lengths,
        cell_costs=cell_costs,
        edge_costs=None,
        blocked_moves=_pack_blocked_moves(options.allowed_masks, moves, values.size) if options.allowed_masks else None,
        turn_cost=options.turn_cost,
        links=options.links,
        inputs=inputs,
    )
    if options.radius:
        inflated_walls = _inflate_walls(graph, options.radius, workers)
        graph = replace(graph, passable_mask=_add_walls(passable_mask, cell_costs, inflated_walls))
    if slope is not None:
        validate_limits(graph)  # before the edge costs are allocated
        edge_costs = compute_edge_costs(graph, slope, height_range=height_range, is_reused=copy, workers=workers)
        graph = replace(graph, edge_costs=edge_costs)
    if not graph.is_uniform_cost:
        validate_limits(graph)
    return graph


def _create_inputs(
    values: Array, open_mask: Array, options: GraphOptions, cell_costs: CellCosts | None, missing_heights: Array | None
) -> GraphInputs:
    """Return the inputs that an edit needs. `open_mask` is a private copy, and `values` is its source."""
    missing_masks = [mask for mask in (missing_heights, options.invalid_mask) if mask is not None]
    if is_masked(values):
        missing_masks.append(np.ma.getmaskarray(values))
    if values.dtype.kind == "f":
        missing_masks.append(np.isnan(np.asarray(values)))
    missing_mask = cost = None
    if missing_masks:
        missing_mask = np.zeros(values.shape, bool)
        for mask in missing_masks:
            missing_mask |= mask
    if options.cost is not None and cell_costs is not None:
        cost = np.array(options.cost, cell_costs.values.dtype, order="C")
        if is_masked(options.cost):
            cost[np.ma.getmaskarray(options.cost)] = np.nan
    return GraphInputs(
        open_mask=open_mask.copy() if options.radius else open_mask,
        cost=cost,
        missing_mask=missing_mask,
        radius=options.radius,
        averages_costs=options.averages_costs,
    )


def unpack_allowed_masks(graph: GridGraph) -> dict[Offset, Array] | None:
    """Return for each move the mask of the cells that it may leave, or None if no move is restricted."""
    if graph.blocked_moves is None:
        return None
    masks = {}
    for move_index, offset in enumerate(graph.moves.offsets):
        byte, bit = divmod(move_index, 8)
        masks[offset] = ((graph.blocked_moves[:, byte] & (1 << bit)) == 0).reshape(graph.passable_mask.shape)
    return masks


def _pack_blocked_moves(allowed_masks: Mapping[Offset, Array], moves: Moves, cell_count: int) -> Array:
    blocked_moves = np.zeros((cell_count, (len(moves.offsets) + 7) // 8), np.uint8)
    for offset, mask in allowed_masks.items():
        byte, bit = divmod(moves.offsets.index(offset), 8)
        blocked_moves[:, byte] |= (~mask).ravel().view(np.uint8) * np.uint8(1 << bit)
    return blocked_moves


def _to_passable_mask(values: Array, *, copy: bool) -> Array:
    """Return a C-contiguous array with one byte per cell, which is 0 where `values` is 0 or missing."""
    if values.size > MAX_AXIS_LENGTH and (values.size > MAX_STATE_COUNT or max(values.shape) > MAX_AXIS_LENGTH):
        raise GridError(
            f"the maze is {format_shape(values.shape)}, which exceeds the limit for paths: "
            f"{MAX_STATE_COUNT:,} cells, and {MAX_AXIS_LENGTH:,} along one axis."
        )
    if type(values) is not np.ndarray:
        values = np.ma.filled(values, 0)
    kind = values.dtype.kind
    if kind == "f":  # NumPy compares float16 in software
        values = values.astype(get_native_dtype(values.dtype), copy=False)
    if kind in "if" and values.size:
        _reject_wall_sentinels(values)
    if kind == "f" or values.itemsize > 1:
        return np.ascontiguousarray(values > 0)
    return values.copy() if copy else np.ascontiguousarray(values)


def _reject_wall_sentinels(values: Array) -> None:
    """Raise on negative or infinite values: they are nonzero, but other libraries use them to mark walls."""
    has_infinity = values.dtype.kind == "f" and np.fmax.reduce(values, None) == np.inf
    if has_infinity or np.fmin.reduce(values, None) < 0:
        index = np.argmax((values < 0) | np.isinf(values))
        raise GridError(
            f"the cell at {format_point(np.unravel_index(index, values.shape))} is {values.item(index)}, and nonzero "
            "cells are open. If such cells are walls, pass a mask such as grid > 0; if the values are costs, pass "
            "them as `cost`.",
            parameter="open_cells",
        )


def _merge_cell_costs(
    passable_mask: Array, cost: Array, *, is_averaged: bool, copy: bool, workers: int | None
) -> tuple[Array, CellCosts]:
    """Return a passable mask and cell costs that each have the walls of both inputs. With `copy`, both are new."""
    if cost.dtype.kind in "iu" and cost.size and not is_masked(cost):
        min_cost, max_cost = float(cost.min()), float(cost.max())
        if min_cost >= 1 and max_cost <= MAX_BYTE_COST:
            # One byte encodes both the cost and passability, which reduces cache misses.
            values = np.multiply(cost, to_bool_mask(passable_mask), dtype=np.uint8, casting="unsafe", order="C")
            return values, CellCosts(values=values, min_cost=min_cost, max_cost=max_cost, is_averaged=is_averaged)
    cost = _to_float_costs(cost)
    cost_range = None if copy else _scan_cost_range(passable_mask, cost, None, None, workers)
    if cost_range is None:
        merged_mask, merged_cost = np.empty(cost.shape, bool), np.empty(cost.shape, cost.dtype)
        cost_range = _scan_cost_range(passable_mask, cost, merged_mask, merged_cost, workers)
        if cost_range is None:
            index = np.argmax(cost < 0)
            raise GridError(
                f"the cost at {format_point(np.unravel_index(index, cost.shape))} is {cost.item(index):g}. "
                "`cost` must be non-negative; use inf or NaN for a wall.",
                parameter="cost",
            )
        passable_mask, cost = merged_mask, merged_cost
    min_cost, max_cost = cost_range
    return passable_mask, CellCosts(values=cost, min_cost=min_cost, max_cost=max_cost, is_averaged=is_averaged)


def _scan_cost_range(
    passable_mask: Array, cost: Array, merged_mask: Array | None, merged_cost: Array | None, workers: int | None
) -> tuple[float, float] | None:
    """Run `scan_costs` on the whole grid. Both bounds are 0 if no cell is passable."""
    scan_strip = partial(scan_costs, passable_mask, cost, merged_mask, merged_cost, get_type_code(cost.dtype))
    strip_ranges = map_strips(scan_strip, cost.size, cost.itemsize, workers)
    if None in strip_ranges:
        return None
    min_costs, max_costs = zip(*strip_ranges, strict=True)
    return min(*min_costs, max(max_costs)), max(max_costs)


def _to_float_costs(cost: Array) -> Array:
    """Return `cost` as aligned, C-contiguous floats, with inf for masked cells."""
    cost = cost.astype(np.float32 if np.can_cast(cost.dtype, np.float32) else np.float64, "C", copy=False)
    if is_masked(cost):
        cost = np.ascontiguousarray(np.ma.filled(cost, np.inf))
    return cost if cost.flags.aligned else cost.copy()


def _inflate_walls(graph: GridGraph, radius: float, workers: int | None) -> Array:
    """Return a mask of the cells within `radius` of a wall."""
    spacing, limit = graph.get_planar_spacing(), radius * (1 + RADIUS_TOLERANCE)
    distances = compute_distance_transform(
        graph.passable_mask, spacing, graph.moves.wrap, limit, np.dtype(float), workers
    )
    return distances < np.inf


def _add_walls(passable_mask: Array, cell_costs: CellCosts | None, wall_mask: Array) -> Array:
    """Return `passable_mask` without `wall_mask`. With `cell_costs`, both are private copies and change in place."""
    if not wall_mask.any():
        return passable_mask
    if cell_costs is None:
        return np.asarray(passable_mask * ~wall_mask)
    passable_mask[wall_mask] = 0
    if cell_costs.values.dtype.kind == "f":
        cell_costs.values[wall_mask] = np.inf
    return passable_mask


def validate_limits(graph: GridGraph) -> None:
    """Raise if a state index or a distance could overflow."""
    if graph.state_count > MAX_STATE_COUNT:
        raise GridError(
            f"with `turn_cost`, the search has {graph.state_count:,} states (cells × moves), which exceeds the limit "
            f"of {MAX_STATE_COUNT:,}.",
            parameter="turn_cost",
        )
    if graph.get_max_distance() > MAX_DISTANCE:
        raise GridError(
            f"moves cost up to {graph.get_move_cost_range()[1]:g}, so a path length could exceed the range of a float. "
            "Use inf for walls."
        )
