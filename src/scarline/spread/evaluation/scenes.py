"""One fire on one day, what each model said of it, and the running record of them all."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter

from scarline.spread.evaluation.scores import Tally, by_threshold, measures, number

PERSISTENCE, BLUR = "persistence", "blur"
BLUR_M = (400.0, 1_500.0)
BLOCK_DAYS = 3
PICTURES = 3
FEWEST_CELLS_TO_SHOW = 10
Window = tuple[slice, slice]


@dataclass(frozen=True)
class Scene:
    fold: str
    fire: str
    date: str
    cell_m: float
    seen: np.ndarray
    new: np.ndarray
    cells: np.ndarray
    """Where it is scored."""
    windows: Sequence[Window]
    variables: Mapping[str, np.ndarray] = field(default_factory=dict)
    overlapping: bool = False
    """Pool the patches as they are, as the paper does, and not the cells of the blended map."""

    @property
    def group(self) -> tuple[str, int]:
        return self.fire, datetime.date.fromisoformat(self.date).toordinal() // BLOCK_DAYS


def baselines(last_day: np.ndarray, recent: np.ndarray, cell_m: float) -> dict[str, np.ndarray]:
    """`recent` is the fire of the last days from 0 to 1, the newest weighted most."""
    close, wide = (gaussian_filter(recent.astype(np.float32), metres / cell_m) for metres in BLUR_M)
    return {PERSISTENCE: last_day.astype(np.float32), BLUR: 0.7 * close + 0.3 * wide}


class Record:
    def __init__(self, headline: str) -> None:
        self.headline = headline
        self.tallies: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        self.extent: dict[str, dict[str, Any]] = defaultdict(lambda: {"fires": set(), "days": 0, "cells": 0})
        self.correlations: list[dict[str, Any]] = []
        self._maps: list[tuple[str, float, np.ndarray, np.ndarray]] = []

    def add(
        self,
        scene: Scene,
        maps: Mapping[str, np.ndarray],
        patches: Mapping[str, Sequence[np.ndarray]] | None = None,
    ) -> None:
        """The first of `maps` is the model whose days are pictured and correlated."""
        for name, probability in maps.items():
            tally = self.tallies[name][scene.fold]
            own = (patches or {}).get(name) if scene.overlapping else None
            for window, patch in zip(
                scene.windows, own or [probability[w] for w in scene.windows], strict=True
            ):
                cells = scene.cells[window]
                tally.add_patch(patch[cells], scene.seen[window][cells])
                if scene.overlapping:
                    tally.add_cells(scene.group, patch, scene.seen[window], scene.new[window])
            if not scene.overlapping:
                tally.add_cells(
                    scene.group, *(each[scene.cells] for each in (probability, scene.seen, scene.new))
                )
        extent = self.extent[scene.fold]
        extent["fires"].add(scene.fire)
        extent["days"] += 1
        extent["cells"] += int(scene.cells.sum())

        first = next(iter(maps.values()))
        if scene.variables and (not scene.overlapping or scene.fold == self.headline):
            found = {
                name: _correlation(first[scene.cells], v[scene.cells]) for name, v in scene.variables.items()
            }
            self.correlations.append(
                {"fire": scene.fire, "date": scene.date, "fold": scene.fold, "with": found}
            )
        if scene.fold == self.headline and (scene.seen & scene.cells).sum() >= FEWEST_CELLS_TO_SHOW:
            box = find_objects(scene.cells.astype(np.uint8))[0]
            percent = np.where(scene.cells, np.floor(100 * first.astype(float)), -1).astype(np.int8)
            self._maps.append((f"{scene.fire}\n{scene.date}", scene.cell_m, percent[box], scene.seen[box]))

    def state(self) -> dict[str, Any]:
        """The headline fold as a task's result, for `merge`."""
        extent = self.extent[self.headline]
        return {
            "tallies": {name: folds[self.headline].state() for name, folds in self.tallies.items()},
            "extent": extent | {"fires": sorted(extent["fires"])},
            "maps": self._maps,
        }

    def merge(self, state: dict[str, Any]) -> None:
        for name, tally in state["tallies"].items():
            self.tallies[name][self.headline].merge(tally)
        extent = self.extent[self.headline]
        extent["fires"].update(state["extent"]["fires"])
        for name in ("days", "cells"):
            extent[name] += state["extent"][name]
        self._maps += state["maps"]

    def forget_middling_days(self, threshold: float) -> None:
        """Keep only the maps that may be pictured at this threshold."""
        ranked = sorted(self._maps, key=lambda day: -_iou(day[2], day[3], threshold))
        self._maps = ranked if len(ranked) <= 2 * PICTURES else ranked[:PICTURES] + ranked[-PICTURES:]

    def good_and_poor_days(self, threshold: float) -> list[dict[str, Any]]:
        """Each with a map of -1 unscored, 0 rightly unburned, 1 miss, 2 false alarm and 3 hit."""
        self.forget_middling_days(threshold)
        return [
            {
                "title": title,
                "iou": _iou(percent, seen, threshold),
                "cell_m": cell_m,
                "outcome": np.where(percent >= 0, 2 * (percent >= round(100 * threshold)) + seen, -1),
            }
            for title, cell_m, percent, seen in self._maps
        ]


def _iou(percent: np.ndarray, seen: np.ndarray, threshold: float) -> float:
    scored = percent >= 0
    return measures(by_threshold(percent[scored] / 100, seen[scored]))["iou"][round(100 * threshold)]


def _correlation(prediction: np.ndarray, variable: np.ndarray) -> float | None:
    known = np.isfinite(variable)
    if known.sum() < 3 or not np.ptp(variable[known]) or not np.ptp(prediction[known]):
        return None
    return number(np.corrcoef(prediction[known], variable[known])[0, 1])
