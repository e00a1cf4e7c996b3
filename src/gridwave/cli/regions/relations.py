"""The commands that output a row for each pair of labels: measure-overlap and measure-contacts."""

import click

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.batches import BatchCommand
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.messages import prefix_error
from gridwave.cli.options import selection_option
from gridwave.cli.output import Table
from gridwave.cli.parsing import Command, combine_decorators
from gridwave.cli.regions import options as region
from gridwave.cli.regions.batch import Batch
from gridwave.cli.regions.options import FilterOptions, RegionOptions
from gridwave.cli.regions.pairing import PairedInput
from gridwave.cli.regions.segmentation import Segmentation, format_labels

_background = selection_option(
    "--background", metavar="VALUE|none", help="The value that belongs to no region.  [default: 0]"
)
_shared_options = combine_decorators(shared.spacing, region.unit, shared.chunking, shared.input_and_output)


@click.command("measure-overlap", cls=Command)
@click.argument("file_a", metavar="A")
@click.argument("file_b", metavar="B")
@combine_decorators(_background, _shared_options)
@pass_context
def measure_overlap(
    context: CommandContext, file_a: str, file_b: str, background: str | None, unit: str | None
) -> None:
    """Print the overlap of two label images as CSV: a contingency table with IoU and Dice.

    Each value is one region, and each pair of values that share a cell is one row. A and B may be quoted
    patterns, which are paired by the text that * matches.

    \b
    Examples:
      gridwave measure-overlap nuclei.tif spots.tif -o spots.csv
      gridwave measure-overlap cover-2010.tif cover-2020.tif --background none
      gridwave measure-overlap 'predicted/*.nii.gz' 'reference/*.nii.gz' -o dice.csv
    """
    context.writer.set_output_kinds("table")
    options = RegionOptions(labelled=True, background=background, unit=unit)
    Batch(context, [file_a], options, FilterOptions(), second_file=file_b).write_rows(_tabulate_overlap)


def _tabulate_overlap(segmentation: Segmentation, source: PairedInput) -> Table:
    assert source.second_file is not None
    grid_b = segmentation.context.reader.read_second_input(source.second_file, segmentation.grid)
    try:
        foreground_b = gw.Foreground(grid_b, by_value=True, background=segmentation.options.background)
    except gw.GridError as error:
        raise prefix_error(error, source.second_file) from None
    (cells_a, background_a), (cells_b, background_b) = segmentation.get_cells(), foreground_b.get_cells()
    if background_a != background_b:
        raise gw.GridError(
            f"--background is the value {background_a} in {source.file}, but {background_b} in {source.second_file}. "
            "Save both in one format, or pass --background none."
        )
    table = gw.measure_overlap(
        cells_a,
        cells_b,
        spacing=segmentation.spacing,
        background=background_a,
        workers=segmentation.neighbour_keywords["workers"],
    )
    segmentation.draw_regions()
    return _format_pairs(table, segmentation.grid, grid_b)


@click.command("measure-contacts", cls=BatchCommand)
@click.argument("files", nargs=-1, metavar="[FILE]...")
@combine_decorators(_background, shared.neighbourhood, _shared_options)
@pass_context
def measure_contacts(context: CommandContext, files: tuple[str, ...], background: str | None, unit: str | None) -> None:
    """Print the region adjacency graph of a label image as CSV, with the size of each interface.

    Each value is one region, and each pair of values that are neighbours is one row.

    \b
    Examples:
      gridwave measure-contacts cells.tif -o neighbours.csv
      gridwave measure-contacts cover.tif --background none --unit km
    """
    context.writer.set_output_kinds("table")
    options = RegionOptions(labelled=True, background=background, unit=unit)
    Batch(context, files, options, FilterOptions()).write_rows(lambda segmentation, _: _tabulate_contacts(segmentation))


def _tabulate_contacts(segmentation: Segmentation) -> Table:
    cells, background = segmentation.get_cells()
    table = gw.measure_contacts(
        cells, spacing=segmentation.spacing, background=background, **segmentation.neighbour_keywords
    )
    segmentation.draw_regions()
    return _format_pairs(table, segmentation.grid, segmentation.grid)


def _format_pairs(table: Table, grid_a: gw.Grid, grid_b: gw.Grid) -> Table:
    return table | {
        "label_a": format_labels(table["label_a"], grid_a),
        "label_b": format_labels(table["label_b"], grid_b),
    }
