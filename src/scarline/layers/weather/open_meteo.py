"""Open-Meteo's exports, which give each point's position and clock apart from its weather."""

import csv
import io
import json
import re
from pathlib import Path

import pandas as pd

from scarline.errors import InputError
from scarline.limits import check_bytes, check_json, check_packed
from scarline.tables import Table, read_times
from scarline.tables.files import WORKBOOKS

OFFSET = "utc_offset_seconds"


def read_open_meteo(path: Path) -> Table | None:
    """Return the hourly weather as a station table, or None if this is no such export."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        check_packed(path, path)
    elif suffix == ".json":
        check_json(path, path)
    try:
        check_bytes(path.stat().st_size, path)
        if suffix in WORKBOOKS:
            text = pd.read_excel(path, header=None, engine="calamine").to_csv(header=False, index=False)
        else:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(2_000)
                text += file.read() if OFFSET in text else ""
    except Exception:  # the station reader explains what is wrong with the file
        return None
    if OFFSET not in text[:2_000]:
        return None
    try:
        rows = _from_json(text) if suffix == ".json" else _from_blocks(text)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise InputError(
            f"{path} is an Open-Meteo export without whole hourly weather. Export it again."
        ) from error
    table = Table(str(path), rows.set_axis(range(1, len(rows) + 1)), "hour")
    times = read_times(table, "time")
    if not pd.api.types.is_numeric_dtype(rows["time"]):  # Unix times are UTC already
        times -= pd.to_timedelta(table.numbers(OFFSET), "s")
    return Table(table.source, table.rows.drop(columns=["time", OFFSET]).assign(time_utc=times), "hour")


def _from_json(text: str) -> pd.DataFrame:
    content = json.loads(text)
    return pd.concat(
        pd.DataFrame(point["hourly"])
        .rename(
            columns={
                name: f"{name} ({unit})" for name, unit in point["hourly_units"].items() if name != "time"
            }
        )
        .assign(**{name: point[name] for name in ("latitude", "longitude", OFFSET)})
        for point in (content if isinstance(content, list) else [content])
    )


def _from_blocks(text: str) -> pd.DataFrame:
    """Tables one under another: the points, then current, hourly or daily weather, the hourly the longest."""
    places, *weather = (
        pd.read_csv(io.StringIO(block), sep=None, engine="python").dropna(axis="columns", how="all")
        for block in re.split(r"\n[\s,;]*\n", text.strip())
    )
    hourly, places = max(weather, key=len), places.filter(["location_id", "latitude", "longitude", OFFSET])
    if "location_id" in hourly:
        return hourly.merge(places, on="location_id").drop(columns="location_id")
    return hourly.merge(places, how="cross")
