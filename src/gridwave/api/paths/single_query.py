"""The functions that answer one query without a persistent Maze."""

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike

from gridwave.api.paths.arguments import AllowedMoves, CostAt, Direction, LinkCosts
from gridwave.api.paths.maze import Maze
from gridwave.core.arrays import Array
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.path import Path
from gridwave.paths.moves import Corners, MoveMetric
from gridwave.selection.axis_mapping import Cells, GridLike
lazy from gridwave.paths.slopes import Effort


class _SingleQueryMaze(Maze):
    _is_reused = False


def shortest_path(
    open_cells: GridLike | None,
    start: Cells,
    goal: Cells,
    closest: bool = False,
    *,
    facing: Direction | None = None,
    connectivity: Connectivity = None,
    corners: Corners | None = None,
    metric: MoveMetric = "euclidean",
    cost: GridLike | None = None,
    spacing: ArrayLike | None = None,
    radius: float = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    cost_at: CostAt | None = None,
    height: GridLike | None = None,
    effort: Effort = None,
    max_climb: float | None = None,
    allowed: AllowedMoves | None = None,
    turn_cost: float = 0,
    links: LinkCosts | None = None,
) -> Path | None:
    """Find a shortest path on a grid with A*, jump point search or Hadlock's algorithm.

    Parameters
    ----------
    open_cells : array_like or Grid or None
        Nonzero cells are passable. With `cost` or `height`, None makes all cells passable.
    start, goal : point, sequence of points, or bool mask
        The candidate endpoints. Those on walls are ignored; it is an error if every start is on a wall.
    closest : bool, optional
        If no goal is reachable, end at the reachable cell with the minimum Euclidean distance to a goal, and set
        `Path.reached` to False. Also snap a start that is on a wall to the closest passable cell.
    facing : sequence of int or {"U", "D", "L", "R"}, optional
        With `turn_cost`, the heading before the first move.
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

    Returns
    -------
    Path or None
        A shortest path, or None if there is none.

    See Also
    --------
    Maze : Reuses its working memory over many queries.
    distance : The distance to every cell.

    Examples
    --------
    >>> gw.shortest_path([[1, 1],
    ...                   [0, 1]], (0, 0), (1, 1)).cells.tolist()
    [[0, 0], [0, 1], [1, 1]]
    """
    maze = _SingleQueryMaze(
        open_cells, connectivity, corners, metric, cost, spacing, radius, wrap, workers,
        cost_at=cost_at, height=height, effort=effort, max_climb=max_climb, allowed=allowed, turn_cost=turn_cost,
        links=links,
    )  # fmt: skip
    return maze.shortest_path(start, goal, closest, facing=facing)


def distance(
    open_cells: GridLike | None,
    sources: Cells,
    limit: float | None = None,
    dtype: DTypeLike = np.float64,
    *,
    initial: GridLike | None = None,
    inward: bool = False,
    connectivity: Connectivity = None,
    corners: Corners | None = None,
    metric: MoveMetric = "euclidean",
    cost: GridLike | None = None,
    spacing: ArrayLike | None = None,
    radius: float = 0,
    wrap: Wrap = False,
    workers: int | None = None,
    cost_at: CostAt | None = None,
    height: GridLike | None = None,
    effort: Effort = None,
    max_climb: float | None = None,
    allowed: AllowedMoves | None = None,
    turn_cost: float = 0,
    links: LinkCosts | None = None,
) -> Array:
    """Compute the geodesic distance field (cost distance) with breadth-first search or Dijkstra's algorithm.

    Parameters
    ----------
    open_cells : array_like or Grid or None
        Nonzero cells are passable. With `cost` or `height`, None makes all cells passable.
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

    Returns
    -------
    ndarray
        The distances, with the grid's shape. Unreachable cells are inf, or -1 in an integer `dtype`.

    See Also
    --------
    Maze : Reuses its working memory over many queries.
    clearance : The Euclidean distance transform.

    Examples
    --------
    >>> gw.distance([[1, 1, 0, 1]], (0, 0), dtype=int).tolist()
    [[0, 1, -1, -1]]
    """
    maze = _SingleQueryMaze(
        open_cells, connectivity, corners, metric, cost, spacing, radius, wrap, workers,
        cost_at=cost_at, height=height, effort=effort, max_climb=max_climb, allowed=allowed, turn_cost=turn_cost,
        links=links,
    )  # fmt: skip
    return maze.distance(sources, limit, dtype, initial=initial, inward=inward)
