"""Tie-breaking does not depend on the rounding error of the distances."""

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_array_equal
from strategies import choose, generate_shape, run_with_seeds

import gridwave as gw


@run_with_seeds(120)
def test_nearest_breaks_ties_by_index_in_any_unit(rng):
    shape = generate_shape(rng, 200, 2)
    cells = rng.random(shape) > choose(rng, [0, 0.2])
    assume(cells.any())
    sources = rng.choice(np.argwhere(cells), 5)
    spacing, turn_cost = np.array(choose(rng, [(1, 10), (3, 4), (1, 1), (7, 1)])), choose(rng, [0, 0, 3])
    cost = choose(rng, [np.ones(shape), rng.integers(1, 4, shape), rng.integers(0, 4, shape)])
    options = {"connectivity": choose(rng, [4, 8]), "cost_at": choose(rng, ["entry", "both"])}
    reference_maze = reference.Maze(cells, cost=cost, spacing=spacing, turn_cost=turn_cost, **options)
    fields = np.array([reference_maze.distance([source]) for source in sources])
    min_distances = fields.min(axis=0)
    expected = np.where(np.isfinite(min_distances), np.argmax(fields <= min_distances + 1e-9, axis=0), -1)
    for length_unit, cost_unit in [(1, 1), (0.1, 1), (1, 0.1), (0.3, 1e-7)]:
        scaled = {"spacing": spacing * length_unit, "turn_cost": turn_cost * length_unit * cost_unit}
        assert_array_equal(gw.Maze(cells, cost=cost * cost_unit, **scaled, **options).nearest(sources), expected)


@pytest.mark.parametrize("sources", [[(0, 0), (100_000, 1)], [(100_000, 1), (0, 0)]])
def test_nearest_detects_a_tie_after_many_moves(sources):
    maze = gw.Maze(np.ones((100_001, 2)), spacing=(0.1, 10_000))
    assert maze.nearest(sources)[100_000, 0] == 0


def test_a_very_high_cost_does_not_hide_a_difference_of_one_move():
    maze = gw.Maze([[1, 1, 1, 1], [0, 0, 1, 0], [0, 0, 1, 0]], cost=[[1] * 4, [1e12] * 4, [1] * 4])
    assert maze.nearest([(0, 0), (0, 3)])[:, 2].tolist() == [1, 1, 1]


@run_with_seeds(40)
def test_grow_within_does_not_depend_on_the_unit(rng):
    labels = rng.integers(1, 9, (25, 6)) * (rng.random((25, 6)) < 0.04)
    options = {"within": rng.random(labels.shape) > 0.1, "connectivity": choose(rng, [4, 8])}
    assert_array_equal(gw.grow(labels, spacing=(0.1, 1), **options), gw.grow(labels, spacing=(1, 10), **options))


@run_with_seeds(40)
def test_closest_does_not_depend_on_the_unit(rng):
    cells = rng.random((25, 6)) < 0.05
    assume(cells.any())
    starts = rng.integers(cells.shape, size=(choose(rng, [1, 2]), 2))
    paths = [gw.Maze(cells, spacing=spacing).shortest_path(starts, (0, 0), True) for spacing in [(0.1, 1), (1, 10)]]
    assert_array_equal(paths[0].cells[[0, -1]], paths[1].cells[[0, -1]])


@run_with_seeds(60)
def test_flow_does_not_depend_on_the_unit(rng):
    cells = rng.random(generate_shape(rng, 300, choose(rng, [2, 2, 3]))) > choose(rng, [0, 0.2])
    assume(cells.any())
    goals, spacing = rng.choice(np.argwhere(cells), 2), choose(rng, [(1, 1, 1), (1, 3, 1), (3, 4, 5)])[: cells.ndim]
    options = {
        "connectivity": choose(rng, [None, 3**cells.ndim - 1]),
        "cost": choose(rng, [None, rng.integers(1, 4, cells.shape)]),
    }
    expected = gw.Maze(cells, spacing=spacing, **options).flow(goals)
    for unit in (0.1, 0.3048, 1e-6, 1000):
        assert_array_equal(gw.Maze(cells, spacing=np.multiply(spacing, unit), **options).flow(goals), expected)
