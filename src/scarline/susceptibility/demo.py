"""A simulated landscape and its fires, for trying scarline without any data. It says nothing about skill."""

import numpy as np
import xarray as xr
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy.ndimage import distance_transform_edt, gaussian_filter

from scarline.layers import on_grid, slope_and_aspect
from scarline.susceptibility.result import Susceptibility
from scarline.susceptibility.study import map_susceptibility

SIDE, CELL_M, FIRES = 120, 250, 90
COVER = {1: "Forest", 2: "Shrubland", 3: "Cropland"}


def simulated_landscape(seed: int = 3) -> tuple[xr.DataArray, dict[str, xr.DataArray]]:
    """Years of fire, and the factors. Fire favours dry shrubland and slopes near settlements."""
    random = np.random.default_rng(seed)
    grid = GeoBox((SIDE, SIDE), Affine(CELL_M, 0, 400_000, 0, -CELL_M, 6_575_000), "EPSG:32751")

    def texture(size: float) -> NDArray:
        field = gaussian_filter(random.normal(size=(SIDE, SIDE)), size)
        return field / field.std()

    def layer(values: NDArray, units: str) -> xr.DataArray:
        return on_grid(values.astype(np.float32), grid, units=units).assign_attrs(data="simulated")

    altitude, dryness = layer(900 + 200 * texture(8) + 30 * texture(2), "m"), texture(10)
    slope, aspect = slope_and_aspect(altitude)
    cover = np.digitize(texture(5), [-0.3, 0.7]) + 1
    distance = distance_transform_edt(random.random((SIDE, SIDE)) > 0.002) * CELL_M
    odds = np.exp(dryness + 1.5 * (cover == 2) - 2 * (cover == 3) + 0.15 * slope.values - distance / 2000)
    years, (y, x) = np.zeros((SIDE, SIDE)), np.ogrid[:SIDE, :SIDE]
    for number, start in enumerate(random.choice(odds.size, FIRES, p=odds.ravel() / odds.sum())):
        reach = np.hypot(y - start // SIDE, x - start % SIDE) < random.uniform(0.8, 2.2)
        years[reach & (cover != 3)] = 2005 + number * 20 // FIRES
    factors = {
        "altitude": altitude,
        "slope": slope,
        "aspect": aspect,
        "rainfall": layer(650 - 110 * dryness, "mm"),
        "dist_settlements": layer(distance, "m"),
        "land_cover": layer(cover, "class").assign_attrs(classes=COVER, period="2004"),
    }
    return layer(years, "year").rename("simulated fires"), factors


def demo_susceptibility() -> Susceptibility:
    return map_susceptibility(*simulated_landscape())
