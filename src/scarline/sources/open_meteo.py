"""Open-Meteo: hourly weather at points, as a station table."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import MINUTE_S, cached, life_of
from scarline.sources.keys import OPEN_METEO_KEY, read_key
from scarline.sources.service import Reply, Service, ServiceError

OPEN_METEO = Service("Open-Meteo", "https://api.open-meteo.com", ("SCARLINE_OPEN_METEO_URL",), (590, 60))
CREDIT = "Weather data by Open-Meteo.com (CC BY 4.0)", "https://open-meteo.com/"
POINTS_PER_CALL = 100  # the service takes 1,000, but web servers refuse so long an address
COST_PER_CALL = 200
FREE_PER_HOUR = 5000
DAYS_AHEAD, DAYS_BACK = 15, 92
Place = tuple[float, float]
"""Latitude and longitude."""

WIND = {"wind_speed_10m": "wind_speed", "wind_direction_10m": "wind_direction"}
VARIABLES = {
    "wind": WIND,
    "temperature": {"temperature_2m": "temperature"},
    "rainfall": {"precipitation": "rainfall"},
    "humidity": {"relative_humidity_2m": "relative_humidity"},
    "soil_moisture": {},
}


class Product(NamedTuple):
    host: str
    path: str
    soil_moisture: str

    def columns(self, variables: Collection[str]) -> dict[str, str]:
        """From Open-Meteo's names to ours."""
        known = VARIABLES | {"soil_moisture": {self.soil_moisture: "soil_moisture"}}
        return {name: column for variable in variables for name, column in known[variable].items()}


FORECAST = Product("api", "/v1/forecast", "soil_moisture_3_to_9cm")
ARCHIVE = Product("archive-api", "/v1/archive", "soil_moisture_0_to_7cm")


def hourly(
    places: Sequence[Place],
    days: pd.DatetimeIndex,
    product: Product,
    variables: Collection[str],
    progress: Progress,
) -> pd.DataFrame:
    """A row for each place and hour of these UTC days."""
    columns = product.columns(variables)
    _check_days(days, product)
    cost = len(places) * cost_of(len(days), len(columns))
    if cost > FREE_PER_HOUR and not read_key(OPEN_METEO_KEY):
        raise InputError(
            f"{len(places):,} points for {len(days):,} days count as {cost:,.0f} calls, and Open-Meteo's "
            f"free service allows {FREE_PER_HOUR:,} an hour. Ask for less, or set {OPEN_METEO_KEY[0]}."
        )
    calls = []
    for _, year in pd.Series(days).groupby(days.year if len(days) > 366 else [0] * len(days)):
        count = max(1, min(POINTS_PER_CALL, int(COST_PER_CALL / cost_of(len(year), len(columns)))))
        calls += [(places[first : first + count], year) for first in range(0, len(places), count)]
    tables: list[pd.DataFrame] = []
    for done, (some, year) in enumerate(calls):
        progress("Fetching weather", done, len(calls))
        path = _call(some, year.iloc[0], year.iloc[-1], product, list(columns), progress)
        tables += map(_table, some, json.loads(path.read_bytes()), [columns] * len(some))
    return pd.concat(tables, ignore_index=True).dropna(axis="columns", how="all")


def cost_of(days: int, variables: int) -> float:
    """How many calls one point counts as."""
    return max(1, variables / 10 * max(1, days / 14))


def _check_days(days: pd.DatetimeIndex, product: Product) -> None:
    today = pd.Timestamp.now("UTC").floor("D")
    if product is ARCHIVE:
        first, last = pd.Timestamp("1940-01-01", tz="UTC"), today
    else:
        first, last = today - pd.Timedelta(days=DAYS_BACK), today + pd.Timedelta(days=DAYS_AHEAD)
    if days[0] < first or days[-1] > last:
        raise ServiceError(
            f"Open-Meteo's {'archive' if product is ARCHIVE else 'forecast'} runs from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}, and does not cover {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}. "
            "Choose other dates."
        )


def _call(
    places: Sequence[Place],
    first: pd.Timestamp,
    last: pd.Timestamp,
    product: Product,
    names: list[str],
    progress: Progress,
) -> Path:
    key = read_key(OPEN_METEO_KEY)
    origin = OPEN_METEO.mirror or f"https://{'customer-' * bool(key)}{product.host}.open-meteo.com"
    query = {
        "latitude": ",".join(f"{latitude:.3f}" for latitude, _ in places),
        "longitude": ",".join(f"{(longitude + 180) % 360 - 180:.3f}" for _, longitude in places),
        "hourly": ",".join(names),
        "start_date": f"{first:%Y-%m-%d}",
        "end_date": f"{last:%Y-%m-%d}",
        "wind_speed_unit": "ms",
        "timezone": "GMT",
    }

    def write(path: Path) -> None:
        points = OPEN_METEO.ask(
            origin + product.path,
            lambda reply: _points(reply, len(places), names),
            params=query | {"apikey": key},
            cost=0 if key else len(places) * cost_of((last - first).days + 1, len(names)),
            progress=progress,
        )
        path.write_text(json.dumps(points))

    life_s = 30 * MINUTE_S if product is FORECAST else life_of(last)
    return cached("weather.json", [origin, product.path, query], write, life_s)


def _points(reply: Reply, count: int, names: list[str]) -> list[dict[str, Any]]:
    if reply.status == 429 and "API request limit" in reply.gist:
        raise ServiceError(
            f"Open-Meteo's free allowance is used up ({json.loads(reply.body)['reason']}). "
            f"Try again later, or set {OPEN_METEO_KEY[0]}.",
            retry_after_s=61 if "Minutely" in reply.gist else None,
        )
    OPEN_METEO.check(reply)
    content = json.loads(reply.body)  # fails on a reply that ends in a streaming error
    points = content if isinstance(content, list) else [content]
    if len(points) != count:
        raise ValueError("Some points are missing.")
    tables = [_table((0, 0), point, {name: name for name in names}) for point in points]
    # A variable that the model lacks comes as nulls, with no error.
    given = {
        name for name in names if any(table.filter(like=name).notna().any(axis=None) for table in tables)
    }
    if not given or WIND.keys() & set(names) - given:
        subject = "wind" if given else "values"
        raise ServiceError(f"Open-Meteo has no {subject} for that place and time. Try again later.")
    return points


def _table(place: Place, point: dict[str, Any], variables: Mapping[str, str]) -> pd.DataFrame:
    """Columns name the unit that the reply states, so that it is never assumed."""
    hours, units = point["hourly"], point["hourly_units"]
    times = pd.to_datetime(hours["time"], format="ISO8601") - pd.Timedelta(
        seconds=point["utc_offset_seconds"]
    )
    values = {
        f"{column} ({units[name]})": pd.array(hours[name], "float64")
        for name, column in variables.items()
        if name in hours
    }
    longitude = round((place[1] + 180) % 360 - 180, 3)
    return pd.DataFrame({"longitude": longitude, "latitude": round(place[0], 3), "time_utc": times, **values})
