"""The tasks of preparing: all that is done for one fire alone."""

import io
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scarline.errors import InputError
from scarline.layers.land_cover import codes_in
from scarline.locations import UnreachableError
from scarline.spread.daily.channels import Days, channels_or_gaps, land_cover
from scarline.spread.daily.export import daily_outlines, write_first_days
from scarline.spread.daily.progressions import Fire, Progression
from scarline.spread.daily.store import write_fire
from scarline.spread.portable import portable
from scarline.spread.provenance import places_by_month
from scarline.spread.surroundings import Layers


@dataclass(frozen=True)
class FireTask:
    fire: Fire
    layers: Layers | None
    """Set if its layers are its own. Shared ones are opened once for all fires."""

    def layers_or(self, shared: Layers) -> Layers:
        return portable(self.layers) if self.layers else shared  # a copy, so that what it opens is let go


@dataclass(frozen=True)
class Recipe:
    layers: Layers
    names: Sequence[str]
    classes: Sequence[int]


def classes_at(layers: Layers, task: FireTask) -> dict[str, Any]:
    try:
        return {"codes": codes_in(land_cover(task.layers_or(layers), task.fire.grid))}
    except UnreachableError:
        raise
    except InputError as error:
        return {"failure": str(error)}


def prepare_fire(recipe: Recipe, task: FireTask) -> dict[str, Any] | None:
    """None if no cell burned. The files travel in the result, so a worker needs no way to the output."""
    fire = task.fire.progression()
    if not fire.burning.any():
        return None
    layers = task.layers_or(recipe.layers)
    cover: dict[str, float] = {}
    failures: dict[str, InputError] = {}
    days = Days(fire.grid, fire.edges, fire.burning)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            channels = channels_or_gaps(layers, days, recipe.names, recipe.classes, cover, failures)
            write_fire(Path(scratch), fire, channels)
            write_first_days(Path(scratch), fire)
            files = _packed(Path(scratch))
    except OSError as error:
        raise InputError(
            f"Cannot write to {tempfile.gettempdir()}: {error.strerror or error}. "
            "Free some space, or set TMPDIR to another folder."
        ) from error
    identity = fire.name.encode() + fire.observed.tobytes() + np.packbits(fire.burning).tobytes()
    return {
        "files": files,
        "description": _describe(fire) | {"cover": cover},
        "outlines": daily_outlines(fire),
        "identity": np.frombuffer(identity, np.uint8),
        "failures": {name: str(error) for name, error in failures.items()},
        "notes": list(layers.notes),
    }


def _packed(folder: Path) -> np.ndarray:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:  # the files are compressed already
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return np.frombuffer(packed.getbuffer(), np.uint8)


def unpack(files: np.ndarray, folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(files.data)).extractall(folder)


def _describe(fire: Progression) -> dict[str, Any]:
    count = len(fire.days)
    return {
        "name": fire.name,
        "first_day": f"{fire.days[0]:%Y-%m-%d}",
        "shape": list(fire.grid.shape.yx),
        "observed": fire.observed.tolist(),
        "burned_ha": round(float(fire.burning.any(axis=0).sum()) * fire.grid.affine.a**2 / 10_000),
        "spread_rate_m": fire.rates_m and [round(rate) for rate in fire.rates_m],
        "months": places_by_month([fire.latitude] * count, [fire.longitude] * count, fire.days),
    }
