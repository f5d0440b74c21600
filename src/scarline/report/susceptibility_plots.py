"""The plots of the susceptibility page. Each is small, so that they wrap on a phone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scarline.report.figures import embedded, panels, plain

ACCENT = "#b3261e"
COLOURS = {
    "ensemble": ACCENT,
    "forest": "#2a7f3f",
    "logistic": "#1f6fb2",
    "rnn": "#8e44ad",
    "lstm": "#d98200",
}
MOST_CURVES = 16


def draw_plots(
    summary: Mapping[str, Any], titles: Mapping[str, str], splits: Mapping[str, str]
) -> dict[str, dict[str, str]]:
    """Groups of images, each by its caption."""
    plots = {
        "roc": {
            splits[split]: _roc(about["scores"], summary["model"], titles)
            for split, about in summary["validation"].items()
        }
    }
    if history := summary.get("mse_by_epoch"):
        plots["roc"]["Training the network"] = _history(history)
    if curves := summary.get("response_curves"):
        used = sorted(
            (each for each in summary["factors"] if each["used"]),
            key=lambda each: -each["permutation_importance"],
        )
        top = min(max(max(curve["susceptibility"]) for curve in curves.values()) + 0.08, 1)
        plots["curves"] = {
            each["name"]: _curve(curves[each["name"]], each["units"], top) for each in used[:MOST_CURVES]
        }
    return plots


def _panel(width: float, height: float) -> tuple[Any, Any]:
    figure, (axes,) = panels(1, 1, width, height)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def _roc(scores: Mapping[str, Any], model: str, titles: Mapping[str, str]) -> str:
    figure, axes = _panel(3.6, 3.3)
    axes.plot([0, 1], [0, 1], color="#c5cad1", linewidth=1)
    for name, score in scores.items():
        axes.plot(
            np.r_[0, np.linspace(0, 1, len(score["roc"]))],
            np.r_[0, score["roc"]],
            "-" if name in COLOURS else "--",
            color=COLOURS.get(name, "#59636e"),
            linewidth=2.2 if name == model else 1.1,
            label=f"{titles[name]} {score['auc']:.2f}",
        )
    axes.set(xlabel="Unburned called fire", ylabel="Burned called fire")
    axes.legend(loc="lower right", fontsize=8, frameon=False)
    return embedded(figure)


def _history(history: Mapping[str, list[float]]) -> str:
    figure, axes = _panel(3.6, 3.3)
    for name, errors in history.items():
        axes.plot(np.arange(len(errors)) + 1, errors, label=name)
    axes.set(xlabel="Epoch", ylabel="MSE")
    axes.legend(fontsize=8, frameon=False)
    return embedded(figure)


def _curve(curve: Mapping[str, Any], units: str, top: float) -> str:
    figure, axes = _panel(3.6, 2.3)
    if labels := curve.get("labels"):
        axes.bar(range(len(labels)), curve["susceptibility"], color=ACCENT)
        long = len(labels) * max(map(len, labels)) > 36
        axes.set_xticks(
            range(len(labels)), [plain(label[:14]) for label in labels], rotation=90 * long, fontsize=8
        )
    else:
        axes.plot(curve["values"], curve["susceptibility"], color=ACCENT)
        axes.set_xlabel(plain(units if units != "1" else ""), fontsize=9)
    axes.set_ylim(0, top)
    return embedded(figure)
