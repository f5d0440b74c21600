"""Reduce everything that was read to the wildfire detections known at one time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.fixed_sources import fixed_sources
from scarline.detections.reading import Ledger, drop_unusable

HISTORY_DAYS = 30
DAY = pd.Timedelta(days=1)
SAME_PIXEL_M = 50.0
SAME_PASS_S = 420.0  # receiving stations stamp one pass up to a granule apart
VIIRS_PIXEL_M = 375.0


@dataclass(frozen=True)
class History:
    as_of: pd.Timestamp
    wildfire: pd.DataFrame
    fixed: pd.DataFrame
    """Detections of fixed sources. They are no fire, but they show that a satellite was reporting."""
    days: float
    """How far back the record goes, up to `HISTORY_DAYS`."""

    def reports(self) -> pd.DataFrame:
        return pd.concat([self.wildfire, self.fixed]).sort_values("time", kind="stable")


def history_at(ledger: Ledger, as_of: pd.Timestamp) -> History:
    """Drop from `ledger` what a forecast issued at `as_of` must not use."""
    ledger.drop(ledger.rows["time"] > as_of, "after_issue_time")
    ledger.drop(ledger.rows["time"] <= as_of - HISTORY_DAYS * DAY, f"older_than_{HISTORY_DAYS}_days")
    days = record_days(ledger.rows, as_of)
    # Older rows show that the month began quietly only if their own file runs on into it.
    if any(
        first <= as_of - HISTORY_DAYS * DAY and last >= as_of - (days + 1) * DAY
        for first, last in ledger.spans
    ):
        days = HISTORY_DAYS
    drop_unusable(ledger)
    ledger.drop(repeated_pixels(ledger.rows), "same_pixel_again")
    is_fixed = fixed_sources(ledger.rows)
    fixed = ledger.rows[is_fixed]
    ledger.drop(is_fixed, "fixed_source")
    return History(as_of, ledger.rows, fixed, days)


def record_days(rows: pd.DataFrame, as_of: pd.Timestamp) -> float:
    return min((as_of - rows["time"].min()) / DAY, HISTORY_DAYS) if len(rows) else 0.0


def repeated_pixels(rows: pd.DataFrame) -> np.ndarray:
    """Mark second reports of one pixel, as real-time and later processing leave at slightly different places.

    Landsat's 30 m pixels are thinned to one for each VIIRS pixel.
    """
    latitude, longitude = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
    seconds = (rows["time"] - rows["time"].min()).dt.total_seconds().to_numpy()
    repeated = np.zeros(len(rows), bool)
    # Thinning first bounds the number of pairs, however densely the points lie.
    for chosen, size_m in [
        (rows["satellite"] == "Landsat", VIIRS_PIXEL_M),
        (rows["satellite"] != "Landsat", 10),
    ]:
        cell = sphere.cells(latitude[chosen], longitude[chosen], size_m)
        repeated[chosen] = pd.Index(cell << 32 | seconds[chosen].astype(np.int64) // 60).duplicated()
    kept = np.flatnonzero(~repeated)
    moment = seconds * SAME_PIXEL_M / SAME_PASS_S + 1e8 * rows["satellite"].cat.codes.to_numpy()
    events = np.column_stack([moment, sphere.to_points(latitude, longitude)])[kept]
    first, second = kept[sphere.pairs_within(events, SAME_PIXEL_M)].T
    repeated[second[~np.isin(first, second)]] = True  # only beside a kept row, so that no chain is erased
    return repeated
