"""Messages that explain a missing endpoint, a blocked endpoint or an unreachable goal."""

from typing import Literal

import numpy as np

from gridwave.api.problems.rules import MazeBuilder
from gridwave.core.arrays import Array
from gridwave.selection.cell_selection import CellSelection, is_ros_map, to_array_index
from gridwave.selection.mazes import ResolvedMaze, get_illumination_hint

MAX_LISTED_OPENINGS = 8


def describe_missing_endpoints(
    builder: MazeBuilder, resolved: ResolvedMaze, needs: Literal["start", "goal", "both"]
) -> str:
    """Return the error message for a maze that lacks an endpoint that the query needs."""
    if needs == "start":
        message = "the maze has no marked start. Give a source with `start=(R, C)`."
    elif needs == "goal" or resolved.start is not None or resolved.goal is not None:
        name = "goal" if resolved.goal is None else "start"
        message = f"the maze has no {name}. Give it with `{name}=(R, C)`."
    elif resolved.openings is None:
        message = "the maze has no marked endpoints. Give them with `start` and `goal`, as points or as symbols."
    else:
        count = len(resolved.openings)
        openings = "1 opening" if count == 1 else f"{count} openings"
        if 0 < count <= MAX_LISTED_OPENINGS:
            centres = (opening[len(opening) // 2] for opening in resolved.openings)
            points = ", ".join(builder.options.notation.format_point(builder.grid, cell) for cell in centres)
            openings += f" (near {points})"
        message = (
            f"the maze has no marked endpoints, and has {openings}, not 2. "
            "Give the endpoints with `start=(R, C)` and `goal=(R, C)`."
        )
    return message + get_illumination_hint(builder.grid, builder.options)


def describe_blocked_cell(builder: MazeBuilder, resolved: ResolvedMaze, role: str, cell: Array) -> str:
    """Return why `cell`, which is the start or the goal according to `role`, is not passable."""
    is_within_radius = builder.rules.radius and resolved.unrestricted_mask[tuple(cell)]
    cause = "within `radius` of a wall" if is_within_radius else "on a wall"
    if is_ros_map(builder.grid):
        cause += " or of unknown space" if is_within_radius else ", or in unknown space"
    elif builder.height is not None and not is_within_radius:
        cause += ", or has no height"
    elif builder.cost is not None and not is_within_radius:
        cause += ", or has no cost"
    return f"the {role} {builder.options.notation.format_point(builder.grid, cell)} is {cause}"


def describe_blocked_goal(builder: MazeBuilder, resolved: ResolvedMaze, goal: CellSelection) -> str:
    """Return why no cell of `goal` is passable."""
    if builder.rules.radius and resolved.unrestricted_mask[to_array_index(goal)].any():
        return "the goal is too near a wall for the radius"
    if builder.height is not None:
        return "the goal is on a wall, or has no height"
    return "the goal is on a wall" if builder.cost is None else "the goal is on a wall, or has no cost"


def describe_barriers(builder: MazeBuilder, resolved: ResolvedMaze, start: CellSelection, goal: CellSelection) -> str:
    """Return what may disconnect a passable start from a passable goal."""
    if _is_blocked_by_corner_rule(builder, resolved, start, goal):
        return 'every route has a diagonal move that cuts the corner of a wall, which `corners="squeeze"` allows'
    barriers = ["walls"]
    if builder.rules.effort or builder.rules.max_climb is not None:
        barriers.append("steep slopes")
    if builder.rules.one_way:
        barriers.append("one-way cells")
    reason = f"{' or '.join(barriers)} separate the start from the goal"
    if resolved.passable_mask is not resolved.unrestricted_mask:
        reason += ", unless `outside=True` allows a way round"
    return reason


def _is_blocked_by_corner_rule(
    builder: MazeBuilder, resolved: ResolvedMaze, start: CellSelection, goal: CellSelection
) -> bool:
    """Return whether the goal, which is unreachable, would be reachable if moves could cut corners."""
    connectivity = builder.resolve_connectivity()
    has_only_face_moves = connectivity is None or np.array_equal(connectivity, 2 * len(builder.grid.shape))
    if has_only_face_moves or builder.rules.corners == "squeeze":
        return False
    maze = builder.build_maze(resolved.passable_mask, ignores_corners=True)
    return bool(maze.open_cells[to_array_index(start)].any()) and maze.shortest_path(start, goal) is not None


def get_endpoint_hint(builder: MazeBuilder, passable_mask: Array, *endpoints: CellSelection | None) -> str:
    """Return a sentence to append to a message about a blocked endpoint, or ""."""
    grid, rules = builder.grid, builder.rules
    known_endpoints = [endpoint for endpoint in endpoints if endpoint is not None]
    points = [endpoint for endpoint in known_endpoints if isinstance(endpoint, tuple)]
    is_text_grid = grid.kind in ("numbers", "symbols")
    if is_text_grid and len(points) == len(known_endpoints) and not (rules.one_based or rules.on_map):
        shifted = np.subtract(points, 1)
        if shifted.min() >= 0 and passable_mask[tuple(shifted.T)].all():
            return " If the points count from 1, pass `one_based=True`."
    return get_illumination_hint(grid, builder.options)
