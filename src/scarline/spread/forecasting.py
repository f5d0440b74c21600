"""Forecast the next 24 hours from detections."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import compress

import pandas as pd

from scarline.boxes import WORLD, Box
from scarline.detections.history import DAY, HISTORY_DAYS, history_at
from scarline.detections.overpasses import reporting_satellites
from scarline.detections.reading import Ledger, Sources, read_rows
from scarline.errors import InputError
from scarline.locations import SomePath
from scarline.progress import Progress, silent
from scarline.sources.credits import distinct, saved_credits
from scarline.spread.briefing.composing import Briefing, as_list
from scarline.spread.briefing.gazetteer import CREDIT
from scarline.spread.briefing.threats import LOW
from scarline.spread.fetching import Fetcher
from scarline.spread.fire_map import MAP_REACH_KM, FireMap
from scarline.spread.mapping import Mapper
from scarline.spread.model import Model, load_model
from scarline.spread.notices import layer_notices, notices_for
from scarline.spread.outlook import Outlook
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.surroundings import Layers
from scarline.tables import DateOrder, read_time
from scarline.threads import map_in_threads


def forecast(
    detections: Sources | None = None,
    *,
    as_of: str | datetime | None = None,
    bbox: str | Sequence[float] | None = None,
    weather: SomePath | Sequence[SomePath] | None = None,
    dem: SomePath | None = None,
    land_cover: SomePath | None = None,
    unburnable: Collection[int] | None = None,
    ndvi: SomePath | None = None,
    model: SomePath | None = None,
    assets: Sources | None = None,
    previous: SomePath | None = None,
    burned: SomePath | Sequence[SomePath] | None = None,
    fetch: str | Collection[str] = (),
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    progress: Progress = silent,
) -> Outlook:
    """Map, for every active fire, the chance of a satellite reporting fire within 375 m in the next 24 hours.

    Parameters
    ----------
    detections
        Files, folders or data frames of active-fire points; one or several. Thirty days of them work best.
        Without any, the detections, the weather and the terrain of `bbox` are fetched.
    as_of
        The issue time, in UTC unless it names a zone. Later rows are ignored. Default: the last row's, or now
        if the detections are fetched.
    bbox
        West, south, east and north in degrees: forecast only the fires that are in this box, or may reach it.
    weather, dem
        Wind for the 24 hours after the issue time, and heights. They lean the forecast downwind and uphill.
    land_cover, unburnable
        A map of classes, whose water, ice and bare ground are left out; or else the codes to leave out.
    ndvi
        Only for a model that was trained with it.
    model
        A file from ``scarline train``, in place of the shipped model.
    assets
        Points, lines or polygons to rate: GIS files, tables of names and coordinates, or data frames.
    previous
        The folder of an earlier forecast. Fires keep its ids, and it is scored.
    burned
        Perimeters, a raster or the output of ``scarline burns``: ground that does not count as new.
    fetch
        Any of "weather", "dem" and "assets", to fetch for the fires.
    units
        Units that a layer's file omits, such as ``{"wind_speed": "km/h"}``.
    columns, date_order
        As for `scarline.read_detections`.
    """
    issue_time = None if as_of is None else read_time(as_of, "The issue time")
    box = WORLD if bbox is None else Box.of(bbox)
    if detections is None and bbox is None:
        raise InputError("Give a file of detections, or --bbox W,S,E,N to fetch them.")
    if unburnable is not None and not land_cover:
        raise InputError("--unburnable lists codes of --land-cover. Give that too.")
    fetcher = Fetcher([*as_list(fetch), *(["weather", "dem"] if detections is None else [])], progress)
    network = load_model(model)
    reads_cover = "land_cover" in network.card["layers"]
    layers = Layers(weather, dem, land_cover if reads_cover else None, ndvi, units or {}, date_order)
    network.check_layers(layers)

    sources = fetcher.detections(box, issue_time) if detections is None else as_list(detections)
    progress("Reading detections", 0, 1)
    ledger = read_rows(sources, columns, date_order)
    if detections is None:
        issue_time = issue_time or pd.Timestamp.now("UTC").floor("min")
    else:
        issue_time = _issue_time_of(ledger, issue_time)
    progress("Finding fires", 0, 1)
    situation = _situation_at(ledger, issue_time, fetcher.record_from)
    nearby = _fires_in(box.padded(MAP_REACH_KM), situation)
    inside = {fire.number for fire in _fires_in(box, situation)}
    layers = fetcher.layers(layers, network, situation, nearby)
    optional = fetcher.layers_fetched if inside else layers.given
    maps = map_fires(situation, nearby, network, layers, progress, optional)
    matters = [
        fire.number in inside or each.highest_in(box, fire) >= LOW
        for fire, each in zip(nearby, maps, strict=True)
    ]
    wanted, maps = list(compress(nearby, matters)), list(compress(maps, matters))
    all_assets = [*as_list(assets), *fetcher.assets(situation, wanted)]
    briefing = Briefing(
        all_assets, previous, as_list(burned), land_cover, unburnable, date_order, reads_cover
    )
    fires, rated, review = briefing.compose(situation, wanted, maps, box, network.card, progress)

    outside = len(situation.fires) - len(wanted)
    given = (sources, weather, dem, land_cover, ndvi, assets)
    files = [each for option in given for each in as_list(option) if not isinstance(each, pd.DataFrame)]
    shown = [fire.map for fire in fires]
    return Outlook(
        as_of=issue_time,
        fires=fires,
        satellites=reporting_satellites(situation.reports, issue_time),
        detections=ledger.counts(),
        notices=[
            *notices_for(situation, ledger.skipped_files, outside, fetcher.has_feed),
            *fetcher.notices,
            *layer_notices(
                replace(layers, land_cover=land_cover), network, shown, issue_time, fetcher.layers_fetched
            ),
            *briefing.notices,
        ],
        assets=rated,
        previous=review,
        credits=distinct([*fetcher.credits, *saved_credits(files), CREDIT]),
        model=network.card,
        situation=situation,
    )


def _fires_in(box: Box, situation: Situation) -> list[ActiveFire]:
    inside = box.holds(situation.latitude, situation.longitude)
    return [fire for fire in situation.fires if inside[fire.front].any()]


def _issue_time_of(ledger: Ledger, given: pd.Timestamp | None) -> pd.Timestamp:
    times = ledger.rows["time"]
    if given is None:
        return times.max() if len(times) else pd.Timestamp.now("UTC").floor("min")
    if given < times.min():
        raise InputError(
            f"The issue time {given:%Y-%m-%d %H:%M} UTC is before the first detection, at "
            f"{times.min():%Y-%m-%d %H:%M} UTC. Choose a later one."
        )
    return given


def _situation_at(ledger: Ledger, issue_time: pd.Timestamp, watched_from: pd.Timestamp | None) -> Situation:
    history = history_at(ledger, issue_time)
    if watched_from is not None:  # a fetched record is as long as the watch, however quiet its first days
        history = replace(
            history, days=min(max(history.days, (issue_time - watched_from) / DAY), HISTORY_DAYS)
        )
    if ledger.rows.empty and (ledger.dropped["geostationary"] or ledger.dropped["other_sensor"]):
        raise InputError(
            "The detections come only from geostationary or other sensors that scarline cannot use. "
            "Download VIIRS or MODIS detections."
        )
    return Situation(history)


def map_fires(
    situation: Situation,
    wanted: list[ActiveFire],
    model: Model,
    layers: Layers,
    progress: Progress,
    optional: Collection[str] = (),
) -> list[FireMap]:
    """A layer that serves no fire is an error, unless it is `optional`."""
    if not wanted:
        return []
    failures: dict[str, InputError] = {}
    if model.reads_daily_maps:
        from scarline.spread.daily.mapping import map_from_days

        maps: list[FireMap] = []
        for fire in wanted:
            progress("Forecasting", len(maps), len(wanted))
            maps.append(map_from_days(situation, fire, model, layers, failures))
    else:
        mapper = Mapper(situation, wanted, model, layers)
        maps, failures = map_in_threads(mapper, wanted, progress, "Forecasting"), mapper.failures
    for layer in set(layers.given) - {name for each in maps for name in each.layers} - set(optional):
        raise next(iter(failures.values()), None) or InputError(
            f"{getattr(layers, layer)} has no values at any of the fires, such as the one at latitude "
            f"{wanted[0].latitude:.2f}, longitude {wanted[0].longitude:.2f}. Give one that covers them."
        )
    return maps
