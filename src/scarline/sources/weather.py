"""Weather over an area: Open-Meteo at a lattice of points, as many as its limits allow."""

from collections.abc import Collection
from itertools import product

import numpy as np
import pandas as pd

from scarline.boxes import KM_PER_DEGREE, Box
from scarline.progress import Progress
from scarline.sources import open_meteo
from scarline.sources.cache import for_this_run
from scarline.sources.fetched import Fetched
from scarline.sources.open_meteo import ARCHIVE, FORECAST, Place
from scarline.sources.wanted import Period

FINEST_STEP, WIDEST_STEP = 0.1, 1.8  # degrees: the archive's cells, and the reach of a station
BUDGET = 1700  # calls: three minutes of the free allowance


def over_area(box: Box, days: Period, variables: Collection[str], progress: Progress) -> Fetched:
    """One station table: from the archive for days that are over, and from the forecast for the rest."""
    every_day = pd.date_range(*days)
    is_past = every_day < pd.Timestamp.now("UTC").floor("D")
    parts = [(FORECAST, every_day)]
    if len(every_day[is_past]) > 7 or is_past.all():
        parts = [(ARCHIVE, every_day[is_past]), (FORECAST, every_day[~is_past])]
    cost = open_meteo.cost_of(len(every_day), len(ARCHIVE.columns(variables)))
    places, step = _lattice(box.snapped(0.01), BUDGET / cost)
    table = pd.concat(
        open_meteo.hourly(places, some, kind, variables, progress) for kind, some in parts if len(some)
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


def _lattice(box: Box, most: float) -> tuple[list[Place], float]:
    """Points from corner to corner, as close as their number allows, and the degrees between them."""
    sides, step = np.array([box.north - box.south, box.east - box.west]), FINEST_STEP
    while (counts := np.ceil(sides / step).astype(int) + 1).prod() > max(most, 4) and step < WIDEST_STEP:
        step *= 1.05
    latitudes, longitudes = (
        np.linspace(box.south, box.north, counts[0]),
        np.linspace(box.west, box.east, counts[1]),
    )
    return list(product(latitudes.tolist(), longitudes.tolist())), float((sides / (counts - 1)).max())
