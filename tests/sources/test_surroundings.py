"""The weather, terrain and assets that a forecast fetches."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from command import run
from sources import holdings
from sources.servers import DAY, Answer, dropped, now, silence

from scarline import layers
from scarline.layers.grid import LONLAT, project
from scarline.sources import for_forecast, service
from scarline.sources.cache import cache_folder
from scarline.sources.service import ServiceError

pytestmark = pytest.mark.usefixtures("waits")
PLACE, BOX = (41.5, 1.5), (1.4, 41.4, 1.6, 41.6)


def kept(name):
    return list(cache_folder().rglob(name))


@pytest.mark.parametrize(("days_ago", "path"), [(0, "forecast"), (3, "forecast"), (400, "archive")])
def test_weather_covers_the_next_day_in_metres_a_second(services, days_ago, path):
    as_of = now() - days_ago * DAY
    fetched = for_forecast.weather([PLACE, (41.8, 1.9)], as_of)
    wind = layers.read_weather(fetched.paths).between(layers.area_grid(BOX, 2000), as_of, as_of + DAY)
    np.testing.assert_allclose(wind["wind_east"], 5, atol=0.01)
    assert fetched.hindcast == (days_ago > 0) and services.requests[0].path == f"/v1/{path}"


def test_weather_for_thousands_of_fires_stays_within_the_limits_and_serves_the_foremost(services, waits):
    places = np.random.default_rng(0).uniform([-40, -180], [60, 180], (5000, 2)).tolist()
    fetched = for_forecast.weather(places)
    points = pd.read_csv(fetched.paths[0])[["latitude", "longitude"]].drop_duplicates()
    np.testing.assert_allclose(points[:50], places[:50], atol=0.01)
    assert len(points) == 500 and len(services.requests) == 5 and "limits" in fetched.notices[0]


def test_a_forecast_is_reused_and_then_expires(services):
    for _ in range(2):
        for_forecast.weather([PLACE])
    assert len(services.requests) == 1
    os.utime(kept("weather.json")[0], (now().timestamp() - 3600,) * 2)
    for_forecast.weather([PLACE])
    assert len(services.requests) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda a: Answer(json.dumps(a.body)[:500] + "Unexpected error while streaming data: x"), "whole"),
        (lambda answer: Answer(answer.body[:1]), "whole"),
        (Answer({"error": True, "reason": "Latitude must be in range"}, 400), "Latitude must be"),
        (
            Answer({"error": True, "reason": "Daily API request limit exceeded."}, 429),
            "SCARLINE_OPEN_METEO_KEY",
        ),
        (dropped, "dropped"),
    ],
)
def test_failed_weather_is_an_error_and_is_not_kept(services, fault, message):
    services.fail("forecast", fault)
    with pytest.raises(ServiceError, match=message):
        for_forecast.weather([PLACE, (45, 5)])
    assert not kept("weather.json")


def test_wind_that_is_all_null_is_an_error(services):
    services.weather["wind_speed_10m"] = ("undefined", None)
    with pytest.raises(ServiceError, match="no wind"):
        for_forecast.weather([PLACE])
    assert not kept("weather.json")


def test_the_minute_limit_is_waited_out(services, waits):
    services.fail(
        "forecast", Answer({"error": True, "reason": "Minutely API request limit exceeded."}, 429), 1
    )
    assert for_forecast.weather([PLACE]).paths and max(waits) > 60


def test_a_paid_key_is_sent_and_not_kept(services, monkeypatch):
    monkeypatch.setenv("SCARLINE_OPEN_METEO_KEY", "paidkey123")
    for_forecast.weather([PLACE])
    assert services.requests[0].query["apikey"] == "paidkey123"
    assert not any("paidkey123" in f"{path}{path.read_text()}" for path in kept("*.*"))


def assert_true_heights(path, box):
    grid = layers.area_grid(box, 375)
    heights = layers.read_dem(path, grid)
    truth = holdings.height(*project(np.meshgrid(heights.x, heights.y), grid.crs, LONLAT))
    np.testing.assert_allclose(heights, truth, atol=5)


def test_terrain_is_in_place_across_tiles_and_the_antimeridian_and_read_from_overviews(services):
    boxes = [(179.8, -17.1, -179.8, -16.9), BOX]
    fetched = for_forecast.terrain(boxes)
    for box in boxes:
        assert_true_heights(fetched.paths[0], box)
    whole = sum(len(raster.content()) for raster in services.files.values())
    assert sum(getattr(request, "bytes", 0) for request in services.requests) < whole / 3
    assert fetched.paths[0].stat().st_size < 6e6
    services.requests.clear()
    for_forecast.terrain(boxes)
    assert not services.requests


def test_an_expired_link_is_signed_again(services):
    for_forecast.terrain([BOX])
    services.tokens.clear()
    assert_true_heights(for_forecast.terrain([(2.4, 41.4, 2.6, 41.6)]).paths[0], (2.4, 41.4, 2.6, 41.6))


@pytest.mark.parametrize("whole_reads", [0, 1, 2])
def test_a_dropped_read_is_made_again(services, whole_reads):
    services.fail("/files/", lambda answer: answer, whole_reads)
    services.fail("/files/", dropped, 2)
    assert_true_heights(for_forecast.terrain([BOX]).paths[0], BOX)


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("search", Answer({"code": "ServerError", "description": "Timed out"})),
        ("search", Answer("", 502)),
        ("token", Answer("", 503)),
        ("/files/", dropped),
        ("/files/", Answer("<Error>Busy</Error>")),
    ],
)
def test_failed_terrain_is_an_error_without_a_signature_and_is_not_kept(services, path, fault):
    services.fail(path, fault)
    with pytest.raises(ServiceError, match="Planetary Computer") as failure:
        for_forecast.terrain([BOX])
    assert "secret" not in str(failure.value) and not kept("*.tif")


def test_a_broken_file_server_gives_the_command_one_line(services, tmp_path):
    services.fail("/files/", lambda answer: answer, 1)
    services.fail("/files/", dropped)
    done = run("fetch", "dem", "--area", "1.4,41.4,1.6,41.6", "--out", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.startswith("Error: ") and done.stderr.count("\n") == 1


def test_a_silent_file_server_times_out(services, monkeypatch):
    monkeypatch.setattr(service, "READ_TIMEOUT_S", 1)
    monkeypatch.setattr(service, "ATTEMPTS", 1)
    services.fail("/files/", silence)
    with pytest.raises(ServiceError, match="no answer"):
        for_forecast.terrain([BOX])


def test_sea_has_no_heights(services):
    services.is_sea = lambda west, south: True
    with pytest.raises(ServiceError, match="no heights"):
        for_forecast.terrain([BOX])


def test_assets_have_names_and_kinds_once_each(services):
    fetched = for_forecast.assets([BOX, (1.45, 41.45, 1.7, 41.7), (179.9, -17, -179.9, -16.9)])
    found = [
        each["properties"] for path in fetched.paths for each in json.loads(path.read_bytes())["features"]
    ]
    assert [(each["name"], each["kind"]) for each in found] == [
        ("Súria", "village"),
        ("", "hamlet"),
        ("C-25", "primary"),
    ]


def test_an_overpass_timeout_is_never_no_roads(services):
    services.fail("interpreter", Answer({"elements": [], "remark": "runtime error: Query timed out"}))
    with pytest.raises(ServiceError, match="timed out"):
        for_forecast.assets([BOX])
    services.faults.clear()
    assert len(for_forecast.assets([BOX]).paths) == 2


def test_overpass_is_left_alone_for_half_a_minute_when_it_asks(services, waits):
    services.fail("interpreter", Answer("", 429), 1)
    assert for_forecast.assets([BOX]).paths and waits == [30]
