"""Fuzzes one reader with atheris. Any warning, or any exception other than GridError, is a failure.

`make fuzz-readers` runs it on a copy of the package without `lazy`, so that every import is instrumented.

Usage: python tests/fuzz_readers.py text|movingai|scenarios|ros|costs|points|geojson [libFuzzer's flags] [FINDING...]
"""

import io
import json
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import atheris
import numpy as np
import rasterio
from PIL import Image

with atheris.instrument_imports(include=["gridwave"], enable_loader_override=False):
    import gridwave as gw
    from gridwave import GridError
    from gridwave.api.grid import to_grid
    from gridwave.io import finalize_raster
    from gridwave.io.formats import movingai, ros, text
    from gridwave.io.reading import ReadOptions

CASES = json.loads((Path(__file__).parent / "cases/text.json").read_text(encoding="utf-8"))
TABLES = [
    "ncols 2\nnrows 2\nNODATA_value -9\n1 -9\n3.5 4e2\n",
    "ncols 2\nnrows 1\nxllcenter 5\nyllcorner -3\ncellsize 0,5\n1,5 0\n",
    "2 2 3\nS.#\n..#\n\n#..\n#.E\n0 0 0\n",
    "1 0 1 # note\n#DIV/0! 0 1\n",
    '"","V1","V2"\n"1",1,NA\n"2",0,TRUE\n',
    "   0  1  2\n0  1  0  2\n1  0  0  1\n",
    "输入：k = 2, grid = [[1，0]]\n输出：1",
    "row\ta\tb\nx\t1,000\t2.5\ny\t1\t0\n",
    "```\n1,5;0\n;2\n```\n",
    '[[1, null], [0.5, "2"]]',
    '["S.#", "#.E"]',
    "grid = [['1', True],\n ['0', None],\n]",
    "2\n2 3\n1 1\n2 3\n..#\n#..\n1 2\nSE\n0 0 0 1\n",
]


def exercise_grid(grid):
    grid = to_grid(finalize_raster(grid, ReadOptions()))
    with suppress(GridError):
        np.asarray(grid)
    for of in (None, "1", "#", "dark"):
        with suppress(GridError):
            grid.cells(of=of)
    for options in ({}, {"wall": "1"}, {"start": "0,:", "goal": "end,end"}, {"start": "2", "one_based": True}):
        with suppress(GridError):
            grid.maze(**options)
    with suppress(GridError):
        grid.to_numbers()


def fuzz_text(data, directory):
    header, layers = ((None, None, True, False)[len(data) // step % 4] for step in (1, 4))
    for case in text.read_stream(io.BytesIO(data), ReadOptions(header=header, layers=layers))[-2:]:
        exercise_grid(case)


def fuzz_map(data, directory):
    if data.startswith((b"type", b"voxel")):
        grid = text.read_stream(io.BytesIO(data), ReadOptions())[0]
        if grid.values.size < 10**6:
            exercise_grid(grid)


def fuzz_scenarios(data, directory):
    movingai.parse_scenarios(text.read_text(io.BytesIO(data)), ((3, 4), (2, 2, 2))[len(data) % 2])


def fuzz_ros(data, directory):
    # Without slashes or escapes, the image path cannot leave the temporary directory.
    grid = ros.parse_map(text.read_text(io.BytesIO(data.translate(None, b"/\\"))), directory)
    exercise_grid(grid)
    grid.frame.to_metres(grid.frame.to_cell(0.1, 0.1))


def fuzz_costs(data, directory):
    (directory / "costs.csv").write_bytes(data)
    table = gw.read_cost_table(directory / "costs.csv")
    for text_grid in ("S.B", "1 2 11"):
        with suppress(GridError):
            gw.parse(text_grid).map_values(table)


@cache
def get_target_grids(directory):
    """Return a grid without a frame, a geographic one and a projected one."""
    grids = [gw.Grid(np.ones((9, 9)))]
    for crs, left, top, step in (("EPSG:4326", 0, 9, 1), ("EPSG:3857", 0, 9e5, 1e5)):
        profile = {"crs": crs, "transform": rasterio.Affine(step, 0, left, 0, -step, top), "dtype": "uint8"}
        with rasterio.open(directory / "map.tif", "w", height=9, width=9, count=1, **profile) as dataset:
            dataset.write(np.ones((9, 9), np.uint8), 1)
        grids.append(gw.read(directory / "map.tif"))
    return grids


def fuzz_vector_file(name, data, directory):
    (directory / name).write_bytes(data)
    for grid in get_target_grids(directory):
        with suppress(GridError):
            gw.read_cells(directory / name, grid)


READERS = {
    "text": (fuzz_text, [case["stdin"] for case in CASES] + TABLES),
    "movingai": (fuzz_map, ["type octile\nheight 2\nwidth 3\nmap\n.@T\nGS.\n", "voxel 2 3 2\n0 1 1\n1 2 0\n"]),
    "scenarios": (
        fuzz_scenarios,
        [
            seed + padding
            for seed in ("version 1\n0\ta.map\t4\t3\t0\t0\t3\t2\t3.83\n", "version 1\na\n0 0 0 1 1 1 1.73 1\n")
            for padding in ("", "\n")
        ],
    ),
    "costs": (fuzz_costs, ["symbol,terrain,cost\n.,road,1\nB,brick,inf\n", "# note\n1;1,5\n2;3\n11;1.000\n"]),
    "points": (
        partial(fuzz_vector_file, "points.csv"),
        ["name,lon,lat\na,1.5,2\n", "title\nx;y\n1,5;2\n", 'row\tcolumn\n"1"\t2\n# note\n'],
    ),
    "geojson": (
        partial(fuzz_vector_file, "shapes.geojson"),
        [
            '{"type":"MultiPoint","coordinates":[[1,2],[3.5,4,1e2]],"crs":{"properties":{"name":"EPSG:4326"}}}',
            '{"type":"Feature","properties":{"name":"a"},"geometry":{"type":"LineString","coordinates":[[1,2],[5,6]]}}',
            '{"type":"FeatureCollection","features":[{"type":"Polygon","coordinates":[[[1,1],[5,1],[5,7e0],[1,1]]]}]}',
        ],
    ),
    "ros": (
        fuzz_ros,
        [
            "image: map.png\nresolution: 5e-2\norigin: [0, -0.1, 0.2]\nnegate: 0\n"
            "occupied_thresh: 0.65\nfree_thresh: 0.2\nmode: trinary\n"
        ],
    ),
}


def main(program, name, *flags):
    read, seeds = READERS[name]
    warnings.simplefilter("error")
    directory = Path(tempfile.mkdtemp(prefix="gridwave-fuzz-"))  # libFuzzer never returns, so it is not removed
    Image.fromarray(np.arange(0, 256, 4, np.uint8).reshape(8, 8)).save(directory / "map.png")
    (corpus := directory / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed.encode())

    def run_input(data):
        with suppress(GridError):
            read(data, directory)

    limits = ["-max_len=400", "-timeout=20", "-rss_limit_mb=10000", f"-artifact_prefix={directory}/"]
    findings = [flag for flag in flags if not flag.startswith("-")]
    atheris.Setup([program, *([] if findings else [str(corpus)]), *limits, *flags], run_input)
    atheris.Fuzz()


main(*sys.argv)
