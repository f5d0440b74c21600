"""Outline a fire's map at a few probability levels."""

from dataclasses import dataclass
from typing import Any, cast

import contourpy
import numpy as np
import shapely

from scarline.longitudes import near_longitude
from scarline.spread.fire import Fire

LEVELS = (0.05, 0.2, 0.5, 0.8)


@dataclass(frozen=True)
class Outline:
    """Where one fire's probability is at least `level`. Longitudes run on past the antimeridian."""

    fire: str
    level: float
    hectares: float
    new_ground_hectares: float
    whole: shapely.Geometry
    new_ground: shapely.Geometry
    old_ground: shapely.Geometry


def outline(fire: Fire) -> list[Outline]:
    probability, transform = fire.map.probability, fire.map.transform
    levels = [level for level in LEVELS if level < probability.max()]
    if not levels:
        return []
    wholes = np.array([_above(probability, level) for level in levels])
    if (fire.map.lead_m[probability >= LEVELS[0]] <= 2 * transform.a).any():
        wholes = shapely.intersection(wholes, _above(fire.map.lead_m, 0))
    scar = _above(closed_scar(fire), 0.5)
    shapes = np.array([wholes, shapely.difference(wholes, scar), shapely.intersection(wholes, scar)])
    hectares = shapely.area(shapes) * transform.a**2 / 10_000

    def to_degrees(cells: np.ndarray) -> np.ndarray:
        east, north = transform @ tuple((cells + 0.5).T)
        longitude, latitude = fire.active.projection.transform(east, north, direction="INVERSE")
        return np.column_stack([near_longitude(longitude, fire.longitude), latitude])

    shapes = shapely.transform(shapes, to_degrees)
    return [
        Outline(fire.id, level, hectares[0, index], hectares[1, index], *shapes[:, index])
        for index, level in enumerate(levels)
        if hectares[0, index] > 0
    ]


def closed_scar(fire: Fire) -> np.ndarray:
    """The burned cells less the map's border, so that every contour closes."""
    scar = np.zeros(fire.map.burned.shape)
    scar[1:-1, 1:-1] = fire.map.burned[1:-1, 1:-1]
    return scar


def _above(values: np.ndarray, level: float) -> shapely.Geometry:
    contours = contourpy.contour_generator(z=values, fill_type="ChunkCombinedOffsetOffset")
    (points,), (rings,), (polygons,) = cast(Any, contours.filled(level, np.inf))
    if points is None:
        return shapely.MultiPolygon()
    parts = np.array([0, len(polygons) - 1])
    shape = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, points, (rings, polygons, parts))[0]
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)
