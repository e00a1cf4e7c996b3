"""A 2D grid as bit matrices, for block-based jump point scans of 64 cells at a time (Harabor and Grastien, 2014).

The grid is padded with walls, so coordinates start at 1. A line is a row, or a column of the transposed matrix; its
cell i is bit `i % 64` of word `i // 64`. For each heading, `stops` marks the cells that end a scan: walls and,
optionally, jump points. Heading east, a jump point J is a cell just past the end of a wall, where a shortest path may
have to turn:

    ###...
    -->J..

If diagonal moves may cut corners, it is the cell before that one. The first and last cells along a periodic axis, which
form its seam, are also jump points.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    ALL_BITS,
    IS_FOREGROUND,
    ONE,
    Byte,
    Bytes,
    Index,
    Indices,
    Word,
    WordBlock,
    Words,
    count_trailing_zeros,
    find_highest_bit,
)
from cython.cimports.gridwave.kernels.paths.constants import EAST, NORTH, SOUTH, WEST, Heading
from numpy import zeros

from gridwave.kernels.common.memory import get_address
from gridwave.kernels.common.predicates import write_predicate_mask

BitMatrix = cython.struct(words=Words, row_stride=Index)  # the stride is in words
# A diagonal run followed by a straight run along `heading`.
Jump = cython.struct(diagonal_steps=Index, straight_steps=Index, heading=Heading)


@cython.final
@cython.cclass
class BitGrid:
    """The open cells as bits (`rows` and `columns`), and for each heading the cells that end a scan (`stops`)."""

    buffers: object
    height: Index
    width: Index
    rows: BitMatrix
    columns: BitMatrix
    marks_jump_points: cython.bint
    stops: BitMatrix[4]
    min_open_sides: Index  # of the two cells beside a diagonal move
    wraps: cython.bint[2]  # per axis

    def __init__(
        self,
        grid: object,
        height: Index,
        width: Index,
        *,
        marks_jump_points: cython.bint,
        min_open_sides: Index = 2,
        wrap: tuple[bool, ...] = (False, False),
    ) -> None:
        self.height, self.width = height, width
        # On an axis of one or two cells, wrapping shortens no path.
        self.wraps[0], self.wraps[1] = wrap[0] and height > 2, wrap[1] and width > 2
        self.marks_jump_points, self.min_open_sides = marks_jump_points, min_open_sides
        row_words, column_words = (width + 65) // 64, (height + 65) // 64
        row_matrix_size, column_matrix_size = (height + 2) * row_words, (width + 2) * column_words
        self.buffers = zeros(3 * (row_matrix_size + column_matrix_size), "u8")
        words, cells = cython.cast(Words, get_address(self.buffers)), cython.cast(Bytes, get_address(grid))
        self.rows, columns = BitMatrix(words, row_words), BitMatrix(words + 3 * row_matrix_size, column_words)
        self.columns = columns
        self.stops[EAST] = BitMatrix(words + row_matrix_size, row_words)
        self.stops[WEST] = BitMatrix(words + 2 * row_matrix_size, row_words)
        self.stops[SOUTH] = BitMatrix(columns.words + column_matrix_size, column_words)
        self.stops[NORTH] = BitMatrix(columns.words + 2 * column_matrix_size, column_words)
        with cython.nogil:
            _pack_rows(cells, height, width, self.rows)
            _transpose(self.rows, height + 2, columns, width + 2)
            _mark_stops(self, True, 0, row_matrix_size)
            _mark_stops(self, False, 0, column_matrix_size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pack_rows(cells: Bytes, height: Index, width: Index, rows: BitMatrix) -> cython.void:
    """Set a bit in `rows` for each nonzero cell, offset by one row and one column of padding."""
    wall: Byte = 0
    row: Index
    i: Index
    for row in range(height):
        words = rows.words + (row + 1) * rows.row_stride
        write_predicate_mask(cells + row * width, 1, IS_FOREGROUND, cython.address(wall), 0, 0, width, words)
        for i in range(rows.row_stride - 1, 0, -1):
            words[i] = words[i] << 1 | words[i - 1] >> 63
        words[0] <<= 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _transpose_tile(tile: Words) -> cython.void:
    """Transpose 64×64 bits in place, by swapping the off-diagonal blocks of size 32, then 16, and so on."""
    block_size: Index = 32
    low_halves: Word = ALL_BITS >> 32
    block_start: Index
    i: Index
    while block_size:
        block_start = 0
        while block_start < 64:
            for i in range(block_start, block_start + block_size):
                differing = (tile[i] >> block_size ^ tile[i + block_size]) & low_halves
                tile[i] ^= differing << block_size
                tile[i + block_size] ^= differing
            block_start += 2 * block_size
        block_size >>= 1
        low_halves ^= low_halves << block_size


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _transpose(rows: BitMatrix, height: Index, columns: BitMatrix, width: Index) -> cython.void:
    """Write the transpose of the bit matrix `rows` to `columns`, one 64×64 tile at a time."""
    tile = cython.declare(WordBlock)
    tile_row: Index
    tile_column: Index
    i: Index
    for tile_row in range(columns.row_stride):
        for tile_column in range(rows.row_stride):
            for i in range(64):
                tile[i] = (
                    rows.words[(64 * tile_row + i) * rows.row_stride + tile_column] if 64 * tile_row + i < height else 0
                )
            _transpose_tile(tile)
            for i in range(min(64, width - 64 * tile_column)):
                columns.words[(64 * tile_column + i) * columns.row_stride + tile_row] = tile[i]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_stops(bit_grid: BitGrid, is_horizontal: cython.bint, first: Index, stop: Index) -> cython.void:
    """Write the words from `first` to `stop`, except the padding lines, of the stops along the rows or the columns."""
    lines = bit_grid.rows if is_horizontal else bit_grid.columns
    line_count = bit_grid.height if is_horizontal else bit_grid.width
    forward = bit_grid.stops[EAST if is_horizontal else SOUTH].words
    backward = bit_grid.stops[WEST if is_horizontal else NORTH].words
    first, stop = max(first, lines.row_stride), min(stop, (line_count + 1) * lines.row_stride)
    i: Index
    for i in range(first, stop):
        forward[i] = backward[i] = ~lines.words[i]
    if bit_grid.marks_jump_points:
        _mark_jump_points(lines, first, stop, bit_grid.min_open_sides < 2, forward, backward)
    if bit_grid.wraps[0] or bit_grid.wraps[1]:
        for i in range(first, stop):
            seam_bits = _compute_seam_bits(bit_grid, is_horizontal, i // lines.row_stride, i % lines.row_stride)
            forward[i] |= seam_bits
            backward[i] |= seam_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_seam_bits(bit_grid: BitGrid, is_horizontal: cython.bint, line: Index, word_index: Index) -> Word:
    """Return the cells on a seam, in one word of a row or a column."""
    line_count = bit_grid.height if is_horizontal else bit_grid.width
    line_length = bit_grid.width if is_horizontal else bit_grid.height
    bits: Word = 0
    if bit_grid.wraps[not is_horizontal] and (line == 1 or line == line_count):
        return ALL_BITS
    if bit_grid.wraps[is_horizontal] and word_index == 0:
        bits |= ONE << 1
    if bit_grid.wraps[is_horizontal] and word_index == line_length >> 6:
        bits |= ONE << (line_length & 63)
    return bits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def set_open_at(bit_grid: BitGrid, row: Index, column: Index, is_open: cython.bint) -> cython.void:
    """Open or close the cell at these padded coordinates."""
    _set_line_bit(bit_grid, True, row, column, is_open)
    _set_line_bit(bit_grid, False, column, row, is_open)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_line_bit(
    bit_grid: BitGrid, is_horizontal: cython.bint, line: Index, position: Index, is_open: cython.bint
) -> cython.void:
    """Write one bit of `rows` or `columns`, and update the stops in the 3×3 words around it."""
    lines = bit_grid.rows if is_horizontal else bit_grid.columns
    index = line * lines.row_stride + (position >> 6)
    bit: Word = ONE << (position & 63)
    lines.words[index] = lines.words[index] | bit if is_open else lines.words[index] & ~bit
    line_delta: Index
    for line_delta in range(-1, 2):
        centre = index + line_delta * lines.row_stride
        _mark_stops(bit_grid, is_horizontal, centre - 1, centre + 2)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_jump_points(
    lines: BitMatrix, first: Index, stop: Index, cuts_corners: cython.bint, forward: Words, backward: Words
) -> cython.void:
    """Add the jump points in a range of words of `lines` to the stops of the `forward` and the `backward` heading."""
    words, row_stride = lines.words, lines.row_stride
    i: Index
    for i in range(first, stop):
        above, below = words + i - row_stride, words + i + row_stride
        # Lines begin and end with a wall, so a bit carried in from an adjacent line has no effect.
        above_carry: Word = words[i - row_stride - 1] >> 63 if i > row_stride else 0
        previous_above: Word = above[0] << 1 | above_carry
        previous_below: Word = below[0] << 1 | words[i + row_stride - 1] >> 63
        next_above: Word = above[0] >> 1 | above[1] << 63
        next_below: Word = below[0] >> 1 | below[1] << 63
        if cuts_corners:
            forward[i] |= next_above & ~above[0] | next_below & ~below[0]
            backward[i] |= previous_above & ~above[0] | previous_below & ~below[0]
        else:
            forward[i] |= above[0] & ~previous_above | below[0] & ~previous_below
            backward[i] |= above[0] & ~next_above | below[0] & ~next_below


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_open_at(bit_grid: BitGrid, row: Index, column: Index) -> cython.bint:
    """Return whether the cell at these padded coordinates is open."""
    return bit_grid.rows.words[row * bit_grid.rows.row_stride + (column >> 6)] >> (column & 63) & 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _scan_line(line: Words, position: Index, step: Index) -> Index:
    """Return the distance from `position` to the next set bit of `line`, in the direction `step` (1 or -1)."""
    word_index = (position + step) >> 6
    if step > 0:
        stops = line[word_index] & ALL_BITS << ((position + 1) & 63)
        while not stops:
            word_index += 1
            stops = line[word_index]
        return 64 * word_index + count_trailing_zeros(stops) - position
    stops = line[word_index] & ALL_BITS >> (-position & 63)
    while not stops:
        word_index -= 1
        stops = line[word_index]
    return position - 64 * word_index - find_highest_bit(stops)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def scan_straight(bit_grid: BitGrid, heading: Heading, row: Index, column: Index) -> Index:
    """Return the number of steps from a cell to the next stop along `heading`."""
    stops = bit_grid.stops[heading]
    line, position = (row, column) if heading == EAST or heading == WEST else (column, row)
    return _scan_line(stops.words + line * stops.row_stride, position, 1 if heading == EAST or heading == SOUTH else -1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def scan_diagonal(
    bit_grid: BitGrid,
    row: Index,
    column: Index,
    row_delta: Index,
    column_delta: Index,
    steps: Indices,
    jumps: cython.pointer[Jump],
) -> Index:
    """Take up to `steps[0]` diagonal steps, scanning horizontally and vertically from each cell passed.

    Write the jump points found to `jumps` and return their count. The run ends early at a cell with a forced neighbour.
    Set `steps[0]` to the number of steps to its last cell, which is not scanned, or to 0 if a wall ended the run.
    """
    horizontal_heading: Heading = EAST if column_delta > 0 else WEST
    vertical_heading: Heading = SOUTH if row_delta > 0 else NORTH
    row_stops, column_stops = bit_grid.stops[horizontal_heading], bit_grid.stops[vertical_heading]
    jump_count: Index = 0
    step_count: Index = 0
    while True:
        is_row_side_open = is_open_at(bit_grid, row + row_delta, column)
        is_column_side_open = is_open_at(bit_grid, row, column + column_delta)
        row, column, step_count = row + row_delta, column + column_delta, step_count + 1
        if not (is_row_side_open & is_column_side_open & is_open_at(bit_grid, row, column)):
            open_side_count: Index = cython.cast(Index, is_row_side_open) + cython.cast(Index, is_column_side_open)
            if open_side_count < bit_grid.min_open_sides or not is_open_at(bit_grid, row, column):
                step_count = 0
                break
            if not is_row_side_open and is_open_at(bit_grid, row + row_delta, column - column_delta):
                break
            if not is_column_side_open and is_open_at(bit_grid, row - row_delta, column + column_delta):
                break
        if step_count == steps[0]:
            break
        distance = _scan_line(row_stops.words + row * row_stops.row_stride, column, column_delta)
        jumps[jump_count] = Jump(step_count, distance, horizontal_heading)
        jump_count += is_open_at(bit_grid, row, column + distance * column_delta)
        distance = _scan_line(column_stops.words + column * column_stops.row_stride, row, row_delta)
        jumps[jump_count] = Jump(step_count, distance, vertical_heading)
        jump_count += is_open_at(bit_grid, row + distance * row_delta, column)
    steps[0] = step_count
    return jump_count
