"""The one scorer. It keeps sparse histograms, not cells: a few kilobytes for a fire-day."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit

THRESHOLDS = np.arange(100) / 100
EDGES = np.union1d(THRESHOLDS, expit(np.linspace(-14, 8, 900)))
CALIBRATION_EDGES = np.array([0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
RESAMPLES = 500
FEWEST_GROUPS = 3
MEASURES = ("precision", "recall", "f1", "iou")
Group = tuple[str, int]
_COUNTS = (2, 2, len(EDGES))
"""Old or new ground, unburned or burned, and the bin of probability."""


def _bins(edges: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges, probability, side="right") - 1


def _from_top(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise, float), where=bottom > 0)


def average_precision(counts: np.ndarray) -> np.ndarray:
    """`counts` ends in unburned or burned, then the bin of probability."""
    burned = counts[..., 1, :]
    precision = _ratio(_from_top(burned), _from_top(counts.sum(axis=-2)), 0)
    return _ratio((precision * burned).sum(axis=-1), burned.sum(axis=-1))


def measures(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each measure with each bin as the threshold. NaN where nothing burned and nothing was predicted."""
    above = _from_top(counts)
    hits, alarms, misses = above[..., 1, :], above[..., 0, :], above[..., 1, :1] - above[..., 1, :]
    iou = _ratio(hits, hits + alarms + misses)
    undefined = 0 * iou
    return {
        "precision": _ratio(hits, hits + alarms, 0) + undefined,
        "recall": _ratio(hits, hits + misses, 0) + undefined,
        "f1": 2 * iou / (1 + iou),
        "iou": iou,
    }


def by_threshold(probability: np.ndarray, seen: np.ndarray) -> np.ndarray:
    index = seen.ravel() * len(THRESHOLDS) + _bins(THRESHOLDS, probability.ravel())
    return np.bincount(index, minlength=2 * len(THRESHOLDS)).reshape(2, -1).astype(np.int32)


@dataclass
class Tally:
    """One model's record on one fold."""

    groups: dict[Group, csr_array] = field(default_factory=dict)
    """For each fire and block of days, counts of cells in a row that unfolds to `_COUNTS`."""
    expected: np.ndarray = field(default_factory=lambda: np.zeros(len(EDGES)))
    patches: list[np.ndarray] = field(default_factory=list)

    def add_cells(self, group: Group, probability: np.ndarray, seen: np.ndarray, new: np.ndarray) -> None:
        bins = _bins(EDGES, probability.ravel())
        index = (2 * new.ravel() + seen.ravel()) * len(EDGES) + bins
        self._count(group, np.bincount(index, minlength=4 * len(EDGES)))
        self.expected += np.bincount(bins, probability.ravel(), len(EDGES))

    def add_patch(self, probability: np.ndarray, seen: np.ndarray) -> None:
        self.patches.append(by_threshold(probability, seen))

    def _count(self, group: Group, counts: np.ndarray) -> None:
        earlier = self.groups[group].toarray() if group in self.groups else 0
        self.groups[group] = csr_array(counts[None] + earlier, dtype=np.int32)

    def state(self) -> dict[str, Any]:
        """As a task's result, for `merge`."""
        rows = vstack(list(self.groups.values()), "csr")
        return {
            "groups": list(self.groups),
            "counts": [rows.data, rows.indices, rows.indptr],
            "expected": self.expected,
            "patches": np.array(self.patches),
        }

    def merge(self, state: dict[str, Any]) -> None:
        rows = csr_array(tuple(state["counts"]), (len(state["groups"]), 4 * len(EDGES)))
        for (fire, block), counts in zip(state["groups"], rows.toarray(), strict=True):
            self._count((fire, block), counts)
        self.expected += state["expected"]
        self.patches.extend(state["patches"])

    def _units(self) -> csr_array:
        """One row for each unit that is resampled."""
        groups = sorted(self.groups)
        rows = vstack([self.groups[group] for group in groups], "csr", float)
        if not self.resamples_fires:
            return rows
        fire = np.unique([fire for fire, _ in groups], return_inverse=True)[1]
        return csr_array((np.ones(len(fire)), (fire, np.arange(len(fire))))) @ rows

    def _total(self) -> np.ndarray:
        """Unburned or burned, and the bin."""
        return self._units().sum(axis=0).reshape(_COUNTS).sum(axis=0)

    @property
    def resamples_fires(self) -> bool:
        return len({fire for fire, _ in self.groups}) >= FEWEST_GROUPS

    def sweep(self) -> dict[str, np.ndarray]:
        pooled = measures(self._total())
        return {name: values[_bins(EDGES, THRESHOLDS)] for name, values in pooled.items()}

    def best_threshold(self) -> float:
        return float(THRESHOLDS[1 + np.nan_to_num(self.sweep()["iou"][1:]).argmax()])

    def per_patch(self, threshold: float) -> dict[str, np.ndarray]:
        """Patches in which nothing burned and nothing was predicted have no score, and are left out."""
        at = round(100 * threshold)
        return {name: v[:, at][np.isfinite(v[:, at])] for name, v in measures(np.array(self.patches)).items()}

    def draws(self, threshold: float) -> dict[str, np.ndarray]:
        """The pooled scores, then those of resamples of whole groups, which are the same for every model."""
        units = self._units()
        count = units.shape[0]
        repeats = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        weights = np.vstack([np.ones(count), repeats[: RESAMPLES * (count >= FEWEST_GROUPS)]])
        drawn = (weights @ units).reshape(-1, *_COUNTS)
        at = _bins(EDGES, np.array(threshold))
        pooled = {name: values[:, at] for name, values in measures(drawn.sum(axis=1)).items()}
        return pooled | {
            "ap": average_precision(drawn.sum(axis=1)),
            "ap_new_ground": average_precision(drawn[:, 1]),
        }

    def summary(self, threshold: float) -> dict[str, Any]:
        unburned, burned = self._total()
        band = _bins(CALIBRATION_EDGES, EDGES)
        cells, hits, expected = (
            np.bincount(band, each) for each in (unburned + burned, burned, self.expected)
        )
        patches = self.per_patch(threshold)
        return {
            "threshold": threshold,
            "pooled": {name: with_interval(values) for name, values in self.draws(threshold).items()},
            "per_patch": {name: number(v.mean()) if len(v) else None for name, v in patches.items()},
            "histograms": {name: np.histogram(v, 10, (0, 1))[0].tolist() for name, v in patches.items()},
            "area_ratio": number(_ratio(expected.sum(), hits.sum())),
            "calibration": [
                {"forecast": number(e / n), "observed": number(h / n), "cells": int(n)}
                for e, h, n in zip(expected, hits, cells, strict=True)
                if n
            ],
            "threshold_sweep": {name: list(map(number, values)) for name, values in self.sweep().items()},
        }


def gain(model: Tally, over: Tally) -> dict[str, Any]:
    """The ratio of average precisions, with an interval from the same resamples of both."""
    ours, theirs = model.draws(0.5), over.draws(0.5)
    return {name: with_interval(_ratio(ours[name], theirs[name])) for name in ("ap", "ap_new_ground")}


def with_interval(draws: np.ndarray) -> dict[str, Any]:
    resampled = draws[1:][np.isfinite(draws[1:])]
    interval = list(map(number, np.percentile(resampled, [2.5, 97.5]))) if len(resampled) else None
    return {"value": number(draws[0]), "interval": interval}


def number(value: Any) -> float | None:
    return round(float(value), 4) if np.isfinite(value) else None
