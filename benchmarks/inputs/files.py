"""Input files for the command benchmarks, generated in a temporary directory."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import nrrd
import numpy as np
import rasterio
import tifffile
import zarr
from PIL import Image

from benchmarks.inputs import real, synthetic
from benchmarks.settings import settings

ZARR_CHUNK_SIDE_2D, ZARR_CHUNK_SIDE_3D = 1024, 128


def write_text(path, symbols, *, separator=b""):
    """Write one byte per cell."""
    rows = np.full((*symbols.shape, 1 + len(separator)), separator, "S1")
    rows[..., 0] = symbols
    path.write_bytes(b"".join(row.tobytes().removesuffix(separator) + b"\n" for row in rows))


def write_maze_text(path, passable):
    symbols = np.where(passable, b".", b"#")
    symbols[0, 0], symbols[-1, -1] = b"S", b"G"
    write_text(path, symbols)


def write_geotiff(path, values):
    georeference = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "dtype": values.dtype}
    with rasterio.open(path, "w", "GTiff", *values.shape[::-1], 1, **georeference, **layout) as dataset:
        dataset.write(values, 1)


def write_png(path, mask):
    Image.fromarray(mask * np.uint8(255)).save(path, compress_level=1)


def make_connected_mask(shape):
    """Return a noise mask in which the first and last cells are connected along the border."""
    mask = synthetic.make_noise_mask(shape, 0.45, 6)[1].copy()
    mask[0] = mask[:, -1] = True
    return mask


def make_land_cover():
    for _, classes in real.iter_tiled("augusta_nlcd.npy", (2, 2)):
        return classes
    return synthetic.make_class_map((880, 1356), 8, 6, "u1")[1] + 1


def make_file_writers(shape_2d, shape_3d):
    """Return a dict from file name to a function that writes that file to a path."""
    mask = make_connected_mask(shape_2d)

    def make_digits():
        return np.where(mask, b"1", b"0")

    def make_volume(order):
        return synthetic.make_noise_mask(shape_3d, 0.2, 8)[1].astype(np.uint8, order=order)

    def make_nuclei():
        return synthetic.make_disc_labels(shape_2d, 32, 14)[1]

    return {
        "mask.npy": lambda path: np.save(path, mask),
        "mask.png": lambda path: write_png(path, mask),
        "mask.tif": lambda path: tifffile.imwrite(path, mask * np.uint8(255)),
        "mask.txt": lambda path: write_text(path, make_digits(), separator=b" "),
        "mask.csv": lambda path: write_text(path, make_digits(), separator=b","),
        "mask.zarr": lambda path: zarr.create_array(path, data=mask.view(np.uint8), chunks=(ZARR_CHUNK_SIDE_2D,) * 2),
        "map.tif": lambda path: write_geotiff(path, mask.view(np.uint8)),
        "volume.nii.gz": lambda path: nibabel.save(nibabel.Nifti1Image(make_volume("F"), np.eye(4)), path),
        "volume.nrrd": lambda path: nrrd.write(str(path), make_volume("F"), compression_level=1),
        "volume.zarr": lambda path: zarr.create_array(path, data=make_volume("C"), chunks=(ZARR_CHUNK_SIDE_3D,) * 3),
        "grey.tif": lambda path: tifffile.imwrite(path, np.uint16(4000 * synthetic.make_value_noise(shape_2d, 1))),
        "speckle.npy": lambda path: np.save(path, synthetic.make_noise_mask(shape_2d, 0.5, 1)[1]),
        "maze.txt": lambda path: write_maze_text(path, mask),
        "maze.png": lambda path: write_png(path, synthetic.make_perfect_maze(shape_2d)[1]),
        "nuclei.npy": lambda path: np.save(path, make_nuclei() > 0),
        "labels.tif": lambda path: tifffile.imwrite(path, make_nuclei()),
        "cover.tif": lambda path: write_geotiff(path, make_land_cover()),
        "dem.tif": lambda path: write_geotiff(path, np.float32(synthetic.make_elevation((2000, 2000)))),
    }


@contextmanager
def create_input_directory(commands, *, shape_2d=(3000, 3000), shape_3d=(201, 199, 203)):
    """Yield a temporary directory with the files that `commands` name, and a link `data` to the real files."""
    arguments = {argument for command in commands for argument in command.split()}
    with TemporaryDirectory() as directory:
        for file_name, write_file in make_file_writers(shape_2d, shape_3d).items():
            if file_name in arguments:
                write_file(Path(directory, file_name))
        Path(directory, "data").symlink_to(settings.data_directory)
        yield directory
