"""Train the paper's RNN and LSTM. This module alone needs PyTorch."""

import copy
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from scarline.susceptibility.models.networks import Recurrent

DENSE = 16, 8
DROPOUT_MEMBERS = 5
BATCH, MAX_EPOCHS, PATIENCE = 128, 60, 8
STEPS_PER_EPOCH = 16  # at least, so that a small sample is not stopped before it has learned
_one_at_a_time = threading.Lock()  # PyTorch's seed and thread count belong to the whole process


class Network(nn.Module):
    """Each step shows the recurrent layer some of the columns, in their own places, and zeros elsewhere."""

    def __init__(self, cell: str, steps: NDArray, units: int, dropout: float) -> None:
        super().__init__()
        self.steps, places = steps, np.arange(steps[-1])
        self.shown = torch.tensor((places >= steps[:-1, None]) & (places < steps[1:, None]))
        self.recurrent = {"rnn": nn.RNN, "lstm": nn.LSTM}[cell](len(places), units, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.dense = nn.Sequential(
            nn.Linear(units, DENSE[0]), nn.ReLU(), nn.Linear(*DENSE), nn.ReLU(), nn.Linear(DENSE[1], 1)
        )
        with torch.no_grad():  # as Keras starts them, so that the first factors are not forgotten
            nn.init.xavier_uniform_(self.recurrent.weight_ih_l0)
            nn.init.orthogonal_(self.recurrent.weight_hh_l0)
            self.recurrent.bias_ih_l0[units : 2 * units] += 1

    def forward(self, columns: torch.Tensor) -> torch.Tensor:
        states, _ = self.recurrent(columns[:, None] * self.shown)
        return self.dense(self.dropout(states[:, -1]))[:, 0]

    def exported(self) -> Recurrent:
        inputs, state, bias, more_bias, *dense = (each.detach().numpy().copy() for each in self.parameters())
        kept = 1 - self.dropout.p
        masks = (np.random.default_rng(0).random((1 + DROPOUT_MEMBERS, state.shape[1])) < kept) / kept
        masks[0] = 1
        return Recurrent(self.steps, inputs, state, bias + more_bias, masks.astype(np.float32), *dense)


def train_network(
    cell: str,
    steps: NDArray,
    columns: NDArray,
    burned: NDArray,
    held: NDArray,
    settings: Mapping[str, Any],
    seed: int,
) -> tuple[Recurrent, dict[str, list[float]]]:
    """The network of the epoch that did best on the `held` rows, and the MSE of each epoch."""
    with _one_at_a_time, torch.random.fork_rng([]):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            torch.manual_seed(seed)
            network = Network(cell, steps, settings["units"], settings["dropout"])
            history = _fit(network, columns, burned, held, settings["learning_rate"])
        finally:
            torch.set_num_threads(threads)
    return network.exported(), history


def _fit(
    network: Network, columns: NDArray, burned: NDArray, held: NDArray, rate: float
) -> dict[str, list[float]]:
    x, y = torch.tensor(columns), torch.tensor(burned, dtype=torch.float32)
    training, stopping = torch.tensor(np.flatnonzero(~held)), torch.tensor(np.flatnonzero(held))
    weights = torch.zeros(len(y))
    for rows in (~held & burned, ~held & ~burned, held & burned, held & ~burned):
        weights[rows] = 0.5 / rows.sum()
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    history: dict[str, list[float]] = {"training": [], "validation": []}
    for epoch in range(MAX_EPOCHS):
        network.train()
        passes = -(-STEPS_PER_EPOCH * BATCH // len(training))
        for rows in training[torch.cat([torch.randperm(len(training)) for _ in range(passes)])].split(BATCH):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                network(x[rows]), y[rows], weights[rows] * len(training)
            ).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            errors = (network(x).sigmoid() - y) ** 2 * weights
        for name, rows in (("training", training), ("validation", stopping)):
            history[name].append(round(float(errors[rows].sum()), 5))
        best_epoch = int(np.argmin(history["validation"]))
        if best_epoch == epoch:
            best = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best)
    return history
