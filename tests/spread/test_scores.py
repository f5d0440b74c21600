import json
import shutil

import numpy as np
import pytest
from command import run
from hypothesis import given
from hypothesis import strategies as st
from simulated import small_fire
from sklearn import metrics

from scarline.spread.evaluation.running import evaluate
from scarline.spread.evaluation.scores import Tally, gain
from scarline.spread.model import SHIPPED


@given(st.integers(0, 999))
def test_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    chance = random.beta(0.3, 2, (6, 800))
    seen, new = random.random(chance.shape) < chance, random.random(chance.shape) < 0.6
    tally = Tally()
    for fire in range(6):
        tally.add_cells((str(fire), 0), chance[fire], seen[fire], new[fire])
        tally.add_patch(chance[fire], seen[fire])
    summary, truth, flagged = tally.summary(0.3), seen.ravel(), chance.ravel() >= 0.3
    expected = {
        "precision": metrics.precision_score(truth, flagged),
        "recall": metrics.recall_score(truth, flagged),
        "f1": metrics.f1_score(truth, flagged),
        "iou": metrics.jaccard_score(truth, flagged),
        "ap": metrics.average_precision_score(truth, chance.ravel()),
        "ap_new_ground": metrics.average_precision_score(seen[new], chance[new]),
    }
    for name, value in expected.items():
        low, high = summary["pooled"][name]["interval"]
        assert summary["pooled"][name]["value"] == pytest.approx(value, abs=0.003 if "ap" in name else 1e-4)
        assert low < value < high
    each = [metrics.jaccard_score(seen[fire], chance[fire] >= 0.3) for fire in range(6)]
    assert summary["per_patch"]["iou"] == pytest.approx(np.mean(each), abs=1e-4)
    assert summary["area_ratio"] == pytest.approx(chance.sum() / seen.sum(), abs=1e-4)
    assert gain(tally, tally)["ap"] == {"value": 1, "interval": [1, 1]}


def test_a_replay_scores_each_day_beside_the_baselines(tmp_path):
    small_fire(days=6).to_csv(tmp_path / "fire.csv", index=False)
    result = run("evaluate", tmp_path / "fire.csv", "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    scores = {name: folds["test"]["pooled"] for name, folds in summary["scores"].items()}
    assert list(scores) == ["shipped", "persistence", "blur"]
    assert summary["folds"]["test"]["days"] == 4
    assert scores["persistence"]["ap_new_ground"]["value"] < 0.1 < scores["blur"]["ap_new_ground"]["value"]
    assert "persistence" in result.stdout
    assert not any("not held out" in notice for notice in summary["notices"])


def test_a_replay_of_training_fires_says_that_it_is_not_held_out(shared_data, tmp_path):
    result = run("evaluate", shared_data / "detections/creek_2020", "--end", "2020-09-09", "--out", tmp_path)
    assert "not held out" in result.stdout


def test_days_scored_apart_add_up_to_the_same_tally():
    random, whole, merged = np.random.default_rng(0), Tally(), Tally()
    for day in range(9):
        chance, part = random.random(500), Tally()
        seen, new = random.random((2, 500)) < chance
        for tally in (whole, part):
            tally.add_cells((str(day % 4), day // 6), chance, seen, new)
            tally.add_patch(chance, seen)
        merged.merge(part.state())
    assert merged.summary(0.3) == whole.summary(0.3)


def test_an_evaluation_shows_its_scores_in_a_notebook(tmp_path):
    small_fire(days=4).to_csv(tmp_path / "fire.csv", index=False)
    shutil.copy(SHIPPED, tmp_path / "<script>.onnx")
    evaluation = evaluate(tmp_path / "fire.csv", tmp_path / "out", model=tmp_path / "<script>.onnx")
    score = evaluation.summary["scores"]["blur"]["test"]["pooled"]["ap"]["value"]
    assert str(score) in evaluation._repr_html_()
    for html in (evaluation._repr_html_(), (tmp_path / "out/index.html").read_text("utf-8")):
        assert "<script>" not in html
        assert "&lt;script&gt;" in html
