"""A fire from an agency's dated perimeters."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox
from rasterio.features import geometry_mask

from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.layers.grid import LONLAT, crs_of, metres_between, project
from scarline.layers.vectors import open_vectors
from scarline.longitudes import near_longitude
from scarline.spread.daily.progressions import Fire, grid_around
from scarline.spread.surroundings import Layers
from scarline.tables import Table, key, read_times

SAME_FIRE_M = 50_000.0
MAX_PERIMETERS = 5_000
DATE_COLUMNS = ["date", "datetime", "perimeterdatetime", "polypolygondatetime", "datecurrent", "time", "day"]


def from_perimeters(path: Path, cell_m: float, layers: Layers) -> Iterator[Fire]:
    """One fire's cumulative perimeters. A day's map is the ground that its perimeter adds."""
    vectors = open_vectors(path)
    if vectors.points is not None:
        raise InputError(f"{path} is a table of points, not perimeters. Leave out --perimeters.")
    shapes, fields = vectors.features(MAX_PERIMETERS + 1)
    if len(shapes) > MAX_PERIMETERS:
        raise InputError(
            f"{path} has over {MAX_PERIMETERS:,} shapes. Give a file for each fire's perimeters."
        )
    rows = pd.DataFrame({key(name): values for name, values in fields.items()}, range(1, len(shapes) + 1))
    column = next((name for name in DATE_COLUMNS if name in rows), None)
    if column is None:
        raise InputError(f"{path} has no date for its perimeters. Add a field named date.")
    times = read_times(Table(str(path), rows, "feature"), column, order=layers.date_order).tz_localize(None)
    west = vectors.extent()[0]  # also refuses coordinates that do not fit their system
    if (times.dropna() != times.dropna().floor("D")).any():  # bare dates are local already
        times += near_longitude(west, 0) / 15 * HOUR
    day = times.floor("D")
    shapes = shapely.make_valid(shapes)
    usable = day.notna() & (shapely.area(shapes) > 0)
    if "cutbywindow" in rows:
        usable &= ~rows["cutbywindow"].fillna(False).astype(bool).to_numpy()
    if usable.any():
        centres = project(shapely.bounds(shapely.centroid(shapes[usable]))[:, :2].T, vectors.crs, LONLAT)
        apart = metres_between(centres, centres)
        strays = np.flatnonzero(usable)[apart[apart.sum(axis=0).argmin()] > SAME_FIRE_M]
        usable[strays] = False
        if len(strays):  # agencies reuse names
            layers.notify(f"{path}: left out what lies over 50 km from the rest ({len(strays)} features).")
    if day[usable].nunique() < 2:
        layers.notify(f"{path} has fewer than two days of whole perimeters, and is left out.")
        return
    day, shapes = day[usable], shapes[usable]

    stem = path.name.split(".")[0] or "fire"
    name = path.resolve().parent.name if key(stem) in ("perimeter", "perimeters") else stem
    name = name.replace("\\", "_")  # which Zarr reads as a folder
    days = pd.date_range(day.min(), day.max())
    longitudes, latitudes = project(shapely.get_coordinates(shapes).T, vectors.crs, LONLAT)
    longitudes = near_longitude(longitudes, near_longitude(longitudes[0], 0))
    west, south, east, north = longitudes.min(), latitudes.min(), longitudes.max(), latitudes.max()
    grid = grid_around(name, (west, south, east, north), cell_m, len(days))
    shapes = shapely.transform(shapes, lambda points: project(points.T, vectors.crs, crs_of(grid)).T)
    mapped = days.isin(day)
    observed = mapped & np.concatenate([[False], mapped[:-1]])
    longitude = float(near_longitude((west + east) / 2, 0))
    draw = partial(_added_ground, [shapes[day == each] for each in days])
    yield Fire(name, grid, (south + north) / 2, longitude, days, observed, draw)


def _added_ground(by_day: list[np.ndarray], grid: GeoBox) -> tuple[np.ndarray, None]:
    burned = np.zeros((len(by_day), *grid.shape.yx), bool)
    for index, shapes in enumerate(by_day):
        if len(shapes):
            burned[index] = geometry_mask(shapes, grid.shape.yx, grid.affine, invert=True)
    burned = np.logical_or.accumulate(burned)  # remapping can shrink a perimeter, but ground does not unburn
    return np.diff(burned, axis=0, prepend=False), None
