"""`scarline susceptibility`."""

from typing import Annotated, Any

from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import READING, DateOrder, Scheduler, Source, area_option, option, pairs, source
from scarline.errors import InputError

FACTORS, GRID, VALIDATION = "Factors", "Grid", "Validation"
SPLITS = {
    "spatial": "new ground",
    "later_years": "later years",
    "random": "random (optimistic)",
    "given_fires": "fires given",
}


def susceptibility(
    out: OutFolder,
    fires: Annotated[
        list[Source] | None,
        source(
            "FILE",
            "Past fires: a raster, polygons, points, a FIRMS file or a `burns` folder. Repeat to compare.",
        ),
    ] = None,
    factors: Annotated[
        list[Source] | None,
        source(
            "DIR", "A folder of rasters; may be repeated. Without it, --fires is a table of labelled points."
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        option(
            "NAME",
            "ensemble (the default), forest, logistic, rnn or lstm; repeat to compare. Or a saved model's "
            "file.",
        ),
    ] = None,
    merge: Annotated[bool, option("", "Take several --fires as one record.", "--merge")] = False,
    scheduler: Scheduler = None,
    categorical: Annotated[
        list[str] | None, option("NAME", "A factor that holds class codes.", panel=FACTORS)
    ] = None,
    continuous: Annotated[
        list[str] | None, option("NAME", "A quantity, whatever its name suggests.", panel=FACTORS)
    ] = None,
    exclude: Annotated[list[str] | None, option("NAME", "A factor to do without.", panel=FACTORS)] = None,
    keep: Annotated[
        list[str] | None, option("NAME", "A factor to use though it seems to leak.", panel=FACTORS)
    ] = None,
    factor_year: Annotated[
        list[str] | None,
        option("NAME=YEAR", "When a factor was mapped, as in land_cover=2010.", panel=FACTORS),
    ] = None,
    max_vif: Annotated[
        float, option("X", "Drop factors with a higher VIF. Default: 10.", panel=FACTORS)
    ] = 10,
    area: Annotated[str | None, area_option(GRID)] = None,
    cell_size: Annotated[float | None, option("METRES", "Default: the finest factor's.", panel=GRID)] = None,
    block_size: Annotated[
        float | None, option("METRES", "Of held-out blocks. Default: from the data.", panel=VALIDATION)
    ] = None,
    test_from: Annotated[
        int | None, option("YEAR", "First year to test on. Default: the last 15%.", panel=VALIDATION)
    ] = None,
    tune: Annotated[
        float | None, option("SECONDS", "Choose factors and settings inside each split.", panel=VALIDATION)
    ] = None,
    seed: Annotated[int, option("N", "For samples, folds and models.", panel=VALIDATION)] = 0,
    column: Annotated[
        list[str] | None,
        option("NAME=COLUMN", "A column of the fires, as in fire=Burnt or date=Fecha.", panel=READING),
    ] = None,
    table_crs: Annotated[
        str | None, option("CRS", "That of tables with x and y. Default: the factors'.", panel=READING)
    ] = None,
    date_order: DateOrder = None,
) -> None:
    """Map where fire is likely, from past fires and factors."""
    from scarline.susceptibility import map_susceptibility
    from scarline.tasks import open_runner

    years = pairs("--factor-year", factor_year)
    if not all(year.isdecimal() and len(year) == 4 for year in years.values()):
        raise InputError("--factor-year takes a name and a year, as in land_cover=2010.")
    with progress_bar() as progress, open_runner(scheduler, progress, keep_in=out) as runner:
        result = map_susceptibility(
            fires or None,
            factors or None,
            model=model or (),
            merge=merge,
            area=area,
            cell_size=cell_size,
            categorical=_names(categorical),
            continuous=_names(continuous),
            exclude=_names(exclude),
            keep=_names(keep),
            factor_years={name: int(year) for name, year in years.items()},
            max_vif=max_vif,
            block_size=block_size,
            test_from=test_from,
            tune=tune,
            seed=seed,
            columns=pairs("--column", column),
            table_crs=table_crs,
            date_order=date_order,
            scheduler=scheduler,
            runner=runner,
            progress=progress,
        )
        summary = result.save(out, progress)
    show_susceptibility(summary)
    show_page(out)


def _names(texts: list[str] | None) -> list[str]:
    return [name.strip() for text in texts or [] for name in text.split(",")]


def show_susceptibility(summary: dict[str, Any]) -> None:
    verdict, splits = summary["verdict"], summary["validation"]
    console.print(
        ("Simulated landscape: " if summary["simulated"] else "") + verdict["headline"], style="bold"
    )
    for finding in verdict["findings"]:
        console.print(finding)
    if splits:
        console.print(f"  {'AUC':<12}" + "".join(f"{SPLITS[split]:>21}" for split in splits))
        for name in next(iter(splits.values()))["scores"]:
            console.print(
                f"  {name:<12}"
                + "".join(f"{about['scores'][name]['auc']:>21.3f}" for about in splits.values())
            )
    for each in summary["maps"][1:]:
        scores = ", ".join(f"{SPLITS[split]} {auc:.3f}" for split, auc in each["auc"].items())
        console.print(f"{each['title']}, in {each['folder']}: skill {each['skill']}; {scores}.")
    for name, reason in summary.get("left_out", {}).items():
        show_notice(f"{name} was left out, because {reason}.")
    for notice in summary["notices"]:
        show_notice(notice)
