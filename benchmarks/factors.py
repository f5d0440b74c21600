"""Time `scarline factors` beside SAGA on one DEM, and then on ten times the cells.

    python benchmarks/factors.py DEM [--side 2100] [--repeats 3] [--no-saga] [--no-large]

The DEM is mirrored until it fills a square of `--side` cells. Needs `saga_cmd` (Debian package `saga`).
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio

WIND_FROM = 315
SCARLINE = [str(Path(sys.executable).with_name("scarline")), "factors", "--wind-from", str(WIND_FROM)]

# SAGA passes its own uncompressed grids from step to step, which is its fastest way.
SAGA_STEPS = [
    "ta_preprocessor 5 -ELEV dem.tif -FILLED filled -MINSLOPE 0.01",
    "ta_hydrology 0 -ELEVATION filled.sgrd -FLOW area -METHOD 4 -CONVERGENCE 1.1 -FLOW_UNIT 1 -LINEAR_DO 0",
    "ta_morphometry 0 -ELEVATION filled.sgrd -SLOPE slope -ASPECT aspect -METHOD 6",
    "ta_hydrology 20 -SLOPE slope.sgrd -AREA area.sgrd -TWI twi -CONV 1",
    f"ta_morphometry 15 -DEM dem.tif -EFFECT wind_effect -DIR_CONST {(WIND_FROM + 180) % 360}",
]


def write_mirrored(source: Path, path: Path, side: int) -> None:
    with rasterio.open(source) as raster:
        heights, profile = raster.read(1)[:side, :side], raster.profile
    heights = np.pad(heights, [(0, side - length) for length in heights.shape], "symmetric")
    with rasterio.open(path, "w", **profile | {"width": side, "height": side}) as raster:
        raster.write(heights, 1)


def measure(commands: list[list[str]], folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and the most memory in GB."""
    started, peak = time.perf_counter(), 0.0
    for command in commands:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Failed: {' '.join(command)}")
        peak = max(peak, usage.ru_maxrss * 1024 / 1e9)
    return time.perf_counter() - started, peak


def correlation(ours: Path, theirs: Path) -> float:
    with rasterio.open(ours) as one, rasterio.open(theirs) as other:
        return np.ma.corrcoef(one.read(1, masked=True).ravel(), other.read(1, masked=True).ravel())[0, 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dem", type=Path)
    parser.add_argument("--side", type=int, default=2100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-saga", action="store_true")
    parser.add_argument("--no-large", action="store_true")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_mirrored(options.dem, folder / "dem.tif", options.side)
        tools = {"scarline": [[*SCARLINE, "--dem", "dem.tif", "--out", "out"]]}
        measure(tools["scarline"], folder)  # compiles, if the cache is cold
        if not options.no_saga:
            tools["SAGA"] = [["saga_cmd", *step.split()] for step in SAGA_STEPS]
        rounds = [{name: measure(tools[name], folder) for name in tools} for _ in range(options.repeats)]
        seconds = {name: statistics.median(result[name][0] for result in rounds) for name in tools}
        for name in tools:
            print(f"{name}, {options.side} square: {seconds[name]:.2f} s, {rounds[0][name][1]:.2f} GB")
        if not options.no_saga:
            print(f"scarline is {seconds['SAGA'] / seconds['scarline']:.1f} times as fast")
            for name in ("twi", "wind_effect"):
                print(
                    f"{name}: r = {correlation(folder / 'out' / f'{name}.tif', folder / f'{name}.sdat'):.4f}"
                )
        if not options.no_large:
            side = round(options.side * 10**0.5)
            write_mirrored(options.dem, folder / "large.tif", side)
            large, memory = measure([[*SCARLINE, "--dem", "large.tif", "--out", "large"]], folder)
            print(
                f"scarline, {side} square: {large:.1f} s ({large / seconds['scarline']:.1f} times), "
                f"{memory:.2f} GB"
            )


if __name__ == "__main__":
    main()
