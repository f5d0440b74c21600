"""What lies in each fire's way."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import shapely

from scarline.boxes import Box
from scarline.detections import sphere
from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.locations import SomePath
from scarline.longitudes import near_longitude
from scarline.spread.briefing.features import Features, on_map, read_features
from scarline.spread.briefing.threats import CLOSE_KM, LOW, Threat
from scarline.spread.fire_map import MAP_REACH_KM, FireMap
from scarline.spread.situation import ActiveFire, Situation
from scarline.tables import key

NAME_COLUMNS = ("name", "nom", "nombre", "nome", "naam")
_NAME_LIKE = re.compile(r"name|title|label|asset|town|city|place|site|^ref$")
_ID_LIKE = re.compile(r"id$|no$|num|code")
KIND_COLUMNS = ("kind", "type", "category", "class", "fclass", "highway", "power", "tipo", "tipus")
LONGEST_NAME = 200
MISPLACED_KM = 1000
FAR_STEP_DEGREES = 0.02  # lines beyond every map are measured at points this far apart


def read_assets(
    sources: Iterable[SomePath | pd.DataFrame], situation: Situation, notify: Notify
) -> pd.DataFrame:
    """One row for each feature: `name`, `kind`, and `geometry` in degrees."""
    parts = []
    for features in (features for source in sources for features in read_features(source)):
        table, lost = _described(features), shapely.is_missing(features.shapes)
        source = features.table.source
        if table.empty:
            notify(f"{source} holds no assets.")
        if lost.any() and lost.all():
            raise InputError(f"No row of {source} has a position. Check its coordinates.")
        if lost.any():
            names = ", ".join(table["name"][lost][:5]) + " and more" * int(lost.sum() > 5)
            notify(f"Not rated, because {source} gives them no position: {names}.")
        if table["name"].str.contains("\N{REPLACEMENT CHARACTER}").any():
            notify(f"{source} is not in UTF-8, so some letters of its names are lost. Save it as UTF-8.")
        _check_placed(source, features.shapes[~lost], situation)
        parts.append(table[~lost])
    return pd.concat(parts, ignore_index=True)


def _check_placed(source: str, shapes: np.ndarray, situation: Situation) -> None:
    """Assets on the wrong side of the world would all read as far from any fire."""
    if not len(shapes) or not situation.front.any():
        return
    x, y = shapely.get_coordinates(shapely.centroid(shapes)).T
    fronts = sphere.tree(situation.points[situation.front])

    def km(latitude: np.ndarray, longitude: np.ndarray) -> float:
        return fronts.query(sphere.to_points(latitude, longitude))[0].min() / 1000

    if km(y, x) > MISPLACED_KM:
        slips = {
            "latitude and longitude are swapped": [(x, y)],
            "a minus sign is missing": [(y, -x), (-y, x), (-y, -x)],
        }
        for slip, readings in slips.items():
            if min(km(*reading) for reading in readings) < MAP_REACH_KM:
                raise InputError(
                    f"The assets in {source} are all over {MISPLACED_KM:,} km from any fire, but would "
                    f"lie at one if {slip}. Correct the coordinates."
                )


def _described(features: Features) -> pd.DataFrame:
    rows = features.table.rows.convert_dtypes()
    columns = {key(column): column for column in rows}

    def first_filled(wanted: Sequence[Hashable]) -> pd.Series:
        found = pd.Series("", rows.index, str)
        for column in wanted:
            found = found.mask(found == "", rows[column].astype(str).fillna("").str.strip())
        return found.str.replace(r"[\s\x00-\x1f]+", " ", regex=True).str.strip().str[:LONGEST_NAME]

    kinds = [columns[name] for name in KIND_COLUMNS if name in columns]
    others = {name: column for name, column in columns.items() if column not in kinds}
    likely = [
        *(column for name, column in others.items() if _NAME_LIKE.search(name)),
        *(column for column in others.values() if pd.api.types.is_string_dtype(rows[column])),
        *(column for name, column in others.items() if _ID_LIKE.search(name)),
    ]
    # Without a plain name, the column that best tells the assets apart: not their state, or their owner.
    names = [columns[name] for name in NAME_COLUMNS if name in columns]
    names = names or sorted(likely, key=lambda column: -min(rows[column].nunique(), len(rows) // 2 + 1))[:1]
    name = first_filled([*names, *(column for name, column in columns.items() if name == "ref")])
    kind = first_filled(kinds)
    unnamed = kind.mask(kind == "", features.layer) + " " + rows.index.astype(str)
    return pd.DataFrame({"name": name.mask(name == "", unnamed), "kind": kind, "geometry": features.shapes})


def rate_assets(
    assets: pd.DataFrame,
    situation: Situation,
    fires: Sequence[ActiveFire],
    maps: Sequence[FireMap],
    ids: Mapping[int, str],
    box: Box,
) -> tuple[pd.DataFrame, list[list[Threat]]]:
    """Add each asset's `probability`, `distance_km` and `fire_id` and position, and list each fire's own."""
    shapes, names, kinds = (assets[column].to_numpy() for column in ("geometry", "name", "kind"))
    tree, is_line = shapely.STRtree(shapes), shapely.get_dimensions(shapes) == 1
    probability = np.zeros(len(assets))
    claims: dict[int, list[tuple[float, float, str]]] = {}
    distance_km = _km_to_fronts(shapes, situation.points[situation.front])
    threats = []
    for fire, fire_map in zip(fires, maps, strict=True):
        index, placed = on_map(tree, fire, fire_map)
        highest, own = _highest(placed, fire_map)
        km = _km_to_front(placed, situation, fire, fire_map)
        np.minimum.at(distance_km, index, km)
        np.maximum.at(probability, index, highest)
        listed = np.flatnonzero((own >= LOW) | (km <= CLOSE_KM)).tolist()
        for piece in listed:
            claims.setdefault(index[piece], []).append((own[piece], -km[piece], ids[fire.number]))
        pieces: dict[tuple[str, str, int], list[int]] = {}
        for piece in listed:  # a road often comes as many features of one name
            asset = index[piece]
            pieces.setdefault((names[asset], kinds[asset], -1 if is_line[asset] else asset), []).append(piece)
        found = [
            Threat(name, kind, round(float(own[each].max()), 4), round(float(km[each].min()), 1))
            for (name, kind, _), each in pieces.items()
        ]
        threats.append(sorted(found, key=lambda threat: (-threat.probability, threat.distance_km)))
    longitude, latitude = shapely.get_coordinates(shapely.point_on_surface(shapes)).T
    # A fire outside the box has no map, so what lies beside it has no figure.
    unmapped = situation.front & ~np.isin(situation.fire, [fire.number for fire in fires])
    beside = _km_to_fronts(shapes, situation.points[unmapped]) < MAP_REACH_KM
    probability[beside & (probability < LOW) & ~box.holds(latitude, longitude)] = np.nan
    rated = assets.assign(
        probability=probability.round(4),
        distance_km=distance_km.round(2),
        fire_id=pd.Series({asset: max(each)[-1] for asset, each in claims.items()}, dtype=str),
        latitude=latitude.round(5),
        longitude=near_longitude(longitude, 0).round(5),
    )
    order = np.lexsort((distance_km, -rated["probability"].fillna(0)))
    return rated.iloc[order].reset_index(drop=True), threats


def _highest(placed: np.ndarray, fire_map: FireMap) -> np.ndarray:
    """The highest value of the cells that each shape touches: of all cells, and of the fire's own."""
    result = np.zeros((2, len(placed)))
    if len(placed):
        rows, columns = np.nonzero(fire_map.probability)
        left, top, right, bottom = shapely.total_bounds(placed)
        near = (columns + 1 >= left) & (columns <= right) & (rows + 1 >= top) & (rows <= bottom)
        rows, columns = rows[near], columns[near]
        cells = shapely.STRtree(shapely.box(columns, rows, columns + 1, rows + 1))
        shape, cell = cells.query(placed, "intersects")
        values = fire_map.probability[rows, columns][cell]
        np.maximum.at(result[0], shape, values)
        np.maximum.at(result[1], shape, values * (fire_map.lead_m[rows, columns][cell] >= 0))
    return result


def _km_to_front(placed: np.ndarray, situation: Situation, fire: ActiveFire, fire_map: FireMap) -> np.ndarray:
    if not len(placed):
        return np.zeros(0)
    metres = fire.projection.transform(situation.longitude[fire.front], situation.latitude[fire.front])
    front = shapely.STRtree(shapely.points(*~fire_map.transform @ metres))
    return (
        front.query_nearest(placed, return_distance=True, all_matches=False)[1] * fire_map.transform.a / 1000
    )


def _km_to_fronts(shapes: np.ndarray, fronts: np.ndarray) -> np.ndarray:
    """Along the ground, to the nearest of these detections. NaN if there is none."""
    if not len(fronts):
        return np.full(len(shapes), np.nan)
    points, owner = shapely.get_coordinates(shapely.segmentize(shapes, FAR_STEP_DEGREES), return_index=True)
    chord = sphere.tree(fronts).query(sphere.to_points(*points.T[::-1]))[0]
    shortest = np.full(len(shapes), 2 * sphere.EARTH_RADIUS_M)
    np.minimum.at(shortest, owner, chord)
    return 2 * sphere.EARTH_RADIUS_M * np.arcsin(shortest / (2 * sphere.EARTH_RADIUS_M)) / 1000
