"""Validates cell costs, merges them with a wall mask and finds their range, in one pass over memory.

Costs and a mask are consistent if every closed cell costs inf, and every open cell is finite and non-negative. The bit
patterns of such floats are ordered like unsigned integers, whose minimum and maximum the compiler can vectorize.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import BLOCK_CELLS, Bytes, Index, Run, RunArray, Word, Words
from cython.cimports.gridwave.kernels.paths.constants import FLOAT32_INFINITY_BITS
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy

from gridwave.kernels.common.bits import reinterpret_as_double, reinterpret_as_int64
from gridwave.kernels.common.memory import get_address, get_optional_address

Real = cython.fused_type(cython.float, cython.double)
RealBits = cython.fused_type(Run, Word)
CostRange = cython.struct(min_cost=cython.double, max_cost=cython.double)


def scan_costs(
    passable_mask: object,
    costs: object,
    merged_mask: object,
    merged_costs: object,
    dtype_code: cython.int,
    first: Index,
    stop: Index,
) -> tuple[float, float] | None:
    """Return the minimum and maximum cost of the open cells from `first` to `stop`; inf and 0 if there are none.

    Unless `merged_mask` and `merged_costs` are None, write consistent copies to them, with NaN and inf costs as walls,
    and return None if a cost is negative. Otherwise, return None if the inputs are not consistent.
    """
    cells = cython.cast(Bytes, get_address(passable_mask))
    merged_cells = cython.cast(Bytes, get_optional_address(merged_mask))
    source, target = get_address(costs), get_optional_address(merged_costs)
    cost_range = CostRange(INFINITY, 0)
    is_valid: cython.bint
    with cython.nogil:
        if dtype_code == -4:
            is_valid = _scan_blocks(
                cells,
                cython.cast(cython.p_float, source),
                merged_cells,
                cython.cast(cython.p_float, target),
                first,
                stop,
                cython.address(cost_range),
            )
        else:
            is_valid = _scan_blocks(
                cells,
                cython.cast(cython.p_double, source),
                merged_cells,
                cython.cast(cython.p_double, target),
                first,
                stop,
                cython.address(cost_range),
            )
    return (cost_range.min_cost, cost_range.max_cost) if is_valid else None


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _scan_blocks(
    cells: Bytes,
    costs: cython.pointer[Real],
    merged_cells: Bytes,
    merged_costs: cython.pointer[Real],
    first: Index,
    stop: Index,
    cost_range: cython.pointer[CostRange],
) -> cython.bint:
    """The loop of `scan_costs`, for one float type. A merged block is scanned while it is in the cache."""
    while first < stop:
        count: Index = min(stop - first, BLOCK_CELLS)
        block_cells, block_costs = cells + first, costs + first
        if merged_costs:
            _merge_walls(block_cells, block_costs, count, merged_cells + first, merged_costs + first)
            block_cells, block_costs = merged_cells + first, merged_costs + first
        if Real is cython.float:
            is_consistent = _scan_block(block_cells, cython.cast(RunArray, block_costs), count, cost_range)
        else:
            is_consistent = _scan_block(block_cells, cython.cast(Words, block_costs), count, cost_range)
        if not is_consistent:
            return False
        first += count
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _merge_walls(
    cells: Bytes, costs: cython.pointer[Real], count: Index, merged_cells: Bytes, merged_costs: cython.pointer[Real]
) -> cython.void:
    """Give both outputs the walls of both inputs. A negative cost stays open, so that `_scan_block` rejects it."""
    wall_cost: Real = INFINITY
    zero: Real = 0
    i: Index
    for i in range(count):
        value: Real = costs[i] + zero  # converts -0.0 to 0.0
        is_passable: cython.bint = ((cells[i] != 0) & (value < wall_cost)) | (value < zero)
        merged_costs[i] = value if is_passable else wall_cost
        merged_cells[i] = is_passable


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _scan_block(
    cells: Bytes, costs: cython.pointer[RealBits], count: Index, cost_range: cython.pointer[CostRange]
) -> cython.bint:
    """Return whether a block is consistent, and extend `cost_range` by its open cells."""
    wall_bits: RealBits
    if RealBits is Run:  # noqa: SIM108 (Cython compiles one branch for each type)
        wall_bits = FLOAT32_INFINITY_BITS
    else:
        wall_bits = reinterpret_as_int64(INFINITY)
    min_bits: RealBits = wall_bits
    max_bits: RealBits = 0
    wall_mismatch: RealBits = 0
    i: Index
    for i in range(count):
        bits: RealBits = costs[i]
        closed_mask: RealBits = cells[i] == 0
        closed_mask = -closed_mask
        open_bits: RealBits = bits & ~closed_mask
        min_bits, max_bits = min(min_bits, bits), max(max_bits, open_bits)
        wall_mismatch |= (bits ^ wall_bits) & closed_mask
    cost_range.min_cost = min(cost_range.min_cost, _decode_cost(min_bits))
    cost_range.max_cost = max(cost_range.max_cost, _decode_cost(max_bits))
    return max_bits < wall_bits and not wall_mismatch


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_cost(bits: RealBits) -> cython.double:
    """Return the float32 or float64 that has the bit pattern `bits`."""
    single: cython.float = 0
    if RealBits is Run:
        memcpy(cython.address(single), cython.address(bits), 4)
        return single
    else:  # noqa: RET505 (Cython compiles one branch for each type)
        return reinterpret_as_double(bits)
