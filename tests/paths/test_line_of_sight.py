"""`visible` and `smooth`, against exact rational arithmetic and against GEOS."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import reference
import shapely
from hypothesis import assume
from numpy.testing import assert_array_equal
from strategies import choose, generate_shape, generate_spacing, generate_wrap, run_with_seeds

import gridwave as gw


def compute_axis_offset(start, end, axis_length, is_periodic):
    """Return `end - start`; on a periodic axis, in the shorter direction."""
    offset = end - start
    if is_periodic and 2 * abs(offset) > axis_length:
        return offset - axis_length if offset > 0 else offset + axis_length
    return offset


def compute_segment_cost(maze, start, end):
    """Return the cost of the segment between two cell centres of a reference maze; inf if it is blocked."""
    offsets = list(map(compute_axis_offset, start, end, maze.shape, maze.wrap))
    crossings = (Fraction(2 * k + 1, 2 * abs(offset)) for offset in offsets for k in range(abs(offset)))
    times = sorted({0, 1, *crossings})
    midpoints = [Fraction(entry_time + exit_time, 2) for entry_time, exit_time in pairwise(times)]
    steps = [tuple(round(offset * time) for offset in offsets) for time in midpoints]
    cells = [reference.apply_offset(start, step, maze.shape, maze.wrap) for step in steps]
    if not (
        maze.passable_mask[*start]
        and all(map(maze.is_move_allowed, cells, map(tuple, np.diff(steps, axis=0).tolist())))
    ):
        return math.inf
    mean_cost = sum(map(np.multiply, np.diff(times), maze.cost[*np.transpose(cells)]))
    return math.hypot(*np.multiply(offsets, maze.spacing)) * mean_cost


def generate_maze(rng):
    shape = generate_shape(rng, 300, choose(rng, [1, 2, 2, 2, 3]))
    cells = rng.random(shape) > choose(rng, [0.02, 0.1, 0.3])
    options = {
        "connectivity": choose(rng, [None, 3 ** len(shape) - 1]),
        "corners": choose(rng, ["avoid", "graze", "squeeze"]),
        "cost": choose(rng, [None, rng.integers(1, 3, shape), 1 + rng.random(shape)]),
        "spacing": generate_spacing(rng, len(shape)),
        "wrap": generate_wrap(rng, len(shape)),
    }
    assume(cells.any())
    return gw.Maze(cells, **options), reference.Maze(cells, **options)


@run_with_seeds(100)
def test_visible(rng):
    maze, reference_maze = generate_maze(rng)
    starts, ends = rng.integers(reference_maze.shape, size=(2, 25, len(reference_maze.shape))).tolist()
    expected = [
        compute_segment_cost(reference_maze, start, end) < math.inf for start, end in zip(starts, ends, strict=True)
    ]
    assert maze.visible(starts, ends).tolist() == maze.visible(ends, starts).tolist() == expected
    assert maze.visible(tuple(starts[0]), tuple(ends[0])) is bool(expected[0])


@run_with_seeds(30)
def test_visible_matches_geos(rng):
    cells = rng.random((20, 20)) > 0.06
    walls, segments = np.argwhere(~cells).T, rng.integers(20, size=(200, 2, 2))
    obstacles = shapely.union_all(shapely.box(*(walls - 0.5), *(walls + 0.5)))
    segments = segments[(segments[:, 0] != segments[:, 1]).any(axis=1)]
    assert_array_equal(
        gw.Maze(cells, 8).visible(segments[:, 0], segments[:, 1]),
        shapely.disjoint(shapely.linestrings(segments), obstacles),
    )


@run_with_seeds(200)
def test_smooth(rng):
    maze, reference_maze = generate_maze(rng)
    path = maze.shortest_path(*rng.choice(np.argwhere(reference_maze.passable_mask), 2))
    assume(path)
    smoothed = maze.smooth(path)
    assert_array_equal(smoothed.cells[[0, -1]], path.cells[[0, -1]])
    smoothed_cost = sum(compute_segment_cost(reference_maze, *segment) for segment in pairwise(smoothed.cells.tolist()))
    assert (
        smoothed_cost
        <= sum(compute_segment_cost(reference_maze, *segment) for segment in pairwise(path.cells.tolist())) * (1 + 1e-9)
        < math.inf
    )
    assert smoothed.length == pytest.approx(smoothed_cost, 1e-9)


def test_a_smoothed_path_does_not_cut_a_corner():
    maze = gw.Maze([[1, 1, 1], [0, 0, 1], [0, 0, 1]], 8)
    assert maze.smooth(maze.shortest_path((0, 0), (2, 2))).cells.tolist() == [[0, 0], [0, 2], [2, 2]]


def test_an_unobstructed_path_becomes_one_segment():
    maze = gw.Maze(np.ones((4, 5)))
    assert maze.smooth(maze.shortest_path((0, 0), (3, 4))).length == 5


def test_smooth_reports_the_cost_of_its_segments():
    maze = gw.Maze(cost=[[100, 1, 1, 1, 1, 1]])
    assert maze.smooth(maze.shortest_path((0, 0), (0, 5))).length == pytest.approx(54.5)
