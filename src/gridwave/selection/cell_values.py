"""Parse the cell values in `of`, `wall` and `background`, match them, and format them for messages."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gridwave.core.arrays import Array, CellArray
from gridwave.core.display import copy_mask, get_white_level, pack_colours
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked, map_elementwise
from gridwave.core.raster import Raster

MAX_LISTED_VALUES = 30
_HEX_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_SEPARATOR = re.compile(r"[,\s]+")
_RANGE_OPERATOR = ".."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ValueRange:
    """The values from `low` to `high`, inclusive. A single value has equal bounds."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def compute_mask(self, values: CellArray) -> CellArray:
        """Return the mask of the cells in the range. Missing cells are in no range."""
        if self.low == self.high:
            return match_values(values, [self.low])
        mask: CellArray = fill_masked(map_elementwise(self._compare_bounds, np.bool_, values))
        return mask

    def _compare_bounds(self, values: Array) -> Array:
        data = np.asarray(values)  # a masked array would compare float32 cells with float64 bounds
        return copy_mask((data >= self.low) & (data <= self.high), values)


def is_hex_colour(specifier: object) -> bool:
    return isinstance(specifier, str) and _HEX_COLOUR.fullmatch(specifier) is not None


def parse_polarity(raster: Raster, specifier: object) -> str | None:
    """Return "dark" or "light" if `specifier` selects that side of a threshold, and otherwise None."""
    if isinstance(specifier, str) and specifier in ("dark", "light") and raster.kind != "symbols":
        return specifier
    return None


def get_comparable_values(raster: Raster, *specifiers: object, by_value: bool = False) -> CellArray:
    """Return the array to compare parsed values with: packed RGB codes if colours matter, or else the cell values."""
    if raster.display.channels is not None and (by_value or any("#" in str(specifier) for specifier in specifiers)):
        return copy_mask(raster.display.colour_codes, raster.values)
    return raster.values


def parse_values(raster: Raster, specifier: object, parameter: str | None) -> list[float]:
    """Parse symbols as code points, or else numbers and #RRGGBB colours that commas or spaces separate."""
    if not isinstance(specifier, str):
        items = np.ravel(np.array(specifier, object))
        return [value for item in items for value in parse_values(raster, str(item), parameter)]
    if raster.kind == "symbols":
        return list(map(ord, specifier))
    values: list[float] = []
    for token in _SEPARATOR.split(specifier.strip()):
        if is_hex_colour(token):
            values += _convert_colour_to_values(raster, token)
        elif (number := try_parse_number(token)) is not None:
            values.append(number)
        else:
            subject = "a cell value" if parameter is None else f"`{parameter}`"
            raise GridError(f"the grid is numeric, so {subject} takes numbers, not {token!r}.", parameter=parameter)
    return values


def parse_value_ranges(raster: Raster, specifier: object, parameter: str) -> list[ValueRange]:
    """Parse what `parse_values` does and, for a numeric grid, ranges such as "2..4", "..4" and "2.."."""
    if not isinstance(specifier, str):
        items = np.ravel(np.array(specifier, object))
        return [value_range for item in items for value_range in parse_value_ranges(raster, str(item), parameter)]
    if raster.kind == "symbols":
        return [ValueRange(low=code, high=code) for code in parse_values(raster, specifier, parameter)]
    ranges = []
    for token in _SEPARATOR.split(specifier.strip()):
        if _RANGE_OPERATOR in token:
            ranges.append(_parse_range(token, parameter))
        else:
            ranges += [ValueRange(low=value, high=value) for value in parse_values(raster, token, parameter)]
    return ranges


def _parse_range(text: str, parameter: str) -> ValueRange:
    low_text, _, high_text = text.partition(_RANGE_OPERATOR)
    low = try_parse_number(low_text) if low_text else -math.inf
    high = try_parse_number(high_text) if high_text else math.inf
    # "1...5" could end at 5 or at 0.5.
    if low is None or high is None or text == _RANGE_OPERATOR or "..." in text:
        raise GridError(
            f"a range in `{parameter}` is LOW..HIGH, LOW.. or ..HIGH, without spaces, not {text!r}.",
            parameter=parameter,
        )
    if not low <= high:
        raise GridError(f"the range {text} in `{parameter}` is empty. Put the lower bound first.", parameter=parameter)
    return ValueRange(low=low, high=high)


def _convert_colour_to_values(raster: Raster, hex_colour: str) -> list[int]:
    """Return the palette indices, packed RGB code or grey level that are displayed as `hex_colour`."""
    display = raster.display
    rgb = np.frombuffer(bytes.fromhex(hex_colour[1:]), np.uint8)
    if display.palette is not None:
        return np.flatnonzero((display.palette[:, :3] == rgb).all(axis=1)).tolist()
    if display.channels is not None:
        dtype = display.channels.dtype
        return [int(pack_colours(rgb[None].astype(dtype) * (get_white_level(dtype) // 255))[0])]
    if raster.kind in ("picture", "mask") and rgb.min() == rgb.max():
        grey_level = 255 - int(rgb[0]) if display.is_inverted else int(rgb[0])
        return [grey_level * get_white_level(raster.values.dtype) // 255]
    return [int(hex_colour[1:], 16)]


def try_parse_number(text: str) -> float | None:
    """Parse an integer, a float, "true" or "false". Return None for any other text."""
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    try:
        return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)
    except ValueError:
        return None


def match_values(values: CellArray, targets: list[float]) -> CellArray:
    """Return the mask of the cells that equal one of `targets`. Missing cells match nothing."""
    masks = (fill_masked(values == target) for target in targets)
    mask: CellArray = reduce(np.logical_or, masks) if targets else fill_masked(np.zeros_like(values, bool))
    return mask


def format_value(raster: Raster, value: float) -> str:
    if raster.kind == "symbols":
        return repr(chr(int(value)))
    return f"{value:g}" if isinstance(value, float) else str(int(value))


def format_range(raster: Raster, value_range: ValueRange) -> str:
    bounds = value_range.low, value_range.high
    if not value_range.low < value_range.high:
        return format_value(raster, value_range.low)
    return "in " + _RANGE_OPERATOR.join("" if math.isinf(bound) else format_value(raster, bound) for bound in bounds)


def format_values(raster: Raster, values: Iterable[float]) -> str:
    """Format `values` in ascending order."""
    return join_truncated([format_value(raster, value) for value in sorted(values)])


def join_truncated(texts: list[str]) -> str:
    """Join `texts` with commas, with an ellipsis for those after `MAX_LISTED_VALUES`."""
    if len(texts) > MAX_LISTED_VALUES:
        texts = [*texts[:MAX_LISTED_VALUES], "…"]
    return ", ".join(texts)
