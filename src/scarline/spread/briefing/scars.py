"""Ground that is known to have burned, although the detections may not show it."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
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
from scarline.layers.paths import files_in, label_of, split_source
from scarline.layers.vectors import single_parts
from scarline.locations import SomePath
from scarline.spread.briefing.features import on_map, read_features
from scarline.spread.briefing.rasters import FireRaster
from scarline.spread.briefing.scar_dates import ScarDates
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire
from scarline.tables import DateOrder

Scar = Callable[[ActiveFire, FireMap], np.ndarray]


def read_scars(
    paths: Iterable[SomePath], as_of: pd.Timestamp, date_order: DateOrder | None, notify: Notify
) -> list[Scar]:
    """For each file, a function that marks its burned cells on a fire's map."""
    scars: list[Scar] = []
    for path in (each for given in paths for each in _files(given)):
        dates, place = ScarDates(path, as_of, date_order, notify), split_source(path)[0]
        if isinstance(place, Path) and not dates.admits(_scene_dates(place.parent)).all():
            continue
        if label_of(place).suffix.lower() in RASTER_SUFFIXES:
            scars.append(partial(_in_raster, FireRaster(path, notify), dates))
        else:
            scars.append(partial(_in_polygons, shapely.STRtree(_perimeters(path, dates))))
    return scars


def _files(path: SomePath) -> list[SomePath]:
    place = split_source(path)[0]
    if not isinstance(place, Path) or not place.is_dir() or place.suffix.lower() == ".gdb":
        return [path]
    if (place / "scars.gpkg").is_file():
        return [place / "scars.gpkg"]
    return [*files_in(place, {".tif", ".tiff", ".shp", ".gpkg", ".geojson", ".kml", ".kmz"}, "scars")]


def _scene_dates(folder: Path) -> pd.DatetimeIndex:
    """The dates of the later scenes, if this is the folder of `scarline burns`."""
    days = []
    if (folder / "scars.gpkg").is_file():
        with suppress(OSError, ValueError, LookupError, TypeError):  # the scars are whole without it
            days = [
                scene["date"]
                for scene in json.loads((folder / "summary.json").read_bytes())["inputs"]["post"]
            ]
    return pd.to_datetime(days, errors="coerce", utc=True)


def with_scars(
    scars: Sequence[Scar], fires: Sequence[ActiveFire], maps: Sequence[FireMap], notify: Notify
) -> list[FireMap]:
    """Count the scars as old ground. Their probability stays: what lies inside a perimeter can still burn."""
    marked = []
    for fire, fire_map in zip(fires, maps, strict=True):
        inside = np.any([np.zeros_like(fire_map.burned), *(scar(fire, fire_map) for scar in scars)], axis=0)
        changed = replace(fire_map, burned=fire_map.burned | inside, layers=(*fire_map.layers, "burned"))
        marked.append(changed if inside.any() else fire_map)
    if maps and not any("burned" in each.layers for each in marked):
        notify("--burned has no burned ground on any fire's map, so it changes nothing.")
    return marked


def _perimeters(path: SomePath, dates: ScarDates) -> np.ndarray:
    found = [
        layer.shapes[dates.of_features(layer.table) & ~shapely.is_missing(layer.shapes)]
        for layer in read_features(path)
    ]
    parts = single_parts(np.concatenate(found))
    rings = [shapely.Polygon(line) for line in parts[shapely.is_closed(parts)] if len(line.coords) > 3]
    polygons = np.array([*parts[shapely.get_dimensions(parts) == 2], *shapely.make_valid(rings)], object)
    if len(parts) and not len(polygons):
        raise InputError(f"{path} has no polygons. Give perimeters, or the output of `scarline burns`.")
    return polygons


def _in_polygons(polygons: shapely.STRtree, fire: ActiveFire, fire_map: FireMap) -> np.ndarray:
    placed = single_parts(on_map(polygons, fire, fire_map)[1])
    areas = placed[shapely.area(placed) > 0]
    if not len(areas):
        return np.zeros_like(fire_map.burned)
    return geometry_mask(areas, fire_map.burned.shape, IDENTITY, invert=True)


def _in_raster(raster: FireRaster, dates: ScarDates, fire: ActiveFire, fire_map: FireMap) -> np.ndarray:
    from scarline.burns.names import day_of

    values = raster.read(fire, fire_map, "classes")
    if values is None:
        return np.zeros_like(fire_map.burned)
    label = raster.bands[0].label
    day = day_of(label)
    holds_days = bool(re.search(r"(?i)burn.?date|mcd64", label)) and np.nanmax(values) <= 366
    return dates.of_cells(values, day and pd.Timestamp(day, tz="UTC"), holds_days)
