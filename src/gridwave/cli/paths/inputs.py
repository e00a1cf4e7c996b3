"""MazeInput: the grids of a path command, and the library's arguments for each."""

import math
import os
from collections.abc import Sequence
from typing import Literal

import numpy as np

import gridwave as gw
from gridwave.cli.context import CommandContext
from gridwave.cli.inputs import collect_symbols, has_piped_input
from gridwave.cli.messages import format_count, print_note
from gridwave.cli.output import Array
from gridwave.cli.paths.options import MazeOptions
from gridwave.cli.paths.walls import is_wall_file, read_wall_mask
lazy from gridwave.cli.paths.cost_table import resolve_cost_table

# The relative rounding error within which a length is printed as an integer.
INTEGER_TOLERANCE = 1e-12


class MazeInput:
    """Reads the cases or slices of a maze. Without a maze file, --height, --cost or --speed is the grid."""

    def __init__(self, context: CommandContext, file: str | None, options: MazeOptions) -> None:
        if options.height is None and (options.effort or options.max_climb is not None):
            raise gw.GridError(
                "--effort and --max-climb are for slopes. Give --height too, which may be the maze's own file."
            )
        self.context, self.options = context, options
        self._wall_files = list(filter(is_wall_file, options.wall))
        self._wall_values = next((text for text in reversed(options.wall) if text not in self._wall_files), None)
        self._cost_table = None if options.cost_table is None else resolve_cost_table(context, options.cost_table)
        self._input_aliases: set[str] = set()
        self.grids = self._read_grids(file) if options.grid_shape is None else [_create_grid(options.grid_shape, file)]

    def _read_grids(self, file: str | None) -> list[gw.Grid]:
        context, options = self.context, self.options
        layer_files = [name for name in (options.height, options.cost, options.speed) if name is not None]
        if file is None:
            file = layer_files[0] if layer_files and not has_piped_input() else "-"
        self._input_aliases = {name for name in layer_files if os.path.realpath(name) == os.path.realpath(file)}
        context.writer.protect_inputs([file, options.cost, options.speed])
        link_ends = [text for start, goal, _ in options.links for text in (start, goal)]
        symbols = collect_symbols(
            self._wall_values, [*options.start, *options.goal, *link_ends, *(self._cost_table or ())]
        )
        grids = context.reader.read_grids(file, symbols=symbols)
        is_grid_cost_layer = self._cost_table is not None and options.cost is None
        if not self._input_aliases and not is_grid_cost_layer:
            one_based = context.geometry.one_based
            gw.MazeRules(wall=self._wall_values, threshold=options.threshold, one_based=one_based).check_cases(grids)
        return grids

    def read_terrain(self, file: str | None, grid: gw.Grid) -> gw.Grid | None:
        """Return the layer that --cost, --speed or --height names, which may be `grid` itself."""
        if file is None:
            return None
        return grid if file in self._input_aliases else self.context.reader.read_layer(file, grid)

    def create_rules(self, grid: gw.Grid) -> gw.MazeRules:
        context, options = self.context, self.options
        return gw.MazeRules(
            wall=self._wall_values,
            wall_mask=read_wall_mask(context, self._wall_files, grid) if self._wall_files else None,
            cost_table=self._cost_table,
            threshold=options.threshold,
            outside=options.outside,
            one_way=[(context.reader.read_selectors([cells], grid)[0], moves) for cells, moves in options.one_way],
            links=[
                (context.reader.read_selectors([start], grid), context.reader.read_selectors([goal], grid), cost)
                for start, goal, cost in options.links
            ],
            corners=options.corners,
            metric=options.metric,
            spacing=context.geometry.spacing_argument,
            radius=options.radius,
            cost_at=options.cost_at,
            effort=options.effort,
            max_climb=options.max_climb,
            turn_cost=options.turn_cost,
            **context.geometry.point_keywords,
            **context.get_neighbour_keywords(grid),
        )

    def create_problem(
        self, grid: gw.Grid, needs: Literal["both", "start", "goal"], default_sources: Sequence[gw.Grid] = ()
    ) -> gw.MazeProblem:
        """Resolve the maze in `grid`. `default_sources` applies if no option names the sources."""
        reader, options = self.context.reader, self.options
        height, cost = self.read_terrain(options.height, grid), self.read_terrain(options.cost, grid)
        endpoints = {
            "start": reader.read_selectors(options.start, grid),
            "goal": reader.read_selectors(options.goal, grid),
        }
        if needs != "both" and not endpoints[needs]:
            endpoints[needs] = list(default_sources)
        return gw.MazeProblem(
            grid,
            self.create_rules(grid),
            start=endpoints["start"],
            goal=endpoints["goal"],
            cost=cost,
            speed=self.read_terrain(options.speed, grid),
            height=height,
            needs=needs,
            on_note=print_note,
        )

    def find_option_points(self, problem: gw.MazeProblem, name: Literal["start", "goal"]) -> list[Array]:
        """Return the points that each --from or --to selects, in the order of the options."""
        grid, texts = problem.grid, self.options.start if name == "start" else self.options.goal
        return [
            grid.find_points([selector], parameter=name, **self.context.geometry.point_keywords)
            for selector in self.context.reader.read_selectors(texts, grid)
        ]


def _create_grid(shape: tuple[int, ...], file: str | None) -> gw.Grid:
    """Return the grid of --grid-shape, in which every cell is passable."""
    if file is not None:
        raise gw.GridError(f"--grid-shape replaces the input file. Omit it, or omit {file}.")
    try:
        return gw.Grid(np.ones(shape, bool))
    except ValueError as error:
        raise gw.GridError(f"--grid-shape is too large: {error}") from None


def report_unit(context: CommandContext, problem: gw.MazeProblem) -> dict[str, str]:
    """Return the JSON member for the unit of the distances. Without --json, print a note if they are times."""
    if problem.unit == "s" and not context.output_options.as_json:
        print_note("the times are in seconds")
    return {"unit": problem.unit} if problem.unit else {}


def format_sources(problem: gw.MazeProblem) -> str:
    """Return the only source as a point, or else the number of sources."""
    sources = problem.get_sources()
    return problem.format_point(sources[0]) if len(sources) == 1 else format_count(len(sources), "cell")


def format_length(length: float) -> str:
    """Format a path length: -1 for no path, an integer if it is one within rounding error, or else 6 decimals."""
    if math.isinf(length):
        return "-1"
    return str(round(length)) if abs(length - round(length)) <= INTEGER_TOLERANCE * length else f"{length:.6f}"
