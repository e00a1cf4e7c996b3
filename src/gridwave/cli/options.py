"""The options that all commands share, and the dataclasses that hold their values."""

from dataclasses import dataclass
from typing import Literal, TypedDict

import click

from gridwave.cli.parsing import (
    ConnectivityType,
    FloatList,
    NoDataType,
    SizeList,
    combine_decorators,
    create_option_group,
)

type Connectivity = int | list[list[int]] | None


class PointKeywords(TypedDict):
    xy: bool
    one_based: bool
    on_map: bool


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InputOptions:
    """How to read the input, and how to process it."""

    header: bool | None
    layers: bool | None
    array: str | None
    channel: str | None
    time: int | None
    axes: str | None
    no_data: float | Literal["none"] | None
    each: str | None
    workers: int | None
    unknown: Literal["wall", "open"] = "wall"
    chunks: tuple[int, ...] | None = None
    scheduler: str | None = None

    @property
    def requests_chunks(self) -> bool:
        return bool(self.chunks or self.scheduler)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OutputOptions:
    """Where results go."""

    output: str | None
    as_json: bool
    show: bool
    picture: str | None
    crs: str | None = None

    @property
    def requests_drawing(self) -> bool:
        return bool(self.show or self.picture)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GeometryOptions:
    """The neighbourhood, the cell size, and the notation of points."""

    connectivity: Connectivity = None
    wrap: bool = False
    wrap_axis: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    xy: bool = False
    one_based: bool = False
    on_map: bool = False

    @property
    def spacing_argument(self) -> float | tuple[float, ...] | None:
        """--spacing as the library takes it: a single value applies to all axes."""
        return self.spacing[0] if self.spacing and len(self.spacing) == 1 else self.spacing

    @property
    def point_keywords(self) -> PointKeywords:
        return {"xy": self.xy, "one_based": self.one_based, "on_map": self.on_map}


selection_option = create_option_group("Cell selection")
geometry_option = create_option_group("Connectivity and distances")
point_option = create_option_group("Points")
chunk_option = create_option_group("Out-of-core processing")
input_option = create_option_group("Input")
output_option = create_option_group("Output")

threshold = selection_option(
    "--threshold",
    metavar="N|otsu|local",
    help="Threshold the values, or a colour image's luminance. local corrects uneven illumination.",
)
spacing = geometry_option(
    "--spacing", type=FloatList(), metavar="D[,D...]", help="The cell size.  [default: the file's, or 1]"
)

crs = output_option("--crs", metavar="CRS", help="Transform GeoJSON output to this CRS: EPSG:4326 for a web map.")

points = combine_decorators(
    point_option("--xy", is_flag=True, help="Read points as column,row."),
    point_option("--one-based", is_flag=True, help="Count indices from 1, in input and output."),
    point_option("--map", "on_map", is_flag=True, help="Read points as x,y[,z] in the file's map coordinates."),
)

wrapping = combine_decorators(
    geometry_option("--wrap", is_flag=True, help="Join opposite edges (periodic boundaries)."),
    geometry_option(
        "--wrap-axis",
        type=click.IntRange(0),
        multiple=True,
        metavar="K",
        help="Join the edges of this axis only (0 is rows).",
    ),
)

neighbourhood = combine_decorators(
    geometry_option(
        "--connectivity",
        type=ConnectivityType(),
        metavar="N",
        help="Neighbours of a cell: 4 or 8, and for paths 16 or 32; 6, 18 or 26; or a footprint such as 110/111/011.  "
        "[default: faces; 8 for paths on a GIS raster]",
    ),
    wrapping,
)

chunking = combine_decorators(
    chunk_option("--chunks", type=SizeList(), metavar="N[,N...]", help="Process chunks of this size, with Dask."),
    chunk_option("--scheduler", metavar="ADDRESS", help="Process the chunks on this Dask cluster."),
)

input_and_output = combine_decorators(
    input_option(
        "--header/--no-header",
        default=None,
        help="Whether a table starts with column names or a size line, and may have an index column.",
    ),
    input_option("--layers/--no-layers", default=None, help="Whether blank lines separate the layers of a 3D grid."),
    input_option("--array", metavar="NAME", help="The array or image to read, in a file that has several."),
    input_option("--channel", metavar="N|NAME", help="The channel or band to read, from 0."),
    input_option("--time", type=click.IntRange(0), metavar="N", help="The time point to read, from 0."),
    input_option("--axes", metavar="LETTERS", help="Override the file's axes, as in ZYX or TCYX."),
    input_option(
        "--no-data",
        type=NoDataType(),
        metavar="VALUE|none",
        help="The value that marks missing cells.  [default: the file's]",
    ),
    input_option("--each", metavar="AXIS", help="Process each slice along this axis separately: t, c, z or an index."),
    input_option("--workers", type=click.IntRange(1), metavar="N", help="The maximum number of threads."),
    output_option("-o", "--output", metavar="FILE", help="Write the result. The suffix selects the format."),
    output_option("--json", "as_json", is_flag=True, help="Print the full result as JSON."),
    output_option("--show", is_flag=True, help="Draw the result in the terminal."),
    output_option("--picture", metavar="FILE", help="Draw the result as .png or .jpg, or animate the search as .gif."),
)
