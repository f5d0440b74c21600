"""Forecast the next 24 hours from detections."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from scarline.detections.history import history_at
from scarline.detections.overpasses import HOUR, reporting_satellites
from scarline.detections.reading import Sources, read_rows
from scarline.errors import InputError
from scarline.progress import Progress, silent
from scarline.spread.fire_map import FireMap
from scarline.spread.mapping import Mapper
from scarline.spread.model import Model, load_model
from scarline.spread.notices import layer_notices, notices_for
from scarline.spread.outlook import Fire, Outlook, meaning
from scarline.spread.situation import ActiveFire, Situation, place_name
from scarline.spread.surroundings import Layers, SomePath
from scarline.tables import DateOrder, read_time
from scarline.threads import map_in_threads


def forecast(
    detections: Sources,
    *,
    as_of: str | datetime | None = None,
    bbox: Sequence[float] | None = None,
    weather: SomePath | Sequence[SomePath] | None = None,
    dem: SomePath | None = None,
    land_cover: SomePath | None = None,
    ndvi: SomePath | None = None,
    model: SomePath | None = None,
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
    as_of
        The issue time, in UTC unless it names a zone. Later rows are ignored. Default: the last row's.
    bbox
        West, south, east and north in degrees: forecast only the fires that reach into this box.
    weather, dem
        Wind for the 24 hours after the issue time, and heights. They lean the forecast downwind and uphill.
    land_cover, ndvi
        Only for a model that was trained with them.
    model
        A file from ``scarline train``, in place of the shipped model.
    units
        Units that a layer's file omits, such as ``{"wind_speed": "km/h"}``.
    columns, date_order
        As for `scarline.read_detections`.
    """
    issue_time = None if as_of is None else read_time(as_of, "The issue time")
    box = None if bbox is None else _checked_box(bbox)
    network = load_model(model)
    layers = Layers(weather, dem, land_cover, ndvi, units or {}, date_order)
    network.check_layers(layers)
    progress("Reading detections", 0, 1)
    ledger = read_rows(detections, columns, date_order)
    first_row = ledger.rows["time"].min()
    if issue_time is None:
        issue_time = ledger.rows["time"].max() if len(ledger.rows) else pd.Timestamp.now("UTC").floor("min")
    elif issue_time < first_row:
        raise InputError(
            f"The issue time {issue_time:%Y-%m-%d %H:%M} UTC is before the first detection, at "
            f"{first_row:%Y-%m-%d %H:%M} UTC. Choose a later one."
        )
    progress("Finding fires", 0, 1)
    situation = Situation(history_at(ledger, issue_time))
    if ledger.rows.empty and (ledger.dropped["geostationary"] or ledger.dropped["other_sensor"]):
        raise InputError(
            "The detections come only from geostationary or other sensors that scarline cannot use. "
            "Download VIIRS or MODIS detections."
        )
    wanted = [fire for fire in situation.fires if box is None or _reaches_into(box, situation, fire)]
    fires = forecast_fires(situation, wanted, network, layers, progress)
    return Outlook(
        as_of=issue_time,
        fires=sorted(fires, key=lambda fire: -fire.new_ground_ha),
        satellites=reporting_satellites(situation.reports, issue_time),
        detections=ledger.counts(),
        notices=notices_for(situation, ledger.skipped_files, len(situation.fires) - len(wanted))
        + layer_notices(layers, network, [fire.map for fire in fires], issue_time),
        model=network.card,
        situation=situation,
    )


def forecast_fires(
    situation: Situation, wanted: list[ActiveFire], model: Model, layers: Layers, progress: Progress
) -> list[Fire]:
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
    for layer in set(layers.given) - {name for each in maps for name in each.layers}:
        raise next(iter(failures.values()), None) or InputError(
            f"{getattr(layers, layer)} has no values at any of the fires, such as the one at latitude "
            f"{wanted[0].latitude:.2f}, longitude {wanted[0].longitude:.2f}. Give one that covers them."
        )
    fires, names = [], Counter[str]()
    for fire, fire_map in zip(wanted, maps, strict=True):
        name = place_name(fire.latitude, fire.longitude)
        names[name] += 1
        age_h = situation.age_h[fire.front]
        fires.append(
            Fire(
                id=name if names[name] == 1 else f"{name}_{names[name]}",
                latitude=fire.latitude,
                longitude=fire.longitude,
                expected_ha=fire_map.hectares(),
                new_ground_ha=fire_map.hectares(new_ground_only=True),
                detections_24h=situation.detections_24h(fire),
                last_seen=(situation.history.as_of - age_h.min() * HOUR).round("s"),
                meaning=meaning(model.card),
                active=fire,
                map=fire_map,
            )
        )
    return fires


def _checked_box(bbox: Sequence[float]) -> Sequence[float]:
    if len(bbox) != 4 or not (-90 <= bbox[1] < bbox[3] <= 90 and abs(bbox[0]) <= 180 >= abs(bbox[2])):
        raise InputError(f"{tuple(bbox)} is not a box. Give west, south, east and north, in degrees.")
    return bbox


def _reaches_into(box: Sequence[float], situation: Situation, fire: ActiveFire) -> bool:
    west, south, east, north = box
    latitude, longitude = situation.latitude[fire.front], situation.longitude[fire.front]
    width = east - west + 360 * (east < west)  # a box may cross the antimeridian
    return bool(np.any((latitude >= south) & (latitude <= north) & ((longitude - west) % 360 <= width)))
