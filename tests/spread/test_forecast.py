import json

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
from simulated import disc, points, probability_at, small_fire

import scarline
from scarline import InputError
from scarline.spread import mapping
from scarline.spread.channels import Footprints
from scarline.spread.model import SHIPPED, load_model

NIGHT, DAY = pd.Timestamp("2024-08-30T01:50Z"), pd.Timedelta(days=1)


def kinds(outlook):
    return {notice.kind for notice in outlook.notices}


def rim(fire):
    values = fire.probability.to_numpy()
    return max(values[[0, -1]].max(), values[:, [0, -1]].max())


@pytest.mark.parametrize("place", [(40, 0), (-17, 180), (75, -40)])
def test_the_map_lies_on_the_fire_and_is_whole(place):
    rows = disc(1500, NIGHT - pd.Timedelta(hours=place[1] / 15), latitude=place[0], longitude=place[1])
    outlook = scarline.forecast(rows)
    (fire,) = outlook.fires
    assert fire.probability.dims == ("y", "x")
    assert fire.probability.rio.resolution() == (375, -375)
    assert max(fire.probability.shape) < 130
    assert rim(fire) == 0
    far = points([10_000, 0, -10_000, 0], [0, 10_000, 0, -10_000], NIGHT, *place)
    assert probability_at(outlook, rows["latitude"], rows["longitude"]).min() > 0.05
    assert probability_at(outlook, far["latitude"], far["longitude"]).max() < 0.02
    assert fire.expected_ha == pytest.approx(float(fire.probability.sum()) * 14.0625, rel=1e-4)
    assert fire.new_ground_ha == pytest.approx(
        float((fire.probability * fire.new_ground).sum()) * 14.0625, rel=1e-4
    )


@given(st.integers(0, 999))
def test_covered_cells_are_those_within_one_cell_of_a_point(seed):
    x, y = np.random.default_rng(seed).uniform(-3, 15, (2, 20))
    nearest = KDTree(np.column_stack([y, x])).query(np.moveaxis(np.indices((8, 12)), 0, -1))[0]
    assert_array_equal(Footprints(x + 1j * y, (8, 12)).covered(), nearest <= 1)


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_order_duplicates_and_later_rows_change_nothing(seed):
    rows = small_fire(days=3)
    known = rows[rows["acq_date"] <= "2024-02-18"]
    messy = pd.concat([rows, rows.sample(40, random_state=seed)]).sample(frac=1, random_state=seed)
    first, second = (scarline.forecast(each, as_of="2024-02-18T23:00Z").fires for each in (known, messy))
    assert_array_equal(first[0].probability, second[0].probability)
    assert [fire.summary() for fire in first] == [fire.summary() for fire in second]


@settings(max_examples=5)
@given(st.floats(-0.05, 0.05), st.integers(-50, 70))
def test_a_fire_on_the_antimeridian_is_forecast_as_anywhere_else(offset, latitude):
    rows = scarline.read_detections(small_fire(latitude, 15 + offset))
    # Moved east with the sun, so that the satellite sees it at the same local time.
    moved = rows.assign(
        longitude=(rows["longitude"] + 345) % 360 - 180, time=rows["time"] - pd.Timedelta("11h")
    )
    here, there = (scarline.forecast(each).fires[0] for each in (rows, moved))
    assert there.expected_ha == pytest.approx(here.expected_ha, rel=0.05)
    assert_allclose(there.probability, here.probability, atol=0.06)
    assert there.heading.direction == here.heading.direction


def test_a_lone_pixel_is_a_fire_and_a_small_one():
    (pixel,), (front,) = (scarline.forecast(rows).fires for rows in (points(0, 0, NIGHT), disc(2000, NIGHT)))
    assert 0 < pixel.expected_ha < front.expected_ha / 10


def test_more_satellites_see_more_fire():
    one = disc(1500, NIGHT)
    others = [
        points(0, 0, NIGHT - pd.Timedelta(minutes=m), latitude=44, satellite=s)
        for s, m in [("N", 25), ("N21", 50)]
    ]
    alone, together = scarline.forecast(one), scarline.forecast([one, *others])
    assert together.satellites == ["NOAA-20", "NOAA-21", "S-NPP"]
    assert together.fires[0].expected_ha > alone.fires[0].expected_ha


def test_modis_alone_gives_a_forecast():
    outlook = scarline.forecast(points(np.arange(8) * 1000, 0, NIGHT, satellite="Aqua", frp=80))
    assert outlook.satellites == ["Aqua"]
    assert outlook.fires[0].probability.max() > 0.02


def test_neighbours_share_the_ground_between_them():
    outlook = scarline.forecast([disc(1500, NIGHT), disc(1500, NIGHT, longitude=0.085)])
    assert len(outlook.fires) == 2
    east, north = np.mgrid[-22_000:30_000:375, -22_000:22_000:375]
    lattice = points(east.ravel(), north.ravel(), NIGHT)
    whole = probability_at(outlook, lattice["latitude"], lattice["longitude"]).sum() * 14.0625
    assert sum(fire.expected_ha for fire in outlook.fires) == pytest.approx(whole, rel=0.03)


def test_a_200_km_fire_has_no_seams(monkeypatch):
    along = np.arange(-100_000, 100_000, 300)
    rows = [points(along, 4000 * np.sin(along / 9000) + side, NIGHT, frp=40) for side in (0, 375)]
    (tiled,) = scarline.forecast(rows).fires
    monkeypatch.setattr(mapping, "TILE_CELLS", 4096)
    (whole,) = scarline.forecast(rows).fires
    assert tiled.probability.shape[1] > 384 + 2 * mapping.HALO_CELLS
    assert_allclose(tiled.probability, whole.probability, atol=1e-5)


def test_a_box_picks_fires_and_may_cross_the_antimeridian():
    rows = [points(0, 0, NIGHT, longitude=east) for east in (170, 179.5, -179.5)]
    assert {round(fire.longitude, 1) for fire in scarline.forecast(rows, bbox=(179, 39, -179, 41)).fires} == {
        179.5,
        -179.5,
    }


def test_a_missed_overpass_is_reported_and_the_fire_still_forecast(shared_data):
    creek = shared_data / "detections/creek_2020"
    outlook = scarline.forecast(creek, as_of="2020-09-07T01:00Z")
    assert "by day on 2020-09-06" in next(n.message for n in outlook.notices if n.kind == "gap")
    assert outlook.fires[0].new_ground_ha > 2000
    assert kinds(scarline.forecast(creek, as_of="2020-10-06T15:00Z")) == {"expired"}


def test_a_missing_day_a_short_record_and_the_clock_are_reported():
    rows = small_fire(days=5)
    assert kinds(scarline.forecast(rows)) == {"expired", "short_record"}
    assert "missing_days" in kinds(scarline.forecast(rows[rows["acq_date"] != "2024-02-17"]))
    assert "expired" not in kinds(scarline.forecast(points(0, 0, pd.Timestamp.now("UTC"))))


def test_old_data_is_not_passed_off_as_no_fire():
    outlook = scarline.forecast(small_fire(), as_of="2024-03-01")
    assert not outlook.fires
    assert "old_data" in kinds(outlook)


def test_a_runaway_fire_is_mapped_until_its_chance_is_negligible(shared_data):
    fire = scarline.forecast(shared_data / "detections/creek_2020", as_of="2020-09-06T15:00Z").fires[0]
    inward = distance_transform_edt(fire.probability > 0)
    assert fire.probability.where((inward > 6) & (inward < 8)).max() < 0.01


def test_local_times_are_questioned():
    assert "odd_times" in kinds(scarline.forecast(disc(1000, "2024-08-30T13:30Z", longitude=-100)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": "03/04/2024"}, "cannot be read"),
        ({"as_of": "2023-01-01"}, "before the first detection"),
        ({"bbox": (0, 50, 10, 40)}, "not a box"),
        ({"model": __file__}, "not a scarline model"),
        ({"columns": {"lattitude": "y"}}, "not a column"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        scarline.forecast(small_fire(), **options)


def test_geostationary_rows_alone_are_not_no_fire():
    with pytest.raises(InputError, match="geostationary"):
        scarline.forecast(points(0, 0, NIGHT, satellite="GOES-19"))


@pytest.mark.parametrize("change", [{"format_version": 99}, {"channels": ["lightning"]}])
def test_a_model_from_a_later_release_is_refused(tmp_path, change):
    model = onnx.load(SHIPPED)
    model.metadata_props[0].value = json.dumps(load_model().card | change)
    onnx.save(model, tmp_path / "later.onnx")
    with pytest.raises(InputError, match="newer scarline"):
        load_model(tmp_path / "later.onnx")
