"""The units that files state, and their conversion to the ones used inside."""

import re
from typing import NamedTuple

from scarline.errors import InputError


class Unit(NamedTuple):
    """`value * scale + offset` is in the standard unit. An amount per `seconds` is a rate."""

    scale: float
    offset: float = 0
    seconds: float | None = None


def _spellings(table: dict[str, Unit]) -> dict[str, Unit]:
    return {spelling: unit for spellings, unit in table.items() for spelling in spellings.split()}


_DEPTHS = _spellings(
    {
        "mm millimetre millimetres millimeter millimeters kg/m2 kgm-2 l/m2": Unit(1),
        "cm": Unit(10),
        "m metre metres meter meters mofwaterequivalent": Unit(1000),
        "in inch inches": Unit(25.4),
    }
)
_PERIODS = {"s": 1, "h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
_PERIODS |= dict.fromkeys(["a", "y", "yr", "year"], 31_557_600)

_UNITS = {
    "height": _spellings(
        {
            "m metre metres meter meters masl": Unit(1),
            "dm": Unit(0.1),
            "cm centimetre centimetres centimeter centimeters": Unit(0.01),
            "ft foot feet internationalfoot": Unit(0.3048),
            "ftus us-ft ussurveyfoot ussurveyfeet footus": Unit(1200 / 3937),
        }
    ),
    "temperature": _spellings(
        {
            "c celsius centigrade": Unit(1),
            "k kelvin": Unit(1, -273.15),
            "f fahrenheit": Unit(5 / 9, -160 / 9),
        }
    ),
    "speed": _spellings(
        {
            "m/s ms ms-1 ms1 mps m/sec meterspersecond metrespersecond": Unit(1),
            "km/h kmh kmh-1 kph kmph km/hr": Unit(1 / 3.6),
            "mph mp/h mi/h": Unit(0.44704),
            "kt kts kn knot knots": Unit(1852 / 3600),
        }
    ),
    "depth": _DEPTHS
    | dict.fromkeys(["mm/month", "mmmonth-1"], Unit(1))
    | {
        form.format(depth, period): unit._replace(seconds=seconds)
        for depth, unit in _DEPTHS.items()
        for period, seconds in _PERIODS.items()
        for form in ("{}/{}", "{}{}-1", "{}{}", "{}per{}")
    },
    "percent": _spellings({"% pct percent": Unit(1), "1 fraction": Unit(100)}),
    "fraction": _spellings(
        {"1 fraction m3/m3 m3m-3 fractionoffullness": Unit(1), "% pct percent": Unit(0.01)}
    ),
    "bearing": _spellings({"deg true": Unit(1), "rad radian radians": Unit(57.29577951308232)}),
}
CHOICES = {
    "height": "m or ft",
    "temperature": "C, F or K",
    "speed": "m/s, km/h, mph or knots",
    "depth": "mm, in or m, or a rate such as mm/h or m/day",
    "percent": "% or fraction",
    "fraction": "fraction or %",
    "bearing": "deg or rad",
}


def find_unit(text: str | None, dimension: str) -> Unit | None:
    """Understand a unit as files write it, such as `m s**-1`, `°F` or `degrees_Celsius`."""
    if not text:
        return None
    plain = re.sub(r"[\s_*^.()\[\]]", "", text.lower().translate(str.maketrans("²³⁻¹", "23-1")))
    bare = re.sub(r"^(°|º|degrees?|deg)", "", plain) or "deg"
    return _UNITS[dimension].get(bare if plain else "")


def given_unit(name: str, text: str, dimension: str) -> Unit:
    """Understand a unit that the user gave."""
    if unit := find_unit(text, dimension):
        return unit
    raise InputError(f"{text!r} is not a unit of {name}. Use {CHOICES[dimension]}.")
