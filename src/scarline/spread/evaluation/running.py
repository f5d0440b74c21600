"""Choose the evaluation that suits the data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scarline.detections.archives import read_archives
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.daily.store import Store, is_store
from scarline.spread.evaluation.replay import Replay, replay
from scarline.spread.evaluation.result import Evaluation
from scarline.spread.evaluation.scenes import BLUR, PERSISTENCE
from scarline.spread.model import load_model
from scarline.spread.surroundings import Layers
from scarline.spread.training import require_pytorch
from scarline.tables import read_time


def evaluate(
    data: Sequence[Path],
    model_paths: Sequence[Path],
    layers: Layers,
    protocol: str | None,
    sweep_steps: int | None,
    replay_settings: dict[str, Any],
    columns: Mapping[str, str],
    progress: Progress,
) -> Evaluation:
    stems = [BLUR, PERSISTENCE, *(path.stem for path in model_paths)]
    models = {
        path.stem if stems.count(path.stem) == 1 else str(path): load_model(path) for path in model_paths
    }
    if not any(map(is_store, data)):
        if protocol == "paper" or sweep_steps:
            raise InputError(
                "--protocol paper and --time-step-sweep need prepared data. Run `scarline prepare`."
            )
        days = {
            n: read_time(replay_settings[n], f"--{n}").floor("D")
            for n in ("start", "end")
            if n in replay_settings
        }
        return replay(
            read_archives(data, columns, layers.date_order),
            models,
            layers,
            Replay(**replay_settings | days),
            progress,
        )

    for name in [*layers.given, *replay_settings]:
        raise InputError(f"--{name.replace('_', '-')} does not apply to prepared data. Leave it out.")
    if len(data) > 1:
        raise InputError("Give one folder of prepared data. `scarline prepare` takes many fires at once.")
    require_pytorch()
    from scarline.spread.evaluation.on_prepared import evaluate_prepared

    return evaluate_prepared(Store(data[0]), models, protocol, sweep_steps, progress)
