"""`--threshold local` finds objects of either polarity under uneven illumination."""

import numpy as np
import pytest
from scipy import ndimage

import gridwave as gw

SIZE = 200
RAMP = np.linspace(0, 1, SIZE)
CENTRES = [(30, 25), (40, 160), (100, 95), (150, 30), (165, 170), (90, 192), (170, 100)]
ILLUMINATIONS = {
    "even": lambda image: image,
    "gain": lambda image: image * (0.3 + 0.7 * RAMP),
    "offset": lambda image: 0.5 * image + 120 * RAMP,
    "vignette": lambda image: image * (1 - 1.2 * ((RAMP - 0.5) ** 2 + (RAMP[:, None] - 0.5) ** 2)),
}


def draw_nuclei(radius):
    rows, columns = np.indices((SIZE, SIZE))
    return np.any([np.hypot(rows - row, columns - column) <= radius for row, column in CENTRES], axis=0)


def apply_local_threshold(image, **options):
    np.save("image.npy", image)
    return gw.read("image.npy").cells(threshold="local", **options)


def compute_iou(mask, expected):
    return np.count_nonzero(mask & expected) / np.count_nonzero(mask | expected)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("illumination", ILLUMINATIONS)
@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 200), (np.float32, 1 / 255)])
@pytest.mark.parametrize(("radius", "noise"), [(15, 0), (15, 5), (4, 3)])
@pytest.mark.parametrize("background", [8, 40])
def test_bright_nuclei_on_a_dark_background(illumination, dtype, scale, radius, noise, background):
    expected = draw_nuclei(radius)
    image = ILLUMINATIONS[illumination](background + 180 * ndimage.gaussian_filter(expected.astype(float), 0.7))
    image += np.random.default_rng(0).normal(0, noise, image.shape)
    mask = apply_local_threshold((image.clip(0, 255) * scale).astype(dtype))
    assert compute_iou(mask, expected) > 0.9


@pytest.mark.parametrize("background", [0, -50])
def test_background_at_or_below_zero(background):
    expected = draw_nuclei(15)
    np.testing.assert_array_equal(apply_local_threshold(background + 100.0 * expected), expected)


def test_missing_cells_are_in_neither_class():
    expected = draw_nuclei(15)
    is_missing = np.random.default_rng(0).random(expected.shape) < 0.05
    is_missing[:70, 60:130] = True
    image = np.where(is_missing, np.nan, ILLUMINATIONS["offset"](20.0 + 180 * expected))
    np.testing.assert_array_equal(apply_local_threshold(image), expected & ~is_missing)
    np.testing.assert_array_equal(apply_local_threshold(image, of="dark"), ~expected & ~is_missing)


def test_a_thin_volume():
    expected = np.stack([draw_nuclei(15)] * 3)
    np.testing.assert_array_equal(apply_local_threshold(ILLUMINATIONS["gain"](20.0 + 180 * expected)), expected)


@pytest.mark.parametrize("illumination", ["even", "gain", "vignette"])
def test_dark_objects_on_a_light_background(illumination):
    expected = draw_nuclei(10)
    image = ILLUMINATIONS[illumination](220.0 - 180 * expected) + np.random.default_rng(0).normal(0, 2, expected.shape)
    assert compute_iou(apply_local_threshold(image.astype(np.uint8), of="dark"), expected) > 0.95
