"""Seeded arrays. The active profile limits every shape."""

from functools import cache

import numpy as np
from scipy import ndimage

from benchmarks.settings import settings

QUANTILE_SAMPLE_STRIDE = 13


def limit_shape(shape):
    max_side = settings.profile.max_side_2d if len(shape) < 3 else settings.profile.max_side_3d
    return shape if max_side is None else tuple(min(side, max_side) for side in shape)


def format_shape(array):
    return "×".join(map(str, array.shape))


@cache
def make_value_noise(shape, grain, seed=0):
    """Return float32 values in [0, 1), linearly interpolated between random values `grain` cells apart."""
    shape = limit_shape(shape)
    rng = np.random.default_rng([seed, grain, *shape])
    if grain == 1:
        return rng.random(shape, np.float32)
    values = rng.random([side // grain + 2 for side in shape], np.float32)
    for axis, side in reversed(list(enumerate(shape))):
        indices, offsets = np.divmod(np.arange(side), grain)
        weights = np.float32(offsets / grain).reshape(-1, *[1] * (len(shape) - axis - 1))
        values = values.take(indices, axis) * (1 - weights) + values.take(indices + 1, axis) * weights
    return values


@cache
def make_noise_mask(shape, density, grain):
    """Return a name, and a mask of the lowest fraction `density` of the value noise."""
    values = make_value_noise(shape, grain)
    mask = values < np.quantile(values.ravel()[::QUANTILE_SAMPLE_STRIDE], density)
    return f"noise {format_shape(mask)}, {density:.0%} foreground, grain {grain}", mask


@cache
def make_class_map(shape, class_count, grain, dtype):
    classes = (make_value_noise(shape, grain) * (class_count - 0.001)).astype(dtype)
    return f"{class_count} classes {format_shape(classes)}, grain {grain}, {classes.dtype}", classes


def make_sparse_seeds(shape, seed_count):
    """Return a name, and an int32 label image with `seed_count` labelled cells."""
    seeds = np.zeros(limit_shape(shape), np.int32)
    seeds.flat[np.random.default_rng(0).choice(seeds.size, seed_count, replace=False)] = np.arange(1, seed_count + 1)
    return f"{seed_count:,} points in {format_shape(seeds)}", seeds


@cache
def make_disc_labels(shape, pitch, radius):
    """Return a name, and an int32 label image of discs on a jittered lattice with a period of `pitch` cells."""
    shape = limit_shape(shape)
    centres = pitch * np.indices([side // pitch for side in shape]).reshape(len(shape), -1) + pitch // 2
    centres += np.random.default_rng(0).integers(-(pitch // 8), pitch // 8 + 1, centres.shape)
    seeds = np.zeros(shape, np.int32)
    seeds[*centres] = np.arange(1, centres.shape[1] + 1)
    distances, nearest_indices = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    labels = np.where(distances <= radius, seeds[*nearest_indices], 0)
    return f"{centres.shape[1]:,} discs of radius {radius} in {format_shape(labels)}", labels


def make_text_page(shape):
    """Return a name, and a mask of glyph-sized strokes in lines, with page margins."""
    strokes = make_noise_mask(shape, 0.3, 4)[1]
    rows, columns = np.indices(strokes.shape, sparse=True)
    mask = np.zeros_like(strokes)
    text_area = tuple(slice(side // 10, -side // 10) for side in mask.shape)
    mask[text_area] = (strokes & (rows % 48 < 26) & (columns % 150 < 130))[text_area]
    return f"synthetic page {format_shape(mask)}", mask


def make_city_map(shape):
    """Return a name, and a passable mask with random rectangular obstacles."""
    passable = np.ones(limit_shape(shape), bool)
    rng = np.random.default_rng(0)
    for _ in range(passable.size // 2000):
        (row, column), (height, width) = rng.integers(passable.shape), rng.integers(8, 44, 2)
        passable[row : row + height, column : column + width] = False
    return f"synthetic city {format_shape(passable)}", passable


def make_perfect_maze(shape):
    """Return a name, and the passable mask of a binary-tree maze: each room opens upward or to the left."""
    row_count, column_count = ((side - 1) // 2 for side in limit_shape(shape))
    opens_upward = np.random.default_rng(0).random((row_count, column_count)) < 0.5
    opens_upward[0], opens_upward[:, 0] = False, True
    passable = np.zeros((2 * row_count + 1, 2 * column_count + 1), bool)
    passable[1::2, 1::2] = True
    passable[:-1:2, 1::2] = opens_upward
    passable[1::2, :-1:2] = ~opens_upward
    passable[-1, -2] = True  # the exit; the entrance is above the first room
    return f"synthetic maze {format_shape(passable)}", passable


def make_elevation(shape):
    """Return float64 elevations in metres, for cells of 10 m."""
    octaves = 400 * make_value_noise(shape, 128) + 40 * make_value_noise(shape, 16) + make_value_noise(shape, 1)
    return octaves.astype(np.float64)


def make_margin_costs(passable):
    """Return float32 costs that rise from 1 to about 9 near walls, which are infinite."""
    costs = 1 + 10 * np.exp(-ndimage.distance_transform_edt(passable) / 5)
    return np.where(passable, costs, np.inf).astype(np.float32)


def sample_points(mask, point_count):
    """Return seeded index tuples in the largest connected component of `mask`."""
    labels, _ = ndimage.label(mask)
    candidates = np.flatnonzero(labels == np.bincount(labels.ravel())[1:].argmax() + 1)
    flat_indices = np.random.default_rng(0).choice(candidates, point_count)
    return list(map(tuple, np.transpose(np.unravel_index(flat_indices, mask.shape)).tolist()))


def sample_pairs(mask, pair_count):
    points = sample_points(mask, 2 * pair_count)
    return list(zip(points[:pair_count], points[pair_count:], strict=True))


def sample_nearby_pairs(mask, pair_count, max_offset):
    """Return connected pairs of points in a central window with a side of `max_offset` cells."""
    origin = np.array(mask.shape) // 2
    window = mask[*(slice(start, start + max_offset) for start in origin)]
    return [tuple(map(tuple, pair)) for pair in (np.array(sample_pairs(window, pair_count)) + origin).tolist()]
