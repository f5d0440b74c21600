"""`scarline forecast` from a box."""

import json
from pathlib import Path

import pandas as pd
import pytest
from command import run
from simulated import disc
from sources.servers import DAY, Answer, elsewhere, firms_rows, now

BOX = "1,41,2,42"


def burn(services, until, satellite="N20"):
    passes = [
        disc(1500 - 300 * back, until - back * DAY / 2, latitude=41.5, longitude=1.5) for back in range(4)
    ]
    rows = pd.concat(passes).rename(columns={"timestamp": "time"}).assign(satellite=satellite)
    services.detections = pd.concat([services.detections, firms_rows(rows)], ignore_index=True)


def results(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text()), Path(folder, "index.html").read_text()


def test_a_box_alone_gives_a_forecast_from_now_with_wind_terrain_and_credits(services, tmp_path):
    burn(services, now() - DAY / 8)
    done = run("forecast", "--bbox", BOX, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    summary, page = results(tmp_path / "out")
    assert abs(pd.Timestamp(summary["as_of"]) - now()) < DAY / 100 and len(summary["fires"]) == 1
    assert all(source in page for source in ("NASA FIRMS", "Weather data by Open-Meteo.com", "Copernicus"))
    assert "made without" not in page and "hindcast" not in page and not services.asked("interpreter")


def test_without_weather_and_terrain_it_forecasts_and_says_so(services, scarline_command):
    burn(services, now() - DAY / 8)
    services.fail("/v1/", Answer("", 503))
    scarline_command(f"forecast --bbox {BOX} --out out")
    summary, page = results()
    assert summary["fires"] and "made without weather" in page and "made without terrain" in page


def test_without_detections_it_fails_and_leaves_the_last_forecast(services, scarline_command):
    burn(services, now() - DAY / 8)
    scarline_command(f"forecast --bbox {BOX} --out out")
    earlier = results()
    services.fail("active_fire", Answer("<html>Maintenance</html>"))
    assert "could not be fetched" in scarline_command(f"forecast --bbox {BOX} --out out", 1)
    assert results() == earlier


@pytest.mark.parametrize("is_stalled", [False, True])
def test_a_stalled_feed_shows_as_old_data_and_a_quiet_box_does_not(services, scarline_command, is_stalled):
    services.detections = elsewhere(now() - 7 * DAY, now() - is_stalled * 2 * DAY)
    scarline_command(f"forecast --bbox {BOX} --out out")
    summary, page = results()
    assert summary["fires"] == [] and ("has stalled" in page) == is_stalled
    assert any(notice["kind"] == "old_data" for notice in summary["notices"]) == is_stalled


def test_a_key_and_a_past_date_give_a_hindcast_that_never_shows_the_key(services, scarline_command, key):
    burn(services, pd.Timestamp("2015-10-05 12:30", tz="UTC"), "N")
    printed = scarline_command(f"forecast --bbox {BOX} --as-of 2015-10-05T15:00Z --fetch assets --out out")
    summary, page = results()
    assert len(summary["fires"]) == 1 and "hindcast" in page and "Súria" in page and services.asked("archive")
    assert key not in printed
    assert not any(key.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_a_file_touches_no_network_unless_asked_to(services, scarline_command):
    burn(services, now() - DAY / 8)
    services.detections.drop(columns="time").to_csv("fires.csv", index=False)
    scarline_command(f"forecast fires.csv --bbox {BOX} --out out")
    assert not services.requests
    scarline_command(f"forecast fires.csv --bbox {BOX} --fetch weather --out out")
    assert [request.path for request in services.requests] == ["/v1/forecast"]
