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
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: options.LandCover = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Make daily burn maps and their channels, to train and evaluate on.

    In the path of a layer, {fire} stands for each fire's name.
    """
    from scarline.spread.daily.preparing import prepare
    from scarline.spread.surroundings import Layers

    layers = Layers(
        weather, dem, land_cover, ndvi, options.unit_pairs(units), date_order, protocol == "paper"
    )
    with progress_bar() as progress:
        summary = prepare(
            fires,
            out,
            layers,
            perimeters=perimeters,
            channels=channels.lower().replace(",", " ").split() if channels else None,
            cell_m=cell_size,
            rate_m=spread_rate,
            columns=options.pairs("--column", column),
            progress=progress,
        )
    days = sum(sum(fire["observed"]) for fire in summary["fires"])
    console.print(f"Fires: {len(summary['fires']):,}. Fully observed days: {days:,}.")
    console.print(f"Channels: {', '.join(summary['channels'])}.")
    for notice in summary["notices"]:
        show_notice(notice)
    show_page(out)
