import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from affine import Affine
from numpy.testing import assert_array_equal
from simulated import disc

import scarline
from scarline import InputError

NIGHT = pd.Timestamp("2024-08-30T01:50Z")
HOURS = pd.date_range("2024-08-29", periods=72, freq="h")
FIRE = disc(1500, NIGHT)


def lean(outlook):
    """The bearing, and the distance in metres, of the centre of the chance on new ground."""
    chance = outlook.fires[0].probability * outlook.fires[0].new_ground
    east, north = (float((chance * chance[axis]).sum() / chance.sum()) for axis in "xy")
    return np.degrees(np.arctan2(east, north)), np.hypot(east, north)


def apart(bearing, other):
    return abs((bearing - other + 180) % 360 - 180)


def gridded_wind(path, from_bearing, speed=8, hours=HOURS):
    shape, angle = (len(hours), 5, 5), np.radians(from_bearing)
    parts = {"u10": -np.sin(angle) * speed, "v10": -np.cos(angle) * speed}
    dims = "time", "latitude", "longitude"
    coords = {"time": hours, "latitude": np.arange(42.0, 37, -1), "longitude": np.arange(-2.0, 3)}
    xr.Dataset(
        {n: (dims, np.full(shape, v), {"units": "m s**-1"}) for n, v in parts.items()}, coords
    ).to_netcdf(path)
    return path


def hillside(path, uphill, longitude=0):
    north, east = np.mgrid[15_000:-15_000:-250, -15_000:15_000:250]
    along = east * np.sin(np.radians(uphill)) + north * np.cos(np.radians(uphill))
    grid = {
        "crs": f"+proj=laea +lat_0=40 +lon_0={longitude}",
        "transform": Affine(250, 0, -15e3, 0, -250, 15e3),
    }
    with rasterio.open(path, "w", "GTiff", 120, 120, 1, dtype="float32", **grid) as raster:
        raster.write(3001 + 0.5 * along.clip(-6000, 6000), 1)
    return path


@pytest.mark.parametrize("wind_from", range(0, 360, 45))
def test_a_round_fire_leans_downwind(tmp_path, wind_from):
    outlook = scarline.forecast(FIRE, weather=gridded_wind(tmp_path / "wind.nc", wind_from))
    bearing, metres = lean(outlook)
    assert apart(bearing, wind_from + 180) < 10
    assert metres > 1000
    assert apart(outlook.fires[0].heading.bearing, wind_from + 180) < 20
    assert outlook.summary()["layers"] == ["weather"]
    assert "hindcast" in {notice.kind for notice in outlook.notices}


@pytest.mark.parametrize("uphill", [0, 90, 225])
def test_in_calm_air_it_leans_uphill(tmp_path, uphill):
    calm = gridded_wind(tmp_path / "calm.nc", 0, speed=0)
    outlook = scarline.forecast(FIRE, weather=calm, dem=hillside(tmp_path / "dem.tif", uphill))
    bearing, metres = lean(outlook)
    assert apart(bearing, uphill) < 25
    assert metres > 250
    assert outlook.layers == ["dem", "weather"]


@pytest.mark.parametrize("form", ["csv", "several points", "json", "stations"])
def test_every_kind_of_weather_file_gives_the_same_wind(tmp_path, form):
    # The wind turns outside the forecast's 24 hours, so a clock read two hours off would show.
    within = (HOURS >= "2024-08-30T02:00") & (HOURS <= "2024-08-31T02:00")
    local, bearing = (HOURS + pd.Timedelta(hours=2)).strftime("%Y-%m-%dT%H:%M"), np.where(within, 270, 90)
    hourly = pd.DataFrame({"time": local, "wind_speed_10m (km/h)": 28.8, "wind_direction_10m (°)": bearing})
    point = {
        "latitude": 40.0,
        "longitude": 0.0,
        "elevation": 38,
        "utc_offset_seconds": 7200,
        "timezone": "CEST",
    }
    if form == "csv":
        text = pd.DataFrame([point]).to_csv(index=False) + "\n" + hourly.to_csv(index=False)
    elif form == "several points":
        points = pd.DataFrame([point, point | {"latitude": 40.2}]).to_csv(index_label="location_id")
        text = (
            points
            + "\n"
            + pd.concat([hourly] * 2, keys=[0, 1]).droplevel(1).to_csv(index_label="location_id")
        )
    elif form == "json":
        units = {"time": "iso8601", "wind_speed_10m": "km/h", "wind_direction_10m": "°"}
        text = json.dumps(
            point | {"hourly_units": units, "hourly": hourly.set_axis(units, axis=1).to_dict("list")}
        )
    else:
        rows = {"lon": 0.1, "lat": 40.1, "valid": HOURS, "sknt": 15.55, "drct": bearing}
        text = pd.DataFrame(rows).to_csv(index=False)
    path = tmp_path / ("wind.json" if form == "json" else "wind.csv")
    path.write_text(text, encoding="utf-8")
    expected = scarline.forecast(FIRE, weather=gridded_wind(tmp_path / "wind.nc", 270)).fires[0].expected_ha
    assert scarline.forecast(FIRE, weather=path).fires[0].expected_ha == pytest.approx(expected, rel=0.04)


def test_a_fire_outside_a_layer_is_forecast_without_it_and_the_output_says_so(tmp_path):
    rows = [FIRE, disc(1000, NIGHT, longitude=12)]
    layers = {"weather": gridded_wind(tmp_path / "wind.nc", 0), "dem": hillside(tmp_path / "dem.tif", 0)}
    outlook = scarline.forecast(rows, **layers)
    assert [fire["layers"] for fire in outlook.summary()["fires"]] == [["weather", "dem"], []]
    assert sum("1 of the 2 fires" in notice.message for notice in outlook.notices) == 2
    assert_array_equal(outlook.fires[1].probability, scarline.forecast(rows).fires[1].probability)


def test_a_layer_that_cannot_be_used_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"old\.nc has too little"):
        scarline.forecast(FIRE, weather=gridded_wind(tmp_path / "old.nc", 0, hours=HOURS[:26]))
    with pytest.raises(InputError, match=r"far\.tif has no values at any of the fires"):
        scarline.forecast(FIRE, dem=hillside(tmp_path / "far.tif", 0, longitude=9))
    with pytest.raises(InputError, match="cannot use --ndvi"):
        scarline.forecast(FIRE, ndvi=tmp_path / "far.tif")
    (tmp_path / "heat.csv").write_text("lon,lat,time,temperature_c\n0,40,2024-08-30 12:00,30\n")
    with pytest.raises(InputError, match="has no wind"):
        scarline.forecast(FIRE, weather=tmp_path / "heat.csv")
