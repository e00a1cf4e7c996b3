"""Classifies a move set for the searches that require uniform costs."""

import math
from dataclasses import dataclass
from functools import lru_cache

from gridwave.core.neighbours import get_neighbour_offsets
from gridwave.paths.moves import Moves

# Beyond this ratio of move lengths, wide buckets cause re-expansions and fixed-point lengths lose precision.
MAX_SPACING_RATIO = 64


@dataclass(frozen=True, kw_only=True, slots=True, eq=False, repr=False)
class PlanarMoves:
    """The 4 or 8 moves of a 2D grid.

    Attributes:
        lengths: The length of a vertical, a horizontal and a diagonal move, in units of `scale`. Without diagonal
            moves, the last repeats the first.
    """

    has_diagonals: bool
    lengths: tuple[float, float, float]
    scale: float

    @property
    def is_isotropic(self) -> bool:
        """Whether vertical and horizontal moves have the same length."""
        return self.lengths[0] == self.lengths[1]


@lru_cache(64)
def get_planar_moves(moves: Moves) -> PlanarMoves | None:
    """Describe a 4- or 8-neighbourhood in 2D. Return None for other moves, or beyond MAX_SPACING_RATIO."""
    if moves.ndim != 2:
        return None
    length_by_offset = dict(zip(moves.offsets, moves.lengths.tolist(), strict=True))
    has_diagonals = length_by_offset.keys() == set(get_neighbour_offsets(8, 2))
    if not has_diagonals and length_by_offset.keys() != set(get_neighbour_offsets(4, 2)):
        return None
    vertical, horizontal = length_by_offset[1, 0], length_by_offset[0, 1]
    if vertical == horizontal:
        diagonal = math.sqrt(2) if has_diagonals and moves.metric == "euclidean" else 1.0
        return PlanarMoves(has_diagonals=has_diagonals, lengths=(1.0, 1.0, diagonal), scale=vertical)
    if max(vertical, horizontal) > MAX_SPACING_RATIO * min(vertical, horizontal):
        return None
    lengths = vertical, horizontal, length_by_offset.get((1, 1), vertical)
    return PlanarMoves(has_diagonals=has_diagonals, lengths=lengths, scale=1.0)


@lru_cache(64)
def has_equal_face_moves(moves: Moves) -> bool:
    """Return whether the moves lead to exactly the face neighbours, and all have the same length."""
    min_length, max_length = moves.length_range
    return min_length == max_length and set(moves.offsets) == set(get_neighbour_offsets(None, moves.ndim))
