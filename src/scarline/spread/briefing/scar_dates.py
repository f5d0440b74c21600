"""Which scars count: none that was seen after the issue time, and none so old that it has grown back."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.tables import DateOrder, Table, key, read_times

REGROWN_AFTER_YEARS = 10
FIRST_YEAR, LAST_YEAR = 1800, 2200
# Agencies' files use these for "no date".
NO_DATES = pd.to_datetime(["1899-12-30", "1900-01-01", "1970-01-01"], utc=True)
_DATED = re.compile(r"(?<!vali)(?<!candi)date(?!d?by)|dattime|^year|year$|^fecha|^any$")


@dataclass
class ScarDates:
    """Judges the scars of one file."""

    source: object
    as_of: pd.Timestamp
    date_order: DateOrder | None
    notify: Notify

    def admits(self, times: pd.DatetimeIndex) -> np.ndarray:
        """A scar without a date counts."""
        too_old = times < self.as_of - pd.DateOffset(years=REGROWN_AFTER_YEARS)
        for finding, found in [
            ("is dated after the issue time", times > self.as_of),
            (f"burned over {REGROWN_AFTER_YEARS} years ago", too_old),
        ]:
            if found.any():
                self.notify(f"Ground in {self.source} that {finding} is left out, and counts as new.")
        return ~too_old & ~(times > self.as_of)

    def of_features(self, table: Table) -> np.ndarray:
        admitted = np.ones(len(table.rows), bool)
        for column in [column for column in table.rows if _DATED.search(key(column))]:
            times = self._read(table, column)
            admitted &= self.admits(times.where(~times.isin(NO_DATES)))
        return admitted

    def of_cells(self, values: np.ndarray, day: pd.Timestamp | None, holds_days: bool) -> np.ndarray:
        """Cells hold days of `day`'s year, years, YYYYMMDD, or else classes as of `day`."""
        codes, index = np.unique(np.nan_to_num(values).astype(int), return_inverse=True)
        if holds_days and day is not None:
            times = day.replace(month=1, day=1) + pd.to_timedelta(codes.clip(1, 366) - 1, "D")
        else:
            # As float32, YYYYMMDD can be one off, which may give a day that its month lacks.
            months = pd.to_datetime((codes // 100).astype(str), format="%Y%m", errors="coerce", utc=True)
            times = (months + pd.to_timedelta(codes % 100 - 1, "D")).where(codes > 1e7, _years(codes))
            times = times if day is None else times.fillna(day)
        return (self.admits(times.where(codes > 0)) & (codes > 0))[index].reshape(values.shape)

    def _read(self, table: Table, column: Hashable) -> pd.DatetimeIndex:
        numbers = pd.to_numeric(table.rows[column], errors="coerce").to_numpy(float)
        if _years(numbers).notna().any():
            return _years(numbers)
        if (numbers > 1e11).any() and not (numbers > 1e13).any():  # ArcGIS counts milliseconds
            return pd.DatetimeIndex(pd.to_datetime(numbers, unit="ms", utc=True))
        try:
            return read_times(table, column, order=self.date_order)
        except InputError as error:
            self.notify(f"The scars' {column} was not checked against the issue time. {error}")
            return _years(np.full(len(numbers), np.nan))


def _years(numbers: np.ndarray) -> pd.DatetimeIndex:
    years = np.where((numbers >= FIRST_YEAR) & (numbers <= LAST_YEAR), numbers, 0).astype(int).astype(str)
    return pd.to_datetime(years, format="%Y", errors="coerce", utc=True)
