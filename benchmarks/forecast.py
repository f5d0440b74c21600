"""Time `scarline forecast` from a cold start to files written, beside the import of its main libraries.

Usage: python benchmarks/forecast.py DETECTIONS_FOLDER
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCARLINE = Path(sys.executable).with_name("scarline")
YARDSTICK = [sys.executable, "-c", "import pandas, xarray, rasterio, onnxruntime"]


def measure(command):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(data):
    cases = {
        "scarline --help": (None, None, 5),
        "Creek, one fire": (data / "creek_2020/creek_snpp_2020.csv.gz", "2020-09-08T15:00Z", 5),
        "North America": (data / "north_america_2026", "2026-08-15T14:00Z", 3),
    }
    print("| Run | Seconds | Import, seconds | Ratio | Peak MB |\n|---|---|---|---|---|")
    for name, (path, as_of, repeats) in cases.items():
        with tempfile.TemporaryDirectory() as out:
            arguments = ["forecast", path, "--as-of", as_of, "--out", out] if path else ["--help"]
            runs = [(measure(YARDSTICK)[0], *measure([SCARLINE, *arguments])) for _ in range(repeats)]
        yardstick, seconds, peak = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {seconds:.2f} | {yardstick:.2f} | {seconds / yardstick:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
