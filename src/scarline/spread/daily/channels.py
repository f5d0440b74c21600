"""The paper's channels beside the fire maps, built alike for preparing and for forecasting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers import on_grid, one_hot, open_ndvi, read_land_cover, slope_and_aspect
from scarline.layers.resampling import resample
from scarline.locations import UnreachableError
from scarline.spread.surroundings import Layers, heights, where_possible

DAYS_AT_ONCE = 32
WEATHER = {
    "precipitation": "rainfall",
    "soil_moisture": "soil_moisture",
    "runoff": "runoff",
    "temperature": "temperature",
    "wind_speed": "wind_speed",
    "wind_direction": "wind_from",
}
LAYER_OF = {
    **dict.fromkeys(WEATHER, "weather"),
    "ndvi": "ndvi",
    "land_cover": "land_cover",
    **dict.fromkeys(["dem", "slope", "aspect"], "dem"),
}
"""In the paper's order. `land_cover` stands for one channel for each class."""


def available(layers: Layers) -> list[str]:
    held = set(layers.weather_source.variables if layers.weather else [])
    held = (held - {"wind_from"}) | ({"wind_from"} if "wind_east" in held else set())
    return [
        name
        for name, layer in LAYER_OF.items()
        if layer in layers.given and WEATHER.get(name) in {None, *held}
    ]


def expand(names: Sequence[str], classes: Sequence[int]) -> list[str]:
    """The channels of a network: the fire, then `names`, with land cover split into its classes."""
    parts = ([f"{name}_{code}" for code in classes] if name == "land_cover" else [name] for name in names)
    return ["fire", *(channel for part in parts for channel in part)]


@dataclass(frozen=True)
class Days:
    """Consecutive days of one fire."""

    grid: GeoBox
    edges: pd.DatetimeIndex
    burning: np.ndarray


def land_cover(layers: Layers, grid: GeoBox) -> xr.DataArray:
    assert layers.land_cover is not None
    return read_land_cover(layers.land_cover, grid, nearest=layers.nearest, notify=layers.notify)


def channels_or_gaps(
    layers: Layers,
    days: Days,
    names: Sequence[str],
    classes: Sequence[int],
    cover: dict[str, float],
    failures: dict[str, InputError],
) -> Iterator[tuple[str, np.ndarray]]:
    """A layer that misses this fire is unobserved. `cover` gets the share known where it burned."""

    @cache
    def terrain() -> dict[str, xr.DataArray]:
        dem = on_grid(heights(layers, days.grid), days.grid)
        return dict(zip(("dem", "slope", "aspect"), (dem, *slope_and_aspect(dem)), strict=True))

    def read(name: str) -> dict[str, np.ndarray]:
        """Its channels, by day unless they are fixed."""
        if name in WEATHER:
            return {name: _weather(layers, days, WEATHER[name])}
        if name == "ndvi":
            return {name: _ndvi(layers, days)}
        if name == "land_cover":
            split = one_hot(land_cover(layers, days.grid), classes, notify=layers.notify).values
            return dict(zip(expand([name], classes)[1:], split, strict=True))
        return {name: terrain()[name].values}

    scar = days.burning.any(axis=0) | ~days.burning.any()
    for name in names:
        try:
            found = read(name)
            if name not in ("aspect", "wind_direction"):  # level ground and calm air have none
                cover[name] = round(float(np.isfinite(next(iter(found.values()))[..., scar]).mean()), 3)
        except UnreachableError:
            raise
        except InputError as error:
            failures.setdefault(name, error)
            cover[name] = 0
            found = dict.fromkeys(expand([name], classes)[1:], np.full(scar.shape, np.nan, np.float32))
        yield from found.items()


def _weather(layers: Layers, days: Days, variable: str) -> np.ndarray:
    values = np.full(days.burning.shape, np.nan, np.float32)

    def read(first: int) -> None:
        edges = days.edges[first : first + DAYS_AT_ONCE + 1]
        values[first : first + DAYS_AT_ONCE] = layers.weather_source.between_each(days.grid, edges, variable)

    where_possible(read, range(0, len(values), DAYS_AT_ONCE))
    return values


def _ndvi(layers: Layers, days: Days) -> np.ndarray:
    assert layers.ndvi is not None
    ndvi = open_ndvi(layers.ndvi, notify=layers.notify)
    dates = days.edges[:-1].tz_localize(None).floor("D")
    if not layers.nearest:
        return np.stack(list(ndvi.each_day(days.grid, dates)))
    # The paper's way: burned ground takes the next composite, which did not exist yet and shows the scar.
    if ndvi.composites[0].first_day is None:
        raise InputError(f"{ndvi.name} has no dates, which a daily series needs. Put them in the file names.")
    current = (
        pd.DatetimeIndex([each.first_day for each in ndvi.composites]).searchsorted(dates, "right") - 1
    ).clip(0)
    following = (current + 1).clip(max=len(ndvi.composites) - 1)
    maps = {
        index: resample(ndvi.composites[index].tiles, days.grid, "nearest")
        for index in {*current, *following}
    }
    burned = np.logical_or.accumulate(days.burning)
    return np.where(burned, [maps[index] for index in following], [maps[index] for index in current])
