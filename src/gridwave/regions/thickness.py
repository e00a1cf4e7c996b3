"""Local thickness: the diameter of the largest inscribed ball that contains each cell."""

from functools import partial

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.distance_transform import MIN_PARALLEL_CELLS, squeeze_axes
from gridwave.core.errors import GridError
from gridwave.core.threads import get_thread_count, run_parallel, split_range
from gridwave.kernels.morphometry import paint_balls
from gridwave.regions.cells import propagate_missing_cells
from gridwave.regions.clearance import compute_clearance
from gridwave.regions.labeling.options import LabelingOptions

RADIUS_TOLERANCE = 1e-9  # relative; a cell whose distance from a centre equals the radius is outside the ball


def compute_local_thickness(
    cells: Array,
    options: LabelingOptions,
    *,
    spacing: tuple[float, ...],
    has_explicit_background: bool,
    workers: int | None,
) -> Array:
    """Return the float32 local thickness, which is 0 for background, and inf if there is no boundary."""
    clearances = compute_clearance(
        cells, options, spacing=spacing, has_explicit_background=has_explicit_background, workers=workers
    )
    radii = np.asarray(clearances)
    if cells.dtype.kind == "f":
        np.fmax(radii, 0, out=radii)  # replaces NaN
    max_radius, float_info = float(radii.max(initial=0)), np.finfo(np.float32)
    if max_radius in (0, np.inf):
        return propagate_missing_cells(cells, radii.astype(np.float32))
    if min(spacing) < float(float_info.tiny) or 2 * max_radius > float(float_info.max):
        raise GridError(
            f"with `spacing` {spacing}, thicknesses would leave the range of a float32. Use another unit.",
            parameter="spacing",
        )
    if radii.flags.c_contiguous:
        thickness = _paint_inscribed_balls(radii, spacing, options.wrap, workers)
    else:
        thickness = _paint_inscribed_balls(radii.T, spacing[::-1], options.wrap[::-1], workers).T
    return propagate_missing_cells(cells, thickness)


def _paint_inscribed_balls(
    radii: Array, spacing: tuple[float, ...], wrap: tuple[bool, ...], workers: int | None
) -> Array:
    """Return twice the largest of the finite `radii` whose ball contains each cell."""
    shape, steps, periodic_flags = squeeze_axes(radii.shape, spacing, wrap)
    min_step = min(steps)
    thickness = np.zeros(shape, np.float32)
    paint_slab = partial(
        paint_balls,
        np.ascontiguousarray(radii),
        thickness,
        weights=[(step / min_step) ** 2 for step in steps],
        wrap=periodic_flags,
        radius_scale=(1 - RADIUS_TOLERANCE) / min_step,
    )
    thread_count = get_thread_count(workers) if radii.size >= MIN_PARALLEL_CELLS else 1
    run_parallel(paint_slab, split_range(shape[0], thread_count), thread_count)
    return thickness.reshape(radii.shape)
