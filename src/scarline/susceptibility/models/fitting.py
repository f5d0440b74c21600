"""Fit each kind of model. Whatever is learned, from scaling on, is learned from the rows given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.models.model import Envelope, Model, Part, Scaling
from scarline.susceptibility.models.names import NETWORKS, SETTINGS
from scarline.susceptibility.models.regressions import FURTHEST, Kernel, Linear
from scarline.susceptibility.models.trees import Trees, boosted_trees, forest_trees
from scarline.susceptibility.samples import Sample
from scarline.susceptibility.screening import MAX_VIF, drop_collinear
from scarline.susceptibility.splits import MIN_TO_TRAIN, deal_blocks, least_class, random_split

MEMBERS = 5
EXTRA_TREES, BOOSTING_ROUNDS, CENTRES = 14, 120, 192
Fitted = tuple[list[Part], Sequence[Sequence[float]]]


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int = 0
    max_vif: float = MAX_VIF
    changes: Mapping[str, Any] = field(default_factory=dict)
    without: Collection[str] = ()
    with_spread: bool = False
    """Whether to fit members that serve only the map of uncertainty."""

    @property
    def settings(self) -> dict[str, Any]:
        return {**SETTINGS[self.name], **self.changes}


def vif_rounds(sample: Sample, max_vif: float) -> list[dict[str, float]]:
    own = sample.encoding.only(sample.encoding.names)
    columns = sample.columns[sample.paired, : own.channels]
    return drop_collinear(own, Scaling.of(columns)(columns), max_vif)


def fit(recipe: Recipe, sample: Sample) -> Model:
    kept = set(vif_rounds(sample, recipe.max_vif)[-1])
    encoding = sample.encoding.only(
        kept - set(recipe.without) or kept, neighbourhoods=recipe.name == "ensemble"
    )
    if recipe.name != "ensemble":
        sample = sample.pairs()
    columns = sample.columns_for(encoding)
    scaling = Scaling.of(columns)
    columns, card = scaling(columns), {"settings": recipe.settings}
    if recipe.name in NETWORKS:
        parts, weights = _network(recipe, sample, columns, encoding, card)
    else:
        parts, weights = {"ensemble": _ensemble, "forest": _forest, "logistic": _logistic}[recipe.name](
            recipe, sample, columns
        )
    shares = np.array(weights, np.float32)
    envelope = Envelope.of(encoding, sample.values_of(encoding.names))
    return Model(
        recipe.name, encoding, scaling, envelope, parts, shares / shares.sum(axis=1, keepdims=True), card
    )


def paper_forest(seed: int, **changes: Any) -> RandomForestClassifier:
    settings = {"n_estimators": 100, "max_samples": 0.7, **SETTINGS["forest"], **changes}
    return RandomForestClassifier(random_state=seed, **settings)


def gini_importance(sample: Sample, names: Collection[str], seed: int) -> dict[str, float]:
    """The mean decrease of impurity in the paper's forest, summed over each factor's channels."""
    encoding, pairs = sample.encoding.only(names), sample.pairs()
    columns = pairs.columns_for(encoding)
    shares = paper_forest(seed).fit(Scaling.of(columns)(columns), pairs.burned).feature_importances_
    return {name: float(shares[encoding.owners == name].sum()) for name in encoding.names}


def from_coordinates(sample: Sample, seed: int) -> Any:
    """A function of positions that knows only where the training fires were."""
    pairs, origin = sample.pairs(), sample.xy.mean(axis=0)
    turned = np.array([[1, 0, 1, 1], [0, 1, 1, -1]])  # diagonals too, so that its patches need not be boxes
    forest = ExtraTreesClassifier(60, min_samples_leaf=3, random_state=seed)
    forest.fit((pairs.xy - origin) @ turned, pairs.burned)
    return lambda other: forest.predict_proba((other.xy - origin) @ turned)[:, 1]


def _member_rows(sample: Sample, seed: int) -> list[NDArray]:
    """Each member goes without a fifth of the blocks, and draws as many absences as it has presences."""
    folds, random = deal_blocks(sample, MEMBERS, seed + 1), np.random.default_rng(seed)
    members = []
    for fold in range(MEMBERS):
        kept = (folds != fold) | (least_class(sample, folds != fold) < MIN_TO_TRAIN)
        fire, none = (
            random.permutation(np.flatnonzero(kept & rows)) for rows in (sample.burned, ~sample.burned)
        )
        members.append(np.r_[fire[: len(none)], none[: len(fire)]])
    return members


def _ensemble(recipe: Recipe, sample: Sample, columns: NDArray) -> Fitted:
    """Extra trees count a half, and a kernel regression and boosted trees a quarter each."""
    settings, burned, members = recipe.settings, sample.burned, _member_rows(sample, recipe.seed)
    forests = [
        ExtraTreesClassifier(
            EXTRA_TREES,
            max_features=0.3,
            max_depth=settings["max_depth"],
            min_samples_leaf=settings["min_samples_leaf"],
            random_state=recipe.seed + index,
        ).fit(columns[rows], burned[rows])
        for index, rows in enumerate(members)
    ]
    boosting = {
        "objective": "binary",
        "learning_rate": settings["learning_rate"],
        "num_leaves": 16,
        "max_depth": 5,
        "extra_trees": True,  # the best cut fits single scars; a random one carries over to new ground
        "feature_fraction": 0.3,
        "lambda_l2": 10,
        "min_data_in_leaf": int(np.clip(burned.sum() // 10, 3, 20)),
        "max_bin": 63,
        "seed": recipe.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    balance = np.where(burned, 1, burned.sum() / (~burned).sum())
    booster = lightgbm.train(boosting, lightgbm.Dataset(columns, burned, weight=balance), BOOSTING_ROUNDS)
    parts: list[Part] = [
        Trees.of([forest_trees(forest) for forest in forests]),
        _kernel(recipe, sample, columns, members),
        Trees.of([boosted_trees(booster)], boosted=True),
    ]
    return parts, [[2] * MEMBERS + [1] * MEMBERS + [MEMBERS]] * 2


def _kernel(recipe: Recipe, sample: Sample, columns: NDArray, members: list[NDArray]) -> Kernel:
    paired = columns[sample.paired]
    mean, deviation = paired.mean(axis=0), paired.std(axis=0)
    scale = np.float32(recipe.settings["sharpness"] / columns.shape[1]) ** 0.5 / deviation.clip(min=1e-6)
    kernel = Kernel(mean - FURTHEST * deviation, mean + FURTHEST * deviation, scale, *[np.zeros(0)] * 3)
    centres = kernel.placed(np.random.default_rng(recipe.seed).permutation(paired)[:CENTRES])
    kernel = replace(kernel, centres=centres)
    # Nyström's basis, in which an ordinary ridge penalty is the kernel's own.
    sizes, axes = np.linalg.eigh(kernel.likeness(centres).astype(float))
    basis = (axes / np.sqrt(sizes.clip(min=1e-3))).astype(np.float32)
    linear = _regressions(
        kernel.likeness(kernel.placed(columns)).T @ basis, sample.burned, members, recipe.settings["C"]
    )
    return replace(kernel, weights=linear.weights @ basis.T, intercepts=linear.intercepts)


def _regressions(columns: NDArray, burned: NDArray, members: Sequence[Any], strength: float) -> Linear:
    fits = [
        LogisticRegression(C=strength, solver="newton-cholesky").fit(
            columns[rows].astype(float), burned[rows]
        )
        for rows in members
    ]
    return Linear(
        np.array([each.coef_[0] for each in fits], np.float32),
        np.array([each.intercept_[0] for each in fits], np.float32),
    )


def _with_others(count: int) -> list[list[int]]:
    """The weights when the first member is the model, and any others show its uncertainty."""
    return [[1] + [0] * count, [0 if count else 1] + [1] * count]


def _forest(recipe: Recipe, sample: Sample, columns: NDArray) -> Fitted:
    forests = [paper_forest(recipe.seed, **recipe.settings).fit(columns, sample.burned)]
    for index, rows in enumerate(_member_rows(sample, recipe.seed) if recipe.with_spread else ()):
        forests.append(
            paper_forest(recipe.seed + index, n_estimators=20, **recipe.settings).fit(
                columns[rows], sample.burned[rows]
            )
        )
    return [Trees.of([forest_trees(forest) for forest in forests])], _with_others(len(forests) - 1)


def _logistic(recipe: Recipe, sample: Sample, columns: NDArray) -> Fitted:
    others = _member_rows(sample, recipe.seed) if recipe.with_spread else []
    return [_regressions(columns, sample.burned, [slice(None), *others], recipe.settings["C"])], _with_others(
        len(others)
    )


def _network(
    recipe: Recipe, sample: Sample, columns: NDArray, encoding: Encoding, card: dict[str, Any]
) -> Fitted:
    """The paper does not say how factors become a sequence, so blocks held out of training decide."""
    from scarline.susceptibility.models.network_training import DROPOUT_MEMBERS, train_network

    held = deal_blocks(sample, MEMBERS, recipe.seed + 1) == MEMBERS - 1
    if min(least_class(sample, held), least_class(sample, ~held)) < MIN_TO_TRAIN:
        held = random_split(sample, recipe.seed)
    starts, settings = np.cumsum([0, *(factor.width for factor in encoding.factors)]), recipe.settings
    trained = {
        sequence: train_network(recipe.name, steps, columns, sample.burned, held, settings, recipe.seed)
        for sequence, steps in (("factors", starts), ("single", starts[[0, -1]]))
        if settings["sequence"] in (sequence, "either")
    }
    best = min(trained, key=lambda sequence: min(trained[sequence][1]["validation"]))
    network, card["mse_by_epoch"] = trained[best]
    card["settings"] = settings | {"sequence": best}
    return [network], _with_others(DROPOUT_MEMBERS)
