import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from layers.simulated import centres, dem_of, utm_grid, write_netcdf
from numpy.testing import assert_allclose

from scarline import InputError
from scarline.layers import area_grid, cover, read_weather

GREENWICH = area_grid((-0.2, 41.9, 0.2, 42.1), 4000)
HOURS = pd.date_range("2020-07-01", "2020-07-04", freq="h")
RAIN_MM = np.where(HOURS.day == 2, HOURS.hour % 5, 0.0)  # in the hour before each time
DAYS = "2020-07-01", "2020-07-03"


def era5(path, cell, times=HOURS, **variables):
    longitudes, latitudes = np.arange(-4, 5) * cell, 42 - np.arange(-4, 5) * cell
    variables = {name: (np.reshape(values, (-1, 1, 1)), units) for name, (values, units) in variables.items()}
    return write_netcdf(path, times, latitudes, longitudes, "valid_time", **variables)


def daily_rain(paths, **options):
    return read_weather(paths, **options).daily(GREENWICH, *DAYS).rainfall[:, 2, 2]


@pytest.mark.parametrize("every", [1, 3, 24])
def test_era5_land_accumulations_are_differenced(tmp_path, every):
    running = pd.Series(RAIN_MM / 1000).groupby((HOURS - pd.Timedelta("1h")).day).cumsum().to_numpy()
    path = era5(tmp_path / "land.nc", 0.1, HOURS[::every], tp=(running[::every], "m"))
    assert_allclose(daily_rain(path), [0, RAIN_MM.sum(), 0], atol=0.02)


@pytest.mark.parametrize("cell", [0.25, 0.1])
def test_hourly_amounts_are_not(tmp_path, cell):
    assert_allclose(
        daily_rain(era5(tmp_path / "a.nc", cell, tp=(RAIN_MM / 1000, "m"))), [0, RAIN_MM.sum(), 0], atol=0.02
    )


def test_hours_left_out_of_era5_still_count(tmp_path):
    assert_allclose(daily_rain(era5(tmp_path / "a.nc", 0.25, HOURS[::6], tp=(0.001, "m"))), 24, rtol=1e-4)


def test_one_era5_value_a_day_is_asked_about(tmp_path):
    path = era5(tmp_path / "a.nc", 0.25, HOURS[::24], tp=(0.001, "m"))
    with pytest.raises(InputError, match="--units rainfall=m/day"):
        daily_rain(path)
    assert_allclose(daily_rain(path, units={"rainfall": "m/day"}), 1, rtol=1e-4)


def test_monthly_means_of_rain_are_per_day(tmp_path):
    weather = read_weather(
        era5(tmp_path / "a.nc", 0.1, pd.date_range("2020-01", periods=12, freq="MS"), tp=(0.002, "m"))
    )
    assert_allclose(weather.long_term(GREENWICH).rainfall, 730.5, rtol=1e-4)
    with pytest.raises(InputError, match="monthly rainfall"):
        weather.daily(GREENWICH, *DAYS)


def test_files_may_divide_the_times(tmp_path):
    for number, part in enumerate((np.s_[30:], np.s_[:36])):
        era5(tmp_path / f"{number}.nc", 0.25, HOURS[part], tp=(RAIN_MM[part] / 1000, "m"))
    assert_allclose(daily_rain(tmp_path), [0, RAIN_MM.sum(), 0], atol=0.02)


@pytest.mark.parametrize("longitudes", [np.arange(360.0), np.arange(-180.0, 180)])
@pytest.mark.parametrize("latitudes", [np.arange(30.0, 50), np.arange(50.0, 30, -1)])
@pytest.mark.parametrize("area", [(-1, 41, 1, 42), (-120, 36, -119, 37), (179.5, 40, -179.5, 41)])
def test_longitude_convention_and_row_order_change_nothing(tmp_path, longitudes, latitudes, area):
    def celsius(longitude, latitude):
        return 10 * np.sin(np.radians(longitude)) + latitude / 2

    kelvin = celsius(longitudes, latitudes[:, None]) + 273.15
    weather, grid = (
        read_weather(write_netcdf(tmp_path / "a.nc", HOURS[:2], latitudes, longitudes, t2m=(kelvin, "K"))),
        area_grid(area, 10_000),
    )
    assert_allclose(weather.at(grid, HOURS[0]).temperature, celsius(*centres(grid, 4326)), atol=0.002)


def test_partial_cover_stays_missing_and_none_is_an_error(tmp_path):
    weather = read_weather(era5(tmp_path / "a.nc", 0.1, t2m=(290, "K")))
    assert cover(weather.long_term(area_grid((0.25, 41.9, 0.65, 42.1), 500)).temperature) == pytest.approx(
        0.5, abs=0.03
    )
    with pytest.raises(InputError, match=r"does not overlap.*longitude -0\.450 to 0\.450.*longitude 9\.9"):
        weather.long_term(area_grid((10, 41.9, 10.5, 42.1), 500))


LAURA = area_grid((144.3, -15.7, 144.6, -15.4), 5000)


def awra(path, times, **variables):
    return write_netcdf(path, times, -15 - np.arange(20) * 0.05, 144 + np.arange(20) * 0.05, **variables)


@pytest.mark.parametrize(("stored", "units"), [(0.3, "fraction_of_fullness"), (0.3, "%"), (30, "%")])
def test_an_awra_shaped_file(tmp_path, stored, units):
    runoff = np.tile(np.float32([1, 2, 3])[:, None, None], (1, 20, 20))
    runoff[:, :, 11:] = -999
    days = pd.date_range("2015-09-20", periods=3)
    daily = read_weather(awra(tmp_path / "a.nc", days, qtot=(runoff, "mm"), sm_pct=(stored, units))).daily(
        LAURA, days[0], days[-1]
    )
    assert_allclose(daily.runoff[:, 3, 1], [1, 2, 3], rtol=1e-5)
    assert daily.runoff[:, 3, -1].isnull().all()
    assert_allclose(daily.soil_moisture, 0.3, rtol=1e-5)


def test_awra_monthly_rain_is_a_total_and_its_deciles_are_refused(tmp_path):
    months = pd.date_range("2015-01", periods=12, freq="ME")
    assert_allclose(
        read_weather(awra(tmp_path / "a.nc", months, rain_day=(50, "mm"))).long_term(LAURA).rainfall,
        600,
        rtol=0.002,
    )
    with pytest.raises(InputError, match="decile ranks"):
        read_weather(awra(tmp_path / "b.nc", months, rain_day=(0.5, "relative"))).long_term(LAURA)


def test_a_file_in_a_projection(tmp_path):
    layer = dem_of(centres(utm_grid())[0] / 1000 - 390).rename("tas").assign_attrs(units="degC")
    layer.to_netcdf(tmp_path / "a.nc")
    part = utm_grid()[5:20, 10:30]
    assert_allclose(
        read_weather(tmp_path / "a.nc").long_term(part).temperature, layer[5:20, 10:30], rtol=1e-5
    )


@pytest.fixture(scope="module")
def real(shared_data):
    return shared_data / "layer_formats" / "era5_cds"


def test_every_real_variable_has_the_files_own_value_at_a_cell(real, tmp_path):
    names = {"t2m": "temperature", "d2m": "dew_point", "u10": "wind_east", "v10": "wind_north"}
    paths = sorted(real.glob("*.nc"))
    assert len(paths) == 7
    for path in paths:
        zipped = zipfile.is_zipfile(path) and zipfile.ZipFile(path).extract("data_0.nc", tmp_path)
        with xr.open_dataset(zipped or path, engine="netcdf4") as file:
            cell = file.isel(
                latitude=file.sizes["latitude"] // 2, longitude=file.sizes["longitude"] // 2
            ).load()
        x, y = float(cell.longitude), float(cell.latitude)
        means = read_weather(path).long_term(area_grid((x - 1e-4, y - 1e-4, x + 1e-4, y + 1e-4), 20))
        for name in set(cell) - {"tp", "sshf", "ssrd", "strd"}:
            stored = cell[name].mean("expver") if "expver" in cell.dims else cell[name]
            if "time" in cell.dims:
                by_month = stored.groupby("time.month").mean()
                stored = by_month.weighted(
                    by_month.copy(data=pd.date_range("2021", periods=12, freq="MS").days_in_month)
                )
            expected = float(stored.mean()) - 273.15 * (name in ("t2m", "d2m"))
            assert_allclose(
                means[names.get(name, name)], expected, rtol=0.005, atol=0.02, err_msg=f"{path.name} {name}"
            )


def test_real_accumulations(real):
    with xr.open_dataset(real / "new_era5land_data_1.nc") as file:
        yesterday = file.isel(valid_time=0).sel(latitude=13.8, longitude=-89.5, method="nearest").load()
    grid = area_grid((-89.5001, 13.7999, -89.4999, 13.8001), 20)
    day = read_weather(real / "new_era5land_data_1.nc").daily(
        grid, "2025-10-15", "2025-10-15", ["rainfall", "ssrd"]
    )
    assert_allclose(day.rainfall, float(yesterday.tp) * 1000, rtol=0.005)
    assert_allclose(day.ssrd, float(yesterday.ssrd), rtol=0.005)
    pair = read_weather(real.glob("new_era5_data_stream*")).at(
        area_grid((110.4999, -7.5001, 110.5001, -7.4999), 20), "2026-01-05T06:00"
    )
    with xr.open_dataset(next(real.glob("*accum.nc"))) as file:
        assert_allclose(
            pair.sshf,
            float(file.sshf.sel(valid_time="2026-01-05T06:00", latitude=-7.5, longitude=110.5)),
            rtol=0.005,
        )
    assert "temperature" in pair
