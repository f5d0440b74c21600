"""MCD64A1, on simulated files."""

import geopandas
import numpy as np
import pytest
from burns.landscape import modis_hdf
from layers.simulated import read_tif, utm_grid, write_tif
from numpy.testing import assert_array_equal

from scarline import InputError, map_burns

AUGUST = np.array([[220, 222, 0, 0, -1, -2, 0, 240]], np.int16)
JANUARY = np.array([[5, -1, 0, 0, 0, -2, 0, 0]], np.int16)


@pytest.fixture
def months(tmp_path):
    for name, values in (
        ("Burn_Date_doy2020214", AUGUST),
        ("Burn_Date_doy2021001", JANUARY),
        ("Burn_Date_Uncertainty_doy2021001", JANUARY * 0 + 3),
    ):
        write_tif(tmp_path / "in" / f"MCD64A1.061_{name}_aid0001.tif", values, utm_grid(1, 8, 500))
    return tmp_path / "in"


def test_unmapped_and_water_are_unknown_and_each_year_has_its_scars(months, tmp_path):
    summary = map_burns(burn_dates=months).save(tmp_path / "out")
    assert_array_equal(read_tif(tmp_path / "out" / "burned.tif"), [[1, 1, 0, 0, np.nan, np.nan, 0, 1]])
    assert read_tif(tmp_path / "out" / "burn_date.tif")[0, :3].tolist() == [20210105, 20200809, 0]
    scars = geopandas.read_file(tmp_path / "out" / "scars.gpkg")
    assert sorted(scars["date"]) == ["2020-08-08", "2020-08-27", "2021-01-05"]
    assert summary["burned_ha"] == pytest.approx(75, rel=0.002)
    assert "4 months of the period have no file" in summary["notices"][-1]


def test_a_period_selects_days(months):
    result = map_burns(burn_dates=months, start="2020-08-09", end="2020-08-20")
    assert np.flatnonzero(result["burned"] == 1).tolist() == [1]
    assert map_burns(burn_dates=months, start="2020-08-30", end="2020-08-31").scars.empty
    with pytest.raises(InputError, match="runs from 2020-08 to 2021-01"):
        map_burns(burn_dates=months, start="2022")


def test_hdf4_tiles(tmp_path):
    pytest.importorskip("pyhdf")
    days = AUGUST.repeat(8, axis=0)
    fields = {
        "Burn Date": days,
        "Burn Date Uncertainty": days * 0 + 1,
        "QA": days * 0 + 3,
        "First Day": days * 0 + 214,
    }
    result = map_burns(burn_dates=modis_hdf(tmp_path / "MCD64A1.A2020214.h22v05.061.2021309.hdf", fields, -1))
    assert_array_equal(result["burned"][3], [1, 1, 0, 0, np.nan, np.nan, 0, 1])


def test_the_year_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="no date in its name"):
        map_burns(burn_dates=write_tif(tmp_path / "burns.tif", AUGUST))
