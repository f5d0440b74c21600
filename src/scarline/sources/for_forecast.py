"""What a forecast needs, for a box and a time.

A box is west, south, east and north in degrees, and may cross the antimeridian. A failure is an `InputError`,
and a `ServiceError` where the service is the cause.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from scarline.boxes import Box
from scarline.progress import Progress, silent
from scarline.sources import open_meteo, overpass
from scarline.sources.cache import for_this_run
from scarline.sources.detections import before
from scarline.sources.fetched import Fetched
from scarline.sources.open_meteo import Place
from scarline.sources.service import ServiceError

__all__ = ["Fetched", "ServiceError", "assets", "detections", "terrain", "weather"]

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
FIRE_MARGIN_KM = 50
WEATHER_POINTS = 500  # within one minute's free allowance
WEATHER_STEPS = 0.1, 0.25, 0.5  # degrees
ARCHIVED_AFTER = 7 * DAY
MAX_ASSET_BOXES, BOXES_PER_QUERY = 100, 20


def detections(
    box: Sequence[float], as_of: pd.Timestamp | None = None, progress: Progress = silent
) -> Fetched:
    """The month of detections before `as_of`, or before now, in and around a box."""
    around = Box.of(box).padded(FIRE_MARGIN_KM).snapped(0.25)
    return before(around, pd.Timestamp.now("UTC") if as_of is None else as_of, progress)


def weather(
    places: Sequence[Place], as_of: pd.Timestamp | None = None, progress: Progress = silent
) -> Fetched:
    """Hourly weather for the 24 hours after `as_of`. Places are (latitude, longitude), foremost first."""
    if not len(places):
        return Fetched([], *open_meteo.CREDIT)
    now = pd.Timestamp.now("UTC")
    as_of = now if as_of is None else as_of
    points, notices = _weather_points(places)
    days = pd.date_range((as_of - HOUR).floor("D"), (as_of + DAY + HOUR).floor("D"))
    product = open_meteo.ARCHIVE if now - as_of > ARCHIVED_AFTER else open_meteo.FORECAST
    table = open_meteo.hourly(
        points, days, product, ["wind", "temperature", "humidity", "rainfall"], progress
    )
    coming = table[table["time_utc"].dt.tz_localize("UTC").between(as_of, as_of + DAY)]
    if coming["time_utc"][coming.filter(like="wind_").count(axis="columns") >= 2].nunique() < 18:
        raise ServiceError(f"Open-Meteo has no wind for the 24 hours after {as_of:%Y-%m-%d %H:%M} UTC.")
    path = for_this_run("weather.csv", lambda path: table.to_csv(path, index=False))
    return Fetched([path], *open_meteo.CREDIT, notices, hindcast=now - as_of > HOUR)


def terrain(boxes: Sequence[Sequence[float]], progress: Progress = silent) -> Fetched:
    """Heights, at about 230 m, for these boxes, the foremost first."""
    from scarline.sources.terrain import COPERNICUS, coarse_heights

    if not len(boxes):
        return Fetched([], *COPERNICUS.credit)
    return coarse_heights([Box.of(box) for box in boxes], progress)


def assets(boxes: Sequence[Sequence[float]], progress: Progress = silent) -> Fetched:
    """Settlements and main roads in these boxes, the foremost first. A theme with nothing gives no file."""
    wanted = list(dict.fromkeys(Box.of(box).snapped(0.1) for box in boxes))
    kept, notices = wanted[:MAX_ASSET_BOXES], []
    if len(wanted) > len(kept):
        notices.append(f"Settlements and roads were fetched for only the {len(kept)} largest fires.")
    groups = [kept[first : first + BOXES_PER_QUERY] for first in range(0, len(kept), BOXES_PER_QUERY)]
    paths: list[Path] = []
    for title, theme in [("Settlements", overpass.SETTLEMENTS), ("Roads", overpass.MAIN_ROADS)]:
        try:
            if found := overpass.features(theme, groups, progress):
                paths.append(overpass.as_file(theme, found))
        except ServiceError as error:
            if not paths:
                raise
            notices.append(f"{title} could not be fetched, so none is rated. {error}")
    if kept and not paths:
        notices.append("OpenStreetMap has no settlement or main road near the fires.")
    return Fetched(paths, *overpass.CREDIT, notices)


def _weather_points(places: Sequence[Place]) -> tuple[list[Place], list[str]]:
    """The first place in each cell of the finest lattice that keeps the points few enough."""
    table = pd.DataFrame(list(places), dtype=float)
    for step in WEATHER_STEPS:
        points = table[~(table // step).duplicated()].round(2)
        if len(points) <= WEATHER_POINTS:
            break
    notice = (
        f"To stay within Open-Meteo's limits, weather was fetched for the {WEATHER_POINTS} places with the "
        "largest fires. The other fires have the wind of a place up to 150 km away, or none."
    )
    return list(points.head(WEATHER_POINTS).itertuples(index=False, name=None)), [notice] * (
        len(points) > WEATHER_POINTS
    )
