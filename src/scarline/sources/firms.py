"""NASA FIRMS: the keyless feeds, the area API and the yearly archives.

Rows keep FIRMS's own columns and text, and gain `time`.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd

from scarline.boxes import Box
from scarline.detections.names import satellite_name
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import HOUR_S, MINUTE_S, cached, for_this_run, place_of, store
from scarline.sources.keys import FIRMS_KEY, read_key
from scarline.sources.service import Reply, Service, ServiceError, check_last_row

FIRMS = Service("NASA FIRMS", "https://firms.modaps.eosdis.nasa.gov", ("SCARLINE_FIRMS_URL",), (4500, 600))
CREDIT = "Active fire data from NASA FIRMS (LANCE, ESDIS)", "https://firms.modaps.eosdis.nasa.gov/"
GET_A_KEY = f"Get a free one at {FIRMS.origin}/api/map_key/ and set {FIRMS_KEY[0]}."
COLUMNS = "latitude longitude bright_ti4 scan track acq_date acq_time satellite confidence version bright_ti5"
COLUMNS += " frp daynight"
DAY = pd.Timedelta(days=1)
DAYS_PER_CALL = 5
SETTLED_AFTER = 3 * DAY  # by then real-time rows are withdrawn, and late granules are in


class Satellite(NamedTuple):
    name: str
    source: str
    feed: str | None
    archive: str | None


NOAA_20 = Satellite("NOAA-20", "VIIRS_NOAA20", "noaa-20-viirs-c2/csv/J1_VIIRS_C2", "viirs-jpss1")
NOAA_21 = Satellite("NOAA-21", "VIIRS_NOAA21", "noaa-21-viirs-c2/csv/J2_VIIRS_C2", None)
SUOMI_NPP = Satellite("S-NPP", "VIIRS_SNPP", None, "viirs-snpp")
MODIS = Satellite("MODIS", "MODIS", "modis-c6.1/csv/MODIS_C6_1", "modis")
SATELLITES = NOAA_20, NOAA_21, SUOMI_NPP, MODIS
Availability = dict[str, tuple[pd.Timestamp, pd.Timestamp]]


def satellite_named(name: str) -> Satellite:
    known = {each.name: each for each in SATELLITES}
    if (found := known.get(satellite_name(name) or "")) is None:
        raise InputError(f"There is no satellite {name!r}. Choose {', '.join(known).lower()}.")
    return found


def has_key() -> bool:
    return read_key(FIRMS_KEY) is not None


def feed(satellite: Satellite, window: str, progress: Progress) -> pd.DataFrame:
    """The whole world's last `window` (24h, 48h or 7d), as it is now.

    The regional files are smaller, but their edges are not documented, and a quiet one looks stalled.
    """
    url = FIRMS.url(f"/data/active_fire/{satellite.feed}_Global_{window}.csv")
    # The kept copy, whose first line is its ETag, serves only while FIRMS says that it is current.
    kept = place_of("feed.txt", url, HOUR_S)
    tag, _, body = (kept.read_bytes() if kept.is_file() else b"").partition(b"\n")

    def read(reply: Reply) -> pd.DataFrame:
        if reply.status == 304 and tag:
            return _parse(body)
        rows = _rows(reply)
        if new_tag := reply.headers.get("ETag"):
            store(kept, lambda path: path.write_bytes(f"{new_tag}\n".encode("latin-1") + reply.body))
        return rows

    step = f"Fetching {satellite.name} detections"
    return FIRMS.ask(url, read, headers={"If-None-Match": tag or None}, progress=progress, step=step)


def availability() -> Availability:
    """The first and last day of each of the area API's sources."""

    def parse(body: bytes) -> Availability:
        table = pd.read_csv(io.BytesIO(body), index_col="data_id").dropna()
        first, last = (
            pd.to_datetime(table[name], format="%Y-%m-%d", utc=True) for name in ("min_date", "max_date")
        )
        return {source: (first[source], last[source]) for source in table.index}

    def read(reply: Reply) -> bytes:
        _check(reply, b"data_id,")
        check_last_row(reply.body)
        if not parse(reply.body):
            raise ValueError("No source is listed.")
        return reply.body

    def write(path: Path) -> None:
        path.write_bytes(FIRMS.ask(f"/api/data_availability/csv/{_key()}/ALL", read))

    return parse(cached("availability.csv", FIRMS.url("/"), write, 10 * MINUTE_S).read_bytes())


def source_on(day: pd.Timestamp, satellite: Satellite, available: Availability) -> str | None:
    """Science quality where there is any, since it replaces the near-real-time rows."""
    for source in (f"{satellite.source}_SP", f"{satellite.source}_NRT"):
        if source in available and available[source][0] <= day <= available[source][1]:
            return source
    return None


def best_satellites(days: pd.DatetimeIndex, available: Availability) -> list[Satellite]:
    """The two VIIRS satellites that saw most of these days, or MODIS where none did."""
    seen = {each: sum(source_on(day, each, available) is not None for day in days) for each in SATELLITES}
    viirs = sorted((each for each in SATELLITES if each is not MODIS and seen[each]), key=lambda s: -seen[s])
    return viirs[:2] or [MODIS] * bool(seen[MODIS])


def area(
    box: Box, satellite: Satellite, days: pd.DatetimeIndex, available: Availability, progress: Progress
) -> tuple[pd.DataFrame, pd.DatetimeIndex]:
    """The rows of these consecutive UTC days, and the days for which FIRMS has no data."""
    sources = pd.Series([source_on(day, satellite, available) for day in days], days, object)
    # Calls keep to a fixed calendar of five days, so that a period that moves on reuses them.
    blocks = [day.toordinal() // DAYS_PER_CALL for day in days]
    calls = [(each.iloc[0], each.index) for _, each in sources.groupby([blocks, sources.to_numpy()])]
    parts = []
    for done, (source, some) in enumerate(calls):
        progress(f"Fetching {satellite.name} detections", done, len(calls))
        is_settled = some[-1] + DAY + SETTLED_AFTER < pd.Timestamp.now("UTC")
        parts += [_area_call(half, source, some, is_settled, progress) for half in box.halves()]
    return joined(parts), days[sources.isna()]


def yearly(satellite: Satellite, country: str, year: int, progress: Progress) -> pd.DataFrame:
    country = country.title() if country.islower() or country.isupper() else country
    name = f"{satellite.archive}_{year}_{'_'.join(country.split())}.csv"
    target = f"/data/country/{satellite.archive}/{year}/{quote(name, safe='')}"
    try:
        return _kept(target, FIRMS.url(target), progress=progress, step=f"Fetching {name}")
    except ServiceError as error:
        if error.status != 404:
            raise
        raise ServiceError(
            f"FIRMS has no archive {name}. Spell the country as at {FIRMS.origin}/country/, such as "
            f"'United States', and choose a finished year in which {satellite.name} flew."
        ) from None


def joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    parts = [part for part in parts if len(part)] or [_parse(COLUMNS.replace(" ", ",").encode())]
    return pd.concat(parts, ignore_index=True)


def within(box: Box, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[box.holds(rows["latitude"], rows["longitude"])]


def as_file(rows: pd.DataFrame) -> Path:
    table = rows.sort_values("time", kind="stable").drop(columns="time")
    return for_this_run("detections.csv", lambda path: table.to_csv(path, index=False))


def _key() -> str:
    if key := read_key(FIRMS_KEY):
        return key
    raise InputError(f"Detections for a past date need a FIRMS key. {GET_A_KEY}")


def _area_call(
    box: Box, source: str, days: pd.DatetimeIndex, is_settled: bool, progress: Progress
) -> pd.DataFrame:
    call = f"{source}/{box}/{len(days)}/{days[0]:%Y-%m-%d}"
    cost = 2 * len(days) * math.ceil((box.east - box.west) / 60) * math.ceil((box.north - box.south) / 60)
    target = f"/api/area/csv/{_key()}/{call}"
    if is_settled:
        return _kept(target, [FIRMS.url("/"), call], cost=cost, progress=progress)
    return FIRMS.ask(target, _rows, cost=cost, progress=progress)


def _kept(
    target: str, identity: object, *, progress: Progress, cost: float = 1, step: str = ""
) -> pd.DataFrame:
    fetched = []

    def write(path: Path) -> None:
        body, rows = FIRMS.ask(
            target, lambda reply: (reply.body, _rows(reply)), cost=cost, progress=progress, step=step
        )
        path.write_bytes(body)
        fetched.append(rows)

    path = cached("detections.csv", identity, write)
    return fetched[0] if fetched else _parse(path.read_bytes())


def _check(reply: Reply, start: bytes) -> None:
    """FIRMS's errors are plain text, and may come with any status."""
    if reply.status == 200 and reply.body.removeprefix(b"\xef\xbb\xbf").startswith(start):
        return
    if "Invalid MAP_KEY" in reply.gist:
        raise ServiceError(f"FIRMS does not accept the key (Invalid MAP_KEY). {GET_A_KEY}")
    if "transaction limit" in reply.gist:
        raise ServiceError("The FIRMS key has reached its transaction limit. Try again in ten minutes.")
    FIRMS.check(reply)
    raise FIRMS.unusable(reply)


def _rows(reply: Reply) -> pd.DataFrame:
    _check(reply, b"latitude,")
    return _parse(reply.body)


def _parse(body: bytes) -> pd.DataFrame:
    check_last_row(body)
    text = dict.fromkeys(
        ["acq_date", "satellite", "instrument", "confidence", "version", "daynight"], "category"
    )
    text |= {"latitude": "float64", "longitude": "float64", "acq_time": "category", "type": "category"}
    rows = pd.read_csv(io.BytesIO(body), dtype=text)
    dates, clocks = rows["acq_date"].cat, rows["acq_time"].cat
    hhmm = clocks.categories.astype(str).str.replace(":", "").astype(int)
    minutes = pd.to_timedelta(hhmm // 100 * 60 + hhmm % 100, "min")
    days = pd.to_datetime(dates.categories, format="%Y-%m-%d", utc=True)
    if (dates.codes < 0).any() or (clocks.codes < 0).any():
        raise ValueError("A row has no time.")
    return rows.assign(time=(days[dates.codes] + minutes[clocks.codes]).as_unit("s"))
