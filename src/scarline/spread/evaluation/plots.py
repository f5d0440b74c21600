"""The evaluation page's figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from scarline.report.figures import embedded, panels, plain
from scarline.spread.evaluation.scores import MEASURES, THRESHOLDS

OUTCOMES = {
    "not scored": "#ffffff",
    "unburned": "#eceae4",
    "miss": "#0b6fa4",
    "false alarm": "#f2b134",
    "hit": "#b3261e",
}
TITLES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "iou": "IoU"}
MOST_CORRELATED_DAYS = 400
Summary = dict[str, Any]


def draw_all(summary: Summary, days: list[dict[str, Any]]) -> list[tuple[str, str]]:
    return [(title, embedded(figure)) for title, figure in _figures(summary, days)]


def _figures(summary: Summary, days: list[dict[str, Any]]) -> Iterator[tuple[str, Figure]]:
    first, fold = next(iter(summary["scores"])), summary["reported_fold"]
    if days:
        yield f"Best and worst {fold} days of {first}", _days(days)
    yield f"Threshold sweep and calibration, {fold} fold", _sweep_and_calibration(summary)
    yield "Scores of single patches", _histograms(summary)
    if summary["protocol"] != "replay":
        yield "Learning curves", _learning_curves(summary)
    if sweep := summary["time_step_sweep"]:
        steps = sweep[0]["training_steps"]
        yield (
            f"Time steps: {first}'s network retrained for {steps:,} steps each, validation fold",
            _time_steps(sweep),
        )
    if summary["correlations"]:
        yield (
            f"Each day's correlation of {first} with its last inputs",
            _correlations(summary["correlations"]),
        )


def _days(days: list[dict[str, Any]]) -> Figure:
    figure, axes = panels(-(-len(days) // 3), min(len(days), 3), 3.7, 3.8)
    for each in axes[len(days) :]:
        each.set_visible(False)
    for day, each in zip(days, axes, strict=False):
        height, width = np.array(day["outcome"].shape) * day["cell_m"] / 1000
        colours = ListedColormap(list(OUTCOMES.values()))
        each.imshow(
            day["outcome"], colours, vmin=-1, vmax=3, extent=(0, width, 0, height), interpolation="none"
        )
        each.set_title(f"{plain(day['title'])}, IoU {day['iou']:.2f}", fontsize=9)
        each.set_xlabel("km")
    keys = [Patch(color=colour, label=name) for name, colour in list(OUTCOMES.items())[1:]]
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _sweep_and_calibration(summary: Summary) -> Figure:
    figure, (sweep, calibration) = panels(1, 2, 5.5, 3.6)
    for name, folds in summary["scores"].items():
        scores = folds[summary["reported_fold"]]
        iou = np.array(scores["threshold_sweep"]["iou"], float)
        sweep.plot(
            THRESHOLDS[1:],
            iou[1:],
            marker="o",
            markevery=[round(100 * scores["threshold"]) - 1],
            label=plain(name),
        )
        bands = pd.DataFrame(scores["calibration"])
        calibration.plot(bands["forecast"], bands["observed"], marker=".")
    calibration.plot([0, 1], [0, 1], ":", color="grey")
    sweep.set(xlabel="Threshold (the dot is the one used)", ylabel="Pooled IoU")
    calibration.set(xlabel="Forecast probability", ylabel="Share that burned")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _histograms(summary: Summary) -> Figure:
    figure, axes = panels(len(summary["scores"]), len(MEASURES), 2.75, 1.7)
    for row, (name, folds) in zip(axes.reshape(-1, len(MEASURES)), summary["scores"].items(), strict=True):
        row[0].set_ylabel(plain(name))
        for each, measure in zip(row, MEASURES, strict=True):
            for fold, scores in folds.items():
                counts = np.array(scores["histograms"][measure])
                each.stairs(counts / max(counts.sum(), 1), np.linspace(0, 1, 11), label=fold, linewidth=1.5)
    for each, measure in zip(axes, MEASURES, strict=False):
        each.set_title(f"{TITLES[measure]}, share of patches", fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _learning_curves(summary: Summary) -> Figure:
    figure, axes = panels(1, len(summary["training"]), min(4, 11 / len(summary["training"])))
    for each, (name, training) in zip(axes, summary["training"].items(), strict=True):
        run = training["runs"][0]
        curve = pd.DataFrame(run["curve"], dtype=float).iloc[1:]
        for fold in ("training", "validation"):
            each.plot(curve["step"], curve[fold], label=fold)
        each.axvline(run["kept_step"], color="grey", linestyle=":", label="kept")
        each.set(title=plain(name), xlabel="Step")
    axes[0].set_ylabel("Cross-entropy")
    axes[0].legend(frameon=False)
    return figure


def _time_steps(sweep: list[dict[str, Any]]) -> Figure:
    figure, (means, spread) = panels(1, 2, 5.5, 3.2)
    days = [each["time_steps"] for each in sweep]
    means.plot(days, [each["pooled"]["ap"]["value"] for each in sweep], marker="o", label="Average precision")
    means.plot(days, [each["per_patch"]["iou"] for each in sweep], marker="o", label="Mean IoU of patches")
    means.set_xlabel("Days of input")
    means.legend(frameon=False)
    counts = np.array([each["histograms"]["iou"] for each in sweep]).T
    image = spread.imshow(counts, "Blues", origin="lower", aspect="auto", extent=(0.5, len(days) + 0.5, 0, 1))
    spread.set(xlabel="Days of input", ylabel="IoU")
    figure.colorbar(image, label="Patches")
    return figure


def _correlations(days: list[dict[str, Any]]) -> Figure:
    days = days[:MOST_CORRELATED_DAYS]
    table = pd.DataFrame([day["with"] for day in days], dtype=float)
    figure, (axes,) = panels(1, 1, 11, 1.8 + 0.25 * table.shape[1])
    image = axes.imshow(table.T, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    axes.set_facecolor("#cccccc")
    axes.set_yticks(range(table.shape[1]), table.columns)
    ticks, several = range(0, len(days), -(-len(days) // 6)), len({day["fire"] for day in days}) > 1
    labels = [plain(days[tick]["fire"][:26] + "\n") * several + days[tick]["date"] for tick in ticks]
    axes.set_xticks(ticks, labels, fontsize=7)
    figure.colorbar(image, label="r (grey: uniform)")
    return figure
