"""Writing a command's results to standard output, a file, an image or the terminal."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, redirect_stdout
from copy import replace
from typing import Any, Literal
lazy import shutil

import click
import numpy as np
lazy from dask.array import Array as DaskArray

import gridwave as gw
from gridwave.cli.messages import collect_notes, print_note
from gridwave.cli.options import OutputOptions
from gridwave.cli.parsing import get_suffix
from gridwave.cli.signals import unwind_on_signal

type Array = np.ndarray[tuple[int, ...], np.dtype[Any]]
type CellArray = Array | DaskArray
type Table = dict[str, Array]
type Rows = Table | gw.Features
type Result = gw.Grid | Array | Rows
type OutputKind = Literal["grid", "table", "features"]


class ResultWriter:
    """Saves, prints and draws results. It never overwrites an input."""

    def __init__(self, options: OutputOptions, *, one_based: bool, draws_scale_bar: bool) -> None:
        self._draws_scale_bar = draws_scale_bar
        self._options = options
        self._one_based = one_based
        self._kinds: tuple[OutputKind, ...] = ("grid",)
        self._input_files: list[str] = []
        # While --each runs, the results for -o, which go into one file.
        self._slice_results: list[Result] | None = None
        self._prints_layers = False

    def set_output_kinds(self, *kinds: OutputKind) -> None:
        """Declare what -o may hold. The default is a grid."""
        self._kinds = kinds
        options = self._options
        if options.crs is not None and kinds != ("features",) and get_suffix(options.output) != ".geojson":
            raise gw.GridError("--crs applies only to GeoJSON output. Add -o NAME.geojson.")

    def protect_inputs(self, files: Iterable[str | None]) -> None:
        """Record input files, and raise if -o or --picture would replace one of them or cannot be written."""
        output, picture = self._options.output, self._options.picture
        inputs = [file for file in files if file is not None]
        self._input_files += inputs
        if output is not None:
            gw.validate_output(output, *self._kinds, inputs=inputs)
        if picture is not None:
            gw.validate_output(picture, "image", inputs=inputs)
            if output is not None and os.path.realpath(output) == os.path.realpath(picture):
                raise gw.GridError("-o and --picture name the same file. Give each its own.")

    def run_cases(
        self, grids: list[gw.Grid], run_case: Callable[[gw.Grid], None], *, prints_grids: bool = False
    ) -> None:
        """Call `run_case`, which outputs its result, on each case or slice. Blank lines separate printed grids."""
        options = self._options
        if options.output is not None and grids[0].slice_name:
            self._slice_results = []
        elif options.output is not None and len(grids) > 1:
            raise gw.GridError(
                f"-o writes one result, and the input holds {len(grids)} cases. Leave it out to print them."
            )
        self._prints_layers = grids[0].kind in ("numbers", "symbols")
        needs_separator = options.show or (prints_grids and not options.as_json and options.output is None)

        def run_separated_case(grid: gw.Grid) -> None:
            if needs_separator and grid is not grids[0]:
                print()
            run_case(grid)

        self.map_cases(grids, run_separated_case)
        results, self._slice_results = self._slice_results, None
        if results:
            stacked = [result for result in results if isinstance(result, gw.Grid)]
            self.save(gw.stack_slices(stacked) if stacked else self.concatenate_cases(results, grids))

    def map_cases[Value](self, grids: list[gw.Grid], compute: Callable[[gw.Grid], Value]) -> list[Value]:
        """Return `compute` of each case or slice. Errors and notes name their case."""
        if len(grids) == 1:
            return [compute(grids[0])]
        if self._options.picture:
            contents = f"{len(grids)} {'slices' if grids[0].slice_name else 'cases'}"
            raise gw.GridError(f"--picture draws one grid, and the input holds {contents}. --show draws them all.")
        values: list[Value] = []
        noun, numbers = self._number_cases(grids)
        notes_by_number: dict[int, list[str]] = {}
        buffered_output = io.StringIO()  # printed only if every case succeeds
        with nullcontext() if self._options.show else redirect_stdout(buffered_output):
            for number, grid in zip(numbers, grids, strict=True):
                try:
                    with collect_notes() as notes_by_number[number]:
                        values.append(compute(grid))
                except gw.GridError as error:
                    raise gw.GridError(f"{noun} {number}: {error}") from None
        _print_case_notes(noun, notes_by_number)
        sys.stdout.write(buffered_output.getvalue())
        return values

    def concatenate_cases(self, results: Sequence[Result], grids: list[gw.Grid]) -> Rows:
        """Concatenate the tables or features of all cases or slices, with a column that identifies each."""
        rows = [result for result in results if not isinstance(result, gw.Grid | np.ndarray)]
        if not rows:
            raise gw.GridError("with --each, this result is a table. Write it to .csv or .json.")
        if len(rows) == 1 and not grids[0].slice_name:
            return rows[0]
        return concatenate_rows(rows, *self._number_cases(grids))

    def save(self, result: Result) -> None:
        """Write `result` to -o, if that is given."""
        if self._slice_results is not None:
            self._slice_results.append(result)
        elif self._options.output is not None:
            with unwind_on_signal():
                gw.write(self._options.output, result, crs=self._options.crs, inputs=self._input_files)

    def write_grid(self, grid: gw.Grid, json_name: str, **json_members: object) -> None:
        """Save `grid`, and print it as JSON or if there is no other output."""
        options = self._options
        self.save(grid)
        if options.as_json:
            print_json({**json_members, json_name: grid})
        elif options.output is None and not options.requests_drawing:
            self._print_grid(grid)

    def write_rows(self, rows: Rows) -> None:
        """Save a table or features, and print them as JSON or if there is no -o."""
        self.save(rows)
        if self._options.as_json or self._options.output is None:
            gw.write(sys.stdout, rows, suffix=".json" if self._options.as_json else ".txt")

    def draw(self, drawing: gw.Drawing, *, focus: tuple[int, ...] | None = None) -> None:
        """Render `drawing` for --picture and --show. In a 3D grid, the slice contains the cell `focus`."""
        if self._options.picture:
            self.save_picture(drawing, focus=focus)
        if self._options.show:
            self.show(drawing, focus=focus)

    def save_picture(self, drawing: gw.Drawing, *, focus: tuple[int, ...] | None = None) -> None:
        assert self._options.picture is not None
        with unwind_on_signal():
            replace(_select_plane(drawing, focus), scale_bar=self._draws_scale_bar).save(self._options.picture)

    def show(self, drawing: gw.Drawing, *, focus: tuple[int, ...] | None = None, rasterize: bool = False) -> None:
        drawing = _select_plane(drawing, focus)
        if sys.stdout.isatty():
            text = drawing.to_text(shutil.get_terminal_size().columns, rasterize=rasterize)
        else:
            text = drawing.to_text(rasterize=rasterize)
        click.echo(text, err=self._options.as_json, color=_get_colour_override())

    def get_default_float_dtype(self) -> str:
        """Return float32 for TIFF output, since ImageJ cannot open float64, and otherwise float64."""
        return "float32" if get_suffix(self._options.output) in (".tif", ".tiff") else "float64"

    def _number_cases(self, grids: list[gw.Grid]) -> tuple[str, range]:
        """Return the noun that tables and messages use for the grids of one file, and the number of each."""
        slice_name = grids[0].slice_name
        if slice_name is None:
            return "case", range(1, len(grids) + 1)
        first = 1 if slice_name == "slice" and self._one_based else 0
        return slice_name, range(first, first + len(grids))

    def _print_grid(self, grid: gw.Grid) -> None:
        """Print a grid as text. A 3D grid is printed in layers if the input was."""
        if len(grid.shape) != 3 or not self._prints_layers:
            gw.write(sys.stdout, grid)
            return
        for index, layer in enumerate(grid.values):
            if index:
                print()
            gw.write(sys.stdout, replace(grid, values=layer))


def print_json(record: dict[str, object]) -> None:
    gw.write_json(sys.stdout, record)


def concatenate_rows(parts: Sequence[Rows], name: str, keys: Sequence[object]) -> Rows:
    """Concatenate tables, or features, with a first column `name` that holds each part's key."""
    tables = [part for part in parts if isinstance(part, dict)]
    if tables:
        return gw.concatenate_tables(tables, name, keys)
    return gw.concatenate_tables([part for part in parts if not isinstance(part, dict)], name, keys)


def _print_case_notes(noun: str, notes_by_number: dict[int, list[str]]) -> None:
    """Name the case of each note. A note that applies to every case is printed once."""
    first_notes, *other_notes = notes_by_number.values()
    common_notes = [message for message in first_notes if all(message in notes for notes in other_notes)]
    for message in common_notes:
        print_note(f"every {noun}: {message}")
    for number, notes in notes_by_number.items():
        for message in notes:
            if message not in common_notes:
                print_note(f"{noun} {number}: {message}")


def _select_plane(drawing: gw.Drawing, focus: tuple[int, ...] | None) -> gw.Drawing:
    """Choose the slice of a 3D grid to draw. Medical images are viewed in axial slices, along their last axis."""
    is_medical = isinstance(drawing.grid, gw.Grid) and drawing.grid.file_format in ("nifti", "nrrd")
    axis = -1 if is_medical else 0
    return replace(drawing, axis=axis, index=None if focus is None else focus[axis])


def _get_colour_override() -> bool | None:
    """Return whether the environment disables or forces colour; None leaves it to the terminal."""
    if os.environ.get("NO_COLOR"):
        return False
    return True if os.environ.get("FORCE_COLOR") else None
