"""Gather what the forecast's page draws."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from scarline.detections import sphere
from scarline.detections.reading import DROP_REASONS
from scarline.report.pages import render
from scarline.report.web_map import bokeh_script, central_longitude, to_web_mercator
from scarline.spread.outlook import MEANING, Outlook
from scarline.spread.polygons import LEVELS, Outline

NEW_GROUND_COLOURS = ("#fed976", "#fd8d3c", "#e31a1c", "#800026")
OLD_GROUND_COLOURS = ("#dadaeb", "#b0add3", "#807dba", "#54278f")
# The age in hours up to which each class of detections runs, with its label and colour.
AGES = (
    (12, "Last 12 h", "#111111"),
    (24, "12 to 24 h", "#0b6fa4"),
    (72, "1 to 3 days", "#6fb7b0"),
    (np.inf, "Older", "#b9b4ad"),
)
MOST_POINTS = 40_000
VIEW_MARGIN_M = 5_000


def write_page(path: Path, outlook: Outlook, summary: dict[str, Any], outlines: list[Outline]) -> None:
    situation, fixed = outlook.situation, outlook.situation.history.fixed
    centre = central_longitude([fire.longitude for fire in outlook.fires] or fixed["longitude"])

    def project(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        return to_web_mercator(longitude, latitude, centre)

    def thinned(latitude: np.ndarray, longitude: np.ndarray) -> list[list[int]]:
        size_m = 150
        while (
            len(kept := np.unique(sphere.cells(latitude, longitude, size_m), return_index=True)[1])
            > MOST_POINTS
        ):
            size_m *= 2
        return project(longitude[kept], latitude[kept]).T.tolist()

    def rings(shape: shapely.Geometry) -> list[list[list[int]]]:
        parts = shapely.get_rings(shapely.get_parts(shapely.get_parts(shape)))
        points, ring = shapely.get_coordinates(parts, return_index=True)
        split = np.split(project(*points.T), np.flatnonzero(np.diff(ring)) + 1)
        return [part.T.tolist() for part in split if len(part)]

    def view(front: np.ndarray) -> list[int]:
        points = project(situation.longitude[front], situation.latitude[front])
        margin = round(VIEW_MARGIN_M / np.cos(np.radians(situation.latitude[front[0]].clip(-85, 85))))
        return [*(points.min(axis=0) - margin).tolist(), *(points.max(axis=0) + margin).tolist()]

    shown = np.isin(situation.fire, [fire.active.number for fire in outlook.fires])
    age_class = np.searchsorted([hours for hours, _, _ in AGES], situation.age_h, side="right")
    places = pd.DataFrame(summary["fires"], columns=["longitude", "latitude"]).to_numpy(float)
    data = {
        "validUntil": summary["valid_until"],
        "centres": project(*places.T).T.tolist(),
        "growth": [fire["new_ground_ha"] for fire in summary["fires"]],
        "views": [view(fire.active.front) for fire in outlook.fires],
        "outlines": [
            {"level": LEVELS.index(each.level), "new": rings(each.new_ground), "old": rings(each.old_ground)}
            for each in outlines
        ],
        "colours": {"new": NEW_GROUND_COLOURS, "old": OLD_GROUND_COLOURS},
        "detections": [
            {"colour": colour, "points": thinned(situation.latitude[chosen], situation.longitude[chosen])}
            for index, (_, _, colour) in enumerate(AGES)
            for chosen in [shown & (age_class == index)]
        ],
        "fixed": thinned(fixed["latitude"].to_numpy(), fixed["longitude"].to_numpy()),
    }
    render(
        path,
        "forecast.html",
        summary=summary,
        as_of=outlook.as_of,
        data=data,
        counts_detections=summary["meaning"] == MEANING,
        levels=LEVELS,
        ages=AGES,
        reasons=DROP_REASONS,
        bokeh=bokeh_script(),
    )
