"""Time the paper's CNN-BiLSTM beside the same network in Keras, and measure what bfloat16 changes.

Usage: python benchmarks/cnn_bilstm.py KERAS_PYTHON KERAS_SCRIPT [PREPARED_DATA MODEL]

The Keras script prints `train_samples_per_s` and `predict_patches_per_s` as one line of JSON.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import average_precision_score

from scarline.spread.daily.folds import split
from scarline.spread.daily.patches import window
from scarline.spread.daily.store import Store
from scarline.spread.model import load_model
from scarline.spread.training.building import PAPER
from scarline.spread.training.daily import RunPredictor
from scarline.spread.training.daily_networks import daily_network
from scarline.spread.training.loop import Trainer

SAMPLES = 32


def per_second(work):
    work()
    start = time.perf_counter()
    work()
    return SAMPLES / (time.perf_counter() - start)


def speeds(keras_command):
    keras = json.loads(subprocess.run(keras_command, capture_output=True, check=True).stdout.splitlines()[-1])
    random = np.random.default_rng(0)
    network = daily_network("cnn-bilstm", ["fire", *map(str, range(16))], 4)
    trainer, seen = Trainer(network, PAPER), (random.random((2, 50, 50)) < 0.05).astype(np.float32)
    batches = [
        (random.random((4, 2, 17, 50, 50), np.float32), seen, np.ones_like(seen)) for _ in range(SAMPLES // 2)
    ]
    ours = {"train_samples_per_s": per_second(lambda: [trainer.step(batch, 0) for batch in batches])}
    predictor, days = RunPredictor(network), random.random((SAMPLES + 3, 17, 50, 50), np.float32)
    ours["predict_patches_per_s"] = per_second(lambda: predictor(days))
    for name, rate in ours.items():
        print(f"{name}: {rate:.1f}, Keras {keras[name]:.1f}, ratio {rate / keras[name]:.1f}")


def precision(store, model):
    days = defaultdict(list)
    for fire, day, corner in split(store, "held-out")["test"]:
        days[fire, corner].append(day)
    runs = [(fire, range(min(each), max(each) + 1), window(corner)) for (fire, corner), each in days.items()][
        ::6
    ]
    seen = np.concatenate([store.frames(fire, ["fire"], run, cells) for fire, run, cells in runs]).ravel()
    frames = [
        store.frames(fire, store.channels, range(run[0] - 4, run[-1]), cells) for fire, run, cells in runs
    ]
    for reduced in (True, False):
        with patch("scarline.spread.training.hardware.has_bfloat16", return_value=reduced):
            chance = np.concatenate(list(map(RunPredictor.of(model), frames))).ravel()
        print(f"AP in {'bfloat16' if reduced else 'float32'}: {average_precision_score(seen, chance):.5f}")


if __name__ == "__main__":
    speeds(sys.argv[1:3])
    if sys.argv[3:]:
        precision(Store(Path(sys.argv[3])), load_model(sys.argv[4]))
