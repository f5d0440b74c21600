"""Ground that is known to have burned, although the detections may not show it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from rasterio.features import geometry_mask
from rasterio.transform import IDENTITY

from scarline.errors import InputError
from scarline.layers.bands import RASTER_SUFFIXES
from scarline.layers.notices import Notify
from scarline.layers.paths import label_of, split_source
from scarline.layers.vectors import single_parts
from scarline.locations import SomePath
from scarline.spread.briefing.features import Features, on_map, read_features
from scarline.spread.briefing.rasters import FireRaster
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire
from scarline.tables import DateOrder, key, read_times

# When a perimeter was seen, in the files of `scarline burns`, NIFC, CAL FIRE, MTBS and EFFIS.
DATE_COLUMNS = {
    *("date", "datetime", "firedate", "finaldate", "igdate", "alarmdate", "contdate"),
    *("datecurrent", "polydatecurrent", "polygondatetime", "polypolygondatetime", "perdattime"),
}
Scar = Callable[[ActiveFire, FireMap], np.ndarray]


def read_scars(
    paths: Iterable[SomePath], as_of: pd.Timestamp, date_order: DateOrder | None, notify: Notify
) -> list[Scar]:
    """For each file, a function that marks its burned cells on a fire's map."""
    scars: list[Scar] = []
    for path in paths:
        place, _ = split_source(path)
        if isinstance(place, Path) and (place / "scars.gpkg").is_file():
            path = place = place / "scars.gpkg"
        if label_of(place).suffix.lower() in RASTER_SUFFIXES:
            scars.append(partial(_in_raster, FireRaster(path, notify)))
        else:
            shapes = _perimeters(path, list(read_features(path)), as_of, date_order, notify)
            scars.append(partial(_in_polygons, shapely.STRtree(shapes)))
    return scars


def with_scars(
    scars: Sequence[Scar], fires: Sequence[ActiveFire], maps: Sequence[FireMap], notify: Notify
) -> list[FireMap]:
    """Count the scars as old ground. Their probability stays: what lies inside a perimeter can still burn."""
    marked = []
    for fire, fire_map in zip(fires, maps, strict=True):
        inside = np.any([scar(fire, fire_map) for scar in scars], axis=0)
        changed = replace(fire_map, burned=fire_map.burned | inside, layers=(*fire_map.layers, "burned"))
        marked.append(changed if inside.any() else fire_map)
    if maps and not any("burned" in each.layers for each in marked):
        notify("--burned has no burned ground on any fire's map, so it changes nothing.")
    return marked


def _perimeters(
    path: SomePath, layers: list[Features], as_of: pd.Timestamp, date_order: DateOrder | None, notify: Notify
) -> np.ndarray:
    found, later = [], 0
    for layer in layers:
        too_late = np.zeros(len(layer.shapes), bool)
        for column in [column for column in layer.table.rows if key(column) in DATE_COLUMNS]:
            too_late |= read_times(layer.table, column, order=date_order) > as_of
        later += too_late.sum()
        found.append(layer.shapes[~too_late & ~shapely.is_missing(layer.shapes)])
    parts = single_parts(np.concatenate(found))
    rings = [shapely.Polygon(line) for line in parts[shapely.is_closed(parts)] if len(line.coords) > 3]
    polygons = np.array([*parts[shapely.get_dimensions(parts) == 2], *shapely.make_valid(rings)], object)
    if len(parts) and not len(polygons):
        raise InputError(f"{path} has no polygons. Give perimeters, or the output of `scarline burns`.")
    if later:
        notify(f"{later:,} of the perimeters in {path} are dated after the issue time, and were left out.")
    return polygons


def _in_polygons(polygons: shapely.STRtree, fire: ActiveFire, fire_map: FireMap) -> np.ndarray:
    placed = single_parts(on_map(polygons, fire, fire_map)[1])
    areas = placed[shapely.area(placed) > 0]
    if not len(areas):
        return np.zeros_like(fire_map.burned)
    return geometry_mask(areas, fire_map.burned.shape, IDENTITY, invert=True)


def _in_raster(raster: FireRaster, fire: ActiveFire, fire_map: FireMap) -> np.ndarray:
    values = raster.read(fire, fire_map, "classes")
    return np.zeros_like(fire_map.burned) if values is None else values > 0
