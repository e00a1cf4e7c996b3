"""Peak memory, and the scaling of time and memory with the grid size."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr

from benchmarks.inputs import datasets, real, synthetic
from benchmarks.inputs.files import create_input_directory
from benchmarks.model import COST_RATIO, MeasuredTask, Measurement, Metric, Snippet
from benchmarks.settings import FULL, settings
from benchmarks.tasks.commands import make_command_snippet
from benchmarks.timing import Worker, evaluate_snippet

WARM_UP_SIDE = 64
LABEL_BYTES_PER_CELL = 4
BYTES_PER_CELL = Metric(name="bytes per cell")


def measure_call(expression, variables):
    """Return the minimum time in ms and the peak memory in MB of `expression`, in a new process."""
    with Worker() as worker:
        cropped = {name: array[:WARM_UP_SIDE, :WARM_UP_SIDE] for name, array in variables.items()}
        worker.load_snippet(Snippet(expression, answer="None"), cropped).run_once()  # triggers the lazy imports
        # The results are retained, so that every run allocates new pages.
        contender = worker.load_snippet(Snippet(f"results.append({expression})", setup="results = []"), variables)
        peak_bytes = contender.measure_peak_bytes()
        return contender.measure_min_seconds(2) * 1e3, peak_bytes / 1e6


def measure_process(snippet, directory):
    """Return the time in seconds, the peak memory in MB and the output of the subprocess that `snippet` runs."""
    answer = "(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6, result)"
    measured_snippet = replace(snippet, setup="import resource", answer=answer)
    seconds, (peak_megabytes, output) = evaluate_snippet(measured_snippet, {"directory": directory})
    return seconds, peak_megabytes, output


def make_ratio_measurement(case_name, value, reference_name, reference_value, *, unit):
    return Measurement(
        case_name=case_name,
        value=value / reference_value,
        gridwave_value=value,
        reference_name=reference_name,
        reference_value=reference_value,
        unit=unit,
    )


def iter_scaling(expressions, variables):
    """Compare each expression on the arrays in `variables` and on ten copies of them."""
    for name, expression in expressions.items():
        small = {variable: array for variable, array in variables.items() if variable in expression}
        large = {variable: np.tile(array, (2, 5)) for variable, array in small.items()}
        large_ms, large_megabytes = measure_call(expression, large)
        small_ms, small_megabytes = measure_call(expression, small)
        reference_name = "a tenth of the cells"
        yield make_ratio_measurement(f"{name}, time", large_ms, reference_name, small_ms, unit="ms")
        if min(small_megabytes, large_megabytes) > 0:
            yield make_ratio_measurement(f"{name}, memory", large_megabytes, reference_name, small_megabytes, unit="MB")


def iter_region_scaling():
    shape = 1730, 1730
    mask, elevation = synthetic.make_noise_mask(shape, 0.3, 12)[1], synthetic.make_value_noise(shape, 12)
    seeds = np.where(elevation < 0.1, np.arange(mask.size, dtype=np.int32).reshape(mask.shape) // 5000 + 1, 0)
    expressions = {
        "`label`": "gw.label(mask)",
        "`fill_holes`": "gw.fill_holes(mask)",
        "`measure` with `intensity` and `shape`": "gw.measure(mask, intensity=elevation, shape=True)",
        "`clearance`": "gw.clearance(mask)",
        "`grow(over=)`": "gw.grow(seeds, over=elevation)",
        "`grow(limit=)`": "gw.grow(seeds, limit=5)",
        "`split`": "gw.split(mask)",
        "`sieve`": "gw.sieve(mask, 20)",
        "`outlines`": "gw.outlines(mask)",
    }
    return iter_scaling(expressions, {"mask": mask, "elevation": elevation, "seeds": seeds})


def iter_path_scaling():
    passable = synthetic.make_noise_mask((1000, 1000), 0.75, 16)[1].copy()
    passable[0] = passable[:, 0] = True  # connects the tiles
    expressions = {
        "`distance`": "gw.distance(passable, (0, 0), connectivity=8)",
        "`height`": "gw.distance(None, (0, 0), height=elevation, spacing=10, effort='hiking')",
        "`allowed`": "gw.distance(passable, (0, 0), allowed={(0, 1): passable[::-1]})",
        "`turn_cost`": "gw.distance(passable, (0, 0), turn_cost=2.5)",
        "`flow`": "gw.Maze(passable).flow((0, 0))",
    }
    return iter_scaling(expressions, {"passable": passable, "elevation": synthetic.make_elevation(passable.shape)})


def measure_bytes_per_cell(expression, mask):
    return measure_call(expression, {"mask": mask})[1] * 1e6 / mask.size


def iter_region_memory():
    for name, mask in (synthetic.make_text_page((3300, 2528)), *real.iter_scans()):
        yield Measurement(case_name=f"`count`, {name}", value=measure_bytes_per_cell("gw.count(mask)", mask))
        # `fill` makes every page of the output resident, so that its size can be subtracted.
        total_bytes = measure_bytes_per_cell("gw.label(mask)[0].fill(0)", mask)
        yield Measurement(case_name=f"`label`, {name}", value=total_bytes - LABEL_BYTES_PER_CELL)


def iter_path_memory():
    expression = "gw.shortest_path(mask, (1, int(mask[1].argmax())), (len(mask) - 2, int(mask[-2].argmax())))"
    for name, passable in (synthetic.make_perfect_maze((4001, 4001)), *real.iter_maze_images("combo6k.png")):
        yield Measurement(case_name=name, value=measure_bytes_per_cell(expression, passable))


def iter_json_memory():
    command = "measure speckle.npy"
    with create_input_directory([command]) as directory:
        json_megabytes, csv_megabytes = (
            measure_process(make_command_snippet(each, output_name="table"), directory)[1]
            for each in (f"{command} --json", command)
        )
    yield make_ratio_measurement(f"`{command} --json`", json_megabytes, "CSV", csv_megabytes, unit="MB")


def write_tiled_zarr(path, tile, tile_counts):
    """Write one chunk, and hard-link all the others to it."""
    shape = np.multiply(tile.shape, tile_counts).tolist()
    zarr.create_array(path, shape=shape, chunks=tile.shape, dtype=tile.dtype).blocks[0, 0, 0] = tile
    for chunk_index in list(np.ndindex(tile_counts))[1:]:
        chunk_path = Path(path, "c", *map(str, chunk_index))
        chunk_path.parent.mkdir(parents=True, exist_ok=True)
        chunk_path.hardlink_to(path / "c/0/0/0")


def iter_out_of_core_memory():
    name, tile = datasets.get_phase_volume()
    tile_counts = (8, 8, 8) if settings.profile is FULL else (2, 2, 2)
    size = f"{tile.size * np.prod(tile_counts) / 1e9:.1f} billion cells"
    with TemporaryDirectory() as directory:
        write_tiled_zarr(Path(directory, "tiled.zarr"), tile, tile_counts)
        for function_name, count_expression in (("count", "result"), ("measure", "len(result['label'])")):
            script = (
                "import zarr, gridwave as gw\n"
                f"result = gw.{function_name}(zarr.open('tiled.zarr'), by_value=True)\n"
                f"print({count_expression})"
            )
            seconds, megabytes, output = measure_process(Snippet(f"run_python({['-c', script]}, directory)"), directory)
            case_name = f"`{function_name}` by value, {name} tiled to {size}, {int(output):,} regions"
            yield Measurement(case_name=case_name, value=megabytes / 1e3, gridwave_value=seconds, unit="s")


TASKS = [
    MeasuredTask("scaling", "regions, from 3 to 30 million cells", iter_region_scaling, metric=COST_RATIO),
    MeasuredTask("scaling-paths", "fields, from 1 to 10 million cells", iter_path_scaling, metric=COST_RATIO),
    MeasuredTask("memory", "`count` and `label`, beyond input and output", iter_region_memory, metric=BYTES_PER_CELL),
    MeasuredTask("memory-path", "a path through a large maze", iter_path_memory, metric=BYTES_PER_CELL),
    MeasuredTask("memory-json", "peak memory of `measure --json`", iter_json_memory, metric=COST_RATIO),
    MeasuredTask("out-of-core", "8.6 billion cells in Zarr", iter_out_of_core_memory, metric=Metric(name="peak GB")),
]
