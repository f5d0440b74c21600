"""A fitted model: what it reads, how it scales that, and where it has seen the like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.models.networks import Recurrent
from scarline.susceptibility.models.regressions import Kernel, Linear
from scarline.susceptibility.models.trees import Trees

Part = Trees | Kernel | Linear | Recurrent
"""Each predicts a row for each of its members."""
BATCH = 2048
COMBINATION = "their combination"


@dataclass(frozen=True)
class Scaling:
    """From 0 to 1 over the training rows. A blank in a table takes their median."""

    low: NDArray
    scale: NDArray
    median: NDArray

    @classmethod
    def of(cls, columns: NDArray) -> "Scaling":
        columns = np.where(np.isnan(columns).all(axis=0), np.float32(0), columns)
        low, span = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0) - np.nanmin(columns, axis=0)
        return cls(low, 1 / np.where(span > 1e-30, span, np.float32(1)), np.nanmedian(columns, axis=0))

    def __call__(self, columns: NDArray) -> NDArray:
        if np.isnan(columns.sum()):
            columns = np.where(np.isnan(columns), self.median, columns)
        scaled = np.subtract(columns, self.low, order="C")
        scaled *= self.scale
        return scaled


@dataclass(frozen=True)
class Envelope:
    """The training data's range of each quantity, its classes, and its furthest Mahalanobis distance."""

    low: NDArray
    high: NDArray
    usual: NDArray
    """The 1st and 99th percentiles."""
    classes: NDArray
    """Rows of a factor's position and a code."""
    centre: NDArray
    whitening: NDArray
    furthest: NDArray

    @classmethod
    def of(cls, encoding: Encoding, values: Mapping[str, NDArray]) -> "Envelope":
        table = _quantities(encoding, values)
        scaling = Scaling.of(table)
        scaled = scaling(table).astype(float)
        spread, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled) - np.outer(*[scaled.mean(axis=0)] * 2))
        whitening = (scaling.scale[:, None] * axes / np.sqrt(spread.clip(min=1e-6))).astype(np.float32)
        centre = (scaled.mean(axis=0) / scaling.scale + scaling.low).astype(np.float32)
        classes = [
            (index, code)
            for index, factor in enumerate(encoding.factors)
            if factor.kind == "classes"
            for code in np.unique(values[factor.name])
        ]
        furthest = np.nanmax((((table - centre) @ whitening) ** 2).sum(axis=1), initial=0) * 1.001
        high = np.fmax.reduce(table, axis=0)
        usual = np.percentile(np.where(np.isnan(table), scaling.median, table), [1, 99], axis=0)
        return cls(
            scaling.low, high, usual, np.array(classes).reshape(-1, 2), centre, whitening, np.array(furthest)
        )

    def outside(self, encoding: Encoding, values: Mapping[str, NDArray]) -> dict[str, NDArray]:
        """The rows that each factor puts outside, and those that only their combination does."""
        table = _quantities(encoding, values)
        quantities = [factor.name for factor in encoding.factors if factor.kind == "continuous"]
        found = {
            name: (values[name] < low) | (values[name] > high)
            for name, low, high in zip(quantities, self.low, self.high, strict=True)
        }
        for index, factor in enumerate(encoding.factors):
            if factor.kind == "classes":
                found[factor.name] = ~np.isin(
                    values[factor.name], self.classes[self.classes[:, 0] == index, 1]
                )
        white = (table - self.centre) @ self.whitening
        far = np.einsum("ij,ij->i", white, white) > self.furthest
        return found | {COMBINATION: far & ~np.any([np.zeros_like(far), *found.values()], axis=0)}

    def unusual(self, encoding: Encoding, values: Mapping[str, NDArray]) -> dict[str, int]:
        """The rows with a rare value of each quantity. Stray training cells can hide a wrong unit."""
        quantities = [factor.name for factor in encoding.factors if factor.kind == "continuous"]
        return {
            name: int(((values[name] < low) | (values[name] > high)).sum())
            for name, (low, high) in zip(quantities, self.usual.T, strict=True)
        }


def _quantities(encoding: Encoding, values: Mapping[str, NDArray]) -> NDArray:
    parts = [values[factor.name] for factor in encoding.factors if factor.kind == "continuous"]
    return np.array(parts, np.float32).reshape(len(parts), len(values[encoding.names[0]])).T


@dataclass(frozen=True)
class Model:
    name: str
    encoding: Encoding
    scaling: Scaling
    envelope: Envelope
    parts: Sequence[Part]
    weights: NDArray
    """Two rows, with a column for each member: its weight in the susceptibility, and in the uncertainty."""
    card: dict[str, Any] = field(default_factory=dict)

    def predict(self, columns: NDArray) -> NDArray:
        return self.predict_with_spread(columns)[0]

    def predict_with_spread(self, columns: NDArray) -> NDArray:
        """Two rows: the susceptibility, and the standard deviation among the members."""
        result = np.empty((2, len(columns)), np.float32)
        for start in range(0, len(columns), BATCH):
            scaled = self.scaling(columns[start : start + BATCH])
            members = np.vstack([part.predict(scaled) for part in self.parts])
            mean, middle = self.weights @ members
            result[:, start : start + BATCH] = (
                mean.clip(0, 1),
                np.sqrt(self.weights[1] @ (members - middle) ** 2),
            )
        return result
