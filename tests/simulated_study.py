"""Simulated fires with all 17 channels, in which each layer has a known effect on the next day's spread."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import rasterio
import shapely
import xarray as xr
from affine import Affine
from shapely.affinity import translate

SQUARES, DAYS, STEP = 6, 5, 0.3
LAND_COVERS = [10, 20, 30, 40, 60, 90]
# Each layer's stored name, unit, mean and range, and whether more of it speeds the fire.
WEATHER = {
    "precipitation": ("rain_day", "mm", 5, 5, -1),
    "soil_moisture": ("swvl1", "m3 m-3", 0.25, 0.15, -1),
    "runoff": ("qtot", "mm", 2, 2, -1),
    "temperature": ("t2m", "K", 300, 10, 1),
}


def write_study(folder):
    """One fire in each square of a lattice, each square with its own ground and each day its own weather."""
    random = np.random.default_rng(0)
    days = pd.date_range("2024-07-01", periods=DAYS)
    north, east = 1 - STEP * (np.arange(SQUARES) + 0.5), -0.9 + STEP * (np.arange(SQUARES) + 0.5)
    drawn = {name: random.uniform(-1, 1, (DAYS, SQUARES, SQUARES)) for name in [*WEATHER, "u", "v"]}
    green = random.uniform(-1, 1, (SQUARES, SQUARES))
    rise = random.uniform(-0.1, 0.1, (2, SQUARES, SQUARES))
    cover = np.resize(LAND_COVERS, SQUARES**2)[random.permutation(SQUARES**2)].reshape(SQUARES, SQUARES)

    fields = {
        stored: (mean + half * drawn[name], unit) for name, (stored, unit, mean, half, _) in WEATHER.items()
    }
    fields |= {"u10": (5 * drawn["u"], "m/s"), "v10": (5 * drawn["v"], "m/s")}
    dims, coords = ("time", "latitude", "longitude"), {"time": days, "latitude": north, "longitude": east}
    xr.Dataset({n: (dims, v, {"units": u}) for n, (v, u) in fields.items()}, coords).to_netcdf(
        folder / "weather.nc"
    )

    def write(name, values):
        size = STEP * SQUARES / len(values)
        grid = {"crs": "EPSG:4326", "transform": Affine(size, 0, -0.9, 0, -size, 1), "dtype": values.dtype}
        with rasterio.open(folder / name, "w", "GTiff", len(values), len(values), 1, **grid) as raster:
            raster.write(values, 1)

    def spread_out(values):
        return np.kron(values, np.ones((30, 30), values.dtype))

    metres = np.tile(np.linspace(-1, 1, 30) * STEP * 55_000, SQUARES)
    write("dem.tif", 4000 + spread_out(rise[0]) * metres - spread_out(rise[1]) * metres[:, None])
    write("cover.tif", spread_out(cover.astype(np.uint8)))
    write("ndvi_2024-06-20.tif", spread_out(0.5 + 0.3 * green))

    for row, column in np.ndindex(SQUARES, SQUARES):
        shapes = [shapely.Point(0, 0).buffer(500)]
        for day in range(DAYS - 1):
            today = {name: values[day, row, column] for name, values in drawn.items()}
            push = sum(WEATHER[name][-1] * today[name] for name in WEATHER) + green[row, column]
            reach = 450 * np.exp(0.35 * push) * (0.3 if cover[row, column] == 60 else 1)
            drift = reach * (0.6 * np.array([today["u"], today["v"]]) + 5 * rise[:, row, column])
            shapes.append(shapes[-1] | translate(shapes[-1].buffer(reach), *drift))
        crs = pyproj.CRS(f"+proj=laea +lat_0={north[row]} +lon_0={east[column]} +datum=WGS84")
        layer = gpd.GeoDataFrame({"date": days.strftime("%Y-%m-%d")}, geometry=shapes, crs=crs)
        layer.to_crs(4326).to_file(folder / f"fire_{row}{column}.geojson")
    return {
        "weather": folder / "weather.nc",
        "dem": folder / "dem.tif",
        "land_cover": folder / "cover.tif",
        "ndvi": folder / "ndvi_2024-06-20.tif",
    }
