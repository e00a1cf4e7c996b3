"""The commands that compute a value for every cell: clearance, compute-thickness and flood."""

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.inputs import collect_symbols
from gridwave.cli.messages import print_note
from gridwave.cli.output import Array
from gridwave.cli.parsing import Command, bundle_options, combine_decorators
from gridwave.cli.regions import options as region
from gridwave.cli.regions.options import RegionOptions
from gridwave.cli.regions.segmentation import Segmentation, run_grid_command

_by_value = shared.selection_option("--by-value", is_flag=True, help="Measure to the nearest cell of any other value.")


@click.command(cls=Command)
@click.argument("file", default="-")
@click.option("--limit", type=float, metavar="D", help="Distances above this become inf, which is -1 in text.")
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    help="The data type that -o writes.  [default: float64; in TIFF, float32]",
)
@combine_decorators(region.foreground, _by_value, region.background, shared.neighbourhood, shared.spacing)
@shared.input_and_output
@pass_context
@bundle_options(options=RegionOptions)
def clearance(
    context: CommandContext, file: str, options: RegionOptions, limit: float | None, dtype: str | None
) -> None:
    """Compute the Euclidean distance transform: each foreground cell's distance to the background.

    Distances are between cell centres, and the border is not background.

    \b
    Example:
      gridwave clearance rock.tif --of 0 --spacing 0.5 -o radii.tif --picture radii.png
    """
    output_dtype = np.dtype(dtype or context.writer.get_default_float_dtype())

    def process(segmentation: Segmentation) -> None:
        distances = segmentation.call(
            gw.clearance, keep_values=True, limit=limit, dtype=output_dtype, spacing=segmentation.spacing
        )
        _write_distances(context, segmentation.grid, distances, "clearance")

    run_grid_command(context, file, process, options)


@click.command("compute-thickness", cls=Command)
@click.argument("file", default="-")
@combine_decorators(region.foreground, _by_value, region.background, shared.wrapping, shared.spacing)
@shared.input_and_output
@pass_context
@bundle_options(options=RegionOptions)
def compute_thickness(context: CommandContext, file: str, options: RegionOptions) -> None:
    """Compute local thickness: the diameter of the largest inscribed ball that contains each cell.

    Distances are between cell centres, so odd widths read one cell too large. The border is not background.

    \b
    Example:
      gridwave compute-thickness rock.tif --of 0 -o pore-sizes.tif --picture pore-sizes.png
    """

    def process(segmentation: Segmentation) -> None:
        cells, background = segmentation.get_cells(keep_values=True)
        thickness = gw.compute_thickness(
            cells,
            spacing=segmentation.spacing,
            by_value=options.by_value,
            background=background,
            wrap=segmentation.neighbour_keywords["wrap"],
            workers=segmentation.neighbour_keywords["workers"],
        )
        _write_distances(context, segmentation.grid, thickness, "thickness")

    run_grid_command(context, file, process, options)


def _write_distances(context: CommandContext, grid: gw.Grid, distances: Array, name: str) -> None:
    context.writer.write_grid(grid.with_values(distances, cleaned=False), name)
    if context.output_options.requests_drawing:
        _draw_distances(context, grid, distances, name)


def _draw_distances(context: CommandContext, grid: gw.Grid, distances: Array, name: str) -> None:
    """Draw the finite distances. In a 3D grid, the slice contains their maximum."""
    is_foreground = np.ma.filled(distances > 0, False)
    finite_distances = np.where(is_foreground & np.ma.filled(distances < np.inf, False), distances, -1)
    peak = tuple(map(int, np.unravel_index(finite_distances.argmax(), finite_distances.shape)))
    unit = grid.unit if grid.unit and context.geometry.spacing is None else ""
    caption = f"{name}, up to {max(finite_distances[peak], 0):.4g} {unit}".rstrip()
    drawing = gw.Drawing(grid, base=is_foreground, distance=finite_distances, caption=caption, unit=unit)
    context.writer.draw(drawing, focus=peak)


@click.command(cls=Command)
@click.argument("file", default="-")
@click.option(
    "--from",
    "--seed",
    "seed",
    required=True,
    metavar="CELL",
    help="The seed: a point, its symbol, or a GeoJSON or CSV file of points.",
)
@click.option(
    "--tolerance", type=float, default=0, metavar="T", help="Include cells whose value is within T of the seed's."
)
@combine_decorators(shared.points, region.foreground, shared.neighbourhood, shared.input_and_output)
@pass_context
def flood(
    context: CommandContext, file: str, seed: str, tolerance: float, of: str | None, threshold: str | None
) -> None:
    """Flood-fill from a seed: mark the connected cells of similar value.

    \b
    Example:
      gridwave flood photo.png --from 120,45 --tolerance 10 -o mask.png
    """

    def run_case(grid: gw.Grid) -> None:
        cells = grid
        if of is not None or threshold is not None:
            foreground = gw.Foreground(grid, of=of, threshold=threshold)
            print_note(foreground.note)
            cells = grid.with_values(foreground.get_mask(), cleaned=False)
        elif grid.kind in ("numbers", "symbols"):
            gw.Foreground(grid, by_value=True)  # rejects a last line that is valid only as a maze's coordinate line
        keywords = context.get_neighbour_keywords(grid)
        selectors = context.reader.read_selectors([seed], grid)
        seeds = grid.find_points(selectors, parameter="seed", **context.geometry.point_keywords)
        if len(seeds) != 1 and not isinstance(selectors[0], np.ndarray):
            raise gw.GridError(
                f"a flood starts from one cell, and --from names {len(seeds):,}. Give a point, such as 3,4."
            )
        mask = gw.flood(cells, seeds[0], tolerance, **keywords)
        for other_seed in seeds[1:]:
            mask |= gw.flood(cells, other_seed, tolerance, **keywords)
        cell_count = int(np.count_nonzero(mask))
        context.writer.write_grid(grid.with_values(mask, cleaned=False), "mask", cells=cell_count)
        if context.output_options.requests_drawing:
            caption = f"{cell_count:,} cells"
            context.writer.draw(gw.Drawing(grid, labels=mask, caption=caption, connectivity=keywords["connectivity"]))

    grids = context.reader.read_grids(file, symbols=collect_symbols(of))
    context.writer.run_cases(grids, run_case, prints_grids=True)
