"""`Maze.compute_field_of_view`, against `Maze.visible` and an exact geometric reference."""

import json
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage
from strategies import choose, run_with_seeds

import gridwave as gw

CORNER_RULES = ["avoid", "graze", "squeeze"]


def compute_pairwise_visibility(maze, observer):
    return maze.visible([observer], np.argwhere(np.ones(maze.shape))).reshape(maze.shape)


def has_line_of_sight(passable, observer, target, corners):
    """Sample the segment between its crossings of cell boundaries, in rational arithmetic."""
    deltas = [end - start for start, end in zip(observer, target, strict=True)]
    crossings = sorted({Fraction(2 * i + 1, 2 * abs(delta)) for delta in deltas for i in range(abs(delta))})
    midpoints = [Fraction(low + high) / 2 for low, high in zip([0, *crossings], [*crossings, 1], strict=True)]
    cells = [tuple(start + round(delta * t) for start, delta in zip(observer, deltas, strict=True)) for t in midpoints]
    min_side_count = {"avoid": 2, "graze": 1, "squeeze": 0}[corners]
    return all(passable[cell] for cell in cells) and all(
        int(passable[row, next_column]) + int(passable[next_row, column]) >= min_side_count
        for (row, column), (next_row, next_column) in pairwise(cells)
    )


@pytest.mark.parametrize("corners", CORNER_RULES)
@run_with_seeds(300)
def test_equals_pairwise_visibility(corners, rng):
    shape = tuple(rng.integers(1, [choose(rng, [8, 40, 140]), choose(rng, [8, 40, 140])], endpoint=True).tolist())
    wall_density = choose(rng, [0, 0.01, 0.05, 0.15, 0.3, 0.5])
    limit = choose(rng, [None, int(rng.integers(31)), round(rng.uniform(0, 30), 2)])
    spacing = choose(rng, [(1, 1), (0.5, 2), (3, 1)])
    passable = rng.random(shape) >= wall_density
    observer = tuple(rng.integers(shape).tolist())
    passable[observer] = True
    maze = gw.Maze(passable, corners=corners, spacing=spacing)
    expected = compute_pairwise_visibility(maze, observer)
    if limit is not None:
        expected &= (((np.moveaxis(np.indices(shape), 0, -1) - observer) * spacing) ** 2).sum(axis=-1) <= limit**2
    np.testing.assert_array_equal(maze.compute_field_of_view(observer, limit=limit), expected, strict=True)
    adjacent_walls = ndimage.binary_dilation(expected, np.ones((3, 3))) & ~passable
    actual = maze.compute_field_of_view(observer, limit=limit, include_walls=True)
    np.testing.assert_array_equal(actual, expected | adjacent_walls)


@pytest.mark.parametrize("corners", CORNER_RULES)
def test_equals_rational_reference(corners):
    passable = np.random.default_rng(0).random((12, 13)) > 0.2
    maze = gw.Maze(passable, corners=corners)
    for observer in np.argwhere(passable)[::9].tolist():
        expected = [has_line_of_sight(passable, observer, target, corners) for target in np.ndindex(passable.shape)]
        assert maze.compute_field_of_view(observer).ravel().tolist() == expected


@pytest.mark.parametrize("corners", CORNER_RULES)
@pytest.mark.parametrize("shape", [(300, 300), (4, 5000), (5000, 4)])
def test_long_rays_through_corners_are_exact(corners, shape):
    rng = np.random.default_rng(1)
    passable = rng.random(shape) > 0.002
    maze = gw.Maze(passable, corners=corners)
    for observer in rng.choice(np.argwhere(passable), 2):
        np.testing.assert_array_equal(maze.compute_field_of_view(observer), compute_pairwise_visibility(maze, observer))


@pytest.mark.parametrize("corners", CORNER_RULES)
def test_checkerboard_has_only_diagonal_rays(corners):
    maze = gw.Maze(np.indices((9, 9)).sum(axis=0) % 2 == 0, corners=corners)
    assert maze.compute_field_of_view((4, 4)).sum() == (17 if corners == "squeeze" else 1)


def test_limit_includes_a_cell_exactly_at_that_distance():
    maze = gw.Maze(np.ones((4, 5)), spacing=0.1)
    assert maze.compute_field_of_view((0, 0), limit=0.3)[0].tolist() == [True, True, True, True, False]
    assert maze.compute_field_of_view((0, 0), limit=0.5)[3, 4]


def test_walls_from_cost_and_radius_block_the_view():
    costs = np.random.default_rng(2).choice([1, 7, np.inf], (20, 20), p=[0.5, 0.48, 0.02])
    for maze in (gw.Maze(cost=costs, radius=1), gw.Maze(np.isfinite(costs), cost=np.full((20, 20), 9, np.uint8))):
        observer = np.argwhere(maze.open_cells)[150]
        np.testing.assert_array_equal(maze.compute_field_of_view(observer), compute_pairwise_visibility(maze, observer))


def test_no_cell_is_visible_from_a_wall():
    assert not gw.Maze([[1, 0, 1]]).compute_field_of_view((0, 1), include_walls=True).any()


@pytest.mark.parametrize(
    ("options", "arguments", "expected_message"),
    [
        ({"wrap": (False, True)}, {}, "`wrap`"),
        ({"height": np.zeros((3, 3))}, {}, "`height`"),
        ({"open_cells": np.ones((2, 2, 2))}, {"observer": (0, 0, 0)}, "2D"),
        ({}, {"limit": -1}, "limit"),
        ({}, {"observer": (3, 0)}, "outside"),
        ({}, {"observer": [(0, 0), (1, 1)]}, "one point"),
    ],
)
def test_invalid_arguments_are_rejected(options, arguments, expected_message):
    maze = gw.Maze(**{"open_cells": np.ones((3, 3))} | options)
    with pytest.raises(gw.GridError, match=expected_message):
        maze.compute_field_of_view(**{"observer": (0, 0)} | arguments)


def test_command_applies_limit_and_includes_walls(run):
    assert run("visible --from @ --limit 2", "#...@.#.\n").stdout == "0 0 1 1 1 1 0 0\n"
    assert run("visible --from @ --limit 2 --include-walls", "#...@.#.\n").stdout == "0 0 1 1 1 1 1 0\n"
    assert "without --to" in run("visible --from @ --to 0,1 --limit 2", "#...@.#.\n", status=2).stderr


def test_command_tests_pairs_on_a_wrapped_grid(run):
    assert json.loads(run("visible --from @ --wrap --json", "@.#..\n").stdout)["cells"] == 4
    assert "--wrap" in run("visible --from @ --wrap --limit 1", "@.#..\n", status=2).stderr
