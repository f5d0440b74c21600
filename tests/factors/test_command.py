"""`scarline factors` from end to end, on simulated files."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from command import run as run_installed
from layers.simulated import NORTH, WEST, degree_grid, hill, read_tif, utm_grid, write_csv, write_tif
from numpy.testing import assert_allclose, assert_array_equal

import scarline
from scarline.cli import main

TWELVE = [
    *("altitude", "slope", "aspect", "twi", "wind_effect", "temperature", "rainfall", "wind_speed"),
    *("dist_roads", "dist_settlements", "land_cover", "ndvi"),
]
GRID = utm_grid(101, 101)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_tif(tmp_path / "dem.tif", hill().astype(np.float32))

    def run(options):
        monkeypatch.setattr(
            sys, "argv", ["scarline", "factors", "--dem", "dem.tif", "--out", "out", *options.split()]
        )
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run


@pytest.fixture
def all_inputs(tmp_path):
    days = pd.date_range("2021-01-01", "2021-12-31").drop("2021-06-02")
    weather = {"temperature_f": 59, "rain_mm": 2, "wind_speed_kmh": 18, "wind_direction": 270}
    write_csv(tmp_path / "stations.csv", date=days, lon=1.81, lat=41.98, **weather)
    road = shapely.LineString([(WEST - 85, NORTH + 999), (WEST - 85, NORTH - 9999)])
    geopandas.GeoSeries([road], crs=32631).to_crs(4326).to_file(tmp_path / "roads.geojson")
    write_csv(tmp_path / "towns.csv", x=[WEST + 15], y=[NORTH - 15])
    classes = np.repeat(np.uint8([10, 80]), 300)[:, None].repeat(600, axis=1)
    write_tif(tmp_path / "worldcover.tif", classes, degree_grid(1.785, 42.01, 600, 600, 1e-4))
    write_tif(tmp_path / "MOD13Q1_2021-05-09.tif", np.full((20, 20), 7000, np.int16), utm_grid(20, 20, 250))
    return (
        "--stations stations.csv --roads roads.geojson --settlements towns.csv --land-cover worldcover.tif "
        "--ndvi MOD13Q1_2021-05-09.tif"
    )


def summary():
    return json.loads(Path("out/summary.json").read_bytes())


def test_all_twelve_factors(run, all_inputs, tmp_path):
    status, printed = run(all_inputs)
    assert status == 0, printed
    assert list(summary()["factors"]) == TWELVE
    assert (summary()["format_version"], summary()["wind_from"], summary()["notices"]) == (1, 270, [])
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert re.findall(r'<figure id="(\w+)"', page) == TWELVE
    assert page.count("data:image/png") == 12
    assert "Permanent water" in page
    for name in TWELVE:
        with rasterio.open(f"out/{name}.tif") as raster:
            assert (raster.crs.to_epsg(), raster.transform, raster.shape) == (32631, GRID.affine, (101, 101))
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert raster.nodata is not None
            assert raster.units[0] == summary()["factors"][name]["units"]
    expected = {"temperature": 15, "rainfall": 730.5, "wind_speed": 5, "ndvi": 0.7, "wind_effect": 1.3297}
    expected |= {"dist_roads": 100 + 35 * 30, "dist_settlements": np.hypot(50, 35) * 30}
    for name, value in expected.items():
        assert read_tif(f"out/{name}.tif")[50, 35] == pytest.approx(value, rel=5e-4), name
    assert_array_equal(read_tif("out/land_cover.tif")[[0, -1], 0], [10, 80])


def test_daily_maps_and_channels(run, all_inputs):
    status, printed = run(f"{all_inputs} --daily --one-hot --start 2021-06-01 --end 2021-06-03")
    assert status == 0, printed
    assert "Daily rainfall is nodata on 1 days, the first 2021-06-02" in printed
    assert np.isnan(read_tif("out/daily/rainfall/2021-06-02.tif")).all()
    for name, value in {"rainfall": 2, "wind_from": 270, "ndvi": 0.7}.items():
        assert_allclose(read_tif(f"out/daily/{name}/2021-06-03.tif"), value, rtol=1e-5)
    assert_array_equal(read_tif("out/land_cover_channels/80.tif"), read_tif("out/land_cover.tif") == 80)
    assert summary()["factors"]["rainfall"]["units"] == "mm"


def test_a_rerun_replaces_the_factors_and_says_what_is_missing(run, tmp_path):
    run("--wind-from 0")
    assert summary()["wind_from"] == 0
    assert run("")[0] == 0
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.tif")) == sorted(TWELVE[:4])
    assert list(summary()["not_made"]) == TWELVE[4:]


def test_part_of_a_dem_feels_the_ground_around_it(run, tmp_path):
    whole = scarline.derive_factors("dem.tif", wind_from=300)
    part = scarline.derive_factors(
        "dem.tif", wind_from=300, grid=write_tif(tmp_path / "part.tif", np.ones((20, 25)), GRID[60:80, 60:85])
    )
    for name, layer in part.layers.items():
        assert layer.rio.crs.to_epsg() == 32631
        assert_allclose(layer, whole[name][60:80, 60:85], rtol=1e-5, err_msg=name)


def test_an_area_and_a_cell_size_choose_the_grid(run):
    assert run("--area 1.80,41.975,1.82,41.99 --cell-size 100")[0] == 0
    grid = summary()["grid"]
    assert grid["cell_size_m"] == 100
    assert_allclose(grid["bounds_degrees"], [1.80, 41.975, 1.82, 41.99], atol=0.002)
    county = shapely.Point(WEST + 1500, NORTH - 1500).buffer(900)
    geopandas.GeoSeries([county], crs=32631).to_file("county.gpkg")
    assert run("--area county.gpkg")[0] == 0
    assert read_tif("out/slope.tif").shape == (60, 60)
    assert np.isfinite(read_tif("out/slope.tif")).sum() * 900 == pytest.approx(county.area, rel=0.01)
    assert summary()["notices"] == []


def test_partial_cover_is_reported(run, tmp_path):
    write_tif(tmp_path / "half.tif", np.ones((101, 50), np.uint8))
    assert "Land cover covers only 49.5% of the area" in run("--land-cover half.tif")[1]
    write_tif(tmp_path / "wide.tif", np.ones((101, 404), np.uint8))
    assert "The DEM covers only 25% of the area" in run("--grid wide.tif")[1]


def test_file_names_stay_text_on_the_page(run, tmp_path):
    write_tif(tmp_path / "<b>&.tif", np.ones((9, 9), np.uint8))
    run("--land-cover <b>&.tif")
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;&amp;.tif" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--wind-from 400", "0 to 360"),
        ("--wind-from nan", "0 to 360"),
        ("--cell-size 0", "positive number"),
        ("--cell-size 0.01", "the limit is 100,000,000"),
        ("--cell-size 5000", "too few for a slope"),
        ("--area 10,10,11,11", "does not overlap the area"),
        ("--area 1,2,3", "is not a box"),
        ("--area 2,41,1,42", "in that order"),
        ("--area 400000,4640000,410000,4650000", "in degrees"),
        ("--roads absent.gpkg", "absent.gpkg does not exist"),
        ("--roads dem.tif", "cannot be read as points, lines or polygons"),
        ("--stations dem.tif", "needs longitude, latitude and weather"),
        ("--land-cover dem.tif", "not a class code"),
        ("--red dem.tif", "both --red and --nir"),
        ("--start yesterday", "not a date"),
        ("--start 2021 --end 2020", "after its end"),
        ("--daily", "needs --start and --end"),
        ("--units feet", "NAME=VALUE"),
        ("--units altitude=cubits", "not a unit of altitude"),
        ("--table-crs nonsense", "not a coordinate system"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, tmp_path, options, message):
    status, printed = run(options)
    assert status == 1
    assert message in printed
    assert printed.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_long_steps_report_progress(run):
    steps = []
    scarline.derive_factors("dem.tif", progress=lambda step, done, total: steps.append(step))
    assert {"Filling sinks", "Routing flow"} <= set(steps)


@pytest.mark.skipif(not shutil.which("gdaldem"), reason="gdaldem is not installed")
def test_gdaldem_agrees_on_the_saved_altitude(run):
    run("--cell-size 45")
    subprocess.run(["gdaldem", "slope", "-q", "out/altitude.tif", "gdal.tif"], check=True)
    assert_allclose(read_tif("out/slope.tif")[2:-2, 2:-2], read_tif("gdal.tif")[2:-2, 2:-2], atol=0.001)


def test_every_raster_may_be_on_a_server(tmp_path, server):
    for name, values in {"dem": hill(), "red": hill() * 0 + 0.1, "nir": hill() * 0 + 0.3}.items():
        write_tif(tmp_path / f"{name}.tif", values.astype(np.float32))
    server.query = "sig=SECRET"
    files = {"dem": "dem", "grid": "dem", "red": "red", "nir": "nir"}
    urls = [f"--{option}={server.url}/{name}.tif?sig=SECRET" for option, name in files.items()]
    done = run_installed("factors", *urls, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["factors"]["ndvi"]["mean"] == pytest.approx(0.5)
    assert not any(b"SECRET" in file.read_bytes() for file in (tmp_path / "out").iterdir())
