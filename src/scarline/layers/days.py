"""Days and periods as users give them."""

import re
from datetime import date

import pandas as pd

from scarline.errors import InputError

SomeDay = str | date
FIRST_YEAR, LAST_YEAR = 1678, 2261  # what pandas and xarray can hold in any unit


def utc_time(value: SomeDay) -> pd.Timestamp:
    """Read an ISO 8601 date or time as UTC, without a zone."""
    time = pd.to_datetime(value, format="ISO8601", utc=True, errors="coerce")
    if pd.isna(time) or not FIRST_YEAR <= time.year <= LAST_YEAR:
        raise InputError(f"{value!r} is not a date. Write it like 2024-01-31.")
    return time.tz_localize(None)


def period(start: SomeDay | None, end: SomeDay | None) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
    """The first and last day, both included. An `end` of "2021" or "2021-06" means the last day of it."""
    first = None if start is None else utc_time(start).normalize()
    last = None if end is None else utc_time(end).normalize()
    if last is not None and isinstance(end, str) and (whole := re.fullmatch(r"\d{4}(\D\d\d?)?", end.strip())):
        last += pd.offsets.MonthEnd(0) if whole[1] else pd.offsets.YearEnd(0)
    if first is not None and last is not None and first > last:
        raise InputError(
            f"The period starts on {first:%Y-%m-%d}, after its end on {last:%Y-%m-%d}. Exchange them."
        )
    return first, last


def each_day(start: SomeDay, end: SomeDay) -> pd.DatetimeIndex:
    return pd.date_range(*period(start, end))
