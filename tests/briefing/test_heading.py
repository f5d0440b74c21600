import numpy as np
import pandas as pd
import pytest
from simulated import GEOD, disc, points, small_fire

import scarline

NOW = pd.Timestamp("2024-08-30T01:50Z")


def run_toward(bearing, **place):
    """A front that has moved 1.5 km each half day."""
    east, north = np.sin(np.radians(bearing)), np.cos(np.radians(bearing))
    along, across = (axis.ravel() for axis in np.mgrid[0:1500:375, -750:751:375])
    return [
        points(
            (along - 1500 * step) * east + across * north,
            (along - 1500 * step) * north - across * east,
            NOW - step * pd.Timedelta("12h"),
            **place,
        )
        for step in range(5)
    ]


@pytest.mark.parametrize(("bearing", "name"), [(0, "N"), (90, "E"), (225, "SW"), (315, "NW")])
def test_a_running_fire_heads_the_way_that_it_runs(bearing, name):
    (fire,) = scarline.forecast(run_toward(bearing)).fires
    assert fire.heading.direction == name
    assert 0 < fire.heading.likely_km < fire.heading.possible_km < 15


def test_a_round_fire_claims_no_direction():
    (fire,) = scarline.forecast(disc(1500, NOW)).fires
    assert fire.heading.bearing is None
    assert fire.heading.possible_km > 0


@pytest.mark.parametrize("place", [{}, {"latitude": 70, "longitude": 179.99}])
def test_growth_is_the_ring_that_the_last_day_added(place):
    rows = [disc(3000, NOW - pd.Timedelta("36h"), **place), disc(6000, NOW, **place)]
    (fire,) = scarline.forecast(rows).fires
    assert fire.growth_24h_ha == pytest.approx(np.pi * (6200**2 - 3200**2) / 1e4, rel=0.06)
    assert scarline.forecast(rows, as_of=NOW + pd.Timedelta("25h")).fires[0].growth_24h_ha == 0


def test_growth_is_unknown_from_one_day_of_detections():
    assert scarline.forecast(disc(3000, NOW)).summary()["fires"][0]["growth_24h_ha"] is None


def test_the_nearest_place_and_its_clocks():
    longitude, latitude, _ = GEOD.fwd(133.882, -23.698, 0, 40_000)  # from Alice Springs
    (fire,) = scarline.forecast(points(0, 0, "2024-02-19T17:22Z", latitude, longitude)).summary()["fires"]
    assert (fire["place"]["region"], fire["place"]["direction"]) == ("Australia", "N")
    assert fire["place"]["distance_km"] == pytest.approx(39, abs=3)
    assert fire["last_seen_local"] == "2024-02-20T02:52:00+09:30"


def test_the_next_overpass_is_the_afternoon_one_and_not_the_one_just_made():
    (fire,) = scarline.forecast(small_fire()).fires
    coming = fire.local(fire.next_overpass.time)
    assert (coming.day, fire.next_overpass.satellite) == (20, "NOAA-20")
    assert 12 <= coming.hour <= 15


def test_the_next_overpass_of_a_real_fire_comes_when_it_is_due(shared_data):
    rows = scarline.read_detections(shared_data / "detections/creek_2020/creek_snpp_2020.csv.gz")
    as_of = pd.Timestamp("2020-09-12T15:00Z")
    due = scarline.forecast(rows, as_of=as_of).fires[0].next_overpass.time
    assert abs(rows["time"][rows["time"] > as_of].min() - due) < pd.Timedelta("10min")
