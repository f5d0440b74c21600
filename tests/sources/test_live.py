"""Small requests to the real services. Run with SCARLINE_LIVE_TESTS=1, and with keys to test those too."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from command import run

import scarline
from scarline import layers
from scarline.sources import firms, for_forecast

pytestmark = pytest.mark.skipif(
    os.environ.get("SCARLINE_LIVE_TESTS") != "1", reason="set SCARLINE_LIVE_TESTS=1 to ask the real services"
)
CHROME_FIRE, LAURA = (-122.65, 39.56, -122.47, 39.69), (144.3, -15.7, 144.6, -15.4)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCARLINE_CACHE_DIR", str(tmp_path / "cache"))


def fetch(tmp_path, line):
    done = run("fetch", *line.split(), "--area", ",".join(map(str, LAURA)), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    return tmp_path / "out"


def test_a_forecast_from_a_box(tmp_path):
    done = run("forecast", "--bbox", "130,-16,134,-12", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    notices = json.loads((tmp_path / "out" / "summary.json").read_text())["notices"]
    assert "not_fetched" not in [notice["kind"] for notice in notices]


def test_the_parts_of_a_forecast():
    now, grid = pd.Timestamp.now("UTC"), layers.area_grid(LAURA, 1000)
    assert now - for_forecast.detections(LAURA).feed_until < pd.Timedelta(days=1)
    weather = layers.read_weather(for_forecast.weather([(-15.55, 144.45)]).paths)
    assert np.isfinite(weather.between(grid, now, now + pd.Timedelta(days=1))["wind_east"]).all()
    assert 30 < layers.read_dem(for_forecast.terrain([LAURA]).paths[0], grid).median() < 500
    assert "Laura" in for_forecast.assets([LAURA]).paths[0].read_text(encoding="utf-8")


def test_the_area_api():
    if not firms.has_key():
        pytest.skip("set SCARLINE_FIRMS_KEY")
    creek = for_forecast.detections((-119.6, 37, -119, 37.7), pd.Timestamp("2020-09-08T15:00Z"))
    assert len(scarline.read_detections(creek.paths)) > 1000


@pytest.mark.parametrize("options", [{"sensor": "landsat"}, {"sensor": "sentinel-2"}, {"sensor": "modis"}])
def test_burns(options):
    burns = scarline.map_burns(
        area=CHROME_FIRE, pre_dates="2018-04/2018-05", post_dates="2018-06-12/2018-07-20", **options
    )
    assert 0.1 < burns["nbr_pre"].median() < 0.7 and burns.facts["unknown_ha"] < burns.facts["unburned_ha"]


@pytest.mark.parametrize("years", [2015, 2021])
def test_factors(years):
    assert len(scarline.derive_factors(area=LAURA, years=years, cell_size=200).layers) == 12


@pytest.mark.parametrize(
    ("line", "variable"),
    [
        ("awra --dates 2015-10", "soil_moisture"),
        ("awra --dates 2015-10", "runoff"),
        ("stations --dates 2023-10", "wind_speed"),
    ],
)
def test_weather_files(tmp_path, line, variable):
    weather = layers.read_weather(fetch(tmp_path, line))
    assert np.isfinite(weather.long_term(layers.area_grid(LAURA, 2000), variables=[variable])[variable]).any()


@pytest.mark.parametrize(
    "line",
    [
        "detections --country Australia --dates 2015 --satellite modis",
        "dem --product nasadem",
        "dem --catalog earth-search",
        "scenes --catalog earth-search --dates 2024-07-01/2024-07-15",
        "burn-dates --dates 2015-10",
    ],
)
def test_the_other_files(tmp_path, line):
    assert max(file.stat().st_size for file in fetch(tmp_path, line).iterdir()) > 500
