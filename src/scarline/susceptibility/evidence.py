"""Gather what one source of fires can teach and test: its samples, and the facts about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.inputs.factors import FactorRaster
from scarline.susceptibility.inputs.names import Choices
from scarline.susceptibility.inputs.records import UNDATED, Complete, Fires
from scarline.susceptibility.later_years import Later, split_by_date
from scarline.susceptibility.samples import MIN_PRESENCES, Draw, Sample, draw, measure
from scarline.susceptibility.screening import screen
from scarline.susceptibility.splits import block_size, clusters, in_blocks
from scarline.susceptibility.survey import DRAWN, Cells, Survey, survey
from scarline.susceptibility.tiles import Region
from scarline.tasks import Runner

BACKGROUND = 5_000


@dataclass(frozen=True)
class Design:
    """How samples are drawn and split."""

    choices: Choices = field(default_factory=Choices)
    seed: int = 0
    block_size: float | None = None
    test_from: int | None = None

    def block_size_for(self, sample: Sample, notify: Notify) -> float:
        chosen, given = block_size(sample), self.block_size
        if given is not None and given < chosen / 8:
            raise InputError(
                f"--block-size {given:g} is too small to hold out new ground here, where the data suggest "
                f"{chosen:g}. Give it in metres, or leave it out."
            )
        if given is not None and given < chosen / 2:
            notify(f"Blocks of {given:g} m flatter the scores on new ground: the data suggest {chosen:g} m.")
        return given or chosen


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
    require_enough(fires.name, found.burned_count, found.unburned_count, "cells")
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
    require_enough(fires.name, found.burned_count, found.unburned_count, "cells with every factor")
    ground = _whole_ground(found)
    spread = ground.take(slice(BACKGROUND))
    draws = [
        draw(found.burned, found.unburned),
        Draw(spread, spread.last > 0, np.ones(len(spread.last), bool)),
    ]
    year, by_date = split_by_date(found, ground, design.test_from, notify)
    sample, background, *halves = measure([*draws, *by_date], found.scars, encoding, region, rasters, runner)
    count, scar_sizes = found.burned_count + found.unburned_count, found.scars.cells
    if fires.is_sampled:
        sample = replace(sample, scar=clusters(sample))
        scar_sizes = np.bincount(sample.scar[sample.burned])
    size = design.block_size_for(sample, notify)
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
        **sample_facts(sample, scar_sizes),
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


def require_enough(name: str, burned: int, unburned: int, what: str) -> None:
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


def sample_facts(sample: Sample, scar_sizes: NDArray) -> dict[str, Any]:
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


def _check_reach(name: str, sample: Sample, background: Sample, notify: Notify) -> None:
    fire = sample.xy[sample.burned]
    share = ((background.xy >= fire.min(axis=0)) & (background.xy <= fire.max(axis=0))).all(axis=1).mean()
    if share < 0.5:
        notify(
            f"The fires of {name} lie in a box that holds {share:.0%} of the ground, and the rest is taken "
            "as unburned. If fires were recorded in only part of it, give that part as --area."
        )
