"""What a reader must know about the data before trusting a forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scarline.detections.history import DAY, HISTORY_DAYS
from scarline.detections.names import SENSORS
from scarline.detections.overpasses import (
    HOUR,
    is_night,
    reported,
    reporting_satellites,
    share_off_track,
    solar_hour,
)
from scarline.spread.fire_map import FireMap
from scarline.spread.model import Model
from scarline.spread.situation import HORIZON_H, Situation
from scarline.spread.surroundings import Layers

STALE_H = 15  # passes come about every 12 hours, and reach the feed within 3
SHORT_RECORD_DAYS = HISTORY_DAYS - 2
BUSY_DETECTIONS = 20  # a fire or a day with this many does not vanish between passes without a cause


@dataclass(frozen=True)
class Notice:
    kind: str
    message: str


def notices_for(
    situation: Situation, skipped_files: list[str], outside_box: int, has_feed: bool
) -> list[Notice]:
    """With a world-wide feed, whose stalls are reported apart, a quiet box is known to be quiet."""
    found = {
        "expired": _expired(situation.history.as_of),
        "future": _future(situation.history.as_of),
        "outside_box": outside_box and f"Active fires outside the box, and not forecast: {outside_box:,}.",
        "old_data": (situation.fires or not has_feed) and _old_data(situation),
        "gap": missed_passes(situation),
        "missing_days": _missing_days(situation),
        "silent_satellite": _silent_satellites(situation),
        "short_record": _short_record(situation),
        "odd_times": _odd_times(situation),
        "sensor": _sensor(situation),
        "skipped_files": skipped_files and f"These files hold no detections: {', '.join(skipped_files)}.",
    }
    return [Notice(kind, str(message)) for kind, message in found.items() if message]


def layer_notices(
    layers: Layers, model: Model, maps: list[FireMap], as_of: pd.Timestamp, fetched: list[str]
) -> list[Notice]:
    notices = [Notice("layer", note) for note in layers.notes]
    for layer in layers.given:
        if without := sum(layer not in each.layers for each in maps):
            source = f"The fetched {layer}" if layer in fetched else f"--{layer.replace('_', '-')}"
            message = f"{source} misses {without:,} of the {len(maps):,} fires; they are forecast without it."
            notices.append(Notice("partial_layer", message))
    if layers.weather and "weather" not in fetched and not model.reads_daily_maps and _expired(as_of):
        message = "If the wind after the issue time is as it turned out, and no forecast, this is a hindcast."
        notices.append(Notice("hindcast", message))
    if model.reads_daily_maps:
        message = f"This model predicts daily burn maps, as it learned them from {model.card['source']}."
        notices.append(Notice("model", f"{message} Its figures do not compare with the shipped model's."))
    return notices


def _expired(as_of: pd.Timestamp) -> str | None:
    end = as_of + HORIZON_H * HOUR
    if end > pd.Timestamp.now("UTC"):
        return None
    return f"This forecast has expired: its 24 hours already passed, at {end:%Y-%m-%d %H:%M} UTC."


def _future(as_of: pd.Timestamp) -> str | None:
    if as_of < pd.Timestamp.now("UTC") + DAY:
        return None
    return "By the clock, the issue time is in the future. Check it, and the input for a mistyped date."


def _old_data(situation: Situation) -> str | None:
    if situation.reports.empty:
        return (
            f"The input has no usable detection in the {HISTORY_DAYS} days before the issue time. "
            "That can be a gap in the data, and need not mean no fire."
        )
    hours = (situation.history.as_of - situation.reports["time"].max()) / HOUR
    if hours <= STALE_H:
        return None
    return (
        f"The newest detection is {hours:.0f} hours older than the issue time. If that is a gap in the data "
        "(cloud, a missed overpass or an old file), fires may be missing or larger than shown."
    )


def missed_passes(situation: Situation, since_h: float = np.inf) -> str | None:
    """Find the half days in which passes over a busy fire left no row anywhere in the input."""
    if not situation.fires:
        return None
    as_of, looks = situation.history.as_of, situation.looks
    past = (
        (looks.hours < 0) & (looks.obliqueness < 0.95) & np.isin(looks.satellite, _best_satellites(situation))
    )
    past &= looks.hours > -since_h
    confirmed = reported(looks, situation.reports, as_of)
    satellites = situation.history.wildfire["satellite"].to_numpy()
    missed: dict[pd.Timestamp, set[str]] = {}
    for fire in [fire for fire in situation.fires if len(fire.front) >= BUSY_DETECTIONS]:
        age_h, own = situation.age_h[fire.front], np.flatnonzero(past & (looks.place == fire.number))
        for look in own[~confirmed[own]]:
            hours, satellite = looks.hours[look], looks.satellite[look]
            neighbours = own[(abs(looks.hours[own] - hours) < 4) & (looks.satellite[own] == satellite)]
            was_busy = ((age_h > -hours - 4) & (age_h < 16 - hours)).sum() >= BUSY_DETECTIONS
            was_seen = ((abs(age_h + hours) < 4) & (satellites[fire.front] == satellite)).any()
            if was_busy and not was_seen and not confirmed[neighbours].any():
                local = as_of + (hours + fire.longitude / 15) * HOUR
                night = is_night(solar_hour(as_of, np.array(fire.longitude), hours))
                missed.setdefault(local.floor("D") + (0 if night else 12) * HOUR, set()).add(satellite)
    if not missed:
        return None
    passes = "; ".join(
        f"{', '.join(sorted(names))} {'by day' if when.hour else 'at night'} on {when:%Y-%m-%d}"
        for when, names in sorted(missed.items())
    )
    return (
        f"The data has a gap: these overpasses (local solar dates) left no detections although fires were "
        f"active: {passes}. Ground that burned then may be missing, and the forecast may be too low."
    )


def _best_satellites(situation: Situation) -> list[str]:
    """MODIS often misses what VIIRS sees, so its silence is no sign of a gap where there is VIIRS."""
    names = set(situation.looks.satellite)
    return sorted({name for name in names if SENSORS[name] == "VIIRS"} or names - {"Landsat"})


def _missing_days(situation: Situation) -> str | None:
    if situation.reports.empty:
        return None
    daily = situation.reports.resample("D", on="time").size()
    seen = daily.where(daily > 0)
    empty = daily.index[(daily == 0) & (np.minimum(seen.ffill(), seen.bfill()) >= BUSY_DETECTIONS)]
    if empty.empty:
        return None
    days = ", ".join(empty[-5:].strftime("%Y-%m-%d")) + (
        f" and {len(empty) - 5} more days" if len(empty) > 5 else ""
    )
    return f"The data has a gap: no detections at all on {days} (UTC). Ground that burned then counts as new."


def _silent_satellites(situation: Situation) -> str | None:
    reports = situation.reports
    silent = sorted(
        set(reports["satellite"].unique()) - set(reporting_satellites(reports, situation.history.as_of))
    )
    if not silent:
        return None
    return f"{', '.join(silent)} reported nothing for two days. The forecast is for the other satellites."


def _short_record(situation: Situation) -> str | None:
    days = situation.history.days
    if days >= SHORT_RECORD_DAYS or not situation.fires:
        return None
    length = f"{days:.0f} days" if days >= 2 else f"{days * DAY / HOUR:.0f} hours"
    return (
        f"The detections go back only {length}, too short a history to tell new ground from an old scar: "
        f"ground that burned before then counts as new. Give {HISTORY_DAYS} days if you can."
    )


def _odd_times(situation: Situation) -> str | None:
    if share_off_track(situation.reports.tail(20_000)) < 0.4:
        return None
    return (
        "Many detections have times at which no VIIRS satellite passes over them. "
        "Check that the times are UTC, and that latitude and longitude are in the right columns."
    )


def _sensor(situation: Situation) -> str | None:
    sensors = {SENSORS[name] for name in situation.history.wildfire["satellite"].unique()}
    if sensors != {"OLI"}:
        return None
    return "Landsat does not return daily. It is treated as one VIIRS satellite, which is untested."
