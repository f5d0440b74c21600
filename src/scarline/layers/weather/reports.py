"""Read station tables into one frame of reports, in standard units."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.crs import CRS

from scarline.errors import InputError
from scarline.layers.grid import metres_between
from scarline.layers.notices import Notify
from scarline.layers.places import position_columns, read_positions, read_tables
from scarline.layers.units import Unit, find_unit
from scarline.layers.weather.columns import EXTREMES, Column, label_columns, measured_columns
from scarline.layers.weather.series import DAY, Calendar, calendar_of, seconds
from scarline.layers.weather.variables import VARIABLES, impossible_values
from scarline.layers.weather.wind import wind_components
from scarline.tables import DateOrder, NoHeaderError, Table, key, read_times

MISSING_WORDS = frozenset({"m", "mm", "missing", "--", "---", "*", "vrb", "var", "calm"})
MISSING_CODES = (-9999, -999, -999.9, -99, -99.9, 999.9, 9999, 9999.9, 99999)
TRACE_WORDS = frozenset({"t", "tr", "trace"})
SUMMARY_ROW = r"\s*(grand )?(totals?|sum|mean|average)\W*"
ONE_PLACE_M = 50_000

# West, south, east, north around the United States, where unlabelled weather may be in Fahrenheit and inches.
UNITED_STATES = [(-125, 24, -66, 49.5), (-180, 51, -129, 72), (-161, 18, -154, 23), (-68, 17, -64, 19)]


@dataclass(frozen=True)
class TableOptions:
    units: Mapping[str, Unit]
    columns: Mapping[str, str]
    crs: CRS | None
    date_order: DateOrder | None
    notify: Notify


@dataclass
class Reports:
    rows: pd.DataFrame
    """`longitude`, `latitude`, `time` in seconds if the table has times, and the variables."""
    calendar: Calendar | None = None
    rates: dict[str, float] = field(default_factory=dict)
    """For amounts given as rates, the seconds that they are per."""
    running_rain: bool = False
    """Whether rain adds up within each hour, as at airports."""
    problems: dict[str, Hashable | InputError] = field(default_factory=dict)
    """Variables that cannot be used: the column whose unit is unknown, or the fault."""


def read_reports(paths: Sequence[Path], options: TableOptions) -> list[Reports]:
    """Read tables of weather. A table with positions and no weather says where the others' stations are."""
    given = options.columns

    def is_header(names: Sequence[str]) -> bool:
        labelled = label_columns(names, given, "station") or label_columns(names, given, "timestamp")
        return bool(position_columns(names, given) or (labelled and measured_columns(names, given)))

    try:
        tables = [table for path in paths for table in read_tables(path, is_header)]
    except NoHeaderError as error:
        raise InputError(
            f"{error} A station table needs longitude, latitude and weather, such as temperature_c. Name "
            "columns with --column longitude=NAME, or give a second table with the stations' positions."
        ) from error
    for meaning, name in given.items():
        if not any(key(name) == key(column) for table in tables for column in table.rows):
            raise InputError(f"{tables[0].source} has no column {name!r} for {meaning}. Check --column.")
    weather = [table for table in tables if measured_columns(table.rows, given)]
    if not weather:
        raise InputError(
            f"{tables[0].source} has no weather among its columns "
            f"({', '.join(map(str, tables[0].rows))}). Name "
            "them like temperature_c, rainfall_mm and wind_speed_ms, or with --column temperature=NAME."
        )
    lists = [table for table in tables if not any(table is other for other in weather)]
    return [_read(table, lists, options) for table in weather]


def _read(table: Table, lists: Sequence[Table], options: TableOptions) -> Reports:
    is_summary = table.rows.iloc[:, 0].astype(str).str.fullmatch(SUMMARY_ROW, case=False)
    table = replace(table, rows=table.rows[~is_summary])
    if table.rows.empty:
        raise InputError(f"{table.source} has a header and no rows. Download or export it again.")
    longitude, latitude = _positions(table, lists, options)
    reports = Reports(pd.DataFrame({"longitude": longitude, "latitude": latitude}, table.rows.index))
    _add_times(reports, table, options)
    _add_variables(reports, table, options)
    rows = reports.rows
    placed = np.isfinite(rows.filter(["longitude", "latitude", "time"])).all(axis="columns")
    if not placed.any():
        raise InputError(f"{table.source} has no row with both a position and a time. Fill those columns in.")
    if not placed.all():
        options.notify(
            f"{table.source}: {(~placed).sum():,} rows without a position or a time were left out, the first "
            f"at {table.row_word} {(~placed).idxmax()}."
        )
    reports.rows = rows = rows[placed]
    if "time" in rows:
        _settle_roaming_point(rows)
        _label_days(reports)
    return reports


def _names(table: Table, column: Hashable) -> pd.Series:
    codes, text = table.text(column)
    # A spreadsheet turns the station 007 into 7, and pandas turns it into 7.0 beside a blank.
    text = text.str.casefold().str.replace(r"^0+(?=\d+$)|\.0$", "", regex=True)
    return pd.Series(text.mask(text == "").to_numpy()[codes], table.rows.index)


def _positions(table: Table, lists: Sequence[Table], options: TableOptions) -> NDArray:
    if columns := position_columns(table.rows, options.columns):
        return read_positions(table, columns, options.crs)
    best, matched = None, 0
    for stations in lists:
        if not (columns := position_columns(stations.rows, options.columns)):
            continue
        places = read_positions(stations, columns, options.crs)
        for ours in label_columns(table.rows, options.columns, "station"):
            for theirs in stations.rows.columns.difference(columns):
                known = pd.DataFrame(places.T, _names(stations, theirs))
                known = known[known.index.notna() & ~known.index.duplicated()]
                found = known.reindex(_names(table, ours)).to_numpy().T
                if (count := np.isfinite(found[0]).sum()) > matched:
                    best, matched = found, count
    if best is None:
        finding = f"none of its stations is in {lists[0].source}" if lists else "no longitude and latitude"
        raise InputError(
            f"{table.source} does not say where its stations are: {finding}. Add those columns, or give "
            "--stations again with a table of each station's name, longitude and latitude."
        )
    return best


def _add_times(reports: Reports, table: Table, options: TableOptions) -> None:
    def column(meaning: str) -> Hashable | None:
        return next(iter(label_columns(table.rows, options.columns, meaning)), None)

    stamp, date, clock, year, month, day = map(column, ("timestamp", "date", "time", "year", "month", "day"))
    if year is None and date is None and day is not None:
        date = day
    whole, clock = (date, stamp or clock) if date else (stamp or (None if year else clock), clock)
    if whole is not None:
        codes, text = table.text(whole)
        clock = clock if date else None
        if text.str.fullmatch(r"(\d{4}-\d\d)?").all():
            times, reports.calendar = pd.to_datetime(text, format="%Y-%m").to_numpy()[codes], "M"
        elif clock is not None and key(clock) == "hour" and pd.api.types.is_numeric_dtype(table.rows[clock]):
            times = read_times(table, whole, order=options.date_order).tz_localize(None).floor("D")
            times += _hours(table, clock)
        else:
            times = read_times(table, whole, clock, options.date_order).tz_localize(None)
        has_zone = table.text(clock or whole)[1].str.contains(r"(?:Z|UTC|GMT|:\d\d ?[-+]\d\d:?\d\d)$").any()
    elif year is not None:
        parts = {"year": year, "month": month, "day": day}
        numbers = {part: table.numbers(name) if name else 1 for part, name in parts.items()}
        times = pd.to_datetime(pd.DataFrame(numbers), errors="coerce") + (
            _hours(table, clock) if clock else pd.Timedelta(0)
        )
        reports.calendar = None if day else "M" if month else "Y"
        has_zone = False
    else:
        return
    time = np.where(pd.isna(times), np.nan, seconds(times))
    header = f"{whole} {clock}".lower()
    if (
        not has_zone
        and (time % DAY > 0).any()
        and not any(mark in header for mark in ("utc", "gmt", "valid"))
    ):
        if "local" in header:
            time -= np.round(np.nanmedian((reports.rows["longitude"] + 180) % 360 - 180) / 15) * 3600
        else:
            options.notify(f"{table.source} states no time zone, so its times were read as UTC.")
    reports.rows["time"] = time


def _hours(table: Table, column: Hashable) -> pd.TimedeltaIndex:
    hours = table.numbers(column)
    if (hours > 24).any():
        hours = hours // 100 + hours % 100 / 60
    return pd.to_timedelta(hours, "h")


def _label_days(reports: Reports) -> None:
    """Find whether the rows stand for days, months or years."""
    rows = reports.rows
    by_station = rows.groupby(["longitude", "latitude"])["time"]
    fullest = np.unique(by_station.get_group(by_station.nunique().idxmax()))
    reports.calendar = reports.calendar or calendar_of(fullest)
    if reports.calendar:
        # A date written as local midnight with its zone may fall on the UTC day before.
        local = rows["time"] + ((rows["longitude"] + 180) % 360 - 180) * 240
        is_midnight = (
            (rows["time"] % 900 == 0) & (rows["time"] % DAY > 0) & ((local + DAY / 8) % DAY < DAY / 4)
        )
        rows["time"] = rows["time"].mask(is_midnight, (local / DAY).round() * DAY)


def _settle_roaming_point(rows: pd.DataFrame) -> None:
    """Weather taken at one point that follows a fire is one record, not many short ones."""
    middle = rows[["longitude", "latitude"]].median()
    moves = (
        rows.sort_values("time", kind="stable")[["longitude", "latitude"]].diff().ne(0).any(axis="columns")
    )
    apart = metres_between(rows[["longitude", "latitude"]].to_numpy().T, middle.to_numpy()[:, None])
    if (
        moves.mean() < 0.2
        and rows["time"].nunique() > 0.9 * len(rows)
        and np.quantile(apart, 0.9) < ONE_PLACE_M
    ):
        rows["longitude"], rows["latitude"] = middle


def _add_variables(reports: Reports, table: Table, options: TableOptions) -> None:
    columns = measured_columns(table.rows, options.columns)
    if "temperature" in columns or not EXTREMES.keys() <= columns.keys():
        columns = {meaning: column for meaning, column in columns.items() if meaning not in EXTREMES}
    written = {meaning: _numbers(table, meaning, column.name) for meaning, column in columns.items()}
    rows = reports.rows
    in_us = np.any(
        [
            ((rows["longitude"] - west) % 360 < east - west) & rows["latitude"].between(south, north)
            for west, south, east, north in UNITED_STATES
        ],
        axis=0,
    )
    is_metric = _is_metric(columns, written, options, in_us.any())
    for meaning, column in columns.items():
        name, values = EXTREMES.get(meaning, meaning), written[meaning]
        if np.isnan(values).all():
            continue
        unit = (
            options.units.get(name)
            or column.unit
            or _evident_unit(table, name, column, values, is_metric, options)
        )
        if unit is None:
            reports.problems[name] = column.name
            continue
        values = values * unit.scale + unit.offset
        wrong = (values < VARIABLES[name].lowest) | (values > VARIABLES[name].highest)
        if wrong.sum() > np.isfinite(values).sum() / 2:
            reports.problems[name] = impossible_values(table.source, column.name, name, values[wrong][0])
            continue
        if wrong.any():
            options.notify(
                f"{table.source}: impossible values of {column.name} were left out ({wrong.sum():,} in all), "
                f"such as {written[meaning][wrong][0]:g} at {table.row_word} {rows.index[wrong][0]}."
            )
        rows[meaning] = np.where(wrong, np.nan, values)
        if unit.seconds:
            reports.rates[name] = unit.seconds
    if EXTREMES.keys() <= set(rows):
        rows["temperature"] = sum(rows.pop(meaning) for meaning in EXTREMES) / 2
    if "rainfall" in rows and key(columns["rainfall"].name) in ("p01i", "p01m"):
        reports.running_rain = True
        rows["rainfall"] = rows["rainfall"].where(in_us)  # elsewhere the service writes 0 for want of data
    _add_wind(reports)


def _add_wind(reports: Reports) -> None:
    rows = reports.rows
    if {"wind_east", "wind_north"} <= set(rows):
        rows["wind_speed"] = rows.get("wind_speed", np.hypot(rows["wind_east"], rows["wind_north"]))
    elif {"wind_speed", "wind_from"} <= set(rows):
        rows["wind_east"], rows["wind_north"] = wind_components(rows["wind_speed"], rows["wind_from"])
    elif "wind_from" in rows:
        rows["heading_east"], rows["heading_north"] = wind_components(1, rows["wind_from"])
    reports.rows = rows.drop(columns="wind_from", errors="ignore")


def _numbers(table: Table, meaning: str, column: Hashable) -> NDArray:
    words: dict[str, float] = {}
    if meaning == "rainfall":
        words = dict.fromkeys(TRACE_WORDS, 0)
    elif meaning == "wind_speed":
        words = {"calm": 0}
    elif meaning == "wind_from":
        points = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
        words = {point: index * 22.5 for index, point in enumerate(points.split())}
    values = table.numbers(column, MISSING_WORDS.union(words))
    values[np.isin(values, MISSING_CODES)] = np.nan
    if words and not pd.api.types.is_numeric_dtype(table.rows[column]):
        codes, text = table.text(column)
        values = np.where(np.isnan(values), text.str.casefold().map(words).to_numpy(float)[codes], values)
    return values


def _is_metric(
    columns: Mapping[str, Column], written: Mapping[str, NDArray], options: TableOptions, in_us: bool
) -> bool:
    """Whether unlabelled temperature and rain can only be Celsius and millimetres."""
    stated = [options.units.get(meaning) or column.unit for meaning, column in columns.items()]
    customary = [find_unit("F", "temperature"), find_unit("in", "depth")]
    temperatures = np.concatenate(
        [[]] + [written[name] for name in ("temperature", *EXTREMES) if name in written]
    )
    too_hot = ((temperatures > 50) & (temperatures < 150)).sum() > 0.01 * np.isfinite(temperatures).sum()
    if too_hot or any(unit in customary for unit in stated):
        return False
    # Hardly anywhere has 200 inches of rain, even in a year.
    return not in_us or bool((written.get("rainfall", np.zeros(1)) > 200).any())


def _evident_unit(
    table: Table, name: str, column: Column, values: NDArray, is_metric: bool, options: TableOptions
) -> Unit | None:
    """The unit of an unlabelled column, where only one is possible. That is never so for a speed."""
    dimension = VARIABLES[name].dimension
    if dimension == "bearing":
        return Unit(1)
    if dimension == "percent":
        return Unit(1) if np.nanmax(values) > 1 else None
    if re.search(r"[(\[].*(\d|tenth)", str(column.name), re.IGNORECASE):
        return None  # a scaled unit, such as 0.1 mm
    if dimension == "depth" and 0 < np.nanmax(values) < 1:
        return None  # as likely metres or inches
    if dimension == "temperature" and 230 < np.nanmin(values) < np.nanmax(values) + 1 < 330:
        text = "Kelvin"
    elif dimension in ("temperature", "depth") and is_metric:
        text = "Celsius" if dimension == "temperature" else "mm"
    else:
        return None
    options.notify(
        f"{table.source} does not state the unit of {column.name}; from its values and place, it was read "
        f"as {text}."
    )
    return find_unit(text, dimension)
