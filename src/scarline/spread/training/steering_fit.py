"""Fit the weights with which wind, and so terrain, leans the forecast."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from scarline.detections.archives import Archive
from scarline.detections.history import DAY, HISTORY_DAYS
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.mapping import Mapper
from scarline.spread.model import Model
from scarline.spread.steering import WIND_TERMS
from scarline.spread.surroundings import Layers
from scarline.spread.training.cases import situation_at

ISSUE_HOURS = (7, 17)
LEAST_DETECTIONS = 10
FEWEST_FORECASTS = 30
REACH_CELLS = 31
LOWEST_PROBABILITY = 3e-4
PRIOR_WIDTH = 0.1  # log-odds for each m/s
CELLS_PER_OBSERVATION = 30  # neighbouring cells burn together, so they are not independent evidence


def fit_steering(
    model: Model, archives: Sequence[Archive], sources: Sequence[Layers], progress: Progress
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return the weights, and what they were fitted to. Each source is one weather file."""
    samples: list[np.ndarray] = []
    for layers in sources:
        issues = issues_covered(archives, layers)
        for done, (archive, as_of) in enumerate(issues):
            progress("Replaying with wind", done, len(issues))
            samples += _samples(model, archive, as_of, layers)
    if len(samples) < FEWEST_FORECASTS:
        raise InputError(f"--weather covers only {len(samples)} past forecasts, too few to learn from.")
    fitted = _logistic(np.concatenate(samples), len(WIND_TERMS))
    return dict(zip(WIND_TERMS, fitted.round(4).tolist(), strict=True)), {"forecasts": len(samples)}


def issues_covered(archives: Sequence[Archive], layers: Layers) -> list[tuple[Archive, pd.Timestamp]]:
    issues = [(archive, time) for archive in archives for time in _issue_times(archive, layers)]
    if not issues:
        raise InputError(f"{layers.weather} covers none of the fires. Give one of their place and time.")
    return issues


def _issue_times(archive: Archive, layers: Layers) -> list[pd.Timestamp]:
    rows = archive.rows[~archive.rows["fixed"] & ~archive.rows["held_out"]]
    if archive.windows is not None or rows.empty:
        return []
    rows = rows[rows["time"].between(*layers.weather_source.span("wind_east"))]
    daily = rows["time"].dt.floor("D").value_counts().sort_index()
    offsets = [round(hour - rows["longitude"].median() / 15) % 24 * HOUR for hour in ISSUE_HOURS if len(rows)]
    return [day + offset for day, offset in zip(daily.index[daily >= LEAST_DETECTIONS], cycle(offsets))]


def _samples(model: Model, archive: Archive, as_of: pd.Timestamp, layers: Layers) -> Iterator[np.ndarray]:
    """For each fire, one row for each cell: the terms, the network's log-odds, the outcome and a weight."""
    rows = archive.between(as_of - HISTORY_DAYS * DAY, as_of + DAY)
    situation, future, delivered = situation_at(archive, rows, as_of)
    fires = [fire for fire in situation.fires if situation.detections_24h(fire) >= LEAST_DETECTIONS]
    if not fires or not (delivered & (situation.looks.hours > 0)).any():
        return
    try:
        mapper = Mapper(situation, fires, model, layers, delivered)
    except InputError:
        return  # the weather lacks this place or time
    for fire in fires:
        if not mapper.covers(fire):
            continue
        plain = mapper.within(REACH_CELLS, fire, steered=False)[0]
        terms = mapper.terms(fire, plain.transform, plain.probability, plain.burned)
        if terms and not plain.near(fire, future[future["held_out"]]).any():
            cells = (plain.lead_m >= 0) & ~plain.burned & (plain.probability > LOWEST_PROBABILITY)
            chance, seen = plain.probability[cells], plain.near(fire, future)[cells]
            weight = np.full(len(chance), min(1, (100 / max(chance.sum(), 1)) ** 0.5))  # no one fire rules
            yield np.column_stack([*(terms[name][cells] for name in WIND_TERMS), logit(chance), seen, weight])


def _logistic(samples: np.ndarray, count: int) -> np.ndarray:
    # A free intercept, which is then dropped, keeps the network's bias on these days out of the weights.
    terms = np.column_stack([samples[:, :count] * PRIOR_WIDTH, np.ones(len(samples))])
    offset, seen, weight = samples[:, count:].T
    weight = weight / CELLS_PER_OBSERVATION

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offset + terms @ values
        loss = weight @ (np.logaddexp(0, odds) - seen * odds) + values @ values / 2
        return loss, (weight * (expit(odds) - seen)) @ terms + values

    return minimize(cost, np.zeros(count + 1), jac=True).x[:count] * PRIOR_WIDTH
