"""The arithmetic, against independent references."""

from itertools import combinations, pairwise

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from scarline.susceptibility import scores
from scarline.susceptibility.classes import classify, natural_breaks
from scarline.susceptibility.encoding import Encoding, Factor, Surroundings
from scarline.susceptibility.models.regressions import Kernel
from scarline.susceptibility.models.trees import Trees, boosted_trees, forest_trees
from scarline.susceptibility.samples import Sample
from scarline.susceptibility.screening import drop_collinear, find_leak, inflation
from scarline.susceptibility.splits import in_blocks, random_split, spatial_folds


def quantities(*names):
    return Encoding(tuple(map(Factor, names)))


def within_variance(values, breaks):
    classes = classify(values, breaks)
    return sum(values[classes == each].var() * (classes == each).sum() for each in set(classes))


@given(st.lists(st.integers(0, 60), min_size=5, max_size=14).filter(lambda values: len(set(values)) >= 5))
def test_natural_breaks_match_an_exhaustive_search(numbers):
    values = np.array(numbers) / 60
    best = min(within_variance(values, cuts) for cuts in combinations(np.unique(values)[:-1], 4))
    assert within_variance(values, natural_breaks(values)) == pytest.approx(best, abs=1e-12)


def test_binned_breaks_are_nearly_exact(monkeypatch):
    values = np.random.default_rng(0).beta(0.5, 4, 2500)
    binned = natural_breaks(values)
    monkeypatch.setattr("scarline.susceptibility.classes.BINS", 2500)
    assert within_variance(values, binned) < 1.001 * within_variance(values, natural_breaks(values))


def test_a_constant_map_has_one_class_and_nodata_none():
    values = np.array([0.3, np.nan, 0.3])
    assert classify(values, natural_breaks(values)).tolist() == [1, 0, 1]


@given(st.integers(0, 1000))
def test_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    burned = np.arange(80) < 30
    predicted = (random.random(80) * 0.8 + 0.2 * burned).round(1)  # with ties
    found = scores.describe(burned, predicted, None)
    assert found["auc"] == pytest.approx(roc_auc_score(burned, predicted), abs=1e-4)
    assert np.trapezoid(found["roc"], scores.ROC_STEPS) == pytest.approx(found["auc"], abs=0.01)
    assert (
        list(found["confusion"].values())
        == confusion_matrix(burned, predicted >= 0.5).T.ravel()[::-1].tolist()
    )


def test_the_standard_error_is_the_spread_of_repeated_studies():
    random, burned = np.random.default_rng(0), np.arange(400) < 200
    studies = random.normal(size=(400, 400)) + burned
    spread = np.std([roc_auc_score(burned, study) for study in studies])
    assert scores.delong_error(burned, studies[0]) == pytest.approx(spread, rel=0.15)
    assert scores.resampled_aucs(burned, studies[0], np.arange(400)).std() == pytest.approx(spread, rel=0.15)


def test_copies_within_a_block_do_not_narrow_the_interval():
    burned, blocks = np.arange(40) < 20, np.arange(40)
    predicted = np.random.default_rng(0).normal(size=40) + burned
    once = scores.describe(burned, predicted, blocks)["interval_95"]
    assert scores.describe(*(each.repeat(50) for each in (burned, predicted, blocks)))["interval_95"] == once


def test_vif_matches_its_definition_and_drops_one_factor_at_a_time():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500))
    columns, encoding = np.column_stack([a, b, c, a + b + 0.1 * noise]), quantities(*"abcd")
    for index, vif in enumerate(inflation(encoding, columns).values()):
        others = np.delete(columns, index, axis=1)
        explained = LinearRegression().fit(others, columns[:, index]).score(others, columns[:, index])
        assert vif == pytest.approx(1 / (1 - explained), rel=1e-4)
    first, last = drop_collinear(encoding, columns, 10)
    assert sum(vif > 10 for vif in first.values()) == 3
    assert list(last) == ["a", "b", "c"]


def test_classes_are_not_collinear_with_themselves():
    random = np.random.default_rng(0)
    encoding = Encoding((Factor("cover", "classes", codes=(1, 2, 3)), Factor("slope")))
    columns = encoding.at_cells({"cover": random.integers(1, 4, 900), "slope": random.random(900)})
    assert inflation(encoding, columns)["cover"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("make", "leaks"),
    [
        (lambda burned, noise: burned * np.ceil(noise * 3), True),
        (lambda burned, noise: np.where(burned, 1990 + noise, np.nan), True),
        (lambda burned, noise: np.where(burned, 0, 1 + noise), True),
        (lambda burned, noise: burned + noise * 0.9, True),
        (lambda burned, noise: burned * (noise > 0.7) * noise, True),
        (lambda burned, noise: burned * 0.6 + noise, False),
        (lambda burned, noise: np.where(burned, 1, noise > 0.4), False),  # only forest burns
        (lambda burned, noise: np.where(noise > 0.8, np.nan, noise), False),
    ],
)
def test_leaks_are_told_from_strong_factors(make, leaks):
    burned = np.arange(600) < 300
    assert bool(find_leak(Factor("v"), make(burned, np.random.default_rng(0).random(600)), burned)) == leaks


def test_trees_predict_as_their_libraries_do():
    random = np.random.default_rng(0)
    columns, unseen = random.random((2, 700, 6), np.float32)
    burned = columns[:, 0] * columns[:, 1] + 0.2 * random.random(700) > 0.35
    forest = ExtraTreesClassifier(12, max_depth=11, random_state=0).fit(columns, burned)
    booster = lightgbm.train(
        {"objective": "binary", "verbosity": -1, "num_threads": 1}, lightgbm.Dataset(columns, burned), 20
    )
    for rows in (columns, unseen):
        assert_allclose(
            Trees.of([forest_trees(forest)]).predict(rows)[0], forest.predict_proba(rows)[:, 1], atol=1e-5
        )
        assert_allclose(
            Trees.of([boosted_trees(booster)], True).predict(rows)[0], booster.predict(rows), atol=1e-5
        )


def test_the_kernel_model_is_a_regression_on_radial_basis_functions():
    random = np.random.default_rng(0)
    centres, weights, columns = (
        random.normal(size=shape).astype(np.float32) for shape in ((9, 6), (5, 9), (300, 6))
    )
    ones = np.ones(6, np.float32)
    kernel = Kernel(-2 * ones, 2 * ones, ones / 2, centres / 2, weights, ones[:5])
    likeness = rbf_kernel(centres, columns.clip(-2, 2), gamma=0.25)
    assert_allclose(kernel.likeness(kernel.placed(columns)), likeness, atol=1e-5)
    assert_allclose(kernel.predict(columns), expit(weights @ likeness + 1), atol=1e-5)


@pytest.mark.parametrize("cell", ["rnn", "lstm"])
@pytest.mark.parametrize("steps", [[0, 1, 3, 4, 7], [0, 7]])
def test_networks_predict_as_pytorch_does(cell, steps):
    torch = pytest.importorskip("torch")
    from scarline.susceptibility.models.network_training import Network

    torch.manual_seed(0)
    network = Network(cell, np.array(steps), 16, 0.2).eval()
    columns = np.random.default_rng(0).normal(0, 8, (300, 7)).astype(np.float32)  # saturates some gates
    members = network.exported().predict(columns)
    assert_allclose(members[0], network(torch.tensor(columns)).sigmoid().detach(), atol=2e-5)
    assert members[1:].std(axis=0).min() > 0


def test_neighbourhoods_are_gaussian_means_of_the_known_cells():
    values = gaussian_filter(np.random.default_rng(0).normal(size=(192, 192)), 5).astype(np.float32)
    values[:, 110:] = np.nan
    around = Surroundings(Encoding((Factor("v"),), True), {"v": values})
    rows, columns = np.mgrid[64:128:5, 64:110:5].reshape(2, -1)
    found = around.columns(rows, columns, around.values(rows, columns))
    for index, sigma in enumerate((2, 6, 16), 1):
        weights = gaussian_filter(np.isfinite(values) * 1.0, sigma, mode="constant")
        expected = (gaussian_filter(np.nan_to_num(values), sigma, mode="constant") / weights.clip(1e-9))[
            rows, columns
        ]
        assert_allclose(found[:, index], expected, atol=0.1 * np.nanstd(values))


def test_aspect_is_a_circle_and_level_ground_is_kept():
    encoding = Encoding((Factor("aspect", "bearings"), Factor("slope")))
    values = {"aspect": np.array([359, 1, 180, np.nan]), "slope": np.zeros(4)}
    assert_allclose(encoding.at_cells(values)[:, :2], [[0, 1], [0, 1], [0, -1], [0, 0]], atol=0.02)
    assert encoding.known(values).all()


def scattered(seed, scars, reach):
    random = np.random.default_rng(seed)
    scar = np.r_[np.arange(200) % scars, np.full(200, -1)]
    fire = random.uniform(0, reach, (scars, 2))[scar[:200]] + random.normal(0, 900, (200, 2))
    xy, nothing = np.vstack([fire, random.uniform(0, 50_000, (200, 2))]), np.zeros((400, 1))
    return Sample(quantities("v"), nothing, nothing, scar >= 0, np.ones(400, bool), xy, scar, scar * 0)


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from([8_000, 50_000]))
def test_folds_keep_scars_whole_and_are_never_empty(seed, scars, reach):
    sample = in_blocks(scattered(seed, scars, reach), 5_000)
    folds = spatial_folds(sample, seed)
    assert bool(folds) == (len(set(sample.block[sample.burned])) >= 3)
    for held in folds:
        assert not set(sample.scar[held & sample.burned]) & set(sample.scar[~held])
        assert not set(sample.block[held]) & set(sample.block[~held])
        assert 0 < sample.burned[held].mean() < 1
    assert not folds or (np.sum(folds, axis=0) == 1).all()


def test_the_random_split_holds_out_three_tenths_of_each_class():
    sample = scattered(0, 5, 50_000)
    assert np.bincount(sample.burned[random_split(sample, 0)]).tolist() == [60, 60]


def test_classes_are_in_order():
    breaks = natural_breaks(np.random.default_rng(0).random(100_000))
    assert [round(b - a, 1) for a, b in pairwise([0, *breaks, 1])] == [0.2] * 5


@pytest.mark.parametrize(
    ("name", "make", "leaks"),
    [
        ("v", lambda burned, noise: 1.0 * (burned ^ (noise > 0.96)), True),  # another record of the fires
        ("v", lambda burned, noise: np.where(~burned & (noise > 0.4), np.nan, noise), True),
        ("wind_at_start", lambda burned, noise: burned * noise, True),
        ("FireDensity", lambda burned, noise: burned * 0.6 + noise, True),
        ("fire_weather_index", lambda burned, noise: burned * 0.6 + noise, False),
        ("forest", lambda burned, noise: np.where(burned, 1, noise > 0.92), False),
        ("altitude", lambda burned, noise: burned + noise, False),
    ],
)
def test_a_tables_looser_leaks_are_told_from_strong_factors(name, make, leaks):
    burned = np.arange(600) < 300
    values = make(burned, np.random.default_rng(0).random(600))
    assert bool(find_leak(Factor(name), values, burned, blanks_are_filled=True)) == leaks
