"""Small simulated regions, on disk."""

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

SIDE, CELL, WEST, NORTH, CRS = 90, 200, 400_000, 4_650_000, "EPSG:25831"
TRANSFORM = Affine(CELL, 0, WEST, 0, -CELL, NORTH)


def write(path, values, transform=TRANSFORM, nodata=None, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = values.shape
    place = {"crs": CRS, "transform": transform, "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype=values.dtype, **place) as raster:
        raster.write(values, 1)
        raster.update_tags(**tags)
    return path


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).astype(float).filled(np.nan)


def texture(seed, size=3):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(SIDE, SIDE)), size)
    return (field / field.std()).astype(np.float32)


def factors():
    return {
        "dryness": texture(1),
        "noise": texture(2),
        "aspect": texture(3) * 100 % 360,
        "land_cover": (np.digitize(texture(4), [-0.4, 0.4]) * 10 + 10).astype(np.uint8),
    }


def years_of_fire():
    """Scattered fires of 2001 to 2020, which follow dryness and land cover 20."""
    layers, random = factors(), np.random.default_rng(5)
    odds = 2 * layers["dryness"] + 1.5 * (layers["land_cover"] == 20) - 5.5
    burned = random.random(odds.shape) < 1 / (1 + np.exp(-odds))
    return (burned * random.integers(2001, 2021, odds.shape)).astype(np.uint16)


def region(folder, **changes):
    for name, values in (factors() | changes).items():
        write(folder / "factors" / f"{name}.tif", values)
    return write(folder / "fires.tif", years_of_fire()), folder / "factors"


def centres(rows, columns):
    return WEST + (np.asarray(columns) + 0.5) * CELL, NORTH - (np.asarray(rows) + 0.5) * CELL
