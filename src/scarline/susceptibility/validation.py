"""Score models on what they were not trained on: other ground, later years, and the paper's random 30%."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from scarline.progress import Progress
from scarline.susceptibility import scores
from scarline.susceptibility.classes import NAMES, classify, natural_breaks
from scarline.susceptibility.evidence import Evidence
from scarline.susceptibility.explaining import shuffled_predictions
from scarline.susceptibility.models.fitting import Recipe, fit, from_coordinates
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.models.names import BASELINES, COORDINATES
from scarline.susceptibility.samples import Sample
from scarline.susceptibility.splits import random_split, spatial_folds
from scarline.threads import map_in_threads

FINAL = "final"


class Trial(NamedTuple):
    """One model, trained on one side of one split."""

    split: str
    recipe: Recipe
    training: Sample
    test: Sample
    is_mapped: bool


@dataclass
class Outcome:
    predicted: NDArray
    training_mse: float
    classes: NDArray | None = None
    shuffled: NDArray | None = None
    model: Model | None = None
    tuning: dict[str, Any] | None = None


@dataclass
class Validation:
    splits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`spatial`, `later_years` and `random`, where each could be made, with the `scores` of every model."""
    models: dict[str, Model] = field(default_factory=dict)
    """Those asked for, trained on everything."""
    permutation: dict[str, dict[str, float]] = field(default_factory=dict)
    tuning: dict[str, dict[str, Any]] = field(default_factory=dict)


def validate(
    evidence: Evidence, recipes: Sequence[Recipe], tune_s: float | None, progress: Progress
) -> Validation:
    sample, seed = evidence.sample, recipes[0].seed
    mapped = [recipe.name for recipe in recipes]
    baselines = [name for name in (*BASELINES, *[COORDINATES] * sample.is_placed) if name not in mapped]
    recipes = [*recipes, *(replace(recipes[0], name=name) for name in baselines)]
    held = {
        "spatial": spatial_folds(sample, seed) if sample.is_placed else [],
        "random": [random_split(sample, seed)],
    }
    sides = {
        name: [(sample.take(~rows), sample.take(rows).pairs()) for rows in folds]
        for name, folds in held.items()
        if folds
    }
    if later := evidence.later:
        sides["later_years"] = [(later.training, later.test.pairs())]
    trials = [
        Trial(FINAL, replace(recipe, with_spread=True), sample, sample.pairs(), True)
        for recipe in recipes[: len(mapped)]
    ]
    trials += [
        Trial(split, recipe, training, test, recipe.name in mapped)
        for recipe in recipes
        for split, folds in sides.items()
        for training, test in folds
    ]
    outcomes = _run_all(trials, evidence, tune_s, progress)

    def of(split: str, name: str) -> list[Outcome]:
        return [
            each
            for trial, each in zip(trials, outcomes, strict=True)
            if (trial.split, trial.recipe.name) == (split, name)
        ]

    result = Validation()
    for split in (name for name in ("spatial", "later_years", "random") if name in sides):
        tests = [test for _, test in sides[split]]
        result.splits[split] = _score_split(
            split, tests, {recipe.name: of(split, recipe.name) for recipe in recipes}, evidence
        )
    explained = "spatial" if "spatial" in sides else "random"
    for name in mapped:
        (final,) = of(FINAL, name)
        assert final.model is not None
        result.models[name] = final.model
        result.permutation[name] = _auc_lost([test for _, test in sides[explained]], of(explained, name))
        if final.tuning:
            by_split = {split: [each.tuning for each in of(split, name)] for split in sides}
            result.tuning[name] = {"seconds": tune_s, FINAL: final.tuning, **by_split}
    return result


def _run_all(
    trials: list[Trial], evidence: Evidence, tune_s: float | None, progress: Progress
) -> list[Outcome]:
    share_s = tune_s and tune_s / sum(trial.is_mapped for trial in trials)
    step = f"Training on {evidence.facts['name']}"
    with threadpool_limits(1), _warnings_held_back():  # the trials are the parallel work
        if not share_s:
            return map_in_threads(lambda trial: _run(trial, evidence, None), trials, progress, step)
        outcomes = []
        for done, trial in enumerate(trials):  # one at a time, so that the shares add up to the budget
            progress(step, done, len(trials))
            outcomes.append(_run(trial, evidence, share_s))
        return outcomes


@contextmanager
def _warnings_held_back() -> Iterator[None]:
    """scikit-learn empties the filters as it fits, and then warns of that in another thread."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for each in caught:
        if "sklearn.utils.parallel" not in str(each.message):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def _run(trial: Trial, evidence: Evidence, tune_s: float | None) -> Outcome:
    recipe, trained_on, tuning = trial.recipe, trial.training.pairs(), None
    if recipe.name == COORDINATES:
        predict = from_coordinates(trial.training, recipe.seed)
        return Outcome(predict(trial.test), scores.mean_squared_error(trained_on.burned, predict(trained_on)))
    if tune_s and trial.is_mapped:
        from scarline.susceptibility.tuning import tune

        recipe, tuning = tune(recipe, trial.training, tune_s)
    model = fit(recipe, trial.training)

    def predicted(sample: Sample) -> NDArray:
        return model.predict(sample.columns_for(model.encoding))

    outcome = Outcome(
        predicted(trial.test),
        scores.mean_squared_error(trained_on.burned, predicted(trained_on)),
        tuning=tuning,
    )
    if trial.split == FINAL:
        outcome.model = model
    elif trial.is_mapped:
        if trial.split != "later_years":
            outcome.shuffled = shuffled_predictions(model, trial.test, recipe.seed)
        if evidence.background is not None:  # the classes of the map that this model would have drawn
            outcome.classes = classify(outcome.predicted, natural_breaks(predicted(evidence.background)))
    return outcome


def _score_split(
    split: str, tests: list[Sample], outcomes: dict[str, list[Outcome]], evidence: Evidence
) -> dict[str, Any]:
    burned = np.concatenate([test.burned for test in tests])
    blocks = (
        np.concatenate([test.block for test in tests]) if split != "random" and tests[0].is_placed else None
    )
    pooled = {name: np.concatenate([each.predicted for each in folds]) for name, folds in outcomes.items()}
    table = {}
    for name, folds in outcomes.items():
        table[name] = row = scores.describe(burned, pooled[name], blocks)
        row["training_mse"] = round(float(np.mean([each.training_mse for each in folds])), 4)
        if len(tests) > 1:
            row["fold_aucs"] = [
                round(scores.auc(test.burned, each.predicted), 4)
                for test, each in zip(tests, folds, strict=True)
            ]
        if blocks is not None and name != COORDINATES:
            ours, theirs = (
                scores.resampled_aucs(burned, pooled[each], blocks) for each in (name, COORDINATES)
            )
            row["gain_over_coordinates_95"] = scores.interval(ours - theirs)
        if classes := [each.classes for each in folds if each.classes is not None]:
            share = evidence.facts["burned_share"] if split != "later_years" else None
            row["classes"] = class_shares(burned, np.concatenate(classes), share)
    about: dict[str, Any] = {"presences": int(burned.sum()), "absences": int((~burned).sum())}
    if blocks is not None:
        with_fire = np.unique(blocks[burned], return_counts=True)[1]
        about |= {
            "block_size_m": evidence.block_size,
            "blocks": len(np.unique(blocks)),
            "blocks_with_fire": len(with_fire),
            "largest_block_share": round(float(with_fire.max() / with_fire.sum()), 4),
        }
    if split == "spatial":
        about["fold_presences"] = [int(test.burned.sum()) for test in tests]
    if split == "later_years" and evidence.later:
        first, last = evidence.facts["years"]
        about |= {
            "training_years": [first, evidence.later.year - 1],
            "test_years": [evidence.later.year, last],
        }
    return {**about, "optimistic": split == "random", "scores": table}


def class_shares(burned: NDArray, classes: NDArray, burned_share: float | None) -> list[dict[str, Any]]:
    """How the held-out burned area, and all held-out ground, divide among the classes.

    Without the share of the ground that burned, the unburned stands for it all.
    """
    fire, none = (
        np.bincount(classes[rows], minlength=len(NAMES) + 1)[1:] / rows.sum() for rows in (burned, ~burned)
    )
    ground = none + (burned_share or 0) * (fire - none)
    return [
        {
            "name": name,
            "burned_share": round(float(fire[index]), 4),
            "area_share": round(float(ground[index]), 4),
        }
        for index, name in enumerate(NAMES)
    ]


def _auc_lost(tests: list[Sample], outcomes: list[Outcome]) -> dict[str, float]:
    burned = np.concatenate([test.burned for test in tests])
    whole = scores.auc(burned, np.concatenate([each.predicted for each in outcomes]))
    shuffled = np.concatenate([each.shuffled for each in outcomes if each.shuffled is not None], axis=-1)
    return {
        name: round(whole - float(np.mean([scores.auc(burned, each) for each in shuffles])), 4)
        for name, shuffles in zip(tests[0].encoding.names, shuffled, strict=True)
    }
