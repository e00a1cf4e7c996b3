"""ImageJ's calibration functions, which map stored 8-bit and 16-bit integers to physical values."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
from tifffile import TiffPage

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError

_COEFFICIENT_KEYS = ("c0", "c1", "c2", "c3", "c4")

# Values of the `cf` key in an ImageJ description.
_STRAIGHT_LINE, _NO_FUNCTION, _OPTICAL_DENSITY, _CUSTOM = 0, 20, 21, 22
_FUNCTIONS: dict[int, Callable[..., Array]] = {
    **dict.fromkeys(range(4), lambda x, *coefficients: np.polynomial.polynomial.polyval(x, coefficients)),
    4: lambda x, a, b: a * np.exp(b * x),  # exponential
    5: lambda x, a, b: a * x**b,  # power
    6: lambda x, a, b: np.where(x == 0, -1000 * a, a * np.log(b * x)),  # log
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),  # Rodbard
    8: lambda x, a, b, c, d: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),  # gamma variate
    9: lambda x, a, b, c: np.where(x > c, a + b * np.log(x - c), np.nan),  # log with offset
    10: lambda x, a, b, c, d: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),  # NIH Rodbard
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,  # exponential with offset
    12: lambda x, a, b, c, d: a + (b - a) * np.exp(-((x - c) ** 2) / (2 * d**2)),  # Gaussian
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,  # exponential recovery
}
_UNSUPPORTED_NAMES = {_OPTICAL_DENSITY: "Uncalibrated OD", _CUSTOM: "Custom"}
_INT16_OFFSET = 2**15


def has_value_calibration(description: dict[str, Any], page: TiffPage) -> bool:
    """Return whether a calibration function applies. ImageJ ignores that of a floating-point or RGB image."""
    is_integer_greyscale = page.dtype is not None and page.dtype.char in "BHh" and page.samplesperpixel == 1
    return bool(is_integer_greyscale and description.get("cf", _NO_FUNCTION) != _NO_FUNCTION)


def calibrate_values(pixels: Array, description: dict[str, Any]) -> Array:
    """Return int16 for ImageJ's signed 16-bit encoding, and otherwise float32, which is ImageJ's precision."""
    function_id = description["cf"]
    if function_id not in _FUNCTIONS:
        raise GridError(
            f"it uses ImageJ's calibration function {_UNSUPPORTED_NAMES.get(function_id, 'of unknown type')} "
            f"(cf={function_id}), which is not supported. In ImageJ, apply it with Image > Type > 32-bit, "
            "or remove it with Analyze > Calibrate."
        )
    coefficients = [float(description[key]) for key in takewhile(description.__contains__, _COEFFICIENT_KEYS)]
    with np.errstate(all="ignore"):
        stored_values = np.arange(256**pixels.itemsize, dtype=np.float64)
        lookup_table = _FUNCTIONS[function_id](stored_values, *coefficients).astype(np.float32)
    if function_id == _STRAIGHT_LINE and coefficients == [-_INT16_OFFSET, 1]:
        lookup_table = lookup_table.astype(np.int16)
    if pixels.dtype.kind == "i":  # ImageJ shifts signed values to unsigned before it applies the function
        lookup_table = np.roll(lookup_table, _INT16_OFFSET)
    return lookup_table[pixels]
