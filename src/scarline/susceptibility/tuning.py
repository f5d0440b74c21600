"""Choose factors and settings with Optuna, seeing only the rows that the model will be trained on."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import optuna

from scarline.susceptibility.models.fitting import Recipe, fit
from scarline.susceptibility.samples import Sample
from scarline.susceptibility.scores import auc
from scarline.susceptibility.splits import spatial_folds

INNER_FOLDS = 3
LEAST_GAIN = 0.003
"""Of AUC. The best of many trials beats the defaults by about this much through luck."""
USE = "use "
_NETWORK = {
    "units": [16, 32, 64],
    "dropout": (0.05, 0.5),
    "learning_rate": (0.001, 0.02),
}
_TREES = {"max_depth": (4, 20), "min_samples_leaf": (1, 40)}
SPACES: dict[str, dict[str, Any]] = {
    "ensemble": {**_TREES, "learning_rate": (0.02, 0.2), "sharpness": (0.25, 4.0), "C": (0.1, 10.0)},
    "forest": _TREES,
    "logistic": {"C": (0.01, 100.0)},
    "rnn": _NETWORK,
    "lstm": _NETWORK,
}
"""A list of choices, or a range that is searched on a logarithmic scale."""


def tune(recipe: Recipe, sample: Sample, seconds: float) -> tuple[Recipe, dict[str, Any]]:
    """The best recipe found, and an account of the search. A fit that has begun may overrun `seconds`."""
    deadline, names = time.monotonic() + seconds, sample.encoding.names
    folds = spatial_folds(sample, recipe.seed + 2, INNER_FOLDS, 2)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=5)
    )
    study.enqueue_trial(
        {name: recipe.settings[name] for name in SPACES[recipe.name]} | {USE + name: 1.0 for name in names}
    )

    def proposed(trial: optuna.trial.BaseTrial) -> Recipe:
        changes = {name: _suggest(trial, name, space) for name, space in SPACES[recipe.name].items()}
        without = [name for name in names if trial.suggest_float(USE + name, 0, 1) < 0.2]
        return replace(recipe, changes=changes, without=without if len(without) < len(names) else ())

    def score(trial: optuna.Trial) -> float:
        candidate, scores = replace(proposed(trial), with_spread=False), np.zeros(len(sample))
        for held in folds:
            if time.monotonic() > deadline:
                raise optuna.TrialPruned
            model = fit(candidate, sample.take(~held))
            scores[held] = model.predict(sample.take(held).columns_for(model.encoding))
        return auc(sample.burned, scores)

    if folds:
        study.optimize(score, timeout=seconds)
    done = [trial.value for trial in study.trials if trial.value is not None]
    if done and max(done) >= done[0] + LEAST_GAIN:
        recipe = proposed(study.best_trial)
    return recipe, {"trials": len(done), "settings": recipe.settings, "without": list(recipe.without)}


def _suggest(trial: optuna.trial.BaseTrial, name: str, space: Any) -> Any:
    if isinstance(space, list):
        return trial.suggest_categorical(name, space)
    suggest: Any = trial.suggest_int if isinstance(space[0], int) else trial.suggest_float
    return suggest(name, *space, log=True)
