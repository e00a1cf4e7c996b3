"""The commands that output an edited copy of the grid: keep, fill-holes and sieve."""

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import format_count
from gridwave.cli.output import CellArray
from gridwave.cli.parsing import Command, bundle_options, combine_decorators
from gridwave.cli.regions import options as region
from gridwave.cli.regions.options import NON_NEGATIVE, FilterOptions, RegionOptions
from gridwave.cli.regions.segmentation import Segmentation, run_grid_command


@click.command(cls=Command)
@click.argument("file", default="-")
@combine_decorators(region.selection, region.labelled, region.geometry_and_filters)
@combine_decorators(shared.chunking, shared.input_and_output, region.mask)
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions)
def keep(context: CommandContext, file: str, options: RegionOptions, filters: FilterOptions, mask: bool) -> None:
    """Keep the connected components that pass the filters, and erase the others.

    \b
    Examples:
      gridwave keep ct.nii.gz --threshold 200 --largest 1 -o bone.nii.gz
      gridwave keep rock.tif --of 0 --spanning 0 --mask -o open-pores.tif
    """

    def process(segmentation: Segmentation) -> None:
        _write_edit(segmentation, segmentation.call(gw.keep, keep_values=True), as_mask=mask)

    run_grid_command(context, file, process, options, filters, for_editing=not mask)


@click.command("fill-holes", cls=Command)
@click.argument("file", default="-")
@click.option("--max-cells", type=NON_NEGATIVE, metavar="N", help="Fill only holes of at most N cells.")
@combine_decorators(region.selection, shared.neighbourhood, shared.chunking, shared.input_and_output, region.mask)
@pass_context
@bundle_options(options=RegionOptions)
def fill_holes(context: CommandContext, file: str, options: RegionOptions, max_cells: int | None, mask: bool) -> None:
    """Fill holes: the background components that do not touch the border.

    --connectivity applies to the holes.

    \b
    Example:
      gridwave fill-holes mask.png --max-cells 100 -o filled.png
    """

    def process(segmentation: Segmentation) -> None:
        filled = segmentation.call(gw.fill_holes, keep_values=True, max_cells=max_cells)
        _write_edit(segmentation, filled, as_mask=mask)

    run_grid_command(context, file, process, options, for_editing=not mask)


def _write_edit(segmentation: Segmentation, values: CellArray, *, as_mask: bool) -> None:
    """Draw and output the result of keep or fill-holes."""
    context, grid, foreground = segmentation.context, segmentation.grid, segmentation.foreground
    if not isinstance(values, np.ndarray) and not grid.is_chunked:
        values = values.compute()  # the input fits in memory, so the result does
    if segmentation.options.labelled:
        segmentation.draw_values(values)
    elif context.output_options.requests_drawing:
        labels, count = gw.label(
            grid.with_raw_values(values),
            background=foreground.background,
            by_value=segmentation.options.by_value,
            **segmentation.neighbour_keywords,
        )
        segmentation.draw_labels(labels, format_count(count, "region"))
    if as_mask:
        context.writer.write_grid(grid.with_values(foreground.get_mask(values).astype(np.uint8), cleaned=False), "grid")
    else:
        segmentation.write_edited_grid(values)


@click.command(cls=Command)
@click.argument("file", default="-")
@click.option("--min-cells", type=NON_NEGATIVE, required=True, metavar="N", help="Merge regions of fewer cells.")
@combine_decorators(shared.neighbourhood, shared.input_and_output)
@pass_context
def sieve(context: CommandContext, file: str, min_cells: int) -> None:
    """Merge the small regions of a classified raster into their neighbours (a sieve filter).

    0 is a class like any other.

    \b
    Example:
      gridwave sieve cover.tif --min-cells 10 -o clean.tif
    """

    def process(segmentation: Segmentation) -> None:
        cells, _ = segmentation.foreground.get_cells(keep_values=True)
        sieved = gw.sieve(cells, min_cells, **segmentation.neighbour_keywords)
        segmentation.write_edited_grid(sieved)
        segmentation.draw_values(sieved)

    run_grid_command(context, file, process, RegionOptions(by_value=True, background="none"))
