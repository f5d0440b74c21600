from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from simulated import disc, points
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from scarline import read_detections
from scarline.detections import sphere
from scarline.detections.fires import group_fires
from scarline.detections.history import history_at
from scarline.detections.overpasses import predict_looks
from scarline.detections.reading import read_rows

END = pd.Timestamp("2024-08-30T01:30Z")
DAY = pd.Timedelta(days=1)


def flare(days, **place):
    random = np.random.default_rng(0)
    return pd.concat(points(*random.normal(0, 120, (2, 1)), END - n * DAY, **place) for n in range(days))


@pytest.mark.parametrize("days", [7, 30])
def test_a_flare_is_left_out_without_a_type_column(days):
    history = history_at(read_rows([flare(days), disc(1000, END, latitude=41)]), END)
    assert len(history.fixed) == days
    assert (history.wildfire["latitude"] > 40.9).all()


def test_a_fire_that_creeps_for_a_month_is_kept():
    front = [points(-150 * n, np.arange(-2, 3) * 375, END - n * DAY) for n in range(30)]
    assert history_at(read_rows(front), END).fixed.empty


@pytest.mark.parametrize("days", [6, 14, 24])
def test_a_new_fire_that_smoulders_in_one_spot_is_kept(days):
    older = points(0, 0, END - 29 * DAY, latitude=41)
    assert history_at(read_rows([older, flare(days)]), END).fixed.empty


def test_a_lone_fire_that_ran_and_then_smouldered_for_weeks_is_kept():
    run = disc(600, END - 24 * DAY, frp=40.0)
    assert history_at(read_rows([run, flare(24)]), END).fixed.empty
    assert len(history_at(read_rows(flare(24)), END).fixed) == 24


def test_a_fire_that_runs_from_a_factory_is_kept():
    run = points(np.arange(1, 12) * 400, 0, END - DAY / 2)
    history = history_at(read_rows([flare(30), run]), END)
    assert len(history.fixed) >= 30
    assert len(history.wildfire) >= 8


def test_a_lingering_fire_that_starts_to_move_is_kept():
    run = points([600, 900, 900, 1200, 1200], [0, 0, 375, 0, 375], END)
    assert len(history_at(read_rows(flare(14)), END).wildfire) == 0
    assert history_at(read_rows([flare(14), run]), END).fixed.empty


def test_an_old_file_does_not_lengthen_a_short_record():
    old, recent = points(0, 0, END - 300 * DAY), points(0, 0, END - 2 * DAY)
    assert history_at(read_rows([old, recent]), END).days == 2
    assert history_at(read_rows(pd.concat([old, recent])), END).days == 30


def test_later_days_cannot_turn_a_fire_into_a_flare():
    assert len(history_at(read_rows(flare(30)), END - 28 * DAY).wildfire) == 2


def test_a_pixel_reported_twice_counts_once_but_two_satellites_count_twice():
    later = END + pd.Timedelta(minutes=2)
    ledger = read_rows([points(0, 0, END), points(30, 0, later), points(0, 30, later, satellite="N")])
    assert len(history_at(ledger, later).wildfire) == 2
    assert ledger.dropped == {"same_pixel_again": 1}


def test_the_creek_fire_is_not_taken_for_a_fixed_source(shared_data):
    rows = read_detections(shared_data / "detections/creek_2020")
    for as_of in pd.date_range("2020-09-12", "2020-11-05", freq="4D", tz="UTC"):
        for days in (7, 30):
            history = history_at(read_rows(rows[rows["time"] > as_of - days * DAY]), as_of)
            assert len(history.fixed) <= 0.02 * len(history.wildfire), (as_of, days)


def test_most_of_what_firms_flags_is_found_without_the_flag(shared_data):
    rows = read_rows(shared_data / "detections/chile_2020_2021").rows
    history = history_at(read_rows(rows), pd.Timestamp("2021-03-01T00:00Z"))
    found, kept = (rows["flagged"][part.index] for part in (history.fixed, history.wildfire))
    assert found.sum() > 3 * kept.sum()
    assert (~found).sum() < 0.03 * (~kept).sum()


@given(st.integers(0, 999), st.sampled_from([(0, 20), (-17, 180), (75, 100)]))
def test_fires_match_dbscan_anywhere_on_the_globe(seed, place):
    # On a 2 km lattice no pair lies near the 3 km limit, where thinning could tip it.
    east, north = np.random.default_rng(seed).integers(-8, 8, (2, 60)) * 1900
    rows = points(east, north, END, *place)
    fires = group_fires(rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), np.zeros(len(rows)))
    expected = DBSCAN(3 / 6371, min_samples=1, metric="haversine").fit_predict(np.radians(rows.iloc[:, :2]))
    assert adjusted_rand_score(expected, fires) == 1


@given(st.integers(0, 999), st.sampled_from([0.01, 0.03, 0.3]))
def test_working_in_slabs_loses_no_neighbour(seed, metres):
    places = np.random.default_rng(seed).random((1200, 3)).round(2) * [1, 1, 0.02]
    with mock.patch.object(sphere, "SLAB_POINTS", 100):
        pairs, links = sphere.pairs_within(places, metres), sphere.links_within(places, metres)
    expected = KDTree(places).query_pairs(metres, output_type="ndarray")
    assert np.array_equal(np.unique(pairs @ [1200, 1]), np.unique(expected @ [1200, 1]))
    assert np.array_equal(sphere.components(1200, links), sphere.components(1200, expected))


def test_a_scar_joins_its_fronts_and_a_fire_long_unseen_is_out():
    rows = pd.concat([points(np.arange(0, 20_001, 500), 0, END), points(0, 30_000, END)])
    age_h = np.array([1, *[200] * 39, 1, 60])
    assert list(group_fires(rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), age_h)) == [0] * 41 + [
        -1
    ]


def test_tomorrows_passes_and_pixel_sizes_follow_from_todays_detections(shared_data):
    rows = read_detections(shared_data / "detections/us_west_2020_week")
    as_of = pd.Timestamp("2020-09-29T15:00Z")
    later = rows[rows["time"].between(as_of, as_of + DAY) & (rows["satellite"] == "NOAA-20")].iloc[::20]
    known = rows[(rows["time"] <= as_of) & (rows["satellite"] == "NOAA-20")]
    looks = predict_looks(known, as_of, later["latitude"].to_numpy(), later["longitude"].to_numpy(), (0, 24))
    miss_h = abs(looks.hours - ((later["time"] - as_of) / pd.Timedelta(hours=1)).to_numpy()[looks.place])
    hit = miss_h < 0.15
    assert hit.sum() > 0.95 * len(later)
    assert np.corrcoef(looks.obliqueness[hit], later["track"].iloc[looks.place[hit]])[0, 1] > 0.9
