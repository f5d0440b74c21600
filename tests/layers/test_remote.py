from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from affine import Affine
from command import run
from numpy.testing import assert_allclose, assert_array_equal
from simulated import small_fire

from scarline import InputError, layers
from scarline.layers.vectors import open_vectors
from scarline.locations import UnreachableError, location
from scarline.tasks.fingerprints import Fingerprints

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
GRID = layers.area_grid((121.95, -31.05, 122.05, -30.95), 200)


def write_dem(path, base=300, side=2000):
    heights = np.random.default_rng(0).uniform(base, base + 20, (side, side)).astype(np.float32)
    place = {"crs": "EPSG:4326", "transform": Affine(2 / side, 0, 121, 0, -2 / side, -30)}
    with rasterio.open(path, "w", "COG", side, side, 1, dtype="float32", blocksize=128, **place) as raster:
        raster.write(heights, 1)


def wind():
    axes = {
        "time": pd.date_range("2024-02-15", "2024-02-23", freq="3h"),
        "latitude": np.arange(-29, -33, -0.25),
        "longitude": np.arange(120, 124, 0.25),
    }
    values = np.random.default_rng(0).normal(4, 1, (2, *map(len, axes.values())))
    fields = {name: (list(axes), v, {"units": "m/s"}) for name, v in zip(["u10", "v10"], values, strict=True)}
    return xr.Dataset(fields, axes)


def test_only_the_window_of_a_remote_raster_is_fetched(tmp_path, server):
    write_dem(tmp_path / "my dem.tif")
    remote = layers.read_dem(f"{server.url}/my%20dem.tif#1", GRID)
    assert_array_equal(remote, layers.read_dem(tmp_path / "my dem.tif", GRID))
    assert 0 < server.sent < (tmp_path / "my dem.tif").stat().st_size / 10
    assert_array_equal(remote, layers.read_dem(Path(f"{server.url}/my%20dem.tif"), GRID))


def test_a_replaced_remote_raster_is_read_afresh(tmp_path, server):
    url, stamps = location(f"{server.url}/dem.tif"), []
    for base in (300, 900):
        write_dem(tmp_path / "dem.tif", base, side=200)
        assert base < layers.read_dem(url, GRID).mean() < base + 20
        stamps += [Fingerprints()(url), Fingerprints()(url)]
    assert stamps[0] == stamps[1] != stamps[2] == stamps[3]


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_weather_equals_netcdf(tmp_path, server, zarr_format):
    wind().to_netcdf(tmp_path / "wind.nc")
    wind().to_zarr(tmp_path / "wind.zarr", zarr_format=zarr_format)
    server.query = "sig=secret"
    sources = [tmp_path / "wind.nc", tmp_path / "wind.zarr", f"{server.url}/wind.zarr?sig=secret"]
    first, *others = (layers.read_weather(each).daily(GRID, "2024-02-17", "2024-02-18") for each in sources)
    for other in others:
        xr.testing.assert_equal(other, first)


def test_a_zarr_map_equals_its_geotiff(tmp_path, server):
    write_dem(tmp_path / "dem.tif", side=200)
    with xr.open_dataset(tmp_path / "dem.tif", engine="rasterio") as dem:
        dem.sortby("y").to_zarr(tmp_path / "dem.zarr")
    for source in (tmp_path / "dem.zarr", f"{server.url}/dem.zarr"):
        assert_allclose(layers.read_dem(source, GRID), layers.read_dem(tmp_path / "dem.tif", GRID), atol=0.01)


def test_a_server_that_fails_midway_is_no_gap_in_the_weather(tmp_path, server):
    wind().to_zarr(tmp_path / "wind.zarr")
    weather = layers.read_weather(f"{server.url}/wind.zarr")
    server.refuses = lambda request: True
    with pytest.raises(UnreachableError):
        weather.daily(GRID, "2024-02-17", "2024-02-18")


@pytest.mark.parametrize(
    ("read", "name", "finding"),
    [
        (lambda url: layers.read_dem(url, GRID), "none.tif", "Cannot read"),
        (lambda url: layers.read_dem(url, layers.area_grid((0, 0, 1, 1), 9000)), "dem.tif", "not overlap"),
        (layers.read_weather, "none.zarr", "Cannot read"),
        (layers.read_weather, "wind.nc", "Download it"),
        (open_vectors, "roads.gpkg", "Download it"),
    ],
)
def test_messages_name_the_address_without_its_key(tmp_path, server, read, name, finding):
    write_dem(tmp_path / "dem.tif", side=200)
    server.query = "sig=secret"
    with pytest.raises(InputError, match=finding) as refusal:
        read(f"{server.url}/{name}?sig=secret")
    assert f"{server.url}/{name}" in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_a_forecast_takes_addresses_and_writes_no_key(tmp_path, server):
    write_dem(tmp_path / "dem.tif", side=200)
    wind().to_zarr(tmp_path / "wind.zarr")
    small_fire().to_csv(tmp_path / "fire.csv", index=False)
    server.query = "sig=secret"
    given = ["--dem", f"{server.url}/dem.tif?sig=secret", "--weather", f"{server.url}/wind.zarr?sig=secret"]
    result = run("forecast", tmp_path / "fire.csv", *given, "--out", tmp_path / "out")
    assert "dem, weather" in result.stdout, result.stderr
    files = (tmp_path / "out").rglob("*.*")
    assert not any(b"sig=secret" in file.read_bytes() for file in files)
