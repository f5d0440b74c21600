"""Weather from stations: a series for each, spread over the grid by inverse distance."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, crs_of, lattice, metres_between, no_overlap, project
from scarline.layers.weather.inverse_distance import REACH_M, inverse_distance
from scarline.layers.weather.reports import Reports, TableOptions
from scarline.layers.weather.series import HOUR, YEAR, Series, amount_series, state_series
from scarline.layers.weather.sources import Field
from scarline.layers.weather.station_tables import read_reports
from scarline.layers.weather.variables import AMOUNTS, VARIABLES, unknown_units
from scarline.longitudes import near_longitude

FAR_M = 50_000
PLACE = ["longitude", "latitude"]


class Stations:
    """The reports of some tables. Rows at one position are one station."""

    def __init__(self, paths: Sequence[Path], options: TableOptions) -> None:
        self.name = " with ".join(map(str, paths))
        self._notify = options.notify
        self._tables = read_reports(paths, options)
        if len({"time" in reports.rows for reports in self._tables}) > 1:
            raise InputError(f"{self.name}: some tables have dates and some do not. Give one kind at a time.")
        self._records: dict[str, tuple[NDArray, list[Series] | NDArray]] = {}

    @property
    def variables(self) -> list[str]:
        names = [*VARIABLES, "heading_east", "heading_north"]
        return [name for name in names if any(name in r.problems or _has(r, name) for r in self._tables)]

    def span(self, variable: str) -> tuple[float, float] | None:
        times = [
            r.rows["time"][r.rows[variable].notna()]
            for r in self._tables
            if _has(r, variable) and "time" in r.rows
        ]
        return (min(map(min, times)), max(map(max, times))) if times else None

    def check_units(self, variables: Sequence[str]) -> None:
        problems = {name: r.problems[name] for r in self._tables for name in variables if name in r.problems}
        for problem in problems.values():
            if isinstance(problem, InputError):
                raise problem
        if problems:
            raise unknown_units(self.name, problems)

    def field(self, variable: str, grid: GeoBox, start: float, end: float) -> Field:
        if variable not in self._records:
            self._records[variable] = self._gather(variable)
        places, records = self._records[variable]
        gaps = metres_between(lattice(grid, LONLAT), places)
        if gaps.min() > REACH_M:
            x, y = near_longitude(places[0], places[0, 0]), places[1]
            finding = f"has no station with {variable} within {REACH_M // 1000} km of"
            raise no_overlap(self.name, (x.min(), y.min(), x.max(), y.max()), grid, finding)
        if np.median(gaps.min(axis=1)) > FAR_M:
            subject = variable.replace("heading", "wind").removesuffix("_east").removesuffix("_north")
            self._notify(
                f"Most of the area is over {FAR_M // 1000} km from the nearest station with {subject}."
            )
        x, y = project(places, LONLAT, crs_of(grid))
        spread = partial(inverse_distance, x, y, grid=grid)
        units, is_amount = VARIABLES[variable].units if variable in VARIABLES else "1", variable in AMOUNTS
        if isinstance(records, list):
            return Field(units, is_amount, spread, series=records)
        is_rate = any(variable in reports.rates for reports in self._tables)
        return Field(f"{units}/year" if is_rate else units, is_amount, spread, normals=records)

    def _gather(self, variable: str) -> tuple[NDArray, list[Series] | NDArray]:
        tables = [reports for reports in self._tables if _has(reports, variable)]
        if "time" not in tables[0].rows:
            normals = pd.concat([_normals(self.name, reports, variable) for reports in tables])
            return np.array(normals.index.tolist()).T, normals.to_numpy()
        parts: dict[tuple[float, float], list[Series]] = {}
        for reports in tables:
            for place, rows in reports.rows.groupby(PLACE):
                if rows[variable].notna().any():
                    parts.setdefault(place, []).append(_series(self.name, rows, reports, variable))
        return np.array(list(parts)).T, [Series.joined(pieces) for pieces in parts.values()]


def _has(reports: Reports, variable: str) -> bool:
    return variable in reports.rows and reports.rows[variable].notna().any()


def _normals(name: str, reports: Reports, variable: str) -> pd.Series:
    by_station = reports.rows.dropna(subset=variable).groupby(PLACE)[variable]
    repeated = by_station.nunique() > 1
    if repeated.mean() >= 0.5:
        raise InputError(
            f"{name} has several values of {variable} for one station, and no dates to tell them apart. "
            "Add a column of dates, or name it with --column date=NAME."
        )
    return by_station.mean() * (YEAR / reports.rates[variable] if variable in reports.rates else 1)


def _series(name: str, rows: pd.DataFrame, reports: Reports, variable: str) -> Series:
    by_time = rows.groupby("time")[variable]
    if variable in AMOUNTS and (by_time.nunique() > 1).sum() > (by_time.max() > 0).sum() / 2:
        raise InputError(
            f"{name} has several values of {variable} for one station and time. If a column tells them "
            "apart, "
            "name it with --column date=NAME or --column time=NAME."
        )
    reported = by_time.mean()
    if variable == "rainfall" and reports.running_rain:
        reported = _hourly_totals(reported)
    known = reported.dropna()
    times, values = known.index.to_numpy(), known.to_numpy()[:, None]
    if variable not in AMOUNTS:
        return state_series(times, values, times, reports.calendar)
    is_sparse = len(known) < len(reported) / 2 and known.nunique() > 5
    if is_sparse and known.min() > 0 and reports.calendar in (None, "D"):
        raise InputError(
            f"{name} has a station whose {variable} is mostly blank and never 0, so blanks may be dry "
            "spells. "
            "Write 0 for those, and leave blank only what was not observed."
        )
    # Rain reported every six hours in an hourly table is for six hours. Lone reports have no rhythm.
    rhythm = times if len(times) > 3 and not reports.calendar else reported.index.to_numpy()
    return amount_series(name, times, values, rhythm, reports.calendar, reports.rates.get(variable))


def _hourly_totals(running: pd.Series) -> pd.Series:
    """An airport's gauge is emptied at its routine report each hour; special reports show the sum so far."""
    routine = pd.Series(running.index % HOUR).mode().iloc[-1]
    return running.groupby(np.ceil((running.index - routine) / HOUR) * HOUR + routine).max()
