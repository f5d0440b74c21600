"""A map of burns, and how it is saved."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.burns.geotiffs import Raster, write_geotiff
from scarline.burns.indices import UNKNOWN
from scarline.layers.grid import crs_of, extent, ground_steps, on_grid
from scarline.progress import Progress, silent
from scarline.report.burns_page import Panel, page_text
from scarline.report.folder import output_folder, write_json
from scarline.report.notebooks import framed_page
from scarline.report.vectors import write_layer
from scarline.sources.credits import Credit, in_one_line

FORMAT_VERSION = 1
WRITERS = 2  # each holds a whole raster in memory
GDAL_CACHE_BYTES = 32 * 2**20
LISTED_SCARS = 100


@dataclass(frozen=True)
class Burns:
    """`burns["dnbr"]`, and each other name in `rasters`, is an `xarray.DataArray` with NaN where unknown."""

    grid: GeoBox
    rasters: dict[str, Raster]
    scars: pd.DataFrame
    """Largest first. `geometry` is in longitude and latitude."""
    facts: dict[str, Any]
    notices: list[str]
    panels: list[Panel]
    simulated: bool = False
    credits: list[Credit] = field(default_factory=list)
    """The `text` and `url` of each source that was fetched."""

    def __getitem__(self, name: str) -> xr.DataArray:
        raster = self.rasters[name]
        values = raster.values()
        values = np.where(values == raster.nodata, np.float32(np.nan), values)
        return on_grid(values, self.grid, units=raster.units).rename(name)

    @property
    def burned_ha(self) -> float:
        return self.facts["burned_ha"]

    def summary(self) -> dict[str, Any]:
        crs = crs_of(self.grid).proj
        listed = self.scars.drop(columns="geometry")[:LISTED_SCARS]
        return {
            "format_version": FORMAT_VERSION,
            "simulated": self.simulated,
            **self.facts,
            "scar_count": len(self.scars),
            "largest_scars": listed.to_dict("records"),
            "grid": {
                "crs": crs.to_string(),
                "crs_name": crs.name,
                "cell_size_m": [round(step, 1) for step in ground_steps(self.grid)],
                "rows": self.grid.height,
                "columns": self.grid.width,
                "bounds_degrees": [round(side, 5) for side in extent(self.grid)],
            },
            "files": [*(f"{name}.tif" for name in self.rasters), "scars.gpkg"],
            "notices": list(self.notices),
            "credits": self.credits,
        }

    def __repr__(self) -> str:
        return f"<Burns: {self.burned_ha:,.1f} ha in {len(self.scars):,} scars; {', '.join(self.rasters)}>"

    def _repr_html_(self) -> str:
        return framed_page("Burn scars", page_text(self.summary() | {"files": []}, self.panels))

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> dict[str, Any]:
        """Write the rasters, `scars.gpkg`, `index.html` and `summary.json`, and return the summary."""
        summary = self.summary()
        about = {"data": "simulated"} if self.simulated else {}
        if self.credits:
            about["credits"] = in_one_line(self.credits)
        with (
            output_folder(folder, "burns") as fresh,
            rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES),
            ExitStack() as stack,
        ):
            pool = ThreadPoolExecutor(WRITERS)
            stack.callback(pool.shutdown, cancel_futures=True)  # Ctrl-C does not wait for every raster
            writes = [
                pool.submit(
                    write_geotiff,
                    fresh / f"{name}.tif",
                    each._replace(tags={**each.tags, **about}),
                    self.grid,
                )
                for name, each in self.rasters.items()
            ]
            self._write_scars(fresh / "scars.gpkg", about)
            write_json(fresh / "summary.json", summary)
            (fresh / "index.html").write_text(page_text(summary, self.panels), encoding="utf-8")
            for done, write in enumerate(writes):
                progress("Writing", done, len(writes))
                write.result()
        return summary

    def _write_scars(self, path: Path, about: dict[str, str]) -> None:
        fields = self.scars.drop(columns="geometry")
        about = {"DESCRIPTION": "Simulated burn scars" if self.simulated else "Burn scars", **about}
        write_layer(path, "scars", "MultiPolygon", self.scars["geometry"].to_numpy(), fields, about)


def unknown_codes(known: NDArray) -> NDArray:
    """0 where known and `UNKNOWN` elsewhere, in one pass."""
    return np.add(known, np.uint8(UNKNOWN))  # 255 + 1 wraps to 0


def burned_raster(burned: NDArray, known: NDArray) -> Raster:
    codes = unknown_codes(known)
    codes |= burned
    return Raster(lambda: codes, "1 burned, 0 unburned", "class", UNKNOWN)
