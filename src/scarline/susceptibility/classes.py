"""Five classes by natural breaks."""

import numpy as np
from numpy.typing import NDArray

NAMES = ("very low", "low", "moderate", "high", "very high")
BINS = 1024
MAX_VALUES = 2_000_000


def natural_breaks(values: NDArray, classes: int = len(NAMES)) -> list[float]:
    """The highest value of each class but the last, chosen to leave the least variance within classes.

    This is exact Jenks for up to `BINS` different values. More are binned, and a break falls between bins.
    Fewer different values than classes give fewer breaks.
    """
    values = values.ravel()
    if len(values) > MAX_VALUES:
        values = values[np.sort(np.random.default_rng(0).integers(len(values), size=MAX_VALUES))]
    values = np.sort(values[~np.isnan(values)]).astype(float)
    if not len(values):
        return []
    ends = np.r_[np.flatnonzero(np.diff(values)) + 1, len(values)]
    if len(ends) > BINS:  # half by value and half by rank, which suits any skew
        tops = np.r_[np.linspace(values[0], values[-1], BINS // 2), values[:: len(values) // (BINS // 2)]]
        ends = np.unique(np.searchsorted(values, tops, "right"))
    edges = np.r_[0, ends]
    sums = np.r_[0, np.cumsum(values - values.mean())][edges]
    # The least variance within classes is the most between them.
    counts = edges - edges[:, None]
    gain = np.where(counts > 0, (sums - sums[:, None]) ** 2 / counts.clip(min=1), -np.inf)
    best, starts = gain[0], []
    for _ in range(min(classes, len(ends)) - 1):
        totals = best[:, None] + gain
        best = totals.max(axis=0)
        starts.append(totals.argmax(axis=0))
    edge, breaks = len(ends), []
    for start in reversed(starts):
        edge = start[edge]
        breaks.append(float(values[edges[edge] - 1]))
    return breaks[::-1]


def classify(values: NDArray, breaks: list[float]) -> NDArray:
    """1 to 5, and 0 for NaN. A value on a break belongs to the class below."""
    classes = (~np.isnan(values)).astype(np.uint8)
    for limit in breaks:
        classes += values > limit
    return classes
