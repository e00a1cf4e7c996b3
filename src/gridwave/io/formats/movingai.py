"""Reads the Moving AI pathfinding benchmarks: .map and .3dmap maps, and their scenario files."""

import math
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, format_shape
from gridwave.core.errors import GridError
from gridwave.core.raster import Raster
from gridwave.core.terrain import MapMetadata, TerrainRule
from gridwave.io.reading import FilePath, prefix_errors_with_path, read_text, validate_cell_count

_PASSABLE_TERRAIN, _BLOCKED_TERRAIN = ".GS", "@OTW"

_HEADER_LINE_COUNT = 4
_MAX_INTEGER_LENGTH = 15
_FIELD_COUNT_BY_NDIM = {2: 9, 3: 8}
# Published lengths are rounded to 2 decimal places or to 6 significant digits.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 0.0051, 1e-5


class Scenarios(NamedTuple):
    """The start, goal and published optimal length of each query."""

    starts: Array
    goals: Array
    lengths: Array

    def matches(self, lengths: Array) -> Array:
        """Return whether each of `lengths` equals the published length, within rounding error."""
        return np.asarray(
            np.abs(lengths - self.lengths) <= np.maximum(_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE * self.lengths)
        )


def _split_nonblank_lines(text: str) -> list[tuple[int, str]]:
    return [(line_number, line.strip()) for line_number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _parse_integers(fields: list[str], line_number: int, expected_count: int) -> list[int]:
    if len(fields) != expected_count or not all(
        field.isdecimal() and len(field) <= _MAX_INTEGER_LENGTH for field in fields
    ):
        raise GridError(
            f"line {line_number}: expected {expected_count} non-negative integers, not {' '.join(fields)[:60]!r}."
        )
    return list(map(int, fields))


def parse_map(text: str) -> Raster:
    """Parse an octile map or a voxel map."""
    lines = _split_nonblank_lines(text)
    if lines[0][1].startswith("voxel"):
        return _parse_voxels(lines)
    header = {line.split()[0]: (line.split()[1:], line_number) for line_number, line in lines[:_HEADER_LINE_COUNT]}
    if set(header) != {"type", "height", "width", "map"}:
        raise GridError("a Moving AI map starts with the four lines `type octile`, `height N`, `width N` and `map`.")
    if header["type"][0] != ["octile"]:
        raise GridError(
            f"it is a Moving AI map of `type {' '.join(header['type'][0])}`, and only `type octile` is read."
        )
    (height,), (width,) = _parse_integers(*header["height"], 1), _parse_integers(*header["width"], 1)
    validate_cell_count((height, width))
    rows = lines[_HEADER_LINE_COUNT:]
    if len(rows) != height or not rows:
        raise GridError(f"its header gives a height of {height}, but {len(rows)} rows follow.")
    for line_number, row in rows:
        if len(row) != width:
            raise GridError(f"line {line_number} has {len(row)} cells, but the header gives a width of {width}.")
        if unknown := row.strip(_PASSABLE_TERRAIN + _BLOCKED_TERRAIN):
            raise GridError(
                f"line {line_number}: {unknown[0]!r} is not a Moving AI terrain symbol. "
                f"Expected one of {_PASSABLE_TERRAIN + _BLOCKED_TERRAIN}"
            )
    cells = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(height, width)
    codes = np.arange(128)
    rule = TerrainRule(passable_table=np.isin(codes, list(b".GS")), water_table=codes == ord("W"))
    return Raster(cells, connectivity=8, kind="symbols", map_metadata=rule.classify_cells(cells))


def _parse_voxels(lines: list[tuple[int, str]]) -> Raster:
    """Parse a `voxel X Y Z` line, followed by the coordinates of one blocked voxel per line."""
    shape = _parse_integers(lines[0][1].split()[1:], lines[0][0], 3)
    validate_cell_count([max(size, 1) for size in shape])
    blocked = np.array(
        [_parse_integers(line.split(), line_number, 3) for line_number, line in lines[1:]], np.int64
    ).reshape(-1, 3)
    if (is_outside := (blocked >= shape).any(axis=1)).any():
        raise GridError(
            f"line {lines[1 + is_outside.argmax()][0]}: that voxel is outside the {format_shape(tuple(shape))} map."
        )
    passable_mask = np.ones(shape, bool)
    passable_mask[tuple(blocked.T)] = False
    return Raster(passable_mask, connectivity=26, map_metadata=MapMetadata(passable_mask=passable_mask))


def read_scenarios(path: FilePath, shape: tuple[int, ...]) -> Scenarios:
    with prefix_errors_with_path(path), open(path, "rb") as stream:
        return parse_scenarios(read_text(stream), shape)


def parse_scenarios(text: str, shape: tuple[int, ...]) -> Scenarios:
    """Parse the scenarios for a map of `shape`. Starts and goals are returned as array indices."""
    lines = _split_nonblank_lines(text)
    if not lines or lines[0][1].split() not in (["version", "1"], ["version", "1.0"]):
        raise GridError("a scenario file starts with the line `version 1`.")
    if len(shape) not in (2, 3):
        raise GridError(f"scenarios are for maps with 2 or 3 axes, not {len(shape)}.")
    field_count = _FIELD_COUNT_BY_NDIM[len(shape)]
    endpoints, lengths = [], []
    for line_number, line in lines[len(shape) - 1 :]:  # The second line of a 3D scenario file is the map name.
        fields = line.split()
        if len(fields) < field_count:
            raise GridError(f"line {line_number} has {len(fields)} fields, but a scenario has {field_count}.")
        if len(shape) == 3:
            points, length = _parse_integers(fields[:6], line_number, 6), fields[6]
        else:
            # Fields are indexed from the end, since the map path may contain spaces.
            (width, height, x, y, goal_x, goal_y), length = _parse_integers(fields[-7:-1], line_number, 6), fields[-1]
            if (height, width) != shape:
                raise GridError(
                    f"line {line_number} is for a map {width} wide and {height} high; "
                    f"this one is {shape[1]} by {shape[0]}."
                )
            points = [y, x, goal_y, goal_x]
        if any(coordinate >= size for coordinate, size in zip(points, shape * 2, strict=True)):
            raise GridError(f"line {line_number} has a point outside the map.")
        endpoints.append(points)
        lengths.append(_parse_length(length, line_number))
    table = np.array(endpoints, np.int64).reshape(-1, 2, len(shape))
    return Scenarios(table[:, 0], table[:, 1], np.array(lengths))


def _parse_length(field: str, line_number: int) -> float:
    try:
        if math.isfinite(length := float(field)):
            return length
    except ValueError:
        pass
    raise GridError(f"line {line_number}: {field[:40]!r} is not a finite path length.")
