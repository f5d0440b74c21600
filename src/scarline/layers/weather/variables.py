"""The weather variables, their standard units, and the values that they can take."""

from collections.abc import Mapping
from typing import NamedTuple

from scarline.errors import InputError
from scarline.layers.units import CHOICES, Unit, given_unit


class Variable(NamedTuple):
    dimension: str
    units: str
    lowest: float
    highest: float


VARIABLES = {
    "temperature": Variable("temperature", "°C", -90, 60),
    "dew_point": Variable("temperature", "°C", -90, 40),
    "relative_humidity": Variable("percent", "%", 0, 105),
    "wind_speed": Variable("speed", "m/s", 0, 75),
    "wind_from": Variable("bearing", "degrees", 0, 360),
    "wind_east": Variable("speed", "m/s", -75, 75),
    "wind_north": Variable("speed", "m/s", -75, 75),
    "rainfall": Variable("depth", "mm", 0, 30_000),
    "runoff": Variable("depth", "mm", 0, 30_000),
    "soil_moisture": Variable("fraction", "1", 0, 1.01),
}
AMOUNTS = {name for name, variable in VARIABLES.items() if variable.dimension == "depth"}


def given_units(units: Mapping[str, str]) -> dict[str, Unit]:
    """Check the units that a user gave. That of wind speed holds for its components too."""
    for name in units.keys() - VARIABLES.keys():
        raise InputError(f"--units names {name!r}, which is none of altitude, {', '.join(VARIABLES)}.")
    given = {name: given_unit(name, text, VARIABLES[name].dimension) for name, text in units.items()}
    if "wind_speed" in given:
        given = dict.fromkeys(["wind_east", "wind_north"], given["wind_speed"]) | given
    return given


def unknown_units(source: object, columns: Mapping[str, object]) -> InputError:
    """Ask for the unit of each variable, named with its column."""
    options = ", ".join(f"--units {name}=UNIT ({CHOICES[VARIABLES[name].dimension]})" for name in columns)
    return InputError(
        f"{source} does not state the unit of {', '.join(map(str, columns.values()))}. Give {options}."
    )


def impossible_values(source: object, column: object, name: str, example: float) -> InputError:
    variable = VARIABLES[name]
    return InputError(
        f"{source}: {column} comes to {example:g} {variable.units} and the like, which is impossible. "
        f"Give its true unit with --units {name}=UNIT ({CHOICES[variable.dimension]})."
    )
