"""Weather and NDVI day by day, made one map at a time so that a long series needs little memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers import Ndvi, Weather, wind_bearing
from scarline.layers.days import SomeDay, each_day

MAX_DAYS = 1000
WEATHER_FACTORS = ("temperature", "rainfall", "wind_speed")
_ALSO_DAILY = ("runoff", "soil_moisture")


@dataclass(frozen=True)
class Daily:
    grid: GeoBox
    days: pd.DatetimeIndex
    weather: Weather | None
    ndvi: Ndvi | None

    def __iter__(self) -> Iterator[tuple[str, str, Iterator[NDArray]]]:
        """Each variable's name and units, and its map for each day."""
        if self.weather:
            names = [name for name in (*WEATHER_FACTORS, *_ALSO_DAILY) if name in self.weather.variables]
            yield from self.weather.each_day(self.grid, self.days, names)
            if set(components := ["wind_east", "wind_north"]) <= set(self.weather.variables):
                (_, _, east), (_, _, north) = self.weather.each_day(self.grid, self.days, components)
                yield "wind_from", "degrees", map(wind_bearing, east, north)
        if self.ndvi:
            yield "ndvi", "1", self.ndvi.each_day(self.grid, self.days)


def daily_series(
    grid: GeoBox, start: SomeDay | None, end: SomeDay | None, weather: Weather | None, ndvi: Ndvi | None
) -> Daily:
    if start is None or end is None or not (weather or ndvi):
        raise InputError("--daily needs --start and --end, and --stations or --ndvi. Give those too.")
    days = each_day(start, end)
    if len(days) > MAX_DAYS:
        raise InputError(
            f"--daily would write {len(days):,} days, and the limit is {MAX_DAYS:,}. Shorten the period."
        )
    return Daily(grid, days, weather, ndvi)
