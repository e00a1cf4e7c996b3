"""The commands that output a label image: label, split and grow."""

from copy import replace

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import format_count
from gridwave.cli.parsing import Command, bundle_options, combine_decorators
from gridwave.cli.regions import options as region
from gridwave.cli.regions.options import FilterOptions, RegionOptions
from gridwave.cli.regions.segmentation import Segmentation, run_grid_command
lazy from gridwave.cli.regions.intensities import read_numeric_channels


@click.command(cls=Command)
@click.argument("file", default="-")
@combine_decorators(region.selection, region.fill_holes, region.watershed, region.geometry_and_filters)
@combine_decorators(shared.chunking, shared.input_and_output)
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions)
def label(context: CommandContext, file: str, options: RegionOptions, filters: FilterOptions) -> None:
    """Label the connected components, from 1.

    The filters do not renumber the components that pass.

    \b
    Example:
      gridwave label mask.png --connectivity 8 -o labels.tif
    """
    run_grid_command(context, file, _write_labels, options, filters)


@click.command(cls=Command)
@click.argument("file", default="-")
@combine_decorators(region.selection, region.fill_holes, region.min_depth, region.geometry_and_filters)
@shared.input_and_output
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions)
def split(context: CommandContext, file: str, options: RegionOptions, filters: FilterOptions) -> None:
    """Separate touching objects with a watershed of the distance transform, and label them.

    It is the same as label --split. The filters apply after the watershed.

    \b
    Example:
      gridwave split mask.tif --min-cells 30 -o labels.tif --picture labels.png
    """
    run_grid_command(context, file, _write_labels, replace(options, split=True), filters)


def _write_labels(segmentation: Segmentation) -> None:
    labels, count = segmentation.compute_labels()
    segmentation.context.writer.write_grid(segmentation.grid.with_values(labels, cleaned=False), "labels", count=count)
    segmentation.draw_labels(labels, format_count(count, "region"))


@click.command(cls=Command)
@click.argument("file", default="-")
@click.option("--limit", type=float, metavar="D", help="The maximum distance to grow, in the unit of the spacing.")
@click.option("--within", metavar="FILE", help="Grow by geodesic distance inside this mask, or these GeoJSON polygons.")
@click.option("--over", metavar="FILE|CHANNEL", help="Run a seeded watershed of this image.")
@click.option("--ring", is_flag=True, help="Output only the added cells.")
@combine_decorators(region.background, shared.neighbourhood, shared.spacing, shared.input_and_output)
@pass_context
def grow(
    context: CommandContext,
    file: str,
    limit: float | None,
    within: str | None,
    over: str | None,
    ring: bool,
    background: str | None,
) -> None:
    """Expand labels: give each background cell the nearest label.

    \b
    Examples:
      gridwave grow nuclei.tif --limit 3 --ring -o rings.tif
      gridwave grow seeds.tif --within mask.png --over membranes.tif -o cells.tif
    """

    def process(segmentation: Segmentation) -> None:
        labels, background_value = segmentation.foreground.get_cells(keep_values=True)
        mask = None if within is None else context.reader.read_mask(within, segmentation.grid)
        heights = None if over is None else _read_heights(over, segmentation)
        grown = gw.grow(
            labels,
            within=mask,
            over=heights,
            limit=limit,
            spacing=segmentation.spacing,
            background=background_value,
            **segmentation.neighbour_keywords,
        )
        if ring:
            grown = grown.copy()
            np.copyto(np.asarray(grown), grown.dtype.type(background_value), where=segmentation.foreground.get_mask())
        segmentation.write_edited_grid(grown, "labels")
        segmentation.draw_values(grown, base=heights)

    run_grid_command(context, file, process, RegionOptions(by_value=True, background=background))


def _read_heights(source: str, segmentation: Segmentation) -> gw.Grid:
    channels = read_numeric_channels(source, segmentation, "--over")
    if len(channels) > 1:
        raise gw.GridError(f"--over takes one layer of heights, and {source} has {len(channels)} channels.")
    return next(iter(channels.values()))
