import json
import multiprocessing

import numpy as np
import pandas as pd
import pytest
from command import run
from numpy.testing import assert_allclose
from simulated import disc, small_fire
from simulated_study import WEATHER, write_study

import scarline
from scarline import InputError
from scarline.detections.archives import read_archive
from scarline.progress import silent
from scarline.spread.daily.folds import split
from scarline.spread.daily.patches import window
from scarline.spread.daily.preparing import prepare
from scarline.spread.daily.store import Store
from scarline.spread.model import load_model

torch = pytest.importorskip("torch")

from scarline.spread.training import loop  # noqa: E402
from scarline.spread.training.building import Settings, build_model  # noqa: E402
from scarline.spread.training.cases import situation_at  # noqa: E402
from scarline.spread.training.daily import RunPredictor, reflect  # noqa: E402
from scarline.spread.training.daily_networks import daily_network  # noqa: E402

SEVENTEEN = ["fire", *map(str, range(16))]


def test_the_cnn_bilstm_has_the_parameters_of_the_keras_original():
    weights = daily_network("cnn-bilstm", SEVENTEEN, 4).state_dict()
    # Keras has one bias for each LSTM where PyTorch has two, and counts the batch norm's statistics.
    extra = ("bias_hh", "scaling", "num_batches")
    assert (
        sum(v.numel() for name, v in weights.items() if not any(word in name for word in extra)) == 1_223_892
    )


@pytest.mark.parametrize("name", ["unet", "cnn-bilstm", "cnn-lstm", "lstm", "attention"])
def test_a_run_of_days_equals_its_windows_one_by_one(name):
    torch.manual_seed(0)
    network, frames = daily_network(name, ["fire", "slope", "aspect"], 3).eval(), torch.rand(5, 2, 3, 50, 50)
    with torch.no_grad():
        together, apart = network(frames), torch.cat([network(frames[day : day + 3]) for day in range(3)])
    assert_allclose(together, apart, atol=1e-4)
    assert not torch.equal(together[0], together[1])


@pytest.mark.parametrize("mirrors", list(np.ndindex(2, 2, 2)))
def test_mirroring_a_patch_turns_its_wind(mirrors):
    frames, seen = np.full((1, 1, 9, 9), np.degrees(np.arctan2(3, 1))), np.zeros((9, 9))
    seen[3, 7] = 1  # three cells east and one north of the middle, on that bearing
    frames, seen = reflect(frames, seen, ["wind_direction"], *mirrors)
    ((south, east),) = np.argwhere(seen) - 4
    assert_allclose(frames, np.degrees(np.arctan2(east, -south)) % 360)


def fit_line(path, validation_slope=1.0, progress=silent, run="a"):
    def draw(size, random, slope=1.0):
        x = random.normal(size=(size, 1)).astype(np.float32)
        return x, (slope * x > 0).astype(np.float32), np.ones_like(x)

    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(1, 1))
    checks = [draw(64, np.random.default_rng(1), validation_slope)]
    recipe = loop.Recipe(400, 8, 0.02, plain_adam=True, patience=2)
    return loop.fit(network, draw, checks, recipe, [0], loop.Checkpoint(path, run), progress), network[
        1
    ].weight.item()


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    _, unbroken = fit_line(tmp_path / "a")
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    steps = []

    def stop_once(_, done, total):
        steps.append(done)
        if len(steps) == 150:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_line(tmp_path / "b", progress=stop_once)
    with pytest.raises(InputError, match="other data or settings"):
        fit_line(tmp_path / "b", run="another")
    assert fit_line(tmp_path / "b", progress=stop_once)[1] == unbroken
    assert steps == list(range(1, 401))


def test_early_stopping_keeps_the_best_weights(tmp_path):
    run, weight = fit_line(tmp_path / "a", validation_slope=-1)
    assert (run["kept_step"], run["curve"][-1]["step"]) == (0, 200)
    assert abs(weight) < 0.1 < fit_line(tmp_path / "b")[1]


def test_fires_are_held_out_by_place_and_time(shared_data):
    west, creek = (
        read_archive(shared_data / "detections" / name) for name in ("us_west_2020_week", "creek_2020")
    )
    rows = west.without(creek).rows
    at_creek = rows["latitude"].between(36.9, 37.7) & rows["longitude"].between(-119.6, -118.9)
    assert rows["held_out"][at_creek].all()
    assert 0.05 < rows["held_out"].mean() < 0.15


def test_a_pass_that_an_archive_lacks_is_not_taken_for_no_fire(shared_data):
    creek = read_archive(shared_data / "detections/creek_2020")
    situation, _, delivered = situation_at(creek, creek.rows, pd.Timestamp("2020-09-06T15:00Z"))
    hours = situation.looks.hours
    assert list(np.unique(delivered[(hours > 0) & (hours < 12)])) == [False]
    assert list(np.unique(delivered[hours > 12])) == [True]


def test_fine_tuning_starts_from_the_shipped_weights(tmp_path):
    fires = pd.concat([small_fire(longitude=122 + n, days=4) for n in range(3)])
    fires.to_csv(tmp_path / "fires.csv", index=False)
    result = run(
        "train", tmp_path / "fires.csv", "--from", "shipped", "--steps", 3, "--out", tmp_path / "m.onnx"
    )
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fires.csv", "m.onnx"]
    tuned, shipped = (
        scarline.forecast(small_fire(), model=m).fires[0].expected_ha for m in (tmp_path / "m.onnx", None)
    )
    assert tuned == pytest.approx(shipped, rel=0.1)
    assert load_model(tmp_path / "m.onnx").card["steering"] == load_model().card["steering"]
    assert str(tmp_path).encode() not in (tmp_path / "m.onnx").read_bytes()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    layers = write_study(folder)
    prepare(sorted(folder.glob("*.geojson")), folder / "data", perimeters=True, cell_size=200, **layers)
    build_model([folder / "data"], folder / "unet.onnx", Settings(steps=500, time_steps=2))
    return folder, layers


def test_each_of_the_17_channels_has_its_known_effect(study):
    store, model = Store(study[0] / "data"), load_model(study[0] / "unet.onnx")
    assert len(store.channels) == 17
    predictor, index = RunPredictor.of(model), store.channels.index
    held_out = sorted({sample.fire for sample in split(store, "held-out")["test"]})
    middles = [tuple(side // 2 - 25 for side in store.fires[fire]["shape"]) for fire in held_out]
    days = [
        store.frames(f, store.channels, range(2), window(c)) for f, c in zip(held_out, middles, strict=True)
    ]

    def predicted(**values):
        frames = np.stack(days)
        for name, value in values.items():
            frames[:, :, index(name)] = value
        chance = sum(predictor(each)[0] for each in frames)
        return chance.sum(), (chance.sum(axis=0) @ np.arange(50)) / chance.sum()

    ranges = {
        name: (mean - half - 273 * (unit == "K"), 2 * half, sign)
        for name, (_, unit, mean, half, sign) in WEATHER.items()
    }
    for name, (low, width, sign) in (ranges | {"ndvi": (0.2, 0.6, 1)}).items():
        assert sign * np.log(predicted(**{name: low + width})[0] / predicted(**{name: low})[0]) > 0.15, name
    covers = [name for name in store.channels if name.startswith("land_cover")]
    areas = {name: predicted(**{other: other == name for other in covers})[0] for name in covers}
    assert min(areas, key=areas.get) == "land_cover_60"
    assert (
        predicted(wind_speed=5, wind_direction=270)[1] > predicted(wind_speed=5, wind_direction=90)[1] + 0.5
    )
    assert predicted(slope=6, aspect=270)[1] > predicted(slope=6, aspect=90)[1] + 0.3


def test_a_model_of_daily_maps_forecasts_with_its_layers_and_not_without(study):
    folder, layers = study
    rows = disc(700, "2024-07-03T13:30Z", latitude=0.25, longitude=0.15)
    outlook = scarline.forecast(rows, model=folder / "unet.onnx", **layers)
    chance = outlook.fires[0].probability
    assert chance.rio.resolution() == (200, -200)
    assert chance.where(np.hypot(chance.x, chance.y) > 4000).max() < 0.05 < chance.max()
    assert "burn map" in outlook.summary()["meaning"]
    with pytest.raises(InputError, match="trained with --ndvi"):
        scarline.forecast(rows, model=folder / "unet.onnx", **layers | {"ndvi": None})


def test_the_papers_steps_run_through_the_command(tmp_path):
    small_fire(days=7).to_csv(tmp_path / "fire.csv", index=False)
    data, model = tmp_path / "data", tmp_path / "bilstm.onnx"
    commands = [
        [
            "prepare",
            tmp_path / "fire.csv",
            "--cell-size",
            600,
            "--spread-rate",
            900,
            "--protocol",
            "paper",
            "--out",
            data,
        ],
        ["train", data, "--network", "cnn-bilstm", "--steps", 4, "--out", model],
        ["evaluate", data, "--model", model, "--protocol", "paper", "--out", tmp_path / "scores"],
        ["forecast", tmp_path / "fire.csv", "--model", model, "--out", tmp_path / "forecast"],
    ]
    for arguments in commands:
        result = run(*arguments)
        assert result.returncode == 0, result.stderr
    summary = json.loads((tmp_path / "scores/summary.json").read_text())
    assert list(summary["scores"]) == ["bilstm", "persistence", "blur"]
    assert set(summary["scores"]["bilstm"]) == {"training", "validation"}
    assert "optimistic" in (tmp_path / "scores/index.html").read_text()
    assert any("loses to" in notice for notice in summary["notices"])
    assert (summary["training"]["bilstm"]["batch"], summary["training"]["bilstm"]["learning_rate"]) == (
        2,
        5e-5,
    )
    refused = run("evaluate", data, "--model", model, "--protocol", "held-out", "--out", tmp_path / "wrong")
    assert "trained under the paper protocol" in refused.stderr

    loaded, frames = load_model(model), np.random.default_rng(0).random((4, 1, 50, 50), np.float32).round()
    in_onnx = loaded.session.run(None, {"frames": frames[:, None]})[0][:, 0]
    assert_allclose(RunPredictor.of(loaded)(frames), in_onnx, atol=0.005)


def test_an_interruption_leaves_no_process_training(tmp_path):
    small_fire(days=6).to_csv(tmp_path / "fire.csv", index=False)

    def interrupt(step, done, total):
        if multiprocessing.active_children():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_model([tmp_path / "fire.csv"], tmp_path / "m.onnx", Settings(members=3), interrupt)
    assert not multiprocessing.active_children()
    assert [path.name for path in tmp_path.iterdir()] == ["fire.csv"]
