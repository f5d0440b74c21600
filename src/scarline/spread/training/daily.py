"""Train a network on prepared daily maps, and run it over many days."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.daily.channels import LAYER_OF
from scarline.spread.daily.folds import Sample, split
from scarline.spread.daily.patches import SIDE, window
from scarline.spread.daily.store import Store
from scarline.spread.model import Model
from scarline.spread.training.daily_networks import BEARINGS, daily_network
from scarline.spread.training.export import load_weights, to_onnx
from scarline.spread.training.hardware import best_device, fast_precision
from scarline.spread.training.loop import Batch, Checkpoint, Recipe, fit

TITLES = {
    "unet": "U-Net",
    "cnn-bilstm": "CNN-BiLSTM",
    "cnn-lstm": "CNN-LSTM",
    "lstm": "LSTM",
    "attention": "CNN-BiLSTM with attention",
}
SHARED_WITH_DATA = ("source", "cell_m", "spread_rate_m", "variables", "land_cover_classes", "channels")
VALIDATION_PATCHES = 160


def train_on_days(
    store: Store,
    name: str,
    protocol: str,
    time_steps: int,
    recipe: Recipe,
    seed: int,
    start: Model | None,
    checkpoint: Checkpoint,
    progress: Progress,
) -> tuple[onnx.ModelProto, dict[str, Any]]:
    progress("Cutting patches", 0, 1)
    folds = split(store, protocol)
    torch.manual_seed(seed)
    network = daily_network(name, store.channels, time_steps)
    learned_from = folds["training"] + folds["validation"]
    if start:
        check_fits(start, store)
        load_weights(network, start.path, "0.")
    else:
        scaled_on = learned_from if protocol == "paper" else folds["training"]
        network.scaling.statistics = torch.from_numpy(_statistics(store, scaled_on))

    def draw(size: int, random: np.random.Generator) -> Batch:
        chosen = [folds["training"][index] for index in random.integers(len(folds["training"]), size=size)]
        return _batch(store, chosen, time_steps, random if name == "unet" else None)

    order = np.random.default_rng(0).permutation(len(folds["validation"]))[:VALIDATION_PATCHES]
    checks = [
        _batch(store, [folds["validation"][index] for index in part], time_steps, None)
        for part in np.array_split(order, -(-len(order) // 16))
    ]
    run = fit(network, draw, checks, recipe, [seed], checkpoint, progress)

    progress("Saving", 0, 1)
    example = {"frames": torch.zeros(time_steps, 1, len(store.channels), SIDE, SIDE)}
    fires = dict.fromkeys(sample.fire for sample in learned_from)
    card = {key: store.about[key] for key in SHARED_WITH_DATA} | {
        "input": "daily_maps",
        "name": TITLES[name],
        "network": name,
        "meaning": "Chance that a place is in the burn map of the 24 hours after the issue time",
        "time_steps": time_steps,
        "layers": list(dict.fromkeys(LAYER_OF[variable] for variable in store.about["variables"])),
        "protocol": protocol,
        "fingerprint": store.about["fingerprint"],
        "trained_on": [{"name": fire, "months": store.fires[fire]["months"]} for fire in fires],
        "fine_tuned_from": start.card["trained_on"] + start.card["fine_tuned_from"] if start else [],
        "runs": [run | {"cases": len(folds["training"])}],
    }
    return to_onnx(nn.Sequential(network, nn.Sigmoid()), example, [None]), card


def check_fits(model: Model, store: Store) -> None:
    if missing := [name for name in model.card["channels"] if name not in store.channels]:
        raise InputError(
            f"{model.path} needs {', '.join(missing)}, which {store.folder} lacks. Prepare it again."
        )
    if model.card["cell_m"] != store.about["cell_m"]:
        raise InputError(
            f"{model.path} needs cells of {model.card['cell_m']:g} m. Prepare with that --cell-size."
        )


class RunPredictor:
    """Predicts consecutive days of one patch. Unlike ONNX Runtime, PyTorch has bfloat16 on a processor."""

    def __init__(self, network: nn.Module) -> None:
        self.device = best_device()
        self.network = network.eval().to(self.device)

    @classmethod
    def of(cls, model: Model) -> "RunPredictor":
        network = daily_network(model.card["network"], model.card["channels"], model.card["time_steps"])
        load_weights(network, model.path, "0.")
        return cls(network)

    @torch.no_grad()
    def __call__(self, frames: np.ndarray) -> np.ndarray:
        with fast_precision(self.device):
            logit = self.network(torch.from_numpy(frames)[:, None].to(self.device))
        return logit[:, 0].float().sigmoid().cpu().numpy()


def _statistics(store: Store, samples: Sequence[Sample]) -> np.ndarray:
    """Each channel's lowest and highest value, mean and deviation, over the samples' last input days."""
    days = sorted({(sample.fire, sample.day - 1) for sample in samples})
    rows = []
    for channel in store.channels:
        known = (
            values[np.isfinite(values)].astype(float)
            for values in (store.map(f, channel, d) for f, d in days)
        )
        parts = np.array([(v.min(), v.max(), v.size, v.sum(), (v * v).sum()) for v in known if v.size])
        if not len(parts):
            raise InputError(f"{channel} has no values on the training days. Prepare the data without it.")
        count, total, squares = parts[:, 2:].sum(axis=0)
        deviation = max(squares / count - (total / count) ** 2, 0) ** 0.5
        rows.append((parts[:, 0].min(), parts[:, 1].max(), total / count, deviation))
    return np.array(rows, np.float32)


def _batch(
    store: Store, samples: Sequence[Sample], time_steps: int, random: np.random.Generator | None
) -> Batch:
    inputs, targets = [], []
    for fire, day, corner in samples:
        frames = store.frames(fire, store.channels, range(day - time_steps, day), window(corner))
        seen = store.map(fire, "fire", day)[window(corner)].astype(np.float32)
        if random:
            frames, seen = reflect(frames, seen, store.channels, *random.integers(2, size=3))
        inputs.append(frames)
        targets.append(seen)
    return np.stack(inputs, axis=1), np.stack(targets), np.ones((len(samples), SIDE, SIDE), np.float32)


def reflect(
    frames: np.ndarray, seen: np.ndarray, channels: Sequence[str], across: int, down: int, diagonally: int
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror a sample. Wind and aspect turn with it."""
    frames, bearings = frames.copy(), [index for index, name in enumerate(channels) if name in BEARINGS]
    mirrors = [
        (across, 360, lambda values: values[..., ::-1]),
        (down, 180, lambda values: values[..., ::-1, :]),
        (diagonally, 270, lambda values: values.swapaxes(-1, -2)),
    ]
    for is_used, twice_its_bearing, mirror in mirrors:
        if is_used:
            frames, seen = mirror(frames), mirror(seen)
            frames[:, bearings] = (twice_its_bearing - frames[:, bearings]) % 360
    return frames, seen
