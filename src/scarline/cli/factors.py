"""`scarline factors`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.errors import InputError

GRID, PERIOD, READING = "Grid", "Period and extra outputs", "Reading files"


def _option(metavar: str, text: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def factors(
    dem: Annotated[Path, _option("FILE", "Heights: a raster, or a folder of tiles.")],
    out: OutFolder,
    wind_from: Annotated[
        float | None,
        _option("DEG", "Bearing that the wind comes from. By default, the stations' prevailing wind."),
    ] = None,
    stations: Annotated[
        list[Path] | None,
        _option("FILE", "Weather: a station table or NetCDF. Repeat for more files or positions."),
    ] = None,
    roads: Annotated[Path | None, _option("FILE", "Roads, as lines.")] = None,
    settlements: Annotated[Path | None, _option("FILE", "Settlements: points, polygons or a table.")] = None,
    land_cover: Annotated[
        Path | None, _option("FILE", "Class codes: a raster, or a folder of tiles.")
    ] = None,
    ndvi: Annotated[Path | None, _option("PATH", "NDVI or MOD13Q1: a file, or a folder of dates.")] = None,
    red: Annotated[Path | None, _option("FILE", "Red band, in place of --ndvi.")] = None,
    nir: Annotated[Path | None, _option("FILE", "Near-infrared band, in place of --ndvi.")] = None,
    grid: Annotated[
        Path | None, _option("FILE", "Use this raster's grid, not the DEM's.", panel=GRID)
    ] = None,
    area: Annotated[
        str | None,
        _option("AREA", "W,S,E,N in degrees, or a file of polygons.", "--area", "--bbox", panel=GRID),
    ] = None,
    cell_size: Annotated[float | None, _option("METRES", "By default, the DEM's.", panel=GRID)] = None,
    start: Annotated[str | None, _option("DATE", "First day of weather and NDVI.", panel=PERIOD)] = None,
    end: Annotated[str | None, _option("DATE", "Last day of weather and NDVI.", panel=PERIOD)] = None,
    daily: Annotated[
        bool, _option("", "Also write weather and NDVI for each day.", "--daily", panel=PERIOD)
    ] = False,
    one_hot: Annotated[
        bool, _option("", "Also write a raster for each land cover class.", "--one-hot", panel=PERIOD)
    ] = False,
    units: Annotated[
        list[str] | None,
        _option("NAME=UNIT", "A unit that a file omits, as in wind_speed=mph.", panel=READING),
    ] = None,
    column: Annotated[
        list[str] | None, _option("NAME=COLUMN", "A station column, as in rainfall=RR.", panel=READING)
    ] = None,
    table_crs: Annotated[
        str | None, _option("CRS", "That of tables with x and y. By default, the grid's.", panel=READING)
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None,
        _option("ORDER", "day-first or month-first, for dates like 01/02/2024.", panel=READING),
    ] = None,
    legend: Annotated[
        str | None, _option("NAME", "Land cover legend: worldcover or cci.", panel=READING)
    ] = None,
    scale: Annotated[
        float | None, _option("X", "Stored number to NDVI or reflectance.", panel=READING)
    ] = None,
    offset: Annotated[float, _option("Y", "Added after --scale.", panel=READING)] = 0,
) -> None:
    """Derive terrain, climate, distance and vegetation factors on one grid."""
    from scarline.factors import derive_factors

    with progress_bar() as progress:
        result = derive_factors(
            dem,
            wind_from=wind_from,
            stations=stations,
            roads=roads,
            settlements=settlements,
            land_cover=land_cover,
            ndvi=ndvi,
            red=red,
            nir=nir,
            grid=grid,
            area=area,
            cell_size=cell_size,
            start=start,
            end=end,
            daily=daily,
            one_hot=one_hot,
            legend=legend,
            scale=scale,
            offset=offset,
            units=_pairs("--units", [pair for text in units or [] for pair in text.split(",")]),
            columns=_pairs("--column", column or []),
            table_crs=table_crs,
            date_order=date_order,
            progress=progress,
        )
        summary = result.save(out, progress)
    for notice in summary["notices"]:
        show_notice(notice)
    size = summary["grid"]
    console.print(
        f"{len(summary['factors'])} of 12 factors on {size['rows']:,} by {size['columns']:,} cells of "
        f"{size['cell_size_m']:g} m: {', '.join(summary['factors'])}."
    )
    show_page(out)


def _pairs(option: str, texts: list[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not value:
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        pairs[name.strip().lower().replace("-", "_")] = value.strip()
    return pairs
