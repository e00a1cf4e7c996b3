"""Locate a maze in an image, and find the openings in its outline.

The outline is the convex hull of the large wall components. If the outer wall is concave, parts of the margin lie
within the hull, separated from the maze by walls. An opening is where the maze's own passable cells reach the hull.
"""

from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array
from gridwave.selection.cell_selection import CellSelection, to_array_index
from gridwave.selection.openings import find_runs, trace_border
lazy from gridwave.regions import (
    RegionFilter,
    filter_components,
    label_components,
    make_labeling_options,
    measure_components,
)

# Walls that exceed one of these limits are scattered obstacles, not a maze.
MAX_OPEN_CONTOUR_FRACTION = 0.2
MAX_OPENING_COUNT = 8
MIN_PASSABLE_FRACTION = 0.15
# A wall component whose extent, relative to the largest, is below this may be text, an arrow or noise.
MIN_WALL_EXTENT_RATIO = 1 / 5
# A maze within a frame covers more than this fraction of the image's passable area.
MIN_FRAMED_AREA_RATIO = 1 / 5
# A passable component belongs to the maze if its area exceeds this multiple of its squared length on the contour.
MIN_AREA_TO_SQUARED_CONTACT_RATIO = 2
# A wall within this fraction of the maze's size follows the hull. It allows for the distortion of a photograph.
WALL_DISTANCE_TOLERANCE = 0.03
ROUNDING_TOLERANCE = 1e-9


class Outline(NamedTuple):
    """`interior_mask` is None if the maze fills the image. Each opening is an array of points."""

    interior_mask: Array | None
    openings: list[Array]

    def contains_all(self, endpoints: list[CellSelection]) -> bool:
        """Return whether every cell of `endpoints` lies inside or on the outline."""
        if self.interior_mask is None:
            return True
        return all(self.interior_mask[to_array_index(endpoint)].all() for endpoint in endpoints)


def find_outline(passable_mask: Array) -> Outline | None:
    """Return the outline of the maze, or None if the image shows no maze."""
    outline = _find_rectangular_outline(passable_mask)
    if outline is None:
        outline = _find_convex_outline(~passable_mask, passable_mask)
    if outline is None or outline.openings:
        return outline
    framed_outline = _find_framed_outline(passable_mask, outline)
    return outline if framed_outline is None else framed_outline


def _find_rectangular_outline(passable_mask: Array) -> Outline | None:
    """Detect four axis-aligned outer walls with an empty margin, which needs no labelling."""
    if _has_walled_border(passable_mask):
        contour = trace_border(*passable_mask.shape)
        return Outline(None, find_runs(contour, passable_mask[tuple(contour.T)]))
    wall_rows = np.flatnonzero(~passable_mask.all(axis=1))
    wall_columns = np.flatnonzero(~passable_mask.all(axis=0))
    if not len(wall_rows):
        return None
    bounding_box = np.s_[wall_rows[0] : wall_rows[-1] + 1, wall_columns[0] : wall_columns[-1] + 1]
    cropped_mask = passable_mask[bounding_box]
    if not _has_walled_border(cropped_mask) or not cropped_mask[1:-1, 1:-1].any():
        return None
    contour = trace_border(*cropped_mask.shape) + np.array([wall_rows[0], wall_columns[0]])
    openings = find_runs(contour, passable_mask[tuple(contour.T)])
    if sum(map(len, openings)) > MAX_OPEN_CONTOUR_FRACTION * len(contour) or len(openings) > MAX_OPENING_COUNT:
        return None
    interior_mask = np.zeros(passable_mask.shape, bool)
    interior_mask[bounding_box] = True
    return Outline(interior_mask, openings)


def _has_walled_border(passable_mask: Array) -> bool:
    """Return whether more than half of each of the four sides is wall."""
    sides = (*passable_mask[[0, -1]], *passable_mask[:, [0, -1]].T)
    return all(2 * np.count_nonzero(side) < len(side) for side in sides)


def _find_framed_outline(passable_mask: Array, frame: Outline) -> Outline | None:
    """Find a maze with two openings that is detached from the closed `frame` around it, such as a page border."""
    wall_mask = ~passable_mask
    blocked_mask = wall_mask if frame.interior_mask is None else wall_mask | ~frame.interior_mask
    options = make_labeling_options(2, connectivity=8)
    detached_walls = filter_components(blocked_mask, options, RegionFilter(on_border=False))
    outline = _find_convex_outline(detached_walls, passable_mask)
    if outline is None or outline.interior_mask is None or len(outline.openings) != 2:
        return None
    if np.count_nonzero(outline.interior_mask) <= MIN_FRAMED_AREA_RATIO * np.count_nonzero(passable_mask):
        return None
    overlaps_frame = (wall_mask & ~detached_walls & outline.interior_mask).any()
    return None if overlaps_frame else outline


def _find_convex_outline(wall_mask: Array, passable_mask: Array) -> Outline | None:
    """Return the convex hull of the large walls, without the concavities that belong to the margin."""
    if not wall_mask.any():
        return None
    wall_mask = _remove_small_walls(wall_mask)
    hull_mask = _compute_convex_hull(wall_mask)
    passable_in_hull = passable_mask & hull_mask
    options = make_labeling_options(2)
    labels = label_components(passable_in_hull, options)[0]
    areas = measure_components(passable_in_hull, options)["cells"]
    if areas.sum() < MIN_PASSABLE_FRACTION * np.count_nonzero(hull_mask):
        return None

    # A concavity is wide and shallow, whereas the area behind an opening is large relative to the opening's width.
    contour = _trace_convex_contour(hull_mask)
    contour_labels = labels[tuple(contour.T)]
    contact_lengths = np.bincount(contour_labels, minlength=len(areas) + 1)
    is_maze_label = np.append(0, areas) > MIN_AREA_TO_SQUARED_CONTACT_RATIO * contact_lengths**2
    is_maze_label[1 + areas.argmax()] = True
    is_opening = is_maze_label[contour_labels]

    # A small wall across an opening, such as an arrow, does not split it in two.
    is_small_wall = (contour_labels == 0) & ~wall_mask[tuple(contour.T)]
    openings = []
    for run in find_runs(contour, is_opening | is_small_wall):
        points = run[is_maze_label[labels[tuple(run.T)]]]
        if len(points):
            openings.append(points)
    open_length = np.count_nonzero(~_is_near_wall(contour[is_opening], wall_mask, contour))
    if open_length > MAX_OPEN_CONTOUR_FRACTION * len(contour) or len(openings) > MAX_OPENING_COUNT:
        return None
    is_concavity_label = np.zeros_like(is_maze_label)
    is_concavity_label[contour_labels[~is_opening & (contour_labels > 0)]] = True
    return Outline(hull_mask & ~is_concavity_label[labels], openings)


def _remove_small_walls(wall_mask: Array) -> Array:
    """Keep the components that are large along both axes, and the elongated ones that overlap their bounding box."""
    options = make_labeling_options(2, connectivity=8)
    table = measure_components(wall_mask, options)
    starts = np.stack([table["start_0"], table["start_1"]], axis=1)
    stops = np.stack([table["stop_0"], table["stop_1"]], axis=1)
    extents = stops - starts
    is_long = extents >= MIN_WALL_EXTENT_RATIO * extents[extents.prod(axis=1).argmax()]
    is_large = is_long.all(axis=1)
    overlaps = (starts < stops[is_large].max(axis=0)) & (stops > starts[is_large].min(axis=0))
    is_kept = is_large | (is_long.any(axis=1) & overlaps.all(axis=1))
    return wall_mask if is_kept.all() else np.append(False, is_kept)[label_components(wall_mask, options)[0]]


def _compute_convex_hull(mask: Array) -> Array:
    """Return the mask of the cells whose centres lie in the convex hull of `mask`."""
    occupied_rows = np.flatnonzero(mask.any(axis=1))
    left_insets = _compute_left_hull(occupied_rows, mask.argmax(axis=1)[occupied_rows])
    right_insets = _compute_left_hull(occupied_rows, mask[:, ::-1].argmax(axis=1)[occupied_rows])
    hull_mask = np.zeros(mask.shape, bool)
    for row, (left, right) in enumerate(zip(left_insets, right_insets, strict=True), int(occupied_rows[0])):
        hull_mask[row, left : mask.shape[1] - right] = True
    return hull_mask


def _compute_left_hull(rows: Array, columns: Array) -> list[int]:
    """Return the hull's first column in each row from `rows[0]` to `rows[-1]`, by Andrew's monotone chain."""
    chain: list[tuple[int, int]] = []
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        while len(chain) > 1:
            (row_a, column_a), (row_b, column_b) = chain[-2:]
            if (column_b - column_a) * (row - row_a) < (column - column_a) * (row_b - row_a):
                break
            chain.pop()
        chain.append((row, column))
    vertex_rows, vertex_columns = zip(*chain, strict=True)
    edge_columns = np.interp(np.arange(rows[0], rows[-1] + 1), vertex_rows, vertex_columns)
    first_columns: list[int] = np.ceil(edge_columns - ROUNDING_TOLERANCE).astype(int).tolist()
    return first_columns


def _trace_convex_contour(hull_mask: Array) -> Array:
    """Return the points that have a 4-neighbour outside `hull_mask`, clockwise by angle about their centroid."""
    padded = np.pad(hull_mask, 1)
    eroded = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    contour = np.argwhere(hull_mask & ~eroded)
    row_offsets, column_offsets = (contour - contour.mean(axis=0)).T
    return np.asarray(contour[np.argsort(np.arctan2(row_offsets, column_offsets))])


def _is_near_wall(points: Array, wall_mask: Array, contour: Array) -> Array:
    """Return, for each point, whether a short ray toward the centroid of `contour` hits a wall."""
    to_centroid = contour.mean(axis=0) - points
    sample_count = int(WALL_DISTANCE_TOLERANCE * np.ptp(contour, axis=0).max()) + 2
    is_near = np.zeros(len(points), bool)
    for fraction in np.linspace(0, 2 * WALL_DISTANCE_TOLERANCE, sample_count):
        is_near |= wall_mask[tuple(np.rint(points + fraction * to_centroid).astype(int).T)]
    return is_near
