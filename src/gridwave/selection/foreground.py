"""Select the foreground of a raster by value, colour, threshold or format rule."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gridwave.core.arrays import Array, CellArray, is_masked, to_array
from gridwave.core.display import copy_mask, get_white_level, pack_colours
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked, get_missing_mask, map_elementwise, mask_missing
from gridwave.core.raster import Raster
from gridwave.selection.cell_values import (
    MAX_LISTED_VALUES,
    ValueRange,
    format_range,
    format_values,
    get_comparable_values,
    join_truncated,
    match_values,
    parse_polarity,
    parse_value_ranges,
    parse_values,
)
lazy from gridwave.selection.thresholds import Binarization, get_threshold_values, is_darker_above, resolve_threshold
lazy from gridwave.selection.value_statistics import compute_value_range, count_binary_values, count_values

BATCH_PIXEL_COUNT = 2**16
MAX_EXACT_FLOAT32_INTEGER = 2**24
PALETTE_SIZE = 256
MOVING_AI_WALL = ord("@")
# Candidates for the background, in order of preference, if 0 cannot be used.
FALLBACK_BACKGROUND_SYMBOLS = (ord("."), ord("#"), ord(" "))
FALLBACK_BACKGROUND_VALUES = (0, 1, 255)
_BY_VALUE_ADVICE = " To separate all values, label the grid with `by_value=True`."


class AmbiguousForegroundError(GridError):
    """The raster does not determine its foreground. The arguments are the cause and the remedy."""

    def __str__(self) -> str:
        return " ".join(self.args)


class ForegroundSelection(NamedTuple):
    """The foreground is `foreground_mask` or, if that is None, the cells whose `values` differ from `background`."""

    values: CellArray
    background: float | None
    foreground_mask: CellArray | None = None
    # Whether the unselected cells have values that a filter must preserve.
    has_other_classes: bool = False
    note: str | None = None

    def get_mask(self) -> CellArray:
        if self.foreground_mask is not None:
            return self.foreground_mask
        is_valid = self.values == self.values  # False for NaN
        mask: CellArray = fill_masked((self.values != self.background) & is_valid)
        return mask

    def get_values(self) -> CellArray:
        """Return `values` with `background` in the unselected cells. Missing cells stay missing."""
        if self.foreground_mask is None or self.background is None:
            return self.values
        values: CellArray = map_elementwise(
            partial(_erase_unselected, self.background), self.values.dtype, self.values, self.foreground_mask
        )
        return values

    def restore_other_classes(self, filtered: CellArray) -> CellArray:
        """Restore the unselected cells that are still background in `filtered`, a filtered `get_values()`."""
        assert self.foreground_mask is not None
        restored: CellArray = map_elementwise(
            partial(_restore_unselected, self.background), filtered.dtype, self.values, self.foreground_mask, filtered
        )
        return restored


def _erase_unselected(background: float, values: Array, foreground_mask: Array) -> Array:
    data = np.asarray(values)
    is_retained = foreground_mask | np.isnan(data) if data.dtype.kind == "f" else foreground_mask
    return copy_mask(np.where(is_retained, data, data.dtype.type(background)), values)


def _restore_unselected(background: float | None, values: Array, foreground_mask: Array, filtered: Array) -> Array:
    data = np.asarray(filtered)
    return copy_mask(np.where(foreground_mask | (data != background), data, np.asarray(values)), values)


def select_foreground(
    raster: Raster,
    of: object = None,
    threshold: float | str | None = None,
    *,
    by_value: bool = False,
    background: float | str | None = None,
    is_background_visible: bool = False,
) -> ForegroundSelection:
    """Select the foreground by `threshold`, by `of`, or else by the rules of the raster's format.

    If `is_background_visible`, the background appears in the result, so a value of the raster is preferred for it.
    """
    if raster.map_metadata.non_maze_error:
        raise GridError(f"{raster.map_metadata.non_maze_error} All rows must have the same length.")
    polarity = parse_polarity(raster, of)
    values = get_comparable_values(raster, of, background, by_value=by_value)
    if threshold is not None:
        if of is not None and polarity is None:
            raise GridError(f"with `threshold`, `of` must be 'dark' or 'light', not {of!r}.", parameter="of")
        return _select_by_threshold(
            raster, values, threshold, polarity, background, is_background_visible=is_background_visible
        )
    if polarity is not None:
        return _select_binary(raster, polarity)
    if of is not None:
        targets = parse_value_ranges(raster, of, "of")
        return _select_by_values(raster, values, targets, background, is_background_visible=is_background_visible)
    if by_value or background is not None or raster.kind == "numbers":
        return ForegroundSelection(values, 0 if background is None else _parse_background(raster, background))
    passable_mask = raster.map_metadata.passable_mask
    if passable_mask is not None:
        if raster.kind == "symbols":
            return ForegroundSelection(values, MOVING_AI_WALL, passable_mask, has_other_classes=True)
        return ForegroundSelection(passable_mask, 0)
    if raster.kind == "symbols":
        raise AmbiguousForegroundError(
            f"the grid holds the symbols {format_values(raster, count_values(values))}.",
            f"Select the foreground with `of=SYMBOLS`.{_BY_VALUE_ADVICE}",
            parameter="of",
        )
    return _select_binary(raster, None, _BY_VALUE_ADVICE)


def _parse_background(raster: Raster, specifier: float | str) -> float | None:
    if not isinstance(specifier, str):
        return specifier
    if specifier.lower() == "none":
        return None
    values = parse_values(raster, specifier, "background")
    # One colour can have several palette indices.
    is_palette_colour = raster.display.palette is not None and specifier.count("#") == 1
    if not values or (len(values) > 1 and not is_palette_colour):
        raise GridError(
            f"`background` must be one value, symbol or colour of the grid, or 'none', not {specifier!r}.",
            parameter="background",
        )
    return values[0]


def _select_by_threshold(
    raster: Raster,
    values: CellArray,
    threshold: float | str,
    polarity: str | None,
    background_specifier: float | str | None,
    *,
    is_background_visible: bool,
) -> ForegroundSelection:
    """Select one side of `threshold`, with a background value from the other side."""
    binarization = resolve_threshold(raster, threshold, polarity)
    mask = binarization.compute_mask()
    if threshold == "local":  # any value can be on either side, so none can represent the background
        return ForegroundSelection(mask_missing(to_array(mask), get_missing_mask(to_array(raster.values))), 0)

    def is_foreground_value(value: float) -> bool:
        if values is not raster.values:  # packed RGB codes, of which only black has a known luminance
            return (value == 0 and binarization.is_selected(0)) or _has_any(mask & fill_masked(values == value))
        luminance = raster.display.palette_luminance
        if raster.display.is_indexed and luminance is not None and 0 <= value < len(luminance):
            return binarization.is_selected(luminance[int(value)])
        return binarization.is_selected(value)

    background = None if background_specifier is None else _parse_background(raster, background_specifier)
    if background is not None:
        if is_foreground_value(background):
            raise GridError(
                f"`background` is {background_specifier!r}, which `threshold` selects as foreground. "
                "Erased cells take this value, so pass one from the other side of the threshold.",
                parameter="background",
            )
    elif not is_foreground_value(0) and raster.no_data != 0:
        background = 0
    else:
        if is_background_visible or values is not binarization.values:
            background = _find_unselected_mode(values, mask)
        if background is None:
            candidates = _list_background_candidates(values, binarization)
            background = next((value for value in candidates if not is_foreground_value(value)), None)
    note = f"Otsu's threshold is {binarization.threshold:g}" if threshold == "otsu" else None
    return ForegroundSelection(_promote_dtype(values, background), background, mask, note=note)


def _find_unselected_mode(values: CellArray, foreground_mask: CellArray) -> float | None:
    """Return the most frequent value outside `foreground_mask`, or None if there is none."""
    unselected = map_elementwise(np.ma.masked_array, values.dtype, values, foreground_mask)
    return next(iter(count_values(unselected)), None)


def _list_background_candidates(values: CellArray, binarization: Binarization) -> list[float]:
    """Return the integers next to the threshold, then the extrema of the dtype, if the dtype represents them."""
    dtype, threshold = values.dtype, binarization.threshold
    adjacent = []
    if abs(threshold) < MAX_EXACT_FLOAT32_INTEGER:
        adjacent = [math.floor(threshold), math.floor(threshold) + 1]
    if dtype.kind == "f":
        return [*(value for value in adjacent if float(dtype.type(value)) == value), -np.inf, np.inf]
    low, high = _get_integer_limits(values)
    return [value for value in (*adjacent, low, high) if low <= value <= high]


def _get_integer_limits(values: CellArray) -> tuple[int, int]:
    """Return the minimum and maximum of the bool or integer dtype of `values`."""
    low = int(np.iinfo(values.dtype).min) if values.dtype.kind == "i" else 0
    return low, get_white_level(values.dtype)


def _promote_dtype(values: CellArray, background: float | None) -> CellArray:
    """Return `values` in a dtype that also represents `background`."""
    if background is None or values.dtype.kind == "f":
        return values
    low, high = _get_integer_limits(values)
    if low <= background <= high and background == int(background):
        return values
    return values.astype(np.result_type(np.min_scalar_type(background), values.dtype))


def _has_any(mask: CellArray) -> bool:
    """Return `mask.any()`. Test a Dask array's first chunk first, which often avoids computing the others."""
    if isinstance(mask, np.ndarray):
        return bool(mask.any())
    return bool(np.any(mask.blocks[(0,) * mask.ndim]) or np.any(mask))


def _select_by_values(
    raster: Raster,
    values: CellArray,
    targets: list[ValueRange],
    background_specifier: float | str | None,
    *,
    is_background_visible: bool,
) -> ForegroundSelection:
    """Select the cells that are in one of `targets`, with a note if a target does not occur."""
    mask = None
    absent_targets = []
    for target in targets:
        target_mask = target.compute_mask(values)
        mask = target_mask if mask is None else mask | target_mask
        if not _has_any(target_mask):
            absent_targets.append(target)
    if mask is None:
        mask = match_values(values, [])

    if background_specifier is None:
        background = _choose_background(raster, values, targets, mask, is_background_visible=is_background_visible)
    else:
        background = _parse_background(raster, background_specifier)
        if background is None or _is_selected(background, targets):
            raise GridError(
                f"`background` must be a value that `of` does not select, not {background_specifier!r}. "
                "Erased cells take this value.",
                parameter="background",
            )
    if background is None or (values.dtype.kind == "b" and background > 1):  # every value is selected
        return ForegroundSelection(values, None)

    note = None
    # A palette may have unused indices for a colour that does occur.
    if len(absent_targets) == len(targets) or (absent_targets and not raster.display.is_indexed):
        note = _describe_absent_values(raster, values, absent_targets)
    return ForegroundSelection(_promote_dtype(values, background), background, mask, has_other_classes=True, note=note)


def _is_selected(value: float, targets: list[ValueRange]) -> bool:
    return any(value in target for target in targets)


def _choose_background(
    raster: Raster, values: CellArray, targets: list[ValueRange], mask: CellArray, *, is_background_visible: bool
) -> float | None:
    """Return a value that is not in `targets`, whose cells are `mask`; or None if there is no candidate."""
    has_symbols = raster.kind == "symbols"
    if not has_symbols and not _is_selected(0, targets) and raster.no_data != 0:
        return 0
    candidates = FALLBACK_BACKGROUND_SYMBOLS if has_symbols else FALLBACK_BACKGROUND_VALUES
    fallback = next((value for value in candidates if not _is_selected(value, targets)), None)
    if fallback is not None and not is_background_visible:
        return fallback
    mode = _find_unselected_mode(values, mask)
    return fallback if mode is None else mode


def _describe_absent_values(raster: Raster, values: CellArray, targets: list[ValueRange]) -> str:
    present_values = count_values(values, max_distinct_count=MAX_LISTED_VALUES)
    if values is not raster.values:  # packed RGB codes
        digit_count = 6 * raster.values.itemsize
        absent_text = join_truncated(
            [
                f"#{int(target.low):0{digit_count}x}" if target.low == target.high else format_range(raster, target)
                for target in targets
            ]
        )
        present_text = join_truncated([f"#{int(code):0{digit_count}x}" for code in present_values])
        return f"no cell is {absent_text}; the colours are {present_text}"
    absent_text = join_truncated([format_range(raster, target) for target in targets]) or "of that colour"
    return f"no cell is {absent_text}; the grid holds {format_values(raster, present_values) or 'no values'}"


def _select_binary(raster: Raster, polarity: str | None, extra_advice: str = "") -> ForegroundSelection:
    """Select one of at most two values: the one with `polarity`, or else the higher if that is unambiguous."""
    values = get_threshold_values(raster)
    if values.dtype.kind == "b" and polarity is None:
        return ForegroundSelection(values, 0)
    value_counts = count_binary_values(values)
    if value_counts is None:
        raise _create_ambiguity_error(values, "more than 2 distinct values", extra_advice)
    if _has_more_colours(raster, len(value_counts)):
        raise _create_ambiguity_error(values, "different colours of equal luminance", extra_advice)
    if polarity is None and raster.kind == "array" and len(value_counts) == 2 and 0 not in value_counts:
        raise _create_ambiguity_error(values, "2 distinct nonzero values", extra_advice)
    if polarity is None and raster.kind != "picture" and values is raster.values:
        return ForegroundSelection(values, 0)

    low, high = min(value_counts, default=0), max(value_counts, default=0)
    if low == high:  # a constant image has the high value, unless it is 0
        low = 0
        if high == 0:
            high = get_white_level(values.dtype)
    if polarity is None and raster.kind == "picture" and value_counts.get(high, 0) > value_counts.get(low, 0):
        majority = "dark" if is_darker_above(raster, low) else "light"
        raise AmbiguousForegroundError(
            f"{majority} pixels cover most of the image, so they may be the background or a dense foreground.",
            'Select the foreground with `of="dark"` or `of="light"`.',
            parameter="of",
        )
    selects_low = polarity is not None and (polarity == "dark") != is_darker_above(raster, low)
    background = high if selects_low else low
    if values is raster.values:
        return ForegroundSelection(values, background)
    return _select_palette_cells(raster, values != background)


def _create_ambiguity_error(values: CellArray, description: str, extra_advice: str) -> AmbiguousForegroundError:
    low, high = compute_value_range(values)
    return AmbiguousForegroundError(
        f"the grid has {description} ({low:g} to {high:g}).",
        'Select the foreground with `threshold=N` (the cells above N; with `of="dark"`, the others), '
        f'`threshold="otsu"` or `of=VALUES`.{extra_advice}',
        parameter="threshold",
    )


def _select_palette_cells(raster: Raster, foreground_mask: Array) -> ForegroundSelection:
    """Select cells of a palette image. The background is the first unselected cell's index, or an unused index."""
    if not foreground_mask.all():
        background = int(to_array(raster.values).flat[np.argmin(foreground_mask)])
        return ForegroundSelection(raster.values, background, foreground_mask)
    used_indices = count_values(raster.values)
    unused_index = next((index for index in range(PALETTE_SIZE) if index not in used_indices), None)
    return ForegroundSelection(raster.values, unused_index)


def _has_more_colours(raster: Raster, max_colour_count: int) -> bool:
    """Return whether the raster is an RGB image of more than `max_colour_count` colours, which is at most 2."""
    channels = raster.display.channels
    if channels is None:
        return False
    luminance = to_array(raster.values)
    pixels = channels[~np.ma.getmaskarray(luminance)] if is_masked(luminance) else channels.reshape(-1, 3)
    colour_codes: set[float] = set()
    for start in range(0, len(pixels), BATCH_PIXEL_COUNT):
        batch_counts = count_binary_values(pack_colours(pixels[start : start + BATCH_PIXEL_COUNT]))
        if batch_counts is None:
            return True
        colour_codes.update(batch_counts)
        if len(colour_codes) > max_colour_count:
            return True
    return False
