"""The user's shapes with their attributes, and how they fall on a fire's map."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from odc.geo.crs import CRS

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, project
from scarline.layers.paths import split_part
from scarline.layers.places import is_table, position_columns, read_positions, read_tables
from scarline.layers.vectors import (
    LONGEST_EDGE_DEGREES,
    LONGEST_EDGE_M,
    layer_names,
    open_named,
    open_vectors,
)
from scarline.locations import SomePath
from scarline.longitudes import near_longitude
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire
from scarline.tables import NoHeaderError, Table, key

MAX_FEATURES = 2_000_000
GPX_VERTICES = "track_points", "route_points"


@dataclass(frozen=True)
class Features:
    """One layer or sheet. A row without a position has None for its shape."""

    layer: str
    table: Table
    shapes: np.ndarray
    """In degrees. One that crosses the antimeridian runs on past 180."""


def read_features(source: SomePath | pd.DataFrame) -> Iterator[Features]:
    """Read every layer of a GIS file, or `FILE#LAYER`, or a table of points, or a data frame."""
    if isinstance(source, pd.DataFrame):
        yield _of_frame(source)
        return
    file, layer = split_part(source)
    if is_table(file):
        try:
            tables = read_tables(file, lambda names: bool(position_columns(names) or _wkt_column(names)))
        except NoHeaderError as error:
            raise InputError(
                f"{error} A table of places needs the columns latitude and longitude."
            ) from error
        yield from (_of_table(file.stem, table) for table in tables)
        return
    layers = [each for each in layer_names(file) if each not in GPX_VERTICES]
    for vectors in [open_vectors(source)] if layer else (open_named(file, each) for each in layers):
        shapes, fields = vectors.features(MAX_FEATURES + 1)
        rows = pd.DataFrame(fields, range(1, len(shapes) + 1))
        table = Table(f"{file}#{vectors.layer}" if layers[1:] else str(file), rows, "feature")
        yield Features(str(vectors.layer), table, _in_degrees(table, shapes, vectors.crs))


def _of_frame(frame: pd.DataFrame) -> Features:
    table = Table("The data frame", pd.DataFrame(frame).set_axis(range(1, len(frame) + 1)))
    if not (geometry := getattr(frame, "active_geometry_name", None)):
        return _of_table("row", table)
    if not frame.crs:
        raise InputError("The data frame has no coordinate system. Give it one with `set_crs`.")
    shapes = _in_degrees(table, shapely.force_2d(frame.geometry.to_numpy()), CRS(frame.crs.to_wkt()))
    return Features("row", Table(table.source, table.rows.drop(columns=geometry)), shapes)


def _wkt_column(names: Iterable[Hashable]) -> Hashable | None:
    return next((name for name in names if key(name) == "wkt"), None)


def _of_table(name: str, table: Table) -> Features:
    if column := _wkt_column(table.rows):  # as QGIS saves lines and polygons
        shapes = shapely.from_wkt(
            table.rows[column].astype(str).fillna("").to_numpy(object), on_invalid="ignore"
        )
        rest = Table(table.source, table.rows.drop(columns=column), table.row_word)
        return Features(name, rest, _in_degrees(rest, shapely.force_2d(shapes), LONLAT))
    if not (columns := position_columns(table.rows)):
        raise InputError(f"{table.source} needs the columns latitude and longitude.")
    if (abs(table.numbers(columns[1])) > 1000).any():
        raise InputError(f"{table.source} has a {columns[1]} that is not in degrees. Save it as a GIS file.")
    positions = read_positions(table, columns, LONLAT)
    shapes = shapely.points(*positions)
    shapes[~np.isfinite(positions).all(axis=0)] = None
    rest = Table(table.source, table.rows.drop(columns=list(columns)), table.row_word)
    return Features(name, rest, _in_degrees(rest, shapes, LONLAT))


def _in_degrees(table: Table, shapes: np.ndarray, crs: CRS) -> np.ndarray:
    if len(shapes) > MAX_FEATURES:
        raise InputError(f"{table.source} has over {MAX_FEATURES:,} features. Cut it to your region.")
    shapes[shapely.is_empty(shapes)] = None
    if crs.projected:
        shapes = shapely.segmentize(shapes, 10 * LONGEST_EDGE_M)
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    longitude, latitude = project(points.T, crs, LONLAT)
    for index in np.flatnonzero(~((abs(latitude) <= 90) & (abs(longitude) <= 360))):
        table.fail(
            table.rows.index[owner[index]],
            f"{points[index, 0]:g}, {points[index, 1]:g} does not fit the coordinate system, "
            f"{crs.proj.name}. Assign the right one, as with `ogr2ogr -a_srs`.",
        )
    start = longitude[np.searchsorted(owner, owner)]
    longitude = near_longitude(longitude - start, 0) + near_longitude(start, 0)
    shapes = shapely.set_coordinates(shapes, np.column_stack([longitude, latitude]))
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken])
    return shapes


def on_map(shapes: shapely.STRtree, fire: ActiveFire, fire_map: FireMap) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the shapes that reach a map, and those parts of them, in columns and rows."""
    height, width = fire_map.burned.shape
    frame = np.mgrid[-2 : width + 2 : 5j, -2 : height + 2 : 5j]
    east, north = fire_map.transform @ tuple(frame)
    longitude, latitude = fire.projection.transform(east, north, direction="INVERSE")
    longitude = near_longitude(longitude, fire.longitude)
    indices, parts = [], []
    for turn in (0, -360, 360):
        box = longitude.min() + turn, latitude.min(), longitude.max() + turn, latitude.max()
        indices.append(shapes.query(shapely.box(*box)))
        parts.append(shapely.clip_by_rect(shapes.geometries[indices[-1]], *box))
    index, clipped = np.concatenate(indices), np.concatenate(parts)
    some = ~shapely.is_empty(clipped)
    placed = shapely.transform(
        shapely.segmentize(clipped[some], LONGEST_EDGE_DEGREES),
        lambda points: np.column_stack(~fire_map.transform @ fire.projection.transform(*points.T)),
    )
    return index[some], shapely.make_valid(placed)
