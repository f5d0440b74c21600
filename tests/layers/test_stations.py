import geopandas
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layers.simulated import NORTH, WEST, angle_between, cell_at, centres, read_tif, utm_grid, write_csv
from numpy.testing import assert_allclose

from scarline import InputError
from scarline.layers import area_grid, raster_grid, read_weather, wind_components
from scarline.layers.weather.inverse_distance import inverse_distance

GRID = area_grid((1.7, 41.9, 1.9, 42.1), 500)
HERE = {"lon": 1.8, "lat": 42.0}
NEW_YORK = area_grid((-74.2, 40.6, -73.7, 40.8), 250)


@pytest.fixture
def weather_of(tmp_path):
    def read(units={}, notices=None, **columns):  # noqa: B006
        path = write_csv(tmp_path / "stations.csv", **columns)
        return read_weather(path, units=units, notify=([] if notices is None else notices).append)

    return read


@given(st.integers(0, 10_000), st.integers(1, 60))
def test_inverse_distance_follows_its_formula(seed, count):
    random, grid = np.random.default_rng(seed), utm_grid(110, 100)
    x, y, values = (
        WEST + random.uniform(-2e3, 5e3, count),
        NORTH - random.uniform(-2e3, 5e3, count),
        random.normal(size=count),
    )
    east, north = centres(grid)
    squares = (east[..., None] - x) ** 2 + (north[..., None] - y) ** 2
    nearest = squares.argsort()[..., :12]
    expected = np.average(values[nearest], axis=-1, weights=1 / np.take_along_axis(squares, nearest, -1))
    assert (np.abs(inverse_distance(x, y, values, grid) - expected) > 1e-4).sum() <= 1  # a tie for twelfth


@pytest.mark.parametrize(("bearing", "east", "north"), [(0, 0, -5), (90, -5, 0), (180, 0, 5), (270, 5, 0)])
def test_wind_blows_away_from_its_bearing(bearing, east, north):
    assert_allclose(wind_components(5, bearing), [east, north], atol=1e-9)


@pytest.mark.parametrize("speed", [{"wind_speed_ms": 4}, {}])
def test_350_and_10_degrees_average_to_north(weather_of, speed):
    in_space = weather_of(lon=[1.75, 1.85], lat=42, wind_direction=[350, 10], **speed)
    in_time = weather_of(**HERE, date=["2020-01-01", "2020-01-02"], wind_direction=[350, 10], **speed)
    assert angle_between(in_space.prevailing_wind(GRID), 0) < 0.5
    assert angle_between(in_time.prevailing_wind(GRID), 0) < 0.01
    if speed:
        assert angle_between(in_space.long_term(GRID).wind_from, 0).max() <= 10.01


def test_opposite_winds_keep_their_speed_and_have_no_prevailing_direction(weather_of):
    weather = weather_of(**HERE, date=["2020-01-01", "2020-01-02"], wind_dir=["E", "W"], wind_speed_kt=10)
    assert_allclose(weather.long_term(GRID).wind_speed, 5.144, atol=1e-3)
    assert weather.prevailing_wind(GRID) is None


@pytest.mark.parametrize(
    ("column", "written", "variable", "expected"),
    [
        ("Mean Temp (°F)", 68, "temperature", 20),
        ("temperature_2m_c", 20, "temperature", 20),
        ("TempK", 293.15, "temperature", 20),
        ("tmpf", 68, "temperature", 20),
        ("temperature", 20, "temperature", 20),
        ("wind_speed_10m_kmh", 36, "wind_speed", 10),
        ("wind_speed_10m (km/h)", 36, "wind_speed", 10),
        ("Wind speed [m s-1]", 10, "wind_speed", 10),
        ("wind_speed_m_s", 10, "wind_speed", 10),
        ("avg_wind_speed_kts", 10, "wind_speed", 5.1444),
        ("precip_in", 2, "rainfall", 50.8),
        ("Annual rainfall in mm", 600, "rainfall", 600),
        ("rain_mm_day", 2, "rainfall", 730.5),
    ],
)
def test_units_are_read_from_column_names(weather_of, column, written, variable, expected):
    assert_allclose(weather_of(**HERE, **{column: [written]}).long_term(GRID)[variable], expected, rtol=1e-4)


def test_a_unit_that_cannot_be_known_is_asked_for(weather_of):
    with pytest.raises(InputError, match="--units wind_speed=UNIT"):
        weather_of(**HERE, wind_speed=[10]).long_term(GRID)
    with pytest.raises(InputError, match=r"--units temperature=UNIT.*--units rainfall=UNIT"):
        weather_of(lon=[-74], lat=40.7, temperature=30, rainfall=3).long_term(NEW_YORK)
    with pytest.raises(InputError, match="--units temperature=UNIT"):
        weather_of(**HERE, temperature=[75]).long_term(GRID)
    with pytest.raises(InputError, match="impossible"):
        weather_of(**HERE, temperature_c=[293]).long_term(GRID)
    assert_allclose(
        weather_of({"wind_speed": "mph"}, **HERE, wind_speed=[10]).long_term(GRID).wind_speed,
        4.4704,
        rtol=1e-5,
    )


def test_a_station_that_misses_the_summer_is_not_made_colder_or_wetter(weather_of):
    days = pd.date_range("2019-01-01", "2020-12-31")
    season = -np.cos(2 * np.pi * days.day_of_year.to_numpy() / 365.5)
    open_then = ~days.month.isin([6, 7, 8])
    means = weather_of(
        date=np.concatenate([days, days[open_then]]),
        lon=np.repeat([1.72, 1.88], [len(days), open_then.sum()]),
        lat=42,
        temp_c=np.concatenate([10 + 10 * season, (14 + 10 * season)[open_then]]),
        rain_mm=np.concatenate([1 - season, (2 - 2 * season)[open_then]]),
    ).long_term(GRID)
    assert means.rainfall.units == "mm/year"
    assert_allclose(means.temperature[cell_at(GRID, 1.88, 42)], 14, atol=0.05)
    assert_allclose(means.rainfall[cell_at(GRID, 1.88, 42)], 730, rtol=0.01)


def test_a_season_recorded_twice_counts_once(weather_of):
    days = pd.date_range("2019-01-01", "2020-03-31")
    means = weather_of(**HERE, date=days, temp_c=np.where(days.month <= 3, 0, 20)).long_term(GRID)
    assert_allclose(means.temperature, 20 * 275 / 365.25, atol=0.01)


@pytest.mark.parametrize(
    "dates",
    [
        {"date": pd.date_range("2021-01-01", periods=12, freq="ME")},
        {"date": [f"2021-{month:02}" for month in range(1, 13)]},
        {"year": 2021, "month": range(1, 13)},
        {"year": [2021]},
        {"year": [2021, 2022]},
    ],
)
def test_monthly_and_yearly_totals_add_up_to_the_year(weather_of, dates):
    each = 600 if list(dates) == ["year"] else 50
    assert_allclose(weather_of(**HERE, **dates, rain_mm=each).long_term(GRID).rainfall, 600, rtol=0.002)


def test_a_missing_report_leaves_the_other_stations_and_a_missing_day_stays_unknown(weather_of):
    dates = ["2020-01-01", "2020-01-01", "2020-01-02", "2020-01-02", "2020-01-04", "2020-01-04"]
    weather = weather_of(date=dates, lon=[1.75, 1.85] * 3, lat=42, rain_mm=[4, 4, -9999, 6, "T", 0])
    rain = weather.daily(GRID, "2020-01-01", "2020-01-04").rainfall
    assert_allclose(rain[:, 3, 3], [4, 6, np.nan, 0], atol=1e-5)
    with pytest.raises(InputError, match=r"2020-02-01.*Its times \(UTC\) are 2020-01-01 00:00 to 2020-01-04"):
        weather.daily(GRID, "2020-02-02", "2020-02-03")


def test_days_are_local_solar_days(weather_of):
    hours = pd.date_range("2015-09-19", "2015-09-23", freq="h")
    weather = weather_of(time_utc=hours, lon=145, lat=-15.5, rain_mm=8 * (hours == "2015-09-20 16:00"))
    rain = weather.daily(area_grid((144.9, -15.6, 145.1, -15.4), 5000), "2015-09-20", "2015-09-21").rainfall
    assert_allclose(rain[:, 0, 0], [0, 8], atol=1e-4)


def test_dates_written_as_local_midnight_keep_their_day(weather_of):
    weather = weather_of(
        date=["2015-09-20T00:00+10:00", "2015-09-21T00:00+10:00"], lon=145, lat=-15.5, rain_mm=[0, 8]
    )
    rain = weather.daily(area_grid((144.9, -15.6, 145.1, -15.4), 5000), "2015-09-20", "2015-09-21").rainfall
    assert_allclose(rain[:, 0, 0], [0, 8], atol=1e-4)


def test_weather_at_a_time_and_between_two(weather_of):
    hours = pd.date_range("2020-01-01", periods=4, freq="h")
    weather = weather_of(**HERE, time_utc=hours, temp_c=[10, 14, 14, 14], rain_mm=[9, 2, 3, 9])
    now = weather.at(GRID, "2020-01-01T00:15Z")
    assert_allclose([now.temperature[0, 0], now.rainfall[0, 0]], [11, 2], rtol=1e-5)
    assert_allclose(weather.between(GRID, "2020-01-01T00:00Z", "2020-01-01T02:00Z").rainfall, 5, rtol=1e-5)


def test_an_airports_running_rain_is_counted_once(weather_of):
    times = pd.date_range("2019-11-01 00:51", periods=6, freq="h").union(
        pd.to_datetime(["2019-11-01 02:30", "2019-11-01 02:55"])
    )
    weather = weather_of(valid=times, lon=-74, lat=40.7, p01i=[0, 0, 0.1, 0.3, 0.1, 0.2, 0, 0])
    assert_allclose(weather.long_term(NEW_YORK).rainfall, 0.5 * 25.4, rtol=1e-5)


def test_a_table_saved_by_a_spreadsheet_in_projected_coordinates(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(
        "Normals\n\nName;X;Y;Tmax (°C);Tmin "
        "(°C)\nA;400600;4649400;20,5;10,5\n;;;;\nAverage;400100;4649900;9;1\n",
        encoding="utf-8-sig",
    )
    assert_allclose(read_weather(path, table_crs=utm_grid().crs).long_term(GRID).temperature, 15.5, rtol=1e-6)
    with pytest.raises(InputError, match="--table-crs"):
        read_weather(path)


def test_stations_far_away_are_an_error(weather_of):
    with pytest.raises(
        InputError, match=r"no station with temperature within 150 km.*longitude 42\.000.*longitude 1\.6"
    ):
        weather_of(lon=[42], lat=1.8, temp_c=10).long_term(GRID)


@pytest.fixture(scope="module")
def tables(shared_data):
    return shared_data / "layer_formats" / "weather_stations"


def test_real_hourly_stations(tables):
    paths, notices = [tables / "nyc_asos_2013_hourly.csv.gz", tables / "nyc_asos_stations.csv"], []
    with pytest.raises(InputError, match="does not state the unit of temp, precip, wind_speed"):
        read_weather(paths).long_term(NEW_YORK, variables=["temperature", "rainfall", "wind_speed"])
    units = {"temperature": "F", "dew_point": "F", "wind_speed": "mph", "rainfall": "in"}
    weather = read_weather(paths, units=units, notify=notices.append)
    newark, here = pd.read_csv(paths[0]).query("origin == 'EWR'"), cell_at(NEW_YORK, -74.168667, 40.6925)
    means = weather.long_term(NEW_YORK)
    assert means.temperature[here] == pytest.approx((newark.temp.mean() - 32) / 1.8, abs=0.1)
    assert means.wind_speed[here] == pytest.approx(
        newark.wind_speed[newark.wind_speed < 99].mean() * 0.44704, abs=0.02
    )
    assert means.rainfall[here] == pytest.approx(newark.precip.sum() * 25.4, rel=0.02)
    assert 270 < weather.prevailing_wind(NEW_YORK) < 310
    assert len(notices) == 1
    assert "1048" in notices[0]


def test_real_airport_reports(tables):
    path = tables / "iem_asos_jfk_2019-11.csv.gz"
    with pytest.raises(InputError, match="does not say where its stations are"):
        read_weather(path)
    means = read_weather([path, tables / "nyc_asos_stations.csv"]).long_term(NEW_YORK)
    routine = pd.read_csv(path, na_values=["M", "T"]).query("valid.str.endswith(':51')")
    assert_allclose(means.rainfall, routine.p01i.sum() * 25.4, rtol=0.02)
    assert_allclose(means.temperature, (routine.tmpf.mean() - 32) / 1.8, atol=0.1)
    assert_allclose(means.wind_speed, routine.sknt.mean() * 0.5144, atol=0.05)


def test_real_normals(tables):
    grid = area_grid((-120.3, 37.8, -120.1, 37.9), 100)
    means = read_weather(tables / "sierra_february_normals.csv", notify=print).long_term(grid)
    groveland = cell_at(grid, -120.2258, 37.8444)
    assert_allclose([means.temperature[groveland], means.rainfall[groveland]], [6.1, 176.02], rtol=0.005)


def test_real_wind_speed_matches_an_independent_interpolation(shared_data):
    folder = shared_data / "susceptibility" / "catalonia_1km"
    expected = folder / "derived" / "wind_speed.tif"
    means = read_weather(folder / "stations_april_2022.csv", notify=print).long_term(raster_grid(expected))
    assert np.nanquantile(np.abs(means.wind_speed - read_tif(expected)), 0.999) < 0.01


def test_real_weather_at_a_point_that_follows_a_fire(shared_data):
    folder = shared_data / "spread_cases" / "us2025_perimeters" / "garnet"
    weather, grid = (
        read_weather(folder / "weather_hourly.csv.gz"),
        raster_grid(folder / "dem.tif", cell_size=1000),
    )
    now = weather.at(grid, "2025-08-25T01:00Z")
    assert_allclose([now.wind_speed[0, 0], now.wind_from[0, 0]], [19.5 / 3.6, 124], rtol=1e-4)
    assert np.ptp(weather.long_term(grid).temperature.values) < 1e-3


def test_ground_far_from_every_station_has_no_weather(weather_of):
    grid = area_grid((1.7, 41.9, 1.9, 44), 1000)
    temperature = weather_of(**HERE, temp_c=[10]).long_term(grid).temperature
    assert_allclose(
        [temperature[cell_at(grid, 1.8, north)] for north in (43.3, 43.4)], [10, np.nan], rtol=1e-6
    )


def test_six_hourly_rain_in_an_hourly_table(weather_of):
    hours = pd.date_range("2020-01-01 01:00", periods=72, freq="h")
    weather = weather_of(**HERE, time_utc=hours, rain_mm=np.where(hours.hour % 6, np.nan, 3))
    assert_allclose(weather.long_term(GRID).rainfall, 36, rtol=1e-5)


def test_rain_that_could_be_read_two_ways_is_asked_about(weather_of):
    with pytest.raises(InputError, match="10 or more days apart"):
        weather_of(**HERE, date=pd.date_range("2020", periods=36, freq="10D"), rain_mm=20).long_term(GRID)
    with pytest.raises(InputError, match="several values of rainfall for one station and time"):
        weather_of(**HERE, year=2020, doy=[1, 2, 3], rain_mm=[0, 4, 1]).long_term(GRID)
    days = pd.date_range("2020", periods=60)
    with pytest.raises(InputError, match="blanks may be dry"):
        weather_of(**HERE, date=days, rain_mm=np.where(days.day % 4, np.nan, days.day)).long_term(GRID)
    with pytest.raises(InputError, match="does not state the unit"):
        weather_of(**HERE, **{"Rain (0.1 mm)": [120]}).long_term(GRID)


def test_stations_in_a_gis_file(tmp_path):
    points = geopandas.points_from_xy([1.72, 1.88], [42, 42], crs=4326).to_crs(25831)
    geopandas.GeoDataFrame({"temp_c": [10, 20]}, geometry=points).to_file(tmp_path / "a.gpkg")
    assert_allclose(
        read_weather(tmp_path / "a.gpkg").long_term(GRID).temperature[cell_at(GRID, 1.88, 42)], 20, atol=0.02
    )
