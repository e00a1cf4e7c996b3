"""A Pillow image is treated as `read` treats its file."""

import numpy as np
import pytest
from PIL import Image

import gridwave as gw
from gridwave.api.conversion import convert_input


@pytest.fixture(params=["RGBA", "RGB", "L", "1"])
def image_and_grid(request, tmp_path):
    pixels = np.zeros((5, 9), np.uint8)
    pixels[1:4, 1:3] = pixels[1:3, 5:8] = 255
    image = Image.fromarray(pixels).convert(request.param)
    image.save(tmp_path / "image.png")
    return image, gw.read(tmp_path / "image.png")


@pytest.mark.parametrize(
    "function",
    [
        gw.count,
        gw.clearance,
        gw.fill_holes,
        gw.draw,
        lambda grid: gw.label(grid)[0],
        lambda grid: gw.split(grid)[0],
        lambda grid: gw.keep(grid, largest=1),
        lambda grid: gw.measure(grid)["cells"],
        lambda grid: gw.flood(grid, (1, 1)),
        lambda grid: gw.distance(grid, (1, 1)),
        lambda grid: gw.Maze(grid).open_cells,
        lambda grid: gw.Foreground(grid).get_mask(),
    ],
)
def test_an_image_gives_the_result_of_its_file(image_and_grid, function):
    image, grid = image_and_grid
    np.testing.assert_array_equal(function(image), function(grid), strict=True)


def test_other_values_are_unchanged():
    for value in (np.eye(2), [[1, 0]], None):
        assert convert_input(value) is value


def test_grid_accepts_nested_lists():
    assert gw.Grid([[1, 0]]).cells().tolist() == [[True, False]]
