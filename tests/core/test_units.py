import pyproj
import pytest

from gridwave.core.errors import GridError
from gridwave.core.units import METRES_PER_UNIT, get_conversion_factor, is_length_unit, parse_unit


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[(name, "µm") for name in ("um", "μm", "Microns", "\\u00B5m", "micrometre")],
        *[(name, "US survey foot") for name in ("US_survey_feet", "us-ft", "Foot_US")],
        *[(name, None) for name in (None, "", "pixels", "reference frame")],
        *[("Mm", "Mm"), ("MM", "mm"), ("Meters", "m"), ("\u212b", "Å"), ("ms", "ms"), ("s", "s")],
    ],
)
def test_parse_unit(name, expected):
    assert parse_unit(name) == expected


def test_factors_match_epsg():
    epsg_units = pyproj.get_units_map(auth_name="EPSG", category="linear")
    units = [unit for name, unit in epsg_units.items() if is_length_unit(name)]
    assert len(units) > 20
    for unit in units:
        assert METRES_PER_UNIT[parse_unit(unit.name)] == pytest.approx(unit.conv_factor, rel=1e-12), unit.name


def test_conversion_factor():
    assert 2e-5 * get_conversion_factor("dm", "micron") == pytest.approx(2)
    with pytest.raises(GridError, match="'cubit' is not a known unit"):
        get_conversion_factor("m", "cubit")
