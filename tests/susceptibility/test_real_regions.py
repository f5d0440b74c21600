"""Real regions, where they are at hand."""

import pytest

from scarline import map_susceptibility


@pytest.fixture
def data(shared_data):
    return shared_data / "susceptibility"


def test_the_default_beats_the_papers_forest_in_catalonia(data):
    folder = data / "catalonia_1km"
    result = map_susceptibility(
        folder / "times_burnt_1986_2018.tif", folder / "factors", exclude="land_cover"
    )
    auc = result.scores().set_index(["split", "model"])["auc"]
    assert auc["spatial", "ensemble"] >= auc["spatial", "forest"] + 0.04
    assert auc["random", "coordinates"] > 0.9 > 0.8 > auc["spatial", "coordinates"]


def test_castilla_la_mancha_has_little_skill(data):
    folder = data / "castilla_la_mancha"
    assert map_susceptibility(folder / "fire_cells.tif", folder / "factors").verdict["skill"] == "little"


def test_solsones_is_one_scar(data):
    folder = data / "solsones_100m"
    result = map_susceptibility(folder / "times_burnt_1986_2024.tif", folder / "factors", model="logistic")
    assert result.verdict["skill"] == "unjudged"
    assert "One scar is 92%" in result.verdict["findings"][0]


@pytest.mark.parametrize(
    ("name", "leaks"),
    [("points_catalonia", {"times_burnt", "last_burn_year"}), ("points_golestan", {"modis_fire_mask"})],
)
def test_leaking_columns_are_left_out(data, name, leaks):
    result = map_susceptibility(data / name / "points.csv", model="logistic")
    assert {name for name, why in result.summary()["left_out"].items() if "answer away" in why} == leaks
    assert result.scores()["auc"].max() < 0.95
