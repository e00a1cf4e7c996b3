"""MazeProblem: a maze with resolved walls and endpoints."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike

from gridwave.api.grid import Grid
from gridwave.api.paths.maze import Maze
from gridwave.api.problems.rules import MazeBuilder, MazeRules, NoteHandler, has_wrap
from gridwave.api.selectable import CellSelector
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.path import Path
from gridwave.selection.cell_selection import (
    CellSelection,
    is_ros_map,
    list_specifiers,
    resolve_cell_selection,
    to_array_index,
    to_points,
)
from gridwave.selection.mazes import get_illumination_hint, is_numeric_maze, resolve_maze, validate_outline_independence
lazy from gridwave.api.drawing import Drawing
lazy from gridwave.api.problems import diagnostics
lazy from gridwave.rendering import format_path_caption
lazy from gridwave.rendering.view import render_relief


class MazeProblem:
    """Resolve the walls and endpoints of a maze from its file, and run path queries between them.

    It combines `Grid.maze` with `Maze`. Each query also checks, under the actual move rules, that its result does not
    depend on an unspecified `outside`.

    Parameters
    ----------
    grid : Grid
        The maze, as `read` or `parse` returns it.
    rules : MazeRules, optional
        The walls, the notation of points and the moves.
    start, goal : str, Grid or array_like, optional
        The endpoints, in any form that `Grid.find_cells` takes. By default they are detected, as in `Grid.maze`.
    cost, height : Grid or array_like, optional
        As in `Maze`. If either is `grid` itself, every cell with a value is passable unless `rules` names walls.
    speed : Grid or array_like, optional
        The reciprocal of `cost`, in its place. A speed of 0 is a wall.
    needs : {"both", "start", "goal"}, optional
        The endpoints that the query needs: both for a path, and one for a field. The *sources* are the cells of the
        goal if it is "goal", and otherwise those of the start.
    on_note : callable, optional
        Is called with a message for each assumption, such as an inferred passable value.

    Attributes
    ----------
    grid : Grid
        The input. If it has no spacing or georeferencing, it takes those of `cost` or `height`.
    maze : Maze
        The graph, for further queries.
    start, goal : tuple of int, list of tuple, ndarray of bool, or None
        The resolved endpoints; None for one that is not needed.
    measure : {"length", "cost", "time"}
        What the length of a path represents.
    unit : str
        Its unit, or "".

    Examples
    --------
    >>> problem = gw.MazeProblem(gw.parse(["S#G"]))
    >>> problem.shortest_path() is None
    True
    >>> problem.explain_unreachable_goal()
    'walls separate the start from the goal'
    """

    def __init__(
        self,
        grid: Grid,
        rules: MazeRules | None = None,
        *,
        start: CellSelector | None = None,
        goal: CellSelector | None = None,
        cost: Grid | ArrayLike | None = None,
        speed: Grid | ArrayLike | None = None,
        height: Grid | ArrayLike | None = None,
        needs: Literal["both", "start", "goal"] = "both",
        on_note: NoteHandler | None = None,
    ) -> None:
        if needs not in ("both", "start", "goal"):
            raise GridError(f'`needs` must be "both", "start" or "goal", not {needs!r}.', parameter="needs")
        endpoints = list_specifiers(start) + list_specifiers(goal)
        builder = MazeBuilder(grid, rules or MazeRules(), cost=cost, speed=speed, height=height, endpoints=endpoints)
        self._builder = builder
        self._on_note = on_note
        self._source_role = "goal" if needs == "goal" else "start"
        self._source_specifiers = list_specifiers(goal if needs == "goal" else start)
        self.grid = builder.grid
        resolved = resolve_maze(
            self.grid, builder.options, start, goal, needs_goal=needs != "start", is_field=needs != "both"
        )
        self._resolved = resolved = resolved.map_masks(builder.apply_wall_mask)
        self._emit_note(resolved.note)
        self.start = None if needs == "goal" else resolved.start
        self.goal = None if needs == "start" else resolved.goal
        if (self.start is None and needs != "goal") or (self.goal is None and needs != "start"):
            raise GridError(diagnostics.describe_missing_endpoints(builder, resolved, needs))
        self.maze = builder.build_maze(resolved.passable_mask)
        for note in builder.list_spacing_notes():
            self._emit_note(note)
        has_more_walls = builder.rules.radius or builder.cost is not None or height is not None
        self._passable_mask: Array = self.maze.open_cells if has_more_walls else resolved.passable_mask
        self.measure, self.unit = _get_measure(builder)

    def get_sources(self) -> Array:
        """Return the indices of the passable sources.

        Returns
        -------
        (n, ndim) ndarray of int
            One row per source. Sources on walls are omitted.
        """
        points = to_points(self._sources)
        return np.asarray(points[self._passable_mask[tuple(points.T)]])

    def list_sources(self) -> Array:
        """Return the sources in the order given, by which `nearest` and `distance_matrix` number them.

        The cells of a mask are in row-major order, without its walls. A point on a wall raises a `GridError`.

        Returns
        -------
        (k, ndim) ndarray of int
            The index of each source.

        Examples
        --------
        >>> gw.MazeProblem(gw.parse(["..#", "..."]), start=["1,0", ":,2"], needs="start").list_sources().tolist()
        [[1, 0], [1, 2]]
        """
        name, notation = f"`{self._source_role}`", self._builder.options.notation
        selections = [resolve_cell_selection(self.grid, [item], name, notation) for item in self._source_specifiers]
        sources = []
        for selection in selections or [self._sources]:
            assert selection is not None
            self._require_passable_cells(selection)
            points = to_points(selection)
            sources.append(points[self._passable_mask[tuple(points.T)]])
        return np.concatenate(sources)

    def check_sources(self) -> None:
        """Raise a `GridError` if no source is passable, or if any of a list of points is not."""
        self._require_passable_cells(self._sources)

    def shortest_path(self, *, closest: bool = False, facing: Sequence[int] | None = None) -> Path | None:
        """Find a shortest path from any start to any goal, or return None if there is none.

        A start on a wall raises a `GridError`, except in a numeric maze with an explicit `wall`, where puzzle inputs
        block the start to mean that there is no path.

        Parameters
        ----------
        closest : bool, optional
            Whether to end as near to an unreachable goal as possible. If the start is blocked, `start` becomes
            the nearest passable cell.
        facing : sequence of int, optional
            With `turn_cost`, the initial direction, as an offset.

        Returns
        -------
        Path or None
            A shortest path, or None if there is none. With `closest`, it may end at a cell that is not a goal.
        """
        start, goal = self._get_endpoints()
        if not closest:
            if self._builder.rules.wall is not None and is_numeric_maze(self.grid) and self._is_source_on_wall():
                return None
            self._require_passable_cells(self._sources, min_count=1)

        def compute_length(maze: Maze) -> float:
            path = maze.shortest_path(start, goal, closest, facing=facing)
            return np.inf if path is None else path.length

        self._check_outline(compute_length)
        path = self.maze.shortest_path(start, goal, closest, facing=facing)
        if path is not None and closest and not len(self.get_sources()):
            self._emit_note(f"{self._describe_source(start)}; the route starts at {self.format_point(path.cells[0])}")
            self.start = tuple(path.cells[0].tolist())
        return path

    def distance(
        self,
        limit: float | None = None,
        dtype: DTypeLike = np.float64,
        *,
        initial: ArrayLike | None = None,
        inward: bool = False,
    ) -> Array:
        """Return the shortest-path distance of each cell from the sources.

        Parameters
        ----------
        limit : float, optional
            The maximum distance. Cells beyond it count as unreachable.
        dtype : dtype, optional
            float64, float32, or a signed integer type if all distances are whole numbers.
        initial : float or array_like, optional
            The distance at which the sources start, as in `Maze.distance`.
        inward : bool, optional
            Whether to measure paths to the sources, instead of from them.

        Returns
        -------
        ndarray
            The distances, with the grid's shape. Unreachable cells are inf, or -1 in an integer `dtype`.
        """
        self.check_sources()
        self._check_outline(lambda maze: maze.distance(self._sources, limit, initial=initial, inward=inward))
        return self.maze.distance(self._sources, limit, dtype, initial=initial, inward=inward)

    def flow(self, *, initial: ArrayLike | None = None) -> Array:
        """Return the flow field toward the sources.

        Parameters
        ----------
        initial : float or array_like, optional
            The cost of ending at a source, as in `Maze.flow`.

        Returns
        -------
        (*shape, ndim) ndarray of int8
            The offset of each cell's next move; zeros where a path ends and at unreachable cells.
        """
        self.check_sources()
        self._check_outline(lambda maze: maze.distance(self._sources, initial=initial, inward=True))
        return self.maze.flow(self._sources, initial=initial)

    def nearest(self, limit: float | None = None) -> Array:
        """Compute the geodesic Voronoi partition (cost allocation) of the sources.

        Parameters
        ----------
        limit : float, optional
            The maximum distance. Cells beyond it count as unreachable.

        Returns
        -------
        ndarray of int32
            For each cell, the index in `list_sources` of its nearest source, or -1 if it is unreachable.

        Examples
        --------
        >>> gw.MazeProblem(gw.parse(["....."]), start=["0,4", "0,0"], needs="start").nearest(limit=1).tolist()
        [[1, 1, -1, 0, 0]]
        """
        sources = self.list_sources()

        def label_cells(maze: Maze) -> Array:
            labels = maze.nearest(sources)
            if limit is not None:
                labels[np.isinf(maze.distance(sources, limit))] = -1
            return labels

        self._check_outline(label_cells)
        return label_cells(self.maze)

    def distance_matrix(self) -> Array:
        """Compute the all-pairs shortest-path lengths between the sources.

        Returns
        -------
        (k, k) ndarray of float64
            The length from each of `list_sources` (rows) to each (columns); inf if there is no path.

        Examples
        --------
        >>> gw.MazeProblem(gw.parse(["A.B"]), start=["A", "B"], needs="start").distance_matrix().tolist()
        [[0.0, 2.0], [2.0, 0.0]]
        """
        sources = self.list_sources()
        self._check_outline(lambda maze: maze.distance_matrix(sources))
        return self.maze.distance_matrix(sources)

    def compute_visibility(self, *, limit: float | None = None, include_walls: bool = False) -> Array:
        """Return a mask of the cells that have a line of sight to any source.

        `limit` and `include_walls` need a 2D grid without `wrap`.

        Parameters
        ----------
        limit : float, optional
            The maximum Euclidean distance from a source, as in `Maze.compute_field_of_view`.
        include_walls : bool, optional
            Whether to add the walls that have a visible passable cell among their 8 neighbours.

        Returns
        -------
        ndarray of bool
            The visible cells, with the grid's shape.
        """
        self.check_sources()
        builder = self._builder
        supports_shadowcasting = len(self.grid.shape) == 2 and builder.height is None and not has_wrap(builder.rules)
        is_visible = np.zeros(self.grid.shape, bool)
        for source in self.get_sources():
            if supports_shadowcasting or limit is not None or include_walls:
                is_visible |= self.maze.compute_field_of_view(source, limit=limit, include_walls=include_walls)
            else:
                is_hidden = self._passable_mask & ~is_visible
                is_visible[is_hidden] = self.maze.visible(source[None], is_hidden)
        return is_visible

    def explain_unreachable_goal(self) -> str:
        """Return the likely reason that `shortest_path` did not reach the goal, with a remedy if one is known.

        Returns
        -------
        str
            A message that names the cause, such as a blocked endpoint or separating walls.
        """
        builder, resolved = self._builder, self._resolved
        start, goal = self._get_endpoints()
        if self._is_source_on_wall():
            reason, hint = self._describe_source(start), self._get_endpoint_hint()
        elif self._passable_mask[to_array_index(goal)].any():
            reason = diagnostics.describe_barriers(builder, resolved, start, goal)
            hint = get_illumination_hint(self.grid, builder.options)
        else:
            reason, hint = diagnostics.describe_blocked_goal(builder, resolved, goal), self._get_endpoint_hint()
        return f"{reason}.{hint}" if hint else reason

    def format_point(self, point: ArrayLike) -> str:
        """Format the index `point` in the notation of the rules: one-based, or in map coordinates.

        Parameters
        ----------
        point : array_like
            The zero-based index of a cell.

        Returns
        -------
        str
            The coordinates in parentheses. Map coordinates are followed by their unit, if they have one.
        """
        return self._builder.options.notation.format_point(self.grid, point)

    def format_path(self, path: Path) -> str:
        """Summarize `path` as its number of steps and its length, cost or time.

        Parameters
        ----------
        path : Path
            A result of `shortest_path`.

        Returns
        -------
        str
            A one-line summary, in terms of `measure` and `unit`.
        """
        return format_path_caption(path, f" {self.unit}" if self.unit else "", self.measure)

    def to_drawing(self, *, shaded: bool = True) -> Drawing:
        """Return a drawing of the walls, to which `copy.replace` can add results.

        Parameters
        ----------
        shaded : bool, optional
            Whether to show the heights, the costs or a ROS map's unknown space as grey levels.

        Returns
        -------
        Drawing
            The grid without overlays, with this problem's `unit`.
        """
        builder, walls = self._builder, self._resolved.unrestricted_mask
        terrain = builder.cost if builder.height is None else builder.height
        if shaded and terrain is not None:
            relief = render_relief(terrain.values, walls, high_is_light=builder.height is not None)
            return Drawing(self.grid, base=relief, unit=self.unit)
        return Drawing(self.grid, base=None if shaded and is_ros_map(self.grid) else walls, unit=self.unit)

    @property
    def _sources(self) -> CellSelection:
        sources = self.goal if self.start is None else self.start
        assert sources is not None
        return sources

    def _get_endpoints(self) -> tuple[CellSelection, CellSelection]:
        if self.start is None or self.goal is None:
            raise GridError('a path needs two endpoints. Create the problem with `needs="both"`.', parameter="needs")
        return self.start, self.goal

    def _emit_note(self, note: str | None) -> None:
        if note and self._on_note is not None:
            self._on_note(note)

    def _require_passable_cells(self, sources: CellSelection, *, min_count: int | None = None) -> None:
        """Raise if fewer than `min_count` of `sources` are passable. The default is all of a list, or 1 of a mask."""
        if min_count is None:
            min_count = len(sources) if isinstance(sources, list) else 1
        is_passable = self._passable_mask[to_array_index(sources)]
        if np.count_nonzero(is_passable) < min_count:
            cause = self._describe_source(sources, int(np.argmin(is_passable)))
            raise GridError(f"{cause}; choose an open cell.{self._get_endpoint_hint()}", parameter=self._source_role)

    def _check_outline(self, compute_distances: Callable[[Maze], float | Array]) -> None:
        """Raise if the result of `compute_distances` depends on an unspecified `outside`."""
        validate_outline_independence(self._resolved, lambda mask: compute_distances(self._builder.build_maze(mask)))

    def _is_source_on_wall(self) -> bool:
        return not self._resolved.unrestricted_mask[to_array_index(self._sources)].any()

    def _describe_source(self, sources: CellSelection, index: int = 0) -> str:
        cell = to_points(sources)[index]
        return diagnostics.describe_blocked_cell(self._builder, self._resolved, self._source_role, cell)

    def _get_endpoint_hint(self) -> str:
        return diagnostics.get_endpoint_hint(self._builder, self._passable_mask, self.start, self.goal)


def _get_measure(builder: MazeBuilder) -> tuple[Literal["length", "cost", "time"], str]:
    """Return what the length of a path represents, and its unit."""
    rules = builder.rules
    if rules.effort and builder.cost is None:
        return "time", "s"
    if builder.cost is not None or rules.turn_cost:
        return "cost", ""
    if rules.spacing is not None or rules.metric == "steps":
        return "length", ""
    return "length", builder.grid.unit or ""
