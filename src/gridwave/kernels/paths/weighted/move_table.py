"""The moves of a maze: their offsets, their corner rule and their costs.

`offsets` lists the moves, and then the other cells of their bounding boxes. Under a corner rule, `boxes` holds the
indices in `offsets` of the cells of each move's box, except its first and last, which are the move's endpoints. For
"graze", `box_adjacency` has a word for every cell of each box, endpoints included, in which bit i is set if the box's
cell i is a face neighbour.

With 16 or 32 neighbours, a move costs its length in each cell that its line crosses. Those cells come in pairs that are
symmetric about the midpoint. Per move, `line_weights` has 3 fractions of its length: in each endpoint, and in each cell
of up to two more pairs. `line_cells` has the 4 indices in `offsets` of those pairs. A box is then the 2×2 block around
a corner that the line crosses.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ONE,
    Bytes,
    Index,
    Indices,
    Run,
    Word,
    Words,
    count_trailing_zeros,
)
from cython.cimports.libc.math import INFINITY
from numpy import empty, ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.common.neighbourhood import Neighbourhood, get_neighbour_steps
from gridwave.kernels.paths.weighted.efforts import EffortModel, compute_effort
from gridwave.kernels.paths.weighted.links import LinkTable


@cython.final
@cython.cclass
class MoveTable(Neighbourhood):
    """A read-only view of a maze for the kernels. Threads can share it."""

    grid: object
    shape: tuple[int, ...]
    buffers: object
    is_open: Bytes
    cost: cython.p_void
    cost_dtype_code: cython.int
    move_count: Index
    reverse_moves: Indices  # for each move, the index of the one with the opposite offset
    box_starts: Indices
    boxes: Indices
    box_adjacency: Words
    lengths: cython.p_double  # rows of `move_count` lengths; see `get_move_lengths`
    length_row_count: Run
    length_rows_per_cell: cython.double
    byte_costs: cython.double[256]
    min_move_length: cython.double
    bucket_length: cython.double  # the move length on which the width of queue buckets is based
    min_cell_cost: cython.double
    allows_grazing: cython.bint
    has_boxes: cython.bint
    has_equal_lengths: cython.bint
    # Options that only arcs.py applies. Without them, a move costs its length times the cost of the cell entered.
    needs_arc_lists: cython.bint
    edge_costs: cython.p_double  # for each cell and move, the value that replaces the move's length
    heights: cython.p_double
    effort_model: EffortModel  # computes those values from `heights` if `edge_costs` is NULL; may be None
    blocked_moves: Bytes  # for each cell, one bit per move that may not leave it
    averages_costs: cython.bint
    turn_cost: cython.double
    heading_count: Index  # states per cell: one per move with a turn cost, otherwise 1
    line_cells: Indices
    line_weights: cython.p_double  # NULL unless there are 16 or 32 neighbours
    forward_links: LinkTable  # None without links
    backward_links: LinkTable

    def __init__(
        self,
        passable_mask: ndarray,
        *,
        wrap: tuple[bool, ...],
        offsets: object,
        lengths: ndarray,
        length_stride: Index,
        length_range: tuple[float, float],
        bucket_length: cython.double,
        reverse_moves: object,
        box_starts: object,
        boxes: ndarray,
        box_adjacency: object,
        allows_grazing: cython.bint,
        cell_costs: object,
        cost_dtype_code: cython.int,
        min_cell_cost: cython.double,
        averages_costs: cython.bint,
        edge_costs: object,
        heights: object,
        effort_model: EffortModel | None,
        blocked_moves: object,
        turn_cost: cython.double,
        line_cells: object,
        line_weights: object,
        forward_links: LinkTable | None,
        backward_links: LinkTable | None,
    ) -> None:
        """Wrap the arrays of a graph. Those of the options that it does not use are None.

        `lengths` has a column per move. A cell uses row `cell // length_stride`, modulo the row count. A move and its
        reverse must have equal, positive and finite lengths, whose minimum and maximum are `length_range`.

        If `cost_dtype_code` is negative, `cell_costs` holds floats, with inf for walls. If it is 1, an open cell
        costs its byte in `passable_mask`. If it is 0, every open cell costs 1.
        """
        self.grid, self.shape = passable_mask, passable_mask.shape
        # These references keep the pointers below valid.
        self.buffers = (
            lengths,
            reverse_moves,
            box_starts,
            boxes,
            box_adjacency,
            cell_costs,
            edge_costs,
            heights,
            blocked_moves,
            line_cells,
            line_weights,
        )
        Neighbourhood.__init__(self, self.shape, wrap, offsets)
        self.move_count, self.reverse_moves = len(reverse_moves), cython.cast(Indices, get_address(reverse_moves))
        self.is_open = cython.cast(Bytes, get_address(passable_mask))
        self.cost_dtype_code = cost_dtype_code if cost_dtype_code else 1
        self.cost = get_address(cell_costs if cost_dtype_code < 0 else passable_mask)
        self.byte_costs[0] = INFINITY
        byte: Index
        for byte in range(1, 256):
            self.byte_costs[byte] = byte if cost_dtype_code else 1
        self.box_starts = cython.cast(Indices, get_address(box_starts))
        self.boxes = cython.cast(Indices, get_address(boxes))
        self.lengths = cython.cast(cython.p_double, get_address(lengths))
        self.length_row_count, self.length_rows_per_cell = len(lengths), 1.0 / length_stride
        self.box_adjacency = cython.cast(Words, get_address(box_adjacency))
        self.allows_grazing, self.has_boxes = allows_grazing, len(boxes) > 0
        self.edge_costs = cython.cast(cython.p_double, get_optional_address(edge_costs))
        self.blocked_moves = cython.cast(Bytes, get_optional_address(blocked_moves))
        self.heights, self.effort_model = cython.cast(cython.p_double, get_optional_address(heights)), effort_model
        self.needs_arc_lists = heights is not None or blocked_moves is not None or averages_costs or turn_cost > 0
        self.needs_arc_lists |= line_weights is not None or forward_links is not None
        self.line_cells = cython.cast(Indices, get_optional_address(line_cells))
        self.line_weights = cython.cast(cython.p_double, get_optional_address(line_weights))
        self.forward_links, self.backward_links = forward_links, backward_links
        self.averages_costs, self.turn_cost = averages_costs, turn_cost
        self.heading_count = max(self.move_count, 1) if turn_cost else 1
        self.min_cell_cost, self.min_move_length, self.bucket_length = min_cell_cost, length_range[0], bucket_length
        self.has_equal_lengths = length_range[0] == length_range[1]

    def write_slopes(self, out: object, first: Index, stop: Index) -> None:
        """Write the effort of each move from the cells `first` to `stop`, or its rise if there is no `effort_model`.

        The rise is 0 if the move leaves the grid or a height is NaN.
        """
        scratch = empty(self.offset_count, "intp")
        values = cython.cast(cython.p_double, get_address(out))
        step_buffer = cython.cast(Indices, get_address(scratch))
        cell: Index
        move: Index
        with cython.nogil:
            for cell in range(first, stop):
                steps, runs = get_neighbour_steps(self, cell, step_buffer), get_move_lengths(self, cell)
                for move in range(self.move_count):
                    rise = self.heights[cell + steps[move]] - self.heights[cell]
                    values[move] = rise if rise == rise else 0
                    if self.effort_model is not None:
                        values[move] = compute_effort(self.effort_model, values[move], runs[move])
                values += self.move_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_move_lengths(table: MoveTable, cell: Index) -> cython.p_double:
    """Return the length of each move from `cell`."""
    if table.length_row_count == 1:
        return table.lengths
    row: Run = cython.cast(Run, (cell + 0.5) * table.length_rows_per_cell)
    if row >= table.length_row_count:
        row %= table.length_row_count
    return table.lengths + row * table.move_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_corner_rule_met(table: MoveTable, cell: Index, move: Index, steps: Indices) -> cython.bint:
    """Return whether a move between two open cells obeys the corner rule. `steps` are the cell's index offsets.

    "avoid" needs the whole bounding box open. "graze" needs a flood fill within it to join the endpoints.
    """
    box, box_size = table.boxes + table.box_starts[move], table.box_starts[move + 1] - table.box_starts[move]
    is_open = table.is_open + cell
    box_index: Index
    if not table.allows_grazing:
        is_clear: cython.bint = True
        for box_index in range(box_size):
            is_clear &= is_open[steps[box[box_index]]] != 0
        return is_clear
    open_mask: Word = 1 | ONE << (box_size + 1)
    for box_index in range(box_size):
        open_mask |= cython.cast(Word, is_open[steps[box[box_index]]] != 0) << (box_index + 1)
    adjacency = table.box_adjacency + table.box_starts[move] + 2 * move
    pending: Word = 1
    unvisited: Word = open_mask ^ pending
    while pending and unvisited >> (box_size + 1):
        discovered = adjacency[count_trailing_zeros(pending)] & unvisited
        pending, unvisited = pending & (pending - 1) | discovered, unvisited ^ discovered
    return not unvisited >> (box_size + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_cell_cost(table: MoveTable, cell: Index) -> cython.double:
    """Return the cost of `cell`; inf for a wall."""
    if table.cost_dtype_code == 1:
        return table.byte_costs[table.is_open[cell]]
    if table.cost_dtype_code == -4:
        return cython.cast(cython.p_float, table.cost)[cell]
    return cython.cast(cython.p_double, table.cost)[cell]
