"""Arguments that are not arrays raise an error that names the remedy."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import gridwave as gw


class GpuTensor:
    shape = (2, 2)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")


@pytest.mark.parametrize(
    ("grid", "expected_message"),
    [
        ("mask.tif", "gridwave.read"),
        (Path("mask.tif"), "gridwave.read"),
        (sparse.eye_array(2).tocsr(), "toarray"),
        (sparse.coo_matrix(np.eye(2)), "toarray"),
        (GpuTensor(), "GPU"),
    ],
)
@pytest.mark.parametrize(
    "function",
    [
        gw.count,
        gw.label,
        gw.clearance,
        gw.Maze,
        lambda grid: gw.flood(grid, (0, 0)),
        lambda grid: gw.shortest_path(grid, (0, 0), (1, 1)),
        lambda grid: gw.grow(np.eye(2), within=grid),
        lambda grid: gw.measure(np.eye(2), intensity=grid),
        lambda grid: gw.Maze(np.eye(2), cost=grid),
    ],
)
def test_error_is_specific_to_the_argument_type(function, grid, expected_message):
    with pytest.raises(gw.GridError, match=expected_message):
        function(grid)
