"""Each fire's daily burn maps, from detections or from agency perimeters."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import shapely
from odc.geo.geobox import GeoBox
from rasterio.features import geometry_mask

from scarline.detections.archives import Archive
from scarline.detections.burn_maps import burn_maps
from scarline.detections.fires import track_fires
from scarline.detections.history import DAY
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.layers import area_grid
from scarline.layers.grid import LONLAT, crs_of, metres_between, near_longitude, project
from scarline.layers.vectors import open_vectors
from scarline.spread.situation import place_name
from scarline.spread.surroundings import Layers
from scarline.tables import Table, key, read_times

MARGIN_M = 7_500.0
FEWEST_DAYS, FEWEST_DETECTIONS = 3, 30
SAME_FIRE_M = 50_000.0
MAX_CELL_DAYS = 400_000_000
PASS_HOURS = (1.5, 13.5)
DATE_COLUMNS = ["date", "datetime", "perimeterdatetime", "polypolygondatetime", "datecurrent", "time", "day"]


@dataclass(frozen=True)
class Progression:
    name: str
    grid: GeoBox
    latitude: float
    longitude: float
    days: pd.DatetimeIndex
    """Local solar days, without a gap."""
    burning: np.ndarray
    """By day, row and column."""
    observed: np.ndarray
    """False for a day whose map lacks part of what burned, or holds more than one day's."""
    rates_m: list[float] | None = None

    @property
    def edges(self) -> pd.DatetimeIndex:
        """The UTC times at which the days begin and end."""
        midnights = pd.date_range(self.days[0], periods=len(self.days) + 1, tz="UTC")
        return (midnights - self.longitude / 15 * HOUR).round("min")


def from_detections(archive: Archive, cell_m: float, rate_m: float | None) -> Iterator[Progression]:
    """The fires that were seen on at least three days."""
    archive.require_whole_area()
    rows = archive.rows[~archive.rows["fixed"]]
    if rows.empty:
        return
    utc_day = ((rows["time"] - archive.rows["time"].iloc[0]) // DAY).to_numpy()
    tracks = track_fires(rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), utc_day)
    large = np.bincount(tracks)[tracks] >= FEWEST_DETECTIONS
    for _, fire in rows[large].groupby(tracks[large]):
        north, east = fire["latitude"].to_numpy(), fire["longitude"].to_numpy()
        east = near_longitude(east, east[0])
        latitude, longitude = float(north[0]), float(east[0])
        # A day begins before the night pass, wherever in the swath the fire lies.
        day = (fire["time"] + (longitude / 15 + 1) * HOUR).dt.floor("D").dt.tz_localize(None)
        if day.nunique() < FEWEST_DAYS:
            continue
        days = pd.date_range(day.min(), day.max() + DAY)  # the day after shows the fire going out
        name = f"{days[0]:%Y-%m-%d}_{place_name(latitude, longitude)}"
        grid = _grid(name, (east.min(), north.min(), east.max(), north.max()), cell_m, len(days))
        cells = np.column_stack(~grid.affine @ tuple(project([east, north], LONLAT, crs_of(grid))))
        maps, rates = zip(
            *burn_maps([cells[day == each] for each in days], grid.shape.yx, cell_m, rate_m), strict=True
        )
        passes = [days.tz_localize("UTC") + (hour - longitude / 15) * HOUR for hour in PASS_HOURS]
        observed = archive.is_complete(passes[0]) & archive.is_complete(passes[1])
        yield Progression(name, grid, latitude, longitude, days, np.stack(maps), observed, list(rates))


def from_perimeters(path: Path, cell_m: float, layers: Layers) -> Iterator[Progression]:
    """One fire's dated perimeters. A day's map is the ground that its perimeter adds."""
    vectors = open_vectors(path)
    if vectors.points is not None:
        raise InputError(f"{path} is a table of points, not perimeters. Leave out --perimeters.")
    source = f"/vsigzip/{path}" if path.suffix.lower() == ".gz" else path
    meta, _, encoded, values = pyogrio.raw.read(
        source, layer=vectors.layer, force_2d=True, datetime_as_string=True
    )
    rows = pd.DataFrame(dict(zip(map(key, meta["fields"]), values, strict=True)), range(1, len(encoded) + 1))
    column = next((name for name in DATE_COLUMNS if name in rows), None)
    if column is None:
        raise InputError(f"{path} has no date for its perimeters. Add a field named date.")
    times = read_times(Table(str(path), rows, "feature"), column, order=layers.date_order).tz_localize(None)
    if (times.dropna() != times.dropna().floor("D")).any():  # bare dates are local already
        times += near_longitude(vectors.extent()[0], 0) / 15 * HOUR
    day = times.floor("D")
    shapes = shapely.make_valid(shapely.from_wkb(encoded, on_invalid="fix"))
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

    stem = path.name.split(".")[0]
    name = path.resolve().parent.name if key(stem) in ("perimeter", "perimeters") else stem
    days = pd.date_range(day.min(), day.max())
    longitudes, latitudes = project(shapely.get_coordinates(shapes).T, vectors.crs, LONLAT)
    longitudes = near_longitude(longitudes, near_longitude(longitudes[0], 0))
    west, south, east, north = longitudes.min(), latitudes.min(), longitudes.max(), latitudes.max()
    grid = _grid(name, (west, south, east, north), cell_m, len(days))
    shapes = shapely.transform(shapes, lambda points: project(points.T, vectors.crs, crs_of(grid)).T)
    burned = np.zeros((len(days), *grid.shape.yx), bool)
    for index in np.flatnonzero(days.isin(day)):
        burned[index] = geometry_mask(shapes[day == days[index]], grid.shape.yx, grid.affine, invert=True)
    burned = np.logical_or.accumulate(burned)  # remapping can shrink a perimeter, but ground does not unburn
    mapped = days.isin(day)
    observed = mapped & np.concatenate([[False], mapped[:-1]])
    longitude = float(near_longitude((west + east) / 2, 0))
    yield Progression(
        name, grid, (south + north) / 2, longitude, days, np.diff(burned, axis=0, prepend=False), observed
    )


def _grid(name: str, bounds: tuple[float, float, float, float], cell_m: float, days: int) -> GeoBox:
    west, south, east, north = bounds
    turn = 360 * (west < -179.9)
    grid = area_grid((west + turn - 1e-3, south - 1e-3, east + turn + 1e-3, north + 1e-3), cell_m)
    grid = grid.pad(max(round(MARGIN_M / cell_m), 25))
    if grid.width * grid.height * days > MAX_CELL_DAYS:
        raise InputError(
            f"The fire {name} has {days} days of {grid.height:,} by {grid.width:,} cells, and the limit is "
            f"{MAX_CELL_DAYS:,} in all. Give a larger --cell-size, or a shorter period."
        )
    return grid
