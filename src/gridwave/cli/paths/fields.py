"""The commands that compute a value for every cell: distance and flow."""

import sys
from dataclasses import replace
from typing import Literal

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import print_note
from gridwave.cli.output import Array, CellArray, Table, print_json
from gridwave.cli.parsing import Command, bundle_options, combine_decorators, get_suffix, parse_floats
from gridwave.cli.paths import options as maze
from gridwave.cli.paths.inputs import MazeInput, format_sources, report_unit
from gridwave.cli.paths.options import MazeOptions

# The formats in which -1 marks an unreached cell.
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".asc")
# One symbol for each offset of a 3×3 neighbourhood, in row-major order.
_ARROWS = "↖↑↗←.→↙↓↘"
_ASCII_ARROWS = "7^9<.>1v3"  # diagonal moves are the digits of a numeric keypad


@click.command(cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option("--from", "start", "A source, in the forms that `path` takes.")
@combine_decorators(maze.initial, shared.points)
@shared.geometry_option("--inward", is_flag=True, help="Measure the distance to the sources, not from them.")
@shared.geometry_option("--limit", type=float, metavar="D", help="Leave cells beyond this distance unreached.")
@combine_decorators(maze.move_rules, maze.turn_cost, maze.links, shared.input_and_output, shared.crs)
@shared.output_option(
    "--dtype",
    type=click.Choice(["float64", "float32", "int64", "int32", "int16", "int8"]),
    help="The data type that -o writes.  [default: float64; in TIFF, float32]",
)
@pass_context
@bundle_options(options=MazeOptions)
def distance(
    context: CommandContext,
    file: str | None,
    options: MazeOptions,
    initial: str | None,
    inward: bool,
    limit: float | None,
    dtype: str | None,
) -> None:
    """Compute a distance field (BFS or Dijkstra): each cell's distance from the nearest source.

    The sources come from --from, else from the maze's start, else from its first opening. Unreached
    cells are -1 in text and in integer files, inf in float files, and null in JSON. GeoJSON gets the
    outline of the reached cells: an isochrone. --connectivity 16 or 32 reduces the direction bias of
    8 neighbours.

    \b
    Examples:
      gridwave distance floor.png --from 10,20 --from 300,40 -o field.npy --picture field.png
      gridwave distance --cost friction.tif --from towns.geojson -o minutes.tif
      gridwave distance --height dem.tif --effort hiking --from 9,9 --limit 3600 -o hour.geojson
    """
    context.writer.set_output_kinds("grid", "features")
    maze_input = MazeInput(context, file, options)
    output_dtype = dtype or context.writer.get_default_float_dtype()

    def run_case(grid: gw.Grid) -> None:
        problem, initial_distances = _create_field_problem(maze_input, grid, "start", initial)
        distances = problem.distance(limit, output_dtype, initial=initial_distances, inward=inward)
        if initial is not None:
            _check_negative_distances(context, distances)
        _write_distances(context, problem, distances)
        if context.output_options.requests_drawing:
            _draw_field(context, problem, distances, preposition="to" if inward else "from")

    context.writer.run_cases(maze_input.grids, run_case, prints_grids=True)


def _check_negative_distances(context: CommandContext, distances: Array) -> None:
    """Raise if a negative distance would be written as text, where it could be read as unreached."""
    options = context.output_options
    if options.output is None:
        is_text = not (options.as_json or options.requests_drawing)
    else:
        is_text = get_suffix(options.output) in _TEXT_SUFFIXES
    if is_text and distances.dtype.kind == "f" and distances.min() < 0:
        raise gw.GridError(
            f"a distance is {distances.min():g}, and in text -1 means unreached. Use --json, or -o with .npy or .tif."
        )


def _write_distances(context: CommandContext, problem: gw.MazeProblem, distances: Array) -> None:
    options = context.output_options
    members: dict[str, object] = {}
    if options.as_json:
        members["sources"] = problem.get_sources() + int(context.geometry.one_based)
    members |= report_unit(context, problem)
    if get_suffix(options.output) != ".geojson":
        context.writer.write_grid(problem.grid.with_values(distances, cleaned=False), "distance", **members)
        return
    is_reached = np.isfinite(distances) if distances.dtype.kind == "f" else distances >= 0
    polygons = gw.outlines(problem.grid.with_raw_values(is_reached.view(np.uint8)), labelled=True)
    table = {"label": polygons.labels}
    context.writer.save(
        gw.Features(coords=polygons.coords, offsets=polygons.offsets, properties=table, crs=polygons.crs)
    )
    if options.as_json:
        print_json(members | {"distance": distances})


@click.command(cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option("--to", "goal", "A goal, in the forms that `path` takes.")
@combine_decorators(maze.initial, shared.points, maze.move_rules, shared.input_and_output)
@pass_context
@bundle_options(options=MazeOptions)
def flow(context: CommandContext, file: str | None, options: MazeOptions, initial: str | None) -> None:
    """Compute a flow field: each cell's next move toward the nearest goal.

    The goals come from --to, else from the maze. A 2D grid is printed as arrows, with G for goals, # for
    walls and a dot where no goal is reachable. JSON and NPY hold each cell's offset, and CSV a row for
    each cell that moves. A terminal without Unicode gets ^ v < > and, for diagonal moves, 7 9 1 3 as on
    a numeric keypad.

    \b
    Example:
      gridwave flow level.txt --to D --connectivity 8 -o flow.npy --picture flow.png
    """
    writer, output_options = context.writer, context.output_options
    index_base = int(context.geometry.one_based)
    writer.set_output_kinds("table")
    maze_input = MazeInput(context, file, options)

    def run_case(grid: gw.Grid) -> None:
        problem, initial_distances = _create_field_problem(maze_input, grid, "goal", initial)
        moves = problem.flow(initial=initial_distances)
        if output_options.output is not None:
            writer.save(_convert_flow(problem, moves, get_suffix(output_options.output), index_base, _ARROWS))
        if output_options.as_json:
            print_json({"goals": problem.get_sources() + index_base, "flow": moves})
        elif output_options.output is None and not output_options.requests_drawing:
            gw.write(sys.stdout, _convert_flow(problem, moves, ".txt", index_base, _select_stdout_arrows()))
        if output_options.requests_drawing:
            distances = problem.distance(initial=initial_distances, inward=True)
            _draw_field(context, problem, distances, preposition="to", moves=moves)

    writer.run_cases(maze_input.grids, run_case, prints_grids=True)


def _select_stdout_arrows() -> str:
    """Return the arrow symbols that the encoding of standard output can represent."""
    try:
        _ARROWS.encode(sys.stdout.encoding or "utf-8")
    except UnicodeEncodeError:
        return _ASCII_ARROWS
    return _ARROWS


def _convert_flow(
    problem: gw.MazeProblem, moves: Array, suffix: str, index_base: int, arrows: str
) -> Array | Table | gw.Grid:
    """Return the offsets for NPY and JSON, arrows for text if they can show the moves, and otherwise a table."""
    if suffix in (".npy", ".json"):
        return moves
    is_moving = np.asarray(moves.any(axis=-1))
    if suffix != ".txt" or moves.shape[-1] != 2 or np.abs(moves).max() > 1:
        return gw.tabulate_points(np.argwhere(is_moving) + index_base) | gw.tabulate_points(moves[is_moving], "move_")
    arrow_codes = np.array(list(map(ord, arrows)), np.uint32).reshape(3, 3)
    symbols = arrow_codes[moves[..., 0] + 1, moves[..., 1] + 1]
    goals = tuple(problem.get_sources().T)
    symbols[goals] = np.where(is_moving[goals], symbols[goals], ord("G"))
    symbols[~problem.maze.open_cells] = ord("#")
    return replace(problem.grid.with_raw_values(symbols), kind="symbols")


def _create_field_problem(
    maze_input: MazeInput, grid: gw.Grid, role: Literal["start", "goal"], initial: str | None
) -> tuple[gw.MazeProblem, CellArray | tuple[float, ...] | None]:
    """Return the problem, and --initial as the library takes it. A file's finite cells are the default sources."""
    if initial is None:
        return maze_input.create_problem(grid, role), None
    numbers = parse_floats(initial)
    if numbers is None:
        values = maze_input.context.reader.read_layer(initial, grid).to_numbers().values
        is_finite = np.asarray(grid.with_raw_values(np.isfinite(values)))  # False in missing cells
        return maze_input.create_problem(grid, role, [grid.with_raw_values(is_finite)]), values
    problem = maze_input.create_problem(grid, role)
    if len(numbers) == 1:
        return problem, numbers
    option_points = maze_input.find_option_points(problem, role)
    if len(numbers) != len(option_points):
        raise gw.GridError(f"--initial has {len(numbers)} numbers. Give one, or one for each `{role}`.")
    values = np.full(grid.shape, np.inf)
    for points, number in zip(option_points, numbers, strict=True):
        index = tuple(points.T)
        values[index] = np.minimum(values[index], number)
    return problem, values


def _draw_field(
    context: CommandContext, problem: gw.MazeProblem, distances: Array, *, preposition: str, moves: Array | None = None
) -> None:
    options = context.output_options
    measure = "distance" if problem.measure == "length" else problem.measure
    caption = f"{measure} {preposition} {format_sources(problem)}"
    if distances.dtype.kind == "f" and (minimum := distances.min()) < 0:  # the colour scale starts at 0
        distances, caption = distances - minimum, f"{caption}, plus {-minimum:g}"
        if options.show:
            print_note(f"the drawing adds {-minimum:g} to each {measure}")
    if options.picture:
        drawing = replace(problem.to_drawing(), distance=distances, flow=moves, sources=problem.get_sources())
        context.writer.save_picture(replace(drawing, caption=caption))
    if options.show:
        context.writer.show(replace(problem.to_drawing(shaded=False), distance=distances))
