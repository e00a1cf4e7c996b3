"""The built-in cost models for a move on a digital elevation model."""

import cython
from cython.cimports.gridwave.kernels.paths.constants import (
    MAX_HIKING_SECONDS,
    TOBLER_DECAY_RATE,
    TOBLER_FASTEST_GRADIENT,
    TOBLER_MIN_SECONDS_PER_METRE,
)
from cython.cimports.libc.math import INFINITY, exp, fabs, sqrt


@cython.final
@cython.cclass
class EffortModel:
    """A function of a move's rise and run, which are in the same unit."""

    is_hiking: cython.bint
    is_constant: cython.bint
    max_rise: cython.double
    min_effort_per_run = cython.declare(cython.double, visibility="readonly")

    def __init__(self, name: str, *, max_rise: cython.double, metres_per_unit: cython.double) -> None:
        """`name` is "hiking" for seconds by Tobler's hiking function (1993), "surface" for 3D distance, or "steps"."""
        self.is_hiking, self.is_constant, self.max_rise = name == "hiking", name == "steps", max_rise
        self.min_effort_per_run = TOBLER_MIN_SECONDS_PER_METRE * metres_per_unit if self.is_hiking else 1

    def compute_bounds(
        self, height_range: cython.double, min_run: cython.double, max_run: cython.double
    ) -> tuple[float, float]:
        """Return a lower and an upper bound on the finite efforts of moves whose heights are within `height_range`."""
        if self.is_constant:
            return 1.0, 1.0
        if not self.is_hiking:
            return min_run, sqrt(height_range * height_range + max_run * max_run)
        max_seconds = self.min_effort_per_run * max_run * _compute_hiking_slowdown(height_range, min_run)
        return self.min_effort_per_run * min_run, min(max_seconds, MAX_HIKING_SECONDS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_hiking_slowdown(rise: cython.double, run: cython.double) -> cython.double:
    """Return the maximum hiking speed divided by the speed on this gradient."""
    return exp(TOBLER_DECAY_RATE * fabs(rise / run - TOBLER_FASTEST_GRADIENT))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_effort(model: EffortModel, rise: cython.double, run: cython.double) -> cython.double:
    """Return the value that replaces a move's length; inf if the move is forbidden."""
    effort: cython.double = 1
    if model.is_hiking:
        effort = model.min_effort_per_run * run * _compute_hiking_slowdown(rise, run)
        effort = effort if effort < MAX_HIKING_SECONDS else INFINITY
    elif not model.is_constant:
        effort = sqrt(rise * rise + run * run)
    return effort if rise <= model.max_rise else INFINITY
