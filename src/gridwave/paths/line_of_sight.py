"""Line-of-sight tests, and path smoothing by string pulling."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.kernels.paths import LineOfSight
from gridwave.paths.moves import MAX_BOX_AXES
from gridwave.paths.planner import Planner


def compute_visibility(planner: Planner, start_indices: Array, end_indices: Array) -> Array:
    """Return for each pair whether the segment between the cell centres crosses only passable cells."""
    kernel, shape = _create_kernel(planner, planner.graph.moves.spacing), planner.graph.passable_mask.shape
    start_points = np.stack(np.unravel_index(start_indices, shape), axis=1)
    end_points = np.stack(np.unravel_index(end_indices, shape), axis=1)
    is_visible = np.empty(len(start_indices), bool)
    kernel.write_visibility(start_points, end_points, len(is_visible), is_visible)
    return is_visible


def smooth_path(planner: Planner, cells: Array) -> tuple[Array, float]:
    """Return the vertices and the cost of an any-angle path that follows `cells`."""
    graph = planner.graph
    if graph.links is not None:
        raise GridError(
            "an any-angle segment cannot follow `links`, so the path cannot be smoothed.", parameter="links"
        )
    if graph.is_directed or graph.turn_cost or graph.moves.metric == "steps":
        raise GridError(
            'an any-angle segment has no defined cost with `height`, `allowed`, `turn_cost` or `metric="steps"`.'
        )
    kernel = _create_kernel(planner, graph.get_planar_spacing())
    cells = np.ascontiguousarray(cells, np.int64)
    route = None
    if cells.shape[1:] == (graph.moves.ndim,) and len(cells):
        route = kernel.smooth_path(cells, len(cells))
    if route is None:
        raise GridError(
            "the path does not lie in this maze, or jumps over a wall, so it cannot be smoothed.", parameter="path"
        )
    return route


def _create_kernel(planner: Planner, spacing: tuple[float, ...]) -> LineOfSight:
    graph, corners = planner.graph, planner.graph.moves.corners
    max_axis_count = MAX_BOX_AXES[corners]
    if graph.moves.ndim > max_axis_count and sum(size > 1 for size in graph.passable_mask.shape) > max_axis_count:
        raise GridError(
            f'`corners="{corners}"` supports lines of sight along up to {max_axis_count} axes. '
            'Pass `corners="squeeze"`.',
            parameter="corners",
        )
    return LineOfSight(
        planner.move_table,
        ignores_corners=corners == "squeeze",
        has_costs=graph.cell_costs is not None,
        spacing=spacing,
    )
