"""Any raster, vector, NetCDF file or station table, on one metric grid.

A layer is a float32 `xarray.DataArray` over `y` and `x`, north up, with NaN where it has no value. What needs
Numba is imported from its own module: `wetness`, `wind_effect` and `distance`. So is `vectors`, which is slow
to load.
"""

from scarline.layers.dem import read_dem
from scarline.layers.grid import area_grid, cover, grid_of, on_grid
from scarline.layers.land_cover import one_hot, read_land_cover
from scarline.layers.ndvi import Ndvi, ndvi_from_bands, open_ndvi
from scarline.layers.rasters import raster_grid, read_raster
from scarline.layers.terrain import slope_and_aspect
from scarline.layers.weather import Weather, read_weather, wind_bearing, wind_components

__all__ = [
    "Ndvi",
    "Weather",
    "area_grid",
    "cover",
    "grid_of",
    "ndvi_from_bands",
    "on_grid",
    "one_hot",
    "open_ndvi",
    "raster_grid",
    "read_dem",
    "read_land_cover",
    "read_raster",
    "read_weather",
    "slope_and_aspect",
    "wind_bearing",
    "wind_components",
]
