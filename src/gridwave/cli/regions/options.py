"""The options of the region commands, and the dataclasses that hold their values."""

from dataclasses import dataclass

import click

from gridwave.cli import options as shared
from gridwave.cli.options import selection_option
from gridwave.cli.parsing import FloatList, combine_decorators, create_option_group


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegionOptions:
    """How the foreground is selected and divided into regions."""

    of: str | None = None
    threshold: str | None = None
    by_value: bool = False
    background: str | None = None
    labelled: bool = False
    fill_holes: bool = False
    split: bool = False
    min_depth: float | None = None
    unit: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FilterOptions:
    """Which regions are selected."""

    min_cells: int | None = None
    max_cells: int | None = None
    min_size: float | None = None
    max_size: float | None = None
    on_border: bool | None = None
    on_border_axis: tuple[int, ...] = ()
    no_on_border_axis: tuple[int, ...] = ()
    touches_missing: bool | None = None
    spanning: int | None = None
    touching: tuple[str, ...] = ()
    largest: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PropertyOptions:
    """The optional columns, as the keyword arguments of `measure`."""

    percentiles: tuple[float, ...]
    shape: bool
    convex_hull: bool
    euler_number: bool


NON_NEGATIVE = click.IntRange(0)

_filter_option = create_option_group("Filters")
_watershed_option = create_option_group("Watershed")
_property_option = create_option_group("Region properties")

foreground = combine_decorators(
    selection_option(
        "--of", metavar="WHAT", help="The foreground: symbols, numbers, ranges (2..4), colours, dark or light."
    ),
    shared.threshold,
)
background = selection_option(
    "--background", metavar="VALUE|none", help="The background value, which erased cells take.  [default: 0]"
)
selection = combine_decorators(
    foreground,
    selection_option("--by-value", is_flag=True, help="Connect only neighbours of equal value."),
    background,
)
labelled = selection_option(
    "--labelled", is_flag=True, help="The input is a label image: each value is one region, connected or not."
)
fill_holes = selection_option(
    "--fill-holes", is_flag=True, help="Fill the holes in the foreground, before --split and the filters."
)
mask = shared.output_option("--mask", is_flag=True, help="Output 1 for foreground and 0 for background.")

min_depth = _watershed_option(
    "--min-depth",
    type=float,
    metavar="D",
    help="The minimum height of a distance-transform peak above its saddle.  "
    "[default: 15% of the component's largest distance, and at least about a cell]",
)
watershed = combine_decorators(
    _watershed_option("--split", is_flag=True, help="Separate touching objects with a watershed, before the filters."),
    min_depth,
)

unit = shared.geometry_option(
    "--unit",
    metavar="UNIT",
    help="The unit of lengths, such as km; sizes and size filters are in its square or cube.  "
    "[default: the first file's]",
)

properties = combine_decorators(
    _property_option(
        "--intensity",
        multiple=True,
        metavar="[NAME=]FILE|CHANNEL",
        help="Add mean, std, min, max and sum of each channel of a file, or of a channel of the input. Repeatable.",
    ),
    _property_option(
        "--percentiles",
        type=FloatList(),
        callback=lambda _context, _option, percentiles: () if percentiles is None else percentiles,
        metavar="P[,P...]",
        help="Add these percentiles of each intensity. 50 adds the median, as p50.",
    ),
    _property_option("--shape", is_flag=True, help="Add edge, perimeter, diameter, axes and orientation."),
    _property_option("--convex-hull", is_flag=True, help="In 2D, add convex_size, solidity, feret_max and feret_min."),
    _property_option("--euler-number", is_flag=True, help="In 2D and 3D, add the Euler number."),
)

geometry_and_filters = combine_decorators(
    shared.neighbourhood,
    shared.spacing,
    _filter_option("--min-cells", type=NON_NEGATIVE, metavar="N", help="Select regions of at least N cells."),
    _filter_option("--max-cells", type=NON_NEGATIVE, metavar="N", help="Select regions of at most N cells."),
    _filter_option("--min-size", type=float, metavar="S", help="Select regions of at least this area or volume."),
    _filter_option("--max-size", type=float, metavar="S", help="Select regions of at most this area or volume."),
    _filter_option(
        "--on-border/--no-on-border", default=None, help="Select regions that touch the border, or that do not."
    ),
    _filter_option(
        "--on-border-axis",
        type=NON_NEGATIVE,
        multiple=True,
        metavar="K",
        help="Select regions that touch an end of this axis.",
    ),
    _filter_option(
        "--no-on-border-axis",
        type=NON_NEGATIVE,
        multiple=True,
        metavar="K",
        help="Select regions that touch neither end of this axis.",
    ),
    _filter_option(
        "--touches-missing/--no-touches-missing",
        default=None,
        help="Select regions that have a missing cell as a neighbour, or that do not.",
    ),
    _filter_option(
        "--spanning",
        type=NON_NEGATIVE,
        metavar="K",
        help="Select regions that percolate: they touch both ends of this axis (0 is rows).",
    ),
    _filter_option(
        "--touching",
        multiple=True,
        metavar="CELLS",
        help="Select regions that contain one of these cells: a point (3,4), a side (0,:), a symbol, a value, "
        "a colour, or a file: a mask, GeoJSON or a CSV of points. Repeatable.",
    ),
    _filter_option("--largest", type=NON_NEGATIVE, metavar="K", help="Select the K largest regions that pass."),
    shared.points,
)
