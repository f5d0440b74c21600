"""`scarline evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scarline.cli import options
from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import option

if TYPE_CHECKING:
    from scarline.spread.evaluation.result import Evaluation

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
    scheduler: options.Scheduler = None,
    weather: options.Weather = None,
    dem: options.Dem = None,
    land_cover: options.LandCover = None,
    ndvi: options.Ndvi = None,
    column: options.Columns = None,
    units: options.Units = None,
    date_order: options.DateOrder = None,
) -> None:
    """Score spread models beside persistence and a blur.

    Repeat a stopped replay of detections to resume it.
    """
    from scarline.spread.evaluation.running import evaluate

    with progress_bar() as progress:
        evaluation = evaluate(
            data,
            out,
            model=model or "shipped",
            protocol=protocol,
            time_step_sweep=time_step_sweep,
            hour=hour,
            min_detections=min_detections,
            min_wind=min_wind,
            start=start,
            end=end,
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
    _show(evaluation)
    show_page(out)


def _show(evaluation: "Evaluation") -> None:
    from rich.table import Column, Table

    summary, scores = evaluation.summary, evaluation.table()
    fold = summary["reported_fold"]
    console.print(summary["method"])
    console.print(f"{fold.capitalize()} fold, {summary['folds'][fold]['days']:,} fire-days, pooled:")
    table = Table("Model", *(Column(title, justify="right") for title in scores), box=None)
    for row in scores.map("{:.3f}".format, na_action="ignore").fillna("-").itertuples():
        table.add_row(*row)
    console.print(table)
    for notice in summary["notices"]:
        show_notice(notice)
