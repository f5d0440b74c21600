"""Records of past fire, each of which can be drawn on any tile."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.features import rasterize

from scarline.layers.bands import Band
from scarline.layers.grid import cell_size_of
from scarline.layers.notices import Notify
from scarline.layers.rasters import physical_values
from scarline.layers.resampling import resample

UNDATED, NEVER = 1, 9999
YEARS = 1850, 2200


class Burned(NamedTuple):
    first: NDArray
    """The year of each cell's first fire, or `UNDATED` or `NEVER`."""
    last: NDArray
    """The year of its last, or `UNDATED` or 0."""
    known: NDArray


class Record(Protocol):
    def draw(self, grid: GeoBox, burned: Burned, notify: Notify) -> None: ...


@dataclass(frozen=True)
class Fires:
    """A cell is burned if any record says so, and unburned if one saw it and none says so."""

    name: str
    records: Sequence[Record]
    period: Sequence[int] = ()
    """Years that the file's name gives, for fires that have none of their own."""
    simulated: bool = False

    def read(self, grid: GeoBox, notify: Notify) -> Burned:
        shape = grid.shape.yx
        burned = Burned(np.full(shape, NEVER, np.int16), np.zeros(shape, np.int16), np.zeros(shape, bool))
        for record in self.records:
            record.draw(grid, burned, notify)
        burned.known[burned.last > 0] = True
        return burned

    @property
    def is_sampled(self) -> bool:
        """Whether only some labelled points are known."""
        return all(isinstance(each, Points) for each in self.records)

    @property
    def gap_m(self) -> float:
        """How far apart two burned cells of one fire may lie."""
        return max(
            2 * float(each.radii.max(initial=0)) if isinstance(each, Points) else 0 for each in self.records
        )


@dataclass(frozen=True)
class Raster:
    """Above 0 is burned, 0 is unburned, and the rest is unknown. A year or a YYYYMMDD dates the fire."""

    band: Band
    year: int = UNDATED
    fills: Sequence[float] = ()

    def draw(self, grid: GeoBox, burned: Burned, notify: Notify) -> None:
        def years(band: Band, stored: NDArray) -> NDArray:
            values = physical_values(band, stored, notify, self.fills)
            dated = np.where(values > 1e7, np.floor(values / 1e4), values)
            dated = np.where((dated >= YEARS[0]) & (dated <= YEARS[1]), dated, np.float32(self.year))
            return np.where(values > 0, dated, np.where(values == 0, values, np.nan))

        values = resample([self.band.tile(years)], grid, "classes")
        burned.known[~np.isnan(values)] = True
        _mark(burned, np.nonzero(values > 0), values[values > 0].astype(np.int16))


@dataclass(frozen=True)
class Polygons:
    shapes: NDArray
    years: NDArray

    def draw(self, grid: GeoBox, burned: Burned, notify: Notify) -> None:
        west, south, east, north = shapely.bounds(self.shapes).T
        box = grid.boundingbox
        near = np.flatnonzero(
            (west < box.right) & (east > box.left) & (south < box.top) & (north > box.bottom)
        )
        near = near[np.argsort(self.years[near])]
        for order in (
            (near, near[::-1]) if len(near) else ()
        ):  # the last drawn wins: the latest, then the first
            pairs = zip(self.shapes[order], self.years[order].tolist(), strict=True)
            years = rasterize(pairs, grid.shape.yx, transform=grid.affine, dtype="int16")
            _mark(burned, np.nonzero(years), years[years > 0])


@dataclass(frozen=True)
class Points:
    """Each marks its own cell, and those within its radius. A year of 0 marks ground that did not burn."""

    x: NDArray
    y: NDArray
    years: NDArray
    radii: NDArray

    def draw(self, grid: GeoBox, burned: Burned, notify: Notify) -> None:
        step, size = grid.affine, cell_size_of(grid)
        rows, columns = (self.y - step.f) / step.e, (self.x - step.c) / step.a
        reach = int(self.radii.max(initial=0) / size + 0.5)
        near = (
            (np.minimum(rows, columns) >= -reach)
            & (rows < grid.height + reach)
            & (columns < grid.width + reach)
        )
        rows, columns, years, radii = rows[near], columns[near], self.years[near], self.radii[near] / size
        for down, right in np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach if near.any() else ():
            row, column = np.floor(rows).astype(int) + down, np.floor(columns).astype(int) + right
            hit = (np.hypot(row + 0.5 - rows, column + 0.5 - columns) <= radii) | (down == right == 0)
            hit &= (np.minimum(row, column) >= 0) & (row < grid.height) & (column < grid.width)
            burned.known[row[hit], column[hit]] = True
            hit &= years > 0
            _mark(burned, (row[hit], column[hit]), years[hit])


@dataclass(frozen=True)
class Complete:
    """Says that a list of fires is whole, so that the ground outside them did not burn."""

    def draw(self, grid: GeoBox, burned: Burned, notify: Notify) -> None:
        burned.known[:] = True


def _mark(burned: Burned, cells: tuple[NDArray, ...], years: NDArray) -> None:
    np.minimum.at(burned.first, cells, years)
    np.maximum.at(burned.last, cells, years)


def merged(sources: Sequence[Fires]) -> Fires:
    return Fires(
        " + ".join(fires.name for fires in sources),
        [record for fires in sources for record in fires.records],
        [year for fires in sources for year in fires.period],
        any(fires.simulated for fires in sources),
    )


def told_apart(records: list[Fires], sources: Sequence[Any]) -> list[Fires]:
    """Two sources with one name, such as burned.tif, take their folders' names, or else numbers."""
    names = [fires.name for fires in records]
    if len(set(names)) < len(names):
        names = [
            f"{Path(source).absolute().parent.name} {name}" if isinstance(source, str | os.PathLike) else name
            for name, source in zip(names, sources, strict=True)
        ]
    if len(set(names)) < len(names):
        names = [f"{fires.name} {number}" for number, fires in enumerate(records, 1)]
    return [replace(fires, name=name) for fires, name in zip(records, names, strict=True)]
