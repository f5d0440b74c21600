"""The numbers that describe a fire as a whole: its recent days, its region, and the satellites' passes."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from scarline.detections import sphere
from scarline.detections.overpasses import is_night, reported, solar_hour
from scarline.spread.situation import MODIS, Situation

SPOT_M = 1_000.0
CONTINUES_WITHIN_M = 1_500.0
REGION_M = 250_000.0
DISTRICT_M = 25_000.0


def describe_fires(situation: Situation, delivered: np.ndarray | None = None) -> pd.DataFrame:
    """One row for each fire.

    `delivered` marks which of `situation.looks` reach the record. A forecast expects them all; training
    knows which passes its archive lacks, so a partly observed day is not taken for a quiet one.
    """
    columns = (
        _setting(situation) | _activity(situation) | _persistence(situation) | _passes(situation, delivered)
    )
    return pd.DataFrame(columns, dtype=np.float32)


def _setting(situation: Situation) -> dict[str, np.ndarray]:
    # Latitude and season are left out: they name the training regions, and add no skill in others.
    turn = np.radians(15 * solar_hour(situation.history.as_of, situation.centres[1]))
    return {
        "hour_sine": np.sin(turn),
        "hour_cosine": np.cos(turn),
        "record_days": np.full(len(turn), np.log1p(situation.history.days)),
    }


def _activity(situation: Situation) -> dict[str, np.ndarray]:
    own = situation.fire >= 0
    fire, age, night = situation.fire[own], situation.age_h[own], situation.night[own]
    frp, today = situation.frp[own], age < 24

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(fire, weights)

    ages = pd.Series(age).groupby(fire)
    recent = situation.front[own]
    columns = {
        "hours_since_seen": np.log1p(ages.min().to_numpy()),
        "hours_since_first_seen": np.log1p(ages.max().to_numpy()),
        "at_night": np.log1p(total(today & night)),
        "by_day": np.log1p(total(today & ~night)),
        "by_modis": np.log1p(total(today & situation.modis[own])),
        "power_at_night": np.log1p(total(np.nan_to_num(frp) * (today & night))),
        "power_by_day": np.log1p(total(np.nan_to_num(frp) * (today & ~night))),
        "peak_power": np.log1p(pd.Series(np.nan_to_num(frp) * today).groupby(fire).max().to_numpy()),
        "has_power": total(recent & np.isfinite(frp)) / total(recent),
        "has_brightness": total(recent & np.isfinite(situation.brightness[own])) / total(recent),
    }
    for start, end in [(0, 12), (12, 24), (24, 36), (36, 48), (48, 96), (96, 720)]:
        columns[f"seen_{start}_to_{end}_h"] = np.log1p(total((age >= start) & (age < end)))
    return columns


def _persistence(situation: Situation) -> dict[str, np.ndarray]:
    """How often a burning kilometre was still burning a day later, in this fire and in those around it."""
    day = (situation.age_h // 24).astype(np.int64)
    event = pd.factorize(sphere.cells(situation.latitude, situation.longitude, SPOT_M) << 8 | day)[0]
    first = np.unique(event, return_index=True)[1]
    points, day, fire = sphere.means(situation.points, event), day[first], situation.fire[first]
    at_night = np.bincount(event, situation.night) > 0
    events = sphere.tree(np.column_stack([1e7 * day, points]))

    def burning(days_later: int) -> np.ndarray:
        wanted = np.column_stack([1e7 * (day - days_later), points])
        return np.isfinite(events.query(wanted, distance_upper_bound=CONTINUES_WITHIN_M)[0])

    continued, fresh = burning(1), ~burning(-1)
    week = (day >= 1) & (day <= 7)
    shares = {
        "continued_yesterday": (day == 1, continued),
        "continued_this_week": (week, continued),
        "continued_this_month": (day >= 1, continued),
        "fresh_continued": (fresh & (day >= 1), continued),
        "fresh_today": (day == 0, fresh),
        "night_today": (day == 0, at_night),
    }
    tallies = np.column_stack([part for among, hit in shares.values() for part in (among, among & hit)])
    count = len(situation.fires)
    own = _sum_by(fire + 1, tallies, count + 1)[1:]

    district = sphere.cells(situation.latitude[first], situation.longitude[first], DISTRICT_M)
    centres = sphere.tree(sphere.to_points(*situation.centres))
    near = centres.sparse_distance_matrix(
        sphere.tree(sphere.means(points, district)), REGION_M, output_type="ndarray"
    )
    weight = coo_array((1 - (near["v"] / REGION_M) ** 2, (near["i"], near["j"])), (count, district.max() + 1))
    region = weight.tocsr() @ _sum_by(district, tallies, district.max() + 1)

    columns = {}
    for scope, sums in [("fire", own), ("region", region)]:
        for name, among, hits in zip(shares, sums.T[::2], sums.T[1::2], strict=True):
            columns[f"{scope}_{name}"] = (hits + 0.5) / (among + 2)  # few cases shrink to a quarter
            if name in ("continued_yesterday", "continued_this_week", "fresh_today"):
                columns[f"{scope}_{name}_cases"] = np.log1p(among)
    return columns


def _sum_by(group: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(group, column, count) for column in columns.T])


def _passes(situation: Situation, delivered: np.ndarray | None) -> dict[str, np.ndarray]:
    looks, as_of, count = situation.looks, situation.history.as_of, len(situation.fires)
    night = is_night(solar_hour(as_of, situation.centres[1][looks.place], looks.hours))
    modis = np.isin(looks.satellite, MODIS)
    sharpness = 1 - looks.obliqueness**2
    coming = (looks.hours > 0) & (True if delivered is None else delivered)
    last_day = (looks.hours <= 0) & (looks.hours > -24)
    confirmed = reported(looks, situation.reports, as_of)
    last_seen_h = np.array([situation.age_h[fire.front].min() for fire in situation.fires])
    unseen = (looks.hours <= 0) & (looks.hours > 0.4 - last_seen_h[looks.place])

    def total(weights: np.ndarray) -> np.ndarray:
        return np.log1p(np.bincount(looks.place, weights, count))

    columns = {}
    for name, when in [("night", night), ("day", ~night)]:
        columns[f"coming_{name}"] = total(coming & when & ~modis)
        columns[f"coming_{name}_sharp"] = total(sharpness * (coming & when & ~modis))
        columns[f"coming_{name}_modis"] = total(sharpness * (coming & when & modis))
        columns[f"past_{name}_sharp"] = total(sharpness * (last_day & when & ~modis))
        columns[f"past_{name}_reported"] = total(last_day & when & ~modis & confirmed)
        columns[f"unseen_{name}"] = total(unseen & when & ~modis)
        columns[f"unseen_{name}_reported"] = total(unseen & when & ~modis & confirmed)
    columns["past_modis_reported"] = total(last_day & modis & confirmed)
    columns["coming_soon"] = total(coming * np.exp(-abs(looks.hours) / 6) * np.where(modis, 0.3, 1))
    return columns
