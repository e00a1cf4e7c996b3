"""The pickle format of Maze: a dict of NumPy arrays and built-in types, which names no private class.

The keys are a stored format and never change. Those that release 0.1.2 did not write are optional. `open_cells` and
`cost` already have `radius` applied; `inputs`, which release 0.2.0 did not write, has them before it. Working memory
and prepared tables are rebuilt on loading.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gridwave.core.arrays import to_bool_mask
from gridwave.core.frame import Frame
from gridwave.core.neighbours import to_connectivity
from gridwave.core.path import deserialize_frame, serialize_frame
from gridwave.paths.graph import GraphInputs, GridGraph
from gridwave.paths.graph_builder import GraphOptions, build_graph, unpack_allowed_masks
from gridwave.paths.moves import get_moves
from gridwave.paths.slopes import SlopeOptions
lazy from gridwave.core.metric import Metric
lazy from gridwave.paths.links import Links

type MazeState = dict[str, Any]  # pickle's untyped state


@dataclass(frozen=True, kw_only=True, eq=False)
class MazeSnapshot:
    """Everything that a pickle preserves of a Maze."""

    graph: GridGraph
    frame: Frame | None
    radius: float
    workers: int | None
    is_prepared: bool


def serialize_maze(snapshot: MazeSnapshot) -> MazeState:
    """Return the state to pickle. It shares no array that an edit changes."""
    graph = snapshot.graph
    moves, cell_costs, edge_costs = graph.moves, graph.cell_costs, graph.edge_costs
    slope_model = efforts = None
    if edge_costs is not None and edge_costs.effort is not None:
        slope_model = asdict(edge_costs.effort)
    elif edge_costs is not None and edge_costs.values is not None:
        efforts = dict(zip(moves.offsets, edge_costs.values.T, strict=True))
    return {
        "open_cells": to_bool_mask(graph.passable_mask),
        "cost": None if cell_costs is None else cell_costs.values.copy(),
        "connectivity": len(moves.offsets) if moves.traces_lines else to_connectivity(moves.offsets, moves.ndim),
        "corners": str(moves.corners),
        "metric": str(moves.metric),
        "spacing": moves.spacing,
        "wrap": moves.wrap,
        "workers": snapshot.workers,
        "cost_at": "both" if cell_costs is not None and cell_costs.is_averaged else "entry",
        "allowed": unpack_allowed_masks(graph),
        "turn_cost": graph.turn_cost,
        "radius": snapshot.radius,
        "prepared": snapshot.is_prepared,
        "frame": serialize_frame(snapshot.frame),
        "height": None if edge_costs is None else edge_costs.heights,
        "efforts": efforts,
        "slope_model": slope_model,
        "grid_metric": None if graph.grid_metric is None else graph.grid_metric.to_state(),
        "links": None if graph.links is None else asdict(graph.links),
        "inputs": None if graph.inputs is None else asdict(graph.inputs),
    }


def deserialize_maze(state: MazeState) -> MazeSnapshot:
    """Rebuild a maze from the state that this or an earlier release pickled."""
    open_cells = state["open_cells"]
    moves = get_moves(
        open_cells.ndim, state["connectivity"], state["corners"], state["metric"], state["spacing"], state["wrap"]
    )
    slope = None
    if state.get("efforts"):
        edge_costs = np.stack([state["efforts"][offset] for offset in moves.offsets], axis=1)
        slope = SlopeOptions(heights=state["height"], precomputed_costs=edge_costs)
    elif slope_model := state.get("slope_model"):
        slope = SlopeOptions(
            heights=state["height"],
            effort="hiking" if slope_model["name"] == "hiking" else None,
            max_climb=slope_model["max_climb"],
            metres_per_unit=slope_model["metres_per_unit"],
        )
    options = GraphOptions(
        grid_metric=Metric.from_state(state["grid_metric"]) if state.get("grid_metric") else None,
        cost=state["cost"],
        averages_costs=state.get("cost_at") == "both",
        slope=slope,
        allowed_masks=state.get("allowed"),
        turn_cost=state.get("turn_cost", 0),
        links=Links(**state["links"]) if state.get("links") else None,
    )
    graph = build_graph(open_cells, moves, options, copy=True, workers=state["workers"])
    return MazeSnapshot(
        graph=replace(graph, inputs=_restore_inputs(state, graph)),
        frame=deserialize_frame(state.get("frame")),
        radius=state["radius"],
        workers=state["workers"],
        is_prepared=state["prepared"],
    )


def _restore_inputs(state: MazeState, graph: GridGraph) -> GraphInputs | None:
    """Return the editable inputs of an unpickled graph; None if the pickle lacks the walls before `radius`."""
    if stored := state.get("inputs"):
        inputs = GraphInputs(**stored)
        cost = inputs.cost
        if cost is not None and graph.cell_costs is not None:
            cost = cost.astype(graph.cell_costs.values.dtype)
        return replace(inputs, open_mask=inputs.open_mask.copy(), cost=cost)
    if state["radius"] or graph.inputs is None:
        return None
    if graph.inputs.cost is not None and graph.inputs.cost.dtype.kind == "f":
        graph.inputs.cost[~to_bool_mask(graph.passable_mask)] = np.nan  # the pickle lacks the costs of the walls
    return graph.inputs
