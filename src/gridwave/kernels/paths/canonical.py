"""Canonical Dijkstra and canonical A* on 2D grids with uniform cost (Sturtevant and Rabin, 2016).

As in jump point search, a canonical path takes its diagonal steps first and turns back only around a wall, so most
cells are relaxed once. The queue is a circular array of buckets (Dial, 1969). It computes distance fields, nearest
sources and flow fields, and octile paths on maps with too many obstacles for long jumps.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    Index,
    Int64s,
    Run,
    RunArray,
)
from cython.cimports.gridwave.kernels.paths.constants import (
    A_STAR_KEYS_PER_UNIT,
    BUCKET_COUNT,
    BUCKET_MASK,
    KEY_TOLERANCE,
    NO_DIRECTION,
    ROUNDING_FACTOR,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int8_t, int64_t

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.paths.canonical_expansion import (
    CanonicalSearch,
    compute_a_star_key,
    expand_bucket,
    extend_initialized_rows,
    initialize_search,
)
from gridwave.kernels.paths.labels import (
    decode_steps,
)
from gridwave.kernels.paths.pruning import COLUMN_DELTAS, ROW_DELTAS
from gridwave.kernels.paths.search import append_segment_2d, write_distance


@cython.final
@cython.cclass
class CanonicalDijkstra(CanonicalSearch):
    """Computes distance fields and nearest sources; without wrap and with equal spacing, also paths and flow fields."""

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_field(
        self, sources: Int64s, source_count: Index, limit: cython.double, out: cython.p_void, dtype_code: cython.int
    ) -> cython.int:
        field = cython.cast(cython.p_double, out) if abs(dtype_code) == 8 else self.scratch
        _expand_field(self, field, sources, source_count, limit)
        is_representable: cython.bint = True
        i: Index
        for i in range(self.size if dtype_code != -8 or self.scale != 1 or limit < INFINITY else 0):
            is_representable &= write_distance(
                out, dtype_code, i, field[i] * self.scale if field[i] * self.scale <= limit else INFINITY
            )
        return is_representable

    def write_nearest_sources(self, sources: object, source_count: Index, limit: cython.double, out: object) -> None:
        """Write the index of each cell's nearest source within `limit` into `out`, an int32 array filled with -1."""
        cells, labels = cython.cast(Int64s, get_address(sources)), cython.cast(RunArray, get_address(out))
        self.source_indices = labels
        i: Index
        with cython.nogil:
            for i in range(source_count - 1, -1, -1):
                labels[cells[i]] = i
            _expand_field(self, self.scratch, cells, source_count, limit)
            for i in range(self.size if limit < INFINITY else 0):
                if self.scratch[i] * self.scale > limit:
                    labels[i] = cython.cast(Run, -1)
        self.source_indices = cython.NULL

    def write_flow(self, goals: object, goal_count: Index, out: object) -> None:
        """Write each cell's next move toward a goal, as int8, into the zeroed `out`. The search cannot be reused."""
        sources = cython.cast(Int64s, get_address(goals))
        self.flow_field, self.scale = cython.cast(cython.pointer[int8_t], get_address(out)), 1
        with cython.nogil:
            self.compute_field(sources, goal_count, INFINITY, self.scratch, -8)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def refresh_cell(self, cell: Index) -> cython.void:
        height, width = self.shape[0], self.shape[1]
        is_open: Index = self.is_open[cell] != 0
        direction: Index
        for direction in range(8):
            row, column = cell // width - ROW_DELTAS[direction], cell % width - COLUMN_DELTAS[direction]
            if self.row_axis.threshold:
                row = (row + height) % height
            if self.column_axis.threshold:
                column = (column + width) % width
            if 0 <= row < height and 0 <= column < width:
                neighbor = row * width + column
                self.neighbor_masks[neighbor] = self.neighbor_masks[neighbor] & ~(1 << direction) | is_open << direction

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        source: int64_t = start
        width = self.shape[1]
        row, self.goal_row, self.goal_column = start // width, goal // width, goal % width
        key = last_nonempty_key = cython.cast(
            Index, compute_a_star_key(0, self.goal_row - row, self.goal_column - start % width)
        )
        initialize_search(
            self, self.scratch, min(row, self.goal_row), max(row, self.goal_row) + 1, cython.address(source), 1, key
        )
        extend_initialized_rows(self, row - 1, row + 2)
        while (
            key < last_nonempty_key + BUCKET_COUNT
            and key < A_STAR_KEYS_PER_UNIT * self.field[goal] - KEY_TOLERANCE
            and self.work_budget >= 0
        ):
            if self.buckets[key & BUCKET_MASK].count:
                last_nonempty_key = key
                expand_bucket(self, key, has_goal=True)
            key += 1
        self.length = self.field[goal]
        if records_path and self.length < INFINITY:
            _backtrack_field(self, goal)
        return self.length < INFINITY


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_field(
    search: CanonicalDijkstra, field: cython.p_double, sources: Int64s, source_count: Index, limit: cython.double
) -> cython.int:
    """Write unscaled distances to `field`. They are final up to `limit`, which is scaled."""
    initialize_search(search, field, 0, search.shape[0], sources, source_count, 0)
    max_key = limit / search.scale * search.keys_per_unit
    key: Index = 0
    last_nonempty_key: Index = 0
    while key < last_nonempty_key + BUCKET_COUNT and key <= max_key:
        if search.buckets[key & BUCKET_MASK].count:
            last_nonempty_key = key
            expand_bucket(search, key, has_goal=False)
        key += 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_field(search: CanonicalDijkstra, cell: Run) -> cython.int:
    """Record the path from `cell` back to the source by descending the field. Ties keep the current direction."""
    direction: Index = 0
    k: Index
    while search.field[cell]:
        legal_mask = search.successor_masks[256 * NO_DIRECTION + search.neighbor_masks[cell]]
        previous_direction = direction
        min_distance = INFINITY
        for k in range(previous_direction, previous_direction + 8):
            neighbor: Run = cell + search.move_deltas[k & 7].cell * (legal_mask >> (k & 7) & 1)
            candidate_distance = search.field[neighbor] + decode_steps(search.move_deltas[k & 7].length.steps)
            if candidate_distance * ROUNDING_FACTOR < min_distance:
                direction, min_distance = k & 7, candidate_distance
        append_segment_2d(search, -ROW_DELTAS[direction], -COLUMN_DELTAS[direction])
        cell += search.move_deltas[direction].cell
    return 0
