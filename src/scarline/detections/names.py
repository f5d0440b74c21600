"""The names that providers give to columns, satellites and confidence levels."""

import re
from collections.abc import Hashable, Iterable, Mapping

from scarline.errors import InputError
from scarline.tables import key

# Compared without case, spaces, punctuation or bracketed units. Earlier names win.
COLUMNS = {
    "latitude": "latitude lat latitud latitudine latdd y",
    "longitude": "longitude lon lng long longitud longitudine londd x",
    "timestamp": "datetime acqdatetime acqat observedat detectiontime datahoragmt timestamp datetimeutc"
    " timeutc acquisitiondatetime datahora",
    "date": "acqdate dateacquired acquisitiondate date fecha",
    "time": "acqtime acquisitiontime gmt time hhmm hora",
    "satellite": "satellite sat satelite satsrc platform",
    "sensor": "instrument sensor datasource source",
    "frp": "frp frpmw fireradiativepower",
    "brightness": "brightti4 brightness brightnessk brightnessi4k bt4temp",
    "scan": "scan scankm ds spix",
    "track": "track trackkm dt tpix",
    "confidence": "confidence conf",
    "type": "type",
}

GEOSTATIONARY, OTHER_SENSOR = "geostationary", "other"
_SATELLITES = {
    GEOSTATIONARY: r"goes|^g1[6-9]$|^msg|^mtg|^met(eosat|\d)|^him|^h0?[89]$|^gk2|^fy4|insat|"
    r"^a[bh]i|seviri|^fci",
    OTHER_SENSOR: r"metop|noaa1\d|avhrr|sentinel|slstr|^s3[ab]|^fy3",
    "S-NPP": r"^n$|npp|suomi|^vnp",
    "NOAA-20": r"^1$|n20|noaa20|^j0?1|jpss1|^vj1",
    "NOAA-21": r"^2$|n21|noaa21|^j0?2|jpss2|^vj2",
    "Terra": r"^t$|terra",
    "Aqua": r"^a$|aqua",
    "Landsat": r"^l[c0]*[89]$|landsat|^oli",
    "MODIS": r"modis",
    "VIIRS": r"viirs",
}
SENSORS = {
    **dict.fromkeys(["S-NPP", "NOAA-20", "NOAA-21", "VIIRS"], "VIIRS"),
    **dict.fromkeys(["Terra", "Aqua", "MODIS"], "MODIS"),
    "Landsat": "OLI",
}
"""The sensor of each satellite. VIIRS and MODIS also stand for a satellite that the file does not name."""

SATELLITES = [*SENSORS, GEOSTATIONARY, OTHER_SENSOR]


def find_columns(names: Iterable[Hashable], given: Mapping[str, str]) -> dict[str, Hashable]:
    """Map each meaning in `COLUMNS` to the column that has it. `given` maps meanings to unusual names."""
    if unknown := set(given) - set(COLUMNS):
        raise InputError(f"{min(unknown)!r} is not a column that scarline uses: {', '.join(COLUMNS)}.")
    available = {key(name): name for name in reversed(list(names))}
    found = {meaning: available.pop(key(name)) for meaning, name in given.items() if key(name) in available}
    for meaning, known in COLUMNS.items():
        if meaning not in found and (matches := [name for name in known.split() if name in available]):
            found[meaning] = available[matches[0]]
    if "timestamp" in found and "timestamp" in given:
        found = {meaning: name for meaning, name in found.items() if meaning not in ("date", "time")}
    return found


def satellite_name(written: object) -> str | None:
    text = key(re.sub(r"[.,]0$", "", str(written)))
    return next((name for name, pattern in _SATELLITES.items() if re.search(pattern, text)), None)


def confidence_level(written: object) -> str | None:
    """VIIRS and Landsat use words or their initials, and MODIS a percentage."""
    if percent := re.match(r"\s*(\d+)", str(written)):
        return "low" if int(percent[1]) < 30 else "nominal" if int(percent[1]) < 80 else "high"
    return {"l": "low", "n": "nominal", "m": "nominal", "h": "high"}.get(key(written)[:1])


def is_fixed_type(written: object) -> bool:
    """FIRMS types 1 to 3 are volcanoes, other static land sources and offshore sources."""
    return bool(re.search(r"^[123]([.,]0)?$|volcan|static|offshore", str(written).strip().casefold()))
