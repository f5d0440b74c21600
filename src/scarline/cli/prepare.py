"""`scarline prepare`."""

from pathlib import Path
from typing import Annotated

import typer

from scarline.cli import options
from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import option


def prepare(
    fires: Annotated[
        list[Path], typer.Argument(help="Folders or files of detections, or files of perimeters.")
    ],
    out: OutFolder,
    perimeters: Annotated[
        bool, option("", "Each file holds one fire's dated perimeters.", "--perimeters")
    ] = False,
    spread_rate: Annotated[
        float | None, option("METRES", "Spread in a day. Default: estimated for each day.", min=1, max=20_000)
    ] = None,
    cell_size: Annotated[float, option("METRES", "Default: 150.", min=20, max=2_000)] = 150,
    channels: Annotated[str | None, option("A,B", "Default: all that the layers hold.")] = None,
    protocol: options.Protocol = None,
    scheduler: options.Scheduler = None,
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: options.LandCover = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Make daily burn maps and their channels, to train and evaluate on.

    In the path of a layer, {fire} stands for each fire's name. Repeat a stopped run to resume it.
    """
    from scarline.spread.daily.preparing import prepare

    with progress_bar() as progress:
        prepared = prepare(
            fires,
            out,
            perimeters=perimeters,
            spread_rate=spread_rate,
            cell_size=cell_size,
            channels=channels.lower().replace(",", " ").split() if channels else None,
            protocol=protocol,
            weather=weather,
            dem=dem,
            land_cover=land_cover,
            ndvi=ndvi,
            units=options.unit_pairs(units),
            columns=options.pairs("--column", column),
            date_order=date_order,
            scheduler=scheduler,
            progress=progress,
        )
    console.print(repr(prepared))
    for notice in prepared.summary["notices"]:
        show_notice(notice)
    show_page(out)
