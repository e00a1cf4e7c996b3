"""The format registry: the suffixes, reader and writer of each file format."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from gridwave.core.arrays import Table
from gridwave.core.raster import Raster
from gridwave.io.gdal_drivers import RASTER_DRIVERS
from gridwave.io.reading import FilePath, ReadOptions
lazy from gridwave.io.features import Features

type Reader = Callable[[FilePath, ReadOptions], Raster | list[Raster]]
type Writer = Callable[[FilePath, Raster | Table | Features], None]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Format:
    """A file format. Its modules, in `gridwave.io.formats`, are imported on first use."""

    suffixes: tuple[str, ...]
    reader_module: str  # defines `read`
    writer_module: str | None = None  # defines `write`

    def read(self, path: FilePath, options: ReadOptions) -> list[Raster]:
        """Read one raster per case, with all of the file's axes."""
        reader: Reader = import_format_module(self.reader_module).read
        rasters = reader(path, options)
        return rasters if isinstance(rasters, list) else [rasters]

    def write(self, path: FilePath, result: Raster | Table | Features) -> None:
        """Write `result` directly to `path`, whose suffix has been validated for that type of result."""
        assert self.writer_module is not None
        writer: Writer = import_format_module(self.writer_module).write
        writer(path, result)


# The format of every suffix that is not registered.
TEXT = Format(suffixes=(), reader_module="text", writer_module="text.writing")
IMAGE = Format(
    suffixes=(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".webp"),
    reader_module="image",
    writer_module="image",
)
TIFF = Format(
    suffixes=(".tif", ".tiff", ".geotiff", ".gtiff", ".btf", ".tf8"),
    reader_module="tiff.reading",
    writer_module="tiff.writing",
)
GDAL = Format(suffixes=tuple(RASTER_DRIVERS), reader_module="gdal.reading", writer_module="gdal.writing")
ZARR = Format(suffixes=(".zarr",), reader_module="zarr", writer_module="zarr")
NETCDF = Format(suffixes=(".nc", ".nc4", ".cdf", ".netcdf"), reader_module="netcdf", writer_module="netcdf")
ESRI = Format(suffixes=(".asc",), reader_module="text", writer_module="esri")
GEOJSON = Format(suffixes=(".geojson",), reader_module="text", writer_module="geojson")  # the reader rejects it
NPY = Format(suffixes=(".npy", ".npz"), reader_module="npy", writer_module="npy")
NIFTI = Format(suffixes=(".nii", ".nii.gz"), reader_module="nifti", writer_module="nifti")
NRRD = Format(suffixes=(".nrrd", ".nhdr"), reader_module="nrrd", writer_module="nrrd")
ROS = Format(suffixes=(".yaml", ".yml"), reader_module="ros")
FORMATS = (TEXT, IMAGE, TIFF, GDAL, ZARR, NETCDF, ESRI, GEOJSON, NPY, NIFTI, NRRD, ROS)

# The output suffixes of each type of result.
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".npy")
GRID_SUFFIXES = (*TABLE_SUFFIXES, ".png", ".tif", ".tiff", ".asc", ".nii", ".nii.gz", ".nrrd", ".nc", ".zarr")
FEATURE_SUFFIXES = GEOJSON.suffixes


def get_suffix(path: FilePath) -> str:
    """Return the lowercase suffix of `path`. ".nii.gz" counts as one suffix."""
    name = os.fspath(path).rstrip("/\\").lower()
    return ".nii.gz" if name.endswith(".nii.gz") else os.path.splitext(name)[1]


def import_format_module(name: str) -> ModuleType:
    """Import a module of `gridwave.io.formats`."""
    return import_module(f"gridwave.io.formats.{name}")


def get_format(suffix: str) -> Format:
    """Return the format that is registered for `suffix`, or `TEXT`."""
    return next((file_format for file_format in FORMATS if suffix in file_format.suffixes), TEXT)
