"""Samples from a table of labelled points, whose columns are the factors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, local_crs, project
from scarline.layers.notices import Notify
from scarline.layers.places import position_columns, read_positions
from scarline.longitudes import near_longitude
from scarline.susceptibility.encoding import Encoding
from scarline.susceptibility.evidence import Design, Evidence, require_enough, sample_facts
from scarline.susceptibility.inputs.records import UNDATED
from scarline.susceptibility.inputs.tables import LabelledPoints, Reading
from scarline.susceptibility.later_years import Later, years_to_test
from scarline.susceptibility.samples import MAX_PRESENCES, MIN_PRESENCES, Sample
from scarline.susceptibility.screening import screen
from scarline.susceptibility.splits import clusters, in_blocks


def from_table(points: LabelledPoints, reading: Reading, design: Design, notify: Notify) -> Evidence:
    name, burned = Path(points.table.source).name, points.burned
    require_enough(name, int(burned.sum()), int((~burned).sum()), "rows")
    left_out = points.left_out | screen(
        points.factors, points.values, burned, design.choices, notify, blanks_are_filled=True
    )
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
    telling = whole.is_placed | (np.nan_to_num(values) % 1 != 0).any(axis=1)
    contents = np.column_stack([values, xy, burned, points.years, np.where(telling, -1, rows)])
    _, first = np.unique(np.nan_to_num(contents), axis=0, return_index=True)
    if len(first) < len(rows):
        notify(f"{len(rows) - len(first):,} rows repeat others exactly, and were counted once.")
        rows = np.sort(first)
        require_enough(name, int(burned[rows].sum()), int((~burned[rows]).sum()), "different rows")
    rows = np.random.default_rng(design.seed).permutation(rows)
    sample, size, later = _balanced(whole, rows), None, None
    if sample.is_placed:
        sample = replace(sample, scar=clusters(sample))
        size = design.block_size_for(sample, notify)
        sample = in_blocks(sample, size)
    dated = points.years[points.years != UNDATED]
    if len(dated) == len(burned):
        for year in years_to_test(dated, design.test_from):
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
        **sample_facts(sample, np.bincount(sample.scar[sample.burned])),
    }
    years = {name: design.choices.year(name) for name in encoding.names}
    return Evidence(sample, facts, left_out, size, later, None, points.class_names, years)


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
