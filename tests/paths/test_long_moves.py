"""The corner rules apply to the whole bounding box of a long move."""

import numpy as np
import pytest
import reference
from hypothesis import assume
from numpy.testing import assert_allclose
from strategies import choose, generate_shape, generate_wrap, run_with_seeds

import gridwave as gw

KNIGHT = (np.mgrid[-2:3, -2:3] ** 2).sum(axis=0) == 5


@pytest.mark.parametrize(
    ("cells", "allowing_rules"),
    [
        ([[1, 0, 1], [1, 0, 1]], [None, "squeeze"]),
        ([[1, 1, 0], [0, 1, 1]], [None, "squeeze", "graze"]),
        ([[1, 1, 1], [1, 1, 1]], [None, "squeeze", "graze", "avoid"]),
    ],
)
@pytest.mark.parametrize("corners", [None, "squeeze", "graze", "avoid"])
def test_a_knight_move_obeys_the_corner_rule(cells, allowing_rules, corners):
    path = gw.Maze(cells, KNIGHT, corners).shortest_path((0, 0), (1, 2))
    assert (path is not None) == (corners in allowing_rules)


@run_with_seeds(60)
def test_long_moves_match_the_reference(rng):
    ndim = choose(rng, [1, 2, 2, 2, 3])
    cells = rng.random(generate_shape(rng, 80, ndim)) > choose(rng, [0.1, 0.3])
    assume(cells.any())
    footprint = rng.random((7,) * ndim) < [0.5, 0.15, 0.02][ndim - 1]
    footprint |= np.flip(footprint)
    options = {"connectivity": footprint, "corners": choose(rng, ["avoid", "graze"]), "wrap": generate_wrap(rng, ndim)}
    options["turn_cost"] = choose(rng, [0, 0, 1])
    start, goals = rng.choice(np.argwhere(cells)), np.argwhere(np.ones_like(cells))
    maze, expected = gw.Maze(cells, **options), reference.Maze(cells, **options).distance([start])
    assert_allclose(maze.distance([start]), expected, 1e-12)
    assert_allclose(maze.prepare().lengths([start], goals), expected.ravel(), 1e-12)


def test_graze_rejects_a_bounding_box_of_more_than_64_cells():
    with pytest.raises(gw.GridError, match=r"up to 64 cells.* 81"):
        gw.Maze(np.ones((9, 9)), np.ones((17, 17)), "graze")


@run_with_seeds(20)
def test_a_move_of_32_neighbours_is_allowed_if_and_only_if_it_is_visible(rng):
    cells = rng.random((7, 7)) > 0.25
    cells[3, 3] = True
    maze = gw.Maze(cells, 32, choose(rng, ["avoid", "graze", "squeeze"]))
    offsets = np.array(reference.get_neighbour_offsets(32, 2))
    is_direct = np.isclose(maze.distance((3, 3))[*(offsets + 3).T], np.hypot(*offsets.T), rtol=1e-12)
    assert is_direct.tolist() == maze.visible((3, 3), offsets + 3).tolist()


@pytest.mark.parametrize("spacing", [1, 0.3])
def test_a_flow_field_with_16_neighbours_does_not_jump_over_a_wall(spacing):
    assert not gw.Maze([[1, 0, 1], [1, 0, 1]], 16, "squeeze", spacing=spacing).flow((0, 0))[:, 2].any()
    assert gw.Maze(np.ones((2, 3)), 16, spacing=spacing).flow((0, 0))[1, 2].tolist() == [-1, -2]


@pytest.mark.parametrize(
    "option", [{"cost_at": "entry"}, {"height": np.ones((3, 3))}, {"allowed": {"U": np.eye(3)}}, {"metric": "steps"}]
)
def test_16_neighbours_reject_options_without_a_cost_along_a_line(option):
    with pytest.raises(gw.GridError, match="16 neighbours") as error:
        gw.Maze(np.ones((3, 3)), 16, **option)
    assert [error.value.parameter] == list(option)
