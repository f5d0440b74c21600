"""Weather over an area: Open-Meteo at a lattice of points, as many as its limits allow."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from scarline.progress import Progress
from scarline.sources import open_meteo
from scarline.sources.boxes import KM_PER_DEGREE, Box
from scarline.sources.cache import for_this_run
from scarline.sources.fetched import Fetched
from scarline.sources.open_meteo import ARCHIVE, FORECAST, Place
from scarline.sources.wanted import Period

STEPS = 0.1, 0.2, 0.25, 0.5, 1, 1.5, 2  # degrees; the finest models have cells of about 0.1
BUDGET = 1700  # calls: three minutes of the free allowance


def over_area(box: Box, days: Period, variables: Collection[str], progress: Progress) -> Fetched:
    """One station table: from the archive for days that are over, and from the forecast for the rest."""
    every_day = pd.date_range(*days)
    is_past = every_day < pd.Timestamp.now("UTC").floor("D")
    parts = [(FORECAST, every_day)]
    if len(every_day[is_past]) > 7 or is_past.all():
        parts = [(ARCHIVE, every_day[is_past]), (FORECAST, every_day[~is_past])]
    cost = open_meteo.cost_of(len(every_day), len(ARCHIVE.columns(variables)))
    for step in STEPS:
        if len(places := _lattice(box, step)) * cost <= BUDGET or len(places) <= 4:
            break
    table = pd.concat(
        open_meteo.hourly(places, some, product, variables, progress) for product, some in parts if len(some)
    )
    notices = []
    if step > 0.25:
        notices.append(
            f"To stay within Open-Meteo's limits, weather comes from points {step * KM_PER_DEGREE:.0f} km "
            "apart. A shorter period or a smaller area gives more detail."
        )
    wanted = ARCHIVE.columns(variables).values()
    if lacking := [name for name in wanted if not any(column.startswith(name) for column in table)]:
        notices.append(f"Open-Meteo has no {' or '.join(lacking).replace('_', ' ')} for that place and time.")
    path = for_this_run("weather.csv", lambda path: table.to_csv(path, index=False))
    return Fetched([path], *open_meteo.CREDIT, notices, hindcast=bool(is_past.any()))


def _lattice(box: Box, step: float) -> list[Place]:
    west, south, east, north = box.snapped(step)
    return [
        (latitude, longitude)
        for latitude in np.arange(south, north + step / 2, step).clip(-90, 90).round(3).tolist()
        for longitude in np.arange(west, east + step / 2, step).round(3).tolist()
    ]
