"""Interprets the header of an ESRI ASCII grid, whose rows the text parser reads."""

import math
from collections.abc import Mapping
from copy import replace

from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.io.geometry.georeferencing import georeference_raster
from gridwave.io.reading import FilePath, find_sidecar_files
lazy from gridwave.io.formats.gdal.reading import read_prj_file


def apply_esri_header(raster: Raster, header: Mapping[str, float | None], path: FilePath | None) -> Raster:
    """Set the no-data value and the frame from `header`, whose keys are lowercase, and from the .prj file of `path`."""
    prj_files = find_sidecar_files(path, (".prj",)) if path else ()
    source = SourceMetadata(format="esri", header=header, files=prj_files)
    raster = replace(raster, no_data=header.get("nodata_value"), source=source)
    cell_width, cell_height = (header.get(key, header.get("cellsize")) for key in ("dx", "dy"))
    if cell_width is None or cell_height is None or len(raster.shape) != 2:
        return raster
    if not (0 < cell_width < math.inf and 0 < cell_height < math.inf):
        raise GridError("its header's cell size must be a number above 0.")
    left = _get_lower_left_corner(header, "x", cell_width)
    top = _get_lower_left_corner(header, "y", cell_height) + cell_height * raster.shape[0]
    crs = read_prj_file(prj_files[0]) if prj_files else None
    return georeference_raster(raster, (cell_width, 0, left, 0, -cell_height, top), crs)


def _get_lower_left_corner(header: Mapping[str, float | None], axis_name: str, cell_size: float) -> float:
    """Return the corner's "x" or "y" coordinate. The header may give that of the cell's centre instead."""
    if (centre := header.get(f"{axis_name}llcenter")) is not None:
        return centre - cell_size / 2
    corner = header.get(f"{axis_name}llcorner")
    return 0 if corner is None else corner
