"""Openings: the runs of passable cells on a maze's boundary."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.selection.cell_selection import CellSelection, Endpoints


def trace_border(height: int, width: int) -> Array:
    """Return the points on the border of a 2D grid, clockwise from the origin."""
    if min(height, width) <= 1:
        return np.argwhere(np.ones((height, width), bool))
    columns, rows = np.arange(width - 1), np.arange(height - 1)
    last_row, last_column = height - 1, width - 1
    border_rows = np.concatenate([np.zeros_like(columns), rows, np.full_like(columns, last_row), last_row - rows])
    border_columns = np.concatenate(
        [columns, np.full_like(rows, last_column), last_column - columns, np.zeros_like(rows)]
    )
    return np.stack([border_rows, border_columns], axis=1)


def find_runs(contour: Array, is_selected: Array) -> list[Array]:
    """Return the runs of consecutive selected points of a closed `contour`, in raster order."""
    indices = np.flatnonzero(is_selected)
    if not len(indices):
        return []
    runs = np.split(contour[indices], np.flatnonzero(np.diff(indices) > 1) + 1)
    # The last run continues in the first, unless the contour is a single row or column.
    if len(runs) > 1 and is_selected[0] and is_selected[-1] and np.ptp(contour, axis=0).all():
        last_run = runs.pop()
        runs[0] = np.concatenate([last_run, runs[0]])
    return sorted(runs, key=lambda run: min(run.tolist()))


def find_border_openings(passable_mask: Array) -> list[Array]:
    """Return the points of each opening in the border of a 2D grid. Other grids have none."""
    if passable_mask.ndim != 2:
        return []
    border = trace_border(*passable_mask.shape)
    return find_runs(border, passable_mask[tuple(border.T)])


def infer_endpoints(openings: list[Array], shape: tuple[int, ...], *, needs_goal: bool) -> Endpoints:
    """Use exactly two openings as start and goal. Without a goal, use the first, unless half the border is open."""
    if needs_goal:
        if len(openings) != 2:
            return None, None
        return _to_selection(openings[0], shape), _to_selection(openings[1], shape)
    half_perimeter = sum(shape) - 2
    if len(openings) == 2 or 0 < sum(map(len, openings)) < half_perimeter:
        return _to_selection(openings[0], shape), None
    return None, None


def _to_selection(points: Array, shape: tuple[int, ...]) -> CellSelection:
    if len(points) == 1:
        return tuple(points[0].tolist())
    mask = np.zeros(shape, bool)
    mask[tuple(points.T)] = True
    return mask
