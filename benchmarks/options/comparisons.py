"""Calls with a baseline and a maximum ratio of their own: each must cost no more than the work that it implies."""

from benchmarks.model import Snippet
from benchmarks.options.variant import Variant

FIND_CITY_PATHS = "[maze.shortest_path(*pair) for pair in city_pairs]"
CITY_FIELD = "maze.distance(city_points[0])"


def make_city_snippet(expression, *arguments):
    return Snippet(expression, setup=f"maze = gw.Maze(city, {', '.join(arguments)})")


def iter_path_variants():
    for argument in ("corners='squeeze'", "corners='graze'", "metric='steps'", "spacing=(1, 2.5)"):
        yield Variant(
            name=f"8-neighbour path with {argument} / default",
            snippet=make_city_snippet(FIND_CITY_PATHS, "8", argument),
            baseline=make_city_snippet(FIND_CITY_PATHS, "8"),
            max_ratio=3,
        )
    for connectivity in ("4", "8"):
        for goal_count in (2, 3):
            goals = f"city_points[-{goal_count}:]"
            any_goal = f"[maze.shortest_path(start, {goals}) for start in city_points[:5]]"
            each_goal = f"[maze.shortest_path(start, goal) for start in city_points[:5] for goal in {goals}]"
            yield Variant(
                name=f"path to any of {goal_count} goals, {connectivity} neighbours / separate queries",
                snippet=make_city_snippet(any_goal, connectivity),
                baseline=make_city_snippet(each_goal, connectivity),
                max_ratio=2,
            )
        pairwise = "[maze.shortest_path(a, b) for index, a in enumerate(city_points) for b in city_points[:index]]"
        yield Variant(
            name=f"distance_matrix of 20 points, {connectivity} neighbours / 190 pairwise queries",
            snippet=make_city_snippet("maze.distance_matrix(city_points)", connectivity),
            baseline=make_city_snippet(pairwise, connectivity),
            max_ratio=1,
        )


def iter_field_variants():
    seeds_setup = "seeds = np.zeros(city.shape, np.int32); seeds[*np.transpose(city_points)] = range(1, 21)"
    for connectivity in ("4", "8"):
        yield Variant(
            name=f"nearest, {connectivity} neighbours / one field",
            snippet=make_city_snippet("maze.nearest(city_points)", connectivity),
            baseline=make_city_snippet("maze.distance(city_points)", connectivity),
            max_ratio=2.5,
        )
        yield Variant(
            name=f"grow(within=), {connectivity} neighbours / one field",
            snippet=Snippet(f"gw.grow(seeds, within=city, connectivity={connectivity})", setup=seeds_setup),
            baseline=Snippet(f"gw.distance(city, city_points, connectivity={connectivity})"),
            max_ratio=2.5,
        )
        for argument in ("wrap=True", "spacing=(1, 2.5)"):
            yield Variant(
                name=f"field with {argument}, {connectivity} neighbours / default",
                snippet=make_city_snippet(CITY_FIELD, connectivity, argument),
                baseline=make_city_snippet(CITY_FIELD, connectivity),
                max_ratio=2,
            )


def iter_weighted_variants():
    for name, arguments, pairs in (
        ("wall margins", "city, cost=city_margins", "city_pairs"),
        ("terrain costs", "cost=terrain", "terrain_pairs"),
        ("heights", "height=terrain_elevation, spacing=10, effort='hiking'", "terrain_pairs"),
    ):
        queries = f"[maze.shortest_path(*pair) for pair in {pairs}]"
        setup = f"maze = gw.Maze({arguments}, connectivity=8)"
        yield Variant(
            name=f"prepared paths over {name} / unprepared",
            snippet=Snippet(queries, setup=f"{setup}.prepare()"),
            baseline=Snippet(queries, setup=setup),
            max_ratio=0.25,
        )
    short_path = "gw.shortest_path(None, (100, 100), (110, 120), connectivity=8, {})"
    yield Variant(
        name="short one-off path with height / with cost",
        snippet=Snippet(short_path.format("height=terrain_elevation, spacing=10")),
        baseline=Snippet(short_path.format("cost=terrain")),
    )


def iter_dynamic_variants():
    # Each call toggles a small obstacle between the endpoints.
    setup = (
        "import itertools\n"
        "cells = large_city.copy(); cells[100:140, 100:140] = True; obstacle = [(120, 120), (120, 121)]\n"
        "states = itertools.cycle([False, True]); maze = gw.Maze(cells, 8, radius=3)"
    )
    short_path = "shortest_path((110, 110), (130, 130))"
    yield Variant(
        name="update_cells and a short path, with radius / rebuilding",
        snippet=Snippet(f"(maze.update_cells(obstacle, is_open=next(states)), maze.{short_path})", setup=setup),
        baseline=Snippet(f"gw.Maze(cells, 8, radius=3).{short_path}", setup=setup),
        max_ratio=1 / 50,
    )
    field = "maze.distance(terrain_pairs[0][0])"
    yield Variant(
        name="weighted field with 16 neighbours / 8",
        snippet=Snippet(field, setup="maze = gw.Maze(cost=terrain, connectivity=16)"),
        baseline=Snippet(field, setup="maze = gw.Maze(cost=terrain, connectivity=8)"),
        max_ratio=2.5,
    )


def iter_region_variants():
    for name, mask in (("blobs", "mask"), ("sparse points", "seeds == 0")):
        yield Variant(
            name=f"clearance with wrap, {name} / unwrapped",
            snippet=Snippet("gw.clearance(mask, wrap=True)", setup=f"mask = {mask}"),
            baseline=Snippet("gw.clearance(mask)", setup=f"mask = {mask}"),
            max_ratio=1.5,
        )
    four_tiles = (
        "classes = np.tile(many_classes, (2, 2)) + np.kron([[0, 1], [2, 3]], many_classes.max() * (many_classes > 0))"
    )
    yield Variant(
        name="split(by_value=True), 4 times the cells and classes / 1 time",
        snippet=Snippet("gw.split(classes, by_value=True)", setup=f"{four_tiles}\nclasses = np.int32(classes)"),
        baseline=Snippet("gw.split(many_classes, by_value=True)"),
        max_ratio=5,  # linear, with an allowance for cache misses
    )
    for name, call in (
        ("a mask", "gw.measure(mask, intensity=intensity)"),
        ("labels", "gw.measure(many_classes, labelled=True, intensity=intensity)"),
    ):
        yield Variant(
            name=f"measure of {name}, Fortran-order intensity / C order",
            snippet=Snippet(call, setup="intensity = np.asfortranarray(intensity)"),
            baseline=Snippet(call),
            max_ratio=1.5,
        )


def iter_variants():
    yield from iter_path_variants()
    yield from iter_field_variants()
    yield from iter_weighted_variants()
    yield from iter_dynamic_variants()
    yield from iter_region_variants()
