"""What was seen before and after, on one grid, held compactly enough for a whole scene."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

NIR_STEP = np.float32(1e-4)
SAMPLE_CELLS = 250_000
CACHED_CELLS = 200_000  # arithmetic on strips of this size stays in the processor's cache


@dataclass(frozen=True)
class View:
    """One side's NBR, NaN where the ground was not seen, and its near infrared in steps of `NIR_STEP`."""

    nbr: NDArray
    nir_steps: NDArray

    def __getitem__(self, cells: Any) -> "View":
        return View(self.nbr[cells], self.nir_steps[cells])

    @property
    def nir(self) -> NDArray:
        return self.nir_steps * NIR_STEP

    @property
    def swir(self) -> NDArray:
        return self.nir * (1 - self.nbr) / np.maximum(1 + self.nbr, 1e-3)


@dataclass(frozen=True)
class Pair:
    pre: View
    post: View

    def __getitem__(self, cells: Any) -> "Pair":
        return Pair(self.pre[cells], self.post[cells])

    @property
    def shape(self) -> tuple[int, int]:
        return self.pre.nbr.shape

    @property
    def dnbr(self) -> NDArray:
        return self.pre.nbr - self.post.nbr


@dataclass(frozen=True)
class ReadyDnbr:
    dnbr: NDArray

    def __getitem__(self, cells: Any) -> "ReadyDnbr":
        return ReadyDnbr(self.dnbr[cells])

    @property
    def shape(self) -> tuple[int, int]:
        return self.dnbr.shape


Change = Pair | ReadyDnbr


def thinning(shape: tuple[int, int], cells: int = SAMPLE_CELLS) -> tuple[slice, slice]:
    """An even sample of at most about `cells` cells."""
    step = math.ceil(math.sqrt(shape[0] * shape[1] / cells))
    return np.s_[::step, ::step]


def strips(shape: tuple[int, ...], height: int | None = None) -> Iterator[slice]:
    height = height or max(CACHED_CELLS // shape[1], 1)
    return (slice(top, min(top + height, shape[0])) for top in range(0, shape[0], height))
