"""Presences and absences, ready for a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.survey import Cells, Scars
from scarline.susceptibility.tiles import Region, Window
from scarline.tasks import Runner

MAX_PRESENCES = 6_000
MIN_PRESENCES = 20
SPARE_ABSENCES = 2
"""For each presence. Each member of the default model draws its equal number from these and the paired."""


@dataclass(frozen=True)
class Sample:
    encoding: Encoding
    columns: NDArray
    values: NDArray
    """The factors as they were read, a column for each."""
    burned: NDArray
    paired: NDArray
    """The presences and their equal number of absences. Only these are scored."""
    xy: NDArray
    """In metres, or NaN for a table without positions."""
    scar: NDArray
    block: NDArray
    """What is held out whole."""

    def __len__(self) -> int:
        return len(self.burned)

    def take(self, rows: Any) -> "Sample":
        arrays: dict[str, Any] = {name: part[rows] for name, part in vars(self).items() if name != "encoding"}
        return replace(self, **arrays)

    def pairs(self) -> "Sample":
        return self.take(self.paired)

    def columns_for(self, encoding: Encoding) -> NDArray:
        return self.columns.take(self.encoding.columns_of(encoding), axis=1)

    def values_of(self, names: Sequence[str]) -> dict[str, NDArray]:
        return {name: self.values[:, self.encoding.names.index(name)] for name in names}

    @property
    def is_placed(self) -> bool:
        return not np.isnan(self.xy).any()


class Draw(NamedTuple):
    cells: Cells
    burned: NDArray
    paired: NDArray


def draw(presences: Cells, absences: Cells, spare: int = SPARE_ABSENCES) -> Draw:
    count = min(len(presences.number), len(absences.number), MAX_PRESENCES)
    parts = zip(presences.take(slice(count)), absences.take(slice(count * (1 + spare))), strict=True)
    cells = Cells(*map(np.concatenate, parts))
    order = np.arange(len(cells.number))
    return Draw(cells, order < count, order < 2 * count)


def measure(
    draws: Sequence[Draw],
    scars: Scars,
    encoding: Encoding,
    region: Region,
    rasters: Sequence[FactorRaster],
    runner: Runner,
) -> list[Sample]:
    """Read the surroundings of the cells drawn. `Cells.values` must hold the factors of `encoding`."""
    numbers = np.unique(np.concatenate([each.cells.number for each in draws]))
    rows, columns = np.divmod(numbers, region.grid.width)
    tasks, positions = [], []
    for tile in region.tiles():
        here = np.arange(*np.searchsorted(rows, [tile[0].start, tile[0].stop]))
        here = here[(columns[here] >= tile[1].start) & (columns[here] < tile[1].stop)]
        if len(here):
            tasks.append((tile, rows[here] - tile[0].start, columns[here] - tile[1].start))
            positions.append(here)
    table = np.empty((len(numbers), encoding.channels * encoding.scales), np.float32)
    results = runner.map(_measure_tile, tasks, (region, rasters, encoding), step="Sampling")
    for here, result in zip(positions, results, strict=True):
        table[here] = result
    samples = []
    for cells, burned, paired in draws:
        at = np.searchsorted(numbers, cells.number)
        centres: Any = columns[at] + 0.5, rows[at] + 0.5
        scar = np.full(len(at), -1)
        scar[burned] = scars.of(cells.take(burned))
        xy = np.column_stack(region.grid.affine @ centres)
        samples.append(
            Sample(encoding, table[at], cells.values, burned, paired, xy, scar, np.zeros(len(at), int))
        )
    return samples


def _measure_tile(
    job: tuple[Region, Sequence[FactorRaster], Encoding], task: tuple[Window, NDArray, NDArray]
) -> NDArray:
    (region, rasters, encoding), (tile, rows, columns) = job, task
    around, top, left = region.surroundings(rasters, encoding, tile)
    return around.columns(rows + top, columns + left, around.values(rows + top, columns + left))
