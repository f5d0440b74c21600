"""The optional layers: which files a user gave, and the wind and heights that they hold for each fire."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
from affine import Affine

from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.locations import SomePath, UnreachableError
from scarline.longitudes import near_longitude
from scarline.spread.situation import HORIZON_H, ActiveFire, Situation
from scarline.tables import DateOrder

# The layers package is imported only when a layer is given, which keeps a plain forecast quick to start.
if TYPE_CHECKING:
    from odc.geo.geobox import GeoBox

    from scarline.layers import Weather

Item = TypeVar("Item")
Result = TypeVar("Result")
LAYERS = ("weather", "dem", "land_cover", "ndvi")
WIND_TILE_DEGREES = 5


@dataclass(frozen=True)
class Layers:
    weather: SomePath | Sequence[SomePath] | None = None
    dem: SomePath | None = None
    land_cover: SomePath | None = None
    ndvi: SomePath | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    nearest: bool = False
    """Resample by nearest neighbour, as the paper does."""
    notes: dict[str, None] = field(default_factory=dict)
    """What the readers had to say, once each."""

    @property
    def given(self) -> list[str]:
        return [name for name in LAYERS if getattr(self, name)]

    def notify(self, message: str) -> None:
        self.notes[message] = None

    def for_fire(self, name: str) -> "Layers":
        """Fill `{fire}` in the paths, for layers that come as one file for each fire."""

        def fill(path: SomePath | None) -> str | None:
            return path and os.fspath(path).replace("{fire}", name)  # type: ignore[return-value]

        if "{fire}" not in str([getattr(self, layer) for layer in LAYERS]):
            return self
        weather = [str(fill(path)) for path in self.weather_paths]
        return replace(
            self, weather=weather, dem=fill(self.dem), land_cover=fill(self.land_cover), ndvi=fill(self.ndvi)
        )

    @property
    def weather_paths(self) -> Sequence[SomePath]:
        return [self.weather] if isinstance(self.weather, str | os.PathLike) else self.weather or []

    @cached_property
    def weather_source(self) -> "Weather":
        from scarline.layers import read_weather

        units = {name: unit for name, unit in self.units.items() if name != "altitude"}
        return read_weather(
            self.weather_paths,
            units=units,
            date_order=self.date_order,
            nearest=self.nearest,
            notify=self.notify,
        )

    @cached_property
    def dem_extent(self) -> tuple[float, float, float, float]:
        from scarline.layers.grid import joint_extent
        from scarline.layers.rasters import footprints_of

        assert self.dem is not None
        return joint_extent(footprints_of(self.dem))

    def dem_spans(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        west, south, east, north = self.dem_extent
        return (latitude >= south) & (latitude <= north) & ((longitude - west) % 360 <= east - west)


def where_possible(read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | None]:
    """Read a layer for several places or days, with None for those that it does not cover.

    A layer that serves none of them is an error, and the first failure says why.
    """
    results: list[Result | None] = []
    errors = []
    for item in items:
        try:
            results.append(read(item))
        except UnreachableError:
            raise
        except InputError as error:
            results.append(None)
            errors.append(error)
    if errors and len(errors) == len(results):
        raise errors[0]
    return results


def fire_grid(fire: ActiveFire, transform: Affine, shape: tuple[int, ...]) -> "GeoBox":
    from odc.geo.geobox import GeoBox

    return GeoBox((shape[0], shape[1]), transform, fire.wkt)


def coming_wind(layers: Layers, situation: Situation, fires: Sequence[ActiveFire]) -> np.ndarray:
    """The mean wind of the next 24 hours at each detection of the fronts, as east + i north, or NaN."""
    from scarline.layers import area_grid
    from scarline.layers.grid import LONLAT, crs_of, project

    as_of = situation.history.as_of
    wind = np.full(len(situation.age_h), np.nan, complex)

    def read(nearby: pd.Series) -> None:
        rows = np.concatenate([fire.front for fire in nearby])
        north, east = situation.latitude[rows], situation.longitude[rows]
        east = near_longitude(east, east[0])
        east += 360 * (east.min() < -179.9)
        area = east.min() - 0.05, max(north.min() - 0.05, -90), east.max() + 0.05, min(north.max() + 0.05, 90)
        grid = area_grid(area, max(1000, 1000 * np.ptp(north), 1000 * np.ptp(east)))
        mean = layers.weather_source.between(
            grid, as_of, as_of + HORIZON_H * HOUR, ["wind_east", "wind_north"]
        )
        column, row = np.floor(~grid.affine @ tuple(project([east, north], LONLAT, crs_of(grid)))).astype(int)
        wind[rows] = (mean["wind_east"].values + 1j * mean["wind_north"].values)[row, column]

    tiles = [
        [getattr(fire, axis) // WIND_TILE_DEGREES for fire in fires] for axis in ("latitude", "longitude")
    ]
    where_possible(read, (nearby for _, nearby in pd.Series(fires).groupby(tiles)))
    return wind


def heights(layers: Layers, grid: "GeoBox") -> np.ndarray:
    from scarline.layers import read_dem

    assert layers.dem is not None
    return read_dem(
        layers.dem, grid, unit=layers.units.get("altitude"), nearest=layers.nearest, notify=layers.notify
    ).values
