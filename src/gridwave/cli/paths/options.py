"""The options of the path commands, and the dataclass that holds their values."""

import re
from dataclasses import dataclass
from typing import Literal

import click

from gridwave.cli import options as shared
from gridwave.cli.options import geometry_option, selection_option
from gridwave.cli.parsing import Decorator, SizeList, combine_decorators, create_option_group

type Offset = tuple[int, ...]
type OneWayRule = tuple[str, list[Offset]]

_OFFSET_BY_LETTER = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MazeOptions:
    """The walls, endpoints and move rules of a maze."""

    grid_shape: tuple[int, ...] | None
    wall: tuple[str, ...]
    threshold: str | None
    outside: bool | None
    corners: Literal["avoid", "graze", "squeeze"] | None
    metric: Literal["euclidean", "steps"]
    cost: str | None
    cost_table: str | None
    speed: str | None
    radius: float
    start: tuple[str, ...] = ()
    goal: tuple[str, ...] = ()
    cost_at: Literal["entry", "both"] | None = None
    height: str | None = None
    effort: Literal["hiking"] | None = None
    max_climb: float | None = None
    one_way: tuple[OneWayRule, ...] = ()
    turn_cost: float = 0
    links: tuple[tuple[str, str, float], ...] = ()


def _parse_moves(text: str) -> list[Offset]:
    """Parse letters such as "UD", or one offset such as "-1,1". Return no moves if `text` is neither."""
    if re.fullmatch("(?i)[UDLR]+", text):
        return [_OFFSET_BY_LETTER[letter] for letter in text.upper()]
    if re.fullmatch(r"[-+]?\d{1,9}(,[-+]?\d{1,9})*", text):
        return [tuple(map(int, text.split(",")))]
    return []


def _parse_facing(ctx: click.Context, param: click.Parameter, text: str | None) -> Offset | None:
    if text is None:
        return None
    moves = _parse_moves(text)
    if len(moves) != 1:
        raise click.BadParameter(f"{text!r} is not U, D, L or R, nor a move in array order, such as 0,1.")
    return moves[0]


def _parse_one_way(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> tuple[OneWayRule, ...]:
    rules = []
    for text in texts:
        cells, _, moves_text = text.rpartition("=")
        moves = _parse_moves(moves_text)
        if not cells or not moves:
            raise click.BadParameter(f"{text!r} is not cells and their moves, such as '>=R', '+=UD' or '/=-1,1'.")
        rules.append((cells, moves))
    return tuple(rules)


def create_endpoint_option(flag: str, name: str, help_text: str) -> Decorator:
    return shared.point_option(flag, name, multiple=True, metavar="CELLS", help=f"{help_text} Repeatable.")


path_option = create_option_group("Path")
_move_option = create_option_group("Slopes, turns, links and one-way cells")

initial = shared.point_option(
    "--initial",
    metavar="N[,N...]|FILE",
    help="The initial distance of those cells: one number, one for each use of their option, or a grid.",
)
facing = path_option(
    "--facing",
    callback=_parse_facing,
    metavar="MOVE",
    help="With --turn-cost, the initial direction: U, D, L, R or an offset such as 0,1.",
)
turn_cost = _move_option(
    "--turn-cost", type=float, default=0, metavar="N", help="The cost of a change of direction; doubled for a reversal."
)
links = _move_option(
    "--link",
    "links",
    type=(str, str, float),
    multiple=True,
    metavar="FROM TO COST",
    help="A one-way edge, such as a portal or a ferry, between cells named as for --from. Repeatable.",
)

walls_and_geometry = combine_decorators(
    selection_option(
        "--grid-shape", type=SizeList(), metavar="ROWS,COLUMNS", help="Use a grid without walls in place of FILE."
    ),
    selection_option(
        "--wall",
        multiple=True,
        metavar="WHAT|FILE",
        help="All the wall values: symbols, numbers, colours, dark, light or none. "
        "Or a file that adds walls: a mask, GeoJSON or a list of points. Repeatable for files.",
    ),
    shared.threshold,
    selection_option(
        "--outside/--no-outside", default=None, help="Whether paths may go round the outside of a maze in an image."
    ),
    shared.neighbourhood,
    geometry_option(
        "--corners",
        type=click.Choice(["avoid", "graze", "squeeze"]),
        help="The corner-cutting rule for diagonal moves.  [default: avoid]",
    ),
    geometry_option(
        "--metric",
        type=click.Choice(["euclidean", "steps"]),
        default="euclidean",
        help="Whether a move costs its Euclidean length or 1.",
    ),
    geometry_option(
        "--cost",
        metavar="FILE",
        help="A cost surface: each cell's cost per unit of length. It may be FILE, or replace it.",
    ),
    geometry_option(
        "--cost-table",
        metavar="VALUE=COST,...|FILE",
        help="The cost of each value of --cost, or else of FILE, as in '.=1,B=2,W=inf' or in a CSV file.",
    ),
    geometry_option("--speed", metavar="FILE", help="A speed surface: the reciprocal of --cost. 0 is a wall."),
    selection_option(
        "--unknown",
        type=click.Choice(["wall", "open"]),
        default="wall",
        help="How to treat the unknown space of a ROS map.",
    ),
    shared.spacing,
    geometry_option("--radius", type=float, default=0, metavar="R", help="Inflate the walls by this radius."),
)

move_rules = combine_decorators(
    walls_and_geometry,
    geometry_option(
        "--cost-at",
        type=click.Choice(["entry", "both"]),
        help="Whether a move has the --cost of the cell that it enters, or the mean of both cells.  "
        "[default: entry; both with --connectivity 16 or 32]",
    ),
    _move_option("--height", metavar="FILE", help="An elevation model (DEM). It may be FILE, or replace it."),
    _move_option("--effort", type=click.Choice(["hiking"]), help="Minimize walking time, in seconds."),
    _move_option("--max-climb", type=float, metavar="H", help="Forbid each move that rises more than this."),
    _move_option(
        "--one-way",
        multiple=True,
        callback=_parse_one_way,
        metavar="CELLS=MOVES",
        help="The only moves that leave these cells, as in '>=R'. Such symbols are passable. Repeatable.",
    ),
)
