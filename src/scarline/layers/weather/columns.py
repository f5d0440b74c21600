"""What the columns of a station table hold, and in which units, going by their names."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from scarline.errors import InputError
from scarline.layers.places import POSITION_NAMES
from scarline.layers.units import Unit, find_unit
from scarline.layers.weather.variables import VARIABLES
from scarline.tables import key

EXTREMES = {"highest_temperature": "temperature", "lowest_temperature": "temperature"}

_MEASURED = {
    "temperature": "temperature temp t tavg tmean tair tmp t2m tas temperatura tmed",
    "highest_temperature": "tmax maxtemp tempmax maxtemperature temperaturemax maximumtemperature tasmax",
    "lowest_temperature": "tmin mintemp tempmin mintemperature temperaturemin minimumtemperature tasmin",
    "dew_point": "dewpoint dewp dewpointtemperature dewpointtemp d2m",
    "relative_humidity": "relativehumidity humidity humid rh relh relhum",
    "wind_speed": "windspeed wind ws wspd windspd speed awnd windvelocity",
    "wind_from": "winddirection winddir windfrom windfromdirection wd wdir drct winddrct direction",
    "wind_east": "u u10 windu uwind windeast eastwardwind",
    "wind_north": "v v10 windv vwind windnorth northwardwind",
    "rainfall": "rainfall rain precipitation precip prcp prec ppt precipitacion",
    "runoff": "runoff",
    "soil_moisture": "soilmoisture",
}
_IEM = {
    "tmpf": ("temperature", "F"),
    "tmpc": ("temperature", "C"),
    "dwpf": ("dew_point", "F"),
    "dwpc": ("dew_point", "C"),
    "sknt": ("wind_speed", "knots"),
    "sped": ("wind_speed", "mph"),
    "p01i": ("rainfall", "in"),
    "p01m": ("rainfall", "mm"),
}
_FILLERS = {
    "2m",
    "10m",
    "air",
    "mean",
    "avg",
    "average",
    "total",
    "sum",
    "amount",
    "at",
    "surface",
    "prevailing",
}
_FILLERS |= {"hourly", "daily", "monthly", "annual", "yearly", "normal"}
_LABELS = {
    "station": "stationid station stid stationcode siteid site id code origin faa icao wmo stationname name",
    "timestamp": "timeutc datetimeutc utc valid validtime timehour datetime timestamp localtime timelocal",
    "date": "date dateutc obsdate localdate fecha datum",
    "time": "time hour",
    "year": "year",
    "month": "month",
    "day": "day",
}
MEANINGS = [*_LABELS, *POSITION_NAMES, *_MEASURED]


class Column(NamedTuple):
    name: Hashable
    unit: Unit | None


def check_meanings(given: Mapping[str, str]) -> None:
    for meaning in given.keys() - set(MEANINGS):
        raise InputError(f"--column names {meaning!r}, which is none of {', '.join(MEANINGS)}.")


def measured_columns(names: Iterable[Hashable], given: Mapping[str, str]) -> dict[str, Column]:
    """Find each variable's column. Of several, the first that states its unit wins."""
    found: dict[str, Column] = {}
    for name in names:
        for meaning in _MEASURED:
            is_named, unit = _read_name(str(name), meaning)
            if meaning in given:
                is_named = key(name) == key(given[meaning])
            if is_named and (meaning not in found or (unit and not found[meaning].unit)):
                found[meaning] = Column(name, unit)
    return found


def label_columns(names: Iterable[Hashable], given: Mapping[str, str], meaning: str) -> list[Hashable]:
    """The columns that could hold a station's name or a part of the time, the likeliest first."""
    wanted = [key(given[meaning])] if meaning in given else _LABELS[meaning].split()
    return sorted((name for name in names if key(name) in wanted), key=lambda name: wanted.index(key(name)))


def _read_name(name: str, meaning: str) -> tuple[bool, Unit | None]:
    """Whether a name such as `wind_speed_10m_kmh` or `Mean Temp (°F)` is of this variable, and its unit."""
    dimension = VARIABLES[EXTREMES.get(meaning, meaning)].dimension
    if key(name) in _IEM:
        variable, text = _IEM[key(name)]
        return variable == meaning, find_unit(text, dimension)
    stem, *bracketed = re.split(r"[(\[]", name.replace("º", "°"), maxsplit=1)
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", stem))
    words = re.findall(r"[a-z0-9%]+", stem.encode("ascii", "ignore").decode().lower())
    stated = find_unit("".join(bracketed), dimension)
    for cut in range(1, len(words) + 1):
        tail = "".join(words[cut:])
        unit = find_unit(tail, dimension) or find_unit(tail.removeprefix("in"), dimension)
        if unit or not tail:
            subject = "".join(word for word in words[:cut] if word not in _FILLERS)
            return subject in _MEASURED[meaning].split(), unit or stated
    return False, None
