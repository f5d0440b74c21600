"""`scarline burns` from an area and dates."""

import json
from datetime import date
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from command import run
from sources import holdings
from sources.holdings import AREA, FIRE_HA, landsat, overcast
from sources.servers import Answer

import scarline

pytestmark = pytest.mark.usefixtures("waits")
BOX = ",".join(map(str, AREA))
DATES = {"pre_dates": "2022-06-01/2022-07-14", "post_dates": (date(2022, 7, 16), "2022-08-31")}


def used(burns, side):
    return [scene["date"] for scene in burns.facts["inputs"][side] if scene["used"]]


def test_the_command_maps_the_fire_and_credits_the_scenes(services, tmp_path):
    out = tmp_path / "out"
    done = run(
        "burns", "--area", BOX, "--pre-dates", "2022-06", "--post-dates", "2022-07-16/2022-08", "--out", out
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads((out / "summary.json").read_text())
    assert summary["burned_ha"] == pytest.approx(FIRE_HA, rel=0.03)
    credit = "Contains modified Copernicus Sentinel data 2022"
    assert summary["credits"][0]["text"] == credit and credit in (out / "index.html").read_text()
    with rasterio.open(out / "burned.tif") as raster:
        assert raster.tags()["credits"] == credit
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"sensor": "landsat"}, 0.03),
        ({"sensor": "Sentinel-2"}, 0.03),
        ({"catalog": "earth-search"}, 0.03),
        ({"sensor": "modis"}, 0.2),
    ],
)
def test_every_sensor_gives_true_reflectance(services, options, tolerance):
    """The Sentinel-2 scenes lie on both sides of the change of offset, and both date from after it."""
    burns = scarline.map_burns(area=AREA, **DATES, **options)
    assert burns.burned_ha == pytest.approx(FIRE_HA, rel=tolerance)
    assert float(burns["nbr_pre"].median()) == pytest.approx(0.5, abs=0.01)
    assert float(burns["dnbr"].median()) == pytest.approx(0, abs=0.02)


def test_modis_dates_keep_their_windows_clear_of_the_fire(services):
    burns = scarline.map_burns(area=AREA, **DATES, sensor="modis")
    assert max(used(burns, "pre")) == "2022-07-03" and min(used(burns, "post")) == "2022-07-27"


def test_cloud_is_judged_over_the_area_and_the_nearest_clear_scenes_are_taken(services):
    def far_away(longitude, latitude):
        return latitude > 41.545

    services.items = [
        *map(landsat, ["2022-06-02", "2022-06-10", "2022-06-18", "2022-07-28"]),
        landsat("2022-06-26", far_away, stated_cloud=50),
        landsat("2022-07-04", overcast, stated_cloud=2),
        landsat("2022-07-12", mission="LE07"),
    ]
    burns = scarline.map_burns(area=AREA, **DATES)
    assert used(burns, "pre") == ["2022-06-10", "2022-06-18", "2022-06-26"]
    assert not services.asked("20220602|20220704.*nir08|LE07")


def test_an_area_on_two_paths_is_joined_and_unseen_ground_is_reported(services):
    west, east = ({"east_cells": -230, "path": "199"}, {"east_cells": 230})
    days = ["2022-06-18", "2022-06-26", "2022-07-04"]
    services.items = [*(landsat(day, **west) for day in [*days, "2022-07-20"]), landsat("2022-06-03", **east)]
    half = scarline.map_burns(area=AREA, **DATES, sensor="landsat")
    assert "No clear scene after the fire shows 4" in half.notices[0]
    services.items.append(landsat("2022-07-29", **east))
    whole = scarline.map_burns(area=AREA, **DATES | {"post_dates": "2022-07-16/2022-08-30"}, sensor="landsat")
    assert whole.burned_ha == pytest.approx(FIRE_HA, rel=0.03) and whole.facts["unknown_ha"] == 0


def test_a_real_fire_is_mapped_as_from_its_files(services, shared_data):
    """Real Landsat bands of the Chrome 2 fire, stored as Level-2 is, with a simulated quality band."""
    folder, services.items = shared_data / "burns" / "burn_chrome2_landsat8", []
    files = {
        f"{side}_{role}": folder / f"{side}_{band}.tif"
        for side in ("pre", "post")
        for role, band in (("nir", "B5"), ("swir", "B7"))
    }

    def asset(path, store):
        with rasterio.open(path) as raster:
            counts = raster.read(1)
            place = raster.crs.to_string(), raster.transform, raster.shape
        return holdings.Raster(*place, "uint16", lambda *_: np.where(counts, store(counts), 0))

    for side, day in (("pre", "2018-05-01"), ("post", "2018-07-01")):
        assets = {
            name: asset(files[f"{side}_{role}"], lambda counts: np.round((counts * 2e-5 + 0.1) / 2.75e-5))
            for name, role in (("nir08", "nir"), ("swir22", "swir"))
        }
        assets["qa_pixel"] = asset(files[f"{side}_nir"], lambda _: 21824)
        name = f"LC08_L2SP_045032_{day.replace('-', '')}_02_T1"
        services.items.append(holdings.item("landsat-c2-l2", name, assets, day))
    options = {"area": (-122.62, 39.6, -122.5, 39.75), "reference": folder / "perimeter.gpkg"}
    fetched = scarline.map_burns(pre_dates="2018-05", post_dates="2018-07", **options)
    given = scarline.map_burns(**files, scale=2e-5, offset=-0.1, **options)
    np.testing.assert_allclose(fetched["dnbr"], given["dnbr"], atol=0.005)
    assert fetched.burned_ha == pytest.approx(given.burned_ha, rel=0.01)
    assert fetched.facts["reference"]["iou"] > 0.8


def test_a_reprocessed_scene_counts_once(services):
    services.items.append(holdings.sentinel("2022-06-20", "05.00", processed="20240101"))
    (before,) = scarline.map_burns(area=AREA, **DATES).facts["inputs"]["pre"]
    assert before["offset"] == -0.1


def test_an_area_may_be_polygons_and_a_second_run_is_offline(services, tmp_path):
    geopandas.GeoSeries([shapely.Point(1.5, 41.5).buffer(0.03)], crs=4326).to_file(tmp_path / "area.gpkg")
    first = scarline.map_burns(area=tmp_path / "area.gpkg", **DATES)
    services.fail("", Answer("", 503))
    second = scarline.map_burns(area=tmp_path / "area.gpkg", **DATES)
    np.testing.assert_array_equal(first["burned"], second["burned"])
    assert "ha burned" in second._repr_html_() and "Copernicus" in second._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"--area {BOX} --pre-dates 2022-06", "give all of"),
        ("--pre-dates 2022-06 --post-dates 2022-08", "give all of"),
        (f"--area {BOX} --pre-dates 2022-08 --post-dates 2022-06", "must end before"),
        (f"--area {BOX} --pre-dates 01/06/2022 --post-dates 2022-08", "Write it like"),
        (f"--area {BOX} --pre-dates 2022-06 --post-dates 2122-08", "in the future"),
        (f"--area {BOX} --pre-dates 2022-06 --post-dates 2022-08 --sensor spot", "Choose sentinel-2"),
        ("--area 0,35,10,45 --pre-dates 2022-06 --post-dates 2022-08", "--sensor modis"),
        ("--pre a --post b --sensor modis", "does not apply"),
    ],
)
def test_bad_requests_are_refused_before_any_download(services, scarline_command, options, message):
    assert message in scarline_command(f"burns {options} --out out", 1)
    assert not services.requests and not Path("out").exists()


def test_no_scene_cloud_and_an_outage_each_have_their_message(services, scarline_command):
    line = f"burns --area {BOX} --post-dates 2022-08 --sensor landsat --out out --pre-dates"
    assert "no Landsat scene" in scarline_command(f"{line} 2019", 1)
    services.items = [landsat("2022-06-26", overcast)]
    assert "the clearest has 100% cloud" in scarline_command(f"{line} 2022-06", 1)
    services.fail("search", Answer("", 503))
    assert "HTTP 503" in scarline_command(f"{line} 2022-05", 1)
    assert not Path("out").exists()
