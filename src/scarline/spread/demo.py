"""A simulated fire, for trying scarline without any data. It says nothing about skill."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from scarline.detections.sphere import EARTH_RADIUS_M
from scarline.longitudes import wrapped
from scarline.spread.forecasting import forecast
from scarline.spread.outlook import Outlook

PIXEL_M = 375.0
SIDE = 120


def simulate_fire(
    last_day: str | pd.Timestamp,
    latitude: float = -31.0,
    longitude: float = 122.0,
    days: int = 5,
    seed: int = 3,
) -> pd.DataFrame:
    """Detections of an elliptical fire that runs south-east through patchy fuel, in FIRMS columns.

    One satellite sees it at 01:30 and 13:30 local solar time, last at 01:30 on `last_day`.
    """
    random = np.random.default_rng(seed)
    north, east = (np.indices((SIDE, SIDE)) - SIDE / 2) * PIXEL_M
    downwind = (2 * east - north) / np.sqrt(5)
    fuel = gaussian_filter(random.normal(size=east.shape), 3)
    arrival_h = (np.hypot(east, north) - 0.6 * downwind) / 55 * np.exp(0.16 * fuel / fuel.std())

    last = pd.Timestamp(last_day).floor("D") + pd.Timedelta(hours=1.5 - longitude / 15)
    degrees = np.degrees(1 / EARTH_RADIUS_M)
    passes = []
    for hours in range(12, 24 * days + 1, 12):
        since = hours - arrival_h
        seen = (since >= 0) & (random.random(east.shape) < np.exp(-abs(since) / 11))
        x, y = (
            np.array([east[seen], north[seen]])
            + random.uniform(-180, 180, (2, 1))
            + random.normal(0, 25, (2, seen.sum()))
        )
        time = last - pd.Timedelta(hours=24 * days - hours)
        power = random.lognormal(2.6 - since[seen] / 12 + (hours % 24 == 12), 0.7)
        rows = {
            "latitude": (latitude + y * degrees).round(5),
            "longitude": wrapped(longitude + x * degrees / np.cos(np.radians(latitude))).round(5),
            "acq_date": f"{time:%Y-%m-%d}",
            "acq_time": f"{time:%H%M}",
            "satellite": "N20",
            "frp": power.round(2),
        }
        passes.append(pd.DataFrame(rows))
    return pd.concat(passes, ignore_index=True)


def demo_outlook() -> Outlook:
    """Forecast a simulated fire that was last seen within the past day."""
    longitude = 122.0
    local_now = pd.Timestamp.now("UTC") + pd.Timedelta(hours=longitude / 15 - 1.5)
    places = {
        "Simulated farm": (-31.09, 122.17),
        "Simulated town": (-30.97, 122.24),
        "Simulated mast": (-30.95, 121.9),
    }
    assets = pd.DataFrame.from_dict(places, "index", columns=["latitude", "longitude"]).reset_index(
        names="name"
    )
    return replace(forecast(simulate_fire(local_now, longitude=longitude), assets=assets), simulated=True)
