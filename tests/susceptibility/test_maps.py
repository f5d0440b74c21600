"""Whole runs on simulated regions."""

import io
import json
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import rasterio
from command import run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from susceptibility.landscapes import SIDE, TRANSFORM, factors, read, region, texture, write, years_of_fire

from scarline import InputError, map_susceptibility
from scarline.compiling import jit
from scarline.susceptibility import mapping, tiles, tuning, validation
from scarline.tasks import open_runner

RASTERS = ("susceptibility", "classes", "uncertainty", "applicability")
HOSTILE = "=<b>$x^$"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The command's output. The east of the fire record is unknown, and one factor repeats another."""
    folder = tmp_path_factory.mktemp("region")
    fires, layers = region(folder, twin=factors()["dryness"] * 2, **{HOSTILE: texture(6)})
    write(fires, np.where(np.arange(SIDE) < 70, years_of_fire(), 9), nodata=9)
    done = run(
        "susceptibility",
        "--fires",
        fires,
        "--factors",
        layers,
        "--factor-year",
        "land_cover=2015",
        "--out",
        folder / "out",
    )
    assert done.returncode == 0, done.stderr
    return folder / "out"


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def applied(trained, folder=None, **options):
    return map_susceptibility(
        factors=folder or trained.parent / "factors", model=trained / "model.scarline", **options
    )


def test_the_rasters_are_cloud_optimised_and_agree_with_the_summary(trained):
    for name in RASTERS:
        with rasterio.open(trained / f"{name}.tif") as raster:
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert (raster.transform, raster.crs.to_epsg()) == (TRANSFORM, 25831)
            assert raster.nodata is not None and raster.units[0]
    values, classes = read(trained / "susceptibility.tif"), read(trained / "classes.tif")
    for item in summary_of(trained)["classes"]:
        inside = values[classes == item["code"]]
        assert item["from"] < inside.min() and inside.max() <= item["to"]
        assert (item["share"], item["hectares"]) == (
            pytest.approx(inside.size / SIDE**2, abs=1e-4),
            inside.size * 4,
        )
    assert 0 < read(trained / "uncertainty.tif").mean() < 0.2


def test_the_score_holds_on_ground_that_was_unknown(trained):
    scores = summary_of(trained)["validation"]["spatial"]["scores"]
    truth = roc_auc_score(
        years_of_fire()[:, 70:].ravel() > 0, read(trained / "susceptibility.tif")[:, 70:].ravel()
    )
    assert truth > 0.8
    assert scores["ensemble"]["auc"] == pytest.approx(truth, abs=0.06)
    assert scores["ensemble"]["gain_over_coordinates_95"][0] > 0
    assert list(scores) == ["ensemble", "forest", "logistic", "coordinates"]
    assert (
        scores["ensemble"]["classes"][-1]["burned_share"]
        > 2 * scores["ensemble"]["classes"][-1]["area_share"]
    )


def test_the_cause_of_the_fires_is_found(trained):
    summary = summary_of(trained)
    used = [factor for factor in summary["factors"] if factor["used"]]
    for measure in ("gini_importance", "permutation_importance"):
        assert max(used, key=lambda factor: factor[measure])["name"] == "dryness"
    curves = {name: curve["susceptibility"] for name, curve in summary["response_curves"].items()}
    assert curves["dryness"][-1] - curves["dryness"][0] > 0.4
    assert np.argmax(curves["land_cover"]) == 1
    assert list(summary["left_out"]) == ["twin"]
    assert summary["validation"]["later_years"]["test_years"] == [2018, 2020]
    assert "land_cover is from 2015, and the fires began in 2001" in " ".join(summary["verdict"]["findings"])


def test_names_stay_text(trained):
    assert "<b>" not in (trained / "index.html").read_text()
    assert f"'{HOSTILE}" in pd.read_csv(trained / "factors.csv")["name"].tolist()


def test_a_saved_model_draws_the_same_map_in_any_tiles_and_on_a_cluster(trained, cluster, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 37)
    for result in (applied(trained), applied(trained, scheduler=cluster.address)):
        for name in ("susceptibility", "uncertainty", "applicability"):
            assert_allclose(result[name], read(trained / f"{name}.tif"), atol=1e-5)
        assert (result["classes"] != read(trained / "classes.tif")).sum() <= 4  # those on a break
    assert result.verdict["skill"] == "unjudged"
    assert "its skill here has not been tested" in result._repr_html_()


def test_an_interrupted_map_resumes(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 45)
    with (
        monkeypatch.context() as patch,
        pytest.raises(ZeroDivisionError),
        open_runner(keep_in=tmp_path) as runner,
    ):
        patch.setattr(mapping, "classify", lambda *_: 1 / 0)
        applied(trained, runner=runner)
    with open_runner(keep_in=tmp_path) as runner:
        assert_allclose(
            applied(trained, runner=runner)["susceptibility"], read(trained / "susceptibility.tif"), atol=1e-5
        )
    assert runner.resumed == 4


def test_changed_factors_move_the_map_and_are_flagged_outside_the_training_data(trained, tmp_path):
    dryness, cover = factors()["dryness"] + 0.7, factors()["land_cover"]
    dryness[:5], dryness[-5:], cover[40:45] = 9, np.nan, 77
    _, folder = region(tmp_path, dryness=dryness, land_cover=cover, **{HOSTILE: texture(6)})
    result = applied(trained, folder)
    outside, before = result["applicability"].values == 0, summary_of(trained)
    assert outside[:5].all() and outside[40:45].all() and outside[10:35].mean() < 0.1
    assert all(np.isnan(result[name][-5:]).all() for name in RASTERS)
    assert result.summary()["classes"][-1]["from"] == before["classes"][-1]["from"]
    assert result.summary()["classes"][-1]["share"] > 1.5 * before["classes"][-1]["share"]
    (folder / "dryness.tif").unlink()
    with pytest.raises(InputError, match="needs a factor named dryness"):
        applied(trained, folder)


def test_a_factor_in_other_units_is_named(trained, tmp_path):
    _, folder = region(tmp_path, dryness=factors()["dryness"] + 273, **{HOSTILE: texture(6)})
    verdict = applied(trained, folder).verdict
    assert "do not rely" in verdict["headline"]
    assert "Check the units of dryness:" in verdict["findings"][0]


def test_factors_may_lie_on_a_server(trained, server, tmp_path):
    addresses = []
    for name in ("dryness", "noise", "aspect", "land_cover", HOSTILE):
        shutil.copy(trained.parent / "factors" / f"{name}.tif", server.folder)
        addresses.append(f"{server.url}/{quote(name)}.tif")
    options = [part for address in addresses for part in ("--factors", address)]
    done = run("susceptibility", "--model", trained, *options, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert_array_equal(read(tmp_path / "out/susceptibility.tif"), read(trained / "susceptibility.tif"))


def test_a_saved_model_earns_no_verdict_from_its_own_fires(trained):
    result = applied(trained, fires=trained.parent / "fires.tif")
    assert result.scores()["auc"][0] > 0.9
    assert result.verdict["skill"] == "unjudged"


def as_array(values):
    file = io.BytesIO()
    np.save(file, values, allow_pickle=True)
    return file.getvalue()


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        (
            "card.json",
            lambda old: old.replace(b'"format_version": 1', b'"format_version": 2'),
            "newer scarline",
        ),
        ("card.json", lambda old: old[:50], "damaged"),
        ("card.json", lambda old: old.replace(b'"headline"', b'"other"'), "damaged"),
        ("0/child.npy", lambda old: as_array(np.load(io.BytesIO(old)) + 1000), "damaged"),
        ("1/centres.npy", lambda old: as_array(np.zeros((3, 2))), "damaged"),
        ("weights.npy", lambda old: as_array(np.array([print])), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(trained, tmp_path, member, change, message):
    with (
        zipfile.ZipFile(trained / "model.scarline") as old,
        zipfile.ZipFile(tmp_path / "model.scarline", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    with pytest.raises(InputError, match=message):
        applied(tmp_path, trained.parent / "factors")


def test_fires_at_random_give_little_skill(tmp_path):
    fires, folder = region(tmp_path)
    result = map_susceptibility(write(fires, (texture(11, 0) > 2).astype(np.uint8)), folder, model="logistic")
    assert result.verdict["headline"] == "This map has little skill."


def test_one_scar_is_mapped_but_not_judged(tmp_path):
    fires, folder = region(tmp_path)
    rows, columns = np.ogrid[:SIDE, :SIDE]
    result = map_susceptibility(
        write(fires, (np.hypot(rows - 30, columns - 30) < 6).astype(np.uint8)), folder
    )
    assert result.verdict["headline"] == "Skill on other fires cannot be judged."
    assert list(result.summary()["validation"]) == ["random"]
    assert result["classes"][30, 30] == 5


def test_two_sources_and_two_networks_give_the_papers_four_maps(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("scarline.susceptibility.models.network_training.MAX_EPOCHS", 2)
    monkeypatch.setattr("scarline.report.susceptibility_plots.MOST_CURVES", 1)
    _, folder = region(tmp_path)
    years = years_of_fire()
    sources = [
        write(tmp_path / name / "burned.tif", ((years > 0) & (years % 2 == odd)).astype(np.uint8))
        for odd, name in enumerate(["landsat", "modis"])
    ]
    summary = map_susceptibility(sources, folder, model=["rnn", "lstm"]).save(tmp_path / "out")
    assert [(each["fires"], each["model"]) for each in summary["maps"]] == [
        (f"{name} burned", model) for name in ("landsat", "modis") for model in ("rnn", "lstm")
    ]
    maps = [read(tmp_path / "out" / each["folder"] / "susceptibility.tif") for each in summary["maps"]]
    assert len({each.tobytes() for each in maps}) == 4
    assert summary["maps"][0]["auc"]["spatial"] > 0.75
    again = map_susceptibility(factors=folder, model=tmp_path / "out" / summary["maps"][3]["folder"])
    assert_array_equal(again["susceptibility"], maps[3])


def test_tuning_never_sees_the_rows_it_is_scored_on(tmp_path, monkeypatch):
    run_trial, tune, seen, checked = validation._run, tuning.tune, [], []

    def watched(trial, evidence, seconds):
        seen.clear()
        outcome = run_trial(trial, evidence, seconds)
        if trial.is_mapped and trial.split in ("spatial", "random"):
            checked.append(not set(map(tuple, seen[0].xy)) & set(map(tuple, trial.test.xy)))
        return outcome

    monkeypatch.setattr(validation, "_run", watched)
    monkeypatch.setattr(
        tuning, "tune", lambda recipe, sample, seconds: seen.append(sample) or tune(recipe, sample, seconds)
    )
    result = map_susceptibility(*region(tmp_path), model="logistic", tune=2)
    assert checked == [True] * 6
    assert len(result.summary()["tuning"]["spatial"]) == 5
    assert "chosen anew inside each split" in result._repr_html_()


def test_a_refused_run_leaves_nothing(tmp_path):
    fires, folder = region(tmp_path)
    write(fires, np.zeros((SIDE, SIDE), np.uint8))
    done = run("susceptibility", "--fires", fires, "--factors", folder, "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Too few fires" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_model_of_format_1_still_draws_its_map(tmp_path):
    """Trained on the simulated region. Never replace it: it stands for the models that users have saved."""
    stored = Path(__file__).with_name("format_1")
    result = map_susceptibility(factors=region(tmp_path)[1], model=stored / "model.scarline")
    assert_allclose(result["susceptibility"][::9, ::9], np.loadtxt(stored / "susceptibility.txt"), atol=1e-3)


def test_meaningless_factors_earn_no_skill_from_clustered_fires(tmp_path):
    random, burned = np.random.default_rng(0), np.zeros((SIDE, SIDE), np.uint8)
    cells = random.uniform(5, 85, (6, 2))[random.integers(6, size=200)] + random.normal(0, 3, (200, 2))
    burned[tuple(cells.clip(0, SIDE - 1).astype(int).T)] = 1
    layers = [write(tmp_path / f"v{seed}.tif", texture(seed, (4, 10, 20)[seed % 3])) for seed in range(6)]
    result = map_susceptibility(write(tmp_path / "fires.tif", burned), layers)
    assert result.scores()["auc"][0] > 0.8
    assert result.verdict["skill"] == "little"


def test_code_compiles_with_nowhere_to_cache_it():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Numba finds no folder for a function without a file
    assert jit()(namespace["double"])(4) == 8
