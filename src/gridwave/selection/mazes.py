"""Resolve the passable mask and the endpoints of a maze."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked
from gridwave.core.raster import Raster
from gridwave.core.validation import Point, format_point
from gridwave.selection.axis_mapping import Cells
from gridwave.selection.cell_selection import (
    CellSelection,
    Endpoints,
    PointNotation,
    convert_coordinates,
    list_specifiers,
    resolve_cell_selection,
    simplify_mask,
    to_array_index,
    to_points,
)
from gridwave.selection.symbols import (
    SymbolClasses,
    classify_symbols,
    create_unknown_symbols_error,
    find_symbols,
    join_symbols,
    match_symbols,
    parse_wall_symbols,
)
lazy from gridwave.paths import compute_distance_field, create_planner, find_path_between_sets
lazy from gridwave.selection.cell_values import (
    MAX_LISTED_VALUES,
    format_value,
    format_values,
    get_comparable_values,
    match_values,
    parse_polarity,
    parse_values,
)
lazy from gridwave.selection.illumination import has_uneven_illumination
lazy from gridwave.selection.maze_image.margin import restrict_to_outline
lazy from gridwave.selection.maze_image.markers import apply_markers
lazy from gridwave.selection.maze_image.outline import Outline, find_outline
lazy from gridwave.selection.openings import find_border_openings, infer_endpoints
lazy from gridwave.selection.thresholds import resolve_threshold
lazy from gridwave.selection.value_statistics import count_binary_values, count_values

# Lengths within this relative difference are equal: paths of one length can sum their moves in different orders.
LENGTH_TOLERANCE = 1e-9
_WALL_ADVICE = 'Select the walls with `wall=VALUES`, or pass `wall="none"`.'


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MazeOptions:
    """The options that determine a maze's passable cells and endpoints."""

    wall: object = None
    threshold: float | str | None = None
    notation: PointNotation = field(default_factory=PointNotation)
    outside: bool | None = None  # whether a path may bypass a maze through its image's margin; None if unspecified
    is_terrain: bool = False  # the values are costs or heights, so no walls are inferred
    keeps_margin: bool = False  # set with a radius, for which a closed margin would act as a wall
    passable_symbols: str = ""  # symbols that are passable and never markers
    link_symbols: str = ""  # symbols at the ends of links, which are passable as those of endpoints are


class MazeLayout(NamedTuple):
    open_cells: Array
    start: CellSelection | None
    goal: CellSelection | None


class ResolvedMaze(NamedTuple):
    """A passable mask with its endpoints."""

    passable_mask: Array
    start: CellSelection | None
    goal: CellSelection | None
    unrestricted_mask: Array  # the passable mask before an image's margin is closed
    openings: Sequence[Array] | None = None  # None unless the endpoints were inferred from openings
    note: str | None = None
    # The passable mask within the outline, if that restriction is undecided. See `validate_outline_independence`.
    restricted_mask: Array | None = None

    def map_masks(self, transform: Callable[[Array], Array]) -> ResolvedMaze:
        """Apply `transform` to each mask. Masks that are the same object remain so."""
        passable_mask = transform(self.passable_mask)
        is_unrestricted = self.unrestricted_mask is self.passable_mask
        return self._replace(
            passable_mask=passable_mask,
            unrestricted_mask=passable_mask if is_unrestricted else transform(self.unrestricted_mask),
            restricted_mask=None if self.restricted_mask is None else transform(self.restricted_mask),
        )


def resolve_maze(
    raster: Raster,
    options: MazeOptions,
    start: object,
    goal: object,
    *,
    needs_goal: bool = True,
    is_field: bool = False,
) -> ResolvedMaze:
    """Resolve the passable mask and the endpoints.

    An endpoint comes from its argument, the file's coordinate line, a marker or an opening, in that order, or is None.
    `is_field` means that the query has a result for every cell, as a distance field does.
    """
    start_specifiers, goal_specifiers = list_specifiers(start), list_specifiers(goal)
    specifiers = start_specifiers + goal_specifiers
    start_cells = resolve_cell_selection(raster, start_specifiers, "`start`", options.notation)
    goal_cells = resolve_cell_selection(raster, goal_specifiers, "`goal`", options.notation)
    explicit_endpoints = _list_endpoints((start_cells, goal_cells))
    symbol_classes = _classify_maze_symbols(raster, options, specifiers)
    if start_cells is None:
        start_cells = _find_stored_endpoint(raster, "start", symbol_classes, options.notation)
        if not needs_goal:
            goal_cells = None
    if goal_cells is None and needs_goal:
        goal_cells = _find_stored_endpoint(raster, "goal", symbol_classes, options.notation)
    endpoints: Endpoints = start_cells, goal_cells
    passable_mask, note = _compute_passable_mask(raster, options, symbol_classes, _list_endpoints(endpoints))

    outline = None
    if _is_maze_image(raster, options):
        passable_mask, endpoints = apply_markers(raster, passable_mask, options.wall, endpoints, specifiers)
        if not needs_goal:
            endpoints = endpoints[0], None
        if not (options.outside and explicit_endpoints):
            outline = find_outline(passable_mask)
    openings = None
    if not _list_endpoints(endpoints) and (symbol_classes is None or symbol_classes.has_uniform_passable_cells):
        openings = find_border_openings(passable_mask) if outline is None else outline.openings
        endpoints = infer_endpoints(openings, passable_mask.shape, needs_goal=needs_goal)

    unrestricted = ResolvedMaze(
        passable_mask, *endpoints, unrestricted_mask=passable_mask, openings=openings, note=note
    )
    if outline is None or outline.interior_mask is None or options.outside:
        return unrestricted
    return _apply_outline(unrestricted, outline, options, explicit_endpoints, is_field=is_field)


def resolve_passable_mask(
    raster: Raster, options: MazeOptions, endpoints: Sequence[CellSelection]
) -> tuple[Array, str | None]:
    """Return the mask for paths between any cells, and a note if the walls were inferred.

    On a Moving AI map, the first of `endpoints` selects land or water.
    """
    symbol_classes = _classify_maze_symbols(raster, options, [])
    passable_mask, note = _compute_passable_mask(raster, options, symbol_classes, endpoints)
    if _is_maze_image(raster, options):
        passable_mask, _ = apply_markers(raster, passable_mask, options.wall, endpoints=(None, None), specifiers=[])
        outline = find_outline(passable_mask) if options.outside is False else None
        if outline is not None and outline.interior_mask is not None:
            passable_mask = restrict_to_outline(passable_mask, outline, [], keeps_margin=True)
    return passable_mask, note


def validate_outline_independence(
    resolved: ResolvedMaze, compute_distances: Callable[[Array], Array | float] | None = None
) -> None:
    """Raise if it is undecided whether the outline applies, and the result depends on it.

    `compute_distances` maps a passable mask to the query's length or distance field. The default is the query
    between the endpoints of `resolved`, with the default moves.
    """
    if resolved.restricted_mask is None:
        return
    if compute_distances is None:
        compute_distances = partial(_compute_default_distances, resolved.start, resolved.goal)
    unrestricted = compute_distances(resolved.passable_mask)
    try:
        is_same = np.allclose(unrestricted, compute_distances(resolved.restricted_mask), rtol=LENGTH_TOLERANCE, atol=0)
    except GridError:  # with a radius, the restriction can block the start
        is_same = False
    if not is_same:
        raise GridError(
            "the result depends on whether paths may go around the outside of the maze in this image. "
            "Pass `outside=True` to allow that, or `outside=False` to keep them within its outline.",
            parameter="outside",
        )


def validate_case_consistency(rasters: Sequence[Raster], options: MazeOptions) -> None:
    """Raise if the coordinate lines of a file's cases imply different passable values."""
    if options.wall is not None or options.threshold is not None or options.is_terrain:
        return
    first_case_by_value: dict[float, int] = {}
    for case_number, raster in enumerate(rasters, 1):
        if is_numeric_maze(raster):
            with suppress(GridError):  # reported with its case number when the case is solved
                first_case_by_value.setdefault(_infer_passable_value(raster, options.notation), case_number)
    if len(first_case_by_value) > 1:
        conflict = " and on ".join(f"{value:g} in case {number}" for value, number in first_case_by_value.items())
        raise GridError(
            f"the cases disagree on which value is passable: the endpoints are on {conflict}. {_WALL_ADVICE}",
            parameter="wall",
        )


def is_numeric_maze(raster: Raster) -> bool:
    """Return whether the raster holds numbers that no format rule divides into walls and passable cells."""
    return raster.kind in ("numbers", "array") and raster.values.dtype.kind != "b"


def get_illumination_hint(raster: Raster, options: MazeOptions) -> str:
    """Return the sentence to append to a "no path" message if a local threshold may help, or else ""."""
    if not _is_maze_image(raster, options) or options.threshold == "local":
        return ""
    if not has_uneven_illumination(np.asarray(raster.display.get_luminance(raster.values))):
        return ""
    return ' The illumination is uneven: try `threshold="local"`.'


def _is_maze_image(raster: Raster, options: MazeOptions) -> bool:
    """Return whether the raster is a 2D image that is neither a map with its own rules nor a terrain."""
    is_image = raster.kind in ("picture", "mask") and len(raster.shape) == 2
    return is_image and raster.map_metadata.passable_mask is None and not options.is_terrain


def _list_endpoints(endpoints: Endpoints) -> list[CellSelection]:
    return [endpoint for endpoint in endpoints if endpoint is not None]


def _find_stored_endpoint(
    raster: Raster, parameter: str, symbol_classes: SymbolClasses | None, notation: PointNotation
) -> CellSelection | None:
    """Return the "start" or "goal" from the coordinate line or from its marker. If both exist, they must agree."""
    markers = ""
    if symbol_classes is not None:
        markers = symbol_classes.start_marker if parameter == "start" else symbol_classes.goal_markers
    marked_cells = simplify_mask(match_symbols(raster.values, markers)) if markers else None
    stored_endpoints = raster.map_metadata.endpoints
    if stored_endpoints is None:
        if len(markers) > 1:
            raise GridError(
                f'the goal is marked as both {markers[0]} and {markers[1]}. Choose one, as in `goal="{markers[0]}"`.',
                parameter="goal",
            )
        return marked_cells

    stored_point = stored_endpoints[0] if parameter == "start" else stored_endpoints[1]
    point = _convert_stored_point(raster, stored_point, parameter, notation)
    if marked_cells is None:
        return point
    marked_points = to_points(marked_cells).tolist()
    if list(point) in marked_points:
        return point
    if [coordinate - 1 for coordinate in stored_point] in marked_points:
        remedy = "If it counts from 1, pass `one_based=True`."
    else:
        remedy = "Correct one of them, or pass `start` and `goal`."
    raise GridError(
        f"the {parameter} is marked at {notation.format_point(raster, marked_points[0])}, but the coordinate line "
        f"says {format_point(stored_point)}, counting from {notation.one_based:d}. {remedy}",
        parameter=parameter,
    )


def _convert_stored_point(raster: Raster, point: Point, parameter: str, notation: PointNotation) -> CellSelection:
    """Validate a point of the coordinate line, and make it zero-based."""
    return convert_coordinates(point, raster.shape, f"the coordinate line's {parameter}", one_based=notation.one_based)


def _classify_maze_symbols(raster: Raster, options: MazeOptions, specifiers: list[Cells]) -> SymbolClasses | None:
    """Classify the symbols of a text maze, given its endpoints' `specifiers`. Return None for other rasters."""
    if raster.kind != "symbols" or raster.map_metadata.passable_mask is not None:
        return None
    return classify_symbols(
        find_symbols(raster.values) - set(options.passable_symbols),
        parse_wall_symbols(options.wall),
        endpoint_symbols=join_symbols(specifiers) + options.link_symbols,
        is_terrain=options.is_terrain,
    )


def _compute_passable_mask(
    raster: Raster, options: MazeOptions, symbol_classes: SymbolClasses | None, endpoints: Sequence[CellSelection]
) -> tuple[Array, str | None]:
    """Apply `threshold`, `wall` or the format's rule. Also return a note if the passable value was inferred."""
    wall, threshold = options.wall, options.threshold
    if symbol_classes is not None and threshold is None:
        if symbol_classes.unknown:
            raise create_unknown_symbols_error(symbol_classes.unknown, "may be wall or passable")
        return match_symbols(raster.values, symbol_classes.passable + options.passable_symbols), None

    values = to_array(raster.values)
    wall_polarity = None if wall is None else parse_polarity(raster, wall)
    if threshold is not None and wall is not None and wall_polarity is None:
        raise GridError(f"with `threshold`, `wall` must be 'dark' or 'light', not {wall!r}.", parameter="wall")
    if threshold is not None or wall_polarity is not None:
        return _threshold_passable_cells(raster, threshold, wall_polarity), None
    if (isinstance(wall, str) and wall == "none") or (wall is None and options.is_terrain):
        return _compute_valid_mask(values), None
    if wall is not None:
        comparable_values = to_array(get_comparable_values(raster, wall))
        wall_mask = np.asarray(match_values(comparable_values, parse_values(raster, wall, "wall")))
        return _compute_valid_mask(comparable_values) & ~wall_mask, None
    if raster.map_metadata.passable_mask is not None:
        water_mask = raster.map_metadata.water_mask
        if water_mask is not None and endpoints and water_mask[to_array_index(endpoints[0])].all():
            return water_mask, None  # a path that starts on water stays on water
        return raster.map_metadata.passable_mask, None
    if is_numeric_maze(raster):
        passable_value = _infer_passable_value(raster, options.notation)
        note = f"taking {format_value(raster, passable_value)} as passable: the coordinate line's endpoints are on it"
        return fill_masked(values == passable_value), note
    if raster.kind in ("picture", "mask"):
        return _threshold_passable_cells(raster, threshold=None, wall_polarity=None), None
    return fill_masked(values), None


def _compute_valid_mask(values: Array) -> Array:
    """Return the mask of the cells that are neither masked nor NaN."""
    valid_mask: Array = fill_masked(values == values)
    return valid_mask


def _threshold_passable_cells(raster: Raster, threshold: float | str | None, wall_polarity: str | None) -> Array:
    passable_polarity = "dark" if wall_polarity == "light" else "light"
    return to_array(resolve_threshold(raster, threshold, passable_polarity).compute_mask())


def _infer_passable_value(raster: Raster, notation: PointNotation) -> float:
    """Return the value at both endpoints of the coordinate line, in a maze of at most two values."""
    values = to_array(raster.values)
    value_counts = count_binary_values(values)
    if value_counts is None:
        cause = "has more than two values"
    elif raster.map_metadata.endpoints is None:
        cause = "may encode its walls as either value"
    else:
        start, goal = raster.map_metadata.endpoints
        start_value: float = values[_convert_stored_point(raster, start, "start", notation)].item()
        goal_value = values[_convert_stored_point(raster, goal, "goal", notation)].item()
        if start_value == goal_value and start_value in value_counts:
            return start_value
        cause = "has its endpoints on different values"
    listing = format_values(raster, count_values(values, max_distinct_count=MAX_LISTED_VALUES))
    raise GridError(f"the maze {cause} ({listing}). {_WALL_ADVICE}", parameter="wall")


def _apply_outline(
    unrestricted: ResolvedMaze,
    outline: Outline,
    options: MazeOptions,
    explicit_endpoints: list[CellSelection],
    *,
    is_field: bool,
) -> ResolvedMaze:
    """Restrict the passable mask to the outline or, if it is undecided whether that applies, set `restricted_mask`."""
    passable_mask = unrestricted.unrestricted_mask
    endpoints = _list_endpoints((unrestricted.start, unrestricted.goal))
    if options.outside is None:
        if not endpoints:
            return unrestricted
        # In a field, every cell of the margin is the other endpoint of a path.
        is_interior_query = not is_field and len(endpoints) == 2 and outline.contains_all(explicit_endpoints)
        if explicit_endpoints and not is_interior_query:
            restricted = restrict_to_outline(passable_mask, outline, endpoints, keeps_margin=True)
            return unrestricted._replace(restricted_mask=None if restricted is passable_mask else restricted)
    restricted = restrict_to_outline(passable_mask, outline, endpoints, keeps_margin=options.keeps_margin)
    return unrestricted._replace(passable_mask=restricted)


def _compute_default_distances(
    start: CellSelection | None, goal: CellSelection | None, passable_mask: Array
) -> Array | float:
    """Return the length of the shortest path or, with only one endpoint, the distance field."""
    source = goal if start is None else start
    assert source is not None
    source_indices = _find_passable_indices(passable_mask, source)
    if not len(source_indices):
        return np.inf
    planner = create_planner(passable_mask)
    if start is None or goal is None:
        return compute_distance_field(planner, source_indices)
    path = find_path_between_sets(planner, source_indices, _find_passable_indices(passable_mask, goal))
    return np.inf if path is None else path[1]


def _find_passable_indices(passable_mask: Array, selection: CellSelection) -> Array:
    """Return the flat indices of the passable cells of `selection`."""
    is_selected = np.zeros(passable_mask.shape, bool)
    is_selected[to_array_index(selection)] = True
    return np.flatnonzero(is_selected & passable_mask)
