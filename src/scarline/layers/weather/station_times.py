"""The times of a station table, and what stretch each row stands for."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from scarline.layers.weather.columns import label_columns
from scarline.layers.weather.reports import Reports, TableOptions
from scarline.layers.weather.series import DAY, calendar_of, seconds
from scarline.longitudes import wrapped
from scarline.tables import Table, key, read_times


def add_times(reports: Reports, table: Table, options: TableOptions) -> None:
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
            times, reports.calendar = (
                pd.to_datetime(text, format="%Y-%m", errors="coerce").to_numpy()[codes],
                "M",
            )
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
            time -= np.round(np.nanmedian(wrapped(reports.rows["longitude"])) / 15) * 3600
        else:
            options.notify(f"{table.source} states no time zone, so its times were read as UTC.")
    reports.rows["time"] = time


def _hours(table: Table, column: Hashable) -> pd.TimedeltaIndex:
    hours = table.numbers(column)
    if (hours > 24).any():
        hours = hours // 100 + hours % 100 / 60
    return pd.to_timedelta(hours, "h")


def label_days(reports: Reports) -> None:
    """Find whether the rows stand for days, months or years."""
    rows = reports.rows
    by_station = rows.groupby(["longitude", "latitude"])["time"]
    fullest = np.unique(by_station.get_group(by_station.nunique().idxmax()))
    reports.calendar = reports.calendar or calendar_of(fullest)
    if reports.calendar:
        # A date written as local midnight with its zone may fall on the UTC day before.
        local = rows["time"] + wrapped(rows["longitude"]) * 240
        is_midnight = (
            (rows["time"] % 900 == 0) & (rows["time"] % DAY > 0) & ((local + DAY / 8) % DAY < DAY / 4)
        )
        rows["time"] = rows["time"].mask(is_midnight, (local / DAY).round() * DAY)
