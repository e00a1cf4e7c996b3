"""Peers for paths and distance fields. Each `make_*_calls` converts its input before any call is timed."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dijkstra3d
import nano_astar
import numpy as np
import pyastar2d
import tcod.path
from bioimage_cpp.distance import dijkstra_distance_field

from benchmarks.settings import CORE_COUNT


def as_unit_costs(passable):
    return np.where(passable, np.float32(1), np.float32(np.inf))


def compute_dijkstra3d_field(costs, source, connectivity):
    """dijkstra3d requires Fortran order, so it receives the transpose, which needs no copy."""
    return dijkstra3d.distance_field(costs.T, source[::-1], connectivity=connectivity).T


def find_dijkstra3d_path(costs, start, goal, **options):
    return dijkstra3d.dijkstra(costs.T, start[::-1], goal[::-1], **options)[:, ::-1]


def compute_bioimage_field(passable, source, **options):
    return dijkstra_distance_field(passable, np.array(source), number_of_threads=CORE_COUNT, **options)


def compute_tcod_field(costs, source, *, diagonal_cost):
    """A `diagonal_cost` of 0 disables diagonal moves."""
    field = tcod.path.maxarray(costs.shape)
    field[source] = 0
    return tcod.path.dijkstra2d(field, costs, 1, diagonal_cost, out=field)


def find_paths(find_path, pairs):
    return [find_path(start, goal) for start, goal in pairs]


def map_in_threads(function, items):
    with ThreadPoolExecutor(CORE_COUNT) as pool:
        return list(pool.map(function, items))


def make_field_calls(passable, source):
    calls = {
        "bioimage-cpp": partial(compute_bioimage_field, passable, source, connectivity=1),
        "dijkstra3d": partial(compute_dijkstra3d_field, as_unit_costs(passable), source, 2 * passable.ndim),
    }
    if passable.ndim == 2:
        calls["tcod"] = partial(compute_tcod_field, passable.astype(np.int8), source, diagonal_cost=0)
    return calls


def make_diagonal_field_calls(passable, source):
    return {"bioimage-cpp": partial(compute_bioimage_field, passable, source)}


def make_field_batch_calls(passable, sources):
    bioimage_call = partial(dijkstra_distance_field, passable, connectivity=1)
    dijkstra3d_call = partial(compute_dijkstra3d_field, as_unit_costs(passable), connectivity=4)
    return {
        "bioimage-cpp": partial(map_in_threads, bioimage_call, np.array(sources)),
        "dijkstra3d": partial(map_in_threads, dijkstra3d_call, sources),
    }


def make_path_calls(passable, pairs):
    """Each call returns the cells of 4-connected paths."""
    walls = (~passable).view(np.uint8)

    def find_nano_astar_path(start, goal):
        return nano_astar.astar(walls, start, goal, heuristic="manhattan", diagonal=False)[0]

    return {
        "nano-astar": partial(find_paths, find_nano_astar_path, pairs),
        "pyastar2d": partial(find_paths, partial(pyastar2d.astar_path, as_unit_costs(passable)), pairs),
    }


def make_diagonal_path_calls(passable, pairs):
    """The call returns the cells and the length of each 8-connected path."""
    return {"nano-astar": partial(find_paths, partial(nano_astar.astar, (~passable).view(np.uint8)), pairs)}


def make_path_batch_calls(passable, pairs):
    """No peer returns lengths without the cells of the paths."""
    walls = (~passable).view(np.uint8)
    return {"nano-astar": partial(map_in_threads, lambda pair: nano_astar.astar(walls, *pair), pairs)}


def make_weighted_path_calls(costs, pairs, connectivity):
    find_path = partial(find_dijkstra3d_path, costs, connectivity=connectivity)
    searches = {}
    if costs.dtype.kind != "f":  # with float costs, the bidirectional search often returns a suboptimal path
        searches["dijkstra3d"] = partial(find_path, bidirectional=True)
    if costs.ndim == 3:
        searches["dijkstra3d A*"] = partial(find_path, compass=True)
    else:
        searches["pyastar2d"] = partial(
            pyastar2d.astar_path, costs.astype(np.float32), allow_diagonal=connectivity == 8
        )
    return {name: partial(find_paths, search, pairs) for name, search in searches.items()}


def make_weighted_bioimage_call(costs, source, **options):
    passable = np.isfinite(costs)
    finite_costs = np.where(passable, costs, 1).astype(np.float64)
    return partial(compute_bioimage_field, passable, source, costs=finite_costs, **options)


def make_weighted_field_calls(costs, source):
    return {
        "bioimage-cpp": make_weighted_bioimage_call(costs, source, connectivity=1, cost_mode="node"),
        "dijkstra3d": partial(compute_dijkstra3d_field, costs, source, 2 * costs.ndim),
    }


def make_weighted_diagonal_field_calls(costs, source):
    return {"bioimage-cpp": make_weighted_bioimage_call(costs, source, cost_mode="node_times_physical")}


def make_flow_calls(costs, goal, connectivity):
    """tcod computes only the distance field, not the direction of each cell."""
    diagonal_cost = 1 if connectivity == 8 else 0
    return {"tcod": partial(compute_tcod_field, costs.astype(np.int8), goal, diagonal_cost=diagonal_cost)}
