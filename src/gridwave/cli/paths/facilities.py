"""The commands on a numbered set of sources: nearest and distance-matrix."""

from copy import replace

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import format_count, print_note
from gridwave.cli.output import Array, print_json
from gridwave.cli.parsing import Command, bundle_options, combine_decorators, get_suffix
from gridwave.cli.paths import options as maze
from gridwave.cli.paths.inputs import MazeInput, report_unit
from gridwave.cli.paths.options import MazeOptions


@click.command(cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option("--from", "start", "A source, in the forms that `path` takes.")
@shared.points
@shared.geometry_option("--limit", type=float, metavar="D", help="Leave cells beyond this distance unreached.")
@combine_decorators(maze.move_rules, maze.turn_cost, maze.links, shared.input_and_output, shared.crs)
@pass_context
@bundle_options(options=MazeOptions)
def nearest(context: CommandContext, file: str | None, options: MazeOptions, limit: float | None) -> None:
    """Assign each cell to its nearest source: service areas (cost allocation, or a geodesic Voronoi partition).

    The sources are numbered from 0 in the order of --from: the points of a file in file order, and the
    cells of a mask row by row. The lowest number wins a tie, and unreached cells are -1. GeoJSON gets
    the outline of each source's area.

    \b
    Examples:
      gridwave nearest floor.png --from 10,20 --from 300,40 --picture exits.png
      gridwave nearest --cost friction.tif --from towns.geojson --limit 60 -o areas.geojson
    """
    writer, output_options = context.writer, context.output_options
    index_base = int(context.geometry.one_based)
    writer.set_output_kinds("grid", "features")
    maze_input = MazeInput(context, file, options)

    def run_case(grid: gw.Grid) -> None:
        problem = maze_input.create_problem(grid, "start")
        indices, sources = problem.nearest(limit), problem.list_sources()
        numbers = problem.grid.with_values(np.where(indices < 0, indices, indices + index_base), cleaned=False)
        if get_suffix(output_options.output) == ".geojson":
            writer.save(_outline_service_areas(problem.grid, indices, index_base))
            if output_options.as_json:
                print_json({"sources": sources + index_base, "nearest": numbers})
        else:
            writer.write_grid(numbers, "nearest", sources=sources + index_base)
        if output_options.requests_drawing:
            if not index_base:
                print_note("the drawing numbers the sources from 1")
            caption = f"the nearest of {format_count(len(sources), 'source')}"
            writer.draw(replace(problem.to_drawing(shaded=False), labels=indices + 1, caption=caption))

    writer.run_cases(maze_input.grids, run_case, prints_grids=True)


def _outline_service_areas(grid: gw.Grid, indices: Array, index_base: int) -> gw.Features:
    """Return one multipolygon for each source index in `indices`, with the source's number as a property."""
    polygons = gw.outlines(grid.with_raw_values(indices + 1), labelled=True)
    properties = {"source": polygons.labels - 1 + index_base}
    return gw.Features(coords=polygons.coords, offsets=polygons.offsets, properties=properties, crs=polygons.crs)


@click.command("distance-matrix", cls=Command)
@click.argument("file", required=False)
@maze.create_endpoint_option("--from", "start", "Points, in the forms that `path` takes.")
@combine_decorators(shared.points, maze.move_rules, maze.turn_cost, maze.links, shared.input_and_output)
@pass_context
@bundle_options(options=MazeOptions)
def distance_matrix(context: CommandContext, file: str | None, options: MazeOptions) -> None:
    """Compute the shortest-path length between every two points: a distance or travel-time matrix.

    Row i, column j is the length from point i to point j. The points are in the order of --from: those
    of a file in file order, and the cells of a mask row by row. Where there is no path, the length is -1
    in text, inf in NPY, and null in JSON.

    \b
    Examples:
      gridwave distance-matrix floor.txt --from A --from B --from C
      gridwave distance-matrix --cost friction.tif --from towns.geojson -o minutes.csv
    """
    writer, output_options = context.writer, context.output_options
    if not options.start:
        raise gw.GridError("a distance matrix needs points. Give them with --from, which may name a file of points.")
    if output_options.requests_drawing:
        raise gw.GridError("a distance matrix is not drawn, so it goes without --show and --picture.")
    if context.input_options.each is not None and output_options.output is not None:
        raise gw.GridError("-o writes one matrix, and --each computes one for each slice. Omit -o to print them.")
    maze_input = MazeInput(context, file, options)

    def run_case(grid: gw.Grid) -> None:
        problem = maze_input.create_problem(grid, "start")
        lengths = problem.distance_matrix()
        points = problem.list_sources() + int(context.geometry.one_based)
        matrix = gw.Grid(lengths).with_values(lengths, cleaned=False)
        writer.write_grid(matrix, "distance", points=points, **report_unit(context, problem))

    writer.run_cases(maze_input.grids, run_case, prints_grids=True)
