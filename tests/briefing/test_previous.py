import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyogrio
import pytest
from command import run
from scipy.spatial import KDTree
from simulated import disc, points, probability_at, small_fire
from sklearn.metrics import average_precision_score

import scarline

DAY = pd.Timedelta("24h")
THEN = pd.Timestamp("2024-08-30T01:50Z")
LAST = pd.Timestamp("2024-02-19T17:22Z")


def next_day(tmp_path, rows, then=THEN, days=1, **options):
    earlier = scarline.forecast(rows, as_of=then)
    earlier.save(tmp_path / "then")
    return earlier, scarline.forecast(rows, as_of=then + days * DAY, previous=tmp_path / "then", **options)


def line(start_m, end_m, time):
    return points(np.arange(start_m, end_m, 375), 0, time)


def test_a_fire_keeps_its_id_as_it_moves_and_a_new_one_gets_its_own(tmp_path):
    rows = [line(0, 3000, THEN), line(3000, 9000, THEN + DAY), points(0, 50_000, THEN + DAY)]
    earlier, outlook = next_day(tmp_path, rows)
    assert scarline.forecast(rows).fires[0].id != earlier.fires[0].id
    assert [(fire.id == earlier.fires[0].id, fire.lineage.status) for fire in outlook.fires] == [
        (True, "continuing"),
        (False, "new"),
    ]


def test_in_a_merge_the_larger_fire_keeps_its_id(tmp_path):
    rows = [line(0, 6000, THEN), line(12_000, 13_000, THEN), line(6000, 12_000, THEN + DAY)]
    earlier, outlook = next_day(tmp_path, rows)
    large, small = sorted(earlier.fires, key=lambda fire: -fire.detections_24h)
    (fire,) = outlook.summary()["fires"]
    assert fire["id"] == large.id
    assert fire["lineage"] == {"status": "merged", "merged_from": [small.id], "split_from": None}


def test_a_split_is_recorded_and_so_is_a_fire_that_is_no_longer_seen(tmp_path):
    bridge, ends = points(5500, 0, THEN - 2.5 * DAY), [(0, 3100), (8000, 9000)]
    rows = [bridge, points(0, 50_000, THEN - 1.5 * DAY)]
    rows += [line(*end, time) for end in ends for time in (THEN, THEN + DAY)]
    earlier, outlook = next_day(tmp_path, rows)
    whole, gone = sorted(earlier.fires, key=lambda fire: fire.latitude)
    west, east = sorted(outlook.fires, key=lambda fire: fire.longitude)
    assert (west.id, east.lineage.status, east.lineage.split_from) == (whole.id, "split", whole.id)
    assert outlook.previous.no_longer_detected == [gone.id]


def test_the_score_agrees_with_scikit_learn(tmp_path):
    rows = scarline.read_detections(small_fire(days=4))
    earlier, outlook = next_day(tmp_path, rows, LAST - DAY)
    east, north = np.mgrid[-25_000:25_000:125, -25_000:25_000:125].reshape(2, -1)
    grid = points(east, north, LAST, -31, 122)

    def near(start, end, metres=375):
        seen = rows[(rows["time"] > start) & (rows["time"] <= end)]
        scale = np.array([110_870, 95_500])
        tree = KDTree(seen[["latitude", "longitude"]] * scale)
        return tree.query(grid[["latitude", "longitude"]] * scale)[0] <= metres

    burned, score = near(LAST - DAY, LAST), outlook.previous.score
    forecast = probability_at(earlier, grid["latitude"].to_numpy(), grid["longitude"].to_numpy())
    assert score["average_precision"] == pytest.approx(average_precision_score(burned, forecast), abs=0.03)
    persistence = average_precision_score(burned, near(LAST - 2 * DAY, LAST - DAY))
    assert score["persistence_average_precision"] == pytest.approx(persistence, abs=0.03)
    assert score["observed_ha"] == pytest.approx(burned.sum() * 125**2 / 1e4, rel=0.04)
    assert score["expected_ha"] == pytest.approx(earlier.fires[0].expected_ha, rel=0.01)


def test_detections_after_its_24_hours_do_not_count(tmp_path):
    rows = [disc(1000, THEN), disc(1000, THEN + DAY)]
    score = next_day(tmp_path, rows)[1].previous.score
    assert next_day(tmp_path, [*rows, disc(5000, THEN + 2 * DAY)], days=2)[1].previous.score == score


def test_unobserved_hours_are_not_scored_as_no_fire(tmp_path):
    assert next_day(tmp_path, disc(1000, THEN))[1].previous.score is None
    rows = [disc(1000, THEN), disc(1000, THEN + DAY / 2)]
    assert "Only 12 of its 24 hours" in next_day(tmp_path, rows, days=0.5)[1].previous.remarks[0]


def test_fires_outside_todays_box_are_neither_scored_nor_ended(tmp_path):
    rows = [disc(1000, THEN), disc(1000, THEN + DAY), disc(400, THEN - 1.5 * DAY, longitude=2)]
    review = next_day(tmp_path, rows, bbox=(-1, 39, 1, 41))[1].previous
    assert (len(review.fires), review.no_longer_detected) == (1, [])


def test_an_output_without_stored_detections_gives_the_same_briefing(tmp_path):
    """As release 0.1 wrote them."""
    rows = [small_fire(days=4), points(0, 0, LAST - 1.5 * DAY, -31, 123)]
    _, expected = next_day(tmp_path, rows, LAST - DAY)
    with closing(sqlite3.connect(tmp_path / "then/forecast.gpkg")) as package, package:
        for table in ("gpkg_geometry_columns", "gpkg_contents"):
            package.execute(f"DELETE FROM {table} WHERE table_name = 'detections'")
        package.execute("DROP TABLE detections")
    assert "detections" not in pyogrio.list_layers(tmp_path / "then/forecast.gpkg")
    found = scarline.forecast(rows, previous=tmp_path / "then")
    assert found.summary() == expected.summary()


def test_the_command_can_follow_and_replace_one_folder(tmp_path):
    small_fire(days=4).to_csv(tmp_path / "fires.csv")
    scarline.forecast(tmp_path / "fires.csv", as_of=LAST - DAY).save(out := tmp_path / "out")
    (first,) = json.loads((out / "summary.json").read_text())["fires"]
    result = run("forecast", tmp_path / "fires.csv", "--previous", out, "--out", out)
    assert "persistence" in result.stdout
    assert [fire["id"] for fire in json.loads((out / "summary.json").read_text())["fires"]] == [first["id"]]


def edit_summary(change):
    def edit(folder):
        summary = json.loads((folder / "summary.json").read_text())
        change(summary)
        (folder / "summary.json").write_text(json.dumps(summary))

    return edit


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: (folder / "forecast.gpkg").unlink(), "holds no forecast"),
        (lambda folder: (folder / "forecast.gpkg").write_text("x"), "cannot be read"),
        (lambda folder: (folder / "summary.json").write_text("{"), "damaged"),
        (lambda folder: next(folder.glob("fires/*.tif")).write_text("x"), "damaged"),
        (edit_summary(lambda summary: summary.update(format_version=2)), "newer"),
        (edit_summary(lambda summary: summary.update(as_of="2030-01-01T00:00:00Z")), "after this forecast"),
        (edit_summary(lambda summary: summary["fires"][0].update(id="../../elsewhere")), "damaged"),
    ],
)
def test_an_unusable_previous_forecast_is_refused(tmp_path, spoil, words):
    scarline.forecast(small_fire(), as_of=LAST - DAY).save(tmp_path)
    spoil(tmp_path)
    with pytest.raises(scarline.InputError, match=words):
        scarline.forecast(small_fire(), previous=tmp_path)
