"""Write an outlook's GeoPackage and KML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from scarline.report.pages import render
from scarline.report.vectors import world_polygons, write_layer
from scarline.spread.briefing.wording import facts
from scarline.spread.outlook import ASSET_FIELDS, Outlook
from scarline.spread.outputs.palette import AGES, NEW_GROUND_COLOURS, age_classes
from scarline.spread.outputs.polygons import LEVELS, Outline
from scarline.spread.outputs.styles import add_styles

# Each field of the `fires` layer, with its type and where the summary has it.
FIRE_FIELDS = {
    "id": ("id", object),
    "expected_ha": ("expected_ha", float),
    "new_ground_ha": ("new_ground_ha", float),
    "peak_probability": ("peak_probability", float),
    "detections_24h": ("detections_24h", int),
    "last_seen": ("last_seen", object),
    "growth_24h_ha": ("growth_24h_ha", float),
    "bearing": ("heading.bearing", float),
    "likely_km": ("heading.likely_km", float),
    "possible_km": ("heading.possible_km", float),
    "place": ("place.name", object),
    "next_overpass": ("next_overpass", object),
}
ASSET_LAYERS = (
    ("asset_points", "MultiPoint", shapely.multipoints),
    ("asset_lines", "MultiLineString", shapely.multilinestrings),
    ("asset_areas", "MultiPolygon", shapely.multipolygons),
)
Layer = tuple[str, str, np.ndarray, pd.DataFrame]


def write_vectors(
    folder: Path, outlook: Outlook, summary: dict[str, Any], outlines: list[Outline], about: dict[str, str]
) -> None:
    wholes = np.array([world_polygons(each.whole) for each in outlines], object)
    layers = [*_areas(outlines, wholes), _fires(summary), _detections(outlook), *_assets(outlook.assets)]
    for layer in layers:
        write_layer(folder / "forecast.gpkg", *layer, about)
    add_styles(folder / "forecast.gpkg", [layer[0] for layer in layers])
    render(
        folder / "forecast.kml",
        "forecast.kml",
        summary=summary,
        styles=zip(LEVELS, NEW_GROUND_COLOURS, strict=True),
        areas=[(each, _rings(whole)) for each, whole in zip(outlines, wholes, strict=True)],
        fires=[(fire, facts(fire)) for fire in outlook.fires],
    )


def _areas(outlines: list[Outline], wholes: np.ndarray) -> Iterator[Layer]:
    fields = pd.DataFrame(
        {
            "fire_id": pd.Series([each.fire for each in outlines], dtype=object),
            "probability": np.array([each.level for each in outlines]),
            "hectares": np.round([each.hectares for each in outlines], 1),
            "new_ground_ha": np.round([each.new_ground_hectares for each in outlines], 1),
        }
    )
    yield "forecast", "MultiPolygon", wholes, fields
    new = np.array([world_polygons(each.new_ground) for each in outlines], object)
    some = ~shapely.is_empty(new)
    new_fields = fields.drop(columns="hectares").rename(columns={"new_ground_ha": "hectares"})
    yield "new_ground", "MultiPolygon", new[some], new_fields[some]


def _fires(summary: dict[str, Any]) -> Layer:
    sources = [source for source, _ in FIRE_FIELDS.values()]
    fires = pd.json_normalize(summary["fires"]).reindex(columns=["longitude", "latitude", *sources])
    fields = pd.DataFrame({name: fires[source].astype(kind) for name, (source, kind) in FIRE_FIELDS.items()})
    return "fires", "Point", shapely.points(fires[["longitude", "latitude"]].to_numpy(float)), fields


def _detections(outlook: Outlook) -> Layer:
    """Each fire's recent detections by age, from which a later forecast knows the fire again."""
    situation = outlook.situation
    ids = {fire.active.number: fire.id for fire in outlook.fires}
    rows = np.flatnonzero(situation.front & np.isin(situation.fire, list(ids)))
    group = situation.fire[rows] * len(AGES) + age_classes(situation.age_h[rows])
    rows = rows[np.argsort(group, kind="stable")]
    groups, index = np.unique(np.sort(group), return_inverse=True)
    points = np.column_stack([situation.longitude[rows], situation.latitude[rows]])
    fields = pd.DataFrame(
        {
            "fire_id": pd.Series([ids[each // len(AGES)] for each in groups], dtype=object),
            "within_hours": np.array([AGES[each % len(AGES)][0] for each in groups], int),
        }
    )
    shapes = shapely.multipoints(points, indices=index) if len(rows) else np.array([], object)
    return "detections", "MultiPoint", shapes, fields


def _assets(assets: pd.DataFrame | None) -> Iterator[Layer]:
    if assets is None:
        return
    members, asset = shapely.get_parts(assets["geometry"], return_index=True)
    parts, member = shapely.get_parts(members, return_index=True)
    for dimensions, (name, kind, collect) in enumerate(ASSET_LAYERS):
        if (chosen := shapely.get_dimensions(parts) == dimensions).any():
            rows, index = np.unique(asset[member][chosen], return_inverse=True)
            yield (
                name,
                kind,
                collect(parts[chosen], indices=index),
                assets[ASSET_FIELDS[:-2]].iloc[rows].fillna({"fire_id": ""}),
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
