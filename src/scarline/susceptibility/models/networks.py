"""Run the paper's RNN and LSTM without PyTorch."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from scarline.susceptibility.models.vectorised import (
    CHUNK,
    add_product,
    compiled,
    fill,
    load,
    new_chunk,
    padded,
    require_shapes,
    sigmoid,
)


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
        logits = np.empty((len(self.masks), len(columns)), np.float32)
        require_shapes((self.input_weights, (len(self.bias), columns.shape[1])))
        _run(columns, logits, *self._layers)
        return sigmoid(logits + self.last_bias)

    @cached_property
    def _layers(self) -> tuple[Any, ...]:
        (gates, units), (second, first) = self.state_weights.shape, self.second_weights.shape
        require_shapes(
            (self.bias, (gates,)),
            (self.masks, (len(self.masks), units)),
            (self.first_weights, (first, units)),
            (self.first_bias, (first,)),
            (self.second_bias, (second,)),
            (self.last_weights, (1, second)),
        )
        spans = list(pairwise(self.steps.tolist()))
        if gates not in (units, 4 * units) or not all(
            0 <= a < b <= self.input_weights.shape[1] for a, b in spans
        ):
            raise ValueError("The steps or gates of the network do not fit its weights.")
        # A step's zeros need no multiplying: it is cut into pieces of four of its own columns.
        pieces = [(step, at, min(at + 4, b)) for step, (a, b) in enumerate(spans) for at in range(a, b, 4)]
        return (
            np.array(pieces),
            np.array([padded(self.input_weights[:, a:b]) for _, a, b in pieces]),
            padded(self.state_weights),
            self.bias,
            padded(self.first_weights * self.masks[:, None]),
            self.first_bias,
            padded(self.second_weights),
            self.second_bias,
            self.last_weights[0],
            units,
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


@compiled
def _lstm_step(gates: NDArray, memory: NDArray, state: NDArray) -> None:
    half, size = np.float32(0.5), len(state)
    admit, keep, fresh, show = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for index in range(size):
        kept = (half + half * _tanh(half * keep[index])) * memory[index]
        memory[index] = kept + (half + half * _tanh(half * admit[index])) * _tanh(fresh[index])
    for index in range(size):
        state[index] = (half + half * _tanh(half * show[index])) * _tanh(memory[index])


@compiled
def _rnn_step(gates: NDArray, state: NDArray) -> None:
    for index in range(len(state)):
        state[index] = _tanh(gates[index])


@compiled
def _dense(weights: NDArray, bias: NDArray, inputs: NDArray, outputs: NDArray) -> None:
    fill(outputs, bias)
    add_product(weights, inputs, outputs)
    for row in range(len(bias)):
        for cell in range(CHUNK):
            outputs[row, cell] = max(outputs[row, cell], np.float32(0))


@compiled
def _run(
    columns: NDArray,
    logits: NDArray,
    pieces: NDArray,
    input_weights: NDArray,
    state_weights: NDArray,
    bias: NDArray,
    first_weights: NDArray,
    first_bias: NDArray,
    second_weights: NDArray,
    second_bias: NDArray,
    last_weights: NDArray,
    units: int,
) -> None:
    inputs, gates, state, memory = (
        new_chunk(columns.shape[1]),
        new_chunk(len(bias)),
        new_chunk(units),
        new_chunk(units),
    )
    first, second = new_chunk(len(first_bias)), new_chunk(len(second_bias))
    for start in range(0, len(columns), CHUNK):
        count = load(columns, start, inputs)
        memory[:] = 0
        for step in range(pieces[-1, 0] + 1):
            fill(gates, bias)
            if step:
                add_product(state_weights, state, gates)
            for piece in range(len(pieces)):
                if pieces[piece, 0] == step:
                    add_product(input_weights[piece], inputs[pieces[piece, 1] :], gates)
            if len(bias) == units:
                _rnn_step(gates.reshape(-1), state[:units].reshape(-1))
            else:
                _lstm_step(gates.reshape(-1), memory.reshape(-1), state[:units].reshape(-1))
        for member in range(len(logits)):
            _dense(first_weights[member], first_bias, state, first)
            _dense(second_weights, second_bias, first, second)
            target = logits[member, start : start + count]
            target[:] = 0
            for row in range(len(last_weights)):
                for cell in range(count):
                    target[cell] += last_weights[row] * second[row, cell]
