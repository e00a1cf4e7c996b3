"""Detects a mask that is not stored as bool, such as one of 0 and 255."""

from functools import lru_cache, partial

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.threads import map_strips
from gridwave.kernels.regions import find_single_value_bits

MAX_ITEM_SIZE = 8  # the kernel compares cells as unsigned integers


def find_single_value(cells: Array, workers: int | None) -> np.generic | None:
    """Return the value that all nonzero cells of a contiguous array share, or None if they differ or are NaN."""
    if cells.itemsize > MAX_ITEM_SIZE:
        return None
    scan_strip = partial(find_single_value_bits, cells.ravel("K"), cells.itemsize)
    bit_patterns = set(map_strips(scan_strip, cells.size, cells.itemsize, workers)) - {0}
    if None in bit_patterns or len(bit_patterns) > 1:
        return None
    return _decode_bits(bit_patterns.pop() if bit_patterns else 0, cells.dtype)


@lru_cache(64)
def _decode_bits(bits: int, dtype: np.dtype) -> np.generic | None:
    """Reinterpret `bits` as a scalar of `dtype`. Return None for NaN."""
    value: np.generic = np.array(bits, f"u{dtype.itemsize}").view(dtype)[()]
    return value if value == value else None
