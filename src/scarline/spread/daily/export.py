"""The day-by-day progression of prepared fires, as rasters, polygons and a page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.crs import CRS
from rasterio.features import shapes

from scarline.layers.grid import LONLAT, crs_of, project
from scarline.longitudes import near_longitude
from scarline.report.figures import embedded, panels, plain
from scarline.report.notebooks import notebook_view
from scarline.report.pages import render
from scarline.report.rasters import write_raster
from scarline.report.vectors import world_polygons, write_layer
from scarline.spread.daily.progressions import Progression

MOST_PICTURES = 12


@dataclass(frozen=True, repr=False)
class Prepared:
    folder: Path
    summary: dict[str, Any]

    def table(self) -> pd.DataFrame:
        """One row for each fire."""
        fires = pd.DataFrame(self.summary["fires"]).set_index("name")
        days = fires["observed"]
        return fires[["first_day", "burned_ha"]].assign(days=days.map(len), fully_observed=days.map(sum))

    def __repr__(self) -> str:
        days = self.table()["fully_observed"]
        return (
            f"Fires: {len(days):,}. Fully observed days: {days.sum():,}.\n"
            f"Channels: {', '.join(self.summary['channels'])}."
        )

    def _repr_html_(self) -> str:
        return notebook_view([repr(self), *self.summary["notices"]], self.table())


def write_first_days(folder: Path, fire: Progression) -> None:
    (folder / "progression").mkdir(exist_ok=True)
    write_raster(
        folder / "progression" / f"{fire.name}.tif",
        _first_days(fire),
        transform=fire.grid.affine,
        crs=CRS.from_wkt(crs_of(fire.grid).wkt),
        units="day",
        description=f"Day of first burning, from 1 on {fire.days[0]:%Y-%m-%d}; 0 is unburned",
        nodata=-1,
    )


def daily_outlines(fire: Progression) -> list[dict[str, Any]]:
    cell_ha = fire.grid.affine.a**2 / 10_000
    new_cells = np.bincount(_first_days(fire).ravel(), minlength=len(fire.days) + 1)[1:]
    return [
        {
            "fire": fire.name,
            "date": f"{fire.days[index]:%Y-%m-%d}",
            "hectares": fire.burning[index].sum() * cell_ha,
            "new_ha": new_cells[index] * cell_ha,
            "fully_observed": fire.observed[index],
            "shape": _outline(fire.burning[index], fire).wkb_hex,
        }
        for index in np.flatnonzero(fire.burning.any(axis=(1, 2)))
    ]


def write_overview(folder: Path, summary: dict[str, Any], outlines: list[dict[str, Any]]) -> None:
    """The polygons of all fires, and a page. Each fire's raster must be there already."""
    table = pd.DataFrame(outlines)
    about = {"format_version": str(summary["format_version"]), "days": "local solar days"}
    polygons = shapely.from_wkb(table.pop("shape").to_numpy())
    write_layer(folder / "progression.gpkg", "daily", "MultiPolygon", polygons, table, about)
    largest = sorted(summary["fires"], key=lambda fire: -fire["burned_ha"])[:MOST_PICTURES]
    pictures = {fire["name"]: _picture(folder, fire) for fire in largest}
    render(folder / "index.html", "prepared.html", summary=summary, pictures=pictures)


def _first_days(fire: Progression) -> np.ndarray:
    return np.where(fire.burning.any(axis=0), fire.burning.argmax(axis=0) + 1, 0).astype(np.int16)


def _outline(burning: np.ndarray, fire: Progression) -> shapely.MultiPolygon:
    def to_degrees(points: np.ndarray) -> np.ndarray:
        east, north = project(points.T, crs_of(fire.grid), LONLAT)
        return np.column_stack([near_longitude(east, fire.longitude), north])

    parts = shapes(burning.astype(np.uint8), burning, transform=fire.grid.affine)
    area = shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in parts])
    return world_polygons(shapely.transform(area, to_degrees))


def _picture(folder: Path, fire: dict[str, Any]) -> str:
    with rasterio.open(folder / "progression" / f"{fire['name']}.tif") as raster:
        first_day, cell_m = raster.read(1), raster.transform.a
    figure, (axes,) = panels(1, 1, 4.2, 3.8)
    width, height = np.array(first_day.shape[::-1]) * cell_m / 1000
    image = axes.imshow(
        np.ma.masked_equal(first_day, 0), "plasma", extent=(0, width, 0, height), interpolation="none"
    )
    axes.set(title=plain(fire["name"]), xlabel="km east", ylabel="km north")
    figure.colorbar(image, label=f"Day, from {fire['first_day']}")
    return embedded(figure)
