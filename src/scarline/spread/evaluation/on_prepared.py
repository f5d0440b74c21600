"""Score models on prepared daily maps, all on the same cells and target."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.daily.folds import Sample, all_samples, scored_cells, split
from scarline.spread.daily.patches import Corner, blend, window
from scarline.spread.daily.store import Store
from scarline.spread.evaluation.result import FIXED_THRESHOLD, Evaluation, overlap_notice
from scarline.spread.evaluation.scenes import Record, Scene, baselines
from scarline.spread.model import Model, load_model
from scarline.spread.provenance import shares_ground
from scarline.spread.training.building import Settings, build_model
from scarline.spread.training.daily import RunPredictor, check_fits

DAYS_AT_ONCE = 32
NEW_GROUND_DAYS = 30
SWEPT_TIME_STEPS = range(1, 8)
PROTOCOLS = {
    "held-out": "Held-out protocol: the test fold took no part in training, early stopping or the threshold. "
    "Every cell within 5 km of the last four days' fire is scored.",
    "paper": "The paper's protocol, which is optimistic: overlapping patches are split at random, only "
    "patches with fire tomorrow count, and the threshold is tuned on the fold that is reported.",
}


def evaluate_prepared(
    store: Store,
    models: Mapping[str, Model],
    protocol: str | None,
    sweep_steps: int | None,
    progress: Progress,
) -> Evaluation:
    protocol = protocol or store.about["protocol"]
    for model in models.values():
        if not model.reads_daily_maps:
            raise InputError(
                f"{model.path.name} reads detections, not daily maps. Evaluate it on a detections file."
            )
        check_fits(model, store)
    own_data = {model.card["fingerprint"] == store.about["fingerprint"] for model in models.values()}
    if len(own_data) > 1:
        raise InputError("Only some of the models were trained on this data. Evaluate the two kinds apart.")
    notices = []
    if own_data == {True}:
        for model in models.values():
            if (trained := model.card["protocol"]) != protocol:
                raise InputError(
                    f"{model.path} was trained under the {trained} protocol, whose folds differ. "
                    f"Give --protocol {trained}, or train it again."
                )
        folds, method = split(store, protocol), PROTOCOLS[protocol]
    elif protocol == "paper" or sweep_steps:
        raise InputError(
            "--protocol paper and --time-step-sweep need the data that the models were trained on."
        )
    else:
        folds = {"test": all_samples(store, protocol)}
        method = (
            f"The models were trained on other data, so all days test them. Threshold: {FIXED_THRESHOLD}."
        )
    headline = "test" if "test" in folds else "validation"
    if not folds[headline]:
        raise InputError(f"{store.folder} has no fully observed day to score. Prepare more days.")
    tested = [store.fires[name] for name in {sample.fire for sample in folds[headline]}]
    for name, model in models.items():
        earlier = model.card["fine_tuned_from"] + (model.card["trained_on"] if own_data == {False} else [])
        if shares_ground(earlier, tested):
            notices.append(overlap_notice(name))

    record = _score(store, models, folds, headline, protocol, progress)
    first = next(iter(models.values()))
    sweep = list(_sweep(store, first, folds, protocol, sweep_steps, progress)) if sweep_steps else []
    return Evaluation(protocol, method, models, record, notices, sweep)


def _sweep(
    store: Store, model: Model, folds: dict[str, list[Sample]], protocol: str, steps: int, progress: Progress
) -> Iterator[dict[str, Any]]:
    """Retrain with each number of days. This is a choice of model, so it is scored on the validation fold."""
    recipe = {name: model.card["training"][name] for name in ("batch", "learning_rate", "seed")}
    with tempfile.TemporaryDirectory() as scratch:
        for days in SWEPT_TIME_STEPS:
            path, settings = (
                Path(scratch, f"{days}.onnx"),
                Settings(model.card["network"], protocol, days, steps=steps, **recipe),
            )
            build_model([store.folder], path, settings, progress)
            only = {"validation": folds["validation"]}
            tally = _score(store, {"swept": load_model(path)}, only, "", protocol, progress).tallies["swept"][
                "validation"
            ]
            yield {"time_steps": days, "training_steps": steps, **tally.summary(tally.best_threshold())}


def _score(
    store: Store,
    models: Mapping[str, Model],
    folds: Mapping[str, Sequence[Sample]],
    headline: str,
    protocol: str,
    progress: Progress,
) -> Record:
    record, predictors = Record(headline), {name: RunPredictor.of(model) for name, model in models.items()}
    stretches: dict[tuple[str, int], dict[tuple[int, str], list[Corner]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for fold, samples in folds.items():
        for fire, day, corner in samples:
            stretches[fire, day // DAYS_AT_ONCE][day, fold].append(corner)

    for (fire, _), wanted in sorted(stretches.items()):
        predicted = {
            name: _predict(store, fire, model, predictors[name], wanted, progress)
            for name, model in models.items()
        }
        for (day, fold), corners in sorted(wanted.items()):
            scene = _scene(store, fire, day, fold, corners, protocol)
            patches = {
                name: {corner: each[day, corner] for corner in corners} for name, each in predicted.items()
            }
            maps = {name: blend(scene.seen.shape, each) for name, each in patches.items()}
            last, before = (store.map(fire, "fire", day - ago) for ago in (1, 2))
            maps |= baselines(last, 0.75 * last + 0.25 * before, scene.cell_m)
            record.add(scene, maps, {name: list(each.values()) for name, each in patches.items()})
    return record


def _predict(
    store: Store,
    fire: str,
    model: Model,
    predictor: RunPredictor,
    wanted: Mapping[tuple[int, str], list[Corner]],
    progress: Progress,
) -> dict[tuple[int, Corner], np.ndarray]:
    steps, days_of = model.card["time_steps"], defaultdict(set)
    result: dict[tuple[int, Corner], np.ndarray] = {}
    for (day, _), corners in wanted.items():
        for corner in corners:
            days_of[corner].add(day)
    for done, (corner, each) in enumerate(days_of.items()):
        progress(f"Scoring {model.card['name']}", done, len(days_of))
        days = np.sort(list(each))
        for run in np.split(days, np.flatnonzero(np.diff(days) > steps) + 1):
            frames = store.frames(
                fire, model.card["channels"], range(run[0] - steps, run[-1]), window(corner)
            )
            probability = predictor(frames)
            result |= {(day, corner): probability[day - run[0]] for day in run.tolist()}
    return result


def _scene(store: Store, fire: str, day: int, fold: str, corners: list[Corner], protocol: str) -> Scene:
    seen, windows = store.map(fire, "fire", day) > 0, list(map(window, corners))
    cells = np.zeros_like(seen) if protocol == "paper" else scored_cells(store, fire, day)
    for each in windows * (protocol == "paper"):
        cells[each] = True
    burned = np.any(
        [store.map(fire, "fire", each) for each in range(max(day - NEW_GROUND_DAYS, -1), day)], axis=0
    )
    date = pd.Timestamp(store.fires[fire]["first_day"]) + pd.Timedelta(days=day)
    variables: dict[str, np.ndarray] = {}
    for name in store.channels:
        values = store.map(fire, name, day - 1)
        if name in ("wind_direction", "aspect"):  # a bearing has no order, so its components are correlated
            variables |= {
                f"{name}_east": np.sin(np.radians(values)),
                f"{name}_north": np.cos(np.radians(values)),
            }
        else:
            variables[name] = values.astype(np.float32)
    cell_m = store.about["cell_m"]
    return Scene(
        fold,
        fire,
        f"{date:%Y-%m-%d}",
        cell_m,
        seen,
        ~burned,
        cells,
        windows,
        variables,
        protocol == "paper",
    )
