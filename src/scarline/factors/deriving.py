"""Derive every factor that the given or fetched files allow."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from odc.geo.crs import CRS, CRSError
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.factors.area import SomeArea, study_grid
from scarline.factors.catalogue import FACTORS
from scarline.factors.daily import WEATHER_FACTORS, daily_series
from scarline.factors.result import Factors
from scarline.factors.terrain import terrain_factors, with_surroundings
from scarline.layers import (
    Ndvi,
    Weather,
    cover,
    ndvi_from_bands,
    open_ndvi,
    read_dem,
    read_land_cover,
    read_weather,
)
from scarline.layers.days import SomeDay, period
from scarline.layers.grid import crs_of
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath
from scarline.layers.rasters import footprints_of, require_values
from scarline.locations import Url, location
from scarline.progress import Progress, silent
from scarline.sources.credits import distinct, in_one_line, saved_credits
from scarline.tables import DateOrder

if TYPE_CHECKING:
    from scarline.sources.wanted import SomePeriod

FULL_COVER = 0.995


def derive_factors(
    dem: SomePath | None = None,
    *,
    years: "SomePeriod | None" = None,
    wind_from: float | None = None,
    stations: SomePath | Iterable[SomePath] | None = None,
    roads: SomePath | None = None,
    settlements: SomePath | None = None,
    land_cover: SomePath | None = None,
    ndvi: SomePath | None = None,
    red: SomePath | None = None,
    nir: SomePath | None = None,
    grid: SomePath | GeoBox | None = None,
    area: SomeArea | None = None,
    cell_size: float | None = None,
    start: SomeDay | None = None,
    end: SomeDay | None = None,
    daily: bool = False,
    one_hot: bool = False,
    legend: str | None = None,
    scale: float | None = None,
    offset: float = 0,
    units: Mapping[str, str] = {},
    columns: Mapping[str, str] = {},
    table_crs: str | None = None,
    date_order: DateOrder | None = None,
    progress: Progress = silent,
) -> Factors:
    """Put the factors on one metric grid. The arguments are the options of `scarline factors`.

    `wind_from` is the bearing that the wind comes from, by default the stations' prevailing wind.
    With `years`, such as ``(2016, 2020)``, or without a `dem`, every input that is not given is fetched.
    """
    _check_options(wind_from, ndvi, red, nir, scale, offset)
    period(start, end)
    notices: list[str] = []
    notify = notices.append

    tables = [stations] if isinstance(stations, str | os.PathLike) else list(stations or [])
    inputs = {
        "dem": dem,
        "stations": next(iter(tables), None) or None,
        "roads": roads,
        "settlements": settlements,
    }
    inputs |= {"land_cover": land_cover, "ndvi": ndvi, "red": red, "nir": nir}
    credits = {name: saved_credits(tables if name == "stations" else [path]) for name, path in inputs.items()}
    stations = stations and tables
    fetcher = None
    if dem is None or years is not None:
        from scarline.factors.fetching import DEM_CELL_M, Fetcher, days_to_fetch, refuse_for_fetched

        fetcher = Fetcher(days_to_fetch(years, start, end), notify, progress)
        start, end = fetcher.days
        refuse_for_fetched(inputs, units, columns, legend, scale)
        if dem is None:
            cell_size = DEM_CELL_M if cell_size is None and grid is None else cell_size
            dem = fetcher.dem(grid, area, cell_size)

    target, within = study_grid(dem if grid is None else grid, area, cell_size)
    if min(target.shape.yx) < 3:
        raise InputError(
            f"The grid has only {target.height} by {target.width} cells, too few for a slope. "
            "Choose a larger area or a smaller --cell-size."
        )
    crs = _table_crs(table_crs) or crs_of(target)
    footprints = footprints_of(dem)
    wider, crop = with_surroundings(target, footprints)
    altitude = read_dem(dem, wider, unit=units.get("altitude"), notify=notify, progress=progress)
    heights = altitude.values[crop] if within is None else np.where(within, altitude.values[crop], np.nan)
    require_values(_shown(dem), heights, footprints, target)
    ground = ~np.isnan(heights)
    if grid is not None or area is not None:  # otherwise the DEM's own outline is the area
        _report_cover("The DEM", ground.sum() / (ground.size if within is None else within.sum()), notify)

    if fetcher:
        lacking = {name for name, path in inputs.items() if path is None} - ({"ndvi"} if red else set())
        found = fetcher.others(lacking, target)
        stations, land_cover = found.get("stations", stations), found.get("land_cover", land_cover)
        roads, settlements = found.get("roads", roads), found.get("settlements", settlements)
        ndvi = found.get("ndvi", ndvi)

    layers: dict[str, xr.DataArray] = {}
    weather = None
    if stations:
        progress("Weather", 0, 1)
        weather_units = {name: unit for name, unit in units.items() if name != "altitude"}
        weather = read_weather(
            stations,
            units=weather_units,
            columns=columns,
            table_crs=crs,
            date_order=date_order,
            notify=notify,
        )
        layers |= _climate(weather, target, start, end, notify, progress)
        if wind_from is None:
            wind_from = weather.prevailing_wind(target, start, end)
        if not layers and wind_from is None:
            raise InputError(
                f"{weather.name} has no temperature, rainfall or wind at 10 m, only "
                f"{', '.join(weather.variables) or 'empty columns'}. Give a file with one of them."
            )
    elif units.keys() - {"altitude"}:
        raise InputError("Without --stations, --units can only name altitude, as in --units altitude=ft.")
    if land_cover is not None:
        layers["land_cover"] = read_land_cover(
            land_cover, target, legend=legend, notify=notify, progress=progress
        )
    if greenness := _open_greenness(ndvi, red, nir, scale, offset, notify):
        layers["ndvi"] = greenness.mean(target, start, end, progress=progress)
    series = daily_series(target, start, end, weather, greenness) if daily else None
    for name, path in (("roads", roads), ("settlements", settlements)):
        if path is not None:
            # A given file may stop short of the area. A fetched one is known not to.
            doubt: Notify = notify if inputs[name] else lambda _: None
            layers[f"dist_{name}"] = _distance(path, name, target, ground, crs, doubt, progress)
    layers |= terrain_factors(altitude, target, crop, wind_from, progress)

    _limit_to_ground(layers, ground, notify)
    if start is not None or end is not None:
        for name in (*WEATHER_FACTORS, "ndvi"):
            if name in layers and "period" not in layers[name].attrs:
                notify(f"{FACTORS[name].title} has no dates, so --start and --end do not apply to it.")
    inputs["stations"] = weather.name if weather else None
    names = {name: _shown(path) for name, path in inputs.items() if path}
    if fetcher:
        names |= dict.fromkeys(fetcher.fetched, "fetched")
        credits |= {name: [each.credited] for name, each in fetcher.fetched.items()}
        if "land_cover" in fetcher.fetched:
            layers["land_cover"].attrs["period"] = fetcher.land_cover_period
    for name, layer in layers.items():
        if own := credits[FACTORS[name].input]:
            layer.attrs["credits"] = in_one_line(own)
    return Factors(
        layers={name: layers[name].rename(name) for name in FACTORS if name in layers},
        grid=target,
        ground=ground,
        wind_from=wind_from,
        inputs=names,
        notices=list(dict.fromkeys(notices)),
        daily=series,
        one_hot=one_hot,
        credits=distinct(credit for each in credits.values() for credit in each),
    )


def _shown(path: Any) -> str:
    """A web address loses its query, which may hold a key."""
    return str(place) if isinstance(place := location(path), Url) else os.fspath(path)


def _check_options(
    wind_from: float | None, ndvi: object, red: object, nir: object, scale: float | None, offset: float
) -> None:
    if wind_from is not None and not 0 <= wind_from <= 360:
        raise InputError(
            f"--wind-from is {wind_from:g}. Give the bearing that the wind comes from, 0 to 360."
        )
    if (red is None) != (nir is None) or (red is not None and ndvi is not None):
        raise InputError("Give either --ndvi, or both --red and --nir.")
    if (
        (scale is None and offset)
        or (scale is not None and not 0 < scale < np.inf)
        or not np.isfinite(offset)
    ):
        raise InputError("Give a --scale above 0, with or without --offset, such as --scale 0.0001.")


def _table_crs(text: str | None) -> CRS | None:
    try:
        return CRS(f"EPSG:{text}" if text.isdigit() else text) if text else None
    except CRSError as error:
        raise InputError(f"{text!r} is not a coordinate system. Write it like EPSG:25831.") from error


def _climate(
    weather: Weather,
    grid: GeoBox,
    start: SomeDay | None,
    end: SomeDay | None,
    notify: Notify,
    progress: Progress,
) -> dict[str, xr.DataArray]:
    names = [name for name in WEATHER_FACTORS if name in weather.variables]
    means = weather.long_term(grid, start, end, names, progress=progress)
    layers = {name: means[name] for name in names}
    if partial := [layer.period for layer in layers.values() if layer.attrs.get("months", 12) < 12]:
        notify(f"The weather of {partial[0]} lacks some months, so it is not a whole year's climate.")
    return layers


def _open_greenness(
    ndvi: SomePath | None,
    red: SomePath | None,
    nir: SomePath | None,
    scale: float | None,
    offset: float,
    notify: Notify,
) -> Ndvi | None:
    if red is not None and nir is not None:
        return ndvi_from_bands(red, nir, scale=scale, offset=offset, notify=notify)
    return None if ndvi is None else open_ndvi(ndvi, scale=scale, offset=offset, notify=notify)


def _distance(
    path: SomePath, name: str, grid: GeoBox, ground: NDArray, crs: CRS, notify: Notify, progress: Progress
) -> xr.DataArray:
    from scarline.layers.distance import distance_to
    from scarline.layers.vectors import open_vectors

    return distance_to(
        open_vectors(path, usual_name=name, table_crs=crs),
        grid,
        within=ground,
        notify=notify,
        progress=progress,
    )


def _limit_to_ground(layers: dict[str, xr.DataArray], ground: NDArray, notify: Notify) -> None:
    """Give all factors the outline of the study, and measure how much of it each one covers."""
    outside = ~ground
    for name, layer in layers.items():
        layer.values[outside] = np.nan
        layer.attrs["cover"] = cover(layer, ground)
        if name != "aspect":  # level ground has none
            _report_cover(FACTORS[name].title, layer.cover, notify)


def _report_cover(title: str, share: float, notify: Notify) -> None:
    if share < FULL_COVER:
        notify(f"{title} covers only {np.floor(share * 1000) / 10:g}% of the area. The rest is nodata.")
