"""Length units: their spellings in OME, NIfTI, NRRD, GDAL, UDUNITS and ImageJ, and conversion between them."""

import math
from functools import cache

from gridwave.core.errors import GridError

# The symbol, name and decimal exponent of each SI prefix.
_SI_PREFIXES = (
    ("Y", "yotta", 24), ("Z", "zetta", 21), ("E", "exa", 18), ("P", "peta", 15), ("T", "tera", 12), ("G", "giga", 9),
    ("M", "mega", 6), ("k", "kilo", 3), ("h", "hecto", 2), ("da", "deca", 1), ("", "", 0), ("d", "deci", -1),
    ("c", "centi", -2), ("m", "milli", -3), ("µ", "micro", -6), ("n", "nano", -9), ("p", "pico", -12),
    ("f", "femto", -15), ("a", "atto", -18), ("z", "zepto", -21), ("y", "yocto", -24),
)  # fmt: skip

METRES_PER_UNIT = {f"{symbol}m": float(f"1e{exponent}") for symbol, _, exponent in _SI_PREFIXES} | {
    "Å": 1e-10,
    "thou": 0.0254 / 1000,
    "pt": 0.0254 / 72,
    "li": 0.0254 / 12,
    "in": 0.0254,
    "ft": 0.3048,
    "yd": 0.9144,
    "mi": 1609.344,
    "nmi": 1852.0,
    "fathom": 1.8288,
    "chain": 20.1168,
    "link": 0.201168,
    "ua": 149_597_870_700.0,
    "ly": 9_460_730_472_580_800.0,
    "pc": 149_597_870_700 * 648_000 / math.pi,
    "US survey inch": 100 / 3937,
    "US survey foot": 1200 / 3937,
    "US survey yard": 3600 / 3937,
    "US survey chain": 79_200 / 3937,
    "US survey link": 792 / 3937,
    "US survey mile": 6_336_000 / 3937,
    "Clarke's foot": 0.3047972654,
    "Clarke's yard": 0.9143917962,
    "Clarke's link": 0.201166195164,
    "Gold Coast foot": 6_378_300 / 20_926_201,
    "German legal metre": 1.0000135965,
    "Indian yard": 36 / 39.370142,
    "British foot (Sears 1922)": 12 / 39.370147,
    "British yard (Sears 1922)": 36 / 39.370147,
    "British chain (Sears 1922)": 792 / 39.370147,
}

_ALIASES = {
    "dam": ("dekameter", "dekametre"),
    "µm": ("um", "micron", "\\u00b5m"),
    "Å": ("angstrom", "ångström", "\\u00c5"),
    "thou": ("mil",),
    "pt": ("point",),
    "li": ("line",),
    "in": ("inch", "inches", "international inch"),
    "ft": ("foot", "feet", "international foot", "international feet"),
    "yd": ("yard", "international yard"),
    "mi": ("mile", "statute mile", "international mile"),
    "nmi": ("nautical mile", "kmi"),
    "fathom": ("fath",),
    "ua": ("au", "astronomical unit"),
    "ly": ("light year", "lightyear"),
    "pc": ("parsec",),
    "US survey inch": ("us in",),
    "US survey foot": ("us survey feet", "us ft", "ftus", "foot us"),
    "US survey yard": ("us yd",),
    "US survey chain": ("us ch",),
    "US survey mile": ("us mi",),
}
_UNCALIBRATED_NAMES = ("", "unknown", "none", "pixel", "px", "reference frame")


def parse_unit(name: str | None) -> str | None:
    """Return the canonical symbol of a length unit, None for pixels or no unit, or `name` if it is unrecognised."""
    if name is None:
        return None
    if name.strip() in METRES_PER_UNIT:  # case distinguishes Mm from mm
        return name.strip()
    units_by_spelling = _get_units_by_spelling()
    spelling = _normalize_spelling(name)
    if spelling in units_by_spelling:
        return units_by_spelling[spelling]
    singular = spelling.removesuffix("s")
    if len(singular) > len("mm") and singular in units_by_spelling:  # "ms" and "s" are units of time
        return units_by_spelling[singular]
    return name


def is_length_unit(name: str | None) -> bool:
    """Return whether `name` is a recognised spelling of a length unit."""
    return parse_unit(name) in METRES_PER_UNIT


def get_conversion_factor(source_unit: str | None, target_unit: str | None) -> float:
    """Return the factor that converts lengths from `source_unit` to `target_unit`; raise if there is none."""
    source, target = parse_unit(source_unit), parse_unit(target_unit)
    if source == target:
        return 1.0
    if source not in METRES_PER_UNIT or target not in METRES_PER_UNIT:
        unrecognised = target_unit if source in METRES_PER_UNIT else source_unit
        raise GridError(
            f"cannot convert lengths from {source_unit!r} to {target_unit!r}: {unrecognised!r} is not a known "
            "unit of length."
        )
    return METRES_PER_UNIT[source] / METRES_PER_UNIT[target]


def _normalize_spelling(name: str) -> str:
    return name.strip().casefold().replace("_", " ").replace("-", " ")


@cache
def _get_units_by_spelling() -> dict[str, str | None]:
    # Submultiples come last in METRES_PER_UNIT, so that "MM" is mm and not Mm.
    spellings: dict[str, str | None] = {unit: unit for unit in METRES_PER_UNIT}
    spellings |= {prefix + name: f"{symbol}m" for symbol, prefix, _ in _SI_PREFIXES for name in ("meter", "metre")}
    spellings |= {alias: unit for unit, aliases in _ALIASES.items() for alias in aliases}
    spellings |= dict.fromkeys(_UNCALIBRATED_NAMES)
    return {_normalize_spelling(spelling): unit for spelling, unit in spellings.items()}
