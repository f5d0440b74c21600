"""Read several files into one table of detections."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from scarline.detections.columns import standardise
from scarline.detections.formats import Opener
from scarline.detections.names import GEOSTATIONARY, OTHER_SENSOR
from scarline.errors import InputError
from scarline.limits import MAX_ROWS
from scarline.locations import on_disk
from scarline.tables import DateOrder, Table, key

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Sources: TypeAlias = Source | Iterable[Source]

DROP_REASONS = {
    "no_position_or_time": "without a position or a time",
    "after_issue_time": "after the issue time",
    "older_than_30_days": "older than 30 days",
    "geostationary": "from geostationary satellites",
    "other_sensor": "from other sensors",
    "duplicate": "duplicates",
    "same_pixel_again": "second reports of one pixel",
    "fixed_source": "from fixed sources (flares, factories, volcanoes)",
}


@dataclass
class Ledger:
    """The rows still in use, and a count of the others by the reason that they were dropped."""

    rows: pd.DataFrame
    skipped_files: list[str] = field(default_factory=list)
    spans: list[tuple[pd.Timestamp, pd.Timestamp]] = field(default_factory=list)
    """The first and last time of each table that was read."""
    dropped: Counter[str] = field(default_factory=Counter)

    def drop(self, unwanted: np.ndarray | pd.Series, reason: str) -> None:
        if count := int(unwanted.sum()):
            self.dropped[reason] += count
            self.rows = self.rows[~np.asarray(unwanted)]

    def counts(self) -> dict:
        used = len(self.rows)
        return {"read": used + self.dropped.total(), "used": used, "dropped": dict(self.dropped)}


def read_detections(
    sources: Sources, *, columns: Mapping[str, str] | None = None, date_order: DateOrder | None = None
) -> pd.DataFrame:
    """Read active-fire points into one table, sorted by time.

    Parameters
    ----------
    sources
        Files, folders or data frames; one or several.
    columns
        Names that scarline does not know, such as ``{"latitude": "Breite"}``.
    date_order
        How to read dates such as 01/02/2024 when the file does not settle it.

    Returns
    -------
    `time` (UTC), `latitude`, `longitude`, `satellite`, `frp` (MW), `brightness` (K), `scan` and `track` (km)
    and `confidence`. Duplicates, geostationary rows and rows flagged as fixed sources are left out;
    ``.attrs["dropped"]`` counts them. Unflagged fixed sources are left to `scarline.forecast`, which must
    judge them by what was known at its issue time.
    """
    ledger = read_rows(sources, columns, date_order)
    drop_unusable(ledger)
    ledger.drop(ledger.rows["flagged"], "fixed_source")
    table = ledger.rows.drop(columns="flagged").reset_index(drop=True)
    table.attrs = ledger.counts() | {"skipped_files": ledger.skipped_files}
    return table


def read_rows(
    sources: Sources, columns: Mapping[str, str] | None = None, date_order: DateOrder | None = None
) -> Ledger:
    """Read every row that has a place and a time."""
    columns = columns or {}
    given = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)
    if not given:
        raise InputError("No detections were given. Name a FIRMS file.")
    skipped: list[str] = []
    headers: set[str] = set()
    parts, count = [], 0
    for source in given:
        opener = Opener(columns, skipped)
        tables = (
            [_frame(source)]
            if isinstance(source, pd.DataFrame)
            else opener.tables(on_disk(source), str(source))
        )
        for table in tables:
            if (count := count + len(table.rows)) > MAX_ROWS:
                raise InputError(
                    f"{table.source} brings the rows to over {MAX_ROWS:,}. Split by area or date."
                )
            headers |= set(map(key, table.rows))
            parts.append(standardise(table, columns, date_order))
    nothing = pd.DataFrame(columns=["latitude", "longitude", "timestamp"])
    ledger = Ledger(
        pd.concat(parts or [standardise(Table("", nothing), {}, None)], ignore_index=True), skipped
    )
    ledger.spans = [(part["time"].min(), part["time"].max()) for part in parts]
    for meaning, name in columns.items():
        if key(name) not in headers:
            raise InputError(f"The detections have no column {name!r} for {meaning}. Check --column.")
    incomplete = ledger.rows[["time", "latitude", "longitude"]].isna().any(axis="columns")
    if len(incomplete) and incomplete.all():
        raise InputError(f"No row of {table.source} has both a position and a time. Check those columns.")
    ledger.drop(incomplete, "no_position_or_time")
    return ledger


def drop_unusable(ledger: Ledger) -> None:
    """Drop other sensors' rows and exact duplicates, and sort the rest so that row order cannot matter."""
    ledger.drop(ledger.rows["satellite"] == GEOSTATIONARY, "geostationary")
    ledger.drop(ledger.rows["satellite"] == OTHER_SENSOR, "other_sensor")
    rows = ledger.rows
    minute = rows["time"].dt.as_unit("s").astype("int64").to_numpy() // 60
    north, east = ((rows[name].to_numpy() + 180) * 1e5 + 0.5 for name in ("latitude", "longitude"))
    place = north.astype(np.int64) << 26 | east.astype(np.int64)
    # Of several copies the first is kept: a flagged one, then one that names its satellite, then the fullest.
    satellite = rows["satellite"].cat.codes.to_numpy()
    unnamed = rows["satellite"].isin(["VIIRS", "MODIS"]).to_numpy()
    fullness = np.nan_to_num(rows["frp"].to_numpy()) + np.nan_to_num(rows["brightness"].to_numpy())
    preference = 1e9 * ~rows["flagged"].to_numpy() + 1e8 * unnamed + 1e7 * satellite - fullness
    order = np.lexsort((preference, place, minute))
    ledger.rows = rows.iloc[order]
    repeated = np.zeros(len(order), bool)
    repeated[1:] = (np.diff(minute[order]) == 0) & (np.diff(place[order]) == 0)
    ledger.drop(repeated, "duplicate")


def _frame(frame: pd.DataFrame) -> Table:
    rows = pd.DataFrame(frame.reset_index(drop=not isinstance(frame.index, pd.DatetimeIndex)))
    if getattr(frame, "active_geometry_name", None) and frame.crs:
        points = frame.geometry.representative_point().to_crs("EPSG:4326")
        rows = rows.assign(latitude=points.y.to_numpy(), longitude=points.x.to_numpy())
    return Table("The data frame", rows.loc[:, ~rows.columns.duplicated()])
