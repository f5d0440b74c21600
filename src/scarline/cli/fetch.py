"""`scarline fetch`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scarline.cli.console import OutFolder, console, progress_bar, show_notice
from scarline.cli.options import Catalog, area_option, option
from scarline.errors import InputError
from scarline.progress import Progress

if TYPE_CHECKING:
    from scarline.boxes import Box
    from scarline.sources.fetched import Fetched
    from scarline.sources.wanted import Period

fetch = typer.Typer(no_args_is_help=True, help="Save data from outside services as ordinary files.")

_DATES = option("FIRST/LAST", "UTC days, months or years, as in 2021-05-01/2021-06.", "--dates", "--years")
Area = Annotated[str, area_option()]
AnyArea = Annotated[str | None, area_option()]
Dates = Annotated[str, _DATES]
AnyDates = Annotated[str | None, _DATES]
CellSize = Annotated[float, option("METRES", "Allow cells up to this size, for a smaller download.", min=0)]
NASA_TERMS = "NASA's data is free to use, with credit."
OSM_TERMS = "Open Database License: give credit, and share what you derive from the database alike."


@fetch.command()
def detections(
    out: OutFolder,
    area: AnyArea = None,
    dates: AnyDates = None,
    satellite: Annotated[
        list[str] | None, option("NAME", "noaa-20, noaa-21, s-npp or modis. Default: the best of the time.")
    ] = None,
    country: Annotated[str | None, option("NAME", "Use this country's yearly archives, with no key.")] = None,
) -> None:
    """Active fires from NASA FIRMS: the latest, or with --dates the past."""
    from scarline.sources import detections, firms

    satellites = [firms.satellite_named(name) for name in _listed(satellite or [])]

    def get(progress: Progress) -> "Fetched":
        if country is not None and dates is not None:
            box = None if area is None else _box(area)
            return detections.archived(country, box, _past(dates), satellites, progress)
        if country is not None or area is None:
            raise InputError("Give an --area, or a --country and --dates.")
        if dates is None:
            return detections.until_now(_box(area), satellites, progress)
        return detections.on_days(_box(area), _past(dates), satellites, progress)

    _save(get, out, "detections", f"{NASA_TERMS} FIRMS warns against using it to protect life or property.")


@fetch.command()
def weather(
    area: Area,
    out: OutFolder,
    dates: AnyDates = None,
    variables: Annotated[
        list[str] | None, option("A,B", "Of wind, temperature, rainfall, humidity and soil_moisture.")
    ] = None,
) -> None:
    """Hourly weather from Open-Meteo: today and the next two days, or with --dates the past."""
    import pandas as pd

    from scarline.sources import open_meteo, weather
    from scarline.sources.wanted import read_period

    names, today = _variables(variables, open_meteo.VARIABLES), pd.Timestamp.now("UTC").floor("D")
    days = (today, today + pd.Timedelta(days=2)) if dates is None else read_period(dates, "--dates")
    terms = "Open-Meteo's free service is for non-commercial use only."
    _save(lambda progress: weather.over_area(_box(area), days, names, progress), out, "weather", terms)


@fetch.command()
def stations(
    dates: Dates,
    out: OutFolder,
    area: AnyArea = None,
    station: Annotated[list[str] | None, option("ID", "Such as YCKN or DSM, in place of --area.")] = None,
    variables: Annotated[
        list[str] | None, option("A,B", "Of wind, temperature, rainfall and humidity.")
    ] = None,
) -> None:
    """Airport weather stations from the Iowa Environmental Mesonet."""
    from scarline.sources import iem

    if (area is None) == (not station):
        raise InputError("Give either an --area or a --station.")
    names, days = _variables(variables, iem.COLUMNS), _past(dates)

    def get(progress: Progress) -> "Fetched":
        chosen = _listed(station or []) if area is None else iem.stations_near(_box(area), days)
        return iem.reports(chosen, days, names, progress)

    _save(get, out, "stations", "Public domain.")


@fetch.command()
def awra(area: Area, dates: Dates, out: OutFolder) -> None:
    """Daily soil moisture and runoff in Australia, from AWRA-L."""
    from scarline.sources.awra import soil_moisture_and_runoff

    _save(
        lambda progress: soil_moisture_and_runoff(_box(area), _past(dates), progress),
        out,
        "awra",
        "Free to use, with credit.",
    )


@fetch.command()
def dem(
    area: Area,
    out: OutFolder,
    product: Annotated[
        str, option("NAME", "copernicus (the default), or nasadem, which is SRTM.")
    ] = "copernicus",
    cell_size: CellSize = 0,
    catalog: Catalog = None,
) -> None:
    """Heights at 30 m."""
    from scarline.sources import stac, terrain

    if (chosen := terrain.DEMS.get(product.lower())) is None:
        raise InputError(f"There is no DEM {product!r}. Choose {' or '.join(terrain.DEMS)}.")
    where = stac.catalog_named(catalog)
    terms = NASA_TERMS if chosen is terrain.NASADEM else "Free to use, with the notice above."
    _save(lambda progress: terrain.heights(_box(area), progress, cell_size, chosen, where), out, "dem", terms)


@fetch.command()
def land_cover(
    area: Area,
    out: OutFolder,
    year: Annotated[int, option("YEAR", "Take the latest map up to this year. Default: the newest.")] = 9999,
    product: Annotated[str | None, option("NAME", "worldcover (from 2020 on, the default) or cci.")] = None,
    cell_size: CellSize = 0,
) -> None:
    """Land cover: ESA WorldCover at 10 m, or ESA CCI at 300 m."""
    from scarline.sources.land_cover import land_cover

    terms = "Free to use, with credit. The link above leads to the licence."
    _save(
        lambda progress: land_cover(_box(area), year, progress, product, cell_size), out, "land-cover", terms
    )


@fetch.command()
def ndvi(area: Area, dates: Dates, out: OutFolder) -> None:
    """MOD13Q1 vegetation composites, with their reliability."""
    from scarline.sources import modis

    _save(lambda progress: modis.ndvi(_box(area), _past(dates), progress), out, "ndvi", NASA_TERMS)


@fetch.command()
def burn_dates(area: Area, dates: Dates, out: OutFolder) -> None:
    """MCD64A1 monthly burn dates, for `scarline burns --burn-dates`."""
    from scarline.sources import modis

    _save(
        lambda progress: modis.burn_dates(_box(area), _past(dates), progress), out, "burn-dates", NASA_TERMS
    )


@fetch.command()
def scenes(
    area: Area,
    dates: Dates,
    out: OutFolder,
    sensor: Annotated[str, option("NAME", "sentinel-2 (the default), landsat or modis.")] = "sentinel-2",
    max_cloud: Annotated[
        float,
        option("PERCENT", "Leave out scenes that are cloudier as a whole. Default: 60.", min=0, max=100),
    ] = 60,
    catalog: Catalog = None,
) -> None:
    """The bands of scenes that `scarline burns` reads."""
    from scarline.sources import scenes, stac

    (product,) = scenes.products_for(sensor, stac.catalog_named(catalog))

    def get(progress: Progress) -> "Fetched":
        found = scenes.listed(product, box := _box(area), _past(dates))
        if (least := min(scene.cloud_percent for scene in found)) > max_cloud:
            raise InputError(
                f"The clearest scene has {least:.0f}% cloud. Widen --dates, or raise --max-cloud."
            )
        return scenes.download([scene for scene in found if scene.cloud_percent <= max_cloud], box, progress)

    _save(get, out, "scenes", "Free to use, with credit.")


@fetch.command()
def roads(area: Area, out: OutFolder) -> None:
    """Roads and tracks from OpenStreetMap, in and around the area."""
    from scarline.sources.overpass import ROADS, nearest_features

    _save(lambda progress: nearest_features(ROADS, _box(area), progress), out, "roads", OSM_TERMS)


@fetch.command()
def settlements(area: Area, out: OutFolder) -> None:
    """Cities, towns, villages and hamlets from OpenStreetMap, in and around the area."""
    from scarline.sources.overpass import SETTLEMENTS, nearest_features

    _save(lambda progress: nearest_features(SETTLEMENTS, _box(area), progress), out, "settlements", OSM_TERMS)


def _box(area: str) -> "Box":
    from scarline.sources.wanted import area_box

    return area_box(area)


def _past(dates: str) -> "Period":
    from scarline.sources.wanted import read_period, until_today

    return until_today(read_period(dates, "--dates"))


def _listed(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(word for text in texts for word in text.replace(",", " ").split()))


def _variables(texts: list[str] | None, known: Collection[str]) -> list[str]:
    names = _listed([text.lower().replace("-", "_") for text in texts or []]) or list(known)
    for name in set(names) - set(known):
        raise InputError(f"--variables takes {', '.join(known)}, and not {name!r}.")
    return names


def _save(get: Callable[[Progress], "Fetched"], out: Path, name: str, terms: str) -> None:
    from scarline.sources.saving import save

    with progress_bar() as progress:
        fetched = get(progress)
        files = save(fetched, out, f"fetch {name}", terms)
    for notice in fetched.notices:
        show_notice(notice)
    console.print(f"Saved {files[0] if len(files) == 1 else f'{len(files):,} files in {out}'}")
    console.print(f"{fetched.credit}. {terms}")
