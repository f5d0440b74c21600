"""The cases of `scarline factors`: a real DEM, mirrored until it fills a square, beside SAGA."""

import shutil
from pathlib import Path

from timing import Case, measure

WIND_FROM = 315
SIDES = 664, 2100, 6640

# SAGA passes its own uncompressed grids from step to step, which is its fastest way.
SAGA_STEPS = [
    "ta_preprocessor 5 -ELEV dem.tif -FILLED filled -MINSLOPE 0.01",
    "ta_hydrology 0 -ELEVATION filled.sgrd -FLOW area -METHOD 4 -CONVERGENCE 1.1 -FLOW_UNIT 1 -LINEAR_DO 0",
    "ta_morphometry 0 -ELEVATION filled.sgrd -SLOPE slope -ASPECT aspect -METHOD 6",
    "ta_hydrology 20 -SLOPE slope.sgrd -AREA area.sgrd -TWI twi -CONV 1",
    f"ta_morphometry 15 -DEM dem.tif -EFFECT wind_effect -DIR_CONST {(WIND_FROM + 180) % 360}",
]


def write_mirrored(folder, source, side):
    import numpy as np
    import rasterio

    side = int(side)
    with rasterio.open(source) as raster:
        heights, profile = raster.read(1)[:side, :side], raster.profile
    heights = np.pad(heights, [(0, side - length) for length in heights.shape], "symmetric")
    with rasterio.open(Path(folder, "dem.tif"), "w", **profile | {"width": side, "height": side}) as raster:
        raster.write(heights, 1)


def saga(folder):
    return sum(measure(["saga_cmd", *step.split()], folder)[0] for step in SAGA_STEPS)


def cases(data):
    for side in SIDES:
        make = write_mirrored, data / "terrain/bigtujunga_30m/dem.tif", side
        peer = ("SAGA", saga) if shutil.which("saga_cmd") and side < SIDES[-1] else None
        options = {"dem": "dem.tif", "wind_from": WIND_FROM}
        yield Case(
            "Terrain factors", f"{side:,}² cells", side**2, "factors", options, make, "derive_factors", peer
        )
