"""The scale bar of a calibrated grid, and the round numbers that it shares with the colour bar."""

import math
from dataclasses import dataclass

from gridwave.core.metric import Metric
from gridwave.rendering.view import View

MAX_WIDTH_FRACTION = 0.3
MAX_SQUARE_CELL_ERROR = 0.02  # relative
METRES_PER_KILOMETRE = 1000


@dataclass(frozen=True, kw_only=True)
class ScaleBar:
    """A horizontal bar that is `cell_count` cells of the view long."""

    cell_count: float
    text: str


def create_scale_bar(metric: Metric, view: View) -> ScaleBar | None:
    """Return a bar of a round length, or None if the view's columns have no known step with a unit."""
    spacing, unit, column_axis = metric.spacing, metric.unit, view.displayed_axes[-1]
    if spacing is None or unit is None or column_axis in metric.unitless_axes or math.isnan(spacing[column_axis]):
        return None
    cell_width = spacing[column_axis] * view.block_size
    max_length = MAX_WIDTH_FRACTION * cell_width * view.luminance.shape[1]
    length = max(number for number in list_round_numbers(max_length) if number <= max_length)
    text = f"{length:,.10g} {unit}"
    if unit == "m" and length >= METRES_PER_KILOMETRE:
        text = f"{length / METRES_PER_KILOMETRE:,.10g} km"
    # Cells are drawn as squares of one size, whatever their steps are.
    if not math.isclose(spacing[view.displayed_axes[0]], spacing[column_axis], rel_tol=MAX_SQUARE_CELL_ERROR):
        text += " horizontally"
    if metric.is_geodesic:
        text += " at the centre"
    return ScaleBar(cell_count=length / cell_width, text=text)


def list_round_numbers(value: float) -> list[float]:
    """Return ascending numbers of 1, 2 or 5 times a power of ten, from below `value` to above it."""
    magnitude = 10 ** math.floor(math.log10(value))
    return [magnitude * factor for factor in (0.5, 1, 2, 5, 10)]
