"""Files given as masks, and missing cells in distance transforms."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from PIL import Image

SEEDS = "1 0 0 0 0 0\n"


def save_raster(name, rows, no_data):
    values = np.array(rows, np.uint8)
    transform = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)
    with rasterio.open(name, "w", "GTiff", *values.shape[::-1], 1, "EPSG:32617", transform, "uint8", no_data) as file:
        file.write(values, 1)


@pytest.mark.parametrize("name", ["grey.tif", "grey.png"])
@pytest.mark.parametrize("command", ["grow --within", "count --touching", "distance --wall none --from"])
def test_a_greyscale_mask_needs_a_threshold(run, command, name):
    Image.fromarray(np.array([[200, 210, 205, 220, 3, 0]], np.uint8)).save(name)
    message = run(f"{command} {name}", SEEDS, status=2).stderr
    assert message.startswith(f"Error: {name}: the grid has more than 2 distinct values")
    run(shlex.split(re.search("`gridwave (.*)`", message)[1]))
    assert run("grow --within foreground.tif", SEEDS).stdout == "1 1 1 1 0 0\n"


@pytest.mark.parametrize("mode", ["L", "1", "RGB", "P"])
def test_a_dense_mask_is_its_light_cells(run, mode):
    image = Image.fromarray(np.array([[0, 0, 0, 0, 1, 1]], np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.convert(mode).save("dense.png")
    assert run("grow --within dense.png", SEEDS).stdout == "1 1 1 1 0 0\n"


@pytest.mark.parametrize("values", [[7, 7, 7, 0, 7, 7], [1, 1, 1, 0, 2, 2], [0.5, 0.5, 0.5, np.nan, 3, 0]])
def test_separate_labels_are_a_mask(run, values):
    tifffile.imwrite("labels.tif", np.array([values], np.float32))
    assert run("grow --within labels.tif", SEEDS).stdout == "1 1 1 0 0 0\n"


def test_adjacent_labels_become_a_mask_as_the_message_says(run):
    tifffile.imwrite("labels.tif", np.array([[1, 1, 2, 0, 3, 3]], np.uint16))
    assert "--labelled" in run("grow --within labels.tif", SEEDS, status=2).stderr
    run("keep labels.tif --labelled --mask -o foreground.tif")
    assert run("grow --within foreground.tif", SEEDS).stdout == "1 1 1 0 0 0\n"


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 0, 0, 0, 0, 0, 0, 255], "--of 0", "0 10 20 30 40 50 60 nan"),
        ([1, 0, 0, 255], "--threshold 0.5 --of dark", "0 10 20 nan"),
        ([0, 1, 1, 255], "", "0 10 20 nan"),
        ([1, 1, 1, 255], "", "30 20 10 nan"),
        ([1, 1, 1, 255], "--of 1", "-1 -1 -1 nan"),
        ([1, 1, 1, 255], "--threshold 0", "-1 -1 -1 nan"),
    ],
)
def test_clearance_measures_to_missing_cells_only_without_a_background(run, values, options, expected):
    save_raster("map.tif", [values], 255)
    assert run(f"clearance map.tif {options}").stdout == expected + "\n"


def test_no_data_none_gives_the_distance_to_a_lone_building(run):
    save_raster("building.tif", [[0, 0, 1, 0]], 0)
    assert run("clearance building.tif --no-data none --of 0").stdout == "20 10 0 10\n"


def test_no_data_applies_to_the_main_input_only(run):
    save_raster("map.tif", [[1, 1, 7, 1]], None)
    save_raster("signal.tif", [[7, 3, 5, 7]], None)
    table = pd.read_csv(io.StringIO(run("measure map.tif --no-data 7 --of 1,7 --intensity signal.tif").stdout))
    assert table[["cells", "sum"]].to_numpy().tolist() == [[2, 10], [1, 7]]


@pytest.mark.parametrize(("options", "count"), [("", 2), ("--of 1", 1), ("--threshold 0", 1)])
def test_split_cuts_at_missing_cells_only_without_a_background(run, options, count):
    rows, columns = np.indices((15, 25))
    discs = (np.hypot(rows - 7, columns - 7) < 6) | (np.hypot(rows - 7, columns - 17) < 6)
    save_raster("map.tif", np.where(discs, 1, 255), 255)
    assert run(f"count map.tif --split {options}").stdout == f"{count}\n"
