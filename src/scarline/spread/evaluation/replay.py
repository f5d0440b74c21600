"""Issue a forecast on each day of a detections file, and score it against the next day's detections."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import map_coordinates

from scarline.detections.archives import Archive
from scarline.detections.fires import track_fires
from scarline.detections.history import DAY, HISTORY_DAYS, history_at
from scarline.detections.overpasses import HOUR, reported
from scarline.detections.reading import Ledger
from scarline.errors import InputError
from scarline.progress import Progress, silent
from scarline.spread.channels import CELL_M, Footprints, cells_to, first_cell, grid_transform, to_cells
from scarline.spread.evaluation.result import FIXED_THRESHOLD, Evaluation, overlap_notice
from scarline.spread.evaluation.scenes import Record, Scene, baselines
from scarline.spread.fire_map import FireMap
from scarline.spread.forecasting import forecast_fires
from scarline.spread.model import Model
from scarline.spread.provenance import places_by_month, shares_ground
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.surroundings import Layers, coming_wind

SCORED_CELLS = 40  # 15 km
WITHOUT = "{} without layers"


@dataclass(frozen=True)
class Replay:
    hour: float = 7
    min_detections: int = 10
    min_wind: float = 0
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None


def replay(
    archives: Iterable[Archive],
    models: Mapping[str, Model],
    layers: Layers,
    settings: Replay,
    progress: Progress,
) -> Evaluation:
    if settings.min_wind and not layers.weather:
        raise InputError("--min-wind needs --weather.")
    for model in models.values():
        model.check_layers(layers)
    runs = {name: (model, layers) for name, model in models.items()}
    pairs = [
        (name, WITHOUT.format(name)) for name, m in models.items() if layers.given and not m.reads_daily_maps
    ]
    runs |= {plain: (models[name], Layers()) for name, plain in pairs}

    record, places, failures, incomplete = Record("test"), [], [], 0
    for archive in archives:
        times = list(_issue_times(archive, settings))
        tracks = _tracks(archive)
        for done, as_of in enumerate(times):
            progress(f"Replaying {archive.name}", done, len(times))
            known = archive.between(as_of - HISTORY_DAYS * DAY, as_of)
            situation = Situation(history_at(Ledger(known), as_of))
            try:
                fires = _scored_fires(situation, layers, settings)
                forecasts = {
                    name: forecast_fires(situation, fires, *run, silent) for name, run in runs.items()
                }
            except InputError as error:  # a layer lacks this day
                failures.append(error)
                continue
            future = archive.between(as_of, as_of + DAY)
            incomplete += bool(fires) and _lacks_passes(archive, situation, future)
            for index, fire in enumerate(fires):
                track = f"{archive.name}/{tracks[situation.history.wildfire.index[fire.front[-1]]]}"
                maps = {name: each[index].map for name, each in forecasts.items()}
                record.add(*_scene(situation, fire, future[~future["fixed"]], maps, track))
                places.append((fire.latitude, fire.longitude, as_of))
    if not places:
        raise (
            failures[0]
            if failures
            else InputError(
                f"No day has a fire of {settings.min_detections} detections and a fully observed next day. "
                "Give more days, or lower --min-detections."
            )
        )

    tested = [{"months": places_by_month(*zip(*places, strict=True))}]
    notices = [
        overlap_notice(name) for name, m in models.items() if shares_ground(m.card["trained_on"], tested)
    ]
    if incomplete:
        notices.append(
            f"On {incomplete} days the record may lack an overpass, so too little fire was observed."
        )
    if failures:
        notices.append(f"{len(failures)} days are left out, because a layer does not cover them.")
    if layers.weather and pairs:
        notices.append(
            "If the weather is as it turned out, and not as it was forecast, these scores are a hindcast."
        )
    windy = f" and a coming wind of {settings.min_wind:g} m/s or more" if settings.min_wind else ""
    method = (
        f"A forecast was issued at {settings.hour:g}:00 mid-region solar time each day, and scored 15 km "
        f"around every fire with {settings.min_detections} or more detections in the last 24 hours{windy}. A "
        "cell burned if fire was detected within 375 m in the next 24 hours. The threshold is "
        f"{FIXED_THRESHOLD}, and a patch is one fire on one day."
    )
    return Evaluation("replay", method, models, record, [*notices, *layers.notes], comparisons=pairs)


def _issue_times(archive: Archive, settings: Replay) -> Iterator[pd.Timestamp]:
    archive.require_whole_area()
    first = archive.rows["longitude"].iloc[0]
    longitude = first + ((archive.rows["longitude"] - first + 180) % 360 - 180).median()
    offset = round(settings.hour - longitude / 15) * HOUR
    for day in archive.complete_until.index:
        days = pd.date_range((day + offset).floor("D"), periods=2)
        within = (settings.start or day) <= day <= (settings.end or day)
        if (
            within
            and days.isin(archive.complete_until.index).all()
            and day + offset + DAY <= archive.complete_until.max()
        ):
            yield day + offset


def _lacks_passes(archive: Archive, situation: Situation, future: pd.DataFrame) -> bool:
    looks, as_of = situation.looks, situation.history.as_of
    known = archive.is_complete(as_of + pd.to_timedelta(looks.hours.round(3), "h")) | reported(
        looks, future, as_of
    )
    return bool((~known & (looks.hours > 0)).any())


def _tracks(archive: Archive) -> pd.Series:
    rows = archive.rows
    day = ((rows["time"] - rows["time"].iloc[0]) // DAY).to_numpy()
    return pd.Series(track_fires(rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), day), rows.index)


def _scored_fires(situation: Situation, layers: Layers, settings: Replay) -> list[ActiveFire]:
    fires = [f for f in situation.fires if situation.detections_24h(f) >= settings.min_detections]
    if settings.min_wind and fires:
        wind = coming_wind(layers, situation, fires)
        fires = [fire for fire in fires if abs(wind[fire.front].mean()) >= settings.min_wind]
    return fires


def _scene(
    situation: Situation,
    fire: ActiveFire,
    future: pd.DataFrame,
    maps: Mapping[str, FireMap],
    track: str,
) -> tuple[Scene, dict[str, np.ndarray]]:
    rows = situation.around(fire, 2 * SCORED_CELLS * CELL_M)
    position = to_cells(fire, situation.latitude[rows], situation.longitude[rows])
    own, age_h = situation.front[rows] & (situation.fire[rows] == fire.number), situation.age_h[rows]
    left, top = (round(axis[own].min()) - SCORED_CELLS for axis in (position.real, position.imag))
    shape = (
        round(position.imag[own].max()) + SCORED_CELLS - top,
        round(position.real[own].max()) + SCORED_CELLS - left,
    )
    transform = grid_transform(left, top)
    prints = Footprints(position - first_cell(transform), shape)

    def covered(among: np.ndarray) -> np.ndarray:
        return prints.covered(among[prints.inside])

    to_own, to_other = cells_to(covered(own)), cells_to(covered(situation.front[rows] & ~own))
    cells = (to_own <= SCORED_CELLS) & (to_own <= to_other)
    later = to_cells(fire, future["latitude"].to_numpy(), future["longitude"].to_numpy())
    seen = Footprints(later - first_cell(transform), shape).covered()

    def sampled(fire_map: FireMap) -> np.ndarray:
        column, row = ~fire_map.transform @ transform @ tuple(np.indices(shape)[::-1] + 0.5)
        return map_coordinates(fire_map.probability, [row - 0.5, column - 0.5], order=1).clip(0, 1)

    recent = 0.75 * covered(age_h < 12) + 0.25 * covered((age_h >= 12) & (age_h < 24))
    whole = (slice(None), slice(None))
    date = f"{situation.history.as_of:%Y-%m-%d}"
    scene = Scene("test", track, date, CELL_M, seen, ~prints.covered(), cells, [whole])
    return scene, {name: sampled(each) for name, each in maps.items()} | baselines(
        covered(age_h < 24), recent, CELL_M
    )
