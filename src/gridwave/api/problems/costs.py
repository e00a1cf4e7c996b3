"""Cost surfaces from a table of cell values, or from speeds."""

from collections.abc import Sequence

import numpy as np

from gridwave.core.arrays import to_array
from gridwave.core.errors import GridError
from gridwave.core.missing import get_missing_mask
from gridwave.core.raster import Raster
from gridwave.io.formats.text.value_table import parse_cost_table
from gridwave.io.reading import FilePath, prefix_errors_with_path, read_text
from gridwave.selection.cell_values import parse_polarity, parse_values
from gridwave.selection.symbols import (
    classify_symbols,
    find_symbols,
    match_symbols,
    parse_wall_symbols,
    to_numeric_raster,
)
from gridwave.selection.value_mapping import ValueTable, is_cell_value, map_cell_values, parse_value_table

# The cost, and the speed, of a cell that marks an endpoint and has no other.
MARKER_COST = 1.0


def read_cost_table(path: FilePath) -> dict[str, float]:
    """Read a CSV table that assigns a cost to each cell value.

    Parameters
    ----------
    path : str or os.PathLike
        Each row has a symbol, number or colour, and then its cost; inf is a wall. A table with more columns needs a
        header that names one `cost`. The cell values are then in the column `value`, `code`, `symbol` or `class`,
        or else in the first.

    Returns
    -------
    table : dict of str to float
        The argument for `Grid.map_values`, or for `cost_table` in `MazeRules`.

    Examples
    --------
    >>> gw.read_cost_table("puzzles/tank-costs.csv")
    {'.': 1, 'B': 2, 'W': inf}
    """
    with prefix_errors_with_path(path), open(path, "rb") as stream:
        return parse_cost_table(read_text(stream))


def list_wall_symbols(raster: Raster, table: ValueTable, wall: object) -> list[str]:
    """Return the symbols that `wall` names, and those with an infinite cost in `table`."""
    costs = parse_value_table(raster, table, "cost_table")
    return [*(parse_wall_symbols(wall) or ""), *(chr(int(code)) for code, cost in costs.items() if cost == np.inf)]


def apply_cost_table[Layer: Raster](
    raster: Layer, table: ValueTable, *, wall: object, endpoints: Sequence[object]
) -> Layer:
    """Map cell values to costs. The table may omit the values of `wall`, markers, and values among `endpoints`."""
    markers = [item for item in endpoints if isinstance(item, str) and is_cell_value(raster, item)]
    wall_values: Sequence[object] = ()
    if raster.kind == "symbols":
        wall_values = list_wall_symbols(raster, table, wall)
        classes = classify_symbols(find_symbols(raster.values), "".join(wall_values))
        markers += classes.start_marker + classes.goal_markers
    elif wall is not None and str(wall) != "none" and parse_polarity(raster, wall) is None:
        wall_values = parse_values(raster, wall, "wall")
    defaults = dict.fromkeys(markers, MARKER_COST) | dict.fromkeys(map(str, wall_values), np.inf)
    costs = map_cell_values(raster, table, "cost_table", defaults)
    if (costs < 0).any():
        raise GridError(f"`cost_table` has the negative cost {np.nanmin(costs):g}.", parameter="cost_table")
    return raster.with_raw_values(costs)


def convert_speed_to_cost[Layer: Raster](raster: Layer, wall: object) -> Layer:
    """Return the reciprocal of the speeds, which is inf where they are 0."""
    values = to_array(to_numeric_raster(raster, wall).values)
    speeds = np.where(get_missing_mask(values), np.nan, np.asarray(values, np.float64))
    if raster.kind == "symbols":
        classes = classify_symbols(find_symbols(raster.values), parse_wall_symbols(wall), is_terrain=True)
        speeds[match_symbols(raster.values, classes.start_marker + classes.goal_markers) & (speeds == 0)] = MARKER_COST
    if (speeds < 0).any():
        raise GridError(f"`speed` has the negative value {np.nanmin(speeds):g}. Use 0 for a wall.", parameter="speed")
    with np.errstate(divide="ignore", over="ignore"):
        return raster.with_raw_values(1 / np.abs(speeds))  # 1 / -0.0 would be -inf
