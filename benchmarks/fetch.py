"""The cases of `scarline fetch`: simulated world-wide feeds, served from this machine."""

import os
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from timing import Case, apart


class Quietly(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def write_feeds(folder, rows_a_day):
    import numpy as np
    import pandas as pd

    from scarline.sources.detections import LIVE

    random, count = np.random.default_rng(0), 7 * int(rows_a_day)
    hours = pd.date_range(end=pd.Timestamp.now("UTC").floor("h"), periods=7 * 24, freq="h")
    hour = np.sort(random.integers(0, len(hours), count))
    rows = pd.DataFrame(
        {"latitude": random.uniform(-50, 60, count), "longitude": random.uniform(-180, 180, count)}
    )
    rows = rows.round(5).assign(
        bright_ti4=335.1, scan=0.41, track=0.37, acq_date=hours.strftime("%Y-%m-%d")[hour]
    )
    rows = rows.assign(acq_time=100 * hours.hour[hour], confidence="nominal", version="2.0NRT", frp=8.25)
    for satellite in LIVE:
        path = Path(folder, f"data/active_fire/{satellite.feed}_Global_7d.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.assign(satellite=f"N{satellite.name[-2:]}").to_csv(path, index=False)


def cases(data):
    for rows in (1_000, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as feeds:
            apart(write_feeds, feeds, rows)
            server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quietly, directory=feeds))
            Thread(target=server.serve_forever, daemon=True).start()
            # The cache lies in the output folder, so each run starts without one.
            os.environ |= {
                "SCARLINE_FIRMS_URL": f"http://127.0.0.1:{server.server_port}",
                "SCARLINE_CACHE_DIR": "out/cache",
            }
            yield Case(
                "Fetch detections",
                f"{rows:,} rows a day a satellite",
                rows,
                "fetch detections",
                {"area": "-10,35,5,45"},
            )
            server.shutdown()
