"""Simulated rasters, tables and NetCDF files whose right answers are known."""

import numpy as np
import pandas as pd
import pyproj
import rasterio
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox

from scarline.layers import on_grid

WEST, NORTH = 400_000, 4_650_000  # in EPSG:32631, near 1.8 E, 42 N


def utm_grid(rows=40, columns=50, size=30):
    return GeoBox((rows, columns), Affine(size, 0, WEST, 0, -size, NORTH), "EPSG:32631")


def degree_grid(west, north, rows, columns, size):
    return GeoBox((rows, columns), Affine(size, 0, west, 0, -size, north), "EPSG:4326")


def centres(grid, crs=None):
    """The x and y of every cell, by pyproj alone."""
    columns, rows = np.meshgrid(np.arange(grid.width) + 0.5, np.arange(grid.height) + 0.5)
    x, y = grid.affine @ (columns, rows)
    return pyproj.Transformer.from_crs(grid.crs.wkt, crs, always_xy=True).transform(x, y) if crs else (x, y)


def cell_at(grid, longitude, latitude):
    x, y = pyproj.Transformer.from_crs(4326, grid.crs.wkt, always_xy=True).transform(longitude, latitude)
    column, row = ~grid.affine @ (x, y)
    return int(row), int(column)


def dem_of(heights, size=30):
    return on_grid(np.asarray(heights, np.float32), utm_grid(*np.shape(heights), size), units="m")


def hill():
    rows, columns = np.mgrid[:101, :101]
    return 500 + 300 * np.exp(-((rows - 50) ** 2 + (columns - 50) ** 2) * 30**2 / (2 * 450**2))


def rough_ground(seed, shape=(24, 30)):
    return 800 + np.random.default_rng(seed).normal(0, 3, shape).cumsum(axis=0).cumsum(axis=1)


def write_tif(path, values, grid=None, nodata=None, **properties):
    values = np.asarray(values)
    grid = grid or utm_grid(*values.shape[-2:])
    bands = values.reshape(-1, *values.shape[-2:])
    path.parent.mkdir(exist_ok=True)
    layout = {"height": grid.height, "width": grid.width, "transform": grid.affine, "nodata": nodata}
    crs = grid.crs and grid.crs.wkt
    with rasterio.open(path, "w", count=len(bands), dtype=values.dtype, crs=crs, **layout) as raster:
        raster.write(bands)
        for name, value in properties.items():
            setattr(raster, name, value)
    return path


def read_tif(path):
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).astype(float).filled(np.nan)


def write_csv(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def write_netcdf(path, times, latitudes, longitudes, time_name="time", **variables):
    """Each variable is (values that broadcast to time, latitude, longitude; units)."""
    coordinates = {time_name: times, "latitude": latitudes, "longitude": longitudes}
    shape = tuple(map(len, coordinates.values()))
    arrays = {
        name: (tuple(coordinates), np.broadcast_to(values, shape).astype(np.float32), {"units": units})
        for name, (values, units) in variables.items()
    }
    xr.Dataset(arrays, coordinates).to_netcdf(path)
    return path


def angle_between(one, other):
    return np.abs((np.asarray(one) - other + 180) % 360 - 180)
