"""The unit of the options benchmark, and the variables that its snippets use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.inputs import datasets, synthetic
from benchmarks.model import Snippet

DEFAULT_MAX_RATIO = 3
REGION_SHAPE, PATH_SHAPE = (1024, 1024), (512, 512)
REPLANNING_SHAPE = (2000, 2000)


@dataclass(frozen=True, kw_only=True)
class Variant:
    """A call, and the baseline call that its time is divided by. A ratio above `max_ratio` is an outlier."""

    name: str
    snippet: Snippet
    baseline: Snippet
    max_ratio: float = DEFAULT_MAX_RATIO


def make_region_variables():
    mask = synthetic.make_noise_mask(REGION_SHAPE, 0.4, 8)[1]
    labels, _ = ndimage.label(mask)
    return {
        "mask": mask,
        "labels": labels,
        "shifted_labels": np.roll(labels, 3, axis=1),
        "seeds": synthetic.make_sparse_seeds(REGION_SHAPE, 100)[1],
        "classes": synthetic.make_class_map(REGION_SHAPE, 5, 8, "u1")[1],
        "many_classes": synthetic.make_disc_labels(REGION_SHAPE, 16, 16)[1],
        "intensity": synthetic.make_value_noise(REGION_SHAPE, 16),
        "seed_point": synthetic.sample_points(mask, 1)[0],
    }


def make_path_variables():
    passable = synthetic.make_city_map(PATH_SHAPE)[1]
    _, city = datasets.get_city_map()
    # These points stay passable and connected when `radius` inflates the walls.
    points = synthetic.sample_points(ndimage.distance_transform_edt(passable) > 3, 16)
    terrain = datasets.make_terrain_costs(city.shape)
    return {
        "passable": passable,
        "points": points,
        "pairs": list(zip(points[:8], points[8:], strict=True)),
        "costs": datasets.make_terrain_costs(PATH_SHAPE),
        "elevation": synthetic.make_elevation(PATH_SHAPE) / 10,
        "lanes": synthetic.make_noise_mask(PATH_SHAPE, 0.9, 2)[1],
        "city": city,
        "large_city": synthetic.make_city_map(REPLANNING_SHAPE)[1],
        "city_points": synthetic.sample_points(city, 20),
        "city_pairs": synthetic.sample_pairs(city, datasets.limit_query_count(10)),
        "city_margins": synthetic.make_margin_costs(city),
        "terrain": terrain,
        "terrain_elevation": synthetic.make_elevation(city.shape),
        "terrain_pairs": synthetic.sample_pairs(np.isfinite(terrain), datasets.limit_query_count(20)),
    }


def make_variables(directory):
    """Return the snippets' variables. Files are written to `directory`."""
    return make_region_variables() | make_path_variables() | {"directory": Path(directory)}
