"""`scarline forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scarline.cli import options
from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import option
from scarline.errors import InputError

if TYPE_CHECKING:
    from scarline.spread.outlook import Outlook

TABLE_ROWS = 10
BRIEFING = "Briefing"


def forecast(
    out: OutFolder,
    detections: Annotated[
        list[Path] | None,
        typer.Argument(help="Files or folders of VIIRS or MODIS detections. Default: fetch those of --bbox."),
    ] = None,
    as_of: Annotated[
        str | None,
        option("TIME", "Issue time, such as 2024-08-31T15:00Z. Default: the last row's, or now if fetching."),
    ] = None,
    bbox: Annotated[str | None, option("W,S,E,N", "Only the fires in this box, in degrees.")] = None,
    fetch: Annotated[
        list[str] | None,
        option(
            "WHAT", "Fetch weather, dem or assets. Without a file of detections, the first two always are."
        ),
    ] = None,
    model: Annotated[Path | None, option("FILE", "A model from `scarline train`.")] = None,
    assets: Annotated[
        list[Path] | None,
        option(
            "FILE", "Points, lines or polygons to rate, or a table of names and coordinates.", panel=BRIEFING
        ),
    ] = None,
    previous: Annotated[
        Path | None,
        option("DIR", "An earlier forecast: fires keep its ids, and it is scored.", panel=BRIEFING),
    ] = None,
    burned: Annotated[
        list[options.Source] | None,
        options.source(
            "FILE", "Perimeters, or the output of `scarline burns`: not new ground.", panel=BRIEFING
        ),
    ] = None,
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: Annotated[
        options.Source | None,
        options.source("FILE", "Class codes. Water, ice and bare ground are left out.", panel=options.LAYERS),
    ] = None,
    unburnable: Annotated[
        str | None, option("CODES", "The land cover codes to leave out, as in 70,80.", panel=options.LAYERS)
    ] = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Map where each fire is likely to burn in the next 24 hours."""
    from scarline.spread.forecasting import forecast

    with progress_bar() as progress:
        outlook = forecast(
            detections or None,
            as_of=as_of,
            bbox=bbox,
            model=model,
            weather=weather,
            dem=dem,
            land_cover=land_cover,
            unburnable=None if unburnable is None else _codes(unburnable),
            ndvi=ndvi,
            assets=assets,
            previous=previous,
            burned=burned,
            fetch=[name.strip().lower() for names in fetch or [] for name in names.split(",")],
            units=options.unit_pairs(units),
            columns=options.pairs("--column", column),
            date_order=date_order,
            progress=progress,
        )
        outlook.save(out, progress=progress)
    show_outlook(outlook)
    show_page(out)


def _codes(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--unburnable is {text!r}. Write it like --unburnable 70,80.") from None


def show_outlook(outlook: "Outlook") -> None:
    from rich.table import Table

    from scarline.detections.reading import DROP_REASONS
    from scarline.spread.briefing import wording
    from scarline.spread.briefing.threats import low_is_not_safe
    from scarline.spread.outlook import CAUTION

    subject = "Forecast of a simulated fire" if outlook.simulated else "Forecast"
    satellites = f" ({', '.join(outlook.satellites)})" if outlook.satellites else ""
    console.print(
        f"{subject} for the 24 hours after {outlook.as_of:%Y-%m-%d %H:%M} UTC{satellites}", style="bold"
    )
    console.print(f"Used {outlook.detections['used']:,} of {outlook.detections['read']:,} rows.")
    for reason, count in outlook.detections["dropped"].items():
        console.print(f"  dropped {count:,} {DROP_REASONS[reason]}")
    if outlook.fires:
        console.print(f"Layers used: {', '.join(outlook.layers) or 'none, only detections'}.")
        table = Table(box=None)
        table.add_column("Fire", no_wrap=True)
        table.add_column("Where")
        table.add_column("Grew, ha", justify="right")
        table.add_column("New ground next, ha", justify="right", max_width=10)
        table.add_column("Heading")
        for fire in outlook.fires[:TABLE_ROWS]:
            hectares = map(wording.hectares, (fire.growth_24h_ha, fire.new_ground_ha))
            table.add_row(fire.id, str(fire.place), *hectares, wording.short_heading(fire.heading))
        console.print(table)
        if len(outlook.fires) > TABLE_ROWS:
            console.print(f" and {len(outlook.fires) - TABLE_ROWS:,} more fires")
    else:
        console.print(f"No active fire{' in the data, which is old or missing' * outlook.has_old_data}.")
    if outlook.assets is not None:
        for fire in [fire for fire in outlook.fires[:TABLE_ROWS] if fire.threats]:
            console.print(f"In the way of {fire.id}: {wording.facts(fire)['In the way']}")
        console.print(f"assets.csv rates {len(outlook.assets):,} assets. {low_is_not_safe()}")
    if outlook.previous:
        console.print(wording.verdict(outlook.previous), *outlook.previous.remarks)
    for notice in outlook.notices:
        show_notice(notice.message)
    console.print(CAUTION)
