"""Validation and preprocessing for the files that GDAL would misread without an error."""

import gzip
import os
import re
from codecs import BOM_UTF8
from contextlib import closing
from pathlib import Path
lazy import sqlite3

import numpy as np
from rasterio.io import DatasetReader

from gridwave.core.errors import GridError
from gridwave.io.reading import FilePath, find_sidecar_files, read_signature, select_array_name

_TIFF_BYTE_ORDER_MARKS = (b"II", b"MM")
_MAX_GRASS_HEADER_BYTES = 1024
_GRASS_NULL = b"-2147483648"  # GRASS's null for integer rasters, which float32 also represents exactly


def validate_mask_files(path: FilePath) -> None:
    """Reject a .msk file that is not a TIFF. GDAL would open it with any driver, including those for remote data."""
    for mask_path in find_sidecar_files(path, (".msk",)):
        if not read_signature(mask_path).startswith(_TIFF_BYTE_ORDER_MARKS):
            raise GridError(f"its mask {mask_path} is not a TIFF. Remove it, or recreate it with GDAL.")


def validate_envi_size(path: FilePath, dataset: DatasetReader) -> None:
    """Reject a truncated ENVI file, whose missing part GDAL would fill with zeros."""
    # The header is parsed here because a stale .aux.xml file overrides the copy in GDAL's metadata.
    header_path = next(name for name in dataset.files if name.lower().endswith(".hdr"))
    header = dict(re.findall(r"(?m)^\s*([\w ]*\w)\s*=\s*(\d+)", Path(header_path).read_text("latin-1").lower()))
    data_size = dataset.count * dataset.height * dataset.width * np.dtype(dataset.dtypes[0]).itemsize
    is_compressed = header.get("file compression") == "1"
    with gzip.open(path) if is_compressed else open(path, "rb") as stream:
        _validate_file_size(stream.seek(0, os.SEEK_END), int(header.get("header offset", 0)) + data_size)


def _validate_file_size(actual_size: int, expected_size: int) -> None:
    if actual_size < expected_size:
        raise GridError(f"it is truncated: it has {actual_size:,} bytes, and its header specifies {expected_size:,}.")


def select_geopackage_table(path: FilePath, table_name: str | None) -> str:
    """Return the raster table to read. SQLite fills a truncated last page with zeros, so the size is checked too."""
    with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as database:
        data_types = dict(database.execute("SELECT table_name, data_type FROM gpkg_contents ORDER BY table_name"))
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
    file_size = os.path.getsize(path)
    _validate_file_size(file_size, file_size + -file_size % page_size)
    raster_tables = [name for name, data_type in data_types.items() if data_type in ("tiles", "2d-gridded-coverage")]
    if not raster_tables:
        raise GridError("it is a vector GeoPackage, with no raster table. Convert it to GeoTIFF with gdal_rasterize.")
    return select_array_name(raster_tables, table_name)


def normalize_grass_ascii(path: FilePath) -> bytes | None:
    """Return content that GDAL reads correctly, or None if the file needs no change.

    GRASS writes null cells as `*` by default, which GDAL parses as 0.
    """
    original = Path(path).read_bytes()
    content = original.removeprefix(BOM_UTF8).lstrip()
    if re.search(rb"(?im)^(north|south|east|west):.*\d[NSEW]\s*$", content[:_MAX_GRASS_HEADER_BYTES]):
        raise GridError(
            "it is a GRASS ASCII grid with bounds in degrees, minutes and seconds, which GDAL misreads. "
            "Export it as GeoTIFF with r.out.gdal."
        )
    if b"*" in content:
        content = content.replace(b"*", _GRASS_NULL)
        if not re.search(rb"(?im)^null:", content):
            content = content.replace(b"\n", b"\nnull: " + _GRASS_NULL + b"\n", 1)
    return None if content == original else content
