"""Regression cases, accepted input types, and invalid arguments of the public region functions."""

import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

import gridwave as gw


def test_every_true_is_one_value_whatever_its_byte():
    grid = np.array([255, 255, 0, 1], np.uint8).view(bool)
    assert gw.keep(grid, largest=1, by_value=True).tolist() == [True, True, False, False]


MASK = np.array([[1, 1, 0, 1], [0, 0, 0, 1], [1, 0, 1, 1]], bool)
LABELS = [[1, 1, 0, 2], [0, 0, 0, 2], [3, 0, 2, 2]]


def test_keep_preserves_input_values():
    assert gw.keep([[255, 0, 255, 255]], min_cells=2).tolist() == [[0, 0, 255, 255]]


def test_largest_counts_within_each_value():
    assert gw.keep([[4, 4, 0, 4, 0, 4, 4, 0, 6]], largest=2, by_value=True).tolist() == [[4, 4, 0, 0, 0, 4, 4, 0, 6]]


@pytest.mark.parametrize("scale", [1, 2**40])
def test_measure_by_value(scale):
    table = pandas.DataFrame(gw.measure(np.array([[7, 7, 9, 0, 7]]) * scale, spacing=(2, 0.25), by_value=True))
    assert table["value"].tolist() == [7 * scale, 9 * scale, 7 * scale]
    assert (table["cells"].tolist(), table["size"].tolist()) == ([2, 1, 1], [1, 0.5, 0.5])


def test_nan_is_never_foreground():
    assert gw.label([[2, np.nan, np.nan, 2]], by_value=True)[0].tolist() == [[1, 0, 0, 2]]
    assert gw.count([[0.0, -0.0, np.nan]], by_value=True, background=None) == 1


def make_misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "grid",
    [
        MASK * 0.5,
        np.ma.masked_array(np.ones(MASK.shape), ~MASK),
        (MASK * 256).astype(">u2"),
        np.broadcast_to(MASK, MASK.shape),
        (MASK * np.uint8(255)).view(bool),
        MASK.tolist(),
        make_misaligned(MASK * 2.0),
        pandas.DataFrame(MASK),
    ],
)
def test_every_input_type_matches_bool_array(grid):
    assert_array_equal(gw.label(grid)[0], LABELS)
    assert_array_equal(gw.label(grid, by_value=True)[0], LABELS)
    assert_array_equal(np.asarray(gw.keep(grid, 2)) != 0, gw.keep(MASK, 2))
    assert gw.flood(grid, (0, 3)).sum() == 4
    assert gw.shortest_path(grid, (0, 3), (2, 2)).steps == 3


def test_a_memory_mapped_grid(tmp_path):
    np.save(tmp_path / "grid.npy", MASK)
    assert_array_equal(gw.label(np.load(tmp_path / "grid.npy", mmap_mode="r"))[0], LABELS)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (3, 0, 2)])
def test_empty_grids(shape):
    grid = np.zeros(shape, np.int8)
    assert gw.count(grid) == gw.label(grid)[1] == len(gw.measure(grid)[f"centroid_{len(shape) - 1}"]) == 0
    assert gw.label(grid)[0].shape == gw.keep(grid).shape == gw.fill_holes(grid).shape == shape
    assert gw.Maze(grid, cost=grid).prepare().distance([]).shape == shape


def test_many_axes():
    assert gw.count(np.indices((2,) * 12).sum(axis=0) % 2) == 2**11
    assert gw.count(MASK.reshape((1,) * 40 + MASK.shape)) == 3


def test_wrapping():
    assert gw.count([[1, 0, 1], [0, 0, 0], [1, 0, 1]], wrap=(False, True)) == 2
    table = gw.measure([1, 1, 0, 0, 0, 1], wrap=True)
    assert [table[name].tolist() for name in ("start_0", "stop_0", "centroid_0", "on_border")] == [
        [5],
        [8],
        [0],
        [False],
    ]


def test_adjacent_rings_are_filled_with_their_respective_values():
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    assert gw.fill_holes(np.hstack([3 * ring, 8 * ring]), by_value=True)[1].tolist() == [3, 3, 3, 8, 8, 8]


@pytest.mark.parametrize("value", [True, np.uint8(200), -2.5])
def test_holes_of_a_dense_mask(value):
    grid = np.full((40, 50), value)
    grid[0, 3] = grid[1, 3] = 0
    expected = grid.copy()
    grid[5:9, 5] = 0
    assert_array_equal(gw.fill_holes(grid), expected, strict=True)
    assert_array_equal(gw.fill_holes(grid.T), expected.T, strict=True)


@pytest.mark.parametrize("other", [9, np.nan, -0.0])
def test_fill_holes_preserves_a_single_outlier_value(other):
    grid = np.full((1000, 1000), 5.0)
    grid[1, 1], grid[990, 0] = 0, other
    expected = grid.copy()
    expected[1, 1] = 5
    assert gw.fill_holes(grid).tobytes() == expected.tobytes()


def test_measure_fortran_array_with_max_ndim():
    grid = np.asfortranarray(np.arange(8).reshape((2, 2, 2) + (1,) * 61))
    assert gw.measure(grid, by_value=True)["value"].tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("wrap", [False, True])
def test_every_function_accepts_max_ndim(wrap):
    grid = np.array([3, 0, 3, 0], np.uint8).reshape((1,) * 63 + (4,))
    options = {"wrap": (False,) * 63 + (wrap,)}
    assert gw.count(grid, **options) == len(gw.measure(grid, **options)["cells"]) == gw.label(grid, **options)[1] == 2
    assert gw.keep(grid, largest=1, on_border=True, **options).sum() == 3
    assert gw.fill_holes(grid, by_value=True, **options).sum() == 6
    assert gw.flood(grid, (0,) * 64, **options).sum() == 1


def test_missing_cells_are_never_filled():
    ring = np.pad([[0, np.nan]], 1, constant_values=2)
    assert_array_equal(gw.fill_holes(ring)[1], [2, 2, np.nan, 2])
    assert gw.fill_holes(np.ma.masked_invalid(ring))[1].tolist() == [2, 2, None, 2]


@pytest.mark.parametrize("slices", [1, 3])
def test_an_axis_without_neighbours_has_no_border(slices):
    slice_footprint = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0)))
    assert gw.fill_holes(
        np.tile(np.pad([[0]], 1, constant_values=1), (slices, 1, 1)), connectivity=slice_footprint
    ).all()


@pytest.mark.parametrize(("dtype", "large"), [("f2", 2**11), ("f4", 2**24), ("f8", 2**53)])
def test_a_tolerance_is_not_rounded_to_the_cells_type(dtype, large):
    for cells in np.array([[large, large + 2], [-large, -large - 2]], dtype):
        assert [gw.flood(cells, 0, tolerance).sum() for tolerance in (1.5, 2)] == [1, 2]


def test_flood_in_many_dimensions():
    grid = np.ma.masked_array([0, 0, 0, 0], [False, False, True, False]).reshape((1,) * 20 + (4,))
    assert gw.flood(grid, (0,) * 21).ravel().tolist() == [True, True, False, False]


def test_flood_tolerance():
    assert gw.flood([[10, 12, 14, 16]], (0, 0), tolerance=2).sum() == 2
    assert gw.flood(np.array([255, 1, 254], np.uint8), 1, tolerance=3).tolist() == [False, True, False]
    assert gw.flood(np.array([-128, 127, 0], np.int8), 1, tolerance=127).tolist() == [False, True, True]
    assert gw.flood([2**62, 2**62 + 1], 0).tolist() == [True, False]


def test_background_is_compared_in_the_grid_dtype():
    assert gw.count(np.array([0.1, 1, 0.1], np.float32), by_value=True, background=0.1) == 1
    assert gw.count(np.array([255, 0, 255], np.uint8), by_value=True, background=-1) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gw.count([[1, 0], [1]]), "same length"),
        (lambda: gw.count(["10", "01"]), "compare it first"),
        (lambda: gw.count([1j]), "complex"),
        (lambda: gw.count(None), "object"),
        (lambda: gw.count(1), "single value"),
        (lambda: gw.count(MASK, 6), "4 or 8"),
        (lambda: gw.count(MASK, [[1, 0, 0], [0, 1, 0], [0, 0, 0]]), "symmetric"),
        (lambda: gw.count(MASK, np.ones((5, 5))), "3×3"),
        (lambda: gw.count(np.ones((1,) * 9), 3**9 - 1), "limit"),
        (lambda: gw.count(MASK, wrap=[True]), "2 axes"),
        (lambda: gw.count(MASK, workers=0), "workers"),
        (lambda: gw.count(MASK, background="0"), "background"),
        (lambda: gw.label(np.arange(600) % 2, out=np.empty(600, np.uint8)), "too narrow"),
        (lambda: gw.label(MASK, out=np.empty((3, 4))), "integer array"),
        (lambda: gw.label(MASK, out=np.broadcast_to(0, (3, 4))), "read-only"),
        (lambda: gw.measure(MASK, spacing=(1, -1)), "spacing"),
        (lambda: gw.measure(MASK, spacing=1e308), "spacing"),
        (lambda: gw.measure(MASK, spacing=1e-170), "spacing"),
        (lambda: gw.measure(np.ones((2,) * 4), spacing=1e-99), "spacing"),
        (lambda: gw.keep(MASK, background=None), "background"),
        (lambda: gw.keep(MASK, largest=1.5), "largest"),
        (lambda: gw.keep(MASK, on_border=(True, None, False)), "on_border"),
        (lambda: gw.keep(MASK, min_size=2), "spacing"),
        (lambda: gw.keep(MASK, spanning=2), "axis"),
        (lambda: gw.keep(MASK, labelled=True, spanning=0), "labelled"),
        (lambda: gw.count(MASK, labelled=True, by_value=True), "labelled"),
        (lambda: gw.measure(MASK, intensity=np.ones((4, 3))), "4×3"),
        (lambda: gw.measure([1, 0], shape=True), "2 or 3 axes"),
        (lambda: gw.outlines(np.ones((2, 2, 2))), "2 axes"),
        (lambda: gw.clearance(MASK, dtype=int), "float32"),
        (lambda: gw.clearance(np.broadcast_to(True, (2**16, 2**16))), "limit"),
        (lambda: gw.grow(MASK, over=MASK, limit=1), "limit"),
        (lambda: gw.split(MASK, min_depth=-1), "min_depth"),
        (lambda: gw.sieve(MASK, 1.5), "min_cells"),
        (lambda: gw.keep(MASK, on_border=2), "on_border"),
        (lambda: gw.flood(MASK, (0, 0), workers=0), "workers"),
        (lambda: gw.flood(MASK, np.ones((3, 4), bool)), "argwhere"),
        (lambda: gw.fill_holes(MASK, workers=0), "workers"),
        (lambda: gw.fill_holes(MASK, background=None), "background"),
        (lambda: gw.flood(MASK, (-1, 0)), "outside"),
        (lambda: gw.flood([np.nan], 0), "missing"),
        (lambda: gw.flood(MASK, (0, 0), -1), "tolerance"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(gw.GridError, match=cause):
        call()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("value", [np.inf, -3.0, np.float32(-np.inf), np.int8(-1)])
def test_border_flood_fill_preserves_exterior_cells(value, order):
    expected = np.full((600, 600), value, order=order)
    expected[0, :3] = 0
    grid = expected.copy(order)
    grid[5:-5, 1:-1:2] = 0
    filled = gw.fill_holes(grid)
    assert (filled.dtype, filled.tobytes()) == (expected.dtype, expected.tobytes())
