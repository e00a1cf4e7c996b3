"""The GDAL configuration and the dataset metadata that the reader and the writer share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import rasterio
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning

from gridwave.io.values.packing import Packing

_GDAL_OPTIONS = {
    "GDAL_TIFF_INTERNAL_MASK": True,
    "GDAL_NUM_THREADS": "ALL_CPUS",
    # Without these, GDAL returns arbitrary values for the missing part of a truncated PNG, JPEG or raw file.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_ONE_BIG_READ": False,
}


@dataclass(frozen=True, kw_only=True, eq=False)
class GdalHeader:
    """The metadata that is copied to the output. A dataset has a transform or ground control points, not both."""

    crs: CRS | None = None
    transform: rasterio.Affine | None = None
    control_points: list[GroundControlPoint] | None = None
    tags: dict[str, str] = field(default_factory=dict)
    packing: Packing | None = None
    band_unit: str | None = None


@contextmanager
def configure_gdal() -> Iterator[None]:
    """Apply the GDAL options, and suppress the warning about datasets without georeferencing."""
    with rasterio.Env(**_GDAL_OPTIONS), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield
