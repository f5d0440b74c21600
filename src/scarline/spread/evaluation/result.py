"""The result of an evaluation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from scarline.report.folder import output_folder, write_json
from scarline.report.notebooks import notebook_view
from scarline.report.pages import render
from scarline.spread.evaluation.plots import draw_all
from scarline.spread.evaluation.scenes import BLUR, PERSISTENCE, Record
from scarline.spread.evaluation.scores import gain
from scarline.spread.model import Model

SUMMARY_VERSION = 1
FIXED_THRESHOLD = 0.25
TITLES = {"ap": "Avg precision", "ap_new_ground": "On new ground", "f1": "F1", "iou": "IoU"}


def overlap_notice(name: str) -> str:
    return f"{name} was trained on fires of these places and months, so its scores are not held out."


@dataclass(frozen=True, repr=False)
class Evaluation:
    protocol: str
    method: str
    models: Mapping[str, Model]
    record: Record
    notices: list[str]
    time_step_sweep: Sequence[dict[str, Any]] = ()
    comparisons: Sequence[tuple[str, str]] = ()

    @cached_property
    def summary(self) -> dict[str, Any]:
        headline, tallies = self.record.headline, self.record.tallies
        scores = {}
        for name, folds in tallies.items():
            threshold = folds["validation"].best_threshold() if "validation" in folds else FIXED_THRESHOLD
            scores[name] = {fold: tally.summary(threshold) for fold, tally in folds.items()}
        gains = [
            {"model": name, "over": other, **gain(tallies[name][headline], tallies[other][headline])}
            for name, other in [*((name, BLUR) for name in self.models), *self.comparisons]
        ]
        by_days = not tallies[BLUR][headline].resamples_fires
        return {
            "format_version": SUMMARY_VERSION,
            "protocol": self.protocol,
            "method": self.method,
            "reported_fold": headline,
            "intervals": f"95%, from resampling {'blocks of three days' if by_days else 'whole fires'}",
            "notices": self.notices + self._losses(scores),
            "folds": {
                fold: each | {"fires": len(each["fires"])} for fold, each in self.record.extent.items()
            },
            "scores": scores,
            "gains": gains,
            "training": {
                name: model.card["training"] | {"runs": model.card["runs"]}
                for name, model in self.models.items()
            },
            "time_step_sweep": list(self.time_step_sweep),
            "correlations": self.record.correlations,
        }

    def _losses(self, scores: dict[str, Any]) -> list[str]:
        def score(name: str, measure: str) -> float:
            return scores[name][self.record.headline]["pooled"][measure]["value"] or 0

        def losses(name: str) -> list[str]:
            return [
                f"to {baseline} on {title}"
                for baseline in (PERSISTENCE, BLUR)
                for measure, title in [("ap", "average precision"), ("iou", "IoU")]
                if score(name, measure) < score(baseline, measure)
            ]

        return [f"{name} loses {', '.join(lost)}." for name in self.models if (lost := losses(name))]

    def table(self) -> pd.DataFrame:
        """The pooled scores of the reported fold, one row for each model and baseline."""
        pooled = {
            name: folds[self.record.headline]["pooled"] for name, folds in self.summary["scores"].items()
        }
        rows = {
            name: {title: each[key]["value"] for key, title in TITLES.items()}
            for name, each in pooled.items()
        }
        return pd.DataFrame.from_dict(rows, "index", float)

    def __repr__(self) -> str:
        return "\n".join([self.method, self.table().to_string(), *self.summary["notices"]])

    def _repr_html_(self) -> str:
        return notebook_view([self.method, *self.summary["notices"]], self.table())

    def save(self, folder: str | os.PathLike[str]) -> dict[str, Any]:
        """Write the page and the summary, and return the summary."""
        summary = self.summary
        threshold = next(iter(summary["scores"].values()))[self.record.headline]["threshold"]
        with output_folder(folder, "evaluate") as fresh:
            figures = draw_all(summary, self.record.good_and_poor_days(threshold))
            render(fresh / "index.html", "evaluation.html", summary=summary, figures=figures)
            write_json(fresh / "summary.json", summary)
        return summary
