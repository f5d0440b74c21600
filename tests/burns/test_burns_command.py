"""`scarline burns` from end to end, on simulated files."""

import json
import resource
import shutil
import subprocess

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from burns.landscape import CHAR, CURED, FIRE, GRID, POST, PRE, ground, landsat, pair
from command import SCARLINE, run
from layers.simulated import read_tif
from numpy.testing import assert_allclose, assert_array_equal

from scarline import InputError, map_burns
from scarline.burns.demo import demo_burns
from scarline.report import rasters

RASTERS = ["nbr_pre", "nbr_post", "dnbr", "rdnbr", "rbr", "burned", "severity"]


@pytest.fixture
def scenes(tmp_path):
    return landsat(tmp_path, PRE, ground(seed=1)), landsat(tmp_path, POST, ground(CURED, (FIRE, CHAR)))


def test_the_command_writes_every_file(scenes, tmp_path):
    circle = shapely.Point(GRID.affine @ (60.5, 50.5)).buffer(750)
    geopandas.GeoSeries([circle], crs=GRID.crs.wkt).to_crs(3035).to_file(tmp_path / "fire.gpkg")
    out = tmp_path / "out"
    done = run(
        "burns", "--pre", scenes[0], "--post", scenes[1], "--reference", tmp_path / "fire.gpkg", "--out", out
    )
    assert (done.returncode, done.stderr) == (0, "")
    summary = json.loads((out / "summary.json").read_text())
    assert summary["format_version"] == 1
    assert summary["reference"]["iou"] > 0.97 > 0.2 > summary["reference"]["fixed_cut_0.10"]["iou"]
    assert f"{summary['burned_ha']:.1f} ha burned" in done.stdout
    assert summary["burned_ha"] + summary["unburned_ha"] == pytest.approx(120**2 * 0.09, rel=0.002)
    for name in RASTERS:
        with rasterio.open(out / f"{name}.tif") as raster:
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert (raster.crs.to_epsg(), raster.transform) == (32631, GRID.affine)
            assert raster.nodata is not None
            assert raster.units[0]
    assert (out / "index.html").read_text().count("<img") == 4


def test_an_area_of_polygons_leaves_the_rest_unknown(scenes, tmp_path):
    triangle = shapely.Polygon([GRID.affine @ corner for corner in ((20, 20), (90, 20), (20, 90))])
    geopandas.GeoSeries([triangle], crs=GRID.crs.wkt).to_file(tmp_path / "area.gpkg")
    result = map_burns(*scenes, area=tmp_path / "area.gpkg")
    assert result.facts["unknown_ha"] == 0
    for name in RASTERS:
        assert int(result[name].count()) == pytest.approx(70**2 / 2, abs=70)


@pytest.mark.skipif(not shutil.which("gdal_calc.py"), reason="GDAL's tools are not installed")
def test_dnbr_and_polygons_agree_with_gdal(scenes, tmp_path):
    map_burns(*scenes).save(tmp_path)
    files = [scene / f"{scene.name}_SR_B{band}.TIF" for scene in scenes for band in (5, 7)]
    inputs = [word for letter, file in zip("ABCD", files, strict=True) for word in (f"-{letter}", file)]
    ratios = [f"(({n}*2.75e-5-{s}*2.75e-5)/({n}*2.75e-5+{s}*2.75e-5-0.4))" for n, s in ("AB", "CD")]
    for command in (
        ["gdal_calc.py", *inputs, "--type=Float32", "--outfile=gdal.tif", f"--calc={'-'.join(ratios)}"],
        ["gdal_polygonize.py", "-8", "-mask", "burned.tif", "burned.tif", "gdal.gpkg"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert_allclose(read_tif(tmp_path / "dnbr.tif"), read_tif(tmp_path / "gdal.tif"), atol=1e-5)
    ours, theirs = (
        geopandas.read_file(tmp_path / name).to_crs(32631).union_all() for name in ("scars.gpkg", "gdal.gpkg")
    )
    assert (ours ^ theirs).area < 1


def test_large_maps_keep_their_values_and_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(rasters, "LARGE_CELLS", 0)
    result = map_burns(**pair(tmp_path, np.tile(ground(CURED, (FIRE, CHAR)), (1, 9, 9))))
    result.save(tmp_path / "out")
    assert len(result.scars) == 81
    for name in RASTERS:
        assert_array_equal(read_tif(tmp_path / "out" / f"{name}.tif"), result[name])
        with rasterio.open(tmp_path / "out" / f"{name}.tif") as raster:
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert raster.overviews(1)


@pytest.mark.parametrize("kind", ["band", "archive"])
def test_a_damaged_download_gets_one_message_and_no_output(scenes, tmp_path, kind):
    post = scenes[1] if kind == "band" else tmp_path / shutil.make_archive(scenes[1], "tar", scenes[1])
    damaged = post / f"{POST}_SR_B7.TIF" if kind == "band" else post
    damaged.write_bytes(damaged.read_bytes()[:15_000])
    done = run("burns", "--pre", scenes[0], "--post", post, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: {damaged}")
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_full_disk_keeps_the_earlier_results(tmp_path):
    files = pair(tmp_path, ground(side=1000))
    map_burns(**files).save(tmp_path / "out")
    earlier = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    limit = max(len(content) for path, content in earlier.items() if path.suffix == ".tif") - 2000
    options = [word for name, path in files.items() for word in (f"--{name.replace('_', '-')}", path)]
    done = subprocess.run(
        [SCARLINE, "burns", *options, "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 1
    assert "Cannot write to" in done.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == earlier


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one kind of input"),
        ({"pre": "a", "dnbr": "b"}, "one kind of input"),
        ({"pre_nir": "a", "post": "b"}, "both --pre-nir and --pre-swir"),
        ({"dnbr": "a", "threshold": 100}, "plain dNBR"),
        ({"dnbr": "a", "start": "2020"}, "--start does not apply"),
        ({"dnbr": "missing.tif"}, "does not exist"),
    ],
)
def test_options_that_do_not_fit(options, message):
    with pytest.raises(InputError, match=message):
        map_burns(**options)


def test_names_on_the_page_stay_text(tmp_path):
    files = pair(tmp_path, ground())
    files["pre_nir"] = files["pre_nir"].rename(tmp_path / "<img src=x onerror=alert(1)>.tif")
    map_burns(**files).save(tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert geopandas.read_file(tmp_path / "out" / "scars.gpkg").empty


def test_the_demo_is_called_simulated(tmp_path):
    summary = demo_burns().save(tmp_path)
    assert summary["simulated"]
    assert summary["scar_count"] >= 2
    assert "<h1>Simulated" in (tmp_path / "index.html").read_text()
    with rasterio.open(tmp_path / "burned.tif") as raster:
        assert raster.tags()["data"] == "simulated"
