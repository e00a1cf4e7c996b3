"""Shortest paths and distance fields on uniform-cost grids."""

__lazy_modules__ = ["benchmarks.peers"]

from functools import partial
from itertools import starmap

import numpy as np

from benchmarks.inputs import datasets, real, synthetic
from benchmarks.model import COST_RATIO, Case, MeasuredTask, Measurement, Metric, Snippet, TimedTask
from benchmarks.peers import paths as peers
from benchmarks.timing import evaluate_snippet
from benchmarks.verification import is_close, is_same_field

FIND_PATHS = "[maze.shortest_path(*pair) for pair in pairs]"
PATH_LENGTHS = "[path.length for path in result]"


def make_search_snippet(maze_expression):
    """Return a snippet that times the queries, but not the construction of the maze."""
    return Snippet(FIND_PATHS, setup=f"maze = {maze_expression}", answer=PATH_LENGTHS)


def make_field_case(name, passable):
    [source] = synthetic.sample_points(passable, 1)
    return Case(
        name=name,
        variables={"passable": passable},
        snippet=Snippet(f"gw.distance(passable, {source}, dtype=np.int32)"),
        make_references=lambda: peers.make_field_calls(passable, source),
        verify=is_same_field,
    )


def iter_field_3d_cases():
    yield make_field_case(*synthetic.make_noise_mask((127, 129, 131), 0.7, 1))
    yield make_field_case(*synthetic.make_noise_mask((151, 149, 153), 0.6, 12))
    empty = np.ones(synthetic.limit_shape((101, 103, 105)), bool)
    yield make_field_case(f"no obstacles, {synthetic.format_shape(empty)}", empty)


def make_diagonal_field_case(name, passable):
    [source] = synthetic.sample_points(passable, 1)
    return Case(
        name=name,
        variables={"passable": passable},
        snippet=Snippet(f"gw.distance(passable, {source}, connectivity=8, corners='squeeze')"),
        make_references=lambda: peers.make_diagonal_field_calls(passable, source),
        verify=is_same_field,
    )


def make_table_case(name, passable, pairs):
    sources = [start for start, _ in pairs]
    return Case(
        name=name,
        variables={"passable": passable, "sources": sources},
        snippet=Snippet("gw.Maze(passable).distance_table(sources, np.int32)"),
        make_references=lambda: peers.make_field_batch_calls(passable, sources),
        verify=is_same_field,
    )


def make_one_off_case(name, passable, pairs):
    return Case(
        name=name,
        variables={"passable": passable, "pairs": pairs},
        snippet=Snippet("[gw.shortest_path(passable, *pair) for pair in pairs]", answer=PATH_LENGTHS),
        make_references=lambda: peers.make_path_calls(passable, pairs),
        verify=lambda lengths, paths: lengths == [len(path) - 1 for path in paths],
    )


def iter_tiny_cases():
    for side in (9, 32):
        name, passable = synthetic.make_noise_mask((side, side), 0.8, 1)
        yield make_one_off_case(f"20 paths, {name}", passable, synthetic.sample_pairs(passable, 20))
        yield make_field_case(f"`distance`, {name}", passable)


def has_same_lengths(lengths, nano_astar_results):
    return is_close(lengths, [length for _, length in nano_astar_results])


def make_diagonal_path_case(name, passable, pairs, *, maze_expression):
    return Case(
        name=name,
        variables={"passable": passable, "pairs": pairs},
        snippet=make_search_snippet(maze_expression),
        make_references=lambda: peers.make_diagonal_path_calls(passable, pairs),
        verify=has_same_lengths,
        min_repeat_count=2,
    )


def iter_diagonal_path_cases(maze_expression):
    return starmap(partial(make_diagonal_path_case, maze_expression=maze_expression), datasets.iter_scenarios(24))


def make_batch_case(name, passable, pairs):
    starts, goals = np.array(pairs).swapaxes(0, 1)
    return Case(
        name=name,
        variables={"passable": passable, "starts": starts, "goals": goals},
        snippet=Snippet("maze.lengths(starts, goals)", setup="maze = gw.Maze(passable, 8).prepare()"),
        make_references=lambda: peers.make_path_batch_calls(passable, pairs),
        verify=has_same_lengths,
        min_repeat_count=2,
    )


def iter_prepared_cases(connectivity):
    maze_expression = f"gw.Maze(passable, {connectivity})"
    for name, passable, pairs in datasets.iter_scenarios(150):
        yield Case(
            name=name,
            variables={"passable": passable, "pairs": pairs},
            snippet=make_search_snippet(f"{maze_expression}.prepare()"),
            make_references=lambda: {"unprepared": make_search_snippet(maze_expression)},
            verify=is_close,
        )


def make_preprocessing_case(name, passable, connectivity):
    [(start, goal)] = synthetic.sample_pairs(passable, 1)
    maze_expression = f"gw.Maze(passable, {connectivity})"
    return Case(
        name=f"{name}, {connectivity} neighbours",
        variables={"passable": passable, "start": start, "goal": goal},
        snippet=Snippet(f"{maze_expression}.prepare()", answer="result.shortest_path(start, goal).length"),
        make_references=lambda: {"one field": Snippet(f"{maze_expression}.distance(start)", answer="result[goal]")},
        verify=is_close,
    )


def iter_preprocessing_cases():
    for name, passable in (datasets.get_city_map(), synthetic.make_noise_mask((1024, 1024), 0.9, 1)):
        for connectivity in (4, 8):
            yield make_preprocessing_case(name, passable, connectivity)


def make_single_step_case(connectivity):
    shape = synthetic.limit_shape((3000, 3000))
    return Case(
        name=f"{shape[0]}×{shape[1]}, {connectivity} neighbours",
        variables={"pairs": [((16, 16), (16, 17))] * 200},
        snippet=make_search_snippet(f"gw.Maze(np.ones({shape}, bool), {connectivity})"),
        make_references=lambda: {"32×32": make_search_snippet(f"gw.Maze(np.ones((32, 32), bool), {connectivity})")},
        verify=is_close,
    )


def make_smoothing_case(name, passable, pairs):
    search = make_search_snippet("gw.Maze(passable, 8)")
    setup = f"{search.setup}; paths = {FIND_PATHS}"
    return Case(
        name=name,
        variables={"passable": passable, "pairs": pairs},
        snippet=Snippet("[maze.smooth(path) for path in paths]", setup=setup, answer=PATH_LENGTHS),
        make_references=lambda: {"the search": search},
        # A straight path has equal lengths, up to rounding.
        verify=lambda smoothed_lengths, lengths: np.all(np.subtract(smoothed_lengths, lengths) < 1e-9),
    )


def iter_smoothing_accuracy():
    """The visibility graph has a quadratic number of edges, so only paths of moderate length are compared."""
    snippet = Snippet(
        "[(length, compute_any_angle_length(maze, *pair, length)) for pair, length in zip(pairs, lengths)]",
        setup="from benchmarks.visibility import compute_any_angle_length\n"
        "maze = gw.Maze(passable, 8)\n"
        "lengths = [maze.smooth(maze.shortest_path(*pair)).length for pair in pairs]",
    )
    pair_count = datasets.limit_query_count(8)
    city_name, city = synthetic.make_city_map((512, 512))
    scenarios = [
        (city_name, city, synthetic.sample_nearby_pairs(city, pair_count, max_offset=120)),
        *real.iter_movingai_scenarios(pair_count, min_length=40, max_length=120),
    ]
    for name, passable, pairs in scenarios:
        _, length_pairs = evaluate_snippet(snippet, {"passable": passable, "pairs": pairs})
        smoothed_lengths, optimal_lengths = np.transpose(length_pairs)
        yield Measurement(
            case_name=name,
            value=100 * np.mean(smoothed_lengths / optimal_lengths - 1),
            gridwave_value=smoothed_lengths.mean(),
            reference_name="visibility graph",
            reference_value=optimal_lengths.mean(),
            unit="cells",
        )


TASKS = [
    TimedTask("field", "`distance`, 4 neighbours", lambda: starmap(make_field_case, datasets.iter_passable_masks())),
    TimedTask(
        "field-8", "`distance`, 8 neighbours", lambda: starmap(make_diagonal_field_case, datasets.iter_passable_masks())
    ),
    TimedTask("field-3d", "`distance`, 3D, 6 neighbours", iter_field_3d_cases),
    TimedTask("table", "`distance_table`", lambda: starmap(make_table_case, datasets.iter_structured_scenarios(8))),
    TimedTask(
        "path", "one-off `shortest_path`, 4 neighbours", lambda: starmap(make_one_off_case, datasets.iter_scenarios(20))
    ),
    TimedTask(
        "path-8", "`Maze.shortest_path`, 8 neighbours", partial(iter_diagonal_path_cases, "gw.Maze(passable, 8)")
    ),
    TimedTask(
        "path-prepared",
        "`Maze.shortest_path`, 8 neighbours, after `prepare()`",
        partial(iter_diagonal_path_cases, "gw.Maze(passable, 8).prepare()"),
    ),
    TimedTask(
        "lengths",
        "a batch of `lengths` after `prepare()`",
        lambda: starmap(make_batch_case, datasets.iter_structured_scenarios(40)),
    ),
    TimedTask("tiny-paths", "grids of 81 and 1,024 cells", iter_tiny_cases),
    TimedTask("prepare-4", "gain from `prepare()`, 4 neighbours", partial(iter_prepared_cases, 4), has_peers=False),
    TimedTask("prepare-8", "gain from `prepare()`, 8 neighbours", partial(iter_prepared_cases, 8), has_peers=False),
    TimedTask(
        "prepare-time",
        "time of `prepare()` on a million cells",
        iter_preprocessing_cases,
        metric=COST_RATIO,
        has_peers=False,
    ),
    TimedTask(
        "path-short",
        "time of a one-step path in a large maze",
        lambda: map(make_single_step_case, (4, 8)),
        metric=COST_RATIO,
        has_peers=False,
    ),
    TimedTask(
        "smooth",
        "time of `smooth`",
        lambda: starmap(make_smoothing_case, datasets.iter_structured_scenarios(60)),
        metric=COST_RATIO,
        has_peers=False,
    ),
    MeasuredTask("smooth-quality", "length of smoothed paths", iter_smoothing_accuracy, metric=Metric(name="% longer")),
]
