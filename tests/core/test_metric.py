import math
import pickle

import numpy as np
import pyproj
import pytest
from rasterio.crs import CRS

from gridwave.core.errors import GridError
from gridwave.core.metric import Metric

GEOD = pyproj.Geod(ellps="WGS84")
OFFSETS = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1)])
SHAPE = (70, 90)
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +datum=WGS84"


def make_affine(x, y, step, degrees=0):
    sine, cosine = step * math.sin(math.radians(degrees)), step * math.cos(math.radians(degrees))
    return np.array([[sine, cosine, x], [-cosine, sine, y], [0, 0, 1]])


def make_metric(crs, x, y, step, shape=SHAPE, unit="m"):
    return Metric.from_affine(shape, make_affine(x, y, step), unit, CRS.from_user_input(crs))


@pytest.mark.parametrize(
    ("crs", "affine", "expected_axes"),
    [
        pytest.param("EPSG:4326", make_affine(0, 3, 0.1), (0,), id="equator"),
        pytest.param("EPSG:4326", make_affine(0, 70, 0.01), (0,), id="70N"),
        pytest.param("EPSG:4326", make_affine(0, 89.5, 1), (0,), id="pole"),
        pytest.param("EPSG:4326", make_affine(170, 50, 0.25), (0,), id="antimeridian"),
        pytest.param("EPSG:4326", make_affine(0, 60, 0.01, 30), (0, 1), id="rotated"),
        pytest.param(ROTATED_POLE, make_affine(-10, 20, 0.4), (0, 1), id="rotated-pole"),
        pytest.param("EPSG:3857", make_affine(0, 8.4e6, 100), (0,), id="mercator"),
        pytest.param("EPSG:3857", make_affine(2e7, 8.4e6, 1000), (0,), id="mercator-antimeridian"),
        pytest.param("EPSG:4087", make_affine(0, 6.7e6, 1000), (0,), id="plate-carree"),
        pytest.param("EPSG:3413", make_affine(-2e6, 2e6, 5e4), (0, 1), id="stereographic"),
    ],
)
def test_matches_geod(crs, affine, expected_axes):
    metric = Metric.from_affine(SHAPE, affine, crs=CRS.from_user_input(crs))
    transformer = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)

    def compute_degrees(points):
        return transformer.transform(*(np.asarray(points) @ affine[:2, :2].T + affine[:2, 2]).T)

    assert (metric.unit, metric.size_axes, metric.length_axes) == ("m", expected_axes, expected_axes)
    assert metric.compute_invalid_mask() is None
    sizes, lengths = metric.compute_cell_sizes(), metric.compute_move_lengths(OFFSETS)
    assert lengths.shape == (*SHAPE[: len(expected_axes)], 8)
    lengths = np.broadcast_to(lengths.reshape(70, -1, 8), (*SHAPE, 8))
    faces = np.broadcast_to(metric.compute_face_sizes(0), (71, 90))
    corners = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)])
    outline = np.concatenate([np.linspace(corners[side], corners[side + 1], 30) for side in range(4)])
    for cell in [(0, 0), (40, 40), (23, 71), (69, 89)]:
        area = abs(GEOD.polygon_area_perimeter(*compute_degrees(outline + cell))[0])
        assert np.broadcast_to(sizes, SHAPE)[cell] == pytest.approx(area, rel=1e-3)
        assert np.linalg.det(metric.compute_jacobians([cell]))[0] == pytest.approx(area, rel=1e-3)
        assert faces[cell] == pytest.approx(GEOD.line_length(*compute_degrees(outline[:30] + cell)), rel=1e-3, abs=1e-6)
        expected = [GEOD.line_length(*compute_degrees([cell, cell + offset])) for offset in OFFSETS[:4]]
        assert lengths[cell][:4] == pytest.approx(expected, rel=1e-3)
        assert metric.compute_segment_lengths([cell], cell + OFFSETS[:4]) == pytest.approx(expected)
    for index, offset in enumerate(OFFSETS[:4]):
        reverse_lengths = np.roll(lengths[..., index + 4], -offset, (0, 1))
        np.testing.assert_array_equal(lengths[1:-1, 1:-1, index], reverse_lengths[1:-1, 1:-1])
    window = np.s_[17:50, 33:80]
    np.testing.assert_array_equal(
        np.broadcast_to(metric.compute_cell_sizes(window), (33, 47)), np.broadcast_to(sizes, SHAPE)[window]
    )


@pytest.mark.parametrize("step", [0.25, 30])
def test_global_grid_is_clipped_at_the_poles(step):
    metric = make_metric(4326, 0, 90, step, (int(180 / step) + 1, int(360 / step)))
    assert metric.compute_cell_sizes().sum() * 360 / step == pytest.approx(5.10065622e14, rel=1e-4)
    with pytest.raises(GridError, match=r"varies across the map.*`spacing`"):
        metric.get_planar_spacing()


@pytest.mark.parametrize(("crs", "x", "y", "unit"), [(32633, 5e5, 6e6, "m"), (2263, 1e6, 2e5, "US survey foot")])
def test_accurate_projection_keeps_map_units(crs, x, y, unit):
    metric = make_metric(crs, x, y, 30, unit=unit)
    assert metric.is_axis_aligned
    assert (metric.unit, metric.spacing, metric.compute_cell_sizes()) == (unit, (30, 30), 900)


def test_equal_area_projection_keeps_exact_cell_size():
    metric = make_metric(6933, 0, 6e6, 1000)
    assert (metric.compute_cell_sizes(), metric.size_axes, metric.length_axes) == (1e6, (), (0,))


def test_cells_outside_the_projection_are_invalid():
    metric = make_metric("ESRI:54009", -179.5e5, 89.5e5, 1e5, (180, 360))
    x, y = np.meshgrid(np.arange(-179.5e5, 180e5, 1e5), np.arange(89.5e5, -90e5, -1e5))
    expected = np.hypot(x / 2, y) > math.sqrt(2) * GEOD.a
    np.testing.assert_array_equal(metric.compute_invalid_mask(), expected)
    assert metric.compute_cell_sizes() == 1e10


@pytest.mark.parametrize(("crs", "x", "y", "step"), [(4326, 137, 55, 1e-8), (3857, 1.5e7, 8.4e6, 0.002)])
def test_millimetre_cells_need_no_per_cell_table(crs, x, y, step):
    assert make_metric(crs, x, y, step, (200_000, 200_000)).length_axes == (0,)


def test_planar_spacing():
    assert make_metric(3857, 0, 2.3e6, 100).get_planar_spacing() == (100, 100)
    assert make_metric(3857, 0, 8.4e6, 100).get_planar_spacing() == pytest.approx((50, 50), rel=0.01)


def test_gantry_tilt():
    affine = np.diag([0.5, 0.5, 2, 1])
    affine[1, 2] = 2 * math.tan(math.radians(25))
    metric = Metric.from_affine((4, 4, 5), affine, "mm")
    assert 80 * metric.compute_cell_sizes() == pytest.approx(40)
    assert metric.compute_move_lengths([(0, 1, 1)]) == pytest.approx([math.hypot(0.5 + affine[1, 2], 2)])
    assert metric.compute_face_sizes(0) == pytest.approx(1)
    assert metric.select_axes([0, 1]).is_axis_aligned
    with pytest.raises(GridError, match=r"not orthogonal.*`spacing`"):
        metric.get_planar_spacing()


def test_uncalibrated_and_unknown_axes():
    metric = Metric.from_spacing((2, 3), None)
    assert (metric.spacing, metric.unit, metric.compute_cell_sizes()) == (None, None, 1)
    metric = Metric.from_spacing((2, 3, 4), (math.nan, 2, 3), "µm")
    assert math.isnan(metric.compute_cell_sizes())
    assert metric.select_axes([1, 2]).convert_unit("nm").spacing == (2000, 3000)
    with pytest.raises(GridError, match=r"axis 0.*`spacing`"):
        metric.compute_move_lengths([(0, 0, 1)])


def test_time_axis_transposition_and_serialization():
    plane = make_metric(4326, 0, 60, 0.1, unit="degrees")
    metric = plane.insert_axis(0, 5).select_axes([0, 2, 1]).convert_unit("km")
    assert (metric.shape, metric.size_axes, metric.spacing[0]) == ((5, 90, 70), (2,), 1)
    np.testing.assert_allclose(metric.compute_cell_sizes(), plane.compute_cell_sizes().T[None] / 1e6)
    np.testing.assert_array_equal(metric.compute_move_lengths([(1, 0, 0)]), np.ones((70, 1)))
    assert b"gridwave" not in pickle.dumps(metric.to_state())
    assert Metric.from_state(metric.to_state()) == pickle.loads(pickle.dumps(metric)) == metric
