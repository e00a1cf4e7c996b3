"""Transforms coordinates between CRSs, and locates points in a frame."""

from collections.abc import Sequence

import numpy as np
lazy import pyproj

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame, format_coordinates

WGS84 = "OGC:CRS84"
# Longer edges are subdivided before a transformation. An edge of this length bends by about 2 m at mid-latitudes.
MAX_EDGE_METRES = 10_000
EARTH_RADIUS_METRES = 6_371_000


def parse_crs(crs: object) -> pyproj.CRS:
    """Convert an authority code, WKT, or a rasterio or pyproj CRS."""
    try:
        return pyproj.CRS.from_user_input(crs).to_2d()
    except pyproj.exceptions.CRSError:
        raise GridError(f"{crs!r} is not a known CRS. Use a code such as EPSG:4326, or WKT.") from None


def create_transformer(source_crs: object, target_crs: object) -> pyproj.Transformer:
    """Return a transformer whose coordinates are in x, y (longitude, latitude) order."""
    source, target = parse_crs(source_crs), parse_crs(target_crs)
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise GridError(f"there is no transformation from the CRS {source.name!r} to {target.name!r}.") from None


def transform_points(transformer: pyproj.Transformer, points: Array) -> Array:
    """Transform rows of x, y. A point outside the domain of either CRS becomes infinite."""
    return np.column_stack(transformer.transform(points[:, 0], points[:, 1]))


def get_max_edge_length(crs: pyproj.CRS) -> float:
    """Return `MAX_EDGE_METRES` in the unit of `crs`."""
    length = MAX_EDGE_METRES / crs.axis_info[0].unit_conversion_factor
    return length / EARTH_RADIUS_METRES if crs.is_geographic else length


def locate_points(points: Array, locations: Sequence[str], frame: Frame | None, crs: object) -> Array:
    """Return the cell indices of `points`, which are in `crs` or, if that is None, in the frame's coordinates.

    An error starts with the point's entry in `locations`.
    """
    assert frame is not None
    map_points = points if crs is None else transform_points(create_transformer(crs, frame.crs), points)
    cells, is_inside = frame.locate_points(map_points)
    if is_inside.all():
        return cells
    index = int(is_inside.argmin())
    name = format_coordinates(points[index])
    if np.isfinite(map_points[index]).all() and not np.allclose(points[index], map_points[index]):
        name += f" ({format_coordinates(map_points[index])} in the grid's CRS)"
    raise GridError(f"{locations[index]}: {frame.describe_outside_point(name)}")
