"""Segmentation: a grid with the foreground and filters that the options select."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

import gridwave as gw
from gridwave.cli.context import CommandContext
from gridwave.cli.inputs import collect_symbols
from gridwave.cli.messages import format_count, prefix_error, print_note
from gridwave.cli.output import Array, CellArray
from gridwave.cli.parsing import get_suffix
from gridwave.cli.progress import use_scheduler
from gridwave.cli.regions.options import FilterOptions, RegionOptions

_COLOUR_SUFFIXES = (".png", ".tif", ".tiff")


class Segmentation:
    """Calls region functions on the foreground or, with --split, on the watershed segments that pass the filters."""

    def __init__(
        self,
        context: CommandContext,
        file: str,
        grid: gw.Grid,
        options: RegionOptions,
        filters: FilterOptions | None,
        *,
        for_editing: bool = False,
    ) -> None:
        self.context, self.file, self.grid, self.options = context, file, grid, options
        self._has_classes = options.labelled or options.by_value
        try:
            self.foreground = gw.Foreground(
                grid,
                of=options.of,
                threshold=options.threshold,
                by_value=self._has_classes,
                background=options.background,
                for_editing=for_editing,
            )
            self.neighbour_keywords = context.get_neighbour_keywords(grid)
        except gw.GridError as error:
            raise prefix_error(error, file) from None
        print_note(self.foreground.note)
        if options.fill_holes:
            self._fill_holes()
        self.mode_keywords = {name: True for name in ("by_value", "labelled") if getattr(options, name)}
        self._filter_keywords = {} if filters is None else self._resolve_filters(filters)
        self.segments: Array | None = None
        self._segment_count = 0
        if options.split:
            self._run_watershed()
        elif options.min_depth is not None:
            raise gw.GridError("--min-depth is a parameter of the watershed, so it needs --split.")

    @cached_property
    def spacing(self) -> float | tuple[float, ...] | None:
        """The `spacing` argument."""
        return self.context.geometry.spacing_argument

    def get_cells(self, *, keep_values: bool = False) -> tuple[gw.Grid, float | None]:
        """Return the `grid` and `background` arguments, in chunks if those are requested."""
        if self.segments is None:
            needs_missing_cells = "touches_missing" in self._filter_keywords  # a mask has none
            cells, background = self.foreground.get_cells(keep_values=keep_values or needs_missing_cells)
        else:
            cells, background = self.grid.with_raw_values(self.segments), 0
        if self.context.input_options.requests_chunks:
            cells = cells.chunk(self.context.input_options.chunks)
        return cells, background

    def call[Value](self, function: Callable[..., Value], *, keep_values: bool = False, **keywords: object) -> Value:
        """Call a region function with the cells, the neighbourhood, the filters and `keywords`."""
        cells, background = self.get_cells(keep_values=keep_values)
        keywords = {**self.neighbour_keywords, **self.mode_keywords, **self._filter_keywords, **keywords}
        return function(cells, background=background, **keywords)

    def compute_labels(self) -> tuple[CellArray, int]:
        """Return the label image and the region count. Filters do not renumber the regions."""
        if self.segments is not None:
            return self.segments, self._segment_count
        if not self.options.labelled:
            return self.call(gw.label)
        selected_labels = self.call(gw.measure)["label"]
        return self.foreground.select_labels(selected_labels), len(selected_labels)

    def draw_regions(self, *, base: gw.Grid | None = None) -> None:
        """Draw the selected regions, if a drawing is requested."""
        if self.context.output_options.requests_drawing:
            labels, count = self.compute_labels()
            self.draw_labels(labels, format_count(count, "region"), base=base)

    def draw_values(self, values: CellArray, *, base: gw.Grid | None = None) -> None:
        """Draw each value as a region, if a drawing is requested."""
        if self.context.output_options.requests_drawing:
            count = gw.count(values, labelled=True, background=self.foreground.background)
            self.draw_labels(self.foreground.get_mask(values) * values, format_count(count, "value"), base=base)

    def draw_labels(self, labels: CellArray, caption: str, *, base: gw.Grid | None = None) -> None:
        """Draw `labels` over `base`, or else over the grid's grey levels unless those are the classes."""
        if not self.context.output_options.requests_drawing:
            return
        is_blank = base is None and (self._has_classes or self.grid.kind not in ("picture", "array"))
        drawing = gw.Drawing(
            self.grid,
            base=np.broadcast_to(True, self.grid.shape) if is_blank else base,
            labels=labels,
            caption=caption,
            connectivity=self.context.geometry.connectivity,
        )
        self.context.writer.draw(drawing)

    def write_edited_grid(self, values: CellArray, json_name: str = "grid") -> None:
        """Output the grid with its foreground replaced by `values`."""
        keep_colours = get_suffix(self.context.output_options.output) in _COLOUR_SUFFIXES
        self.context.writer.write_grid(self.foreground.apply_edit(values, keep_colours=keep_colours), json_name)

    def _fill_holes(self) -> None:
        """Fill the holes. A footprint, such as a hexagonal one, also connects the holes; a neighbour count does not."""
        keywords = self.neighbour_keywords
        footprint = keywords["connectivity"] if isinstance(keywords["connectivity"], list) else None
        self.foreground = self.foreground.fill_holes(
            connectivity=footprint, wrap=keywords["wrap"], workers=keywords["workers"]
        )

    def _run_watershed(self) -> None:
        """Replace the foreground by its filtered watershed segments."""
        if self.options.labelled:
            raise gw.GridError("--split does not go with --labelled. To split each value, pass --by-value.")
        if self.context.input_options.requests_chunks:
            raise gw.GridError("--split does not go with chunks.")
        self.segments, self._segment_count = self.call(
            gw.split, keep_values=True, min_depth=self.options.min_depth, spacing=self.spacing
        )
        self.mode_keywords, self._filter_keywords = {"by_value": True}, {}

    def _resolve_filters(self, filters: FilterOptions) -> dict[str, object]:
        """Return the keyword arguments for the filters that are given."""
        keywords: dict[str, object] = {
            "min_cells": filters.min_cells,
            "max_cells": filters.max_cells,
            "min_size": filters.min_size,
            "max_size": filters.max_size,
            "largest": filters.largest,
            "spanning": filters.spanning,
            "touches_missing": filters.touches_missing,
            "on_border": _resolve_on_border(filters, len(self.grid.shape)),
            "touching": self._resolve_touching(filters.touching) if filters.touching else None,
        }
        if filters.min_size is not None or filters.max_size is not None or filters.largest is not None:
            keywords["spacing"] = self.spacing
        return {name: value for name, value in keywords.items() if value is not None}

    def _resolve_touching(self, texts: tuple[str, ...]) -> object:
        selectors = self.context.reader.read_selectors(texts, self.grid)
        if len(selectors) == 1 and isinstance(selectors[0], gw.Grid):
            return selectors[0]  # a mask may be empty, as a marker is in some slices
        return self.grid.find_cells(selectors, parameter="touching", **self.context.geometry.point_keywords)


def format_labels(labels: Array, grid: gw.Grid) -> Array:
    """Return a column of `grid`'s values as the file shows them: symbols as text, and a mask as 0 and 1."""
    if grid.kind == "symbols":
        return labels.astype(np.uint32).view("U1")
    return labels.astype(np.uint8) if labels.dtype.kind == "b" else labels


def _resolve_on_border(filters: FilterOptions, ndim: int) -> bool | list[bool | None] | None:
    required_axes, forbidden_axes = set(filters.on_border_axis), set(filters.no_on_border_axis)
    axes = required_axes | forbidden_axes
    if not axes:
        return filters.on_border
    if filters.on_border is not None or required_axes & forbidden_axes:
        raise gw.GridError("the border filters conflict. Give one for all axes together, or at most one for each axis.")
    if max(axes) >= ndim:
        raise gw.GridError(f"--on-border-axis and --no-on-border-axis count from 0, and this grid has {ndim} axes.")
    return [axis in required_axes if axis in axes else None for axis in range(ndim)]


def run_grid_command(
    context: CommandContext,
    file: str,
    process: Callable[[Segmentation], None],
    options: RegionOptions,
    filters: FilterOptions | None = None,
    *,
    for_editing: bool = False,
) -> None:
    """Run a command whose result is a grid on each case or slice of `file`."""
    symbols = collect_symbols(options.of, () if filters is None else filters.touching)
    grids = context.reader.read_grids(file, symbols=symbols)

    def run_case(grid: gw.Grid) -> None:
        process(Segmentation(context, file, grid, options, filters, for_editing=for_editing))

    with use_scheduler(grids[0], context.input_options):
        context.writer.run_cases(grids, run_case, prints_grids=True)
