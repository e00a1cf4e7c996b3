"""Pixel-level tests of images, animations and terminal output."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

import gridwave as gw
from gridwave.rendering import colours


def count_pixels(image, colour):
    return int((np.asarray(image.convert("RGB")) == colour).all(axis=2).sum())


def test_regions_have_distinct_colours_after_downsampling():
    for size in (9, 5000):
        grid = np.zeros((size, 9), bool)
        grid[1, 1] = grid[4, 4] = grid[7, 7] = True
        image = gw.draw(grid, labels=gw.label(grid)[0])
        assert all(count_pixels(image, colour) for colour in colours.get_label_colours([1, 2, 3]))
    assert len(np.unique(colours.get_label_colours(np.arange(1, 90)), axis=0)) == 89


def test_labels_on_a_greyscale_image_are_translucent_and_numbered():
    luminance, labels = np.indices((200, 200))[1], np.zeros((200, 200), int)
    labels[20:80, 20:80], labels[150, 150] = 7, 12
    unlabelled, labelled = (
        np.asarray(gw.draw(luminance, labels=layer), int)[19:1019, 19:1019] for layer in (labels * 0, labels)
    )
    assert (labelled[100, 100:400] == colours.get_label_colours(7)).all()
    assert (labelled[:100] == unlabelled[:100]).all()
    assert (np.diff(labelled[120, 110:390:40, 0]) > 0).all()
    is_white = (labelled > 240).all(axis=2)
    assert is_white[230:270, 230:270].any()
    assert not is_white[700:800, 700:800].any()  # its number would not fit


def test_a_caption_keeps_its_spaces():
    footer = np.asarray(gw.draw(np.ones((500, 500)), caption="84 regions").convert("L"))[520:]
    gaps = np.sort(np.diff(np.flatnonzero((footer < 160).any(axis=0))) - 1)
    assert gaps[-1] >= max(5, 2 * gaps[-2])


@pytest.mark.parametrize("shape", [(3,), (3, 4), (4200, 300), (3, 20, 20)])
def test_a_path_and_its_endpoints_are_visible_at_any_size(shape):
    grid = np.ones(shape, bool)
    image = gw.draw(grid, path=gw.shortest_path(grid, (0,) * len(shape), np.subtract(shape, 1)))
    assert min(image.size) > 100
    for colour in (colours.PATH, colours.START, colours.GOAL):
        assert count_pixels(image.crop((0, 0, image.width, image.height - 30)), colour) > 100


def test_the_distance_colormap_darkens_monotonically():
    grid = np.ones((5, 200), bool)
    row = np.asarray(gw.draw(grid, distance=gw.distance(grid, (0, 0))).convert("L"), int)[
        17, 26:-20
    ]  # after the source
    assert (np.diff(row) <= 1).all()
    assert row[0] - row[-1] > 120


def test_the_default_slice_contains_the_regions():
    labels = np.zeros((9, 6, 6), int)
    labels[7, 2:4, 2:4] = 1
    colour = colours.get_label_colours(1)
    assert count_pixels(gw.draw(labels, labels=labels), colour)
    assert not count_pixels(gw.draw(labels, labels=labels, index=2), colour)


def test_draw_accepts_a_grid(tmp_path):
    (tmp_path / "maze.txt").write_text("S.#\n#.G\n")
    source = gw.read(tmp_path / "maze.txt")
    assert count_pixels(gw.draw(source, path=gw.shortest_path(*source.maze())), colours.PATH)


def test_layers_must_match_the_grid_shape():
    with pytest.raises(gw.GridError, match="`labels` is 2×2"):
        gw.draw(np.ones((3, 3)), labels=np.ones((2, 2), int))


def compute_coloured_fraction(frame):
    pixels = np.asarray(frame.convert("RGB"), int)
    return (np.ptp(pixels, axis=2) > 40).mean()


@pytest.mark.parametrize(
    ("command", "stdin", "step_count"), [("path", "S....\n####.\nG....\n", 11), ("count", "1 1 1 0 1\n0 0 0 0 1\n", 5)]
)
def test_each_frame_advances_the_search_by_one_step(run, command, stdin, step_count):
    run(f"{command} --picture search.gif", stdin)
    with Image.open("search.gif") as gif:
        fractions = [compute_coloured_fraction(frame) for frame in ImageSequence.Iterator(gif)]
    assert (np.diff(fractions[: step_count + 1]) > 0).all()


def test_redirected_output_has_colour_only_if_forced(run, monkeypatch):
    assert "\x1b" not in run("count --show", "1 0 1").stdout
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in run("count --show", "1 0 1").stdout


def test_a_wide_maze_is_downsampled_to_the_terminal_width(run):
    lines = run("path --show", "S" + "." * 998 + "G").stdout.splitlines()
    assert lines == ["S" + "o" * 332 + "G", "(each character is 3×3 cells)", "999"]
