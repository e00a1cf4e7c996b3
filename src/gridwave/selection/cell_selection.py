"""Resolve a cell specifier, such as `start` or `goal`: a point, a side of the grid, a symbol, value, colour or mask."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import cast

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array, format_shape
from gridwave.core.display import get_white_level
from gridwave.core.errors import GridError, make_argument_error
from gridwave.core.frame import Frame
from gridwave.core.missing import get_missing_mask
from gridwave.core.raster import Raster
from gridwave.core.validation import Point, format_point
from gridwave.selection.axis_mapping import AxisMapping, Cells
lazy from gridwave.selection.cell_values import get_comparable_values, is_hex_colour, match_values, parse_values

CellSelection = Point | list[Point] | Array  # one cell, several, or a mask
type Endpoints = tuple[CellSelection | None, CellSelection | None]
type Coordinates = tuple[float | str, ...]  # numbers and COORDINATE_KEYWORDS

COORDINATE_KEYWORDS = (":", "end")
# If no cell has the exact colour, as in a JPEG, each channel may differ by this fraction of the white level.
COLOUR_TOLERANCE = 0.25
# The array axes of these formats are already in x, y, z order.
XY_ORDER_FORMATS = ("nifti", "nrrd")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PointNotation:
    """The coordinate convention of the user's points: reversed axes, indices from 1, or map coordinates."""

    xy: bool = False
    one_based: bool = False
    on_map: bool = False

    def get_frame(self, raster: Raster) -> Frame | None:
        """Return the frame of the points' coordinates, or None if they are indices."""
        if self.on_map and raster.frame is None:
            raise GridError(
                "`on_map` needs a georeferenced file, such as a GeoTIFF. Pass cell indices instead.", parameter="on_map"
            )
        return raster.frame if self.on_map or is_ros_map(raster) else None

    def format_point(self, raster: Raster, point: ArrayLike) -> str:
        frame = self.get_frame(raster)
        if frame is None:
            return format_point(np.add(point, self.one_based))
        coordinates = ", ".join(f"{coordinate:.10g}" for coordinate in frame.to_map(point))
        return f"({coordinates}) {frame.unit}" if frame.unit else f"({coordinates})"


def is_ros_map(raster: Raster) -> bool:
    return raster.frame is not None and raster.source.format == "ros"


def list_specifiers(argument: object) -> list[Cells]:
    """Normalize None, one specifier or a sequence of them to a list. A sequence of points is one specifier."""
    if argument is None:
        return []
    if isinstance(argument, list | tuple) and all(map(_is_specifier, argument)):
        return list(argument)
    return [cast("Cells", argument)]  # resolve_cell_selection validates it


def _is_specifier(item: object) -> bool:
    """Return whether `item` selects cells by itself, unlike a coordinate of a point or a row of a mask."""
    if isinstance(item, np.ndarray):
        return item.ndim == 2 and item.dtype.kind in "iu"
    return isinstance(item, str | Raster)


def resolve_cell_selection(
    raster: Raster, specifiers: Sequence[Cells], argument_name: str, notation: PointNotation
) -> CellSelection | None:
    """Return the union of `specifiers`, each of which is text, points or a mask. Messages contain `argument_name`."""
    selections = [
        _resolve_text(raster, specifier, argument_name, notation)
        if isinstance(specifier, str)
        else _resolve_array(raster, specifier, argument_name, notation)
        for specifier in specifiers
    ]
    if not selections:
        return None
    if len(selections) == 1:
        return selections[0]
    if not any(isinstance(selection, np.ndarray) for selection in selections):
        return [tuple(point) for selection in selections for point in to_points(selection).tolist()]
    mask = np.zeros(raster.shape, bool)
    for selection in selections:
        mask[to_array_index(selection)] = True
    return mask


def to_array_index(selection: CellSelection) -> Point | tuple[Point, ...] | Array:
    """Return the NumPy index of the selected cells."""
    return tuple(zip(*selection, strict=True)) if isinstance(selection, list) else selection


def to_points(selection: CellSelection) -> Array:
    """Return the selected cells as an array of shape (count, ndim)."""
    if isinstance(selection, np.ndarray):
        return np.transpose(np.unravel_index(np.flatnonzero(selection), selection.shape))
    return np.atleast_2d(selection)


def simplify_mask(mask: Array) -> CellSelection | None:
    """Return None for an empty mask, a point for a mask of one cell, and otherwise `mask`."""
    indices = mask.ravel().nonzero()[0]
    if len(indices) == 1:
        return tuple(map(int, np.unravel_index(indices[0], mask.shape)))
    return mask if len(indices) else None


@lru_cache(64)
def parse_coordinates(text: str) -> Coordinates:
    """Split `text` into numbers, ":" and "end". Return an empty tuple if it has any other token."""
    tokens = re.split(r"\s*[,x×]\s*|\s+", text.lower().strip("()[] "))
    try:
        return tuple(token if token in COORDINATE_KEYWORDS else float(token) for token in tokens)
    except ValueError:
        return ()


def convert_coordinates(
    coordinates: Coordinates, shape: tuple[int, ...], argument_name: str, *, one_based: bool
) -> CellSelection:
    """Validate `coordinates`, and return a zero-based point or, if one of them is ":", a mask."""
    if len(coordinates) != len(shape):
        raise make_argument_error(
            argument_name, f"needs {len(shape)} coordinates for this grid, not {len(coordinates)}."
        )
    index: list[int | slice] = []
    for coordinate, size in zip(coordinates, shape, strict=True):
        if isinstance(coordinate, str):
            index.append(size - 1 if coordinate == "end" else slice(None))
        elif not coordinate.is_integer():
            raise make_argument_error(argument_name, f"takes integer indices, not {coordinate:g}.")
        elif 0 <= coordinate - one_based < size:
            index.append(int(coordinate) - one_based)
        else:
            raise make_argument_error(argument_name, _describe_out_of_bounds(coordinates, shape, one_based=one_based))
    if ":" not in coordinates:
        return cast("Point", tuple(index))
    mask = np.zeros(shape, bool)
    mask[tuple(index)] = True
    return mask


def _describe_out_of_bounds(coordinates: Coordinates, shape: tuple[int, ...], *, one_based: bool) -> str:
    text = ", ".join(value if isinstance(value, str) else f"{value:.0f}" for value in coordinates)
    message = f"({text}) is outside the {format_shape(shape)} grid. Indices start at {one_based:d}, in array order."
    if all(isinstance(value, str) or 1 <= value <= size for value, size in zip(coordinates, shape, strict=True)):
        message += " If these start at 1, pass `one_based=True`."
    return message


def _resolve_text(raster: Raster, text: str, argument_name: str, notation: PointNotation) -> CellSelection:
    """Resolve coordinates, a symbol, a value or a colour."""
    coordinates = parse_coordinates(text)
    if len(coordinates) > 1 or (coordinates and len(raster.shape) == 1):
        return _resolve_coordinates(raster, coordinates, argument_name, notation)
    has_symbols = raster.kind == "symbols"
    is_number = bool(coordinates) and coordinates[0] not in COORDINATE_KEYWORDS
    if has_symbols and len(text) == 1:
        mask = np.asarray(raster.values) == ord(text)
    elif not has_symbols and (is_number or is_hex_colour(text)):
        mask = np.asarray(match_values(get_comparable_values(raster, text), parse_values(raster, text, None)))
        if is_hex_colour(text) and not mask.any() and (rgb_image := raster.colours) is not None:
            mask = _match_similar_colour(rgb_image, text) & ~get_missing_mask(np.asanyarray(raster.values))
    else:
        value_forms = "one symbol" if has_symbols else "a value or a colour such as '#ff0000'"
        raise make_argument_error(
            argument_name, f"takes a point such as '3,4', '0,:' or 'end,end'; {value_forms}; or a mask; not {text!r}."
        )
    selection = simplify_mask(mask)
    if selection is None:
        raise make_argument_error(
            argument_name, f"is {text!r}, but no cell has that value. A point needs {len(raster.shape)} coordinates."
        )
    return selection


def _match_similar_colour(rgb_image: Array, hex_colour: str) -> Array:
    """Return the mask of the pixels within `COLOUR_TOLERANCE` of `hex_colour` in every channel."""
    white_level = get_white_level(rgb_image.dtype)
    mask = np.ones(rgb_image.shape[:-1], bool)
    for channel, level in zip(np.moveaxis(rgb_image, -1, 0), bytes.fromhex(hex_colour[1:]), strict=True):
        low = int(max(level / 255 - COLOUR_TOLERANCE, 0) * white_level)
        high = int(min(level / 255 + COLOUR_TOLERANCE, 1) * white_level)
        mask &= (channel >= low) & (channel <= high)
    return mask


def _resolve_coordinates(
    raster: Raster, coordinates: Coordinates, argument_name: str, notation: PointNotation
) -> CellSelection:
    """Resolve map coordinates or indices, according to `notation`."""
    frame = notation.get_frame(raster)
    numbers = [coordinate for coordinate in coordinates if not isinstance(coordinate, str)]
    if frame is not None and len(numbers) == len(coordinates) and len(numbers) in (2, 3):
        return frame.to_cell(*numbers)
    if notation.xy and raster.source.format not in XY_ORDER_FORMATS:
        coordinates = coordinates[::-1]
    if len(coordinates) != len(raster.shape):
        coordinates = _remove_dropped_axes(raster, coordinates, argument_name, one_based=notation.one_based)
    try:
        return convert_coordinates(coordinates, raster.shape, argument_name, one_based=notation.one_based)
    except GridError as error:
        if raster.frame is None or frame is not None:
            raise
        raise GridError(
            f"{error} For map coordinates, pass `on_map=True`.",
            parameter=error.parameter,
        ) from None


def _remove_dropped_axes(
    raster: Raster, coordinates: Coordinates, argument_name: str, *, one_based: bool
) -> Coordinates:
    """Reduce coordinates for all of the file's axes, or for all of its spatial axes, to the raster's axes."""
    source = raster.source
    if len(coordinates) == len(raster.shape) + len(raster.dropped_axes):
        is_retained = [axis not in raster.dropped_axes for axis in range(len(coordinates))]
    elif len(coordinates) == len(source.shape):
        is_retained = [isinstance(source.window[axis], slice) for axis in source.written_axes]
    else:
        return coordinates
    for axis, coordinate in enumerate(coordinates):
        if not is_retained[axis] and coordinate not in (one_based, *COORDINATE_KEYWORDS):
            raise make_argument_error(
                argument_name,
                f"is outside the grid: the index on an axis of length 1 must be {one_based:d}, not {coordinate:g}.",
            )
    return tuple(compress(coordinates, is_retained))


def _resolve_array(raster: Raster, cells: Cells, argument_name: str, notation: PointNotation) -> CellSelection:
    """Resolve a point, a sequence of points or a mask."""
    if isinstance(cells, Raster):
        argument_name = f"the mask for {argument_name}"
    elif notation.one_based and np.asarray(cells).dtype.kind in "iu":
        cells = np.subtract(np.asanyarray(cells), 1, dtype=np.int64)
    indices, is_mask = AxisMapping(raster.shape, raster).resolve_cells(cells, argument_name)
    if not len(indices):
        raise make_argument_error(argument_name, "selects no cell. Select at least one.")
    if is_mask and len(indices) > 1:
        mask = np.zeros(raster.shape, bool)
        mask.flat[indices] = True
        return mask
    points = list(map(tuple, np.transpose(np.unravel_index(indices, raster.shape)).tolist()))
    return points if len(points) > 1 else points[0]
