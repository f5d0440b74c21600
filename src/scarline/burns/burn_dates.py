"""Read MODIS MCD64A1, a finished monthly product, as scars."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.burns.deliveries import rasters_in
from scarline.burns.extent import SomeArea, common_extent
from scarline.burns.geotiffs import Raster
from scarline.burns.hectares import CellAreas
from scarline.burns.names import day_of
from scarline.burns.pictures import panels
from scarline.burns.result import Burns, burned_raster
from scarline.burns.scars import find_scars, rank_scars
from scarline.burns.scores import agreement, read_reference
from scarline.errors import InputError
from scarline.layers.bands import Band, open_bands
from scarline.layers.days import SomeDay, period
from scarline.layers.paths import SomePath
from scarline.layers.resampling import Tile, resample
from scarline.progress import Progress
from scarline.report.burns_page import BURNED
from scarline.sources.credits import BURN_DATE_CREDIT

_OTHER_LAYERS = re.compile(r"uncertainty|(?<![a-z])qa(?![a-z])|first.?day|last.?day", re.IGNORECASE)
_BURN_DATE = re.compile(r"burn.?date", re.IGNORECASE)


def map_burn_dates(
    paths: Sequence[SomePath],
    start: SomeDay | None,
    end: SomeDay | None,
    area: SomeArea | None,
    reference: SomePath | None,
    scratch: Path,
    progress: Progress,
) -> Burns:
    """A cell is burned if it burned in any month, and unburned only if every month saw it so."""
    first, last = period(start, end)
    months = _months(paths, scratch, first, last)
    extent = common_extent([[band.grid for bands in months.values() for band in bands]], area)
    grid = extent.grid[extent.window]
    within = np.ones(grid.shape.yx, bool) if extent.within is None else extent.within
    areas, always_seen = CellAreas(grid), within.copy()
    latest = np.zeros(grid.shape.yx, np.int32)
    tables, by_year = [], {}
    for year in sorted({month.year for month in months}):
        new_year = pd.Timestamp(year, 1, 1)
        earliest = 1 if first is None else max((first - new_year).days + 1, 1)
        final = 366 if last is None else (last - new_year).days + 1
        days = np.zeros(grid.shape.yx, np.int16)
        for month in (month for month in months if month.year == year):
            progress("Reading burn dates", list(months).index(month), len(months))
            values = _read_month(months[month], grid)
            always_seen &= values >= 0
            np.copyto(days, values, "unsafe", where=within & (values >= earliest) & (values <= final))
        calendar = pd.date_range(new_year, periods=366)
        latest[days > 0] = calendar.strftime("%Y%m%d").astype(int).to_numpy()[days[days > 0] - 1]
        tables.append(_scars_of_year(days, calendar, areas))
        by_year[str(year)] = round(float(tables[-1]["hectares"].sum()), 2)

    burned = latest > 0
    known = always_seen | burned
    if not known.any():
        raise InputError(f"{paths[0]} has no mapped land in the area. Choose another area or other months.")
    latest[~known] = -1
    scars = rank_scars(pd.concat(tables), grid)
    inside = None if reference is None else read_reference(reference, extent)
    facts = {
        "burned_ha": round(areas.total(burned), 2),
        "unburned_ha": round(areas.total(known & ~burned), 2),
        "unknown_ha": round(areas.total(within & ~known), 2),
        "burned_ha_by_year": by_year,
        "method": {"name": "burn dates"},
        "reference": None if inside is None else agreement(burned, known, inside, areas),
        "inputs": {"product": BURN_DATE_CREDIT, "months": [str(month) for month in months]},
    }
    rasters = {
        "burned": burned_raster(burned, known),
        "burn_date": Raster(lambda: latest, "Last burn; 0 is unburned", "YYYYMMDD", -1),
    }
    views = panels(scars, np.where(burned, BURNED, rasters["burned"].values()), inside)
    return Burns(grid, rasters, scars.drop(columns="cells"), facts, _gaps(list(months), first, last), views)


def _months(
    paths: Sequence[SomePath], scratch: Path, first: pd.Timestamp | None, last: pd.Timestamp | None
) -> dict[pd.Period, list[Band]]:
    months = defaultdict(list)
    for file in (file for path in paths for file in rasters_in(path, scratch)):
        bands = open_bands(file)[0]
        for band in bands:
            if _OTHER_LAYERS.search(band.label) or not (len(bands) == 1 or _BURN_DATE.search(band.name)):
                continue
            day = day_of(band.name) or day_of(band.path.name)
            if day is None:
                raise InputError(
                    f"{file} has no date in its name, and MCD64A1 holds only days of the year. "
                    "Name it like MCD64A1.A2021213.tif or burn_date_2021-08-01.tif."
                )
            months[pd.Period(day, "M")].append(band)
    if not months:
        raise InputError(f"{paths[0]} holds no Burn Date layer. Give that layer of MCD64A1.")
    wanted = [
        month
        for month in sorted(months)
        if (first is None or month.end_time >= first) and (last is None or month.start_time <= last)
    ]
    if not wanted:
        raise InputError(f"{paths[0]} runs from {min(months)} to {max(months)}. Choose a period within that.")
    return {month: months[month] for month in wanted}


def _read_month(bands: list[Band], grid: GeoBox) -> NDArray:
    values = resample([Tile(band.grid, band.read) for band in bands], grid, "classes")
    if ((values > 366) | (values % 1 > 0)).any():
        raise InputError(f"{bands[0].path} does not hold days of the year. Give MCD64A1's Burn Date layer.")
    return values


def _scars_of_year(days: NDArray, calendar: pd.DatetimeIndex, areas: CellAreas) -> pd.DataFrame:
    scars = find_scars(days > 0, areas, lambda rows, columns: {"date": days[rows, columns]})
    mean_day = (scars["date"] / scars["hectares"]).round().astype(int)
    return scars.assign(date=calendar[mean_day - 1].strftime("%Y-%m-%d"), year=calendar[0].year)


def _gaps(months: list[pd.Period], first: pd.Timestamp | None, last: pd.Timestamp | None) -> list[str]:
    notices = ["MCD64A1 has cells of about 21 ha, misses small fires, and gives no severity."]
    missing = pd.period_range(
        first or months[0].start_time, last or months[-1].end_time, freq="M"
    ).difference(months)
    if len(missing):
        notices.append(
            f"{len(missing)} months of the period have no file, the first {missing[0]}. "
            "Ground that burned only then is shown as unburned."
        )
    return notices
