"""The command line, timed as whole processes from input file to result."""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nrrd
import numpy as np
import zarr
from scipy import ndimage

from benchmarks.inputs import real
from benchmarks.inputs.files import create_input_directory
from benchmarks.model import COST_RATIO, Case, Snippet, TimedTask
from benchmarks.settings import FULL, ROOT, VERIFY_ONLY, settings
from benchmarks.tasks import scripts
from benchmarks.verification import (
    is_close,
    is_same_multiset,
    is_same_partition,
    is_same_up_to_ties,
    is_similar_segmentation,
)

LARGE_SHAPES = {"shape_2d": (10_000, 10_000), "shape_3d": (461, 463, 467)}
START_UP_REPEAT_COUNT = 15


def make_command_snippet(command, *, output_name=None):
    return Snippet(f"run_python({['-m', 'gridwave', *command.split()]}, directory, output_name={output_name!r})")


def read_vertex_counts(path):
    features = json.loads(path.read_text())["features"]
    return sorted(sum(map(len, feature["geometry"]["coordinates"])) for feature in features)


OUTPUT_READERS = real.READERS | {
    ".csv": partial(np.loadtxt, delimiter=","),
    ".nrrd": lambda path: nrrd.read(str(path))[0],
    ".zarr": lambda path: zarr.open_array(path)[:],
    ".geojson": read_vertex_counts,
}
OUTPUT_PREDICATES = {
    "label": lambda actual, expected: is_same_partition(actual.astype(np.int32, copy=False), expected),
    "grow": is_same_up_to_ties,
    "split": is_similar_segmentation,
}


def has_same_output(directory, command, actual_text, expected_text):
    """Compare the output files of `command` and its script, or else the numbers that they printed."""
    subcommand, *_, output_name = command.split()
    if not output_name.startswith("actual."):
        return is_close(np.array(actual_text.split(), float), np.array(expected_text.split(), float))
    actual_path = Path(directory, output_name)
    read_output = OUTPUT_READERS[actual_path.suffix]
    expected = read_output(Path(directory, output_name.replace("actual", "expected")))
    if subcommand == "measure":
        return is_same_multiset(np.genfromtxt(actual_path, delimiter=",", names=True)["cells"], expected[:, 0])
    return OUTPUT_PREDICATES.get(subcommand, is_close)(read_output(actual_path), expected)


def make_script_case(directory, command, script, *, name_suffix):
    script_snippet = Snippet(f"run_python({['-c', script]}, directory, python={sys.executable!r})")
    return Case(
        name=f"`{command}`{name_suffix}",
        variables={"directory": directory},
        snippet=make_command_snippet(command),
        make_references=lambda: {"script": script_snippet},
        verify=partial(has_same_output, directory, command),
    )


def has_real_files(command):
    return all(real.has_file(word.removeprefix("data/")) for word in command.split() if word.startswith("data/"))


def iter_script_cases(scripts_by_command, *, name_suffix="", **shapes):
    with create_input_directory(scripts_by_command, **shapes) as directory:
        for command, script in scripts_by_command.items():
            if has_real_files(command):
                yield make_script_case(directory, command, script, name_suffix=name_suffix)


def iter_large_format_cases():
    if settings.profile is FULL:  # on cropped inputs, these cases equal those of `formats`
        without_csv = {command: script for command, script in scripts.FORMAT_SCRIPTS.items() if "csv" not in command}
        yield from iter_script_cases(without_csv, **LARGE_SHAPES)


def iter_zarr_cases():
    yield from iter_script_cases(scripts.ZARR_SCRIPTS, name_suffix=", 8 to 9 million cells")
    if settings.profile is FULL:
        yield from iter_script_cases(scripts.ZARR_SCRIPTS, name_suffix=", 100 million cells", **LARGE_SHAPES)


def make_start_up_case(command, expected_output):
    return Case(
        name=f"`{command}`",
        variables={"directory": str(ROOT / "examples")},
        snippet=make_command_snippet(command),
        make_references=lambda: {"`import numpy`": Snippet("run_python(['-c', 'import numpy'], directory)")},
        verify=lambda output, _: output == expected_output,
        min_repeat_count=START_UP_REPEAT_COUNT,
    )


def iter_start_up_cases():
    yield make_start_up_case("count blocks.txt", "4\n")
    yield make_start_up_case("path maze.txt", "11\n")


def iter_multi_case_input():
    case_count = 100 if settings.profile is VERIFY_ONLY else 10_000
    masks = np.random.default_rng(0).random((case_count, 8, 8)) < 0.5
    texts = ["8 8\n" + "".join("".join(row) + "\n" for row in grid) for grid in np.where(masks, "@", "*").tolist()]
    with TemporaryDirectory() as directory:
        Path(directory, "all.txt").write_text("".join(texts))
        Path(directory, "first.txt").write_text(texts[0])
        yield Case(
            name=f"`count` on {case_count:,} cases of 8×8",
            variables={"directory": directory},
            snippet=make_command_snippet("count all.txt --of @"),
            make_references=lambda: {"one case": make_command_snippet("count first.txt --of @")},
            verify=lambda output, _: output.split() == [str(ndimage.label(mask)[1]) for mask in masks],
            min_repeat_count=2,
        )


def make_maze_image_case(directory, file_name):
    walls = real.READERS[".png"](Path(directory, file_name)) < 128
    command = f"path {file_name}"
    options = f"--wall dark --outside --from 0,{walls[0].argmin()} --to end,{walls[-1].argmin()}"
    return Case(
        name=f"`{command}`",
        variables={"directory": directory},
        snippet=make_command_snippet(command),
        make_references=lambda: {"explicit walls and endpoints": make_command_snippet(f"{command} {options}")},
        verify=is_close,
        min_repeat_count=2,
    )


def iter_maze_image_cases():
    with create_input_directory(["maze.png"]) as directory:
        for file_name in filter(has_real_files, ("maze.png", "data/mazes/combo6k.png")):
            yield make_maze_image_case(directory, file_name)


def iter_json_cases():
    def make_snippet(command, output_name, count_rows):
        snippet = make_command_snippet(command, output_name=output_name)
        text = f"Path(directory, {output_name!r}).read_text()"
        return replace(snippet, setup="import json; from pathlib import Path", answer=count_rows.format(text))

    with create_input_directory(["speckle.npy"]) as directory:
        yield Case(
            name="`measure speckle.npy --json`",
            variables={"directory": directory},
            snippet=make_snippet("measure speckle.npy --json", "table.json", "len(json.loads({}))"),
            make_references=lambda: {"CSV": make_snippet("measure speckle.npy", "table.csv", r"{}.count('\n') - 1")},
            verify=is_close,
        )


TASKS = [
    TimedTask("formats", "commands on each format", partial(iter_script_cases, scripts.FORMAT_SCRIPTS)),
    TimedTask("formats-large", "commands on each format, 100 million cells", iter_large_format_cases),
    TimedTask("count-zarr", "`count` on a Zarr array that fits in memory", iter_zarr_cases),
    TimedTask("commands", "region commands", partial(iter_script_cases, scripts.REGION_SCRIPTS)),
    TimedTask("commands-paths", "path commands", partial(iter_script_cases, scripts.PATH_SCRIPTS)),
    TimedTask("start-up", "start-up time", iter_start_up_cases, metric=COST_RATIO, has_peers=False),
    TimedTask("cases", "time of 10,000 cases in one file", iter_multi_case_input, metric=COST_RATIO, has_peers=False),
    TimedTask(
        "maze-image",
        "time to detect a maze image's outline and endpoints",
        iter_maze_image_cases,
        metric=COST_RATIO,
        has_peers=False,
    ),
    TimedTask("json", "time of `measure --json`", iter_json_cases, metric=COST_RATIO, has_peers=False),
]
