"""Replay archives as forecasts were issued, and keep each fire with what happened next."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.archives import Archive
from scarline.detections.history import DAY, HISTORY_DAYS, History, record_days
from scarline.detections.overpasses import HOUR, reported
from scarline.spread.channels import CELL_M, Spots, spots_around, to_cells
from scarline.spread.context import describe_fires
from scarline.spread.situation import HORIZON_H, MODIS, ActiveFire, Situation

MARGIN_CELLS = 52
FIRES_PER_ISSUE = 60


@dataclass(frozen=True)
class Case:
    """One fire at one issue time."""

    as_of: pd.Timestamp
    spots: Spots
    context: np.ndarray
    context_names: list[str]
    outcome: np.ndarray
    """Positions of the next 24 hours' detections."""
    observed_circles: tuple[np.ndarray, np.ndarray] | None
    """Centres and radii outside which the outcome is unknown."""
    weight: float


def replay(archive: Archive, issues_per_day: int, random: np.random.Generator) -> Iterator[Case]:
    """Issue forecasts at random hours, with random lengths of record and sets of satellites."""
    longitude = archive.rows["longitude"].median()
    burning = pd.DatetimeIndex(archive.rows["time"][~archive.rows["fixed"]].dt.floor("D").unique())
    for day in burning.union(burning + DAY).union(burning + 2 * DAY):
        for _ in range(issues_per_day):
            # Most forecasts are issued once the night or the afternoon passes have arrived.
            hour = random.choice(
                [random.uniform(4, 10), random.uniform(15, 20), random.uniform(0, 24)], p=[0.45, 0.25, 0.3]
            )
            as_of = (day + (hour - longitude / 15) % 24 * HOUR).floor("min")
            days = random.choice([HISTORY_DAYS, 7, 1, random.uniform(0.5, 14)], p=[0.6, 0.15, 0.1, 0.15])
            rows = _degrade(archive.between(as_of - days * DAY, as_of + HORIZON_H * HOUR), random)
            yield from cases_at(archive, rows, as_of, random, weight=1 / issues_per_day)


def _degrade(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    satellites = sorted(rows["satellite"].unique())
    viirs = [name for name in satellites if name not in MODIS]
    modis = [name for name in satellites if name in MODIS]
    options = [viirs, list(random.permutation(viirs)[: random.integers(1, 3)]), satellites, modis]
    rows = rows[rows["satellite"].isin(options[random.choice(4, p=[0.4, 0.35, 0.17, 0.08])] or satellites)]
    chance = random.random()
    missing = ["brightness", "frp"] if chance < 0.04 else ["brightness"] if chance < 0.35 else []
    return rows.assign(**dict.fromkeys(missing, np.float32("nan")))


def situation_at(
    archive: Archive, rows: pd.DataFrame, as_of: pd.Timestamp
) -> tuple[Situation, pd.DataFrame, np.ndarray]:
    """Split `rows` at `as_of`: what was known, the wildfire seen next, and which passes the archive holds."""
    past, future = rows[rows["time"] <= as_of], rows[rows["time"] > as_of]
    usable = ~past["fixed"] & ~past["held_out"]
    situation = Situation(History(as_of, past[usable], past[past["fixed"]], record_days(past, as_of)))
    if not situation.fires:
        return situation, future, np.zeros(0, bool)
    looks = situation.looks
    times = as_of + pd.to_timedelta(looks.hours.round(3), "h")
    in_service = np.isin(looks.satellite, archive.between(as_of - DAY, as_of + 2 * DAY)["satellite"].unique())
    quiet = len(future) < 100  # in a busy record, a satellite that reports nothing is out of service
    delivered = reported(looks, future, as_of) | (archive.is_complete(times) & (in_service | quiet))
    return situation, future[~future["fixed"]], delivered


def cases_at(
    archive: Archive, rows: pd.DataFrame, as_of: pd.Timestamp, random: np.random.Generator, weight: float
) -> Iterator[Case]:
    situation, future, delivered = situation_at(archive, rows, as_of)
    if not situation.fires:
        return
    looks = situation.looks
    observed = np.bincount(looks.place, delivered & (looks.hours > 0), len(situation.fires)) > 0
    described = describe_fires(situation, delivered)
    context, names = described.to_numpy(), list(described)

    # Large fires hold most of the ground that burns, and small ones are most of the fires.
    today = np.bincount(situation.fire + 1, situation.age_h < 24)[1:]
    importance = (today + 0.3) ** 0.75 * observed
    chance = np.minimum(1, FIRES_PER_ISSUE * importance / max(importance.sum(), 1))
    latitude, longitude = future["latitude"].to_numpy(), future["longitude"].to_numpy()
    future_points = sphere.to_points(latitude, longitude)
    for number in np.flatnonzero(random.random(len(chance)) < chance):
        fire = situation.fires[number]
        circles = _observed_circles(archive, fire, as_of)
        spots = spots_around(situation, fire, MARGIN_CELLS)
        reach_m = (abs(spots.position[spots.facts["own_front"]]).max() + MARGIN_CELLS) * CELL_M
        near = np.linalg.norm(future_points - situation.points[fire.front[0]], axis=1) < 2 * reach_m
        if (circles is None or len(circles[0])) and not future["held_out"].to_numpy()[near].any():
            outcome = to_cells(fire, latitude[near], longitude[near])
            yield Case(
                as_of,
                spots,
                context[number],
                names,
                outcome,
                circles,
                weight * importance[number] / chance[number],
            )


def _observed_circles(
    archive: Archive, fire: ActiveFire, as_of: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray] | None:
    if archive.windows is None:
        return None
    windows = archive.windows
    # Windows are cut around a fire's worst day, so the days up to their middle would teach that fires grow.
    middle = windows["start_utc"] + (windows["end_utc"] - windows["start_utc"]) / 2
    windows = windows[(middle <= as_of) & (as_of + HORIZON_H * HOUR <= windows["end_utc"])]
    windows = windows[
        np.hypot(windows["centre_lat"] - fire.latitude, windows["centre_lon"] - fire.longitude) < 0.2
    ]
    metres = (
        np.radians(windows["radius_deg"].to_numpy())
        * sphere.EARTH_RADIUS_M
        * np.cos(np.radians(fire.latitude))
    )
    return to_cells(
        fire, windows["centre_lat"].to_numpy(), windows["centre_lon"].to_numpy()
    ), metres / CELL_M - 1
