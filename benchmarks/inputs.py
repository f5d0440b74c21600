"""Large inputs for timing, as FIRMS tables. They are shifted or simulated, and say nothing about skill.

Usage: python benchmarks/inputs.py DETECTIONS_FOLDER OUT_FOLDER
"""

import sys
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from scarline import read_detections

END = pd.Timestamp("2024-08-31", tz="UTC")
"""Every input ends by this time."""
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
ORBIT_H = 16 * 24 / 227
METRES_PER_DEGREE = 111_195
PIXEL_M = 375
REAL_SETS = ["north_america_2026/viirs.csv.gz", "brazil_cerrado_2025_nights", "indonesia_2022"]


def global_day(data, rows_a_day=200_000, days=30):
    """Copies of the real sets' busiest month, moved around the globe by whole orbits, and repeated in time.

    `data` is the folder of real detections. There are `rows_a_day * days` rows, or a few fewer.
    """
    months = [_busiest_month(read_detections(Path(data) / name)) for name in REAL_SETS]
    copies, missing = [], rows_a_day * 30
    for number in count():
        hours = number * 61 % 227 * ORBIT_H % 24  # 61 scatters the copies over the 227 ground tracks
        month = months[number % len(months)]
        copy = month.assign(
            time=END - (END - month["time"] - hours * HOUR) % (30 * DAY),
            longitude=(month["longitude"] - 15 * hours + 180) % 360 - 180,
        )
        copies.append(copy.nsmallest(missing, "latitude"))  # the last is cut by area, which keeps fires whole
        if (missing := missing - len(copy)) <= 0:
            break
    month = pd.concat(copies)
    rows = pd.concat(month.assign(time=month["time"] - ago * DAY) for ago in range(0, days, 30))
    return _as_firms(rows[rows["time"] > END - days * DAY])


def savanna(fires=5_000, days=30, seed=0):
    """Simulated: `fires` small fires alight each day, each for a day or two, at one to every 400 km²."""
    random = np.random.default_rng(seed)
    total = round(fires * days / 1.5)
    side_m = np.sqrt(fires * 400e6)
    start = random.uniform(-side_m / 2, side_m / 2, (total, 2))
    pace = random.normal(0, 600, (total, 2))
    first_pass, passes = random.integers(0, 2 * days, total), random.integers(1, 5, total)
    fire = np.repeat(np.arange(total), passes * random.geometric(0.4, total))
    age = random.integers(0, passes[fire])
    east, north = (start[fire] + age[:, None] * pace[fire] + random.normal(0, PIXEL_M, (len(fire), 2))).T
    return _seen(east, north, first_pass[fire] + age, days, -10, 22, random)


def giant_fire(width_km=200, days=30, seed=0):
    """Simulated: one ragged fire that grows to `width_km` across, and burns for a day behind its front."""
    random = np.random.default_rng(seed)
    radius = 500 * width_km
    east, north = np.mgrid[-radius:radius:PIXEL_M, -radius:radius:PIXEL_M].reshape(2, -1)
    angle = np.arctan2(north, east)
    arrival = (
        2 * days * np.hypot(east, north) / radius * (1 + 0.1 * np.sin(5 * angle) + 0.03 * np.sin(23 * angle))
    )
    cell = np.repeat(np.arange(len(east)), random.poisson(1.5, len(east)))
    seen_on = (arrival[cell] + random.exponential(1.2, len(cell))).astype(int)
    east, north = np.array([east[cell], north[cell]]) + random.uniform(-180, 180, (2, len(cell)))
    return _seen(east, north, seen_on, days, -20, 130, random)


def _busiest_month(rows):
    by_day = rows.groupby(rows["time"].dt.floor("D")).size()
    end = by_day.rolling("30D").sum().idxmax() + DAY
    month = rows[rows["time"].between(end - 30 * DAY, end, "left")]
    return month.assign(time=month["time"] + (END - end))


def _seen(east, north, number, days, latitude, longitude, random):
    """Offsets in metres, seen on passes that are numbered from 0, at 01:30 and 13:30 local solar time."""
    latitude = latitude + north / METRES_PER_DEGREE
    rows = {
        "latitude": latitude,
        "longitude": longitude + east / METRES_PER_DEGREE / np.cos(np.radians(latitude)),
        "time": END - days * DAY + pd.to_timedelta(12 * number + (1.5 - longitude / 15) % 12, "h"),
        "satellite": "NOAA-20",
        "frp": random.lognormal(2, 0.8, len(east)),
        "brightness": random.uniform(300, 367, len(east)),
    }
    return _as_firms(pd.DataFrame(rows)[number < 2 * days])


def _as_firms(rows):
    rows = rows.sort_values("time", ignore_index=True)
    day, dates = pd.factorize(rows["time"].dt.floor("D"))
    table = {
        "latitude": rows["latitude"].round(5),
        "longitude": rows["longitude"].round(5),
        "bright_ti4": rows["brightness"].astype(float).round(2),
        "acq_date": pd.Categorical.from_codes(day, dates.strftime("%Y-%m-%d")),
        "acq_time": 100 * rows["time"].dt.hour + rows["time"].dt.minute,
        "satellite": rows["satellite"],
        "frp": rows["frp"].astype(float).round(2),
    }
    return pd.DataFrame(table)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    global_day(data).to_csv(out / "global_day.csv", index=False)
    savanna().to_csv(out / "savanna.csv", index=False)
    giant_fire().to_csv(out / "giant_fire.csv", index=False)
