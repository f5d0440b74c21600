"""`scarline fetch` saves files that the other commands read with no network."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sources import holdings
from sources.holdings import AREA, FIRE_HA
from sources.servers import DAY, Answer, dropped, firms_rows, now

import scarline
from scarline import layers
from scarline.spread.demo import simulate_fire

BOX = ",".join(map(str, AREA))
GRID = layers.area_grid(AREA, 1000)
LAURA = (144.3, -15.7, 144.6, -15.4)


def add(services, times, satellite):
    rows = pd.DataFrame({"time": times, "latitude": 41.5, "longitude": 1.5, "satellite": satellite})
    services.detections = pd.concat([services.detections, firms_rows(rows)], ignore_index=True)


def test_saved_layers_give_all_twelve_factors_offline(services, scarline_command):
    for what in (
        "dem --product nasadem",
        "land-cover",
        "ndvi --dates 2021",
        "weather --dates 2021",
        "roads",
        "settlements",
    ):
        scarline_command(f"fetch {what} --area {BOX} --out {what.split()[0]}")
    services.requests.clear()
    printed = scarline_command(
        "factors --dem dem --land-cover land-cover --ndvi ndvi --stations weather --cell-size 200 "
        "--roads roads/roads.geojson --settlements settlements/settlements.geojson --out out"
    )
    assert "12 of 12" in printed and not services.requests
    assert len(json.loads(Path("out/summary.json").read_text())["credits"]) == 5
    assert "non-commercial" in Path("weather/SOURCE.md").read_text()
    assert "OpenStreetMap contributors" in Path("roads/SOURCE.md").read_text()


@pytest.mark.parametrize("sensor", ["sentinel-2", "landsat"])
def test_saved_scenes_state_their_own_scale(services, scarline_command, sensor):
    scarline_command(f"fetch scenes --area {BOX} --sensor {sensor} --dates 2022-06 --out pre")
    scarline_command(f"fetch scenes --area {BOX} --sensor {sensor} --dates 2022-07-20/2022-08 --out post")
    burns = scarline.map_burns("pre", "post")
    assert burns.burned_ha == pytest.approx(FIRE_HA, rel=0.03)
    assert sensor.title().removesuffix("-2") in burns.credits[0]["text"]


def test_saved_burn_dates_are_read_and_missing_months_reported(services, scarline_command):
    assert "lacks 2 of the 5" in scarline_command(
        f"fetch burn-dates --area {BOX} --dates 2022-05/2022-09 --out mcd"
    )
    assert scarline.map_burns(burn_dates="mcd").scars["date"].tolist() == ["2022-07-15"]


def test_earth_search_heights_are_read_unsigned(services, scarline_command):
    scarline_command(f"fetch dem --area {BOX} --catalog earth-search --out dem")
    assert np.isfinite(layers.read_dem("dem", GRID)[1:-1, 1:-1]).all()
    assert not services.asked("token") and not any(
        "Authorization" in each.headers for each in services.requests
    )


def test_detections_come_from_the_feeds_the_area_api_or_the_archives(services, scarline_command, key):
    add(services, [now() - DAY / 4], "N21")
    add(services, ["2015-09-12 23:59", "2015-09-13 00:03", "2015-12-12 23:59", "2015-12-13 00:00"], "N")
    for options, count in [
        ("", 1),
        ("--dates 2015-09-13/2015-12-12", 2),
        ("--dates 2015-09-13/2015-12-12 --country australia", 2),
        ("--dates 2015 --satellite S-NPP", 4),
    ]:
        scarline_command(f"fetch detections --area {BOX} {options} --out fires")
        found = scarline.read_detections("fires")
        assert len(found) == count and not found.attrs["skipped_files"]
    assert len(services.asked("viirs-snpp_2015_Australia")) == 1


def test_weather_joins_the_archive_to_the_forecast(services, scarline_command):
    first, last = (f"{now() + days * DAY:%Y-%m-%d}" for days in (-20, 2))
    scarline_command(f"fetch weather --area {BOX} --dates {first}/{last} --out weather")
    hours = pd.read_csv("weather/weather.csv").groupby(["latitude", "longitude"])["time_utc"]
    assert set(hours.nunique()) == set(hours.size()) == {23 * 24}
    assert {"soil_moisture", "relative_humidity", "wind_east"} <= set(
        layers.read_weather("weather").variables
    )


def test_a_long_record_is_paced_to_the_free_allowance(services, scarline_command, waits):
    scarline_command("fetch weather --area 0,40,0.6,40.5 --dates 2020 --out weather")
    costs = [request.cost for request in services.requests]
    assert 600 < sum(costs) < 5000 and sum(waits) < 60 * (sum(costs) // 400)
    assert len({str(request.query) for request in services.requests}) == len(costs)  # none was refused


def test_stations_are_found_by_area_and_asked_at_most_once_a_second(services, scarline_command):
    printed = scarline_command(f"fetch stations --area {BOX} --dates 2020-12-30/2021-01-02 --out stations")
    table = pd.read_csv("stations/stations.csv")
    assert set(table["station"]) == {"LELL", "LEDA"} and len(table) == 2 * 4 * 24
    assert "p01m" not in table and "no rain" in printed
    wind = layers.read_weather("stations").at(GRID, "2021-01-01T12:00", ["wind_east"])["wind_east"]
    np.testing.assert_allclose(wind, -5.144, atol=0.01)
    assert all(second.at - first.at >= 1 for first, second in pairwise(services.asked("asos")))


def test_american_stations_keep_their_rain_and_unknown_ones_are_named(services, scarline_command):
    services.stations["DSM"] = (-93.65, 41.53)
    assert "XXXX" in scarline_command("fetch stations --station kdsm,xxxx --dates 2024-08-01 --out stations")
    assert "rainfall" in layers.read_weather("stations").variables


def test_awra_is_cut_to_the_box_and_spans_years(services, scarline_command):
    scarline_command(
        f"fetch awra --area {','.join(map(str, LAURA))} --dates 2015-12-25/2016-01-05 --out awra"
    )
    days = layers.read_weather("awra").daily(layers.area_grid(LAURA, 2000), "2015-12-25", "2016-01-05")
    np.testing.assert_allclose(days["soil_moisture"], 0.3, rtol=1e-5)
    np.testing.assert_allclose(days["runoff"], 1.5, rtol=1e-5)


@pytest.mark.parametrize(
    ("line", "path", "fault"),
    [
        ("stations --station LELL --dates 2021-01", "asos", Answer("ERROR: server over capacity", 503)),
        ("stations --station LELL --dates 2021-01", "asos", Answer("ERROR: server over capacity")),
        ("stations --station LELL --dates 2021-01", "asos", lambda answer: Answer(answer.body[:-15])),
        ("awra --area 144,-16,145,-15 --dates 2015-10", "qtot", Answer("<html>Sign in</html>")),
        ("awra --area 144,-16,145,-15 --dates 2015-10", "qtot", lambda answer: Answer(answer.body[:-9000])),
        ("detections --country Australia --dates 2015", "country", dropped),
        (f"roads --area {BOX}", "interpreter", Answer("Gateway timeout", 504)),
        (f"ndvi --area {BOX} --dates 2021-06", "A2021161.*NDVI", Answer("", 500)),
    ],
)
def test_a_failure_writes_nothing_and_is_not_remembered(services, scarline_command, line, path, fault):
    services.fail(path, fault)
    assert scarline_command(f"fetch {line} --out out", 1).startswith("Error: ") and not Path("out").exists()
    services.faults.clear()
    scarline_command(f"fetch {line} --out out")
    assert len(list(Path("out").iterdir())) > 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"detections --area {BOX} --dates 2024-08", "SCARLINE_FIRMS_KEY"),
        ("detections --country Atlantis --dates 2020", "Spell the country"),
        ("detections --country Australia --dates 2024 --satellite noaa-21", "no yearly archives"),
        (f"detections --area {BOX} --satellite s-npp", "no longer delivers"),
        (f"detections --area {BOX} --satellite goes", "no satellite"),
        ("detections --area 1,42,2,41", "is not a box"),
        (f"weather --area {BOX} --dates 1930", "runs from 1940"),
        (f"weather --area {BOX} --dates 1940-2020", "free service allows"),
        (f"weather --area {BOX} --variables snow", "--variables takes"),
        ("stations --area 50,-50,51,-49 --dates 2020", "No station"),
        ("stations --station XXXX --dates 2020-01", "reported nothing"),
        (f"awra --area {BOX} --dates 2015", "covers Australia"),
        ("dem --area=-100,0,0,60", "Choose a smaller"),
        (f"land-cover --area {BOX} --year 2015 --product worldcover", "first worldcover map is of 2020"),
        (f"ndvi --area {BOX} --dates 1995", "starts in 2000"),
        (f"scenes --area {BOX} --dates 2022 --sensor landsat --catalog earth-search", "no free Landsat"),
        ("roads --area 20,20,20.1,20.1", "no roads within 50 km"),
        ("roads --area 0,30,30,50", "OpenStreetMap extract"),
    ],
)
def test_what_cannot_be_had_gets_one_clear_message(scarline_command, line, message):
    assert message in scarline_command(f"fetch {line} --out out", 1) and not Path("out").exists()


def test_the_sources_give_all_seventeen_channels_of_the_spread_paper(services, scarline_command):
    centre = longitude, latitude = 144.45, -15.55
    fire = simulate_fire("2015-09-13", latitude, longitude, 6)
    services.detections = firms_rows(
        scarline.read_detections(fire)[["time", "latitude", "longitude"]].assign(satellite="N")
    )
    services.stations["YCKN"] = (145.18, -15.44)
    services.items = [
        *(holdings.modis_ndvi(day, centre=centre) for day in ("2015-08-13", "2015-08-29", "2015-09-14")),
        holdings.land_cover(2015, "esa-cci-lc", centre, classes=(50, 60, 62, 100, 120, 122)),
    ]
    for what in (
        "detections --country Australia --dates 2015-09",
        "awra --dates 2015-09",
        "weather --variables temperature,rainfall --dates 2015-09",
        "stations --variables wind --dates 2015-09",
        "ndvi --dates 2015-08/2015-09",
        "land-cover --year 2015",
        "dem --product nasadem",
    ):
        scarline_command(f"fetch {what} --area 144.25,-15.75,144.65,-15.35 --out {what.split()[0]}")
    scarline_command(
        "prepare detections --protocol paper --weather awra --weather weather --weather stations "
        "--ndvi ndvi --land-cover land-cover --dem dem --out prepared"
    )
    summary = json.loads(Path("prepared/summary.json").read_text())
    assert len(summary["channels"]) == 17
    assert set(summary["fires"][0]["cover"].values()) == {1}


def test_a_users_own_file_is_not_overwritten(scarline_command):
    Path("out").mkdir()
    Path("out/roads.geojson").write_text("mine")
    assert "not written by scarline" in scarline_command(f"fetch roads --area {BOX} --out out", 1)
    assert Path("out/roads.geojson").read_text() == "mine"


def test_a_road_in_several_queries_is_saved_once(services, scarline_command):
    scarline_command("fetch roads --area 1.45,41.3,1.55,41.7 --out out")
    assert (
        len(services.requests) > 1
        and len(json.loads(Path("out/roads.geojson").read_bytes())["features"]) == 1
    )
