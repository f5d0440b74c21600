"""`scarline train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from scarline.cli.console import console, progress_bar
from scarline.cli.options import (
    Columns,
    DateOrder,
    Protocol,
    Source,
    Units,
    option,
    pairs,
    source,
    unit_pairs,
)
from scarline.spread.training import require_pytorch

DAILY, DETECTIONS = "With prepared data", "With detections"


def train(
    data: Annotated[
        list[Path],
        typer.Argument(help="Folders of detections, one for each region; or one of prepared data."),
    ],
    out: Annotated[Path, option("FILE", "The model file to write. Repeat a stopped run to resume it.")],
    start: Annotated[Path | None, option("FILE", "Fine-tune this model, or `shipped`.", "--from")] = None,
    steps: Annotated[int | None, option("N", "The most training steps.", min=0)] = None,
    batch: Annotated[int | None, option("N", "Patches in each step.", min=1, max=4096)] = None,
    learning_rate: Annotated[
        float | None, option("X", "Default: the network's own.", min=1e-9, max=1)
    ] = None,
    seed: Annotated[int, option("N", "Seed for sampling and starting weights.", min=0)] = 0,
    network: Annotated[
        Literal["unet", "cnn-bilstm", "cnn-lstm", "lstm", "attention"] | None,
        option("NAME", "unet (the default), cnn-bilstm, cnn-lstm, lstm or attention.", panel=DAILY),
    ] = None,
    protocol: Protocol = None,
    time_steps: Annotated[
        int | None, option("N", "Days of input. Default: 4.", panel=DAILY, min=1, max=14)
    ] = None,
    hold_out: Annotated[
        list[Path] | None,
        option("FOLDER", "Learn nothing from these fires, in any folder.", panel=DETECTIONS),
    ] = None,
    weather: Annotated[
        list[Source] | None, source("FILE", "Wind to learn its effect from.", panel=DETECTIONS)
    ] = None,
    validation: Annotated[
        float | None,
        option(
            "SHARE", "Last days kept for early stopping. Default: 0.15.", panel=DETECTIONS, min=0, max=0.9
        ),
    ] = None,
    members: Annotated[
        int | None, option("N", "Networks in the ensemble. Default: 2.", panel=DETECTIONS, min=1, max=16)
    ] = None,
    column: Columns = None,
    units: Units = None,
    date_order: DateOrder = None,
) -> None:
    """Train a spread model on your own fires."""
    require_pytorch()
    from scarline.spread.training.building import Settings, build_model

    settings = Settings(
        network=network,
        protocol=protocol,
        time_steps=time_steps,
        start=start,
        hold_out=hold_out or (),
        weather=weather or (),
        steps=steps,
        batch=batch,
        learning_rate=learning_rate,
        validation=validation,
        members=members,
        seed=seed,
        columns=pairs("--column", column),
        units=unit_pairs(units),
        date_order=date_order,
    )
    with progress_bar() as progress:
        card = build_model(data, out, settings, progress)
    for run in card["runs"]:
        last = run["curve"][-1]["step"]
        console.print(f"{card['name']}: {run['cases']:,} cases, kept step {run['kept_step']:,} of {last:,}.")
    console.print(f"Wrote {out}. Use it with: scarline forecast --model {out}")
