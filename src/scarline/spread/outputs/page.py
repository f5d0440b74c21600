"""Gather what the forecast's page draws."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from scarline.detections import sphere
from scarline.detections.reading import DROP_REASONS
from scarline.report.pages import render
from scarline.report.web_map import bokeh_script, central_longitude, to_web_mercator
from scarline.spread.briefing.gazetteer import gazetteer
from scarline.spread.briefing.threats import LOW
from scarline.spread.fire import Fire
from scarline.spread.outlook import MEANING, Outlook
from scarline.spread.outputs import palette
from scarline.spread.outputs.polygons import LEVELS, Outline
from scarline.spread.outputs.sheets import shared_values
from scarline.spread.situation import Situation

if TYPE_CHECKING:
    from scarline.spread.briefing.review import Review

MOST_POINTS = 40_000
MOST_ASSET_POINTS = 200_000
VIEW_MARGIN_M = 5_000
PLACES_PER_FIRE, PLACES_WITHIN_M = 8, 40_000
LISTED_ASSETS, FEWEST_LISTED = 500, 10
ASSETS_WITHIN_KM = 50


def write_page(path: Path, outlook: Outlook, summary: dict[str, Any], outlines: list[Outline]) -> None:
    situation, fixed = outlook.situation, outlook.situation.history.fixed
    web = _WebShapes(central_longitude([fire.longitude for fire in outlook.fires] or fixed["longitude"]))
    shown = np.isin(situation.fire, [fire.active.number for fire in outlook.fires])
    age_class = palette.age_classes(situation.age_h)
    centres = pd.DataFrame(summary["fires"], columns=["longitude", "latitude"]).to_numpy(float)
    listed = None if outlook.assets is None else _distinct(outlook.assets)
    data = {
        "validUntil": summary["valid_until"],
        "centres": web.points(*centres.T).T.tolist(),
        "growth": [fire["new_ground_ha"] for fire in summary["fires"]],
        "views": [web.view(situation, fire) for fire in outlook.fires],
        "outlines": [
            {"level": LEVELS.index(o.level), "new": web.lines(o.new_ground), "old": web.lines(o.old_ground)}
            for o in outlines
        ],
        "colours": {"new": palette.NEW_GROUND_COLOURS, "old": palette.OLD_GROUND_COLOURS},
        "detections": [
            {"colour": colour, "points": web.thinned(situation.latitude[chosen], situation.longitude[chosen])}
            for index, (_, _, colour) in enumerate(palette.AGES)
            for chosen in [shown & (age_class == index)]
        ],
        "fixed": web.thinned(fixed["latitude"].to_numpy(), fixed["longitude"].to_numpy()),
        "places": _places(web, outlook.fires),
        "assets": None if outlook.assets is None else _assets(web, outlook.assets),
        "previous": outlook.previous and _previous(web, outlook.previous),
    }
    render(
        path,
        "forecast.html",
        **shared_values(outlook, summary),
        data=data,
        places={fire.id: fire.place for fire in outlook.fires},
        assets=None if listed is None else _listing(listed),
        counts_detections=summary["meaning"] == MEANING,
        reasons=DROP_REASONS,
        bokeh=bokeh_script(),
    )


class _WebShapes:
    """Turns degrees into the lists of Web Mercator metres that the page's script reads."""

    def __init__(self, central_longitude: float) -> None:
        self.centre = central_longitude

    def points(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        return to_web_mercator(longitude, latitude, self.centre)

    def thinned(self, latitude: np.ndarray, longitude: np.ndarray) -> list[list[int]]:
        size_m = 150
        while (
            len(kept := np.unique(sphere.cells(latitude, longitude, size_m), return_index=True)[1])
            > MOST_POINTS
        ):
            size_m *= 2
        return self.points(longitude[kept], latitude[kept]).T.tolist()

    def lines(self, shapes: shapely.Geometry | np.ndarray) -> list[list[list[int]]]:
        """The rings of polygons, and lines."""
        parts = shapely.get_parts(shapely.get_parts(shapes))
        lines = np.append(shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1])
        points, line = shapely.get_coordinates(lines, return_index=True)
        split = np.split(self.points(*points.T), np.flatnonzero(np.diff(line)) + 1)
        return [part.T.tolist() for part in split if len(part)]

    def view(self, situation: Situation, fire: Fire) -> list[int]:
        points = self.points(situation.longitude[fire.active.front], situation.latitude[fire.active.front])
        margin = round(VIEW_MARGIN_M / np.cos(np.radians(min(abs(fire.latitude), 85))))
        return [*(points.min(axis=0) - margin).tolist(), *(points.max(axis=0) + margin).tolist()]


def _places(web: _WebShapes, fires: list[Fire]) -> dict[str, list]:
    places = gazetteer()
    near = [places.around(fire.latitude, fire.longitude, PLACES_WITHIN_M)[:PLACES_PER_FIRE] for fire in fires]
    chosen = pd.unique(np.concatenate([np.zeros(0, int), *near]))
    points = web.points(places.longitude[chosen], places.latitude[chosen])
    return {"points": points.T.tolist(), "names": [places.names[index] for index in chosen]}


def _assets(web: _WebShapes, assets: pd.DataFrame) -> dict[str, Any]:
    """Those near a fire, the most threatened first, for as long as the page stays quick."""
    near = assets[assets["distance_km"] < ASSETS_WITHIN_KM]
    shapes = shapely.simplify(near["geometry"].to_numpy(), 0.0003)
    fits = np.cumsum(shapely.get_num_coordinates(shapes)) <= MOST_ASSET_POINTS
    spots = near[fits & (shapely.get_dimensions(shapes) == 0)]
    return {
        "colour": palette.ASSET_COLOUR,
        "lines": web.lines(shapes[fits]),
        "points": web.points(spots["longitude"].to_numpy(), spots["latitude"].to_numpy()).T.tolist(),
        "names": spots["name"].tolist(),
    }


def _previous(web: _WebShapes, review: "Review") -> dict[str, Any]:
    seen = review.detections
    return {
        "outlines": [
            {"level": LEVELS.index(level), "new": web.lines(shape)}
            for level, shape in zip(review.areas["probability"], review.areas["geometry"], strict=True)
        ],
        **{
            name: web.thinned(seen["latitude"].to_numpy()[chosen], seen["longitude"].to_numpy()[chosen])
            for name, chosen in [("foreseen", seen["foreseen"]), ("missed", ~seen["foreseen"])]
        },
    }


def _distinct(assets: pd.DataFrame) -> pd.DataFrame:
    """One row for the many pieces of a road, but one for each of two villages of the same name."""
    is_line = shapely.get_dimensions(assets["geometry"].to_numpy()) == 1
    piece = assets.assign(apart=np.where(is_line, -1, assets.index))
    groups = piece.groupby(["name", "kind", "fire_id", "apart"], sort=False, dropna=False, as_index=False)
    return groups.agg({"probability": "max", "distance_km": "min"})


def _listing(assets: pd.DataFrame) -> dict[str, Any]:
    threatened = int((assets["probability"] >= LOW).sum())
    order = np.lexsort((assets["distance_km"], -assets["probability"].where(assets["probability"] >= LOW, 0)))
    rows = assets.iloc[order[: min(threatened + FEWEST_LISTED, LISTED_ASSETS)]].astype(object)
    return {
        "threatened": threatened,
        "count": len(assets),
        "rows": rows.where(rows.notna(), None).to_dict("records"),
    }
