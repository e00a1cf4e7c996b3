"""Which cells `clearance` and `split` measure to where some are missing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import gridwave as gw


@pytest.mark.parametrize("seed", range(5))
def test_clearance_ignores_missing_cells_beside_a_valid_background(seed):
    random = np.random.default_rng(seed)
    is_foreground, is_missing = random.random((2, 20, 30)) < [[[0.95]], [[0.3]]]
    expected = np.where(is_missing, np.nan, ndimage.distance_transform_edt(is_foreground | is_missing))
    assert_allclose(gw.clearance(np.where(is_missing, np.nan, is_foreground)), expected)
    assert_allclose(gw.clearance(np.ma.masked_array(is_foreground, is_missing)).filled(np.nan), expected)


def test_missing_cells_are_background_if_no_valid_cell_is():
    assert_array_equal(gw.clearance([1, 1, np.nan]), [2, 1, np.nan])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("by_value", [False, True])
def test_missing_cells_do_not_split_a_region(by_value, order):
    rows, columns = np.indices((41, 41))
    disc = np.array(np.hypot(rows - 20, columns - 20) < 18, float, order=order)
    disc[:19, 20] = disc[22:, 20] = np.nan
    labels, count = gw.split(disc, by_value=by_value)
    assert count == 1
    assert_array_equal(labels, disc == 1)
    assert gw.split(np.nan_to_num(disc), by_value=by_value)[1] == 2
