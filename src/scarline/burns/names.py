"""What the providers' names for files and bands tell: sensor, band and date."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta


@dataclass(frozen=True)
class Sensor:
    name: str
    pattern: str
    nir: tuple[str, ...]
    """Band labels, the preferred one first."""
    swir: tuple[str, ...]


OLI = Sensor("Landsat 8-9", r"L[CO]0[89]_", ("b5",), ("b7",))
THEMATIC_MAPPER = Sensor("Landsat 4-7", r"L[TE]0[457]_", ("b4",), ("b7",))
# B8A shares the 20 m grid of B12, and is the band most like Landsat's.
SENTINEL = Sensor("Sentinel-2", r"S2[A-D]_|T\d\d[A-Z]{3}_\d{8}T", ("b8a", "b8"), ("b12",))
MODIS = Sensor("MODIS", r"MCD43A4|Nadir_Reflectance", ("b2",), ("b7",))
MODIS_HALF_WINDOW = timedelta(8)  # MCD43A4 blends the 16 days around its date
SENSORS = (OLI, THEMATIC_MAPPER, SENTINEL, MODIS)

NIR_WORDS = ("nir08", "nir")
SWIR_WORDS = ("swir22", "swir2", "swir")
OTHER_SWIR = ("swir16", "swir1", "b11")  # 1.6 micrometres, which the severity classes were not made for
QUALITY_LABELS = ("qapixel", "scl")

_LABEL = re.compile(
    r"(?<![a-z0-9])(?<!quality_)"
    r"(?:(?:sr_)?(?:band[_ ]?|b)0?(?P<number>8a|\d\d?)|nir(?:08)?|swir[_ -]?(?:22|16|2|1)?|qa_pixel|scl)"
    r"(?:_[126]0m)?(?![a-z0-9])",
    re.IGNORECASE,
)
_DATES = {
    r"(?:\.A|doy|Date_)((?:19|20)\d\d_?\d{3})(?!\d)": "%Y%j",
    r"(?<!\d)((?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d)(?!\d)": "%Y%m%d",
}


def band_label(name: str) -> str | None:
    """The band that a name speaks of, in one spelling.

    >>> [band_label(name) for name in ("LC08_X_SR_B5", "T10SEJ_B08_10m", "SWIR_2", "dem")]
    ['b5', 'b8', 'swir2', None]
    """
    matches = list(_LABEL.finditer(name))
    if not matches:
        return None
    if number := matches[-1]["number"]:
        return f"b{number.lower()}"
    return re.sub(r"_[126]0m|[_ -]", "", matches[-1][0].lower())


def scene_name(stem: str) -> str:
    """What the band files of one scene have in common."""
    return re.sub(r"[_. -]{2,}", "_", _LABEL.sub("", stem)).strip("_. -")


def sensor_of(name: str, labels: Collection[str | None] = ()) -> Sensor | None:
    """By the product's name, or else by bands that only one sensor has."""
    for sensor in SENSORS:
        if re.search(rf"(?<![A-Z0-9])(?:{sensor.pattern})", name, re.IGNORECASE):
            return sensor
    if "b12" in labels:
        return SENTINEL
    numbered = {label for label in labels if label and label.startswith("b")}
    if numbered == {"b5", "b7"} or re.search("SR_B6|ST_B10", name):
        return OLI
    return THEMATIC_MAPPER if "ST_B6" in name else None


def day_of(name: str) -> date | None:
    """The first date in a name, which in every product is that of the view and not of its processing."""
    for pattern, layout in _DATES.items():
        if found := re.search(pattern, name):
            with suppress(ValueError):
                return datetime.strptime(re.sub(r"\D", "", found[1]), layout).date()
    return None
