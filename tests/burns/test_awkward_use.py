"""Rasters on servers, awkward names, wrong and hostile files, and a stopped run."""

import json
import signal
import subprocess
import sys
import time
import zipfile

import geopandas
import numpy as np
import pytest
from burns.landscape import CHAR, FIRE, GREEN, ground, pair
from command import run
from layers.simulated import write_tif
from numpy.testing import assert_array_equal

from scarline import InputError, map_burns
from scarline.burns import deliveries
from scarline.layers.bands import open_bands
from scarline.layers.days import period


@pytest.fixture
def bands(tmp_path):
    return pair(tmp_path, ground(GREEN, (FIRE, CHAR)))


def as_options(files):
    return [part for name, file in files.items() for part in (f"--{name.replace('_', '-')}", file)]


def test_rasters_on_a_server_give_the_same_map_and_keep_their_key(bands, server, tmp_path):
    server.query = "sig=SECRET"
    files = bands | {"reference": write_tif(tmp_path / "truth.tif", FIRE.astype(np.uint8))}
    urls = {name: f"{server.url}/{file.name}?sig=SECRET" for name, file in files.items()}
    done = run("burns", *as_options(urls), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    summary, local = json.loads((tmp_path / "out/summary.json").read_text()), map_burns(**files)
    assert (summary["burned_ha"], summary["reference"]) == (local.burned_ha, local.facts["reference"])
    assert not any(b"SECRET" in file.read_bytes() for file in (tmp_path / "out").iterdir())

    ready = map_burns(dnbr=f"{server.url}/out/dnbr.tif?sig=SECRET")
    assert ready.summary()["inputs"] == {"dnbr": "dnbr.tif"}
    assert_array_equal(ready["dnbr"], local["dnbr"])
    for wrong in ({"pre": urls["pre_nir"], "post": urls["post_nir"]}, urls | {"pre_swir": urls["pre_nir"]}):
        with pytest.raises(InputError, match=r"pre_nir\.tif") as refusal:
            map_burns(**wrong)
        assert "SECRET" not in str(refusal.value)


def test_awkward_names_stay_names(tmp_path, monkeypatch):
    folder = tmp_path / "<script> =1+1 été #2!"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    burns = map_burns(dnbr=write_tif(folder / f"{folder.name}.tif", FIRE * np.float32(0.5)))
    burns.save(folder / "out")
    page = (folder / "out/index.html").read_text(encoding="utf-8")
    assert "&lt;script&gt; =1+1 été" in page
    assert "<script>" not in page + burns._repr_html_()
    with pytest.raises(InputError, match="has a ! in its path"):
        map_burns(dnbr=folder / "out/dnbr.tif", reference=folder / "out/scars.gpkg")
    assert len(geopandas.read_file((folder / "out/scars.gpkg").rename(tmp_path / "scars.gpkg"))) == 1


def virtual(path, side=100, step=30, kind="Float32", count=1):
    bands = f'<VRTRasterBand dataType="{kind}"/>' * count
    path.write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>EPSG:32631</SRS>'
        f"<GeoTransform>400000,{step},0,4650000,0,-{step}</GeoTransform>{bands}</VRTDataset>"
    )
    return path


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"kind": "CInt16"}, "complex numbers"),
        ({"step": 0}, "cell size"),
        ({"side": 2_000_000, "step": 0.05}, "limit is"),
        ({"count": 5000}, "several bands"),
    ],
)
def test_an_unusable_raster_gets_a_message(tmp_path, layout, message):
    with pytest.raises(InputError, match=message):
        map_burns(dnbr=virtual(tmp_path / "dnbr.vrt", **layout))


def test_a_name_that_is_not_utf8_gets_a_message(bands, tmp_path):
    if sys.platform != "linux":
        pytest.skip("other systems allow no such name")
    with pytest.raises(InputError, match="UTF-8"):
        open_bands(bands["pre_nir"].rename(tmp_path / "caf\udce9.tif"))


def test_heights_are_not_taken_for_dnbr(tmp_path):
    heights = write_tif(tmp_path / "dem.tif", np.linspace(600, 1900, 2500, dtype=np.float32).reshape(50, 50))
    with pytest.raises(InputError, match="RdNBR or heights"):
        map_burns(dnbr=heights)


def test_an_archive_bomb_is_refused_before_any_of_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_UNPACKED_BYTES", 2500)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.tif", bytes(1000))
    with pytest.raises(InputError, match="unpacks to over"):
        deliveries.rasters_in(tmp_path / "bomb.zip", tmp_path)
    assert not list(tmp_path.rglob("*.tif"))


@pytest.mark.parametrize("end", ["0000", "9999", "2021-13", ""])
def test_an_impossible_end_gets_a_message(end):
    with pytest.raises(InputError, match="is not a date"):
        period(None, end)


STALLS_WHILE_WRITING = """
import signal, time
from scarline.burns import result
from scarline.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
result.page_text = lambda *_: time.sleep(60)
main()
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_the_earlier_results(bands, tmp_path, stop):
    out = tmp_path / "out"
    map_burns(**bands, threshold=0.3).save(out)
    before = {file: file.read_bytes() for file in out.iterdir()}
    command = [sys.executable, "-c", STALLS_WHILE_WRITING, "burns", *as_options(bands), "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(out.glob(".*/new/summary.json")):
            time.sleep(0.05)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + stop
    assert {file: file.read_bytes() for file in out.iterdir()} == before
