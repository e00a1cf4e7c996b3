"""The `visible` command."""

from copy import replace

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import format_count
from gridwave.cli.output import Array
from gridwave.cli.parsing import Command, bundle_options, combine_decorators, get_suffix
from gridwave.cli.paths import options as maze
from gridwave.cli.paths.inputs import MazeInput, format_sources
from gridwave.cli.paths.options import MazeOptions


@click.command(cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option("--from", "start", "An observer, in the forms that `path` takes.")
@maze.create_endpoint_option("--to", "goal", "A target: any number of cells for one observer, or else one for each.")
@shared.geometry_option("--limit", type=float, metavar="D", help="The radius of the field of view.")
@shared.selection_option("--include-walls", is_flag=True, help="Add the walls that adjoin the field of view.")
@combine_decorators(shared.points, maze.walls_and_geometry, shared.input_and_output)
@pass_context
@bundle_options(options=MazeOptions)
def visible(
    context: CommandContext, file: str | None, options: MazeOptions, limit: float | None, include_walls: bool
) -> None:
    """Test line of sight: whether the straight line between two cells crosses only passable cells.

    It prints true or false for each pair of --from and --to. Without --to, it marks the field of view:
    the cells that are visible from any observer, by shadowcasting.

    \b
    Examples:
      gridwave visible level.txt --from 1,1 --to 4,7
      gridwave visible level.txt --from @ --limit 8 --include-walls --picture view.png
    """
    writer, output_options = context.writer, context.output_options
    if get_suffix(output_options.picture) == ".gif":
        raise gw.GridError("a line of sight has no search to animate. Draw it as .png or .jpg.")
    has_targets = bool(options.goal)
    if has_targets and (limit is not None or include_walls):
        raise gw.GridError("--limit and --include-walls apply to a field of view, so they go without --to.")
    writer.set_output_kinds("table" if has_targets else "grid")
    maze_input = MazeInput(context, file, replace(options, outside=True))  # an outline never blocks a line of sight

    def run_case(grid: gw.Grid) -> None:
        problem = maze_input.create_problem(grid, "both" if has_targets else "start")
        if has_targets:
            is_visible = _write_pair_results(maze_input, problem)
        else:
            is_visible = problem.compute_visibility(limit=limit, include_walls=include_walls)
            result = problem.grid.with_values(is_visible, cleaned=False)
            writer.write_grid(result, "visible", cells=int(np.count_nonzero(is_visible)))
        if output_options.picture:
            caption = f"{format_count(int(np.count_nonzero(is_visible)), 'cell')} seen from {format_sources(problem)}"
            writer.save_picture(replace(problem.to_drawing(), labels=is_visible, caption=caption))
        if output_options.show:
            writer.show(replace(problem.to_drawing(shaded=False), labels=is_visible))

    writer.run_cases(maze_input.grids, run_case, prints_grids=not has_targets)


def _write_pair_results(maze_input: MazeInput, problem: gw.MazeProblem) -> Array:
    """Output whether each target is visible from its observer, and return a mask of the visible targets."""
    context = maze_input.context
    problem.check_sources()
    assert problem.start is not None
    if maze_input.options.start:
        observers = np.concatenate(maze_input.find_option_points(problem, "start"))
    else:
        observers = problem.grid.find_points(problem.start)
    targets = np.concatenate(maze_input.find_option_points(problem, "goal"))
    results = np.asarray(problem.maze.visible(observers, targets))
    observers, targets = np.broadcast_arrays(observers, targets)
    index_base = int(context.geometry.one_based)
    table = gw.tabulate_points(observers + index_base, "from_") | gw.tabulate_points(targets + index_base, "to_")
    table["visible"] = results
    if context.output_options.as_json:
        context.writer.write_rows(table)
    else:
        context.writer.save(table)
        print("\n".join(np.where(results, "true", "false")))
    is_visible = np.zeros(problem.grid.shape, bool)
    is_visible[tuple(targets[results].T)] = True
    return is_visible
