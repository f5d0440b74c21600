"""Run the paper's RNN and LSTM without PyTorch."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

CHUNK = 256  # the gates of so many cells stay in the processor's cache


@dataclass(frozen=True)
class Recurrent:
    """A recurrent layer, dropout, two dense layers with ReLU, and a sigmoid. Gates are in PyTorch's order."""

    steps: NDArray
    """The first column of each step, and the end of the last."""
    input_weights: NDArray
    state_weights: NDArray
    bias: NDArray
    masks: NDArray
    """The dropout of each member. The first has none."""
    first_weights: NDArray
    first_bias: NDArray
    second_weights: NDArray
    second_bias: NDArray
    last_weights: NDArray
    last_bias: NDArray

    def predict(self, columns: NDArray) -> NDArray:
        units, members = self.state_weights.shape[1], len(self.masks)
        # One product a step takes in the state, the step's own columns and the bias.
        spans = list(zip(self.steps[:-1].tolist(), self.steps[1:].tolist(), strict=True))
        weights = [
            np.hstack([self.state_weights, self.bias[:, None], self.input_weights[:, a:b]]) for a, b in spans
        ]
        masked = (self.first_weights * self.masks[:, None]).reshape(-1, units)
        result = np.empty((members, len(columns)), np.float32)
        for start in range(0, len(columns), CHUNK):
            inputs = columns[start : start + CHUNK].T
            count = inputs.shape[1]
            joined = np.zeros((units + 1 + len(inputs), count), np.float32)
            joined[units] = 1
            state, memory = joined[:units], np.zeros((units, count), np.float32)
            for (a, b), weight in zip(spans, weights, strict=True):
                joined[units + 1 : units + 1 + b - a] = inputs[a:b]
                gates = (
                    weight @ joined[: units + 1 + b - a]
                    if a
                    else weight[:, units:] @ joined[units : units + 1 + b]
                )
                if len(gates) == units:
                    np.tanh(gates, out=state)
                else:
                    _lstm_step(gates.reshape(4, -1), memory.ravel(), state.ravel())
            hidden = (masked @ state).reshape(members, -1, count)
            hidden += self.first_bias[:, None]
            hidden = self.second_weights @ np.maximum(hidden, 0, out=hidden)
            hidden += self.second_bias[:, None]
            result[:, start : start + CHUNK] = (self.last_weights @ np.maximum(hidden, 0, out=hidden))[:, 0]
        return expit(result + self.last_bias)

    def is_sound(self, width: int) -> bool:
        gates, units = self.state_weights.shape
        return (
            gates in (units, 4 * units) and self.input_weights.shape == (gates, width) and self.steps[0] == 0
        )


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-5. Unlike the library's, it vectorises inside a loop."""
    x = min(max(x, np.float32(-6.1)), np.float32(6.1))
    s = x * x
    top = (((s + np.float32(990)) * s + np.float32(135135)) * s + np.float32(4729725)) * s + np.float32(
        34459425
    )
    low = (((np.float32(45) * s + np.float32(13860)) * s + np.float32(945945)) * s + np.float32(16216200)) * s
    return x * top / (low + np.float32(34459425))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _lstm_step(gates: NDArray, memory: NDArray, state: NDArray) -> None:
    half = np.float32(0.5)
    admit, keep, fresh, show = gates[0], gates[1], gates[2], gates[3]
    for index in range(len(memory)):
        kept = (half + half * _tanh(half * keep[index])) * memory[index]
        memory[index] = kept + (half + half * _tanh(half * admit[index])) * _tanh(fresh[index])
    for index in range(len(memory)):
        state[index] = (half + half * _tanh(half * show[index])) * _tanh(memory[index])
