"""Time the clients' own work on a simulated world-wide feed, served from this machine.

python benchmarks/fetch.py [ROWS_PER_DAY]
"""

import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from sources.servers import DAY, Answer, Services, firms_rows, now

from scarline.sources import for_forecast


def main(rows_per_day=100_000):
    services, random = Services(), np.random.default_rng(0)
    count = 8 * rows_per_day
    places = {"latitude": random.uniform(-50, 60, count), "longitude": random.uniform(-180, 180, count)}
    times = now() - DAY / 8 - pd.to_timedelta(np.sort(random.uniform(0, 8, count))[::-1], "D")
    rows = firms_rows(pd.DataFrame({"time": times, **places}))

    @cache
    def feed(days):
        return Answer(
            rows[rows["time"] >= now().floor("D") - days * DAY].drop(columns="time").to_csv(index=False)
        )

    services.fail("_7d", feed(7))
    services.fail("_48h", feed(2))
    print(f"The 7-day file has {len(feed(7).body) / 1e6:.0f} MB for each satellite.")
    for name, box in {"A region": (-10, 35, 5, 45), "The world": (-180, -90, 180, 90)}.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= services.environment() | {"SCARLINE_CACHE_DIR": folder}
            for run in ("first run", "next run"):
                start = time.process_time()
                for_forecast.detections(box)
                print(f"{name}, {run}: {time.process_time() - start:.1f} s of processor time")
    services.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
