"""Maps of the weather at a time, by day or over the years, whatever files it came from."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.days import SomeDay, each_day, period, utc_time
from scarline.layers.grid import extent, on_grid
from scarline.layers.notices import Notify, warn
from scarline.layers.paths import SomePath, files_in, is_zarr, split_source
from scarline.layers.places import TABLES
from scarline.layers.weather.columns import check_meanings
from scarline.layers.weather.datasets import is_gridded
from scarline.layers.weather.gridded import Gridded
from scarline.layers.weather.long_term import long_term
from scarline.layers.weather.reports import TableOptions
from scarline.layers.weather.series import DAY, HOUR, MONTH, Series, seconds, timestamp
from scarline.layers.weather.sources import Field, Source
from scarline.layers.weather.stations import Stations
from scarline.layers.weather.variables import given_units
from scarline.layers.weather.wind import wind_bearing
from scarline.locations import Url
from scarline.longitudes import near_longitude
from scarline.progress import Progress, silent
from scarline.tables import DateOrder

ENOUGH_OBSERVED = 0.74  # of a day or other stretch: three of four six-hourly reports will do
LEAST_STEADINESS = 0.05  # mean wind vector over mean speed
SPEEDLESS_WIND = ["heading_east", "heading_north"]


def read_weather(
    paths: SomePath | Iterable[SomePath],
    *,
    units: Mapping[str, str] = {},
    columns: Mapping[str, str] = {},
    table_crs: CRS | None = None,
    date_order: DateOrder | None = None,
    nearest: bool = False,
    notify: Notify = warn,
) -> "Weather":
    """Open station tables and NetCDF files, or folders of them, and Zarr stores, which may be on a server.

    `units` and `columns` map a variable, such as "wind_speed", to its unit and its column, where the files'
    own names do not tell. `table_crs` is the coordinate system of tables with x and y in place of degrees.
    """
    check_meanings(columns)
    given = given_units(units)
    files: list[Path | Url] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        place, _ = split_source(path)
        if isinstance(place, Path) and place.is_dir() and not is_zarr(place):
            files += files_in(place, {".nc", ".nc4", ".gz", *TABLES}, "weather files")
        else:
            files.append(place)
    sources: list[Source] = []
    gridded = [file for file in files if is_gridded(file)]
    if tables := [Path(file) for file in files if file not in gridded]:
        sources.append(Stations(tables, TableOptions(given, columns, table_crs, date_order, notify)))
    if gridded:
        sources.append(Gridded(gridded, given, columns, "nearest" if nearest else "continuous"))
    return Weather(sources, notify)


class Weather:
    """Each method returns a dataset of `variables`, by default all, on a grid. NaN means unobserved."""

    def __init__(self, sources: Sequence[Source], notify: Notify = warn) -> None:
        self.name = " with ".join(source.name for source in sources)
        self._notify = notify
        self._sources: dict[str, Source] = {}
        for source in sources:
            for variable in source.variables:
                if self._sources.setdefault(variable, source) is not source:
                    notify(
                        f"{variable} is taken from {self._sources[variable].name}, not from {source.name}."
                    )

    @property
    def variables(self) -> list[str]:
        return [name for name in self._sources if name not in SPEEDLESS_WIND]

    def span(self, variable: str) -> pd.DatetimeIndex:
        """The first and last UTC time of a variable."""
        times = self._sources[self._checked([variable])[0]].span(variable)
        if times is None:
            raise InputError(f"{self.name} has no times for {variable}. Give daily or hourly weather.")
        return pd.to_datetime(list(times), unit="s", utc=True)

    def at(self, grid: GeoBox, time: SomeDay, variables: Sequence[str] | None = None) -> xr.Dataset:
        """The weather at a UTC time, linear between readings. Amounts are per hour."""
        moment, offset = float(seconds(utc_time(time))), solar_offset(grid)

        def reading(series: Series, is_amount: bool) -> NDArray:
            # A window one step wide overlaps the two readings around it in proportion to their nearness.
            window = (
                [-1, 0]
                if is_amount
                else [0, 1]
                if series.step >= DAY
                else [-series.step / 2, series.step / 2]
            )
            means, observed = series.means(moment + np.array(window), offset)
            return np.where(observed >= 0.499, means, np.nan) * (HOUR / DAY if is_amount else 1)

        layers = {
            name: on_grid(next(maps), grid, units=field.units + "/h" * field.is_amount)
            for name, field, maps in self._maps(grid, variables, moment, moment, reading)
        }
        return _dataset(layers)

    def between(
        self, grid: GeoBox, start: SomeDay, end: SomeDay, variables: Sequence[str] | None = None
    ) -> xr.Dataset:
        """Means, and totals of amounts, from one UTC time to another."""
        edges = seconds([utc_time(start), utc_time(end)])
        if edges[0] >= edges[1]:
            raise InputError(f"The period from {start} to {end} is empty. Give the earlier time first.")
        parts = self._stretches(grid, edges, variables)
        return _dataset({name: on_grid(next(maps), grid, units=field.units) for name, field, maps in parts})

    def between_each(self, grid: GeoBox, edges: pd.DatetimeIndex, variable: str) -> NDArray:
        """The values of `between` for each stretch from one of these times to the next, read at once."""
        if variable == "wind_from":
            return wind_bearing(
                *(self.between_each(grid, edges, name) for name in ("wind_east", "wind_north"))
            )
        ((_, _, maps),) = self._stretches(grid, seconds([utc_time(edge) for edge in edges]), [variable])
        return np.stack(list(maps))

    def daily(
        self, grid: GeoBox, start: SomeDay, end: SomeDay, variables: Sequence[str] | None = None
    ) -> xr.Dataset:
        """Means, and totals of amounts, for each local solar day from `start` to `end`."""
        days = each_day(start, end)
        parts = self.each_day(grid, days, variables)
        return _dataset(
            {name: on_grid(np.stack(list(maps)), grid, units=units, day=days) for name, units, maps in parts}
        )

    def each_day(
        self, grid: GeoBox, days: pd.DatetimeIndex, variables: Sequence[str] | None = None
    ) -> Iterator[tuple[str, str, Iterator[NDArray]]]:
        """Each variable of `daily` with its units, and its maps made one at a time."""
        edges = seconds(days[0]) + DAY * np.arange(len(days) + 1) - solar_offset(grid)
        return ((name, field.units, maps) for name, field, maps in self._stretches(grid, edges, variables))

    def long_term(
        self,
        grid: GeoBox,
        start: SomeDay | None = None,
        end: SomeDay | None = None,
        variables: Sequence[str] | None = None,
        *,
        progress: Progress = silent,
    ) -> xr.Dataset:
        """Means over the record, or the part of it from `start` to `end`, with each season counted once.

        Amounts are per year where all twelve months were observed, and else the total of those that were.
        """
        first, last = period(start, end)
        since = -np.inf if first is None else float(seconds(first))
        until = np.inf if last is None else float(seconds(last)) + DAY
        layers = {}
        names = self._checked(variables)
        for done, name in enumerate(names):
            progress("Weather", done, len(names))
            field = self._sources[name].field(name, grid, since, until)
            if field.normals is not None:
                layers[name] = on_grid(field.spread(field.normals), grid, units=field.units)
                continue
            mean = long_term(field.series, since, until, field.is_amount)
            if mean is None:
                raise self._unobserved(name, since, until)
            if (
                mean.too_short.any()
                and len(field.series) > 1
                and name in self.variables
                and "_north" not in name
            ):
                self._notify(f"{mean.too_short.sum()} stations have too short a record of {name} for a mean.")
            units = field.units + "/year" * (field.is_amount and mean.all_seasons)
            layers[name] = on_grid(field.spread(mean.values), grid, units=units).assign_attrs(
                period=f"{mean.days[0]:%Y-%m-%d} to {mean.days[-1]:%Y-%m-%d}",
                months=mean.days.month.nunique(),
            )
        return _dataset(layers)

    def prevailing_wind(
        self, grid: GeoBox, start: SomeDay | None = None, end: SomeDay | None = None
    ) -> float | None:
        """The bearing of the mean wind over the grid; None without directions, or if they cancel."""
        has_vectors = {"wind_east", "wind_north"} <= self._sources.keys()
        names = ["wind_east", "wind_north", "wind_speed"] if has_vectors else SPEEDLESS_WIND
        if names[0] not in self._sources:
            return None
        coarse = grid.zoom_to((min(grid.height, 32), min(grid.width, 32)))
        means = self.long_term(coarse, start, end, names)
        east, north, speed = [*(float(means[name].mean()) for name in names), 1][:3]
        return float(wind_bearing(east, north)) if np.hypot(east, north) > LEAST_STEADINESS * speed else None

    def _checked(self, variables: Sequence[str] | None) -> Sequence[str]:
        names = self.variables if variables is None else variables
        for source in dict.fromkeys(self._sources.values()):
            # Without the unit of wind speed there are no components either, and that is the thing to ask for.
            source.check_units([*names, *["wind_speed"] * any(name.startswith("wind") for name in names)])
        for name in names:
            if name not in self._sources:
                raise InputError(
                    f"{self.name} has no {name}, only {', '.join(self.variables)}. Add a file with it."
                )
        return names

    def _stretches(
        self, grid: GeoBox, edges: NDArray, variables: Sequence[str] | None
    ) -> Iterator[tuple[str, Field, Iterator[NDArray]]]:
        offset = solar_offset(grid)

        def stretch_means(series: Series, is_amount: bool) -> NDArray:
            means, observed = series.means(edges, offset)
            return np.where(observed >= ENOUGH_OBSERVED, means, np.nan) * (
                np.diff(edges)[:, None] / DAY if is_amount else 1
            )

        return self._maps(grid, variables, edges[0], edges[-1], stretch_means)

    def _maps(
        self,
        grid: GeoBox,
        variables: Sequence[str] | None,
        start: float,
        end: float,
        reduce: Callable[[Series, bool], NDArray],
    ) -> Iterator[tuple[str, Field, Iterator[NDArray]]]:
        for name in self._checked(variables):
            field = self._sources[name].field(name, grid, start, end)
            if field.normals is not None or min(series.step for series in field.series) >= MONTH:
                raise InputError(
                    f"{self.name} holds long-term or monthly {name}. Give daily or hourly weather."
                )
            values = np.hstack([reduce(series, field.is_amount) for series in field.series])
            if np.isnan(values).all():
                raise self._unobserved(name, start, end)
            yield name, field, map(field.spread, values)

    def _unobserved(self, name: str, start: float, end: float) -> InputError:
        def stretch(times: Iterable[float]) -> str:
            ends = [
                f"{timestamp(time):%Y-%m-%d %H:%M}" if np.isfinite(time) else "any time" for time in times
            ]
            return " to ".join(dict.fromkeys(ends))

        return InputError(
            f"{self.name} has too little {name} over the area for {stretch([start, end])}. Its times "
            "(UTC) are "
            f"{stretch(self._sources[name].span(name) or ())}. Give weather for that place and time, or "
            "change the dates."
        )


def solar_offset(grid: GeoBox) -> float:
    """Seconds by which local solar time, in the middle of the grid, is ahead of UTC."""
    west, _, east, _ = extent(grid)
    return float(near_longitude((west + east) / 2, 0)) / 360 * DAY


def _dataset(layers: dict[str, xr.DataArray]) -> xr.Dataset:
    if {"wind_east", "wind_north"} <= layers.keys():
        east, north = layers["wind_east"], layers["wind_north"]
        layers["wind_from"] = east.copy(data=wind_bearing(east.values, north.values)).assign_attrs(
            units="degrees"
        )
    return xr.Dataset(layers)
