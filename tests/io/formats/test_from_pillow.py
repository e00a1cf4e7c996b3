"""An in-memory Pillow image gives the same raster as its file."""

import numpy as np
import pytest
from PIL import Image

import gridwave as gw
from gridwave.io.formats.image import from_pillow

RGBA = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
IMAGES = {
    **{f"{mode}.png": Image.fromarray(RGBA).convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "uint16.png": Image.fromarray(RGBA[..., 0].astype(np.uint16) * 200),
    "int32.tif": Image.fromarray(RGBA[..., 0].astype(np.int32) * 1000 - 5000),
    "float32.tif": Image.fromarray(RGBA[..., 0].astype(np.float32) / 7),
}


@pytest.mark.parametrize("name", IMAGES)
def test_pillow_image_matches_its_file(name, tmp_path):
    IMAGES[name].save(tmp_path / name)
    actual, expected = from_pillow(IMAGES[name]), gw.read(tmp_path / name)
    np.testing.assert_array_equal(actual.values, expected.values, strict=True)
    np.testing.assert_array_equal(actual.colours, expected.colours)
    assert (actual.kind, actual.source.is_one_bit) == (expected.kind, expected.source.is_one_bit)


def test_animation_is_rejected(tmp_path):
    IMAGES["L.png"].save(tmp_path / "frames.gif", append_images=[IMAGES["RGB.png"]])
    with Image.open(tmp_path / "frames.gif") as image:
        assert from_pillow(image.copy()).shape == (5, 7)
        with pytest.raises(gw.GridError, match="several frames"):
            from_pillow(image)
