"""`prepare` and `evaluate` give the same on a cluster, after losing a worker, and after an interruption."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from affine import Affine
from command import run
from simulated import small_fire
from web_server import serving

from scarline import InputError
from scarline.spread.daily.preparing import prepare
from scarline.spread.evaluation import one_day
from scarline.spread.evaluation.running import evaluate
from scarline.spread.model import Model

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
JOBS = {"evaluate": (evaluate, ["weather", "dem"]), "prepare": (prepare, ["dem", "land_cover"])}
SETTINGS = {"evaluate": {}, "prepare": {"cell_size": 500}}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Simulated: four fires, each a day later and half a degree further east."""
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    fires = [small_fire(longitude=122 + n / 2, days=3) for n in range(4)]
    for n, fire in enumerate(fires):
        fire["acq_date"] = pd.to_datetime(fire["acq_date"]) + pd.Timedelta(days=n)
    pd.concat(fires).to_csv(folder / "fires.csv", index=False)
    place = {"crs": "EPSG:4326", "transform": Affine(0.02, 0, 121, 0, -0.02, -30), "dtype": "int16"}
    for name, values in [
        ("dem", random.uniform(100, 900, (100, 300))),
        ("land_cover", np.arange(300) // 100),
    ]:
        with rasterio.open(folder / f"{name}.tif", "w", "COG", 300, 100, 1, **place) as raster:
            raster.write(np.broadcast_to(values, (100, 300)).astype(np.int16), 1)
    axes = {
        "time": pd.date_range("2024-02-15", "2024-03-01", freq="6h"),
        "lat": [-30, -32],
        "lon": [120, 128],
    }
    wind = {name: (list(axes), random.normal(4, 2, (61, 2, 2)), {"units": "m/s"}) for name in ("u10", "v10")}
    xr.Dataset(wind, axes).to_zarr(folder / "weather.zarr")
    return folder


def layers(job, root):
    return {name: f"{root}/{name}.{'zarr' if name == 'weather' else 'tif'}" for name in JOBS[job][1]}


def start(job, inputs, out, **options):
    return JOBS[job][0](inputs / "fires.csv", out, **SETTINGS[job] | layers(job, inputs) | options)


def contents(folder):
    """A GeoPackage holds the time at which it was written."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".gpkg"]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module", params=JOBS)
def local(request, inputs):
    start(request.param, inputs, inputs / request.param)
    return request.param, contents(inputs / request.param)


def test_the_command_gives_the_same_on_a_cluster_from_remote_layers(local, inputs, cluster, tmp_path):
    job, expected = local
    with serving(inputs) as server:
        options = SETTINGS[job] | layers(job, server.url) | {"scheduler": cluster.address, "out": tmp_path}
        result = run(job, inputs / "fires.csv", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items()))
    assert (result.returncode, result.stderr) == (0, "")
    assert contents(tmp_path) == expected


def test_a_killed_worker_loses_nothing(local, inputs, cluster, tmp_path):
    job, expected = local

    def kill_one(step, done, total):
        if step.startswith(("Replaying", "Preparing")) and done == 1:
            cluster.kill_worker()

    start(job, inputs, tmp_path, scheduler=cluster.address, progress=kill_one)
    assert len(cluster.workers) == 1
    assert contents(tmp_path) == expected


def test_an_interrupted_run_resumes_in_another_process(local, inputs, tmp_path):
    job, expected = local

    def stop(step, done, total):
        if step.startswith(("Replaying", "Preparing")) and done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        start(job, inputs, tmp_path, progress=stop)
    assert [path.name for path in tmp_path.iterdir()] == [".scarline-unfinished"]

    # A layer that is blanked, but keeps its size and date, shows whether any task runs again.
    dem = inputs / "dem.tif"
    before, whole = dem.stat(), dem.read_bytes()
    options = SETTINGS[job] | layers(job, inputs) | {"out": tmp_path}
    try:
        dem.write_bytes(bytes(len(whole)))
        os.utime(dem, ns=(before.st_atime_ns, before.st_mtime_ns))
        result = run(job, inputs / "fires.csv", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items()))
    finally:
        dem.write_bytes(whole)
    assert result.returncode == 0, result.stderr
    assert contents(tmp_path) == expected


def test_a_server_that_fails_stops_preparing(inputs, tmp_path, server):
    names = prepare(inputs / "fires.csv", tmp_path / "plain", cell_size=500).table().index
    for name in names:
        shutil.copy(inputs / "dem.tif", tmp_path / f"{name}.tif")
    server.refuses = lambda request: names[-1] in request.path
    with pytest.raises(InputError, match="Check the address"):
        prepare(inputs / "fires.csv", tmp_path / "out", cell_size=500, dem=server.url + "/{fire}.tif")


def test_the_network_runs_no_more_for_a_layer_that_changes_nothing(inputs, tmp_path, monkeypatch):
    with (
        rasterio.open(inputs / "dem.tif") as dem,
        rasterio.open(tmp_path / "flat.tif", "w", **dem.meta) as flat,
    ):
        flat.write(np.full(dem.shape, 100, np.int16), 1)
    calls, predict = [], Model.predict
    monkeypatch.setattr(Model, "predict", lambda *arguments: calls.append(1) or predict(*arguments))
    evaluate(inputs / "fires.csv", end="2024-02-18")
    plain = len(calls)
    scores = evaluate(inputs / "fires.csv", end="2024-02-18", dem=tmp_path / "flat.tif").table()
    assert len(calls) == 2 * plain > 0
    assert list(scores.index) == ["shipped", "shipped without layers", "persistence", "blur"]


def test_a_day_takes_only_its_own_month(tmp_path, monkeypatch):
    fire = small_fire(days=3)
    years = [fire.assign(acq_date=fire["acq_date"].str.replace("2024", str(y))) for y in range(2020, 2024)]
    pd.concat(years).to_csv(tmp_path / "years.csv", index=False)
    sizes = []

    def counting(trial, day):
        sizes.append(len(day.archive.rows))
        return one_day.score_day(trial, day)

    monkeypatch.setattr("scarline.spread.evaluation.replay.score_day", counting)
    assert evaluate(tmp_path / "years.csv").summary["folds"]["test"]["fires"] == 4
    assert max(sizes) <= len(fire)
