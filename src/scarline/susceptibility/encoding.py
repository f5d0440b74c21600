"""Turn factors into a model's columns. Training and mapping both use this code."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from scarline.compiling import jit

Kind = Literal["continuous", "classes", "bearings"]

NEIGHBOURHOODS = {2: 2, 6: 4, 16: 8}
"""The standard deviation of each Gaussian neighbourhood, in cells, and the cells pooled before smoothing.

Saved models rely on these, so a change needs a new version of their format.
"""
LATTICE = 8
HALO = 64
RARE_SHARE = 0.005
MAX_CLASS_CHANNELS = 24


@dataclass(frozen=True)
class Factor:
    name: str
    kind: Kind = "continuous"
    units: str = ""
    legend: str = ""
    """The land cover product whose codes these are, or "text" for a column of words."""
    codes: tuple[float, ...] = ()
    """The classes common enough to have a channel. The others are 0 in every channel."""

    @property
    def width(self) -> int:
        return {"continuous": 1, "bearings": 2, "classes": len(self.codes)}[self.kind]

    def with_codes(self, values: NDArray) -> "Factor":
        if self.kind != "classes":
            return self
        codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MAX_CLASS_CHANNELS]
        common = common[counts[common] >= RARE_SHARE * counts.sum()] if len(codes) > 2 else common
        return replace(self, codes=tuple(np.sort(codes[common]).tolist()))

    def channels(self, values: NDArray) -> list[NDArray]:
        if self.kind == "classes":
            return [values == code for code in self.codes]
        if self.kind == "bearings":  # level ground faces nowhere
            angle, level = np.radians(values), np.isnan(values)
            return [np.where(level, np.float32(0), turn(angle)) for turn in (np.sin, np.cos)]
        return [values]


@dataclass(frozen=True)
class Encoding:
    """The columns are each factor's channels at the cell, then the same in each neighbourhood."""

    factors: tuple[Factor, ...]
    neighbourhoods: bool = False

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @property
    def channels(self) -> int:
        return sum(factor.width for factor in self.factors)

    @property
    def scales(self) -> int:
        return 1 + len(NEIGHBOURHOODS) * self.neighbourhoods

    @property
    def owners(self) -> NDArray:
        """The name of the factor behind each column."""
        return np.tile(np.repeat(self.names, [factor.width for factor in self.factors]), self.scales)

    def only(self, names: Collection[str], neighbourhoods: bool = False) -> "Encoding":
        kept = tuple(factor for factor in self.factors if factor.name in names)
        return Encoding(kept, neighbourhoods and self.neighbourhoods)

    def columns_of(self, part: "Encoding") -> NDArray:
        return np.flatnonzero(np.isin(self.owners, part.names))[: part.channels * part.scales]

    def at_cells(self, values: Mapping[str, NDArray]) -> NDArray:
        """The columns that need no neighbours, from one value of each factor for each row."""
        parts = [part for factor in self.factors for part in factor.channels(values[factor.name])]
        return np.stack(parts, axis=-1, dtype=np.float32)

    def known(self, values: Mapping[str, NDArray]) -> NDArray:
        """Where every factor has a value. A bearing may lack one, as aspect does on level ground."""
        needed = [factor for factor in self.factors if factor.kind != "bearings"] or self.factors
        return ~np.any([np.isnan(values[factor.name]) for factor in needed], axis=0)


class Surroundings:
    """The factors of a window, from which the columns of any cell `HALO` inside it can be taken.

    The window's corner and sides must lie on the `LATTICE`, so that no result depends on the tiling.
    """

    def __init__(self, encoding: Encoding, layers: Mapping[str, NDArray]) -> None:
        self._encoding, self._layers = encoding, layers
        self.known = encoding.known(layers)
        self._smooth: list[NDArray] = []
        if not encoding.neighbourhoods or not self.known.any():
            return
        sums = np.empty((encoding.channels + 1, *(side // 2 for side in self.known.shape)), np.float32)
        channels = (part for factor in encoding.factors for part in factor.channels(layers[factor.name]))
        for index, channel in enumerate(channels):
            _pool(channel, self.known, sums[index])
        _pool(self.known, self.known, sums[-1])
        for sigma, step in NEIGHBOURHOODS.items():
            if step > 2:
                sums = sums[:, ::2] + sums[:, 1::2]
                sums = sums[..., ::2] + sums[..., 1::2]
            smooth = gaussian_filter(sums, sigma / step, mode="constant", truncate=3, axes=(1, 2))
            self._smooth.append(np.ascontiguousarray(smooth.transpose(1, 2, 0)))

    def values(self, rows: NDArray, columns: NDArray) -> dict[str, NDArray]:
        cells = rows * self.known.shape[1] + columns
        return {name: self._layers[name].take(cells) for name in self._encoding.names}

    def columns(self, rows: NDArray, columns: NDArray, values: Mapping[str, NDArray]) -> NDArray:
        width = self._encoding.channels
        result = np.empty((len(rows), width * self._encoding.scales), np.float32)
        result[:, :width] = self._encoding.at_cells(values)
        for scale, (smooth, step) in enumerate(zip(self._smooth, NEIGHBOURHOODS.values(), strict=False), 1):
            _interpolate(smooth, step, rows, columns, result, scale * width)
        return result


@jit()
def _pool(values: NDArray, known: NDArray, sums: NDArray) -> None:
    """Sum the known cells of each square of four."""
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            total = np.float32(0)
            for y in range(2):
                for x in range(2):
                    value = np.float32(values[2 * row + y, 2 * column + x])
                    total += value if known[2 * row + y, 2 * column + x] else np.float32(0)
            sums[row, column] = total


@jit(error_model="numpy")
def _interpolate(
    smooth: NDArray, step: int, rows: NDArray, columns: NDArray, result: NDArray, first: int
) -> None:
    """Means over the known cells around each cell. The last channel of `smooth` is their weight."""
    width = smooth.shape[2] - 1
    for cell in range(len(rows)):
        y, x = (rows[cell] + 0.5) / step - 0.5, (columns[cell] + 0.5) / step - 0.5
        top, left = int(y), int(x)
        down, right = y - top, x - left
        a, b, c, d = (
            smooth[top, left],
            smooth[top, left + 1],
            smooth[top + 1, left],
            smooth[top + 1, left + 1],
        )
        wa, wb, wc, wd = (1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right
        scale = 1 / (wa * a[width] + wb * b[width] + wc * c[width] + wd * d[width])
        sa, sb = np.float32(wa * scale), np.float32(wb * scale)
        sc, sd = np.float32(wc * scale), np.float32(wd * scale)
        target = result[cell, first : first + width]
        for channel in range(width):
            target[channel] = sa * a[channel] + sb * b[channel] + sc * c[channel] + sd * d[channel]
