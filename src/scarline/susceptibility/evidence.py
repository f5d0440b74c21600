"""Gather what one source of fires can teach and test: its samples, and the facts about them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, local_crs, project
from scarline.layers.notices import Notify
from scarline.layers.places import position_columns, read_positions
from scarline.longitudes import near_longitude
from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.inputs.names import Choices
from scarline.susceptibility.inputs.records import UNDATED, Complete, Fires
from scarline.susceptibility.inputs.tables import LabelledPoints, Reading
from scarline.susceptibility.samples import MAX_PRESENCES, MIN_PRESENCES, Draw, Sample, draw, measure
from scarline.susceptibility.screening import screen
from scarline.susceptibility.splits import block_size, in_blocks
from scarline.susceptibility.survey import DRAWN, Cells, Survey, groups, survey
from scarline.susceptibility.tiles import Region
from scarline.tasks import Runner

LATER_SHARE = 0.15
BACKGROUND = 5_000


class Later(NamedTuple):
    year: int
    """The first that is tested on."""
    training: Sample
    test: Sample


@dataclass(frozen=True)
class Design:
    """How samples are drawn and split."""

    choices: Choices = field(default_factory=Choices)
    seed: int = 0
    block_size: float | None = None
    test_from: int | None = None


@dataclass(frozen=True)
class Evidence:
    sample: Sample
    facts: dict[str, Any]
    left_out: dict[str, str]
    block_size: float | None
    later: Later | None = None
    background: Sample | None = None
    """Cells drawn without regard to fire, which stand for the whole area."""
    class_names: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    factor_years: Mapping[str, int | None] = field(default_factory=dict)


def from_rasters(
    fires: Fires,
    rasters: Sequence[FactorRaster],
    region: Region,
    design: Design,
    runner: Runner,
    notify: Notify,
    encoding: Encoding | None = None,
) -> Evidence:
    """With a saved model's `encoding`, its factors are taken as they are."""
    found = survey(region, rasters, fires, design.seed, runner, notify)
    _require_enough(fires.name, found.burned_count, found.unburned_count, "cells")
    names, left_out = [raster.factor.name for raster in rasters], {}
    if encoding is None:
        cells, burned, _ = draw(found.burned, found.unburned)
        values = dict(zip(names, cells.values.T, strict=True))
        left_out = screen([raster.factor for raster in rasters], values, burned, design.choices, notify)
        kept = (
            each.factor.with_codes(values[each.factor.name])
            for each in rasters
            if each.factor.name not in left_out
        )
        encoding = Encoding(tuple(kept), neighbourhoods=True)
    found = _complete_cells(found, names, encoding, notify)
    _require_enough(fires.name, found.burned_count, found.unburned_count, "cells with every factor")
    ground = _whole_ground(found)
    spread = ground.take(slice(BACKGROUND))
    draws = [
        draw(found.burned, found.unburned),
        Draw(spread, spread.last > 0, np.ones(len(spread.last), bool)),
    ]
    year, by_date = _split_by_date(found, ground, design.test_from, notify)
    sample, background, *halves = measure([*draws, *by_date], found.scars, encoding, region, rasters, runner)
    count, scar_sizes = found.burned_count + found.unburned_count, found.scars.cells
    if fires.is_sampled:
        sample = replace(sample, scar=_clusters(sample))
        scar_sizes = np.bincount(sample.scar[sample.burned])
    size = design.block_size or block_size(sample)
    if any(isinstance(record, Complete) for record in fires.records):
        _check_reach(fires.name, sample, background, notify)
    dated = (
        found.burned.first[found.burned.first != UNDATED].tolist()
        + found.burned.last[found.burned.last != UNDATED].tolist()
    )
    years = dated or fires.period
    facts = {
        "name": fires.name,
        "burned_cells": found.burned_count,
        "unburned_cells": found.unburned_count,
        "burned_ha": round(found.burned_count * region.cell_hectares, 1),
        "burned_share": None if fires.is_sampled else found.burned_count / count,
        "years": [min(years), max(years)] if years else None,
        **_sample_facts(sample, scar_sizes),
    }
    return Evidence(
        in_blocks(sample, size),
        facts,
        left_out,
        size,
        Later(year, *(in_blocks(half, size) for half in halves)) if year else None,
        background,
        {raster.factor.name: raster.class_names for raster in rasters},
        {raster.factor.name: raster.year for raster in rasters},
    )


def from_table(points: LabelledPoints, reading: Reading, design: Design, notify: Notify) -> Evidence:
    name, burned = Path(points.table.source).name, points.burned
    _require_enough(name, int(burned.sum()), int((~burned).sum()), "rows")
    left_out = points.left_out | screen(points.factors, points.values, burned, design.choices, notify)
    encoding = Encoding(
        tuple(
            each.with_codes(points.values[each.name]) for each in points.factors if each.name not in left_out
        )
    )
    values = np.column_stack([points.values[name] for name in encoding.names])
    for factor, blanks in zip(encoding.factors, np.isnan(values).sum(axis=0), strict=True):
        if blanks and factor.kind == "continuous":
            notify(f"{factor.name} is blank in {blanks:,} rows, which take the median of the training rows.")
    xy = _metres(points, reading, notify)
    rows = np.arange(len(burned))
    whole = Sample(
        encoding,
        encoding.at_cells(points.values),
        values,
        burned,
        burned,
        xy,
        np.where(burned, rows, -1),
        rows % 200,
    )
    # A row would be tested on after its copy was trained on. Whole numbers, though, repeat by chance.
    _, first = np.unique(
        np.nan_to_num(np.column_stack([values, xy, burned, points.years])), axis=0, return_index=True
    )
    if len(first) < len(rows) and (whole.is_placed or (np.nan_to_num(values) % 1 != 0).any()):
        notify(f"{len(rows) - len(first):,} rows repeat others exactly, and were counted once.")
        rows = np.sort(first)
        _require_enough(name, int(burned[rows].sum()), int((~burned[rows]).sum()), "different rows")
    rows = np.random.default_rng(design.seed).permutation(rows)
    sample, size, later = _balanced(whole, rows), None, None
    if sample.is_placed:
        sample = replace(sample, scar=_clusters(sample))
        size = design.block_size or block_size(sample)
        sample = in_blocks(sample, size)
    dated = points.years[points.years != UNDATED]
    if len(dated) == len(burned):
        for year in _test_years(dated, design.test_from):
            halves = [_balanced(whole, rows[side]) for side in (dated[rows] < year, dated[rows] >= year)]
            if min(half.burned.sum() for half in halves) >= MIN_PRESENCES:
                later = Later(year, *(in_blocks(half, size) if size else half for half in halves))
                break
    if design.test_from and not later:
        raise InputError(
            f"--test-from {design.test_from} needs a date in every row of {name}, and {MIN_PRESENCES} rows "
            "of fire and of no fire on each side of that year. Leave it out, or choose another year."
        )
    facts = {
        "name": name,
        "fire_rows": int(burned.sum()),
        "no_fire_rows": int((~burned).sum()),
        "years": [int(dated.min()), int(dated.max())] if len(dated) else None,
        **_sample_facts(sample, np.bincount(sample.scar[sample.burned])),
    }
    years = {name: design.choices.year(name) for name in encoding.names}
    return Evidence(sample, facts, left_out, size, later, None, points.class_names, years)


def _require_enough(name: str, burned: int, unburned: int, what: str) -> None:
    finer = ", a larger area or a smaller --cell-size" if "cells" in what else ""
    if burned < MIN_PRESENCES:
        raise InputError(
            f"Too few fires: {name} has {burned} burned {what}, and a model needs at least {MIN_PRESENCES}. "
            f"Give more years of fires{finer}."
        )
    if unburned < MIN_PRESENCES:
        raise InputError(
            f"{name} has {unburned} unburned {what}, and a model needs at least {MIN_PRESENCES}. Mark the "
            "ground that did not burn with 0: nodata and blanks mean unknown."
        )


def _sample_facts(sample: Sample, scar_sizes: NDArray) -> dict[str, Any]:
    shares = scar_sizes / scar_sizes.sum()
    return {
        "scars": len(shares),
        "largest_scar_share": round(float(shares.max()), 4),
        "effective_scars": round(float(1 / (shares**2).sum()), 1),
        "presences": int(sample.burned.sum()),
        "absences": int((sample.paired & ~sample.burned).sum()),
    }


def _complete_cells(found: Survey, names: list[str], encoding: Encoding, notify: Notify) -> Survey:
    """Keep the factors of `encoding`, and the cells that have them all."""
    columns, parts = [names.index(name) for name in encoding.names], []
    for cells, count in ((found.burned, found.burned_count), (found.unburned, found.unburned_count)):
        cells = cells._replace(values=cells.values[:, columns])
        known = encoding.known(dict(zip(encoding.names, cells.values.T, strict=True)))
        parts.append((cells.take(known), round(count * float(known.mean()))))
    gaps = np.isnan(_whole_ground(found).values[:, columns]).mean(axis=0)
    for factor, gap in zip(encoding.factors, gaps, strict=True):
        if gap > (0.3 if factor.kind == "bearings" else 0.02):
            fate = "is taken to be level" if factor.kind == "bearings" else "is not mapped"
            notify(
                f"{factor.name} has no value on {gap:.0%} of the ground, which {fate}. To do without it, "
                f"give --exclude {factor.name}."
            )
    return Survey(parts[0][0], parts[1][0], parts[0][1], parts[1][1], found.scars)


def _whole_ground(found: Survey) -> Cells:
    """Burned and unburned cells in their true shares: those whose lots both draws reached."""
    both = found.burned.joined(found.unburned)
    counts = ((found.burned, found.burned_count), (found.unburned, found.unburned_count))
    reached = [cells.lot[-1] for cells, count in counts if count > len(cells.lot)]
    return both.take(both.lot <= min(reached)).take(slice(DRAWN)) if reached else both


def _test_years(years: NDArray, asked: int | None) -> Sequence[int]:
    """The last 15% of the record, or more of it if that holds too few fires."""
    first, last = int(years.min()), int(years.max())
    if asked:
        return [asked]
    # At least two years are trained on, or one season that runs past New Year would be cut in two.
    return range(last + 1 - math.ceil(LATER_SHARE * (last - first + 1)), first + 1, -1)


def _split_by_date(
    found: Survey, ground: Cells, asked: int | None, notify: Notify
) -> tuple[int | None, list[Draw]]:
    burned = found.burned
    dated = burned.first != UNDATED
    if dated.mean() < 0.9:
        if asked:
            raise InputError(
                "--test-from needs dated fires. Name their column with --column date=NAME or year=NAME."
            )
        if dated.any():
            notify("Too many fires have no date for a test on later years.")
        return None, []
    burned, ground = burned.take(dated), ground.take(ground.first != UNDATED)
    for year in _test_years(np.r_[burned.first, burned.last], asked):
        # Training knows nothing of what burned later, so its absences include that ground. The two sides
        # draw absences from different cells, and the test leaves out those that training saw as absences.
        earlier, later = burned.take(burned.first < year), burned.take(burned.last >= year)
        pool = ground.take(ground.lot % 2 == 0)
        training = draw(earlier, pool.take(pool.first >= year))
        seen = training.cells.number[~training.burned]
        pool = ground.take(ground.lot % 2 == 1)
        test = draw(later.take(~np.isin(later.number, seen)), pool.take(pool.last < year), spare=0)
        if min(training.burned.sum(), test.burned.sum()) >= MIN_PRESENCES:
            return year, [training, test]
    if asked:
        raise InputError(
            f"--test-from {asked} leaves under {MIN_PRESENCES} burned cells on one side. The fires run from "
            f"{burned.first.min()} to {burned.last.max()}; choose another year."
        )
    return None, []


def _check_reach(name: str, sample: Sample, background: Sample, notify: Notify) -> None:
    fire = sample.xy[sample.burned]
    share = ((background.xy >= fire.min(axis=0)) & (background.xy <= fire.max(axis=0))).all(axis=1).mean()
    if share < 0.5:
        notify(
            f"The fires of {name} lie in a box that holds {share:.0%} of the ground, and the rest is taken "
            "as unburned. If fires were recorded in only part of it, give that part as --area."
        )


def _balanced(whole: Sample, rows: NDArray) -> Sample:
    fire, none = rows[whole.burned[rows]], rows[~whole.burned[rows]]
    count = min(len(fire), len(none), MAX_PRESENCES)
    sample = whole.take(np.r_[fire[:count], none[: 3 * count]])
    return replace(sample, paired=np.arange(len(sample)) < 2 * count)


def _metres(points: LabelledPoints, reading: Reading, notify: Notify) -> NDArray:
    """Only distances matter here, so coordinates that are not degrees need no coordinate system."""
    table = points.table
    if (columns := position_columns(table.rows, reading.columns)) is None:
        return np.full((len(table.rows), 2), np.nan)
    x, y = (table.numbers(column) for column in columns)
    for row in table.rows.index[~np.isfinite(x + y)]:
        table.fail(row, f"{columns[0]} or {columns[1]} is blank. Fill it in, or remove the row.")
    if np.median(np.abs(y)) > 90 and "lat" not in str(columns[1]).casefold():
        return np.column_stack([x, y])
    x, y = read_positions(table, columns, LONLAT)
    x = near_longitude(x, x[0])
    return project([x, y], LONLAT, local_crs((x.min(), y.min(), x.max(), y.max()))).T


def _clusters(sample: Sample) -> NDArray:
    """A table does not say which points share a scar, so take those that lie much closer than chance."""
    fire = sample.xy[sample.burned]
    distances, nearest = KDTree(fire).query(fire, k=6)
    close = distances <= 2 * np.median(distances[:, 1])
    scar = np.full(len(sample), -1)
    scar[sample.burned] = groups(len(fire), np.array([np.nonzero(close)[0], nearest[close]]))
    return scar
