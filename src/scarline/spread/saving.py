"""Write an outlook's files."""

import os
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from scarline.progress import Progress
from scarline.report.folder import output_folder, write_json
from scarline.report.pages import render
from scarline.report.rasters import write_raster
from scarline.report.vectors import world_polygons, write_layer
from scarline.spread.outlook import Fire, Outlook
from scarline.spread.page import NEW_GROUND_COLOURS, write_page
from scarline.spread.polygons import LEVELS, Outline, outline
from scarline.threads import map_in_threads

FIRE_FIELDS = {
    "id": object,
    "expected_ha": float,
    "new_ground_ha": float,
    "peak_probability": float,
    "detections_24h": int,
    "last_seen": object,
}


def save_outlook(outlook: Outlook, folder: str | os.PathLike[str], progress: Progress) -> None:
    summary = outlook.summary()
    about = {name: summary[name] for name in ("as_of", "valid_until", "meaning", "caution")}
    about |= {"satellites": ", ".join(outlook.satellites), "format_version": str(summary["format_version"])}
    about |= {"layers": ", ".join(summary["layers"]) or "none"}
    about |= {"data": "simulated"} if outlook.simulated else {}
    with output_folder(folder, "forecast") as fresh:
        (fresh / "fires").mkdir()

        def write_and_outline(fire: Fire) -> list[Outline]:
            _write_probability(fresh / fire.raster, fire, about)
            return outline(fire)

        outlines = list(chain(*map_in_threads(write_and_outline, outlook.fires, progress, "Writing maps")))
        progress("Writing the page", 0, 1)
        _write_vectors(fresh, summary, outlines, about)
        write_page(fresh / "index.html", outlook, summary, outlines)
        write_json(fresh / "summary.json", summary)


def _write_probability(path: Path, fire: Fire, about: dict[str, str]) -> None:
    write_raster(
        path,
        fire.map.probability,
        transform=fire.map.transform,
        crs=CRS.from_wkt(fire.active.wkt),
        units="probability",
        description=fire.meaning,
        tags=about,
    )


def _write_vectors(
    folder: Path, summary: dict[str, Any], outlines: list[Outline], about: dict[str, str]
) -> None:
    package = folder / "forecast.gpkg"
    wholes = np.array([world_polygons(each.whole) for each in outlines], object)
    fields = pd.DataFrame(
        {
            "fire_id": pd.Series([each.fire for each in outlines], dtype=object),
            "probability": np.array([each.level for each in outlines]),
            "hectares": np.round([each.hectares for each in outlines], 1),
            "new_ground_ha": np.round([each.new_ground_hectares for each in outlines], 1),
        }
    )
    write_layer(package, "forecast", "MultiPolygon", wholes, fields, about)

    new = np.array([world_polygons(each.new_ground) for each in outlines], object)
    some = ~shapely.is_empty(new)
    new_fields = fields.drop(columns="hectares").rename(columns={"new_ground_ha": "hectares"})
    write_layer(package, "new_ground", "MultiPolygon", new[some], new_fields[some], about)

    fires = pd.DataFrame(summary["fires"], columns=["longitude", "latitude", *FIRE_FIELDS])
    points = shapely.points(fires[["longitude", "latitude"]].to_numpy(float))
    write_layer(package, "fires", "Point", points, fires[list(FIRE_FIELDS)].astype(FIRE_FIELDS), about)

    render(
        folder / "forecast.kml",
        "forecast.kml",
        summary=summary,
        styles=zip(LEVELS, NEW_GROUND_COLOURS, strict=True),
        areas=[(each, _rings(whole)) for each, whole in zip(outlines, wholes, strict=True)],
    )


def _rings(shape: shapely.MultiPolygon) -> list[list[str]]:
    """Each polygon's rings, the outer one first, as KML coordinates."""
    return [
        [
            " ".join(f"{x:.5f},{y:.5f}" for x, y in shapely.get_coordinates(ring).tolist())
            for ring in shapely.get_rings(polygon)
        ]
        for polygon in shapely.get_parts(shapely.orient_polygons(shape))
    ]
