"""Fetch the inputs of the factors that were given no file."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from odc.geo.geobox import GeoBox

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.factors.area import SomeArea, study_grid
from scarline.factors.terrain import MAX_SURROUNDING_CELLS, SURROUNDINGS_M
from scarline.layers.days import SomeDay
from scarline.layers.grid import area_grid, cell_size_of, extent
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath
from scarline.progress import Progress
from scarline.sources import for_factors, terrain
from scarline.sources.fetched import Fetched
from scarline.sources.land_cover import latest_map
from scarline.sources.wanted import Period, SomePeriod, area_box, in_words, read_period, until_today

DEM_CELL_M = 30


def days_to_fetch(years: SomePeriod | None, start: SomeDay | None, end: SomeDay | None) -> Period:
    if years is None and start is not None and end is not None:
        return until_today(read_period((start, end), "--start with --end"))
    if years is None:
        raise InputError("Give a --dem, or an --area and --years to fetch everything for.")
    if start is not None or end is not None:
        raise InputError("Give either --years, or --start and --end.")
    return until_today(read_period(years, "--years"))


def refuse_for_fetched(
    given: Mapping[str, object],
    units: Mapping[str, str],
    columns: Mapping[str, str],
    legend: str | None,
    scale: float | None,
) -> None:
    """Fetched files describe themselves, and an option that overruled them would make a wrong map."""
    for option, is_given, file in [
        ("--units altitude", "altitude" in units, given["dem"]),
        ("--units", units.keys() - {"altitude"}, given["stations"]),
        ("--column", columns, given["stations"]),
        ("--legend", legend, given["land_cover"]),
        ("--scale", scale, given["ndvi"] or given["red"]),
    ]:
        if is_given and not file:
            raise InputError(f"{option} describes a file of yours, and that layer is fetched. Leave it out.")


@dataclass
class Fetcher:
    days: Period
    notify: Notify
    progress: Progress
    fetched: dict[str, Fetched] = field(default_factory=dict)

    def dem(self, grid: SomePath | GeoBox | None, area: SomeArea | None, cell_size: float | None) -> Path:
        if grid is not None:
            target = study_grid(grid, area, cell_size)[0]
        elif area is not None:  # refuses a grid that is too large before anything is downloaded
            target = area_grid(area_box(area), DEM_CELL_M if cell_size is None else cell_size)
        else:
            raise InputError("Give the --area to fetch for, as W,S,E,N or a file of polygons.")
        cell_m = cell_size_of(target)
        around = Box.of(extent(target)).padded(min(SURROUNDINGS_M, MAX_SURROUNDING_CELLS * cell_m) / 1000 + 1)
        self.fetched["dem"] = terrain.heights(around, self.progress, cell_m / 2)
        return self.fetched["dem"].paths[0]

    def others(self, names: Collection[str], target: GeoBox) -> dict[str, Path]:
        box, cell_m = Box.of(extent(target)), cell_size_of(target)
        found, absent = for_factors.inputs(names, box, self.days, cell_m, self.progress)
        self.fetched |= found
        for notice in [*absent, *(notice for each in found.values() for notice in each.notices)]:
            self.notify(notice)
        if found.keys() & {"ndvi", "land_cover"}:
            self.notify(
                f"Vegetation is that of {in_words(self.days)}, and shows the scars of those years. "
                "Use it to explain later fires."
            )
        return {name: each.paths[0] for name, each in found.items()}

    @property
    def land_cover_period(self) -> str:
        year = latest_map(self.days[1].year)[1]
        return f"{year}-01-01 to {year}-12-31"
