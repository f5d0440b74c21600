"""A model as one file: a ZIP of a card in JSON and of plain arrays. Loading it runs no code."""

import json
import math
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from scarline.errors import InputError
from scarline.susceptibility.classes import NAMES
from scarline.susceptibility.encoding import Encoding, Factor
from scarline.susceptibility.models.model import Envelope, Model, Scaling
from scarline.susceptibility.models.names import SETTINGS
from scarline.susceptibility.models.networks import Recurrent
from scarline.susceptibility.models.regressions import Kernel, Linear
from scarline.susceptibility.models.trees import Trees

FORMAT, FORMAT_VERSION = "scarline susceptibility model", 1
CARD = "card.json"
CARD_FACTS = ("verdict", "fires", "validation", "left_out")
"""What a model remembers of its first report."""
MAX_BYTES = 512 * 2**20
_PARTS = {"trees": Trees, "kernel": Kernel, "linear": Linear, "recurrent": Recurrent}


def save_model(model: Model, path: Path) -> None:
    kinds = {kind: name for name, kind in _PARTS.items()}
    card = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": model.name,
        "factors": [asdict(factor) for factor in model.encoding.factors],
        "neighbourhoods": model.encoding.neighbourhoods,
        "parts": [kinds[type(part)] for part in model.parts],
        "about": model.card,
    }
    groups: dict[str, Any] = {"scaling": model.scaling, "envelope": model.envelope} | {
        str(index): part for index, part in enumerate(model.parts)
    }
    arrays = {
        f"{group}/{name}": array for group, part in groups.items() for name, array in asdict(part).items()
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(CARD, "w") as file:
            file.write(json.dumps(card, indent=1, allow_nan=False).encode())
        for name, array in (arrays | {"weights": model.weights}).items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)


def load_model(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"{path} unpacks to over {MAX_BYTES >> 20} MB, more than any model. Check the file."
                )
            card = json.loads(archive.read(CARD))
            if card["format"] == FORMAT and card["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer scarline. Upgrade scarline to use it.")
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != CARD
            }
            if archive.testzip() or card["format"] != FORMAT:
                raise ValueError("not a whole model")
        return _checked(_assemble(card, arrays))
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is not a susceptibility model. Give the model.scarline that "
            "`scarline susceptibility` wrote, or copy it again."
        ) from error


def _assemble(card: dict[str, Any], arrays: dict[str, Any]) -> Model:
    def group(name: object) -> dict[str, Any]:
        return {
            each.partition("/")[2]: array for each, array in arrays.items() if each.startswith(f"{name}/")
        }

    factors = tuple(Factor(**{**factor, "codes": tuple(factor["codes"])}) for factor in card["factors"])
    return Model(
        card["model"],
        Encoding(factors, bool(card["neighbourhoods"])),
        Scaling(**group("scaling")),
        Envelope(**group("envelope")),
        [_PARTS[kind](**group(index)) for index, kind in enumerate(card["parts"])],
        arrays["weights"],
        card["about"],
    )


def _checked(model: Model) -> Model:
    width = len(model.encoding.owners)
    sound = all(part.is_sound(width) for part in model.parts if isinstance(part, Trees))
    if (
        not sound
        or not _is_whole(model.card)
        or model.name not in SETTINGS
        or not np.isfinite(model.predict(np.zeros((2, width), np.float32))).all()
    ):
        raise ValueError("its parts do not fit together")
    for check in (model.envelope.outside, model.envelope.unusual):
        check(model.encoding, dict.fromkeys(model.encoding.names, np.zeros(2, np.float32)))
    return model


def _is_whole(card: dict[str, Any]) -> bool:
    """Raises, or is false, if anything that applying the model reads is missing or of another type."""
    breaks, verdict = np.array(card["breaks"], float), card["verdict"]
    texts = [verdict["skill"], verdict["headline"], *verdict["findings"], card["fires"]["name"]]
    numbers = [*card["breaks"], *(card["bounds_degrees"] or [0] * 4), card["cell_size_m"] or 1]
    return (
        {*CARD_FACTS, "simulated"} <= set(card)
        and all(isinstance(text, str) for text in texts)
        and all(map(math.isfinite, numbers))
        and len(numbers) - 5 == len(breaks) < len(NAMES)
        and bool((np.diff(breaks) >= 0).all())
    )
