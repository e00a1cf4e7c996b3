"""Transforms features to another CRS, and cuts them at the antimeridian as RFC 7946 specifies."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
lazy import pyproj
lazy import shapely
lazy from rasterio.crs import CRS

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import DEGREES_PER_TURN, MAX_LATITUDE, format_coordinates
from gridwave.io.features import Features
from gridwave.io.formats.vector.locating import (
    create_transformer,
    get_max_edge_length,
    parse_crs,
    transform_points,
)

MAX_LONGITUDE = 180
POLYGON_OFFSET_LEVELS = 3  # rings, polygons and features; lines have fewer
# Shifted parts are snapped to this grid, in degrees (0.01 mm), so that parts that meet at a meridian are merged.
SNAP_GRID_SIZE = 1e-10


def transform_features(features: Features, crs: object) -> Features:
    """Return `features` in `crs`. In a geographic CRS, longitudes are within ±180°."""
    try:
        target = parse_crs(crs)
    except GridError as error:
        raise GridError(f"`crs`: {error}", parameter="crs") from None
    if not features.crs:
        raise GridError("`crs` needs a grid with a CRS to transform from, and this one has none.", parameter="crs")
    source, output_crs = parse_crs(features.crs), CRS.from_user_input(target)
    if source.is_geographic:
        features = wrap_longitudes(features)
    if source.equals(target, ignore_axis_order=True) or not len(features.coords):
        return features._replace(crs=output_crs)
    transformer = create_transformer(source, target)
    if _has_lines(features):
        features = features._replace(coords=_transform_vertices(transformer, features.coords), crs=output_crs)
        return wrap_longitudes(features) if target.is_geographic else features
    source_polygons = shapely.segmentize(_to_multipolygons(features), get_max_edge_length(source))
    polygons = shapely.transform(source_polygons, partial(_transform_vertices, transformer))
    if target.is_geographic:
        west, _, east, _ = shapely.bounds(polygons).T
        for index in np.flatnonzero(east - west > MAX_LONGITUDE):
            polygons[index] = _transform_across_antimeridian(source_polygons[index], transformer)
    return _replace_polygons(features, polygons)._replace(crs=output_crs)


def wrap_longitudes(features: Features) -> Features:
    """Cut features in degrees at the antimeridian, shift their parts to within ±180°, and clip them at the poles."""
    is_in_range = bool((np.abs(features.coords[:, :2]) <= (MAX_LONGITUDE, MAX_LATITUDE)).all())
    if _has_lines(features):
        has_jumps = (np.abs(np.diff(features.coords[:, 0])) > MAX_LONGITUDE).any()
        return features if is_in_range and not has_jumps else _cut_lines(features)
    if is_in_range:
        return features
    polygons = _to_multipolygons(features)
    is_out_of_range = (np.abs(shapely.bounds(polygons)) > (MAX_LONGITUDE, MAX_LATITUDE) * 2).any(axis=1)
    for index in np.flatnonzero(is_out_of_range):
        polygons[index] = _wrap_polygon(polygons[index])
    return _replace_polygons(features, polygons)


def _has_lines(features: Features) -> bool:
    return len(features.offsets) < POLYGON_OFFSET_LEVELS


def _transform_vertices(transformer: pyproj.Transformer, vertices: Array) -> Array:
    transformed = transform_points(transformer, vertices)
    is_finite = np.isfinite(transformed).all(axis=1)
    if not is_finite.all():
        vertex = format_coordinates(vertices[is_finite.argmin()])
        raise GridError(f"the vertex {vertex} is outside the domain of the transformation to `crs`.", parameter="crs")
    return transformed


def _to_multipolygons(features: Features) -> Array:
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, features.coords, features.offsets))


def _replace_polygons(features: Features, polygons: Array) -> Features:
    """Return `features` with new geometries, whose exterior rings are made anticlockwise."""
    _, coords, offsets = shapely.to_ragged_array(shapely.orient_polygons(polygons))
    if len(offsets) == 2:  # every geometry is a single polygon
        offsets = (*offsets, np.arange(len(polygons) + 1))
    return features._replace(coords=coords, offsets=tuple(offsets))


def _wrap_polygon(polygon: shapely.Geometry) -> shapely.Geometry:
    """Cut a polygon with continuous longitudes at each antimeridian, and shift the parts to within ±180°."""
    west, _, east, _ = polygon.bounds
    world = shapely.box(-MAX_LONGITUDE, -MAX_LATITUDE, MAX_LONGITUDE, MAX_LATITUDE)
    parts = []
    for turn in range(_count_turns(west), _count_turns(east) + 1):
        shifted = shapely.transform(polygon, _create_shift(turn))
        clipped = shapely.make_valid(shifted, method="structure", keep_collapsed=False).intersection(world)
        parts += [part for part in shapely.get_parts(clipped) if part.area]
    return shapely.union_all(parts, grid_size=SNAP_GRID_SIZE)


def _count_turns(longitude: float) -> int:
    """Return the number of full turns to subtract from `longitude` to bring it within [-180°, 180°)."""
    return math.floor((longitude + MAX_LONGITUDE) / DEGREES_PER_TURN)


def _create_shift(turn_count: int) -> Callable[[Array], Array]:
    return lambda points: points - (turn_count * DEGREES_PER_TURN, 0)


def _transform_across_antimeridian(multipolygon: shapely.Geometry, transformer: pyproj.Transformer) -> shapely.Geometry:
    """Transform a geometry to degrees ring by ring, since any ring may cross the antimeridian or enclose a pole."""
    parts = []
    for polygon in shapely.get_parts(multipolygon):
        exterior, *holes = (_transform_ring(ring, transformer) for ring in shapely.get_rings(polygon))
        parts.append(exterior.difference(shapely.union_all(holes)) if holes else exterior)
    return shapely.union_all(parts)


def _transform_ring(ring: shapely.LinearRing, transformer: pyproj.Transformer) -> shapely.Geometry:
    """Return the area that `ring` encloses, in degrees."""
    vertices = transform_points(transformer, shapely.get_coordinates(ring))
    vertices[:, 0] = np.unwrap(vertices[:, 0], period=DEGREES_PER_TURN)
    first_longitude, last_longitude = vertices[[0, -1], 0]
    if abs(last_longitude - first_longitude) > MAX_LONGITUDE:  # the ring encloses a pole
        north_pole = transformer.transform(0, MAX_LATITUDE, direction="INVERSE")
        latitude = MAX_LATITUDE if shapely.intersects_xy(shapely.Polygon(ring), *north_pole) else -MAX_LATITUDE
        vertices = np.vstack([vertices, (last_longitude, latitude), (first_longitude, latitude)])
    return _wrap_polygon(shapely.Polygon(vertices))


def _cut_lines(features: Features) -> Features:
    """Return multi-line strings that do not cross the antimeridian. Each segment takes the shorter direction."""
    parts: list[Array] = []
    part_offsets = [0]
    for start, stop in pairwise(features.offsets[0].tolist()):
        parts += _cut_line(features.coords[start:stop])
        part_offsets.append(len(parts))
    feature_offsets = np.array(part_offsets)
    if len(features.offsets) == 2:
        feature_offsets = feature_offsets[features.offsets[1]]
    vertex_offsets = np.cumulative_sum([len(part) for part in parts], include_initial=True)
    return features._replace(coords=np.concatenate(parts), offsets=(vertex_offsets, feature_offsets))


def _cut_line(vertices: Array) -> list[Array]:
    vertices = vertices.astype(float)
    vertices[:, 0] = np.unwrap(vertices[:, 0], period=DEGREES_PER_TURN)
    turns = [_count_turns(longitude) for longitude in vertices[:, 0]]
    parts = [[vertices[0]]]
    part_turns = [turns[0]]
    for (start, end), turn in zip(pairwise(vertices), turns[1:], strict=True):
        if turn != part_turns[-1]:
            meridian = max(turn, part_turns[-1]) * DEGREES_PER_TURN - MAX_LONGITUDE
            crossing = start + (end - start) * (meridian - start[0]) / (end[0] - start[0])
            crossing[0] = meridian
            parts[-1].append(crossing)
            parts.append([crossing])
            part_turns.append(turn)
        parts[-1].append(end)
    lines = [np.array(part) for part in parts]
    for line, turn in zip(lines, part_turns, strict=True):
        line[:, 0] -= turn * DEGREES_PER_TURN
    # A vertex on the antimeridian leaves a part of zero length.
    return [line for line in lines if (line != line[0]).any()] or lines[:1]
