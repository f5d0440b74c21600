"""`scarline evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scarline.cli import options
from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import option

REPLAY = "With detections"


def evaluate(
    data: Annotated[
        list[Path], typer.Argument(help="Files or folders of detections, or one of prepared data.")
    ],
    out: OutFolder,
    model: Annotated[
        list[Path] | None, option("FILE", "Repeat to compare models. Default: the shipped one.")
    ] = None,
    protocol: options.Protocol = None,
    time_step_sweep: Annotated[
        int | None,
        option("STEPS", "Retrain the first model's network this long with 1 to 7 days of input.", min=1),
    ] = None,
    hour: Annotated[
        int | None, option("H", "Local solar hour of issue. Default: 7.", panel=REPLAY, min=0, max=23)
    ] = None,
    min_detections: Annotated[
        int | None, option("N", "Score fires with this many in 24 hours. Default: 10.", panel=REPLAY, min=1)
    ] = None,
    min_wind: Annotated[
        float | None, option("M/S", "Score only fires with this much wind.", panel=REPLAY, min=0)
    ] = None,
    start: Annotated[str | None, option("DATE", "First day to score.", panel=REPLAY)] = None,
    end: Annotated[str | None, option("DATE", "Last day to score.", panel=REPLAY)] = None,
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: options.LandCover = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Score spread models beside persistence and a blur."""
    from scarline.report.folder import written_before
    from scarline.spread.evaluation.running import evaluate
    from scarline.spread.surroundings import Layers

    written_before(out, "evaluate")  # an unusable folder is refused before the slow work
    chosen = {
        "hour": hour,
        "min_detections": min_detections,
        "min_wind": min_wind,
        "start": start,
        "end": end,
    }
    with progress_bar() as progress:
        evaluation = evaluate(
            data,
            model or [Path("shipped")],
            Layers(weather, dem, land_cover, ndvi, options.unit_pairs(units), date_order),
            protocol,
            time_step_sweep,
            {name: value for name, value in chosen.items() if value is not None},
            options.pairs("--column", column),
            progress,
        )
        summary = evaluation.save(out)
    _show(summary)
    show_page(out)


def _show(summary: dict[str, Any]) -> None:
    from rich.table import Column, Table

    fold = summary["reported_fold"]
    console.print(summary["method"])
    console.print(f"{fold.capitalize()} fold, {summary['folds'][fold]['days']:,} fire-days, pooled:")
    titles = {"ap": "Avg precision", "ap_new_ground": "On new ground", "f1": "F1", "iou": "IoU"}
    table = Table("Model", *(Column(title, justify="right") for title in titles.values()), box=None)
    for name, folds in summary["scores"].items():
        values = (folds[fold]["pooled"][measure]["value"] for measure in titles)
        table.add_row(name, *("-" if value is None else f"{value:.3f}" for value in values))
    console.print(table)
    for notice in summary["notices"]:
        show_notice(notice)
