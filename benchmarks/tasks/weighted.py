"""Shortest paths and distance fields with cell costs, slopes, one-way moves and turn costs."""

__lazy_modules__ = ["benchmarks.peers"]

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np

from benchmarks.inputs import datasets, synthetic
from benchmarks.inputs.synthetic import format_shape, make_noise_mask
from benchmarks.model import COST_RATIO, Case, Snippet, TimedTask
from benchmarks.peers import graphs
from benchmarks.peers import paths as peers
from benchmarks.tasks.paths import PATH_LENGTHS
from benchmarks.verification import UNREACHED, is_close, is_same_field

# The peers count a diagonal move as one step, and let it pass between two walls.
PEER_MOVE_OPTIONS = "metric='steps', corners='squeeze'"
ELEVATION_SPACING = 10
AISLE_PERIOD = 12


def make_path_case(name, costs, pairs, connectivity):
    """Every query includes the construction of its maze."""
    query = f"gw.shortest_path(passable, *pair, cost=costs, connectivity={connectivity}, {PEER_MOVE_OPTIONS})"
    return Case(
        name=f"{name}, {connectivity} neighbours",
        variables={"passable": np.isfinite(costs), "costs": costs, "pairs": pairs},
        snippet=Snippet(f"[{query} for pair in pairs]", answer=PATH_LENGTHS),
        make_references=lambda: peers.make_weighted_path_calls(costs, pairs, connectivity),
        verify=lambda lengths, paths: is_close(lengths, [costs[*path[1:].T].sum(dtype=float) for path in paths]),
    )


def iter_path_cases(iter_costs):
    for name, costs in iter_costs():
        pairs = synthetic.sample_pairs(np.isfinite(costs), 4)
        for connectivity in (2 * costs.ndim, 3**costs.ndim - 1):
            yield make_path_case(name, costs, pairs, connectivity)


def iter_short_path_cases():
    for shape in ((1024, 1024), (2048, 2048)):
        costs = datasets.make_terrain_costs(shape)
        pairs = synthetic.sample_nearby_pairs(np.isfinite(costs), 4, max_offset=30)
        for connectivity in (4, 8):
            yield make_path_case(f"smooth terrain {format_shape(costs)}", costs, pairs, connectivity)


def make_field_case(name, costs, *, has_diagonals):
    passable = np.isfinite(costs)
    [source] = synthetic.sample_points(passable, 1)
    options = ", connectivity=8, corners='squeeze'" if has_diagonals else ""

    def make_references():
        make_calls = peers.make_weighted_diagonal_field_calls if has_diagonals else peers.make_weighted_field_calls
        return make_calls(costs, source)

    return Case(
        name=name,
        variables={"passable": passable, "costs": costs},
        snippet=Snippet(f"gw.distance(passable, {source}, cost=costs{options})"),
        make_references=make_references,
        verify=is_same_field,
    )


def iter_field_cases(*, has_diagonals):
    for name, costs in chain(datasets.iter_float_costs(), datasets.iter_integer_costs()):
        if costs.ndim == 2 or not has_diagonals:
            yield make_field_case(name, costs, has_diagonals=has_diagonals)


@dataclass(frozen=True, kw_only=True)
class GraphProblem:
    """A maze that the peers can solve only as an explicit graph."""

    name: str
    variables: dict[str, object]
    maze_expression: str
    make_solvers: Callable[[], dict]  # see `benchmarks.peers.graphs`
    endpoints: tuple[tuple[int, int], tuple[int, int]]


def select_endpoints(shape):
    """Return two distant cells on the diagonal, at crossings of the aisles."""
    return tuple(
        tuple(AISLE_PERIOD * int(side * fraction / AISLE_PERIOD) for side in shape) for fraction in (0.15, 0.8)
    )


def make_slope_problem(shape, *, effort):
    height = synthetic.make_elevation(shape)
    return GraphProblem(
        name=f"elevation {format_shape(height)}, {'hiking time' if effort else 'surface distance'}",
        variables={"height": height},
        maze_expression=f"gw.Maze(height=height, connectivity=8, spacing={ELEVATION_SPACING}, effort={effort!r})",
        make_solvers=lambda: graphs.make_slope_solvers(height, ELEVATION_SPACING, effort),
        endpoints=select_endpoints(height.shape),
    )


def make_climb_problem(shape):
    height = np.floor(synthetic.make_elevation(shape) / 3)
    return GraphProblem(
        name=f"elevation {format_shape(height)}, `max_climb`",
        variables={"height": height},
        maze_expression="gw.Maze(height=height, max_climb=1, metric='steps')",
        make_solvers=lambda: graphs.make_climb_solvers(height, max_climb=1),
        endpoints=select_endpoints(height.shape),
    )


def make_aisle_problem(shape):
    """Return a warehouse with one-way aisles between its shelves."""
    rows, columns = np.indices(synthetic.limit_shape(shape), sparse=True)
    lane_indices = columns % AISLE_PERIOD
    passable = (rows % 3 == 0) | (lane_indices < 2)
    lanes = {(0, 1): rows % 6 != 3, (0, -1): rows % 6 != 0, (1, 0): lane_indices != 0, (-1, 0): lane_indices != 1}
    allowed = {move: passable & mask for move, mask in lanes.items()}
    return GraphProblem(
        name=f"one-way aisles {format_shape(passable)}",
        variables={"passable": passable, "allowed": allowed},
        maze_expression="gw.Maze(passable, allowed=allowed)",
        make_solvers=lambda: graphs.make_step_solvers(passable, lambda: allowed),
        endpoints=select_endpoints(passable.shape),
    )


def make_turn_problem(name, passable, *, turn_cost):
    return GraphProblem(
        name=f"{name}, turn cost {turn_cost}",
        variables={"passable": passable},
        maze_expression=f"gw.Maze(passable, turn_cost={turn_cost})",
        make_solvers=lambda: graphs.make_turn_solvers(passable, turn_cost),
        endpoints=synthetic.sample_pairs(passable, 1)[0],
    )


def iter_graph_cases(problem, *, times_construction=False, includes_path=True):
    """Yield a field case and, if `includes_path`, a path case."""
    start, goal = problem.endpoints

    @cache
    def get_solvers():
        solvers = problem.make_solvers()
        if times_construction:
            return solvers
        prebuilt_solvers = {name: (cache(build_graph), search) for name, (build_graph, search) in solvers.items()}
        for get_graph, _ in prebuilt_solvers.values():
            get_graph()
        return prebuilt_solvers

    def run_solver(get_graph, search, target):
        return search(get_graph(), start, target)

    def make_references(target):
        return {name: partial(run_solver, *solver, target) for name, solver in get_solvers().items()}

    if times_construction:
        setup, maze = "", problem.maze_expression
    else:
        setup, maze = f"maze = {problem.maze_expression}", "maze"
    yield Case(
        name=f"{problem.name}, field",
        variables=problem.variables,
        snippet=Snippet(f"{maze}.distance({start})", setup=setup),
        make_references=partial(make_references, None),
        verify=is_same_field,
    )
    if includes_path:
        yield Case(
            name=f"{problem.name}, path",
            variables=problem.variables,
            snippet=Snippet(f"{maze}.shortest_path({start}, {goal})", setup=setup, answer="result.length"),
            make_references=partial(make_references, goal),
            verify=is_close,
        )


def iter_move_rule_cases(*, times_construction):
    iter_cases = partial(iter_graph_cases, times_construction=times_construction)
    yield from iter_cases(make_slope_problem((720, 730), effort="hiking"))
    yield from iter_cases(make_slope_problem((1400, 1410), effort=None), includes_path=False)
    yield from iter_cases(make_climb_problem((1001, 1013)))
    yield from iter_cases(make_aisle_problem((720, 730)))
    yield from iter_cases(make_aisle_problem((2200, 2300) if times_construction else (3100, 3200)), includes_path=False)


def iter_turn_cases():
    yield from iter_graph_cases(make_turn_problem(*datasets.get_city_map(), turn_cost=2.5))
    yield from iter_graph_cases(make_turn_problem(*make_noise_mask((720, 730), 0.75, 1), turn_cost=1000))
    yield from iter_graph_cases(make_turn_problem(*make_noise_mask((1400, 1410), 0.7, 16), turn_cost=0.3))


def is_optimal_flow(costs, moves, field):
    """Test whether exactly the reachable cells have a move, and each move descends the peer's distance field."""
    has_move = moves.any(axis=-1)
    successors = np.argwhere(has_move) + moves[has_move]
    is_descent = field[*successors.T] + costs[has_move] == field[has_move]
    return np.array_equal(has_move, (field > 0) & (field < UNREACHED)) and is_descent.all()


def make_flow_case(name, costs, *, connectivity):
    """Boolean `costs` are a passable mask."""
    [goal] = synthetic.sample_points(costs > 0, 1)
    argument = "costs" if costs.dtype == bool else "cost=costs"
    setup = f"maze = gw.Maze({argument}, connectivity={connectivity}, {PEER_MOVE_OPTIONS})"
    return Case(
        name=f"{name}, {connectivity} neighbours",
        variables={"costs": costs},
        snippet=Snippet(f"maze.flow({goal})", setup=setup),
        make_references=lambda: peers.make_flow_calls(costs, goal, connectivity),
        verify=partial(is_optimal_flow, costs),
    )


def iter_flow_cases():
    yield make_flow_case(*datasets.get_city_map(), connectivity=4)
    yield make_flow_case(*datasets.get_city_map(), connectivity=8)
    yield make_flow_case(*make_noise_mask((720, 730), 0.7, 1), connectivity=4)
    yield make_flow_case(*make_noise_mask((3100, 3200), 0.75, 16), connectivity=4)
    yield make_flow_case(*make_noise_mask((1501, 1499), 0.75, 16), connectivity=8)
    yield make_flow_case(*datasets.make_integer_costs((1001, 1013), 9, 16), connectivity=4)


def make_query_against_field_case(name, costs, query, goals, connectivity):
    setup = f"maze = gw.Maze(np.ones(costs.shape, bool), {connectivity}, cost=costs)"
    return Case(
        name=f"{name}, {connectivity} neighbours",
        variables={"costs": costs, "goals": goals},
        snippet=Snippet(query, setup=setup),
        make_references=lambda: {"one field": Snippet("maze.distance((0, 0))", setup=setup, answer="result[*goals.T]")},
        verify=is_close,
    )


def iter_near_uniform_cases():
    """Far from the peak, costs differ only in their last digits, so A* may re-expand cells many times."""
    shape = synthetic.limit_shape((1000, 1000))
    rows, columns = np.indices(shape) / shape[0] - 0.5
    costs, goal = 1 + 10 * np.exp(-100 * (rows**2 + columns**2)), np.subtract(shape, 1)
    query = "maze.shortest_path((0, 0), goals).length"
    for connectivity in (4, 8):
        yield make_query_against_field_case("a Gaussian peak", costs, query, goal, connectivity)


def iter_many_goal_cases():
    costs = 1 + 9 * synthetic.make_value_noise((1000, 1000), 16)
    goals = np.array(synthetic.sample_points(costs > 0, 300))
    for connectivity in (4, 8):
        yield make_query_against_field_case("smooth costs", costs, "maze.lengths((0, 0), goals)", goals, connectivity)


TASKS = [
    TimedTask("cost-path", "one-off path, float costs", partial(iter_path_cases, datasets.iter_float_costs)),
    TimedTask(
        "cost-path-integer", "one-off path, integer costs", partial(iter_path_cases, datasets.iter_integer_costs)
    ),
    TimedTask("cost-path-short", "short one-off path, costs on a large grid", iter_short_path_cases),
    TimedTask("cost-field", "`distance(cost=)`, face neighbours", partial(iter_field_cases, has_diagonals=False)),
    TimedTask("cost-field-8", "`distance(cost=)`, 8 neighbours", partial(iter_field_cases, has_diagonals=True)),
    TimedTask(
        "cost-near-uniform",
        "time of a path over nearly uniform costs",
        iter_near_uniform_cases,
        metric=COST_RATIO,
        has_peers=False,
    ),
    TimedTask(
        "cost-goals",
        "time of `lengths` from one start to 300 goals",
        iter_many_goal_cases,
        metric=COST_RATIO,
        has_peers=False,
    ),
    TimedTask(
        "rules", "`height` and `allowed`, graph prebuilt", partial(iter_move_rule_cases, times_construction=False)
    ),
    TimedTask(
        "rules-construction",
        "`height` and `allowed`, construction included",
        partial(iter_move_rule_cases, times_construction=True),
    ),
    TimedTask("turns", "`turn_cost`, graph prebuilt", iter_turn_cases),
    TimedTask("flow", "`flow` against a distance field", iter_flow_cases),
]
