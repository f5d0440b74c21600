"""Logistic regressions, on the columns themselves or on their likeness to some rows of the training data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

FURTHEST = 3
"""Standard deviations. Beyond them a long tail, as of a distance, would decide the likeness alone."""


@dataclass(frozen=True)
class Linear:
    weights: NDArray
    """A row for each member."""
    intercepts: NDArray

    def predict(self, columns: NDArray) -> NDArray:
        return expit(self.weights @ columns.T + self.intercepts[:, None])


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
        lengths = [np.einsum("ij,ij->i", each, each) for each in (self.centres, places)]
        centres = np.column_stack([2 * self.centres, -lengths[0], -np.ones_like(lengths[0])])
        exponent = centres @ np.column_stack([places, np.ones_like(lengths[1]), lengths[1]]).T
        return np.exp(exponent, out=exponent)

    def predict(self, columns: NDArray) -> NDArray:
        return expit(self.weights @ self.likeness(self.placed(columns)) + self.intercepts[:, None])
