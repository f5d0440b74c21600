"""Weather through time: every value stands for an interval, and every mean is weighted by time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarline.errors import InputError

HOUR, DAY = 3600, 86_400
MONTH = 28 * DAY  # the shortest
YEAR = 365.25 * DAY

Calendar = Literal["D", "M", "Y"]


@dataclass(frozen=True)
class Series:
    """Values by time and site. Amounts, such as rain, are held as rates per day.

    Times are seconds since 1970: UTC, or on the local calendar where each value stands for a day or more.
    """

    start: NDArray
    end: NDArray
    values: NDArray

    @staticmethod
    def joined(parts: "Sequence[Series]") -> "Series":
        """One series from pieces of a site's record. Where they repeat a time, a known value wins."""
        start, end, values = map(
            np.concatenate, zip(*((p.start, p.end, p.values) for p in parts), strict=True)
        )
        known = np.flatnonzero(np.isfinite(values).any(axis=1))
        order = known[np.unique(start[known], return_index=True)[1]]
        return Series(start[order], end[order], values[order])

    @property
    def step(self) -> float:
        return float(np.median(self.end - self.start)) if len(self.start) else HOUR

    def with_values(self, values: NDArray) -> "Series":
        return replace(self, values=values)

    def means(self, edges: NDArray, solar_offset: float = 0) -> tuple[NDArray, NDArray]:
        """The mean between each pair of `edges` (UTC), and the share of that time that was observed."""
        from scipy.sparse import csr_array

        if not len(self.start):
            nothing = np.zeros((len(edges) - 1, self.values.shape[1]))
            return nothing + np.nan, nothing
        edges = edges + (solar_offset if self.step >= DAY else 0)
        cuts = np.unique(np.concatenate([edges, self.start, self.end]).clip(edges[0], edges[-1]))
        middles = (cuts[:-1] + cuts[1:]) / 2
        sample, part = np.searchsorted(self.start, middles) - 1, np.searchsorted(edges, middles) - 1
        held = (sample >= 0) & (middles < self.end[sample])
        shares = np.diff(cuts) / np.diff(edges)[part]
        weights = csr_array((shares[held], (part[held], sample[held])), (len(edges) - 1, len(self.start)))
        weights = weights.astype(self.values.dtype)
        observed = weights @ np.isfinite(self.values).astype(self.values.dtype)
        with np.errstate(invalid="ignore"):
            return weights @ np.nan_to_num(self.values) / observed, observed


def seconds(times: object) -> NDArray:
    return np.asarray(times, "datetime64[s]").astype(float)


def timestamp(time: float) -> pd.Timestamp:
    return pd.Timestamp(int(time), unit="s")


def usual_gap(times: NDArray) -> float | None:
    """The commonest time from one report to the next."""
    gaps, counts = np.unique(np.diff(times), return_counts=True)
    return float(gaps[counts.argmax()]) if len(gaps) else None


def calendar_of(times: NDArray) -> Calendar | None:
    """Whether sorted, distinct times label days, months or years; None for times within the day."""
    shortest = np.diff(times).min(initial=np.inf)
    if shortest < 23 * HOUR or (len(times) == 1 and times[0] % DAY):
        return None
    # A month is stamped on its first, middle or last day. Moved on a little, those are all near one date.
    dates = pd.to_datetime(times + 3 * DAY, unit="s").day
    if len(times) > 1 and shortest >= MONTH - DAY and dates.max() - dates.min() <= 3:
        return "Y" if shortest >= YEAR - 2 * DAY else "M"
    return "D"


def state_series(times: NDArray, values: NDArray, all_times: NDArray, calendar: Calendar | None) -> Series:
    """Readings such as temperature, at `times` out of a record's `all_times`.

    Within the day, each stands for the time nearer to it than to another, up to half a step either way.
    """
    if calendar:
        return Series(*_calendar_intervals(times, calendar), values)
    gaps = np.diff(times, prepend=-np.inf, append=np.inf).clip(max=min(usual_gap(all_times) or HOUR, DAY / 2))
    return Series(times - gaps[:-1] / 2, times + gaps[1:] / 2, values)


def amount_series(
    source: object,
    times: NDArray,
    values: NDArray,
    all_times: NDArray,
    calendar: Calendar | None,
    per: float | None,
) -> Series:
    """Amounts such as rain: rates `per` so many seconds, or else totals for the time that each stands for."""
    if calendar == "D" and not per and len(all_times) > 3 and np.diff(all_times).min() >= 5 * DAY:
        raise InputError(
            f"{source} has amounts {np.diff(all_times).min() / DAY:.0f} or more days apart, which may be "
            "for one "
            "day or for all those between. Give daily or monthly totals, or a rate, as in --units "
            "rainfall=mm/day."
        )
    if calendar:
        start, end = _calendar_intervals(times, calendar)
    else:
        start, end = _preceding_intervals(times, usual_gap(all_times) or HOUR)
    return Series(start, end, per_day(values, per or end - start))


def _calendar_intervals(times: NDArray, calendar: Calendar) -> tuple[NDArray, NDArray]:
    """The day, month or year that each time lies in, whichever end of it the file stamps."""
    labels = times.astype("datetime64[s]").astype(f"datetime64[{calendar}]")
    return seconds(labels), seconds(labels + 1)


def _preceding_intervals(times: NDArray, step: float) -> tuple[NDArray, NDArray]:
    """Let each amount stand for the time since the report before it, up to one step."""
    return times - np.diff(times, prepend=-np.inf).clip(max=step), times


def per_day(amounts: NDArray, duration: NDArray | float) -> NDArray:
    """Turn amounts, by time and site, that each fell in `duration` seconds into rates."""
    return amounts * np.reshape(DAY / np.asarray(duration), (-1, 1)).astype(amounts.dtype)
