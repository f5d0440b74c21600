"""From fires and factors to maps and their verdicts."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from odc.geo.crs import CRS
from pyproj.exceptions import CRSError

from scarline.errors import InputError
from scarline.layers.areas import SomeArea
from scarline.layers.grid import crs_of
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath
from scarline.progress import Progress, silent
from scarline.susceptibility.applying import apply_saved, region_for
from scarline.susceptibility.evidence import Design, from_rasters
from scarline.susceptibility.inputs.factors import match_factors, open_factors
from scarline.susceptibility.inputs.fires import FireReader
from scarline.susceptibility.inputs.names import Choices
from scarline.susceptibility.inputs.records import merged, told_apart
from scarline.susceptibility.inputs.tables import Reading, labelled_points, open_tables
from scarline.susceptibility.models.model import Model
from scarline.susceptibility.models.names import DEFAULT, SETTINGS, model_name
from scarline.susceptibility.models.storage import load_model
from scarline.susceptibility.result import MODEL_FILE, Map, Susceptibility
from scarline.susceptibility.screening import MAX_VIF
from scarline.susceptibility.table_evidence import from_table
from scarline.susceptibility.tiles import check_cover, choose_region
from scarline.susceptibility.training import Training
from scarline.tables import DateOrder
from scarline.tasks import Runner, open_runner


def map_susceptibility(
    fires: Any = None,
    factors: Any = None,
    *,
    model: SomePath | Sequence[str] = DEFAULT,
    merge: bool = False,
    area: SomeArea | None = None,
    cell_size: float | None = None,
    categorical: str | Sequence[str] = (),
    continuous: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    factor_years: Mapping[str, int] | None = None,
    max_vif: float = MAX_VIF,
    block_size: float | None = None,
    test_from: int | None = None,
    tune: float | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    table_crs: str | None = None,
    date_order: DateOrder | None = None,
    scheduler: str | None = None,
    runner: Runner | None = None,
    progress: Progress = silent,
) -> Susceptibility:
    """Map relative susceptibility to fire, and score the map on ground and years that it never saw.

    Parameters
    ----------
    fires
        A raster, polygons, points, a FIRMS file or the output of `map_burns`, as a path or in memory.
        Several are compared, or with `merge` taken as one.
    factors
        Folders of rasters, the result of `derive_factors`, or a mapping of names to layers. Without them,
        `fires` is a table of labelled points whose other columns are the factors, and nothing is mapped.
    model
        One or more of ensemble, forest, logistic, rnn and lstm; or the file of a saved model.
    categorical, continuous, exclude, keep
        Names of factors: to read as classes, to read as quantities, to leave out, and to use even though
        they seem to give the answer away.
    factor_years
        The year that each factor describes, for the check that it predates the fires.
    block_size
        The side of the held-out blocks in metres. By default it is chosen from the data.
    test_from
        The first year to test on. By default, the last 15% of the record is tested on.
    tune
        Seconds to spend choosing factors and settings, inside each split.
    scheduler
        The address of a Dask scheduler to run the tiles on.
    runner
        An open `scarline.tasks` runner for the mapping step, which can then resume after an interruption.
    """
    notices: list[str] = []
    notify: Notify = lambda notice: None if notice in notices else notices.append(notice)  # noqa: E731
    _check_numbers(max_vif, block_size, tune, seed)
    choices = Choices(
        _listed(categorical), _listed(continuous), _listed(exclude), _listed(keep), factor_years or {}
    )
    design, reading = Design(choices, seed, block_size, test_from), Reading(columns or {}, date_order)
    names, saved = _models(_listed(model))
    sources = _listed(fires)
    if saved is None and not sources:
        raise InputError("No fires were given. Give --fires to train a model, or a saved one as --model.")
    if saved and (tune or test_from or factors is None):
        raise InputError(
            "A saved model is applied as it is. Give it --factors, and neither --tune nor --test-from."
        )
    training = Training(
        names, seed, max_vif, tune and tune / (1 if merge else max(len(sources), 1)), progress
    )

    if factors is None:
        maps: list[Map] = []
        for table in open_tables(sources, reading, merge):
            evidence = from_table(labelled_points(table, reading, choices), reading, design, notify)
            maps += training.maps(evidence)
        return Susceptibility(maps, notices)

    rasters = open_factors(factors, choices)
    if saved:
        rasters = match_factors(saved.encoding.factors, rasters, notify)
        region = region_for(saved, rasters, area, cell_size, notify)
    else:
        region = choose_region(rasters, area, cell_size)
    if area is None:
        check_cover(rasters, notify)
    own = next((raster.band.grid for raster in rasters if crs_of(raster.band.grid).projected), region.grid)
    reader = FireReader(region.grid, _crs(table_crs) if table_crs else crs_of(own), reading, notify)
    records = [reader.open(source) for source in sources]
    records = [merged(records)] if records and (merge or saved) else told_apart(records, sources)
    simulated = any(each.simulated for each in records) or any(
        each.band.tags.get("data") == "simulated" for each in rasters
    )
    with open_runner(scheduler, progress) as plain:
        found = [
            from_rasters(each, rasters, region, design, plain, notify, saved.encoding if saved else None)
            for each in records
        ]
        where = rasters, region, runner or plain
        if saved:
            maps = [apply_saved(saved, found[0] if found else None, *where)]
        else:
            maps = [each for evidence in found for each in training.maps(evidence, where)]
    return Susceptibility(maps, notices, simulated or bool(saved and saved.card["simulated"]))


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _check_numbers(max_vif: float, block_size: float | None, tune: float | None, seed: int) -> None:
    for option, value in (("--block-size", block_size), ("--tune", tune)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} is {value:g}. Give a positive number.")
    if not max_vif >= 1:
        raise InputError(f"--max-vif is {max_vif:g}, and no VIF is below 1. Give 10, or inf to drop nothing.")
    if not 0 <= seed < 10**9:
        raise InputError(f"--seed is {seed}. Give a whole number from 0 to 999999999.")


def _models(given: Sequence[SomePath]) -> tuple[list[str], Model | None]:
    """The names of the models to train, or else the saved one."""
    names = []
    for text in given or [DEFAULT]:
        parts = (
            [model_name(part) for part in text.split(",")]
            if isinstance(text, str) and "/" not in text
            else [None]
        )
        if all(parts):
            names += [part for part in parts if part and part not in names]
            continue
        path = Path(text).expanduser()
        if not path.exists():
            raise InputError(
                f"{text} is neither a saved model nor one of {', '.join(SETTINGS)}. Check --model."
            )
        if len(given) > 1:
            raise InputError(f"{text} is a saved model, which is applied alone. Give one --model.")
        return [], load_model(path / MODEL_FILE if path.is_dir() else path)
    return names, None


def _crs(text: str) -> CRS:
    try:
        return CRS(text)
    except (CRSError, ValueError) as error:
        raise InputError(
            f"--table-crs {text!r} is not a coordinate system. Write it like EPSG:25831."
        ) from error
