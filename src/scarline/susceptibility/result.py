"""Susceptibility maps, and how they are saved and shown."""

import math
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from numpy.typing import NDArray
from PIL import ImageColor
from rasterio.crs import CRS

from scarline.errors import InputError
from scarline.layers.grid import cell_size_of, crs_of, extent, on_grid
from scarline.progress import Progress, silent
from scarline.report.folder import output_folder, write_json
from scarline.report.notebooks import framed_page
from scarline.report.rasters import write_raster
from scarline.report.spreadsheets import write_csv
from scarline.report.susceptibility_page import CLASS_COLOURS, SHOWN_SIDE, Pictures, page_text
from scarline.susceptibility.classes import NAMES
from scarline.susceptibility.mapping import NODATA, Surfaces
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.models.names import TITLES
from scarline.susceptibility.models.storage import save_model

FORMAT_VERSION = 1
MODEL_FILE = "model.scarline"
WRITING = {"GDAL_NUM_THREADS": "ALL_CPUS", "COG_TMP_COMPRESSION": "NONE", "GDAL_CACHEMAX": 64 * 2**20}
RASTERS = {
    "susceptibility": ("1", "Relative susceptibility to fire, from 0 to 1; not a probability"),
    "classes": ("class", "Susceptibility by natural breaks, from 1 (very low) to 5 (very high)"),
    "uncertainty": ("1", "Standard deviation of susceptibility among the model's members"),
    "applicability": ("class", "1 where the factors lie within the training data, 0 where outside"),
}


@dataclass(frozen=True)
class Map:
    """One model on one source of fires. `map["classes"]`, and each name in `RASTERS`, is a `DataArray`."""

    model: Model
    facts: dict[str, Any]
    surfaces: Surfaces | None
    """None for a table of points."""
    presences: NDArray | None

    def __getitem__(self, name: str) -> xr.DataArray:
        if self.surfaces is None:
            raise InputError("A table of points gives scores, but no map. Give factors as rasters to map it.")
        units, values = RASTERS[name][0], np.array(self.surfaces.open(name))
        if values.dtype == np.uint8:
            values = np.where(values == NODATA, np.float32(np.nan), values)
        return on_grid(values, self.surfaces.region.grid, units=units).rename(name)

    @property
    def title(self) -> str:
        fires = self.facts["fires"]
        return TITLES[self.model.name] + (f" on {fires['name']}" if fires else "")

    def scores(self) -> pd.DataFrame:
        """A row for each model under each split."""
        rows = [
            {
                "split": split,
                "model": name,
                "auc": score["auc"],
                "standard_error": score["standard_error"],
                "low_95": score["interval_95"][0],
                "high_95": score["interval_95"][1],
                "training_mse": score.get("training_mse"),
                "validation_mse": score["validation_mse"],
                **score["confusion"],
            }
            for split, about in self.facts["validation"].items()
            for name, score in about["scores"].items()
        ]
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, Any]:
        if self.surfaces is None:
            return {**self.facts, "grid": None}
        grid = self.surfaces.region.grid
        crs = crs_of(grid).proj
        about = {
            "crs": crs.to_string(),
            "crs_name": crs.name,
            "cell_size_m": round(cell_size_of(grid), 3),
            "rows": grid.height,
            "columns": grid.width,
            "bounds_degrees": [round(side, 5) for side in extent(grid)],
        }
        return {**self.facts, **self.surfaces.describe(), "grid": about}

    def pictures(self) -> Pictures | None:
        if self.surfaces is None:
            return None
        grid = self.surfaces.region.grid
        step = math.ceil(max(grid.shape.yx) / SHOWN_SIDE)
        layers = {name: self.surfaces.thinned(name, step) for name in RASTERS}
        burned = np.zeros(layers["classes"].shape, bool)
        if self.presences is not None:
            columns, rows = (np.array(~grid.affine @ tuple(self.presences.T)) // step).astype(int)
            burned[rows, columns] = True
        return Pictures(layers, burned, grid.width * cell_size_of(grid))

    def write(self, folder: Path, simulated: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_model(replace(self.model, card={**self.model.card, "simulated": simulated}), folder / MODEL_FILE)
        if self.facts["validation"]:
            write_csv(folder / "scores.csv", self.scores())
        if "factors" in self.facts:
            write_csv(folder / "factors.csv", pd.DataFrame(self.facts["factors"]))
        if self.surfaces is None:
            return
        grid = self.surfaces.region.grid
        for name, (units, description) in RASTERS.items():
            tags = {"verdict": self.facts["verdict"]["headline"]} | (
                {"data": "simulated"} if simulated else {}
            )
            colours = None
            if name == "classes":
                tags |= {f"class_{code}": label for code, label in enumerate(NAMES, 1)}
                colours = {code: ImageColor.getrgb(colour) for code, colour in enumerate(CLASS_COLOURS, 1)}
            write_raster(
                folder / f"{name}.tif",
                self.surfaces.open(name),
                transform=grid.affine,
                crs=CRS.from_wkt(crs_of(grid).wkt),
                units=units,
                description=description,
                nodata=NODATA if units == "class" else np.nan,
                tags=tags,
                colours=colours,
            )


@dataclass(frozen=True)
class Susceptibility:
    """A map for each source of fires and each model. Indexing, `verdict` and `scores` give the first's."""

    maps: list[Map]
    notices: list[str]
    simulated: bool = False

    def __getitem__(self, name: str) -> xr.DataArray:
        return self.maps[0][name]

    @property
    def verdict(self) -> dict[str, Any]:
        return self.maps[0].facts["verdict"]

    def scores(self) -> pd.DataFrame:
        return self.maps[0].scores()

    def summary(self, index: int = 0) -> dict[str, Any]:
        summary = {
            "format_version": FORMAT_VERSION,
            "simulated": self.simulated,
            **self.maps[index].summary(),
        }
        summary["maps"] = [
            {
                "title": each.title,
                "fires": each.facts["fires"] and each.facts["fires"]["name"],
                "model": each.model.name,
                "folder": ("../../" if index else "") + self._folder(number),
                "skill": each.facts["verdict"]["skill"],
                "auc": {
                    split: about["scores"][each.model.name]["auc"]
                    for split, about in each.facts["validation"].items()
                },
                "class_shares": each.surfaces
                and [item["share"] for item in each.surfaces.describe()["classes"]],
            }
            for number, each in enumerate(self.maps)
        ]
        return {**summary, "notices": list(self.notices)}

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> dict[str, Any]:
        """Write the first map at the top of `folder` and any others in `maps/`, and return the summary."""
        pictures = [each.pictures() for each in self.maps]
        with output_folder(folder, "susceptibility") as fresh, rasterio.Env(**WRITING):
            for index, each in enumerate(self.maps):
                progress("Writing", index, len(self.maps))
                place, summary = fresh / self._folder(index), self.summary(index)
                each.write(place, self.simulated)
                write_json(place / "summary.json", summary)
                (place / "index.html").write_text(page_text(summary, pictures, index, TITLES), "utf-8")
        return self.summary()

    def __repr__(self) -> str:
        return "\n".join(f"{each.title}: {each.facts['verdict']['headline']}" for each in self.maps)

    def _repr_html_(self) -> str:
        page = page_text(self.summary(), [each.pictures() for each in self.maps], 0, TITLES, saved=False)
        return framed_page("Susceptibility", page)

    def _folder(self, index: int) -> str:
        words = re.sub(r"[^a-z0-9]+", "-", self.maps[index].title.lower()).strip("-")[:60]
        return f"maps/{index + 1}-{words}" if index else "."
