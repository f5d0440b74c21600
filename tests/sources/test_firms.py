import logging
import sqlite3
import traceback

import pandas as pd
import pytest
from sources.servers import DAY, Answer, dropped, elsewhere, firms_rows, now, silence

import scarline
from scarline.sources import for_forecast, service
from scarline.sources.cache import cache_folder
from scarline.sources.service import ServiceError

pytestmark = pytest.mark.usefixtures("waits")
BOX = 1, 41, 2, 42


def add(services, days_ago, latitude=41.5, longitude=1.5, satellite="N20", before=None):
    times = [(before or now()) - days * DAY for days in days_ago]
    rows = pd.DataFrame({"time": times, "latitude": latitude, "longitude": longitude, "satellite": satellite})
    services.detections = pd.concat([services.detections, firms_rows(rows)], ignore_index=True)


def read(fetched):
    return scarline.read_detections(fetched.paths)


def test_the_keyless_feeds_give_both_satellites_in_and_just_around_the_box(services):
    add(services, [0.2, 3])
    add(services, [0.3], longitude=2.2, satellite="N21")
    add(services, [0.3], longitude=9)
    fetched = for_forecast.detections(BOX)
    assert read(fetched)["satellite"].tolist() == ["NOAA-20", "NOAA-21", "NOAA-20"]
    assert fetched.feed_until == services.detections["time"].max()
    assert fetched.notices == [] and "FIRMS" in fetched.credit


def test_scheduled_runs_build_up_a_month_even_if_the_box_moves(services):
    add(services, [day + 0.5 for day in range(40)])
    for days_ago in range(30, -1, -5):
        services.feed_clock = now() - days_ago * DAY
        fetched = for_forecast.detections((1 + days_ago / 100, 41, 2, 42))
    assert len(pd.read_csv(fetched.paths[0])) == 31
    assert now() - fetched.record_from > 30 * DAY and fetched.notices == []
    for_forecast.detections(BOX)
    assert services.requests[-1].path.endswith("_48h.csv")


def test_an_unchanged_feed_is_not_downloaded_again(services):
    add(services, [0.2])
    assert [len(read(for_forecast.detections(BOX))) for _ in range(3)] == [1, 1, 1]
    assert services.requests[-1].unchanged


def test_a_row_that_is_issued_again_replaces_the_first(services):
    add(services, [0.2])
    for_forecast.detections(BOX)
    services.detections.loc[services.detections.index[-1], "latitude"] = 41.502
    assert read(for_forecast.detections(BOX))["latitude"].tolist() == [41.502]


def test_a_missed_week_is_reported_and_a_key_fills_it(services, monkeypatch):
    add(services, [day + 0.5 for day in range(40)])
    services.feed_clock = now() - 15 * DAY
    for_forecast.detections(BOX)
    services.feed_clock = None
    assert "gap" in for_forecast.detections(BOX).notices[0]
    monkeypatch.setenv("FIRMS_MAP_KEY", "0123456789abcdef" * 2)
    fetched = for_forecast.detections(BOX)
    assert len(pd.read_csv(fetched.paths[0])) == 31 and fetched.notices == []


def test_a_feed_that_has_lost_its_rows_is_reported_and_erases_no_history(services):
    add(services, [0.5 + minutes / 1440 for minutes in range(500)])
    count = len(read(for_forecast.detections(BOX)))
    services.detections = elsewhere(now() - 7 * DAY, now())
    thin = for_forecast.detections(BOX)
    assert len(read(thin)) == count > 400 and "incomplete" in thin.notices[0]


def test_a_stalled_feed_differs_from_a_quiet_box(services):
    quiet = for_forecast.detections(BOX)
    assert read(quiet).empty and not quiet.notices and now() - quiet.feed_until < DAY / 4
    services.detections = elsewhere(now() - 7 * DAY, now() - 1.5 * DAY)
    stalled = for_forecast.detections(BOX)
    assert now() - stalled.feed_until >= 1.5 * DAY and "stalled" in stalled.notices[0]
    services.detections = services.detections[:0]
    assert for_forecast.detections(BOX).feed_until == stalled.feed_until
    with pytest.raises(ServiceError, match="empty for the whole world"):
        for_forecast.detections((50, 30, 51, 31))


@pytest.mark.parametrize(
    "fault",
    [
        Answer("Service Unavailable", 503),
        Answer("<html>Not Found</html>", 404),
        Answer("<html>Down for maintenance</html>"),
        Answer("Invalid API call."),
        Answer(""),
        dropped,
        lambda answer: Answer(answer.body[:-20]),
    ],
)
def test_an_outage_is_an_error_even_with_a_history_and_does_not_harm_it(services, fault):
    add(services, [0.2, 5])
    for_forecast.detections(BOX)
    add(services, [0.1])
    add(services, [0.1], latitude=0, satellite="N21")
    services.fail("active_fire", fault)
    with pytest.raises(ServiceError, match="could not be fetched"):
        for_forecast.detections(BOX)
    services.faults.clear()
    assert len(read(for_forecast.detections(BOX))) == 3


def test_passing_failures_are_tried_again_after_the_wait_that_is_asked_for(services, waits):
    add(services, [0.2])
    services.fail("J1", Answer("Busy", 429, {"Retry-After": "17"}), 1)
    services.fail("J1", dropped, 1)
    assert len(read(for_forecast.detections(BOX))) == 1
    assert waits == [17, 2]


def test_a_silent_server_times_out(services, monkeypatch):
    monkeypatch.setattr(service, "READ_TIMEOUT_S", 0.05)
    services.fail("active_fire", silence)
    with pytest.raises(ServiceError, match="did not answer in time"):
        for_forecast.detections(BOX)


def test_one_failing_satellite_is_a_notice(services):
    add(services, [0.2])
    services.fail("J2", Answer("", 500))
    fetched = for_forecast.detections(BOX)
    assert len(read(fetched)) == 1 and "NOAA-21 detections are missing" in fetched.notices[0]


def test_a_key_stands_in_for_feeds_that_are_down(services, key):
    add(services, [0.2, 25])
    services.fail("active_fire", Answer("", 500))
    assert len(read(for_forecast.detections(BOX))) == 2


@pytest.mark.parametrize(
    ("day", "satellite"), [("2025-03-10", "N21"), ("2015-10-05", "N"), ("2005-08-01", "Terra")]
)
def test_a_past_date_uses_the_satellites_of_its_time_and_nothing_later(services, key, day, satellite):
    as_of = pd.Timestamp(f"{day} 12:00", tz="UTC")
    add(services, [-0.1, 0, 12, 29.9, 35], satellite=satellite, before=as_of)
    assert len(read(for_forecast.detections(BOX, as_of))) == 3
    assert not services.asked("active_fire")
    services.requests.clear()
    assert len(read(for_forecast.detections(BOX, as_of))) == 3
    assert not services.requests


def test_days_on_both_sides_of_the_science_quality_boundary_are_whole(services, key):
    add(services, [day + 0.5 for day in range(40)])
    assert len(read(for_forecast.detections(BOX, now() - 5 * DAY))) == 31


def test_dates_without_data_are_not_no_fire(services, key):
    with pytest.raises(ServiceError, match="has no data"):
        for_forecast.detections(BOX, pd.Timestamp("1999-07-01", tz="UTC"))


@pytest.mark.parametrize("days", [12, 400])
def test_a_past_date_without_a_key_says_how_to_get_one(services, days):
    with pytest.raises(scarline.InputError, match="SCARLINE_FIRMS_KEY"):
        for_forecast.detections(BOX, now() - days * DAY)


@pytest.mark.parametrize("days_ago", [0, 10])
def test_a_box_may_cross_the_antimeridian(services, key, days_ago):
    for longitude in (179.9, -179.9, 170):
        add(services, [days_ago + 0.2, 25], latitude=-17, longitude=longitude)
    rows = read(for_forecast.detections((179.5, -18, -179.5, -16), now() - days_ago * DAY))
    assert sorted(rows["longitude"]) == [-179.9, -179.9, 179.9, 179.9]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Answer("Invalid MAP_KEY."), "does not accept the key"),
        (Answer("Exceeding allowed transaction limit"), "transaction limit"),
        (Answer(f"No route for /api/area/csv/{'0123456789abcdef' * 2}/x", 500), "HTTP 500"),
        (Answer(cut_at=0), "dropped the connection"),
    ],
)
def test_the_key_shows_nowhere(services, key, caplog, fault, message):
    as_of = pd.Timestamp("2025-03-10", tz="UTC")
    caplog.set_level(logging.DEBUG)
    for_forecast.detections(BOX, as_of)
    services.fail("/area/", fault)
    with pytest.raises(ServiceError, match=message) as failure:
        for_forecast.detections(BOX, as_of - 60 * DAY)
    kept = [f"{path} {path.read_bytes() if path.is_file() else ''}" for path in cache_folder().rglob("*")]
    assert "/api/area/csv/" in caplog.text
    assert key not in "".join([*traceback.format_exception(failure.value), caplog.text, *kept])


def test_a_history_from_a_later_release_is_left_alone(services):
    for_forecast.detections(BOX)
    database = sqlite3.connect(cache_folder() / "firms-history.sqlite")
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(scarline.InputError, match="newer scarline"):
        for_forecast.detections(BOX)
