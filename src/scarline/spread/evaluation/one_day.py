"""Forecast from what was known at one time, and score that against the next day's detections."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.archives import MONTH, Archive
from scarline.detections.history import DAY, history_at
from scarline.detections.overpasses import reported
from scarline.detections.reading import Ledger
from scarline.errors import InputError
from scarline.locations import UnreachableError
from scarline.progress import silent
from scarline.spread.channels import CELL_M, to_cells
from scarline.spread.evaluation.result import FIXED_THRESHOLD
from scarline.spread.evaluation.scenes import Record, Scene, baselines
from scarline.spread.fire_map import FireMap
from scarline.spread.forecasting import map_fires
from scarline.spread.model import Model
from scarline.spread.provenance import places_by_month
from scarline.spread.scored_ground import SCORED_M, ScoredGround
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.surroundings import Layers, coming_wind


@dataclass(frozen=True)
class Trial:
    """What all days of a replay share."""

    models: Mapping[str, Model]
    layers: Layers
    min_detections: int
    min_wind: float

    @property
    def plain_names(self) -> dict[str, str]:
        """For each model that can also run without the layers, the name of that run."""
        plain = [name for name, model in self.models.items() if not model.reads_daily_maps]
        return {name: f"{name} without layers" for name in plain if self.layers.given}


@dataclass(frozen=True)
class Day:
    as_of: pd.Timestamp
    archive: Archive
    """The month before and the day after. `track_number` tells its whole fires apart."""


def score_day(trial: Trial, day: Day) -> dict[str, Any]:
    """`record` is missing if there is no fire to score, and `failure` says why if a layer is the reason."""
    as_of, archive = day.as_of, day.archive
    situation = Situation(history_at(Ledger(archive.between(as_of - MONTH, as_of)), as_of))
    try:
        fires = _scored_fires(situation, trial)
        forecasts = _forecasts(situation, fires, trial)
    except UnreachableError:
        raise
    except InputError as error:
        return {"failure": str(error), "notes": list(trial.layers.notes)}
    if not fires:
        return {"notes": list(trial.layers.notes)}

    future, record = archive.between(as_of, as_of + DAY), Record("test")
    tracks = situation.history.wildfire["track_number"].to_numpy()
    for index, later in enumerate(_rows_near(situation, fires, future[~future["fixed"]])):
        fire, maps = fires[index], {name: each[index] for name, each in forecasts.items()}
        record.add(*_scene(situation, fire, later, maps, f"{archive.name}/{tracks[fire.front[-1]]}"))
    record.forget_middling_days(FIXED_THRESHOLD)
    latitude, longitude = [fire.latitude for fire in fires], [fire.longitude for fire in fires]
    return {
        "record": record.state(),
        "months": places_by_month(latitude, longitude, [as_of] * len(fires)),
        "lacks_passes": _lacks_passes(archive, situation, future),
        "notes": list(trial.layers.notes),
    }


def _scored_fires(situation: Situation, trial: Trial) -> list[ActiveFire]:
    fires = [fire for fire in situation.fires if situation.detections_24h(fire) >= trial.min_detections]
    if trial.min_wind and fires:
        wind = coming_wind(trial.layers, situation, fires)
        fires = [fire for fire in fires if abs(wind[fire.front].mean()) >= trial.min_wind]
    return fires


@dataclass(frozen=True)
class _Remembering(Model):
    """The network never sees the layers, so its answers serve both with and without them."""

    answers: dict[bytes, np.ndarray] = field(default_factory=dict)

    def predict(self, channels: np.ndarray, context: np.ndarray) -> np.ndarray:
        question = hashlib.sha256(
            repr(channels.shape).encode() + channels.tobytes() + context.tobytes()
        ).digest()
        if question not in self.answers:
            self.answers[question] = super().predict(channels, context)
        return self.answers[question]


def _forecasts(situation: Situation, fires: list[ActiveFire], trial: Trial) -> dict[str, list[FireMap]]:
    given, plain = {}, {}
    for name, model in trial.models.items():
        if name in trial.plain_names:
            model = _Remembering(model.path, model.card, model.session)
        given[name] = map_fires(situation, fires, model, trial.layers, silent)
        if name in trial.plain_names:
            plain[trial.plain_names[name]] = map_fires(situation, fires, model, Layers(), silent)
    return given | plain


def _rows_near(situation: Situation, fires: list[ActiveFire], rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """For each fire, at least the rows on its scored ground."""
    tree = sphere.tree(sphere.to_points(rows["latitude"].to_numpy(), rows["longitude"].to_numpy()))
    for fire in fires:
        front = situation.points[fire.front]
        reach_m = np.linalg.norm(front - front[0], axis=1).max() + 2 * SCORED_M
        yield rows.iloc[tree.query_ball_point(front[0], reach_m)]


def _lacks_passes(archive: Archive, situation: Situation, future: pd.DataFrame) -> bool:
    looks, as_of = situation.looks, situation.history.as_of
    complete = archive.is_complete(as_of + pd.to_timedelta(looks.hours.round(3), "h"))
    return bool((~complete & ~reported(looks, future, as_of) & (looks.hours > 0)).any())


def _scene(
    situation: Situation, fire: ActiveFire, later: pd.DataFrame, maps: Mapping[str, FireMap], track: str
) -> tuple[Scene, dict[str, np.ndarray]]:
    rows = situation.around(fire, 2 * SCORED_M)
    known = to_cells(fire, situation.latitude[rows], situation.longitude[rows])
    front, own, age_h = situation.front[rows], situation.fire[rows] == fire.number, situation.age_h[rows]
    ground = ScoredGround(known[front & own], known[front & ~own])
    seen = ground.near(to_cells(fire, later["latitude"].to_numpy(), later["longitude"].to_numpy()))
    whole, date = (slice(None), slice(None)), f"{situation.history.as_of:%Y-%m-%d}"
    scene = Scene("test", track, date, CELL_M, seen, ~ground.near(known), ground.cells, [whole])
    forecasts = {name: ground.sample(each.probability, each.transform) for name, each in maps.items()}
    latest, earlier = ground.near(known[age_h < 12]), ground.near(known[(age_h >= 12) & (age_h < 24)])
    return scene, forecasts | baselines(latest | earlier, 0.75 * latest + 0.25 * earlier, CELL_M)
