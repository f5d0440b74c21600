"""Issue a forecast on each day of some archives, as one task a day, and gather the scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from scarline.detections.archives import MONTH, Archive
from scarline.detections.history import DAY
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.longitudes import near_longitude
from scarline.spread.evaluation.one_day import Day, Trial, score_day
from scarline.spread.evaluation.result import FIXED_THRESHOLD, Evaluation, overlap_notice
from scarline.spread.evaluation.scenes import Record
from scarline.spread.model import Model
from scarline.spread.portable import portable
from scarline.spread.provenance import shares_ground
from scarline.spread.surroundings import Layers
from scarline.tasks import Runner


@dataclass(frozen=True)
class Replay:
    hour: float = 7
    min_detections: int = 10
    min_wind: float = 0
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None


def replay(
    archives: Iterable[Archive], models: Mapping[str, Model], layers: Layers, settings: Replay, runner: Runner
) -> Evaluation:
    if settings.min_wind and not layers.weather:
        raise InputError("--min-wind needs --weather.")
    for model in models.values():
        model.check_layers(layers)

    record, tested, failures, incomplete = Record("test"), [], [], 0
    notes, names = set[str](), Counter[str]()
    for archive in archives:
        names[archive.name] += 1  # folders of one name must not share their fires' names
        name = archive.name + f" ({names[archive.name]})" * (names[archive.name] > 1)
        times = issue_times(archive, settings)
        trial = Trial(models, portable(layers), settings.min_detections, settings.min_wind)
        days = _days(archive, name, times)
        for day in runner.map(score_day, days, trial, step=f"Replaying {archive.name}", total=len(times)):
            notes.update(day["notes"])
            if "failure" in day:
                failures.append(day["failure"])
            elif "record" in day:
                record.merge(day["record"])
                record.forget_middling_days(FIXED_THRESHOLD)
                tested.append({"months": day["months"]})
                incomplete += day["lacks_passes"]
    if not tested:
        raise InputError(
            failures[0]
            if failures
            else f"No day has a fire of {settings.min_detections} detections and a fully observed next day. "
            "Give more days, or lower --min-detections."
        )

    notices = [
        overlap_notice(name) for name, m in models.items() if shares_ground(m.card["trained_on"], tested)
    ]
    if incomplete:
        notices.append(
            f"On {incomplete} days the record may lack an overpass, so too little fire was observed."
        )
    if failures:
        notices.append(f"{len(failures)} days are left out, because a layer does not cover them.")
    pairs = list(trial.plain_names.items())
    if layers.weather and pairs:
        notices.append(
            "If the weather is as it turned out, and not as it was forecast, these scores are a hindcast."
        )
    return Evaluation("replay", _method(settings), models, record, notices + sorted(notes), comparisons=pairs)


def _method(settings: Replay) -> str:
    windy = f" and a coming wind of {settings.min_wind:g} m/s or more" if settings.min_wind else ""
    return (
        f"A forecast was issued at {settings.hour:g}:00 mid-region solar time each day, and scored 15 km "
        f"around every fire with {settings.min_detections} or more detections in the last 24 hours{windy}. A "
        "cell burned if fire was detected within 375 m in the next 24 hours. The threshold is "
        f"{FIXED_THRESHOLD}, and a patch is one fire on one day."
    )


def issue_times(archive: Archive, settings: Replay) -> list[pd.Timestamp]:
    """Those that follow enough detections, and that a fully observed day follows."""
    archive.require_whole_area()
    longitudes, days = archive.rows["longitude"], archive.complete_until.index
    times = days + round(settings.hour - near_longitude(longitudes, longitudes.iloc[0]).median() / 15) * HOUR
    observed = times.floor("D").isin(days) & (times.floor("D") + DAY).isin(days)
    observed &= times + DAY <= archive.complete_until.max()
    return [
        time
        for day, time in zip(days[observed], times[observed], strict=True)
        if (settings.start or day) <= day <= (settings.end or day)
        and len(archive.between(time - DAY, time)) >= settings.min_detections
    ]


def _days(archive: Archive, name: str, times: list[pd.Timestamp]) -> Iterator[Day]:
    """Each takes its own month of rows, and not the whole archive."""
    tracks = archive.tracks(archive.rows) if times else None
    tracked = Archive(name, archive.rows.assign(track_number=tracks), archive.complete_until)
    for as_of in times:
        complete_until = archive.complete_until[(as_of - 3 * DAY).floor("D") : as_of + DAY]
        yield Day(as_of, Archive(name, tracked.between(as_of - MONTH, as_of + DAY), complete_until))
