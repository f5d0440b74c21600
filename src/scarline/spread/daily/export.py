"""The day-by-day progression of prepared fires, as rasters, polygons and a page."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS
from rasterio.features import shapes

from scarline.layers.grid import LONLAT, crs_of, near_longitude, project
from scarline.report.figures import embedded, panels, plain
from scarline.report.pages import render
from scarline.report.rasters import write_raster
from scarline.report.vectors import world_polygons, write_layer
from scarline.spread.daily.progressions import Progression

MOST_PICTURES = 30


class ProgressionExport:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: list[dict[str, Any]] = []
        self.pictures: list[str] = []
        (folder / "progression").mkdir()

    def add(self, fire: Progression) -> None:
        cell_ha = fire.grid.affine.a**2 / 10_000
        first_day = np.where(fire.burning.any(axis=0), fire.burning.argmax(axis=0) + 1, 0).astype(np.int16)
        write_raster(
            self.folder / "progression" / f"{fire.name}.tif",
            first_day,
            transform=fire.grid.affine,
            crs=CRS.from_wkt(crs_of(fire.grid).wkt),
            units="day",
            description=f"Day of first burning, from 1 on {fire.days[0]:%Y-%m-%d}; 0 is unburned",
            nodata=-1,
        )
        for index in np.flatnonzero(fire.burning.any(axis=(1, 2))):
            burning = fire.burning[index]
            self.rows.append(
                {
                    "fire": fire.name,
                    "date": f"{fire.days[index]:%Y-%m-%d}",
                    "hectares": burning.sum() * cell_ha,
                    "new_ha": (first_day == index + 1).sum() * cell_ha,
                    "fully_observed": fire.observed[index],
                    "shape": _outline(burning, fire),
                }
            )
        if len(self.pictures) < MOST_PICTURES:
            self.pictures.append(_picture(fire, first_day))

    def finish(self, summary: dict[str, Any]) -> None:
        table = pd.DataFrame(self.rows)
        about = {"format_version": str(summary["format_version"]), "days": "local solar days"}
        outlines = table.pop("shape").to_numpy()
        write_layer(self.folder / "progression.gpkg", "daily", "MultiPolygon", outlines, table, about)
        render(self.folder / "index.html", "prepared.html", summary=summary, pictures=self.pictures)


def _outline(burning: np.ndarray, fire: Progression) -> shapely.MultiPolygon:
    def to_degrees(points: np.ndarray) -> np.ndarray:
        east, north = project(points.T, crs_of(fire.grid), LONLAT)
        return np.column_stack([near_longitude(east, fire.longitude), north])

    parts = shapes(burning.astype(np.uint8), burning, transform=fire.grid.affine)
    area = shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in parts])
    return world_polygons(shapely.transform(area, to_degrees))


def _picture(fire: Progression, first_day: np.ndarray) -> str:
    figure, (axes,) = panels(1, 1, 4.2, 3.8)
    width, height = np.array(first_day.shape[::-1]) * fire.grid.affine.a / 1000
    image = axes.imshow(
        np.ma.masked_equal(first_day, 0), "plasma", extent=(0, width, 0, height), interpolation="none"
    )
    axes.set(title=plain(fire.name), xlabel="km east", ylabel="km north")
    figure.colorbar(image, label=f"Day, from {fire.days[0]:%Y-%m-%d}")
    return embedded(figure)
