"""Options that several commands share."""

import os
from typing import Annotated, Any, Literal

import typer

from scarline.errors import InputError
from scarline.locations import location

LAYERS, READING = "Layers", "Reading files"
CATALOGS = "planetary-computer (the default) or earth-search."


def option(metavar: str, text: str, *names: str, panel: str | None = None, **limits: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **limits
    )


def source(metavar: str, text: str, *names: str, panel: str | None = None) -> Any:
    """An option of type `Source`, for a file or a web address. `Path` would mangle an address."""
    return option(metavar, text, *names, panel=panel, parser=location)


def area_option(panel: str | None = None) -> Any:
    return option("AREA", "W,S,E,N in degrees, or a file of polygons.", "--area", "--bbox", panel=panel)


Source = os.PathLike
Weather = Annotated[
    list[Source] | None,
    source("FILE", "NetCDF, Zarr, an Open-Meteo export or a station table.", panel=LAYERS),
]
Dem = Annotated[Source | None, source("FILE", "Heights: a raster, a folder of tiles or a URL.", panel=LAYERS)]
LandCover = Annotated[Source | None, source("FILE", "Class codes, for models on daily maps.", panel=LAYERS)]
Ndvi = Annotated[Source | None, source("PATH", "Dated NDVI, for models on daily maps.", panel=LAYERS)]
Columns = Annotated[
    list[str] | None, option("NAME=COLUMN", "A detections column, as in latitude=Breite.", panel=READING)
]
Units = Annotated[
    list[str] | None, option("NAME=UNIT", "A unit that a file omits, as in wind_speed=mph.", panel=READING)
]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None,
    option("ORDER", "day-first or month-first, for dates like 01/02/2024.", panel=READING),
]
Protocol = Annotated[
    Literal["held-out", "paper"] | None,
    option("NAME", "held-out (the default), or the optimistic one of the paper."),
]
Catalog = Annotated[str | None, option("NAME", CATALOGS)]
Scheduler = Annotated[
    str | None, option("ADDRESS", "Run on this Dask scheduler, as in tcp://10.0.0.5:8786. Default: here.")
]


def pairs(name: str, texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or []:
        key, _, value = text.partition("=")
        if not value:
            raise InputError(f"{name} takes NAME=VALUE, not {text!r}.")
        found[key.strip().lower().replace("-", "_")] = value.strip()
    return found


def unit_pairs(texts: list[str] | None) -> dict[str, str]:
    return pairs("--units", [pair for text in texts or [] for pair in text.split(",")])
