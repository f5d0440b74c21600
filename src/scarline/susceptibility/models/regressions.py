"""Logistic regressions, on the columns themselves or on their likeness to some rows of the training data."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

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

FURTHEST = 3
"""Standard deviations. Beyond them a long tail, as of a distance, would decide the likeness alone."""


@dataclass(frozen=True)
class Linear:
    weights: NDArray
    """A row for each member."""
    intercepts: NDArray

    def predict(self, columns: NDArray) -> NDArray:
        return sigmoid(self.weights @ columns.T + self.intercepts[:, None])


@dataclass(frozen=True)
class Kernel:
    """Radial basis functions. Unlike trees, they vary smoothly and draw on every column at once."""

    low: NDArray
    high: NDArray
    scale: NDArray
    centres: NDArray
    weights: NDArray
    intercepts: NDArray

    def placed(self, columns: NDArray) -> NDArray:
        places = np.minimum(np.maximum(columns, self.low), self.high)
        places -= (self.low + self.high) / 2
        places *= self.scale
        return places

    def likeness(self, places: NDArray) -> NDArray:
        """exp(-distance²) from each centre (rows) to each place (columns)."""
        return np.exp(-cdist(self.centres, places, "sqeuclidean")).astype(np.float32)

    def predict(self, columns: NDArray) -> NDArray:
        members, width = len(self.intercepts), columns.shape[1]
        require_shapes(
            *((each, (width,)) for each in (self.low, self.high, self.scale)),
            (self.centres, (len(self.centres), width)),
            (self.weights, (members, len(self.centres))),
        )
        logits = np.empty((members, len(columns)), np.float32)
        _run_kernel(columns, self.low, self.high, self.scale, *self._padded, logits)
        return sigmoid(logits + self.intercepts[:, None])

    @cached_property
    def _padded(self) -> tuple[NDArray, NDArray, NDArray]:
        return padded(2 * self.centres), -(self.centres**2).sum(axis=1), padded(self.weights)


@compiled
def _run_kernel(
    columns: NDArray,
    low: NDArray,
    high: NDArray,
    scale: NDArray,
    centres: NDArray,
    lengths: NDArray,
    weights: NDArray,
    logits: NDArray,
) -> None:
    """`placed`, `likeness` and the weights in one pass. Distance² is length² + length² - 2 products."""
    places, likeness, sums = new_chunk(len(low)), new_chunk(len(lengths)), new_chunk(len(logits))
    length = np.empty(CHUNK, np.float32)
    for start in range(0, len(columns), CHUNK):
        count = load(columns, start, places)
        length[:] = 0
        for row in range(len(low)):
            least, most, middle, factor = (
                low[row],
                high[row],
                (low[row] + high[row]) / np.float32(2),
                scale[row],
            )
            for cell in range(CHUNK):
                places[row, cell] = place = (min(max(places[row, cell], least), most) - middle) * factor
                length[cell] += place * place
        fill(likeness, lengths)
        add_product(centres, places, likeness)
        for row in range(len(lengths)):
            for cell in range(CHUNK):
                likeness[row, cell] = _decay(likeness[row, cell] - length[cell])
        sums[:] = 0
        add_product(weights, likeness, sums)
        for member in range(len(logits)):
            for cell in range(count):
                logits[member, start + cell] = sums[member, cell]


@numba.njit(inline="always", fastmath=True)
def _decay(x: np.float32) -> np.float32:
    """exp(x) for x up to 0, good to 2e-6, as the 16th power of a Taylor series, which vectorises."""
    y, one = max(x, np.float32(-20)) * np.float32(1 / 16), np.float32(1)
    tail = np.float32(1 / 24) + y * (np.float32(1 / 120) + y * np.float32(1 / 720))
    root = one + y * (one + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * tail)))
    for _ in range(4):
        root *= root
    return root
