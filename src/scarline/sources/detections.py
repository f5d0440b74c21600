"""The detections of a box, from whichever parts of FIRMS serve the time that is asked for."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources import firms, firms_history
from scarline.sources.fetched import Fetched
from scarline.sources.firms import CREDIT, DAY, NOAA_20, NOAA_21, Availability, Satellite
from scarline.sources.firms_history import Span
from scarline.sources.service import ServiceError

if TYPE_CHECKING:
    from scarline.sources.wanted import Period

LIVE = NOAA_20, NOAA_21
HISTORY = 31 * DAY
FEED_DAYS = 7
ARCHIVES_START = {NOAA_20: "2018-04-01", firms.SUOMI_NPP: "2012-01-20"}
SECOND, HOUR = pd.Timedelta(seconds=1), pd.Timedelta(hours=1)
STALLED_AFTER = 9 * HOUR  # somewhere on Earth, rows arrive within three hours
NOTABLE_GAP = 6 * HOUR


def recent(
    box: Box, as_of: pd.Timestamp, progress: Progress, satellites: Sequence[Satellite] = LIVE
) -> Fetched:
    """The keyless feeds, joined to what earlier runs kept. A key fills whatever that leaves of the month."""
    since, has_key = as_of - HISTORY, firms.has_key()
    latest, failures = _refresh(box, satellites, progress)
    if not latest and not has_key:
        raise _no_detections(next(iter(failures.values())))
    rows = {each: firms_history.kept_rows(each, box) for each in satellites}
    spans = {each: firms_history.watched(each, box) for each in satellites}
    notices = []
    if has_key:
        try:
            available = firms.availability()
            for each in satellites:
                kept = spans[each][-1] if each in latest else (as_of + DAY, as_of)
                if kept[0] > since and (filled := _fill(box, each, since, kept, available, progress)):
                    rows[each] = firms.joined([filled[0], rows[each][rows[each]["time"] >= kept[0]]])
                    spans[each] = [filled[1]]
                    failures.pop(each, None)
        except ServiceError as error:
            notices.append(f"Earlier detections could not be added. {error}")
        if len(failures) == len(satellites):
            raise _no_detections(next(iter(failures.values())))
    notices += [f"The latest {each.name} detections are missing. {error}" for each, error in failures.items()]
    due = min(as_of, pd.Timestamp.now("UTC")) - STALLED_AFTER
    stalls = [_stall(each, time) for each, time in latest.items() if time < due]
    notices += stalls + _gaps(spans, since, as_of)
    is_past = pd.Timestamp.now("UTC") - as_of > DAY
    if is_past and not any(start <= as_of - DAY <= stop for each in spans.values() for start, stop in each):
        raise _needs_key(as_of)
    table = firms.joined(list(rows.values()))
    return Fetched(
        [firms.as_file(table[table["time"].between(since, as_of)])],
        *CREDIT,
        notices,
        stalls,
        feed_until=max(latest.values(), default=None),
        record_from=min((max(each[0][0], since) for each in spans.values() if each), default=None),
    )


def between(
    box: Box,
    first: pd.Timestamp,
    last: pd.Timestamp,
    progress: Progress,
    satellites: Sequence[Satellite] = (),
) -> Fetched:
    """From the area API, up to and including the time `last`. By default, the best satellites of the time."""
    available = firms.availability()
    days = pd.date_range(first.floor("D"), min(last, pd.Timestamp.now("UTC")).floor("D"))
    parts, notices, served = [], [], []
    for each in satellites or firms.best_satellites(days, available):
        rows, missing = firms.area(box, each, days, available, progress)
        parts.append(rows)
        served += list(days.difference(missing))
        if len(missing):
            notices.append(
                f"FIRMS has no {each.name} data for {len(missing):,} of the {len(days):,} days, between "
                f"{missing[0]:%Y-%m-%d} and {missing[-1]:%Y-%m-%d}."
            )
    if not served:
        raise ServiceError(
            f"FIRMS has no data from {first:%Y-%m-%d} to {last:%Y-%m-%d}, which does not mean that nothing "
            "burned. Choose other dates or another satellite: MODIS starts in 2000, and VIIRS in 2012."
        )
    table = firms.joined(parts)
    path = firms.as_file(table[table["time"].between(first, last)])
    return Fetched([path], *CREDIT, notices, record_from=max(min(served), first))


def before(box: Box, as_of: pd.Timestamp, progress: Progress) -> Fetched:
    """The month before a time: from the area API given a key, and else from the feeds and their past."""
    age = pd.Timestamp.now("UTC") - as_of
    if firms.has_key() and age > DAY:
        last_days = pd.date_range(end=as_of.floor("D"), periods=2)
        if not (satellites := firms.best_satellites(last_days, firms.availability())):
            raise ServiceError(
                f"FIRMS has no data for {as_of:%Y-%m-%d}, which does not mean that nothing burned. "
                "Choose another date: MODIS starts in November 2000."
            )
        return between(box, as_of - HISTORY, as_of, progress, satellites)
    if age > firms_history.KEPT:
        raise _needs_key(as_of)
    return recent(box, as_of, progress)


def until_now(box: Box, satellites: Sequence[Satellite], progress: Progress) -> Fetched:
    for ended in (each for each in satellites if each.feed is None):
        raise InputError(f"{ended.name} no longer delivers data. Give --dates for its past.")
    return recent(box, pd.Timestamp.now("UTC"), progress, satellites or LIVE)


def on_days(box: Box, days: "Period", satellites: Sequence[Satellite], progress: Progress) -> Fetched:
    if not firms.has_key():
        raise InputError(
            f"Detections for given dates need a FIRMS key. {firms.GET_A_KEY} For a finished year, name the "
            "--country instead; for the last week, leave out --dates."
        )
    return between(box, days[0], days[1] + DAY - SECOND, progress, satellites)


def archived(
    country: str, box: Box | None, days: "Period", satellites: Sequence[Satellite], progress: Progress
) -> Fetched:
    """From a country's yearly archives. By default, the best satellites that flew on all of these days."""
    for lacking in (each for each in satellites if each.archive is None):
        raise InputError(
            f"FIRMS has no yearly archives of {lacking.name}. Use a key, and leave out --country."
        )
    if not satellites:
        viirs = [each for each, start in ARCHIVES_START.items() if days[0] >= pd.Timestamp(start, tz="UTC")]
        satellites = viirs or [firms.MODIS]
    parts = []
    for satellite, year in product(satellites, range(days[0].year, days[1].year + 1)):
        rows = firms.yearly(satellite, country, year, progress)
        rows = rows[rows["time"].between(days[0], days[1] + DAY - SECOND)]
        parts.append(rows if box is None else firms.within(box, rows))
    table = firms.joined(parts)
    notice = f"The archives of {country} have no detection there on those days. They stop at its borders."
    return Fetched([firms.as_file(table)], *CREDIT, [notice] * table.empty)


def _refresh(
    box: Box, satellites: Sequence[Satellite], progress: Progress
) -> tuple[dict[Satellite, pd.Timestamp], dict[Satellite, ServiceError]]:
    """Bring the history up to date. Return each feed's latest observation, or why it failed."""
    latest, failures, now = {}, {}, pd.Timestamp.now("UTC")
    for satellite in satellites:
        spans = firms_history.watched(satellite, box)
        is_current = spans and now - spans[-1][1] < DAY and now - spans[-1][0] > (FEED_DAYS - 1) * DAY
        try:
            feed = firms.feed(satellite, "48h" if is_current else f"{FEED_DAYS}d", progress)
            feed = feed[feed["time"] < now + HOUR]  # one misdated row must not pass for a live feed
            if feed.empty and not spans:  # somewhere on Earth, something always burns
                raise ServiceError(
                    f"The {satellite.name} feed is empty for the whole world. Try again later."
                )
            firms_history.record(satellite, box, feed)
        except ServiceError as error:
            failures[satellite] = error
            continue
        latest[satellite] = feed["time"].max() if len(feed) else spans[-1][1]
    return latest, failures


def _fill(
    box: Box,
    satellite: Satellite,
    since: pd.Timestamp,
    kept: Span,
    available: Availability,
    progress: Progress,
) -> tuple[pd.DataFrame, Span] | None:
    """The rows before the period that is kept, and the period that both cover."""
    days = pd.date_range(since.floor("D"), min(kept).floor("D"))
    rows, missing = firms.area(box, satellite, days, available, progress)
    if len(missing.intersection(days[-2:])) == len(days[-2:]):
        return None
    return rows[rows["time"] < kept[0]], (days.difference(missing)[0], kept[1])


def _stall(satellite: Satellite, latest: pd.Timestamp) -> str:
    return (
        f"The {satellite.name} feed has stalled: for the whole world it has nothing after "
        f"{latest:%Y-%m-%d %H:%M} UTC. Its data is old, and fires may be missing or larger than shown."
    )


def _gaps(spans: dict[Satellite, list[Span]], since: pd.Timestamp, as_of: pd.Timestamp) -> list[str]:
    return [
        f"The kept history has a gap: no {satellite.name} detections were fetched from {stop:%Y-%m-%d %H:%M} "
        f"to {start:%Y-%m-%d %H:%M} UTC. Run at least once a week, or set a FIRMS key to fill it."
        for satellite, periods in spans.items()
        for (_, stop), (start, _) in pairwise(periods)
        if start - stop > NOTABLE_GAP and start > since and stop < as_of
    ]


def _no_detections(cause: ServiceError) -> ServiceError:
    return ServiceError(f"The detections could not be fetched, so where fires burn is unknown. {cause}")


def _needs_key(as_of: pd.Timestamp) -> InputError:
    return InputError(
        f"Without a FIRMS key, detections go back only {FEED_DAYS} days, and not to {as_of:%Y-%m-%d}. "
        f"{firms.GET_A_KEY}"
    )
