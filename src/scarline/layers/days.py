"""Days and periods as users give them."""

from datetime import date

import pandas as pd

from scarline.errors import InputError

SomeDay = str | date


def utc_time(value: SomeDay) -> pd.Timestamp:
    """Read an ISO 8601 date or time as UTC, without a zone."""
    time = pd.to_datetime(value, format="ISO8601", utc=True, errors="coerce")
    if pd.isna(time):
        raise InputError(f"{value!r} is not a date. Write it like 2024-01-31.")
    return time.tz_localize(None)


def period(start: SomeDay | None, end: SomeDay | None) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
    """The first and last day, both included. An `end` of "2021" or "2021-06" means the last day of it."""
    first = None if start is None else utc_time(start).normalize()
    last = None if end is None else utc_time(end).normalize()
    if last is not None and isinstance(end, str) and len(end.strip()) < len("20210630"):
        last = pd.Period(end).end_time.normalize()
    if first is not None and last is not None and first > last:
        raise InputError(
            f"The period starts on {first:%Y-%m-%d}, after its end on {last:%Y-%m-%d}. Exchange them."
        )
    return first, last


def each_day(start: SomeDay, end: SomeDay) -> pd.DatetimeIndex:
    return pd.date_range(*period(start, end))
