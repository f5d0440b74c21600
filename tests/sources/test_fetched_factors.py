"""`scarline factors` from an area and years."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from layers.simulated import degree_grid, write_tif
from sources import holdings
from sources.holdings import AREA
from sources.servers import Answer

import scarline
from scarline.layers.grid import LONLAT, project

pytestmark = pytest.mark.usefixtures("waits")
BOX = ",".join(map(str, AREA))


def test_all_twelve_are_true_to_their_sources(services):
    factors = scarline.derive_factors(area=AREA, years=2021)
    assert len(factors.layers) == 12 and all(layer.cover > 0.99 for layer in factors.layers.values())
    altitude = factors["altitude"]
    longitude, latitude = project(np.meshgrid(altitude.x, altitude.y), factors.grid.crs, LONLAT)
    np.testing.assert_allclose(altitude, holdings.height(longitude, latitude), atol=0.5)
    for name, value in {"temperature": 15, "wind_speed": 5, "rainfall": 876, "ndvi": 0.6}.items():
        np.testing.assert_allclose(factors[name], value, rtol=0.002)  # so no cloud, scar or Aqua is in
    assert factors.wind_from == pytest.approx(270, abs=0.1)
    np.testing.assert_allclose(factors["dist_roads"], abs(longitude - 1.51) * 83_500, atol=15)
    assert factors["dist_settlements"].min() < 30
    assert factors["land_cover"].classes == {10: "Tree cover", 40: "Cropland"}
    assert (factors["land_cover"].values[longitude < 1.499] == 10).all()
    assert "Open-Meteo" in factors._repr_html_()


def test_the_command_writes_credits_and_periods(services, scarline_command):
    assert "12 of 12" in scarline_command(f"factors --area {BOX} --years 2020-2021 --cell-size 100 --out out")
    summary, page = json.loads(Path("out/summary.json").read_text()), Path("out/index.html").read_text()
    for source in ("Copernicus WorldDEM", "WorldCover", "MOD13Q1", "OpenStreetMap", "Open-Meteo.com"):
        assert source in page and source in str(summary["credits"])
    assert "cache" not in page and any("lacks" in notice for notice in summary["notices"])
    with rasterio.open("out/land_cover.tif") as raster:
        assert raster.tags()["period"] == "2021-01-01 to 2021-12-31" and "ESA" in raster.tags()["credits"]


def test_early_years_take_the_land_cover_of_their_time_and_say_what_does_not_exist(services):
    factors = scarline.derive_factors(area=AREA, years=(2014, 2015), cell_size=200)
    assert factors["land_cover"].legend == "cci" and factors["land_cover"].period.startswith("2015")
    assert "ndvi" not in factors.layers and any("no MOD13Q1" in notice for notice in factors.notices)


def test_given_files_are_used_and_alone_touch_no_network(services, tmp_path):
    dem = write_tif(
        tmp_path / "dem.tif", np.full((40, 40), 7, np.float32), degree_grid(1.48, 41.52, 40, 40, 0.001)
    )
    scarline.derive_factors(dem, start="2021", end="2021")
    assert not services.requests
    factors = scarline.derive_factors(dem, years="2021", wind_from=0)
    assert len(factors.layers) == 12 and factors["altitude"].max() == pytest.approx(7)
    assert not services.asked("cop-dem")


def test_an_outage_stops_the_run_and_the_next_run_resumes(services, scarline_command):
    line = f"factors --area {BOX} --start 2021-06-01 --end 2021-07-31 --cell-size 200 --out out"
    services.fail("interpreter", Answer({"elements": [], "remark": "runtime error: out of memory"}))
    assert "--settlements" in scarline_command(line, 1) and not Path("out").exists()
    services.faults.clear()
    services.requests.clear()
    assert "12 of 12" in scarline_command(f"{line} --daily")
    assert not services.asked("/files/")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give a --dem, or"),
        ("--years 2020", "Give the --area"),
        (f"--area {BOX} --years 2021-2016", "Exchange them"),
        (f"--area {BOX} --years recent", "2016-2020"),
        (f"--area {BOX} --years 2020 --end 2020", "either --years"),
        (f"--area {BOX} --years 2020 --units altitude=ft", "that layer is fetched"),
        ("--area 0,35,10,45 --years 2020", "larger --cell-size"),
    ],
)
def test_bad_requests_are_refused_before_any_download(services, scarline_command, options, message):
    assert message in scarline_command(f"factors {options} --out out", 1)
    assert not services.requests
