"""Paths on uniform-cost, 8-connected 2D grids: jump point search (Harabor and Grastien, 2011 and 2012).

Among paths of equal length, the canonical one takes its diagonal steps first. A* follows only canonical paths, and
queues only the jump points, where they may turn. A node is reached from its parent by a diagonal run and then a
straight run. Coordinates start at 1, as in bit_grid.py.

The pruning rules hold whenever a diagonal move is at least as long as each straight move, and shorter than their sum.

No jump passes the seam of a periodic axis. A node on it is expanded like the start, and by single moves across it.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Run, RunArray
from cython.cimports.gridwave.kernels.paths.constants import (
    EAST,
    JUMP_EXPANSION_WORK,
    MAX_DIAGONAL_STEPS,
    NORTH,
    SOUTH,
    WEST,
    Heading,
)
from cython.cimports.libc.stdint import int8_t, int32_t, int64_t
from cython.cimports.libc.stdlib import free
from numpy import zeros

from gridwave.kernels.common.heap import Heap, heap_pop, heap_push
from gridwave.kernels.common.memory import get_address, grow_array
from gridwave.kernels.paths.bit_grid import BitGrid, Jump, is_open_at, scan_diagonal, scan_straight, set_open_at
from gridwave.kernels.paths.search import Search, append_segment_2d

MoveLengths = cython.struct(vertical=cython.double, horizontal=cython.double, diagonal=cython.double)
# `row_delta` and `column_delta` are the last step of the path to the node.
JumpNode = cython.struct(
    length=int64_t, row=int32_t, column=int32_t, parent=Run, row_delta=int8_t, column_delta=int8_t, is_closed=int8_t
)


@cython.final
@cython.cclass
class JumpPointSearch(Search):
    """Computes paths only. Nodes hold fixed-point lengths, so that ties are exact."""

    bit_grid: BitGrid
    buffers: object
    # A sparse set: a cell's entry is valid only if that node has the cell's coordinates, so it is never cleared.
    node_indices: RunArray
    nodes: cython.pointer[JumpNode]
    node_count: Index
    node_capacity: Index
    queue: Heap
    goal_row: Index
    goal_column: Index
    max_diagonal_steps: Index  # per expansion
    current_node: Index
    move_lengths: MoveLengths
    vertical_units: int64_t
    horizontal_units: int64_t
    diagonal_units: int64_t

    def __init__(
        self,
        grid: object,
        shape: tuple[int, ...],
        scale: cython.double,
        *,
        min_open_sides: Index,
        lengths: tuple[float, ...],
        fixed_point_lengths: tuple[int, ...],
        wrap: tuple[bool, ...],
    ) -> None:
        """Lengths are of a vertical, a horizontal and a diagonal move. Paths minimise the fixed-point ones."""
        Search.__init__(self, grid, shape, scale)
        self.move_lengths = MoveLengths(lengths[0], lengths[1], lengths[2])
        self.vertical_units, self.horizontal_units, self.diagonal_units = fixed_point_lengths
        self.bit_grid = BitGrid(
            grid, shape[0], shape[1], marks_jump_points=True, min_open_sides=min_open_sides, wrap=wrap
        )
        self.buffers = zeros(self.size, "u4")
        self.node_indices = cython.cast(RunArray, get_address(self.buffers))

    def __dealloc__(self) -> None:
        free(self.nodes)
        free(self.queue.entries)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def refresh_cell(self, cell: Index) -> cython.void:
        set_open_at(self.bit_grid, cell // self.shape[1] + 1, cell % self.shape[1] + 1, self.is_open[cell] != 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def search_path(self, start: Index, goal: Index, records_path: cython.bint) -> cython.int:
        width = self.shape[1]
        row, column = start // width + 1, start % width + 1
        self.goal_row, self.goal_column = goal // width + 1, goal % width + 1
        self.node_count = self.queue.count = self.current_node = 0
        # Bound the diagonal scans, so that a short query on an open map stays local.
        manhattan_distance = _compute_axis_distance(self, 0, self.goal_row - row) + _compute_axis_distance(
            self, 1, self.goal_column - column
        )
        self.max_diagonal_steps = min(manhattan_distance + 1, MAX_DIAGONAL_STEPS)
        _relax_jump_point(self, row, column, 0, 0, 0)
        while self.queue.count:
            self.current_node = heap_pop(cython.address(self.queue)).item
            node = self.nodes[self.current_node]
            if node.is_closed:
                continue
            if node.row == self.goal_row and node.column == self.goal_column:
                _backtrack_jumps(self, records_path)
                return True
            self.nodes[self.current_node].is_closed, self.work_budget = True, self.work_budget - JUMP_EXPANSION_WORK
            _expand_jump_point(self, cython.address(node))
        return False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_axis_distance(search: JumpPointSearch, axis: Index, difference: Index) -> Index:
    """Return the number of steps between two coordinates, the shorter way round if `axis` is periodic."""
    distance = max(difference, -difference)
    return min(distance, search.shape[axis] - distance) if search.bit_grid.wraps[axis] else distance


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _estimate_remaining_length(search: JumpPointSearch, row: Index, column: Index) -> int64_t:
    """Return the fixed-point distance from a cell to the goal on a grid without walls."""
    row_count = _compute_axis_distance(search, 0, search.goal_row - row)
    column_count = _compute_axis_distance(search, 1, search.goal_column - column)
    diagonal_count = min(row_count, column_count)
    return (
        (row_count - diagonal_count) * search.vertical_units
        + (column_count - diagonal_count) * search.horizontal_units
        + diagonal_count * search.diagonal_units
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _relax_jump_point(
    search: JumpPointSearch, row: Index, column: Index, length: int64_t, row_delta: Index, column_delta: Index
) -> cython.int:
    """Queue a cell as a successor of the current node, unless it already has a path of at most `length`."""
    cell = (row - 1) * search.shape[1] + column - 1
    node_index: Index = search.node_indices[cell]
    if (
        node_index < search.node_count
        and search.nodes[node_index].row == row
        and search.nodes[node_index].column == column
    ):
        if search.nodes[node_index].length <= length:
            return 0
    else:
        node_index = search.node_count
        if node_index == search.node_capacity:
            grow_array(
                cython.address(search.nodes),
                cython.address(search.node_capacity),
                node_index + 64,
                cython.sizeof(JumpNode),
            )
        search.node_indices[cell] = node_index
        search.node_count += 1
    search.nodes[node_index] = JumpNode(length, row, column, search.current_node, row_delta, column_delta, False)
    return heap_push(cython.address(search.queue), length + _estimate_remaining_length(search, row, column), node_index)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _jump_straight(
    search: JumpPointSearch, row: Index, column: Index, length: int64_t, row_delta: Index, column_delta: Index
) -> cython.int:
    """Scan along a row or a column, and relax the first jump point, or the goal if that comes first."""
    heading: Heading = SOUTH if row_delta > 0 else NORTH
    if column_delta:
        heading = EAST if column_delta > 0 else WEST
    step_count = scan_straight(search.bit_grid, heading, row, column)
    if column == search.goal_column if row_delta else row == search.goal_row:
        steps_to_goal = (search.goal_row - row) * row_delta + (search.goal_column - column) * column_delta
        if 0 < steps_to_goal < step_count:
            step_count = steps_to_goal
    if is_open_at(search.bit_grid, row + step_count * row_delta, column + step_count * column_delta):
        _relax_jump_point(
            search,
            row + step_count * row_delta,
            column + step_count * column_delta,
            length + step_count * (search.vertical_units if row_delta else search.horizontal_units),
            row_delta,
            column_delta,
        )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _jump_diagonally(
    search: JumpPointSearch, node: cython.pointer[JumpNode], row_delta: Index, column_delta: Index
) -> cython.int:
    """Scan diagonally from `node`. Relax the jump points found, and the run's last cell unless a wall ended the run."""
    jumps = cython.declare(Jump[66])
    row: Index = node.row
    column: Index = node.column
    # A run toward the goal ends in the goal's row or column, so that a straight scan can find it.
    steps_to_alignment = min((search.goal_row - row) * row_delta, (search.goal_column - column) * column_delta)
    steps = steps_to_alignment if 0 < steps_to_alignment < search.max_diagonal_steps else search.max_diagonal_steps
    if search.bit_grid.wraps[0]:
        steps = min(steps, search.shape[0] - row if row_delta > 0 else row - 1)
    if search.bit_grid.wraps[1]:
        steps = min(steps, search.shape[1] - column if column_delta > 0 else column - 1)
    i: Index
    for i in range(scan_diagonal(search.bit_grid, row, column, row_delta, column_delta, cython.address(steps), jumps)):
        jump = jumps[i]
        last_row_delta: Index = row_delta if jump.heading >= SOUTH else 0
        last_column_delta: Index = 0 if last_row_delta else column_delta
        straight_units = search.vertical_units if last_row_delta else search.horizontal_units
        _relax_jump_point(
            search,
            row + jump.diagonal_steps * row_delta + jump.straight_steps * last_row_delta,
            column + jump.diagonal_steps * column_delta + jump.straight_steps * last_column_delta,
            node.length + jump.diagonal_steps * search.diagonal_units + jump.straight_steps * straight_units,
            last_row_delta,
            last_column_delta,
        )
    if steps:
        _relax_jump_point(
            search,
            row + steps * row_delta,
            column + steps * column_delta,
            node.length + steps * search.diagonal_units,
            row_delta,
            column_delta,
        )
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _expand_jump_point(search: JumpPointSearch, node: cython.pointer[JumpNode]) -> cython.int:
    """Jump toward the natural and forced neighbours of `node`; from the start node, in all eight directions."""
    row: Index = node.row
    column: Index = node.column
    row_delta: Index = node.row_delta
    column_delta: Index = node.column_delta
    cuts_corners: cython.bint = search.bit_grid.min_open_sides < 2
    side: Index
    if (search.bit_grid.wraps[0] and (row == 1 or row == search.shape[0])) or (
        search.bit_grid.wraps[1] and (column == 1 or column == search.shape[1])
    ):
        _cross_seam(search, node)
        row_delta = column_delta = 0
    if row_delta and column_delta:
        _jump_straight(search, row, column, node.length, row_delta, 0)
        _jump_straight(search, row, column, node.length, 0, column_delta)
        _jump_diagonally(search, node, row_delta, column_delta)
        if cuts_corners and not is_open_at(search.bit_grid, row - row_delta, column):
            _jump_diagonally(search, node, -row_delta, column_delta)
        if cuts_corners and not is_open_at(search.bit_grid, row, column - column_delta):
            _jump_diagonally(search, node, row_delta, -column_delta)
    elif row_delta or column_delta:
        _jump_straight(search, row, column, node.length, row_delta, column_delta)
        for side in range(-1, 2, 2):
            side_row_delta, side_column_delta = side * column_delta, side * row_delta
            side_row, side_column = row + side_row_delta, column + side_column_delta
            is_side_open = is_open_at(search.bit_grid, side_row, side_column)
            if cuts_corners:
                if not is_side_open:
                    _jump_diagonally(search, node, row_delta + side_row_delta, column_delta + side_column_delta)
            elif is_side_open > is_open_at(search.bit_grid, side_row - row_delta, side_column - column_delta):
                _jump_straight(search, row, column, node.length, side_row_delta, side_column_delta)
                _jump_diagonally(search, node, row_delta + side_row_delta, column_delta + side_column_delta)
    else:
        for side in range(-1, 2, 2):
            _jump_straight(search, row, column, node.length, side, 0)
            _jump_straight(search, row, column, node.length, 0, side)
            _jump_diagonally(search, node, side, 1)
            _jump_diagonally(search, node, side, -1)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _cross_seam(search: JumpPointSearch, node: cython.pointer[JumpNode]) -> cython.int:
    """Relax the legal moves from `node` that wrap around a periodic axis."""
    row_delta: Index
    column_delta: Index
    for row_delta in range(-1, 2):
        row = _wrap_coordinate(search, 0, node.row + row_delta)
        for column_delta in range(-1, 2):
            column = _wrap_coordinate(search, 1, node.column + column_delta)
            is_wrapped: cython.bint = row != node.row + row_delta or column != node.column + column_delta
            if not (is_wrapped and is_open_at(search.bit_grid, row, column)):
                continue
            units = search.vertical_units if row_delta else search.horizontal_units
            if row_delta and column_delta:
                units = search.diagonal_units
                open_side_count: Index = is_open_at(search.bit_grid, row, node.column)
                open_side_count += is_open_at(search.bit_grid, node.row, column)
                if open_side_count < search.bit_grid.min_open_sides:
                    continue
            _relax_jump_point(search, row, column, node.length + units, row_delta, column_delta)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _wrap_coordinate(search: JumpPointSearch, axis: Index, coordinate: Index) -> Index:
    size = search.shape[axis]
    return (coordinate + size - 1) % size + 1 if search.bit_grid.wraps[axis] else coordinate


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _backtrack_jumps(search: JumpPointSearch, records_path: cython.bint) -> cython.int:
    """Follow the parents from the current node to the start. Set `length`, and record the path if `records_path`."""
    vertical_count: Index = 0
    horizontal_count: Index = 0
    diagonal_count: Index = 0
    node_index = search.current_node
    while node_index:
        node = search.nodes[node_index]
        node_index = node.parent
        row_delta: Index = node.row - search.nodes[node_index].row
        column_delta: Index = node.column - search.nodes[node_index].column
        if row_delta * node.row_delta < 0 or column_delta * node.column_delta < 0:  # a move across a seam
            row_delta, column_delta = node.row_delta, node.column_delta
        row_count, column_count = max(row_delta, -row_delta), max(column_delta, -column_delta)
        diagonal_steps = min(row_count, column_count)
        vertical_count += row_count - diagonal_steps
        horizontal_count += column_count - diagonal_steps
        diagonal_count += diagonal_steps
        if records_path:
            diagonal_rows = diagonal_steps if row_delta > 0 else -diagonal_steps
            diagonal_columns = diagonal_steps if column_delta > 0 else -diagonal_steps
            append_segment_2d(search, row_delta - diagonal_rows, column_delta - diagonal_columns)
            append_segment_2d(search, diagonal_rows, diagonal_columns)
    lengths = search.move_lengths
    search.length = (
        vertical_count * lengths.vertical + horizontal_count * lengths.horizontal + diagonal_count * lengths.diagonal
    )
    return 0
