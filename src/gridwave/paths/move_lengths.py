"""Move lengths on grids that one spacing cannot describe: sheared affines, and maps measured on the ellipsoid."""

import math

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.metric import Metric
from gridwave.paths.graph import MoveLengths
from gridwave.paths.moves import Moves

MIN_MOVE_LENGTH = 1e-30  # replaces the length 0 at a pole, whose product with a wall's infinite cost is NaN
# Near a pole, buckets as narrow as the shortest move would hold one cell each. This fraction of rows has shorter moves.
BUCKET_LENGTH_QUANTILE = 0.25


def tabulate_move_lengths(metric: Metric, moves: Moves) -> MoveLengths:
    """Return the length of each move, for each index along the axes on which lengths vary."""
    lengths, axes, shape = metric.compute_move_lengths(moves.offsets), metric.length_axes, metric.shape
    stride = 1
    if axes:
        if any(moves.wrap[axis] for axis in axes):
            lengths = _symmetrize_across_boundaries(lengths, moves, axes)
        # The kernels index the table by a range of adjacent axes.
        axis_range = range(axes[0], axes[-1] + 1)
        lengths = np.expand_dims(lengths, [axis - axes[0] for axis in axis_range if axis not in axes])
        lengths = np.broadcast_to(lengths, (*shape[axis_range.start : axis_range.stop], len(moves.offsets)))
        stride = math.prod(shape[axis_range.stop :])
    # Only a move to or from an invalid cell, which is a wall, has no finite length.
    max_length = float(lengths.max(where=np.isfinite(lengths), initial=MIN_MOVE_LENGTH))
    values = np.fmax(np.fmin(lengths, max_length, order="C"), MIN_MOVE_LENGTH).reshape(-1, len(moves.offsets))
    min_lengths = values.min(axis=0)
    return MoveLengths(
        values=values,
        stride=stride,
        min_lengths=min_lengths,
        length_range=(float(min_lengths.min()), max_length),
        bucket_length=float(np.quantile(values.min(axis=1), BUCKET_LENGTH_QUANTILE)),
    )


def _symmetrize_across_boundaries(lengths: Array, moves: Moves, axes: tuple[int, ...]) -> Array:
    """Give a move across a periodic boundary and its reverse the smaller of their lengths."""
    reverse_lengths = [
        np.roll(lengths[..., reverse_index], [-offset[axis] for axis in axes], range(len(axes)))
        for offset, reverse_index in zip(moves.offsets, moves.reverse_indices, strict=True)
    ]
    return np.asarray(np.minimum(lengths, np.stack(reverse_lengths, axis=-1)))
