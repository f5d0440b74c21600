"""Read dates and times in any usual spelling, and never guess between day and month."""

import re
import warnings
from collections.abc import Hashable
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd

from scarline.errors import InputError
from scarline.tables.table import Table

DateOrder = Literal["day-first", "month-first"]

SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30", tz="UTC")
_UTC = "datetime64[us, UTC]"
_YEAR_LAST = (
    r"^(?P<first>\d{1,2})(?P<mark>[-/. ])(?P<second>\d{1,2})[-/. ](?P<year>\d{4}|\d{2})\b(?P<rest>.*)"
)
_CLOCK = re.compile(r"(\d{1,2})[:h](\d{2})(?::(\d{2})(?:\.\d+)?)?\s*(am|pm)?\s*(?:utc|gmt|z)?")


def read_times(
    table: Table, date: Hashable, clock: Hashable | None = None, order: DateOrder | None = None
) -> pd.DatetimeIndex:
    """Read a column of dates or timestamps, and optionally one of times of day, as UTC.

    Times without a zone are taken to be UTC, and blanks give NaT.
    """
    if clock is None:
        return _timestamps(table, date, order)
    codes, text = table.text(clock)
    seconds = text.map(_seconds_of_day).astype(float)
    unread = text[seconds.isna() & (text != "")]
    if len(unread) and unread.str.len().min() >= len("1/1/20 1:00"):
        return _timestamps(table, clock, order)  # some exports put the whole timestamp here
    for row, value in unread.items():
        table.fail(row, f"{clock} is {value[:40]!r}, not a time of day. Write it like 0130 or 01:30.")
    return _timestamps(table, date, order, as_written=True).floor("D") + pd.to_timedelta(
        seconds.to_numpy(), "s"
    ).take(codes)


def _seconds_of_day(text: str) -> float:
    if match := _CLOCK.fullmatch(text.casefold()):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4]:
            hour = hour % 12 + 12 * (match[4] == "pm")
    elif match := re.fullmatch(r"(\d{1,4})([.,]0+)?", text):
        hour, minute, second = *divmod(int(match[1]), 100), 0  # 45 is 00:45, and 130 is 01:30
    elif re.fullmatch(r"0[.,]\d{3,}", text):
        return round(float(text.replace(",", ".")) * 1440) * 60  # a spreadsheet's fraction of a day
    else:
        return np.nan
    return hour * 3600 + minute * 60 + second if hour < 24 and minute < 60 else np.nan


def _timestamps(
    table: Table, column: Hashable, order: DateOrder | None, as_written: bool = False
) -> pd.DatetimeIndex:
    if pd.api.types.is_datetime64_any_dtype(table.rows[column]):
        return pd.DatetimeIndex(pd.to_datetime(table.rows[column], utc=True)).as_unit("us")
    codes, written = table.text(column)
    text = _year_first(table, column, written, order)
    if as_written:  # a date saved as local midnight must not slip to the day before
        text = text.str.replace(r"[T ]00:00[:.0]*[-+]\d\d:?\d*$", "", regex=True)
    number = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    text = text.mask(number.between(19_000_101, 21_001_231), text.str[:8])
    times = pd.to_datetime(text.where(text.str.len() >= 8), format="ISO8601", utc=True, errors="coerce")
    times = times.astype(_UTC)

    serial, seconds = number[number.between(10_000, 80_000)], number[number.between(1e8, 5e12)]
    times[serial.index] = SPREADSHEET_EPOCH + pd.to_timedelta((serial * 86_400).round(), "s")
    times[seconds.index] = pd.to_datetime(seconds.where(seconds < 5e9, seconds // 1000), unit="s", utc=True)

    # A free-form parser fills in what is missing, so it is shown only text with a day, a month and a year.
    whole = text.str.contains(r"^\d{4}\D\d{1,2}\D\d|\d.*[A-Za-z]{3}.*\d{2}|[A-Za-z]{3}.*\d\D+\d{2}")
    spelled = text[times.isna() & whole].str.replace(r"(?:UTC|GMT)(?=[-+])", "", regex=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        times[spelled.index] = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce").astype(_UTC)

    for row, value in written[~times.dt.year.between(1850, 2200) & (written != "")].items():
        table.fail(row, f"{column} is {value[:40]!r}, not a date. Write it like 2024-01-31.")
    return pd.DatetimeIndex(times).take(codes).rename(None)


def _year_first(table: Table, column: Hashable, text: pd.Series, order: DateOrder | None) -> pd.Series:
    """Rewrite dates such as 31/01/2024, taking the order of day and month from the whole column."""
    parts = text.str.extract(_YEAR_LAST).dropna()
    if parts.empty:
        return text
    first, second, year = (parts[name].astype(int) for name in ("first", "second", "year"))
    if order not in (None, "day-first", "month-first"):
        raise InputError(f"The date order is {order!r}. Use 'day-first' or 'month-first'.")
    if (
        order is None
        and (year < 100).all()
        and ((parts["mark"] == "-").all() or year.nunique() > first.nunique() + 1)
    ):
        table.fail(
            parts.index[0],
            f"the date {text[parts.index[0]]!r} is ambiguous: it may begin or end with the year. "
            "Write dates like 2024-01-31, or if the year is last, give --date-order.",
        )
    if (first > 12).any() != (second > 12).any():
        order = "day-first" if (first > 12).any() else "month-first"
    elif (first > 12).any():
        row = (second > 12).idxmax()
        table.fail(row, f"{column} mixes {text[row]!r} with {text[(first > 12).idxmax()]!r}. Use one order.")
    elif order is None and (parts["mark"] == ".").all():
        order = "day-first"  # no locale writes the month first with dots
    elif order is None and (first != second).any():
        row = (first != second).idxmax()
        table.fail(
            row,
            f"the date {text[row]!r} is ambiguous: it could be read day first or month first. "
            "Give --date-order day-first or month-first, or write dates like 2024-01-31.",
        )
    day, month = (first, second) if order == "day-first" else (second, first)
    year = year.where(year > 100, year + np.where(year < 70, 2000, 1900))
    rewritten = year.astype(str) + month.map("-{:02}".format) + day.map("-{:02}".format) + parts["rest"]
    return rewritten.reindex(text.index).fillna(text)


def read_time(value: str | datetime, what: str) -> pd.Timestamp:
    """Read one time that a user typed, as UTC. `what` names it in the message."""
    try:
        time = pd.to_datetime(
            value.strip().upper() if isinstance(value, str) else value, format="ISO8601", utc=True
        )
    except (ValueError, TypeError):
        time = pd.NaT
    if not isinstance(time, pd.Timestamp) or not 1850 <= time.year <= 2200:
        raise InputError(f"{what} {value!r} cannot be read. Write it like 2024-08-31T15:00Z.")
    return time.floor("s").as_unit("us")
