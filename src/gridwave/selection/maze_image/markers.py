"""Detect the coloured dots that mark the start and goal in a greyscale maze image."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.display import get_white_level
from gridwave.core.raster import Raster
from gridwave.core.validation import Point
from gridwave.selection.cell_selection import (
    CellSelection,
    Endpoints,
    PointNotation,
    resolve_cell_selection,
    to_array_index,
)
from gridwave.selection.cell_values import is_hex_colour, parse_polarity
lazy from gridwave.regions import label_components, make_labeling_options

# The chroma of a marker's core and of its blurred fringe, as a fraction of the white level.
MIN_CORE_CHROMA = 0.3
MIN_FRINGE_CHROMA = 0.12
# If this fraction of the pixels has the chroma of a fringe, the background is tinted and fringes are undetectable.
MIN_TINTED_BACKGROUND_FRACTION = 1 / 4
# How far the green channel of a green marker exceeds the others, as a fraction of the white level.
MIN_GREEN_EXCESS = 0.12
MAX_MARKER_EXTENT = 1 / 3  # as a fraction of the image's height and width
MIN_MARKER_AREA_RATIO = 1 / 12  # relative to the largest marker; smaller components are noise
MAX_MARKER_COUNT = 16


class Marker(NamedTuple):
    centre: Point
    points: Array  # the core, and the part of the fringe that is not wall


def apply_markers(
    raster: Raster, passable_mask: Array, wall: object, endpoints: Endpoints, specifiers: Sequence[object]
) -> tuple[Array, Endpoints]:
    """Return the passable mask and the endpoints, updated with the image's markers.

    Exactly two markers replace the endpoints that are None. They become passable, as do the colours among the
    endpoints' `specifiers`, unless `wall` lists the wall values.
    """
    polarity = parse_polarity(raster, wall)
    markers = _find_markers(raster, has_dark_walls=polarity != "light")
    if wall is not None and polarity is None:
        markers = [marker for marker in markers if passable_mask[marker.centre]]
    else:
        passable_mask = _open_marked_cells(raster, passable_mask, markers, specifiers)
    if len(markers) != 2:
        return passable_mask, endpoints
    start, goal = endpoints
    start_marker, goal_marker = markers
    if _has_overlap(goal_marker, start, raster.shape) or _has_overlap(start_marker, goal, raster.shape):
        start_marker, goal_marker = goal_marker, start_marker
    return passable_mask, (
        start_marker.centre if start is None else start,
        goal_marker.centre if goal is None else goal,
    )


def _open_marked_cells(
    raster: Raster, passable_mask: Array, markers: list[Marker], specifiers: Sequence[object]
) -> Array:
    """Return `passable_mask` with the cells of a pair of markers, and of the colours in `specifiers`, added."""
    hex_colours = [str(specifier) for specifier in specifiers if is_hex_colour(specifier)]
    coloured_cells = resolve_cell_selection(raster, hex_colours, "an endpoint", PointNotation())
    is_pair = len(markers) == 2
    if coloured_cells is None and not is_pair:
        return passable_mask
    passable_mask = passable_mask.copy()
    if coloured_cells is not None and raster.colours is not None:
        passable_mask[to_array_index(coloured_cells)] = True
    for marker in markers:
        if is_pair or _has_overlap(marker, coloured_cells, raster.shape):
            passable_mask[tuple(marker.points.T)] = True
    return passable_mask


def _has_overlap(marker: Marker, selection: CellSelection | None, shape: tuple[int, ...]) -> bool:
    if selection is None:
        return False
    mask = np.zeros(shape, bool)
    mask[to_array_index(selection)] = True
    return bool(mask[tuple(marker.points.T)].any())


def _find_markers(raster: Raster, *, has_dark_walls: bool) -> list[Marker]:
    """Return the small components of high chroma: green ones first, and otherwise in raster order."""
    if _has_grey_palette(raster):  # avoids a palette lookup for every pixel
        return []
    rgb_image = raster.colours
    if rgb_image is None:
        return []
    white_level = get_white_level(rgb_image.dtype)
    chroma = _compute_chroma(rgb_image)
    core_mask = chroma > int(MIN_CORE_CHROMA * white_level)
    if not 0 < np.count_nonzero(core_mask) <= 2 * MAX_MARKER_EXTENT**2 * core_mask.size:
        return []
    coloured_mask = chroma > int(MIN_FRINGE_CHROMA * white_level)
    if np.count_nonzero(coloured_mask) >= MIN_TINTED_BACKGROUND_FRACTION * coloured_mask.size:
        coloured_mask = core_mask
    luminance = np.asarray(raster.display.get_luminance(raster.values))
    wall_mask = luminance < white_level // 2 if has_dark_walls else luminance > white_level // 2
    if not (wall_mask & ~coloured_mask).any():  # without grey walls, the coloured components are the obstacles
        return []

    green_markers: list[Marker] = []
    other_markers: list[Marker] = []
    for points in _find_candidate_components(coloured_mask, core_mask):
        is_core = core_mask[tuple(points.T)]
        core_points = points[is_core]
        if (np.ptp(core_points, axis=0) > MAX_MARKER_EXTENT * np.array(core_mask.shape)).any():
            return []
        marker = _build_marker(points, is_core, luminance[tuple(points.T)], has_dark_walls=has_dark_walls)
        red, green, blue = rgb_image[tuple(core_points.T)].mean(axis=0)
        if green - max(red, blue) > MIN_GREEN_EXCESS * white_level:
            green_markers.append(marker)
        else:
            other_markers.append(marker)
    return green_markers + other_markers


def _has_grey_palette(raster: Raster) -> bool:
    """Return whether the raster has a palette, and no entry up to its highest index has the chroma of a marker."""
    palette = raster.display.palette
    if palette is None:
        return False
    chroma = _compute_chroma(palette[: int(np.max(raster.values)) + 1, :3])
    return not (chroma > int(MIN_CORE_CHROMA * get_white_level(palette.dtype))).any()


def _compute_chroma(rgb_values: Array) -> Array:
    """Return the difference between the highest and the lowest channel."""
    channels = np.moveaxis(rgb_values, -1, 0)
    return np.asarray(reduce(np.maximum, channels) - reduce(np.minimum, channels))


def _find_candidate_components(coloured_mask: Array, core_mask: Array) -> list[Array]:
    """Return the points of each component whose core is large enough, or nothing if there are too many."""
    indices = np.flatnonzero(coloured_mask)
    labels = label_components(coloured_mask, make_labeling_options(2, connectivity=8))[0].take(indices)
    core_areas = np.bincount(labels[core_mask.take(indices)])
    candidates = np.flatnonzero(core_areas >= MIN_MARKER_AREA_RATIO * core_areas.max())
    if len(candidates) > MAX_MARKER_COUNT:
        return []
    return [np.transpose(np.unravel_index(indices[labels == candidate], core_mask.shape)) for candidate in candidates]


def _build_marker(points: Array, is_core: Array, luminance: Array, *, has_dark_walls: bool) -> Marker:
    """Build the marker of a component. `is_core` and `luminance` have an entry for each of `points`."""
    # A fringe pixel blends the core with a passable cell or with a wall. Its luminance tells which.
    core_luminance = np.median(luminance[is_core])
    is_passable_blend = luminance >= core_luminance if has_dark_walls else luminance <= core_luminance
    core_points = points[is_core]
    squared_distances = np.square(core_points - core_points.mean(axis=0)).sum(axis=1)
    return Marker(tuple(core_points[squared_distances.argmin()].tolist()), points[is_core | is_passable_blend])
