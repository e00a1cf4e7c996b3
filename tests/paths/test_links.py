"""The rules of `links`. test_dynamic_options.py compares random links with the reference."""

import pickle

import numpy as np
import pytest

import gridwave as gw

CORRIDOR = [[1, 1, 0, 1, 1]]
PORTAL = {((0, 1), (0, 3)): 10}


@pytest.mark.parametrize("metric", ["euclidean", "steps"])
def test_a_link_counts_one_step_and_no_distance(metric):
    path = gw.shortest_path(CORRIDOR, (0, 0), (0, 4), links=PORTAL, metric=metric)
    for candidate in (path, pickle.loads(pickle.dumps(path))):
        assert candidate.cells.tolist() == [[0, 0], [0, 1], [0, 3], [0, 4]]
        assert (candidate.length, candidate.steps, candidate.travelled, candidate.moves) == (12, 3, 2, None)


@pytest.mark.parametrize(("cost", "travelled", "moves"), [(0.5, 1, None), (3, 2, "RR")])
def test_a_link_between_neighbours_differs_from_the_move(cost, travelled, moves):
    path = gw.shortest_path([[1, 1, 1]], (0, 0), (0, 2), links={((0, 0), (0, 1)): cost})
    assert (path.steps, path.travelled, path.moves) == (2, travelled, moves)


def test_a_link_is_directed():
    maze = gw.Maze(CORRIDOR, links=PORTAL).prepare()
    assert maze.distance_matrix([(0, 0), (0, 4)]).tolist() == [[0, 12], [np.inf, 0]]
    assert maze.shortest_path((0, 4), (0, 0), closest=True).cells.tolist() == [[0, 4], [0, 3]]
    assert gw.distance(CORRIDOR, (0, 4), inward=True, links=PORTAL).tolist() == [[12, 11, np.inf, 1, 0]]


def test_a_link_clears_the_heading():
    path = gw.shortest_path(CORRIDOR, (0, 0), (0, 3), facing="R", turn_cost=100, links={((0, 1), (0, 4)): 1})
    assert path.length == 3


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({((0, 0), (0, 4)): -1}, "non-negative"),
        ({((0, 0), (0, 4)): np.nan}, "non-negative"),
        ({((0, 0), (0, 5)): 1}, "outside"),
        ({((0, 0), (0, 0)): 1}, "itself"),
        ({(0, 0, 0): 1}, "pair"),
        ([((0, 0), (0, 4))], "mapping"),
    ],
)
def test_an_invalid_link_is_an_error(links, message):
    with pytest.raises(gw.GridError, match=message) as error:
        gw.Maze(CORRIDOR, links=links)
    assert error.value.parameter == "links"


def test_flow_and_smooth_reject_links():
    maze = gw.Maze(CORRIDOR, links=PORTAL)
    with pytest.raises(gw.GridError, match="links"):
        maze.flow((0, 0))
    with pytest.raises(gw.GridError, match="links"):
        maze.smooth(maze.shortest_path((0, 0), (0, 1)))
