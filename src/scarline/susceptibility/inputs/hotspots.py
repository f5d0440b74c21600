"""Satellite detections as a record of past fire."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.detections import read_detections
from scarline.detections.fixed_sources import fixed_sources
from scarline.detections.names import COLUMNS, SENSORS, find_columns
from scarline.errors import InputError
from scarline.layers.grid import LONLAT, crs_of, no_overlap, project
from scarline.layers.notices import Notify
from scarline.layers.places import is_table
from scarline.susceptibility.inputs.records import Complete, Points, Record
from scarline.susceptibility.inputs.tables import Reading
from scarline.tables import Table, key

PIXEL_RADIUS_M = {"VIIRS": 187.5, "MODIS": 500.0, "OLI": 15.0}
SATELLITE_COLUMNS = {"satellite", "frp", "brightness", "scan", "confidence"}
MARGIN_M = 30_000
FIXED_MONTHS = 9
"""Fire does not return to one spot in so many different calendar months. Industry does."""


def from_satellites(table: Table, shapes: NDArray | None, reading: Reading) -> bool:
    found = find_columns(table.rows, _named_columns(reading))
    has_position = "latitude" in found or (shapes is not None and not shapely.area(shapes).any())
    timed = "time" in found or "timestamp" in found
    sensed = bool(SATELLITE_COLUMNS & set(found)) or key(found.get("date")) == "acqdate"
    return has_position and timed and sensed and reading.label_column(table) is None


def read_hotspots(sources: Any, grid: GeoBox, reading: Reading, notify: Notify) -> list[Record]:
    rows = read_detections(sources, columns=_named_columns(reading), date_order=reading.date_order)
    flagged = rows.attrs["dropped"].get("fixed_source", 0)
    x, y = project([rows["longitude"], rows["latitude"]], LONLAT, crs_of(grid))
    near = shapely.contains_xy(grid.extent.geom.buffer(MARGIN_M), x, y)
    if len(rows) and not near.any():
        longitude, latitude = rows["longitude"], rows["latitude"]
        bounds = longitude.min(), latitude.min(), longitude.max(), latitude.max()
        raise no_overlap("The file of detections", bounds, grid)
    rows, x, y = rows[near], x[near], y[near]
    fixed = _fixed(rows, x, y)
    if dropped := flagged + int(fixed.sum()):
        notify(f"{dropped:,} detections of fixed sources (flares, factories, volcanoes) were left out.")
    radii = rows["satellite"].astype(str).map(SENSORS).map(PIXEL_RADIUS_M).fillna(0).to_numpy(float)
    years = rows["time"].dt.year.to_numpy(np.int16)
    return [Complete(), Points(x[~fixed], y[~fixed], years[~fixed], radii[~fixed])]


def _named_columns(reading: Reading) -> Mapping[str, str]:
    return {meaning: name for meaning, name in reading.columns.items() if meaning in COLUMNS}


def holds_detections(file: Path) -> bool:
    """Whether it is an archive, KML or JSON that only the reader of detections can open, as FIRMS sends."""
    if is_table(file) or file.suffix.lower() not in (".zip", ".gz", ".kmz", ".kml", ".json"):
        return False
    try:
        return len(read_detections(file)) > 0
    except InputError:
        return False


def _fixed(rows: pd.DataFrame, x: NDArray, y: NDArray) -> NDArray:
    """Fixed sources: by their pattern within each month, and by their return in every season."""
    fixed = np.zeros(len(rows), bool)
    if rows.empty:
        return fixed
    days = (rows["time"] - rows["time"].min()).dt.days.to_numpy()
    months = days * -(-(days.max() + 1) // 31) // (days.max() + 1)  # equal spans of up to a month
    for month in np.unique(months):
        fixed[months == month] = fixed_sources(rows[months == month].assign(flagged=False))
    spots = [x // 500, y // 500]
    seasons = pd.Series(rows["time"].dt.month.to_numpy()).groupby(spots).transform("nunique").to_numpy()
    mostly_fixed = pd.Series(fixed).groupby(spots).transform("mean").to_numpy() >= 0.5
    return fixed | mostly_fixed | (seasons >= FIXED_MONTHS)
