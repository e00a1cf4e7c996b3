"""Maze: the public interface to a grid graph and its queries."""

from typing import Self

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike, NDArray

from gridwave.api.conversion import convert_input, get_result_shape, match_layer_shape, reshape_result
from gridwave.api.paths.arguments import (
    AllowedMoves,
    CellResolver,
    CostAt,
    Direction,
    LinkCosts,
    broadcast_pairs,
    is_single_point,
    resolve_allowed_masks,
    resolve_cost_averaging,
    resolve_direction,
    resolve_links,
    resolve_open_cells,
    resolve_slope_options,
)
from gridwave.api.paths.geometry import resolve_geometry
from gridwave.core.arrays import Array, ravel_coordinates, to_bool_mask
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.path import Path, PathGeometry
from gridwave.core.threads import validate_workers
from gridwave.core.validation import validate_limit, validate_non_negative
from gridwave.kernels.common import try_ravel_point
from gridwave.paths import fields, routes
from gridwave.paths.graph import GridGraph
from gridwave.paths.graph_builder import DEFAULT_GRAPH_OPTIONS, GraphOptions, build_graph
from gridwave.paths.moves import Corners, MoveMetric, get_moves
from gridwave.paths.planner import Planner
from gridwave.paths.read_write_lock import ReadWriteLock
from gridwave.selection.axis_mapping import AxisMapping, Cells, GridLike
lazy from gridwave.api.paths.pickling import MazeSnapshot, MazeState, deserialize_maze, serialize_maze
lazy from gridwave.core.frame import Frame
lazy from gridwave.paths import batches, field_of_view, line_of_sight, updates
lazy from gridwave.paths.links import extract_link_steps
lazy from gridwave.paths.slopes import Effort

MAX_NDIM = 64  # NumPy's limit


class Maze:
    """A grid graph for repeated shortest-path queries. It copies its inputs, and threads can share it.

    Parameters
    ----------
    open_cells : array_like or Grid or None
        Nonzero cells are passable. With `cost` or `height`, None makes all cells passable.
    connectivity : int or array_like, optional
        The number of neighbours (4, 8, 16 or 32 in 2D; 6, 18 or 26 in 3D), or a symmetric footprint of any size.
        With 16 or 32, a move must be `visible`, and costs its length in each cell times that cell's `cost`.
        The default is 8 if any argument is a GIS raster, and otherwise face neighbours.
    corners : {"avoid", "graze", "squeeze"}, optional
        The corner-cutting rule for diagonal and long moves. "avoid" needs the move's whole bounding box to be
        passable, "graze" needs a face-connected path inside that box, and "squeeze" allows every move.
        The default is "avoid", or "squeeze" with a footprint.
    metric : {"euclidean", "steps"}, optional
        Whether a move costs its Euclidean length, or 1.
    cost : array_like or Grid, optional
        A non-negative factor for each cell, which multiplies the cost of a move. Infinite and missing cells are walls.
    spacing : float or sequence of float, optional
        The cell size, for all axes or for each. The default is the metric of the first calibrated `Grid` argument, or
        1. On a geographic or Web Mercator raster, that measures each move in metres on the ellipsoid.
    radius : float, optional
        Obstacle inflation: a cell whose centre is within this distance of a wall's centre becomes a wall.
    wrap : bool or sequence of bool, optional
        Periodic boundaries, for all axes or for each.
    workers : int, optional
        The maximum number of threads. The default is all cores.
    cost_at : {"entry", "both"}, optional
        Whether a move uses the `cost` of the cell entered, or the mean of its two cells. The default is "entry",
        or "both" with 16 or 32 neighbours, which reject "entry", `height`, `allowed` and ``metric="steps"``.
    height : array_like or Grid, optional
        The elevation of each cell. Missing cells are walls. A `Grid` is converted from its `value_unit`. Other heights
        are in the horizontal unit, or in metres on a geographic CRS. An explicit `spacing` must be in the unit of the
        heights, or in metres for "hiking".
    effort : callable or "hiking", optional
        With `height`, the value that replaces a move's length: a function of arrays of rise and run, in which inf
        forbids a move, or "hiking" for seconds by Tobler's hiking function. The default is the surface distance.
    max_climb : float, optional
        With `height`, the maximum rise of one move, in the unit of the values of `height`.
    allowed : mapping, optional
        One-way cells: maps a move (an offset, or "U", "D", "L" or "R") to a mask of the only cells that it may leave.
    turn_cost : float, optional
        The cost added for each change of direction. A reversal costs twice as much.
    links : mapping, optional
        Extra directed edges, as ``{(start, goal): cost}``: portals, stairs or ferries. A link costs exactly its value,
        counts as one step and clears the heading. It is inactive while either end is a wall.

    See Also
    --------
    shortest_path, distance : Single queries.

    Examples
    --------
    >>> maze = gw.Maze([[1, 1, 1],
    ...                 [0, 0, 1]])
    >>> maze.shortest_path((0, 0), (1, 2)).steps
    3
    """

    __module__ = "gridwave"  # pickles refer to the public name
    _is_reused = True  # a maze for a single query neither copies the grid nor labels its components

    def __init__(
        self,
        open_cells: GridLike | None = None,
        connectivity: Connectivity = None,
        corners: Corners | None = None,
        metric: MoveMetric = "euclidean",
        cost: GridLike | None = None,
        spacing: ArrayLike | None = None,
        radius: float = 0,
        wrap: Wrap = False,
        workers: int | None = None,
        *,
        cost_at: CostAt | None = None,
        height: GridLike | None = None,
        effort: Effort = None,
        max_climb: float | None = None,
        allowed: AllowedMoves | None = None,
        turn_cost: float = 0,
        links: LinkCosts | None = None,
    ) -> None:
        open_cells, cost, height = convert_input(open_cells), convert_input(cost), convert_input(height)
        open_cells = match_layer_shape(open_cells, cost, height)
        self._result_shape = get_result_shape(open_cells, cost, height)
        values = resolve_open_cells(open_cells, height if cost is None else cost)
        axis_mapping = AxisMapping(values.shape, open_cells, cost, height)
        geometry = resolve_geometry(axis_mapping, spacing, open_cells, cost, height)
        slope = resolve_slope_options(axis_mapping, geometry, height, effort, max_climb)
        connectivity, wrap = axis_mapping.resolve_connectivity(connectivity), axis_mapping.resolve_per_axis(wrap)
        if connectivity is None:
            connectivity = geometry.default_connectivity
        moves = get_moves(values.ndim, connectivity, corners, metric, geometry.spacing, wrap)
        radius, turn_cost = validate_non_negative(radius, "radius"), validate_non_negative(turn_cost, "turn_cost")
        averages_costs = resolve_cost_averaging(moves, cost_at, slope, allowed)
        options = DEFAULT_GRAPH_OPTIONS
        has_layers = axis_mapping.grid is not None or cost is not None or slope is not None
        if has_layers or averages_costs or radius or allowed or turn_cost or links is not None:
            options = GraphOptions(
                grid_metric=geometry.grid_metric,
                invalid_mask=geometry.invalid_mask,
                cost=None if cost is None else axis_mapping.resolve_layer(cost, "cost"),
                averages_costs=averages_costs,
                slope=slope,
                radius=radius,
                allowed_masks=resolve_allowed_masks(axis_mapping, moves, allowed) if allowed else None,
                turn_cost=turn_cost,
                links=None if links is None else resolve_links(axis_mapping, links),
            )
        workers = validate_workers(workers)
        graph = build_graph(values, moves, options, copy=self._is_reused, workers=workers)
        self._attach_graph(graph, axis_mapping, geometry.frame, radius, workers)

    def _attach_graph(
        self, graph: GridGraph, axis_mapping: AxisMapping, frame: Frame | None, radius: float, workers: int | None
    ) -> None:
        self._planner = Planner(graph, workers=workers, is_reused=self._is_reused)
        self._resolver, self._lock = CellResolver(axis_mapping, graph, radius), ReadWriteLock()
        self._shape, self._is_prepared = axis_mapping.shape, False
        moves = graph.moves
        periods = tuple(np.where(moves.wrap, self._shape, 0).tolist()) if any(moves.wrap) else 0
        self._path_geometry = PathGeometry(
            periods, moves.spacing if moves.metric == "euclidean" else None, frame, graph.grid_metric
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the grid."""
        return self._shape

    @property
    def open_cells(self) -> NDArray[np.bool_]:
        """A read-only copy of the mask of the passable cells, after `cost`, `height` and `radius` add their walls."""
        with self._lock:
            mask = to_bool_mask(self._planner.graph.passable_mask).view()
            mask.flags.writeable = False
            return mask

    def shortest_path(
        self, start: Cells, goal: Cells, closest: bool = False, *, facing: Direction | None = None
    ) -> Path | None:
        """Find a shortest path from any start to any goal with A*, jump point search or Hadlock's algorithm.

        Parameters
        ----------
        start, goal : point, sequence of points, or bool mask
            The candidate endpoints. Those on walls are ignored; it is an error if every start is on a wall.
        closest : bool, optional
            If no goal is reachable, end at the reachable cell with the minimum Euclidean distance to a goal, and set
            `Path.reached` to False. Also snap a start that is on a wall to the closest passable cell.
        facing : sequence of int or {"U", "D", "L", "R"}, optional
            With `turn_cost`, the heading before the first move.

        Returns
        -------
        Path or None
            A shortest path, or None if there is none.

        Examples
        --------
        >>> gw.Maze([[1, 1, 0, 1]]).shortest_path((0, 0), (0, 3), closest=True)
        Path((0, 0) to (0, 1), steps=1, length=1, reached=False)
        """
        with self._lock:
            planner, resolver, graph = self._planner, self._resolver, self._planner.graph
            start_index, goal_index = try_ravel_point(start, self._shape), try_ravel_point(goal, self._shape)
            is_single_pair = start_index >= 0 and goal_index >= 0 and facing is None and not closest
            if is_single_pair and graph.passable_mask.item(start_index):
                route = routes.find_path_between_cells(planner, start_index, goal_index)
                return None if route is None else self._create_path(route, reached=True)
            start_indices, passable_starts = resolver.resolve_endpoints(start, "start")
            goal_indices, passable_goals = resolver.resolve_endpoints(goal, "goal")
            if closest and not len(passable_starts):
                passable_starts = routes.snap_to_passable_cell(planner, start_indices)
            if not len(passable_starts):
                raise resolver.create_wall_error(start_indices[0], "start")
            heading = routes.NO_HEADING
            if facing is not None:
                offset = resolve_direction(resolver.axis_mapping, graph.moves, facing, "facing")
                if graph.turn_cost:
                    heading = graph.moves.offsets.index(offset)
            if route := routes.find_path_between_sets(planner, passable_starts, passable_goals, heading):
                return self._create_path(route, reached=True)
            if not closest:
                return None
            route = routes.find_path_to_closest_cell(planner, passable_starts, goal_indices, heading)
            return self._create_path(route, reached=False)

    def distance(
        self,
        sources: Cells,
        limit: float | None = None,
        dtype: DTypeLike = np.float64,
        *,
        initial: GridLike | None = None,
        inward: bool = False,
    ) -> Array:
        """Compute each cell's distance from the nearest source with breadth-first search or Dijkstra's algorithm.

        Parameters
        ----------
        sources : point, sequence of points, or bool mask
            The passable cells to measure from. A mask may also cover walls, which are ignored.
        limit : float, optional
            The maximum distance. Cells beyond it count as unreachable.
        dtype : dtype, optional
            float64, float32, or a signed integer type if all distances are whole numbers.
        initial : float or array_like or Grid, optional
            The distance at which the sources start: one number, one for each source, or an array of the grid's shape.
        inward : bool, optional
            Measure paths to the sources, instead of from them.

        Returns
        -------
        ndarray
            The distances, with the grid's shape. Unreachable cells are inf, or -1 in an integer `dtype`.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1, 1]]).distance((0, 0), limit=2).tolist()
        [[0.0, 1.0, 2.0, inf]]
        """
        with self._lock:
            indices, initial = self._resolver.resolve_sources(sources, "sources", initial)
            distances = fields.compute_distance_field(
                self._planner,
                indices,
                limit=validate_limit(limit),
                dtype=dtype,
                initial_distances=initial,
                inward=inward,
            )
            return reshape_result(distances, self._result_shape)

    def flow(self, goals: Cells, *, initial: GridLike | None = None) -> NDArray[np.int8]:
        """Compute the flow field toward the nearest goal with Dijkstra's algorithm.

        Parameters
        ----------
        goals : point, sequence of points, or bool mask
            The passable cells to lead to. A mask may also cover walls, which are ignored.
        initial : float or array_like or Grid, optional
            The cost of ending at a goal: one number, one for each goal, or an array of the grid's shape. The field
            continues through a goal if another has a lower total cost.

        Returns
        -------
        (*shape, ndim) ndarray of int8
            The offset of each cell's next move; zeros at goals and at unreachable cells.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1]]).flow((0, 1)).tolist()
        [[[0, 1], [0, 0], [0, -1]]]
        """
        with self._lock:
            self._validate_extra_axis()
            flow = fields.compute_flow_field(self._planner, *self._resolver.resolve_sources(goals, "goals", initial))
            return flow if self._result_shape is None else flow.reshape(*self._result_shape, flow.shape[-1])

    def distance_table(self, points: Cells, dtype: DTypeLike = np.float64) -> Array:
        """Compute one single-source distance field for each point, in parallel.

        Parameters
        ----------
        points : point, sequence of points, or bool mask
            The `k` passable cells to measure from.
        dtype : dtype, optional
            float64, float32, or a signed integer type if all distances are whole numbers.

        Returns
        -------
        (k, *shape) ndarray
            The distances. Unreachable cells are inf, or -1 in an integer `dtype`.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1]]).distance_table([(0, 0), (0, 2)], dtype=int).tolist()
        [[[0, 1, 2]], [[2, 1, 0]]]
        """
        with self._lock:
            indices = self._resolver.resolve_passable_cells(points, "points")
            self._validate_extra_axis()
            table = batches.compute_distance_table(self._planner, indices, dtype)
            return table if self._result_shape is None else table.reshape(len(table), *self._result_shape)

    def nearest(self, sources: Cells) -> NDArray[np.int32]:
        """Compute the geodesic Voronoi partition (cost allocation) of the sources.

        Parameters
        ----------
        sources : point, sequence of points, or bool mask
            Passable cells. Those of a mask are numbered in row-major order.

        Returns
        -------
        ndarray of int32
            The index of each cell's nearest source, or -1 if it is unreachable. The lowest index wins a tie, and
            distances that differ only by rounding error are ties.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1, 0]]).nearest([(0, 0), (0, 2)]).tolist()
        [[0, 0, 1, -1]]
        """
        with self._lock:
            labels = fields.label_nearest_sources(
                self._planner, self._resolver.resolve_passable_cells(sources, "sources")
            )
            return reshape_result(labels, self._result_shape)

    def lengths(self, starts: Cells, goals: Cells) -> NDArray[np.float64]:
        """Compute the shortest-path length of each (start, goal) pair, in parallel.

        Parameters
        ----------
        starts, goals : point, sequence of points, or bool mask
            The endpoints. A single start or goal is broadcast. The starts must be passable.

        Returns
        -------
        ndarray of float64
            One length per pair; inf if there is no path.

        Examples
        --------
        >>> gw.Maze([[1, 1, 0, 1]]).lengths((0, 0), [(0, 1), (0, 3)]).tolist()
        [1.0, inf]
        """
        with self._lock:
            start_indices = self._resolver.resolve_passable_cells(starts, "starts")
            goal_indices = self._resolver.resolve_cells(goals, "goals")
            return batches.compute_path_lengths(self._planner, *broadcast_pairs(start_indices, goal_indices))

    def distance_matrix(self, points: Cells) -> NDArray[np.float64]:
        """Compute the all-pairs shortest-path lengths between the points.

        Parameters
        ----------
        points : sequence of points, or bool mask
            `k` passable cells.

        Returns
        -------
        (k, k) ndarray of float64
            The length from each point (rows) to each point (columns); inf if there is no path.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1]]).distance_matrix([(0, 0), (0, 2)]).tolist()
        [[0.0, 2.0], [2.0, 0.0]]
        """
        with self._lock:
            return batches.compute_distance_matrix(
                self._planner, self._resolver.resolve_passable_cells(points, "points")
            )

    def visible(self, a: ArrayLike, b: ArrayLike) -> bool | NDArray[np.bool_]:
        """Test the line of sight between cell centres.

        Parameters
        ----------
        a, b : point or sequence of points
            The endpoints of the segments. A single point is broadcast.

        Returns
        -------
        bool or ndarray of bool
            Whether each segment crosses only passable cells; a bool if `a` and `b` are single points.

        Examples
        --------
        >>> gw.Maze([[1, 1, 0, 1]]).visible((0, 0), [(0, 1), (0, 3)]).tolist()
        [True, False]
        """
        with self._lock:
            pairs = broadcast_pairs(self._resolver.resolve_cells(a, "a"), self._resolver.resolve_cells(b, "b"))
            is_visible, ndim = line_of_sight.compute_visibility(self._planner, *pairs), len(self._shape)
            return bool(is_visible[0]) if is_single_point(a, ndim) and is_single_point(b, ndim) else is_visible

    def compute_field_of_view(
        self, observer: ArrayLike, *, limit: float | None = None, include_walls: bool = False
    ) -> NDArray[np.bool_]:
        """Compute the field of view of a cell by symmetric shadowcasting.

        Parameters
        ----------
        observer : point
            The cell to look from. No cell is visible from a wall.
        limit : float, optional
            The maximum Euclidean distance between cell centres, inclusive, in the unit of `spacing`.
        include_walls : bool, optional
            Whether to add the walls that have a visible passable cell among their 8 neighbours.

        Returns
        -------
        ndarray of bool
            The visible cells, with the grid's shape. On passable cells within `limit`, it equals `visible`.

        See Also
        --------
        visible : Tests pairs of cells, in any number of dimensions and with `wrap`.

        Notes
        -----
        The maze must be 2D, without `height` or `wrap`. `corners` applies to a line exactly through a wall's corner.

        Examples
        --------
        >>> gw.Maze([[1, 1, 1, 0, 1]]).compute_field_of_view((0, 2), limit=1, include_walls=True).tolist()
        [[False, True, True, True, False]]
        """
        index = try_ravel_point(observer, self._shape)
        if index < 0:
            index = self._resolver.axis_mapping.resolve_point(observer, "observer")
        with self._lock:
            is_visible = field_of_view.compute_field_of_view(
                self._planner.graph, index, validate_limit(limit), include_walls=include_walls
            )
        return reshape_result(is_visible, self._result_shape)

    def smooth(self, path: Path) -> Path:
        """Smooth a path into any-angle segments by string pulling. Each segment is `visible`.

        Parameters
        ----------
        path : Path
            A path in this maze.

        Returns
        -------
        Path
            The smoothed path, whose `cells` are the endpoints of its segments.

        Notes
        -----
        A segment costs its length in each cell times that cell's cost. That includes the start cell, which
        ``cost_at="entry"`` does not charge, so with costs the result's `length` can exceed that of `path`.

        Examples
        --------
        >>> maze = gw.Maze([[1] * 5] * 4)
        >>> maze.smooth(maze.shortest_path((0, 0), (3, 4)))
        Path((0, 0) to (3, 4), steps=1, length=5, reached=True)
        """
        with self._lock:
            if not isinstance(path, Path):
                raise GridError(f"`path` must be a Path, as shortest_path returns, not {path!r:.60}.", parameter="path")
            return self._create_path(line_of_sight.smooth_path(self._planner, path.cells), reached=path.reached)

    def prepare(self) -> Self:
        """Precompute a contraction hierarchy or landmarks (ALT), which accelerate `shortest_path` and `lengths`.

        The hierarchy needs a uniform-cost 2D maze with 4 neighbours, or with 8 and ``corners="avoid"``. A maze with
        `cost`, `height`, `allowed`, `turn_cost` or varying move lengths gets landmarks, which take 33 distance fields
        to compute and 128 bytes per cell to store. Every maze labels its connected components, so that a query between
        two components returns immediately.

        Returns
        -------
        Maze
            This maze.

        Examples
        --------
        >>> gw.Maze([[1, 1]]).prepare()
        Maze(shape=(1, 2), neighbours=4, prepared=True)
        """
        with self._lock:
            if not self._is_prepared:
                self._planner.prepare()
                self._is_prepared = True
        return self

    def update_cells(self, cells: Cells, *, is_open: GridLike | None = None, cost: GridLike | None = None) -> None:
        """Edit walls and costs in place, in time proportional to the edit.

        Later queries treat the maze as a new one on the edited inputs, `radius` included. A concurrent query sees it
        before or after the edit. An invalid edit leaves it unchanged. The tables of `prepare` are discarded.

        Parameters
        ----------
        cells : point, sequence of points, or bool mask
            The cells to edit. A repeated point gets its last value.
        is_open : bool or array_like or Grid, optional
            The new values of `open_cells`: one value, one for each cell, or an array of the grid's shape. Opening a
            missing cell is an error.
        cost : float or array_like or Grid, optional
            The new costs, in the same forms; inf is a wall. In a maze without costs, the other cells cost 1.

        Notes
        -----
        One `cost` edit takes linear time: the first that the maze's cost array cannot represent, because it has none,
        or holds small integers or float32.

        Examples
        --------
        >>> maze = gw.Maze([[1, 1, 1],
        ...                 [1, 1, 1]])
        >>> maze.update_cells((0, 1), is_open=False)
        >>> maze.shortest_path((0, 0), (0, 2)).moves
        'DRRU'
        """
        edit = self._resolver.resolve_edit(cells, is_open, cost)
        if self._planner.graph.inputs is None:
            raise GridError(
                "this maze was pickled by gridwave 0.2.0 or earlier, without the walls that `radius` inflated, so it "
                "cannot be edited. Build a new Maze."
            )
        if edit is None:
            return
        with self._lock.acquire_exclusive():
            updates.apply_edit(self._planner, edit)
            self._resolver = CellResolver(self._resolver.axis_mapping, self._planner.graph, self._resolver.radius)
            self._is_prepared = False

    def _create_path(self, route: routes.Route, *, reached: bool) -> Path:
        cells, length = route
        path, edge_costs = Path(cells, length, reached), self._planner.graph.edge_costs
        path._geometry = self._path_geometry
        if self._planner.graph.links is not None:
            path.cells, is_link = extract_link_steps(cells)
            path._is_link = is_link if is_link.any() else None
        if edge_costs is not None:
            path._heights = edge_costs.heights.take(ravel_coordinates(tuple(path.cells.T), self._shape))
        return path

    def _validate_extra_axis(self) -> None:
        if len(self._shape) == MAX_NDIM:
            raise GridError(f"the result would have {MAX_NDIM + 1} axes, and NumPy's limit is {MAX_NDIM}.")

    def __getstate__(self) -> MazeState:
        with self._lock:
            snapshot = MazeSnapshot(
                graph=self._planner.graph,
                frame=self._path_geometry.frame,
                radius=self._resolver.radius,
                workers=self._planner.workers,
                is_prepared=self._is_prepared,
            )
            return serialize_maze(snapshot) | {"result_shape": self._result_shape}

    def __setstate__(self, state: MazeState) -> None:
        snapshot, self._result_shape = deserialize_maze(state), state.get("result_shape")
        axis_mapping = AxisMapping(snapshot.graph.passable_mask.shape)
        self._attach_graph(snapshot.graph, axis_mapping, snapshot.frame, snapshot.radius, snapshot.workers)
        if snapshot.is_prepared:
            self.prepare()

    def __repr__(self) -> str:
        neighbour_count = len(self._planner.graph.moves.offsets)
        return f"Maze(shape={self._shape}, neighbours={neighbour_count}, prepared={self._is_prepared})"
