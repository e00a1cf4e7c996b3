"""Copies between arrays whose contiguous axes differ, in tiles, so that each cache line is transferred only once."""

import cython
from cython.cimports.gridwave.kernels.common.machine import (
    BlockIndices,
    Bytes,
    Index,
    Int64s,
    Item,
    RunArray,
    Word,
    Words,
)
from cython.cimports.gridwave.kernels.regions.constants import TILE_COLUMNS, TILE_ROWS

from gridwave.kernels.common.memory import get_address

# The shape of one plane of the target. Strides are in items; the source's rows and the target's columns have stride 1.
PlaneLayout = cython.struct(row_count=Index, column_count=Index, source_column_stride=Index, target_row_stride=Index)


def transpose_planes(
    source: object,
    target: object,
    item_size: Index,
    shape: tuple[int, int],
    source_column_stride: Index,
    target_row_stride: Index,
    plane_offsets: object,
) -> None:
    """Copy planes of `shape` from `source` to `target`, whose items have 1, 2, 4 or 8 bytes.

    Each row of the int64 array `plane_offsets` has the flat indices of a plane's first item in `source` and `target`.
    """
    layout: PlaneLayout = PlaneLayout(shape[0], shape[1], source_column_stride, target_row_stride)
    source_bytes, target_bytes = cython.cast(Bytes, get_address(source)), cython.cast(Bytes, get_address(target))
    offsets = cython.cast(Int64s, get_address(plane_offsets))
    buffer = cython.declare(Word[2048])  # TILE_ROWS * TILE_COLUMNS
    plane_count: Index = len(plane_offsets)
    i: Index
    with cython.nogil:
        for i in range(plane_count):
            source_plane: Bytes = source_bytes + offsets[2 * i] * item_size
            target_plane: Bytes = target_bytes + offsets[2 * i + 1] * item_size
            if item_size == 1:
                _transpose_plane(source_plane, target_plane, cython.cast(Bytes, buffer), layout)
            elif item_size == 2:
                _transpose_plane(
                    cython.cast(BlockIndices, source_plane),
                    cython.cast(BlockIndices, target_plane),
                    cython.cast(BlockIndices, buffer),
                    layout,
                )
            elif item_size == 4:
                _transpose_plane(
                    cython.cast(RunArray, source_plane),
                    cython.cast(RunArray, target_plane),
                    cython.cast(RunArray, buffer),
                    layout,
                )
            else:
                _transpose_plane(
                    cython.cast(Words, source_plane),
                    cython.cast(Words, target_plane),
                    cython.cast(Words, buffer),
                    layout,
                )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _transpose_plane(
    source: cython.pointer[Item], target: cython.pointer[Item], buffer: cython.pointer[Item], layout: PlaneLayout
) -> cython.void:
    """Copy one plane, tile by tile."""
    row: Index = 0
    while row < layout.row_count:
        column: Index = 0
        while column < layout.column_count:
            source_tile = source + row + column * layout.source_column_stride
            target_tile = target + row * layout.target_row_stride + column
            row_count: Index = min(layout.row_count - row, TILE_ROWS)
            column_count: Index = min(layout.column_count - column, TILE_COLUMNS)
            if row_count == TILE_ROWS and column_count == TILE_COLUMNS:  # constant bounds allow vectorisation
                _transpose_tile(source_tile, target_tile, buffer, layout, TILE_ROWS, TILE_COLUMNS)
            else:
                _transpose_tile(source_tile, target_tile, buffer, layout, row_count, column_count)
            column += TILE_COLUMNS
        row += TILE_ROWS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _transpose_tile(
    source: cython.pointer[Item],
    target: cython.pointer[Item],
    buffer: cython.pointer[Item],
    layout: PlaneLayout,
    row_count: Index,
    column_count: Index,
) -> cython.void:
    """Copy one tile through `buffer`, since strides that are powers of 2 map all of its lines to one cache set."""
    row: Index
    column: Index
    for column in range(column_count):
        for row in range(row_count):
            buffer[column * TILE_ROWS + row] = source[column * layout.source_column_stride + row]
    for row in range(row_count):
        for column in range(column_count):
            target[row * layout.target_row_stride + column] = buffer[column * TILE_ROWS + row]
