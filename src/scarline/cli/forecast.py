"""`scarline forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scarline.cli import options
from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.errors import InputError

if TYPE_CHECKING:
    from scarline.spread.outlook import Outlook

TABLE_ROWS = 10


def forecast(
    detections: Annotated[list[Path], typer.Argument(help="Files or folders of VIIRS or MODIS detections.")],
    out: OutFolder,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Issue time, such as 2024-08-31T15:00Z. Default: the last row's."),
    ] = None,
    bbox: Annotated[str | None, typer.Option(metavar="W,S,E,N", help="Only the fires in this box.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `scarline train`.")] = None,
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: options.LandCover = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Map where each fire is likely to burn in the next 24 hours."""
    from scarline.spread.forecasting import forecast

    with progress_bar() as progress:
        outlook = forecast(
            detections,
            as_of=as_of,
            bbox=None if bbox is None else _numbers(bbox),
            model=model,
            weather=weather,
            dem=dem,
            land_cover=land_cover,
            ndvi=ndvi,
            units=options.unit_pairs(units),
            columns=options.pairs("--column", column),
            date_order=date_order,
            progress=progress,
        )
        outlook.save(out, progress=progress)
    show_outlook(outlook)
    show_page(out)


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--bbox is {text!r}. Write it like --bbox=-120.5,36.5,-118.5,38.") from None


def show_outlook(outlook: "Outlook") -> None:
    from rich.table import Column, Table

    from scarline.detections.reading import DROP_REASONS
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
        numbers = (Column(name, justify="right") for name in ("New ground, ha", "In all, ha", "Seen in 24 h"))
        table = Table("Fire", *numbers, "Last seen, UTC", box=None)
        for fire in outlook.fires[:TABLE_ROWS]:
            figures = (
                f"{round(value, 1):,.0f}"
                for value in (fire.new_ground_ha, fire.expected_ha, fire.detections_24h)
            )
            table.add_row(fire.id, *figures, f"{fire.last_seen:%Y-%m-%d %H:%M}")
        console.print(table)
        if len(outlook.fires) > TABLE_ROWS:
            console.print(f" and {len(outlook.fires) - TABLE_ROWS:,} more fires")
    else:
        console.print("No active fire.")
    for notice in outlook.notices:
        show_notice(notice.message)
    console.print(CAUTION)
