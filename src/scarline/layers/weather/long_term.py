"""Long-term means that a gap in one station's record does not bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarline.layers.weather.series import DAY, Series, timestamp

ENOUGH_OF_A_DAY = 0.5
ENOUGH_OF_THE_RECORD = 0.2
MONTH_DAYS = np.array([31, 28.25, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
FITTING_ROUNDS = 30


@dataclass(frozen=True)
class LongTerm:
    values: NDArray
    """By site: the mean, or for an amount the total in those months of a year that were observed."""
    days: pd.DatetimeIndex
    too_short: NDArray
    """Marks the sites left out."""

    @property
    def all_seasons(self) -> bool:
        return self.days.month.nunique() == 12


def long_term(series: Sequence[Series], start: float, end: float, is_amount: bool) -> LongTerm | None:
    """Average each site from `start` to `end`, so that each season counts once. None without any value."""
    start = max(start, min(part.start.min(initial=np.inf) for part in series))
    end = min(end, max(part.end.max(initial=-np.inf) for part in series))
    if not start < end:
        return None
    edges = np.arange(np.floor(start / DAY), np.ceil(end / DAY) + 1) * DAY
    means, observed = map(np.hstack, zip(*(part.means(edges) for part in series), strict=True))
    known = (observed > 0) & (observed >= ENOUGH_OF_A_DAY * observed.max(axis=0))
    counts = known.sum(axis=0)
    too_short = (counts > 0) & (counts < ENOUGH_OF_THE_RECORD * counts.max())
    known[:, too_short] = False
    used = known.any(axis=1)
    if not used.any():
        return None

    days = pd.date_range(timestamp(edges[0]), periods=len(used))
    lengths = np.diff(edges.clip(start, end)) / DAY
    sites = known.any(axis=0)
    filled = _fill_gaps(means[used][:, sites], known[used][:, sites], is_amount)
    weights = _season_weights(days, lengths, used)
    values = np.full(len(sites), np.nan)
    values[sites] = weights @ filled / (1 if is_amount else weights.sum())
    return LongTerm(values, days[used], too_short)


def _season_weights(days: pd.DatetimeIndex, lengths: NDArray, used: NDArray) -> NDArray:
    """How many days of one year each observed day stands for."""
    months = np.asarray(days.month) - 1
    spanned = pd.Series(lengths).groupby([months, days.year]).sum()
    longest = spanned.groupby(level=0).max().reindex(range(12), fill_value=0).to_numpy()
    observed = np.bincount(months[used], lengths[used], 12)
    month_days = MONTH_DAYS if observed.all() else longest
    return lengths[used] * month_days[months[used]] / observed[months[used]]


def _fill_gaps(values: NDArray, known: NDArray, is_amount: bool) -> NDArray:
    """Estimate a site's missing days from the other sites, and from how it usually differs from them.

    The difference is a ratio for amounts, as in the normal ratio method, and an offset otherwise.
    """
    if known.all():
        return values
    values = np.where(known, values, 0)
    day = np.full(len(values), float(is_amount))
    for _ in range(FITTING_ROUNDS):
        if is_amount:
            site = values.sum(axis=0) / np.maximum(day @ known, 1e-9)
            day = values.sum(axis=1) / np.maximum(known @ site, 1e-9)
        else:
            site = (values.sum(axis=0) - day @ known) / known.sum(axis=0)
            day = (values.sum(axis=1) - known @ site) / known.sum(axis=1)
    return np.where(known, values, np.outer(day, site) if is_amount else np.add.outer(day, site))
