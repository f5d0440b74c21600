"""What a model leans on, and which way each factor moves it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarline.susceptibility.encoding import Encoding, Factor
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.samples import Sample

SHUFFLES = 3
CURVE_ROWS, CURVE_POINTS = 400, 15


def shuffled_predictions(model: Model, held: Sample, seed: int) -> NDArray:
    """By factor, shuffle and row. A factor's channels and neighbourhoods move together."""
    columns, random = held.columns_for(model.encoding), np.random.default_rng(seed)
    predictions = np.empty((len(held.encoding.names), SHUFFLES, len(held)), np.float32)
    for index, name in enumerate(held.encoding.names):
        own, changed = model.encoding.owners == name, columns.copy()
        for shuffle in range(SHUFFLES):
            changed[:, own] = columns[:, own][random.permutation(len(held))]
            predictions[index, shuffle] = model.predict(changed)
    return predictions


def response_curves(
    model: Model, sample: Sample, class_names: Mapping[str, Mapping[float, str]]
) -> dict[str, dict[str, Any]]:
    """Partial dependence: the mean susceptibility if every cell, and its surroundings, had each value."""
    columns = np.random.default_rng(0).permutation(sample.columns_for(model.encoding))[:CURVE_ROWS]
    curves = {}
    for factor in model.encoding.factors:
        steps = _steps(factor, sample.values_of([factor.name])[factor.name])
        changed, means = columns.copy(), []
        for channels in Encoding((factor,)).at_cells({factor.name: steps}):
            changed[:, model.encoding.owners == factor.name] = np.tile(channels, model.encoding.scales)
            means.append(round(float(model.predict(changed).mean()), 4))
        curve: dict[str, Any] = {"values": [float(f"{step:.6g}") for step in steps], "susceptibility": means}
        if factor.kind == "classes":
            curve["labels"] = [
                class_names.get(factor.name, {}).get(code, f"{code:g}") for code in factor.codes
            ]
        curves[factor.name] = curve
    return curves


def _steps(factor: Factor, values: NDArray) -> NDArray:
    if factor.kind == "classes":
        return np.array(factor.codes, np.float32)
    if factor.kind == "bearings":
        return np.arange(0, 361, 30, dtype=np.float32)
    return np.unique(np.nanquantile(values, np.linspace(0.02, 0.98, CURVE_POINTS))).astype(np.float32)
