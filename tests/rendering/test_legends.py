"""The scale bar, the markers of sources, and the range of the colour scale."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import gridwave as gw
from gridwave.rendering import colours
from gridwave.rendering.scale_bar import create_scale_bar
from gridwave.rendering.view import View

MARGIN = 16  # pixels around a grid that is drawn 840 pixels wide


def find_pixels(image, colour):
    return (np.asarray(image) == colour).all(axis=2)


def get_grid_area(image):
    return np.asarray(image)[MARGIN : MARGIN + 840, MARGIN : MARGIN + 840]


@pytest.mark.parametrize(("shape", "expected_width"), [((10, 210), 200), ((3, 10, 210), 200), ((10, 8400), 667)])
def test_the_scale_bar_has_a_round_length(shape, expected_width):
    """The bar is 50 cells of 4 pixels, or 2,000 cells that are downsampled by 3."""
    grid = gw.Grid(np.ones(shape, bool), spacing=(9, 0.1, 0.1)[-len(shape) :], unit="µm")
    is_dark = find_pixels(gw.draw(grid), colours.FOREGROUND)
    bar_row = is_dark[is_dark.sum(axis=1).argmax()]
    assert np.argmin(bar_row[bar_row.argmax() :]) == pytest.approx(expected_width, abs=1)


@pytest.mark.parametrize(
    ("spacing", "unit", "expected"),
    [
        ((0.5, 0.5), "µm", "10 µm"),
        ((90, 90), "m", "2 km"),
        ((5, 1), "mm", "20 mm horizontally"),
        ((1, np.nan), "mm", None),
        ((2, 2), None, None),
    ],
)
def test_the_scale_bar_text(spacing, unit, expected):
    grid = gw.Grid(np.ones((4, 100)), spacing=spacing, unit=unit)
    scale_bar = create_scale_bar(grid.metric, View(grid.values, None, None, None, 0, None, (100, 100)))
    assert (None if scale_bar is None else scale_bar.text) == expected


def test_a_spacing_option_removes_the_scale_bar(run):
    tifffile.imwrite("mask.tif", np.eye(9, dtype=np.uint8), imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    run("count mask.tif --picture calibrated.png")
    run("count mask.tif --spacing 3 --picture overridden.png")
    with Image.open("calibrated.png") as calibrated, Image.open("overridden.png") as overridden:
        assert calibrated.height > overridden.height


@pytest.mark.parametrize("source_count", [1, 210])
def test_sources_are_marked(source_count):
    grid = np.ones((210, 210), bool)
    distances = gw.distance(grid, [(50, column) for column in range(100 - source_count // 2, 101) if column >= 0])
    rows, columns = np.nonzero(find_pixels(get_grid_area(gw.draw(grid, distance=distances)), colours.START))
    assert rows.mean() == pytest.approx(50.5 * 4, abs=1)
    assert columns.max() == pytest.approx(101 * 4, abs=6)


def test_a_source_is_marked_after_downsampling():
    grid = np.ones((300, 5000), bool)
    image = gw.draw(grid, distance=gw.distance(grid, (151, 2501)))
    assert find_pixels(image, colours.START)[:200].any()


def test_explicit_sources_replace_the_cells_at_distance_zero():
    grid = np.ones((210, 210), bool)
    image = gw.Drawing(grid, distance=gw.distance(grid, (0, 0)), sources=[(100, 50)]).to_image()
    assert np.argwhere(find_pixels(get_grid_area(image), colours.START)).mean(axis=0) == pytest.approx(
        (402, 202), abs=1
    )


def test_masked_distances_are_not_sources():
    distances = np.ma.masked_greater(np.indices((210, 210)).sum(axis=0), 100)
    image = gw.draw(np.ones((210, 210), bool), distance=distances)
    assert not find_pixels(get_grid_area(image), colours.START)[20:].any()


def test_outliers_do_not_compress_the_colour_scale():
    grid, distances = np.ones((210, 210), bool), np.indices((210, 210))[1] + 1.0
    expected = get_grid_area(gw.draw(grid, distance=distances))[:400].astype(int)
    distances[-2:, :50] = 1e6
    actual = get_grid_area(gw.draw(grid, distance=distances))
    assert np.abs(actual[:400] - expected).max() < 16
    assert (actual[-2, 10] == colours.DISTANCE_COLORMAP[-1]).all()
