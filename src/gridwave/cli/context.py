"""CommandContext: the shared options of one invocation, with its reader and its writer."""

from dataclasses import dataclass
from functools import wraps
from typing import TypedDict

import gridwave as gw
from gridwave.cli.inputs import InputReader
from gridwave.cli.options import Connectivity, GeometryOptions, InputOptions, OutputOptions
from gridwave.cli.output import ResultWriter
from gridwave.cli.parsing import Callback, extract_options

# Starting threads takes about 4 ms, which is more than they save on labelling a smaller grid once.
MIN_CELLS_FOR_THREADS = 2**23


class NeighbourKeywords(TypedDict):
    connectivity: Connectivity
    wrap: bool | tuple[bool, ...]
    workers: int | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CommandContext:
    """What every command needs. Only `reader` and `writer` have state."""

    input_options: InputOptions
    output_options: OutputOptions
    geometry: GeometryOptions
    reader: InputReader
    writer: ResultWriter

    def get_neighbour_keywords(self, grid: gw.Grid) -> NeighbourKeywords:
        """Return the library's arguments for `grid`. --wrap-axis counts the axes of the file, dropped ones included."""
        geometry, workers = self.geometry, self.input_options.workers
        ndim = len(grid.shape) + len(grid.dropped_axes)
        if max(geometry.wrap_axis, default=0) >= ndim:
            raise gw.GridError(f"--wrap-axis counts from 0, and this grid has {ndim} axes.")
        if workers is None and self._is_single_small_pass(grid):
            workers = 1
        wrap = True if geometry.wrap else tuple(axis in geometry.wrap_axis for axis in range(ndim))
        return {"connectivity": geometry.connectivity, "wrap": wrap, "workers": workers}

    def _is_single_small_pass(self, grid: gw.Grid) -> bool:
        """Return whether the command only labels, as those with --chunks do, and `grid` is small and in memory."""
        if not self.reader.supports_chunks or self.input_options.requests_chunks or grid.is_chunked:
            return False
        return bool(grid.values.size < MIN_CELLS_FOR_THREADS)


def pass_context(callback: Callback) -> Callback:
    """Pass the shared options to a command as its `context` parameter."""

    @wraps(callback)
    def call_with_context(**parameters: object) -> None:
        supports_chunks = "chunks" in parameters
        input_options = extract_options(InputOptions, parameters)
        output_options = extract_options(OutputOptions, parameters)
        geometry = extract_options(GeometryOptions, parameters)
        # --spacing overrides the file's calibration, and has no unit.
        writer = ResultWriter(output_options, one_based=geometry.one_based, draws_scale_bar=geometry.spacing is None)
        reader = InputReader(input_options, writer, supports_chunks=supports_chunks, one_based=geometry.one_based)
        context = CommandContext(
            input_options=input_options, output_options=output_options, geometry=geometry, reader=reader, writer=writer
        )
        callback(context=context, **parameters)

    return call_with_context
