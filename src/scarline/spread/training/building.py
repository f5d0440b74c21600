"""Train a model and write it, with its card, to one file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scarline.detections.archives import Archive, read_archives
from scarline.errors import InputError
from scarline.locations import SomePath, as_paths
from scarline.progress import Progress, silent
from scarline.report.folder import output_file
from scarline.spread.channels import CELL_M
from scarline.spread.daily.store import Store, is_store
from scarline.spread.model import FORMAT_VERSION, Model, load_model
from scarline.spread.provenance import places_by_month
from scarline.spread.surroundings import Layers
from scarline.spread.training.daily import train_on_days
from scarline.spread.training.ensemble import Task, train_ensemble
from scarline.spread.training.export import read_onnx, with_card
from scarline.spread.training.loop import Checkpoint, Recipe
from scarline.spread.training.steering_fit import fit_steering, issues_covered
from scarline.tables import DateOrder

FROM_SCRATCH = Recipe(steps=14_000, batch=32, learning_rate=3e-3)
FINE_TUNING = Recipe(steps=1_500, batch=32, learning_rate=3e-4)
ON_DAILY_MAPS = Recipe(steps=2_000, batch=16, learning_rate=3e-3)
PAPER = Recipe(steps=20_000, batch=2, learning_rate=5e-5, plain_adam=True)
VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Settings:
    """None stands for the default of the network and the kind of data."""

    network: str | None = None
    protocol: str | None = None
    time_steps: int | None = None
    start: Path | None = None
    hold_out: Sequence[Path] = ()
    weather: Sequence[SomePath] = ()
    steps: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    validation: float | None = None
    members: int | None = None
    seed: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None

    def recipe(self, usual: Recipe) -> Recipe:
        given = {name: getattr(self, name) for name in ("steps", "batch", "learning_rate")}
        return replace(usual, **{name: value for name, value in given.items() if value is not None})

    def refuse(self, names: Sequence[str], data: str) -> None:
        for name in names:
            if getattr(self, name) not in (None, (), []):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {data}. Leave it out.")


def build_model(
    data: Sequence[Path], out: Path, settings: Settings, progress: Progress = silent
) -> dict[str, Any]:
    """Train on prepared data or on folders of detections, write the model to `out`, and return its card."""
    for path in [path for path in as_paths(data) if not path.exists()]:
        raise InputError(f"{path} does not exist. Check the path.")
    start = load_model(settings.start) if settings.start else None
    if out.is_file():
        _check_replaceable(out)
    with output_file(out) as fresh:
        build = _from_store if any(map(is_store, data)) else _from_detections
        card = build(data, out, fresh, settings, start, progress)
    for checkpoint in out.parent.iterdir():
        if checkpoint.name.startswith(f"{out.name}.checkpoint-"):
            checkpoint.unlink()
    return card


def _check_replaceable(out: Path) -> None:
    try:
        load_model(out)
    except InputError:
        raise InputError(f"{out} exists and is not a scarline model. Choose another name.") from None


def _checkpoint(out: Path, index: int, *run: object) -> Checkpoint:
    digest = hashlib.sha256(json.dumps(run, default=str).encode()).hexdigest()
    return Checkpoint(out.with_name(f"{out.name}.checkpoint-{index}"), digest)


def _stamp(recipe: Recipe, settings: Settings) -> dict[str, Any]:
    training = asdict(recipe) | {"seed": settings.seed, "fine_tuned": bool(settings.start)}
    return {"format_version": FORMAT_VERSION, "scarline_version": version("scarline"), "training": training}


def _from_store(
    data: Sequence[Path], out: Path, fresh: Path, settings: Settings, start: Model | None, progress: Progress
) -> dict[str, Any]:
    settings.refuse(["hold_out", "weather", "validation", "members"], "prepared data")
    if len(data) > 1:
        raise InputError("Give one folder of prepared data. `scarline prepare` takes many fires at once.")
    if start and not start.reads_daily_maps:
        raise InputError(
            "That model reads detections, not daily maps. Fine-tune it on the detections themselves."
        )
    store, earlier = Store(data[0]), start.card if start else {}
    network = settings.network or earlier.get("network", "unet")
    recipe = settings.recipe(ON_DAILY_MAPS if network == "unet" else PAPER)
    graph, card = train_on_days(
        store,
        network,
        settings.protocol or store.about["protocol"],
        settings.time_steps or earlier.get("time_steps", 4),
        recipe,
        settings.seed,
        start,
        _checkpoint(out, 0, store.about, asdict(settings)),
        progress,
    )
    card |= _stamp(recipe, settings)
    fresh.write_bytes(with_card(graph, card))
    return card


def _from_detections(
    data: Sequence[Path], out: Path, fresh: Path, settings: Settings, start: Model | None, progress: Progress
) -> dict[str, Any]:
    settings.refuse(["protocol", "time_steps", *["members"] * bool(start)], "this run")
    if settings.network not in (None, "unet") or (start and start.reads_daily_maps):
        raise InputError(
            "That network learns from daily burn maps. Run `scarline prepare` first, and give its folder."
        )
    excluded = {path.resolve() for path in settings.hold_out}
    paths = [path for path in dict.fromkeys(folder.resolve() for folder in data) if path not in excluded]
    if not paths:
        raise InputError("Every folder is held out, which leaves nothing to learn from. Add others.")
    progress("Reading detections", 0, 1)
    archives = list(read_archives(paths, settings.columns, settings.date_order))
    held = list(read_archives(settings.hold_out, settings.columns, settings.date_order))
    for other in held:
        archives = [archive.without(other) for archive in archives]
    plain = Layers(units=settings.units, date_order=settings.date_order)
    sources = [replace(plain, weather=path) for path in settings.weather]
    for source in sources:
        issues_covered(archives, source)  # refuses a useless file before the long training

    recipe = settings.recipe(FINE_TUNING if start else FROM_SCRATCH)
    described = [_describe(archive) for archive in archives]
    if recipe.steps:
        share = VALIDATION_SHARE if settings.validation is None else settings.validation
        members = len(start.card["runs"]) if start else settings.members or 2
        checkpoints = [
            _checkpoint(out, index, described, asdict(replace(settings, weather=())))
            for index in range(members)
        ]
        tasks = [
            Task(archives, recipe, share, settings.seed, index, start.path if start else None, checkpoint)
            for index, checkpoint in enumerate(checkpoints)
        ]
        graph, card = train_ensemble(tasks, progress)
        card |= _stamp(recipe, settings) | {"input": "detections", "cell_m": CELL_M}
        card["name"] = f"U-Net ensemble of {members}" + (", fine-tuned" if start else "")
    elif start and sources:
        graph, card = read_onnx(start.path), dict(start.card)
    else:
        raise InputError("--steps 0 fits only the effect of wind, so it needs --from and --weather.")

    earlier = start.card if start else {}
    card["trained_on"] = [each for each in earlier.get("trained_on", []) if each not in described] + described
    card["held_out"] = [archive.name for archive in held]
    card |= {name: earlier.get(name, {}) for name in ("steering", "steering_evidence")}
    card["layers"] = ["weather", "dem"] if card["steering"] or sources else []
    fresh.write_bytes(with_card(graph, card))
    if sources:
        card["steering"], card["steering_evidence"] = fit_steering(
            load_model(fresh), archives, sources, progress
        )
        fresh.write_bytes(with_card(graph, card))
    return card


def _describe(archive: Archive) -> dict[str, Any]:
    rows = archive.rows[~archive.rows["fixed"] & ~archive.rows["held_out"]]
    return {
        "name": archive.name,
        "detections": len(rows),
        "detections_held_out": int(archive.rows["held_out"].sum()),
        "months": places_by_month(rows["latitude"], rows["longitude"], rows["time"]),
    }
