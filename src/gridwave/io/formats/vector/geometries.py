"""Reads GeoJSON as cell indices or as a mask."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely
lazy from rasterio import Affine
lazy from rasterio.features import rasterize

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import DEGREES_PER_TURN, MAX_LATITUDE, Frame, format_coordinates
from gridwave.core.raster import Raster
from gridwave.io.formats.vector.locating import (
    WGS84,
    create_transformer,
    get_max_edge_length,
    locate_points,
    parse_crs,
    transform_points,
)
from gridwave.io.reading import FilePath, read_text, translate_decode_errors

type JsonObject = dict[str, Any]

POINT_DIMENSION = 0


def read_geojson(path: FilePath, raster: Raster) -> Array:
    """Return the indices of the points in file order or, if there are also lines or polygons, a mask of all."""
    with open(path, "rb") as stream, translate_decode_errors("GeoJSON"):
        document = json.loads(read_text(stream), parse_constant=lambda _: None)
        named_parts = list(_iterate_parts(document))
        declared_crs = document["crs"]["properties"]["name"] if document.get("crs") else None
    if not named_parts:
        raise GridError("it has no geometry.")
    locations, parts = map(np.array, zip(*named_parts, strict=True))
    frame = _get_frame(raster, has_z=bool(shapely.has_z(parts).all()))
    crs = _resolve_crs(declared_crs, frame, parts)
    is_point = shapely.get_dimensions(parts) == POINT_DIMENSION
    points = shapely.get_coordinates(parts[is_point], include_z=len(frame.shape) == 3)
    cells = locate_points(points, locations[is_point].tolist(), frame, crs)
    if is_point.all():
        return cells
    if len(frame.shape) != 2:
        raise GridError(f"lines and polygons need a 2D map, and this grid has {len(frame.shape)} axes. Use points.")
    mask = _rasterize_geometries(_to_pixel_coordinates(parts[~is_point], frame, crs), frame.shape)
    mask[tuple(cells.T)] = True
    if not mask.any():
        first_vertex = format_coordinates(shapely.get_coordinates(parts[0])[0])
        raise GridError(f"it selects no cell: {frame.describe_outside_point(first_vertex)}")
    return mask


def _iterate_parts(document: JsonObject) -> Iterator[tuple[str, shapely.Geometry]]:
    """Yield each nonempty point, line and polygon, with a description of its feature."""
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    for number, feature in enumerate(features, 1):
        geometry = feature["geometry"] if feature["type"] == "Feature" else feature
        if geometry is None:
            continue
        properties = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
        location = f"feature {number} ({properties['name']!r})" if properties.get("name") else f"feature {number}"
        for part in _flatten_geometry(shapely.geometry.shape(geometry)):
            yield location, part


def _flatten_geometry(geometry: shapely.Geometry) -> Iterator[shapely.Geometry]:
    if hasattr(geometry, "geoms"):
        for member in geometry.geoms:
            yield from _flatten_geometry(member)
    elif not geometry.is_empty:
        yield geometry


def _get_frame(raster: Raster, *, has_z: bool) -> Frame:
    """Return the raster's frame or else, as in GeoJSON output, the frame whose x and y are column and row."""
    frame, ndim = raster.frame, len(raster.shape)
    if frame is not None and (len(frame.shape) == 2 or has_z):
        return frame
    if ndim != 2 and not (ndim == 3 and has_z):
        raise GridError(f"its positions do not have one coordinate for each of the grid's {ndim} axes.")
    affine = np.eye(ndim + 1)
    affine[:-1] = np.column_stack([np.eye(ndim)[::-1], np.full(ndim, 0.5)])
    return Frame(affine, raster.shape)


def _resolve_crs(declared_crs: str | None, frame: Frame, parts: Array) -> str | None:
    """Return the CRS of the file's coordinates, or None if they are the frame's."""
    if not frame.crs:
        if declared_crs is not None:
            raise GridError(
                f"it is in the CRS {parse_crs(declared_crs).name!r}, and the grid has no CRS to transform it to. "
                'Assign one to the grid or, if the coordinates are already the grid\'s, remove the "crs" member.'
            )
        return None
    if declared_crs is not None:
        return declared_crs
    positions = shapely.get_coordinates(parts)
    invalid_positions = positions[np.abs(positions[:, 1]) > MAX_LATITUDE]
    if len(invalid_positions):
        raise GridError(
            f'it has no "crs" member, so positions are longitude,latitude, and '
            f"{format_coordinates(invalid_positions[0])} is not. Declare its CRS, or convert it to WGS 84."
        )
    return WGS84


def _to_pixel_coordinates(geometries: Array, frame: Frame, crs: str | None) -> Array:
    """Transform to x = column and y = row, with cell corners at integers. A geographic map gets each wrapped copy."""
    if crs is not None and not parse_crs(crs).equals(parse_crs(frame.crs), ignore_axis_order=True):
        max_length, geometries = get_max_edge_length(parse_crs(crs)), geometries.copy()
        is_long = shapely.length(geometries) > max_length
        geometries[is_long] = shapely.segmentize(geometries[is_long], max_length)
        geometries = shapely.transform(geometries, partial(transform_points, create_transformer(crs, frame.crs)))
        if not np.isfinite(shapely.get_coordinates(geometries)).all():
            raise GridError("a line or polygon extends beyond the domain of the grid's CRS. Clip it to the map.")
        if frame.is_geographic:
            geometries = np.array([shapely.transform(geometry, _unwrap_longitudes) for geometry in geometries])

    def convert_points(points: Array, shift: float) -> Array:
        return frame.to_indices(points + np.array([shift, 0]))[:, ::-1] + 0.5

    shifts = (-DEGREES_PER_TURN, 0, DEGREES_PER_TURN) if frame.is_geographic else (0,)
    copies = np.concatenate([shapely.transform(geometries, partial(convert_points, shift=shift)) for shift in shifts])
    return np.asarray(copies[shapely.intersects(shapely.envelope(copies), shapely.box(0, 0, *frame.shape[::-1]))])


def _unwrap_longitudes(points: Array) -> Array:
    return np.column_stack([np.unwrap(points[:, 0], period=DEGREES_PER_TURN), points[:, 1]])


def _rasterize_geometries(geometries: Array, shape: tuple[int, ...]) -> Array:
    """Rasterize by GDAL's default rule. A polygon that contains no cell centre selects the cells that it touches."""
    mask = np.zeros(shape, bool)
    for geometry in geometries:
        left, top, right, bottom = geometry.bounds
        first_row, first_column = max(math.floor(top), 0), max(math.floor(left), 0)
        window = mask[first_row : math.floor(bottom) + 1, first_column : math.floor(right) + 1]
        if not window.size:
            continue
        transform = Affine.translation(first_column, first_row)
        burn = partial(rasterize, [geometry], window.shape, transform=transform, dtype=np.uint8)
        cells = burn()
        is_inside = shapely.box(0, 0, *shape[::-1]).covers(geometry.envelope)
        if is_inside and not cells.any():
            cells = burn(all_touched=True)
        window |= cells.view(bool)
    return mask
