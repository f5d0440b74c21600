"""Airport weather stations, from the Iowa Environmental Mesonet."""

import io
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from scarline.boxes import Box
from scarline.detections.sphere import to_points
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import DAY_S, cached, for_this_run, life_of
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError, Reply, Service, check_last_row
from scarline.sources.wanted import Period, in_words

IEM = Service(
    "The Iowa Environmental Mesonet",
    "https://mesonet.agron.iastate.edu",
    ("SCARLINE_IEM_URL",),
    allowance=(1, 1.1),
    read_timeout_s=300,
)
CREDIT = "Station reports from the Iowa Environmental Mesonet", "https://mesonet.agron.iastate.edu/"
COLUMNS = {
    "wind": ["sknt", "drct", "gust"],
    "temperature": ["tmpc"],
    "humidity": ["relh"],
    "rainfall": ["p01m"],
}
REACH_KM = 150
STATIONS_PER_CALL, MAX_STATIONS = 20, 200
DAY = pd.Timedelta(days=1)


def stations_near(box: Box, days: Period) -> list[str]:
    """Those in and near the box, nearest to its middle first. IEM lists only working stations."""

    def read(reply: Reply) -> pd.DataFrame:
        IEM.check(reply)
        rows = [
            (each["id"], *each["geometry"]["coordinates"][:2], each["properties"].get("archive_begin") or "0")
            for each in json.loads(reply.body)["features"]
        ]
        return pd.DataFrame(rows or None, columns=["id", "longitude", "latitude", "since"])

    def write(path: Path) -> None:
        IEM.ask("/geojson/network/AZOS.geojson", read).to_csv(path, index=False)

    kept = cached("stations.csv", IEM.url("/"), write, 7 * DAY_S)
    table = pd.read_csv(kept, dtype={"id": str, "since": str}, keep_default_na=False)
    table = table[box.padded(REACH_KM).holds(table["latitude"], table["longitude"])]
    table = table[(table["since"] <= f"{days[1]:%Y-%m-%d}") & table["id"].map(_is_identifier).astype(bool)]
    if table.empty:
        raise NothingFoundError(
            f"No station lies within {REACH_KM} km of the area. Name a --station, or fetch weather."
        )
    middle = to_points(np.array((box.south + box.north) / 2), np.array((box.west + box.east) / 2))
    apart = np.linalg.norm(
        to_points(table["latitude"].to_numpy(), table["longitude"].to_numpy()) - middle, axis=1
    )
    inside = int(box.holds(table["latitude"], table["longitude"]).sum())
    return list(dict.fromkeys(table["id"].iloc[apart.argsort()]))[: inside + 12]


def reports(stations: Sequence[str], days: Period, variables: Collection[str], progress: Progress) -> Fetched:
    """One table of routine and special reports, in IEM's own columns and units."""
    names = list(dict.fromkeys(map(_as_listed, stations)))
    if len(names) > MAX_STATIONS:
        raise InputError(f"That is {len(names):,} stations, and the limit is {MAX_STATIONS}. Choose fewer.")
    columns = [column for variable in variables for column in COLUMNS[variable]]
    every_day = pd.Series(pd.date_range(*days))
    calls = [
        (names[first : first + STATIONS_PER_CALL], year.iloc[0], year.iloc[-1])
        for _, year in every_day.groupby(every_day.dt.year)
        for first in range(0, len(names), STATIONS_PER_CALL)
    ]
    parts = []
    for done, call in enumerate(calls):
        progress("Fetching station reports", done, len(calls))
        parts.append(pd.read_csv(_call(*call, columns, progress), dtype=str, keep_default_na=False))
    table = pd.concat(parts)
    if table.empty:
        raise NothingFoundError(
            f"{', '.join(names)} reported nothing from {in_words(days)}. Check the names and the dates."
        )
    notices = []
    if silent := [name for name in names if name not in set(table["station"].unique())]:
        notices.append(f"These stations are unknown, or reported nothing then: {', '.join(silent)}.")
    # Stations abroad have no gauge in this archive, and can read 0 where they mean nothing.
    if "p01m" in table and (abroad := ~table["station"].str.fullmatch(r"...|P[AH]..")).any():
        table = (
            table.drop(columns="p01m") if abroad.all() else table.assign(p01m=table["p01m"].mask(abroad, "M"))
        )
        notices.append("Stations outside the United States report no rain here.")
    return Fetched(
        [for_this_run("stations.csv", lambda path: table.to_csv(path, index=False))], *CREDIT, notices
    )


def _is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Z0-9_]{3,4}", name))


def _as_listed(name: str) -> str:
    if not _is_identifier(name := name.strip().upper()):
        raise InputError(f"{name!r} is not a station. Give its three or four letters, such as YCKN or DSM.")
    return name.removeprefix("K") if len(name) == 4 else name


def _call(
    names: Sequence[str], first: pd.Timestamp, last: pd.Timestamp, columns: list[str], progress: Progress
) -> Path:
    query = {
        "station": ",".join(names),
        "data": ",".join(columns),
        "sts": f"{first:%Y-%m-%d}T00:00:00Z",
        "ets": f"{last + DAY:%Y-%m-%d}T00:00:00Z",
        "tz": "UTC",
        "format": "onlycomma",
        "latlon": "yes",
        "report_type": "3,4",
    }

    def read(reply: Reply) -> bytes:
        IEM.check(reply)
        check_last_row(reply.body)
        if not {"station", "valid", "lon", "lat"} <= set(pd.read_csv(io.BytesIO(reply.body), dtype=str)):
            raise ValueError("This is not a table of reports.")
        return reply.body

    def write(path: Path) -> None:
        path.write_bytes(IEM.ask("/cgi-bin/request/asos.py", read, params=query, progress=progress))

    return cached("reports.csv", [IEM.url("/"), query], write, life_of(last))
