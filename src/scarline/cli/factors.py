"""`scarline factors`."""

from pathlib import Path
from typing import Annotated

from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import (
    READING,
    DateOrder,
    Source,
    Units,
    area_option,
    option,
    pairs,
    source,
    unit_pairs,
)

GRID, PERIOD = "Grid", "Period and extra outputs"


def factors(
    out: OutFolder,
    dem: Annotated[Source | None, source("FILE", "Heights: a raster, a folder of tiles or a URL.")] = None,
    years: Annotated[
        str | None,
        option("FIRST-LAST", "Fetch whatever is not given, for --area and years before the fires."),
    ] = None,
    wind_from: Annotated[
        float | None,
        option("DEG", "Bearing that the wind comes from. Default: the stations' prevailing wind."),
    ] = None,
    stations: Annotated[
        list[Source] | None,
        source(
            "FILE",
            "Weather: a station table, NetCDF or Zarr. Repeat for more files or positions.",
            "--stations",
            "--weather",
        ),
    ] = None,
    roads: Annotated[Path | None, option("FILE", "Roads, as lines.")] = None,
    settlements: Annotated[Path | None, option("FILE", "Settlements: points, polygons or a table.")] = None,
    land_cover: Annotated[
        Source | None, source("FILE", "Class codes: a raster, or a folder of tiles.")
    ] = None,
    ndvi: Annotated[Source | None, source("PATH", "NDVI or MOD13Q1: a file, or a folder of dates.")] = None,
    red: Annotated[Source | None, source("FILE", "Red band, in place of --ndvi.")] = None,
    nir: Annotated[Source | None, source("FILE", "Near-infrared band, in place of --ndvi.")] = None,
    grid: Annotated[
        Source | None, source("FILE", "Use this raster's grid, not the DEM's.", panel=GRID)
    ] = None,
    area: Annotated[str | None, area_option(GRID)] = None,
    cell_size: Annotated[float | None, option("METRES", "Default: the DEM's.", panel=GRID)] = None,
    start: Annotated[str | None, option("DATE", "First day of weather and NDVI.", panel=PERIOD)] = None,
    end: Annotated[str | None, option("DATE", "Last day of weather and NDVI.", panel=PERIOD)] = None,
    daily: Annotated[
        bool, option("", "Also write weather and NDVI for each day.", "--daily", panel=PERIOD)
    ] = False,
    one_hot: Annotated[
        bool, option("", "Also write a raster for each land cover class.", "--one-hot", panel=PERIOD)
    ] = False,
    units: Units = None,
    column: Annotated[
        list[str] | None, option("NAME=COLUMN", "A station column, as in rainfall=RR.", panel=READING)
    ] = None,
    table_crs: Annotated[
        str | None, option("CRS", "That of tables with x and y. Default: the grid's.", panel=READING)
    ] = None,
    date_order: DateOrder = None,
    legend: Annotated[
        str | None, option("NAME", "Land cover legend: worldcover or cci.", panel=READING)
    ] = None,
    scale: Annotated[
        float | None, option("X", "Stored number to NDVI or reflectance.", panel=READING)
    ] = None,
    offset: Annotated[float, option("Y", "Added after --scale.", panel=READING)] = 0,
) -> None:
    """Derive terrain, climate, distance and vegetation factors on one grid.

    Give a --dem and whatever else you have; or --area and --years, to fetch it all. A raster may be a URL.
    """
    from scarline.factors import derive_factors

    with progress_bar() as progress:
        result = derive_factors(
            dem,
            years=years,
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
            units=unit_pairs(units),
            columns=pairs("--column", column),
            table_crs=table_crs,
            date_order=date_order,
            progress=progress,
        )
        summary = result.save(out, progress)
    size = summary["grid"]
    console.print(
        f"{len(summary['factors'])} of 12 factors on {size['rows']:,} by {size['columns']:,} cells of "
        f"{size['cell_size_m']:g} m: {', '.join(summary['factors'])}.",
        style="bold",
    )
    if lacking := summary["not_made"]:
        console.print(f"The page says what is needed for the rest: {', '.join(lacking)}.")
    for notice in summary["notices"]:
        show_notice(notice)
    show_page(out)
