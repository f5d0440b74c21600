"""The models that can be asked for, and their settings."""

from importlib.util import find_spec
from typing import Any

from scarline.errors import missing_extra
from scarline.tables import key

DEFAULT = "ensemble"
NETWORKS = ("rnn", "lstm")
BASELINES = ("forest", "logistic")
COORDINATES = "coordinates"
TITLES = {
    "ensemble": "Ensemble",
    "forest": "Random forest",
    "logistic": "Logistic regression",
    "rnn": "RNN",
    "lstm": "LSTM",
    COORDINATES: "Coordinates only",
}
_NETWORK = {"sequence": "either", "units": 32, "dropout": 0.2, "learning_rate": 0.005}
SETTINGS: dict[str, dict[str, Any]] = {
    "ensemble": {"max_depth": 13, "min_samples_leaf": 3, "learning_rate": 0.07, "sharpness": 1.0, "C": 1.0},
    "forest": {"max_depth": 10, "min_samples_leaf": 5},
    "logistic": {"C": 1.0},
    "rnn": _NETWORK,
    "lstm": _NETWORK,
}
_OTHER_NAMES = {
    "default": DEFAULT,
    "rf": "forest",
    "randomforest": "forest",
    "logisticregression": "logistic",
}


def model_name(text: str) -> str | None:
    name = _OTHER_NAMES.get(key(text), key(text))
    if name in NETWORKS and not find_spec("torch"):
        raise missing_extra(f"Training the {TITLES[name]} needs PyTorch", "train")
    return name if name in SETTINGS else None
