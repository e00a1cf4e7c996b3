"""The field of view of one observer."""

import math

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.kernels.visibility import cast_shadows
from gridwave.paths.graph import GridGraph


def compute_field_of_view(graph: GridGraph, observer_index: int, limit: float, *, include_walls: bool) -> Array:
    """Return the mask of the cells within `limit` that have a line of sight to the cell at a flat index."""
    moves = graph.moves
    if moves.ndim != 2:
        raise GridError(f"a field of view needs a 2D grid, and this one has {moves.ndim} axes.")
    if graph.edge_costs is not None:
        raise GridError(
            "a field of view is not a terrain viewshed, so it does not support `height`.", parameter="height"
        )
    if any(moves.wrap):
        raise GridError("a field of view does not support `wrap`.", parameter="wrap")
    row_spacing, column_spacing = (1.0, 1.0) if limit == math.inf else graph.get_planar_spacing()
    return cast_shadows(
        graph.passable_mask,
        observer_index,
        limit / column_spacing,
        row_spacing / column_spacing,
        moves.corners,
        include_walls,
    )
