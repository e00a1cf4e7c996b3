"""The `path` command, and its output as a length, JSON, a file or a drawing."""

from copy import replace
from functools import partial

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import print_note
from gridwave.cli.output import print_json
from gridwave.cli.parsing import Command, bundle_options, combine_decorators, get_suffix
from gridwave.cli.paths import options as maze
from gridwave.cli.paths.inputs import MazeInput, format_length
from gridwave.cli.paths.options import MazeOptions, Offset
lazy from gridwave.cli.paths.scenarios import run_scenarios


@click.command(cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option(
    "--from",
    "start",
    "A start: a point (3,4 or end,end; on a ROS map, x,y in metres), a side (0,:), a symbol, a value, "
    "a colour, or a file: a mask, GeoJSON or a CSV of points.",
)
@maze.create_endpoint_option("--to", "goal", "A goal, in the same forms.")
@shared.points
@maze.path_option("--closest", is_flag=True, help="End as near to the goal as possible, even from a blocked start.")
@maze.path_option("--smooth", is_flag=True, help="Smooth the path into an any-angle path of straight segments.")
@maze.facing
@maze.path_option("--scenarios", metavar="FILE", help="Print a length for each query of a Moving AI scenario file.")
@combine_decorators(maze.move_rules, maze.turn_cost, maze.links, shared.input_and_output, shared.crs)
@pass_context
@bundle_options(options=MazeOptions)
def path(
    context: CommandContext,
    file: str | None,
    options: MazeOptions,
    closest: bool,
    smooth: bool,
    facing: Offset | None,
    scenarios: str | None,
) -> None:
    """Print the length of a shortest path (BFS, Dijkstra or A*), or -1 if there is none.

    The path runs from any start to any goal. The endpoints come from --from and --to; else from the
    maze's marks, coordinate line or two coloured dots; else from its two openings.

    \b
    Examples:
      gridwave path maze.txt --show
      gridwave path maze.png --picture solved.png
      gridwave path --cost risk.txt --from 0,0 --to end,end
      gridwave path map.yaml --from -2,-0.5 --to 2,0.5 --radius 0.2 --smooth --json
      gridwave path --height dem.tif --effort hiking --from 9,9 --to 80,70 -o walk.geojson
    """
    if smooth and (
        options.height or options.one_way or options.turn_cost or options.links or options.metric == "steps"
    ):
        raise gw.GridError(
            "--smooth draws lines at any angle, so it goes without "
            "--height, --one-way, --turn-cost, --link and --metric steps."
        )
    if facing and not options.turn_cost:
        print_note("--facing changes nothing without --turn-cost")
    writer = context.writer
    if scenarios is None:
        writer.set_output_kinds("grid", "features")
        maze_input = MazeInput(context, file, options)
        writer.run_cases(maze_input.grids, partial(_solve, maze_input, closest=closest, smooth=smooth, facing=facing))
        return
    if options.start or options.goal or closest or smooth or facing or context.output_options.requests_drawing:
        raise gw.GridError(
            "--scenarios runs many queries, so it goes without "
            "--from, --to, --closest, --smooth, --facing, --show and --picture."
        )
    writer.set_output_kinds("table")
    writer.protect_inputs([scenarios])
    maze_input = MazeInput(context, file, options)
    writer.run_cases(maze_input.grids, partial(run_scenarios, maze_input, scenarios))


def _solve(maze_input: MazeInput, grid: gw.Grid, *, closest: bool, smooth: bool, facing: Offset | None) -> None:
    """Find and output the path of one case."""
    context, problem = maze_input.context, maze_input.create_problem(grid, "both")
    output_options = context.output_options
    grid_path = problem.shortest_path(closest=closest, facing=facing)
    result = problem.maze.smooth(grid_path) if smooth and grid_path is not None else grid_path
    reason = None if result is not None and result.reached else problem.explain_unreachable_goal()
    if result is None:
        print_note(f"no route: {reason}")
    elif reason:
        print_note(f"{reason.removesuffix('.')}; the route ends at {problem.format_point(result.cells[-1])}")
    elif problem.measure == "time" and not output_options.as_json:
        print_note(_format_walking_time(result.length))
    if output_options.output is not None:
        _save_path(context, problem, result, smooth=smooth)
    if output_options.picture:
        _save_picture(context, problem, result, None if grid_path is None else grid_path.length, smooth=smooth)
    if output_options.show:
        distances = problem.maze.distance(problem.get_sources())
        drawing = replace(problem.to_drawing(shaded=False), distance=distances, path=result)
        context.writer.show(drawing, rasterize=smooth)
    if output_options.as_json:
        print_json(_build_record(problem, result, reason, index_base=int(context.geometry.one_based)))
    else:
        print(format_length(np.inf if result is None else result.length))


def _format_walking_time(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    text = f"{seconds:,.0f} seconds on foot"
    return f"{text}, or {hours:,} h {minutes} min" if hours else text


def _summarize_path(problem: gw.MazeProblem, result: gw.Path | None) -> dict[str, object]:
    """Return the totals that JSON and GeoJSON output share."""
    summary: dict[str, object] = {"length": None if result is None else result.length}
    if problem.unit:
        summary["unit"] = problem.unit
    if result is None:
        return summary | {"travelled": None, "steps": None, "reached": False}
    return summary | {"travelled": result.travelled, "steps": result.steps, "reached": bool(result.reached)}


def _create_empty_path(grid: gw.Grid) -> gw.Path:
    return gw.Path(np.empty((0, len(grid.shape)), np.int64), np.inf, reached=False)


def _build_record(
    problem: gw.MazeProblem, result: gw.Path | None, reason: str | None, *, index_base: int
) -> dict[str, object]:
    """Return the JSON output. Of several starts and goals, it names those that the path joins, or else the first."""
    grid = problem.grid
    assert problem.start is not None and problem.goal is not None
    cells = (_create_empty_path(grid) if result is None else result).cells
    starts = problem.get_sources() if result is None else cells
    if not len(starts):
        starts = grid.find_points(problem.start)
    goal = grid.find_points(problem.goal)[0] if reason else cells[-1]
    record = _summarize_path(problem, result) | {
        "start": (starts[0] + index_base).tolist(),
        "goal": (goal + index_base).tolist(),
        "cells": (cells + index_base).tolist(),
    }
    optional_members = {
        "moves": None if result is None else result.moves,
        "waypoints": None if grid.frame is None else grid.frame.to_map(cells).tolist(),
        "reason": reason,
    }
    return record | {name: value for name, value in optional_members.items() if value is not None}


def _save_path(context: CommandContext, problem: gw.MazeProblem, result: gw.Path | None, *, smooth: bool) -> None:
    converted = gw.convert_path(
        _create_empty_path(problem.grid) if result is None else result,
        get_suffix(context.output_options.output),
        grid=problem.grid,
        properties=_summarize_path(problem, result),
        one_based=context.geometry.one_based,
        rasterize=smooth and result is not None,
    )
    context.writer.save(converted)


def _save_picture(
    context: CommandContext,
    problem: gw.MazeProblem,
    result: gw.Path | None,
    search_limit: float | None,
    *,
    smooth: bool,
) -> None:
    """Draw the path. An animation or a failed search also shows the distances, up to `search_limit`."""
    shows_search = result is None or get_suffix(context.output_options.picture) == ".gif"
    distances = problem.maze.distance(problem.get_sources(), search_limit) if shows_search else None
    caption = "no route" if result is None else problem.format_path(result)
    if smooth:
        caption = caption.replace("step", "leg")
    context.writer.save_picture(replace(problem.to_drawing(), distance=distances, path=result, caption=caption))
