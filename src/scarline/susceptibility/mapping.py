"""Run a model over a region, tile by tile, into files that need not fit in memory."""

import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from scarline.errors import InputError
from scarline.susceptibility.classes import MAX_VALUES, NAMES, classify, natural_breaks
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.tiles import Region, Window
from scarline.tasks import Runner

NODATA = 255
BATCH = 16_384
TYPES = {
    "susceptibility": np.float32,
    "uncertainty": np.float32,
    "applicability": np.uint8,
    "classes": np.uint8,
}


class Surfaces:
    """The four rasters of one map, in temporary files that last as long as this object."""

    def __init__(self, region: Region) -> None:
        self.region, self._folder = region, Path(tempfile.mkdtemp(prefix="scarline-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.outside: Counter[str] = Counter()
        """The cells that each factor puts outside the training data."""
        self.unusual: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.breaks: list[float] = []
        self.class_cells = np.zeros(len(NAMES), int)
        self.mean_uncertainty = self.mean_susceptibility = 0.0
        needed = (
            sum(np.dtype(kind).itemsize for kind in TYPES.values()) * region.grid.width * region.grid.height
        )
        if needed > shutil.disk_usage(self._folder).free:
            raise InputError(
                f"The map needs {needed / 1e9:.1f} GB in {self._folder.parent}. Free some space there, or "
                "set TMPDIR to a larger disk."
            )
        for name, kind in TYPES.items():
            np.lib.format.open_memmap(self._folder / name, "w+", kind, region.grid.shape.yx)

    def open(self, name: str, mode: Any = "c") -> NDArray:
        """Memory is given back when the array is dropped, so callers open it anew for each piece of work."""
        return np.lib.format.open_memmap(self._folder / name, mode)

    def thinned(self, name: str, step: int) -> NDArray:
        rows = range(0, self.region.grid.height, step * 64)
        return np.vstack([self.open(name)[row : row + step * 64 : step, ::step].copy() for row in rows])

    def describe(self) -> dict[str, Any]:
        mapped, hectares = self.counts["mapped"], self.region.cell_hectares
        limits = np.r_[0, self.breaks, np.ones(len(NAMES))].tolist()
        return {
            "mapped_cells": mapped,
            "mean_susceptibility": round(self.mean_susceptibility, 4),
            "mean_uncertainty": round(self.mean_uncertainty, 4),
            "classes": [
                {
                    "code": index + 1,
                    "name": name,
                    "from": limits[index],
                    "to": limits[index + 1],
                    "hectares": round(int(cells) * hectares, 1),
                    "share": round(int(cells) / mapped, 4),
                }
                for index, (name, cells) in enumerate(zip(NAMES, self.class_cells, strict=True))
            ],
            "outside_training": {
                "share": round(self.counts["outside"] / mapped, 4),
                "by_factor": {
                    name: round(cells / mapped, 4) for name, cells in self.outside.most_common() if cells
                },
            },
        }


def map_region(
    model: Model,
    rasters: Sequence[FactorRaster],
    region: Region,
    runner: Runner,
    breaks: list[float] | None = None,
) -> Surfaces:
    surfaces, tiles = Surfaces(region), region.tiles()
    sums = np.zeros(2)
    with threadpool_limits(1):
        for tile, result in zip(
            tiles, runner.map(map_tile, tiles, (model, rasters, region), step="Mapping"), strict=True
        ):
            for name, values in result["layers"].items():
                surfaces.open(name, "r+")[tile] = values
            surfaces.outside.update(result["outside"])
            surfaces.unusual.update(result["unusual"])
            surfaces.counts.update(result["counts"])
            sums += result["sums"]
    if not surfaces.counts["mapped"]:
        raise InputError(
            "No cell of the area has every factor. Check that the factors cover the same ground."
        )
    surfaces.mean_susceptibility, surfaces.mean_uncertainty = (sums / surfaces.counts["mapped"]).tolist()
    if breaks is None:
        step = int(np.ceil(np.sqrt(surfaces.counts["mapped"] / MAX_VALUES)))
        breaks = natural_breaks(surfaces.thinned("susceptibility", step))
    surfaces.breaks = breaks
    for tile in tiles:
        classes = classify(surfaces.open("susceptibility")[tile], breaks)
        surfaces.class_cells += np.bincount(classes.ravel(), minlength=len(NAMES) + 1)[1:]
        surfaces.open("classes", "r+")[tile] = np.where(classes, classes, NODATA)
    return surfaces


def map_tile(job: tuple[Model, Sequence[FactorRaster], Region], tile: Window) -> dict[str, Any]:
    model, rasters, region = job
    within = region.within(tile)
    predicted = np.full((2, *within.shape), np.nan, np.float32)
    applicability = np.full(within.shape, NODATA, np.uint8)
    outside: Counter[str] = Counter()
    unusual: Counter[str] = Counter()
    if within.any():
        around, top, left = region.surroundings(rasters, model.encoding, tile)
        cells = np.flatnonzero(
            within & around.known[top : top + within.shape[0], left : left + within.shape[1]]
        )
        for start in range(0, len(cells), BATCH):
            rows, columns = np.divmod(cells[start : start + BATCH], within.shape[1])
            values = around.values(rows + top, columns + left)
            predicted[:, rows, columns] = model.predict_with_spread(
                around.columns(rows + top, columns + left, values)
            )
            reasons = model.envelope.outside(model.encoding, values)
            applicability[rows, columns] = ~np.any(list(reasons.values()), axis=0)
            outside.update({name: int(flags.sum()) for name, flags in reasons.items()})
            unusual.update(model.envelope.unusual(model.encoding, values))
    return {
        "layers": {
            "susceptibility": predicted[0],
            "uncertainty": predicted[1],
            "applicability": applicability,
        },
        "outside": outside,
        "unusual": unusual,
        "counts": {"mapped": (applicability != NODATA).sum(), "outside": (applicability == 0).sum()},
        "sums": np.nansum(predicted, axis=(1, 2), dtype=float),
    }
