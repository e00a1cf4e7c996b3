"""`measure_overlap` and `measure_contacts`."""

import math
from collections import Counter

import dask.array as da
import numpy as np
import pytest
import rasterio
import reference
from numpy.testing import assert_allclose, assert_array_equal
from skimage.graph import RAG
from skimage.metrics import contingency_table
from strategies import (
    choose,
    generate_connectivity,
    generate_grid,
    generate_shape,
    generate_spacing,
    generate_values,
    generate_wrap,
    run_with_seeds,
)

import gridwave as gw

OVERLAP_COLUMNS = ["label_a", "label_b", "cells", "size", "fraction_a", "fraction_b", "iou", "dice"]
CONTACT_COLUMNS = ["label_a", "label_b", "face_count", "size"]


def list_rows(table):
    return list(zip(*(column.tolist() for column in table.values()), strict=True))


def assert_tables_equal(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        assert_array_equal(actual[name], expected[name], strict=True)


def split_into_chunks(rng, array):
    chunks = tuple(-(-length // int(rng.integers(1, 4))) for length in array.shape)
    return da.from_array(array, chunks, asarray=False, name=False)


def get_values(grid):
    return np.asarray(grid) != 0 if grid.dtype.kind == "b" else np.asarray(grid)


def compute_reference_overlaps(labels_a, labels_b, background, cell_size):
    mask_a, mask_b = (reference.get_foreground_mask(labels, background) for labels in (labels_a, labels_b))
    values_a, values_b = get_values(labels_a), get_values(labels_b)
    counts_a, counts_b = Counter(values_a[mask_a].tolist()), Counter(values_b[mask_b].tolist())
    pairs = Counter(zip(values_a[mask_a & mask_b].tolist(), values_b[mask_a & mask_b].tolist(), strict=True))
    rows = []
    for (a, b), count in sorted(pairs.items()):
        total = counts_a[a] + counts_b[b]
        ratios = count / counts_a[a], count / counts_b[b], count / (total - count), 2 * count / total
        rows.append((a, b, count, count * cell_size, *ratios))
    return rows


def compute_reference_contacts(labels, spacing, connectivity, background, wrap):
    mask, values = reference.get_foreground_mask(labels, background), get_values(labels)
    wrap, spacing = (reference.broadcast_to_axes(option, labels.ndim) for option in (wrap, spacing or 1))
    face_counts, sizes = Counter(), Counter()
    for offset in reference.get_neighbour_offsets(connectivity, labels.ndim):
        is_face = np.count_nonzero(offset) == 1
        face_size = math.prod(step for step, delta in zip(spacing, offset, strict=True) if not delta)
        for cell in map(tuple, np.argwhere(mask).tolist()):
            neighbour = reference.apply_offset(cell, offset, labels.shape, wrap)
            if neighbour is not None and mask[neighbour] and values[cell] < values[neighbour]:
                pair = values[cell].item(), values[neighbour].item()
                face_counts[pair] += int(is_face)
                sizes[pair] += face_size if is_face else 0
    return [(*pair, face_counts[pair], sizes[pair]) for pair in sorted(face_counts)]


@run_with_seeds(200)
def test_overlap_matches_reference(rng):
    shape = generate_shape(rng, choose(rng, [30, 300, 20_000]))
    labels_a, labels_b = generate_grid(rng, shape), generate_grid(rng, shape)
    background, spacing = choose(rng, [0, 0, 1, None]), generate_spacing(rng, len(shape))
    table = gw.measure_overlap(labels_a, labels_b, background=background, spacing=spacing)
    cell_size = math.prod(reference.broadcast_to_axes(spacing or 1, len(shape)))
    assert list(table) == OVERLAP_COLUMNS
    assert table["label_b"].dtype == labels_b.dtype.newbyteorder("=")
    assert list_rows(table) == compute_reference_overlaps(labels_a, labels_b, background, cell_size)


def generate_contact_options(rng, ndim):
    return {
        "spacing": generate_spacing(rng, ndim),
        "connectivity": generate_connectivity(rng, ndim),
        "background": choose(rng, [0, 0, 1, None]),
        "wrap": generate_wrap(rng, ndim),
    }


@run_with_seeds(200)
def test_contacts_match_reference(rng):
    labels = generate_grid(rng, generate_shape(rng, choose(rng, [20, 400])))
    options = generate_contact_options(rng, labels.ndim)
    table = gw.measure_contacts(labels, **options)
    assert list(table) == CONTACT_COLUMNS
    assert list_rows(table) == compute_reference_contacts(labels, **options)


@run_with_seeds(40)
def test_results_do_not_depend_on_chunks(rng):
    shape = generate_shape(rng, 300, choose(rng, [1, 2, 2, 3]))
    labels_a, labels_b = generate_grid(rng, shape), generate_grid(rng, shape)
    options = generate_contact_options(rng, len(shape))
    chunked_a, chunked_b = split_into_chunks(rng, labels_a), split_into_chunks(rng, labels_b)
    assert_tables_equal(gw.measure_contacts(chunked_a, **options), gw.measure_contacts(labels_a, **options))
    inputs = choose(rng, [(chunked_a, chunked_b), (chunked_a, labels_b), (labels_a, chunked_b)])
    assert_tables_equal(
        gw.measure_overlap(*inputs, background=options["background"]),
        gw.measure_overlap(labels_a, labels_b, background=options["background"], workers=1),
    )


@pytest.mark.filterwarnings("ignore:`skimage.metrics.contingency_table` is deprecated")
@run_with_seeds(10)
def test_many_labels_match_scikit_image(rng):
    shape = generate_shape(rng, 9000, choose(rng, [2, 3]))
    labels_a, labels_b = generate_values(rng, shape, 300), generate_values(rng, shape, 300)
    table, expected = gw.measure_overlap(labels_a, labels_b, background=None), contingency_table(labels_a, labels_b)
    assert_array_equal([table["label_a"], table["label_b"]], expected.nonzero())
    assert_array_equal(table["cells"], expected.data)
    edges = [row[:2] for row in list_rows(gw.measure_contacts(labels_a, background=None))]
    assert edges == sorted(tuple(sorted(edge)) for edge in RAG(labels_a, connectivity=1).edges)


@pytest.mark.parametrize(
    "values", [np.array([-(2**63), -1, 2**63 - 1]), np.array([2**63, 2**64 - 2, 2**64 - 1], np.uint64)]
)
def test_extreme_labels_are_exact_and_sorted(values):
    low, middle, high = values.tolist()
    labels = np.ma.masked_array(values[[2, 0, 1, 2]], [False, False, False, True])
    assert list_rows(gw.measure_contacts(labels, background=None)) == [(low, middle, 1, 1), (low, high, 1, 1)]
    table = gw.measure_overlap(labels, labels[::-1], background=None)
    assert [row[:3] for row in list_rows(table)] == [(low, middle, 1), (middle, low, 1)]


def test_negative_zero_is_the_label_zero():
    labels = np.array([-0.0, 0.0, 1.5, -0.0])
    assert list_rows(gw.measure_contacts(labels, background=None)) == [(0, 1.5, 2, 2)]
    assert gw.measure_overlap(labels, labels, background=None)["cells"].tolist() == [3, 1]


def test_empty_grids_give_empty_columns():
    labels = np.zeros((0, 3), np.uint8)
    for table in (gw.measure_overlap(labels, labels, background=None), gw.measure_contacts(labels, wrap=True)):
        assert list_rows(table) == []
        assert table["label_a"].dtype == np.uint8


def test_overlap_rejects_another_shape():
    with pytest.raises(gw.GridError, match="`labels_b` is 3×2, but the grid is 2×3"):
        gw.measure_overlap(np.ones((2, 3)), np.ones((3, 2)))


def write_and_read_map(path, values, crs, transform):
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, values.dtype) as dataset:
        dataset.write(values, 1)
    return gw.read(path)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", rasterio.Affine(1, 0, 10, 0, -1, 70)),
        ("EPSG:3413", rasterio.Affine(1e5, 0, 1e6, 0, -1e5, 5e6)),
    ],
)
def test_sizes_follow_a_varying_metric(crs, transform, tmp_path, monkeypatch):
    monkeypatch.setattr("gridwave.regions.relations.tiles.MIN_PARALLEL_CELLS", 1)
    values = np.zeros((20, 30), np.uint8)
    values[1:-1, 1:-1] = np.random.default_rng(0).integers(0, 4, (9, 7)).repeat(2, axis=0).repeat(4, axis=1)
    grid = write_and_read_map(tmp_path / "map.tif", values, crs, transform)
    expected = gw.measure(grid, labelled=True, shape=True)
    for labels in (values, np.asfortranarray(values), da.from_array(values, 7)):
        assert_array_equal(gw.measure_overlap(labels, grid)["size"], expected["size"])
    contacts = gw.measure_contacts(grid, background=None)
    edges = np.bincount(contacts["label_a"], contacts["size"], 4) + np.bincount(contacts["label_b"], contacts["size"])
    assert_allclose(edges[1:], expected["edge"], rtol=1e-12)


def test_overlap_aligns_the_second_grid(tmp_path):
    values = np.random.default_rng(0).integers(1, 5, (8, 9), np.uint8)
    crs = "EPSG:32633"
    cropped = write_and_read_map(tmp_path / "a.tif", values[2:, 3:], crs, rasterio.Affine(10, 0, 500_030, 0, -10, 980))
    flipped = write_and_read_map(tmp_path / "b.tif", values[::-1], crs, rasterio.Affine(10, 0, 500_000, 0, 10, 920))
    table = gw.measure_overlap(cropped, flipped)
    assert table["iou"].tolist() == [1, 1, 1, 1]
    assert table["size"].sum() == 3600
    with pytest.raises(gw.GridError, match=r"`labels_b`.*does not cover"):
        gw.measure_overlap(flipped, cropped)
