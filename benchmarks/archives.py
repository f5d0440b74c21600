"""Processor time and memory of replaying archives and preparing fires, split by step, for docs/cluster.md.

Usage: python benchmarks/archives.py DETECTIONS_FOLDER [evaluate] [prepare]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import inputs
import pandas as pd

from scarline import read_detections
from scarline.spread.daily.preparing import prepare
from scarline.spread.evaluation.running import evaluate


class Steps:
    """Listens to progress, and adds up processor seconds by the first word of each step."""

    def __init__(self):
        self.seconds, self.step, self.since = {}, "Starting", time.process_time()

    def __call__(self, step, done=0, total=0):
        now = time.process_time()
        self.seconds[self.step] = self.seconds.get(self.step, 0) + now - self.since
        self.step, self.since = step.split()[0], now


def replay(path, out, steps, **period):
    days = evaluate(path, out, progress=steps, **period).summary["folds"]["test"]["days"]
    return f"{days:,} fire-days"


def last_day(path, out, steps):
    day = f"{inputs.END - 3 * inputs.DAY:%Y-%m-%d}"
    return replay(path, out, steps, start=day, end=day)


def prepare_fires(path, out, steps):
    fires = prepare(path, out, progress=steps).table()
    megabytes = sum(file.stat().st_size for file in out.rglob("*") if file.is_file()) / 1e6
    return f"{len(fires):,} fires, {fires['days'].sum():,} fire-days, {megabytes:.0f} MB written"


def repeated_years(data, years):
    """Chile's 2021, again and again."""
    rows = read_detections(data / "chile_2020_2021/viirs-snpp_2021_Chile.csv.gz")
    return pd.concat(rows.assign(time=rows["time"] - ago * 368 * inputs.DAY) for ago in range(years))


def north_america(data):
    return read_detections(data / "north_america_2026/viirs.csv.gz").query("time < '2026-07-09T00:00Z'")


CASES = {
    "evaluate": [
        ("Chile, 1 year", replay, lambda data: repeated_years(data, 1)),
        ("Chile, 4 years", replay, lambda data: repeated_years(data, 4)),
        ("North America, 30 days", replay, north_america),
        ("One global day", last_day, inputs.global_day),
    ],
    "prepare": [
        ("Chile, 1 year", prepare_fires, lambda data: repeated_years(data, 1)),
        ("Chile, 4 years", prepare_fires, lambda data: repeated_years(data, 4)),
        ("North America, 30 days", prepare_fires, north_america),
    ],
}


def write(job, index, data, path):
    rows = CASES[job][index][2](data)
    rows.to_csv(path, index=False)
    return len(rows)


def measure(work, path, out):
    steps = Steps()
    found = work(path, out, steps)
    steps("Done")
    return found, steps.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(data, jobs):
    print("| Job | Input | Rows | Found | Seconds | Of which | Peak MB |\n|---|---|---|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    for job in jobs:
        for index, (name, work, _) in enumerate(CASES[job]):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "rows.csv")
                rows = fresh.submit(write, job, index, data, path).result()
                found, seconds, peak = fresh.submit(measure, work, path, Path(scratch, "out")).result()
            parts = ", ".join(f"{step.lower()} {each:.1f}" for step, each in seconds.items() if each >= 0.05)
            cells = job, name, f"{rows:,}", found, f"{sum(seconds.values()):.1f}", parts, f"{peak:.0f}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(CASES))
