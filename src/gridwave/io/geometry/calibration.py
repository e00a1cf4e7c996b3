"""Builds a metric from the steps or the affine in a file's header."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gridwave.core.metric import Metric
from gridwave.core.units import get_conversion_factor, parse_unit

_STEP_DIGITS = 12  # rounding to this precision removes the error of a unit conversion


class AxisStep(NamedTuple):
    """The step along one axis, as a file stores it. A `length` of 0 or NaN is unknown."""

    length: float
    unit: str | None


def build_metric(shape: Sequence[int], steps: Mapping[int, AxisStep], unit: str | None = None) -> Metric | None:
    """Return an orthogonal metric, or None if no step is known. An axis that is not in `steps` is unitless.

    Lengths are converted to `unit`, which defaults to the first unit in `steps`. A step without a unit is unknown if
    another step has one.
    """
    known_steps = {axis: step for axis, step in steps.items() if 0 < abs(step.length) < math.inf}
    if not known_steps:
        return None
    if unit is None:
        unit = next(filter(None, (parse_unit(step.unit) for step in known_steps.values())), None)
    lengths = dict.fromkeys(sorted(steps), math.nan)
    for axis, step in known_steps.items():
        if unit is None or parse_unit(step.unit) is not None:
            lengths[axis] = round_step(abs(step.length) * get_conversion_factor(step.unit, unit))
    metric = Metric.from_spacing([shape[axis] for axis in lengths], list(lengths.values()), unit)
    return insert_unitless_axes(metric, shape, list(lengths))


def round_step(length: float) -> float:
    """Round `length` to the precision that a header's decimal numbers justify."""
    return float(f"{length:.{_STEP_DIGITS}g}")


def has_default_steps(steps: Mapping[int, AxisStep]) -> bool:
    """Return whether no step has a unit or a length other than 1, which is how writers store an absent calibration."""
    return all(
        parse_unit(step.unit) is None and (step.length == 1 or math.isnan(step.length)) for step in steps.values()
    )


def insert_unitless_axes(metric: Metric, shape: Sequence[int], metric_axes: Sequence[int]) -> Metric:
    """Extend `metric`, which describes `metric_axes` of `shape` in ascending order, to all axes of `shape`."""
    for axis, length in enumerate(shape):
        if axis not in metric_axes:
            metric = metric.insert_axis(axis, length)
    return metric
