"""Scores of held-out predictions, and how sure they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
CUT = 0.5
ROC_STEPS = np.linspace(0, 1, 101)
Z_95 = 1.959964


def _beaten(values: NDArray, others: NDArray) -> NDArray:
    """How many of `others` lie below each value. A tie counts a half."""
    others = np.sort(others)
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / 2


def auc(burned: NDArray, scores: NDArray) -> float:
    return float(_beaten(scores[burned], scores[~burned]).mean() / (~burned).sum())


def delong_error(burned: NDArray, scores: NDArray) -> float:
    """The standard error of the AUC, if the points were independent."""
    fire, none = scores[burned], scores[~burned]
    parts = ((_beaten(fire, none) / len(none)), (_beaten(none, fire) / len(fire)))
    return float(np.sqrt(sum(part.var(ddof=1) / len(part) for part in parts)))


def resampled_aucs(burned: NDArray, scores: NDArray, blocks: NDArray) -> NDArray:
    """The AUC of each resample of whole blocks. The resamples are the same for every model."""
    names, block = np.unique(blocks, return_inverse=True)
    count = len(names)
    fire, fire_block = scores[burned], block[burned]
    wins = np.array(
        [
            np.bincount(fire_block, _beaten(fire, scores[~burned & (block == each)]), count)
            for each in range(count)
        ]
    )
    times = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)
    pairs = (times @ np.bincount(fire_block, minlength=count)) * (
        times @ np.bincount(block[~burned], minlength=count)
    )
    return ((times @ wins) * times).sum(axis=1)[pairs > 0] / pairs[pairs > 0]


def interval(resampled: NDArray) -> list[float]:
    return np.percentile(resampled, [2.5, 97.5]).round(4).tolist()


def mean_squared_error(burned: NDArray, scores: NDArray) -> float:
    return round(float(np.mean((scores - burned) ** 2)), 4)


def describe(burned: NDArray, scores: NDArray, blocks: NDArray | None) -> dict[str, Any]:
    """Without `blocks`, the interval is DeLong's."""
    area = auc(burned, scores)
    if blocks is None:
        error = delong_error(burned, scores)
        bounds = np.clip([area - Z_95 * error, area + Z_95 * error], 0, 1).round(4).tolist()
    else:
        resampled = resampled_aucs(burned, scores, blocks)
        error, bounds = float(resampled.std(ddof=1)), interval(resampled)
    called = scores >= CUT
    cuts = np.unique(scores)[::-1]
    false, true = (
        np.r_[0, 1 - np.searchsorted(np.sort(scores[rows]), cuts) / rows.sum()] for rows in (~burned, burned)
    )
    return {
        "auc": round(area, 4),
        "standard_error": round(error, 4),
        "interval_95": bounds,
        "validation_mse": mean_squared_error(burned, scores),
        "confusion": {
            "true_positive": int((called & burned).sum()),
            "false_positive": int((called & ~burned).sum()),
            "false_negative": int((~called & burned).sum()),
            "true_negative": int((~called & ~burned).sum()),
        },
        "roc": np.interp(ROC_STEPS, false, true).round(3).tolist(),
    }
