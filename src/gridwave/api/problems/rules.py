"""MazeRules, and the construction of a `Maze` from a grid by those rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.grid import Grid, as_grid
from gridwave.api.paths.geometry import resolve_geometry
from gridwave.api.paths.maze import Maze
from gridwave.api.selectable import CellSelector, ValueSelector
from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.neighbours import Connectivity, Offset, Wrap
from gridwave.core.raster import Raster
from gridwave.core.validation import Point, format_point, validate_non_negative
from gridwave.paths.moves import get_moves
from gridwave.selection.axis_mapping import AxisMapping
from gridwave.selection.cell_selection import PointNotation, list_specifiers, resolve_cell_selection, to_array_index
from gridwave.selection.mazes import MazeOptions, validate_case_consistency
from gridwave.selection.symbols import join_symbols, to_numeric_raster
lazy from gridwave.api.problems import costs
lazy from gridwave.selection.value_mapping import ValueTable

# A rule that links two large masks would exhaust memory.
MAX_LINKS_PER_RULE = 10**6

type NoteHandler = Callable[[str], object]
# Aliases are evaluated lazily, unlike the annotations of a dataclass, so they import nothing.
type Spacing = ArrayLike | None
type Layer = Grid | ArrayLike | None
type CostTable = ValueTable | None


@dataclass(frozen=True, kw_only=True, eq=False)
class MazeRules:
    """How to interpret a grid as a maze: which cells are walls, how points are written, and which moves are allowed.

    Parameters
    ----------
    wall, threshold, outside : optional
        As in `Grid.maze`. With `wrap`, `outside` defaults to True.
    wall_mask : Grid or array_like, optional
        Its nonzero cells are walls, in addition to those of the grid.
    cost_table : mapping, optional
        The cost of each cell value, as in `Grid.map_values`. It applies to the `cost` layer or, without one, to the
        grid in place of the default wall rules. There, an endpoint's marker that is not listed costs 1.
    xy, one_based, on_map : bool, optional
        The notation of points, as in `Grid.find_cells`. Messages use it too.
    one_way : sequence of (cells, moves), optional
        Cells, in any form that `Grid.find_cells` takes, and the offsets of the only moves that may leave them.
        A symbol named here is passable, and may be absent from the grid.
    links : sequence of (start, goal, cost), optional
        Directed edges, as in `Maze`, from every cell of `start` to every other cell of `goal`. Both are in any form
        that `Grid.find_cells` takes, and a symbol named here is passable. Of parallel links, the cheapest applies.
    connectivity, corners, metric, spacing, radius, wrap, workers, cost_at, effort, max_climb, turn_cost : optional
        As in `Maze`.

    Examples
    --------
    >>> rules = gw.MazeRules(one_way=[("<", [(0, -1)])])
    >>> gw.MazeProblem(gw.parse(["S<G", "..."]), rules).shortest_path().moves
    'DRRU'
    """

    wall: ValueSelector | None = None
    threshold: float | str | None = None
    outside: bool | None = None
    wall_mask: Layer = None
    cost_table: CostTable = None
    xy: bool = False
    one_based: bool = False
    on_map: bool = False
    one_way: Sequence[tuple[CellSelector, Sequence[Offset]]] = ()
    links: Sequence[tuple[CellSelector, CellSelector, float]] = ()
    connectivity: Connectivity = None
    corners: Literal["avoid", "graze", "squeeze"] | None = None
    metric: Literal["euclidean", "steps"] = "euclidean"
    spacing: Spacing = None
    radius: float = 0
    wrap: Wrap = False
    workers: int | None = None
    cost_at: Literal["entry", "both"] | None = None
    effort: Literal["hiking"] | None = None
    max_climb: float | None = None
    turn_cost: float = 0

    def check_cases(self, grids: Sequence[Grid]) -> None:
        """Raise a `GridError` if the coordinate lines of a file's test cases imply different passable values.

        Parameters
        ----------
        grids : sequence of Grid
            The test cases of one file. They are not checked if the rules give `wall` or `threshold`.
        """
        validate_case_consistency(grids, _to_maze_options(self, is_terrain=False))


class MazeBuilder:
    """Holds a grid with its cost and height layers, and builds a `Maze` for a passable mask."""

    def __init__(
        self,
        grid: Grid,
        rules: MazeRules,
        *,
        cost: Layer,
        speed: Layer,
        height: Layer,
        endpoints: Sequence[object] = (),
    ) -> None:
        if speed is not None and (cost is not None or rules.cost_table is not None):
            raise GridError("`speed` determines the costs, so it excludes `cost` and `cost_table`.", parameter="speed")
        if cost is None and rules.cost_table is not None:
            cost = grid
        self.rules = rules
        self.options = _to_maze_options(rules, is_terrain=cost is grid or speed is grid or height is grid)
        self.cost = None
        wall = rules.wall if cost is grid or speed is grid else None
        if speed is not None:
            self.cost = costs.convert_speed_to_cost(as_grid(speed), wall)
        elif cost is not None and rules.cost_table is not None:
            self.cost = costs.apply_cost_table(
                as_grid(cost),
                rules.cost_table,
                wall=wall,
                endpoints=[*endpoints, *_list_link_ends(rules)] if cost is grid else (),
            )
            if cost is grid and as_grid(grid).kind == "symbols":  # its letters are terrain types or markers, not levels
                wall_symbols = costs.list_wall_symbols(grid, rules.cost_table, wall)
                self.options = replace(self.options, wall=wall_symbols, is_terrain=False)
        elif cost is not None:
            self.cost = to_numeric_raster(as_grid(cost), wall)
        self.height = None
        self.grid = as_grid(grid)
        if height is not None:
            self.height = to_numeric_raster(as_grid(height), rules.wall if height is grid else None)
        for layer in (self.cost, self.height):
            if layer is not None and _has_geometry(layer) and not _has_geometry(self.grid):
                self._adopt_geometry(layer)
        if self.height is not None:
            self.height = self.height.align_to(self.grid, name="height")
        if self.cost is not None:
            self.cost = self.cost.align_to(self.grid, name="cost" if speed is None else "speed")
        self._wall_mask = None
        if rules.wall_mask is not None:
            self._wall_mask = AxisMapping(self.grid.shape, self.grid).resolve_mask(
                as_grid(rules.wall_mask), "wall_mask"
            )

    def apply_wall_mask(self, passable_mask: Array) -> Array:
        """Return `passable_mask` without the cells of the rules' `wall_mask`."""
        return passable_mask if self._wall_mask is None else passable_mask & ~self._wall_mask

    def _adopt_geometry(self, layer: Raster) -> None:
        """Take the metric and georeferencing from a cost or height layer, as `Maze` does if its mask has none."""
        grid = self.grid
        if layer.shape == grid.shape:  # otherwise, alignment reports the mismatch
            source = layer.source if layer.frame and grid.slice_name is None else grid.source
            self.grid = replace(grid, calibration=layer.calibration, frame=layer.frame, source=source)

    def build_maze(self, passable_mask: Array, *, ignores_corners: bool = False) -> Maze:
        rules = self.rules
        return Maze(
            self.grid.with_raw_values(passable_mask),
            connectivity=rules.connectivity,
            corners="squeeze" if ignores_corners else rules.corners,
            metric=rules.metric,
            cost=self.cost,
            spacing=rules.spacing,
            radius=rules.radius,
            wrap=rules.wrap,
            workers=rules.workers,
            cost_at=rules.cost_at,
            height=self.height,
            effort=rules.effort,
            max_climb=rules.max_climb,
            allowed=self._build_allowed_moves() if rules.one_way else None,
            turn_cost=rules.turn_cost,
            links=self._build_links() if rules.links else None,
        )

    def list_spacing_notes(self) -> list[str]:
        """Return the caveats about the cell size, unless the rules give one."""
        notes = []
        if self.rules.spacing is None and self.rules.effort and not self.grid.spacing:
            notes.append("taking each cell as 1 m wide; give its size with `spacing`")
        return notes

    def resolve_connectivity(self) -> Connectivity:
        """Return the connectivity of the rules, or else the grid's default. None means face neighbours."""
        mapping = AxisMapping(self.grid.shape, self.grid)
        connectivity = mapping.resolve_connectivity(self.rules.connectivity)
        if connectivity is None:
            return resolve_geometry(mapping, self.rules.spacing, self.grid).default_connectivity
        return connectivity

    def _build_links(self) -> dict[tuple[Point, Point], float]:
        """Return the cost of the link between each pair of cells that the rules join."""
        links: dict[tuple[Point, Point], float] = {}
        for start, goal, cost in self.rules.links:
            cost = validate_non_negative(cost, "the cost in `links`")
            starts, goals = self._select_link_ends(start), self._select_link_ends(goal)
            if len(starts) * len(goals) > MAX_LINKS_PER_RULE:
                raise GridError(
                    f"`links` joins {len(starts):,} cells to {len(goals):,}, which exceeds the limit of "
                    f"{MAX_LINKS_PER_RULE:,} pairs. Select fewer cells.",
                    parameter="links",
                )
            for pair in product(starts, goals):
                if pair[0] != pair[1]:
                    links[pair] = min(cost, links.get(pair, cost))
        return links

    def _select_link_ends(self, selector: CellSelector) -> list[Point]:
        rules = self.rules
        points = self.grid.find_points(
            selector, xy=rules.xy, one_based=rules.one_based, on_map=rules.on_map, parameter="links"
        )
        return list(map(tuple, points.tolist()))

    def _build_allowed_moves(self) -> dict[Offset, Array]:
        """Return the cells that each move may leave. A cell in several one-way rules has the moves of all of them."""
        shape = self.grid.shape
        mapping = AxisMapping(shape, self.grid)
        offsets = get_moves(len(shape), self.resolve_connectivity(), "squeeze", "euclidean", None, False).offsets
        is_unrestricted = np.ones(shape, bool)
        allowed = {offset: np.zeros(shape, bool) for offset in offsets}
        for selector, moves in self.rules.one_way:
            cells = self._select_one_way_cells(selector)
            is_unrestricted[cells] = False
            for move in moves:
                offset = tuple(mapping.resolve_per_axis(move))
                if offset not in allowed:
                    name = repr(selector) if isinstance(selector, str) else "a selection of cells"
                    raise GridError(
                        f"`one_way` gives {name} the move {format_point(offset)}, which `connectivity` lacks.",
                        parameter="one_way",
                    )
                allowed[offset][cells] = True
        return {offset: mask | is_unrestricted for offset, mask in allowed.items()}

    def _select_one_way_cells(self, selector: CellSelector) -> Array:
        if self.grid.kind == "symbols" and isinstance(selector, str) and len(selector) == 1:
            return np.asarray(np.asarray(self.grid.values) == ord(selector))  # the symbol may be absent
        mask = np.zeros(self.grid.shape, bool)
        selection = resolve_cell_selection(self.grid, list_specifiers(selector), "`one_way`", self.options.notation)
        if selection is not None:
            mask[to_array_index(selection)] = True
        return mask


def has_wrap(rules: MazeRules) -> bool:
    """Return whether any axis has periodic boundaries."""
    return any(rules.wrap) if isinstance(rules.wrap, tuple) else bool(np.any(rules.wrap))


def _has_geometry(raster: Raster) -> bool:
    return raster.calibration is not None or raster.frame is not None


def _list_link_ends(rules: MazeRules) -> Sequence[object]:
    return [cells for start, goal, _ in rules.links for cells in list_specifiers(start) + list_specifiers(goal)]


def _to_maze_options(rules: MazeRules, *, is_terrain: bool) -> MazeOptions:
    """Return the rules that select cells. `is_terrain` means that the grid is its own cost or height layer."""
    return MazeOptions(
        wall=rules.wall,
        threshold=rules.threshold,
        notation=PointNotation(xy=rules.xy, one_based=rules.one_based, on_map=rules.on_map),
        outside=True if rules.outside is None and has_wrap(rules) else rules.outside,
        is_terrain=is_terrain,
        keeps_margin=bool(rules.radius),
        passable_symbols=join_symbols(cells for cells, _ in rules.one_way),
        link_symbols=join_symbols(_list_link_ends(rules)),
    )
