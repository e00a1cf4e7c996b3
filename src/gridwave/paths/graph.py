"""The weighted, directed graph that a grid and its movement rules define."""

import math
from dataclasses import dataclass
from typing import Literal

from gridwave.core.arrays import Array, get_type_code
from gridwave.kernels.paths import EffortModel, MoveTable
from gridwave.paths.moves import Moves
lazy from gridwave.core.metric import Metric
lazy from gridwave.paths.links import Links

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None
type _OptionalLinks = Links | None

MAX_DISTANCE = 1e300  # leaves headroom below the float64 overflow
MAX_CLIMB_TOLERANCE = 1e-9  # relative


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class CellCosts:
    """The factor by which each cell multiplies the cost of a move.

    Attributes:
        values: Floats with inf for walls; or uint8 with 0 for walls, in which case this is also the passable mask.
        min_cost, max_cost: Bounds on the values of the passable cells.
        is_averaged: Whether a move uses the mean of its two cells, rather than the cell entered.
    """

    values: Array
    min_cost: float
    max_cost: float
    is_averaged: bool


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class MoveLengths:
    """The Euclidean lengths of the moves, where they depend on the cell or the axes are not orthogonal.

    Attributes:
        values: A `(row_count, move_count)` array. A cell uses row `cell // stride % row_count`.
        min_lengths: The minimum length of each move.
        length_range: The minimum and maximum of `values`.
        bucket_length: The length of the shortest move in most rows, on which the width of queue buckets is based.
    """

    values: Array
    stride: int
    min_lengths: Array
    length_range: tuple[float, float]
    bucket_length: float


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class BuiltInEffort:
    """A cost model for slopes that the kernels evaluate. `max_climb` is in the unit of the move lengths."""

    name: Literal["hiking", "surface", "steps"]
    max_climb: float | None
    metres_per_unit: float

    def create_model(self) -> EffortModel:
        """Return the kernels' view of this model."""
        return EffortModel(self.name, max_rise=get_max_rise(self.max_climb), metres_per_unit=self.metres_per_unit)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class EdgeCosts:
    """A cost for each cell and move, which replaces the move's length.

    Attributes:
        values: A `(cell_count, move_count)` array, with inf for forbidden moves; None to evaluate on demand.
        effort: The model that gives the values; None for a user-defined function.
        min_cost, max_cost: Bounds on the finite values.
        min_cost_per_length: A lower bound on each value divided by its move's length.
        heights: The elevations, as float64 in the unit of the move lengths.
    """

    values: Array | None
    effort: BuiltInEffort | None
    min_cost: float
    max_cost: float
    min_cost_per_length: float
    heights: Array


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class GraphInputs:
    """The editable inputs that determine a graph's walls and cell costs. The arrays are C-contiguous.

    Attributes:
        open_mask: One byte per cell, before the other attributes add walls. It is the graph's `passable_mask` if they
            add none.
        cost: The cost of every cell, walls included, in the dtype of `CellCosts.values`; NaN if missing.
        missing_mask: The cells without a value in `open_cells` or `height`, or outside the domain of the CRS.
    """

    open_mask: Array
    cost: Array | None
    missing_mask: Array | None
    radius: float
    averages_costs: bool


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class GridGraph:
    """An implicit graph whose vertices are the passable cells. `build_graph` creates it.

    Attributes:
        passable_mask: A C-contiguous array with one byte per cell, 0 for walls.
        grid_metric: The metric, unless `moves.spacing` describes it. If present, that spacing is 1.
        move_lengths: The lengths under `grid_metric`, if the costs depend on them.
        blocked_moves: For each cell, one bit per move that may not leave it.
        turn_cost: The cost of a change of direction. If nonzero, a search state is a cell and a heading.
        inputs: What an edit needs; None if the graph cannot be edited.
    """

    passable_mask: Array
    moves: Moves
    grid_metric: _OptionalMetric
    move_lengths: MoveLengths | None
    cell_costs: CellCosts | None
    edge_costs: EdgeCosts | None
    blocked_moves: Array | None
    turn_cost: float
    links: _OptionalLinks
    inputs: GraphInputs | None

    @property
    def is_directed(self) -> bool:
        """Whether an edge may exist without its reverse."""
        return self.edge_costs is not None or self.blocked_moves is not None or self.links is not None

    @property
    def is_uniform_cost(self) -> bool:
        """Whether every move costs its entry in `moves.lengths`, wherever it starts."""
        return self.cell_costs is None and self.move_lengths is None and not self.is_directed and not self.turn_cost

    @property
    def is_standard_2d(self) -> bool:
        """Whether this is a uniform-cost grid with the moves that subgoal graphs support."""
        return self.moves.is_standard_2d and self.is_uniform_cost

    @property
    def state_count(self) -> int:
        """The number of search states, including those on walls."""
        heading_count = max(len(self.moves.offsets), 1) if self.turn_cost else 1
        return self.passable_mask.size * heading_count

    def get_planar_spacing(self) -> tuple[float, ...]:
        """Return the spacing for straight-line distances. Raise if no constant spacing is accurate enough."""
        return self.moves.spacing if self.grid_metric is None else self.grid_metric.get_planar_spacing()

    def get_cell_cost_range(self) -> tuple[float, float]:
        """Return a lower and an upper bound on the cost of a passable cell."""
        if self.cell_costs is None:
            return 1.0, 1.0
        return self.cell_costs.min_cost, self.cell_costs.max_cost

    def get_move_cost_range(self) -> tuple[float, float]:
        """Return a lower and an upper bound on the cost of a move, including its turn cost.

        The upper bound also covers the links.
        """
        min_cell_cost, max_cell_cost = self.get_cell_cost_range()
        if self.edge_costs is None:
            min_edge_cost, max_edge_cost = (self.move_lengths or self.moves).length_range
        else:
            min_edge_cost, max_edge_cost = self.edge_costs.min_cost, self.edge_costs.max_cost
        max_link_cost = 0 if self.links is None else self.links.max_cost
        return min_cell_cost * min_edge_cost, max(max_cell_cost * max_edge_cost + 2 * self.turn_cost, max_link_cost)

    def get_max_distance(self) -> float:
        """Return an upper bound on the length of any shortest path."""
        return self.get_move_cost_range()[1] * self.state_count


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class Landmarks:
    """A `(cell_count, column_count)` table of int32 `values` in units of `scale`; see landmarks.py."""

    values: Array
    scale: float


def get_max_rise(max_climb: float | None) -> float:
    """Return the greatest rise that `max_climb` allows, including rounding error."""
    return math.inf if max_climb is None else max_climb * (1 + MAX_CLIMB_TOLERANCE)


def get_move_lengths(graph: GridGraph) -> MoveLengths:
    """Return the lengths that the kernels use: the costs of the moves or, with heights, their runs."""
    if graph.move_lengths is not None:
        return graph.move_lengths
    lengths = graph.moves.lengths if graph.edge_costs is None else graph.moves.euclidean_lengths
    min_length, max_length = min(lengths.tolist(), default=0), max(lengths.tolist(), default=0)
    return MoveLengths(
        values=lengths[None],
        stride=1,
        min_lengths=lengths,
        length_range=(min_length, max_length),
        bucket_length=min_length,
    )


def create_move_table(graph: GridGraph, moves: Moves) -> MoveTable:
    """Return the kernels' view of `graph`. If `moves` is a subset of its moves, the costs are meaningless."""
    cell_costs, edge_costs = graph.cell_costs, graph.edge_costs
    boxes, lengths = moves.bounding_boxes, get_move_lengths(graph)
    return MoveTable(
        graph.passable_mask,
        wrap=moves.wrap,
        offsets=boxes.offsets,
        lengths=lengths.values,
        length_stride=lengths.stride,
        length_range=lengths.length_range,
        bucket_length=lengths.bucket_length,
        reverse_moves=moves.reverse_indices,
        box_starts=boxes.starts,
        boxes=boxes.offset_indices,
        box_adjacency=boxes.adjacency,
        allows_grazing=moves.corners == "graze",
        cell_costs=None if cell_costs is None else cell_costs.values,
        cost_dtype_code=0 if cell_costs is None else get_type_code(cell_costs.values.dtype),
        min_cell_cost=graph.get_cell_cost_range()[0],
        averages_costs=cell_costs is not None and cell_costs.is_averaged,
        edge_costs=None if edge_costs is None else edge_costs.values,
        heights=None if edge_costs is None else edge_costs.heights,
        effort_model=None if edge_costs is None or edge_costs.effort is None else edge_costs.effort.create_model(),
        blocked_moves=graph.blocked_moves,
        turn_cost=graph.turn_cost,
        line_cells=None if boxes.lines is None else boxes.lines.offset_indices,
        line_weights=None if boxes.lines is None else boxes.lines.weights,
        forward_links=None if graph.links is None else graph.links.forward_table,
        backward_links=None if graph.links is None else graph.links.backward_table,
    )
