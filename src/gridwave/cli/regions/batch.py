"""Batch: one table from the cases and slices of several input files."""

from collections.abc import Callable, Sequence
from copy import replace

import click

import gridwave as gw
from gridwave.cli.batches import expand_inputs
from gridwave.cli.context import CommandContext
from gridwave.cli.inputs import collect_symbols
from gridwave.cli.messages import ERROR_EXIT_STATUS, collect_notes, print_note
from gridwave.cli.output import Rows, concatenate_rows
from gridwave.cli.progress import track_files, use_scheduler
from gridwave.cli.regions.options import FilterOptions, RegionOptions
from gridwave.cli.regions.pairing import PairedInput, pair_input
from gridwave.cli.regions.segmentation import Segmentation
from gridwave.cli.regions.units import BatchUnit


class Batch:
    """Runs a function on each case or slice of each input file."""

    def __init__(
        self,
        context: CommandContext,
        files: Sequence[str],
        options: RegionOptions,
        filters: FilterOptions,
        intensity: Sequence[str] = (),
        *,
        second_file: str | None = None,
        outputs_sizes: bool = True,
    ) -> None:
        self._context, self._options, self._filters = context, options, filters
        self.inputs = [
            pair_input(item, intensity=intensity, touching=filters.touching, second_file=second_file)
            for item in expand_inputs(files)
        ]
        if options.unit is not None and context.geometry.spacing is not None:
            raise gw.GridError("--spacing has no unit for --unit to convert. Give --spacing in the unit of the result.")
        takes_sizes = (filters.min_size, filters.max_size, options.min_depth) != (None, None, None)
        has_one_unit = len(self.inputs) > 1 and context.geometry.spacing is None and (outputs_sizes or takes_sizes)
        self._unit = BatchUnit(options.unit) if has_one_unit or options.unit is not None else None
        self._outputs_sizes = outputs_sizes

    def map_cases[Value](
        self, source: PairedInput, compute: Callable[[Segmentation, PairedInput], Value]
    ) -> tuple[list[Value], list[gw.Grid]]:
        """Return `compute` of each case or slice of one input, and their grids."""
        context, filters = self._context, replace(self._filters, touching=source.touching)
        source.check_paired_files()
        grids = context.reader.read_grids(source.file, symbols=collect_symbols(self._options.of, source.touching))
        if self._unit is not None:
            grids = [self._unit.convert_grid(source.file, grid) for grid in grids]

        def compute_case(grid: gw.Grid) -> Value:
            return compute(Segmentation(context, source.file, grid, self._options, filters), source)

        with use_scheduler(grids[0], context.input_options):
            return context.writer.map_cases(grids, compute_case), grids

    def write_rows(self, compute_rows: Callable[[Segmentation, PairedInput], Rows]) -> None:
        """Output one table. With several inputs it has a `file` column, and a bad file does not stop the others."""
        writer = self._context.writer
        if len(self.inputs) == 1:
            self._write_table(writer.concatenate_cases(*self.map_cases(self.inputs[0], compute_rows)))
            return
        if self._context.output_options.requests_drawing:
            raise gw.GridError("--show and --picture draw one file at a time.")
        writer.protect_inputs(file for source in self.inputs for file in (source.file, *source.paired_files))
        tables, files = [], []
        for source in track_files(self.inputs):
            file = source.file
            try:
                with collect_notes() as notes:
                    tables.append(writer.concatenate_cases(*self.map_cases(source, compute_rows)))
            except (gw.GridError, MemoryError) as error:
                message = "out of memory" if isinstance(error, MemoryError) else str(error)
                print_note(f"Error: {message}" if message.startswith(file) else f"Error: {file}: {message}")
                continue
            files.append(file)
            for note in notes:
                print_note(f"{file}: {note}")
        if tables:
            self._write_table(concatenate_rows(tables, "file", files))
        if len(tables) < len(self.inputs):
            raise click.exceptions.Exit(ERROR_EXIT_STATUS)

    def _write_table(self, rows: Rows) -> None:
        if self._unit is not None and self._outputs_sizes:
            rows = self._unit.add_column(rows)
        self._context.writer.write_rows(rows)
