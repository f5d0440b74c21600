"""Folders of past detections, and what they did and did not observe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.fires import track_fires
from scarline.detections.fixed_sources import fixed_sources
from scarline.detections.history import DAY, HISTORY_DAYS, repeated_pixels
from scarline.detections.overpasses import HOUR
from scarline.detections.reading import drop_unusable, read_rows
from scarline.errors import InputError
from scarline.progress import Progress, silent
from scarline.tables import DateOrder, Table, read_text_table, read_times

FEED_LAG = 3 * HOUR
SAME_FIRE_M = 30_000.0
MONTH = HISTORY_DAYS * DAY


@dataclass(frozen=True)
class Archive:
    name: str
    rows: pd.DataFrame
    """Sorted by time. `fixed` marks fixed sources, and `held_out` what must not be learned from."""
    complete_until: pd.Series
    """For each UTC day, the time up to which a pass without detections means that nothing burned."""
    windows: pd.DataFrame | None = None
    """If set, nothing is known outside these circles and periods."""

    def between(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        first, last = self.rows["time"].searchsorted([start, end], side="right")
        return self.rows.iloc[first:last]

    def is_complete(self, times: pd.DatetimeIndex) -> np.ndarray:
        return np.asarray(times <= pd.DatetimeIndex(self.complete_until.reindex(times.floor("D"))))

    def tracks(self, rows: pd.DataFrame) -> np.ndarray:
        """Number the whole fires that some of its rows belong to."""
        day = ((rows["time"] - self.rows["time"].iloc[0]) // DAY).to_numpy()
        return track_fires(rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), day)

    def require_whole_area(self) -> None:
        if self.windows is not None:
            raise InputError(
                f"{self.name} covers only small windows, which serves for `scarline train` alone."
            )

    def without(self, other: "Archive") -> "Archive":
        """Hold out whatever burned within 30 km and a month of a wildfire in `other`."""
        shared = BurnedGround(other).is_near(self.rows)
        return replace(self, rows=self.rows.assign(held_out=self.rows["held_out"] | shared))


class BurnedGround:
    """Where and when a record had wildfire."""

    def __init__(self, archive: Archive) -> None:
        self.name = archive.name
        self.first, self.last = archive.rows["time"].iloc[0], archive.rows["time"].iloc[-1]
        self._events = sphere.tree(self._as_events(archive.rows[~archive.rows["fixed"]]))

    def _as_events(self, rows: pd.DataFrame) -> np.ndarray:
        months = ((rows["time"] - self.first) / MONTH).to_numpy()
        points = sphere.to_points(rows["latitude"].to_numpy(), rows["longitude"].to_numpy())
        return np.column_stack([points / SAME_FIRE_M, months])

    def is_near(self, rows: pd.DataFrame) -> np.ndarray:
        """Mark the rows within 30 km and a month of it."""
        near = rows["time"].between(self.first - MONTH, self.last + MONTH).to_numpy(copy=True)
        near[near] = np.isfinite(
            self._events.query(self._as_events(rows[near]), p=np.inf, distance_upper_bound=1)[0]
        )
        return near


def read_archives(
    paths: Sequence[Path],
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    progress: Progress = silent,
) -> Iterator[Archive]:
    """Each folder is a record of its own. Loose files form one, as FIRMS has a file for each satellite."""
    files = [path for path in paths if not path.is_dir()]
    for group in [*([path] for path in paths if path.is_dir()), *([files] if files else [])]:
        progress(f"Reading {group[0].name}", 0, 1)
        yield read_archive(*group, columns=columns, date_order=date_order)


def read_archive(
    path: Path, *more: Path, columns: Mapping[str, str] | None = None, date_order: DateOrder | None = None
) -> Archive:
    """Read files of detections, or a folder with its `coverage.csv` if it has one."""
    ledger = read_rows([path, *more], columns, date_order)
    drop_unusable(ledger)
    ledger.drop(repeated_pixels(ledger.rows), "same_pixel_again")
    rows = ledger.rows.sort_values("time", kind="stable", ignore_index=True)  # also within each minute
    if rows.empty:
        raise InputError(f"{path} holds no detections to learn from. Leave it out.")
    rows = rows.assign(fixed=_fixed_by_month(rows), held_out=False)

    # Without a coverage table, a day with a detection is complete, up to the record's last one.
    days = pd.DatetimeIndex(rows["time"].dt.floor("D").unique())
    until, windows = pd.Series(days + DAY, days).clip(upper=rows["time"].max()), None
    if (path / "coverage.csv").is_file():
        table = read_text_table(
            path / "coverage.csv", lambda names: bool({"date", "radius_deg"} & set(names))
        )
        if "date" in table.rows:
            until = _complete_days(table)
        else:
            days = pd.date_range(days.min(), days.max() + MONTH)
            until, windows = pd.Series(days + DAY, days), _windows(table)
    return Archive(path.resolve().name, rows, until, windows)


def _fixed_by_month(rows: pd.DataFrame) -> np.ndarray:
    fixed = np.zeros(len(rows), bool)
    last = rows["time"].max()
    for end in pd.date_range(
        end=last, periods=1 + (last - rows["time"].min()) // (MONTH / 2), freq=MONTH / 2
    ):
        start = max(end - MONTH, rows["time"].min())
        within = slice(rows["time"].searchsorted(start), rows["time"].searchsorted(start + MONTH, "right"))
        fixed[within] |= fixed_sources(rows.iloc[within])
    return fixed


def _complete_days(table: Table) -> pd.Series:
    days = read_times(table, "date")
    until = days + DAY
    if "captured_utc" in table.rows:
        until = read_times(table, "date", "captured_utc") - FEED_LAG
    complete = table.numbers("complete") == 1 if "complete" in table.rows else np.zeros(len(days), bool)
    return pd.Series(until, days)[complete].groupby(level=0).min()


def _windows(table: Table) -> pd.DataFrame:
    numbers, times = ("centre_lat", "centre_lon", "radius_deg"), ("start_utc", "end_utc")
    if missing := set(numbers + times) - set(table.rows):
        raise InputError(f"{table.source} lacks the columns {', '.join(sorted(missing))}. Add them.")
    return pd.DataFrame({n: table.numbers(n) for n in numbers} | {n: read_times(table, n) for n in times})
