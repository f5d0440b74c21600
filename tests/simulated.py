"""Simulated detections for tests."""

import numpy as np
import pandas as pd
import pyproj

from scarline.spread.demo import simulate_fire

GEOD = pyproj.Geod(ellps="WGS84")


def small_fire(latitude=-31.0, longitude=122.0, days=2):
    return simulate_fire("2024-02-20", latitude, longitude, days)


def points(east_m, north_m, time, latitude=40.0, longitude=0.0, **columns):
    """Detections at offsets in metres from one place."""
    east, north = np.broadcast_arrays(np.atleast_1d(east_m), north_m)
    origin = np.full(len(east), float(longitude)), np.full(len(east), float(latitude))
    lon, lat, _ = GEOD.fwd(*origin, np.degrees(np.arctan2(east, north)), np.hypot(east, north))
    rows = {
        "latitude": lat,
        "longitude": lon,
        "timestamp": pd.Timestamp(time),
        "satellite": "N20",
        "frp": 8.0,
    }
    return pd.DataFrame(rows | columns)


def disc(radius_m, time, **place):
    east, north = np.mgrid[-radius_m : radius_m + 1 : 375, -radius_m : radius_m + 1 : 375]
    inside = np.hypot(east, north) <= radius_m
    return points(east[inside], north[inside], time, **place)


def probability_at(outlook, latitude, longitude):
    """The highest of all fires' maps at some places, found through each map's own CRS."""
    result = np.zeros(np.shape(latitude))
    for fire in outlook.fires:
        raster = fire.probability
        x, y = pyproj.Proj(raster["spatial_ref"].attrs["crs_wkt"])(longitude, latitude)
        values = raster.interp(x=("place", np.ravel(x)), y=("place", np.ravel(y))).fillna(0)
        result = np.maximum(result, values.to_numpy().reshape(result.shape))
    return result
