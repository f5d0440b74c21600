"""OpenStreetMap's roads and settlements, through Overpass, as GeoJSON."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scarline.boxes import Box
from scarline.detections.sphere import to_points
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import DAY_S, cached, for_this_run
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError, Reply, Service, ServiceError

QUERY_TIMEOUT_S = 90
OVERPASS = Service(
    "Overpass",
    "https://overpass-api.de",
    ("SCARLINE_OVERPASS_URL",),
    read_timeout_s=QUERY_TIMEOUT_S + 30,
    wait_when_limited_s=30,
)
CREDIT = "© OpenStreetMap contributors (ODbL)", "https://www.openstreetmap.org/copyright"
LIFE_S = 30 * DAY_S
MARGINS_KM = 10, 50
MAX_QUERIES = 200
Feature = dict[str, Any]


class Theme(NamedTuple):
    name: str
    elements: str
    tag: str
    kinds: str
    output: str
    tile_degrees: float
    """The most that one query should cover."""


MAIN_ROADS = Theme("roads", "way", "highway", "motorway|trunk|primary|secondary|tertiary", "geom", 0.5)
ROADS = MAIN_ROADS._replace(kinds=f"{MAIN_ROADS.kinds}|unclassified|residential|track")
SETTLEMENTS = Theme("settlements", "nwr", "place", "city|town|village|hamlet", "center", 2)


def features(theme: Theme, groups: Sequence[Sequence[Box]], progress: Progress) -> list[Feature]:
    """One query for each group of boxes. What several of them return is listed once."""
    found: dict[str, Feature] = {}
    for done, boxes in enumerate(groups):
        progress(f"Fetching {theme.name}", done, len(groups))
        found |= {each["properties"]["osm"]: each for each in _query(theme, boxes, progress)}
    return list(found.values())


def nearest_features(theme: Theme, box: Box, progress: Progress) -> Fetched:
    """Those in the box, and far enough around it to hold the nearest one to every place inside."""
    found: list[Feature] = []
    reach_km = 0
    for margin_km in MARGINS_KM:
        around = box.padded(margin_km).snapped(0.1)
        parts = [[part] for tile in around.tiles(theme.tile_degrees) if (part := around.overlap(tile))]
        if len(parts) > MAX_QUERIES:
            break
        found, reach_km = features(theme, parts, progress), margin_km
        if found and _gaps_km(box, found).max() <= reach_km:  # so nothing farther out is nearest
            return Fetched([as_file(theme, found)], *CREDIT)
    if not reach_km:
        raise InputError(
            f"The {theme.name} of so large an area take {len(parts):,} queries of Overpass, and the limit is "
            f"{MAX_QUERIES}. Choose a smaller area, or give an OpenStreetMap extract to --{theme.name}."
        )
    if not found or not (box.holds(*_vertices(found)).any() or _gaps_km(box, found).min() < reach_km):
        raise NothingFoundError(f"OpenStreetMap has no {theme.name} within {reach_km} km of the area.")
    notice = f"The {theme.name} reach {reach_km} km beyond the area. Longer distances may be overstated."
    return Fetched([as_file(theme, found)], *CREDIT, [notice])


def as_file(theme: Theme, found: list[Feature]) -> Path:
    content = {"type": "FeatureCollection", "name": theme.name, "attribution": CREDIT[0], "features": found}
    return for_this_run(f"{theme.name}.geojson", _writer(lambda: content))


def _gaps_km(box: Box, found: list[Feature]) -> NDArray:
    """From points along the box's edge to the nearest feature."""
    x, y = np.meshgrid(np.linspace(box.west, box.east, 200), np.linspace(box.south, box.north, 200))
    edge = (x == box.west) | (x == box.east) | (y == box.south) | (y == box.north)
    return KDTree(to_points(*_vertices(found))).query(to_points(y[edge], x[edge]))[0] / 1000


def _vertices(found: list[Feature]) -> NDArray:
    """Latitudes and longitudes."""
    return np.vstack([each["geometry"]["coordinates"] for each in found]).T[::-1]


def _writer(content: Callable[[], object]) -> Callable[[Path], object]:
    return lambda path: path.write_text(json.dumps(content(), ensure_ascii=False), encoding="utf-8")


def _query(theme: Theme, boxes: Sequence[Box], progress: Progress) -> list[Feature]:
    selector = f'{theme.elements}[{theme.tag}~"^({theme.kinds})$"]'
    halves = [half for box in boxes for half in box.halves()]
    parts = [
        f"{selector}({south:.4f},{west:.4f},{north:.4f},{east:.4f});" for west, south, east, north in halves
    ]
    union = parts[0] if len(parts) == 1 else f"({''.join(parts)});"
    query = f"[out:json][timeout:{QUERY_TIMEOUT_S}];{union}out {theme.output};"

    def ask() -> list[Feature]:
        return OVERPASS.ask(
            "/api/interpreter",
            lambda reply: _features(reply, theme),
            method="POST",
            data={"data": query},
            progress=progress,
        )

    return json.loads(cached("features.json", [OVERPASS.url("/"), query], _writer(ask), LIFE_S).read_bytes())


def _features(reply: Reply, theme: Theme) -> list[Feature]:
    OVERPASS.check(reply)
    content = json.loads(reply.body)
    if "error" in content.get("remark", ""):
        raise ServiceError(
            f"Overpass gave up on the {theme.name} ({content['remark'][:200]}). Try again later, or choose a "
            "smaller area.",
            retry_after_s=0,
        )
    found = []
    for element in content["elements"]:
        tags = element.get("tags", {})
        if theme.tag in tags and (geometry := _geometry(element)):
            name = tags.get("name") or (tags.get("ref", "") if theme.tag == "highway" else "")
            properties = {"name": name, "kind": tags[theme.tag], "osm": f"{element['type']}/{element['id']}"}
            found.append({"type": "Feature", "properties": properties, "geometry": geometry})
    return found


def _geometry(element: dict[str, Any]) -> dict[str, Any] | None:
    if len(line := [[node["lon"], node["lat"]] for node in element.get("geometry", []) if node]) > 1:
        return {"type": "LineString", "coordinates": line}
    point = element.get("center", element)
    return {"type": "Point", "coordinates": [point["lon"], point["lat"]]} if "lon" in point else None
