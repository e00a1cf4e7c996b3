"""The exact shortest any-angle path whose vertices are cell centres. This module runs in the worker."""

import numpy as np

import gridwave as gw

TOLERANCE = 1e-9


def compute_any_angle_length(maze, start, goal, upper_bound):
    """Run A* on the visibility graph of all passable cells. `upper_bound` is the length of any such path."""
    # The cells that a line crosses form a 4-connected path, so that distance over √2 is a lower bound on its length.
    face_maze = gw.Maze(maze.open_cells)
    cells = np.argwhere(maze.open_cells)
    start_bounds, heuristic = (
        np.maximum(np.hypot(*(cells - endpoint).T), face_maze.distance(endpoint)[*cells.T] / 2**0.5)
        for endpoint in (start, goal)
    )
    is_candidate = start_bounds + heuristic < upper_bound + TOLERANCE
    cells, heuristic = cells[is_candidate], heuristic[is_candidate]
    positions = cells @ [1, 1j]
    distances = np.where(positions == complex(*start), 0.0, np.inf)
    priorities = distances + heuristic
    while priorities[node := priorities.argmin()] < upper_bound:
        if heuristic[node] == 0:
            return distances[node]
        priorities[node] = np.inf
        candidates = distances[node] + np.abs(positions - positions[node])
        improved = np.flatnonzero((candidates < distances - TOLERANCE) & (candidates + heuristic < upper_bound))
        if len(improved):
            improved = improved[maze.visible(cells[node], cells[improved])]
            distances[improved] = candidates[improved]
            priorities[improved] = candidates[improved] + heuristic[improved]
    return upper_bound
