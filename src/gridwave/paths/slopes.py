"""The cost of the moves on a digital elevation model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from gridwave.core.arrays import Array, is_masked
from gridwave.core.errors import GridError
from gridwave.core.threads import get_thread_count, run_parallel
from gridwave.paths.graph import BuiltInEffort, EdgeCosts, GridGraph, create_move_table, get_max_rise, get_move_lengths

type EffortFunction = Callable[[NDArray[np.float64], NDArray[np.float64]], ArrayLike]
type Effort = EffortFunction | Literal["hiking"] | None

BATCH_EDGE_COUNT = 2**16  # a batch fits in the CPU cache


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class SlopeOptions:
    """Elevations and their cost model.

    Attributes:
        effort, max_climb: As for `Maze`.
        height_scale: The factor from the unit of `heights` and `max_climb` to that of the move lengths.
        metres_per_unit: The factor from the unit of the move lengths to metres.
        precomputed_costs: A `(cell_count, move_count)` array that replaces `effort`: a pickle stores no function.
    """

    heights: Array
    effort: Effort = None
    max_climb: float | None = None
    height_scale: float = 1
    metres_per_unit: float = 1
    precomputed_costs: Array | None = None


class _CostBounds(NamedTuple):
    min_cost: float
    max_cost: float  # of the finite costs
    min_cost_per_length: float


def convert_heights(options: SlopeOptions, *, copy: bool) -> SlopeOptions:
    """Convert the heights to C-contiguous float64 in the unit of the move lengths, with NaN for masked cells."""
    heights, scale = options.heights, options.height_scale
    if is_masked(heights):
        heights = np.ma.filled(heights.astype(float), np.nan)
    if copy or scale != 1:
        heights = np.multiply(heights, scale, dtype=float, order="C", casting="unsafe", subok=False)
    return replace(
        options,
        heights=np.require(heights, float, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]),
        max_climb=None if options.max_climb is None else options.max_climb * scale,
        height_scale=1,
    )


def scan_heights(heights: Array) -> tuple[float, Array | None]:
    """Return the range of the finite heights, and a mask of the other cells if there are any."""
    if not heights.size:
        return 0, None
    height_range = float(heights.max()) - float(heights.min())
    if np.isfinite(height_range):
        return height_range, None
    is_finite = np.isfinite(heights)
    height_range = float(heights.max(where=is_finite, initial=-np.inf)) - float(
        heights.min(where=is_finite, initial=np.inf)
    )
    return max(height_range, 0), ~is_finite


def compute_edge_costs(
    graph: GridGraph, options: SlopeOptions, *, height_range: float, is_reused: bool, workers: int | None
) -> EdgeCosts:
    """Return the cost of each move from each cell. `options` must be a result of `convert_heights`."""
    edge_costs = EdgeCosts(
        values=None, effort=None, min_cost=0, max_cost=0, min_cost_per_length=0, heights=options.heights
    )
    graph = replace(graph, edge_costs=edge_costs)
    if options.precomputed_costs is not None:
        values = options.precomputed_costs
        bounds = _compute_cost_bounds(values.ravel(), _get_runs(graph, 0, len(values)), graph)
        return replace(edge_costs, values=values, **_merge_bounds([bounds])._asdict())
    if callable(options.effort):
        # A user-defined function may not be thread-safe.
        values, bounds = _tabulate_costs(graph, options, thread_count=1)
        return replace(edge_costs, values=values, **bounds._asdict())

    effort = _get_built_in_effort(graph, options)
    model = effort.create_model()
    min_cost, max_cost = model.compute_bounds(height_range, *get_move_lengths(graph).length_range)
    edge_costs = replace(
        edge_costs,
        effort=effort,
        min_cost=min_cost,
        max_cost=max_cost,
        min_cost_per_length=min_cost if graph.moves.metric == "steps" else model.min_effort_per_run,
    )
    if not is_reused or effort.name != "hiking":  # only an exponential costs more than a table lookup
        return edge_costs
    values, bounds = _tabulate_costs(
        replace(graph, edge_costs=edge_costs), options, thread_count=get_thread_count(workers)
    )
    # The lower bounds decide among equally short paths, so they must not depend on `is_reused`.
    return replace(edge_costs, values=values, max_cost=bounds.max_cost)


def _get_built_in_effort(graph: GridGraph, options: SlopeOptions) -> BuiltInEffort:
    name: Literal["hiking", "surface", "steps"]
    if options.effort is None:
        name = "steps" if graph.moves.metric == "steps" else "surface"
    elif isinstance(options.effort, str) and options.effort == "hiking":
        name = "hiking"
    else:
        raise GridError(
            f'`effort` must be "hiking" or a function of rise and run, not {options.effort!r}.', parameter="effort"
        )
    return BuiltInEffort(name=name, max_climb=options.max_climb, metres_per_unit=options.metres_per_unit)


def _tabulate_costs(graph: GridGraph, options: SlopeOptions, *, thread_count: int) -> tuple[Array, _CostBounds]:
    """Evaluate the effort of every move in batches. Return the table and its bounds."""
    move_count, cell_count = len(graph.moves.offsets), graph.passable_mask.size
    move_table = create_move_table(graph, graph.moves)
    edge_costs = np.empty((cell_count, move_count))
    batch_cell_count = max(1, BATCH_EDGE_COUNT // max(1, move_count))

    def evaluate_batch(start: int, stop: int) -> _CostBounds:
        batch, runs = edge_costs[start:stop].reshape(-1), _get_runs(graph, start, stop)
        move_table.write_slopes(batch, start, stop)
        if callable(options.effort):
            _apply_effort_function(options.effort, batch, runs, options.max_climb)
        return _compute_cost_bounds(batch, runs, graph)

    ranges = [(start, min(start + batch_cell_count, cell_count)) for start in range(0, cell_count, batch_cell_count)]
    return edge_costs, _merge_bounds(run_parallel(evaluate_batch, ranges, thread_count))


def _get_runs(graph: GridGraph, start: int, stop: int) -> Array:
    """Return the horizontal length of each move from the cells `start` to `stop`, as a flat array."""
    lengths = get_move_lengths(graph)
    if len(lengths.values) == 1:
        return np.asarray(np.tile(lengths.values[0], stop - start))
    rows = np.arange(start, stop) // lengths.stride % len(lengths.values)
    return np.asarray(lengths.values.take(rows, axis=0)).ravel()


def _apply_effort_function(function: EffortFunction, rises: Array, runs: Array, max_climb: float | None) -> None:
    """Overwrite `rises` with the costs of their moves."""
    exceeds_max_climb = rises > get_max_rise(max_climb)
    runs.flags.writeable = False
    with np.errstate(all="ignore"):
        costs = function(rises, runs)
    try:
        rises[:] = costs
    except (ValueError, TypeError) as error:
        raise GridError(
            f"`effort` must return one number for each rise and run ({error})", parameter="effort"
        ) from None
    np.putmask(rises, exceeds_max_climb, np.inf)


def _merge_bounds(batch_bounds: list[_CostBounds]) -> _CostBounds:
    min_costs, max_costs, min_costs_per_length = np.reshape(batch_bounds, (-1, 3)).T
    max_cost = float(max_costs.max(initial=0))
    return _CostBounds(
        min_cost=float(min_costs.min(initial=max_cost)),
        max_cost=max_cost,
        min_cost_per_length=float(min_costs_per_length.min(initial=np.inf)) if max_cost else 0,
    )


def _compute_cost_bounds(costs: Array, runs: Array, graph: GridGraph) -> _CostBounds:
    """Return the bounds of `costs`. Raise if one is negative or NaN."""
    min_cost, max_cost = costs.min(initial=np.inf), costs.max(initial=0)
    if not min_cost >= 0:
        raise GridError(
            f"`effort` returned {min_cost:g}. It must be non-negative, or inf to forbid a move.", parameter="effort"
        )
    if max_cost == np.inf:
        max_cost = np.where(costs < np.inf, costs, 0).max()
    min_cost_per_length = min_cost if graph.moves.metric == "steps" else (costs / runs).min(initial=np.inf)
    return _CostBounds(min_cost, max_cost, min_cost_per_length)
