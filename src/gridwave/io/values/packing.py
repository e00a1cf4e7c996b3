"""Packed values: numbers that a file stores in a smaller type, with a scale and an offset."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.missing import fill_masked, get_missing_mask, map_elementwise

_MAX_RELATIVE_ERROR = 1e-6  # as a fraction of the scale


@dataclass(frozen=True, kw_only=True)
class Packing:
    """The encoding `value = stored * scale + offset`, where the stored numbers have type `dtype`."""

    dtype: np.dtype[np.generic]
    scale: float
    offset: float

    @property
    def is_identity(self) -> bool:
        return self.scale == 1 and self.offset == 0

    def unpack(self, stored_values: Array) -> Array:
        return stored_values.astype(np.float64) * self.scale + self.offset

    def pack[Values: CellArray](self, values: Values) -> Values | None:
        """Return the numbers to store, or None if a value, such as a new background, is not representable."""
        stored_values = map_elementwise(self._quantize, self.dtype, values)
        errors = np.abs(self.unpack(cast("Array", stored_values)) - values)
        is_lossy = fill_masked(errors > abs(self.scale) * _MAX_RELATIVE_ERROR).any()
        return None if is_lossy else stored_values

    def _quantize(self, values: Array) -> Array:
        scaled_values = (values - self.offset) / self.scale
        if self.dtype.kind == "f":
            return np.asanyarray(scaled_values, self.dtype)
        with np.errstate(invalid="ignore"):
            return np.ma.masked_array(np.rint(np.asarray(scaled_values)).astype(self.dtype), get_missing_mask(values))
