"""Choose the evaluation that suits the data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scarline.detections.archives import read_archives
from scarline.errors import InputError
from scarline.locations import SomePath, as_paths
from scarline.progress import Progress, silent
from scarline.report.folder import written_before
from scarline.spread.daily.store import Store, is_store
from scarline.spread.evaluation.replay import Replay, replay
from scarline.spread.evaluation.result import Evaluation
from scarline.spread.evaluation.scenes import BLUR, PERSISTENCE
from scarline.spread.model import Model, load_model
from scarline.spread.surroundings import Layers
from scarline.spread.training import require_pytorch
from scarline.tables import DateOrder, read_time
from scarline.tasks import open_runner


def evaluate(
    data: SomePath | Sequence[SomePath],
    out: SomePath | None = None,
    *,
    model: SomePath | Sequence[SomePath] = "shipped",
    protocol: str | None = None,
    time_step_sweep: int | None = None,
    hour: float | None = None,
    min_detections: int | None = None,
    min_wind: float | None = None,
    start: str | None = None,
    end: str | None = None,
    weather: SomePath | Sequence[SomePath] | None = None,
    dem: SomePath | None = None,
    land_cover: SomePath | None = None,
    ndvi: SomePath | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score spread models beside persistence and a blur, on detections or on one folder of prepared data.

    The keywords are the options of ``scarline evaluate``. With `out`, the result is saved there, and an
    interrupted replay resumes.
    """
    if out is not None:
        written_before(Path(out), "evaluate")  # an unusable folder is refused before the slow work
    paths, models = as_paths(data), _named(as_paths(model))
    layers = Layers(weather, dem, land_cover, ndvi, units or {}, date_order)
    days = {
        name: day and read_time(day, f"--{name}").floor("D") for name, day in [("start", start), ("end", end)]
    }
    chosen = {"hour": hour, "min_detections": min_detections, "min_wind": min_wind, **days}
    settings: dict[str, Any] = {name: value for name, value in chosen.items() if value not in (None, "")}

    if is_prepared := any(map(is_store, paths)):
        for name in [*layers.given, *settings, *["scheduler"] * (scheduler is not None)]:
            raise InputError(f"--{name.replace('_', '-')} does not apply to prepared data. Leave it out.")
        if len(paths) > 1:
            raise InputError("Give one folder of prepared data. `scarline prepare` takes many fires at once.")
        require_pytorch()
    elif protocol == "paper" or time_step_sweep:
        raise InputError("--protocol paper and --time-step-sweep need prepared data. Run `scarline prepare`.")

    with open_runner(scheduler, progress, keep_in=out) as runner:
        if is_prepared:
            from scarline.spread.evaluation.on_prepared import evaluate_prepared

            evaluation = evaluate_prepared(Store(paths[0]), models, protocol, time_step_sweep, progress)
        else:
            archives = read_archives(paths, columns, date_order, progress)
            evaluation = replay(archives, models, layers, Replay(**settings), runner)
        if out is not None:
            progress("Writing", 0, 1)
            evaluation.save(out)
    return evaluation


def _named(paths: Sequence[Path]) -> dict[str, Model]:
    stems = [BLUR, PERSISTENCE, *(path.stem for path in paths)]
    return {path.stem if stems.count(path.stem) == 1 else str(path): load_model(path) for path in paths}
