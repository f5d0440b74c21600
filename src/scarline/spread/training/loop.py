"""The one training loop: seeded, resumable, stopped early, and on a GPU when there is one."""

import copy
import io
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scarline.errors import InputError
from scarline.progress import Progress
from scarline.spread.training.hardware import best_device, fast_precision
from scarline.spread.training.network import Convolution

Batch = Sequence[np.ndarray]
"""The network's inputs, then where fire was seen, then each cell's weight in the loss."""

WARM_UP_STEPS = 60
DECAY_SHARE = 0.7
MUON_RATE_RATIO = 10 / 3
VALIDATION_ROUNDS, SHORTEST_ROUND = 20, 100
CHECKPOINT_EVERY_S = 20


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    learning_rate: float
    plain_adam: bool = False
    """Adam at a constant rate, as in the paper. Otherwise Muon and AdamW, warmed up and annealed."""
    patience: int = 8
    """Validation rounds without a new best loss before stopping."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str
    """Describes the data and settings, so that no other run's state is taken up."""

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"The checkpoint {self.path} is damaged. Delete it to start again.") from error
        if state.get("run") != self.run:
            raise InputError(
                f"{self.path} is from an unfinished run with other data or settings. "
                "Repeat that run to resume it, or delete the file to start again."
            )
        return state

    def save(self, state: dict[str, Any]) -> None:
        partial = self.path.with_name(self.path.name + ".partial")
        packed = io.BytesIO()  # writing to a file itself, PyTorch hides a full disk in a RuntimeError
        torch.save(state | {"run": self.run}, packed)
        try:
            partial.write_bytes(packed.getbuffer())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)


class Trainer:
    """Holds the optimisers of one network."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.device, self.recipe = best_device(), recipe
        self.network = network.to(self.device)
        rate = recipe.learning_rate
        self.optimisers: list[torch.optim.Optimizer]
        if recipe.plain_adam:
            self.optimisers = [torch.optim.Adam(network.parameters(), rate, eps=1e-7, fused=True)]
        else:
            kernels = [module.kernel for module in network.modules() if isinstance(module, Convolution)]
            others = [each for each in network.parameters() if all(each is not k for k in kernels)]
            self.optimisers = [
                torch.optim.Muon(kernels, MUON_RATE_RATIO * rate, weight_decay=0.1),
                torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True),
            ]

    def seed(self, number: int) -> None:
        # torch.manual_seed also queues a call, with a traceback, for each kind of device that is not in use.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(number)

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy, weighted only by what the inputs show, leaves the probabilities calibrated."""
        *inputs, seen, weight = (torch.from_numpy(part).to(self.device) for part in batch)
        with fast_precision(self.device):
            logit = self.network(*inputs)
        return functional.binary_cross_entropy_with_logits(logit.float().view_as(seen), seen, weight)

    def step(self, batch: Batch, done: int) -> float:
        self.network.train()
        self.network.zero_grad()
        loss = self.loss(batch)
        loss.backward()
        share = 1.0
        if not self.recipe.plain_adam:
            nn.utils.clip_grad_norm_(self.network.parameters(), 0.5)
            share = min((done + 1) / WARM_UP_STEPS, 1, (1 - done / self.recipe.steps) / DECAY_SHARE)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
        return loss.item()

    @torch.no_grad()
    def validate(self, batches: Sequence[Batch]) -> float:
        self.network.eval()
        return float(np.mean([self.loss(batch).item() for batch in batches]))


def fit(
    network: nn.Module,
    draw: Callable[[int, np.random.Generator], Batch],
    validation: Sequence[Batch],
    recipe: Recipe,
    seed: Sequence[int],
    checkpoint: Checkpoint,
    progress: Progress,
) -> dict[str, Any]:
    """Train `network` in place and return its learning curve. With `validation`, keep its best weights."""
    trainer = Trainer(network, recipe)
    state = checkpoint.load() or {"step": 0, "seconds": 0.0, "curve": [], "losses": [], "best": None}
    if "weights" in state:
        network.load_state_dict(state["weights"])
        for optimiser, saved in zip(trainer.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    def close_round() -> None:
        loss = trainer.validate(validation) if validation else None
        training = float(np.mean(state["losses"])) if state["losses"] else None
        if training is not None and not np.isfinite(training):
            checkpoint.path.unlink(missing_ok=True)
            raise InputError("Training diverged. Give a lower --learning-rate.")
        state["curve"].append({"step": state["step"], "training": training, "validation": loss})
        state["losses"] = []
        if loss is not None and (not state["best"] or loss < state["best"]["loss"]):
            state["best"] = {
                "loss": loss,
                "step": state["step"],
                "weights": copy.deepcopy(network.state_dict()),
            }

    def is_stale() -> bool:
        return bool(state["best"]) and state["step"] - state["best"]["step"] >= recipe.patience * round_steps

    round_steps = max(recipe.steps // VALIDATION_ROUNDS, SHORTEST_ROUND)
    if not state["curve"]:
        close_round()  # fine-tuning must beat the weights that it starts from
    saved_at = time.monotonic()
    while state["step"] < recipe.steps and not is_stale():
        started = time.process_time()
        # Seeding each step makes a resumed run equal to an unbroken one.
        random = np.random.default_rng([*seed, state["step"]])
        trainer.seed(int(random.integers(2**31)))
        state["losses"].append(trainer.step(draw(recipe.batch, random), state["step"]))
        state["step"] += 1
        state["seconds"] += time.process_time() - started
        if state["step"] % round_steps == 0 or state["step"] == recipe.steps:
            close_round()
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            optimisers = [optimiser.state_dict() for optimiser in trainer.optimisers]
            checkpoint.save(state | {"weights": network.state_dict(), "optimisers": optimisers})
            saved_at = time.monotonic()
        progress("Training", state["step"], recipe.steps)
    if state["best"]:
        network.load_state_dict(state["best"]["weights"])
    network.cpu().eval()
    kept = state["best"]["step"] if state["best"] else state["step"]
    return {"curve": state["curve"], "kept_step": kept, "processor_seconds": round(state["seconds"])}
