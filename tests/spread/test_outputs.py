import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
import pytest
import rasterio
from command import run
from numpy.testing import assert_allclose, assert_array_equal
from simulated import GEOD, points, small_fire

import scarline


@pytest.mark.parametrize("place", [(-31, 122), (-17, 179.99), (75, -40)])
def test_the_files_agree_with_the_result(tmp_path, place):
    outlook = scarline.forecast(small_fire(*place))
    outlook.save(tmp_path)
    (fire,), (described,) = outlook.fires, json.loads((tmp_path / "summary.json").read_text())["fires"]
    with rasterio.open(tmp_path / described["raster"]) as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (raster.crs, raster.transform) == (fire.probability.rio.crs, fire.probability.rio.transform())
        assert (raster.units, raster.crs.linear_units) == (("probability",), "metre")
        assert_array_equal(raster.read(1), fire.probability)

    areas = gpd.read_file(tmp_path / "forecast.gpkg", layer="forecast")
    assert len(areas) >= 2
    assert areas.is_valid.all()
    assert (abs(areas.total_bounds) <= 180).all()
    assert_allclose(
        [abs(GEOD.geometry_area_perimeter(a)[0]) / 1e4 for a in areas.geometry], areas["hectares"], 0.01, 0.1
    )
    for level, hectares in zip(areas["probability"], areas["hectares"], strict=True):
        inner, outer = ((fire.probability >= level * scale).sum() * 14.0625 for scale in (1.15, 0.85))
        assert inner <= hectares <= outer
    kml = gpd.read_file(tmp_path / "forecast.kml")
    assert_allclose(kml[kml.geom_type != "Point"].to_crs(6933).area / 1e4, areas["hectares"], 0.01, 0.5)


def test_the_command_reports_rows_and_fires(tmp_path):
    rows, folder = small_fire(), tmp_path / "Été [2024]"
    pd.concat([rows, rows.head(7)]).to_csv(tmp_path / "fires.csv", index=False)
    result = run("forecast", tmp_path / "fires.csv", "--out", folder)
    summary = json.loads((folder / "summary.json").read_text())
    assert result.returncode == 0
    assert summary["as_of"] == "2024-02-19T17:22:00Z"
    assert summary["detections"] == {"read": len(rows) + 7, "used": len(rows), "dropped": {"duplicate": 7}}
    for words in (
        "dropped 7 duplicates",
        summary["fires"][0]["id"],
        "life-safety",
        str(folder / "index.html"),
    ):
        assert words in result.stdout


def test_bad_input_gives_one_message_and_no_output(tmp_path):
    (tmp_path / "fires.csv").write_text("Invalid MAP_KEY.")
    result = run("forecast", tmp_path / "fires.csv", "--out", tmp_path / "out")
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_rerun_without_fire_succeeds_and_leaves_no_stale_map(tmp_path):
    scarline.forecast(small_fire()).save(tmp_path / "out")
    (tmp_path / "out/fires/mine.tif").write_text("mine")
    (tmp_path / "none.csv").write_text("latitude,longitude,acq_date,acq_time\n")
    result = run("forecast", tmp_path / "none.csv", "--out", tmp_path / "out")
    assert result.returncode == 0
    assert "No active fire" in result.stdout
    assert [path.name for path in (tmp_path / "out/fires").iterdir()] == ["mine.tif"]
    assert gpd.read_file(tmp_path / "out/forecast.gpkg", layer="forecast").empty


def test_a_file_name_stays_text(tmp_path):
    (tmp_path / "in").mkdir()
    points(0, 0, "2024-08-30T01:50Z").to_csv(tmp_path / "in/fires.csv", index=False)
    (tmp_path / "in/<img src=x>&.csv").write_text("a,b\n")
    scarline.forecast(tmp_path / "in").save(tmp_path / "out")
    kml = ElementTree.parse(tmp_path / "out/forecast.kml")
    for html in ((tmp_path / "out/index.html").read_text(), kml.findtext("{*}Document/{*}description")):
        assert "&lt;img src=x&gt;&amp;.csv" in html


def test_qgis_applies_the_styles_by_itself(tmp_path):
    python = "/usr/bin/python3"
    if (
        not shutil.which(python)
        or subprocess.run([python, "-c", "import qgis.core"], capture_output=True).returncode
    ):
        pytest.skip("QGIS is not installed")
    outlook = scarline.forecast(small_fire(), assets=points(0, 0, "2024", name="Town"))
    outlook.save(tmp_path)
    script = f"""
import os, qgis.core as q
app = q.QgsApplication([], False); app.initQgis()
names = "forecast", "detections", "asset_points"
layers = [q.QgsVectorLayer("forecast.gpkg|layername=" + name) for name in names]
layers.append(q.QgsRasterLayer("{outlook.fires[0].raster}"))
print(*(layer.renderer().type() for layer in layers), flush=True)
os._exit(0)
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    result = subprocess.run(
        [python, "-c", script], capture_output=True, text=True, cwd=tmp_path, env=environment
    )
    assert result.stdout.split() == [
        "graduatedSymbol",
        "categorizedSymbol",
        "graduatedSymbol",
        "singlebandpseudocolor",
    ]


def test_every_layer_and_raster_has_a_style(tmp_path):
    outlook = scarline.forecast(small_fire())
    outlook.save(tmp_path)
    styles = gpd.read_file(tmp_path / "forecast.gpkg", layer="layer_styles")
    assert {*styles["f_table_name"], "layer_styles"} == set(
        gpd.list_layers(tmp_path / "forecast.gpkg")["name"]
    )
    for style in [*styles["styleQML"], (tmp_path / outlook.fires[0].raster).with_suffix(".qml").read_text()]:
        assert ElementTree.fromstring(style).tag == "qgis"


def test_a_notebook_shows_the_fires_and_a_map():
    outlook = scarline.forecast(small_fire())
    assert all(words in outlook._repr_html_() for words in (outlook.fires[0].id, "<svg", "life-safety"))


def test_the_demo_says_that_it_is_simulated(tmp_path):
    assert "simulated" in run("demo", "--out", tmp_path).stdout
    assert json.loads((tmp_path / "summary.json").read_text())["simulated"]
    assert "Simulated" in (tmp_path / "forecast.kml").read_text()
    with rasterio.open(next(tmp_path.glob("fires/*.tif"))) as raster:
        assert raster.tags()["data"] == "simulated"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "pandas", "rasterio", "onnxruntime"}), (["demo"], {"torch"})],
)
def test_commands_import_only_what_they_need(tmp_path, arguments, unwanted):
    script = f"import sys, scarline.cli as c; c.app({arguments}, standalone_mode=False); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, check=True
    )
    assert not unwanted & set(result.stdout.splitlines()[-1].split())
