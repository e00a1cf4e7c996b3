"""Writes features as GeoJSON: by RFC 7946 in WGS 84, and otherwise with a `crs` member, as GDAL does."""

import json
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import TextIO

import numpy as np
lazy from rasterio.crs import CRS

from gridwave.core.arrays import Array
from gridwave.io.features import Features
from gridwave.io.formats.text.writing import format_json_rows
from gridwave.io.reading import FilePath
from gridwave.kernels.text import format_cells
lazy from gridwave.io.formats.vector.reprojection import wrap_longitudes

# The approximate number of vertices in a batch.
BATCH_VERTEX_COUNT = 2**16

_WGS84_NAME = "urn:ogc:def:crs:OGC:1.3:CRS84"
# The single and multi-part geometry types, by the number of offset arrays.
_GEOMETRY_TYPES = {1: ("LineString",), 2: ("LineString", "MultiLineString"), 3: ("Polygon", "MultiPolygon")}


def write(path: FilePath, features: Features) -> None:
    with open(path, "w", encoding="ascii", newline="") as stream:
        write_features(stream, features)


def write_features(stream: TextIO, features: Features) -> None:
    """Write a FeatureCollection with one feature per line."""
    crs_name = _get_crs_name(features.crs) if features.crs else None
    if crs_name == _WGS84_NAME:
        features, crs_name = wrap_longitudes(features), None
    stream.write('{"type": "FeatureCollection", ')
    if crs_name is not None:
        stream.write(f'"crs": {json.dumps({"type": "name", "properties": {"name": crs_name}})}, ')
    stream.write('"features": [')
    stream.writelines(_encode_features(features))
    stream.write("\n]}\n")


def _get_crs_name(crs: CRS) -> str:
    """Return the OGC URN of a rasterio CRS or, if it has no authority code, its WKT, which GDAL also reads."""
    code = crs.to_authority(confidence_threshold=100)
    if code in (("EPSG", "4326"), ("OGC", "CRS84")):
        return _WGS84_NAME
    return f"urn:ogc:def:crs:{code[0]}::{code[1]}" if code else str(crs.to_wkt())


def _encode_features(features: Features) -> Iterator[str]:
    """Yield the comma-separated Feature objects in batches."""
    # For each nesting level (ring, polygon, feature), the index of each element's first vertex.
    vertex_offsets = list(accumulate(features.offsets, lambda inner, outer: inner[outer]))
    geometry_type = _GEOMETRY_TYPES[len(vertex_offsets)][-1]
    # A layer has one geometry type, which is single-part only if every feature has exactly one part.
    if len(vertex_offsets) > 1 and (np.diff(features.offsets[-1]) == 1).all():
        geometry_type = _GEOMETRY_TYPES[len(vertex_offsets)][0]
        del vertex_offsets[-1]
    depth = len(vertex_offsets) + 1
    feature_offsets = vertex_offsets[-1]
    batch_bounds = np.flatnonzero(np.diff(feature_offsets[:-1] // BATCH_VERTEX_COUNT, prepend=-1, append=-1))
    for start, stop in pairwise(batch_bounds.tolist()):
        rows = format_json_rows({name: column[start:stop] for name, column in features.properties.items()})
        geometries = _format_coordinates(features.coords, vertex_offsets, feature_offsets[start], feature_offsets[stop])
        if start:
            yield ","
        yield ",".join(
            f'\n{{"type": "Feature", "properties": {row}, '
            f'"geometry": {{"type": "{geometry_type}", "coordinates": {"[" * depth}{geometry}{"]" * depth}}}}}'
            for row, geometry in zip(rows, geometries, strict=True)
        )


def _format_coordinates(coords: Array, vertex_offsets: list[Array], start: int, stop: int) -> list[str]:
    """Format `coords[start:stop]` as one string per feature, without the leading and trailing brackets."""
    vertices = np.ascontiguousarray(coords[start:stop], np.float64)
    # The number of nesting levels that end at a vertex selects its terminator. A newline ends a feature.
    closed_level_counts = np.zeros(len(vertices), np.uint8)
    for offsets in vertex_offsets:
        first, last = offsets.searchsorted([start, stop], "right")
        closed_level_counts[offsets[first:last] - start - 1] += 1
    separators = [b"]" * depth + b"," + b"[" * depth for depth in range(1, len(vertex_offsets) + 1)]
    return format_cells(
        vertices,
        np.zeros(vertices.shape, bool),
        separator=b",",
        row_terminators=[*separators, b"\n"],
        terminator_indices=closed_level_counts,
        missing_text=b"",
        keep_point_zero=False,
    ).splitlines()
