"""One pass over a region: count its fires, outline its scars, and draw cells at random."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from scarline.layers.grid import cell_size_of
from scarline.layers.notices import Notify
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.inputs.records import UNDATED, Fires
from scarline.susceptibility.tiles import Region, Window
from scarline.tasks import Runner

DRAWN = 60_000
"""The most burned cells, and the most unburned ones, that are drawn."""
SCAR_GRID_CELLS = 16_000_000
_YEAR = 10_000  # a patch is numbered by its place on the scar grid, times this, plus its first year


class Cells(NamedTuple):
    """Cells in the order of their lots, so that the first so many are a random sample too."""

    number: NDArray
    lot: NDArray
    first: NDArray
    last: NDArray
    values: NDArray
    """A column for each factor."""

    def take(self, which: Any) -> "Cells":
        return Cells(*(part[which] for part in self))

    def joined(self, other: Sequence[NDArray]) -> "Cells":
        both = Cells(*map(np.concatenate, zip(self, other, strict=True)))
        return both.take(np.argsort(both.lot, kind="stable"))


@dataclass(frozen=True)
class Scars:
    """Burned cells that touch, on a grid `step` times coarser than the region's."""

    patches: NDArray
    scar: NDArray
    cells: NDArray
    """The burned cells in each scar."""
    step: int
    width: int

    def of(self, cells: Cells) -> NDArray:
        patches = _patches(cells.number, cells.first, self.step, self.width)
        return self.scar[np.searchsorted(self.patches, patches)]


@dataclass(frozen=True)
class Survey:
    burned: Cells
    unburned: Cells
    burned_count: int
    unburned_count: int
    scars: Scars


class _Job(NamedTuple):
    region: Region
    rasters: Sequence[FactorRaster]
    fires: Fires
    step: int
    seed: int


def survey(
    region: Region, rasters: Sequence[FactorRaster], fires: Fires, seed: int, runner: Runner, notify: Notify
) -> Survey:
    grid = region.grid
    step = math.ceil(
        max(math.sqrt(grid.width * grid.height / SCAR_GRID_CELLS), 2 * fires.gap_m / cell_size_of(grid), 1)
    )
    drawn: list[Cells] = []
    counts, patches = np.zeros(2, int), []
    job = _Job(region, rasters, fires, step, seed)
    for tile in runner.map(_survey_tile, region.tiles(), job, step=f"Reading {fires.name}"):
        earlier = drawn or [Cells(*part).take(slice(0)) for part in tile["drawn"]]
        drawn = [old.joined(new).take(slice(DRAWN)) for old, new in zip(earlier, tile["drawn"], strict=True)]
        counts += tile["counts"]
        patches.append(tile["patches"])
        for notice in tile["notices"]:
            notify(notice)
    scars = _scars(np.hstack(patches), step, grid.width)
    return Survey(drawn[0], drawn[1], int(counts[0]), int(counts[1]), scars)


def _survey_tile(job: _Job, tile: Window) -> dict[str, Any]:
    notices: list[str] = []
    part, width = job.region.grid[tile], job.region.grid.width
    layers = [raster.read(part, notices.append).ravel() for raster in job.rasters]
    first, last, known = (each.ravel() for each in job.fires.read(part, notices.append))
    # Not every factor is required yet: one that has values only inside the scars must be caught.
    needed = [
        layer for layer, raster in zip(layers, job.rasters, strict=True) if raster.factor.kind != "bearings"
    ] or layers
    ground = (
        known
        & job.region.within(tile).ravel()
        & (2 * sum(~np.isnan(layer) for layer in needed) > len(needed))
    )
    numbers = (
        np.arange(tile[0].start, tile[0].stop)[:, None] * width + np.arange(tile[1].start, tile[1].stop)
    ).ravel()
    burned, unburned = np.flatnonzero(ground & (last > 0)), np.flatnonzero(ground & (last == 0))
    drawn = []
    for cells in (burned, unburned):
        lots = _lots(numbers[cells], job.seed)
        if len(cells) > DRAWN:
            lowest = np.argpartition(lots, DRAWN)[:DRAWN]
            cells, lots = cells[lowest], lots[lowest]
        values = np.column_stack([layer[cells] for layer in layers])
        drawn.append(Cells(numbers[cells], lots, first[cells], last[cells], values))
    patches = np.unique(_patches(numbers[burned], first[burned], job.step, width), return_counts=True)
    return {
        "drawn": drawn,
        "counts": [len(burned), len(unburned)],
        "patches": np.array(patches),
        "notices": notices,
    }


def _lots(numbers: NDArray, seed: int) -> NDArray:
    """A random number that depends on the cell alone, and so not on the tiling: SplitMix64."""
    mixed = (numbers.astype(np.uint64) + np.uint64((seed << 32) + 1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _patches(numbers: NDArray, years: NDArray, step: int, width: int) -> NDArray:
    rows, columns = np.divmod(numbers, width)
    return (rows // step * (width + 1) + columns // step) * _YEAR + years  # the spare column parts the rows


def _scars(counted: NDArray, step: int, width: int) -> Scars:
    patches, index = np.unique(counted[0], return_inverse=True)
    cells = np.bincount(index, counted[1])
    places, place = np.unique(patches // _YEAR, return_inverse=True)
    neighbours = np.array([1, width, width + 1, width + 2])
    scar = _touching(places, neighbours)[place]
    # Where land burns often, the fires of many years run together. Their dates part them again.
    if np.bincount(scar, cells).max(initial=0) > cells.sum() / 2 and (patches % _YEAR != UNDATED).all():
        scar = _touching(patches, neighbours * _YEAR)
    return Scars(patches, scar, np.bincount(scar, cells), step, width)


def _touching(numbers: NDArray, offsets: NDArray) -> NDArray:
    """Number the groups that are linked by any of `offsets`, in sorted `numbers`."""
    if not len(numbers):
        return np.zeros(0, int)
    links = []
    for offset in offsets:
        other = np.searchsorted(numbers, numbers + offset).clip(max=len(numbers) - 1)
        linked = np.flatnonzero(numbers[other] == numbers + offset)
        links.append(np.array([linked, other[linked]], np.int32))
    return groups(len(numbers), np.hstack(links))


def groups(count: int, links: NDArray) -> NDArray:
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]
