"""The named inputs that several tasks share. Each iterator yields seeded inputs, and real ones where present."""

import numpy as np

from benchmarks.inputs import real
from benchmarks.inputs.synthetic import (
    format_shape,
    make_city_map,
    make_class_map,
    make_margin_costs,
    make_noise_mask,
    make_perfect_maze,
    make_value_noise,
    sample_pairs,
)
from benchmarks.settings import settings


def iter_masks_2d():
    yield make_noise_mask((1001, 1013), 0.5, 1)
    yield make_noise_mask((1001, 1013), 0.3, 16)
    yield make_noise_mask((2047, 1531), 0.05, 1)
    yield make_noise_mask((2047, 1531), 0.9, 2)
    yield make_noise_mask((3001, 2999), 0.1, 8)
    yield make_noise_mask((3001, 2999), 0.6, 32)
    yield from real.iter_scans()
    yield from real.iter_maze_images("perfect2k.png")


def iter_bone_masks():
    for name, values in real.iter_arrays("ct.nii.gz"):
        yield f"{name} above 200, Fortran order", values > 200


def iter_masks_3d():
    yield make_noise_mask((151, 149, 153), 0.3, 1)
    yield make_noise_mask((201, 199, 203), 0.05, 8)
    yield make_noise_mask((151, 149, 153), 0.85, 2)
    yield from iter_bone_masks()
    for name, phases in real.iter_arrays("electrode.tiff"):
        yield f"{name}, one phase", phases == phases.max()
    for name, labels in real.iter_arrays("connectomics_crop.npz"):
        yield f"{name}, odd labels, Fortran order", labels % 2 == 1


def iter_masks():
    yield from iter_masks_2d()
    yield from iter_masks_3d()


def iter_nuclei_masks():
    for name, labels in real.iter_tiled("dsb2018_nuclei_mask.tif", (4, 4)):
        yield name, labels > 0


def iter_blobs_2d():
    """Yield sparse and dense masks of 1 to 30 million cells, whose regions are large enough for shape analysis."""
    yield make_noise_mask((1001, 1013), 0.45, 6)
    yield make_noise_mask((3001, 2999), 0.1, 8)
    yield make_noise_mask((3001, 2999), 0.6, 32)
    yield make_noise_mask((5471, 5483), 0.3, 24)
    yield from iter_nuclei_masks()


def iter_blobs():
    yield from iter_blobs_2d()
    yield make_noise_mask((201, 199, 203), 0.05, 8)
    yield make_noise_mask((151, 149, 153), 0.5, 12)
    yield from iter_bone_masks()


def iter_nuclei_labels():
    """Yield a 4×4 mosaic of the nuclei image, with distinct labels in each tile."""
    for name, labels in real.iter_arrays("dsb2018_nuclei_mask.tif"):
        label_offsets = labels.max() * np.arange(16, dtype=np.uint32).reshape(4, 4)
        yield f"the labels of 16 copies of {name}", np.tile(labels, (4, 4)) + np.kron(label_offsets, labels > 0)


def iter_class_maps_2d():
    yield make_class_map((1001, 1013), 4, 2, "u1")
    yield make_class_map((3001, 2999), 6, 32, "i4")
    yield from real.iter_tiled("augusta_nlcd.npy", (2, 2))
    yield from real.iter_tiled("dsb2018_nuclei_mask.tif", (4, 4))


def iter_class_maps():
    yield from iter_class_maps_2d()
    yield make_class_map((151, 149, 153), 5, 1, "u2")
    yield make_class_map((151, 149, 153), 6, 12, "u8")
    yield from real.iter_arrays("ct_organs.nii.gz", "electrode.tiff", "connectomics_crop.npz")


def get_phase_volume():
    """Return the name and values of a three-phase volume of 256³ cells: the real one if it is present."""
    for named_volume in real.iter_arrays("electrode.tiff"):
        return named_volume
    return make_class_map((256, 256, 256), 3, 16, "u1")


def get_city_map():
    """Return the name and passable mask of a city map of 1024² cells: the real one if it is present."""
    for named_map in real.iter_movingai_maps("Berlin_0_1024"):
        return named_map
    return make_city_map((1024, 1024))


def limit_query_count(query_count):
    max_count = settings.profile.max_query_count
    return query_count if max_count is None else min(query_count, max_count)


def iter_structured_scenarios(pair_count):
    """Yield the name, passable mask and endpoint pairs of game maps, cities and mazes."""
    pair_count = limit_query_count(pair_count)
    for name, passable in (make_city_map((512, 512)), make_perfect_maze((511, 511))):
        yield name, passable, sample_pairs(passable, pair_count)
    yield from real.iter_movingai_scenarios(pair_count)


def iter_scenarios(pair_count):
    """Yield the structured scenarios, and random maps with more obstacles than Moving AI's."""
    yield from iter_structured_scenarios(pair_count)
    for density in (0.75, 0.65):
        name, passable = make_noise_mask((512, 512), density, 1)
        yield name, passable, sample_pairs(passable, limit_query_count(pair_count))


def iter_passable_masks():
    yield make_noise_mask((1501, 1499), 0.7, 1)
    yield make_noise_mask((1501, 1499), 0.75, 16)
    yield from real.iter_maze_images("perfect2k.png")
    yield from real.iter_movingai_maps("Berlin_0_1024", "8room_000", "Aftershock", "random512-10-0")


def make_terrain_costs(shape):
    return 1 + 20 * make_value_noise(shape, 64) ** 2 + make_value_noise(shape, 8)


def iter_float_costs():
    """Yield about a million float32 costs of at least 1. Walls are infinite."""
    shape = 1000, 1000
    yield "float noise, 1 to 10", 1 + 9 * make_value_noise(shape, 1)
    yield "float noise, 1 to 2", 1 + make_value_noise(shape, 1, seed=1)
    yield "smooth terrain", make_terrain_costs(shape)
    for name, passable in (get_city_map(), make_noise_mask(shape, 0.8, 24)):
        yield f"wall margins of {name}", make_margin_costs(passable)


def make_integer_costs(shape, max_cost, grain):
    costs = (make_value_noise(shape, grain) * (max_cost - 0.001) + 1).astype(np.min_scalar_type(max_cost))
    return f"integer costs 1 to {max_cost}, {format_shape(costs)}, grain {grain}", costs


def iter_integer_costs():
    yield make_integer_costs((1001, 1013), 9, 1)
    yield make_integer_costs((601, 607), 1000, 16)
    yield make_integer_costs((81, 79, 83), 50, 12)
    for name, classes in real.iter_arrays("augusta_nlcd.npy"):
        yield f"{name} classes as costs", classes // 10
