"""The field of view, against tcod's symmetric shadowcasting."""

__lazy_modules__ = ["tcod.constants", "tcod.map"]

import numpy as np
import tcod.constants
import tcod.map

from benchmarks.inputs import synthetic
from benchmarks.model import Case, Snippet, TimedTask

SIDES = (80, 256, 1024)
WALL_DENSITIES = (0, 0.01, 0.1, 0.3)
OBSERVER_COUNT = 20
TORCH_RADIUS = 10


def iter_passable_masks():
    for side in SIDES:
        noise = synthetic.make_value_noise((side, side), 1)
        for density in WALL_DENSITIES:
            yield f"{synthetic.format_shape(noise)}, {density:.0%} walls", noise >= density
        yield synthetic.make_city_map((side, side))


def is_subset_view(views, tcod_views):
    """tcod's walls are diamonds inscribed in the cells, so it sees every cell that gridwave does, and more."""
    return all(view.any() and not (view & ~tcod_view).any() for view, tcod_view in zip(views, tcod_views, strict=True))


def make_case(name, passable, *, radius):
    """Without a radius, both libraries omit walls. With one, both include them, and passable cells are compared."""
    observers = synthetic.sample_points(passable, OBSERVER_COUNT)
    # tcod excludes the cells at exactly its radius.
    options = f", limit={radius - 1e-3}, include_walls=True" if radius else ""

    def compute_tcod_views():
        algorithm = tcod.constants.FOV_SYMMETRIC_SHADOWCAST
        return [tcod.map.compute_fov(passable, observer, radius, radius > 0, algorithm) for observer in observers]

    return Case(
        name=f"{name}, radius {radius}" if radius else name,
        variables={"passable": passable, "observers": observers},
        snippet=Snippet(
            f"[maze.compute_field_of_view(observer{options}) for observer in observers]",
            setup="maze = gw.Maze(passable)",
            answer="np.array(result) & passable",
        ),
        make_references=lambda: {"tcod": compute_tcod_views},
        verify=lambda views, tcod_views: is_subset_view(views, np.array(tcod_views)),
    )


def iter_cases():
    for name, passable in iter_passable_masks():
        for radius in (0, TORCH_RADIUS):
            yield make_case(name, passable, radius=radius)


TASKS = [TimedTask("field-of-view", "`compute_field_of_view`, maze prebuilt", iter_cases)]
