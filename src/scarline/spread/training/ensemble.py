"""Train the forecast's ensemble on archives of detections."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from scarline.detections.archives import Archive
from scarline.detections.history import DAY
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.channels import CHANNELS
from scarline.spread.model import STRIDE
from scarline.spread.training.cases import Case, replay
from scarline.spread.training.export import load_weights, to_onnx
from scarline.spread.training.loop import Checkpoint, Recipe, fit
from scarline.spread.training.network import Ensemble, SpreadNet
from scarline.spread.training.patches import Sampler

FEWEST_CASES = 50
ISSUES_PER_ARCHIVE = 450
VALIDATION_BATCHES = 30
_done: Any = None


@dataclass(frozen=True)
class Task:
    """What one member's process needs."""

    archives: Sequence[Archive]
    recipe: Recipe
    validation: float
    seed: int
    index: int
    start: Path | None
    checkpoint: Checkpoint


def train_ensemble(tasks: Sequence[Task], progress: Progress) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """A network this small uses one core well and two badly, so each member gets a process."""
    with _processes(len(tasks)) as (pool, done):
        results = [pool.submit(_train_member, task) for task in tasks]
        while (state := wait(results, 1, FIRST_EXCEPTION)).not_done:
            for result in state.done:
                result.result()  # one member's failure stops the others
            step = "Training" if any(done) else "Replaying past forecasts"
            progress(step, sum(done), sum(task.recipe.steps for task in tasks))
        members, names, runs = zip(*(result.result() for result in results), strict=True)

    progress("Saving", 0, 1)
    examples = {"channels": torch.zeros(1, len(CHANNELS), 40, 48), "context": torch.zeros(1, len(names[0]))}
    sides = {2: STRIDE * torch.export.Dim("rows", min=2), 3: STRIDE * torch.export.Dim("columns", min=2)}
    card = {"channels": list(CHANNELS), "context": names[0], "runs": list(runs)}
    return to_onnx(Ensemble(members), examples, (sides, None)), card


@contextmanager
def _processes(count: int) -> Iterator[tuple[ProcessPoolExecutor, Any]]:
    """A pool that stops at once on an error or Ctrl-C, and the steps that each member has done."""
    spawn, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    done = spawn.RawArray("i", count)
    pool = ProcessPoolExecutor(min(count, os.cpu_count() or 1), spawn, _start_worker, (done,))
    try:
        yield pool, done
    except BrokenProcessPool as error:
        raise InputError(
            "A training process was stopped, most likely for lack of memory. Give fewer --members or fires."
        ) from error
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(done: Any) -> None:
    global _done
    _done = done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process answers Ctrl-C for all


def _train_member(task: Task) -> tuple[SpreadNet, list[str], dict[str, Any]]:
    task.checkpoint.load()  # a wrong one is refused before the slow replay
    random = np.random.default_rng([task.seed, task.index])
    torch.set_num_threads(1)
    torch.manual_seed(int(random.integers(2**31)))
    parts = []
    for archive in task.archives:
        days = archive.rows["time"].dt.floor("D").nunique()
        cases = list(replay(archive, int(np.clip(ISSUES_PER_ARCHIVE / days, 2, 16)), random))
        parts.append(_split(cases, task.validation))
    training, validation = zip(*parts, strict=True)
    if sum(map(len, training)) < FEWEST_CASES:
        raise InputError(
            "The detections hold too few fires with a known next day to learn from. Add more days."
        )
    draw = Sampler(training)
    network = SpreadNet(torch.from_numpy(np.stack([case.context for case in draw.cases])))
    if task.start:
        load_weights(network, task.start, f"members.{task.index}.")
    checks = []
    if any(validation):
        later = Sampler(validation)
        checks = [later(32, random) for _ in range(VALIDATION_BATCHES)]

    def report(step: str, count: int, total: int) -> None:
        _done[task.index] = count

    run = fit(network, draw, checks, task.recipe, (task.seed, task.index), task.checkpoint, report)
    return network, draw.cases[0].context_names, run | {"cases": len(draw.cases)}


def _split(cases: list[Case], share: float) -> tuple[list[Case], list[Case]]:
    """Set the last days aside, with a day's gap so that no outcome is on both sides."""
    if not share or not cases:
        return cases, []
    cases = sorted(cases, key=lambda case: case.as_of)
    cumulative = np.cumsum([case.weight for case in cases])
    first = cases[np.searchsorted(cumulative, (1 - share) * cumulative[-1])].as_of
    return [case for case in cases if case.as_of <= first - DAY], [
        case for case in cases if case.as_of >= first
    ]
