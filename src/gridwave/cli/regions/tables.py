"""The commands that output a row for each region or file: count, measure and outlines."""

from dataclasses import asdict
from functools import partial

import click
import numpy as np

import gridwave as gw
from gridwave.cli import options as shared
from gridwave.cli.batches import BatchCommand
from gridwave.cli.context import CommandContext, pass_context
from gridwave.cli.output import Table, print_json
from gridwave.cli.parsing import bundle_options, combine_decorators, get_suffix
from gridwave.cli.regions import options as region
from gridwave.cli.regions.batch import Batch
from gridwave.cli.regions.options import FilterOptions, PropertyOptions, RegionOptions
from gridwave.cli.regions.pairing import PairedInput
from gridwave.cli.regions.segmentation import Segmentation, format_labels
lazy from gridwave.cli.regions.intensities import read_intensities

_inputs_and_regions = combine_decorators(
    click.argument("files", nargs=-1, metavar="[FILE]..."),
    region.selection,
    region.labelled,
    region.fill_holes,
    region.watershed,
    region.geometry_and_filters,
    region.unit,
)


@click.command(cls=BatchCommand)
@combine_decorators(_inputs_and_regions, shared.chunking, shared.input_and_output)
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions)
def count(context: CommandContext, files: tuple[str, ...], options: RegionOptions, filters: FilterOptions) -> None:
    """Count the connected components.

    \b
    Examples:
      gridwave count blocks.txt
      gridwave count scan.tif --of dark --connectivity 8
      gridwave count cells.ome.tif --channel DAPI --threshold otsu --split --each t
      gridwave count masks/*.png --min-cells 30 -o counts.csv
    """
    writer = context.writer
    writer.set_output_kinds("table")
    batch = Batch(context, files, options, filters, outputs_sizes=False)
    if len(batch.inputs) > 1:
        batch.write_rows(lambda segmentation, _: {"count": np.array([_count_regions(segmentation)])})
        return
    counts, grids = batch.map_cases(batch.inputs[0], lambda segmentation, _: _count_regions(segmentation))
    if context.output_options.output is not None:
        writer.save(writer.concatenate_cases([{"count": np.array([region_count])} for region_count in counts], grids))
    if context.output_options.as_json:
        for region_count, grid in zip(counts, grids, strict=True):
            print_json({"count": region_count, "shape": grid.file_shape})
    else:
        print(*counts, sep="\n")


def _count_regions(segmentation: Segmentation) -> int:
    region_count = segmentation.call(gw.count)
    segmentation.draw_regions()
    return region_count


@click.command(cls=BatchCommand)
@combine_decorators(_inputs_and_regions, region.properties, shared.chunking, shared.input_and_output, shared.crs)
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions, properties=PropertyOptions)
def measure(
    context: CommandContext,
    files: tuple[str, ...],
    options: RegionOptions,
    filters: FilterOptions,
    intensity: tuple[str, ...],
    properties: PropertyOptions,
) -> None:
    """Print region properties as CSV: size, bounding box, centroid, shape and intensity.

    With -o NAME.geojson, each row has its region's polygon.

    \b
    Examples:
      gridwave measure nuclei.tif --threshold otsu --min-cells 30 -o nuclei.csv --picture nuclei.png
      gridwave measure cells.ome.tif --channel DAPI --threshold otsu --split --shape --intensity GFP
      gridwave measure organs.nii.gz --labelled --intensity ct.nii.gz
      gridwave measure '*_dapi.tif' --threshold otsu --fill-holes --intensity '*_gfp.tif' -o nuclei.csv
    """
    context.writer.set_output_kinds("table", "features")
    compute_rows = _trace_regions if get_suffix(context.output_options.output) == ".geojson" else _measure_regions
    Batch(context, files, options, filters, intensity).write_rows(partial(compute_rows, properties=properties))


def _measure_regions(segmentation: Segmentation, source: PairedInput, *, properties: PropertyOptions) -> Table:
    """Return the table of region properties, with symbols as text and indices in the user's notation."""
    grid = segmentation.grid
    images = read_intensities(source.intensity, segmentation) if source.intensity else {}
    table = segmentation.call(
        gw.measure, keep_values=True, intensity=images, spacing=segmentation.spacing, **asdict(properties)
    )
    if segmentation.segments is not None:
        # Segments are numbered in row-major order of their first cells, so the running maximum locates those cells.
        first_indices = np.maximum.accumulate(np.asarray(segmentation.segments).ravel()).searchsorted(table["value"])
        cells, _ = segmentation.foreground.get_cells(keep_values=True)
        table |= {"label": table["value"].astype(np.int64), "value": np.asarray(cells.values).flat[first_indices]}
    for name in ("label", "value") if segmentation.options.labelled else ("value",):
        table[name] = format_labels(table[name], grid)
    if segmentation.context.geometry.one_based:  # an exclusive zero-based stop is already the one-based last index
        names = (f"{name}_{axis}" for name in ("start", "centroid") for axis in range(len(grid.shape)))
        table |= {name: table[name] + 1 for name in names}
    segmentation.draw_regions(base=next(iter(images.values()), None))
    return table


@click.command(cls=BatchCommand)
@combine_decorators(_inputs_and_regions, region.properties, shared.input_and_output, shared.crs)
@pass_context
@bundle_options(options=RegionOptions, filters=FilterOptions, properties=PropertyOptions)
def outlines(
    context: CommandContext,
    files: tuple[str, ...],
    options: RegionOptions,
    filters: FilterOptions,
    intensity: tuple[str, ...],
    properties: PropertyOptions,
) -> None:
    """Polygonize the regions, and print them with their properties as GeoJSON.

    The coordinates are map coordinates, or else column and row. For a web map, pass --crs EPSG:4326.

    \b
    Example:
      gridwave outlines cover.tif --of 41,42,43 --min-size 10000 --shape -o forests.geojson
    """
    context.writer.set_output_kinds("features")
    Batch(context, files, options, filters, intensity).write_rows(partial(_trace_regions, properties=properties))


def _trace_regions(segmentation: Segmentation, source: PairedInput, *, properties: PropertyOptions) -> gw.Features:
    polygons = segmentation.call(gw.outlines)
    table = _measure_regions(segmentation, source, properties=properties)
    features = gw.Features(coords=polygons.coords, offsets=polygons.offsets, properties=table, crs=polygons.crs)
    crs = segmentation.context.output_options.crs
    return features if crs is None else features.to_crs(crs)  # before concatenation, as the inputs' CRSs may differ
