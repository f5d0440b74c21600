"""Load a model file: an ONNX graph, which holds no code, with its card inside."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

from scarline.errors import InputError
from scarline.spread.channels import CHANNELS
from scarline.spread.surroundings import Layers

FORMAT_VERSION = 1
CARD_KEY = "scarline_card"
SHIPPED = Path(__file__).with_name("shipped.onnx")
UNSEALED = "checksum".ljust(64, "?")
_ANY_CARD = {"name", "channels", "layers", "training", "runs", "trained_on", "cell_m"}
_CARD_FIELDS: dict[str, set[str | None]] = {
    "detections": {*_ANY_CARD, "context", "steering"},
    "daily_maps": {*_ANY_CARD, "network", "time_steps", "variables", "land_cover_classes", "spread_rate_m"},
}
MAX_BYTES = 500 * 1024**2
STRIDE = 8
"""The network halves its grid three times, so sides and tile origins are multiples of this."""


@dataclass(frozen=True)
class Model:
    path: Path
    card: dict[str, Any]
    session: onnxruntime.InferenceSession

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to a worker whole, and is told from another model by its bytes."""
        return _parse, (str(self.path), self.path.read_bytes())

    @property
    def reads_daily_maps(self) -> bool:
        """Whether it was trained on prepared daily burn maps, and not on the detections themselves."""
        return self.card["input"] == "daily_maps"

    def check_layers(self, layers: Layers) -> None:
        name = "The shipped model" if self.path == SHIPPED else f"The model {self.path}"
        usable = self.card["layers"]
        for layer in set(layers.given) - set(usable):
            options = " and ".join(map(_option, usable)) or "no layers"
            raise InputError(f"{name} cannot use {_option(layer)}: it takes {options}. Leave that out.")
        if self.reads_daily_maps and (missing := [layer for layer in usable if layer not in layers.given]):
            raise InputError(f"{name} was trained with {' and '.join(map(_option, missing))}. Give the same.")

    def select(self, context: pd.DataFrame) -> np.ndarray:
        """The columns of `describe_fires` that this model was trained with, in its order."""
        if unknown := set(self.card["context"]) - set(context):
            raise InputError(
                f"The model needs {min(unknown)!r}, which this scarline lacks. Upgrade scarline."
            )
        return context[self.card["context"]].to_numpy(np.float32)

    def predict(self, channels: np.ndarray, context: np.ndarray) -> np.ndarray:
        chosen = channels[[CHANNELS.index(name) for name in self.card["channels"]]]
        return self.session.run(None, {"channels": chosen[None], "context": context[None]})[0][0]


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """Load the model at `path`. None and "shipped" mean the one that ships with scarline."""
    return _shipped() if path is None or str(path) == "shipped" else _load(Path(path))


@cache
def _shipped() -> Model:
    return _load(SHIPPED)


def _load(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"The model {path} does not exist or is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1024**2} MB, too large for a model. Check the path.")
    try:
        return _parse(str(path), path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check its permissions.") from error


def _parse(path: str, content: bytes) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # fires run side by side, which scales better
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        card = json.loads(session.get_modelmeta().custom_metadata_map[CARD_KEY])
        is_known = card["format_version"] <= FORMAT_VERSION and (
            card["input"] == "daily_maps" or set(card["channels"]) <= set(CHANNELS)
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise _damaged(path) from error
    if not is_known:
        raise InputError(f"{path} was made by a newer scarline. Upgrade scarline to use it.")
    if not _is_whole(content, card):
        raise _damaged(path)
    return Model(Path(path), card, session)


def sealed(content: bytes) -> bytes:
    """Fill in the checksum of a model file whose card holds `UNSEALED`."""
    return content.replace(UNSEALED.encode(), hashlib.sha256(content).hexdigest().encode())


def _is_whole(content: bytes, card: dict[str, Any]) -> bool:
    """A changed weight would still load, and draw a plausible wrong map. The first models had no checksum."""
    if not _CARD_FIELDS.get(card["input"], {None}) <= set(card):
        return False
    checksum = card.get("sha256")
    return checksum is None or sealed(content.replace(str(checksum).encode(), UNSEALED.encode())) == content


def _damaged(path: str) -> InputError:
    return InputError(f"{path} is damaged or is not a scarline model. Copy or train it again.")


def _option(layer: str) -> str:
    return f"--{layer.replace('_', '-')}"
