"""Fires and their daily burn maps, and how to find them in archives of detections."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from odc.geo.geobox import GeoBox

from scarline.detections.archives import Archive, BurnedGround
from scarline.detections.burn_maps import burn_maps
from scarline.detections.history import DAY
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.layers import area_grid
from scarline.layers.grid import LONLAT, crs_of, project
from scarline.layers.notices import Notify
from scarline.longitudes import near_longitude
from scarline.spread.situation import place_name

MARGIN_M = 7_500.0
FEWEST_DAYS, FEWEST_DETECTIONS = 3, 30
MAX_CELL_DAYS = 400_000_000
PASS_HOURS = (1.5, 13.5)


@dataclass(frozen=True)
class Fire:
    """Small enough to hold for every fire of an archive: its maps are drawn only on request."""

    name: str
    grid: GeoBox
    latitude: float
    longitude: float
    days: pd.DatetimeIndex
    """Local solar days, without a gap."""
    observed: np.ndarray
    """False for a day whose map lacks part of what burned, or holds more than one day's."""
    draw: Callable[[GeoBox], tuple[np.ndarray, list[float] | None]]

    @property
    def edges(self) -> pd.DatetimeIndex:
        """The UTC times at which the days begin and end."""
        midnights = pd.date_range(self.days[0], periods=len(self.days) + 1, tz="UTC")
        return (midnights - self.longitude / 15 * HOUR).round("min")

    def progression(self) -> "Progression":
        burning, rates_m = self.draw(self.grid)
        return Progression(**vars(self), burning=burning, rates_m=rates_m)


@dataclass(frozen=True)
class Progression(Fire):
    burning: np.ndarray
    """By day, row and column."""
    rates_m: list[float] | None


def from_archives(
    archives: Iterable[Archive], cell_m: float, rate_m: float | None, notify: Notify
) -> Iterator[Fire]:
    """Each fire once, since one fire from two records could land in both the training and the test fold."""
    earlier: list[BurnedGround] = []
    for archive in archives:
        archive.require_whole_area()
        rows = archive.rows[~archive.rows["fixed"]]
        if rows.empty:
            continue
        tracks = archive.tracks(rows)
        wanted = np.bincount(tracks) >= FEWEST_DETECTIONS
        for other in earlier:
            near = other.is_near(rows)
            if rows["time"][near].between(other.first, other.last).any():
                raise InputError(
                    f"{other.name} and {archive.name} hold fires of the same place and time. "
                    "Put their files in one folder, or leave one out."
                )
            if count := wanted[np.unique(tracks[near])].sum():
                notify(f"Left out {count:,} fires of {archive.name} that may run on into {other.name}.")
                wanted[tracks[near]] = False
        earlier.append(BurnedGround(archive))
        for _, own in rows[wanted[tracks]].groupby(tracks[wanted[tracks]]):
            yield from _from_detections(archive, own, cell_m, rate_m)


def _from_detections(
    archive: Archive, rows: pd.DataFrame, cell_m: float, rate_m: float | None
) -> Iterator[Fire]:
    """The fire, if it was seen on enough days."""
    north, east = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
    east = near_longitude(east, east[0])
    latitude, longitude = float(north[0]), float(east[0])
    # A day begins before the night pass, wherever in the swath the fire lies.
    day = (rows["time"] + (longitude / 15 + 1) * HOUR).dt.floor("D").dt.tz_localize(None)
    if day.nunique() < FEWEST_DAYS:
        return
    days = pd.date_range(day.min(), day.max() + DAY)  # the day after shows the fire going out
    name = f"{days[0]:%Y-%m-%d}_{place_name(latitude, longitude)}"
    grid = grid_around(name, (east.min(), north.min(), east.max(), north.max()), cell_m, len(days))
    passes = [days.tz_localize("UTC") + (hour - longitude / 15) * HOUR for hour in PASS_HOURS]
    observed = archive.is_complete(passes[0]) & archive.is_complete(passes[1])
    by_day = np.split(np.column_stack([east, north]), day.searchsorted(days[1:]))
    yield Fire(name, grid, latitude, longitude, days, observed, partial(_densest, by_day, cell_m, rate_m))


def _densest(
    by_day: list[np.ndarray], cell_m: float, rate_m: float | None, grid: GeoBox
) -> tuple[np.ndarray, list[float]]:
    cells = [np.column_stack(~grid.affine @ tuple(project(day.T, LONLAT, crs_of(grid)))) for day in by_day]
    maps, rates = zip(*burn_maps(cells, grid.shape.yx, cell_m, rate_m), strict=True)
    return np.stack(maps), list(rates)


def grid_around(name: str, bounds: tuple[float, float, float, float], cell_m: float, days: int) -> GeoBox:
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
