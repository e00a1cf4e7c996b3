"""The names and attributes that identify CF axes and variables. This module does not import xarray."""

import re
from collections.abc import Mapping
from typing import Any

lazy import xarray

from gridwave.core.units import is_length_unit, parse_unit

type Attributes = Mapping[Any, Any]  # as xarray declares them
type Variable = xarray.Variable[Any, Any, Any]

FILL_ATTRIBUTES = ("_FillValue", "missing_value")
# The attributes that convert stored numbers to values. xarray marks stored bools with "dtype".
PACKING_ATTRIBUTES = ("scale_factor", "add_offset", "_Unsigned", "dtype")
REFERENCE_ATTRIBUTES = ("coordinates", "grid_mapping", "bounds", "climatology")

_LONGITUDE_NAMES = ("lon", "long", "longitude")
_LATITUDE_NAMES = ("lat", "latitude")
_LETTERS_BY_NAME = {
    **dict.fromkeys(("time", "t", "valid_time", "date", "year", "month"), "T"),
    **dict.fromkeys(("band", "bands", "channel", "channels", "c"), "C"),
    **dict.fromkeys(("x", "easting", "rlon", "projection_x_coordinate", "grid_longitude", *_LONGITUDE_NAMES), "X"),
    **dict.fromkeys(("y", "northing", "rlat", "projection_y_coordinate", "grid_latitude", *_LATITUDE_NAMES), "Y"),
    **dict.fromkeys(("z", "depth", "height", "altitude", "elevation"), "Z"),
}
_LONGITUDE_UNIT, _LATITUDE_UNIT = re.compile(r"degrees?_?e(ast)?"), re.compile(r"degrees?_?n(orth)?")
_UNITLESS_NAMES = ("1", "-")


def get_unit(attributes: Attributes) -> str | None:
    """Return the canonical form of the `units` attribute, or None."""
    name = str(attributes.get("units", "")).strip()
    return None if name in _UNITLESS_NAMES else parse_unit(name)


def is_longitude_or_latitude(name: str, attributes: Attributes) -> bool:
    """Return whether a coordinate is geographic, by its unit, its standard name or its name."""
    unit = get_unit(attributes)
    if is_length_unit(unit):
        return False
    names = {name.lower(), str(attributes.get("standard_name"))}
    return _get_degree_letter(unit) is not None or not names.isdisjoint(_LONGITUDE_NAMES + _LATITUDE_NAMES)


def _get_degree_letter(unit: str | None) -> str | None:
    spelling = str(unit).lower().replace(" ", "_")
    if _LONGITUDE_UNIT.fullmatch(spelling):
        return "X"
    return "Y" if _LATITUDE_UNIT.fullmatch(spelling) else None


def get_axis_letter(name: str, attributes: Attributes, dtype_kind: str = "f") -> str:
    """Classify a dimension by its name and its coordinate. C is any axis that is neither time nor a length."""
    unit = get_unit(attributes)
    if dtype_kind == "M" or " since " in str(unit):
        return "T"
    if (letter := _get_degree_letter(unit)) is not None:
        return letter
    letter = str(attributes.get("axis")).upper()
    if letter not in ("X", "Y", "Z", "T"):
        letter = _LETTERS_BY_NAME.get(str(attributes.get("standard_name")), _LETTERS_BY_NAME.get(name.lower(), "Q"))
    if letter == "T":
        return letter
    has_other_unit = unit is not None and not is_length_unit(unit) and letter not in "XY"
    return "C" if has_other_unit or dtype_kind not in "iuf" else letter


def make_letters_unique(letters: str, shape: tuple[int, ...]) -> str:
    """Keep one T, C, X, Y and Z among the axes longer than 1. A second T becomes C, and any other repeat Q."""
    unique_letters, used_letters = "", ""
    for letter, size in zip(letters, shape, strict=True):
        if size > 1 or letter not in "TC":
            candidates = "TCQ" if letter == "T" else f"{letter}Q"
            letter = next((candidate for candidate in candidates if candidate not in used_letters), "Q")
            used_letters += letter
        unique_letters += letter
    return unique_letters


def list_referenced_variables(attributes: Attributes) -> list[str]:
    """Return the names of a variable's auxiliary coordinates, grid mapping and bounds."""
    text = " ".join(str(attributes.get(key, "")) for key in REFERENCE_ATTRIBUTES)
    return text.replace(":", " ").split()


def list_data_variables(variables: Mapping[str, tuple[int, tuple[str, ...], Attributes]]) -> list[str]:
    """Return the variables that are not scalars, coordinates or bounds, given their ndim, dimensions and attributes."""
    referenced_names = {name for *_, attributes in variables.values() for name in list_referenced_variables(attributes)}
    return [
        name
        for name, (ndim, dimensions, _) in variables.items()
        if ndim and name not in referenced_names and dimensions != (name,)
    ]
