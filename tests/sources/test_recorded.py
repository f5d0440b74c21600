"""The clients on replies that others recorded from the real services."""

import json
from urllib.parse import urlsplit

import pandas as pd
import pytest
from sources.servers import Answer

import scarline
from scarline.boxes import Box
from scarline.progress import silent
from scarline.sources import firms, iem, open_meteo, overpass, scenes
from scarline.sources.service import ServiceError
from scarline.sources.stac import EARTH_SEARCH, PLANETARY_COMPUTER
from scarline.sources.wanted import read_period

pytestmark = pytest.mark.usefixtures("waits")
BOX = Box(1, 41, 2, 42)


@pytest.fixture
def replay(services, shared_data):
    def serve(name, status=200, times=10**6, path=""):
        (file,) = [
            each
            for folder in ("service_replies", "detection_formats")
            for each in (shared_data / folder).glob(name)
        ]
        services.fail(path, Answer(file.read_bytes(), status), times)
        return file

    return serve


@pytest.mark.parametrize(
    "name", ["nrt_7d_viirs_noaa20.csv", "nrt_7d_modis.csv", "api_area_viirs.csv", "archive_country_modis.csv"]
)
def test_firms_rows_pass_through_unchanged(replay, name):
    original = scarline.read_detections(replay(name))
    rows = firms.feed(firms.NOAA_20, "7d", silent)
    pd.testing.assert_frame_equal(scarline.read_detections(firms.as_file(rows)), original)
    assert set(original["time"]) <= set(rows["time"])


def test_firms_availability_decides_the_source_of_each_day(replay, key):
    replay("api_data_availability.txt")
    days = pd.date_range("2026-03-31", periods=2, tz="UTC")
    sources = [firms.source_on(day, firms.NOAA_20, firms.availability()) for day in days]
    assert sources == ["VIIRS_NOAA20_SP", "VIIRS_NOAA20_NRT"]


def test_a_firms_error_under_http_200_is_an_error(replay):
    replay("api_error_invalid_call.txt")
    with pytest.raises(ServiceError, match="Invalid API call"):
        firms.feed(firms.NOAA_20, "7d", silent)


@pytest.mark.parametrize("name", ["open_meteo_archive.json", "open_meteo_forecast.json"])
def test_open_meteo_times_become_utc_and_units_are_the_replys(replay, name):
    hours = json.loads(replay(name).read_bytes())["hourly"]
    days = pd.date_range("2025-01-10", periods=2, tz="UTC")
    table = open_meteo.hourly([(-34.8, 138.6)], days, open_meteo.ARCHIVE, ["temperature"], silent)
    assert table["time_utc"][0] == pd.Timestamp(hours["time"][0]) - pd.Timedelta("9h30min")
    assert table["temperature (°C)"].tolist() == hours["temperature_2m"]
    with pytest.raises(ServiceError, match="no wind"):  # it has no direction
        open_meteo.hourly([(-34.8, 138.6)], days, open_meteo.ARCHIVE, ["wind"], silent)


def test_earth_search_is_followed_to_its_empty_last_page(services, replay):
    replay("es_search_s2_landsat_page1.json", times=1)
    replay("es_search_s2_landsat_page2.json", times=1)
    assert len(EARTH_SEARCH.search("sentinel-2-l2a", BOX)) == 2
    assert "next" in json.loads(services.requests[1].body) and len(services.requests) == 2


def test_a_stac_error_is_quoted(replay):
    replay("es_404.json", 404)
    with pytest.raises(ServiceError, match="HTTP 404"):
        EARTH_SEARCH.search("cop-dem-glo-30", BOX)


@pytest.mark.parametrize(
    ("name", "product", "storage"),
    [
        ("pc_item_landsat-c2-l2.json", scenes.LANDSAT, (0.0000275, -0.2)),
        ("pc_item_sentinel-2-l2a.json", scenes.SENTINEL, (0.0001, -0.1)),
        ("es_item_sentinel-2-c1-l2a.json", scenes.SENTINEL_ON_AWS, (0.0001, -0.1)),
    ],
)
def test_real_scenes_have_the_bands_and_scales_that_are_expected(
    services, shared_data, name, product, storage
):
    item = json.loads((shared_data / "service_replies" / name).read_bytes())
    services.fail("search", Answer({"features": [item], "links": []}))
    services.fail("token", Answer({"token": "sig=x", "msft:expiry": "2100-01-01T00:00:00Z"}))
    (scene,) = scenes.listed(product, BOX, read_period("2024-2025", "--dates"))
    assert scene.storage("nir08")[2:] == storage
    for asset in product.assets.values():
        link = urlsplit(product.catalog.link(item, asset))
        assert link.path == urlsplit(item["assets"][asset]["href"]).path
        assert link.query == "sig=x" * (product.catalog is PLANETARY_COMPUTER)


def test_real_dem_links_become_plain_or_signed_https(services, shared_data, monkeypatch):
    folder = shared_data / "service_replies"
    (item,) = json.loads((folder / "es_search_cop-dem-glo-30.json").read_bytes())["features"]
    with monkeypatch.context() as unmirrored:  # making a public link asks nothing of anyone
        unmirrored.delenv("SCARLINE_EARTH_SEARCH_URL")
        assert EARTH_SEARCH.link(item, "data").startswith("https://copernicus-dem-30m.s3.amazonaws.com/Cop")
    services.fail("token", Answer({"token": "sig=x", "msft:expiry": "2100-01-01T00:00:00Z"}))
    PLANETARY_COMPUTER.link(json.loads((folder / "pc_item_cop-dem-glo-30.json").read_bytes()), "data")
    assert services.requests[0].path == "/api/sas/v1/token/elevationeuwest/copernicus-dem"


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [("overpass_timeout_http200.json", 200, "Query timed out"), ("overpass_400.html", 400, "parse error")],
)
def test_overpass_failures_say_why(replay, name, status, message):
    replay(name, status)
    with pytest.raises(ServiceError, match=message):
        overpass.features(overpass.ROADS, [[BOX]], silent)


def test_what_is_no_road_is_not_taken_for_one(replay):
    replay("overpass_way_and_nodes.json")
    assert overpass.features(overpass.ROADS, [[BOX]], silent) == []


def test_station_reports_without_positions_are_refused(replay):
    replay("iem_asos_edxw_excerpt.csv")
    with pytest.raises(ServiceError, match="station,valid,sped"):
        iem.reports(["EDXW"], read_period("2025-01-04", "--dates"), ["wind"], silent)
