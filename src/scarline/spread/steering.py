"""Lean a forecast downwind and uphill.

Real detections with wind and terrain are too few to train a network on, so the network never sees these
layers. They shift its log-odds instead, by physical terms with two weights that are fitted to real fires.
"""

from collections.abc import Mapping

import numpy as np
from affine import Affine
from scipy.special import expit, logit

from scarline.spread.channels import CELL_M, Footprints, first_cell, to_cells
from scarline.spread.situation import ActiveFire, Situation

REACH_CELLS = 80
# Coarse winds overstate what a fire feels, most of all near coasts, so their effect levels off.
SATURATION, TYPICAL_WIND = 4.0, 2.2  # m/s
# In Rothermel's model a slope's effect grows with its square, and a rise of 1 in 2 equals a wind of about
# 4.5 m/s. Daily maps show much less, so we take about half of that.
WIND_PER_SQUARED_SLOPE = 10.0
WIND_TERMS = ("downwind", "windy")


def steering_terms(
    situation: Situation,
    fire: ActiveFire,
    transform: Affine,
    probability: np.ndarray,
    burned: np.ndarray,
    wind: np.ndarray | None,
    heights: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """For each cell, the wind and the slope along the way to it from the fronts, the nearest mattering most.

    A layer that has no value at the fire gives no terms.
    """
    from scipy.signal import fftconvolve

    rows = situation.around(fire, REACH_CELLS * CELL_M)
    rows = rows[situation.front[rows]]
    corner = first_cell(transform)
    prints = Footprints(
        to_cells(fire, situation.latitude[rows], situation.longitude[rows]) - corner, burned.shape
    )
    rows = rows[prints.inside]
    recency, layer = np.exp(-situation.age_h[rows] / 18), np.zeros(len(rows), int)
    front = prints.total(layer, 1, recency)[0].astype(float)
    damping = 1 / np.sqrt(1 + front)  # several satellites' reports of one spot are not several fires

    reach = min(REACH_CELLS, max(burned.shape))
    south, east = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.maximum(np.hypot(east, south), 0.5)
    nearness = (1 + distance / 3) ** -4.0
    total = fftconvolve(front * damping, nearness, "same") + 1e-9

    def mean(values: np.ndarray, factor: np.ndarray | float = 1.0) -> np.ndarray:
        return fftconvolve(values * damping, nearness * factor, "same") / total

    def at_fronts(values: np.ndarray) -> np.ndarray:
        return prints.total(layer, 1, recency * np.nan_to_num(values))[0]

    effects = {}
    if wind is not None and np.isfinite(wind[fire.front]).any():
        speed, angle = _saturated(abs(wind[rows])), np.angle(wind[rows])
        eastward, northward = at_fronts(speed * np.cos(angle)), at_fronts(speed * np.sin(angle))
        effects["downwind"] = mean(eastward, east / distance) + mean(northward, -south / distance)
        effects["windy"] = mean(at_fronts(speed - TYPICAL_WIND))
    if heights is not None and np.isfinite(heights[front > 0]).any():
        known, per_metre = front * np.isfinite(heights), 1 / (distance * CELL_M)
        relative = heights - np.nanmean(heights)
        rise = relative * mean(known, per_metre) - mean(known * np.nan_to_num(relative), per_metre)
        effects["uphill"] = _saturated(WIND_PER_SQUARED_SLOPE * np.nan_to_num(rise * abs(rise)))
    # Shifting unlikely ground the most stretches the map as a fire's ellipse stretches, and keeps its order.
    stretch = ~burned * np.clip(-logit(probability) / 4, 0, 1.5)
    return {name: effect * stretch for name, effect in effects.items()}


def steer(
    probability: np.ndarray, terms: Mapping[str, np.ndarray], weights: Mapping[str, float]
) -> np.ndarray:
    """A slope acts as its equivalent wind."""
    if not terms:
        return probability
    shift = sum(weights["downwind" if name == "uphill" else name] * term for name, term in terms.items())
    return expit(logit(probability) + shift).astype(np.float32)


def layers_in(terms: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(layer for layer, term in [("weather", "downwind"), ("dem", "uphill")] if term in terms)


def _saturated(speed: np.ndarray) -> np.ndarray:
    return SATURATION * np.tanh(speed / SATURATION)
