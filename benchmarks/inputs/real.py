"""Real files, read in place from the data directory. The iterators omit the files that are absent."""

from functools import cache

import nibabel
import numpy as np
import tifffile
from PIL import Image

from benchmarks.inputs.synthetic import format_shape, limit_shape
from benchmarks.settings import FULL, settings

MOVINGAI_HEADER_TOKEN_COUNT = 7
Image.MAX_IMAGE_PIXELS = None  # the largest generated image has 100 million pixels
READERS = {
    ".npy": np.load,
    ".npz": lambda path: np.load(path)["labels"],
    ".gz": lambda path: np.asarray(nibabel.load(path).dataobj),
    ".png": lambda path: np.array(Image.open(path).convert("L")),
    ".tif": tifffile.imread,
    ".tiff": tifffile.imread,
}


def has_file(relative_path):
    return (settings.data_directory / relative_path).exists()


def read_uncropped(relative_path):
    path = settings.data_directory / relative_path
    return READERS[path.suffix](path)


@cache
def read_array(relative_path):
    """Return the centre of the array, cropped to the profile's limit, in the file's memory order."""
    values = read_uncropped(relative_path)
    sides = zip(values.shape, limit_shape(values.shape), strict=True)
    return np.copy(values[*(slice((side - limit) // 2, (side + limit) // 2) for side, limit in sides)])


def iter_arrays(*file_names, directory="regions"):
    for file_name in file_names:
        if has_file(f"{directory}/{file_name}"):
            yield file_name, read_array(f"{directory}/{file_name}")


def iter_tiled(file_name, repetitions):
    for _, values in iter_arrays(file_name):
        tiled = np.tile(values, repetitions) if settings.profile is FULL else values
        yield f"{file_name} tiled to {format_shape(tiled)}", tiled


def iter_scans():
    """Yield the foreground masks of scanned pages."""
    for name, values in iter_arrays("leptonica_feyn.tif", "leptonica_rabi.png"):
        yield name, values if values.dtype == bool else values < 128


def iter_maze_images(*file_names):
    for name, luminance in iter_arrays(*file_names, directory="mazes"):
        yield name, luminance > 127


def read_movingai_map(path):
    rows = path.read_bytes().split()[MOVINGAI_HEADER_TOKEN_COUNT:]
    return np.isin([np.frombuffer(row, np.uint8) for row in rows], list(b".GS"))


def iter_movingai_maps(*map_names):
    for name in map_names:
        if has_file(f"movingai/{name}.map"):
            yield name, read_movingai_map(settings.data_directory / f"movingai/{name}.map")


def iter_movingai_scenarios(pair_count, *, min_length=1, max_length=np.inf):
    """Yield each map's name and passable mask, and endpoint pairs evenly spaced over its scenario file."""
    for path in sorted(settings.data_directory.glob("movingai/*.map"))[:: settings.profile.map_stride]:
        lines = next(path.parent.glob(f"{path.stem}*.scen")).read_text().strip().splitlines()[1:]
        scenarios = np.array([line.split()[-5:] for line in lines], float)
        lengths = scenarios[:, 4]
        endpoints = scenarios[(min_length <= lengths) & (lengths <= max_length), :4].astype(int)
        selected = endpoints[np.linspace(0, len(endpoints) - 1, pair_count).astype(int)].tolist()
        pairs = [((start_y, start_x), (goal_y, goal_x)) for start_x, start_y, goal_x, goal_y in selected]
        yield path.stem, read_movingai_map(path), pairs
